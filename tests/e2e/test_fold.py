"""The fold processor."""

import pytest

import otlp
from otlp import Line, Location, Mapping, Profile, Sample

APP = Mapping("/bin/app", 0x1000, 0x9000, 0x100, {"process.executable.build_id.gnu": "ab"})
APP_ANYWHERE = Mapping("/bin/app", attributes=APP.attributes)
FOLDED = {"pprof.location.is_folded": True}
NINE = "a;b;c;d;e;f;g;h;i"


@pytest.mark.parametrize(
    ("settings", "cases"),
    [
        (r"rename: [{pattern: '\d+', replacement: N}]", {"a1b22;c": "aNbN;c"}),
        (r"rename: [{pattern: '(\w+)\.(?<m>\w+)', replacement: '$${m}@$$1$$$$'}]", {"Foo.run": "run@Foo$"}),
        ("rename: [{pattern: a, replacement: b}, {pattern: b, replacement: ''}]", {"xab;y": "x;y"}),
        ("prune: [^m, x]", {"a;m1;b;m2;c": "a;m1", "x;y": "x", "a;b": "a;b"}),
        ("hide: [^h]", {"h;a;h;b;h": "a;b", "h1;h2": "h1"}),
        ("collapse: [{pattern: ^n, name: net}]", {"a;n1;n2;b;n3": "a;net;b;net"}),
        ("collapse: [{pattern: ^n}, {pattern: ^o}]", {"n1;n2;o1;o2;n3": "n1;o1;n3"}),
        (
            "recursion: fold",
            {"a;b;b;b;c": "a;b;c", "a;b;c;b;c;d": "a;b;c;d", "a;b;c;b;d": "a;b;c;b;d", "x;y;y;x;y;z": "x;y;z"},
        ),
        ("recursion: fold", {f"{NINE[2:]};{NINE[2:]}": NINE[2:], f"{NINE};{NINE}": f"{NINE};{NINE}"}),
        ("max_depth: 2", {"a;b;c": "a;b", "a": "a", "": ""}),
        ("rename: [{pattern: old, replacement: m}], prune: [m]", {"a;old;b": "a;m"}),
        ("prune: [p], hide: [p]", {"a;p;b": "a"}),
        ("hide: [h], collapse: [{pattern: n}], recursion: fold, max_depth: 3", {"n1;h;n2;r;h;r;x;y": "n1;r;x"}),
    ],
)
def test_what_becomes_of_a_stack(processing, settings, cases):
    process = processing(f"fold: {{{settings}}}")
    for before, after in cases.items():
        assert otlp.folded(process(otlp.build({before: 7}))) == {after: 7}


def test_renamed_lambdas_become_one_sample(processing):
    process = processing(r"fold: {rename: [{pattern: '\$\$Lambda\$.*\.run', replacement: .lambda}]}")
    written = process(otlp.data("cases/lambdas.otlp"))
    (profile,) = otlp.read(written)
    assert [(sample.names, sample.total) for sample in profile.samples] == [("Main.run;A.lambda;A.work", 5)]
    assert b"0x01" not in written
    otlp.assert_compact(written)


OUTER, MIDDLE, INNER = (Line(name, f"{name}.go", 10, 3, f"_{name}", 5) for name in ("outer", "middle", "inner"))
NO_FILE = Line("jit", line=4)
INLINED = Location((OUTER, MIDDLE, INNER), 0x1234, APP, {"profile.frame.type": "go"})
NAMELESS = Location((), 0x2000, APP)


