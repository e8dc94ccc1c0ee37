"""JFR against the JDK's `jfr` tool and async-profiler's converter, in both directions."""

import gzip
import json
import os
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest

import otlp
from commands import command, inspect, succeed
from otlp import Line, Location, Profile, Sample

MS = 1_000_000
CONVERTER = otlp.ROOT / "build/jfr-converter-4.5.jar"  # scripts/interop fetches it
JDKS = sorted({tool.resolve().parent for tool in [Path(shutil.which("jfr")), *Path("/usr/lib/jvm").glob("*/bin/jfr")]})
every_jdk = pytest.mark.parametrize("jdk", JDKS, ids=lambda folder: folder.parent.name)

JVM = {"profile.frame.type": "jvm"}
ODD_FRAMES = tuple(
    Location((Line(name, system_name=name + descriptor),), attributes=JVM)
    for name, descriptor in [("a.B.c", "([[ILa/B;)V"), ("a.B.d", "(Lopen)V"), ("a.B.e", "([)V"), ("stub", "(?")]
)
EVERY_EVENT = otlp.build(
    Profile([Sample(ODD_FRAMES, (3,), attributes={"thread.name": "main", "thread.id": 2**62}), Sample((), (1,))]),
    Profile({"main;nap": 25 * MS, "main;undo": -1}, "wall/nanoseconds", "wall/nanoseconds"),
    Profile([Sample("main", (4096,), attributes={"profcol.object.class": "byte[]"})], "alloc_space/bytes"),
    Profile({"main": 100}, "malloc/bytes", period=0),
    Profile({"main": 64}, "inuse_space/bytes"),
    Profile({"main": 2}, "inuse_objects/count", period=-1),
    Profile(
        [Sample("main", (7,), attributes={"profcol.lock.kind": kind}) for kind in ("monitor", "park", "native")],
        "delay/nanoseconds",
    ),
)


def run(*arguments, **options):
    result = subprocess.run(arguments, capture_output=True, encoding="utf-8", errors="replace", timeout=300, **options)
    assert result.returncode == 0, result.stdout[-2000:] + result.stderr
    return result.stdout


def summary(jdk, path):
    rows = re.findall(r"^ (\S+) +(\d+) +\d+$", run(jdk / "jfr", "summary", path), re.MULTILINE)
    return Counter({name: int(count) for name, count in rows})


def printed_events(jdk, path, *flags):
    return json.loads(run(jdk / "jfr", "print", "--json", *flags, path))["recording"]["events"]


def converted(path, *flags):
    """The stacks that async-profiler's converter sees, without its marks of frame types."""
    run(JDKS[0] / "java", "-jar", CONVERTER, "-o", "collapsed", "--dot", *flags, path, path.with_suffix(".collapsed"))
    stacks = Counter()
    for line in path.with_suffix(".collapsed").read_text().splitlines():
        frames, _, value = line.rpartition(" ")
        stacks[re.sub(r"_\[.\]", "", frames)] += int(value)
    return stacks


@pytest.fixture
def written(tmp_path):
    def write(content):
        assert command("convert", "-", "-o", tmp_path / "out.jfr", stdin=content).returncode == 0
        return tmp_path / "out.jfr"

    return write


@every_jdk
def test_the_jdk_prints_every_event(jdk, written):
    path = written(EVERY_EVENT)
    text = run(jdk / "jfr", "print", path)
    for line in "a.B.c(int[][], B)", "objectClass = byte[]", "weight = 4.0 kB", 'sampledThread = "main"':
        assert line in text
    counts = Counter(event["type"] for event in printed_events(jdk, path))
    assert counts.items() <= summary(jdk, path).items()
    once = ["ObjectAllocationSample", "JavaMonitorEnter", "ThreadPark", "WallClockSample", "Malloc", "LiveObject"]
    assert {name.partition(".")[2]: count for name, count in counts.items()} == dict.fromkeys(once, 1) | {
        "ActiveSetting": 4,
        "ExecutionSample": 4,
        "NativeLock": 1,
        "Sample": 11,
    }


@every_jdk
def test_the_jdk_prints_types_that_it_has_no_event_for(jdk, written):
    heap = otlp.data("workloads/heap.otlp")
    path, totals = written(heap), Counter()
    for event in printed_events(jdk, path, "--events", "profcol.Sample", "--stack-depth", "1"):
        totals["{name}/{unit}".format_map(event["values"]["sampleType"])] += event["values"]["value"]
    assert totals == inspect(heap)["totals"]
    text = run(jdk / "jfr", "print", written(otlp.build(Profile({"main": 12}, "é 😀/count", "cycles/count", -1))))
    for line in 'unit = "count"', 'periodType = "cycles"', "period = -1", "value = 12":
        assert line in text


@every_jdk
def test_the_jdk_sees_no_own_samples_where_standard_ones_say_it_all(jdk, written):
    assert summary(jdk, written(otlp.data("jfr/ap45-javac-all.jfr.gz")))["profcol.Sample"] == 0


