"""`batch`, `sending_queue.batch` and `max_request_bytes`: requests are joined and cut, and say what they said."""

import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

import otlp
from daemon import QUICK_RETRIES, UNAVAILABLE, wait_until
from metrics import scrape, scrape_when
from otlp import Profile, Sample

NEVER = "1h"


def request(number, samples=1):
    return otlp.build(Profile({f"main;job{number};step{each}": 1 + each for each in range(samples)}, time=number))


def stacks(bodies):
    return sum((Counter(otlp.folded(body)) for body in bodies), Counter())


def sample_count(body):
    return sum(len(profile.samples) for profile in otlp.read(body))


@pytest.fixture(params=["processor", "queue"])
def batching(request, relay):
    """Starts a relay that batches, with the same settings in either place."""

    def start(backend, size=8192, most=0, timeout=NEVER, keys=(), open_batches=1000, settings=None, **options):
        settings = dict(settings or {})
        if request.param == "processor":
            batch = {"send_batch_size": size, "send_batch_max_size": most, "timeout": timeout}
            options["processors"] = options.get("processors", {}) | {
                "batch": batch | {"metadata_keys": keys, "metadata_cardinality_limit": open_batches}
            }
        else:
            partition = {"metadata_keys": keys, "cache_size": open_batches}
            batch = {"min_size": size, "max_size": most, "flush_timeout": timeout, "partition": partition}
            settings["sending_queue"] = {"batch": batch}
        return relay(backend, settings, **options)

    return start


def test_a_batch_leaves_when_it_has_enough_samples(batching, backends, transport):
    backend = backends(transport)
    daemon = batching(backend, size=6)
    requests = [request(number, samples=2) for number in range(1, 7)]
    assert all(daemon.send(each).ok for each in requests)
    backend.wait_for_accepted(2)
    profiles = [profile for each in requests for profile in otlp.read(each)]
    assert sorted(map(otlp.read, backend.bodies), key=lambda read: read[0].time) == [profiles[:3], profiles[3:]]
    otlp.assert_compact(backend.bodies[0])


def test_a_lone_request_leaves_at_the_timeout_as_it_came(batching, backends):
    backend = backends("http")
    with_unknown_field = request(1) + b"\xf8\x07\x01"
    assert batching(backend, timeout="20ms").send(with_unknown_field, gzipped=True).ok
    assert backend.wait_for_accepted() == with_unknown_field


def test_the_open_batch_leaves_at_the_stop(batching, backends):
    backend = backends("grpc")
    daemon = batching(backend)
    assert daemon.send(request(1)).ok and daemon.send(request(2)).ok
    assert not backend.attempts
    daemon.stop()
    assert list(map(otlp.folded, backend.bodies)) == [{"main;job1;step0": 1, "main;job2;step0": 1}]


def test_equal_indices_for_different_text_stay_apart(batching, backends):
    backend = backends("http")
    daemon = batching(backend)
    assert all(daemon.send(otlp.data(f"cases/same-index-{name}.otlp")).ok for name in "ab")
    daemon.stop()
    (body,) = backend.bodies
    found = [(profile.resource, profile.samples[0].names) for profile in otlp.read(body)]
    assert found == [({"service.name": "shop"}, "main;alpha"), ({"host.name": "node-17"}, "main;beta")]


def test_revisions_and_workloads_join_and_what_was_removed_stays_gone(batching, backends):
    backend = backends("http")
    redact = {"attributes": {"actions": [{"action": "delete", "key": "user"}]}}
    daemon = batching(backend, size=10**6, processors=redact)
    private = otlp.build(Profile([Sample("a", (1,), attributes={"user": name}) for name in ("secret-1", "secret-2")]))
    workloads = [otlp.data(f"workloads/{name}.otlp") for name in ("service", "heap")]
    assert all(daemon.send(each).ok for each in (private, *workloads))
    daemon.stop()
    (body,) = backend.bodies
    assert b"secret-" not in body
    assert otlp.meaning(body) == otlp.meaning(otlp.build({"a": 2})) | otlp.meaning(workloads[0]) | otlp.meaning(
        workloads[1]
    )


