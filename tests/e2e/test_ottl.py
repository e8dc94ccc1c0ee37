"""The filter and transform processors on whole requests. test_ottl_cases.py has the language."""

import json
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor

import pytest

import otlp
from daemon import TOO_LARGE, run
from otlp import Line, Location, Mapping, Profile, Sample, WithUnit, pb


def dropping(*conditions, **settings):
    return {"filter": {"profile_conditions": list(conditions)} | settings}


def editing(*statements, **settings):
    return {"transform": {"profile_statements": list(statements)} | settings}


def samples_of(request):
    return [sample for profile in otlp.read(request) for sample in profile.samples]


def test_what_is_dropped_leaves_the_dictionary(processing):
    process = processing(dropping('resource.attributes["team"] == "hidden"', 'profile.sample_type.type == "wall"'))
    kept = Profile({"main;work": 1}, original_payload=b"all of the hidden data")
    out = process(
        otlp.build(kept, Profile({"main;hidden": 2}, "wall/ns"), Profile({"x": 3}, resource={"team": "hidden"}))
    )
    assert otlp.folded(out) == {"main;work": 1}
    assert len(pb.ProfilesData.FromString(out).resource_profiles) == 1
    assert b"hidden" not in out
    otlp.assert_compact(out)
    assert process(otlp.build(Profile({"main": 1}, "wall/ns"))) is None


@pytest.mark.parametrize(
    "processor",
    [
        dropping('profile.sample_type.type == "none"', 'ContainsValue(profilesample.frames, "none")'),
        editing('delete_key(profilesample.attributes, "none")', "set(profile.period, profile.period + 0)"),
        editing('set(resource.cache["a"], 1)'),
        dropping(),
    ],
)
def test_a_request_that_does_not_change_leaves_as_the_bytes_that_came(processing, processor):
    request = otlp.build(Profile([Sample("a;b", (1,), attributes={"k": 1})] * 2))  # compacting would merge the two
    assert processing(processor)(request) == request


@pytest.mark.parametrize("name", ["service", "host"])
def test_so_does_a_workload(processing, name):
    request = otlp.data(f"workloads/{name}.otlp")
    assert processing(dropping('profilesample.attributes["none"] != nil'))(request) == request


@pytest.mark.parametrize("table", ["string", "attribute"])
def test_what_nothing_refers_to_does_not_slip_past(processing, table):
    request = pb.ProfilesData.FromString(otlp.build({"main": 1}))
    if table == "string":
        request.dictionary.string_table.append(b"secret")
    else:
        request.dictionary.attribute_table.add(key_strindex=1, value=pb.AnyValue(string_value=b"secret"))
    out = processing(editing('delete_key(profilesample.attributes, "user")'))(request.SerializeToString())
    assert b"secret" not in out


def test_the_original_payload_can_be_read_before_it_goes(processing):
    process = processing(editing('set(profile.attributes["size"], Len(profile.original_payload))'))
    (profile,) = otlp.read(process(otlp.build(Profile({"a": 1}, original_payload=b"12345"))))
    assert (profile.attributes, profile.original_payload) == ({"size": 5}, b"")


def test_single_samples_are_dropped(processing):
    process = processing(
        dropping(
            'Any(profilesample.frames, (_, name) => HasPrefix(name, "gc.")) and profilesample.values[0] < 5',
            'profilesample.attributes["user"] == "secret" and profile.kind == "cpu"',
        )
    )
    secret = Sample("main", (1,), attributes={"user": "secret"})
    cpu = Profile([Sample("gc.mark;scan", (1,)), Sample("gc.mark;scan", (9,)), secret, Sample("main", (2,))])
    out = process(otlp.build(cpu, Profile({"gc.sweep": 1}, "wall/ns"), Profile([secret], "delay/ns", "/", time=1)))
    assert [(each.type, [(s.names, s.total) for s in each.samples]) for each in otlp.read(out)] == [
        ("samples/count", [("gc.mark;scan", 9), ("main", 2)]),
        ("delay/ns", [("main", 1)]),
    ]
    assert b"gc.sweep" not in out
    otlp.assert_compact(out)


