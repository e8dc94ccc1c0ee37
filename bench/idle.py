"""The memory of an idle daemon with both transports listening. Exits with 1 if a target is missed."""

import subprocess
import sys
import time
from pathlib import Path

TARGETS_MB = {"RssAnon": 6.0, "VmRSS": 28.0}
SETTLE_SECONDS = 2
LISTENERS = [f"--set=receivers.otlp.protocols.{name}.endpoint=127.0.0.1:0" for name in ("grpc", "http")]
LISTENERS += ["--set=exporters.web.endpoint=127.0.0.1:0"]
LISTENERS += ["--set=service.telemetry.metrics.readers=[pull: {exporter: {prometheus: {port: 0}}}]"]
CONFIGS = {
    "Built-in config": [],
    "With both OTLP exporters": [
        "--set=exporters.otlp_grpc={endpoint: '127.0.0.1:9', tls: {insecure: true}}",
        "--set=exporters.otlp_http.endpoint=http://127.0.0.1:9",
        "--set=service.pipelines.profiles.exporters=[otlp_grpc, otlp_http]",
    ],
}


def idle_memory_mb(binary: str, arguments: list[str]) -> dict[str, float]:
    with subprocess.Popen([binary, *LISTENERS, *arguments], stderr=subprocess.PIPE, text=True) as daemon:
        if not any("Everything is ready" in line for line in daemon.stderr or ()):
            sys.exit("the daemon did not start")
        time.sleep(SETTLE_SECONDS)
        status = Path(f"/proc/{daemon.pid}/status").read_text()
        daemon.terminate()
    fields = dict(line.split(":", 1) for line in status.splitlines())
    return {name: int(fields[name].split()[0]) * 1024 / 1e6 for name in TARGETS_MB}


def main(binary: str) -> int:
    print("| Idle | Anonymous, MB | RSS, MB |\n|---|--:|--:|")
    missed = False
    for name, arguments in CONFIGS.items():
        memory = idle_memory_mb(binary, arguments)
        print(f"| {name} | {memory['RssAnon']:.1f} | {memory['VmRSS']:.1f} |")
        missed |= any(memory[field] > most for field, most in TARGETS_MB.items())
    return missed


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
