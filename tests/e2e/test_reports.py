"""The text report, and what is in the HTML reports. tests/interop has them in a browser."""

import re
from collections import Counter

import pytest

import otlp
from commands import command, fail, inspect, succeed
from otlp import Line, Location, Mapping, Profile, Sample
from reports import Html, calls, page_data, page_stacks, text_functions, text_heading, text_stacks

PAGES = ["flamegraph", "tree"]
MARKUP_STACKS = {
    "main;</script><script>alert(1)</script>": 1,
    "main;f([u8; 4])": 2,
    r"main;a\u0000b\nc": 3,
    "main;thread 12": 4,
}


def report(request, to, *flags):
    return succeed("convert", "-", "-o", "-", "--to", to, *flags, stdin=request)


def test_text_has_totals_then_stacks_then_functions():
    stacks = {"main;serve;parse": 5, "main;parse": 1, "main;serve": 3, "": 1, "main;idle": 0}
    request = otlp.build(Profile(stacks, resource={"service.name": "shop"}))
    assert report(request, "text", "--metric", "cpu_time").decode() == (
        "--- Execution profile ---\n"
        "Quantity            : CPU time\n"
        "Total               : 100000000 nanoseconds (100.00 ms)\n"
        "Without a stack     : 10000000 nanoseconds (10.00%)\n"
        "Service             : shop\n"
        "Time                : 2026-12-23 04:26:40 UTC, for 1.00 s\n"
        "\n"
        "--- 50000000 nanoseconds (50.00%)\n"
        "  [ 0] parse\n"
        "  [ 1] serve\n"
        "  [ 2] main\n"
        "\n"
        "--- 30000000 nanoseconds (30.00%)\n"
        "  [ 0] serve\n"
        "  [ 1] main\n"
        "\n"
        "--- 10000000 nanoseconds (10.00%)\n"
        "  [ 0] parse\n"
        "  [ 1] main\n"
        "\n"
        "     nanoseconds  percent  top\n"
        "     -----------  -------  ---\n"
        "        60000000   60.00%  parse\n"
        "        30000000   30.00%  serve\n"
    )


@pytest.mark.parametrize("name", ["workloads/compiler.otlp", "workloads/host.otlp", "producers/ap45-javac-cpu.otlp"])
def test_every_report_agrees_with_the_request(name):
    request = otlp.data(name)
    (metric, total), *_ = otlp.totals(request).items()
    stacks, functions = Counter(), Counter()
    for sample in (each for profile in otlp.read(request) if profile.type == metric for each in profile.samples):
        stacks[sample.names] += sample.total
        functions[sample.stack[-1].lines[-1].name] += sample.total

    for page in PAGES:
        html = report(request, page, "--metric", metric)
        assert page_stacks(page_data(html)) == stacks
        assert page_data(html)["total"] == str(total)
        assert len(html) < 2_000_000
    text = report(request, "text", "--metric", metric)
    assert text_heading(text)["Total"] == f"{total} count"
    assert text_functions(text) == sorted(functions.items(), key=lambda each: (-each[1], each[0]))
    assert [value for _, value in text_stacks(text)] == sorted(stacks.values(), reverse=True)[:200]
    assert all(stacks[stack] == value for stack, value in text_stacks(text))
    assert f"the heaviest 200 of {len(stacks)} stacks".encode() in text


@pytest.mark.parametrize(
    ("name", "metric", "quantity", "unit", "column"),
    [
        ("service", None, "CPU time", "nanoseconds", "cpu/nanoseconds"),
        ("service", "cpu_time", "CPU time", "nanoseconds", "cpu/nanoseconds"),
        ("service", "samples", "samples", "count", "samples/count"),
        ("heap", "allocation_bytes", "Allocated memory", "bytes", "alloc_space/bytes"),
        ("heap", "heap", "inuse_space", "bytes", "inuse_space/bytes"),
        ("heap", "alloc_objects/*", "alloc_objects", "count", "alloc_objects/count"),
    ],
)
def test_a_report_names_its_quantity_and_unit(name, metric, quantity, unit, column):
    request, flags = otlp.data(f"workloads/{name}.otlp"), ["--metric", metric] if metric else []
    total = otlp.totals(request)[column]
    heading = text_heading(report(request, "text", *flags))
    assert heading["Quantity"] == quantity
    assert heading["Total"].startswith(f"{total} {unit}")
    data = page_data(report(request, "flamegraph", *flags))
    assert (data["quantity"], data["unit"], data["total"]) == (quantity, unit, str(total))


