"""Real profiles from end to end."""

import gzip

import pytest

import otlp
from daemon import RECEIVER

REAL = sorted(
    str(path.relative_to(otlp.DATA)) for path in [*otlp.DATA.glob("workloads/*"), *otlp.DATA.glob("producers/ap45-*")]
)
MAIN_JOB = """
    attributes: {actions: [{action: delete, key: user_id}]}
    sample_type: {include: [cpu_time]}
    fold: {granularity: function}
"""


@pytest.mark.parametrize("way_out", ["grpc", "http"])
def test_real_profiles_pass_from_each_transport_to_each(pipeline, backends, transport, way_out):
    backend = backends(way_out)
    daemon = pipeline({backend.exporter: backend.settings})
    cases = [(name, gzipped) for name in REAL for gzipped in (False, True)]
    assert len(cases) == 12
    for count, (name, gzipped) in enumerate(cases, 1):
        assert daemon.send(otlp.data(name), transport, gzipped).ok
        assert backend.wait_for_accepted(count) == otlp.data(name), name


@pytest.mark.parametrize("name", [*REAL, "revisions/tour-1.10.otlp", "revisions/tour-1.10-strindex.otlp"])
def test_real_profiles_keep_their_meaning_when_written_anew(processing, name):
    there_and_back = processing("""
        resource/there: {attributes: [{action: insert, key: visited, value: true}]}
        resource/back: {attributes: [{action: delete, key: visited}]}
    """)
    written = there_and_back(otlp.data(name))
    assert written != otlp.data(name)
    assert otlp.meaning(written) == otlp.meaning(otlp.data(name))
    otlp.assert_compact(written)


def test_the_main_job_keeps_the_time_and_loses_the_users(processing):
    request = otlp.data("workloads/service.otlp")
    before = next(profile for profile in otlp.read(request) if profile.type == "cpu/nanoseconds")
    users = {sample.attributes["user_id"] for sample in before.samples if "user_id" in sample.attributes}
    assert len(users) > 10

    written = processing(MAIN_JOB)(request)
    (after,) = otlp.read(written)
    assert otlp.totals(written) == {"cpu/nanoseconds": 9_680_000_000}
    assert len(after.samples) < len(before.samples)
    assert otlp.folded(written) == otlp.folded(otlp.build(before))
    assert not [text for text in ["user_id", *users] if text.encode() in written]
    otlp.assert_compact(written)


def test_a_pipeline_that_edits_leaves_its_neighbour_the_very_bytes_that_came(profcol, backends):
    edited, untouched = backends("grpc"), backends("http")
    daemon = profcol(f"""
        receivers: {RECEIVER}
        processors:
          attributes: {{actions: [{{action: delete, key: user_id}}]}}
        exporters:
          otlp_grpc: {{endpoint: "127.0.0.1:{edited.port}", tls: {{insecure: true}}}}
          otlp_http: {{endpoint: "{untouched.url}"}}
        service:
          pipelines:
            profiles/edited: {{receivers: [otlp], processors: [attributes], exporters: [otlp_grpc]}}
            profiles/untouched: {{receivers: [otlp], exporters: [otlp_http]}}
    """)
    request = otlp.data("workloads/service.otlp")
    packed = gzip.compress(request)
    assert daemon.send_http(packed, {"Content-Encoding": "gzip"}).ok
    assert b"user_id" not in edited.wait_for_accepted()
    assert untouched.wait_for_accepted() == request
    assert untouched.accepted[0].as_sent == packed
