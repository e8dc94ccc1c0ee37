"""Writing any OTLP as pprof, and merging into one file."""

import json

import pytest

import otlp
import pprof
from commands import TOUR, command, fail, inspect, succeed
from otlp import Line, Location, Mapping, Profile, Sample, WithUnit
from pprof import LIBRARY, PROGRAM, File, convert

SECOND = 10**9
HEAP_TYPES = ("alloc_objects/count", "alloc_space/bytes", "inuse_objects/count", "inuse_space/bytes")


def written(*profiles):
    return pprof.read(convert(otlp.build(*profiles)))


def table(file):
    return [(Sample(row.stack).names, row.labels, *row.values) for row in file.rows]


def shown(file):
    """The type that pprof opens with."""
    return file.default_sample_type or file.types[-1].partition("/")[0]


@pytest.fixture
def merged(save):
    def merge(*contents):
        paths = [save(f"in-{i}", content) for i, content in enumerate(contents)]
        return pprof.read(succeed("convert", *paths, "--to", "pprof", "-o", "-"))

    return merge


@pytest.mark.parametrize("name", ["out.pprof", "out.pb.gz", "out.pprof.gz", "OUT.PB.GZ", "out", "out.gz"])
def test_it_is_gzipped_once_whatever_its_name(tmp_path, name):
    succeed("convert", "-", "-o", tmp_path / name, stdin=pprof.build({"main": 7}))
    assert table(pprof.read((tmp_path / name).read_bytes())) == [("main", {}, 7)]


def test_it_cannot_be_zstd(tmp_path):
    assert "pprof is always gzipped" in fail("convert", "-", "-o", tmp_path / "out.pprof.zst", stdin=TOUR)


@pytest.mark.parametrize(
    "name",
    [
        *(f"workloads/{name}.otlp" for name in ("heap", "service", "host")),
        *(f"producers/{name}.otlp" for name in ("ap41-javac-cpu", "ap45-javac-alloc-threads")),
        *(f"revisions/{name}.otlp" for name in ("tour-1.10", "every-field-1.3")),
    ],
)
def test_totals_are_kept(name):
    file = pprof.read(command("convert", otlp.DATA / name, "--to", "pprof", "-o", "-").stdout)
    totals = {each: sum(row.values[i] for row in file.rows) for i, each in enumerate(file.types)}
    assert totals == inspect(otlp.data(name))["totals"] | pprof.TOTALS_WITH_COUNTS.get(name, {})


def test_markup_stays_text():
    request = otlp.data("cases/markup.otlp")
    assert {names: value for names, _, value in table(pprof.read(convert(request)))} == otlp.folded(request)


def test_columns_are_joined_by_identity():
    ann = {"user": "ann"}
    file = written(
        Profile([Sample("a", (1,)), Sample("b", (2,), attributes=ann), Sample("c", (3,))]),
        Profile([Sample("d", (40,)), Sample("b", (20,), attributes=ann), Sample("b", (5,))], "cpu/nanoseconds"),
    )
    assert table(file) == [("a", {}, 1, 0), ("b", ann, 2, 20), ("c", {}, 3, 0), ("d", {}, 0, 40), ("b", {}, 0, 5)]


def test_events_become_totals_which_saturate():
    samples = [Sample("a", timestamps=(1, 2, 3)), Sample("a", (10, 20), (4, 5)), Sample("b", (2**63 - 1,))]
    file = written(Profile(samples), Profile({"b": 1}, scope=("other", "")))
    assert table(file) == [("a", {}, 33), ("b", {}, 2**63 - 1)]


