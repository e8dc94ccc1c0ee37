"""The pyroscope receiver: /ingest and Push."""

import base64
import gzip
import json
import time
from urllib.parse import urlencode

import pytest

import jfr
import otlp
import pprof
from commands import inspect
from daemon import ONE_ATTEMPT
from metrics import scrape
from pprof import File, Row
from sdk_requests import BOUNDARY, FORM_TYPE, JFR_TYPES, PUSH_PATH, form, jfr_labels, push_request

NAME, TEMPORALITY = "profcol.profile.name", "profcol.aggregation_temporality"
DELTA = {TEMPORALITY: "delta"}
SMALL = pprof.build({"main;work": 7})
UNDATED = pprof.build(File({"main;work": 7}, time_nanos=0, duration_nanos=0))
SPAN, TRACE = "00f067aa0ba902b7", "4bf92f3577b34da6a3ce929d0e0e4736"


class Pyroscope:
    """Without a queue, what a request brought is at the backend by the time that it is answered."""

    def __init__(self, daemon, backend):
        self.daemon, self.backend = daemon, backend

    def post(self, path, body, content_type, headers=None, **options):
        headers = {"Content-Type": content_type} | (headers or {})
        return self.daemon.send_http(body, headers, path=path, receiver="pyroscope", **options)

    def ingest(self, body, name="shop", content_type=None, headers=None, **query):
        content_type = content_type or (FORM_TYPE if BOUNDARY.encode() in body[:20] else "binary/octet-stream")
        return self.post(f"/ingest?{urlencode({'name': name} | query)}", body, content_type, headers)

    def push(self, *series):
        return self.post(
            PUSH_PATH, gzip.compress(push_request(*series)), "application/proto", {"Content-Encoding": "gzip"}
        )

    def profiles(self, reply):
        assert reply.status == 200, reply.message
        body = self.backend.accepted.pop().body
        otlp.assert_compact(body)
        return otlp.read(body)

    def ingested(self, *arguments, **query):
        return self.profiles(self.ingest(*arguments, **query))


@pytest.fixture
def receiving(pipeline, backends):
    def start(settings=None, processors=None, **options):
        backend = backends("http")
        receivers = {"pyroscope": {"endpoint": "127.0.0.1:0"} | (settings or {})}
        return Pyroscope(
            pipeline({"otlp_http": backend.settings | ONE_ATTEMPT}, processors, receivers, **options), backend
        )

    return start


@pytest.fixture
def server(receiving):
    return receiving()


def totals(profiles):
    sums = {}
    for profile in profiles:
        sums[profile.type] = sums.get(profile.type, 0) + sum(sample.total for sample in profile.samples)
    return sums


def test_pprof_in_a_form_or_bare(server):
    heap = pprof.recorded("heap")
    plain = gzip.decompress(heap)
    for body, options in [
        (form(profile=heap), {}),
        (form(other=b"", profile=plain), {"format": "pprof"}),
        (
            b"preamble\r\n" + form(profile=heap),
            {"content_type": f'Multipart/Form-Data; a="b;c"; boundary="{BOUNDARY}"'},
        ),
        (heap, {"format": "pprof"}),
        (heap, {}),
        (plain, {}),
        (gzip.compress(plain), {"format": "pprof", "headers": {"Content-Encoding": "gzip"}}),
    ]:
        profiles = server.ingested(body, **options)
        assert totals(profiles) == pprof.totals(heap)
        assert all(each.resource == {"service.name": "shop"} for each in profiles)


def test_the_name_and_its_labels(server):
    shop = {"service.name": "shop"}
    for name, resource in {
        "shop.cpu{}": {"service.name": "shop.cpu"},
        " shop { region = eu west ,a=1,a=x=y,empty=,} ": shop | {"region": "eu west", "a": "x=y"},
        "shop{__session_id__=7f,__name__=memory,__other__=1}": shop | {"service.instance.id": "7f"},
        "shop{__session_id__=7f,service.instance.id=pod}": shop | {"service.instance.id": "pod"},
        "shop{service_name=bank}": {"service.name": "bank", "app_name": "shop"},
        b"sh\xffp{k\xfe=\0}": {"service.name": "sh\ufffdp", "k\ufffd": "\0"},
    }.items():
        assert server.ingested(SMALL, name, format="pprof")[0].resource == resource
    (profile,) = server.ingested(SMALL, "shop{otel.scope.name=sdk/go,otel.scope.version=v1}", format="pprof")
    assert (profile.resource, profile.scope) == (shop, ("sdk/go", "v1"))


