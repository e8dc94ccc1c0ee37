"""Reading JFR: real recordings, and made-up chunks for what they do not show."""

import gzip
import json
import random
import struct
from collections import Counter

import pytest

import jfr
import otlp
from commands import command, fail, inspect, succeed
from jfr import START_NS, Chunk, Frame, Raw, stack, utf8, utf16, varint

MS = 1_000_000
ANSWERS = json.loads(otlp.data("jfr/expected.json"))  # by the JDK's `jfr print --json`
ALLOCATED = "alloc_space/bytes"


def recorded(name):
    return gzip.decompress(otlp.data(f"jfr/{name}"))


def as_otlp(*chunks):
    return succeed("convert", "-", "-o", "-", "--to", "otlp", stdin=jfr.file(*chunks))


def profiles(*chunks):
    return otlp.read(as_otlp(*chunks))


def totals(*chunks):
    return inspect(jfr.file(*chunks))["totals"]


def collapsed(metric, *chunks):
    return succeed("convert", "-", "-o", "-", "--to", "collapsed", "--metric", metric, stdin=jfr.file(*chunks)).decode()


def complaint(content, *flags):
    return fail("inspect", "-", *flags, stdin=bytes(content))


def async_profiler(second=0, event="cpu", **settings):
    return Chunk(second, async_profiler=True).set("ActiveRecording", event=event).set("ExecutionSample", **settings)


@pytest.mark.parametrize("name", ANSWERS)
def test_recordings_give_what_the_jdk_reads(name):
    request, answers = as_otlp(recorded(name)), ANSWERS[name]
    otlp.assert_compact(request)
    found = Counter()
    for profile in otlp.read(request):
        assert (profile.attributes, profile.original_payload) == ({"profcol.aggregation_temporality": "delta"}, b"")
        for sample in profile.samples:
            column = sample.attributes.get("profcol.lock.kind", profile.type)
            found[column] += sample.total
            found[column, sample.names.rpartition(";")[2]] += sample.total
    columns = {
        "jdk.ExecutionSample/count": ("samples/count", 1),
        "profiler.WallClockSample.samples/count": ("wall/nanoseconds", 50 * MS),
        "jdk.ObjectAllocationSample.weight/bytes": (ALLOCATED, 1),
        "jdk.ObjectAllocationInNewTLAB.tlabSize/bytes": (ALLOCATED, 1),
        "jdk.JavaMonitorEnter.duration/nanoseconds": ("monitor", 1),
        "jdk.ThreadPark.duration/nanoseconds": ("park", 1),
    }
    compared = columns.keys() & answers["totals"].keys()
    assert len(compared) >= 4
    for key in compared:
        column, factor = columns[key]
        assert found[column] == answers["totals"][key] * factor
        assert {leaf: found[column, leaf] / factor for leaf, _ in answers["top_self"][key]} == dict(
            answers["top_self"][key]
        )


def test_recordings_of_different_producers_can_be_joined():
    each = [Counter(totals(recorded(name))) for name in ANSWERS]
    joined = totals(*map(recorded, ANSWERS))
    for column in ("samples/count", "wall/nanoseconds", ALLOCATED, "delay/nanoseconds"):
        assert joined[column] == sum(one[column] for one in each)


def test_cpu_time_is_samples_times_the_period_of_the_first_chunk():
    lines = collapsed("cpu_time", recorded("ap45-javac-all.jfr.gz")).splitlines()
    assert sum(int(line.rpartition(" ")[2]) for line in lines) == 605 * 10 * MS


