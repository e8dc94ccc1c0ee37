"""The sample_type processor, and with it kinds and selectors."""

import pytest

import otlp
from otlp import Profile

# What real producers send: "type/unit period/unit", with the columns of one recording joined by commas.
KINDS = {
    "cpu": [
        "samples/count,cpu/nanoseconds cpu/nanoseconds",
        "sample/count,CPU/nanoseconds CPU/nanoseconds",
        "samples/count cpu/nanoseconds",
        "samples/count,cpu/nanoseconds /",
        "perf_events/count perf_events/ns",
        "perf_events/ns /",
        "ctimer/count /",
        "itimer/ns itimer/ns",
        "cpu/count cpu/nanoseconds",
    ],
    "wall": [
        "sample/count,wall/microseconds /",
        "sample/count wall/nanoseconds",
        "wall/count wall/ns",
        "j9_wall/ns /",
        "samples/count,time/nanoseconds wallclock/nanoseconds",
    ],
    "heap": [
        "inuse_objects/count,inuse_space/bytes space/bytes",
        "objects/count,space/bytes space/bytes",
        "live/count /",
    ],
    "heap_alloc": [
        "alloc_objects/count,alloc_space/bytes space/bytes",
        *(f"{engine}/bytes /" for engine in ("object_sampler", "j9_object_sampler", "alloc_tracer", "malloc_tracer")),
        "allocations/count allocations/bytes",
        "malloc/bytes /",
        *(
            f"{event}_objects/count,{event}_bytes/bytes space/bytes"
            for event in ("alloc_in_new_tlab", "alloc_outside_tlab", "alloc_sample", "malloc")
        ),
    ],
    "threads": ["goroutine/count goroutine/count", "threadcreate/count threadcreate/count", "goroutineleak/count /"],
    "contention": [
        "contentions/count,delay/nanoseconds contentions/count",
        "contentions/count,delay/microseconds mutex/count",
        "lock_tracer/ns /",
        "native_lock_tracer/count /",
        "locks/nanoseconds /",
    ],
    "peak_heap": ["peak_heap/bytes /"],
    "unspecified": [
        "off_cpu/nanoseconds /",
        "events/nanoseconds /",
        "events/count /",
        "wallclock/nanoseconds samples/count",
        "instrument/calls instrument/calls",
        "noop/total /",
        "/ /",
        "samples/count /milliseconds",
        "perf_events/count /",
        "perf_events/total perf_events/total",
    ],
}


def recordings(*descriptions):
    """Each is a resource of its own, named by its description."""
    return otlp.build(
        *(
            Profile({"main": 1}, column, each.split()[1], resource={"is": each})
            for each in descriptions
            for column in each.split()[0].split(",")
        )
    )


def kept(written):
    return [profile.type for profile in otlp.read(written)] if written else []


@pytest.mark.parametrize("kind", KINDS)
def test_every_producers_types_have_their_kind(processing, kind):
    request = recordings(*(each for descriptions in KINDS.values() for each in descriptions))
    written = processing(f"sample_type: {{include: [{kind.upper()}]}}")(request)
    assert otlp.read(written) == otlp.read(recordings(*KINDS[kind]))
    otlp.assert_compact(written)


GO = [
    "samples/count,cpu/nanoseconds cpu/nanoseconds",
    "alloc_objects/count,alloc_space/bytes,inuse_space/bytes space/bytes",
]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ("include: [cpu_time, allocation_bytes]", ["cpu/nanoseconds", "alloc_space/bytes"]),
        ("include: [cpu, heap], exclude: [samples/count]", ["cpu/nanoseconds", "inuse_space/bytes"]),
        ("exclude: [cpu_time, heap_alloc]", ["samples/count", "inuse_space/bytes"]),
        ("include: ['*/BYTES']", ["alloc_space/bytes", "inuse_space/bytes"]),
        ("include: ['alloc_*', samples]", ["samples/count", "alloc_objects/count", "alloc_space/bytes"]),
        ("include: 'cpu_time, inuse_space'", ["cpu/nanoseconds", "inuse_space/bytes"]),
        ("include: [cpu/count, space]", []),
        ("include: [peak_heap], kinds: {inuse_space: peak_heap}", ["inuse_space/bytes"]),
        ("include: [wall], kinds: {cpu/nanoseconds: wall}", ["cpu/nanoseconds"]),
    ],
)
def test_selectors(processing, settings, expected):
    assert kept(processing(f"sample_type: {{{settings}}}")(recordings(*GO))) == expected


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("workloads/compiler.otlp", {"cpu/nanoseconds": 37_600_000_000}),
        ("workloads/heap.otlp", {"alloc_space/bytes": 138_134_791}),
        ("workloads/host.otlp", {"samples/count": 84_000}),
        ("producers/ap45-javac-cpu.otlp", {"perf_events/count": 624}),
        ("producers/ap45-javac-alloc-threads.otlp", {"object_sampler/bytes": 63_963_152}),
    ],
)
def test_a_metric_takes_one_column_of_real_profiles_and_leaves_counts_as_they_are(processing, name, expected):
    assert otlp.totals(processing("sample_type: {include: [cpu_time, allocation_bytes]}")(otlp.data(name))) == expected


def test_a_metric_picks_within_each_recording_wherever_its_columns_are(processing):
    counts, times = Profile({"a": 1}), Profile({"a": 10}, "cpu/nanoseconds")
    elsewhere = Profile({"b": 1}, resource={"service.name": "other"})
    request = otlp.build(counts, elsewhere, times, counts._replace(time=5), times)
    written = processing("sample_type: {include: [cpu_time]}")(request)
    assert otlp.read(written) == otlp.read(otlp.build(elsewhere, times, counts._replace(time=5), times))


def test_allocations_inside_and_outside_a_tlab_are_one_column(processing):
    parts = ["alloc_in_new_tlab_bytes/bytes", "alloc_outside_tlab_bytes/bytes"]
    request = recordings(",".join(["alloc_in_new_tlab_objects/count", *parts]) + " space/bytes")
    assert kept(processing("sample_type: {include: [allocation_bytes]}")(request)) == parts


def test_each_type_that_is_dropped_or_unknown_is_logged_once(processing):
    process = processing("sample_type: {exclude: [wall]}")
    for _ in range(3):
        process(recordings("wall/ns /", "cpu/nanoseconds /", "noop/total /"))
    process.daemon.stop()
    assert process.daemon.log.count("Dropping the sample type wall/ns") == 1
    assert process.daemon.log.count("noop/total, whose kind is unspecified") == 1
    assert "cpu/nanoseconds" not in process.daemon.log
