"""`profcol convert`."""

import json
import os
import pty
import resource
import select
from concurrent.futures import ThreadPoolExecutor

import pytest

import otlp
from backends import DECOMPRESS
from commands import TOUR, TOUR_LINE, TOUR_PRETTY, command, fail, framed, inspect, succeed
from otlp import DATA, Profile, Sample, pb

SMALL = otlp.build({"main;work": 7})
FOLD = "yaml:{processors: {fold: {max_depth: 1}}, service: {pipelines: {profiles: {processors: [fold]}}}}"


def convert(content, *flags):
    return succeed("convert", "-", "-o", "-", *flags, stdin=content)


@pytest.mark.parametrize(("revision", "name"), [("1.3", "out.otlp"), ("1.7", "out.JSON"), ("1.9", "out.binpb")])
def test_there_and_back(tmp_path, revision, name):
    original, out = otlp.data("workloads/service.otlp"), tmp_path / name
    succeed("convert", DATA / "workloads/service.otlp", "-o", out, "--revision", revision)
    found = inspect(out.read_bytes())
    assert (found["format"], found["revision"]) == ("json" if "JSON" in name else "otlp", revision)
    back = convert(out.read_bytes(), "--to", "otlp")
    assert (otlp.totals(back), otlp.folded(back)) == (otlp.totals(original), otlp.folded(original))


def test_json_is_one_line_with_its_end():
    text = convert(TOUR, "--to", "json")
    assert text.index(b"\n") == len(text) - 1
    assert json.loads(convert(TOUR_PRETTY).splitlines()[0]) == json.loads(text)
    assert otlp.meaning(convert(text, "--to", "otlp")) == otlp.meaning(TOUR)


def test_an_unchanged_request_is_written_as_it_is():
    padded, old = otlp.data("producers/ap45-javac-cpu.otlp"), otlp.data("revisions/tour-1.4.otlp")
    assert convert(padded) == convert(framed(padded)) == convert(padded, "--metric", "cpu") == padded
    assert convert(padded, "--config", "yaml:service: {pipelines: {profiles: {processors: []}}}") == padded
    assert convert(old, "--revision", "1.4") == old
    assert convert(b"\xef\xbb\xbf" + TOUR_LINE + b"\r\n") == TOUR_LINE + b"\n"


def test_a_request_that_needed_repair_is_written_anew():
    assert "\ufffd" in "".join(otlp.folded(convert(otlp.data("cases/bad-utf8.otlp"))))


def test_several_inputs_become_one_request_that_keeps_all_apart(save):
    twins = [Sample("main", (1, 2)), Sample("main", (3,)), Sample("main", (4,), (9,), {"k": 1}, (b"t" * 16, b"s" * 8))]
    rich = pb.ProfilesData.FromString(otlp.build(Profile(twins, id=b"i" * 16, original_payload=b"raw")))
    rich.resource_profiles[0].resource.entity_refs.add(type=b"service", id_keys=[b"service.name"])
    rich.resource_profiles[0].schema_url = b"https://example.com/1"
    rich.resource_profiles.add().resource.dropped_attributes_count = 3
    first = rich.SerializeToString()
    inputs = save("a", first), save("b", framed(first, TOUR)), save("c", TOUR_LINE), "-"

    joined = succeed("convert", *inputs, "-o", "-", stdin=SMALL)
    assert otlp.read(joined) == [each for part in (first, first, TOUR, TOUR, SMALL) for each in otlp.read(part)]
    for copy, original in zip(
        pb.ProfilesData.FromString(joined).resource_profiles, rich.resource_profiles, strict=False
    ):
        assert (copy.resource, copy.schema_url) == (original.resource, original.schema_url)


def test_equal_indices_in_two_inputs_keep_their_own_text():
    joined = succeed("convert", DATA / "cases/same-index-a.otlp", DATA / "cases/same-index-b.otlp", "-o", "-")
    assert [each.resource for each in otlp.read(joined)] == [{"service.name": "shop"}, {"host.name": "node-17"}]


def test_an_empty_file_among_others_is_skipped(save):
    empty = save("empty", b"")
    result = command("convert", empty, "-", "-o", "-", stdin=SMALL)
    assert (result.returncode, result.stdout, result.stderr) == (0, SMALL, f"Warning: {empty} is empty\n")
    assert "every input is empty" in fail("convert", empty, empty, "-o", "-")


