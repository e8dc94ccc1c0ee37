"""The otlp_json_file receiver. Each line carries a number as its one value, and tests look at which numbers arrive."""

import ctypes
import itertools
import json
import os
import random
import resource
import shutil
import time
from pathlib import Path

import pytest

import otlp
from daemon import QUICK_RETRIES, run, wait_until

REVISIONS = ["1.3", "1.4", "1.5", "1.7", "1.8", "1.9", "1.10"]
MIB = 1 << 20


def line(number, padding=1500):
    """Lines are equally long, and differ only in their middle."""
    pad = [{"key": "pad", "value": {"stringValue": "x" * padding}}]
    profile = {
        "sampleType": {"typeStrindex": 1, "unitStrindex": 2},
        "samples": [{"stackIndex": 1, "values": [str(10_000 + number)]}],
    }
    dictionary = {
        "mappingTable": [{}],
        "locationTable": [{}, {"lines": [{"functionIndex": 1}]}],
        "functionTable": [{}, {"nameStrindex": 3}],
        "linkTable": [{}],
        "attributeTable": [{}],
        "stackTable": [{}, {"locationIndices": [1]}],
        "stringTable": ["", "samples", "count", 'main}"{\\' + "y" * 1500],
    }
    resource = {"resource": {"attributes": pad}, "scopeProfiles": [{"profiles": [profile]}]}
    return json.dumps({"resourceProfiles": [resource], "dictionary": dictionary}).encode() + b"\n"


def lines(*numbers):
    return b"".join(map(line, numbers))


def number_of(request):
    return otlp.totals(request)["samples/count"] - 10_000


def append(path, content):
    with path.open("ab") as file:
        file.write(content)


def replace(path, content):
    draft = path.parent.parent / "draft"
    draft.write_bytes(content)
    draft.rename(path)


class Tailing:
    """A daemon that reads in/*.json, and what has left it."""

    def __init__(self, daemon, folder, backend):
        self.daemon, self.folder, self.backend, self._probes = daemon, folder, backend, 0

    @property
    def numbers(self):
        return [number for number in map(number_of, self.backend.bodies) if number >= 0]

    def catch_up(self):
        """Waits for a few polls, by the lines of a file of its own."""
        for _ in range(3):
            self._probes += 1
            append(self.folder / "probe.json", line(-self._probes))
            wait_until(lambda: -self._probes in map(number_of, self.backend.bodies), "a poll")

    def expect(self, *numbers, in_order=True):
        """These have arrived so far, and no others are about to."""
        wait_until(lambda: len(self.numbers) >= len(numbers), f"{numbers}")
        self.catch_up()
        assert (self.numbers if in_order else sorted(self.numbers)) == list(numbers), self.daemon.log

    def open_files(self):
        links = (os.path.realpath(link) for link in Path(f"/proc/{self.daemon.process.pid}/fd").iterdir())
        return {Path(link).name for link in links if link.startswith(str(self.folder))} - {"probe.json"}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "in").mkdir()
    return tmp_path / "in"


@pytest.fixture
def file(folder):
    return folder / "a.json"


@pytest.fixture
def backend(backends):
    return backends("http")


@pytest.fixture
def tail(pipeline, folder, backend):
    def start(include=("in/*.json",), queue=None, processors=None, preexec_fn=None, **settings):
        receiver = {"include": [*include, "in/probe.json"], "start_at": "beginning", "poll_interval": "5ms"} | settings
        exporter = backend.settings | QUICK_RETRIES | {"sending_queue": queue or {"enabled": False}}
        daemon = pipeline(
            {"otlp_http": exporter}, processors, receivers={"otlp_json_file": receiver}, preexec_fn=preexec_fn
        )
        return Tailing(daemon, folder, backend)

    return start


def test_every_revision_is_read(tail, file, backend):
    tours = (json.loads(otlp.data(f"revisions/tour-{revision}.json")) for revision in REVISIONS)
    file.write_text("".join(json.dumps(tour) + "\n" for tour in tours))
    daemon = tail().daemon
    backend.wait_for_accepted(len(REVISIONS))
    expected = otlp.folded(otlp.data("revisions/tour-1.10.otlp"))
    assert list(map(otlp.folded, backend.bodies)) == [expected] * len(REVISIONS)
    daemon.wait_for_log("First request in OTLP revision 1.3")