def test_from_and_until_fill_in_what_the_body_lacks(server):
    for zeros in ("", "000", "000000", "000000000"):
        times = {"from": f"1700000000{zeros}", "until": f"1700000010{zeros}"}
        (profile,) = server.ingested(UNDATED, format="pprof", **times)
        assert (profile.time, profile.duration) == (1_700_000_000 * 10**9, 10 * 10**9)
    (profile,) = server.ingested(SMALL, format="pprof", **times)
    assert (profile.time, profile.duration) == (File().time_nanos, File().duration_nanos)
    before = time.time_ns()
    (profile,) = server.ingested(UNDATED, format="pprof")
    assert before <= profile.time <= time.time_ns() and profile.duration == 0


def test_a_profile_that_is_dated_by_its_end_covers_the_window_before(server):
    start, second = 1_700_000_000 * 10**9, 10**9
    window = {"from": start, "until": start + 15 * second}
    for written, expected in [(start + 15 * second + 7, start), (start - 1, start - 1), (2 * start, 2 * start)]:
        file = pprof.build(File({"main": 1}, time_nanos=written, duration_nanos=0))
        (profile,) = server.ingested(form(profile=file), **window)
        assert (profile.time, profile.duration) == (expected, 15 * second)


def test_mutex_stays_distinct_from_block_and_deltas_are_marked(server):
    def config(**settings):
        return {"sample_type_config": json.dumps({"contentions": settings, "cumulative": {"units": True}}).encode()}

    for name, parts, attributes in [
        ("shop", config(**{"display-name": "mutex_count", "cumulative": False}), {NAME: "mutex"} | DELTA),
        ("shop", config(**{"display-name": "block_count", "cumulative": True}), {NAME: "block"}),
        ("shop", {}, DELTA),
        (
            "shop{__name__=mutex,__delta__=false}",
            config(**{"display-name": "block_count", "cumulative": True}),
            {NAME: "mutex"} | DELTA,
        ),
        ("shop{__name__=other}", config(**{"display-name": "block_count"}), {NAME: "block"} | DELTA),
        ("shop{__delta__=true}", {}, {}),
    ]:
        assert server.ingested(form(profile=SMALL, **parts), name)[0].attributes == attributes
    for labels, file, attributes in [
        ({"__name__": "mutex"}, UNDATED, {NAME: "mutex"}),
        ({"__name__": "block", "__delta__": "false"}, UNDATED, {NAME: "block"} | DELTA),
        ({"__name__": "memory"}, SMALL, DELTA),
        ({"__name__": "memory", "__delta__": "true"}, SMALL, {}),
    ]:
        assert server.profiles(server.push((labels, file)))[0].attributes == attributes


def test_span_ids_become_links(server):
    span, trace = bytes.fromhex(SPAN), bytes.fromhex(TRACE)
    cases = [
        ({"span_id": SPAN, "trace_id": TRACE, "span_name": "GET"}, {"span_name": "GET"}, (trace, span)),
        ({"span_id": SPAN.upper()}, {}, (b"", span)),
        ({"profile_id": SPAN}, {}, (b"", span)),
        ({"profile_id": "1" * 16, "span_id": SPAN}, {"profile_id": "1" * 16}, (b"", span)),
        ({"span_id": "z" * 16, "trace_id": 7}, {"span_id": "z" * 16, "trace_id": 7}, None),
        ({}, {}, None),
    ]
    rows = [Row(f"f{i}", (1, 10), labels) for i, (labels, *_) in enumerate(cases)]
    file = pprof.build(File(rows, ("samples/count", "cpu/nanoseconds")))
    for profile in server.ingested(form(profile=file)) + server.profiles(server.push(({}, file))):
        found = {sample.names: (sample.attributes, sample.link) for sample in profile.samples}
        assert found == {f"f{i}": case[1:] for i, case in enumerate(cases)}


def test_jfr_with_its_labels(server):
    ids = {"spanId": int(SPAN, 16), "traceIdHi": int(TRACE[:16], 16), "traceIdLo": int(TRACE[16:], 16)}
    first = jfr.Chunk(async_profiler=True, types=JFR_TYPES)
    first.add("ExecutionSample", "a", contextId=1).add("ExecutionSample", "b", contextId=1, spanName=5, **ids)
    first.add("ExecutionSample", "c", contextId=2).add("ExecutionSample", "d", contextId=99, spanName=99)
    second = jfr.Chunk(1, async_profiler=True, types=JFR_TYPES).add("JavaMonitorEnter", "e", contextId=1, duration=4)
    strings = {1: b"route", 2: b"/p\xffy", 3: b"profile_id", 4: SPAN.encode(), 5: b"GET"}
    labels = jfr_labels({1: {1: 2}, 2: {3: 4, 1: 77}}, strings)
    body = form(jfr=gzip.compress(jfr.file(first, second)), labels=gzip.compress(labels))
    profiles = server.ingested(body, "shop{otel.scope.name=sdk}", format="jfr")
    route = {"route": "/p\ufffdy"}
    assert {each.names: (each.attributes, each.link) for profile in profiles for each in profile.samples} == {
        "a": (route, None),
        "b": (route | {"span_name": "GET"}, (bytes.fromhex(TRACE), bytes.fromhex(SPAN))),
        "c": ({}, (b"", bytes.fromhex(SPAN))),
        "d": ({}, None),
        "e": (route | {"profcol.lock.kind": "monitor"}, None),
    }
    assert [(each.resource, each.scope[0], each.attributes) for each in profiles] == 2 * [
        ({"service.name": "shop"}, "sdk/jfr", DELTA)
    ]