def test_the_total_counts_timestamps_where_there_are_no_values(processing):
    shapes = [((), (1,)), ((), (1, 2)), ((1,), ()), ((1, 1), ()), ((5,), (1,)), ((1, 0), (1, 2))]
    request = otlp.build(Profile([Sample(f"f{i}", *shape) for i, shape in enumerate(shapes)]))
    assert otlp.folded(processing(dropping("profilesample.total < 2"))(request)) == {"f1": 2, "f3": 2, "f4": 5}


def test_frames_start_at_the_leaf_and_include_inlined_calls(processing):
    stack = ("main", Location((Line("outer"), Line("inlined"))), Location((), 0x1234, Mapping("/lib/libc.so.6")))
    process = processing(editing('set(profilesample.attributes["f"], profilesample.frames)'))
    out = process(otlp.build(Profile([Sample(stack, (1,)), Sample((), (1,))])))
    assert [each.attributes["f"] for each in samples_of(out)] == [["libc.so.6+0x1234", "inlined", "outer", "main"], []]


def test_results_on_a_workload_are_those_of_judging_each_sample_alone(processing):
    request = otlp.data("workloads/service.otlp")
    process = processing(
        dropping('Any(profilesample.frames, (_, name) => IsMatch(name, "^runtime\\\\.(gc|malloc)"))')
        | editing(
            'set(profilesample.attributes["at"], Concat([profile.sample_type.type, Len(profilesample.frames)], ":"))'
        )
    )
    expected, found = {}, {}
    for sums, data in ((expected, request), (found, process(request))):
        for profile in otlp.read(data):
            for sample in profile.samples:
                names = [line.name for at in sample.stack for line in at.lines or [Line()]]
                label = f"{profile.type.partition('/')[0]}:{len(names)}"
                if sums is found:
                    assert sample.attributes["at"] == label
                if sums is found or not any(name.startswith(("runtime.gc", "runtime.malloc")) for name in names):
                    sums[label, sample.names] = sums.get((label, sample.names), 0) + sample.total
    assert found == expected
    assert 0 < sum(found.values()) < sum(otlp.totals(request).values())


def test_a_name_is_judged_once_however_many_stacks_have_it(processing):
    """Reading the long name for each stack would take more work than a request of this size is allowed."""
    request = pb.ProfilesData.FromString(otlp.build({f"f{i};long": 1 for i in range(4000)} | {"gc;long": 1}))
    strings = request.dictionary.string_table
    strings[list(strings).index(b"long")] = b"x" * 2**20
    process = processing(dropping('Any(profilesample.frames, (i, name) => IsMatch(name, "^f"))'))
    assert [each.stack[0].lines[0].name for each in samples_of(process(request.SerializeToString()))] == ["gc"]


@pytest.mark.parametrize(
    ("predicate", "kept"),
    [
        ('HasSuffix(name, "0x2")', [1, 4, 5]),
        ('name == "a" and i == 0', [1, 2, 3, 4]),
        ('name == "a" and profilesample.values[0] == 4', [1, 2, 3, 5]),
        ("name == profilesample.frames[0] and name > profilesample.frames[1]", [1, 2, 3, 5]),
        ('Any(profilesample.frames, (_, other) => other < name and other == "a")', [1, 2, 3]),
    ],
)
def test_what_else_a_predicate_reads_tells_frames_of_one_name_apart(processing, predicate, kept):
    one, two = (Location((), address, Mapping("/lib/libc.so.6")) for address in (1, 2))
    stacks = [("z", one), ("z", two), ("z", two, one), ("a", "b"), ("b", "a")]
    process = processing(dropping(f"Any(profilesample.frames, (i, name) => {predicate})"))
    out = process(otlp.build(Profile([Sample(stack, (i,)) for i, stack in enumerate(stacks, 1)])))
    assert sorted(each.total for each in samples_of(out)) == kept


