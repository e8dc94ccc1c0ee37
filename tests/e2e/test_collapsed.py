"""Collapsed stacks: reading them as people have them, and reading back what was written."""

import json
import random
from collections import Counter

import pytest

import otlp
from commands import command, fail, gzip, inspect, succeed
from otlp import Line, Location, Profile, Sample

BOM = b"\xef\xbb\xbf"
PLAIN = b"main;parse (ast.py:50) 7\nmain;sys_read_[k] 3\n"
PLAIN_STACKS = {"main;parse (ast.py:50)": 7, "main;sys_read_[k]": 3}
RECORDED = json.loads(otlp.data("collapsed/expected.json"))


def as_otlp(text):
    return succeed("convert", "-", "-o", "-", "--to", "otlp", stdin=text)


def as_collapsed(content, *flags):
    return succeed("convert", "-", "-o", "-", "--to", "collapsed", *flags, stdin=content)


def columns(text):
    """{"samples/count": {"main;work": 7}}"""
    request = as_otlp(text)
    otlp.assert_compact(request)
    return {profile.type: {sample.names: sample.total for sample in profile.samples} for profile in otlp.read(request)}


def request_of(stacks):
    """Of {("main", "work"): 7}, so that names may hold anything."""
    return otlp.build(
        Profile([Sample([Location((Line(name),)) for name in names], (n,)) for names, n in stacks.items()])
    )


@pytest.mark.parametrize("name", RECORDED)
def test_recorded_files(name):
    found, expected = inspect(otlp.data(f"collapsed/{name}")), RECORDED[name]
    assert (found["format"], found["totals"]) == ("collapsed", expected["totals"])
    assert found["top_self"]["samples/count"][:5] == expected["top_self"]["samples/count"]