@every_jdk
@pytest.mark.parametrize(
    "name",
    [
        "workloads/service.otlp",
        "jfr/ap45-javac-all.jfr.gz",
        "collapsed/pyspy-ast-diff.collapsed.gz",
        "cases/markup.otlp",
    ],
)
def test_the_jdk_sees_the_samples_and_their_leaves(jdk, written, name):
    path, original = written(otlp.data(name)), inspect(otlp.data(name))
    total = original["totals"]["samples/count"]
    assert summary(jdk, path)["jdk.ExecutionSample"] == total
    assert run(jdk / "jfr", "print", path).count("jdk.ExecutionSample {") == total
    leaves = Counter()
    for event in printed_events(jdk, path, "--events", "jdk.ExecutionSample", "--stack-depth", "1"):
        for frame in event["values"]["stackTrace"]["frames"]:
            holder, leaf = frame["method"]["type"]["name"].replace("/", "."), frame["method"]["name"]
            leaves[f"{holder}.{leaf}" if holder and frame["type"] not in ("Native", "C++", "Kernel") else leaf] += 1
    top = dict(original["top_self"]["samples/count"])
    assert {leaf: leaves[leaf] for leaf in top} == top


@pytest.mark.parametrize("flags", ["--cpu", "--wall", "--alloc --total", "--lock --total"])
def test_the_converter_sees_in_a_copy_what_it_sees_in_the_original(written, save, flags):
    content = gzip.decompress(otlp.data("jfr/ap45-javac-all.jfr.gz"))
    expected = converted(save("original.jfr", content), *flags.split())
    assert expected
    assert converted(written(content), *flags.split()) == expected


@pytest.mark.parametrize(
    ("name", "flags", "column"),
    [
        ("workloads/service.otlp", "--cpu", "samples/count"),
        ("workloads/host.otlp", "--cpu", "samples/count"),
        ("producers/ap45-javac-cpu.otlp", "--cpu", "perf_events/count"),
        ("workloads/heap.otlp", "--alloc --total", "alloc_space/bytes"),
        ("workloads/heap.otlp", "--live --total", "inuse_space/bytes"),
    ],
)
def test_the_converter_has_the_totals_of_other_producers(written, name, flags, column):
    content = otlp.data(name)
    assert converted(written(content), *flags.split()).total() == inspect(content)["totals"][column]


def test_the_converter_reads_every_event(written):
    path = written(EVERY_EVENT)
    assert converted(path, "--cpu") == {"a.B.c;a.B.d;a.B.e;stub": 3}  # it has no line for an empty stack
    assert converted(path, "--wall") == {"main;nap": 3}
    assert converted(path, "--alloc", "--total") == {"main;byte[]": 4096}
    assert converted(path, "--lock", "--total") == {"main": 14}
    assert converted(path, "--nativelock", "--total") == {"main": 7}
    assert converted(path, "--nativemem", "--total") == {"main": 100}


def test_the_converter_sees_the_first_column_and_rounded_fractions(written):
    assert converted(written(b"a 3 50\nb 1 70\n"), "--cpu") == {"a": 3, "b": 1}
    assert converted(written(b"a 30.25\nb 9.875\n"), "--cpu") == {"a": 30, "b": 10}


def test_huge_counts_and_mixed_periods_keep_their_proportions(written):
    huge = converted(written(b"a 3000000000000000\nb 1000000000000000\n"), "--cpu")
    assert 500_000 < huge.total() <= 1_000_002
    assert huge["a"] == pytest.approx(3 * huge["b"], abs=4)
    mixed = otlp.build(Profile({"fast": 10}), Profile({"slow": 10}, period=25 * MS))
    assert converted(written(mixed), "--cpu") == {"fast": 10, "slow": 25}


BUSY_PROGRAM = """
public class Busy {
    static volatile Object kept;

    static void churn() {
        for (int i = 0; i < 1000; i++) kept = java.math.BigInteger.valueOf(i + 2).pow(900).toString();
    }

    public static void main(String[] arguments) {
        for (long end = System.nanoTime() + 1_500_000_000L; System.nanoTime() < end;) churn();
    }
}
"""


@every_jdk
def test_a_fresh_recording_is_read_without_its_secrets(jdk, save, tmp_path):
    path, secrets = tmp_path / "fresh.jfr", ["hunter-in-the-environment", "hunter-in-a-property"]
    recording = f"-XX:StartFlightRecording=settings=profile,filename={path}"
    program = save("Busy.java", BUSY_PROGRAM.encode())
    environment = {"PATH": os.environ["PATH"], "TOKEN": secrets[0]}
    run(jdk / "java", recording, f"-Dpassword={secrets[1]}", program, env=environment)
    assert all(secret.encode() in path.read_bytes() for secret in secrets)

    found = inspect(path.read_bytes())["totals"]
    assert found["samples/count"] == summary(jdk, path)["jdk.ExecutionSample"] > 0
    allocations = printed_events(jdk, path, "--events", "jdk.ObjectAllocationSample", "--stack-depth", "1")
    assert found["alloc_space/bytes"] == sum(event["values"]["weight"] for event in allocations)

    outputs = [succeed("inspect", path), succeed("inspect", "--json", path)]
    for format in "otlp", "json", "jfr", "collapsed", "text", "tree", "flamegraph", "pprof":
        outputs.append(succeed("convert", path, "-o", "-", "--to", format))
    outputs[-1] = gzip.decompress(outputs[-1])
    assert b"Busy.churn" in outputs[2]
    assert not [output for output in outputs if b"hunter" in output]
