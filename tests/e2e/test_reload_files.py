"""SIGHUP and files: the file exporter and the otlp_json_file receiver lose nothing, and repeat nothing."""

import os
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

import otlp
from commands import succeed
from daemon import wait_until
from exported import BY_KEY, backups, files, grouped, padded, total

RELOADED = "Reloaded the configuration"
FIRST, SECOND = grouped(("data", {"first": 1})), grouped(("data", {"second": 2}))
BOTH = {"first": 1, "second": 2}
ONE_FILE, GROUPS = {"path": "out/data"}, {"path": "out/*", "group_by": BY_KEY | {"max_open_files": 1}}
PLACES = pytest.mark.parametrize("place", [ONE_FILE, GROUPS], ids=["one file", "groups"])
PROTO, COLLAPSED = {"format": "proto"}, {"format": "collapsed"}


def stacks(*paths):
    """Of files in any format, added up."""
    text = succeed("convert", *paths, "-o", "-", "--to", "collapsed").decode()
    return {stack: int(value) for stack, value in map(str.split, text.splitlines())}


def snapshot(folder):
    return {name: ((folder / name).read_bytes(), (folder / name).stat().st_mtime_ns) for name in files(folder)}


@pytest.fixture
def taken(backends):
    """A receiver that cannot start."""
    return {"otlp/taken": {"protocols": {"http": {"endpoint": f"127.0.0.1:{backends('http').port}"}}}}


@PLACES
@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({}, {}),
        (PROTO, PROTO | {"revision": "1.10", "append": True}),
        (PROTO, PROTO | {"rotation": {}}),
        ({"rotation": {}}, {}),
        ({"compression": "zstd"}, {"compression": "zstd", "compression_params": {"level": 9}}),
        (COLLAPSED | {"flush_interval": "1h"}, COLLAPSED | {"flush_interval": "2h"}),
        ({"format": "pprof", "metric": "samples/*"},) * 2,
        (COLLAPSED | {"window": "1h"}, COLLAPSED),
    ],
)
def test_a_file_goes_on(reloadable, out, place, before, after):
    daemon = reloadable({"file": place | before})
    assert daemon.send(FIRST).ok
    for _ in range(2):
        assert daemon.reload({"file": place | after}) == RELOADED
        assert stacks(out / "data") == {"first": 1}
    assert daemon.send(SECOND).ok
    daemon.stop()
    assert files(out) == ["data"] and stacks(out / "data") == BOTH


def test_a_closed_group_goes_on_and_an_unseen_one_is_emptied(reloadable, out):
    daemon = reloadable({"file": GROUPS | PROTO})
    assert daemon.send(FIRST).ok and daemon.send(grouped(("other", {"other": 1}))).ok
    (out / "stale").write_bytes((out / "other").read_bytes())
    assert daemon.hang_up() == RELOADED
    assert daemon.send(SECOND).ok and daemon.send(grouped(("stale", {"fresh": 1}))).ok
    assert stacks(out / "data") == BOTH and stacks(out / "stale") == {"fresh": 1}


def test_rotation_counts_what_was_written_before(reloadable, out):
    daemon = reloadable({"file": ONE_FILE | PROTO | {"rotation": {"max_megabytes": 1}}})
    for name in "abc":
        assert daemon.send(padded(name, 400_000)).ok
        assert daemon.hang_up() == RELOADED
    assert stacks(*backups(out)) == {"a": 1, "b": 1} and stacks(out / "data") == {"c": 1}


@PLACES
@pytest.mark.parametrize("before", [{}, {"window": "1h"}])
def test_an_open_window_goes_on(reloadable, out, place, before):
    daemon = reloadable({"file": place | COLLAPSED | before})
    assert daemon.send(FIRST).ok
    assert daemon.reload({"file": place | COLLAPSED | {"window": "1h"}}) == RELOADED
    assert daemon.send(SECOND).ok
    daemon.stop()
    (window,) = out.iterdir()
    assert backups(out) == [window] and stacks(window) == BOTH


def test_reloads_do_not_put_off_the_end_of_a_window(reloadable, out):
    daemon = reloadable({"file": ONE_FILE | COLLAPSED | {"window": "1s"}})
    assert daemon.send(FIRST).ok
    wait_until(lambda: daemon.hang_up() == RELOADED and backups(out))
    assert total(backups(out)) == {"first": 1}


