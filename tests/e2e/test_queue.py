"""The sending queue, retries, and fan-out: what is acknowledged is delivered once, or logged as dropped."""

import re
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

import otlp
from daemon import INVALID, QUICK_RETRIES, TOO_LARGE, UNAVAILABLE, wait_until

TWO_SAMPLES = otlp.build({"main;work": 7, "main;rest": 1})
HTTP_ONLY = {"protocols": {"http": {"endpoint": "127.0.0.1:0"}}}
SENDER_WAITS = [{"enabled": False}, {"wait_for_result": True}]


@pytest.mark.parametrize(("sizer", "size"), [("requests", 1), ("items", 2), ("bytes", len(TWO_SAMPLES))])
def test_a_full_queue_refuses_until_there_is_room(relay, backends, sizer, size):
    backend = backends("http")
    backend.gate.clear()
    daemon = relay(backend, {"sending_queue": {"sizer": sizer, "queue_size": 3 * size}})
    assert all(daemon.send(TWO_SAMPLES, gzipped=True).ok for _ in range(3))
    for transport in ("grpc", "http"):
        reply = daemon.send(TWO_SAMPLES, transport)
        assert (reply.status, reply.retry_after) == (UNAVAILABLE[transport], 1)
        assert "sending queue is full" in reply.message
        if sizer != "requests":
            assert daemon.send(otlp.data("workloads/heap.otlp"), transport).status == TOO_LARGE[transport]
    backend.gate.set()
    wait_until(lambda: daemon.send(TWO_SAMPLES).ok)
    daemon.stop()
    assert backend.bodies == [TWO_SAMPLES] * 4


def test_one_consumer_keeps_the_order_through_retries(relay, backends):
    backend = backends("grpc")
    backend.gate.clear()
    backend.reply_with(backend.busy(), backend.success, backend.busy(), backend.busy())
    daemon = relay(backend, QUICK_RETRIES | {"sending_queue": {"num_consumers": 1}})
    requests = [otlp.build({"main": number}) for number in range(1, 6)]
    assert all(daemon.send(request).ok for request in requests)
    backend.gate.set()
    backend.wait_for_accepted(5)
    assert backend.bodies == requests


@pytest.mark.parametrize(
    "settings", ["sending_queue: {num_consumers: 3}", "{sending_queue: {num_consumers: 9}, max_conns_per_host: 3}"]
)
def test_exports_run_side_by_side_up_to_a_limit(relay, backends, settings):
    backend = backends("http")
    backend.gate.clear()
    daemon = relay(backend, settings)
    assert all(daemon.send(TWO_SAMPLES).ok for _ in range(9))
    backend.wait_for_attempts(3)
    backend.gate.set()
    backend.wait_for_accepted(9)
    assert len({request.peer for request in backend.accepted}) == 3


def test_waits_grow_up_to_the_cap(relay, backends):
    backend = backends("http")
    backend.reply_with(503, 503, 503, 503)
    retry = "{initial_interval: 10ms, multiplier: 3, max_interval: 100ms, randomization_factor: 0}"
    daemon = relay(backend, f"retry_on_failure: {retry}")
    assert daemon.send(TWO_SAMPLES).ok
    backend.wait_for_accepted()
    daemon.stop()
    assert re.findall(r"Will retry in (\d+) ms", daemon.log) == ["10", "30", "90", "100"]
    assert backend.attempts[-1].at - backend.attempts[0].at > 0.2


@pytest.mark.parametrize(
    ("retry", "is_permanent", "reason"),
    [
        ({}, True, "the error is permanent: .*no such tenant"),
        ({"enabled": False}, False, "retry_on_failure is off"),
        (QUICK_RETRIES["retry_on_failure"] | {"max_elapsed_time": "200ms"}, False, "max_elapsed_time has run out"),
    ],
)
def test_a_drop_is_logged_with_its_reason_and_frees_the_queue(relay, backends, retry, is_permanent, reason):
    backend = backends("http")
    backend.usual_answer = backend.refusal("no such tenant") if is_permanent else backend.busy()
    daemon = relay(backend, {"retry_on_failure": retry, "sending_queue": {"queue_size": 1}})
    assert daemon.send(TWO_SAMPLES).ok
    daemon.wait_for_log(f"Dropping data: 2 samples, as {reason}")
    backend.usual_answer = backend.success
    assert daemon.send(TWO_SAMPLES).ok
    daemon.stop()
    assert backend.bodies == [TWO_SAMPLES]
    assert "Dropped in all: 2 samples in 1 requests" in daemon.log