def test_collapsed_output_merges_and_shows_one_quantity(save, tmp_path):
    heap = otlp.build(Profile({"main;alloc": 64}, "alloc_space/bytes", time=1))
    inputs = save("a", framed(SMALL, heap, SMALL))
    succeed("convert", inputs, "-o", tmp_path / "out.folded")
    assert (tmp_path / "out.folded").read_text() == "main;work 140000000\n"
    assert convert(inputs.read_bytes(), "--to=collapsed", "--metric=allocation_bytes") == b"main;alloc 64\n"
    result = command("convert", inputs, "-o", "-", "--to=collapsed", "--metric=*")
    assert "Warning: the report leaves out alloc_space/bytes" in result.stderr


def test_a_metric_keeps_its_types_and_nothing_of_the_others():
    heap = otlp.data("workloads/heap.otlp")
    assert otlp.totals(convert(heap, "--metric", "allocation_bytes")) == {"alloc_space/bytes": 138_134_791}
    assert set(otlp.totals(convert(heap, "--metric", "heap"))) == {"inuse_objects/count", "inuse_space/bytes"}
    mixed = otlp.build(Profile({"kept": 1}, original_payload=b"SECRET"), Profile({"SECRET": 1}, "delay/nanoseconds"))
    kept = convert(framed(mixed, heap, mixed), "--metric", "cpu")
    assert otlp.folded(kept) == {"kept": 2}
    assert b"SECRET" not in kept


@pytest.mark.parametrize("output_format", ["otlp", "collapsed"])
def test_a_metric_that_matches_nothing_is_an_error(output_format):
    complaint = fail("convert", "-", "-o", "-", "--to", output_format, "--metric", "wall", stdin=SMALL)
    assert "no profile matches --metric wall" in complaint


def test_processors_need_only_their_pipeline():
    assert otlp.folded(convert(framed(SMALL, SMALL), "--config", FOLD)) == {"main": 14}
    assert convert(SMALL, "--config", FOLD, "--set", "processors.fold.max_depth=2") == SMALL
    named = "--set=processors.fold.max_depth=1", "--set=service.pipelines.profiles/a.processors=fold"
    assert convert(SMALL, *named, "--to", "collapsed") == b"main 7\n"


def test_a_daemons_config_does_the_same_as_in_the_daemon_and_starts_nothing(processing, save, tmp_path):
    processors = {"attributes": {"actions": [{"action": "delete", "key": "token"}]}, "fold": {"max_depth": 1}}
    config = {
        "receivers": {"otlp": {"protocols": {"http": {"endpoint": "${env:NOT_SET}"}}}},
        "processors": processors,
        "exporters": {"file": {"path": str(tmp_path / "exported")}},
        "service": {
            "pipelines": {
                "profiles/raw": {"receivers": ["otlp"], "exporters": ["file"]},
                "profiles": {"receivers": ["otlp"], "processors": list(processors), "exporters": ["file"]},
            }
        },
    }
    secret = otlp.data("cases/secret.otlp")
    converted = convert(secret, "--config", save("config.yaml", json.dumps(config).encode()))
    assert converted == processing(processors)(secret)
    assert b"SECRET" not in converted
    assert not (tmp_path / "exported").exists()


def test_processors_may_leave_nothing():
    settings = "--set=processors.sample_type.include=wall", "--set=service.pipelines.profiles.processors=sample_type"
    result = command("convert", "-", "-o", "-", *settings, stdin=SMALL)
    assert (result.returncode, result.stderr) == (0, "Warning: the output has no profiles\n")
    assert inspect(result.stdout)["totals"] == {}


def test_the_output_may_be_an_input_behind_a_link_and_keeps_its_mode(save, tmp_path):
    path, link = save("all.otlp", SMALL), tmp_path / "link.otlp"
    path.chmod(0o600)
    link.symlink_to(path)
    succeed("convert", path, link, "-o", link)
    assert otlp.folded(path.read_bytes()) == {"main;work": 14}
    assert link.is_symlink()
    assert path.stat().st_mode & 0o777 == 0o600