@PLACES
@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({}, PROTO),
        ({"append": True}, PROTO | {"append": True}),
        ({"rotation": {}}, {"rotation": {}, "compression": "zstd"}),
        (PROTO, PROTO | {"revision": "1.7"}),
        (PROTO, COLLAPSED),
        (COLLAPSED, {"append": True}),
        (COLLAPSED, {"format": "pprof"}),
        (COLLAPSED, COLLAPSED | {"metric": "samples/count"}),
        (COLLAPSED | {"window": "1h"}, PROTO),
    ],
)
def test_a_file_that_cannot_go_on_is_set_aside(reloadable, out, place, before, after):
    daemon = reloadable({"file": place | before})
    assert daemon.send(FIRST).ok
    assert daemon.reload({"file": place | after}) == daemon.hang_up() == RELOADED
    assert daemon.send(SECOND).ok
    daemon.stop()
    (backup,) = backups(out)
    assert stacks(backup) == {"first": 1} and stacks(out / "data") == {"second": 2}
    assert (f"Set out/data aside as {backup.name}" in daemon.log) == ("window" not in before)


def test_a_report_without_data_leaves_no_backup(reloadable, out):
    daemon = reloadable({"file": ONE_FILE | {"format": "text", "metric": "heap"}})
    assert daemon.send(FIRST).ok
    assert daemon.reload({"file": ONE_FILE | {"format": "text"}}) == RELOADED
    assert files(out) == ["data"]


@pytest.mark.parametrize("format", [PROTO, COLLAPSED])
def test_another_path_starts_afresh_but_another_spelling_does_not(reloadable, out, format):
    (out / "new").write_text("stale 1\n")
    daemon = reloadable({"file": ONE_FILE | format})
    assert daemon.send(FIRST).ok
    assert daemon.reload({"file": {"path": str(out / "data")} | format}) == RELOADED
    assert daemon.send(SECOND).ok
    assert daemon.reload({"file": {"path": "out/new"} | format}) == RELOADED
    assert daemon.send(SECOND).ok
    daemon.stop()
    assert files(out) == ["data", "new"] and stacks(out / "data") == BOTH and stacks(out / "new") == {"second": 2}


@pytest.mark.parametrize("then", [{"nop": None}, {"file": {"path": "out/new"}}])
def test_a_window_that_nothing_goes_on_with_is_closed(reloadable, out, then):
    daemon = reloadable({"file": ONE_FILE | COLLAPSED | {"window": "1h"}})
    assert daemon.send(FIRST).ok
    assert daemon.reload(then) == RELOADED
    assert total(wait_until(lambda: backups(out))) == {"first": 1}


def test_a_report_keeps_what_could_not_be_written(reloadable, out):
    daemon = reloadable({"file": ONE_FILE | COLLAPSED | {"flush_interval": "1h"}})
    (out / ".data.tmp").mkdir()
    assert daemon.send(FIRST).ok
    assert daemon.hang_up() == RELOADED
    daemon.wait_for_log("Writing the report failed")
    (out / ".data.tmp").rmdir()
    wait_until(lambda: total([out / "data"]) == {"first": 1})
    assert "Dropping" not in daemon.log


def test_a_file_that_was_moved_away_is_made_again(reloadable, out):
    daemon = reloadable({"file": ONE_FILE})
    assert daemon.send(FIRST).ok
    (out / "data").rename(out / "moved")
    assert daemon.hang_up() == RELOADED
    assert daemon.send(SECOND).ok
    assert stacks(out / "moved") == {"first": 1} and stacks(out / "data") == {"second": 2}


def test_the_reader_of_a_pipe_sees_no_end(reloadable, out):
    os.mkfifo(out / "data")
    with ThreadPoolExecutor() as pool:
        content = pool.submit((out / "data").read_bytes)
        daemon = reloadable({"file": ONE_FILE | PROTO})
        try:
            assert daemon.send(FIRST).ok and daemon.hang_up() == RELOADED and daemon.send(SECOND).ok
        finally:
            daemon.stop()
    assert list(otlp.records(content.result())) == [FIRST, SECOND]


@PLACES
@pytest.mark.parametrize("settings", [PROTO, COLLAPSED, COLLAPSED | {"window": "1h"}])
def test_a_failed_reload_touches_no_file(reloadable, out, taken, place, settings):
    settings = place | settings | {"flush_interval": "1ms"}
    daemon = reloadable({"file": settings})
    assert daemon.send(FIRST).ok
    wait_until(lambda: files(out) == ["data"] and (out / "data").stat().st_size)
    before = snapshot(out)
    assert "in use" in daemon.reload({"file": place | {"format": "text"}}, receivers=taken)
    assert "in use" in daemon.reload({"nop": None}, receivers=taken)
    assert "cannot open" in daemon.reload({"file": {"path": "missing/data"}})
    assert snapshot(out) == before
    assert daemon.send(SECOND).ok
    daemon.stop()
    (only,) = out.iterdir()
    assert stacks(only) == BOTH


LINE = succeed("convert", "-", "-o", "-", "--to", "json", stdin=otlp.build({"NAME": 1})).strip() + b"\n"


