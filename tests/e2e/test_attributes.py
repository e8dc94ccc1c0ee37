"""The attributes and resource processors."""

import hashlib
import struct

import pytest

import otlp
from otlp import Line, Location, Mapping, Profile, Sample, WithUnit


def sha256(content):
    return hashlib.sha256(content).hexdigest()


def types_of(attributes):
    return {key: type(value) for key, value in attributes.items()}


ACTIONS = [
    ("{action: insert, key: a, value: 2}, {action: insert, key: b, value: 2}", {"a": 1}, {"a": 1, "b": 2}),
    ("{action: update, key: a, value: x}, {action: update, key: b, value: x}", {"a": 1}, {"a": "x"}),
    ("{action: upsert, key: a, value: 1.5}, {action: UPSERT, key: b, value: true}", {"a": 1}, {"a": 1.5, "b": True}),
    ("{action: upsert, key: a, value: [1, {b: ''}]}", {}, {"a": [1, {"b": ""}]}),
    ("{action: upsert, key: b, from_attribute: a}, {action: delete, key: a}", {"a": [1]}, {"b": [1]}),
    ("{action: upsert, key: b, from_attribute: missing}", {"b": 1}, {"b": 1}),
    ("{action: insert, key: b, from_attribute: missing, default_value: d}", {}, {"b": "d"}),
    ("{action: insert, key: b, from_attribute: a, default_value: d}", {"a": 1}, {"a": 1, "b": 1}),
    ("{action: delete, key: a, pattern: '^x\\.'}", {"a": 1, "ab": 2, "x.y": 3, "ax.y": 4}, {"ab": 2, "ax.y": 4}),
    (
        "{action: hash, pattern: .}",
        {"s": "bob", "i": -2, "d": 0.5, "b": True, "y": b"\xff", "l": ["a", 1]},
        {
            "s": sha256(b"bob"),
            "i": sha256(struct.pack("<q", -2)),
            "d": sha256(struct.pack("<d", 0.5)),
            "b": sha256(b"\1"),
            "y": sha256(b"\xff"),
            "l": sha256(b'["a",1]'),
        },
    ),
    (
        "{action: extract, key: url, pattern: '^(?P<scheme>\\w+)://(?<host>[^/]+)(?P<path>/.*)?'}",
        {"url": "http://café", "host": "old"},
        {"url": "http://café", "scheme": "http", "host": "café", "path": ""},
    ),
    ("{action: extract, key: a, pattern: '(?P<b>z)'}", {"a": "x"}, {"a": "x"}),
    *(
        (", ".join(f"{{action: convert, key: {key}, converted_type: {to}}}" for key in before), before, after)
        for to, before, after in [
            (
                "int",
                {"a": "-7", "b": 2.9, "c": True, "d": "7x", "e": 1e30},
                {"a": -7, "b": 2, "c": 1, "d": "7x", "e": 1e30},
            ),
            ("double", {"a": "0.25", "b": 2, "c": ""}, {"a": 0.25, "b": 2.0, "c": ""}),
            ("string", {"a": 7, "b": 0.1, "c": False}, {"a": "7", "b": "0.1", "c": "false"}),
        ]
    ),
    (
        "{action: keep, keys: [a], pattern: '^thread\\.'}",
        dict.fromkeys(
            ["a", "b", "thread.id", "pprof.x", "profcol.x", "profile.frame.type", "process.executable.build_id.go"], 1
        ),
        dict.fromkeys(
            ["a", "thread.id", "pprof.x", "profcol.x", "profile.frame.type", "process.executable.build_id.go"], 1
        ),
    ),
]


@pytest.mark.parametrize(("actions", "before", "after"), ACTIONS, ids=[case[0][9:40] for case in ACTIONS])
def test_an_action_does_the_same_to_samples_and_to_resources(processing, actions, before, after):
    process = processing(f"""
        attributes: {{contexts: [sample], actions: [{actions}]}}
        resource: {{attributes: [{actions}]}}
    """)
    (profile,) = otlp.read(process(otlp.build(Profile([Sample("main", (1,), attributes=before)], resource=before))))
    for attributes in (profile.samples[0].attributes, profile.resource):
        assert (attributes, types_of(attributes)) == (after, types_of(after))