def test_a_large_batch_is_cut_inside_a_profile(batching, backends):
    backend = backends("http")
    daemon = batching(backend, size=10, most=10)
    assert daemon.send(request(1, samples=7)).ok and daemon.send(request(2, samples=18)).ok
    daemon.stop()
    assert max(map(sample_count, backend.bodies)) == 10 and len(backend.bodies) == 3
    assert stacks(backend.bodies) == stacks([request(1, 7), request(2, 18)])
    for body in backend.bodies:
        otlp.assert_compact(body)


def send_as(daemon, tenant, body, transport):
    headers = {"x-tenant": tenant, "x-request": str(len(body))} if tenant else {}
    return (
        daemon.send_http(body, headers)
        if transport == "http"
        else daemon.send_grpc(body, metadata=list(headers.items()))
    ).ok


def test_tenants_never_mix(batching, backends):
    backend = backends("http")
    metadata = {"include_metadata": True}
    daemon = batching(backend, keys=["X-Tenant"], grpc=metadata, http=metadata)
    for number, tenant in enumerate(["a", "b", None, "A"] * 2):
        assert send_as(daemon, tenant, request(number), "http" if number < 4 else "grpc")
    daemon.stop()
    batches = sorted([profile.time for profile in otlp.read(body)] for body in backend.bodies)
    assert batches == [[0, 4], [1, 5], [2, 6], [3, 7]]


def test_too_many_tenants_make_the_oldest_batch_leave(batching, backends):
    backend = backends("http")
    daemon = batching(backend, keys=["x-tenant"], open_batches=2, http={"include_metadata": True})
    assert all(send_as(daemon, tenant, request(number), "http") for number, tenant in enumerate("abac"))
    assert [profile.time for profile in otlp.read(backend.wait_for_accepted())] == [0, 2]


def test_a_batch_leaves_early_when_memory_is_short(batching, backends):
    backend = backends("http")
    daemon = batching(backend, size=10**9, processors={"memory_limiter": {"limit_mib": 64}})
    service = otlp.data("workloads/service.otlp")
    for _ in range(100):
        wait_until(lambda: daemon.send(service).ok)
    backend.wait_for_accepted()
    daemon.stop()
    assert "Dropping" not in daemon.log
    assert sum(
        len(each.scope_profiles)
        for body in backend.bodies
        for each in otlp.pb.ProfilesData.FromString(body).resource_profiles
    ) == 100 * len(otlp.pb.ProfilesData.FromString(service).resource_profiles)


def test_a_lost_batch_is_counted_whole(batching, backends):
    backend = backends("http")
    backend.usual_answer = backend.refusal("no")
    daemon = batching(backend, size=5)
    assert daemon.send(request(1, 2)).ok and daemon.send(request(2, 3)).ok
    daemon.stop()
    assert daemon.log.count("Dropped in all: 5 samples") == 1


def test_the_processor_keeps_what_is_refused_and_pushes_back(relay, backends):
    backend = backends("http")
    backend.gate.clear()
    daemon = relay(backend, {"sending_queue": {"queue_size": 1}}, processors="batch: {send_batch_size: 1}")
    replies = []
    wait_until(lambda: replies.append(daemon.send(request(len(replies)))) or not replies[-1].ok)
    assert replies[-1].status == UNAVAILABLE["http"] and "sending queue is full" in replies[-1].message
    assert not scrape(daemon).total("otelcol_exporter_enqueue_failed_profile_samples"), "nothing is lost"
    backend.gate.set()
    backend.wait_for_accepted(len(replies) - 1)
    wait_until(lambda: daemon.send(request(len(replies) - 1)).ok)
    daemon.stop()
    assert stacks(backend.bodies) == stacks(map(request, range(len(replies))))


def test_a_batch_larger_than_the_whole_queue_still_leaves(relay, backends):
    backend = backends("http")
    daemon = relay(backend, "sending_queue: {sizer: items, queue_size: 2}", processors="batch: {send_batch_size: 4}")
    assert daemon.send(request(1, 4)).ok
    assert backend.wait_for_accepted() == request(1, 4)


