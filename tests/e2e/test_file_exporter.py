"""The file exporter's reports, windows and rotation."""

import json
import os
import re
import signal
from collections import Counter

import pytest

import otlp
from backends import DECOMPRESS
from commands import inspect, succeed
from daemon import METRICS_ON_A_FREE_PORT, READY, RECEIVER, Daemon, run, wait_until
from exported import BY_KEY, REPORTS, SERVICE, STAMP, backups, files, padded, stamp, total
from otlp import Profile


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
    killed = Daemon(["--config", config, METRICS_ON_A_FREE_PORT], cwd=out)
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
