"""Requests that are wrong: the sender is told why, nothing is forwarded, and the daemon stays up."""

import gzip

import otlp
from daemon import INVALID, OK, TOO_LARGE

GOOD = otlp.build({"main;work": 7})


def field(number, content):
    head, size = bytearray([number << 3 | 2]), len(content)
    while size > 127:
        head.append(size & 127 | 128)
        size >>= 7
    return bytes([*head, size]) + content


def nested(depth):
    """GOOD, and a resource whose attribute is so many arrays deep."""
    value = b""
    for _ in range(depth):
        value = field(5, field(1, value))
    return GOOD + field(1, field(1, field(1, field(1, b"key") + field(2, value))))


def test_bad_requests_are_refused_whole(relay, backends, transport):
    backend = backends("http")
    daemon = relay(backend)
    for request, words in [
        (otlp.data("cases/bad-stack-index.otlp"), "stack_index"),
        (otlp.data("cases/bad-string-index.otlp"), "strindex"),
        (otlp.data("cases/negative-attribute-index.otlp"), "attribute_indices -1"),
        (otlp.data("cases/values-only-1.9.otlp"), "samples[0]"),
        (otlp.data("cases/values-and-timestamps-1.9.otlp"), "samples[0]"),
        (GOOD[:-1], ""),
        (b"\xff" * 100, ""),
        (b'{"resourceProfiles": []}', ""),
        (nested(33), "32"),
        (nested(5000), "32"),
    ]:
        reply = daemon.send(request, transport)
        assert (reply.status, reply.retry_after) == (INVALID[transport], None), reply.message
        assert reply.message and words in reply.message
    daemon.wait_for_log("Refused a request: .*stack_index")
    assert daemon.send(nested(32), transport).ok
    daemon.stop()
    assert backend.bodies == [nested(32)]


def test_odd_requests_are_understood(relay, backends, transport):
    backend = backends(transport)
    daemon = relay(backend)
    assert daemon.send(otlp.data("cases/bad-utf8.otlp"), transport, gzipped=True).ok
    repaired = otlp.folded(backend.wait_for_accepted(1))
    assert sum(repaired.values()) == 4
    assert "\ufffd" in "".join(repaired)

    assert daemon.send(otlp.data("cases/attributes-and-timestamps-1.10.otlp"), transport).ok
    ((sample,),) = (profile.samples for profile in otlp.read(backend.wait_for_accepted(2)))
    assert (sample.total, sample.attributes) == (3, {"thread.name": "a"})


def test_the_nesting_limit_is_a_setting(pipeline):
    daemon = pipeline("nop:", receivers="otlp: {max_nesting_depth: 256, protocols: {http: {endpoint: '127.0.0.1:0'}}}")
    assert [daemon.send(nested(depth)).status for depth in (256, 257)] == [200, 400]


def test_floods_of_empty_messages_stay_within_the_budget(pipeline, transport):
    daemon = pipeline("nop:", "memory_limiter: {limit_mib: 16}")
    count = 1_500_000
    floods = {
        "resources": field(1, b"") * count,
        "profiles": field(1, field(2, field(2, b"") * count)),
        "samples": field(1, field(2, field(2, field(2, b"") * count))),
        "locations": field(2, field(2, b"") * count),
        "strings": field(2, field(5, b"") * count),
    }
    for name, flood in floods.items():
        reply = daemon.send(flood, transport, gzipped=True)
        assert (reply.status, reply.retry_after) == (TOO_LARGE[transport], None), name
    assert daemon.send_packed(gzip.compress(GOOD + field(2, b"") * 100_000), "gzip", transport) == OK[transport]


def test_a_stream_of_bad_requests_does_not_flood_the_log(pipeline):
    daemon = pipeline("nop:")
    with daemon.raw("http") as connection:
        assert {connection.send(b"junk").status() for _ in range(200)} == {400}
    daemon.stop()
    assert 5 <= daemon.log.count("Refused a request") < 50


def test_a_name_cannot_be_used_without_bound(pipeline):
    request = otlp.pb.ProfilesData.FromString(otlp.build(otlp.Profile({"main": 1}, "t" * 2**20 + "/count")))
    profiles = request.resource_profiles[0].scope_profiles[0].profiles
    profiles.extend([profiles[0]] * 256)
    reply = pipeline("nop:", "sample_type:").send(request.SerializeToString())
    assert (reply.status, "refer to more than" in reply.message) == (413, True)


def test_a_large_original_payload_is_not_taken_for_samples(pipeline):
    request = otlp.build({"main": 1}, otlp.Profile({"main": 1}, original_payload=bytes(3 * 2**20)))
    assert pipeline("nop:", "memory_limiter: {limit_mib: 16, spike_limit_mib: 7}").send(request).ok
