"""Reading pprof, and the way back."""

import itertools
import random
from gzip import decompress

import pytest

import otlp
import pprof
from commands import command, fail, gzip, inspect, succeed, zstd
from otlp import Line, Location, Mapping, WithUnit
from pprof import EVERY_FIELD, LIBRARY, PROGRAM, File, Row, convert, pb

WHOLE = pprof.build(EVERY_FIELD)
TOTALS = {"objects/count": 7, "space/bytes": 70, "delay/nanoseconds": 700}


def assert_round_trips(content, formats=("pprof", "otlp", "json")):
    for between in formats:
        assert pprof.meaning(convert(convert(content, between))) == pprof.meaning(content), between


@pytest.mark.parametrize("name", pprof.RECORDED)
def test_recorded_files(name):
    content, expected = otlp.data(f"pprof/{name}"), pprof.RECORDED[name]
    found = inspect(content)
    assert (found["format"], found["totals"]) == ("pprof", expected["totals"])
    for sample_type, top in expected["top_self"].items():
        named = [["0xffffffffffffffff" if function == "<unknown>" else function, value] for function, value in top]
        assert found["top_self"][sample_type][:5] == named
    otlp.assert_compact(convert(content, "otlp"))
    assert_round_trips(content, ["otlp"])


def test_every_field_has_its_place_in_otlp():
    request = convert(WHOLE, "otlp")
    otlp.assert_compact(request)
    profiles = otlp.read(request)
    assert [profile.type for profile in profiles] == ["space/bytes", "objects/count", "delay/nanoseconds"]
    for profile, column in zip(profiles, [1, 0, 2], strict=True):
        assert profile == otlp.Profile(
            tuple(otlp.Sample(row.stack, (row.values[column],), (), row.labels) for row in EVERY_FIELD.rows),
            EVERY_FIELD.types[column],
            resource={},
            scope_attributes={"pprof.scope.default_sample_type": "space", "pprof.scope.sample_type_order": [1, 0, 2]},
            attributes={
                "pprof.profile.comment": ["first", "", "first"],
                "pprof.profile.drop_frames": "tw.*",
                "pprof.profile.keep_frames": "twin",
                "pprof.profile.doc_url": "https://example.com/heap",
            },
        )
    assert_round_trips(WHOLE)


def test_without_a_default_the_last_type_comes_first_and_is_reported():
    content = pprof.build(File([Row("main", (1, 2, 3))], ("a/count", "b/count", "c/count")))
    profiles = otlp.read(convert(content, "otlp"))
    assert [profile.type for profile in profiles] == ["c/count", "a/count", "b/count"]
    assert profiles[0].scope_attributes == {"pprof.scope.sample_type_order": [2, 0, 1]}
    assert convert(content, "collapsed") == b"main 3\n"


def test_frames_to_drop_are_not_dropped():
    assert convert(pprof.build(File({"main;malloc": 1}, drop_frames="malloc")), "collapsed") == b"main;malloc 1\n"


@pytest.mark.parametrize(
    ("main", "used"),
    [
        (PROGRAM, [LIBRARY, PROGRAM]),
        (PROGRAM, [LIBRARY]),
        (PROGRAM, [Mapping("/bin/other", 1, 2), PROGRAM]),
        (LIBRARY, [PROGRAM, LIBRARY]),
        (Mapping("", 1, 2), [PROGRAM, Mapping("", 1, 2)]),
        (Mapping("shop", 1, 2), [PROGRAM, Mapping("shop", 1, 2)]),
    ],
)
def test_the_main_binary_stays_first(main, used):
    assert_round_trips(pprof.build(File([Row([Location((), 1, each)], (1,)) for each in used], main=main)))


def random_file(rng):
    def number():
        return rng.choice([0, 1, -1, 127, 128, rng.getrandbits(40), -rng.getrandbits(55)])

    def text():
        return rng.choice(["", "a", "b", "é;\n\0", "x" * 200])

    def line():
        return Line(text(), text(), number(), number(), text(), number())

    def label():
        return rng.choice([text(), number(), None, WithUnit(number(), "bytes"), [text(), number(), text()]])

    def row():
        stack = rng.choices(locations, k=rng.choice([0, 1, 3, 150]))
        return Row(stack, [number() for _ in types], {key: label() for key in rng.sample("jkl", rng.randrange(3))})

    mappings, types = [Mapping(), PROGRAM, LIBRARY, Mapping("/bin/b", 1)], rng.sample(list(TOTALS), rng.randint(1, 3))
    lines = [[line() for _ in range(rng.randrange(3))] for _ in range(6)]
    locations = [Location(each, rng.choice([0, 2**64 - 1]), rng.choice(mappings)) for each in lines]
    texts = {"comments": [text() for _ in range(rng.randrange(3))], "drop_frames": text(), "doc_url": text()}
    default = rng.choice(["", rng.choice(types).partition("/")[0]])
    rows = [row() for _ in range(rng.randrange(12))]
    return File(
        rows, types, rng.choice(["/", "a/b"]), number(), number(), number(), default_sample_type=default, **texts
    )


