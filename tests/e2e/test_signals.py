"""Traces, metrics and logs, which are relayed."""

import hashlib
import json

import pytest

from daemon import INVALID
from signals import SIGNALS, TRACES, attributes, config, entity, field, resource

SHOP, BANK = {"service.name": "shop"}, {"service.name": "bank", "user": "ann"}
UNKNOWN = field(99, "unknown") + b"\xa0\x06\x81\x00"  # the second is a number in more bytes than it needs
SET_ZONE = {"action": "upsert", "key": "zone", "value": "a"}
DELETE_USER = {"action": "delete", "key": "user"}


@pytest.fixture(params=SIGNALS, ids=lambda signal: signal.name)
def signal(request):
    return request.param


@pytest.fixture
def relaying(profcol, backends):
    """relaying(*actions) is a daemon whose `resource` runs them, and the backend that it sends to."""

    def start(*actions, transport="http"):
        backend = backends(transport)
        exporters = {backend.exporter: backend.settings | {"sending_queue": {"enabled": False}}}
        return profcol(config(exporters, {"resource": {"attributes": actions}} if actions else None)), backend

    return start


@pytest.fixture
def edit(relaying):
    def run(request, *actions):
        daemon, backend = relaying(*actions)
        reply = TRACES.send(daemon, request)
        assert reply.ok, reply.message
        return backend.wait_for_accepted()

    return run


def test_each_signal_arrives_as_it_came_at_its_own_path(relaying, transport):
    daemon, backend = relaying(transport=transport)
    for signal in SIGNALS:
        request = UNKNOWN + signal.request(SHOP, BANK)
        for way_in in ("grpc", "http"):
            assert signal.send(daemon, request, way_in).ok
            path = signal.grpc_method if transport == "grpc" else signal.http_path
            assert (backend.accepted[-1].path, backend.accepted[-1].body) == (path, request)
    assert len(backend.accepted) == 6


def test_json_stays_json_and_grpc_cannot_carry_it(relaying, signal):
    request = signal.json(SHOP)
    daemon, backend = relaying()
    assert signal.send_json(daemon, request).ok
    assert (backend.bodies, backend.accepted[0].headers["content-type"]) == ([request], "application/json")
    reply = signal.send_json(relaying(transport="grpc")[0], request)
    assert reply.status == 415 and "send them as protobuf" in reply.message


def test_nothing_below_the_outermost_message_is_judged(relaying):
    daemon, backend = relaying()
    odd = [
        field(1, b"\xff\xff"),
        field(1, field(2, b"\x12\x7f")),
        field(1, field(1, b"\x07"), field(2, field(2, b"\0"))),
    ]
    odd_json = [b'{"resourceSpans": [7]}', b'{"resource_spans": [{"scopeSpans": {"spans": "\xff"}}]}']
    assert all(TRACES.send(daemon, each).ok for each in odd)
    assert all(TRACES.send_json(daemon, each).ok for each in odd_json)
    assert backend.bodies == odd + odd_json


def test_what_is_no_request_is_refused_and_an_empty_one_goes_no_further(relaying, transport):
    daemon, backend = relaying()
    for request, cause in [(TRACES.request(SHOP)[:-1], "is cut off"), (b"\x08\x01", "wrong wire type")]:
        reply = TRACES.send(daemon, request, transport)
        assert reply.status == INVALID[transport] and cause in reply.message
    for request, cause in [
        (TRACES.json(SHOP)[:-1], "cut off"),
        (b"[]", "must be an object"),
        (b'{"resourceSpans": {}}', "resourceSpans is not a list"),
        (b'{"a":' + b"[" * 5000 + b"]" * 5000 + b"}", "nested too deep"),
    ]:
        reply = TRACES.send_json(daemon, request)
        assert reply.status == 400 and cause in reply.message
    assert TRACES.send(daemon, b"", transport).ok and TRACES.send_json(daemon, b'{"resourceSpans": null}').ok
    assert backend.attempts == []


