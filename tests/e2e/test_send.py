"""`profcol send`."""

import json
import socket

import pytest

import otlp
from backends import Answer
from commands import TOUR, TOUR_LINE, command, fail, framed, gzip, inspect, succeed, zstd
from otlp import pb

A, B, C = (otlp.build({f"main;{name}": 7}) for name in "abc")
QUICK = "--set=retry_on_failure={initial_interval: 10ms, max_interval: 10ms, max_elapsed_time: 200ms}"


def url_of(backend):
    return f"{backend.exporter.removeprefix('otlp_')}://127.0.0.1:{backend.port}"


def test_each_record_goes_as_it_is_and_in_order(backends, transport, save):
    backend, padded = backends(transport), otlp.data("producers/ap45-javac-cpu.otlp")
    inputs = save("a", gzip(framed(A, zstd(B), otlp.build()))), "-", save("c", C)
    said = succeed("send", *inputs, "--to", url_of(backend), stdin=padded).decode()
    assert backend.bodies == [A, B, padded, C]
    samples = 3 + sum(len(profile.samples) for profile in otlp.read(padded))
    assert said == (
        f"Sent 4 requests with 4 profiles and {samples} samples to {url_of(backend)}, and left out 1 without samples\n"
    )


def test_another_dialect_is_translated(backends, transport):
    backend = backends(transport)
    succeed("send", "-", "--to", url_of(backend), stdin=framed(TOUR_LINE, otlp.data("revisions/tour-1.5.otlp")))
    assert [otlp.totals(body) for body in backend.bodies] == 2 * [otlp.totals(TOUR)]
    succeed("send", "-", "--to", url_of(backend), "--revision", "1.8", stdin=TOUR)
    assert inspect(backend.bodies[2])["revision"] == "1.8"


def test_into_the_daemon(relay, backends, transport):
    backend = backends("http")
    daemon = relay(backend)
    succeed("send", "-", "--to", f"{transport}://{daemon.address(transport)}", "--revision", "1.3", stdin=A)
    assert otlp.folded(backend.wait_for_accepted()) == {"main;a": 7}
    daemon.wait_for_log(r"revision 1\.3")


def test_encoding_and_compression(backends):
    backend = backends("http")
    succeed("send", "-", "--to", backend.url, "--encoding=json", "--compression=zstd", stdin=framed(TOUR_LINE, A))
    first, second = backend.accepted
    assert (first.headers["content-type"], first.headers["content-encoding"]) == ("application/json", "zstd")
    assert first.body == TOUR_LINE
    assert "resourceProfiles" in json.loads(second.body)


@pytest.mark.parametrize(
    ("given", "path"),
    [("", otlp.HTTP_PATH), ("/", otlp.HTTP_PATH), ("?key=SECRET", f"{otlp.HTTP_PATH}?key=SECRET"), ("/in", "/in")],
)
def test_the_usual_path_is_added_where_there_is_none(backends, given, path):
    backend = backends("http")
    said = succeed("send", "-", "--to", f"http://me:SECRET@127.0.0.1:{backend.port}{given}", stdin=A)
    assert backend.accepted[0].path == path
    assert b"SECRET" not in said


def test_headers_stay_text(backends, transport):
    backend, odd = backends(transport), "a=b: ${env:HOME} $$ #[1]"
    flags = "--header", f"x-odd={odd}", "--header", "X-Number: 7", "--set", "headers.x-token=${env:TOKEN}"
    succeed("send", "-", "--to", url_of(backend), *flags, stdin=A, env={"TOKEN": "t"})
    assert backend.accepted[0].headers.items() >= {"x-odd": odd, "x-number": "7", "x-token": "t"}.items()


def test_a_refusal_ends_it_and_it_says_how_far_it_got(backends, transport):
    backend = backends(transport)
    backend.reply_with(backend.success, backend.refusal("no\x1b[2J thanks"))
    result = command("send", "-", "--to", url_of(backend), stdin=framed(A, B, C))
    assert [attempt.body for attempt in backend.attempts] == [A, B]
    assert result.returncode == 1
    assert result.stdout.startswith(b"Sent 1 request with")
    assert result.stderr.startswith(f"Error: standard input: record 2: sending to 127.0.0.1:{backend.port} failed: ")
    assert result.stderr.endswith("no\\u001b[2J thanks\n")