FORMS = {
    "plain": PLAIN,
    "CRLF": PLAIN.replace(b"\n", b"\r\n"),
    "CR": PLAIN.replace(b"\n", b"\r"),
    "byte-order marks": BOM + PLAIN.replace(b"\n", b"\n" + BOM),
    "comments": b"# interval: 100\n" + PLAIN + b"  # duration: 23873\n",
    "many comments": b"# a comment\n" * 20_000 + PLAIN,
    "many blank lines": b"\n \t\r\n" * 20_000 + PLAIN.replace(b"\n", b"\n\n"),
    "tabs": PLAIN.replace(b" 7", b"\t7").replace(b" 3", b"\t\t3"),
    "aligned": PLAIN.replace(b" 7", b"   7").replace(b" 3", b"        3"),
    "indented": b"  " + PLAIN.replace(b"\n", b"\n  "),
    "white space at the end": PLAIN.replace(b"\n", b" \t\n"),
    "no last line end": PLAIN.rstrip(),
    "a last semicolon": PLAIN.replace(b" 7", b"; 7"),
    "whole decimals": PLAIN.replace(b" 7", b" 7.00").replace(b" 3", b" 3."),
    "exponents": PLAIN.replace(b" 7", b" 0.7e+01"),
    "a stack twice": PLAIN.replace(b" 7", b" 9") + b"main;parse (ast.py:50) -2\n",
    "gzip": gzip(PLAIN),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_the_same(form):
    assert columns(FORMS[form]) == {"samples/count": PLAIN_STACKS}


@pytest.mark.parametrize(
    "root",
    ["{main}", "{}", '{"a": 1}', "[unknown]", "[{", "FLR", "<html>", "--- Execution profile ---", "1", "é"],
)
@pytest.mark.parametrize("before", ["", "\n"])
def test_the_first_frame_may_look_like_another_format(root, before):
    assert columns(f"{before}{root};work 7\n".encode()) == {"samples/count": {f"{root};work": 7}}


def test_a_line_feed_and_a_control_byte_start_protobuf_unless_from_says_otherwise():
    text = b"\x1b[2J;work 7\n"
    assert inspect(text)["totals"] == inspect(b"\n" + text, "--from", "collapsed")["totals"] == {"samples/count": 7}
    assert "byte 0 of 13: " in fail("inspect", "-", stdin=b"\n" + text)


@pytest.mark.parametrize("root", ["main", "{main}"])
def test_the_first_line_may_be_long(root):
    stack = root + ";descend" * 40_000
    assert as_collapsed(f"{stack} 7\n".encode()) == f"{stack} 7\n".encode()


def test_json_whose_first_line_ends_in_a_number_is_json():
    assert command("inspect", "-", stdin=b'{"dictionary": {}, "a": 1\n}').stdout.startswith(b"Format     json")


def test_empty_stacks_and_names():
    assert as_collapsed(b" 4\nmain;;work 1\n") == b" 4\nmain;<unknown>;work 1\n"


def test_bad_utf8_is_replaced():
    assert columns(b"caf\xe9;work 7\n") == {"samples/count": {"caf\ufffd;work": 7}}


@pytest.mark.parametrize(
    ("text", "before", "after"),
    [
        (b"a 31 56\na;b 0 2\n", {"a": 31, "a;b": 0}, {"a": 56, "a;b": 2}),
        (b"a 274 415\n 1 2", {"a": 274, "": 1}, {"a": 415, "": 2}),
        (b"thread 1;a 1 2\nthread 1 3 4\n", {"thread 1;a": 1, "thread 1": 3}, {"thread 1;a": 2, "thread 1": 4}),
        (b"a\t1\t2\na\t3\t4\n", {"a": 4}, {"a": 6}),
    ],
)
def test_two_columns(text, before, after):
    assert columns(text) == {"before/count": before, "after/count": after}


def test_a_report_of_two_columns_shows_one():
    assert (as_collapsed(b"a 1 2\n"), as_collapsed(b"a 1 2\n", "--metric", "after")) == (b"a 1\n", b"a 2\n")


@pytest.mark.parametrize(
    ("text", "stacks"),
    [
        (b"thread 1 5\nthread 2 345\nidle 3\n", {"thread 1": 5, "thread 2": 345, "idle": 3}),
        (b"step 1 5\nstep 1;step 2 7\n", {"step 1": 5, "step 1;step 2": 7}),
        (b"thread 1\t234\nthread 2\t7\n", {"thread 1": 234, "thread 2": 7}),
        (b"thread 1 234\nthread 1;work 7", {"thread 1": 234, "thread 1;work": 7}),
        (b"thread 1 234\nidle 1000\n", {"thread 1": 234, "idle": 1000}),
    ],
)
def test_names_may_end_in_numbers(text, stacks):
    assert columns(text) == {"samples/count": stacks}


def test_decimals_are_scaled_exactly_and_come_back():
    text = b"a 0.1\nb -2.567\nc 9007199254740.993\nd 19\n"
    assert columns(text) == {"samples/count_1e-3": {"a": 100, "b": -2567, "c": 2**53 + 1, "d": 19_000}}
    assert as_collapsed(text) == as_collapsed(as_otlp(text)) == text
    assert columns(b"a .5 1e-2\n") == {"before/count_1e-2": {"a": 50}, "after/count_1e-2": {"a": 1}}


@pytest.mark.parametrize("flags", [[], ["--metric", "samples/count"]])
def test_files_of_different_scales_add_up(save, flags):
    inputs = save("a", b"a 1\n"), save("b", b"a 0.25\nb 0.5\n"), save("c", b"a 0.001\nb 0.5\n")
    assert succeed("convert", *inputs, "-o", "-", *flags) == b"a 1.251\nb 1\n"


def test_scales_too_far_apart_are_not_added(save):
    inputs = save("a", b"a 1e18\n"), save("b", b"a 0.01\n")
    result = command("convert", *inputs, "-o", "-")
    assert result.stdout == b"a 1000000000000000000\n"
    assert "leaves out samples/count_1e-2" in result.stderr


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (b"main;work 1,234\n", 'line 1: "1,234" is not a value'),
        (b"[unknown] 1,5\n", 'line 1: "1,5" is not a value'),
        (b"a 1\r\n\r\n# b\r\nb 1.234.567\r\n", 'line 4: "1.234.567" is not a value'),
        (b"a 1\rb 12ms\r", 'line 2: "12ms" is not a value'),
        ("a 1\nb 1\u202f234\n".encode(), 'line 2: "1\u202f234" is not a value'),
        (b"a 1\nb 1 234\n", 'line 2: "1 234" is ambiguous'),
        (b"a 1 234\nb 2 034\n", 'line 2: "2 034" is ambiguous'),
        (b"worker 1 5\nworker 2 7\n", 'line 2: "2" is ambiguous'),
        (b"a 9223372036854775808\n", "line 1: 9223372036854775808 has more digits than 64 bits hold"),
        (b"a 1e-19\n", "line 1: 1e-19 has more digits"),
        (b"a 0.30000000000000004\nb 1234\n", "line 2: with the 17 decimals of line 1, the values add up to more"),
        (b"a 1\nmain;work\nb 2\n", "line 2: it has no value"),
        (b"a 1\n12345\n", "line 2: it has no value"),
        (b"a 1\nb NaN\n", "line 2: it has no value"),
        (b"stack count\na 1\n", "line 1: it has no value"),
        (b"a 1\nthread 1;wo", "line 2: it is cut off before its value"),
        (b"a 1 2\nb 3 4\nc 5", "line 3: it seems cut off"),
        (b"a 1\n\0\0\0\0b 2\n", "line 2: it has a NUL byte"),
    ],
)
def test_a_bad_line_is_named_and_the_output_stays(save, text, expected):
    path, out = save("in", text), save("out.folded", b"old")
    assert fail("convert", path, "-o", out).startswith(f"Error: {path}: {expected}")
    assert out.read_bytes() == b"old"


