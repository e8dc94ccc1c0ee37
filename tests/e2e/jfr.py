"""JFR chunks for tests, written with none of profcol's code. Ids and the order of fields are unlike any real file's."""

import struct
from typing import NamedTuple

START_NS, START_TICKS = 1_798_000_000_000_000_000, 5_000
JDK_FRAME_TYPES = ["Interpreted", "JIT compiled", "Inlined", "Native"]
ASYNC_PROFILER_FRAME_TYPES = [*JDK_FRAME_TYPES, "C++", "Kernel", "C1 compiled"]

# A field is `name:type`. After the type, `*` puts it in a pool, `[]` makes an array, and `@UNIT` a span of time.
_SAMPLE = "startTime:long stackTrace:StackTrace* sampledThread:Thread* state:ThreadState*"
_EVENT = "startTime:long stackTrace:StackTrace* eventThread:Thread*"
TYPES = dict.fromkeys(["boolean", "byte", "int", "long", "double", "java.lang.String", "jdk.jfr.Timespan"], "") | {
    "jdk.types.Symbol": "string:String",
    "jdk.types.FrameType": "description:String",
    "jdk.types.ThreadState": "name:String",
    "java.lang.Class": "modifiers:int name:Symbol*",
    "java.lang.Thread": "javaName:String javaThreadId:long osName:String osThreadId:long",
    "jdk.types.Method": "name:Symbol* type:Class* descriptor:Symbol*",
    "jdk.types.StackFrame": "type:FrameType* method:Method* lineNumber:int",
    "jdk.types.StackTrace": "frames:StackFrame[] truncated:boolean",
    "jdk.types.OldObject": "type:Class*",
    "jdk.ActiveRecording": "startTime:long",
    "jdk.ActiveSetting": "startTime:long id:long name:String value:String",
    "jdk.ExecutionSample": f"{_SAMPLE} vendorLoad:double",
    "jdk.CPUTimeSample": f"{_EVENT} samplingPeriod:long",
    "profiler.WallClockSample": f"{_SAMPLE} samples:int",
    "jdk.ObjectAllocationSample": f"{_EVENT} objectClass:Class* weight:long",
    "jdk.ObjectAllocationInNewTLAB": f"{_EVENT} objectClass:Class* tlabSize:long allocationSize:long",
    "jdk.ObjectAllocationOutsideTLAB": f"{_EVENT} objectClass:Class* allocationSize:long",
    "jdk.JavaMonitorEnter": f"{_EVENT} duration:long monitorClass:Class*",
    "jdk.ThreadPark": f"{_EVENT} duration:long@MILLISECONDS parkedClass:Class*",
    "profiler.NativeLock": f"{_EVENT} duration:long",
    "profiler.Malloc": f"{_EVENT} size:long",
    "profiler.LiveObject": f"{_EVENT} objectClass:Class* allocationSize:long",
    "jdk.OldObjectSample": f"{_EVENT} object:OldObject* objectSize:long",
    "profcol.types.SampleType": "isDefault:boolean unit:String name:Symbol* period:long recording:int",
    "profcol.Sample": f"{_EVENT} value:long sampleType:SampleType*",
    "jdk.InitialEnvironmentVariable": "startTime:long key:String value:String",
}


class Raw(bytes):
    """A value that is written as it is, whatever its type."""


class Frame(NamedTuple):
    name: str | Raw
    holder: str = ""  # its class
    type: str = "JIT compiled"
    line: int = -1
    descriptor: str = "()L;"


def varint(number):
    number &= 2**64 - 1
    out = b""
    while number >= 128 and len(out) < 8:
        out, number = out + bytes([number & 127 | 128]), number >> 7
    return out + bytes([number])


def utf8(text):
    content = text if isinstance(text, bytes) else text.encode()
    return Raw(b"\3" + varint(len(content)) + content)