def test_attributes_of_any_type_become_labels():
    kept = {"text": "a", "size": WithUnit(5, "bytes"), "zero": 0, "empty": "", "none": None, "list": ["a", 1]}
    as_text = {"flag": True, "real": 1.5, "bytes": b"\x01\xff", "map": {"a": [1]}, "nested": [[1], 2.5], "no": []}
    expected = {
        "flag": "true",
        "real": "1.5",
        "bytes": "01ff",
        "map": '{"a":[1]}',
        "nested": ["[1]", "2.5"],
        "no": "[]",
    }
    assert table(written(Profile([Sample("f", (1,), attributes=kept | as_text)]))) == [("f", kept | expected, 1)]


def test_links_become_labels():
    link = (bytes(range(16)), b"\xab" * 8)
    ids = {"trace_id": link[0].hex(), "span_id": link[1].hex()}
    samples = [Sample("f", (1,), link=link), Sample("f", (2,)), Sample("f", (4,), (), {"span_id": "own"}, link)]
    assert table(written(Profile(samples))) == [("f", ids, 1), ("f", {}, 2), ("f", ids | {"span_id": "own"}, 4)]


def test_what_tells_resources_apart_becomes_labels():
    def of(value, **resource):
        return Profile([Sample("f", (value,), attributes={"zone": "own"})], resource={"host": "a"} | resource)

    assert table(written(of(1, pid=1, app="shop"), of(2, pid=2, app="shop"), of(4, zone="b"))) == [
        ("f", {"zone": "own", "pid": 1, "app": "shop"}, 1),
        ("f", {"zone": "own", "pid": 2, "app": "shop"}, 2),
        ("f", {"zone": "own"}, 4),
    ]
    assert table(written(of(1, pid=1))) == [("f", {"zone": "own"}, 1)]


def test_nameless_frames_keep_their_mappings_and_addresses():
    hashed = Mapping("/bin/app", attributes={"process.executable.build_id.htlhash": "abc"})
    stack = (Location(), Location((Line(),), 5), Location((), 6, LIBRARY), Location((), 7, hashed))
    (row,) = written(Profile([Sample(stack, (1,))])).rows
    assert row.stack == (*stack[:3], Location((), 7, hashed._replace(attributes={pprof.BUILD_ID: "abc"})))


def test_the_main_binary_is_that_of_the_process_or_else_no_library():
    other = Mapping("/usr/bin/python3")
    samples = [Sample([Location((), 1, each)], (1,)) for each in (Mapping("[vdso]"), LIBRARY, PROGRAM, other)]
    assert written(Profile(samples)).main == PROGRAM
    assert written(Profile(samples, resource={"process.executable.name": "python3"})).main == other


@pytest.mark.parametrize(
    ("types", "scope_attributes", "expected"),
    [
        (["cpu/nanoseconds", "samples/count"], {}, "cpu"),
        (["samples/count", "cpu/nanoseconds", "alloc_space/bytes"], {}, "cpu"),
        (["delay/nanoseconds", "contentions/count"], {}, "delay"),
        (HEAP_TYPES, {}, "inuse_space"),
        (HEAP_TYPES, {"pprof.scope.default_sample_type": "alloc_space"}, "alloc_space"),
        (HEAP_TYPES, {"pprof.scope.default_sample_type": "gone"}, "inuse_space"),
        *(
            (HEAP_TYPES, {"pprof.scope.sample_type_order": order}, "inuse_space")
            for order in ([1, 0], [0, 0, 1, 2], [0, 1, 2, -1], [0, 1, 2, "3"], 7)
        ),
    ],
)
def test_the_order_of_types_stays_and_the_right_one_is_shown(types, scope_attributes, expected):
    file = written(*(Profile({"f": 1}, each, scope_attributes=scope_attributes) for each in types))
    assert (file.types, shown(file)) == (tuple(types), expected)
    assert file.default_sample_type != "gone"


