"""The web exporter's store and routes. The page itself is tested in a browser, in tests/interop."""

import http.client
import json
import re
import signal
import socket
from contextlib import ExitStack

import pytest

import otlp
from commands import inspect, succeed
from daemon import run, wait_until
from metrics import scrape
from otlp import Profile, Sample, build
from viewer import Viewer

MIB = 1 << 20
SERVICE, HEAP, HOST = (otlp.data(f"workloads/{name}.otlp") for name in ("service", "heap", "host"))
SMALL_BUDGET = "memory_limiter: {check_interval: 1s, limit_mib: 40}"
HTTP_ONLY = "otlp: {protocols: {http: {endpoint: '127.0.0.1:0'}}}"


@pytest.fixture
def web(pipeline):
    def start(processors=None, **settings):
        return Viewer(pipeline({"web": {"endpoint": "127.0.0.1:0"} | settings}, processors, HTTP_ONLY))

    return start


def of(service, samples, **fields):
    return Profile(samples, resource={"service.name": service}, **fields)


def bulky(name, size):
    """A request that no merging makes smaller."""
    return build(of(name, {name + "x" * size: 1}))


def wordy(stacks, depth=100):
    """A small request whose collapsed text has 10 kB a frame."""
    return build({";".join(["x" * 10_000] * depth + [f"leaf{number}"]): 1 for number in range(stacks)})


def status_on(connection):
    with http.client.HTTPResponse(connection) as response:
        response.begin()
        response.read()
        return response.status


def test_without_data_there_is_a_page_and_an_empty_catalog(web):
    viewer = web()
    page = viewer.ask("/", service="shop")
    assert (page.status, page.headers["Content-Type"]) == (200, "text/html; charset=utf-8")
    assert b"</html>" in page.body
    catalog = viewer.catalog()
    assert 0 <= catalog.pop("version") < 2**53
    figures = {"retention_seconds": 900, "used_bytes": 0, "max_bytes": 64 * MIB, "evicted": False}
    assert catalog == figures | {"services": [], "metrics": []}
    answer = viewer.ask("/profile")
    assert (answer.status, b"no profile in that range matches" in answer.body) == (404, True)


def test_the_catalog_names_services_and_their_metrics(web):
    viewer = web()
    viewer.send(
        build(
            of("shop", {"a": 1}),
            of("shop", {"a": 1}, type="alloc_space/bytes", period_type="space/bytes"),
            Profile({"b": 1}, resource={"process.executable.name": "nginx"}),
            Profile({"c": 1}, resource={"service.name": "cart", "process.executable.name": "java"}, period=0),
            Profile({"d": 1}, type="alloc_objects/count", period_type="space/bytes", resource={"service.name": ""}),
        ),
        build(of("shop", {"a": 1})),
    )
    assert list(viewer.services().items()) == [
        ("cart", ["samples/count"]),  # without a period, counts are no time
        ("nginx", ["cpu_time", "samples/count"]),
        ("shop", ["cpu_time", "allocation_bytes", "alloc_space/bytes", "samples/count"]),
        ("unknown_service", ["alloc_objects/count"]),
    ]
    assert [(each["selector"], each["label"]) for each in viewer.catalog()["metrics"]] == [
        ("cpu_time", "CPU time"),
        ("allocation_bytes", "Allocated memory"),
        *((name, name) for name in ("alloc_objects/count", "alloc_space/bytes", "samples/count")),
    ]
    assert viewer.stacks(service="nginx") == {"b": 1}
    assert viewer.stacks(service="unknown_service") == {"d": 1}


def test_service_and_metric_choose(web):
    viewer = web()
    allocations = of("shop", {"main;new": 4096}, type="alloc_space/bytes", period_type="space/bytes")
    viewer.send(build(of("shop", {"main;sell": 3}), allocations, of("cart", {"main;add": 5})))
    viewer.send(build(of("shop", {"main;sell": 4})))
    assert viewer.stacks(metric="samples/count") == {"main;sell": 7, "main;add": 5}
    assert viewer.stacks(metric="cpu_time", service="shop") == {"main;sell": 70_000_000}
    assert viewer.stacks(metric="", service="", last="") == {"main;sell": 70_000_000, "main;add": 50_000_000}
    for selector in ("allocation_bytes", "heap_alloc", "ALLOC_*"):
        assert viewer.stacks(metric=selector) == {"main;new": 4096}
    assert otlp.totals(viewer.get("/profile", format="otlp", service="cart")) == {"samples/count": 5}
    for nothing in ({"service": "Shop"}, {"metric": "wall"}, {"service": "cart", "metric": "alloc_space/bytes"}):
        assert viewer.ask("/profile", **nothing).status == 404
        assert viewer.get("/calls", **nothing) == web().get("/calls", metric=nothing.get("metric", ""))


