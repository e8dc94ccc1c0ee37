"""The pprof receiver: targets, remote, file and server."""

import base64
import gzip
import json
import os
import socket
import ssl

import pytest

import otlp
import pprof
from backends import Answer
from daemon import ONE_ATTEMPT, run, wait_until
from go_service import HANG
from metrics import scrape, scrape_when

SCRAPES = "profcol_receiver_scrapes"
NAME, TEMPORALITY = "profcol.profile.name", "profcol.aggregation_temporality"
ONCE = {"initial_delay": "0s", "collection_interval": "1h"}
OFTEN = {"initial_delay": "0s", "collection_interval": "20ms"}
SMALL = pprof.build({"main;work": 7})


@pytest.fixture
def backend(backends):
    return backends("http")


@pytest.fixture
def receiving(pipeline, backend):
    def start(settings=None, processors=None, extensions=None, **sections):
        exporters = {"otlp_http": backend.settings | (settings or {})}
        return pipeline(exporters, processors, {"pprof": sections}, extensions=extensions)

    return start


def scrapes(daemon):
    return scrape(daemon).by("outcome", SCRAPES)


# targets


def test_a_target_gives_five_profiles_with_its_resource(receiving, backend, backends):
    service = backends("go")
    target = {"endpoint": service.url, "resource_attributes": {"service.name": "shop", "shard": 3}}
    daemon = receiving(targets=[target | ONCE])
    backend.wait_for_accepted(5)

    pages = ["block", "goroutine", "heap", "mutex", "profile?seconds=3600"]
    assert sorted(request.path for request in service.requests) == [f"/debug/pprof/{page}" for page in pages]
    sent = [pprof.totals(pprof.recorded(name)) for name in ("cpu", "heap", "mutex", "mutex", "goroutine")]
    assert sorted(sorted(otlp.totals(body).items()) for body in backend.bodies) == sorted(
        sorted(each.items()) for each in sent
    )
    profiles = [profile for body in backend.bodies for profile in otlp.read(body)]
    resource = {"service.name": "shop", "shard": 3, "service.instance.id": service.address}
    assert all(profile.resource == resource for profile in profiles)
    assert sorted(each.attributes[NAME] for each in profiles if each.type == "delay/nanoseconds") == ["block", "mutex"]
    assert {each.type for each in profiles if TEMPORALITY in each.attributes} == {"samples/count", "cpu/nanoseconds"}
    page = scrape_when(daemon, SCRAPES, 5, outcome="accepted")
    assert page.total("otelcol_receiver_accepted_profile_samples") >= sum(len(each.samples) for each in profiles)


@pytest.mark.parametrize(
    ("suffix", "settings", "path"),
    [
        ("/", {"collection_interval": "15500ms"}, "/debug/pprof/profile?seconds=15"),
        ("/debug/pprof/", {"collection_interval": "500ms"}, "/debug/pprof/profile?seconds=1"),
        ("/shop?key=a%20b", {"cpu_duration": "5s"}, "/shop/debug/pprof/profile?seconds=5&key=a%20b"),
    ],
)
def test_the_url_of_a_cpu_profile(receiving, backends, suffix, settings, path):
    service = backends("go", profile=SMALL)
    receiving(targets=[{"endpoint": service.url + suffix, "profiles": ["cpu"]} | ONCE | settings])
    service.wait_for_requests("profile")
    assert service.requests[0].path == path


def test_targets_are_never_one_stream(receiving, backend, backends):
    service = backends("go", heap=SMALL)
    named = {"resource_attributes": {"service.instance.id": "own"}}
    targets = [{"endpoint": f"{service.url}/a"}, {"endpoint": f"{service.url}/b"}, {"endpoint": service.url} | named]
    receiving(targets=[each | ONCE | {"profiles": ["heap"]} for each in targets])
    backend.wait_for_accepted(3)
    instances = {otlp.read(body)[0].resource["service.instance.id"] for body in backend.bodies}
    assert instances == {f"{service.address}/a", f"{service.address}/b", "own"}


