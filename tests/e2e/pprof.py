"""pprof files for tests: built and read with Google's protobuf library, so with none of profcol's code."""

import gzip
import json
import zlib
from types import SimpleNamespace
from typing import NamedTuple

import otlp
from commands import succeed
from otlp import Line, Location, Mapping, WithUnit

pb = SimpleNamespace(**{name.rpartition(".")[2]: cls for name, cls in otlp.MESSAGES.items() if ".pprof." in name})

RECORDED = json.loads(otlp.data("pprof/expected.json"))
# Where some recordings only count their CPU time, it joins that of the others.
TOTALS_WITH_COUNTS = {"revisions/tour-1.10.otlp": {"cpu/nanoseconds": 320_000_000}}
BUILD_ID, IS_FOLDED = "process.executable.build_id.gnu", "pprof.location.is_folded"
FLAGS = ("has_functions", "has_filenames", "has_line_numbers", "has_inline_frames")
TEXTS = ("drop_frames", "keep_frames", "default_sample_type", "doc_url")


class Row(NamedTuple):
    stack: tuple  # of otlp.Locations, root first; to build, also "main;work"
    values: tuple
    labels: dict = {}  # noqa: RUF012  # a key that repeats has a list, and one without a value None


class File(NamedTuple):
    rows: tuple = ()  # to build, also {"main;work": 7}
    types: tuple = ("samples/count",)
    period_type: str = "cpu/nanoseconds"
    period: int = 10_000_000
    time_nanos: int = 1_798_000_000_000_000_000
    duration_nanos: int = 1_000_000_000
    comments: tuple = ()
    drop_frames: str = ""
    keep_frames: str = ""
    default_sample_type: str = ""
    doc_url: str = ""
    main: Mapping | None = None  # the first mapping


class _Writer:
    def __init__(self, new_id):
        self.profile, self.new_id, self.known = pb.Profile(string_table=[b""]), new_id, {}

    def string(self, text, nonzero=False):
        """A label needs an index other than 0 to be of some type."""
        if not text and not nonzero:
            return 0
        if text not in self.known:
            self.known[text] = len(self.profile.string_table)
            self.profile.string_table.append(text.encode(errors="surrogateescape"))
        return self.known[text]

    def entry(self, table, **fields):
        rows, key = getattr(self.profile, table), (table, repr(fields))
        if key not in self.known:
            self.known[key] = rows.add(id=self.new_id(len(rows)), **fields).id
        return self.known[key]

    def mapping(self, mapping):
        if mapping == Mapping():
            return 0
        flags = {flag: True for flag in FLAGS if f"pprof.mapping.{flag}" in mapping.attributes}
        texts = {"filename": self.string(mapping.file), "build_id": self.string(mapping.attributes.get(BUILD_ID))}
        numbers = {"memory_start": mapping.start, "memory_limit": mapping.limit, "file_offset": mapping.offset}
        return self.entry("mapping", **numbers | texts | flags)

    def line(self, line):
        name, system_name, filename = map(self.string, (line.name, line.system_name, line.file))
        function = self.entry(
            "function", name=name, system_name=system_name, filename=filename, start_line=line.start_line
        )
        return pb.Line(function_id=function, line=line.line, column=line.column)

    def location(self, at):
        at = Location((Line(at),)) if isinstance(at, str) else at
        lines, mapping = [self.line(line) for line in reversed(at.lines)], self.mapping(at.mapping)
        return self.entry(
            "location", mapping_id=mapping, address=at.address, line=lines, is_folded=IS_FOLDED in at.attributes
        )

    def labels(self, key, values):
        values, unit = values if isinstance(values, WithUnit) else (values, "")
        for value in values if isinstance(values, list) else [values]:
            label = pb.Label(key=self.string(key))
            if isinstance(value, str):
                label.str = self.string(value, nonzero=True)
            elif value is not None:
                label.num, label.num_unit = value, self.string(unit, nonzero=value == 0)
            yield label

    def value_type(self, text):
        return pb.ValueType(**dict(zip(("type", "unit"), map(self.string, text.split("/")), strict=True)))

    def sample(self, row):
        stack = row.stack.split(";") if isinstance(row.stack, str) and row.stack else row.stack
        labels = [label for pair in row.labels.items() for label in self.labels(*pair)]
        return pb.Sample(location_id=[self.location(at) for at in reversed(stack)], value=row.values, label=labels)


def message(file, new_id=lambda position: position + 1):
    """A File, or {"main;work": 7} for short, as a message that a test may go on to damage."""
    file = File(file) if isinstance(file, dict) else file
    rows = [Row(stack, (n,)) for stack, n in file.rows.items()] if isinstance(file.rows, dict) else file.rows
    writer = _Writer(new_id)
    writer.mapping(file.main or Mapping())
    head = pb.Profile(
        sample_type=map(writer.value_type, file.types),
        sample=[writer.sample(row) for row in rows],
        period_type=writer.value_type(file.period_type),
        comment=map(writer.string, file.comments),
        **{name: getattr(file, name) or None for name in ("period", "time_nanos", "duration_nanos")},
        **{name: writer.string(getattr(file, name)) or None for name in TEXTS},
    )
    writer.profile.MergeFrom(head)
    return writer.profile


def build(file, **options):
    return message(file, **options).SerializeToString()


def fields(profile):
    """The bytes of each outermost field of a message."""
    each = [(field.name, value, field.label == field.LABEL_REPEATED) for field, value in profile.ListFields()]
    parts = [
        {name: [item] if repeats else item} for name, value, repeats in each for item in (value if repeats else [value])
    ]
    return [pb.Profile(**part).SerializeToString() for part in parts]


