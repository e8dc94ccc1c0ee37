"""Go's pprof says the same of a file as of what profcol makes of it."""

import re
import subprocess

import pytest

import otlp
import pprof
from commands import command, inspect, succeed
from pprof import EVERY_FIELD, File, Row, convert

EVERYTHING = ("-nodefraction=0", "-edgefraction=0", "-nodecount=0", "-unit=minimum")
FILES = {name: otlp.data(f"pprof/{name}") for name in pprof.RECORDED} | {"every field": pprof.build(EVERY_FIELD)}


@pytest.fixture(scope="session")
def go_pprof():
    """Runs the tool by its path, which spares `go tool` finding it each time."""
    tool = subprocess.run(["go", "tool", "-n", "pprof"], capture_output=True, text=True, check=True).stdout.strip()

    def run(*arguments):
        result = subprocess.run([tool, "-symbolize=none", *map(str, arguments)], capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return result.stdout

    return run


def traces(text):
    head, *each = re.split(r"-{11}\+-+\n", text)
    return head, sorted(each)


@pytest.mark.parametrize("name", FILES)
def test_a_round_trip_shows_the_same(go_pprof, save, name):
    original, back = save("original", FILES[name]), save("back", convert(convert(FILES[name], "otlp")))
    by_index = [["-top", f"-sample_index={i}"] for i in range(len(inspect(FILES[name])["totals"]))]
    for view in (["-top"], ["-top", "-addresses"], ["-tags"], ["-comments"], *by_index):
        assert go_pprof(*view, *EVERYTHING, back) == go_pprof(*view, *EVERYTHING, original), view

    # With two inputs the tool adds up samples that are alike, as profcol does.
    assert traces(go_pprof("-traces", back, back)) == traces(go_pprof("-traces", original, original))


def test_a_merge_is_that_of_pprof(go_pprof, save):
    first = File({"main;a": 1, "main;b": 2}, time_nanos=9 * 10**17, comments=["first"], main=pprof.PROGRAM)
    second = File({"main;a": 4}, time_nanos=10**18, duration_nanos=3 * 10**9, comments=["second"])
    inputs = [save(f"in-{i}", pprof.build(each)) for i, each in enumerate([first, second])]
    ours = save("ours", succeed("convert", *inputs, "-o", "-"))
    for view in ("-top", "-comments"):
        assert go_pprof(view, ours) == go_pprof(view, *inputs)


@pytest.mark.parametrize(
    "name",
    [
        "workloads/host.otlp",
        "producers/ap45-javac-cpu.otlp",
        "revisions/tour-1.10.otlp",
        "cases/markup.otlp",
    ],
)
def test_otlp_has_its_totals_in_pprof(go_pprof, save, name):
    content = command("convert", otlp.DATA / name, "--to", "pprof", "-o", "-").stdout
    raw = go_pprof("-raw", save("out", content))
    rows = [
        row.split() for row in re.findall(r"^([ \d-]+):", raw[raw.index("Samples:") : raw.index("\nLocations")], re.M)
    ]
    totals = [sum(map(int, column)) for column in zip(*rows, strict=True)]
    expected = otlp.totals(otlp.data(name)) | pprof.TOTALS_WITH_COUNTS.get(name, {})
    assert dict(zip(pprof.read(content).types, totals, strict=True)) == expected


def test_resources_and_zeros_can_be_focused_on(go_pprof, save):
    profiles = [otlp.Profile({f"on_cpu_{cpu}": 1}, resource={"cpu": cpu}) for cpu in (0, 1)]
    top = go_pprof("-top", "-tagfocus=cpu=0", save("out", convert(otlp.build(*profiles))))
    assert "on_cpu_0" in top and "on_cpu_1" not in top


def test_the_tool_opens_with_the_time_that_otlp_has_first(go_pprof, save):
    file = File([Row("main", (1, 10))], ("samples/count", "cpu/nanoseconds"))
    profiles = [each._replace(scope_attributes={}) for each in otlp.read(convert(pprof.build(file), "otlp"))]
    assert "Type: cpu\n" in go_pprof("-top", save("out", convert(otlp.build(*profiles))))


def test_counts_are_in_the_time_that_the_tool_shows(go_pprof, save):
    timed = otlp.Profile({"timed": 10**9}, "cpu/nanoseconds", resource={"pid": 1})
    top = go_pprof("-top", save("out", convert(otlp.build(timed, otlp.Profile({"counted": 200})))))
    assert "Type: cpu\n" in top and "of 3s total" in top


def test_the_tool_opens_an_empty_report(go_pprof, save):
    content = command("convert", "-", "--to", "pprof", "-o", "-", stdin=b"{}").stdout
    assert "of 0 total" in go_pprof("-top", save("out", content))
