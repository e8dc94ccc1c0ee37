"""What docs/collector.md says that the two do differently with the same config and traffic, they do."""

import json

import pytest
import yaml
from collector import assert_documented
from grpc import StatusCode

import otlp
from backends import Answer
from daemon import RECEIVER
from exported import BY_KEY, files
from otlp import Profile

SMALL = otlp.build({"main;work": 7})
JSON = {"Content-Type": "application/json"}


@pytest.fixture
def compare(collector, profcol):
    """compare(phrase, observe) is what `observe` sees of each. It gets a function that starts one from exporters."""

    def run(phrase, observe):
        def starter(program):
            def start(exporters):
                pipelines = {"profiles": {"receivers": ["otlp"], "exporters": list(exporters)}}
                receivers = yaml.safe_load(RECEIVER)
                return program({"receivers": receivers, "exporters": exporters, "service": {"pipelines": pipelines}})

            return start

        assert_documented(phrase)
        return observe(starter(collector)), observe(starter(profcol))

    return run


def padded(mebibytes):
    return otlp.build(Profile({"main": 1}, original_payload=bytes(mebibytes << 20)))


def json_with(member):
    request = json.loads(otlp.data("revisions/tour-1.10.json"))
    request["resourceProfiles"][0]["scopeProfiles"][0]["profiles"][0] |= json.loads("{" + member + "}")
    return json.dumps(request).encode()


REPLIES = {
    "Largest request": (lambda to: to.send(padded(5), "grpc").status, StatusCode.RESOURCE_EXHAUSTED, StatusCode.OK),
    "20 MiB on HTTP": (lambda to: to.send(padded(21), gzipped=True).status, 400, 200),
    "Too large, on HTTP": (lambda to: to.send(padded(65), gzipped=True).status, 400, 413),
    "Undecodable, on gRPC": (
        lambda to: to.send(b"\xff", "grpc").status,
        StatusCode.INTERNAL,
        StatusCode.INVALID_ARGUMENT,
    ),
    "Bad indices": (lambda to: to.send(otlp.data("cases/bad-stack-index.otlp")).status, 200, 400),
    "Revisions of OTLP": (lambda to: to.send(otlp.data("revisions/tour-1.9.otlp")).status, 400, 200),
    "JSON with `null`": (lambda to: to.send_http(json_with('"period": null'), JSON).status, 400, 200),
    "`1e3` for an integer": (lambda to: to.send_http(json_with('"period": 1e3'), JSON).status, 400, 200),
    "a base64 `profileId`": (lambda to: to.send_http(json_with(f'"profileId": "{"A" * 22}=="'), JSON).status, 400, 200),
    "A success reply": (lambda to: to.send(SMALL).body, b"\x0a\x00", b""),
}


@pytest.mark.parametrize("phrase", REPLIES)
def test_replies(compare, phrase):
    ask, *expected = REPLIES[phrase]
    assert compare(phrase, lambda start: ask(start({"nop": None}))) == tuple(expected)


def unqueued(backend):
    return {backend.exporter: backend.settings | {"sending_queue": {"enabled": False}}}


def test_json_of_another_revision(compare, backends):
    def observe(start):
        backend = backends("http")
        assert start(unqueued(backend)).send_http(otlp.data("revisions/tour-1.8.json"), JSON).ok
        return len(backend.accepted)

    assert compare("JSON under the keys of another revision", observe) == (0, 1)


def test_string_references(compare, backends, transport):
    def observe(start):
        backend = backends(transport)
        assert start(unqueued(backend)).send(SMALL).ok
        return otlp.pb.ProfilesData.FromString(backend.bodies[0]).resource_profiles[0].resource.attributes[0].key

    assert compare("Written as references into the string table", observe) == (b"", b"service.name")


def test_one_full_queue_of_two(compare, backends):
    def observe(start):
        stalled, other = backends("http"), backends("http")
        stalled.gate.clear()
        short_queue = stalled.settings | {"sending_queue": {"queue_size": 1}}
        daemon = start({"otlp_http/stalled": short_queue, "otlp_http/other": other.settings})
        assert daemon.send(SMALL).ok
        refusal = daemon.send(SMALL)
        stalled.gate.set()
        daemon.stop()
        return refusal.status, refusal.retry_after is not None, len(other.accepted)

    assert_documented("A retryable refusal")
    assert compare("One full queue of several", observe) == ((503, False, 2), (503, True, 1))


def test_a_request_larger_than_the_queue(compare, backends):
    exporters = {"otlp_http": backends("http").settings | {"sending_queue": {"sizer": "bytes", "queue_size": 10}}}
    assert compare("A request larger than a whole queue", lambda start: start(exporters).send(SMALL).status) == (
        503,
        413,
    )


def test_a_redirect(compare, backends):
    def observe(start):
        backend = backends("http")
        backend.reply_with(Answer(302, headers=(("Location", "/elsewhere"),)))
        start(unqueued(backend)).send(SMALL)
        return [request.path for request in backend.accepted]

    assert compare("An HTTP redirect on export", observe) == ([], ["/elsewhere"])


def test_a_record_larger_than_a_file(compare, out):
    exporters = {"file": {"path": str(out / "file"), "format": "proto", "rotation": {"max_megabytes": 1}}}
    assert compare("a record over `max_megabytes`", lambda start: start(exporters).send(padded(2)).ok) == (False, True)


@pytest.mark.parametrize(
    ("phrase", "values", "theirs", "ours"),
    [
        ("no attribute, or not a string", [7], [], [1]),
        ("a value with `..`", ["a", "b/../a"], [2], [1, 1]),
        ("a file closed for `max_open_files`", ["a", "b", "a"], [1, 1], [1, 2]),
    ],
)
def test_groups(compare, tmp_path_factory, phrase, values, theirs, ours):
    def observe(start):
        folder = tmp_path_factory.mktemp("groups")
        daemon = start({"file": {"path": f"{folder}/*.json", "group_by": BY_KEY | {"max_open_files": 1}}})
        for value in values:
            assert daemon.send(otlp.build(Profile({"main": 1}, resource={"key": value}))).ok
        daemon.stop()
        return sorted((folder / name).read_text().count("\n") for name in files(folder))

    assert compare(phrase, observe) == (theirs, ours)


def test_the_debug_exporters_own_output_is_no_different(collector, profcol, out):
    for name, start in {"theirs": collector, "ours": profcol}.items():
        daemon = start(f"""
            receivers: {RECEIVER}
            exporters: {{debug: {{use_internal_logger: false, output_paths: [out/{name}]}}}}
            service: {{pipelines: {{profiles: {{receivers: [otlp], exporters: [debug]}}}}}}
        """)
        assert daemon.send(SMALL).ok
    assert (out / "ours").read_text() == (out / "theirs").read_text() != ""


def test_the_development_version(compare, backends):
    header = "otlp-profiles-development-version"

    def observe(start):
        backend = backends("http")
        daemon = start({"otlp_http": backend.settings})
        statuses = [daemon.send_http(SMALL, {header: version}).status for version in ("2", "1")]
        return statuses, backend.wait_for_attempts().headers.get(header)

    assert compare(f"The header `{header}`", observe) == (([400, 200], "1"), ([400, 200], None))