@pytest.mark.parametrize(("way_out", "queue"), list(zip(["grpc", "http"], SENDER_WAITS, strict=True)))
def test_a_sender_that_waits_gets_the_answer_of_the_backend(relay, backends, way_out, queue):
    backend = backends(way_out)
    daemon = relay(backend, {"sending_queue": queue, "retry_on_failure": {"enabled": False}})
    throttled = {"http": 429, "grpc": grpc.StatusCode.RESOURCE_EXHAUSTED}
    unauthenticated = {"http": 401, "grpc": grpc.StatusCode.UNAUTHENTICATED}
    for transport in ("grpc", "http"):
        backend.reply_with(backend.refusal("no such tenant"), backend.busy(), backend.busy(7))
        backend.reply_with(unauthenticated[way_out], TOO_LARGE[way_out])
        replies = [daemon.send(TWO_SAMPLES, transport) for _ in range(6)]
        assert [(reply.status, reply.retry_after) for reply in replies[:5]] == [
            (INVALID[transport], None),
            (UNAVAILABLE[transport], 1),
            (throttled[transport], 7),
            (unauthenticated[transport], None),
            (TOO_LARGE[transport], None),
        ]
        assert "no such tenant" in replies[0].message and replies[5].ok
    daemon.stop()
    assert len(backend.accepted) == 2 and "Dropp" not in daemon.log


@pytest.mark.parametrize(("way_in", "queue"), list(zip(["grpc", "http"], SENDER_WAITS, strict=True)))
def test_retries_end_when_the_waiting_sender_gives_up(relay, backends, way_in, queue):
    """It will send the data again, which would then count twice."""
    backend = backends("http")
    backend.usual_answer = backend.busy()
    daemon = relay(backend, QUICK_RETRIES | {"sending_queue": queue})
    with daemon.raw(way_in) as impatient:
        impatient.send(TWO_SAMPLES)
        backend.wait_for_attempts(2)
    daemon.wait_for_log("Refused a request")
    backend.usual_answer = backend.success
    assert daemon.send(TWO_SAMPLES, way_in).ok
    daemon.stop()
    assert backend.bodies == [TWO_SAMPLES]


def test_all_queues_take_a_request_or_none_does(pipeline, backends):
    before, stalled, after = backends("http"), backends("http"), backends("grpc")
    stalled.gate.clear()
    small_queue = {"sending_queue": {"queue_size": 1}}
    daemon = pipeline(
        {"otlp_http/a": before.settings, "otlp_http/b": stalled.settings | small_queue, "otlp_grpc": after.settings}
    )
    assert [daemon.send(TWO_SAMPLES).status for _ in range(4)] == [200, 503, 503, 503]
    stalled.gate.set()
    wait_until(lambda: daemon.send(TWO_SAMPLES).ok)
    daemon.stop()
    assert before.bodies == stalled.bodies == after.bodies == [TWO_SAMPLES] * 2


def test_pipelines_share_receivers_and_exporters(profcol, backends):
    shared, own = backends("http"), backends("grpc")
    pipelines = {
        "profiles/one": {"receivers": ["otlp/a", "otlp/b"], "exporters": ["otlp_http"]},
        "profiles/two": {"receivers": ["otlp/b"], "processors": ["fold"], "exporters": ["otlp_grpc", "otlp_http"]},
    }
    daemon = profcol(
        {
            "receivers": {"otlp/a": HTTP_ONLY, "otlp/b": HTTP_ONLY},
            "processors": {"fold": {"max_depth": 1}},
            "exporters": {"otlp_http": shared.settings, "otlp_grpc": own.settings},
            "service": {"pipelines": pipelines},
        }
    )

    def send(name):
        return daemon.send(otlp.build({f"{name};leaf": 1}), receiver=f"otlp/{name}").ok

    with ThreadPoolExecutor(4) as senders:
        assert all(senders.map(send, "ab" * 10))
    daemon.stop()
    assert sorted(stack for body in shared.bodies for stack in otlp.folded(body)) == sorted(
        ["a;leaf", "b;leaf", "b"] * 10
    )
    assert [otlp.folded(body) for body in own.bodies] == [{"b": 1}] * 10


def test_a_request_that_two_pipelines_can_never_fit_into_one_queue_is_not_to_be_retried(profcol, backends):
    twice = {f"profiles/{name}": {"receivers": ["otlp"], "exporters": ["otlp_http"]} for name in "ab"}
    exporter = backends("http").settings | {"sending_queue": {"sizer": "items", "queue_size": 3}}
    daemon = profcol(
        {"receivers": {"otlp": HTTP_ONLY}, "exporters": {"otlp_http": exporter}, "service": {"pipelines": twice}}
    )
    assert daemon.send(TWO_SAMPLES).status == 413
    assert daemon.send(otlp.build({"main": 1})).ok