def test_a_fixed_revision_is_the_only_one_read(tail, file):
    file.write_bytes(json.dumps(json.loads(otlp.data("revisions/tour-1.3.json"))).encode() + b"\n" + line(1))
    tailing = tail(revision="1.10")
    tailing.expect(1)
    tailing.daemon.wait_for_log("Skipping line 1 at byte 0 of in/a.json")


@pytest.mark.parametrize("revision", REVISIONS)
def test_what_the_file_exporter_writes_is_read_back(pipeline, backend, folder, revision):
    pipeline({"otlp_http": backend.settings}, receivers="otlpjsonfile: {include: in/*, poll_interval: 5ms}")
    writer = pipeline({"file": {"path": str(folder / "out"), "revision": revision}})
    request = otlp.data("workloads/service.otlp")
    assert writer.send(request).ok
    assert otlp.folded(backend.wait_for_accepted()) == otlp.folded(request)
    assert otlp.totals(backend.wait_for_accepted()) == otlp.totals(request)


@pytest.mark.parametrize(
    ("old", "rest", "expected"),
    [
        (b"", b"", []),
        (lines(1, 2, 3), b"", []),
        (line(1)[:-1], b"\n", []),
        (lines(1, 2) + line(3)[:99], line(3)[99:], [3]),
        (line(3)[:99], line(3)[99:], [3]),
    ],
    ids=["empty", "lines", "no line end", "half a line", "only half a line"],
)
def test_starting_at_the_end_leaves_out_only_what_was_there(tail, file, folder, old, rest, expected):
    file.write_bytes(old)
    tailing = tail(start_at=None)
    append(file, rest + line(4))
    (folder / "later.json").write_bytes(line(5))
    tailing.expect(*expected, 4, 5, in_order=False)


@pytest.mark.parametrize(
    ("include", "exclude", "expected"),
    [
        (["in/*.json"], [], [0, 1]),
        (["in/**/*.json"], [], [0, 1, 3, 4]),
        (["./in//**"], ["**/sub/**"], [0, 1, 2]),
        (["in/**/**/?.json"], ["in/sub/*.json", "in/a.*"], [4]),
        (["in/{a.json,sub/{c,deep/d}.json}"], ["**/[^ac].json"], [0, 3]),
        (["*/*/c.json", r"in/\[b\].txt"], ["/in/**"], [2, 3]),
    ],
)
def test_patterns_choose_the_files(tail, folder, include, exclude, expected):
    (folder / "sub/deep").mkdir(parents=True)
    (folder / "sub/deep/loop").symlink_to(folder)
    for number, name in enumerate(["a.json", ".hidden.json", "[b].txt", "sub/c.json", "sub/deep/d.json"]):
        (folder / name).write_bytes(line(number))
    tail(include, exclude=exclude).expect(*expected, in_order=False)


def test_a_file_is_read_once_under_all_its_names(tail, file, folder):
    file.write_bytes(line(1))
    (folder / "soft.json").symlink_to(file)
    tailing = tail(["in/*.json", f"{folder}/a.*"])
    (folder / "hard.json").hardlink_to(file)
    append(file, line(2))
    tailing.expect(1, 2)


def test_what_is_not_a_file_neither_blocks_nor_floods_the_log(tail, file, folder):
    os.mkfifo(folder / "fifo.json")
    (folder / "folder.json").mkdir()
    (folder / "loop.json").symlink_to("loop.json")
    (folder / "dangling.json").symlink_to("nowhere")
    tailing = tail()
    file.write_bytes(line(1))
    tailing.expect(1)
    warnings = [each.split("\t")[2] for each in tailing.daemon.log.splitlines() if "\twarn\t" in each]
    assert sorted(warnings) == [
        "No file matches in/*.json or the other patterns yet",
        "Not reading in/fifo.json: it is not a regular file",
        "Not reading in/loop.json: Too many levels of symbolic links",
    ]


def obey_permissions():
    """Even as root."""
    drop_capability, override, read_and_search = 24, 1, 2
    for capability in (override, read_and_search):
        ctypes.CDLL(None).prctl(drop_capability, capability, 0, 0, 0)


def test_an_unreadable_file_is_reported_once_and_read_when_it_can_be(tail, file):
    file.write_bytes(line(1))
    file.chmod(0o200)
    tailing = tail(start_at="end", preexec_fn=obey_permissions)
    append(file, line(2))
    tailing.expect()
    file.chmod(0o600)
    tailing.expect(2)
    assert tailing.daemon.log.count("Not reading in/a.json: cannot open: Permission denied") == 1


