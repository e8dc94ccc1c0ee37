"""`cumulativetodelta`: whatever way points come, each increase leaves once."""

import random
import signal
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import islice

import pytest

import otlp
import pprof
from books import assert_books_balance
from commands import inspect, succeed
from daemon import ONE_ATTEMPT, UNAVAILABLE, run, wait_until
from metrics import scrape
from otlp import Line, Location, Mapping, Profile, Sample
from reloading import Reloadable

SECOND = 10**9
START = 1_798_000_000 * SECOND
TEMPORALITY = "profcol.aggregation_temporality"
DELTA = {"cumulativetodelta": {}}


def point(second, stacks, type="alloc_space/bytes", **fields):
    return Profile(stacks, type, "space/bytes", 512, **{"time": START + second * SECOND, "duration": 0} | fields)


def at(second, stacks, **fields):
    return otlp.build(point(second, stacks, **fields))


def added_up(backend):
    return sum((Counter(otlp.folded(body)) for body in backend.bodies), Counter())


@pytest.fixture
def deltas(processing):
    """deltas(*requests) gives the stacks that leave for each, or None."""
    process = processing(DELTA)

    def send(*requests):
        return [(left := process(each)) and otlp.folded(left) for each in requests]

    send.process, send.daemon = process, process.daemon
    return send


def test_a_go_heap_profile_gives_its_allocations_and_keeps_its_snapshot(deltas):
    first, second = (pprof.convert(pprof.recorded(f"allocs-{n}"), "otlp") for n in (1, 2))
    in_use = {type: total for type, total in otlp.totals(first).items() if type.startswith("inuse_")}
    assert otlp.totals(deltas.process(first)) == in_use

    left = deltas.process(second)
    totals = otlp.totals(left)
    assert (totals["alloc_space/bytes"], totals["inuse_space/bytes"]) == (56_675_356, 8_328_566)
    assert totals["alloc_objects/count"] == (
        otlp.totals(second)["alloc_objects/count"] - otlp.totals(first)["alloc_objects/count"]
    )
    before, now, after = ({each.type: each for each in otlp.read(body)} for body in (first, second, left))
    assert after["inuse_space/bytes"] == now["inuse_space/bytes"]
    allocated = after["alloc_space/bytes"]
    assert allocated.attributes[TEMPORALITY] == "delta" and all(sample.total > 0 for sample in allocated.samples)
    assert allocated.time == before["alloc_space/bytes"].time
    assert allocated.time + allocated.duration == now["alloc_space/bytes"].time
    otlp.assert_compact(left)


@pytest.mark.parametrize("to", ["otlp", "pprof"])
def test_convert_gives_the_same(save, to):
    config = b"{processors: {cumulativetodelta: }, service: {pipelines: {profiles: {processors: [cumulativetodelta]}}}}"
    files = [otlp.DATA / f"pprof/go-http-allocs-{n}.pb.gz" for n in (1, 2)]
    totals = inspect(succeed("convert", *files, "--config", save("c.yaml", config), "--to", to, "-o", "-"))["totals"]
    assert totals["alloc_space/bytes"] == 56_675_356
    assert to == "otlp" or totals["inuse_space/bytes"] == 8_328_566


def test_only_increases_leave(deltas):
    found = deltas(at(0, {"a": 10, "b": 5}), at(10, {"b": 5, "a": 13, "c": 2}), at(20, {"a": 13, "b": 5, "c": 2}))
    assert found == [None, {"a": 3, "c": 2}, None]
    assert deltas(at(30, {"a": 14, "b": 5, "c": 2})) == [{"a": 1}]
    assert_books_balance(deltas.daemon, accepted=11, sent=3, removed=8)


def test_after_a_restart_all_counts_from_zero(deltas):
    found = deltas(at(0, {"a": 100, "b": 50, "c": 1}), at(10, {"a": 4, "b": 60}), at(20, {"a": 5, "b": 61, "c": 9}))
    assert found == [None, {"a": 4, "b": 60}, {"a": 1, "b": 1, "c": 9}]
    deltas.daemon.wait_for_log('Counting alloc_space of "shop" from zero')


def test_a_restart_that_shows_late_repeats_nothing(deltas):
    found = deltas(at(0, {"a": 100}), at(10, {"b": 30}), at(20, {"a": 5, "b": 40}))
    assert found == [None, {"b": 30}, {"a": 5, "b": 10}]