def test_one_failing_branch_behind_a_batch_does_not_repeat_it_in_another(pipeline, backends):
    steady, shaky = backends("http"), backends("grpc")
    shaky.usual_answer = shaky.busy()
    no_second_chance = {"sending_queue": {"enabled": False}, "retry_on_failure": {"enabled": False}}
    exporters = {"otlp_http": steady.settings, "otlp_grpc": shaky.settings | no_second_chance}
    daemon = pipeline(exporters, "batch: {send_batch_size: 1}")
    assert daemon.send(request(1)).ok
    daemon.wait_for_log(r"Dropping data: 1 samples, as retry_on_failure is off.*otlp_grpc")
    daemon.stop()
    assert steady.bodies == [request(1)] and len(shaky.attempts) == 1


@pytest.mark.parametrize("answer", [200, 400])
def test_senders_that_wait_all_get_the_result_of_their_batch(relay, backends, answer):
    backend = backends("http")
    backend.reply_with(answer)
    daemon = relay(
        backend, {"sending_queue": {"wait_for_result": True, "batch": {"min_size": 3, "flush_timeout": NEVER}}}
    )
    with ThreadPoolExecutor(3) as senders:
        assert [reply.status for reply in senders.map(daemon.send, map(request, range(3)))] == [answer] * 3
    daemon.stop()
    assert len(backend.attempts) == 1 and "Dropping" not in daemon.log


def test_a_queue_sized_in_bytes_batches_in_bytes(relay, backends):
    backend = backends("http")
    batch = {"min_size": 3000, "max_size": 3000, "flush_timeout": NEVER}
    daemon = relay(backend, {"sending_queue": {"sizer": "bytes", "queue_size": 10**6, "batch": batch}})
    requests = [otlp.build({f"job{number};step{number}.{each}": 1 for each in range(50)}) for number in range(2)]
    assert len(requests[0]) < 3000 < 2 * len(requests[0])
    assert all(daemon.send(each).ok for each in requests)
    backend.wait_for_accepted(2)
    daemon.stop()
    assert max(map(len, backend.bodies)) <= 3000 and stacks(backend.bodies) == stacks(requests)


def values_by_origin(bodies):
    sums = Counter()
    for profile in (profile for body in bodies for profile in otlp.read(body)):
        for sample in profile.samples:
            sums[str(profile.resource), profile.type, sample.names] += sample.total
    return sums


def test_a_host_reaches_a_backend_that_takes_256_kib_a_request(relay, backends, transport):
    backend, host, limit = backends(transport), otlp.data("workloads/host.otlp"), 256 * 1024
    daemon = relay(backend, {"max_request_bytes": limit})
    assert daemon.send(host, transport, gzipped=True).ok
    daemon.stop()
    assert max(map(len, backend.bodies)) <= limit
    assert len(backend.bodies) <= 120, "more pieces than resources, of which each fits with its dictionary"
    assert values_by_origin(backend.bodies) == values_by_origin([host])


@pytest.mark.parametrize("form", [{"encoding": "json"}, {"revision": "1.4"}])
def test_the_limit_holds_for_what_is_sent(relay, backends, form):
    backend = backends("http")
    daemon = relay(backend, form | {"max_request_bytes": 30_000})
    assert daemon.send(otlp.data("workloads/service.otlp")).ok
    daemon.stop()
    assert len(backend.bodies) > 1 and max(map(len, backend.bodies)) <= 30_000


def test_what_cannot_be_cut_is_sent_whole_and_not_multiplied(relay, backends):
    backend = backends("http")
    daemon = relay(backend, {"max_request_bytes": 100_000})
    heavy = otlp.build(Profile({f"f{each}": 1 for each in range(5000)}, resource={"note": "x" * 500_000}))
    assert daemon.send(heavy).ok
    daemon.stop()
    assert "cannot be cut to the limit" in daemon.log
    assert len(backend.bodies) < 300 and stacks(backend.bodies) == otlp.folded(heavy)


def test_only_the_piece_that_failed_is_sent_again(relay, backends):
    backend = backends("http")
    backend.reply_with(200, 503)
    daemon = relay(backend, QUICK_RETRIES | {"max_request_bytes": 1000, "sending_queue": {"enabled": False}})
    assert daemon.send(request(1, 100)).ok
    assert len(backend.attempts) == len(backend.accepted) + 1
    assert stacks(backend.bodies) == otlp.folded(request(1, 100))