def test_dead_and_hanging_targets_delay_no_other(receiving, backend, backends):
    hanging, healthy = backends("go", heap=HANG), backends("go", heap=SMALL)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        dead = f"127.0.0.1:{deaf.getsockname()[1]}"
        urls = [f"http://ann:hunter2@{dead}?key=hunter2", hanging.url, healthy.url]
        daemon = receiving(targets=[{"endpoint": url, "profiles": ["heap"], "timeout": "1h"} | OFTEN for url in urls])
        backend.wait_for_accepted(10)
        wait_until(lambda: scrapes(daemon).get("failed", 0) >= 40, "failures")
        daemon.stop()
    assert hanging.counts["heap"] == 1
    assert 1 <= daemon.log.count(f"Cannot scrape {dead}/debug/pprof/heap") < 20
    assert hanging.address not in daemon.log and "hunter2" not in daemon.log


def test_a_stop_and_a_reload_do_not_wait_for_a_cpu_profile(reloadable, backends):
    service = backends("go", profile=HANG)
    receivers = {"pprof": {"targets": [{"endpoint": service.url, "profiles": ["cpu"]} | ONCE]}}
    daemon = reloadable({"nop": None}, receivers=receivers)
    service.wait_for_requests("profile")
    assert daemon.hang_up() == "Reloaded the configuration"
    service.wait_for_requests("profile", 2)
    daemon.stop()
    assert "Cannot scrape" not in daemon.log


def test_the_http_client_keys_apply(receiving, backend, backends, pki):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(pki / "server.crt", pki / "server.key")
    service = backends("go", tls_context=context, heap=SMALL)
    client = {"tls": {"ca_file": str(pki / "ca.crt")}, "headers": {"X-Team": "a"}}
    client["auth"] = {"authenticator": "bearertokenauth"}
    target = {"endpoint": service.url, "profiles": ["heap"]} | client | ONCE
    receiving(targets=[target], extensions={"bearertokenauth": {"token": "t0ken"}})
    assert otlp.folded(backend.wait_for_accepted()) == {"main;work": 7}
    assert service.requests[0].headers.items() >= {"x-team": "a", "authorization": "Bearer t0ken"}.items()


def test_a_password_in_the_endpoint_goes_with_each_request(receiving, backends):
    service = backends("go", heap=SMALL)
    receiving(targets=[{"endpoint": f"http://ann:pw@{service.address}", "profiles": ["heap"]} | ONCE])
    service.wait_for_requests("heap")
    assert service.requests[0].headers["authorization"] == f"Basic {base64.b64encode(b'ann:pw').decode()}"


# remote


@pytest.mark.parametrize(
    ("page", "attributes"),
    [
        ("heap", {}),
        ("heap?gc=1&seconds=5", {TEMPORALITY: "delta"}),
        ("mutex", {NAME: "mutex"}),
        ("block?seconds=0", {NAME: "block"}),
        ("delta_block", {NAME: "block", TEMPORALITY: "delta"}),
    ],
)
def test_remote_learns_from_its_url(receiving, backend, backends, page, attributes):
    service = backends("go", **dict.fromkeys(["heap", "mutex", "block", "delta_block"], SMALL))
    receiving(remote={"endpoint": f"{service.url}/debug/pprof/{page}"} | ONCE)
    (profile,) = otlp.read(backend.wait_for_accepted())
    assert service.requests[0].path == f"/debug/pprof/{page}"
    assert (profile.attributes, profile.resource, profile.time) == (attributes, {}, pprof.File().time_nanos)
    assert profile.scope[0].endswith("/httpclientscraper")


@pytest.mark.parametrize(
    ("answer", "outcome", "complaint"),
    [
        (Answer(500, b"cpu profiling already in use\nmore"), "failed", "HTTP 500: cpu profiling already in use"),
        (Answer(200, SMALL, (("Content-Length", "9999"), ("Connection", "close"))), "failed", "bytes remaining"),
        (HANG, "failed", "timed out"),
        (Answer(200, bytes(9 << 20)), "failed", "larger than the limit of 8388608 bytes"),
        (Answer(200, gzip.compress(bytes(9 << 20))), "dropped", "8388608"),
        (Answer(200, SMALL[:-3]), "dropped", "as pprof: "),
        (Answer(200, b"goroutine profile: total 4\n"), "dropped", "without `debug=`"),
        (Answer(200), "dropped", "as if cut off"),
    ],
    ids=["refused", "cut-off", "silent", "long", "bomb", "damaged", "text", "empty"],
)
def test_a_bad_reply_is_counted_and_logged_and_scraping_goes_on(
    receiving, backend, backends, answer, outcome, complaint
):
    service = backends("go", heap=[answer, SMALL])
    timeout = "1s" if answer == HANG else "1h"
    limiter = {"memory_limiter": {"limit_mib": 32, "spike_limit_mib": 1}}
    daemon = receiving(processors=limiter, remote={"endpoint": f"{service.url}/heap", "timeout": timeout} | OFTEN)
    assert otlp.folded(backend.wait_for_accepted()) == {"main;work": 7}
    daemon.wait_for_log(f"(Cannot scrape|Dropped the profile from) {service.address}/heap: .*{complaint}")
    assert scrapes(daemon)[outcome] >= 1