def test_an_old_file_is_left_alone_until_it_changes(tail, file):
    file.write_bytes(line(1))
    os.utime(file, (0, time.time() - 7200))
    tailing = tail(exclude_older_than="1h")
    tailing.expect()
    append(file, line(2))
    tailing.expect(1, 2)


def test_lines_are_read_as_people_save_them(tail, file):
    file.write_bytes(b"\xef\xbb\xbf" + line(1)[:-1] + b"\r\n\r\n \n\t" + line(2) + bytes(100_000) + line(3)[:-1])
    tailing = tail(force_flush_period="10ms")
    tailing.expect(1, 2, 3)
    append(file, b"\r\n" + line(4))
    tailing.expect(1, 2, 3, 4)
    assert "\terror\t" not in tailing.daemon.log


def test_a_bad_line_is_reported_and_the_rest_arrive(tail, file):
    file.write_bytes(line(1) + b"\nnot \x1b json\n" + line(2)[:99] + b"\n" + line(3) + b"[\n" * 100 + line(4))
    tailing = tail()
    tailing.expect(1, 3, 4)
    tailing.daemon.stop()
    assert f"Skipping line 3 at byte {len(line(1)) + 1} of in/a.json: " in tailing.daemon.log
    assert "Skipping line 4 " in tailing.daemon.log
    assert tailing.daemon.log.count("Skipping") <= 10
    assert "Lines skipped in all: 102" in tailing.daemon.log


def test_a_slow_line_is_neither_split_nor_dropped(tail, file):
    tailing, whole = tail(force_flush_period="1ms"), line(1)
    cuts = [0, 1, whole.index(b"}") + 1, whole.index(b"main}") + 5, len(whole) - 2]
    for start, end in itertools.pairwise(cuts):
        append(file, whole[start:end])
        tailing.expect()
    append(file, b"}")
    tailing.expect(1)


def test_without_flushing_a_line_needs_its_end(tail, file):
    file.write_bytes(line(1)[:-1])
    tailing = tail(force_flush_period=0)
    tailing.expect()
    append(file, b"\n")
    tailing.expect(1)


def test_half_a_line_may_be_taken_back(tail, file):
    file.write_bytes(line(1) + line(9, 50_000)[:10_000])
    tailing = tail()
    tailing.expect(1)
    with file.open("r+b") as writer:
        writer.seek(len(line(1)))
        writer.write(lines(2, 3, 4, 5))
    tailing.expect(1, 2, 3, 4, 5)


def test_lines_may_be_large(tail, file):
    file.write_bytes(line(1, 5 * MIB) + line(2))
    tail().expect(1, 2)


@pytest.mark.parametrize(
    ("settings", "limit"),
    [({"max_log_size": "1MiB"}, MIB), ({"processors": "memory_limiter: {limit_mib: 16}"}, 4 * MIB)],
)
def test_a_line_that_is_too_long_is_skipped_whole(tail, file, settings, limit):
    long = line(2, 20 * MIB)
    file.write_bytes(line(1) + long[:-100])
    tailing = tail(**settings)
    tailing.daemon.wait_for_log(f"Skipping line 2 .* longer than the limit of {limit} bytes")
    append(file, long[-100:] + line(3))
    tailing.expect(1, 3)
    assert tailing.daemon.log.count("Skipping") == 1


@pytest.mark.parametrize("name", ["b.json", "a.json.1"])
def test_a_renamed_file_is_followed(tail, file, folder, name):
    file.write_bytes(line(1))
    tailing = tail()
    tailing.expect(1)
    append(file, line(2))
    file.rename(folder / name)
    file.write_bytes(line(3))
    tailing.expect(1, 2, 3, in_order=False)
    append(folder / name, line(4))
    tailing.expect(1, 2, 3, 4, in_order=False)
    (folder / name).rename(folder / "c.json")
    tailing.expect(1, 2, 3, 4, in_order=False)


def test_a_deleted_file_is_read_to_its_end_and_then_let_go(tail, file):
    with file.open("wb", buffering=0) as writer:
        tailing = tail()
        file.unlink()
        tailing.catch_up()
        writer.write(lines(1, 2) + line(3)[:50])
    tailing.expect(1, 2)
    tailing.daemon.wait_for_log("Leaving in/a.json with 50 bytes not sent")
    wait_until(lambda: not tailing.open_files())