def test_frames():
    trace = stack(
        Frame("start_thread", "libc.so.6", "Native"),
        Frame("Thread::call_run", "libjvm.so", "C++"),
        Frame("main", "demo/Main", "Interpreted", 3, "([Ljava/lang/String;)V"),
        Frame("warm", "demo/Main", "C1 compiled", 8),
        Frame("hot", "demo/Main", "JIT compiled", 12),
        Frame("get", "java/util/HashMap", "Inlined", 556),
        Frame("hash", "java/util/HashMap", "Inlined", 338),
        Frame("do_page_fault", "", "Kernel"),
    )
    [profile] = profiles(Chunk(async_profiler=True).add("ExecutionSample", trace))
    locations = profile.samples[0].stack
    assert [([(at.name, at.line) for at in each.lines], *each.attributes.values()) for each in locations] == [
        ([("start_thread", 0)], "native"),
        ([("Thread::call_run", 0)], "native", "cpp"),
        ([("demo.Main.main", 3)], "jvm", "interpreted"),
        ([("demo.Main.warm", 8)], "jvm", "c1"),
        ([("demo.Main.hot", 12), ("java.util.HashMap.get", 556), ("java.util.HashMap.hash", 338)], "jvm"),
        ([("do_page_fault", 0)], "kernel"),
    ]
    assert locations[0].mapping.file == "libc.so.6"
    assert locations[2].lines[0].system_name == "demo.Main.main([Ljava/lang/String;)V"


def test_to_the_jdk_a_native_frame_is_java_and_a_cut_stack_may_start_inlined():
    trace = stack(Frame("outer", "A", "Inlined"), Frame("park", "jdk/Unsafe", "Native"))
    [sample] = profiles(Chunk().add("ExecutionSample", trace))[0].samples
    assert sample.names == "A.outer;jdk.Unsafe.park"
    assert [each.attributes for each in sample.stack] == [{"profile.frame.type": "jvm"}] * 2


def test_samples_keep_their_time_thread_state_class_and_kind_of_lock():
    java = {"javaName": "main", "javaThreadId": 1, "osName": "java", "osThreadId": 700}
    chunk = Chunk(async_profiler=True, ticks_per_second=2_000_000_000).set("ExecutionSample", wall=20 * MS)
    chunk.add("ExecutionSample", ticks=200, sampledThread=java, state="STATE_DEFAULT")
    chunk.add("WallClockSample", sampledThread={"osName": "GC", "osThreadId": 701}, state="STATE_SLEEPING", samples=7)
    chunk.add("ObjectAllocationInNewTLAB", objectClass={"name": "[[Ljava/lang/String;"}, allocationSize=16, tlabSize=99)
    chunk.add("ObjectAllocationInNewTLAB", objectClass={"name": "[B"}, allocationSize=16)
    chunk.add("JavaMonitorEnter", ticks=-4000, duration=2 * 10**18, monitorClass={"name": "java/lang/Object"})
    chunk.add("ThreadPark", duration=3).add("NativeLock", None, duration=10).add("Malloc", size=5)
    kind, of_class = "profcol.lock.kind", "profcol.object.class"
    assert [
        (profile.type, sample.names, *sample.values, sample.timestamps[0] - START_NS, sample.attributes)
        for profile in profiles(chunk)
        for sample in profile.samples
    ] == [
        ("samples/count", "main", 1, 100, {"thread.name": "main", "thread.id": 1}),
        ("wall/nanoseconds", "main", 140 * MS, 0, {"thread.name": "GC", "thread.id": 701, "thread.state": "sleeping"}),
        (ALLOCATED, "main", 99, 0, {of_class: "java.lang.String[][]"}),
        (ALLOCATED, "main", 16, 0, {of_class: "byte[]"}),
        ("malloc/bytes", "main", 5, 0, {}),
        ("delay/nanoseconds", "main", 10**18, -2000, {of_class: "java.lang.Object", kind: "monitor"}),
        ("delay/nanoseconds", "main", 3 * MS, 0, {kind: "park"}),
        ("delay/nanoseconds", "", 5, 0, {kind: "native"}),
    ]


@pytest.mark.parametrize(
    ("symbol", "name"),
    [
        (utf16("größe😀\ud800"), "größe😀\ufffd"),
        (Raw(b"\5\2\xe9a"), "éa"),
        (utf8(b"a\xc0\x80\xed\xa0\xbd\xed\xb8\x80\xff"), "a\0😀\ufffd"),
        (Raw(b"\2\0"), "pooled"),
    ],
)
def test_strings(symbol, name):
    chunk = Chunk().add("ExecutionSample", stack(Frame(symbol)))
    chunk.key("String", "pooled")
    assert otlp.folded(as_otlp(chunk)) == {name: 1}