def test_samples_that_are_alike_are_judged_once_unless_chance_or_state_has_a_say(processing):
    request = otlp.build(Profile([Sample("a", (1,))] * 3))
    process = processing(editing("set(profilesample.link_index, Len(profilesample.frames) / 0)"))
    assert process(request) == request
    process.daemon.stop()
    assert process.daemon.log.count("division by zero") == 1

    out = processing(editing('set(profilesample.attributes["id"], UUID())'))(request)
    assert len({sample.attributes["id"] for sample in samples_of(out)}) == 3

    count = ['set(cache["n"], Coalesce([cache["n"], 0]) + 1)', 'set(attributes["n"], cache["n"])']
    process = processing(editing({"context": "profilesample", "shared_cache": True, "statements": count}))
    for _ in range(2):
        assert [sample.attributes["n"] for sample in samples_of(process(request))] == [1, 2, 3]

    out = processing(editing("set(profile.period, profile.period + profilesample.values[0])"))(request)
    assert otlp.read(out)[0].period == Profile().period + 3


def test_units_survive_edits_and_renaming(processing):
    process = processing(
        editing(
            'set(profilesample.attributes["size"], profilesample.attributes["size"] * 2)',
            'replace_all_patterns(profilesample.attributes, "key", "^wait$", "delay")',
            'delete_key(profilesample.attributes, "user")',
        )
    )
    attributes = {"size": WithUnit(4, "bytes"), "wait": WithUnit(7, "ms"), "user": "secret"}
    out = process(otlp.build(Profile([Sample("a", (1,), attributes=attributes | {"user": who}) for who in "xy"])))
    (sample,) = samples_of(out)
    assert (sample.attributes, sample.total) == ({"size": WithUnit(8, "bytes"), "delay": WithUnit(7, "ms")}, 2)
    otlp.assert_compact(out)


PAIRS = Sample("a", (1, 2), (10, 20), link=(b"t" * 16, b"s" * 8))


@pytest.mark.parametrize(
    ("statements", "changes"),
    [
        (["set(values[1], 5)"], {"values": (1, 5)}),
        (["set(values, nil)"], {"values": ()}),
        (["clear(timestamps)", "set(values, [9])"], {"values": (9,), "timestamps": ()}),
        (['set(timestamps[0], timestamps[0] + Duration("1ns"))'], {"timestamps": (11, 20)}),
        (["set(timestamps_unix_nano, [3, 4])"], {"timestamps": (3, 4)}),
        (["set(link_index, 0)"], {"link": None}),
        # Each of these would break the sample, and so is skipped.
        (["set(values, [1])", "append(timestamps_unix_nano, 30)", 'set(values[0], "a")'], {}),
        (["set(values, [])", "set(timestamps, [])"], {"values": ()}),
        (["set(link_index, 2)", "set(link_index, -1)", "set(attribute_indices, [7])", "set(timestamps[0], 1)"], {}),
    ],
)
def test_a_sample_is_edited_and_keeps_a_valid_shape(processing, statements, changes):
    process = processing(editing({"context": "profilesample", "statements": statements}))
    (sample,) = samples_of(process(otlp.build(Profile([PAIRS]))))
    assert sample._replace(stack="a") == PAIRS._replace(**changes)


def test_other_pipelines_keep_their_own_version(profcol, backends):
    edited, untouched = backends("http"), backends("http")
    processors = dropping("profilesample.values[0] == 1") | editing('set(resource.attributes["a"], scope.name)')
    routes = {"profiles": (list(processors), "otlp_http/edited"), "profiles/2": (["fold"], "otlp_http/untouched")}
    daemon = profcol(
        {
            "receivers": {"otlp": {"protocols": {"http": {"endpoint": "127.0.0.1:0"}}}},
            "processors": processors | {"fold": {"max_depth": 1}},
            "exporters": {"otlp_http/edited": edited.settings, "otlp_http/untouched": untouched.settings},
            "service": {
                "workers": 4,
                "pipelines": {
                    name: {"receivers": ["otlp"], "processors": steps, "exporters": [exporter]}
                    for name, (steps, exporter) in routes.items()
                },
            },
        }
    )
    with ThreadPoolExecutor(4) as senders:
        assert all(reply.ok for reply in senders.map(daemon.send, [otlp.build({"a;b": 1, "c": 2})] * 12))
    for backend, stacks, has_key in ((edited, {"c": 2}, True), (untouched, {"a": 1, "c": 2}, False)):
        backend.wait_for_accepted(12)
        for body in backend.bodies:
            assert (otlp.folded(body), "a" in otlp.read(body)[0].resource) == (stacks, has_key)