def shuffled(profile, rng):
    """The fields in any order, but for those of one number among themselves."""
    parts = pprof.fields(profile)
    queues = {tag: iter([part for part in parts if part[0] == tag]) for tag in {part[0] for part in parts}}
    return b"".join(next(queues[part[0]]) for part in rng.sample(parts, len(parts)))


@pytest.mark.parametrize("seed", range(30))
def test_random_files_with_any_ids_in_any_order(seed):
    rng = random.Random(seed)
    profile = pprof.message(random_file(rng), new_id=lambda position: rng.getrandbits(56) << 8 | position + 1)
    assert_round_trips(shuffled(profile, rng), [rng.choice(["pprof", "otlp", "json"])])


@pytest.mark.parametrize("number", range(1, 16))
def test_any_field_may_come_first(number):
    parts = sorted(pprof.fields(pprof.message(EVERY_FIELD)), key=lambda part: part[0] >> 3 != number)
    assert inspect(b"".join(parts))["totals"] == TOTALS


@pytest.mark.parametrize("depth", [0, 1, 300, 100_000])
def test_samples_may_fill_the_start_of_the_file(depth):
    profile = pprof.message({";".join(["f"] * min(depth, 1)): 1})
    profile.sample[0].location_id[:] = [1] * depth
    samples = pb.Profile(sample=profile.sample).SerializeToString() * (100_000 // (depth + 1) + 1)
    found = inspect(samples + profile.SerializeToString())
    assert (found["format"], found["totals"]) == ("pprof", {"samples/count": 100_000 // (depth + 1) + 2})


@pytest.mark.parametrize("revision", ["1.7", "1.8", "1.9", "1.10"])
@pytest.mark.parametrize("name", ["tour", "service"])
def test_otlp_that_starts_with_its_dictionary_is_no_pprof(name, revision):
    request = otlp.MESSAGES[f"pb.r{revision[2:]}.ProfilesData"].FromString(
        otlp.data(f"revisions/{name}-{revision}.otlp")
    )
    dictionary = type(request)(dictionary=request.dictionary).SerializeToString()
    request.ClearField("dictionary")
    assert inspect(dictionary + request.SerializeToString())["format"] == "otlp"


def test_forms_of_one_file():
    unknown = b"\xf8\x07\x01" + b"\xfa\x07\x02hi"
    for content in [gzip(WHOLE), zstd(WHOLE), gzip(WHOLE[:99]) + gzip(WHOLE[99:]), unknown + WHOLE + unknown]:
        assert inspect(content)["totals"] == TOTALS


def test_numbers_need_not_be_packed():
    sample = b"\x08\x02" + b"\x0a\x01\x01" + b"\x10\x05"
    content = b"\x12\x07" + sample + pprof.build({"main;work": 1}) + b"\x68\x01"
    assert convert(content, "collapsed") == b"main;work 1\nwork;main 5\n"
    assert pprof.read(convert(content)).comments == ("work",)


def test_functions_may_count_from_0_and_a_missing_mapping_is_none():
    profile = pprof.message({"main;work": 7})
    for function, location in zip(profile.function, profile.location, strict=True):
        function.id = location.line[0].function_id = function.id - 1
        location.mapping_id = 99
    assert pprof.meaning(convert(profile.SerializeToString())) == pprof.meaning(pprof.build({"main;work": 7}))


def test_bad_utf8_is_replaced():
    bad, good = (File([Row(f"a{byte}", (1,), {byte: byte})], comments=[byte]) for byte in "\udcff\ufffd")
    assert pprof.meaning(convert(pprof.build(bad))) == pprof.meaning(pprof.build(good))


def test_a_file_without_samples_keeps_its_types():
    assert_round_trips(pprof.build(File([], ("a/count", "b/bytes"))))


def setting(path, value):
    def damage(profile):
        *steps, last = path.split(".")
        for step in steps:
            profile = profile[int(step)] if step.isdigit() else getattr(profile, step)
        profile.__setitem__(int(last), value) if last.isdigit() else setattr(profile, last, value)

    return damage


@pytest.mark.parametrize(
    ("damage", "place", "cause"),
    [
        (setting("string_table.0", b"x"), "string_table[0] at byte ", "the first string must be empty"),
        (setting("function.1.name", 999), "function[1] at byte ", "name 999 is outside a table of "),
        (setting("mapping.0.build_id", -1), "mapping[0] at byte ", "build_id -1 is outside"),
        (setting("sample_type.2.unit", 999), "sample_type[2] at byte ", "unit 999 is outside"),
        (setting("sample.1.label.0.str", 2**32), "sample[1] at byte ", "label str 4294967296 is outside"),
        (setting("period_type.type", 999), "period_type: ", "type 999 is outside"),
        (setting("comment.1", 999), "comment 999", " is outside"),
        (setting("doc_url", 999), "doc_url 999", " is outside"),
        (setting("default_sample_type", -2), "default_sample_type -2", " is outside"),
        (lambda it: it.ClearField("sample_type"), "sample[0] at byte ", "it has 3 values for 0 sample types"),
        (lambda it: it.sample[4].value.pop(), "sample[4] at byte ", "it has 2 values for 3 sample types"),
        (lambda it: it.ClearField("string_table"), "it ends at byte ", "no string table"),
        (setting("mapping.1.id", 0), "mapping[1] at byte ", "its id is 0"),
        (setting("location.1.id", 0), "location[1] at byte ", "its id is 0"),
        (setting("mapping.1.id", 1), "mapping[1] at byte ", "its id, 1, is taken"),
        (setting("location.2.id", 1), "location[2] at byte ", "its id, 1, is taken"),
        (setting("function.2.id", 1), "function[2] at byte ", "its id, 1, is taken"),
        (setting("sample.2.location_id.1", 99), "sample[2] at byte ", "location_id 99 names nothing"),
        (setting("sample.2.location_id.1", 0), "sample[2] at byte ", "location_id 0 names nothing"),
        (setting("location.1.line.0.function_id", 0), "location[1] at byte ", "function_id 0 names nothing"),
        (setting("location.1.line.0.function_id", 99), "location[1] at byte ", "function_id 99 names nothing"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_an_invalid_file_is_an_error_that_says_where_and_why(save, damage, place, cause):
    profile = pprof.message(EVERY_FIELD)
    damage(profile)
    path = save("in.pprof", profile.SerializeToString())
    complaint = fail("inspect", path)
    assert complaint.startswith(f"Error: {path}: {place}") and cause in complaint


def test_bad_protobuf_is_an_error_at_its_byte():
    assert f"byte {len(WHOLE)}: field 2 has the wrong wire type" in fail("inspect", "-", stdin=WHOLE + b"\x10\x01")
    assert f"byte {len(WHOLE)}: 0 is not a field number" in fail("inspect", "-", stdin=WHOLE + bytes(9))
    assert f"function[4] at byte {len(WHOLE) + 2}: a number is cut off" in fail(
        "inspect", "-", stdin=WHOLE + b"\x2a\x01\x08"
    )


@pytest.mark.parametrize("pack", [bytes, gzip])
@pytest.mark.parametrize(("first", "second"), itertools.product([0, 5], repeat=2))
def test_joined_files_are_an_error(pack, first, second):
    content = b"".join(pack(pprof.build(File({"main": 1}, time_nanos=time))) for time in (first, second))
    assert "as if files were joined" in fail("inspect", "-", stdin=content)


def test_no_part_of_a_plain_file_passes_for_a_whole():
    """Every cut is tried in tests/unit/test_pprof.c. Most of these leave well-formed protobuf."""
    parts = pprof.fields(pb.Profile.FromString(decompress(convert(pprof.build({"main;work": 7})))))
    parts.sort(key=lambda part: part[0] >> 3 == pb.Profile.STRING_TABLE_FIELD_NUMBER)
    for size in itertools.accumulate(map(len, parts[:-1])):
        fail("inspect", "-", stdin=b"".join(parts)[:size])
    assert "is cut off after" in fail("inspect", "-", stdin=decompress(pprof.recorded("cpu"))[:-3])


def test_a_cut_gzip_file_leaves_the_output_as_it_was(save):
    out = save("out.pprof", b"before")
    assert "cut off" in fail("convert", "-", "-o", out, stdin=pprof.recorded("cpu")[:-3])
    assert out.read_bytes() == b"before"


def test_a_damaged_file_is_refused_or_read_as_another_reader_does():
    rng, compared = random.Random(1), 0
    for _ in range(80):
        damaged = bytearray(WHOLE)
        damaged[rng.randrange(len(damaged))] ^= 1 << rng.randrange(7)
        result = command("convert", "-", "--from", "pprof", "-o", "-", stdin=damaged)
        if result.returncode == 0:
            expected = pb.Profile.FromString(bytes(damaged))
            assert sum(sum(row.values) for row in pprof.read(result.stdout).rows) == sum(
                sum(each.value) for each in expected.sample
            )
            compared += 1
    assert 10 < compared < 70


def test_max_bytes_counts_what_gzip_unpacks_to():
    succeed("inspect", "-", "--max-bytes", len(WHOLE), stdin=gzip(WHOLE))
    assert "--max-bytes raises" in fail("inspect", "-", "--max-bytes", len(WHOLE) - 1, stdin=gzip(WHOLE))


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        (File(comments=["x" * 2**20] * 300), "refer to more than"),
        (File([Row("f", (1,), {"key": ["x" * 2**20] * 300})]), "refer to more than"),
        (File([Row("f", [1] * 3000, {str(i): i for i in range(20_000)})], ["a/b"] * 3000), "unfold to many times"),
        (File(types=["/"] * 100_000), "too many"),
    ],
)
def test_a_small_file_cannot_stand_for_a_vast_one(file, cause):
    assert cause in fail("inspect", "-", stdin=pprof.build(file))
