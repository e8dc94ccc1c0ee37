"""Traces, metrics and logs through the real Collector and through profcol, under one config."""

import pytest

import otlp
from signals import SIGNALS, TRACES, config, contents, field, resource

SHOP = {"service.name": "shop", "user": "ann"}


@pytest.fixture
def both(collector, profcol, backends):
    """both(*actions) is the Collector and then profcol, each with its backend."""

    def start_each(*actions):
        for start in (collector, profcol):
            backend = backends("http")
            exporters = {backend.exporter: backend.settings | {"sending_queue": {"enabled": False}}, "debug": None}
            processors = {"resource": {"attributes": actions}} if actions else None
            yield start(config(exporters, processors, include_metadata=True)), backend

    return lambda *actions: list(start_each(*actions))


def test_both_count_and_edit_alike(both):
    actions = [
        {"action": "delete", "key": "user"},
        {"action": "upsert", "key": "tenant", "from_context": "metadata.X-Tenant"},
        {"action": "upsert", "key": "bare", "from_context": "x-tenant"},
        {"action": "insert", "key": "from", "from_context": "client.address"},
        {"action": "insert", "key": "who", "from_context": "auth.username", "default_value": "nobody"},
    ]
    edited = {"service.name": "shop", "tenant": "a;b", "bare": "a;b", "from": "127.0.0.1", "who": "nobody"}
    for daemon, backend in both(*actions):
        for signal in SIGNALS:
            headers = [("x-tenant", "a"), ("x-tenant", "b")]
            assert daemon.send_grpc(signal.request(SHOP, SHOP), signal.grpc_method, metadata=headers).ok
            heads = [head for group in contents(backend.bodies[-1], 1) for head in contents(group, 1)]
            assert [list(otlp.pb.Resource.FromString(head).attributes) for head in heads] == [
                otlp.key_values(edited)
            ] * 2
            daemon.wait_for_log(signal.logged)


def test_only_profcol_passes_on_what_it_does_not_know(both):
    unknown = field(99, "unknown")
    (theirs, their_backend), (ours, our_backend) = both()
    for daemon in (theirs, ours):
        assert TRACES.send(daemon, field(1, resource(SHOP), TRACES.scope, unknown)).ok
    assert unknown not in their_backend.bodies[0] and unknown in our_backend.bodies[0]

    without_spans, malformed = field(1, resource(SHOP)), field(1, field(2, field(2, b"\x0a\x7f")))
    assert [TRACES.send(daemon, without_spans).status for daemon in (theirs, ours)] == [200, 200]
    assert [TRACES.send(daemon, malformed).status for daemon in (theirs, ours)] == [400, 200]
    assert (their_backend.bodies[1:], our_backend.bodies[1:]) == ([], [without_spans, malformed])


def test_only_the_collector_edits_around_a_reference_to_no_table(both):
    request = field(1, resource(SHOP, field(1, b"\x18\x05")), TRACES.scope)
    assert [TRACES.send(daemon, request).status for daemon, _ in both({"action": "delete", "key": "user"})] == [
        200,
        400,
    ]