def test_request_data_by_transport(relay, backends, transport):
    backend = backends("http")
    paths = 'otelcol.client.metadata["X-Team"], otelcol.grpc.metadata["x-team"], otelcol.client.addr'
    wanted = {"include_metadata": True}
    daemon = relay(backend, grpc=wanted, http=wanted, processors=editing(f'set(resource.attributes["a"], [{paths}])'))
    request, teams = otlp.build({"a": 1}), list("abcde") if transport == "grpc" else ["a"]
    if transport == "grpc":
        assert daemon.send_grpc(request, metadata=[("x-team", team) for team in teams]).ok
    else:
        assert daemon.send_http(request, {"X-Team": "a"}).ok
    client, grpc, address = otlp.read(backend.wait_for_accepted())[0].resource["a"]
    assert (client, grpc) == (teams, teams if transport == "grpc" else None)
    assert address.startswith("127.0.0.1:")


def test_what_an_authenticator_found(profcol, backends):
    backend = backends("http")
    http = {"endpoint": "127.0.0.1:0", "auth": {"authenticator": "basicauth"}}
    route = {"receivers": ["otlp"], "processors": ["transform"], "exporters": ["otlp_http"]}
    daemon = profcol(
        {
            "extensions": {"basicauth": {"htpasswd": {"inline": "ann:word"}}},
            "receivers": {"otlp": {"protocols": {"http": http}}},
            "processors": editing(
                "set(resource.attributes, otelcol.client.metadata)",
                'set(resource.attributes["user"], otelcol.client.auth.attributes["username"])',
            ),
            "exporters": {"otlp_http": backend.settings},
            "service": {"extensions": ["basicauth"], "pipelines": {"profiles": route}},
        }
    )
    assert daemon.send_http(otlp.build({"a": 1}), {"Authorization": f"Basic {b64encode(b'ann:word').decode()}"}).ok
    assert otlp.read(backend.wait_for_accepted())[0].resource == {"user": "ann"}


@pytest.mark.parametrize("mode", ["ignore", "silent", "propagate"])
def test_error_modes(relay, backends, mode):
    backend = backends("http")
    statements = [
        'set(profile.period, Int(profile.attributes["token"])) where "hush" != ""',
        "set(profile.duration, 1)",
    ]
    daemon = relay(backend, processors=editing(*statements, error_mode=mode))
    reply = daemon.send(otlp.build(*[Profile({"a": 1}, attributes={"token": "hush"})] * 200))
    message = "statement 1 (line 1): value of set: target of Int: this string is not a whole number"
    if mode == "propagate":
        assert (reply.status, message in reply.message) == (500, True)
    else:
        assert {profile.duration for profile in otlp.read(backend.wait_for_accepted())} == {1}
    daemon.stop()
    assert len(backend.bodies) == (mode != "propagate")
    assert (0 < daemon.log.count(f"Ignoring an error in {message}") < 30) == (mode == "ignore")
    assert "hush" not in daemon.log


@pytest.mark.parametrize(
    ("statements", "complaint"),
    [
        (['set(profile.cache["a"], [profile.cache, profile.cache, profile.cache])'] * 15, "grow"),
        (['set(profile.cache["a"], profile.cache)'] * 40, "nested"),
        (['replace_pattern(scope.name, "", scope.name)'] * 9, "grow"),
        (['set(scope.attributes["a"][9223372036854775807], 1)'], "grow"),
        (['replace_pattern(scope.version, "^(a|aa)+\\\\d", "")'], "limit"),
    ],
)
def test_what_is_too_costly_fails_the_request_in_any_error_mode(relay, backends, statements, complaint):
    daemon = relay(backends("http"), processors=editing(*statements, error_mode="silent"))
    reply = daemon.send(otlp.build(Profile({"a": 1}, scope=("x" * 100, "a" * 60))))
    assert (reply.status, complaint in reply.message) == (TOO_LARGE["http"], True), reply.message


