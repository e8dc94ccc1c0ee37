"""What the sidecars and gateways of examples/ take for a request, and what the processors keep for a process.

Usage: sizing.py BINARY. It has no targets, but exits with 1 unless all that a sidecar sends reaches its gateway.
"""

import ctypes
import gzip
import json
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from rig import Daemon, http_backend, running, send_by_http, wait_until

ROOT = Path(__file__).parents[1]
POD_MARK = b"7d9f8"  # in every workload's pod names
REQUESTS_AND_PODS = {"heap": (3000, 50), "service": (2000, 50), "compiler": (500, 50), "host": (60, 10)}
SENDERS = 4
OWN_METRICS = "--set=service.telemetry.metrics.readers=[pull: {exporter: {prometheus: {host: 127.0.0.1, port: 0}}}]"
FREE_PORTS = {"LISTEN_HOST": "127.0.0.1", "OTLP_GRPC_PORT": "0", "OTLP_HTTP_PORT": "0", "PYROSCOPE_PORT": "0"}
SENT, ACCEPTED = "otelcol_exporter_sent_profile_samples", "otelcol_receiver_accepted_profile_samples"


@cache
def report(workload: str, pod: int) -> bytes:
    content = (ROOT / f"tests/data/workloads/{workload}.otlp").read_bytes()
    return gzip.compress(content.replace(POD_MARK, b"%05d" % pod), 1)


def send(daemon: Daemon, reports: list[bytes]) -> None:
    def send_share(sender: int) -> None:
        send_by_http(daemon.addresses["HTTP"], "", reports[sender::SENDERS])

    with ThreadPoolExecutor(SENDERS) as senders:
        list(senders.map(send_share, range(SENDERS)))


@contextmanager
def mock_kafka() -> Iterator[str]:
    """librdkafka's own, in this process."""
    library = ctypes.CDLL("librdkafka.so.1")
    for maker in ("conf_new", "new", "mock_cluster_new"):
        getattr(library, f"rd_kafka_{maker}").restype = ctypes.c_void_p
    library.rd_kafka_mock_cluster_bootstraps.restype = ctypes.c_char_p
    settings = ctypes.c_void_p(library.rd_kafka_conf_new())
    library.rd_kafka_conf_set(settings, b"log_level", b"2", None, 0)
    host = ctypes.c_void_p(library.rd_kafka_new(0, settings, None, 0))
    cluster = ctypes.c_void_p(library.rd_kafka_mock_cluster_new(host, 1))
    library.rd_kafka_mock_topic_create(cluster, b"otlp_profiles", 4, 1)
    yield library.rd_kafka_mock_cluster_bootstraps(cluster).decode()
    library.rd_kafka_mock_cluster_destroy(cluster)
    library.rd_kafka_destroy(host)


@contextmanager
def example(binary: str, name: str, *settings: str, **env: str) -> Iterator[Daemon]:
    arguments = [f"--config={ROOT}/examples/{name}.yaml", OWN_METRICS, *(f"--set={each}" for each in settings)]
    with running(binary, *arguments, env=FREE_PORTS | env) as daemon:
        yield daemon


@contextmanager
def by_otlp(binary: str, backend: str) -> Iterator[tuple[Daemon, Daemon]]:
    no_report = (
        "receivers.nop={}",
        "exporters.nop={}",
        "service.pipelines.profiles/report={receivers: [nop], exporters: [nop]}",
    )
    waiting = "exporters.otlp_grpc.sending_queue.wait_for_result=true"
    with (
        example(binary, "gateway", *no_report, BACKEND_URL=backend) as gateway,
        example(binary, "sidecar", waiting, GATEWAY_ENDPOINT=gateway.addresses["gRPC"]) as sidecar,
    ):
        yield sidecar, gateway


