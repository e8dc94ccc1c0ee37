"""What the OTLP exporters send, and what they make of the answers."""

import gzip
import time
from email.utils import formatdate

import grpc
import lz4.frame
import pytest

import otlp
from backends import Answer
from daemon import QUICK_RETRIES

SMALL = otlp.build({"main;work": 7})
REAL = otlp.data("workloads/service.otlp")
NO_QUEUE = {"sending_queue": {"enabled": False}}
ONE_ATTEMPT = NO_QUEUE | {"retry_on_failure": {"enabled": False}}
Code = grpc.StatusCode


def test_http_sends_every_compression(pipeline, backends):
    backend = backends("http")
    plain = [(name, 0) for name in ("none", "gzip", "zlib", "deflate", "zstd", "snappy", "x-snappy-framed", "lz4")]
    forms = [*plain, ("gzip", -2), ("gzip", 1), ("gzip", 5), ("gzip", 9), ("deflate", 6), ("zstd", 11)]
    exporters = {
        f"otlp_http/{number}": {
            "profiles_endpoint": f"{backend.url}/{name}/{level}",
            "compression": name,
            "compression_params": {"level": level},
        }
        for number, (name, level) in enumerate(forms)
    }
    assert pipeline(exporters).send(REAL).ok
    backend.wait_for_accepted(len(forms))
    assert backend.bodies == [REAL] * len(forms)
    sent = {request.path: request for request in backend.accepted}
    for name, level in forms:
        expected = {"none": None, "zlib": "deflate"}.get(name, name)
        assert sent[f"/{name}/{level}"].headers.get("content-encoding") == expected
    size = {path: len(request.as_sent) for path, request in sent.items()}
    assert size["/gzip/9"] < size["/gzip/0"] < size["/gzip/-2"] < size["/none/0"]
    assert size["/zstd/11"] < size["/zstd/0"]


@pytest.mark.parametrize("compression", ["gzip", "none"])
def test_grpc_compresses_as_told(relay, backends, compression):
    backend = backends("grpc")
    tap = backends("tap", target_port=backend.port)
    settings = {"endpoint": f"http://127.0.0.1:{tap.port}", "compression": compression, "authority": "front.example"}
    assert relay(backend, settings).send(REAL).ok
    assert backend.wait_for_accepted() == REAL
    assert (len(tap.sent) < len(REAL)) == (compression == "gzip")
    assert b"front.example" in tap.sent


def test_streams_that_some_backends_cannot_read_are_packed_anew(pipeline, backends):
    by_grpc, by_http = backends("grpc"), backends("http")
    daemon = pipeline({"otlp_grpc": by_grpc.settings, "otlp_http": by_http.settings | {"compression": "lz4"}})
    cases = [
        ("lz4", lz4.frame.compress(REAL, block_linked=True)),
        ("gzip", gzip.compress(REAL[:1000]) + gzip.compress(REAL[1000:])),
        ("gzip", gzip.compress(b"") + gzip.compress(REAL)),
    ]
    for count, (encoding, packed) in enumerate(cases, 1):
        assert daemon.send_packed(packed, encoding, "http") == 200
        assert by_grpc.wait_for_accepted(count) == by_http.wait_for_accepted(count) == REAL
    assert not lz4.frame.get_frame_info(by_http.accepted[0].as_sent)["block_linked"]


@pytest.mark.parametrize("agent", [None, "fleet/7"])
def test_headers_are_sent_and_never_logged(relay, backends, transport, agent):
    backend = backends(transport)
    backend.reply_with(backend.busy(), backend.refusal("no"))
    headers = {"Authorization": "Bearer ${env:TOKEN}", "X-Empty": ""} | ({"User-Agent": agent} if agent else {})
    service = "telemetry: {logs: {level: debug}}"
    daemon = relay(backend, QUICK_RETRIES | {"headers": headers}, service=service, env={"TOKEN": "hunter2"})
    assert daemon.send_http(SMALL, {"Authorization": "Bearer hunter3"}).ok
    daemon.wait_for_log("Dropping data")
    daemon.stop()
    assert "hunter" not in daemon.log
    for request in backend.attempts:
        assert (request.headers["authorization"], request.headers["x-empty"]) == ("Bearer hunter2", "")
        assert request.headers["user-agent"].startswith(agent or "profcol/")


