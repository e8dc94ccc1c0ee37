"""How soon a daemon is ready on both transports, and its memory when idle. Exits with 1 if a target is missed."""

import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

TARGETS_MB = {"RssAnon": 6.0, "VmRSS": 28.0}
TARGET_READY_MS = 50
STARTS = 15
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


@contextmanager
def ready_daemon(binary: str, arguments: list[str]) -> Iterator[int]:
    with subprocess.Popen([binary, *LISTENERS, *arguments], stderr=subprocess.PIPE, text=True) as daemon:
        if not any("Everything is ready" in line for line in daemon.stderr or ()):
            sys.exit("the daemon did not start")
        try:
            yield daemon.pid
        finally:
            daemon.terminate()


def ready_ms(binary: str, arguments: list[str]) -> float:
    start = time.monotonic()
    with ready_daemon(binary, arguments):
        return (time.monotonic() - start) * 1000


def idle_memory_mb(binary: str, arguments: list[str]) -> dict[str, float]:
    with ready_daemon(binary, arguments) as pid:
        time.sleep(SETTLE_SECONDS)
        status = Path(f"/proc/{pid}/status").read_text()
    fields = dict(line.split(":", 1) for line in status.splitlines())
    return {name: int(fields[name].split()[0]) * 1024 / 1e6 for name in TARGETS_MB}


def main(binary: str) -> int:
    print("| Idle | Anonymous, MB | RSS, MB | Ready, ms |\n|---|--:|--:|--:|")
    missed = False
    for name, arguments in CONFIGS.items():
        memory = idle_memory_mb(binary, arguments)
        ready = statistics.median(ready_ms(binary, arguments) for _ in range(STARTS))
        print(f"| {name} | {memory['RssAnon']:.1f} | {memory['VmRSS']:.1f} | {ready:.0f} |")
        missed |= ready > TARGET_READY_MS or any(memory[field] > most for field, most in TARGETS_MB.items())
    return missed


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
