"""What the exporters make of a backend that takes a part of the traces, metrics or logs."""

import json

import pytest

import otlp
from backends import Answer
from daemon import RECEIVER


@pytest.fixture
def report_of(profcol):
    """The log's line about one request that `backend` gives `answer` to."""

    def send(signal, backend, answer, **settings):
        backend.reply_with(answer)
        settings |= backend.settings | {"sending_queue": {"enabled": False}}
        daemon = profcol(f"""
            receivers: {RECEIVER}
            exporters: {{{backend.exporter}: {json.dumps(settings)}}}
            service: {{pipelines: {{{signal}: {{receivers: [otlp], exporters: [{backend.exporter}]}}}}}}
        """)
        assert daemon.send_http(ONE_ITEM[signal], path=f"/v1/{signal}").ok
        assert len(backend.attempts) == 1
        return daemon.wait_for_log(r"the backend [^\t\n]*")[0]

    return send


def nested(*numbers):
    """A message with one empty one at that path of field numbers."""
    inner = nested(*numbers[1:]) if numbers[1:] else b""
    return bytes([numbers[0] << 3 | 2, len(inner)]) + inner


ONE_ITEM = {"traces": nested(1, 2, 2), "metrics": nested(1, 2, 2, 5, 1), "logs": nested(1, 2, 2)}


@pytest.mark.parametrize(
    ("signal", "count", "message", "expected"),
    [
        ("traces", 2, b"too old", "the backend rejected 2 spans: too old"),
        ("metrics", 1, b"", "the backend rejected 1 data point"),
        ("logs", 3, b"too long", "the backend rejected 3 log records: too long"),
        ("logs", 0, b"deprecated", "the backend took all, and warns: deprecated"),
    ],
)
def test_in_protobuf(report_of, backends, transport, signal, count, message, expected):
    backend, partial = backends(transport), otlp.pb.PartialSuccess(rejected_profiles=count, error_message=message)
    answer = backend.success._replace(body=otlp.pb.ExportResponse(partial_success=partial).SerializeToString())
    assert report_of(signal, backend, answer) == expected


@pytest.mark.parametrize(
    ("signal", "partial", "expected"),
    [
        ("traces", {"rejectedSpans": "2", "errorMessage": "too old"}, "the backend rejected 2 spans: too old"),
        ("metrics", {"rejectedDataPoints": 5}, "the backend rejected 5 data points"),
        (
            "logs",
            {"rejected_log_records": "1", "errorMessage": "no", "new": 1},
            "the backend rejected 1 log record: no",
        ),
    ],
)
def test_in_json(report_of, backends, signal, partial, expected):
    answer = Answer(200, json.dumps({"partialSuccess": partial}).encode(), (("Content-Type", "application/json"),))
    assert report_of(signal, backends("http"), answer) == expected