def test_every_listed_type_chooses_exactly_itself(web):
    types = [
        "hits/count",
        "HITS/count",
        "h*/count",
        "*/*",
        "hits/count/x",
        "a b+c&d=%41#/é",
        "nul\0/x",
        "nul\0y/x",
        "/",
    ]
    viewer = web()
    viewer.send(build(*(Profile({"f": value}, type=name, period_type="/") for value, name in enumerate(types, 1))))
    assert sorted(viewer.services()["shop"]) == sorted(types)
    for value, name in enumerate(types, 1):
        assert viewer.stacks(metric=name) == {"f": value}
        assert otlp.totals(viewer.get("/profile", format="otlp", metric=name)) == {name: value}


@pytest.mark.parametrize("format_name", ["otlp", "json", "pprof", ""])
def test_a_download_has_the_totals_of_what_was_sent(web, format_name):
    viewer = web()
    viewer.send(SERVICE, SERVICE)
    summary = inspect(viewer.get("/profile", format=format_name))
    assert summary["format"] == (format_name or "pprof")
    assert summary["totals"] == {name: 2 * total for name, total in otlp.totals(SERVICE).items()}


@pytest.mark.parametrize(
    ("format_name", "media_type", "ending"),
    [
        ("pprof", "application/octet-stream", ".pprof"),
        ("jfr", "application/octet-stream", ".jfr"),
        ("otlp", "application/x-protobuf", ".otlp"),
        ("json", "application/json", ".json"),
        ("collapsed", "text/plain; charset=utf-8", ".collapsed"),
        ("text", "text/plain; charset=utf-8", ".txt"),
        ("flamegraph", "text/html; charset=utf-8", ".html"),
        ("tree", "text/html; charset=utf-8", "-tree.html"),
    ],
)
def test_a_download_is_what_convert_writes(web, format_name, media_type, ending):
    request = build(of("shop", {"main;sell": 3, "main;buy": 4}))
    viewer = web()
    viewer.send(request)
    answer = viewer.ask("/profile", format=format_name, service="shop", metric="cpu_time")
    assert (answer.status, answer.headers["Content-Type"]) == (200, media_type)
    name = r"shop-cpu_time-\d{8}T\d{6}Z" + re.escape(ending)
    assert re.fullmatch(f'attachment; filename="{name}"', answer.headers["Content-Disposition"])
    converted = succeed("convert", "-", "-o-", "--to", format_name, "--metric=cpu_time", stdin=request)
    content = otlp.read if format_name == "otlp" else bytes  # which convert passes on as it was encoded
    assert content(answer.body) == content(converted)


def test_what_a_download_leaves_out_is_logged(web):
    viewer = web()
    viewer.send(build(*(Profile({"a": n}, period_type="cycles/count", period=n) for n in (1, 2))))
    assert inspect(viewer.get("/profile", format="pprof"))["totals"] == {"samples/count": 3}
    viewer.daemon.wait_for_log("In a download, samples/count has samples of another period")


def test_calls_are_the_data_of_the_flame_graph(web):
    viewer = web()
    viewer.send(build({"main;sell": 3}), build({"main;sell": 4}))
    answer = viewer.ask("/calls", metric="cpu_time")
    assert (answer.headers["Content-Type"], "Content-Disposition" in answer.headers) == ("application/json", False)
    assert "sell" in json.dumps(json.loads(answer.body))
    assert answer.body.strip() in viewer.get("/profile", format="flamegraph", metric="cpu_time")


def test_details_are_kept_and_original_payloads_are_not(web):
    sample = Sample("main;work", (3, 4), (10, 20), {"thread.name": "t1"}, (b"t" * 16, b"s" * 8))
    profile = Profile((sample,), attributes={"k": [1, {"a": 2}]})
    viewer = web()
    viewer.send(build(profile._replace(original_payload=b"secret" * 10_000)))
    assert otlp.read(viewer.get("/profile", format="otlp")) == otlp.read(build(profile))
    assert viewer.catalog()["used_bytes"] < 1000


def test_what_a_processor_removed_is_not_served(web):
    viewer = web("attributes: {actions: [{action: delete, key: user}]}")
    viewer.send(build(Profile((Sample("main", (1,), attributes={"user": "alice"}),))))
    assert b"alice" not in viewer.get("/profile", format="otlp")


