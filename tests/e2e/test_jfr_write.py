"""Writing JFR, as profcol reads it back. tests/interop has what the JDK and async-profiler make of it."""

from collections import Counter

import pytest

import otlp
from commands import fail, inspect, succeed
from otlp import Line, Location, Mapping, Profile, Sample

MS = 1_000_000


def convert(content, to, *flags):
    return succeed("convert", "-", "-o", "-", "--to", to, *flags, stdin=content)


def there_and_back(content, *flags):
    return convert(convert(content, "jfr", *flags), "otlp")


def events(request):
    """Each value with all that is known of it, in no order."""
    return Counter(
        (profile.type, profile.period, repr(sample.stack), frozenset(sample.attributes.items()), value, time)
        for profile in otlp.read(request)
        for sample in profile.samples
        for value, time in zip(sample.values, sample.timestamps or [0] * len(sample.values), strict=True)
    )


@pytest.mark.parametrize(
    "name",
    [
        "workloads/service.otlp",  # counts and nanoseconds
        "workloads/host.otlp",  # timestamps alone
        "workloads/heap.otlp",  # objects beside bytes
        "cases/markup.otlp",
        "jfr/jdk17-javac-multichunk.jfr.gz",
        "collapsed/pyspy-ast-diff.collapsed.gz",
    ],
)
def test_totals_and_stacks_read_back(name):
    original = otlp.data(name)
    written = convert(original, "jfr")
    assert inspect(written)["totals"] == inspect(original)["totals"]
    assert sorted(convert(written, "collapsed").split(b"\n")) == sorted(convert(original, "collapsed").split(b"\n"))


@pytest.mark.parametrize("original", [b"a;b 3 5\nc 0 1\n", b"a;b 2.25\nc 0.001\n"], ids=["two-columns", "fractions"])
def test_collapsed_files_keep_their_types(original):
    assert inspect(convert(original, "jfr"))["totals"] == inspect(original)["totals"]


def test_names_stay_as_they_are():
    jvm = {"profile.frame.type": "jvm"}
    names = ["a.b.C.run", "a/b/C.run", ".hidden", "trailing.", "[I.clone", "int[].clone", "stub", "é.\0\n😀"]
    samples = [Sample((Location((Line(name),), attributes=kind),), (1,)) for name in names for kind in (jvm, {})]
    for original in otlp.build(Profile(samples)), otlp.data("cases/markup.otlp"):
        assert otlp.folded(there_and_back(original)) == otlp.folded(original)


def test_a_recording_by_async_profiler_loses_nothing():
    original = convert(otlp.data("jfr/ap45-javac-all.jfr.gz"), "otlp")
    assert events(there_and_back(original)) == events(original)


def test_frames_of_other_languages_keep_their_lines_and_get_no_type():
    inlined = Location((Line("main.serve", line=7), Line("net/http.(*conn).read", line=90)))
    nameless = Location(address=0x1234, mapping=Mapping("/lib/libc.so.6"))
    [profile] = otlp.read(there_and_back(otlp.build(Profile([Sample((inlined, nameless), (1,))]))))
    assert profile.samples[0].stack == (inlined, Location((Line("libc.so.6+0x1234"),)))


@pytest.mark.parametrize(
    ("name", "totals"),
    [
        ("ap41-javac-cpu.otlp", {"samples/count": 589, "cpu/nanoseconds": 5995247053}),
        ("ap43-javac-cpu-threads.otlp", {"samples/count": 574}),
        ("ap45-javac-alloc-threads.otlp", {"alloc_space/bytes": 63963152}),
    ],
)
def test_async_profilers_types_get_the_usual_names(name, totals):
    assert inspect(convert(otlp.data(f"producers/{name}"), "jfr"))["totals"] == totals


@pytest.mark.parametrize(
    "profiles",
    [
        [Profile({"a": 25 * MS + 1, "b": 1}, "cpu/nanoseconds")],
        [Profile({"a": 3}), Profile({"b": 5}, period=7 * MS)],
        [Profile({"a": 3, "b": -5})],
        [Profile({"a": 10**15, "b": 1}, period=1000)],
        [Profile({"a": 2}), Profile({"a": 20 * MS}, "cpu/nanoseconds"), Profile({"b": 5}, resource={})],
        [Profile({"a": 15 * MS, "b": -1, "c": 2**62}, "wall/nanoseconds", "wall/nanoseconds")],
        [Profile({"a": 7}, "wall/count", "/", 0)],
        [Profile({"a": 2**62, "b": -3}, kind) for kind in ("alloc_space/bytes", "malloc/bytes", "delay/nanoseconds")],
    ],
    ids=["remainder", "periods", "negative", "huge", "counts-beside-time", "wall", "wall-count", "amounts"],
)
def test_values_that_no_standard_sample_can_carry(profiles):
    original = otlp.build(*profiles)
    written = convert(original, "jfr")
    assert len(written) < 10_000_000
    assert inspect(written)["totals"] == otlp.totals(original)
    assert convert(written, "collapsed") == convert(original, "collapsed")