def test_a_deleted_secret_is_nowhere_in_the_bytes(processing):
    written = processing("attributes: {actions: [{action: delete, key: token}]}")(otlp.data("cases/secret.otlp"))
    (profile,) = otlp.read(written)
    assert [(sample.total, sample.attributes) for sample in profile.samples] == [(10, {"route": "/pay"})]
    assert b"SECRET" not in written
    otlp.assert_compact(written)


def test_a_secret_that_nothing_refers_to_goes_too(processing):
    request = otlp.pb.ProfilesData.FromString(
        otlp.build(Profile([Sample("main", (1,), attributes={"token": "SECRET"})]))
    )
    request.resource_profiles[0].scope_profiles[0].profiles[0].samples[0].ClearField("attribute_indices")
    process = processing("attributes: {actions: [{action: hash, key: token}]}")
    assert b"SECRET" not in process(request.SerializeToString())


@pytest.mark.parametrize(
    "processor",
    [
        "attributes: {actions: [{action: delete, key: token}]}",
        "attributes: {actions: [{action: hash, pattern: ^tok}]}",
        "resource: {attributes: [{action: delete, pattern: ^tok}]}",
    ],
)
def test_a_key_left_among_the_strings_takes_its_value_along(processing, processor):
    request = otlp.pb.ProfilesData.FromString(otlp.build({"main": 1}))
    request.dictionary.string_table.extend([b"token", b"SECRET"])
    assert b"SECRET" not in processing(processor)(request.SerializeToString())


@pytest.mark.parametrize(
    ("processor", "is_kept"),
    [
        ("attributes: {actions: [{action: insert, key: a, value: b}]}", True),
        ("attributes: {actions: [{action: delete, key: absent}]}", False),
        ("resource: {attributes: [{action: insert, key: a, value: b}]}", True),
        ("resource: {attributes: [{action: delete, key: absent}]}", False),
        ("sample_type: {include: [cpu]}", False),
        ("fold: {hide: [absent]}", False),
    ],
)
def test_the_original_payload_goes_wherever_data_could(processing, processor, is_kept):
    assert (b"RAW" in processing(processor)(otlp.build(Profile({"main": 1}, original_payload=b"RAW")))) == is_kept


def test_processors_that_match_nothing_pass_the_bytes_on(processing):
    process = processing("""
        attributes: {actions: [{action: delete, key: absent}, {action: update, key: absent, value: 1}]}
        resource: {attributes: [{action: upsert, key: service.name, value: checkout}]}
        sample_type: {exclude: [wall]}
        fold: {hide: [^absent$], max_depth: 1000}
    """)
    request = otlp.data("workloads/service.otlp")
    assert process(request) == request


def everywhere(attributes, **profile):
    location = Location((Line("main"),), 1, Mapping("app", attributes=attributes), attributes)
    return Profile([Sample([location], (1,), attributes=attributes)], attributes=attributes, **profile)


def by_context(profile):
    (sample,) = profile.samples
    return [profile.attributes, sample.attributes, sample.stack[0].attributes, sample.stack[0].mapping.attributes]


@pytest.mark.parametrize(
    ("contexts", "expected"),
    [
        ("null", [{"a": 2, "b": 3}, {"a": 2}, {"a": 2}, {"a": 2}]),
        ("[mapping, sample]", [{"a": 1}, {"a": 2}, {"a": 1}, {"a": 2, "b": 3}]),
        ("[location]", [{"a": 1}, {"a": 1}, {"a": 2, "b": 3}, {"a": 1}]),
    ],
)
def test_all_contexts_are_edited_and_the_first_gets_new_keys(processing, contexts, expected):
    actions = "[{action: upsert, key: a, value: 2}, {action: upsert, key: b, value: 3}]"
    written = processing(f"attributes: {{contexts: {contexts}, actions: {actions}}}")(otlp.build(everywhere({"a": 1})))
    assert by_context(*otlp.read(written)) == expected
    otlp.assert_compact(written)


