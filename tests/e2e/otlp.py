"""OTLP requests for tests: built and read with Google's protobuf library, so with none of profcol's code."""

import struct
import subprocess
import tempfile
from collections import Counter
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

from google.protobuf import descriptor_pb2, message_factory

ROOT = Path(__file__).parents[2]
DATA = ROOT / "tests/data"
GRPC_METHOD = "/opentelemetry.proto.collector.profiles.v1development.ProfilesService/Export"
GRPC_METHOD_1_3 = GRPC_METHOD.replace("v1development", "v1experimental")
HTTP_PATH = "/v1development/profiles"
CONTENT_TYPE = "application/x-protobuf"


def _load_schemas():
    with tempfile.NamedTemporaryFile() as out:
        schemas = [path.relative_to(ROOT) for path in ROOT.glob("proto/*.proto")]
        subprocess.run(["protoc", "-I.", f"--descriptor_set_out={out.name}", *schemas], cwd=ROOT, check=True)
        files = descriptor_pb2.FileDescriptorSet.FromString(out.read()).file
    return message_factory.GetMessages(files)


MESSAGES = _load_schemas()  # by full name, such as "pb.r3.Sample"; text is bytes in all of them
pb = SimpleNamespace(  # those of the current revision: pb.ProfilesData, pb.Status, ...
    **{cls.DESCRIPTOR.name: cls for cls in MESSAGES.values() if cls.DESCRIPTOR.file.package in ("pb", "pb.r10")}
)


def data(name):
    return (DATA / name).read_bytes()


def records(content):
    """The requests in a file that the file exporter wrote as `proto`."""
    found = []
    while content:
        (size,) = struct.unpack_from(">I", content)
        assert len(content) >= 4 + size
        found.append(content[4 : 4 + size])
        content = content[4 + size :]
    return found


# What a request says, with every index resolved. Attributes are dicts of Python values; one with a unit is a WithUnit.


class WithUnit(NamedTuple):
    value: object
    unit: str


class Line(NamedTuple):
    name: str = ""
    file: str = ""
    line: int = 0
    column: int = 0
    system_name: str = ""
    start_line: int = 0


class Mapping(NamedTuple):
    file: str = ""
    start: int = 0
    limit: int = 0
    offset: int = 0
    attributes: dict = {}  # noqa: RUF012


class Location(NamedTuple):
    lines: tuple = ()  # outermost first
    address: int = 0
    mapping: Mapping = Mapping()
    attributes: dict = {}  # noqa: RUF012


class Sample(NamedTuple):
    stack: tuple = ()  # of Locations, root first; to build(), also "main;work"
    values: tuple = ()
    timestamps: tuple = ()
    attributes: dict = {}  # noqa: RUF012
    link: tuple | None = None

    @property
    def total(self):
        return sum(self.values) if self.values else len(self.timestamps)

    @property
    def names(self):
        return ";".join(line.name or hex(at.address) for at in self.stack for line in at.lines or [Line()])


class Profile(NamedTuple):
    samples: tuple = ()  # to build(), also {"main;work": 7}
    type: str = "samples/count"
    period_type: str = "cpu/nanoseconds"
    period: int = 10_000_000
    time: int = 1_798_000_000_000_000_000
    duration: int = 1_000_000_000
    attributes: dict = {}  # noqa: RUF012
    resource: dict = {"service.name": "shop"}  # noqa: RUF012
    scope: tuple = ("", "")
    scope_attributes: dict = {}  # noqa: RUF012
    id: bytes = b""
    original_payload: bytes = b""


def _any_value(value):
    if isinstance(value, list):
        return pb.AnyValue(array_value=pb.ArrayValue(values=map(_any_value, value)))
    if isinstance(value, dict):
        return pb.AnyValue(kvlist_value=pb.KeyValueList(values=key_values(value)))
    if isinstance(value, str):
        return pb.AnyValue(string_value=value.encode())
    fields = {bool: "bool_value", int: "int_value", float: "double_value", bytes: "bytes_value"}
    return pb.AnyValue(**{} if value is None else {fields[type(value)]: value})


def key_values(attributes):
    return [pb.KeyValue(key=key.encode(), value=_any_value(value)) for key, value in attributes.items()]