@pytest.mark.parametrize(
    ("event", "settings", "expected"),
    [
        ("cpu", {"interval": 0}, ("samples/count", "cpu/nanoseconds", 10 * MS, 1)),
        ("itimer", {"interval": 2 * MS}, ("samples/count", "cpu/nanoseconds", 2 * MS, 1)),
        ("", {"period": "20 ms"}, ("samples/count", "cpu/nanoseconds", 20 * MS, 1)),
        ("wall", {"interval": 0}, ("wall/nanoseconds", "wall/nanoseconds", 50 * MS, 50 * MS)),
        ("wall", {"interval": MS}, ("wall/nanoseconds", "wall/nanoseconds", MS, MS)),
        ("wall", {}, ("wall/count", "wall/nanoseconds", 0, 1)),
        ("cpu", {"interval": 0, "wall": 3 * MS}, ("wall/nanoseconds", "wall/nanoseconds", 3 * MS, 3 * MS)),
        ("cache-misses", {"interval": 1000}, ("events/count", "cache-misses/count", 1000, 1)),
    ],
)
def test_what_an_execution_sample_is_depends_on_the_settings_of_its_own_producer(event, settings, expected):
    other_producer = Chunk(1).set("ExecutionSample", period="7 ms")
    later = Chunk(2, async_profiler=True).add("ExecutionSample", state="STATE_RUNNABLE")
    [profile] = profiles(async_profiler(event=event, **settings), other_producer, later)
    assert (profile.type, profile.period_type, profile.period, profile.samples[0].total) == expected


def test_another_perf_event_is_no_cpu_time():
    content = jfr.file(async_profiler(event="cycles", interval=1000).add("ExecutionSample"))
    assert "cpu_time" in fail("convert", "-", "-o", "-", "--to", "collapsed", "--metric", "cpu_time", stdin=content)


def test_cpu_time_samples_have_their_own_periods():
    chunk = Chunk(last=True).set("ExecutionSample", enabled="true", period="20 ms")
    chunk.add("CPUTimeSample", samplingPeriod=10 * MS).add("CPUTimeSample", samplingPeriod=30 * MS)
    assert (totals(chunk), collapsed("cpu_time", chunk)) == ({"samples/count": 2}, f"main {40 * MS}\n")


@pytest.mark.parametrize("is_stated", [False, True])
def test_rival_events_are_not_added_where_a_chunk_lacks_the_preferred_one(is_stated):
    def chunk(second, has_preferred):
        made = Chunk(second).add("CPUTimeSample").add("ObjectAllocationOutsideTLAB", allocationSize=1000)
        if is_stated:
            made.set("ExecutionSample", enabled="true").set("ObjectAllocationSample", enabled="true")
        return made.add("ExecutionSample").add("ObjectAllocationSample", weight=7) if has_preferred else made

    assert totals(chunk(0, True), chunk(1, False)) == {"samples/count": 1, ALLOCATED: 7}
    one_estimate = {"samples/count": 1, ALLOCATED: 7} if is_stated else {"samples/count": 2, ALLOCATED: 2000}
    assert totals(chunk(0, False), chunk(1, True)) == one_estimate


def test_only_the_last_listing_of_old_objects_counts():
    def listing(second, ticks, *sizes):
        chunk = Chunk(second)
        for size in sizes:
            chunk.add("OldObjectSample", ticks=ticks, object={"type": {"name": "[I"}}, objectSize=size)
        return chunk

    earlier_in_the_chunk = listing(1, 10**9, 20).add("OldObjectSample", objectSize=4000)
    chunks = listing(0, 0, 100, 200), earlier_in_the_chunk, listing(2, 0, 3), Chunk(3)
    assert (totals(*chunks), collapsed("heap", *chunks)) == ({"inuse_space/bytes": 23}, "main 23\n")
    assert profiles(*chunks)[0].samples[0].attributes == {"profcol.object.class": "int[]"}


