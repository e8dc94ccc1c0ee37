"""SIGHUP: a good configuration replaces the running one, a bad one does not, and no data is lost either way."""

import re
import signal
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

import certificates
import otlp
from daemon import QUICK_RETRIES, UNAVAILABLE, wait_until
from otlp import Profile

SLOW_RETRIES = {"retry_on_failure": {"initial_interval": "1h", "max_interval": "1h", "max_elapsed_time": 0}}
REQUESTS = [otlp.build({f"main;job{number}": number}) for number in range(1, 16)]


def to(backend, **settings):
    return {backend.exporter: backend.settings | settings}


def stacks(bodies):
    return sum((Counter(otlp.folded(body)) for body in bodies), Counter())


def test_a_new_configuration_takes_effect(reloadable, backends, transport):
    backend = backends(transport)
    daemon = reloadable(to(backend))
    assert daemon.send(REQUESTS[0], transport).ok
    backend.wait_for_accepted()
    assert daemon.reload(to(backend), {"fold": {"max_depth": 1}}) == "Reloaded the configuration"
    assert daemon.send(REQUESTS[0], transport).ok
    assert otlp.folded(backend.wait_for_accepted(2)) == {"main": 1}


def test_a_mistake_leaves_the_running_configuration_untouched(reloadable, backends):
    backend = backends("http")
    daemon = reloadable(to(backend))
    with daemon.raw("http") as connection:
        assert "fold.max_dept: unknown key" in daemon.reload(to(backend), {"fold": {"max_dept": 1}})
        daemon.path.write_text("receivers: [")
        assert "Reload failed" in daemon.hang_up()
        daemon.path.unlink()
        assert "Reload failed" in daemon.hang_up()
        assert connection.send(REQUESTS[0]).status() == 200
    assert backend.wait_for_accepted() == REQUESTS[0]


def test_a_configuration_that_cannot_start_is_taken_back_with_the_queued_data(reloadable, backends):
    backend, other = backends("http"), backends("http")
    backend.usual_answer = backend.busy()
    daemon = reloadable(to(backend, **QUICK_RETRIES))
    assert all(daemon.send(each).ok for each in REQUESTS[1:])
    taken = {"otlp": {"protocols": {"http": {"endpoint": f"127.0.0.1:{other.port}"}}}}
    assert re.search("Reload failed.*in use", daemon.reload(to(other), receivers=taken))
    assert daemon.send(REQUESTS[0]).ok
    backend.usual_answer = backend.success
    backend.wait_for_accepted(len(REQUESTS))
    daemon.stop()
    assert sorted(backend.bodies) == sorted(REQUESTS) and not other.attempts


@pytest.mark.parametrize("form", [{}, {"compression": "none", "sending_queue": {"batch": {"flush_timeout": "10ms"}}}])
def test_queued_data_goes_where_its_exporter_now_points(reloadable, backends, transport, form):
    wrong, right = backends(transport), backends(transport)
    wrong.usual_answer = wrong.busy()
    daemon = reloadable(to(wrong, revision="1.7", **SLOW_RETRIES))
    assert all(daemon.send(each).ok for each in REQUESTS)
    wrong.wait_for_attempts(10)
    daemon.reload(to(right, **form))
    wait_until(lambda: stacks(right.bodies) == stacks(REQUESTS))
    daemon.stop()
    assert stacks(right.bodies) == stacks(REQUESTS) and "Dropping" not in daemon.log


def test_an_export_under_way_neither_holds_up_a_reload_nor_is_repeated(reloadable, backends, transport):
    slow, quick = backends(transport), backends(transport)
    slow.gate.clear()
    slow.reply_with(slow.success, slow.busy())
    daemon = reloadable(to(slow, timeout="60s", sending_queue={"num_consumers": 2}, **SLOW_RETRIES))
    assert all(daemon.send(each).ok for each in REQUESTS[:3])
    slow.wait_for_attempts(2)
    daemon.reload(to(quick))
    daemon.reload(to(quick))
    assert quick.wait_for_accepted() == REQUESTS[2]
    slow.gate.set()
    quick.wait_for_accepted(2)
    daemon.stop()
    assert sorted(slow.bodies + quick.bodies) == sorted(REQUESTS[:3])


