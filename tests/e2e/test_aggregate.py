"""`aggregate`: an interval's profiles leave as their sum, and nothing is lost on the way."""

from collections import Counter

import pytest

import otlp
import pprof
from books import assert_books_balance
from commands import succeed
from daemon import UNAVAILABLE, wait_until
from load import Load, arrivals, once_each, send_numbered
from measured import BUILDS, config_for
from metrics import scrape
from otlp import Profile, Sample

AT_THE_STOP = {"aggregate": {"interval": "1h"}}


@pytest.fixture
def aggregated(relay, backends):
    """aggregated(*requests) is the one request that they become."""

    def send(*requests, before=None, **options):
        backend = backends("http")
        daemon = relay(backend, processors=(before or {}) | AT_THE_STOP, **options)
        assert all(daemon.send(each).ok for each in requests)
        assert not backend.attempts
        daemon.stop()
        (body,) = backend.bodies
        return body

    return send


def test_six_reports_of_a_host_leave_in_a_twelfth_of_the_bytes(aggregated):
    host = otlp.data("workloads/host.otlp")
    before = {
        "attributes": {"actions": [{"action": "delete", "pattern": r"^(thread|cpu)\."}]},
        "fold": {"granularity": "function", "timestamps": "drop"},
    }
    body = aggregated(*[host] * 6, before=before)
    print(f"{6 * len(host)} bytes became {len(body)}")
    assert otlp.totals(body) == {type: 6 * total for type, total in otlp.totals(host).items()}
    assert len(body) <= 6 * len(host) / 12


def test_a_stream_becomes_one_profile_that_spans_its_members(aggregated):
    first = Profile({"a": 1, "b": 2}, time=100, duration=10, id=b"1" * 16, original_payload=b"one")
    second = Profile({"c": 4, "a": 8}, time=120, duration=10, id=b"2" * 16)
    body = aggregated(otlp.build(second), otlp.build(first))
    assert otlp.read(body) == otlp.read(otlp.build(Profile({"a": 9, "b": 2, "c": 4}, time=100, duration=30)))
    otlp.assert_compact(body)


def test_the_timestamps_of_a_busy_stack_can_still_be_cut_to_a_limit(relay, backends):
    backend = backends("http")
    daemon = relay(backend, {"max_request_bytes": 300_000}, processors=AT_THE_STOP)
    for first in range(1, 100_000, 10_000):
        assert daemon.send(otlp.build(Profile([Sample("a", (), tuple(range(first, first + 10_000)))]))).ok
    daemon.stop()
    assert max(map(len, backend.bodies)) <= 300_000
    samples = [sample for body in backend.bodies for profile in otlp.read(body) for sample in profile.samples]
    assert sorted(time for sample in samples for time in sample.timestamps) == list(range(1, 100_001))
    assert sorted(len(sample.timestamps) for sample in samples) == [10_000, 30_000, 30_000, 30_000]


def test_a_lone_request_is_added_up_too(aggregated):
    (profile,) = otlp.read(aggregated(otlp.build(Profile({"a": 1}, time=1), Profile({"a": 2}, time=2))))
    assert profile.samples[0].values == (3,)


def test_streams_and_samples_that_differ_stay_apart(aggregated):
    differences = [{}, {"resource": {"k": 1}}, {"scope": ("s", "")}, {"type": "cpu/nanoseconds"}, {"period": 1}]
    samples = [Sample("a", (1,)), Sample("a", (2,), attributes={"k": 1}), Sample("a", (4,), link=(b"t" * 16, b"s" * 8))]
    profiles = [Profile(samples, **each) for each in [*differences, {"attributes": {"k": 1}}]]
    body = aggregated(*map(otlp.build, profiles * 2))
    doubled = [sample._replace(values=(2 * sample.total,)) for sample in samples]
    assert otlp.meaning(body) == otlp.meaning(otlp.build(*(each._replace(samples=doubled) for each in profiles)))


def test_timestamps_are_kept(aggregated):
    (profile,) = otlp.read(aggregated(*(otlp.build(Profile([Sample("a", (), times)])) for times in [(1, 2), (3,)])))
    assert [(sample.values, sample.timestamps) for sample in profile.samples] == [((), (1, 2, 3))]


def test_the_latest_snapshot_counts_however_often_the_sum_was_made(aggregated):
    def snapshot(time, stacks):
        return otlp.build(Profile(stacks, "inuse_space/bytes", time=time))

    service = otlp.data("workloads/service.otlp")
    pieces = [snapshot(1, {"a": 100}), snapshot(3, {"a": 1}), snapshot(2, {"a": 200}), snapshot(3, {"b": 2})]
    totals = otlp.totals(aggregated(*(each for piece in pieces for each in [piece, *[service] * 5])))
    assert totals == {"inuse_space/bytes": 3} | {type: 20 * total for type, total in otlp.totals(service).items()}