def test_a_point_may_come_in_pieces_and_again(deltas):
    assert deltas(at(0, {"a": 10}), at(0, {"b": 20})) == [None, None]
    assert deltas(at(10, {"b": 22}), at(10, {"a": 11}), at(10, {"a": 11, "b": 22})) == [{"b": 2}, {"a": 1}, None]
    assert deltas(at(20, {"a": 12}), at(30, {"a": 13, "b": 25})) == [{"a": 1}, {"a": 1, "b": 3}], "a piece is lost"


def test_a_late_point_is_covered_by_the_later(deltas):
    found = deltas(at(0, {"a": 1}), at(20, {"a": 7}), at(10, {"a": 4}), at(30, {"a": 8}))
    assert found == [None, {"a": 6}, None, {"a": 1}]
    deltas.daemon.wait_for_log("a later one has covered it")


def test_a_late_piece_of_the_first_point_is_still_a_baseline(deltas):
    found = deltas(at(0, {"a": 1000}), at(10, {"a": 1001}), at(0, {"a": 1000, "b": 5000}), at(10, {"b": 5001}))
    assert found == [None, {"a": 1}, None, {"b": 1}]
    found = deltas(at(20, {"a": 3}), at(0, {"c": 70}), at(30, {"a": 3, "c": 80}))
    assert found == [{"a": 3}, None, {"c": 80}], "but not for the next process"


def test_an_empty_first_point_is_a_baseline(processing):
    process = processing({"resource": {"attributes": [{"action": "upsert", "key": "pod", "value": "a"}]}} | DELTA)
    assert process(at(0, {})) is None
    assert otlp.folded(process(at(10, {"a": 5}))) == {"a": 5}


def test_one_request_may_have_several_points_in_any_order(deltas):
    points = [point(20, {"a": 9}), point(0, {"a": 1}), point(10, {"a": 2}), point(10, {"a": 3}, id=b"i" * 16)]
    left = otlp.read(deltas.process(otlp.build(*points)))
    found = [(each.time - START, each.duration, each.samples[0].values, each.id) for each in left]
    assert sorted(found) == [(0, 10 * SECOND, (4,), b""), (10 * SECOND, 10 * SECOND, (4,), b"")]


def test_points_without_a_time_go_by_arrival_and_growing_ones_by_their_end(deltas):
    assert deltas(at(0, {"a": 1}, time=0), at(0, {"a": 4}, time=0)) == [None, {"a": 3}]
    growing = [at(0, {"a": total}, type="alloc_tracer/bytes", duration=total * SECOND) for total in (10, 25)]
    assert deltas(*growing) == [None, {"a": 15}]


@pytest.mark.parametrize(
    "other",
    [
        {"resource": {"service.name": "shop", "service.instance.id": "2"}},
        {"scope": ("other", "")},
        {"scope_attributes": {"k": 1}},
        {"type": "alloc_space/kilobytes"},
        {"attributes": {"profcol.profile.name": "block"}},
    ],
    ids=lambda other: next(iter(other)),
)
def test_streams_stay_apart(deltas, other):
    found = deltas(at(0, {"a": 100}), at(1, {"a": 7}, **other), at(10, {"a": 101}), at(11, {"a": 9}, **other))
    assert found == [None, None, {"a": 1}, {"a": 2}]


def test_what_changes_while_a_process_runs_does_not_part_a_stream(deltas):
    def sample(total, has_functions):
        mapping = Mapping("/bin/shop", attributes={"pprof.mapping.has_functions": has_functions})
        return [Sample((Location((Line("a"),), 0x10, mapping),), (total,))]

    first = at(0, sample(10, True), resource={"a": 1, "b": 2}, attributes={"profcol.main_binary": "/bin/shop"})
    shown = {"pprof.scope.default_sample_type": "alloc_space"}
    second = at(10, sample(12, False), resource={"b": 2, "a": 1}, scope_attributes=shown)
    assert deltas(first, second) == [None, {"a": 2}]


def test_samples_go_by_stack_attributes_and_link(deltas):
    link = (b"t" * 16, b"s" * 8)
    kinds = [{}, {"attributes": {"bytes": 8}}, {"attributes": {"bytes": 16}}, {"link": link}]
    stacks = ["a", (Location((Line("a", line=2),)),), (Location((Line("a"),), address=1),), "a;a"]
    blanks = [Sample("a", **kind) for kind in kinds] + [Sample(stack) for stack in stacks[1:]]
    deltas(at(0, [each._replace(values=(100 * n,)) for n, each in enumerate(blanks, 1)]))
    later = [each._replace(values=(101 * n,)) for n, each in enumerate(blanks, 1)]
    (expected,) = otlp.read(at(0, [each._replace(values=(n,)) for n, each in enumerate(blanks, 1)]))
    (left,) = otlp.read(deltas.process(at(10, later[::-1])))
    assert left.samples[::-1] == expected.samples