class _Reader:
    """It insists on all that pprof does, and on UTF-8."""

    def __init__(self, profile):
        self.profile = profile
        self.strings = [text.decode() for text in profile.string_table]
        assert self.strings[0] == ""
        self.functions = self.by_id(profile.function, lambda function: function)
        self.mappings = self.by_id(profile.mapping, self.mapping)
        self.locations = self.by_id(profile.location, self.location)

    @staticmethod
    def by_id(entries, resolve):
        table = {entry.id: resolve(entry) for entry in entries}
        assert 0 not in table and len(table) == len(entries)
        return table

    def mapping(self, entry):
        attributes = {f"pprof.mapping.{flag}": True for flag in FLAGS if getattr(entry, flag)}
        attributes |= {BUILD_ID: self.strings[entry.build_id]} if entry.build_id else {}
        return Mapping(
            self.strings[entry.filename], entry.memory_start, entry.memory_limit, entry.file_offset, attributes
        )

    def line(self, entry):
        function = self.functions[entry.function_id]
        name, file, system_name = (self.strings[i] for i in (function.name, function.filename, function.system_name))
        return Line(name, file, entry.line, entry.column, system_name, function.start_line)

    def location(self, entry):
        mapping = self.mappings[entry.mapping_id] if entry.mapping_id else Mapping()
        lines = tuple(map(self.line, reversed(entry.line)))
        return Location(lines, entry.address, mapping, {IS_FOLDED: True} if entry.is_folded else {})

    def labels(self, sample):
        lists, units = {}, {}
        for label in sample.label:
            key, number = self.strings[label.key], label.num if label.num or label.num_unit else None
            lists.setdefault(key, []).append(self.strings[label.str] if label.str else number)
            units[key] = self.strings[label.num_unit]
        labels = {key: values if len(values) > 1 else values[0] for key, values in lists.items()}
        return {key: WithUnit(value, units[key]) if units[key] else value for key, value in labels.items()}

    def row(self, sample):
        assert len(sample.value) == len(self.profile.sample_type)
        return Row(
            tuple(self.locations[i] for i in reversed(sample.location_id)), tuple(sample.value), self.labels(sample)
        )

    def value_type(self, entry):
        return f"{self.strings[entry.type]}/{self.strings[entry.unit]}"


def read(content):
    """The File in a single layer of gzip."""
    unpacker = zlib.decompressobj(wbits=31)
    profile = pb.Profile.FromString(unpacker.decompress(content))
    assert unpacker.eof and not unpacker.unused_data
    reader = _Reader(profile)
    return File(
        tuple(map(reader.row, profile.sample)),
        tuple(map(reader.value_type, profile.sample_type)),
        reader.value_type(profile.period_type),
        profile.period,
        profile.time_nanos,
        profile.duration_nanos,
        tuple(reader.strings[i] for i in profile.comment),
        *(reader.strings[getattr(profile, name)] for name in TEXTS),
        next(iter(reader.mappings.values()), None),
    )


def meaning(content):
    """What no round trip may change. Rows that are alike add up, and a main binary needs only its name and id."""
    file, sums = read(content if content.startswith(b"\x1f\x8b") else gzip.compress(content)), {}
    for row in file.rows:
        key = repr((row.stack, sorted(row.labels.items())))
        sums[key] = [a + b for a, b in zip(sums.get(key, [0] * len(row.values)), row.values, strict=True)]
    return file._replace(rows=sums, main=file.main and (file.main.file, file.main.attributes.get(BUILD_ID)))


def totals(content):
    """The sum of each column that has samples, as otlp.totals gives it."""
    file = read(content if content.startswith(b"\x1f\x8b") else gzip.compress(content))
    return {name: sum(row.values[i] for row in file.rows) for i, name in enumerate(file.types) if file.rows}


def convert(content, to="pprof", *flags):
    return succeed("convert", "-", "-o", "-", "--to", to, *flags, stdin=content)


def recorded(name):
    return otlp.data(f"pprof/go-http-{name}.pb.gz")


PROGRAM = Mapping(
    "/srv/shop", 0x400000, 0x500000, 0x1000, {BUILD_ID: "c0ffee"} | {f"pprof.mapping.{flag}": True for flag in FLAGS}
)
LIBRARY = Mapping("/lib/libc.so.6", 2**63, 2**64 - 1)
MAIN = Location((Line("main", "main.c", 7, 3, "_main", 5), Line("inlined", "util.h", 21)), 0x401000, PROGRAM)
FOLDED = Location((Line("twin"),), 0x402000, PROGRAM, {IS_FOLDED: True})
NAMELESS = Location((), 2**63 + 16, LIBRARY)

EVERY_FIELD = File(
    (
        Row((NAMELESS,), (1, 10, 100)),
        Row((MAIN, FOLDED), (2, 20, 200), {"user": "ann", "size": WithUnit(64, "bytes"), "depth": -3}),
        Row((MAIN, FOLDED), (3, 30, 300), {"tag": ["b", "a", "b"], "wait": WithUnit([5, 0], "ms"), "both": ["x", 1]}),
        Row((MAIN,), (0, 0, 0), {"empty": "", "zero": 0, "bare": None}),
        Row((MAIN, Location(), Location((Line(),))), (-4, -40, -400)),
        Row((), (5, 50, 500)),
    ),
    ("objects/count", "space/bytes", "delay/nanoseconds"),
    comments=("first", "", "first"),
    drop_frames="tw.*",
    keep_frames="twin",
    default_sample_type="space",
    doc_url="https://example.com/heap",
    main=PROGRAM,
)