def test_behind_cumulativetodelta_a_go_heap_is_right(aggregated):
    requests = [pprof.convert(pprof.recorded(f"allocs-{n}"), "otlp") for n in (1, 2)]
    totals = otlp.totals(aggregated(*requests, before={"cumulativetodelta": {}}))
    assert (totals["alloc_space/bytes"], totals["inuse_space/bytes"]) == (56_675_356, 8_328_566)


def test_tenants_never_mix(relay, backends):
    backend = backends("http")
    processors = {
        "aggregate": {"interval": "1h", "metadata_keys": ["x-tenant"]},
        "resource": {"attributes": [{"action": "insert", "key": "tenant", "from_context": "x-tenant"}]},
    }
    daemon = relay(backend, http={"include_metadata": True}, processors=processors)
    for tenant, value in [("a", 1), ("b", 2), ("a", 4)]:
        assert daemon.send_http(otlp.build({"main": value}), {"x-tenant": tenant}).ok
    daemon.stop()
    profiles = [profile for body in backend.bodies for profile in otlp.read(body)]
    assert sorted((each.resource["tenant"], each.samples[0].total) for each in profiles) == [("a", 5), ("b", 2)]


def test_under_load_each_interval_leaves_and_the_books_balance(relay, backends):
    backend = backends("grpc")
    daemon = relay(backend, processors={"aggregate": {"interval": "50ms"}})
    with Load(daemon, padding_bytes=50_000) as load:
        backend.wait_for_accepted(8)
    books = assert_books_balance(daemon, accepted=load.samples, queued=0)
    assert not load.refused and books.merged > 0
    assert arrivals(backend) == once_each(load.acknowledged)


def test_what_is_held_is_about_as_small_as_the_sum(relay, backends):
    backend = backends("http")
    daemon = relay(backend, processors={"memory_limiter": {"limit_mib": 128}} | AT_THE_STOP)
    service = otlp.data("workloads/service.otlp")
    assert all(daemon.send(service).ok for _ in range(200))
    wait_until(lambda: scrape(daemon).total("profcol_memory_used_bytes") < 3_000_000, "the sum to be made")
    daemon.stop()
    assert sum((Counter(otlp.totals(body)) for body in backend.bodies), Counter()) == {
        type: 200 * total for type, total in otlp.totals(service).items()
    }


@pytest.mark.parametrize("build", BUILDS)
def test_a_sum_that_outgrows_its_memory_leaves_early(daemons, backends, build):
    backend = backends("http")
    daemon = daemons(BUILDS[build], config_for(backend, {"memory_limiter": {"limit_mib": 128}} | AT_THE_STOP))
    template = otlp.build({f"main;function-{each}-of-000-{'x' * 500}": 1 for each in range(1000)})
    count = 300 if build == "plain" else 30
    for number in range(count):
        wait_until(lambda number=number: daemon.send(template.replace(b"-of-000-", b"-of-%03d-" % number)).ok)
    backend.wait_for_accepted()
    daemon.assert_within_cap()
    daemon.stop()
    resources = [each for body in backend.bodies for each in otlp.pb.ProfilesData.FromString(body).resource_profiles]
    assert sum(len(each.scope_profiles[0].profiles[0].samples) for each in resources) == count * 1000


def test_a_refused_sum_is_kept_and_senders_are_pushed_back(relay, backends):
    backend = backends("http")
    backend.gate.clear()
    daemon = relay(backend, {"sending_queue": {"queue_size": 1}}, processors={"aggregate": {"interval": "1ms"}})
    replies = []
    wait_until(lambda: replies.append(daemon.send(otlp.build({"a": 1}))) or not replies[-1].ok)
    assert replies[-1].status == UNAVAILABLE["http"]
    backend.gate.set()
    daemon.stop()
    assert sum(otlp.folded(body)["a"] for body in backend.bodies) == len(replies) - 1


def test_a_reload_flushes(reloadable, backends):
    backend = backends("http")
    sections = {"otlp_http": backend.settings}, AT_THE_STOP
    daemon = reloadable(*sections)
    send_numbered(daemon, [1, 2, 3])
    assert daemon.reload(*sections) == "Reloaded the configuration"
    backend.wait_for_accepted()
    assert arrivals(backend) == once_each([1, 2, 3])


def test_convert_adds_up_its_inputs(save):
    config = save("c.yaml", b"{processors: {aggregate: }, service: {pipelines: {profiles: {processors: [aggregate]}}}}")
    inputs = [save(f"{value}.otlp", otlp.build({"a": value})) for value in (1, 2)]
    (profile,) = otlp.read(succeed("convert", *inputs, "--config", config, "--to", "otlp", "-o", "-"))
    assert profile.samples[0].values == (3,)
