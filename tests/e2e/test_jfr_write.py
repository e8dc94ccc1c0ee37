"""Writing JFR, as profcol reads it back. tests/interop has what the JDK and async-profiler make of it."""

from collections import Counter

import pytest

import otlp
from commands import command, fail, inspect, succeed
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
    result = command("convert", "-", "-o", "-", "--to", "jfr", stdin=request)
    assert "alloc_sample_bytes/bytes" in result.stderr
    assert inspect(result.stdout)["totals"] == {"alloc_space/bytes": 120}


def test_types_without_an_event_are_named():
    heap = otlp.data("workloads/heap.otlp")
    result = command("convert", "-", "-o", "-", "--to", "jfr", stdin=heap)
    assert "leaves out alloc_objects/count, inuse_objects/count, for which JFR has no event" in result.stderr
    in_bytes = {name: total for name, total in otlp.totals(heap).items() if name.endswith("/bytes")}
    assert inspect(result.stdout)["totals"] == in_bytes
    assert list(otlp.totals(there_and_back(heap, "--metric", "allocation_bytes"))) == ["alloc_space/bytes"]


def test_nothing_to_write_is_an_error(tmp_path):
    request = otlp.build(Profile({"a": 1}, "goroutine/count"), Profile({"a": 1}, period_type="cycles/count"))
    message = fail("convert", "-", "-o", tmp_path / "out.jfr", stdin=request)
    assert "JFR has no event for goroutine/count, samples/count" in message
    assert not list(tmp_path.iterdir())


def test_a_small_request_that_spells_out_to_gigabytes():
    request = otlp.pb.ProfilesData.FromString(otlp.build({"a": 1}))
    request.dictionary.location_table[1].lines.extend([otlp.pb.Line(function_index=1)] * 20_000)
    request.dictionary.stack_table[1].location_indices.extend([1] * 20_000)
    message = fail("convert", "-", "-o", "-", "--to", "jfr", stdin=request.SerializeToString())
    assert "its stacks spell out to over 1 GiB" in message
