"""OTLP/JSON over HTTP: the receiver, the exporter, and their replies."""

import base64
import json

import pytest

import otlp
from backends import COMPRESS, Answer
from daemon import QUICK_RETRIES

JSON = {"Content-Type": "application/json"}
TOUR = otlp.data("revisions/tour-1.10.json").strip()
TOUR_TOTALS = {"samples/count": 16, "cpu/nanoseconds": 120_000_000, "off_cpu/nanoseconds": 1000}
REVISIONS = ["1.3", "1.4", "1.5", "1.7", "1.8", "1.9", "1.10"]
ONE_ATTEMPT = {"encoding": "json", "sending_queue": {"enabled": False}, "retry_on_failure": {"enabled": False}}


@pytest.fixture
def backend(backends):
    return backends("http")


def first_profile(request):
    return request["resourceProfiles"][0]["scopeProfiles"][0]["profiles"][0]


def tour_with(**members):
    request = json.loads(TOUR)
    first_profile(request).update(members)
    return json.dumps(request).encode()


def answer(status, body, content_type="application/json"):
    return Answer(status, json.dumps(body).encode(), (("Content-Type", content_type),))


def test_every_revision_is_read_and_answered_in_json(relay, backend):
    daemon = relay(backend)
    for count, revision in enumerate(REVISIONS, 1):
        reply = daemon.send_http(otlp.data(f"revisions/tour-{revision}.json"), JSON)
        assert (reply.status, reply.body, reply.headers["Content-Type"]) == (200, b"{}", "application/json")
        assert otlp.totals(backend.wait_for_accepted(count)) == TOUR_TOTALS, revision
    assert otlp.meaning(backend.bodies[-1]) == otlp.meaning(otlp.data("revisions/tour-1.10.otlp"))


def test_json_is_read_in_every_compression(relay, backend):
    daemon = relay(backend)
    for count, (encoding, compress) in enumerate(COMPRESS.items(), 1):
        headers = {"Content-Type": "Application/JSON; charset=utf-8", "Content-Encoding": encoding}
        assert daemon.send_http(compress(TOUR), headers).ok, encoding
        assert otlp.totals(backend.wait_for_accepted(count)) == TOUR_TOTALS


def test_the_exporter_writes_what_any_parser_reads(relay, backend):
    text = 'a "b"\\\n\0\u2028é😀'
    resource = {"text": text, "bytes": b"\xfb\xff", "real": float("-inf"), "no": False, "big": -(2**63)}
    sample = otlp.Sample("main", (2**63 - 1,), link=(bytes(range(16)), b"\xab" * 8))
    assert (
        relay(backend, "encoding: json").send(otlp.build(otlp.Profile([sample], resource=resource, id=b"\xcd" * 16))).ok
    )

    request = json.loads(backend.wait_for_accepted())
    headers = backend.accepted[0].headers
    assert (headers["content-type"], headers["content-encoding"]) == ("application/json", "gzip")
    assert {pair["key"]: pair["value"] for pair in request["resourceProfiles"][0]["resource"]["attributes"]} == {
        "text": {"stringValue": text},
        "bytes": {"bytesValue": base64.b64encode(b"\xfb\xff").decode()},
        "real": {"doubleValue": "-Infinity"},
        "no": {"boolValue": False},
        "big": {"intValue": str(-(2**63))},
    }
    assert first_profile(request)["profileId"] == "cd" * 16
    assert first_profile(request)["samples"] == [{"stackIndex": 1, "linkIndex": 1, "values": [str(2**63 - 1)]}]
    assert request["dictionary"]["linkTable"][1] == {"traceId": bytes(range(16)).hex(), "spanId": "ab" * 8}


@pytest.mark.parametrize("revision", REVISIONS)
def test_a_real_profile_crosses_a_json_link(pipeline, relay, backend, revision):
    gateway = relay(backend)
    link = {"endpoint": f"http://{gateway.address('http')}", "encoding": "json", "revision": revision}
    request = otlp.data("workloads/service.otlp")
    assert pipeline({"otlp_http": link}).send(request).ok
    received = backend.wait_for_accepted()
    assert (otlp.totals(received), otlp.folded(received)) == (otlp.totals(request), otlp.folded(request))