def test_a_busy_server_gets_a_few_more_attempts(backends, transport):
    backend = backends(transport)
    backend.reply_with(backend.busy())
    succeed("send", "-", "--to", url_of(backend), stdin=framed(A, B))
    assert [attempt.body for attempt in backend.attempts] == [A, A, B]
    backend.usual_answer = backend.busy()
    fail("send", "-", "--to", url_of(backend), stdin=C)
    assert 1 <= [attempt.body for attempt in backend.attempts].count(C) <= 4


def test_a_long_wait_is_not_sat_out(backends, transport):
    backend = backends(transport)
    backend.reply_with(backend.busy(3600))
    fail("send", "-", "--to", url_of(backend), stdin=A)
    assert len(backend.attempts) == 1


def test_a_server_that_is_not_there(transport):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{not_listening.getsockname()[1]}"
        assert f"sending to {host} failed" in fail("send", "-", "--to", f"{transport}://{host}", QUICK, stdin=A)


def test_a_server_that_does_not_answer(backends, transport):
    backend = backends(transport)
    backend.gate.clear()
    complaint = fail("send", "-", "--to", url_of(backend), "--timeout", "0.3", QUICK, stdin=A)
    assert {"http": "timed out", "grpc": "DEADLINE_EXCEEDED"}[transport] in complaint


@pytest.mark.parametrize(
    ("rejected", "exit_code", "words"), [(0, 0, "took all, and warns"), (1, 1, "rejected 1 profile")]
)
def test_a_partial_success_is_reported_and_fails_if_data_was_lost(backends, transport, rejected, exit_code, words):
    backend = backends(transport)
    partial = pb.PartialSuccess(rejected_profiles=rejected, error_message=b"too old")
    backend.reply_with(Answer(backend.success.status, pb.ExportResponse(partial_success=partial).SerializeToString()))
    result = command("send", "-", "--to", url_of(backend), stdin=framed(A, B))
    assert (result.returncode, backend.bodies) == (exit_code, [A, B])
    assert f"request 1: the backend {words}: too old" in result.stderr


def test_what_is_whole_goes_before_a_torn_record(backends):
    backend = backends("http")
    result = command("send", "-", "--to", backend.url, stdin=framed(A, B)[:-1])
    assert (result.returncode, backend.bodies) == (1, [A])
    assert "record 2: it is cut off" in result.stderr


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("", "send needs --to URL"),
        ("--to {host}", "--to needs a URL that starts with"),
        ("--to grpc://{host}/path", "a gRPC URL has only a host and a port"),
        ("--to grpc://{host} --encoding json", "--encoding json needs http"),
        ("--to grpc://{host} --compression zstd", "cannot send zstd"),
        ("--to http://{host} --compression gzp", 'did you mean "gzip"?'),
        ("--to http://{host} --ca-file ca.crt", "--ca-file needs https://"),
        ("--to https://{host} --ca-file no-such.crt", "cannot open no-such.crt"),
        ("--to http://{host} --header a", "--header needs NAME=VALUE"),
        ("--to http://{host} --header a=1 --header a=2", "given twice"),
        ("--to http://{host} --timeout soon", "expected a duration"),
        ("--to http://{host} --set timeuot=1s", 'did you mean "timeout"?'),
        ("--to http://{host} --set sending_queue.enabled=true", "send has no queue"),
        ("--to http://{host} --metric cpu", "among the flags of convert"),
        ("--to http://{host} no-such.otlp", "cannot open no-such.otlp"),
    ],
)
def test_after_a_wrong_command_line_nothing_is_sent(backends, flags, expected):
    backend = backends("http")
    arguments = flags.format(host=f"127.0.0.1:{backend.port}").split()
    assert expected in fail("send", otlp.DATA / "workloads/heap.otlp", *arguments)
    assert not backend.attempts


def test_a_web_page_for_a_reply_gets_a_warning(backends):
    backend = backends("http")
    backend.reply_with(Answer(200, b"<html>login</html>", (("Content-Type", "text/html; charset=utf-8"),)))
    assert "the reply is a web page" in command("send", "-", "--to", backend.url, stdin=A).stderr