def test_an_exporter_that_is_gone_still_delivers_what_it_has(reloadable, backends):
    backend = backends("grpc")
    backend.usual_answer = backend.busy()
    daemon = reloadable(to(backend, **QUICK_RETRIES))
    assert daemon.send(REQUESTS[0]).ok
    daemon.reload({"nop": None})
    assert daemon.send(REQUESTS[1]).ok
    backend.usual_answer = backend.success
    backend.wait_for_accepted()
    daemon.stop()
    assert backend.bodies == REQUESTS[:1]


@pytest.mark.parametrize("queue", [{"queue_size": 1}, {"enabled": False}, {"batch": {"flush_timeout": "1h"}}])
def test_open_batches_survive_though_the_backend_is_down(reloadable, backends, queue):
    wrong, right = backends("http"), backends("http")
    wrong.usual_answer = wrong.busy()
    daemon = reloadable(
        to(wrong, sending_queue=queue, **SLOW_RETRIES), {"batch": {"send_batch_size": 2, "timeout": "1h"}}
    )
    assert all(daemon.send(each).ok for each in REQUESTS[:3])
    daemon.reload(to(right))
    wait_until(lambda: stacks(right.bodies) == stacks(REQUESTS[:3]))


def test_a_sender_that_waits_for_a_dead_backend_is_told_to_come_back(reloadable, backends, transport):
    wrong, right = backends("http"), backends("http")
    wrong.usual_answer = wrong.busy()
    daemon = reloadable(to(wrong, sending_queue={"wait_for_result": True, "num_consumers": 1}, **SLOW_RETRIES))
    with ThreadPoolExecutor(1) as sender:
        reply = sender.submit(daemon.send, REQUESTS[0], transport)
        daemon.wait_for_log("Will retry")
        daemon.reload(to(right))
        assert reply.result().status == UNAVAILABLE[transport]
    daemon.stop()
    assert not right.attempts and "Dropping" not in daemon.log


def test_under_load_all_that_is_acknowledged_arrives_once(reloadable, backends):
    backend = backends("grpc")
    daemon = reloadable(to(backend), {"batch": {"timeout": "5ms"}})
    acknowledged, is_over = [], threading.Event()

    def keep_sending(transport):
        for number in range(1, 5000):
            if is_over.is_set():
                return
            with suppress(OSError):
                if daemon.send(otlp.build({f"{transport}{number}": 1}), transport).ok:
                    acknowledged.append(f"{transport}{number}")

    with ThreadPoolExecutor(2) as senders:
        sending = [senders.submit(keep_sending, transport) for transport in ("grpc", "http")]
        try:
            for _ in range(5):
                goal = len(acknowledged) + 10
                wait_until(lambda goal=goal: len(acknowledged) >= goal)
                assert daemon.reload(to(backend), {"batch": {"timeout": "5ms"}}) == "Reloaded the configuration"
        finally:
            is_over.set()
    assert not any(each.exception() for each in sending)
    daemon.stop()
    arrived = stacks(backend.bodies)
    assert set(arrived.values()) == {1} and set(acknowledged) <= set(arrived)


@pytest.mark.parametrize("broken", ["live.crt", "live.key", "ca.crt"])
def test_a_bad_certificate_file_is_found_before_anything_stops(reloadable, pki, tmp_path, broken):
    tls = certificates.install_identity(pki, "server", tmp_path) | {"client_ca_file": str(tmp_path / "ca.crt")}
    certificates.install(pki / "ca.crt", tmp_path / "ca.crt")
    protocols = {"grpc": {"endpoint": "127.0.0.1:0", "tls": tls}, "http": {"endpoint": "127.0.0.1:0"}}
    daemon = reloadable({"nop": None}, receivers={"otlp": {"protocols": protocols}})
    (tmp_path / broken).write_text("-----BEGIN CERTIFICATE-----\nMII")
    with daemon.raw("http") as connection:
        assert re.search("Reload failed.*protocols.grpc.tls", daemon.hang_up())
        assert connection.send(REQUESTS[0]).status() == 200


def test_the_files_of_a_component_that_is_not_in_use_do_not_matter(profcol):
    unused = {"endpoint": "https://127.0.0.1:1", "tls": {"ca_file": "missing.crt"}}
    pipelines = {"profiles": {"receivers": ["nop"], "exporters": ["nop"]}}
    exporters = {"nop": None, "otlp_http": unused}
    daemon = profcol({"receivers": {"nop": None}, "exporters": exporters, "service": {"pipelines": pipelines}})
    daemon.process.send_signal(signal.SIGHUP)
    daemon.wait_for_log("Reloaded the configuration")


def bulky(number):
    return otlp.build(Profile({f"job{number}": 1}, resource={"note": "x" * 1_000_000}))


