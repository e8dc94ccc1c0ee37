"""`profcol inspect`, and the input that all commands share."""

import json
import random
import subprocess
from collections import Counter
from itertools import pairwise

import pytest

import otlp
from commands import TOUR, TOUR_JSON, TOUR_LINE, TOUR_PRETTY, command, fail, framed, gzip, inspect, succeed, zstd
from daemon import BINARY, PATIENCE
from otlp import Line, Location, Mapping, Profile, Sample

BOM = b"\xef\xbb\xbf"
SMALL = otlp.build({"main;work": 7})

FORMS = {
    "bare": (TOUR, "otlp", 1),
    "dictionary first": (
        otlp.pb.ProfilesData(dictionary=otlp.pb.ProfilesData.FromString(TOUR).dictionary).SerializeToString()
        + otlp.pb.ProfilesData(
            resource_profiles=otlp.pb.ProfilesData.FromString(TOUR).resource_profiles
        ).SerializeToString(),
        "otlp",
        1,
    ),
    "document": (TOUR_JSON, "json", 1),
    "from Windows": (BOM + TOUR_PRETTY.replace(b"\n", b"\r\n") + b"\r\n", "json", 1),
    "after a line feed": (b"\n" + TOUR_PRETTY, "json", 1),
    "after many blank lines": (b"\n" * 1000 + TOUR_LINE, "json", 1),
    "lines": (TOUR_LINE + b"\n\n" + TOUR_LINE + b"\r\n \n" + TOUR_LINE, "json", 3),
    "documents in a row": (BOM + TOUR_PRETTY + BOM + TOUR_PRETTY, "json", 2),
    "records": (framed(TOUR, zstd(TOUR), TOUR), "otlp", 3),
    "records of JSON": (framed(zstd(TOUR_LINE), TOUR_LINE + b"\n"), "json", 2),
}


@pytest.mark.parametrize("pack", [bytes, gzip, zstd], ids=["plain", "gzip", "zstd"])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_is_found_by_its_content(form, pack):
    content, name, count = FORMS[form]
    found = inspect(pack(content))
    assert (found["format"], found["revision"], found["requests"]) == (name, "1.10", count)
    assert found["totals"] == {name: count * total for name, total in otlp.totals(TOUR).items()}


def test_what_the_file_exporter_writes(pipeline, tmp_path):
    forms = [{"format": name} | more for name in ("json", "proto") for more in ({}, {"compression": "zstd"})]
    daemon = pipeline({f"file/{i}": form | {"path": str(tmp_path / str(i))} for i, form in enumerate(forms)})
    assert daemon.send(SMALL).ok and daemon.send(SMALL).ok
    daemon.stop()
    found = [inspect((tmp_path / str(i)).read_bytes()) for i in range(len(forms))]
    assert [each["format"] for each in found] == ["json", "json", "otlp", "otlp"]
    assert all(each["totals"] == {"samples/count": 14} for each in found)


def test_protobuf_that_starts_like_json():
    requests = (otlp.build(Profile({"main": 7}, resource={"service.name": "x" * size})) for size in range(100))
    request = next(each for each in requests if each.startswith(b"\n{"))
    for content in request, framed(request):
        found = inspect(content)
        assert (found["format"], found["totals"]) == ("otlp", {"samples/count": 7})


def test_braces_and_quotes_in_json_strings_end_nothing():
    name = '}}"\\{ \\'
    request = json.loads(TOUR_JSON)
    request["resourceProfiles"][0]["resource"] = {"attributes": [{"key": "k", "value": {"stringValue": name}}]}
    found = inspect(2 * json.dumps(request).encode())
    assert (found["requests"], found["resources"][0]) == (2, {"k": name})


