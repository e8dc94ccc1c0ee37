"""Collector to profcol to Collector: what leaves the second means what entered the first."""

import gc
import struct
from collections import Counter
from functools import cache
from typing import NamedTuple

import pytest

import otlp
from certificates import identity
from commands import command, inspect, succeed
from daemon import wait_until
from otlp import Profile, Sample

HEAP, SERVICE, COMPILER, HOST = (
    otlp.data(f"workloads/{name}.otlp") for name in ("heap", "service", "compiler", "host")
)
TOUR = otlp.data("revisions/tour-1.10.otlp")  # every sample shape and attribute type
HTTP_COMPRESSIONS = ["none", "gzip", "zlib", "deflate", "zstd", "snappy", "x-snappy-framed", "lz4"]


class Hop(NamedTuple):
    transport: str
    compression: str
    encoding: str = "proto"

    def __str__(self):
        return "-".join(self)


def receivers(transport, pki=None):
    server = {"endpoint": "127.0.0.1:0"}
    if pki:
        server["tls"] = identity(pki, "server") | {"client_ca_file": str(pki / "ca.crt")}
    return {"otlp": {"protocols": {transport: server}}}


def exporters(hop, target, pki=None):
    """The sender's reply waits for the target's, so a request has passed the whole chain when it is answered."""
    address = target.address(hop.transport)
    settings = {"compression": hop.compression, "timeout": "30s", "sending_queue": {"enabled": False}}
    settings["retry_on_failure"] = {"enabled": False}
    settings["tls"] = identity(pki, "client") | {"ca_file": str(pki / "ca.crt")} if pki else {"insecure": True}
    if hop.transport == "grpc":
        return {"otlp_grpc": settings | {"endpoint": address}}
    return {"otlp_http": settings | {"endpoint": f"http{'s' if pki else ''}://{address}", "encoding": hop.encoding}}


def config(**sections):
    return sections | {"service": {"pipelines": {"profiles": {name: list(ids) for name, ids in sections.items()}}}}


@pytest.fixture
def last_collector(collector, backends):
    """Starts a Collector that hands on to its `backend` before it answers."""

    def start(transport, pki=None):
        backend = backends("http")
        settings = backend.settings | {"compression": "none", "sending_queue": {"enabled": False}}
        daemon = collector(config(receivers=receivers(transport, pki), exporters={"otlp_http": settings}))
        daemon.backend = backend
        return daemon

    return start


@pytest.fixture
def chain(collector, profcol, last_collector):
    """Starts the three, and returns a function from a request to the pieces that it leaves in."""

    def start(into, out_of, pki, processors):
        last = last_collector(out_of.transport, pki)
        ends = {"receivers": receivers(into.transport, pki), "exporters": exporters(out_of, last, pki)}
        middle = profcol(config(processors=processors, **ends))
        first = collector(config(receivers=receivers("http"), exporters=exporters(into, middle, pki)))

        def carry(request):
            reply = first.send(request)
            assert reply.ok, reply.message
            arrived = sorted(last.backend.bodies)
            last.backend.accepted.clear()
            return arrived

        return carry

    return start


@cache
def stamped(request):
    message = otlp.pb.ProfilesData.FromString(request)
    for each in message.resource_profiles:
        each.resource.attributes.add(key=b"via", value=otlp.pb.AnyValue(string_value=b"profcol"))
    return message.SerializeToString()


def joint_meaning(pieces):
    table = otlp.meaning(pieces[0])
    for piece in pieces[1:]:
        for key, (total, events) in otlp.meaning(piece).items():
            total_so_far, events_so_far = table.get(key, (0, []))
            table[key] = (total_so_far + total, sorted(events_so_far + events))
    return table


@cache
def mean_the_same(request, *pieces):
    """Most routes end in the same bytes. Python's collector of cycles would triple the time for the largest."""
    gc.disable()
    try:
        return otlp.meaning(request) == joint_meaning(pieces)
    finally:
        gc.enable()


HOPS = [Hop("http", compression, encoding) for encoding in ("proto", "json") for compression in HTTP_COMPRESSIONS]
HOPS += [Hop("grpc", "none"), Hop("grpc", "gzip")]
ROUTES = [(hop, hop) for hop in HOPS]
ROUTES += [  # profcol takes these two on gRPC, and sends them only on HTTP
    (Hop("grpc", "zstd"), Hop("http", "zstd")),
    (Hop("grpc", "snappy"), Hop("http", "x-snappy-framed")),
    (Hop("http", "gzip", "json"), Hop("grpc", "gzip")),
]