@pytest.mark.parametrize(
    ("name", "selector", "types"),
    [
        ("heap", "heap", HEAP_TYPES[2:]),
        ("heap", "heap_alloc", HEAP_TYPES[:2]),
        ("allocs-1", "heap", HEAP_TYPES[2:]),
        ("allocs-1", "heap_alloc", HEAP_TYPES[:2]),
        ("heap", "allocation_bytes", ("alloc_space/bytes",)),
        ("cpu", "cpu_time", ("cpu/nanoseconds",)),
        ("cpu", "samples", ("samples/count",)),
    ],
)
def test_some_types_keep_their_order_and_totals(name, selector, types):
    content, totals = pprof.recorded(name), pprof.RECORDED[f"go-http-{name}.pb.gz"]["totals"]
    pipelines = {"profiles": {"processors": ["sample_type"]}}
    config = {"processors": {"sample_type": {"include": [selector]}}, "service": {"pipelines": pipelines}}
    for flags in (["--metric", selector], ["--config", f"yaml:{json.dumps(config)}"]):
        out = command("convert", "-", "-o", "-", *flags, stdin=content).stdout
        file = pprof.read(out)
        assert (file.types, shown(file)) == (types, types[-1].partition("/")[0])
        assert inspect(out)["totals"] == {each: totals[each] for each in types}


def test_counts_of_different_kinds_do_not_add():
    file = written(Profile({"f": 1}, period_type="wall/nanoseconds", period=50), Profile({"f": 2}))
    assert (file.types, shown(file)) == (("wall_samples/count", "samples/count", "wall/nanoseconds"), "samples")
    assert table(file) == [("f", {}, 1, 2, 50)]
    assert (file.period_type, file.period) == ("cpu/nanoseconds", 10_000_000)


def test_counts_of_different_periods_get_a_column_of_time():
    file = written(Profile({"f": 1}, period=10), Profile({"f": 2}, period=30))
    assert (file.types, shown(file)) == (("samples/count", "cpu/nanoseconds"), "cpu")
    assert (file.period, table(file)) == (30, [("f", {}, 3, 70)])


def test_other_counts_of_different_periods_give_a_warning():
    request = otlp.build(*(Profile({"f": 1}, period_type="cycles/count", period=n) for n in (10, 30)))
    result = command("convert", "-", "--to", "pprof", "-o", "-", stdin=request)
    assert "samples/count has samples of another period" in result.stderr
    assert (pprof.read(result.stdout).period, table(pprof.read(result.stdout))) == (30, [("f", {}, 2)])


def test_files_merge_as_in_pprof(merged):
    file = merged(
        pprof.build(File({"a": 1}, time_nanos=900 * SECOND, comments=["both", "first"], drop_frames="x")),
        pprof.build(File({"a": 2}, time_nanos=100 * SECOND, comments=["both", "second"], doc_url="https://a")),
        pprof.build(File({"b": 4}, time_nanos=0)),
    )
    assert sorted(table(file)) == [("a", {}, 3), ("b", {}, 4)]
    assert (file.time_nanos, file.duration_nanos) == (100 * SECOND, 3 * SECOND)
    assert (file.comments, file.drop_frames, file.doc_url) == (("both", "second", "first"), "x", "https://a")


def test_what_was_recorded_together_lasts_as_long_as_one():
    profiles = [Profile({"f": 1}, each, resource={"pid": pid}) for pid in (1, 2) for each in HEAP_TYPES]
    assert written(*profiles, *profiles).duration_nanos == SECOND


def test_files_of_different_types_keep_their_columns(merged):
    file = merged(pprof.recorded("goroutine"), pprof.recorded("heap"))
    assert (file.types, shown(file)) == ((*HEAP_TYPES, "goroutine/count"), "inuse_space")


@pytest.mark.parametrize("attributes", [{"pprof.profile.comment": ["later"]}, {"sequence": 2}])
def test_a_snapshot_replaces_one_with_other_attributes(merged, attributes):
    earlier = Profile({"old": 1}, "inuse_space/bytes", time=1, attributes={"pprof.profile.comment": ["earlier"]})
    later = Profile({"new": 2}, "inuse_space/bytes", time=2, attributes=attributes)
    file = merged(otlp.build(later), otlp.build(earlier))
    assert (table(file), file.time_nanos) == ([("new", {}, 2)], 2)
    assert list(file.comments) == attributes.get("pprof.profile.comment", [])