@pytest.mark.parametrize("pack", [gzip, zstd], ids=["gzip", "zstd"])
def test_a_compressed_file_may_have_many_parts_and_pass_the_limit_for_one_request(pack):
    request = otlp.data("workloads/service.otlp")
    content = framed(request) * 6
    cuts = [0, *sorted(random.Random(1).sample(range(len(content)), 5)), len(content)]
    packed = b"".join(pack(content[start:end]) for start, end in pairwise(cuts))
    assert inspect(packed, "--max-bytes", len(request))["totals"]["cpu/nanoseconds"] == 6 * 9_680_000_000


def test_a_pipe_may_bring_a_byte_at_a_time():
    arguments = [BINARY, "inspect", "--json", "-"]
    with subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
        for byte in gzip(framed(SMALL, zstd(SMALL))):
            process.stdin.write(bytes([byte]))
        assert json.loads(process.communicate(timeout=PATIENCE)[0])["totals"] == {"samples/count": 14}


def test_each_record_has_its_own_revision():
    found = inspect(framed(*(otlp.data(f"revisions/tour-{name}.otlp") for name in ("1.3", "1.10", "1.8", "1.3"))))
    assert (found["revision"], found["revisions"]) == ("1.3", {"1.3": 2, "1.8": 1, "1.10": 1})


def test_an_ambiguous_request_gets_one_warning():
    index_or_value = otlp.build(Profile([Sample("main", timestamps=(1,), attributes={"k": "v"})]))
    content = framed(SMALL, index_or_value, index_or_value)
    result = command("inspect", "-", stdin=content)
    assert result.returncode == 0
    (warning,) = result.stderr.splitlines()
    assert warning.startswith("Warning: standard input: record 2: ambiguous: read as OTLP 1.10")
    assert inspect(content, "--from-revision", "1.10")["requests"] == 3