class _Writer:
    def __init__(self):
        self.request = pb.ProfilesData()
        self.tables = self.request.dictionary
        self.known = {}
        self.string("")
        for table, message in [
            ("mapping", pb.Mapping),
            ("location", pb.Location),
            ("function", pb.Function),
            ("link", pb.Link),
            ("attribute", pb.KeyValueAndUnit),
            ("stack", pb.Stack),
        ]:
            self.row(table, message)

    def intern(self, table, key, row):
        rows = getattr(self.tables, f"{table}_table")
        if self.known.setdefault((table, key), len(rows)) == len(rows):
            rows.append(row)
        return self.known[table, key]

    def row(self, table, message, **fields):
        row = message(**{name: value for name, value in fields.items() if value})
        return self.intern(table, row.SerializeToString(), row)

    def string(self, text):
        return self.intern("string", text, text.encode())

    def attributes(self, attributes):
        indices = []
        for key, value in attributes.items():
            value, unit = value if isinstance(value, WithUnit) else (value, "")
            fields = {"key_strindex": self.string(key), "value": _any_value(value), "unit_strindex": self.string(unit)}
            indices.append(self.row("attribute", pb.KeyValueAndUnit, **fields))
        return indices

    def line(self, line):
        function = self.row(
            "function",
            pb.Function,
            name_strindex=self.string(line.name),
            system_name_strindex=self.string(line.system_name),
            filename_strindex=self.string(line.file),
            start_line=line.start_line,
        )
        return pb.Line(function_index=function, line=line.line, column=line.column)

    def location(self, at):
        at = Location((Line(at),)) if isinstance(at, str) else at
        mapping = self.row(
            "mapping",
            pb.Mapping,
            memory_start=at.mapping.start,
            memory_limit=at.mapping.limit,
            file_offset=at.mapping.offset,
            filename_strindex=self.string(at.mapping.file),
            attribute_indices=self.attributes(at.mapping.attributes),
        )
        return self.row(
            "location",
            pb.Location,
            mapping_index=mapping,
            address=at.address,
            lines=[self.line(line) for line in reversed(at.lines)],
            attribute_indices=self.attributes(at.attributes),
        )

    def sample(self, sample):
        stack = sample.stack.split(";") if isinstance(sample.stack, str) and sample.stack else sample.stack
        trace_id, span_id = sample.link or (b"", b"")
        return pb.Sample(
            stack_index=self.row("stack", pb.Stack, location_indices=[self.location(at) for at in reversed(stack)]),
            attribute_indices=self.attributes(sample.attributes),
            link_index=self.row("link", pb.Link, trace_id=trace_id, span_id=span_id),
            values=sample.values,
            timestamps_unix_nano=sample.timestamps,
        )

    def value_type(self, text):
        name, _, unit = text.rpartition("/")
        return pb.ValueType(type_strindex=self.string(name), unit_strindex=self.string(unit))

    def profile(self, profile):
        samples = profile.samples
        if isinstance(samples, dict):
            samples = [Sample(stack, (value,)) for stack, value in samples.items()]
        return pb.Profile(
            sample_type=self.value_type(profile.type),
            samples=[self.sample(sample) for sample in samples],
            time_unix_nano=profile.time,
            duration_nano=profile.duration,
            period_type=self.value_type(profile.period_type),
            period=profile.period,
            profile_id=profile.id or None,
            original_payload=profile.original_payload or None,
            attribute_indices=self.attributes(profile.attributes),
        )


def build(*profiles):
    """A request of Profiles, or of {"main;work": 7} for short. Neighbours share a resource and scope where equal."""
    writer, last_origin = _Writer(), None
    for profile in (Profile(each) if isinstance(each, dict) else each for each in profiles):
        origin = (profile.resource, profile.scope, profile.scope_attributes)
        if origin != last_origin:
            name, version = (text.encode() for text in profile.scope)
            scope = pb.InstrumentationScope(name=name, version=version, attributes=key_values(profile.scope_attributes))
            resource = pb.Resource(attributes=key_values(profile.resource))
            scoped = writer.request.resource_profiles.add(resource=resource).scope_profiles.add(scope=scope)
        scoped.profiles.append(writer.profile(profile))
        last_origin = origin
    return writer.request.SerializeToString()


