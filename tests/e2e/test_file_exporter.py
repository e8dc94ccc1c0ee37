"""The file exporter's reports, windows, rotation and groups."""

import json
import os
import random
import re
import resource
import signal
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

import otlp
from backends import DECOMPRESS
from commands import inspect, succeed
from daemon import READY, RECEIVER, Daemon, run, wait_until
from otlp import Profile, Sample

STAMP = r"-\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d\.\d{3}"
REPORTS = ["collapsed", "flamegraph", "jfr", "pprof", "text", "tree"]
SERVICE = otlp.data("workloads/service.otlp")
BY_KEY = {"enabled": True, "resource_attribute": "key"}


@pytest.fixture
def out(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out"


@pytest.fixture
def exporter(pipeline, out):
    """Starts a file exporter whose path is in `out`."""

    def start(path, format, env=None, **settings):
        return pipeline({"file": {"path": f"{out.name}/{path}", "format": format} | settings}, env=env)

    return start


def files(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


def backups(folder, stem="data"):
    return [folder / name for name in files(folder) if re.match(re.escape(stem) + STAMP, name)]


def stamp(**age):
    return f"{datetime.now(UTC) - timedelta(**age):-%Y-%m-%dT%H-%M-%S}.000"


def total(paths, format="collapsed"):
    """The stacks of some files, added up."""
    sums = Counter()
    for path in paths:
        if format == "proto":
            for record in otlp.records(path.read_bytes()):
                sums.update(otlp.folded(record))
        else:
            sums.update({stack: int(value) for stack, value in map(str.split, path.read_text().splitlines())})
    return sums


def grouped(*pairs):
    return otlp.build(*(Profile(stacks, resource={"key": key}) for key, stacks in pairs))


def padded(name, size, key="a"):
    return otlp.build(Profile({name: 1}, resource={"key": key}, attributes={"padding": "x" * size}))


def refusal(folder, settings):
    exporter = f"--set=exporters.file={settings}"
    result = run(exporter, "--set=service.pipelines.profiles.exporters=[file]", cwd=folder)
    assert result.returncode == 1
    return result.stderr


@pytest.mark.parametrize(
    ("settings", "error"),
    [
        ("{path: a, format: flamgraph}", 'did you mean "flamegraph"?'),
        ("{path: a, format: otlp}", 'did you mean "proto"?'),
        ("{path: a, format: html}", 'did you mean "flamegraph"?'),
        ("{path: a, compression: gzip}", "Valid: zstd, none\n"),
        ("{path: a, format: text, window: 60}", "must be at least 10ms"),
        ("{path: a, window: 1m}", "only a report has a window"),
        ("{path: a, append: true, rotation: }", "always continues the file"),
        ("{path: a, format: text, append: true}", "a report is always written whole"),
        ("{path: a, format: text, rotation: }", "it needs `window`"),
        ("{path: a, format: text, window: 1m, rotation: {max_megabytes: 1}}", "max_megabytes is for records"),
        ("{path: a, group_by: {enabled: true}}", "exactly one `*`"),
        ("{path: 'a/*/*', group_by: {enabled: true}}", "exactly one `*`"),
        ("{path: 'a/*/../b', group_by: {enabled: true}}", "no name after the `*` may be"),
        ("{path: 'a/*/', group_by: {enabled: true}}", "no name after the `*` may be"),
        (f"{{path: 'a/*{'x' * 200}', group_by: {{enabled: true}}}}", "too long to leave room"),
        ("{path: 'a/*', group_by: {enabled: true, max_reports: 5}}", "max_reports is for reports"),
        ("{path: /dev/null, rotation: }", "needs a regular file"),
    ],
)
def test_what_cannot_apply_is_an_error(tmp_path, settings, error):
    assert error in refusal(tmp_path, settings)
    assert not os.listdir(tmp_path)


@pytest.mark.parametrize(
    ("settings", "suggested"),
    [
        ({"path": "x.html"}, ["flamegraph"]),
        ({"path": "x.pb.gz", "format": None}, ["pprof"]),
        ({"path": "x.TXT.zst"}, ["text"]),
        ({"path": "x.otlp"}, ["proto"]),
        ({"path": "x.html", "format": "json"}, []),
        ({"path": "x.jsonl"}, []),
    ],
)
def test_an_extension_does_not_choose_the_format_but_gets_a_warning(pipeline, tmp_path, settings, suggested):
    daemon = pipeline({"file": settings})
    assert daemon.send(otlp.build({"main": 1})).ok
    assert re.findall(r"its extension suggests `format: (\w+)`", daemon.log) == suggested
    assert "resourceProfiles" in json.loads((tmp_path / settings["path"]).read_text())


# Reports


@pytest.mark.parametrize("format", REPORTS)
def test_a_report_is_what_convert_makes_of_the_same_data(exporter, out, format):
    heap = otlp.data("workloads/heap.otlp")
    daemon = exporter("report", format, metric="allocation_bytes")
    assert daemon.send(SERVICE).ok
    assert daemon.send(heap).ok
    daemon.stop()
    expected = succeed("convert", "-", "-o", "-", "--to", format, "--metric", "allocation_bytes", stdin=heap)
    assert (files(out), (out / "report").read_bytes()) == (["report"], expected)


@pytest.mark.parametrize(
    ("format", "start"),
    [("flamegraph", b"<!doctype"), ("tree", b"<!doctype"), ("pprof", b"\x1f\x8b"), ("collapsed", b""), ("jfr", b"flr")],
)
def test_a_report_starts_as_one_of_no_data(exporter, out, format, start):
    (out / "report").write_text("of an earlier run")
    daemon = exporter("report", format)
    assert (out / "report").read_bytes()[: len(start) or None].lower() == start
    daemon.stop()
    assert "warn" not in daemon.log


def test_a_report_is_compressed_as_a_whole(exporter, out):
    def unpacked():
        return DECOMPRESS["zstd"]((out / "report.zst").read_bytes())

    daemon = exporter("report.zst", "collapsed", compression="zstd")
    assert unpacked() == b""
    assert daemon.send(SERVICE).ok
    daemon.stop()
    assert unpacked() == succeed("convert", "-", "-o", "-", "--to", "collapsed", stdin=SERVICE)
    assert inspect((out / "report.zst").read_bytes())["totals"] == {"samples/count": 9_680_000_000}


@pytest.mark.parametrize("earlier", [[], [3]])
def test_data_that_is_too_large_for_a_report_holds_up_no_other(exporter, out, earlier):
    daemon = exporter("data.jfr", "jfr", flush_interval=0)
    empty = (out / "data.jfr").read_bytes()
    for count in earlier:
        assert daemon.send(otlp.build({"main": count})).ok
        wait_until(lambda: (out / "data.jfr").read_bytes() != empty)
    assert daemon.send(otlp.gigabytes_of_frames()).ok
    daemon.wait_for_log("Dropping data that the report lacks: 1 request")
    assert daemon.send(otlp.build({"main": 7})).ok
    daemon.stop()
    totals = [inspect(path.read_bytes())["totals"] for path in [*backups(out), out / "data.jfr"]]
    assert totals == [{"samples/count": count} for count in [*earlier, 7]]


@pytest.mark.parametrize("window", [0, "1h"])
def test_a_report_stays_locked_when_it_is_replaced(exporter, out, window):
    daemon = exporter("data", "collapsed", flush_interval=0, window=window)
    assert daemon.send(otlp.build({"main": 1})).ok
    wait_until((out / "data").read_text)
    assert "another exporter is writing to data" in refusal(out, "{path: data, format: collapsed}")
    assert (out / "data").read_text() == "main 1\n"


def test_each_change_of_quantity_is_logged_once(exporter, out):
    daemon = exporter("data", "collapsed", flush_interval=0)
    for i, kind in enumerate(["apples/count", "apples/count", "cpu/nanoseconds", "cpu/nanoseconds"]):
        assert daemon.send(otlp.build(Profile({f"f{i}": 5}, kind, "/", 0))).ok
        wait_until(lambda name=f"f{i}": name in (out / "data").read_text())
    daemon.stop()
    assert re.findall(r"out/data ((?:now )?shows [^;\t]*)", daemon.log) == [
        "shows apples in count",
        "now shows CPU time in nanoseconds",
    ]


def test_what_has_not_changed_is_said_once(pipeline, out):
    common = {"window": "10ms", "group_by": BY_KEY}
    daemon = pipeline(
        {
            "file/empty": {"path": "out/*.txt", "format": "text", "metric": "wall"} | common,
            "file/partial": {"path": "out/*.pb.gz", "format": "pprof"} | common,
        }
    )
    for count in range(1, 4):
        assert daemon.send(otlp.build(*(Profile({"main": 1}, f"t{number}/count") for number in range(101)))).ok
        wait_until(lambda count=count: len(backups(out, "%none")) == count)
    daemon.stop()
    assert [daemon.log.count(text) for text in ("Resources without", "report is empty", "100 of 101 types")] == [
        2,
        1,
        1,
    ]


def too_much_to_write():
    """It fits in 30 MiB, but the escapes that a page needs for its name do not."""
    return otlp.build({"\1" * 3_000_000: 1})


@pytest.mark.parametrize("window", [0, "2s"])
def test_a_report_that_never_fits_in_memory_ends_with_its_last_good_file(pipeline, out, window):
    settings = {"path": "out/data.html", "format": "flamegraph", "flush_interval": 0, "window": window}
    daemon = pipeline({"file": settings}, {"memory_limiter": {"limit_mib": 30}})

    def holding(name):
        return [path for path in files(out) if not path.startswith(".") and name in (out / path).read_text()]

    assert daemon.send(otlp.build({"f_before": 1})).ok
    wait_until(lambda: "f_before" in (out / "data.html").read_text())
    assert daemon.send(too_much_to_write()).ok
    daemon.wait_for_log("Writing the report failed")
    assert daemon.send(otlp.build({"f_refused": 1})).status == 503
    daemon.wait_for_log("Dropping data that the report lacks: 1 request with profiles of 20.*memory")
    wait_until(lambda: daemon.send(otlp.build({"f_after": 1})).ok)
    daemon.stop()
    assert daemon.log.count("Writing the report failed") == 1
    assert [len(holding(name)) for name in ("f_before", "f_refused", "f_after")] == [1, 0, 1]
    assert holding("f_before") == [backups(out)[0].name] != holding("f_after")


def test_a_report_that_fails_at_stop_keeps_its_file(pipeline, out):
    settings = {"path": "out/data.html", "format": "flamegraph", "flush_interval": 0}
    daemon = pipeline({"file": settings}, {"memory_limiter": {"limit_mib": 30}})
    assert daemon.send(otlp.build({"f_before": 1})).ok
    wait_until(lambda: "f_before" in (out / "data.html").read_text())
    assert daemon.send(too_much_to_write()).ok
    daemon.stop()
    assert "Dropping data that the report lacks: 1 request" in daemon.log
    assert (files(out), "f_before" in (out / "data.html").read_text()) == (["data.html"], True)


# Windows


def test_each_sample_is_in_exactly_one_window(exporter, out):
    daemon = exporter("data.txt", "collapsed", window="20ms", flush_interval="5ms")
    sent = Counter()
    while len(backups(out)) < 5:
        assert len(sent) < 10_000
        sent[name := f"f{len(sent)}"] = 1
        assert daemon.send(otlp.build({name: 1})).ok
    assert "another exporter" in refusal(out, "{path: data.txt, format: collapsed}")
    daemon.stop()
    assert total(backups(out)) == sent
    assert all(re.fullmatch(rf"data{STAMP}\.txt", name) and (out / name).read_text() for name in files(out))


def test_a_window_without_data_leaves_no_file(exporter, out):
    daemon = exporter("data.html", "flamegraph", window="10ms", metric="wall")
    assert daemon.send(otlp.build({"main": 1})).ok
    daemon.wait_for_log("the report is empty")
    daemon.stop()
    assert files(out) == []


def test_a_restart_closes_the_window_that_a_kill_left_open_and_overwrites_nothing(exporter, out):
    settings = {"path": "data.txt", "format": "collapsed", "window": "1h", "flush_interval": 0}
    config = f"""yaml:
        receivers: {RECEIVER}
        exporters: {{file: {json.dumps(settings)}}}
        service: {{pipelines: {{profiles: {{receivers: [otlp], exporters: [file]}}}}}}
    """
    killed = Daemon(["--config", config], cwd=out)
    try:
        killed.wait_for_log(READY)
        assert killed.send(otlp.build({"killed": 1})).ok
        wait_until((out / "data.txt").read_text)
    finally:
        killed.process.send_signal(signal.SIGKILL)
        killed.process.wait()
    os.utime(out / "data.txt", ns=(0, 1_663_131_734_173_000_000))
    (out / "data-2022-09-14T05-02-14.173.txt").write_text("older 1\n")
    daemon = exporter(**settings)
    assert daemon.send(otlp.build({"stopped": 1})).ok
    daemon.stop()
    assert files(out)[1] == "data-2022-09-14T05-02-14.174.txt"
    assert [(out / name).read_text() for name in files(out)] == ["older 1\n", "killed 1\n", "stopped 1\n"]


def test_a_window_that_cannot_be_closed_is_tried_again(exporter, out):
    daemon = exporter("data.txt", "collapsed", window="50ms", flush_interval="1h")
    assert daemon.send(otlp.build({"a": 1})).ok
    out.rename(away := out.with_name("away"))
    count = 1
    while not re.search("Writing the report failed|Refused a request", daemon.log):
        count += daemon.send(otlp.build({"a": 1})).ok
        assert count < 10_000
    away.rename(out)
    wait_until(lambda: daemon.send(otlp.build({"b": 1})).ok)
    daemon.stop()
    assert total(backups(out)) == {"a": count, "b": 1}


def test_a_last_window_that_cannot_be_closed_keeps_its_file(exporter, out):
    daemon = exporter("data.txt", "collapsed", window="1h", flush_interval=0)
    assert daemon.send(otlp.build({"a": 1})).ok
    wait_until((out / "data.txt").read_text)
    out.rename(away := out.with_name("away"))
    daemon.stop()
    assert "The last window stays open" in daemon.log
    assert (away / "data.txt").read_text() == "a 1\n"


def test_closed_windows_are_pruned_and_keep_a_double_extension(exporter, out):
    old = [f"data{stamp(days=days)}.txt.zst" for days in (3, 2, 1)]
    for name in old:
        (out / name).touch()
    daemon = exporter("data.txt.zst", "text", window="1h", compression="zstd", rotation={"max_backups": 2})
    assert daemon.send(otlp.build({"a": 1})).ok
    daemon.stop()
    kept, new = files(out)
    assert kept == old[-1]
    assert re.fullmatch(rf"data{STAMP}\.txt\.zst", new)


# Rotation


@pytest.mark.parametrize("format", ["proto", "json"])
def test_rotation_never_splits_or_loses_a_record(exporter, out, format):
    sizes = [400_000, 400_000, 400_000, 1_500_000, 10, 10]
    for part in (range(1), range(1, 6)):
        daemon = exporter("data.x", format, rotation={"max_megabytes": 1})
        for i in part:
            assert daemon.send(padded(f"f{i}", sizes[i])).ok
        daemon.stop()
    split = otlp.records if format == "proto" else bytes.splitlines
    found = [split(path.read_bytes()) for path in [*backups(out), out / "data.x"]]
    numbers = [[int(re.search(rb"f(\d)", record)[1]) for record in records] for records in found]
    assert numbers == [[0, 1], [2], [3], [4, 5]]


def test_rotation_is_on_even_if_null_and_sets_aside_what_it_cannot_continue(exporter, out):
    (out / "data").write_bytes(torn := b"\0\0\0\1a\0\0\0\2b")
    daemon = exporter("data", "proto", rotation=None)
    assert daemon.send(request := otlp.build({"main": 1})).ok
    daemon.wait_for_log("Rotating early: .* no whole record at byte 5")
    assert [path.read_bytes() for path in backups(out)] == [torn]
    assert otlp.records((out / "data").read_bytes()) == [request]


@pytest.mark.parametrize(("rotation", "kept"), [({"max_days": 2}, 2), ({"max_backups": 1}, 1), ({"max_backups": 0}, 3)])
def test_pruning_deletes_only_its_own_backups(exporter, out, rotation, kept):
    own = [f"data{stamp(hours=hours)}.json" for hours in (1, 47, 49)]
    old = stamp(days=9)
    others = [f"data{old}.json.gz", f"data{old}.txt", f"data-b{old}.json", f"xdata{old}.json", f"data{old}0.json"]
    for name in own + others:
        (out / name).touch()
    (out / f"data{old}.json").symlink_to(others[0])
    exporter("data.json", "json", rotation=rotation).stop()
    assert files(out) == sorted([*own[:kept], *others, f"data{old}.json", "data.json"])


def test_the_newest_backup_outlives_those_from_the_future(exporter, out):
    (out / f"data{stamp(days=-1)}").touch()
    daemon = exporter("data", "proto", rotation={"max_megabytes": 1, "max_backups": 1})
    for name in "ab":
        assert daemon.send(padded(name, 600_000)).ok
    assert total(backups(out), "proto") == {"a": 1}


@pytest.mark.parametrize(("localtime", "hours"), [(False, 0), (True, 9)])
def test_backups_are_named_in_utc_or_local_time(exporter, out, localtime, hours):
    (out / "data").write_text("a 1\n")
    os.utime(out / "data", (0, 1_663_131_734))
    exporter("data", "collapsed", {"TZ": "JST-9"}, window="1h", rotation={"localtime": localtime}).stop()
    assert files(out) == [f"data-2022-09-14T{5 + hours:02}-02-14.000"]


# Groups


def test_a_group_has_only_its_own_resources_and_strings(exporter, out):
    def profile(key, scope):
        sample = Sample(f"main;{key}_work", (7,), attributes={f"{key}_label": f"{key}_value"})
        return Profile([sample], resource={"key": key}, scope=(scope, ""))

    profiles = [profile("alpha", "1"), profile("beta", "1"), profile("alpha", "2")]
    daemon = exporter("new/*/data", "proto", group_by=BY_KEY)
    assert daemon.send(otlp.build(*profiles)).ok
    for key, other, own in [("alpha", b"beta", profiles[::2]), ("beta", b"alpha", profiles[1:2])]:
        (record,) = otlp.records((out / "new" / key / "data").read_bytes())
        otlp.assert_compact(record)
        assert otlp.read(record) == otlp.read(otlp.build(*own))
        assert other not in record


@pytest.mark.parametrize("format", REPORTS)
def test_each_group_has_a_report_of_its_own(exporter, out, format):
    pairs = [("alpha", {"main;first": 3}), ("beta", {"main;second": 4})]
    daemon = exporter("*", format, group_by=BY_KEY | {"max_open_files": 1})
    assert daemon.send(grouped(*pairs)).ok
    daemon.stop()
    for pair in pairs:
        assert (out / pair[0]).read_bytes() == succeed("convert", "-", "-o", "-", "--to", format, stdin=grouped(pair))


def test_the_groups_of_a_real_host_add_up_to_it(exporter, out):
    host = otlp.data("workloads/host.otlp")
    daemon = exporter("*", "proto", group_by={"enabled": True, "resource_attribute": "process.pid"})
    assert daemon.send(host).ok
    assert len(files(out)) == 120
    assert total(out.iterdir(), "proto") == otlp.folded(host)


NAMES = [
    ("shop", "shop"),
    ("eu/shop", "eu/shop"),
    ("eu//shop", "eu%2F%2Fshop"),
    ("eu/", "eu%2F"),
    ("eu/.a", "eu/%2Ea"),
    ("shop.x/b", "shop.x%2Fb"),
    ("..", "%2E."),
    ("../up", "%2E.%2Fup"),
    ("a/../../up", "a%2F%2E.%2F%2E.%2Fup"),
    ("/shop", "%2Fshop"),
    ("%2Fshop", "%252Fshop"),
    ("a\0b\n\x7f\u2028é", "a%00b%0A%7F%E2%80%A8é"),
    ("shop-2022-09-14T05-02-14.173", "shop-2022-09-14T05-02-14%2E173"),
    ("", "%empty"),
    (None, "%none"),
    ("%none", "%25none"),
    ("42", "42"),
    (42, "%int=42"),
    (True, "%bool=true"),
    (b"\x42", "%bytes=42"),
    (["a"], '%array=["a"]'),
]


@pytest.mark.parametrize("format", ["proto", "collapsed"])
def test_every_value_gets_a_file_of_its_own_in_the_folder(exporter, out, format):
    daemon = exporter("in/*.x", format, group_by=BY_KEY)
    assert daemon.send(grouped(*((value, {f"f{i}": 1}) for i, (value, _) in enumerate(NAMES)))).ok
    daemon.stop()
    found = {name: total([out / name], format) for name in files(out)}
    assert found == {f"in/{name}.x": {f"f{i}": 1} for i, (_, name) in enumerate(NAMES)}


@pytest.mark.parametrize("path", ["*", "*.x", ".*.tmp", "*/a.x", "a*/a"])
def test_random_values_never_meet(exporter, out, path):
    pieces = ["a", "a", ".", "/", "/", ".x", ".tmp", "%", "\0", "é" * 60, "-2022-09-14T05-02-14.173"]
    chance = random.Random(path)
    values = {"".join(chance.choices(pieces, k=chance.randint(1, 5))) for _ in range(500)}
    daemon = exporter(f"in/{path}", "collapsed", window="1h", rotation={"max_backups": 1}, group_by=BY_KEY)
    assert daemon.send(grouped(*((value, {f"f{i}": 1}) for i, value in enumerate(sorted(values))))).ok
    daemon.stop()
    assert os.listdir(out) == ["in"]
    assert all(name.isprintable() for name in files(out))
    assert sorted((out / name).read_text() for name in files(out)) == sorted(f"f{i} 1\n" for i in range(len(values)))


def test_resources_without_the_attribute_are_kept_with_a_warning(exporter, out):
    daemon = exporter("*", "proto", group_by={"enabled": True})
    assert daemon.send(otlp.build({"main": 1})).ok
    daemon.wait_for_log("Resources without fileexporter.path_segment go to out/%none")
    assert total([out / "%none"], "proto") == {"main": 1}


@pytest.mark.parametrize("format", ["proto", "collapsed"])
@pytest.mark.parametrize("obstacle", ["link to a file", "link to a folder", "pipe"])
def test_a_request_that_one_group_refuses_counts_once_when_it_is_retried(exporter, out, format, obstacle):
    (outside := out.with_name("outside")).mkdir()
    (outside / "data").write_text("kept")
    blocked = out / "c" if obstacle == "link to a folder" else out / "c/data"
    blocked.parent.mkdir(exist_ok=True)
    if obstacle == "pipe":
        os.mkfifo(blocked)
    else:
        blocked.symlink_to(outside if obstacle == "link to a folder" else outside / "data")
    daemon = exporter("*/data", format, group_by=BY_KEY | {"max_open_files": 1})
    request = grouped(*((key, {key: 1}) for key in "abc"))
    reply = daemon.send(request)
    assert reply.status == 503
    assert ("needs a regular file" if obstacle == "pipe" else "is a symbolic link") in reply.message
    assert daemon.send(grouped(("a", {"a": 10}))).ok
    blocked.unlink()
    assert daemon.send(request).ok
    daemon.stop()
    assert total(out.glob("*/data"), format) == {"a": 11, "b": 1, "c": 1}
    assert (files(outside), (outside / "data").read_text()) == (["data"], "kept")


def test_a_broken_report_refuses_only_the_requests_with_its_group(exporter, out):
    daemon = exporter("*", "collapsed", group_by=BY_KEY, flush_interval=0)
    assert daemon.send(grouped(("a", {"a": 1}))).ok
    wait_until((out / "a").read_text)
    (out / "a").unlink()
    (out / "a").mkdir()
    assert daemon.send(grouped(("a", {"a": 1}))).ok
    daemon.wait_for_log("Writing the report failed")
    reply = daemon.send(grouped(("b", {"b": 10}), ("a", {"a": 10})))
    assert (reply.status, "cannot open out/a" in reply.message) == (503, True)
    assert daemon.send(grouped(("b", {"b": 1}))).ok
    wait_until((out / "b").read_text)
    (out / "a").rmdir()
    daemon.wait_for_log("out/a is written again")
    assert daemon.send(grouped(("a", {"a": 1}))).ok
    daemon.stop()
    assert total(out.iterdir()) == {"a": 3, "b": 1}


@pytest.mark.parametrize(
    ("format", "settings"),
    [
        *((format, {}) for format in ["json", "proto", *REPORTS]),
        ("json", {"append": True}),
        ("json", {"rotation": None}),
        ("json", {"compression": "zstd"}),
        ("json", {"revision": "1.3"}),
        ("collapsed", {"compression": "zstd"}),
        ("collapsed", {"metric": "wall", "compression": "zstd"}),
        ("pprof", {"metric": "wall"}),
        ("text", {"window": "1h"}),
    ],
)
def test_a_group_takes_over_an_earlier_runs_file_but_nobody_elses(exporter, out, format, settings):
    foreign = {"package": b'{"name": 1}\n', "page": b"<!doctype html>\n", "picture": b"\x89PNG\r\n\x1a\n\0\0"}
    for name, content in foreign.items():
        (out / name).write_bytes(content)
    for _ in range(2):
        daemon = exporter("*", format, group_by=BY_KEY, **settings)
        assert daemon.send(grouped(("own", {"long" * 50_000: 1}))).ok
        for name in foreign:
            reply = daemon.send(grouped((name, {"main": 1})))
            assert (reply.status, f"out/{name} is not what this exporter writes" in reply.message) == (503, True)
        daemon.stop()
    assert {name: (out / name).read_bytes() for name in files(out) if not name.startswith("own")} == foreign


@pytest.mark.parametrize("stack", [[], ["{main}"], ['{"a"', "b"], ["#a"], ["a 1"]])
def test_a_groups_collapsed_file_is_known_again_however_it_starts(exporter, stack):
    for _ in range(2):
        daemon = exporter("*", "collapsed", group_by=BY_KEY)
        assert daemon.send(grouped(("a", [Sample(stack, (7,))]))).ok
        daemon.stop()


def test_a_full_disk_takes_back_the_records_of_every_group(exporter, out):
    daemon = exporter("*", "proto", group_by=BY_KEY)
    assert daemon.send(grouped(("a", {"a": 1}))).ok
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (10_000, 10_000))
    assert daemon.send(grouped(("a", {"a": 1}), ("b", {"b" * 20_000: 1}))).status == 503
    assert total(out.iterdir(), "proto") == {"a": 1}


@pytest.mark.parametrize(("settings", "count"), [({}, 3), ({"append": True}, 6), ({"rotation": None}, 6)])
def test_a_groups_file_is_emptied_once_in_a_run_at_most(exporter, out, settings, count):
    for _ in range(2):
        daemon = exporter("*", "proto", group_by=BY_KEY | {"max_open_files": 2}, **settings)
        for key in "abc" * 3:
            assert daemon.send(grouped((key, {key: 1}))).ok
        descriptors = [os.path.realpath(each) for each in os.scandir(f"/proc/{daemon.process.pid}/fd")]
        assert sum(path.startswith(f"{out}/") for path in descriptors) == 2
        daemon.stop()
    assert [total([out / key], "proto") for key in "abc"] == [{key: count} for key in "abc"]


def test_groups_beyond_max_reports_share_one(exporter, out):
    daemon = exporter("*", "collapsed", group_by=BY_KEY | {"max_reports": 2})
    for _ in range(2):
        assert daemon.send(grouped(*((key, {key: 1}) for key in "abcd"))).ok
    daemon.stop()
    assert {path.name: path.read_text() for path in out.iterdir()} == {
        "a": "a 2\n",
        "b": "b 2\n",
        "%overflow": "c 2\nd 2\n",
    }
    assert "the data for out/c goes to out/%overflow" in daemon.log


def test_a_request_with_too_many_groups_is_refused_whole(exporter, out):
    daemon = exporter("*", "proto", group_by=BY_KEY)
    reply = daemon.send(grouped(*((str(key), {"a": 1}) for key in range(10_001))))
    assert (reply.status, "more than 10000 groups" in reply.message, files(out)) == (413, True, [])


@pytest.mark.parametrize(
    ("format", "settings"),
    [("proto", {"rotation": {"max_megabytes": 1}}), ("collapsed", {"window": "15ms", "flush_interval": "3ms"})],
)
def test_totals_balance_for_each_group_under_concurrent_senders(exporter, out, format, settings):
    chance, sent, requests = random.Random(1), {key: Counter() for key in "abcde"}, []
    for _ in range(120):
        pairs = [(key, {f"{key}{chance.randrange(9)}": chance.randint(1, 99)}) for key in chance.sample("abcde", 3)]
        for key, stacks in pairs:
            sent[key].update(stacks)
        padding = {"padding": "x" * 40_000}
        requests.append(otlp.build(*(Profile(s, resource={"key": key}, attributes=padding) for key, s in pairs)))
    daemon = exporter("*.x", format, group_by=BY_KEY | {"max_open_files": 2}, **settings)
    with ThreadPoolExecutor(4) as senders:
        assert all(reply.ok for reply in senders.map(daemon.send, requests))
    daemon.stop()
    assert {key: total(out.glob(f"{key}*"), format) for key in sent} == sent
    assert len(files(out)) > len(sent)