def write_lines(path, *names):
    with path.open("ab") as file:
        file.write(b"".join(LINE.replace(b"NAME", name.encode()) for name in names))


def following(*include, **settings):
    return {"otlp_json_file": {"include": include, "poll_interval": "10ms"} | settings}


def received(backend):
    return [name for body in backend.bodies for name in otlp.folded(body)]


def expect(daemon, backend, *names):
    """These arrive, and by the time of the stop nothing else has."""
    wait_until(lambda: set(names) <= set(received(backend)))
    daemon.stop()
    assert Counter(received(backend)) == Counter(names)


@pytest.fixture
def backend(backends):
    return backends("http")


@pytest.fixture
def onward(backend):
    return {backend.exporter: backend.settings}


@pytest.mark.parametrize("start_at", ["beginning", "end"])
@pytest.mark.parametrize("fails", [False, True])
def test_reading_goes_on_with_what_came_since_the_last_poll(reloadable, out, backend, onward, taken, start_at, fails):
    write_lines(out / "a.json", "a1")
    write_lines(out / "b.json", "b1")
    daemon = reloadable(onward, receivers=following("out/*.json", start_at="beginning", poll_interval="1h"))
    backend.wait_for_accepted(2)
    write_lines(out / "a.json", "a2")
    write_lines(out / "b.json", "b2")
    (out / "b.json").unlink()
    write_lines(out / "c.json", "c1")
    receivers = following("out/*.json", start_at=start_at, max_concurrent_files=2) | (taken if fails else {})
    assert ("in use" if fails else RELOADED) in daemon.reload(onward, receivers=receivers)
    expect(daemon, backend, "a1", "a2", "b1", "b2", "c1")


@pytest.mark.parametrize(("start_at", "old_lines"), [("beginning", ["b1"]), ("end", [])])
def test_changed_patterns(reloadable, out, backend, onward, start_at, old_lines):
    write_lines(out / "b", "b1")
    daemon = reloadable(onward, receivers=following("out/a", "out/kept"))
    write_lines(out / "a", "a1")
    write_lines(out / "kept", "kept1")
    backend.wait_for_accepted(2)
    assert daemon.reload(onward, receivers=following("out/b", str(out / "kept"), start_at=start_at)) == RELOADED
    for name in ["a", "b", "kept"]:
        write_lines(out / name, name + "2")
    expect(daemon, backend, "a1", "kept1", "kept2", "b2", *old_lines)


@pytest.mark.parametrize("order", [list, reversed])
def test_the_patterns_of_a_failed_reload_leave_no_trace(reloadable, out, backend, onward, taken, order):
    write_lines(out / "a", "a0")
    write_lines(out / "b", "b1")
    daemon = reloadable(onward, receivers=following("out/a"))
    write_lines(out / "a", "a1")
    receivers = dict(order((following("out/b", start_at="beginning") | taken).items()))
    assert "in use" in daemon.reload(onward, receivers=receivers)
    write_lines(out / "a", "a2")
    expect(daemon, backend, "a1", "a2")


def test_a_line_that_was_refused_is_sent_after_the_reload(reloadable, out, backend, onward):
    backend.gate.clear()
    write_lines(out / "a", "a1", "a2", "a3")
    receivers = following("out/a", start_at="beginning")
    daemon = reloadable({backend.exporter: backend.settings | {"sending_queue": {"queue_size": 1}}}, {}, receivers)
    daemon.wait_for_log("sending queue is full")
    assert daemon.reload(onward, receivers=receivers) == RELOADED
    backend.gate.set()
    expect(daemon, backend, "a1", "a2", "a3")
    assert "Leaving" not in daemon.log


def test_file_to_file_through_many_reloads(reloadable, tmp_path, out):
    exporters = {"file": ONE_FILE | PROTO, "file/report": {"path": "out/report"} | COLLAPSED}
    daemon = reloadable(exporters, receivers=following("in.json"))
    names, reloaded = [], threading.Event()

    def write():
        while len(names) < 5000 and not reloaded.wait(0.001):
            names.append(f"line{len(names)}")
            write_lines(tmp_path / "in.json", names[-1])

    with ThreadPoolExecutor() as pool:
        writer = pool.submit(write)
        wait_until(lambda: (out / "data").stat().st_size)
        verdicts = {daemon.hang_up() for _ in range(10)}
        reloaded.set()
        writer.result()
    assert verdicts == {RELOADED}
    wait_until(lambda: names[-1].encode() in (out / "data").read_bytes())
    daemon.stop()
    assert [name for each in otlp.records((out / "data").read_bytes()) for name in otlp.folded(each)] == names
    assert total([out / "report"]) == Counter(names)