def test_a_query_that_a_reply_repeats_stays_out_of_the_log(receiving, backends):
    service = backends("go", heap=Answer(404, b"no route for /heap?key=hunter2"))
    daemon = receiving(remote={"endpoint": f"{service.url}/heap?key=hunter2"} | ONCE)
    daemon.wait_for_log("HTTP 404: no route for /heap")
    assert "hunter2" not in daemon.log


def test_the_time_out_starts_after_the_window(receiving, backends):
    slow, quick = backends("go", profile=HANG), backends("go", heap=HANG)
    remote = {"endpoint": f"{slow.url}/debug/pprof/profile", "timeout": "50ms"} | OFTEN
    receiving(remote=remote, targets=[{"endpoint": quick.url, "profiles": ["heap"], "timeout": "50ms"} | OFTEN])
    quick.wait_for_requests("heap", 5)
    assert slow.counts["profile"] == 1


def test_a_refused_profile_is_offered_again_and_not_fetched_again(receiving, backend, backends):
    service = backends("go", heap=SMALL)
    backend.reply_with(503, 503)
    daemon = receiving(ONE_ATTEMPT, remote={"endpoint": f"{service.url}/heap"} | ONCE)
    assert otlp.folded(backend.wait_for_accepted()) == {"main;work": 7}
    assert scrape_when(daemon, SCRAPES, 1).by("outcome", SCRAPES) == {"accepted": 1}
    assert (len(backend.attempts), service.counts["heap"]) == (3, 1)


@pytest.mark.parametrize("schedule", [OFTEN, ONCE], ids=["after-an-interval", "at-a-stop"])
def test_a_profile_that_is_never_taken_is_dropped_aloud(receiving, backend, backends, schedule):
    service = backends("go", heap=SMALL)
    backend.usual_answer = backend.busy()
    daemon = receiving(ONE_ATTEMPT, remote={"endpoint": f"{service.url}/heap"} | schedule)
    backend.wait_for_attempts()
    if schedule == ONCE:
        daemon.stop()
    daemon.wait_for_log(f"Dropped the profile from {service.address}/heap: .*503")


def test_scrapes_do_not_pile_up_behind_a_stalled_pipeline(receiving, backend, backends):
    service, clock = backends("go", heap=[pprof.build({"main": n}) for n in range(1, 5)]), backends("go")
    backend.gate.clear()
    ticking = {"endpoint": f"{clock.url}/absent"} | OFTEN
    receiving(ONE_ATTEMPT, remote=ticking, targets=[{"endpoint": service.url, "profiles": ["heap"]} | OFTEN])
    service.wait_for_requests("heap", 2)
    clock.wait_for_requests("absent", clock.counts["absent"] + 10)
    assert service.counts["heap"] == 2
    backend.gate.set()
    assert [otlp.folded(backend.wait_for_accepted(n))["main"] for n in (1, 2, 3)] == [1, 2, 3]


# file