def test_a_sender_is_not_asked_to_repeat_a_request_of_which_a_part_arrived(relay, backends):
    backend = backends("http")
    backend.reply_with(503)
    waits = {"sending_queue": {"enabled": False}, "retry_on_failure": {"enabled": False}}
    daemon = relay(backend, waits | {"max_request_bytes": 1000})
    reply = daemon.send(request(1, 100))
    assert reply.status == 500 and "only some pieces" in reply.message
    daemon.wait_for_log(f"Dropping data: {100 - sum(map(sample_count, backend.bodies))} samples")


def test_a_request_that_can_never_be_exported_holds_up_no_other(batching, backends):
    backend = backends("http")
    small_budget = {"memory_limiter": {"limit_mib": 32}}
    daemon = batching(backend, size=1, settings={"encoding": "json"}, processors=small_budget)
    six_times_as_large_in_json = otlp.build(Profile({"main": 1}, resource={"note": "\x01" * (5 << 20)}))
    assert daemon.send(six_times_as_large_in_json).ok
    daemon.wait_for_log("Dropping data: 1 samples, as the error is permanent.*needs more memory")
    assert daemon.send(request(1)).ok
    backend.wait_for_accepted()


def test_samples_of_one_stack_are_cut_too_and_columns_stay_together(batching, backends):
    backend = backends("http")
    daemon = batching(backend, size=100, most=100)
    samples = [Sample("main", (1,))] * 500
    assert daemon.send(otlp.build(Profile(samples), Profile(samples, type="cpu/nanoseconds"))).ok
    daemon.stop()
    assert list(map(otlp.totals, backend.bodies)) == [{"samples/count": 50, "cpu/nanoseconds": 50}] * 10


def test_cutting_by_samples_does_not_multiply_a_request_either(batching, backends):
    backend = backends("http")
    daemon = batching(backend, size=1, most=1)
    heavy = otlp.build(Profile({f"f{each}": 1 for each in range(2000)}, resource={"note": "x" * 1_000_000}))
    assert daemon.send(heavy).ok
    daemon.stop()
    assert len(backend.bodies) < 150 and stacks(backend.bodies) == otlp.folded(heavy)


def test_small_pieces_take_little_of_the_queue(relay, backends):
    backend = backends("http")
    backend.gate.clear()
    daemon = relay(
        backend,
        "sending_queue: {batch: {min_size: 1}}",
        processors={
            "memory_limiter": {"limit_mib": 256},
            "batch": {"send_batch_size": 100, "send_batch_max_size": 100},
        },
    )
    assert daemon.send(request(1, samples=30_000)).ok
    scrape_when(daemon, "profcol_queued_items", 30_000, exporter="otlp_http")
    assert "high memory usage" not in daemon.log
    backend.gate.set()


def test_without_a_queue_only_a_few_pieces_leave_at_once(relay, backends):
    backend = backends("http")
    daemon = relay(backend, {"max_request_bytes": 500, "sending_queue": {"enabled": False}})
    assert daemon.send(request(1, 1000)).ok
    assert len(backend.bodies) > 50 and len({each.peer for each in backend.accepted}) <= 10


def test_a_sender_that_stops_waiting_is_taken_out_of_its_batch(relay, backends):
    backend = backends("http")
    queue = {"wait_for_result": True, "batch": {"min_size": 2, "flush_timeout": NEVER}}
    daemon = relay(backend, {"sending_queue": queue})
    with daemon.raw("http") as impatient:
        impatient.send(request(1))
        scrape_when(daemon, "profcol_queued_items", 1)
    assert daemon.send(request(1)).ok
    assert backend.bodies == [request(1)]


def test_a_later_batch_that_would_mix_tenants_gets_a_warning(relay, backends):
    daemon = relay(backends("http"), "sending_queue: {batch: {}}", processors="batch: {metadata_keys: [x-tenant]}")
    assert re.search("exporters.otlp_http: joins what an earlier batch keeps apart.*x-tenant", daemon.log)


def test_keys_without_include_metadata_get_a_warning(batching, backends):
    daemon = batching(backends("http"), keys=["x-tenant"])
    assert send_as(daemon, "a", request(1), "http")
    daemon.wait_for_log("none of the metadata_keys.*include_metadata")