def test_http_builds_its_url_and_connections_as_told(pipeline, backends):
    usual, other = backends("http"), backends("http")
    settings = {"endpoint": f"{other.url}/base/?key=1", "disable_keep_alives": True, "headers": {"Host": "front"}}
    daemon = pipeline({"otlp_http": usual.settings | NO_QUEUE, "otlp_http/other": settings | NO_QUEUE})
    assert daemon.send(SMALL).ok and daemon.send(SMALL).ok
    assert {(each.path, each.headers["content-type"]) for each in usual.accepted} == {
        (otlp.HTTP_PATH, otlp.CONTENT_TYPE)
    }
    assert {(each.path, each.headers["host"]) for each in other.accepted} == {(f"/base{otlp.HTTP_PATH}?key=1", "front")}
    assert [len({each.peer for each in backend.accepted}) for backend in (usual, other)] == [1, 2]


def test_only_retryable_failures_are_retried(relay, backends, transport):
    backend = backends(transport)
    daemon = relay(backend, NO_QUEUE | QUICK_RETRIES)
    if transport == "http":
        retryable, permanent = [429, 502, 503, 504], [304, 400, 401, 403, 404, 408, 413, 500, 501]
    else:
        retryable = [Code.CANCELLED, Code.DEADLINE_EXCEEDED, Code.ABORTED, Code.OUT_OF_RANGE, Code.UNAVAILABLE]
        retryable += [Code.DATA_LOSS]
        permanent = [code for code in Code if code not in (*retryable, Code.OK)]
    for answer in [*retryable, backend.busy(0), *permanent]:
        backend.attempts.clear()
        backend.reply_with(answer)
        reply = daemon.send(SMALL)
        assert (reply.ok, len(backend.attempts)) == ((False, 1) if answer in permanent else (True, 2)), answer


def test_a_backend_that_asks_for_a_pause_gets_it(relay, backends, transport):
    backend = backends(transport)
    backend.reply_with(backend.busy(1))
    assert relay(backend, NO_QUEUE | QUICK_RETRIES).send(SMALL).ok
    first, second = backend.attempts
    assert second.at - first.at > 0.9


def test_retry_after_may_be_a_date_and_counts_only_where_it_means_throttling(relay, backends):
    backend = backends("http")
    daemon = relay(backend, ONE_ATTEMPT)
    for status, value, delays in [
        (503, formatdate(time.time() + 1000, usegmt=True), range(900, 1001)),
        (503, formatdate(time.time() - 1000, usegmt=True), [1]),
        (503, "soon", [1]),
        (502, "1000", [1]),
    ]:
        backend.reply_with(Answer(status, headers=(("Retry-After", value),)))
        assert daemon.send(SMALL).retry_after in delays, (status, value)


def test_partial_success_is_a_warning_and_not_retried(relay, backends, transport):
    backend = backends(transport)
    partial = otlp.pb.PartialSuccess(rejected_profiles=2, error_message=b"too old\nforged line")
    response = otlp.pb.ExportResponse(partial_success=partial).SerializeToString()
    backend.reply_with(*(backend.success._replace(body=body) for body in (response, b"\x0a\x00", b"\xff" * 100_000)))
    daemon = relay(backend, NO_QUEUE | QUICK_RETRIES)
    assert all(daemon.send(SMALL).ok for _ in range(3))
    daemon.stop()
    assert len(backend.attempts) == 3
    (warning,) = (line for line in daemon.log.splitlines() if "Partial success" in line)
    assert r"rejected 2 profiles: too old\nforged line" in warning


def test_an_attempt_that_takes_too_long_is_repeated(relay, backends, transport):
    backend = backends(transport)
    backend.gate.clear()
    daemon = relay(backend, QUICK_RETRIES | {"timeout": "300ms"})
    assert daemon.send(SMALL).ok
    daemon.wait_for_log("Will retry.*(DEADLINE_EXCEEDED|timed out)")
    assert backend.wait_for_attempts(2).body == SMALL
    backend.gate.set()


def test_a_backend_that_starts_late_gets_the_data(relay, backends, transport):
    gone = backends(transport)
    gone.close()
    daemon = relay(gone, QUICK_RETRIES)
    assert daemon.send(SMALL).ok
    daemon.wait_for_log("Will retry")
    assert backends(transport, port=gone.port).wait_for_accepted() == SMALL


def test_wait_for_ready_waits_out_the_timeout(relay, backends):
    gone = backends("grpc")
    gone.close()
    daemon = relay(gone, ONE_ATTEMPT | {"wait_for_ready": True, "timeout": "200ms"})
    assert "DEADLINE_EXCEEDED" in daemon.send(SMALL).message