def test_comments_alone_are_an_empty_file():
    assert "standard input is empty" in fail("inspect", "-", stdin=b"# nothing was sampled\n")


@pytest.mark.parametrize(
    "text", [PLAIN * 10_000, b"# a\n" * 100_000, b"a;" * 200_000], ids=["lines", "comments", "one"]
)
def test_the_size_is_bounded(text):
    assert "more than 100000 bytes; --max-bytes" in fail("inspect", "-", "--max-bytes=100000", stdin=gzip(text))


def test_markup_reads_back():
    stacks = columns(as_collapsed(otlp.data("cases/markup.otlp")))["samples/count"]
    assert stacks == {
        "main;</script><script>alert(1)</script>": 1,
        "main;f([u8: 4])": 2,
        "main;a_b_c": 3,
        "main;thread 12": 4,
    }


@pytest.mark.parametrize(
    ("stacks", "text"),
    [
        ({("a",): 1, ("thread 1",): 234}, b"a 1\nthread 1  234\n"),
        ({("thread 1",): 2, ("v 1e5",): 234}, b"thread_1 2\nv_1e5 234\n"),
        ({(" a", "b 1 "): 2, ("\ufeffc",): 3}, b"_a;b 1_ 2\n_c 3\n"),
        ({('{"a":',): 1}, b'# collapsed stacks\n{"a": 1\n'),
        ({("a",): 2**63 - 1, ("b",): -(2**63)}, b"a 9223372036854775807\nb -9223372036854775808\n"),
    ],
)
def test_the_writer_avoids_what_would_be_misread(stacks, text):
    assert as_collapsed(request_of(stacks)) == as_collapsed(text) == text


@pytest.mark.parametrize("seed", range(40))
def test_whatever_is_written_reads_back_the_same(seed):
    rng = random.Random(seed)
    pieces = [" ", " ", " 1", " 12", "034", "a", ";", "#", "\t", "\r", "\ufeff", '{"', "[", "}", ".", "-", "e5"]
    stacks = Counter()
    for _ in range(rng.randint(1, 4)):
        names = ("".join(rng.choices(pieces, k=rng.randint(1, 3))) for _ in range(rng.randint(0, 2)))
        stacks[tuple(names)] += rng.choice([1, 234, 5678])
    text = as_collapsed(request_of(stacks))
    assert inspect(text)["totals"] == {"samples/count": stacks.total()}
    assert as_collapsed(text) == text


def test_inspect_shows_decimals_to_a_person():
    text = succeed("inspect", "-", stdin=b"a 1.25\nb 2\n").decode()
    assert "samples/count_1e-2, of kind unspecified: 325 (3.25) in 1 profile" in text
    assert " 1.25   38.5%  a\n" in text