def test_a_service_is_named_only_if_it_is_the_only_one():
    shop, bank = (Profile({"main": 1}, resource={"service.name": name}) for name in ("shop", "bank"))
    assert "Service" not in text_heading(report(otlp.build(shop, bank, shop), "text"))


def test_losses_rank_by_their_size():
    text = report(otlp.build({"a": 2, "b": -5, "c": -(2**63), "d": 2**63 - 1}), "text", "--metric", "samples")
    assert [name for name, _ in text_functions(text)] == ["c", "d", "b", "a"]


def test_fractional_counts_show_their_decimals():
    request = otlp.build(Profile({"a": 1250, "b": 5}, type="samples/count_1e-2"))
    text = report(request, "text")
    assert text_heading(text)["Total"] == "12.55 count"
    assert re.search(rb"\n +0\.05 +0\.40%  b\n", text)
    assert page_data(report(request, "tree"))["total"] == "12.55"


def test_markup_in_names_stays_text():
    request = otlp.data("cases/markup.otlp")
    assert dict(text_stacks(report(request, "text", "--metric", "samples"))) == MARKUP_STACKS
    for page in PAGES:
        html = report(request, page, "--metric", "samples")
        assert page_stacks(page_data(html)) == MARKUP_STACKS
        assert [tag for tag, _, _ in Html(html).elements].count("script") == 2


def test_markup_in_the_heading_stays_text():
    markup = '<!--<script>"@DATA@"\x1b[2J<'
    request = otlp.build(Profile({"main": 1}, type=f"{markup}/{markup}", resource={"service.name": markup}))
    shown = markup.replace("\x1b", r"\u001b")
    data = page_data(report(request, "flamegraph"))
    assert (data["quantity"], data["unit"], data["service"]) == (shown, shown, shown)
    assert b"\x1b" not in report(request, "text")


@pytest.mark.parametrize(("page", "view"), [("flamegraph", "flame"), ("tree", "tree")])
def test_a_page_refers_to_nothing_else(page, view):
    elements = Html(report(otlp.build({"main": 1}), page)).elements
    references = [value for _, each, _ in elements for key, value in each.items() if key in ("src", "href")]
    assert [each for each in references if not each.startswith("data:")] == []
    assert [each["data-view"] for _, each, _ in elements if "data-view" in each] == [view]


def located(name="f", file="", mapping="", **attributes):
    keys = {"runtime": "profile.frame.type", "mode": "profcol.frame.mode"}
    return Location([Line(name, file)], 0, Mapping(mapping), {keys[key]: value for key, value in attributes.items()})


def test_frames_get_their_types_from_attributes_or_else_from_names():
    cases = [
        (located(runtime="jvm"), "java"),
        (located(runtime="jvm", mode="interpreted"), "interpreted"),
        (located(runtime="jvm", mode="c1"), "c1"),
        (located(runtime="native", mode="cpp"), "cpp"),
        (located("Thread::run", runtime="native"), "cpp"),
        (located("Foo.cold", runtime="native"), "native"),
        (located(runtime="kernel"), "kernel"),
        (located(runtime="cpython"), "script"),
        (located(mapping="[kernel.kallsyms]"), "kernel"),
        (located(file="/src/main.go"), "go"),
        (located("do_syscall_64_[k]"), "kernel"),
        (located("byte[]_[i]"), "inlined"),
        (located("java/util/HashMap.get"), "java"),
        (located("net/http.(*conn).serve"), "go"),
        (located("parse (ast.py:50)"), "script"),
        (located("memcpy.isra.0"), "native"),
    ]
    stack = [location for location, _ in cases] + [Location([Line("outer", "a.go"), Line("inner", "a.go")])]
    data = page_data(report(otlp.build(Profile([Sample(stack, [1])])), "flamegraph"))
    assert [frame_type for _, frame_type, _ in calls(data)[1:]] == [each for _, each in cases] + ["go", "inlined"]


def test_a_call_has_the_type_of_most_of_its_value():
    modes = [("interpreted", 2), ("c1", 6), ("", 3)]
    samples = [Sample([located(runtime="jvm", mode=mode)], [value]) for mode, value in modes]
    assert calls(page_data(report(otlp.build(Profile(samples, period=1)), "tree")))[1:] == [(("f",), "c1", 11)]


def test_a_long_time_is_given_by_its_two_ends():
    first = Profile({"main": 1})
    text = report(otlp.build(first, first._replace(time=first.time + 3600 * 10**9)), "text")
    assert text_heading(text)["Time"] == "2026-12-23 04:26:40 UTC to 2026-12-23 05:26:41 UTC"


