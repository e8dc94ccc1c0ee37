"""What the commands do alike for every format."""

import random
import re

import pytest

import otlp
from commands import command, fail, gzip, inspect, succeed
from otlp import Profile

STACKS = {"main;serve;parse": 7, "main;idle": 3}
REQUEST = otlp.build(STACKS)
OTHERS = ["pprof", "jfr", "collapsed"]
READABLE = ["otlp", "json", *OTHERS]


def written_as(name, request=REQUEST):
    return succeed("convert", "-", "-o", "-", "--to", name, stdin=request)


@pytest.mark.parametrize("name", OTHERS)
def test_only_otlp_has_revisions_and_requests(name):
    content = written_as(name)
    found = inspect(content)
    assert (found["format"], found["revision"], found["revisions"]) == (name, None, {})
    assert found.keys() == inspect(REQUEST).keys()
    text = succeed("inspect", "-", stdin=content).decode()
    assert "\nContent    1 profile, " in text
    assert not re.search("revision|request", text, re.IGNORECASE)


@pytest.mark.parametrize("name", OTHERS)
def test_a_revision_for_another_format_is_not_ignored(name, save):
    path, complaint = save("in", written_as(name)), f"{name}, which has no revisions"
    assert complaint in fail("inspect", path, "--from-revision", "1.9")
    assert complaint in fail("convert", path, "-o", "-", "--revision", "1.9")
    mixed = command("convert", "-", path, "-o", "-", "--from-revision", "1.10", stdin=REQUEST)
    assert mixed.stderr.startswith(f"Warning: {path}: it is {complaint}")
    assert otlp.totals(mixed.stdout) == {"samples/count": 20}


@pytest.mark.parametrize(("name", "what"), [("text", "a text report"), ("tree", "an HTML"), ("flamegraph", "an HTML")])
def test_a_report_is_no_input(name, what):
    assert f"standard input: it is {what}" in fail("inspect", "-", stdin=written_as(name))


def test_a_mix_of_formats_adds_up(save):
    inputs = [save(name, written_as(name)) for name in READABLE]
    assert otlp.folded(succeed("convert", *inputs, "-o", "-")) == {stack: 5 * n for stack, n in STACKS.items()}
    timed = inputs[:-1]
    report = succeed("convert", *timed, "-o", "-", "--to", "collapsed", "--metric", "cpu_time")
    assert report == b"main;idle 120000000\nmain;serve;parse 280000000\n"


def test_an_input_that_has_no_part_in_a_report_is_named(save):
    heap = save("heap", otlp.build(Profile({"alloc": 64}, "inuse_space/bytes", "space/bytes")))
    counts = save("counts", b"other 1\n")
    result = command("convert", heap, "-", counts, "-o", "-", "--to", "collapsed", stdin=REQUEST)
    assert (result.returncode, result.stdout) == (0, b"main;idle 30000000\nmain;serve;parse 70000000\n")
    assert re.findall(r"Warning: (\S+) has nothing of the one quantity", result.stderr) == [str(heap), str(counts)]


@pytest.mark.parametrize("name", READABLE)
def test_every_format_can_be_sent(backends, transport, name):
    backend = backends(transport)
    succeed("send", "-", "--to", f"{transport}://127.0.0.1:{backend.port}", stdin=written_as(name))
    (body,) = backend.bodies
    assert (otlp.totals(body), otlp.folded(body)) == ({"samples/count": 10}, STACKS)
    assert (otlp.read(body)[0].time == 0) == (name == "collapsed")


@pytest.mark.parametrize("pack", [bytes, gzip], ids=["plain", "gzip"])
@pytest.mark.parametrize("name", READABLE)
def test_a_file_that_is_cut_off_is_named_with_the_place_and_the_output_stays(save, name, pack):
    content, out = pack(written_as(name)), save("out.otlp", b"old")
    path = save("in", content[:-4])
    assert re.match(rf"Error: {path}: .*(byte|line|chunk) \d+", fail("convert", path, "-o", out))
    assert out.read_bytes() == b"old"


@pytest.mark.parametrize("name", READABLE)
def test_damage_is_read_or_named_and_the_output_stays(save, name):
    whole, rng = written_as(name), random.Random(1)
    refusals = 0
    for _ in range(12):
        at = rng.randrange(len(whole))
        path, out = save("in", whole[:at] + b"\xff\0\xff" + whole[at + 3 :]), save("out.otlp", b"old")
        result = command("convert", path, "-o", out)
        if result.returncode:
            refusals += 1
            assert result.stderr.startswith(f"Error: {path}: ")
            assert out.read_bytes() == b"old"
    assert refusals