def test_a_copy_keeps_its_unit_and_a_hash_loses_it(processing):
    process = processing("attributes: {actions: [{action: insert, key: b, from_attribute: a}, {action: hash, key: a}]}")
    (profile,) = otlp.read(process(otlp.build(everywhere({"a": WithUnit("x", "By")}))))
    assert by_context(profile) == [{"a": sha256(b"x"), "b": WithUnit("x", "By")}] * 4


@pytest.mark.parametrize(
    ("criteria", "edited"),
    [
        ("include: {match_type: strict, services: [shop, other]}", ["shop"]),
        ("include: {match_type: regexp, services: ['^sh']}", ["shop", "shop-2"]),
        ("exclude: {match_type: strict, services: [shop]}", ["shop-2", "pay"]),
        ("include: {match_type: strict, resources: [{key: zone, value: 1}]}", ["shop", "pay"]),
        ("include: {match_type: strict, resources: [{key: zone}], services: [pay]}", ["pay"]),
        ("include: {match_type: regexp, resources: [{key: zone, value: '^[2-9]'}]}", ["shop-2"]),
        ("include: {match_type: strict, libraries: [{name: go, version: '1'}, {name: jvm}]}", ["shop", "pay"]),
        ("include: {match_type: strict, attributes: [{key: a, value: 1}, {key: missing}]}", []),
        ("include: {match_type: regexp, services: [shop]}, exclude: {match_type: regexp, services: ['2']}", ["shop"]),
    ],
)
def test_criteria_choose_profiles_even_where_they_share_their_stacks(processing, criteria, edited):
    request = otlp.build(
        everywhere({"a": 1}, resource={"service.name": "shop", "zone": 1}, scope=("go", "1")),
        everywhere({"a": 1}, resource={"service.name": "shop-2", "zone": 2}, scope=("go", "2")),
        everywhere({"a": 1}, resource={"service.name": "pay", "zone": 1}, scope=("jvm", "21")),
    )
    profiles = otlp.read(processing(f"attributes: {{{criteria}, actions: [{{action: delete, key: a}}]}}")(request))
    assert len(profiles) == 3
    for profile in profiles:
        assert by_context(profile) == [{} if profile.resource["service.name"] in edited else {"a": 1}] * 4


def test_criteria_choose_single_samples(processing):
    process = processing("""
        attributes:
          include: {match_type: regexp, attributes: [{key: route, value: ^/pay}, {key: region}]}
          actions: [{action: delete, key: user}, {action: insert, key: n, value: 1}]
    """)
    samples = [Sample("main", (1,), attributes={"route": route, "user": "u"}) for route in ("/pay/card", "/home")]
    (profile,) = otlp.read(process(otlp.build(Profile(samples, attributes={"region": "eu"}))))
    assert [sample.attributes for sample in profile.samples] == [
        {"route": "/pay/card", "n": 1},
        {"route": "/home", "user": "u"},
    ]


@pytest.mark.parametrize(
    ("name", "resource", "stack"),
    [("a", {"service.name": "shop"}, "alpha"), ("b", {"host.name": "node-17"}, "beta")],
)
def test_references_in_resources_leave_as_inline_text(processing, name, resource, stack):
    written = processing(None)(otlp.data(f"cases/same-index-{name}.otlp"))
    (profile,) = otlp.read(written)
    assert profile.resource == resource
    assert stack in profile.samples[0].names
    (pair,) = otlp.pb.ProfilesData.FromString(written).resource_profiles[0].resource.attributes
    assert [(pair.key.decode(), pair.value.string_value.decode())] == list(resource.items())


def test_a_pattern_that_runs_away_refuses_the_request_instead_of_letting_it_through(processing):
    process = processing("attributes: {actions: [{action: delete, pattern: '^(a+)+$'}]}")
    reply = process.daemon.send(otlp.build(Profile({"main": 1}, attributes={"a" * 60 + "!": 1})))
    assert reply.status == 400
    assert "processor attributes: matching '^(a+)+$'" in reply.message