def test_units_become_nanoseconds():
    request = otlp.build(Profile({"a": 3}, "delay/microseconds"), Profile({"a": 2}, "wall/milliseconds"))
    assert otlp.totals(there_and_back(request)) == {"delay/nanoseconds": 3000, "wall/nanoseconds": 2 * MS}


def test_two_estimates_of_allocation_are_not_added():
    types = {"alloc_in_new_tlab_bytes/bytes": 100, "alloc_outside_tlab_bytes/bytes": 20, "alloc_sample_bytes/bytes": 99}
    request = otlp.build(*(Profile({"a": value}, name) for name, value in types.items()))
    written = convert(request, "jfr")
    assert inspect(written)["totals"] == {"alloc_space/bytes": 120, "alloc_sample_bytes/bytes": 99}
    assert convert(written, "collapsed", "--metric", "allocation_bytes") == b"a 120\n"


def test_a_metric_selects_what_is_written():
    written = there_and_back(otlp.data("workloads/heap.otlp"), "--metric", "allocation_bytes")
    assert list(otlp.totals(written)) == ["alloc_space/bytes"]


@pytest.mark.parametrize(
    "name",
    ["goroutine/count", "off_cpu/nanoseconds", "/", 'é "\0\n😀/<b>', "*/count_1e-18", "x" * 70_000 + "/count"],
    ids=["goroutine", "off-cpu", "empty", "markup", "wildcard", "long"],
)
def test_any_type_reads_back_with_its_period(name):
    labels = {"thread.name": "main", "thread.id": 7, "thread.state": "sleeping", "profcol.object.class": "a.B[]"}
    sample = Sample("a;b", (2**63 - 1, -(2**63), 5), timestamps=(10**18, 10**18 + 1, 10**18 + 9), attributes=labels)
    original = otlp.build(Profile([sample], name, "cycles/things", -3))
    copy = there_and_back(original)
    assert events(copy) == events(original)
    assert otlp.read(copy)[0].period_type == "cycles/things"


def test_a_type_without_values_stays():
    request = otlp.build(Profile({}, "delay/nanoseconds"), Profile({"a": 0}, "alloc_space/bytes"))
    assert inspect(convert(request, "jfr"))["totals"] == {"delay/nanoseconds": 0, "alloc_space/bytes": 0}


def columns(*names, **head):
    return [
        Profile({"a": 10**place}, name, **{"period_type": "/", "period": 0} | head) for place, name in enumerate(names)
    ]


GO_HEAP = ("alloc_objects/count", "alloc_space/bytes", "inuse_objects/count", "inuse_space/bytes")
DEFAULT = "pprof.scope.default_sample_type"
RECORDINGS = {
    "heap": (columns(*GO_HEAP, period_type="space/bytes", period=512), "heap heap_alloc allocation_bytes"),
    "stated-default": (columns("objects/count", "space/bytes", scope_attributes={DEFAULT: "space"}), "heap"),
    "default-of-standard-types": (
        columns("alloc_space/bytes", "inuse_space/bytes", scope_attributes={DEFAULT: "inuse_space"}),
        "",
    ),
    "first-type": (columns("delay/nanoseconds", "alloc_space/bytes"), "contention"),
    "renamed-default": (columns("lock_tracer/count", "lock_tracer/nanoseconds"), "contention"),
    "name-taken": (columns("space/bytes", "inuse_space/bytes"), "heap"),
    "two-locks": (columns("lock_tracer/nanoseconds", "native_lock_tracer/nanoseconds"), "contention"),
    "wall-count-first": (columns("sample/count", "wall/nanoseconds"), "wall"),
    "cpu-among-others": (columns("cpu/count", "wall/count", period_type="wall/nanoseconds", period=MS), "cpu wall"),
    "two-recordings": (columns("alloc_space/bytes") + columns("malloc/bytes", resource={}), "allocation_bytes"),
    "two-resources": (columns(*GO_HEAP) + columns(*GO_HEAP, resource={}), "heap allocation_bytes"),
}


@pytest.mark.parametrize(("profiles", "metrics"), RECORDINGS.values(), ids=RECORDINGS)
def test_reports_stay_the_same(profiles, metrics):
    original = otlp.build(*profiles)
    written = convert(convert(original, "jfr"), "jfr")
    assert sum(inspect(written)["totals"].values()) == sum(otlp.totals(original).values())
    for flags in [], *(["--metric", metric] for metric in metrics.split()):
        assert convert(written, "collapsed", *flags) == convert(original, "collapsed", *flags)


def test_a_lock_keeps_its_kind_beside_a_count():
    sample = Sample("a", (5,), attributes={"profcol.lock.kind": "park"})
    request = otlp.build(Profile([sample], "contentions/count"), Profile([sample], "delay/nanoseconds"))
    assert [profile.samples[0].attributes for profile in otlp.read(there_and_back(request))] == [sample.attributes] * 2


def test_a_small_request_that_spells_out_to_gigabytes():
    message = fail("convert", "-", "-o", "-", "--to", "jfr", stdin=otlp.gigabytes_of_frames())
    assert "its stacks spell out to over 1 GiB" in message