def test_the_live_objects_of_a_run_add_up_and_replace_those_of_the_run_before():
    chunks = (
        async_profiler(0).add("LiveObject", allocationSize=1000),
        async_profiler(1).add("LiveObject", allocationSize=20).add("LiveObject", ticks=5, allocationSize=100),
        Chunk(2, async_profiler=True).add("LiveObject", allocationSize=3),
    )
    assert (totals(*chunks), collapsed("heap", *chunks)) == ({"inuse_space/bytes": 123}, "main 123\n")


def test_old_objects_without_a_size_are_counted():
    assert totals(recorded("jdk17-javac-multichunk.jfr.gz"))["inuse_objects/count"] == 51


def test_the_environment_is_not_passed_on():
    chunk = Chunk().add("InitialEnvironmentVariable", key="TOKEN", value="hunter2").add("ExecutionSample")
    assert b"hunter2" not in as_otlp(chunk)


# Bad files.

WHOLE = bytes(Chunk().add("ExecutionSample"))
WHOLE_BEFORE = f"; the first {len(WHOLE)} bytes are whole, and hold 1 chunk\n"


def patched(offset, layout, *values):
    content = bytearray(WHOLE)
    struct.pack_into(layout, content, offset, *values)
    return content


@pytest.mark.parametrize(
    ("second", "byte", "cause"),
    [
        (WHOLE[:2], 2, "the header is cut off"),
        (WHOLE[:100], 100, f"the chunk is cut off after 100 of its {len(WHOLE)} bytes"),
        (bytes(80), 0, "no chunk starts here"),
        (patched(4, ">HH", 0, 9), 0, "JFR version 0.9 is not supported"),
        (patched(8, ">QQQ", 2**30, 0, 0), 0, "the chunk is unfinished"),
        (patched(64, "B", 255), 0, "the chunk is unfinished"),
        (patched(16, ">Q", 2**40), 0, "the header points outside its chunk"),
        (patched(16, ">Q", 68), 68, "the header points to no checkpoint here"),
        (patched(24, ">Q", 68), 68, "the header points to no metadata here"),
        (patched(56, ">Q", 0), 0, "the header has no valid number of ticks a second"),
        (patched(68, "B", 0), 68, "an event is too small to have a type"),
        (patched(71, "B", 1), 68, "an event runs past the end of its chunk"),
        (bytes(Chunk().add_raw("ExecutionSample", b"\1")), 75, "a value runs past the end of its event"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_fault_names_chunk_byte_cause_and_what_is_whole(second, byte, cause):
    message = complaint(WHOLE + second)
    assert f": chunk 2: byte {len(WHOLE) + byte}: {cause}" in message
    assert message.endswith(WHOLE_BEFORE)


def test_a_chunk_that_the_jdk_is_still_writing_is_good_up_to_its_size():
    growing = bytes(patched(64, "B", 7))
    assert totals(WHOLE, growing) == {"samples/count": 2}
    message = complaint(growing + b"\x09unflushed")
    assert "the chunk before is unfinished" in message
    assert message.endswith(WHOLE_BEFORE)


def test_max_bytes_bounds_a_chunk_and_not_the_file():
    assert inspect(WHOLE * 3, "--max-bytes", len(WHOLE))["totals"] == {"samples/count": 3}
    assert f"chunk 1: it holds more than {len(WHOLE) - 1} bytes" in complaint(WHOLE, "--max-bytes", len(WHOLE) - 1)


def sample_with(field, **types):
    return Chunk(types={"jdk.ExecutionSample": f"startTime:long {field}"} | types)


def test_types_that_would_never_end():
    assert "nests too deeply" in complaint(sample_with("a:Loop", Loop="a:Loop").add_raw("ExecutionSample", b"\0"))
    assert "does not declare" in complaint(sample_with("a:Missing"))
    doubling = {f"T{level}": f"a:T{level + 1} b:T{level + 1} c:T{level + 1}" for level in range(30)} | {"T30": ""}
    assert "spells out" in complaint(sample_with("a:T0", **doubling).add_raw("ExecutionSample", b"\0"))
    huge_array = sample_with("a:Empty[]", Empty="").add_raw("ExecutionSample", b"\0" + varint(2**60))
    assert "a count is larger than the rest of its event" in complaint(huge_array)


def test_a_string_that_refers_to_itself_is_empty():
    chunk = Chunk().add("ExecutionSample", stack(Frame(Raw(b"\2\0"), "Main")))
    chunk.key("String", Raw(b"\2\0"))
    assert otlp.folded(as_otlp(chunk)) == {"Main": 1}


def test_a_small_file_that_spells_out_to_gigabytes():
    chunk = Chunk()
    holder = chunk.key("Class", {"name": "x" * 200_000})
    methods = (Raw(chunk.key("Symbol", str(number)) + holder + varint(0)) for number in range(20_000))
    chunk.add("ExecutionSample", {"frames": [{"method": method} for method in methods]})
    assert "the chunk spells out to far more than any recording of its size" in complaint(chunk)


APPLES = {"name": "apples", "unit": "count"}


def test_profcols_own_samples_stand_for_all_of_their_chunk():
    own = Chunk().add("ExecutionSample").add("LiveObject", allocationSize=8).add("Sample", value=5, sampleType=APPLES)
    assert totals(own, Chunk(1).add("ExecutionSample")) == {"apples/count": 5, "samples/count": 1}


@pytest.mark.parametrize("field", ["sampleType:SampleType*", "sampleType:long", "sampleType:SampleType*[]", ""])
def test_a_sample_without_its_type_is_refused(field):
    chunk = Chunk(types={"profcol.Sample": f"value:long {field}"}).add("Sample", value=5)
    assert "chunk 1: byte 74: the sample type of a profcol.Sample is not among the constants" in complaint(chunk)


def test_a_malformed_sample_type_keeps_its_values():
    odd = {"name": Raw(b"\3\2a\xff"), "period": -1, "recording": -1, "isDefault": 7}
    chunk = Chunk().add("Sample", value=5, sampleType=odd).add("Sample", value=2, sampleType={})
    assert totals(chunk) == {"a\ufffd/": 5, "/": 2}
    mistyped = Chunk(types={"profcol.types.SampleType": "name:long unit:SampleType* period:String"})
    assert totals(mistyped.add("Sample", value=3, sampleType={"name": 1, "period": "x"})) == {"/": 3}


def test_a_long_default_type_in_many_recordings():
    chunk = Chunk().add("Sample", value=1, sampleType={"name": "x" * 200_000, "isDefault": 1})
    for number in range(2000):
        chunk.add("Sample", value=1, sampleType=APPLES | {"recording": number})
    assert "the chunk spells out to far more than any recording of its size" in complaint(chunk)


def test_mutations_are_read_or_refused():
    chunk = async_profiler(interval=0, wall=MS)
    for event in ("ExecutionSample", "WallClockSample", "ObjectAllocationSample", "ThreadPark", "OldObjectSample"):
        chunk.add(event, stack(Frame("run", "a/B"), Frame(utf16("é"), "c/D", "Inlined")), samples=2, duration=5)
    original, dice, outcomes = jfr.file(chunk), random.Random(4), Counter()
    metadata_offset = struct.unpack_from(">Q", original, 24)[0]
    for _ in range(60):
        content = bytearray(original)
        for _ in range(dice.randint(1, 3)):
            content[dice.randrange(4, dice.choice([metadata_offset, len(content)]))] = dice.randrange(256)
        result = command("convert", "-", "-o", "-", "--to", "otlp", stdin=content)
        outcomes[result.returncode] += 1
        if result.returncode:
            assert ": chunk " in result.stderr
        else:
            otlp.read(result.stdout)
    assert outcomes[0] and outcomes[1]


def test_native_allocations_add_to_the_heaps_in_every_chunk():
    both = Chunk(async_profiler=True).add("ObjectAllocationInNewTLAB", tlabSize=100).add("Malloc", size=7)
    native = Chunk(async_profiler=True).add("Malloc", size=1000)
    recording = bytes(both) + bytes(native)
    flags = "-o", "-", "--to", "collapsed", "--metric", "allocation_bytes"
    assert succeed("convert", "-", *flags, stdin=recording) == b"main 1107\n"