@contextmanager
def by_kafka(binary: str, backend: str) -> Iterator[tuple[Daemon, Daemon]]:
    waiting = "exporters.kafka.sending_queue.wait_for_result=true"
    idle = "receivers.pprof.targets=[{endpoint: 'http://127.0.0.1:9', initial_delay: 1h}]"
    with (
        mock_kafka() as brokers,
        example(binary, "kafka-gateway", KAFKA_BROKERS=brokers, BACKEND_URL=backend, INTERVAL="2s") as gateway,
        example(binary, "kafka-sidecar", waiting, idle, KAFKA_BROKERS=brokers) as sidecar,
    ):
        yield sidecar, gateway


def pass_through(sidecar: Daemon, gateway: Daemon, reports: list[bytes]) -> None:
    send(sidecar, reports)
    wait_until(lambda: gateway.metric(ACCEPTED) == sidecar.metric(SENT), "the gateway to have all")
    wait_until(lambda: not gateway.metric("profcol_queued_items"), "the gateway to send all")


def measure_pair(sidecar: Daemon, gateway: Daemon, workload: str) -> str:
    requests, pods = REQUESTS_AND_PODS[workload]
    reports = [report(workload, number % pods) for number in range(requests)]
    pass_through(sidecar, gateway, reports[:1])  # connections are made, and the group is joined
    before = [daemon.cpu_seconds() for daemon in (sidecar, gateway)]
    pass_through(sidecar, gateway, reports)
    cells = [
        f"{(daemon.cpu_seconds() - seconds) * 1000 / requests:.2f} | {daemon.peak_resident_mb():.0f}"
        for daemon, seconds in zip((sidecar, gateway), before, strict=True)
    ]
    return f"{cells[0]} | {sidecar.metric('profcol_exporter_sent_bytes') / 1000 / (requests + 1):.0f} | {cells[1]}"


def kept_kb(binary: str, processors: dict[str, object], workload: str) -> float:
    """For each pod, after one report of each."""
    pods = REQUESTS_AND_PODS[workload][1]
    config: dict[str, dict[str, object]] = {
        "receivers": {"otlp": {"protocols": {"http": {"endpoint": "127.0.0.1:0"}}}},
        "processors": {"memory_limiter": {"limit_mib": 4096}} | processors,
        "exporters": {"nop": {}},
    }
    pipeline = {section: list(components) for section, components in config.items()}
    text = json.dumps(config | {"service": {"pipelines": {"profiles": pipeline}}})
    with running(binary, f"--config=yaml:{text}", OWN_METRICS) as daemon:
        before, most = daemon.footprint().counted_mb, 0.0
        for pod in range(pods):
            send_by_http(daemon.addresses["HTTP"], "", [report(workload, pod)])
            wait_until(lambda: daemon.footprint() == daemon.footprint(), "a merge to end")
            most = max(most, daemon.footprint().counted_mb - before)
        return most * 1000 / pods


def main(binary: str) -> int:
    with http_backend(len) as port:
        for title, pair in (("By OTLP", by_otlp), ("By Kafka", by_kafka)):
            print(f"| {title} | Sidecar: CPU, ms | Peak RSS, MB | Sent, kB | Gateway: CPU, ms | Peak RSS, MB |")
            print("|---|--:|--:|--:|--:|--:|")
            for workload in REQUESTS_AND_PODS:
                with pair(binary, f"http://127.0.0.1:{port}") as (sidecar, gateway):
                    print(f"| `{workload}` | {measure_pair(sidecar, gateway, workload)} |", flush=True)
            print()

    folding: dict[str, object] = {
        "attributes": {"actions": [{"action": "delete", "pattern": r"^(user_id$|thread\.|cpu\.)"}]},
        "fold": {"granularity": "function", "timestamps": "drop"},
        "aggregate": {"interval": "1h"},
    }
    print(f"| Kept for a pod, kB | {' | '.join(REQUESTS_AND_PODS)} |\n|---|--:|--:|--:|--:|")
    print(f"| `aggregate` | {' | '.join(f'{kept_kb(binary, folding, each):.0f}' for each in REQUESTS_AND_PODS)} |")
    print(f"| `cumulativetodelta` | {kept_kb(binary, {'cumulativetodelta': {}}, 'heap'):.0f} | | | |")
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