def test_files_are_read_in_order_at_each_interval_with_the_same_times(receiving, backend, tmp_path):
    folder = tmp_path / "profiles"
    (folder / "deep").mkdir(parents=True)
    (folder / "a2.pprof").write_bytes(gzip.compress(pprof.build({"second": 2})))
    (folder / "a10.pprof").write_bytes(pprof.build(pprof.File({"tenth": 10}, time_nanos=0)))
    os.utime(folder / "a10.pprof", ns=(5, 1_700_000_000_000_000_005))
    (folder / "bad.pprof").write_bytes(b"\xff")
    (folder / "deep/c.pprof").write_bytes(SMALL)
    os.mkfifo(folder / "pipe.pprof")
    daemon = receiving(ONE_ATTEMPT, file={"include": f"{folder}/**/{{*,a*}}.pprof"} | OFTEN)
    backend.wait_for_accepted(6)
    usual = pprof.File().time_nanos
    one_round = [({"second": 2}, usual), ({"tenth": 10}, 1_700_000_000_000_000_005), ({"main;work": 7}, usual)]
    assert [(otlp.folded(body), otlp.read(body)[0].time) for body in backend.bodies[:6]] == 2 * one_round
    daemon.wait_for_log(f"Dropped the profile from {folder}/bad.pprof: as pprof")


def test_a_file_may_come_later(receiving, backend, tmp_path):
    daemon = receiving(file={"include": f"{tmp_path}/*.pprof"} | OFTEN)
    daemon.wait_for_log("No file matches")
    (tmp_path / "late.pprof").write_bytes(SMALL)
    assert otlp.folded(backend.wait_for_accepted()) == {"main;work": 7}
    assert daemon.log.count("No file matches") == 1


# server


def test_the_server(receiving, backend):
    daemon = receiving(ONE_ATTEMPT, server={"endpoint": "127.0.0.1:0", "max_request_body_size": 100_000})

    def post(body, headers=None, **options):
        headers = {"Content-Type": "anything"} | (headers or {})
        return daemon.send_http(body, headers, receiver="pprof", **{"path": "/v1/pprof"} | options)

    heap = pprof.recorded("heap")
    for body, headers in [(heap, {}), (gzip.decompress(heap), {}), (gzip.compress(heap), {"Content-Encoding": "gzip"})]:
        assert post(body, headers).status == 204
        assert otlp.totals(backend.bodies[-1]) == pprof.totals(heap)
    assert post(None, method="GET")[:2] == (405, "405 method not allowed, supported: [POST]\n")
    assert post(SMALL, path="/").status == 404
    assert post(b"").status == post(SMALL[:-3]).status == 400
    assert post(bytes(100_001)).status == post(gzip.compress(bytes(100_001))).status == 413
    backend.reply_with(503)
    busy = post(SMALL)
    assert (busy.status, busy.retry_after, len(backend.accepted)) == (503, 1, 3)


# configuration

TARGET = {"endpoint": "http://127.0.0.1:1"}


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        (None, "needs at least one of targets, remote, file and server"),
        ({"self": None}, "the Collector's own Go runtime"),
        ({"remote": None}, '"endpoint" is required'),
        ({"remote": {"endpoint": ""}}, "endpoint"),
        ({"server": {}}, '"endpoint" is required'),
        ({"server": {"endpoint": ""}, "remote": TARGET}, "endpoint"),
        ({"file": {"include": "{a"}}, "not closed"),
        ({"targets": [TARGET, TARGET | {"profiles": ["heap"]}]}, "entries 0 and 1 both scrape heap"),
        ({"targets": [TARGET | {"profiles": []}]}, "at least one entry"),
        ({"targets": [TARGET | {"profiles": ["cpu", "cpu"]}]}, "has cpu twice"),
        ({"targets": [TARGET | {"profiles": ["goroutines"]}]}, "goroutine"),
        ({"targets": [TARGET | {"cpu_duration": "11s"}]}, "longer than collection_interval"),
        ({"targets": [TARGET | {"resource_attributes": "shop"}]}, "expected a map"),
        ({"targets": [{"endpoint": "http://127.0.0.1:1/debug/pprof/heap"}]}, "names one profile"),
        ({"targets": [TARGET | {"profiles": ["cpu"]}, TARGET | {"profiles": ["heap"]}]}, None),
    ],
)
def test_validation(settings, complaint):
    service = {"pipelines": {"profiles": {"receivers": ["pprof"], "exporters": ["nop"]}}}
    config = {"receivers": {"pprof": settings}, "exporters": {"nop": None}, "service": service}
    result = run("validate", f"--config=yaml:{json.dumps(config)}")
    assert result.returncode == bool(complaint) and (complaint or "") in result.stderr, result.stderr