def test_the_temporality_is_replaced_and_the_payload_goes(deltas):
    fields = {"attributes": {TEMPORALITY: "cumulative", "k": "v"}, "original_payload": b"all so far"}
    deltas(at(0, {"a": 1}, **fields))
    (left,) = otlp.read(deltas.process(at(10, [Sample("a", (1, 2), (5, 6))], **fields)))
    assert (left.attributes, left.original_payload) == ({TEMPORALITY: "delta", "k": "v"}, b"")
    assert (left.samples[0].values, left.samples[0].timestamps) == ((2,), ())


@pytest.mark.parametrize(
    "request_",
    [
        at(0, {"a": 1}, type="inuse_space/bytes"),
        at(0, {"a": 1}, type="goroutine/count"),
        otlp.build({"a": 1}),
        at(0, {"a": 1}, attributes={TEMPORALITY: "delta"}),
        at(0, {"a": 1, "b": -1}),
    ],
    ids=["heap", "threads", "cpu", "delta", "difference"],
)
def test_what_is_not_cumulative_keeps_its_bytes(deltas, request_):
    assert deltas.process(request_ + b"\xf8\x07\x01") == request_ + b"\xf8\x07\x01"


def test_include_chooses_types_but_never_snapshots(processing):
    process = processing("cumulativetodelta: {include: ['*_space', cpu]}")
    types = ["alloc_space/bytes", "inuse_space/bytes", "cpu/nanoseconds", "delay/nanoseconds"]
    process(otlp.build(*(point(0, {"a": 5}, type) for type in types)))
    left = process(otlp.build(*(point(10, {"a": 7}, type) for type in types)))
    assert otlp.totals(left) == dict(zip(types, [2, 7, 2, 7], strict=True))


@pytest.mark.parametrize(("include", "complaint"), [("[heap]", "kind heap are snapshots"), ("[]", "must name a type")])
def test_a_senseless_include_is_an_error(include, complaint):
    config = otlp.ROOT / "examples/sidecar.yaml"
    result = run("validate", "--config", config, f"--set=processors.cumulativetodelta.include={include}")
    assert result.returncode == 1 and complaint in result.stderr


def test_a_stale_stream_begins_again(processing):
    process = processing("cumulativetodelta: {max_staleness: 1ns}")
    assert [process(at(second, {"a": 1 + second})) for second in range(3)] == [None] * 3
    process.daemon.wait_for_log("silent for longer than max_staleness")


def test_counters_that_are_never_seen_again_are_forgotten(deltas):
    def deploy(builds):
        for build in builds:
            deltas(at(build, {f"build{build};f{each}": 1 for each in range(200)}))
        return scrape(deltas.daemon).total("profcol_memory_used_bytes")

    early = deploy(range(70))
    assert deploy(range(70, 210)) < early + 100_000


@pytest.mark.parametrize("sender_retries", [True, False])
def test_a_refused_delta_is_not_lost(relay, backends, sender_retries):
    backend = backends("http")
    daemon = relay(backend, ONE_ATTEMPT, processors=DELTA)
    assert daemon.send(at(0, {"a": 10})).ok
    backend.reply_with(503)
    assert daemon.send(at(10, {"a": 13})).status == UNAVAILABLE["http"]
    assert not sender_retries or daemon.send(at(10, {"a": 13})).ok
    assert daemon.send(at(20, {"a": 20})).ok
    found = [(each.time - START, each.duration, each.samples[0].total) for b in backend.bodies for each in otlp.read(b)]
    ten = 10 * SECOND
    assert found == ([(0, ten, 3), (ten, ten, 7)] if sender_retries else [(0, 2 * ten, 10)])


def test_a_delta_that_a_full_queue_refuses_is_not_lost(relay, backends):
    backend = backends("http")
    backend.gate.clear()
    daemon = relay(backend, {"sending_queue": {"queue_size": 1}}, processors=DELTA)
    assert [daemon.send(at(second, {"a": 1 + second})).ok for second in range(4)] == [True, True, False, False]
    backend.gate.set()
    wait_until(lambda: daemon.send(at(3, {"a": 4})).ok)
    daemon.stop()
    assert added_up(backend) == {"a": 3}