def test_a_heap_file_replaces_the_live_memory_of_an_allocs_file(merged):
    earlier, later = (pprof.RECORDED[f"go-http-{name}.pb.gz"]["totals"] for name in ("allocs-1", "heap"))
    file = merged(pprof.recorded("allocs-1"), pprof.recorded("heap"))
    assert (file.types, shown(file)) == (HEAP_TYPES, "alloc_space")
    for i, each in enumerate(HEAP_TYPES):
        assert sum(row.values[i] for row in file.rows) == later[each] + earlier[each] * each.startswith("alloc")


def test_no_profiles_give_a_file_that_reads_back():
    result = command("convert", "-", "--to", "pprof", "-o", "-", stdin=b"{}")
    assert (pprof.read(result.stdout).types, inspect(result.stdout)["totals"]) == (
        ("samples/count",),
        {"samples/count": 0},
    )


def test_a_small_request_cannot_stand_for_a_vast_file():
    samples = [Sample("f", (1,), attributes={"n": n}) for n in range(12_000)]
    wide = Profile(samples, resource={"list": list(range(1, 20_000))})
    request = otlp.build(wide, Profile({"f": 1}))
    result = command("convert", "-", "--to", "pprof", "-o", "/dev/null", stdin=request)
    assert "spell out to over 1 GiB" in result.stderr


def test_of_too_many_types_those_of_no_kind_are_left_out():
    profiles = [Profile({f"f{n}": 1}, f"t{n}/count") for n in range(5500)]
    request = otlp.build(*profiles, Profile({"g": 5}, "goroutine/count"), Profile({"c": 7}, "cpu/nanoseconds"))
    result = command("convert", "-", "--to", "pprof", "-o", "-", stdin=request)
    assert "room for 100 of 5502 types, and leaves out the rest, from t98/count on" in result.stderr
    expected = {f"t{n}/count": 1 for n in range(98)} | {"goroutine/count": 5, "cpu/nanoseconds": 7}
    assert inspect(result.stdout)["totals"] == expected


@pytest.mark.parametrize(
    ("scope", "frame", "expected"),
    [("", {}, False), ("", {"profile.frame.type": "native"}, True), ("async-profiler", {}, True)],
)
def test_a_mapping_says_that_it_has_its_names_unless_it_may_be_from_pprof(scope, frame, expected):
    named, mixed = Mapping("libjvm.so"), Mapping("libc.so.6")
    stack = [Location((Line("f"),), 1, each, frame) for each in (named, mixed)] + [Location((), 2, mixed, frame)]
    (row,) = written(Profile([Sample(stack, (1,))], scope=(scope, ""))).rows
    assert ["pprof.mapping.has_functions" in at.mapping.attributes for at in row.stack] == [expected, False, False]


@pytest.mark.parametrize(
    ("starts", "seconds"),
    [([(0, 0), (0, 1), (0, 1)], 2), ([(0, 0), (1, 0), (2, 0)], 1), ([(0, 0), (0, 60), (0, 9)], 3)],
)
def test_the_duration_does_not_depend_on_batching(merged, starts, seconds):
    """Each starts a second's profile at some second, and as many nanoseconds after it as its process's id."""
    a, b, c = (Profile({"f": 1}, time=(9 + at) * SECOND + pid, resource={"pid": pid}) for pid, at in starts)
    batchings = [[(a, b, c)], [(a, b), (c,)], [(c,), (a,), (b,)]]
    (duration,) = {merged(*(otlp.build(*each) for each in requests)).duration_nanos for requests in batchings}
    assert duration == seconds * SECOND + max(pid for pid, _ in starts)