@pytest.mark.parametrize("query", [{"format": "jfr"}, {}], ids=["named", "recognised"])
def test_a_bare_recording_has_the_totals_of_its_file(server, query):
    recording = otlp.data("jfr/ap45-javac-all.jfr.gz")
    assert server.ingest(recording, **query).status == 200
    assert inspect(server.backend.bodies[0])["totals"] == inspect(recording)["totals"]


def test_collapsed_text_gets_its_type(server):
    for name, query, expected in [
        ("shop", {}, ("samples/count", "cpu/nanoseconds", 10_000_000, DELTA)),
        ("shop.wall", {"sampleRate": 50, "format": "folded"}, ("samples/count", "wall/nanoseconds", 20_000_000, DELTA)),
        ("shop.inuse_space", {"units": "samples"}, ("inuse_space/bytes", "/", 0, DELTA)),
        ("shop.block_duration", {}, ("delay/nanoseconds", "/", 0, {NAME: "block"} | DELTA)),
        ("shop", {"units": "bytes"}, ("alloc_space/bytes", "/", 0, DELTA)),
        ("shop", {"units": "objects", "aggregationType": "average"}, ("inuse_objects/count", "/", 0, DELTA)),
    ]:
        (profile,) = server.ingested(b"main;worker 1 7\nmain;worker 2 3\n", f"{name}{{a=b}}", **query)
        assert (profile.type, profile.period_type, profile.period, profile.attributes) == expected
        assert profile.resource == {"a": "b", "service.name": "shop"}
        assert {each.names: each.total for each in profile.samples} == {"main;worker 1": 7, "main;worker 2": 3}
    (profile,) = server.ingested(b"a;b 1\na\r\na;b 1", "shop.example", format="lines")
    assert {each.names: each.total for each in profile.samples} == {"a;b 1": 2, "a": 1}
    assert profile.resource == {"service.name": "shop.example"}


def test_push_with_several_series(server):
    heap, other = pprof.recorded("heap"), pprof.build({"other": 2})
    labels = {"service_name": "shop", "__name__": "memory", "env": "a,b}"}
    reply = server.push((labels, heap, SMALL), ({},), ({"service_name": "bank"}, other))
    assert (reply.body, reply.headers["Content-Type"]) == (b"", "application/proto")
    profiles = server.profiles(reply)
    of_shop = [each for each in profiles if each.resource == {"service.name": "shop", "env": "a,b}"}]
    assert totals(of_shop) == pprof.totals(heap) | {"samples/count": 7}
    assert totals(each for each in profiles if each.resource == {"service.name": "bank"}) == {"samples/count": 2}


def test_push_as_json(server):
    sample = {"rawProfile": base64.b64encode(SMALL).decode(), "ID": "7"}
    request = {"series": [{"labels": [{"name": "service_name", "value": "shop"}], "samples": [sample]}]}
    reply = server.post(PUSH_PATH, json.dumps(request), "application/json")
    (profile,) = server.profiles(reply)
    assert (reply.body, profile.resource, profile.samples[0].total) == (b"{}", {"service.name": "shop"}, 7)


def test_nothing_is_a_success(server):
    replies = [
        server.ingest(b""),
        server.ingest(form(profile=pprof.build({}))),
        server.ingest(b"", format="jfr"),
        server.push(),
    ]
    assert [reply.status for reply in replies] == 4 * [200] and not server.backend.attempts