def budget(mib):
    return {"memory_limiter": {"limit_mib": mib}}


@pytest.mark.parametrize(("before", "mib_before", "mib_after"), [("none", 512, 32), ("gzip", 64, 64)])
def test_a_queue_survives_that_is_now_over_the_budget(reloadable, backends, before, mib_before, mib_after):
    wrong, right = backends("http"), backends("http")
    wrong.usual_answer = wrong.busy()
    right.gate.clear()
    daemon = reloadable(to(wrong, compression=before, **SLOW_RETRIES), budget(mib_before))
    assert all(daemon.send(bulky(number)).ok for number in range(60))
    assert daemon.reload(to(right, compression="none"), budget(mib_after)) == "Reloaded the configuration"
    right.wait_for_attempts()
    right.gate.set()
    right.wait_for_accepted(60)
    assert daemon.send(REQUESTS[0]).ok and "Dropping" not in daemon.log


def test_a_sender_that_waits_for_a_stalled_backend_does_not_hold_up_a_reload(reloadable, backends):
    stalled = backends("http")
    stalled.gate.clear()
    exporters = to(stalled, sending_queue={"enabled": False}, timeout="60s")
    daemon = reloadable(exporters)
    with ThreadPoolExecutor(1) as sender:
        reply = sender.submit(daemon.send, REQUESTS[0])
        stalled.wait_for_attempts()
        assert daemon.reload(exporters) == "Reloaded the configuration"
        assert reply.result().ok
    stalled.gate.set()
    daemon.stop()
    assert [each.body for each in stalled.attempts] == stalled.bodies == REQUESTS[:1]


def test_the_rest_of_a_request_of_which_a_part_has_arrived_is_handed_over(reloadable, backends):
    first, second = backends("http"), backends("http")
    first.reply_with(first.success, first.busy())
    queue = {"wait_for_result": True, "num_consumers": 1}
    daemon = reloadable(to(first, max_request_bytes=1000, sending_queue=queue, **SLOW_RETRIES))
    request = otlp.build({f"main;job{number}": 1 for number in range(100)})
    with ThreadPoolExecutor(1) as sender:
        reply = sender.submit(daemon.send, request)
        daemon.wait_for_log("Will retry")
        daemon.reload(to(second))
        assert reply.result().ok
    daemon.stop()
    assert stacks(first.bodies + second.bodies) == otlp.folded(request)


def test_a_stop_right_after_a_reload_goes_on_handing_over(reloadable, backends):
    wrong, right = backends("http"), backends("http")
    wrong.usual_answer = wrong.busy()
    wrong.gate.clear()
    daemon = reloadable(to(wrong))
    assert all(daemon.send(each).ok for each in REQUESTS)
    wrong.wait_for_attempts(10)
    daemon.reload(to(right))
    daemon.process.send_signal(signal.SIGTERM)
    daemon.wait_for_log("Starting shutdown")
    wrong.gate.set()
    daemon.wait_for_exit()
    assert sorted(right.bodies) == sorted(REQUESTS)


def test_tenants_stay_apart_through_an_exporter_that_does_not_batch(reloadable, backends):
    wrong, right = backends("http"), backends("http")
    wrong.usual_answer = wrong.busy()
    receivers = {"otlp": {"protocols": {"http": {"endpoint": "127.0.0.1:0", "include_metadata": True}}}}
    daemon = reloadable(to(wrong, **SLOW_RETRIES), receivers=receivers)
    assert all(daemon.send_http(each, {"x-tenant": "ab"[number % 2]}).ok for number, each in enumerate(REQUESTS[:4]))
    wrong.wait_for_attempts(4)
    daemon.reload(to(wrong, **SLOW_RETRIES), receivers=receivers)
    wrong.wait_for_attempts(8)
    by_tenant = {"batch": {"min_size": 2, "flush_timeout": "1h", "partition": {"metadata_keys": ["x-tenant"]}}}
    daemon.reload(to(right, sending_queue=by_tenant), receivers=receivers)
    right.wait_for_accepted(2)
    assert sorted(sorted(otlp.folded(body).values()) for body in right.bodies) == [[1, 3], [2, 4]]


def test_grpc_gives_back_its_part_of_a_budget_that_is_lowered(reloadable, backends):
    backend = backends("grpc")
    daemon = reloadable(to(backend), budget(1024))
    assert daemon.reload(to(backend), budget(100)) == "Reloaded the configuration"
    assert daemon.send(REQUESTS[0], "grpc").ok