def test_only_json_that_every_peer_reads_is_passed_on_as_it_came(relay, backend):
    daemon = relay(backend, "encoding: json")
    spaced = tour_with()
    assert daemon.send_http(spaced, JSON).ok
    assert backend.wait_for_accepted() == spaced

    liberties = [
        b"\xef\xbb\xbf" + spaced,
        json.dumps(json.loads(TOUR), indent=2).replace("\n", "\r\n").encode(),
        spaced.replace(b"stackIndex", b"stack_index"),
        tour_with(droppedAttributesCount=None),
        tour_with(ofTheFuture={"samples": [1]}),
    ]
    for count, body in enumerate(liberties, 2):
        assert daemon.send_http(body, JSON).ok
        backend.wait_for_accepted(count)
    (rewritten,) = set(backend.bodies[1:])
    assert rewritten not in liberties and b"\n" not in rewritten
    assert first_profile(json.loads(rewritten))["samples"] == first_profile(json.loads(TOUR))["samples"]


def test_bad_text_is_mended(relay, backend):
    assert relay(backend).send_http(TOUR.replace(b'"service.name"', rb'"a\ud800b\u0000' + b'\xffc"'), JSON).ok
    assert "a\ufffdb\0\ufffdc" in otlp.read(backend.wait_for_accepted())[0].resource


def test_bad_json_is_refused_with_its_place(relay, backend):
    daemon = relay(backend)
    for body, words in [
        (b"", "there is no JSON object"),
        (otlp.build({"main": 1}), "line 2, column 1"),
        (TOUR[:100], "line 1, column 101: the JSON is cut off"),
        (TOUR + b"\n" + TOUR, "line 2, column 1: more follows"),
        (b'{"a":' + b"[" * 1_000_000, "nested too deep"),
        (tour_with(samples=[{"values": ["abc"]}]), 'profiles[0].samples[0].values[0]: "abc" is not an integer'),
        (tour_with(samples=[{"values": [1], "stackIndex": 999}]), "999"),
        (tour_with(sample=[{"values": [1]}]), "profiles[0].sample: this key belongs to OTLP 1.8"),
    ]:
        reply = daemon.send_http(body, JSON)
        status = json.loads(reply.body)
        assert (reply.status, reply.headers["Content-Type"], status["code"]) == (400, "application/json", 3)
        assert words in status["message"]
    assert daemon.send_http(b"{}", JSON).body == b"{}"
    daemon.stop()
    assert not backend.attempts


def test_the_receivers_limits_hold_for_json(pipeline):
    def nested(depth):
        value = {"intValue": 1}
        for _ in range(depth):
            value = {"kvlistValue": {"values": [{"key": "k", "value": value}]}}
        request = json.loads(TOUR)
        request["resourceProfiles"][0]["resource"]["attributes"].append({"key": "deep", "value": value})
        return json.dumps(request).encode()

    http = {"endpoint": "127.0.0.1:0", "max_request_body_size": 10_000}
    daemon = pipeline(
        "nop:", receivers={"otlp": {"protocols": {"http": http}, "revision": "1.9", "max_nesting_depth": 3}}
    )
    assert daemon.send_http(nested(3), JSON).ok
    assert "nested more than 3 deep" in daemon.send_http(nested(4), JSON).message
    reply = daemon.send_http(otlp.data("revisions/tour-1.7.json"), JSON)
    assert reply.status == 400 and "the keys are those of OTLP 1.7, but the revision is set to 1.9" in reply.message
    reply = daemon.send_http(TOUR + b" " * 10_000, JSON)
    assert (reply.status, json.loads(reply.body)["code"]) == (413, 8)


def test_a_backends_refusal_in_json_reaches_the_sender(relay, backend):
    daemon = relay(backend, ONE_ATTEMPT)
    details = [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "1s"}]
    for said, status, words in [
        (answer(400, {"code": 3, "message": 'no "é"'}), 400, 'HTTP 400: no "é"'),
        (answer(503, {"code": 14, "message": "later", "details": details}), 503, "HTTP 503: later"),
        (answer(403, {"code": 7, "error": "bad key"}), 403, '{"code": 7, "error": "bad key"}'),
        (answer(401, ["who?"], "application/problem+json"), 401, '["who?"]'),
    ]:
        backend.reply_with(said)
        reply = daemon.send_http(TOUR, JSON)
        assert (reply.status, bool(reply.retry_after)) == (status, status == 503)
        assert json.loads(reply.body)["message"].endswith(words)


def test_a_partial_success_in_json_is_logged_and_not_retried(relay, backend):
    partial = {"partialSuccess": {"rejectedProfiles": "2", "errorMessage": "too old"}}
    backend.reply_with(answer(200, {"partialSuccess": {}}), answer(200, partial, "application/json; charset=utf-8"))
    daemon = relay(backend, {"encoding": "json"} | QUICK_RETRIES)
    for count in (1, 2):
        assert daemon.send_http(TOUR, JSON).ok
        backend.wait_for_accepted(count)
    daemon.wait_for_log("rejected 2 profiles: too old")
    daemon.stop()
    assert (len(backend.attempts), daemon.log.count("rejected")) == (2, 1)