def test_bad_ingestions_are_told_why(server):
    good, chunk = form(profile=SMALL), bytes(jfr.Chunk().add("ExecutionSample"))
    cases = [
        (good, {"name": ""}, 400, "must name the application"),
        (good, {"name": "shop{a=b"}, 400, "do not end in }"),
        (good, {"name": "shop{a}"}, 400, '"a" has no ='),
        (good, {"name": "shop{=b}"}, 400, "a label has no name"),
        (good, {"name": "s{" + ",".join(f"k{n}=v" for n in range(257)) + "}"}, 413, "more than 256 labels"),
        (good, {"from": "yesterday"}, 400, 'from "yesterday" is no Unix time'),
        (good, {"until": "9" * 18}, 400, "is no Unix time"),
        *((b"x", {"format": name}, 415, f'"{name}" is not supported') for name in ("trie", "tree", "speedscope")),
        (b"x", {"content_type": "binary/octet-stream+trie"}, 415, '"trie" is not supported'),
        (good, {"content_type": "multipart/form-data"}, 400, "needs a boundary"),
        (good, {"content_type": "multipart/form-data; boundary=other"}, 400, "lacks the boundary"),
        (good[:-12], {}, 400, "part 1 is cut off"),
        (good[:-10] + good, {}, 400, '"profile" comes twice'),
        (good.replace(b" name=", b" fame="), {}, 400, "part 1: it has no name"),
        (good, {"format": "jfr"}, 400, 'no part "jfr"'),
        (form(profile=SMALL, prev_profile=SMALL), {}, 400, "prev_profile"),
        (form(profile=SMALL, sample_type_config=b"{"), {}, 400, "sample_type_config: "),
        (form(profile=SMALL[:-3]), {}, 400, "as pprof: "),
        (form(jfr=chunk + chunk[:-9]), {}, 400, "as JFR: "),
        (form(jfr=chunk, labels=b"\x0a\x05"), {}, 400, "as JFR: its labels: "),
        (b"main;work\n", {}, 400, "as collapsed stacks: line 1"),
        (b"goroutine profile: total 4\n", {}, 400, "without `debug=`"),
        (b"main 1.5\n", {"units": "bytes"}, 400, "bytes must be whole numbers"),
        (b"main 1\n", {"units": "apples"}, 400, 'unknown units "apples"'),
        (b"main 1\n", {"sampleRate": "-1"}, 400, "sampleRate"),
    ]
    for body, options, status, complaint in cases:
        reply = server.ingest(body, **options)
        assert reply.status == status and complaint in reply.message, (options, reply)
    assert server.post("/", b"", "text/plain").status == 404
    assert server.post("/ingest", None, "text/plain", method="GET").status == 405
    assert not server.backend.attempts
    assert scrape(server.daemon).total("profcol_receiver_refused_requests") == len(cases) + 2


def test_bad_pushes_get_the_errors_of_connect(receiving):
    server = receiving({"max_request_body_size": 10_000})
    large = gzip.compress(pprof.build({"f" * 4000: 1}))
    for reply, status, code, complaint in [
        (server.push(({}, SMALL), ({}, SMALL, SMALL[:-3])), 400, "invalid_argument", "series 1: sample 1: "),
        (
            server.post(PUSH_PATH, push_request(({}, SMALL))[:-1], "application/proto"),
            400,
            "invalid_argument",
            "cut off",
        ),
        (server.post(PUSH_PATH, '{"series": 7}', "application/json"), 400, "invalid_argument", "series"),
        (server.post(PUSH_PATH, b"", "application/grpc"), 415, "unimplemented", "application/proto"),
        (server.push(({"k": "v" * 4000}, *3 * [SMALL])), 413, "resource_exhausted", "sample 2: the request unpacks"),
        (server.push(({}, large, large, large)), 413, "resource_exhausted", "more than the limit of 10000 bytes"),
    ]:
        error = json.loads(reply.body)
        assert (reply.status, error["code"]) == (status, code) and complaint in error["message"], reply
    assert not server.backend.attempts


def test_a_busy_pipeline_asks_for_a_retry(server):
    server.backend.reply_with(503, server.backend.busy(7))
    ingest, push = server.ingest(form(profile=SMALL)), server.push(({}, SMALL))
    assert (ingest.status, ingest.retry_after, push.status, push.retry_after) == (503, 1, 429, 7)


def test_the_tenant_and_the_user_pass_as_metadata(receiving):
    sources = {"tenant": "metadata.X-Scope-OrgID", "user": "auth.username"}
    actions = [{"action": "upsert", "key": key, "from_context": source} for key, source in sources.items()]
    server = receiving(
        {"include_metadata": True, "auth": {"authenticator": "basicauth"}},
        {"resource": {"attributes": actions}},
        extensions={"basicauth": {"htpasswd": {"inline": "ann:pw"}}},
    )
    assert server.ingest(b"main 1\n").status == 401
    assert json.loads(server.push(({}, SMALL)).body)["code"] == "unauthenticated"
    headers = {"X-Scope-OrgID": "team-a", "Authorization": f"Basic {base64.b64encode(b'ann:pw').decode()}"}
    (profile,) = server.ingested(b"main 1\n", headers=headers)
    assert profile.resource == {"service.name": "shop", "tenant": "team-a", "user": "ann"}