def alone(line, mapping=APP_ANYWHERE, attributes=None):
    return Location((line,), 0, mapping, INLINED.attributes | (attributes or {}))


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ("granularity: address", [INLINED]),
        ("granularity: line", [alone(each._replace(column=0)) for each in INLINED.lines]),
        ("granularity: function", [alone(each._replace(line=0, column=0)) for each in INLINED.lines]),
        ("granularity: file", [alone(Line(each.file, each.file)) for each in INLINED.lines]),
        ("hide: [middle]", [INLINED._replace(lines=(OUTER, INNER))]),
        (
            "rename: [{pattern: middle, replacement: m}]",
            [
                INLINED._replace(lines=(OUTER,)),
                alone(Line("m", "middle.go"), APP, FOLDED),
                INLINED._replace(lines=(INNER,)),
            ],
        ),
        (
            "collapse: [{pattern: 'middle|inner', name: run}]",
            [INLINED._replace(lines=(OUTER,)), alone(Line("run"), APP, FOLDED)],
        ),
    ],
)
def test_inlined_frames_count_and_nameless_ones_keep_their_address(processing, settings, expected):
    written = processing(f"fold: {{{settings}}}")(otlp.build(Profile([Sample([INLINED, NAMELESS], (1,))])))
    assert otlp.read(written)[0].samples[0].stack == (*expected, NAMELESS)
    otlp.assert_compact(written)


@pytest.mark.parametrize("settings", ["max_depth: 2", "prune: [middle]"])
def test_a_cut_can_fall_inside_a_location(processing, settings):
    written = processing(f"fold: {{{settings}}}")(otlp.build(Profile([Sample([INLINED, NAMELESS], (1,))])))
    assert otlp.read(written)[0].samples[0].stack == (INLINED._replace(lines=(OUTER, MIDDLE)),)


def test_a_frame_without_a_file_keeps_its_name(processing):
    written = processing("fold: {granularity: file}")(otlp.build(Profile([Sample([Location((NO_FILE,), 9)], (1,))])))
    assert otlp.read(written)[0].samples[0].stack == (Location((Line("jit"),)),)


def test_recursion_goes_by_function_and_keeps_the_line_that_leads_on(processing):
    stack = [Location((Line("f", line=line),), address) for line, address in [(1, 10), (1, 10), (2, 20)]]
    written = processing("fold: {recursion: fold}")(otlp.build(Profile([Sample([*stack, NAMELESS, NAMELESS], (1,))])))
    assert otlp.read(written)[0].samples[0].stack == (stack[2], NAMELESS)


def test_small_subtrees_go_to_their_parent_in_each_profile_apart(processing):
    first = {"a;big": 70, "a;wide;x": 5, "a;wide;y": 5, "a;small;z": 9, "tiny;leaf": 1, "": 10}
    written = processing("fold: {min_share: 0.1}")(otlp.build(first, Profile({"a;small;z": 9}, time=1)))
    assert [otlp.folded(otlp.build(profile)) for profile in otlp.read(written)] == [
        {"a;big": 70, "a;wide": 10, "a": 9, "tiny": 1, "": 10},
        {"a;small;z": 9},
    ]


def test_dropping_timestamps_leaves_one_total(processing):
    samples = [Sample("a", (), (1, 2, 3)), Sample("a", (10, 20), (4, 5)), Sample("a", (100,)), Sample("b", (0,))]
    (profile,) = otlp.read(processing("fold: {timestamps: drop}")(otlp.build(Profile(samples))))
    assert [(each.names, each.values, each.timestamps) for each in profile.samples] == [
        ("a", (133,), ()),
        ("b", (0,), ()),
    ]


def test_by_default_equal_locations_are_merged(processing):
    request = otlp.pb.ProfilesData.FromString(otlp.build({"a": 1, "b": 2}))
    request.dictionary.string_table[list(request.dictionary.string_table).index(b"b")] = b"a"
    written = processing("fold:")(request.SerializeToString())
    assert otlp.folded(written) == {"a": 3}
    otlp.assert_compact(written)


def test_a_hidden_name_that_no_stack_uses_goes_too(processing):
    request = otlp.pb.ProfilesData.FromString(otlp.build({"main": 1}))
    request.dictionary.string_table.append(b"secret.function")
    assert b"secret" not in processing("fold: {hide: [^secret]}")(request.SerializeToString())