def overwrite(path, content):
    with path.open("r+b") as file:
        file.write(content)
        file.truncate()


@pytest.mark.parametrize("change", [overwrite, replace])
@pytest.mark.parametrize(
    ("now", "new"),
    [
        ([], []),
        ([4], [4]),
        ([4, 5, 6], [4, 5, 6]),
        ([4, 5, 6, 7], [4, 5, 6, 7]),
        ([1, 2, 3, 4], [4]),
        ([1, 2], []),
        ([1, 2, 4], [4]),
    ],
    ids=str,
)
def test_of_new_content_only_the_new_lines_are_sent(tail, file, change, now, new):
    file.write_bytes(lines(1, 2, 3))
    tailing = tail()
    tailing.expect(1, 2, 3)
    change(file, lines(*now))
    tailing.expect(1, 2, 3, *new)
    append(file, line(9))
    tailing.expect(1, 2, 3, *new, 9)


def test_a_file_that_is_cut_back_can_be_read_again(tail, file):
    file.write_bytes(lines(1, 2))
    tailing = tail(on_truncate="read_whole_file")
    tailing.expect(1, 2)
    os.truncate(file, len(line(1)))
    tailing.expect(1, 2, 1)


@pytest.mark.parametrize("start_at", ["beginning", "end"])
@pytest.mark.parametrize("is_seen_between", [False, True])
def test_a_copy_goes_on_where_its_truncated_original_was(tail, file, folder, start_at, is_seen_between):
    file.write_bytes(lines(*range(30)))
    tailing, sent = tail(start_at=start_at), list(range(30)) if start_at == "beginning" else []
    for unread, later in [(30, 31), (32, 33)]:  # the second copy overwrites the first
        tailing.expect(*sent, in_order=False)
        (folder / "a.1.json").write_bytes(file.read_bytes() + line(unread))
        if is_seen_between:
            tailing.catch_up()
        file.write_bytes(line(later))
        sent += [unread, later]
    tailing.expect(*sent, in_order=False)


def test_a_line_that_is_under_way_during_a_rotation_counts_once(tail, file, folder, backend):
    backend.gate.clear()
    file.write_bytes(lines(1, 2))
    tailing = tail()
    backend.wait_for_attempts()
    shutil.copy(file, folder / "a.1.json")
    file.write_bytes(line(3))
    wait_until(lambda: "a.1.json" in tailing.open_files())
    backend.gate.set()
    tailing.expect(1, 2, 3, in_order=False)


def test_a_copy_that_is_deleted_again_adds_only_its_new_lines(tail, file, folder):
    file.write_bytes(lines(1, 2))
    tailing = tail()
    tailing.expect(1, 2)
    (folder / "b.json").write_bytes(lines(1, 2, 3))
    wait_until(lambda: "b.json" in tailing.open_files())
    (folder / "b.json").unlink()
    tailing.expect(1, 2, 3)


def test_a_copy_beside_its_original_is_a_file_of_its_own(tail, file, folder):
    file.write_bytes(lines(1, 2))
    tailing = tail()
    tailing.expect(1, 2)
    (folder / "b.json").write_bytes(lines(1, 3))
    shutil.copy(file, folder / "c.json")
    tailing.expect(1, 2, 1, 3, 1, 2)


def test_any_run_of_rotations_sends_each_line_once(tail, file, folder):
    seed = int(os.environ.get("PROFCOL_TEST_SEED", 1))
    print(f"PROFCOL_TEST_SEED={seed}")
    choose, tailing, count = random.Random(seed), tail(poll_interval="1ms"), 150
    for number in range(count):
        cut = choose.randrange(len(line(number)))
        append(file, line(number)[:cut])
        time.sleep(choose.random() / 200)  # not to wait, but to vary where the polls fall
        append(file, line(number)[cut:])
        event = choose.choice(["rename", "copy and truncate", "replace", *["nothing"] * 5])
        if event == "rename":
            file.rename(folder / f"{number}.json")
        elif event == "copy and truncate":
            shutil.copy(file, folder / f"{number}.json")
            os.truncate(file, 0)
        elif event == "replace":
            replace(file, file.read_bytes())
    tailing.expect(*range(count), in_order=False)