@pytest.mark.parametrize("is_edited", [False, True], ids=["relayed", "encoded-again"])
@pytest.mark.parametrize("uses_tls", [False, True], ids=["plain", "mutual-tls"])
@pytest.mark.parametrize(("into", "out_of"), ROUTES, ids=str)
def test_every_workload_keeps_its_meaning(chain, pki, into, out_of, uses_tls, is_edited):
    stamp = {"resource": {"attributes": [{"action": "insert", "key": "via", "value": "profcol"}]}}
    carry = chain(into, out_of, pki if uses_tls else None, stamp if is_edited else {})
    has_host = uses_tls == is_edited  # It takes most of the time, and still goes each route with and without either.
    for request in [TOUR, HEAP, SERVICE, COMPILER, *([HOST] if has_host else [])]:
        assert mean_the_same(stamped(request) if is_edited else request, *carry(request))


# What profcol adds to tell revisions apart.

EVENTS = otlp.build(Profile([Sample("main;work", timestamps=(5, 6))]))
EMPTY_VALUES = b"\x22\x00"


def encoded(request, revision):
    """By way of JSON, so that the bytes are profcol's own."""
    as_json = succeed("convert", "-", "--from-revision=1.10", "--to=json", "-o", "-", stdin=request)
    return succeed("convert", "-", "--to=otlp", f"--revision={revision}", "-o", "-", stdin=as_json)


def test_the_collector_takes_the_empty_field_that_marks_1_10(last_collector, transport):
    marked = encoded(EVENTS, "1.10")
    assert struct.pack("<QQ", 5, 6) + EMPTY_VALUES in marked
    last = last_collector(transport)
    assert last.send(marked, transport).ok
    assert otlp.read(last.backend.wait_for_accepted()) == otlp.read(EVENTS)


@pytest.mark.parametrize("revision", ["1.8", "1.9"])
def test_the_marks_of_older_revisions_keep_the_collector_from_misreading_them(last_collector, revision):
    reply = last_collector("http").send(encoded(EVENTS, revision))
    assert reply.status == 400
    assert "wrong wireType" in reply.message


# Files.

LAYOUTS = pytest.mark.parametrize("compression", ["", "zstd"])
FORMATS = pytest.mark.parametrize("format", ["json", "proto"])
FILED = [TOUR, HEAP, SERVICE]


def write_file(start, path, *arguments, **settings):
    writer = start(config(receivers=receivers("http"), exporters={"file": {"path": str(path)} | settings}), *arguments)
    for request in FILED:
        assert writer.send(request).ok
    writer.stop()


def assert_all_arrived(backend):
    wait_until(lambda: len(backend.accepted) >= len(FILED))
    assert all(mean_the_same(*pair) for pair in zip(backend.bodies, FILED, strict=True))


@FORMATS
@pytest.mark.parametrize(
    ("compression", "flags"),
    [("", []), ("zstd", []), ("zstd", ["--feature-gates=exporter.file.nativeCompression"])],
    ids=["plain", "zstd-records", "zstd-stream"],
)
def test_profcol_sends_the_collectors_file(collector, backends, out, format, compression, flags):
    write_file(collector, out / "file", *flags, format=format, compression=compression)
    backend = backends("http")
    assert command("send", out / "file", "--to", backend.url).returncode == 0
    assert_all_arrived(backend)


def test_profcol_follows_the_collectors_file(collector, pipeline, backends, out):
    backend = backends("http")
    in_order = backend.settings | {"sending_queue": {"num_consumers": 1}}
    pipeline({"otlp_http": in_order}, receivers={"otlp_json_file": {"include": [str(out / "*")]}})
    write_file(collector, out / "file")
    assert_all_arrived(backend)


@FORMATS
@LAYOUTS
def test_the_collector_reads_profcols_records(profcol, last_collector, out, format, compression):
    """This build has no receiver for files, but one decoder serves the Collector's files and requests."""
    write_file(profcol, out / "file", format=format, compression=compression)
    content, last = (out / "file").read_bytes(), last_collector("http")
    headers = {"Content-Type": "application/json"} if format == "json" else {}
    for record in content.splitlines() if (format, compression) == ("json", "") else otlp.records(content):
        assert last.send_http(record, headers | ({"Content-Encoding": compression} if compression else {})).ok
    assert_all_arrived(last.backend)


@FORMATS
@LAYOUTS
def test_profcol_continues_the_collectors_file(collector, profcol, out, format, compression):
    for start in (collector, profcol):
        write_file(start, out / "file", format=format, compression=compression, append=True)
    once = sum((Counter(otlp.totals(request)) for request in FILED), Counter())
    assert Counter(inspect((out / "file").read_bytes())["totals"]) == once + once