def test_any_order_of_points_gives_the_same_total(relay, backends):
    backend = backends("http")
    daemon = relay(backend, processors=DELTA, service={"workers": 4})
    points = [(second, f"host{host}") for second in range(40) for host in range(4)]
    requests = [at(second, {host: 1 + 3 * second}, resource={"host.name": host}) for second, host in points]
    assert all(daemon.send(each).ok for each in requests[:4])
    delays = random.Random(1)
    shuffled = sorted(requests * 2, key=lambda each: requests.index(each) + delays.randrange(20))
    with ThreadPoolExecutor(6) as senders:
        assert all(reply.ok for reply in senders.map(daemon.send, shuffled))
    daemon.stop()
    assert added_up(backend) == {f"host{host}": 3 * 39 for host in range(4)}


def test_streams_stay_within_their_share_of_memory(processing):
    process = processing({"memory_limiter": {"limit_mib": 16}} | DELTA)
    idle = scrape(process.daemon).total("profcol_memory_used_bytes")
    share = scrape(process.daemon).total("profcol_memory_intake_limit_bytes") / 4
    stacks = {f"f{each}": 1 for each in range(1000)}
    template = at(0, stacks, resource={"host.name": "host-000"})
    process(at(0, {"a": 1}))
    for host in range(120):
        assert process(template.replace(b"host-000", b"host-%03d" % host)) is None
        assert otlp.folded(process(at(1 + host, {"a": 2 + host}))) == {"a": 1}, "a live stream is kept"
    process.daemon.wait_for_log("Forgetting streams")
    assert scrape(process.daemon).total("profcol_memory_used_bytes") < idle + share + 100_000
    assert process(at(0, stacks, resource={"host.name": "new"})) is None
    assert otlp.folded(process(at(1, {"f0": 3}, resource={"host.name": "new"}))) == {"f0": 2}, "a new one finds room"


def test_a_few_streams_too_many_do_not_cost_all_their_deltas(processing):
    process = processing({"memory_limiter": {"limit_mib": 16}} | DELTA)

    def points(second):
        template = at(second, {f"f{each}": 1 + second for each in range(1000)}, resource={"host.name": "host-000"})
        return (template.replace(b"host-000", b"host-%03d" % host) for host in range(1000))

    fitting = next(host for host, each in enumerate(points(0)) if process(each) or "Forgetting" in process.daemon.log)
    for second in range(1, 5):
        with_deltas = sum(process(each) is not None for each in islice(points(second), fitting * 3 // 2))
        assert with_deltas >= fitting * 2 // 3 > 10


def test_a_reload_keeps_the_streams(reloadable, backends):
    backend = backends("http")
    sections = {"otlp_http": backend.settings}, DELTA
    daemon = reloadable(*sections)
    assert daemon.send(at(0, {"a": 10, "b": 1})).ok
    assert daemon.reload(*sections) == "Reloaded the configuration"
    assert daemon.send(at(10, {"a": 12, "b": 1, "c": 1})).ok
    assert otlp.folded(backend.wait_for_accepted()) == {"a": 2, "c": 1}


def test_stacks_that_a_reload_changes_do_not_count_from_zero(reloadable, backends):
    backend = backends("http")
    exporters = {"otlp_http": backend.settings}
    daemon = reloadable(exporters, DELTA)
    assert daemon.send(at(0, {"main;a": 1000})).ok
    assert daemon.reload(exporters, {"fold": {"hide": ["main"]}} | DELTA) == "Reloaded the configuration"
    assert daemon.send(at(10, {"main;a": 1001})).ok and daemon.send(at(20, {"main;a": 1003})).ok
    assert otlp.folded(backend.wait_for_accepted()) == {"a": 2}


def test_each_pipeline_keeps_its_own_streams_over_a_reload(profcol, backends):
    backend = backends("http")
    config = {
        "receivers": {f"otlp/{name}": {"protocols": {"http": {"endpoint": "127.0.0.1:0"}}} for name in "ab"},
        "processors": DELTA,
        "exporters": {"otlp_http": backend.settings},
    }
    rest = {"processors": list(DELTA), "exporters": ["otlp_http"]}
    pipelines = {f"profiles/{name}": {"receivers": [f"otlp/{name}"]} | rest for name in "ab"}
    daemon = profcol(config | {"service": {"pipelines": pipelines}})
    for name, total in [("a", 10), ("b", 100)]:
        assert daemon.send(at(0, {"main": total}), receiver=f"otlp/{name}").ok
    daemon.process.send_signal(signal.SIGHUP)
    daemon.wait_for_log("Reloaded the configuration")
    daemon.address = partial(Reloadable.address, daemon)
    for name, total in [("a", 101), ("b", 102)]:
        assert daemon.send(at(10, {"main": total}), receiver=f"otlp/{name}").ok
    daemon.stop()
    assert sorted(otlp.folded(body)["main"] for body in backend.bodies) == [2, 91]