def test_a_full_queue_pauses_the_file_and_loses_nothing(tail, file, backend):
    backend.gate.clear()
    file.write_bytes(lines(*range(20)))
    tailing = tail(queue={"queue_size": 2, "num_consumers": 1})
    tailing.daemon.wait_for_log("sending queue is full")
    file.unlink()
    backend.gate.set()
    tailing.expect(*range(20))


def test_large_lines_of_many_files_share_a_small_budget(tail, folder):
    for number in range(10):
        (folder / f"{number}.json").write_bytes(line(number, 2 * MIB))
    tail(processors="memory_limiter: {limit_mib: 20}").expect(*range(10), in_order=False)


def test_a_backlog_needs_no_polls_and_starves_no_other_file(tail, file, folder, backend):
    file.write_bytes(lines(*range(200)))
    (folder / "b.json").write_bytes(line(200))
    tailing = tail(poll_interval="1h")
    backend.wait_for_accepted(201)
    assert [number for number in tailing.numbers if number < 200] == list(range(200))
    assert tailing.numbers.index(200) < 100


def test_files_beyond_the_limit_take_turns(tail, folder):
    for number in range(10):
        (folder / f"{number}.json").write_bytes(lines(number, 10 + number))
    tailing = tail(max_concurrent_files=2)
    tailing.expect(*range(20), in_order=False)
    for number in range(10):
        append(folder / f"{number}.json", line(20 + number))
    tailing.expect(*range(30), in_order=False)
    assert len(tailing.open_files()) <= 2


def test_files_do_not_use_up_the_descriptors(tail, folder):
    for number in range(80):
        (folder / f"{number}.json").write_bytes(line(number))
    tail(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (80, 80))).expect(*range(80), in_order=False)


def test_a_stop_does_not_wait_for_a_paused_file_and_says_what_is_left(tail, file, backend):
    backend.gate.clear()
    file.write_bytes(lines(1, 2, 3))
    tailing = tail(queue={"queue_size": 1})
    tailing.daemon.wait_for_log("sending queue is full")
    tailing.daemon.process.terminate()
    tailing.daemon.wait_for_log(f"Leaving in/a.json with {2 * len(line(1))} bytes not sent, from byte {len(line(1))}")
    backend.gate.set()
    tailing.daemon.wait_for_exit()
    assert tailing.numbers == [1]


@pytest.mark.parametrize(
    ("settings", "status", "message"),
    [
        ("{}", 1, '"include" is required'),
        ("{include: ['{a,b']}", 1, "has a { that is not closed"),
        (f"{{include: ['{'{a,b}' * 30}']}}", 1, "has too many alternatives"),
        ("{include: a, max_log_size: 1 parsec}", 1, "expected a size"),
        ("{include: a, storage: file_storage}", 1, "storage: not supported"),
        ("{include: a, replay_file: true}", 1, "not supported, except as false"),
        ("{include: a, fingerprint_size: 1kb, replay_file: false, encoding: utf-8}", 0, "fingerprint_size: has no"),
    ],
)
def test_no_setting_is_ignored(settings, status, message):
    pipeline = "--set=service.pipelines.profiles.receivers=[otlp_json_file]"
    result = run("validate", f"--set=receivers.otlp_json_file={settings}", pipeline)
    assert (result.returncode, message in result.stderr) == (status, True), result.stderr


def test_a_new_file_that_repeats_a_renamed_one_is_read_whole(tail, file, folder):
    tailing = tail()
    append(file, lines(1, 1))
    tailing.expect(1, 1)
    file.rename(folder / "rotated.old")
    append(file, lines(1, 1, 1))
    tailing.expect(1, 1, 1, 1, 1)


def test_a_file_that_comes_after_its_like_was_deleted_is_no_copy(tail, file, folder):
    tailing = tail(poll_interval="200ms")
    append(file, line(1))
    tailing.expect(1)
    file.unlink()
    tailing.catch_up()
    tailing.catch_up()
    append(folder / "next.json", line(1))
    tailing.expect(1, 1)


def test_lines_of_another_kind_are_not_skipped_in_silence(tail, file):
    tailing = tail()
    append(file, b'{"resourceSpans":[{}]}\n{"level":"info"}\n' + line(1))
    tailing.expect(1)
    assert tailing.daemon.log.count("Skipping JSON keys") == 1
    assert 'such as "resourceSpans"' in tailing.daemon.log
