"""A long run of requests with ever new stacks and attributes, over both transports and through all that keeps state.

Usage: soak.py BINARY [REQUESTS]. Exits with 1 unless the books balance, both sinks have every value, and memory and
descriptors end flat.
"""

import gzip
import json
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import grpc

from rig import PATIENCE_SECONDS, Daemon, Footprint, http_backend, running, send_by_http, send_each, wait_until
from soak_requests import SUMS_EACH, Sums, request, sums

ROUNDS, WARM_UP_ROUNDS = 10, 2
SENDERS, REQUESTS_PER_CONNECTION = 8, 50
REST_SECONDS = 5  # two reviews of the heap
METHOD = "/opentelemetry.proto.collector.profiles.v1development.ProfilesService/Export"
NO_PROXY = [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)]


# Over 80,000 requests, a leak of the smallest block for each comes to 2.5 MB, and one for each connection to 1,600.
MOST_GROWTH = Footprint(resident_mb=2.0, counted_mb=0.2, descriptors=0)


class Sink:
    def __init__(self) -> None:
        self.sums, self._lock = Sums(), threading.Lock()

    def take(self, exported: bytes, _context: object = None) -> bytes:
        found = sums(exported)
        with self._lock:
            self.sums = self.sums.plus(found)
        return b""


@contextmanager
def grpc_backend(sink: Sink) -> Iterator[int]:
    service, method = METHOD[1:].split("/")
    handler = grpc.method_handlers_generic_handler(service, {method: grpc.unary_unary_rpc_method_handler(sink.take)})
    server = grpc.server(ThreadPoolExecutor(2), [handler])
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    yield port
    server.stop(0).wait()


def config(http_port: int, grpc_port: int, folder: str) -> dict[str, object]:
    listener = {"endpoint": "127.0.0.1:0", "include_metadata": True}
    statement = 'replace_pattern(profilesample.attributes["http.route"], "/users/\\\\d+", "/users/{id}")'
    processors = {
        "memory_limiter": {"limit_mib": 128},
        "resource": {"attributes": [{"action": "upsert", "key": "tenant", "from_context": "metadata.x-tenant"}]},
        "attributes": {"actions": [{"action": "extract", "key": "http.route", "pattern": "^/(?P<shop>[^/]+)"}]},
        "filter": {"profile_conditions": ['IsMatch(resource.attributes["service.name"], "^test-")']},
        "transform": {"profile_statements": [statement]},
        "sample_type": {"include": ["cpu"]},
        "fold": {"granularity": "function", "max_depth": 6},
        "batch": {"send_batch_size": 200, "metadata_keys": ["x-tenant"]},
    }
    exporters = {
        "otlp_http": {
            "endpoint": f"http://127.0.0.1:{http_port}",
            "keepalive": {"idle_conn_timeout": "1s"},
            "sending_queue": {"batch": {"min_size": 1000}},
        },
        "otlp_grpc": {
            "endpoint": f"127.0.0.1:{grpc_port}",
            "tls": {"insecure": True},
            "sending_queue": {"storage": "file_storage"},
        },
        "web": {"endpoint": "127.0.0.1:0", "max_mib": 1},
    }
    reader = {"pull": {"exporter": {"prometheus": {"host": "127.0.0.1", "port": 0}}}}
    return {
        "receivers": {"otlp": {"protocols": {"grpc": listener, "http": listener}}},
        "processors": processors,
        "exporters": exporters,
        "extensions": {"file_storage": {"directory": folder}},
        "service": {
            "extensions": ["file_storage"],
            "telemetry": {"metrics": {"level": "detailed", "readers": [reader]}},
            "pipelines": {"profiles": {"receivers": ["otlp"], "processors": [*processors], "exporters": [*exporters]}},
        },
    }


def send_by_grpc(address: str, tenant: str, serials: range) -> None:
    with grpc.insecure_channel(address, NO_PROXY) as channel:

        def is_taken(body: bytes) -> bool:
            try:
                channel.unary_unary(METHOD)(body, PATIENCE_SECONDS, [("x-tenant", tenant)])
            except grpc.RpcError as error:
                if error.code() != grpc.StatusCode.UNAVAILABLE:
                    raise
                return False
            return True

        send_each(is_taken, map(request, serials))


def send_round(daemon: Daemon, serials: range) -> None:
    """Each connection is a new tenant, and the transports take turns."""

    def send(number: int) -> None:
        own = serials[number * REQUESTS_PER_CONNECTION :][:REQUESTS_PER_CONNECTION]
        tenant = f"tenant-{own.start}"
        if number % 2:
            send_by_grpc(daemon.addresses["gRPC"], tenant, own)
        else:
            send_by_http(daemon.addresses["HTTP"], tenant, (gzip.compress(request(serial), 1) for serial in own))

    with ThreadPoolExecutor(SENDERS) as senders:
        list(senders.map(send, range(-(-len(serials) // REQUESTS_PER_CONNECTION))))


def find_faults_in_books(daemon: Daemon, sinks: dict[str, Sink], requests: int) -> Iterator[str]:
    accepted = daemon.metric("otelcol_receiver_accepted_profile_samples")
    if accepted != requests * SUMS_EACH.samples:
        yield f"{accepted:.0f} samples were accepted"
    if dropped := daemon.metric("profcol_dropped_items"):
        yield f"{dropped:.0f} samples were dropped"
    came, left = (daemon.metric(f"profcol_processor_{way}_items") for way in ("incoming", "outgoing"))
    for exporter, sink in sinks.items():
        label = f'exporter="{exporter}"'
        sent = daemon.metric("otelcol_exporter_sent_profile_samples", label)
        merged = came - left + daemon.metric("profcol_merged_items", label)
        print(
            f"{exporter}: {accepted:.0f} samples accepted, {merged:.0f} merged, {sent:.0f} sent; sum {sink.sums.value}"
        )
        if sent + merged != accepted or sink.sums != (sent, requests * SUMS_EACH.value):
            yield f"the books of {exporter} do not balance, or its backend has {sink.sums}"


def soak(daemon: Daemon, sinks: dict[str, Sink], requests: int) -> Iterator[str]:
    print("| Requests | RSS, MB | Counted, MB | Descriptors |\n|--:|--:|--:|--:|")
    footprints = []
    for number in range(ROUNDS):
        serials = range(requests * number // ROUNDS, requests * (number + 1) // ROUNDS)
        send_round(daemon, serials)
        wait_until(lambda: not daemon.metric("profcol_queued_items"), "the queues to empty")
        time.sleep(REST_SECONDS)
        footprints.append(daemon.footprint())
        print("| {:,} | {:.1f} | {:.2f} | {} |".format(serials.stop, *footprints[-1]), flush=True)
    print()
    yield from find_faults_in_books(daemon, sinks, requests)
    warm, last = footprints[WARM_UP_ROUNDS - 1], footprints[-1]
    for name, before, after, most in zip(Footprint._fields, warm, last, MOST_GROWTH, strict=True):
        if after - before > most:
            yield f"{name} grew from {before} to {after}"


def main(binary: str, requests: str = "100000") -> int:
    sinks = {"otlp_http": Sink(), "otlp_grpc": Sink()}
    with (
        http_backend(sinks["otlp_http"].take) as http_port,
        grpc_backend(sinks["otlp_grpc"]) as grpc_port,
        tempfile.TemporaryDirectory() as folder,
        running(binary, f"--config=yaml:{json.dumps(config(http_port, grpc_port, folder))}") as daemon,
    ):
        faults = list(soak(daemon, sinks, int(requests)))
    for fault in faults:
        print(f"Missed: {fault}", file=sys.stderr)
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