@pytest.mark.parametrize("flag", ["--revision", "--from-revision"])
def test_the_revision_can_be_fixed(flag):
    request = otlp.data("cases/values-only-1.9.otlp")
    found = inspect(request, flag, "1.9")
    assert (found["revision"], list(found["totals"].values())) == ("1.9", [7])
    assert "standard input: " in fail("inspect", "-", flag, "1.3", stdin=TOUR)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b"", " is empty"),
        (BOM + b"\r\n\n", " is empty"),
        (gzip(b""), " is empty"),
        (b"Hello, world\n", ": it is not a profile in any known format"),
        (b"\nHello, world\n", ": it is not a profile in any known format"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", ": it is not a profile in any known format"),
        (bytes(1000), ": it is not a profile in any known format"),
        (b"\x78\x01\x78\x02", ": it is not a profile in any known format"),
        (b"\x0a\x02\x78\x01", ": it is protobuf, but not OTLP profiles"),
        (framed(SMALL, b"\x78\x01"), ": record 2: it is protobuf, but not OTLP profiles"),
        (b'{"resourceSpans": []}', ": request at line 1: it is JSON, but not OTLP profiles"),
        (TOUR_LINE.decode().encode("utf-16"), ": it is UTF-16 text"),
        (SMALL[:9], ": byte 0 of 9: a field of "),
        (SMALL + b"\x0a\x05ab", f": byte {len(SMALL)} of {len(SMALL) + 4}: a field of 5 bytes is cut off after 2"),
        (b"[\n" + TOUR_PRETTY + b"]", ": it looks like a JSON array"),
        (b'{"resourceProfiles": [{"schemaUrl": "thread 12', ": request at line 1: it is cut off"),
        (b"// saved on 2026-01-02\n" + TOUR_PRETTY, ": it looks like JSON after a comment"),
        (b"# a profile\n" + TOUR_LINE, ": it looks like JSON after a comment"),
        (b"```json\n" + TOUR_LINE + b"\n```\n", ": it starts with a fence of Markdown"),
        (b"receivers:\n  otlp:\n    port: 4317\n", ": it is not a profile in any known format"),
        (TOUR_PRETTY + b"\n\nnonsense\n", f": request at line {TOUR_PRETTY.count(10) + 3}: it is not a JSON object"),
        (TOUR_LINE + b'\n{"resourceProfiles": nonsense}\n', ": request at line 2: "),
        (
            TOUR_LINE + b"\n" + TOUR_LINE[:99],
            f": request at line 2: it is cut off; the first {len(TOUR_LINE) + 1} bytes are whole",
        ),
        (TOUR_PRETTY[:999], ": request at line 1: it is cut off at byte 999"),
        (TOUR_LINE[:9] + b"\n" + TOUR_LINE, ": request at line 1: it is cut off"),
        (
            framed(SMALL, SMALL, SMALL)[:-1],
            f": record 3: it is cut off; the first {2 * len(framed(SMALL))} bytes are whole, and hold 2 requests",
        ),
        (framed(SMALL) + b"\0\0", ": record 2: it is cut off"),
        (framed(SMALL) + b"\xff\xff\xff\xff", ": record 2: it is cut off"),
        (framed(SMALL) + bytes(4096), ": record 2: its length is 0"),
        (framed(SMALL, zstd(SMALL)[:-1]), ": record 2: zstd data: it ends too early"),
        (framed(SMALL, otlp.data("cases/bad-stack-index.otlp")), ": record 2: "),
        (gzip(TOUR)[:-1], f": its gzip data is cut off at byte {len(gzip(TOUR)) - 1}"),
        (gzip(TOUR)[:-8] + bytes(8), f": its gzip data is corrupt at or before byte {len(gzip(TOUR)) - 4}: "),
        (zstd(TOUR)[:-1], f": its zstd data is cut off at byte {len(zstd(TOUR)) - 1}"),
        (zstd(TOUR) + b"nonsense", f": its zstd data is corrupt at or before byte {len(zstd(TOUR)) + 8}: "),
        (b"FLR\0\0\2\0\1", ": chunk 1: byte 8: the header is cut off"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_bad_input_is_an_error_that_says_where_and_why(save, content, expected):
    path = save("in", content)
    assert fail("inspect", path).startswith(f"Error: {path}{expected}")


def test_from_overrules_the_content():
    unknown_field_first = b"\x78\x01" + SMALL
    assert inspect(unknown_field_first, "--from", "otlp")["totals"] == {"samples/count": 7}
    assert "it is not a JSON object" in fail("inspect", "-", "--from", "json", stdin=SMALL)


def test_what_is_no_file(tmp_path):
    assert f"{tmp_path} is a folder" in fail("inspect", tmp_path)
    assert "cannot open no\\nsuch: No such file or directory" in fail("inspect", "no\nsuch")


@pytest.mark.parametrize(
    "bomb",
    [
        gzip(SMALL + bytes(10**7)),
        zstd(b'{"a": "' + b"a" * 10**7),
        zstd(b" " * 10**7),
        framed(zstd(SMALL + bytes(10**7))),
        zstd(framed(SMALL + bytes(10**7))),
    ],
    ids=["bare", "json", "blank", "record", "records"],
)
def test_decompression_is_bounded(bomb):
    assert "more than 100000 bytes; --max-bytes" in fail("inspect", "-", "--max-bytes=100000", stdin=bomb)


@pytest.mark.parametrize("empty", [b"{}", b'{"dictionary": {}}', otlp.build()])
def test_a_request_may_have_no_profiles(empty):
    found = inspect(empty)
    assert (found["requests"], found["profiles"], found["totals"]) == (1, 0, {})


@pytest.mark.parametrize("name", ["workloads/heap.otlp", "workloads/host.otlp", "producers/ap45-javac-cpu.otlp"])
def test_totals_and_top_functions_of_real_profiles(name):
    request = otlp.data(name)
    found, selves = inspect(request), {}
    for profile in otlp.read(request):
        for sample in profile.samples:
            selves.setdefault(profile.type, Counter())[sample.stack[-1].lines[-1].name] += sample.total
    assert found["totals"] == otlp.totals(request)
    for name, counts in selves.items():
        ranked = sorted(([leaf, n] for leaf, n in counts.items() if n), key=lambda pair: (-pair[1], pair[0].encode()))
        assert found["top_self"][name] == ranked[:10]


def test_leaves():
    inlined = Location((Line("outer"), Line("inner")))
    nameless = Location(address=0x7234, mapping=Mapping("/lib/libc.so.6", 0x6000, 0x8000))
    stacks = [(("main", inlined), 5), (("main", nameless), 5), ((), 100), ("main;idle", 0), ("main;gain", -1)]
    found = inspect(otlp.build(Profile([Sample(stack, (value,)) for stack, value in stacks])))
    assert found["totals"] == {"samples/count": 109}
    assert found["top_self"] == {"samples/count": [["inner", 5], ["libc.so.6+0x1234", 5], ["gain", -1]]}


def test_sums_are_plain_and_exact():
    snapshots = [otlp.build(Profile({"main": 2**60 + 1}, "inuse_space/bytes", time=time)) for time in (1, 2)]
    found = inspect(framed(*snapshots))
    assert (found["totals"], found["kinds"]) == ({"inuse_space/bytes": 2**61 + 2}, {"inuse_space/bytes": ["heap"]})
    assert found["resources"] == [{"service.name": "shop"}]


def test_the_text_for_a_person():
    cpu = Profile({"main;work": 1_500_000_000, "main": 500_000_000}, "cpu/nanoseconds")
    events = Profile({"main;\x1b[2Jevil\n": 2}, resource={"host": "a\nb", "pid": 7})
    assert succeed("inspect", "-", stdin=gzip(framed(otlp.build(cpu), otlp.build(events)))).decode() == (
        "Format     otlp, in records, compressed with gzip\n"
        "Revision   1.10\n"
        "Content    2 requests, 2 profiles, 3 samples\n"
        "Time       2026-12-23 04:26:40 UTC, for 1.00 s\n"
        "Resources  2\n"
        "  service.name=shop\n"
        "  host=a\\nb pid=7\n"
        "\n"
        "cpu/nanoseconds, of kind cpu: 2000000000 (2.00 s) in 1 profile\n"
        "          self   share  function\n"
        "        1.50 s   75.0%  work\n"
        "     500.00 ms   25.0%  main\n"
        "\n"
        "samples/count, of kind cpu: 2 in 1 profile\n"
        "          self   share  function\n"
        "             2  100.0%  \\u001b[2Jevil\\n\n"
    )


def test_flags_go_anywhere_and_two_dashes_end_them(save, tmp_path):
    save("--json", SMALL)
    assert succeed("inspect", "--", "--json", cwd=tmp_path).startswith(b"Format")
    for arguments in ["--json", "inspect", "./--json"], ["inspect", "./--json", "--json"]:
        assert json.loads(succeed(*arguments, cwd=tmp_path, env={"POSIXLY_CORRECT": "1"}))["samples"] == 1


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("inspect", "inspect needs a file to read"),
        ("inspect a b", "inspect takes one file"),
        ("inspect a --metric cpu", "inspect has no --metric; that is among the flags of convert"),
        ("inspect a --config b", "inspect has no --config"),
        ("validate --to b", "validate has no --to; that is among the flags of convert, send"),
        ("--json", "the daemon has no --json"),
        ("inspect a --json=yes", "--json takes no value"),
        ("inspect a --from jsno", 'did you mean "json"?'),
        ("inspect a --from tree", "only for output"),
        ("inspect a --revision 1.6", 'unknown revision "1.6"'),
        ("inspect a --revision=", "--revision needs a value"),
        ("inspect a --revision 1.3 --from-revision 1.4", "give one"),
        ("inspect a --max-bytes 1MB", "--max-bytes must be a whole number"),
    ],
)
def test_a_wrong_command_line(arguments, expected):
    assert expected in fail(*arguments.split())


def test_help_covers_the_commands():
    usage = command("convert", "--help").stdout.decode()
    assert all(f"Flags of {name}:" in usage for name in ("convert", "inspect", "send"))