def utf16(text):
    content = text.encode("utf-16-be", "surrogatepass")
    return Raw(
        b"\4" + varint(len(content) // 2) + b"".join(varint(*unit) for unit in struct.iter_unpack(">H", content))
    )


def stack(*frames):
    """A StackTrace of Frames or names, from the root."""

    def spell(frame):
        method = {"name": frame.name, "type": {"name": frame.holder}, "descriptor": frame.descriptor}
        return {"method": method, "type": frame.type, "lineNumber": frame.line}

    return {"frames": [spell(Frame(each) if isinstance(each, str) else each) for each in reversed(frames)]}


def _event(type_id, body):
    """With its size padded to four bytes."""
    size = 4 + len(varint(type_id) + body)
    return bytes([size & 127 | 128, size >> 7 & 127 | 128, size >> 14 & 127 | 128, size >> 21]) + varint(type_id) + body


class Chunk:
    """Types go by the last part of their names. A value is a dict of fields, or the one field's own value."""

    def __init__(self, second=0, *, async_profiler=False, types=None, ticks_per_second=10**9, state=0, last=False):
        self.types = {name.rpartition(".")[2]: (name, fields) for name, fields in (TYPES | (types or {})).items()}
        self.ids = {name: 1000 - 3 * position for position, name in enumerate(self.types)}
        self.clock = (START_NS + second * 10**9, 10**9, START_TICKS, ticks_per_second)
        self.state, self.flags = state, 3 if last else 1
        self.events, self.pools = b"", {}
        for frame_type in ASYNC_PROFILER_FRAME_TYPES if async_profiler else JDK_FRAME_TYPES:
            self.key("FrameType", frame_type)

    def fields(self, type_name):
        for field in self.types[type_name][1].split():
            name, _, kind = field.partition(":")
            kind, _, unit = kind.partition("@")
            yield name, kind.strip("*[]"), "*" in kind, "[]" in kind, unit

    def key(self, type_name, value):
        if value is None:
            return varint(2**40)  # which no pool has
        content, pool = self.value(type_name, value), self.pools.setdefault(type_name, {})
        return varint(pool.setdefault(content, len(pool)))

    def value(self, type_name, value):
        if isinstance(value, Raw):
            return value
        if type_name == "String":
            return b"\0" if value is None else utf8(value)
        if type_name in ("boolean", "byte", "int", "long", "double"):
            return struct.pack(">d", value or 0) if type_name == "double" else varint(value or 0)
        out = b""
        for name, kind, is_pooled, is_array, _ in self.fields(type_name):
            content, write = (
                value.get(name) if isinstance(value, dict) else value,
                self.key if is_pooled else self.value,
            )
            if is_array and not isinstance(content, Raw):
                out += varint(len(content or [])) + b"".join(write(kind, item) for item in content or [])
            else:
                out += content if is_array else write(kind, content)
        return out

    def add(self, type_name, frames="main", ticks=0, **fields):
        trace = stack(*frames.split(";")) if isinstance(frames, str) else frames
        body = self.value(type_name, {"startTime": START_TICKS + ticks, "stackTrace": trace} | fields)
        return self.add_raw(type_name, body)

    def add_raw(self, type_name, body):
        self.events += _event(self.ids[type_name], body)
        return self

    def set(self, type_name, **settings):
        for name, value in settings.items():
            self.add("ActiveSetting", id=self.ids[type_name], name=name, value=str(value))
        return self

    def _metadata(self):
        strings = {}

        def element(name, attributes, children=()):
            words = [name, *(str(word) for pair in attributes.items() for word in pair)]
            name, *pairs = (varint(strings.setdefault(word, len(strings))) for word in words)
            return name + varint(len(attributes)) + b"".join(pairs) + varint(len(children)) + b"".join(children)

        def field(name, kind, is_pooled, is_array, unit):
            flags = ({"constantPool": "true"} if is_pooled else {}) | ({"dimension": 1} if is_array else {})
            units = [element("annotation", {"class": self.ids["Timespan"], "value": unit})] if unit else []
            return element("field", {"name": name, "class": self.ids.get(kind, 7)} | flags, units)

        classes = [
            element("class", {"id": self.ids[short], "name": name}, [field(*each) for each in self.fields(short)])
            for short, (name, _) in self.types.items()
        ]
        root = element("root", {}, [element("metadata", {}, classes), element("region", {"locale": "en_US"})])
        return _event(0, b"\0\0\1" + varint(len(strings)) + b"".join(map(utf16, strings)) + root)

    def __bytes__(self):
        """Events come first, then a checkpoint for each pool, and the metadata last."""
        body = self.events
        for type_name, pool in self.pools.items():
            checkpoint_offset = 68 + len(body)
            entries = b"".join(varint(key) + content for content, key in pool.items())
            body += _event(1, b"\0\0\0\1\1" + varint(self.ids[type_name]) + varint(len(pool)) + entries)
        metadata = self._metadata()
        layout = (68 + len(body) + len(metadata), checkpoint_offset, 68 + len(body))
        return (
            struct.pack(">4sHH7QBHB", b"FLR\0", 2, 1, *layout, *self.clock, self.state, 0, self.flags) + body + metadata
        )


def file(*chunks):
    return b"".join(map(bytes, chunks))
