"""The bytes that go in and out of each processor: measured where that is cheap, and else estimated."""

import json

import pytest

import otlp
from daemon import RECEIVER
from metrics import scrape, scrape_when

SENT = "otelcol_exporter_sent_profile_samples"
TAG = {"attributes": [{"action": "upsert", "key": "zone", "value": "a"}]}
CHAIN = {"memory_limiter": {"limit_mib": 200}, "resource": TAG, "fold": {"max_depth": 2}}


def sizes(page, **labels):
    """What came to each processor, and what left it."""
    return (page.by("processor", f"profcol_processor_{way}_bytes", **labels) for way in ("incoming", "outgoing"))


def deep(depth):
    return otlp.build({";".join(f"function_{i}" for i in range(depth)): 1})


def test_a_sidecar_is_measured_exactly(relay, backends, processing):
    backend, request = backends("http"), otlp.data("workloads/service.otlp")
    tagged = len(processing({"resource": TAG})(request))
    daemon = relay(backend, processors=CHAIN)
    assert daemon.send(request, gzipped=True).ok
    folded = len(backend.wait_for_accepted())
    came, left = sizes(scrape(daemon), pipeline="profiles")
    assert came == {"memory_limiter": len(request), "resource": len(request), "fold": tagged}
    assert left == {"memory_limiter": len(request), "resource": tagged, "fold": folded}


def test_json_counts_as_its_protobuf(relay, backends):
    backend = backends("http")
    daemon = relay(backend, processors="memory_limiter: {limit_mib: 200}")
    assert daemon.send_http(otlp.data("revisions/tour-1.10.json"), {"Content-Type": "application/json"}).ok
    came, left = sizes(scrape(daemon))
    assert came == left == {"memory_limiter": len(backend.wait_for_accepted())}


@pytest.mark.parametrize("level", ["normal", "detailed"])
def test_under_load_sizes_are_estimated_unless_the_level_is_detailed(relay, backends, level):
    """The last requests shrink far more than the others, which an estimate cannot know."""
    backend, requests = backends("http"), [deep(4)] * 150 + [deep(400)] * 30
    daemon = relay(backend, processors=CHAIN, service={"telemetry": {"metrics": {"level": level}}})

    def error_after(more):
        expected = len(backend.accepted) + len(more)
        assert all(daemon.send(request).ok for request in more)
        came, left = sizes(scrape_when(daemon, SENT, expected))
        assert came["resource"] == sum(map(len, requests[:expected])) and came["fold"] == left["resource"]
        return left["fold"] - sum(map(len, backend.bodies))

    assert error_after(requests[:150]) == 0
    assert (error_after(requests[150:]) == 0) == (level == "detailed")


def test_one_large_request_uses_up_the_allowance_of_measurements(relay, backends):
    backend = backends("http")
    daemon = relay(backend, processors=CHAIN)
    assert daemon.send(otlp.data("workloads/host.otlp")).ok
    first = len(backend.wait_for_accepted())
    assert scrape(daemon).total("profcol_processor_outgoing_bytes", processor="fold") == first
    assert daemon.send(deep(400)).ok
    second = len(backend.wait_for_accepted(2))
    assert scrape(daemon).total("profcol_processor_outgoing_bytes", processor="fold") > first + second


def test_each_pipeline_has_its_own_books(profcol):
    pipeline = {"receivers": ["otlp"], "exporters": ["nop"]}
    pipelines = {
        "profiles/all": pipeline | {"processors": ["fold"]},
        "profiles/heap": pipeline | {"processors": ["fold", "sample_type"]},
    }
    daemon = profcol(f"""
        receivers: {RECEIVER}
        processors: {{fold: {{max_depth: 2}}, sample_type: {{include: [heap]}}}}
        exporters: {{nop: {{}}}}
        service: {{pipelines: {json.dumps(pipelines)}}}
    """)
    assert daemon.send(deep(9)).ok
    page = scrape(daemon)
    assert page.by("pipeline", "profcol_processor_incoming_items") == {"profiles/all": 1, "profiles/heap": 2}
    assert page.by("processor", "otelcol_processor_outgoing_items", otel_signal="profiles") == {"fold": 2}
    came, left = sizes(page, pipeline="profiles/heap")
    assert left == {"fold": came["sample_type"]} and came["fold"] == len(deep(9)) > left["fold"]


def test_what_a_batch_saves(relay, backends):
    backend = backends("http")
    daemon = relay(backend, processors={"resource": TAG, "batch": {"send_batch_size": 3, "timeout": "1h"}})
    assert all(daemon.send(deep(50)).ok for _ in range(3))
    page = scrape_when(daemon, SENT, 3)
    came, left = sizes(page)
    assert came["batch"] == left["resource"] > left["batch"] == len(backend.wait_for_accepted())
    assert [page.total(f"profcol_processor_{way}_items", processor="batch") for way in ("incoming", "outgoing")] == [
        3,
        3,
    ]