def test_frames_are_not_spelled_out_without_bound(relay, backends):
    daemon = relay(backends("http"), processors=dropping("Len(profilesample.frames) > 1"))
    assert daemon.send(otlp.gigabytes_of_frames()).status == TOO_LARGE["http"]


def test_maps_with_many_keys(processing):
    many = {f"k{i}": WithUnit(i, "ms") if i == 0 else i for i in range(5000)}
    process = processing(editing('replace_all_patterns(profile.attributes, "key", "k", "key.")'))
    (profile,) = otlp.read(process(otlp.build(Profile({"a": 1}, attributes=many))))
    assert profile.attributes == {key.replace("k", "key."): value for key, value in many.items()}


def validate(save, processors, signal="profiles"):
    name = processors.split(":")[0].strip()
    config = f"""receivers: {{nop: }}
exporters: {{nop: }}
service: {{pipelines: {{{signal}: {{receivers: [nop], processors: [{name}], exporters: [nop]}}}}}}
processors:
  {processors}"""
    return run("validate", "--config", save("c.yaml", config.encode()))


def test_validate_names_every_mistake_with_its_place(save):
    result = validate(
        save,
        """transform:
    profile_statements:
      - set(profile.atributes["é"], 1)
      - set(profile.attributes["é"], Sha256("a"))
      - set(profile.kind, "cpu")
      - set(profilesample.frames[0], "a")
      - set(profile.sample, nil)
      - set(resorce.attributes["a"], 1)
      - truncate_all(scope.attributes, 9, utf8safety = true)""",
    )
    assert result.returncode == 1
    for number, message in enumerate(
        [
            '5: unknown path "profile.atributes"; did you mean "profile.attributes"?',
            '30: unknown converter "Sha256"; did you mean "SHA256"?',
            "5: profile.kind is read-only",
            "5: profilesample.frames is read-only",
            "5: profile.sample is read-only here",
            '5: unknown context "resorce"; did you mean "resource"?',
            '48: truncate_all has no parameter "utf8safety"; did you mean "utf8_safe"?',
        ]
    ):
        place = f"c.yaml:{7 + number}: processors.transform.profile_statements[{number}]"
        assert f"{place}: at character {message}" in result.stderr


def test_a_statement_that_others_make_run_for_each_sample_gets_a_warning(save):
    statements = ["set(scope.name, SHA1(scope.name))", 'delete_key(profilesample.attributes, "a")']
    result = validate(save, f"transform: {json.dumps({'profile_statements': statements})}")
    assert (result.returncode, result.stderr.count("runs again for each sample")) == (0, 1)
    assert "profile_statements[0]: runs again" in result.stderr
    groups = [{"statements": [each]} for each in statements]
    assert "runs again" not in validate(save, f"transform: {json.dumps({'profile_statements': groups})}").stderr


def test_a_statement_that_yaml_takes_for_a_map_is_explained(save):
    result = validate(save, 'transform:\n    profile_statements:\n      - set(scope.attributes, {"a": 1})')
    assert "put it in single quotes" in result.stderr


@pytest.mark.parametrize("opening", ["(", "[", "Len(", "scope.attributes[", '{"a":', "not (", "-(", "When(() => "])
def test_nesting_is_bounded(save, opening):
    result = validate(save, f"filter: {json.dumps({'profile_conditions': ['scope.name == 1 or ' + opening * 20000]})}")
    assert "nested more than 32 deep" in result.stderr


def test_long_chains_are_not_nesting(processing):
    condition = " or ".join(["profile.period == 0"] * 3000) + " or " + "+".join("1" * 3000) + " == 3000"
    assert processing(dropping(condition))(otlp.build({"a": 1})) is None


def test_keys_of_other_signals_get_a_warning_and_their_pipelines_an_error(save):
    processor = "transform: {log_statements: ['set(log.body, 1)']}"
    result = validate(save, processor)
    assert (result.returncode, "log_statements: has no effect" in result.stderr) == (0, True)
    assert validate(save, processor, "logs").returncode == 1