@pytest.mark.parametrize("revision", ["1.3", "1.7", "1.9"])
def test_any_revision_is_shown(web, revision):
    viewer = web()
    viewer.send(otlp.data(f"revisions/service-{revision}.otlp"))
    assert sum(viewer.stacks(metric="cpu_time").values()) == otlp.totals(SERVICE)["cpu/nanoseconds"]


def test_of_snapshots_the_latest_counts_for_each_resource(web):
    def heap(service, time, samples):
        return build(of(service, samples, type="inuse_space/bytes", period_type="space/bytes", time=time))

    viewer = web()
    viewer.send(heap("shop", 1, {"a": 100}), heap("shop", 3, {"b": 30}), heap("shop", 2, {"a": 200}))
    viewer.send(heap("cart", 1, {"b": 5}))
    assert viewer.stacks(metric="inuse_space/bytes") == {"b": 35}
    assert viewer.stacks(service="shop") == {"b": 30}


def test_names_stay_text(web):
    name = '../"<script>\r\nSet-Cookie: a=é\0\\'
    viewer = web()
    viewer.send(build(of(name, {"f": 1}, type=f"{name}/x")), otlp.data("cases/markup.otlp"))
    assert viewer.services()[name] == [f"{name}/x"]
    answer = viewer.ask("/profile", format="collapsed", service=name, metric=f"{name}/x")
    assert (answer.body, "Set-Cookie" in answer.headers) == (b"f 1\n", False)
    assert re.fullmatch(r'attachment; filename="\w[\w-]+\.collapsed"', answer.headers["Content-Disposition"], re.ASCII)
    for service in viewer.services():
        assert json.loads(viewer.get("/calls", service=service))
    assert viewer.ask("/profile", format=name).body.count(b"\n") == 1


def test_the_version_changes_with_what_the_range_holds(web):
    viewer = web()
    empty = viewer.catalog()["version"]
    viewer.send(build({"a": 1}))
    one = viewer.catalog()["version"]
    assert viewer.catalog()["version"] == one
    viewer.send(build({"a": 1}))
    assert len({empty, one, viewer.catalog()["version"], web().catalog()["version"]}) == 4


def test_last_goes_by_arrival(web):
    viewer = web()
    viewer.send(build(of("early", {"a": 1}, time=2**62)))
    version = viewer.catalog()["version"]
    wait_until(lambda: not viewer.services(last="1s"))
    assert viewer.catalog(last="1s")["version"] != version
    assert viewer.ask("/profile", seconds=1).status == 404
    viewer.send(build(of("late", {"b": 1}, time=0)))

    def shows_only_the_late_one(milliseconds):
        return list(viewer.services(last=f"{milliseconds}ms")) == ["late"]

    assert any(map(shows_only_the_late_one, range(1000, 30_000, 500)))
    for whole in ({}, {"last": "1h30m"}, {"seconds": 600}):
        assert viewer.stacks(**whole) == {"a": 1, "b": 1}


def test_expired_data_goes_without_further_traffic(web):
    viewer = web(retention="1s")
    viewer.send(SERVICE, HEAP)
    wait_until(lambda: viewer.catalog()["used_bytes"] == 0)
    catalog = viewer.catalog()
    assert (catalog["retention_seconds"], catalog["services"], catalog["evicted"]) == (1, [], False)
    assert viewer.ask("/profile").status == 404


def test_the_oldest_make_room(web):
    viewer = web(max_mib=1)
    viewer.send(*(bulky(name, 300_000) for name in "abc"))
    assert (list(viewer.services()), viewer.catalog()["evicted"]) == (["a", "b", "c"], False)
    viewer.send(*(bulky(name, 300_000) for name in "defgh"))
    catalog = viewer.catalog()
    assert (list(viewer.services()), catalog["evicted"]) == (["f", "g", "h"], True)
    assert 900_000 < catalog["used_bytes"] <= catalog["max_bytes"] == MIB
    assert [stack[0] for stack in sorted(viewer.stacks())] == ["f", "g", "h"]
    wait_until(lambda: not viewer.catalog(last="50ms")["evicted"])


def test_tiny_requests_cost_more_than_their_bytes(web):
    request = build({"a": 1})
    viewer = web(max_mib=1)
    connection = http.client.HTTPConnection(viewer.daemon.address("http"))
    for _ in range(3000):
        connection.request("POST", otlp.HTTP_PATH, request, {"Content-Type": otlp.CONTENT_TYPE})
        assert connection.getresponse().read() == b""
    connection.close()
    catalog = viewer.catalog()
    assert catalog["evicted"]
    assert MIB - 1000 < catalog["used_bytes"] <= MIB
    assert MIB / (len(request) + 400) < viewer.stacks()["a"] < MIB / (len(request) + 160)