class _Reader:
    def __init__(self, request):
        self.request = pb.ProfilesData.FromString(request)
        self.used = {table.name.removesuffix("_table"): {0} for table in pb.ProfilesDictionary.DESCRIPTOR.fields}
        self.locations, self.stacks, self.pairs = {}, {}, {}

    def rows(self, table):
        return getattr(self.request.dictionary, f"{table}_table")

    def at(self, table, index):
        self.used[table].add(index)
        return self.rows(table)[index]

    def string(self, index):
        return self.at("string", index).decode() if index else ""

    def value(self, any_value):
        kind = any_value.WhichOneof("value")
        content = kind and getattr(any_value, kind)
        if kind == "array_value":
            return [self.value(item) for item in content.values]
        if kind == "kvlist_value":
            return self.inline(content.values)
        if kind == "string_value_strindex":
            return self.string(content)
        return content.decode() if kind == "string_value" else content

    def inline(self, pairs):
        return {pair.key.decode() or self.string(pair.key_strindex): self.value(pair.value) for pair in pairs}

    def pair(self, index):
        if index not in self.pairs:
            row = self.at("attribute", index)
            value, unit = self.value(row.value), self.string(row.unit_strindex)
            self.pairs[index] = (self.string(row.key_strindex), WithUnit(value, unit) if unit else value)
        return self.pairs[index]

    def attributes(self, message):
        attributes = dict(map(self.pair, message.attribute_indices))
        assert len(attributes) == len(message.attribute_indices), "a key is repeated"
        return attributes

    def line(self, line):
        function = self.at("function", line.function_index)
        name, file = self.string(function.name_strindex), self.string(function.filename_strindex)
        return Line(name, file, line.line, line.column, self.string(function.system_name_strindex), function.start_line)

    def location(self, index):
        if index not in self.locations:
            at = self.at("location", index)
            row = self.at("mapping", at.mapping_index)
            file = self.string(row.filename_strindex)
            mapping = Mapping(file, row.memory_start, row.memory_limit, row.file_offset, self.attributes(row))
            lines = tuple(self.line(line) for line in reversed(at.lines))
            self.locations[index] = Location(lines, at.address, mapping, self.attributes(at))
        return self.locations[index]

    def sample(self, sample):
        if sample.stack_index not in self.stacks:
            indices = self.at("stack", sample.stack_index).location_indices
            self.stacks[sample.stack_index] = tuple(map(self.location, reversed(indices)))
        link = self.at("link", sample.link_index)
        return Sample(
            self.stacks[sample.stack_index],
            tuple(sample.values),
            tuple(sample.timestamps_unix_nano),
            self.attributes(sample),
            (link.trace_id, link.span_id) if any(link.trace_id + link.span_id) else None,
        )

    def value_type(self, message):
        return f"{self.string(message.type_strindex)}/{self.string(message.unit_strindex)}"

    def profiles(self):
        return [
            Profile(
                tuple(map(self.sample, profile.samples)),
                self.value_type(profile.sample_type),
                self.value_type(profile.period_type),
                profile.period,
                profile.time_unix_nano,
                profile.duration_nano,
                self.attributes(profile),
                self.inline(resource.resource.attributes),
                (scoped.scope.name.decode(), scoped.scope.version.decode()),
                self.inline(scoped.scope.attributes),
                profile.profile_id,
                profile.original_payload,
            )
            for resource in self.request.resource_profiles
            for scoped in resource.scope_profiles
            for profile in scoped.profiles
        ]


def read(request):
    """The Profiles of a request. It must be valid, down to its UTF-8."""
    return _Reader(request).profiles()


def totals(request):
    sums = Counter()
    for profile in read(request):
        sums[profile.type] += sum(sample.total for sample in profile.samples)
    return dict(sums)


def folded(request):
    """{"main;work": 7}, over all profiles."""
    sums = Counter()
    for sample in (sample for profile in read(request) for sample in profile.samples):
        sums[sample.names] += sample.total
    return dict(sums)


def _frozen(thing):
    if isinstance(thing, dict):
        return frozenset((key, _frozen(value)) for key, value in thing.items())
    return tuple(map(_frozen, thing)) if isinstance(thing, tuple | list) else (type(thing), thing)


class _Identities:
    """What tells samples apart, in hashable form. Stacks are large and shared, so each is frozen once."""

    def __init__(self):
        self.stacks = {}

    def __call__(self, sample):
        if id(sample.stack) not in self.stacks:
            self.stacks[id(sample.stack)] = frozenset([_frozen(sample.stack)])  # which remembers its hash
        shape = (bool(sample.values), bool(sample.timestamps))
        return self.stacks[id(sample.stack)], _frozen(sample.attributes), sample.link, shape


def meaning(request):
    """What no lossless step may change: for each profile and sample identity, the total and the timestamps."""
    profiles, identity, table = read(request), _Identities(), {}
    for profile in profiles:
        head = frozenset([_frozen(profile._replace(samples=()))])
        for sample in profile.samples:
            total, events = table.get((head, identity(sample)), (0, []))
            more = zip(sample.timestamps, sample.values or [1] * len(sample.timestamps), strict=False)
            table[head, identity(sample)] = (total + sample.total, sorted([*events, *more]))
    return table


def assert_compact(request):
    """Proper zero rows, no orphans, no duplicates, and no two samples alike."""
    reader, identity = _Reader(request), _Identities()
    for profile in reader.profiles():
        assert len(set(map(identity, profile.samples))) == len(profile.samples), "samples are not merged"
    for table, used in reader.used.items():
        rows = [row if table == "string" else row.SerializeToString() for row in reader.rows(table)]
        assert rows[0] == b"", f"{table}_table[0] is not the zero value"
        assert used == set(range(len(rows))), f"{table}_table has orphans"
        assert len(set(rows)) == len(rows), f"{table}_table has duplicates"


def gigabytes_of_frames():
    """A small request, until its inlined calls are spelled out."""
    request = pb.ProfilesData.FromString(build({"a": 1}))
    request.dictionary.location_table[1].lines.extend([pb.Line(function_index=1)] * 20_000)
    request.dictionary.stack_table[1].location_indices.extend([1] * 20_000)
    return request.SerializeToString()