CPU = Profile({"spin": 3})
ALLOCATIONS = Profile(
    {"grow": 64},
    "alloc_space/bytes",
    "space/bytes",
    scope_attributes={"pprof.scope.default_sample_type": "alloc_space"},
)


@pytest.mark.parametrize(
    ("profiles", "quantity"),
    [
        ([CPU], "CPU time"),
        ([CPU, ALLOCATIONS], "CPU time"),
        ([ALLOCATIONS, CPU], "Allocated memory"),
        ([Profile({"wait": 1}, "delay/nanoseconds"), ALLOCATIONS], "Allocated memory"),
        ([Profile({"spin": 3}, period_type="/", period=0)], "samples"),
    ],
)
def test_the_default_quantity(profiles, quantity):
    assert text_heading(report(otlp.build(*profiles), "text"))["Quantity"] == quantity


@pytest.mark.parametrize(("clock", "flags"), [("cpu", []), ("cpu", ["--metric", "cpu"]), ("wall", [])])
def test_counts_of_different_periods_are_shown_as_time(clock, flags):
    slow = Profile({"slow": 10}, period_type=f"{clock}/milliseconds", period=100)
    request = otlp.build(slow, slow._replace(samples={"fast": 100}, period=1))
    assert report(request, "collapsed", *flags) == b"fast 100000000\nslow 1000000000\n"
    assert report(request, "collapsed", "--metric", "samples/count") == b"fast 100\nslow 10\n"
    assert report(otlp.build(slow), "collapsed", *flags) == b"slow 10\n"


def test_a_quantity_is_named_after_what_it_shows_and_its_page_says_what_is_left_out():
    counted = Profile({"a": 2}, "inuse_objects/count", "/", resource={"service.name": "old"})
    request = otlp.build(counted, Profile({"a": 64}, "inuse_space/bytes", "/"))
    result = command("convert", "-", "-o", "-", "--to", "tree", "--metric", "heap", stdin=request)
    data = page_data(result.stdout)
    assert (data["quantity"], data["total"], data["unit"]) == ("inuse_space", "64", "bytes")
    assert "leaves out inuse_objects/count" in data["omission"]
    assert data["omission"] in result.stderr


def test_the_types_of_dotnet_have_kinds():
    request = otlp.build(Profile({"a": 1}, "alloc_size/bytes"), Profile({"a": 1}, "lock_time/nanoseconds"))
    assert inspect(request)["kinds"] == {"alloc_size/bytes": ["heap_alloc"], "lock_time/nanoseconds": ["contention"]}


def test_a_metric_that_matches_nothing_gets_the_choices():
    complaint = fail("convert", "-", "-o", "-", "--metric", "cpu-time", stdin=otlp.build(CPU, ALLOCATIONS, CPU))
    assert "choose from samples/count, alloc_space/bytes, or a kind" in complaint


def test_a_service_name_is_given_only_to_what_has_none():
    request = otlp.build(Profile({"a": 1}, resource={"host.name": "x"}), CPU)
    named = otlp.read(report(request, "otlp", "--service", "bank"))
    assert [each.resource for each in named] == [{"service.name": "bank", "host.name": "x"}, {"service.name": "shop"}]
    assert text_heading(report(b"a 1\n", "text", "--service", "bank"))["Service"] == "bank"
    assert "--service must be UTF-8" in fail("convert", "-", "-o", "-", "--service", "caf\udce9")


def test_a_tree_beyond_its_share_of_memory_keeps_the_heavy_stacks_and_every_self_value(pipeline, tmp_path):
    inlined = Location([Line(f"f{number}") for number in range(1000)])
    light = [Sample(["light", *[inlined] * 1000, f"leaf{number}"], [1]) for number in range(2)]
    exporters = {"file": {"path": str(tmp_path / "report.txt"), "format": "text"}}
    daemon = pipeline(exporters, "memory_limiter: {check_interval: 1s, limit_mib: 40}")
    assert daemon.send(otlp.build(Profile([*light, Sample("main;serve;work", [5])], period=1))).ok
    daemon.stop()
    text = (tmp_path / "report.txt").read_bytes()
    assert text_functions(text) == [("work", 5), ("leaf0", 1), ("leaf1", 1)]
    heavy, *cut = [stack for stack, _ in text_stacks(text)]
    assert heavy == "main;serve;work"
    assert [re.sub(r"f\d+;", "", stack) for stack in cut] == ["light;[shortened];leaf0", "light;[shortened];leaf1"]