def test_a_failure_leaves_the_output_as_it_was(save, tmp_path):
    out = save("out.otlp", b"old")
    assert "record 2: it is cut off" in fail("convert", "-", "-o", out, stdin=framed(SMALL, SMALL)[:-1])

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50, 50))

    assert "File too large" in fail("convert", "-", "-o", out, stdin=TOUR, preexec_fn=limit_file_size)
    assert [(each, each.read_bytes()) for each in tmp_path.iterdir()] == [(out, b"old")]


def test_pipes_and_devices_are_written_to_and_not_replaced(save, tmp_path):
    os.mkfifo(fifo := tmp_path / "fifo")
    with ThreadPoolExecutor() as pool:
        received = pool.submit(fifo.read_bytes)
        succeed("convert", "-", "-o", fifo, stdin=SMALL)
        assert received.result() == SMALL
    assert fifo.is_fifo()
    with save("log", b"before\n").open("ab") as log:
        succeed("convert", "-", "--to=collapsed", "-o", "/dev/stdout", stdin=SMALL, stdout=log)
        succeed("convert", "-", "--to=collapsed", "-o", f"/dev/fd/{log.fileno()}", stdin=SMALL, pass_fds=[log.fileno()])
    assert (tmp_path / "log").read_text() == "before\nmain;work 7\nmain;work 7\n"


def test_a_terminal_gets_only_text():
    screen, terminal = pty.openpty()
    assert "a terminal cannot show binary data" in fail("convert", "-", "-o", "-", stdin=SMALL, stdout=terminal)
    assert not select.select([screen], [], [], 0)[0]
    succeed("convert", "-", "-o", "-", "--to", "collapsed", stdin=SMALL, stdout=terminal)
    assert os.read(screen, 99).startswith(b"main;work 7")
    os.close(terminal)
    os.close(screen)


def test_an_extension_can_ask_for_compression(tmp_path):
    succeed("convert", "-", "-o", tmp_path / "out.json.gz", stdin=TOUR)
    assert DECOMPRESS["gzip"]((tmp_path / "out.json.gz").read_bytes()) == convert(TOUR, "--to", "json")
    succeed("convert", "-", "-o", tmp_path / "out.otlp.zst", stdin=TOUR)
    assert DECOMPRESS["zstd"]((tmp_path / "out.otlp.zst").read_bytes()) == TOUR


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ([], "convert needs -o OUT"),
        (["-o"], "-o needs a value"),
        (["-o", "out.pb"], "does not say which format to write; add --to"),
        (["-o", "-", "--to", "colapsed"], 'did you mean "collapsed"?'),
        (["-o", "-", "--revision", "auto"], 'unknown revision "auto"'),
        (["-o", "out.folded", "--revision", "1.9"], "--from-revision"),
        (["-o", "no/such.otlp"], "no/such.otlp: No such file or directory"),
        (["-o", "./", "--to", "otlp"], "Is a directory"),
        (["-o", "-", "--header", "a=b"], "among the flags of send"),
        (["-o", "-", "--config", "yaml:processors: {fold: {}}"], "convert needs service.pipelines.profiles"),
        (["-o", "-", "--config", FOLD, "--set", "processors.fold.max_dept=1"], 'did you mean "max_depth"?'),
    ],
)
def test_a_wrong_command_line(tmp_path, flags, expected):
    assert expected in fail("convert", DATA / "workloads/heap.otlp", *flags, cwd=tmp_path)
    assert not any(tmp_path.iterdir())


def test_bare_requests_that_were_joined_are_refused_rather_than_mixed_up():
    joined = otlp.data("cases/same-index-a.otlp") + otlp.data("cases/same-index-b.otlp")
    assert "as if files were joined" in fail("convert", "-", "-o", "-", stdin=joined)


def test_a_key_that_is_skipped_is_named():
    result = command("convert", "-", "-o", "-", stdin=TOUR_LINE.replace(b"stackIndex", b"stack\\u001bId"))
    assert (result.returncode, result.stderr.count("Warning")) == (0, 1)
    assert 'such as "stack\\u001bId"' in result.stderr


def test_a_second_metric_does_not_replace_the_first_in_silence():
    assert "only once" in fail("convert", "-", "-o", "-", "--metric", "cpu", "--metric", "wall", stdin=TOUR)
