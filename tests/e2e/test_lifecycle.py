"""Starting and stopping."""

import itertools
import json
import signal
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException

import pytest

import otlp
from daemon import OK, QUICK_RETRIES, READY, UNAVAILABLE, run, wait_until

SMALL = otlp.build({"main;work": 7})


def fail_to_start(tmp_path, protocols, processors=None):
    pipeline = {"receivers": ["otlp"], "processors": list(processors or {}), "exporters": ["nop"]}
    config = {"receivers": {"otlp": {"protocols": protocols}}, "processors": processors, "exporters": {"nop": None}}
    (tmp_path / "failing.yaml").write_text(json.dumps(config | {"service": {"pipelines": {"profiles": pipeline}}}))
    result = run("--config", tmp_path / "failing.yaml")
    assert result.returncode == 1 and READY not in result.stderr
    return result.stderr


def test_a_port_in_use_is_an_error(pipeline, tmp_path, transport):
    port = pipeline("nop:").address(transport).rpartition(":")[2]
    for host in ("127.0.0.1", "localhost"):
        protocols = {name: {"endpoint": f"{host}:{port if name == transport else 0}"} for name in ("grpc", "http")}
        log = fail_to_start(tmp_path, protocols)
        assert f"receiver otlp: {transport}: cannot listen on {host}:{port}: Address already in use" in log


def test_a_budget_without_room_for_requests_is_an_error(tmp_path):
    limiter = {"memory_limiter": {"limit_mib": 10, "spike_limit_mib": 9}}
    assert "leaves no room" in fail_to_start(tmp_path, {"grpc": {"endpoint": "127.0.0.1:0"}}, limiter)


def test_a_restart_gets_the_same_ports_back(relay, backends):
    backend = backends("http")
    first = relay(backend)
    with first.raw("grpc") as call, first.raw("http") as connection:
        assert {"grpc": call.send(SMALL).status(), "http": connection.send(SMALL).status()} == OK
        first.stop(signal.SIGINT)
    second = relay(backend, **{name: {"endpoint": first.address(name)} for name in ("grpc", "http")})
    assert second.send(SMALL, "grpc").ok and second.send(SMALL, "http").ok


def test_the_log_can_be_json_also_after_a_reload(pipeline):
    daemon = pipeline("nop:", service="{workers: 3, telemetry: {logs: {encoding: json}}}")
    daemon.process.send_signal(signal.SIGHUP)
    daemon.wait_for_log("Reloaded the configuration")
    daemon.stop()
    messages = [json.loads(line)["msg"] for line in daemon.log.splitlines()]
    assert any("3 workers" in message for message in messages) and messages[-1] == "Shutdown complete."


def test_a_stop_under_load_delivers_exactly_what_was_acknowledged(relay, backends, transport):
    backend, acknowledged, numbers = backends(transport), [], itertools.count(1)
    backend.gate.clear()
    backend.reply_with(*[backend.busy()] * 5)
    daemon = relay(backend, {"timeout": "0s"})

    def send_until_refused(way_in):
        for _ in range(500):
            request = otlp.build({"main": next(numbers)})
            try:
                if not daemon.send(request, way_in).ok:
                    return
            except (OSError, HTTPException):
                return
            acknowledged.append(request)

    with ThreadPoolExecutor(6) as senders:
        running = [senders.submit(send_until_refused, way_in) for way_in in ["grpc", "http"] * 3]
        wait_until(lambda: len(acknowledged) > 100)
        daemon.process.terminate()
        backend.gate.set()
        daemon.wait_for_exit()
    assert not any(each.exception() for each in running)
    assert sorted(backend.bodies) == sorted(acknowledged)


def test_a_stop_cuts_a_long_wait_for_a_retry_short(relay, backends):
    backend = backends("http")
    backend.reply_with(503, 503)
    daemon = relay(backend, "retry_on_failure: {initial_interval: 2m, max_interval: 2m}")
    assert daemon.send(SMALL).ok
    daemon.wait_for_log("Will retry")
    daemon.stop()
    assert backend.bodies == [SMALL]


@pytest.mark.parametrize("fault", ["dead", "hung"])
def test_a_stop_gives_up_on_a_backend_and_says_what_was_lost(relay, backends, transport, fault):
    backend = backends(transport)
    backend.gate.clear()
    if fault == "dead":
        backend.close()
    daemon = relay(backend, QUICK_RETRIES | {"timeout": "0s"}, service="drain_timeout: 200ms")
    assert all(daemon.send(SMALL).ok for _ in range(25))
    daemon.stop()
    assert "Dropping data: 1 samples, as profcol is stopping" in daemon.log
    assert "Dropped in all: 25 samples in 25 requests" in daemon.log


def test_a_stop_tells_waiting_senders_to_retry_and_does_not_wait_for_silent_ones(relay, backends):
    backend = backends("http")
    backend.gate.clear()
    never = {"read_timeout": "0s"}
    settings = "{timeout: 0s, sending_queue: {enabled: false}}"
    daemon = relay(backend, settings, grpc=never, http=never, service="drain_timeout: 200ms")
    with daemon.raw("grpc") as silent_grpc, daemon.raw("http") as silent_http, daemon.connect("grpc") as mute:
        silent_grpc.send(SMALL, missing_bytes=1)
        silent_http.post("Content-Length: 10", body=b"half")
        mute.sendall(b"PRI")
        with daemon.raw("grpc") as by_grpc, daemon.raw("http") as by_http:
            waiting = {"grpc": by_grpc.send(SMALL), "http": by_http.send(SMALL)}
            backend.wait_for_attempts(2)
            daemon.stop()
            assert {name: client.status() for name, client in waiting.items()} == UNAVAILABLE
    assert "Dropp" not in daemon.log


def test_a_stop_lets_an_upload_finish(relay, backends):
    backend = backends("http")
    daemon = relay(backend)
    with daemon.raw("http") as connection:
        connection.post(f"Content-Length: {len(SMALL)}", "Expect: 100-continue")
        assert b" 100 " in connection.socket.recv(100)
        daemon.process.terminate()
        daemon.wait_for_log("Starting shutdown")
        connection.socket.sendall(SMALL)
        assert connection.status() == 200
    daemon.wait_for_exit()
    assert backend.bodies == [SMALL]