@pytest.mark.parametrize("encoding", ["protobuf", "json"])
def test_debug_counts_and_then_shows_resources(profcol, encoding):
    daemon = profcol(config({"debug": None, "debug/more": {"verbosity": "normal"}}))
    resources = (SHOP, {"note": "two\nlines"})
    for signal in SIGNALS:
        title = signal.name.title()
        if encoding == "json":
            assert signal.send_json(daemon, signal.json(*resources)).ok
        else:
            assert signal.send(daemon, signal.request(*resources)).ok
        daemon.wait_for_log(rf"\t{title}\t.*{signal.logged}")
        daemon.wait_for_log(rf"\nResource{title} #0 service.name=shop\nResource{title} #1 note=two\\nlines")
    assert daemon.log.count("service.name=shop") == 3


def test_debug_takes_a_resource_that_it_cannot_read(profcol):
    daemon = profcol(config({"debug": {"verbosity": "detailed"}}))
    assert TRACES.send(daemon, field(1, field(1, b"\x0a\x7f"))).ok
    daemon.wait_for_log("The resources cannot be read: resource 0: .* cut off")


def test_resource_edits_each_signal(relaying, signal, transport):
    daemon, backend = relaying({"action": "hash", "key": "user"}, SET_ZONE)
    assert signal.send(daemon, signal.request(SHOP, BANK), transport).ok
    digest = hashlib.sha256(b"ann").hexdigest()
    assert backend.bodies == [signal.request(SHOP | {"zone": "a"}, BANK | {"user": digest, "zone": "a"})]


def test_an_edit_keeps_every_other_byte(edit):
    odd_attribute = field(1, field(2, field(1, b"not \xff UTF-8")), field(1, "odd"), UNKNOWN)
    untouched = field(1, TRACES.scope, resource(SHOP), resource({"second": "part"}))

    def request(values):
        head = resource(values, odd_attribute, b"\x10\x07", UNKNOWN)
        return UNKNOWN + field(1, head, field(2, b"\xff" * 300), UNKNOWN, field(3, "schema")) + untouched + UNKNOWN

    assert edit(request(BANK), DELETE_USER) == request({"service.name": "bank"})


def test_a_resource_that_is_absent_or_in_parts_becomes_one(edit):
    in_parts = field(1, resource(BANK, UNKNOWN), TRACES.scope, resource({"zone": "b", "user": "bob"}))
    assert edit(field(1, TRACES.scope) + in_parts, DELETE_USER, SET_ZONE) == (
        TRACES.request({"zone": "a"}) + field(1, resource({"service.name": "bank", "zone": "a"}, UNKNOWN), TRACES.scope)
    )


def test_entities_do_not_name_deleted_keys(edit):
    before = [entity(["service.name", "user"], []), entity(["service.name"], ["user", "never there"], UNKNOWN)]
    after = entity(["service.name"], ["never there"], UNKNOWN)
    assert edit(field(1, resource(BANK, *before)), DELETE_USER) == field(1, resource({"service.name": "bank"}, after))


@pytest.mark.parametrize(
    "processor",
    [
        {"resource": {"attributes": [DELETE_USER]}},
        {"transform": {"profile_statements": ['delete_key(resource.attributes, "user")']}},
    ],
)
def test_entities_of_profiles_do_not_either(processing, processor):
    def request(*head):
        return field(1, resource(*head), field(2, field(2, field(2, field(4, b"\x01")))))

    before = [entity(["user"], []), entity(["service.name"], ["user"])]
    edited = processing(processor)(request(BANK, *before))
    assert resource({"service.name": "bank"}, entity(["service.name"], [])) in edited


def test_a_resource_that_cannot_be_read_cannot_be_edited(relaying):
    daemon, backend = relaying(DELETE_USER)
    for broken in (field(1, attributes(BANK), b"\x0a\x7f"), b"\x07" + resource(BANK)):
        reply = TRACES.send(daemon, TRACES.request(SHOP) + field(1, broken))
        assert reply.status == 400 and "processor resource: resource 1: " in reply.message
    assert backend.attempts == []


def test_json_passes_an_editor_only_if_it_needs_no_edit(relaying, signal):
    daemon, backend = relaying(DELETE_USER, SET_ZONE)
    as_wanted = SHOP | {"zone": "a"}
    assert signal.send_json(daemon, signal.json(as_wanted)).ok
    for resources in ([SHOP], [as_wanted, as_wanted | {"user": "ann"}]):
        reply = signal.send_json(daemon, signal.json(*resources))
        assert reply.status == 415
        assert "would need editing; send them as protobuf" in json.loads(reply.message)["message"]
    assert backend.bodies == [signal.json(as_wanted)]
