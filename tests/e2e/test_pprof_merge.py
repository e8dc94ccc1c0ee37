"""A pprof file made of unlike recordings says, when read back, what they said."""

import pytest

import otlp
import pprof
from commands import command, fail, inspect
from otlp import Profile

SECOND = 10**9
NO_PERIOD = {"period_type": "/", "period": 0}
SPACE = {"period_type": "space/bytes", "period": 512}
WALL = {"period_type": "wall/nanoseconds", "period": 50}

COUNTED = [Profile({"counted": 3}, period=7)]
TIMED = [Profile({"timed": 2}, period=10), Profile({"timed": 21}, "cpu/nanoseconds", period=10)]
COUNTED_AS_TIMED = [Profile({"counted": 5}, period=10)]
CTIMER = [Profile({"ctimer": 4}, "ctimer/milliseconds")]
MICROSECONDS = [Profile({"micro": 6}, "cpu/microseconds")]
WALL_COUNTED = [Profile({"waits": 8}, **WALL)]
WALL_TIMED = [Profile({"sleeps": 9}, "time/seconds", **WALL)]
ALLOCATED = [
    Profile(
        {"go": 64}, "alloc_space/bytes", scope_attributes={"pprof.scope.default_sample_type": "alloc_space"}, **SPACE
    )
]
TLABS = [Profile({"java": 32}, f"alloc_{where}_tlab_bytes/bytes", **NO_PERIOD) for where in ("in_new", "outside")]
UNKNOWN = [Profile({"unknown": 1}, **NO_PERIOD)]


@pytest.fixture
def convert(save):
    """Recordings follow one another, each in a request of its own."""

    def run(recordings, *flags):
        timed = [[each._replace(time=(9 + i) * SECOND) for each in one] for i, one in enumerate(recordings)]
        paths = [save(f"in-{i}", otlp.build(*one)) for i, one in enumerate(timed)]
        result = command("convert", *paths, "-o", "-", *flags)
        assert result.returncode == 0, result.stderr
        return result.stdout

    return run


def stacks(content, metric):
    return pprof.convert(content, "collapsed", "--metric", metric).decode().splitlines()


@pytest.mark.parametrize("is_asked_for", [False, True])
@pytest.mark.parametrize(
    ("metric", "column", "recordings", "total"),
    [
        ("cpu_time", "cpu/nanoseconds", [TIMED, COUNTED], 42),
        ("cpu_time", "cpu/nanoseconds", [TIMED, COUNTED_AS_TIMED, TIMED], 92),
        ("cpu_time", "cpu/nanoseconds", [TIMED, TIMED[1:], COUNTED], 63),
        ("cpu_time", "cpu/nanoseconds", [CTIMER, MICROSECONDS, TIMED], 4_006_021),
        ("cpu_time", "cpu/nanoseconds", [ALLOCATED, WALL_COUNTED, COUNTED, UNKNOWN], 21),
        ("allocation_bytes", "alloc_space/bytes", [TLABS, COUNTED, ALLOCATED], 128),
    ],
)
def test_one_column_has_all_of_a_metric(convert, metric, column, recordings, total, is_asked_for):
    content = convert(recordings, "--to", "pprof", *(["--metric", metric] if is_asked_for else []))
    totals = inspect(content)["totals"]
    assert totals[column] == total
    assert list(totals) == [column] or not is_asked_for
    assert stacks(content, metric) == convert(recordings, "--to", "collapsed", "--metric", metric).decode().splitlines()


def test_a_lone_count_becomes_time_only_for_a_metric(convert):
    assert inspect(convert([COUNTED, COUNTED], "--to", "pprof"))["totals"] == {"samples/count": 6}
    assert inspect(convert([COUNTED], "--to", "pprof", "--metric", "cpu_time"))["totals"] == {"cpu/nanoseconds": 21}


@pytest.mark.parametrize("first", [ALLOCATED, WALL_COUNTED, COUNTED, UNKNOWN])
def test_every_column_keeps_its_kind(convert, first):
    rest = [each for each in (ALLOCATED, WALL_COUNTED, WALL_TIMED, COUNTED, UNKNOWN) if each is not first]
    content = convert([first, *rest], "--to", "pprof")
    assert {kind: stacks(content, kind) for kind in ("cpu_time", "wall", "heap_alloc", "unspecified")} == {
        "cpu_time": ["counted 21"],
        "wall": [f"sleeps {9 * SECOND}", "waits 400"],
        "heap_alloc": ["go 64"],
        "unspecified": ["unknown 1"],
    }
    assert inspect(content)["totals"].items() >= {"cpu_samples/count": 3, "wall_samples/count": 8}.items()


@pytest.mark.parametrize("to", ["collapsed", "pprof", "jfr"])
@pytest.mark.parametrize(
    "change", [{"period": 1}, {"scope": ("", "2")}, {"attributes": {"pprof.profile.comment": ["later"]}}]
)
def test_the_latest_snapshot_counts_whatever_else_changes(convert, to, change):
    earlier = Profile({"f": 100}, "inuse_space/bytes", **SPACE)
    content = convert([[earlier], [earlier._replace(samples={"f": 110}, **change)]], "--to", to)
    assert [line.rpartition(" ")[2] for line in pprof.convert(content, "collapsed").decode().splitlines()] == ["110"]


@pytest.mark.parametrize(
    "text",
    [
        "goroutine profile: total 4\n1 @ 0x43a1 0x46b2\n#\t0x43a0\tmain.main+0x20\t/src/main.go:9\n",
        "threadcreate profile: total 7\n7 @ 0x0\n#\t0x0\n",
        "heap profile: 1: 64 [3: 192] @ heap/1048576\n1: 64 [3: 192] @ 0x43a1\n",
        "--- mutex:\ncycles/second=2400000000\nsampling period=1\n",
        "--- contention:\ncycles/second=2400000000\n",
        "goroutine 1 [running]:\nmain.main()\n\t/src/main.go:9 +0x20\n",
    ],
)
def test_a_go_profile_as_text_is_named(text):
    assert "Go profile as text, which cannot be read; fetch it again without `debug=`" in fail(
        "inspect", "-", stdin=text.encode()
    )