def test_a_request_larger_than_the_store_is_kept_by_stack(web):
    viewer = web(max_mib=1)
    viewer.send(build(Profile((Sample("main;work", (), tuple(range(1, 200_001)), {"thread.name": "t1"}),))))
    viewer.daemon.wait_for_log("kept by stack")
    ((sample,),) = (profile.samples for profile in otlp.read(viewer.get("/profile", format="otlp")))
    assert (sample.names, sample.values, sample.timestamps, sample.attributes) == ("main;work", (200_000,), (), {})


def test_a_request_that_never_fits_is_dropped_but_not_refused(web):
    viewer = web(max_mib=1)
    viewer.send(build({"a": 1}), bulky("huge", 2 * MIB))
    viewer.daemon.wait_for_log("Dropping data: 1 samples, as the error is permanent: it is larger than the whole store")
    assert (viewer.stacks(), viewer.catalog()["evicted"]) == ({"a": 1}, False)
    page = scrape(viewer.daemon)
    assert page.total("otelcol_exporter_sent_profile_samples") == page.total("profcol_dropped_items") == 1
    viewer.daemon.stop()
    assert "Dropped in all: 1 samples in 1 requests" in viewer.daemon.log


def test_the_store_takes_only_its_share_of_the_budget(web):
    viewer = web(SMALL_BUDGET)
    viewer.daemon.wait_for_log("max_mib is held to")
    viewer.send(*(bulky(str(number), MIB) for number in range(50)))
    catalog = viewer.catalog()
    assert 3 * MIB < catalog["used_bytes"] <= catalog["max_bytes"] == 4 * MIB


def test_a_reply_has_a_limit(web):
    viewer = web(SMALL_BUDGET)
    viewer.send(wordy(10))
    answer = viewer.ask("/profile", format="collapsed")
    assert (answer.status, b"a more compact format" in answer.body) == (503, True)
    assert otlp.totals(viewer.get("/profile", format="otlp")) == {"samples/count": 10}


def test_a_query_has_a_ration_of_memory(web):
    viewer = web(SMALL_BUDGET)
    request = build(Profile((Sample("main", (1,)),) * 20_000))  # 7 bytes a sample, and 40 once decoded
    viewer.send(*[request] * 20)
    answer = viewer.ask("/profile", format="otlp")
    assert (answer.status, b"too little memory" in answer.body) == (503, True)
    assert viewer.stacks() == {"main": 400_000}


def test_downloads_that_nobody_reads_hold_only_that_ration(web):
    viewer = web("memory_limiter: {check_interval: 1s, limit_mib: 200}")
    viewer.send(wordy(12))
    with ExitStack() as stalled:
        statuses = []
        for _ in range(15):
            connection = stalled.enter_context(viewer.begin("/profile?format=collapsed"))
            statuses.append(int(connection.recv(12, socket.MSG_WAITALL).split()[1]))
        assert (statuses[0], statuses[-1]) == (200, 503)
        viewer.send(SERVICE)
        assert "shop" in viewer.services()
    wait_until(lambda: viewer.ask("/profile", format="collapsed", service="shop").status == 200)


@pytest.mark.parametrize(
    ("target", "status", "expected"),
    [
        ("/nothing", 404, "no such page"),
        ("/profile/", 404, "no such page"),
        ("/profile?format=svg", 400, 'unknown format "svg"; the choices are json, '),
        ("/profile?format=otlp%00", 400, "unknown format"),
        ("/profile?servce=a", 400, 'unknown parameter "servce"; the choices are format, metric, service, last'),
        ("/profile?service=a&service=b", 400, "service is given twice"),
        ("/profile?seconds=5m", 400, "seconds must be a number"),
        ("/profile?seconds=5&last=5s", 400, "give one of them"),
        ("/calls?format=pprof", 400, 'unknown parameter "format"'),
        ("/catalog?service", 400, 'unknown parameter "service"'),
        *(
            (f"/catalog?last={bad}", 400, "last must be a duration")
            for bad in ("5", "0s", "-1m", "9" * 30 + "h", "%ff")
        ),
    ],
)
def test_a_wrong_url_says_what_is_wrong(web, target, status, expected):
    answer = web().ask(target)
    assert (answer.status, answer.headers["Content-Type"]) == (status, "text/plain; charset=utf-8")
    assert expected in answer.body.decode()


def test_only_get_and_head_are_served(web):
    viewer = web()
    for method in ("POST", "PUT", "DELETE", "OPTIONS"):
        answer = viewer.ask("/profile", method, SERVICE)
        assert (answer.status, answer.headers["Allow"]) == (405, "GET, HEAD")
    assert viewer.ask("/catalog", body=b"x").status == 400


def test_head_has_the_headers_of_get(web):
    viewer = web(response_headers={"X-Team": "perf"})
    viewer.send(SERVICE)
    for target in ("/", "/catalog", "/calls", "/profile?format=collapsed", "/nothing", "/calls?x=1"):
        answer = viewer.ask(target)
        expected = {"X-Content-Type-Options": "nosniff", "Cache-Control": "no-store", "X-Team": "perf"}
        assert expected.items() <= answer.headers.items()
        assert not any(name.startswith("Access-Control") for name in answer.headers)
        with viewer.begin(target, "HEAD") as connection, connection.makefile("rb") as reply:
            head, body = reply.read().decode().split("\r\n\r\n")
        assert head.startswith(f"HTTP/1.1 {answer.status}")
        assert (f"Content-Length: {len(answer.body)}" in head.split("\r\n"), body) == (True, "")


def test_viewers_that_hang_up_do_no_harm(web):
    viewer = web()
    viewer.send(HOST)
    for _ in range(50):
        viewer.begin("/calls").close()
    viewer.send(SERVICE)
    wait_until(lambda: viewer.ask("/calls").status == 200)


def test_a_crowd_waits_or_is_turned_away_while_data_comes_and_goes(web):
    viewer = web(max_mib=1)
    viewer.send(*[SERVICE] * 14)
    with ExitStack() as crowd:
        connections = [crowd.enter_context(viewer.begin("/calls")) for _ in range(60)]
        viewer.send(*[SERVICE] * 30)
        statuses = list(map(status_on, connections))
    assert set(statuses) <= {200, 503}
    assert statuses.count(200) > 32


def test_a_stop_answers_the_queries_in_flight(web):
    viewer = web()
    viewer.send(HOST, HOST, wordy(20))
    with ExitStack() as crowd:
        crowd.enter_context(viewer.begin("/profile?format=collapsed&service=shop")).recv(1)  # and never read on
        connections = [crowd.enter_context(viewer.begin("/calls")) for _ in range(20)]
        viewer.catalog()  # by which time those have been taken in
        viewer.daemon.process.send_signal(signal.SIGTERM)
        statuses = list(map(status_on, connections))
        viewer.daemon.wait_for_exit()
    assert 503 in statuses
    assert set(statuses) <= {200, 503}


@pytest.mark.parametrize(
    ("setting", "expected"),
    [
        ("tls.cert_file=a.pem", "give both or neither"),
        ("auth.request_params=[token]", '"authenticator" is required'),
        ("retention=0s", "must be at least 1s"),
        ("max_mib=0", "must be at least 1"),
    ],
)
def test_a_wrong_setting_is_an_error(setting, expected):
    result = run("validate", f"--set=exporters.web.{setting}")
    assert (result.returncode, expected in result.stderr) == (1, True)


def test_a_port_that_is_taken_is_an_error(web):
    endpoint = "{}:{}".format(*web().address)
    receivers = (f"--set=receivers.otlp.protocols.{name}.endpoint=127.0.0.1:0" for name in ("grpc", "http"))
    result = run(f"--set=exporters.web.endpoint={endpoint}", *receivers)
    assert (result.returncode, f"exporter web: cannot listen on {endpoint}" in result.stderr) == (1, True)


def test_a_foreign_domain_that_resolves_to_this_machine_is_refused(web):
    def status(viewer, host):
        return viewer.ask("/catalog", headers={"Host": host}).status

    viewer = web()
    for host in ["localhost:4319", "127.0.0.1", "[::1]:4319", "my.localhost", "profcol"]:
        assert status(viewer, host) == 200
    for host in ["rebound.example", "localhost.example:4319", "127.0.0.1.example", "255.255.255.255.example"]:
        assert status(viewer, host) == 403
    viewer = web(allowed_hosts=["*.corp.example"])
    assert (status(viewer, "Profiles.corp.example:443"), status(viewer, "rebound.example")) == (200, 403)


def test_seconds_is_a_plain_number(web):
    assert web().ask("/profile", seconds="1m30").status == 400
