"""The kafka receiver, on librdkafka's mock cluster."""

import re

import pytest
from confluent_kafka import KafkaError

import otlp
import signals
from backends import Answer
from cluster import GROUP
from daemon import ONE_ATTEMPT, QUICK_RETRIES, wait_until
from load import SAMPLES, arrivals, numbered, once_each
from metrics import scrape, scrape_when

NO_RETRIES = {"retry_on_failure": {"enabled": False}, "sending_queue": {"num_consumers": 1}}
QUICK_BACKOFF = {"initial_interval": "10ms", "max_interval": "20ms"}
HOLDERS = {"batch": {"timeout": "1h", "send_batch_size": 1_000_000}, "aggregate": {"interval": "1h"}}


@pytest.fixture
def backend(backends):
    return backends("http")


@pytest.fixture
def gateway(cluster, backend, pipeline):
    """Starts a pipeline from the cluster to the backend. Keywords are the receiver's settings."""

    def start(exporter=None, processors=None, service=None, **settings):
        exporters = {backend.exporter: backend.settings | (exporter or {})}
        return pipeline(exporters, processors, cluster.receiver(**settings), service)

    return start


def fill(cluster, numbers, partitions=1):
    """A new topic, with the numbered requests dealt to its partitions."""
    cluster.create_topic(partitions=partitions)
    for partition in range(partitions):
        cluster.produce(*map(numbered, numbers[partition::partitions]), partition=partition)


def wait_until_held(daemon, records):
    scrape_when(daemon, "otelcol_processor_incoming_items", SAMPLES * records)


def reads(daemon):
    """How many partitions it has now."""
    changes = re.findall(r"\t(Reading|Gave up|Lost) ([^\t]*)", daemon.log)
    return sum(names.count("[") * (1 if change == "Reading" else -1) for change, names in changes)


def test_records_leave_as_they_came_and_in_order(cluster, backend, gateway):
    numbers = range(1, 200)
    fill(cluster, numbers)
    gateway({"sending_queue": {"num_consumers": 1}}, service={"workers": 4})
    cluster.wait_until_committed()
    assert backend.bodies == [numbered(number) for number in numbers]


def test_revisions_are_detected_and_json_is_read(cluster, backend, gateway):
    cluster.produce(otlp.data("revisions/tour-1.7.otlp"))
    cluster.produce(otlp.data("revisions/tour-1.7.json"), topic="json")
    gateway()
    gateway(profiles={"topics": ["json"], "encoding": "otlp_json"}, group_id="other")
    first, second = backend.wait_for_accepted(1), backend.wait_for_accepted(2)
    assert otlp.totals(first) and otlp.meaning(first) == otlp.meaning(second)


def test_only_the_finished_prefix_is_committed(cluster, backend, gateway):
    fill(cluster, [1, 2])
    gateway({"retry_on_failure": {"initial_interval": "1m", "max_interval": "1m"}}, service={"drain_timeout": "1ms"})
    cluster.wait_until_committed()
    backend.reply_with(503)
    cluster.produce(numbered(3))
    backend.wait_for_attempts(3)
    cluster.produce(numbered(4), numbered(5))
    backend.wait_for_accepted(4)
    for _ in range(10):  # each look takes a connection's time, and so they span several commits
        assert cluster.committed(GROUP) == {0: 2}


def test_a_rewind_passes_over_the_records_that_have_arrived(cluster, backend, gateway):
    numbers = range(1, 41)
    fill(cluster, numbers)
    backend.reply_with(200, 503, 200, 200, 503, 503, 200, 503)
    gateway(NO_RETRIES)
    cluster.wait_until_committed()
    assert arrivals(backend) == once_each(numbers)
    assert len(backend.attempts) == len(numbers) + 4


def test_a_full_queue_pauses_the_partitions_and_the_member_stays(cluster, backend, gateway):
    numbers = range(1, 101)
    fill(cluster, numbers, partitions=2)
    backend.gate.clear()
    daemon = gateway({"sending_queue": {"queue_size": 3}, "timeout": "1m"}, error_backoff=QUICK_BACKOFF)
    wait_until(lambda: scrape(daemon).total("otelcol_receiver_refused_profile_samples") > 20 * SAMPLES, "refusals")
    assert len(backend.attempts) == 3 and cluster.committed(GROUP) == {0: 0, 1: 0}
    backend.gate.set()
    cluster.wait_until_committed()
    assert arrivals(backend) == once_each(numbers)
    assert daemon.log.count("\tReading ") == 1


def test_a_small_memory_budget_slows_it_down_and_loses_nothing(cluster, backend, gateway):
    cluster.create_topic(partitions=8)
    for partition in range(8):
        cluster.produce(*(numbered(1 + partition + 8 * each, 400_000) for each in range(10)), partition=partition)
    backend.gate.clear()
    daemon = gateway({"timeout": "1m"}, {"memory_limiter": {"check_interval": "1s", "limit_mib": 16}})
    daemon.wait_for_log("high memory usage")
    backend.gate.set()
    cluster.wait_until_committed()
    assert arrivals(backend) == once_each(range(1, 81))


@pytest.mark.parametrize("holder", HOLDERS)
def test_what_a_processor_holds_is_read_again_after_a_kill_and_committed_at_a_stop(cluster, backend, gateway, holder):
    numbers = range(1, 3001)
    fill(cluster, numbers, partitions=2)
    killed = gateway(processors={holder: HOLDERS[holder]})
    wait_until_held(killed, len(numbers))
    killed.kill()
    assert cluster.committed(GROUP) == {0: 0, 1: 0} and not backend.attempts
    stopped = gateway(processors={holder: HOLDERS[holder]}, autocommit={"interval": "1h"})
    wait_until_held(stopped, len(numbers))
    stopped.stop()
    assert cluster.committed(GROUP) == cluster.ends()
    assert arrivals(backend) == once_each(numbers)


def test_a_sum_that_is_refused_is_read_again(cluster, backend, gateway):
    numbers = range(1, 101)
    fill(cluster, numbers, partitions=2)
    backend.reply_with(503, 503)
    gateway(NO_RETRIES, {"aggregate": {"interval": "200ms"}})
    cluster.wait_until_committed()
    assert arrivals(backend) == once_each(numbers)


def test_what_is_stored_is_committed(cluster, backend, pipeline, storage):
    fill(cluster, [1, 2, 3])
    backend.usual_answer = Answer(503)
    exporters = {backend.exporter: backend.settings | QUICK_RETRIES | {"sending_queue": {"storage": "file_storage"}}}
    pipeline(exporters, receivers=cluster.receiver(), extensions={"file_storage": {"directory": str(storage)}})
    cluster.wait_until_committed()
    backend.usual_answer = backend.success
    backend.wait_for_accepted(3)
    assert arrivals(backend) == once_each([1, 2, 3])


def test_without_after_it_commits_before_the_export(cluster, backend, gateway):
    fill(cluster, [1, 2, 3])
    backend.gate.clear()
    gateway(ONE_ATTEMPT, message_marking={"after": False}, autocommit={"enable": False})
    cluster.wait_until_committed()
    assert not backend.accepted
    backend.gate.set()


def test_an_invalid_record_is_skipped_with_an_error(cluster, backend, gateway):
    cluster.create_topic(partitions=1)
    cluster.produce(numbered(1), b"\x0a\xffnot OTLP", b"", None, otlp.data("cases/bad-stack-index.otlp"), numbered(2))
    daemon = gateway()
    cluster.wait_until_committed()
    assert arrivals(backend) == once_each([1, 2])
    assert re.findall(r"error\tSkipping offset (\d) of otlp_profiles\[0\], which is lost", daemon.log) == ["1", "4"]
    assert scrape(daemon).by("reason", "profcol_receiver_refused_requests", transport="kafka") == {"invalid": 2}


def test_an_invalid_record_holds_up_only_its_partition_if_that_is_asked_for(cluster, backend, gateway):
    fill(cluster, [1, 2], partitions=2)
    cluster.produce(b"\x0a\xff", numbered(3), partition=0)
    daemon = gateway(message_marking={"on_permanent_error": False})
    daemon.wait_for_log(r"error\totlp_profiles\[0\] is held up at offset 1.*on_permanent_error would skip it")
    cluster.produce(numbered(4), partition=1)
    cluster.wait_until_committed({0: 1, 1: 2})
    assert arrivals(backend) == once_each([1, 2, 4])


def test_what_a_backend_refuses_for_good_is_kept_and_tried_again(cluster, backend, gateway):
    fill(cluster, [1, 2])
    backend.reply_with(401)
    daemon = gateway(NO_RETRIES)
    cluster.wait_until_committed()
    assert arrivals(backend) == once_each([1, 2]) and "is held up at offset 0" in daemon.log


@pytest.mark.parametrize(
    ("status", "settings", "is_retried"),
    [
        (400, {"message_marking": {"on_permanent_error": True}}, False),
        (503, {"message_marking": {"on_error": True}}, False),
        (
            503,
            {"message_marking": {"on_error": True}, "error_backoff": {"enabled": True, "max_elapsed_time": "1s"}},
            True,
        ),
    ],
)
def test_failures_are_skipped_if_that_is_asked_for(cluster, backend, gateway, status, settings, is_retried):
    fill(cluster, [1])
    backend.usual_answer = Answer(status)
    daemon = gateway(NO_RETRIES, **settings)
    cluster.wait_until_committed()
    daemon.wait_for_log(f"Skipping offset 0 .*{status}")
    assert (len(backend.attempts) > 1) == is_retried


def test_headers_become_metadata_and_attributes(cluster, backend, gateway):
    cluster.create_topic(partitions=1)
    cluster.produce(numbered(1), headers={"tenant": "acme", "other": "x", ":auth.subject": "root"})
    sources = {"place": "kafka.offset", "topic": "kafka.topic", "other": "other", "who": "auth.subject"}
    actions = [{"action": "insert", "key": key, "from_context": source} for key, source in sources.items()]
    extraction = {"extract_headers": True, "headers": ["tenant", "absent"]}
    gateway(processors={"resource": {"attributes": actions}}, header_extraction=extraction)
    assert otlp.read(backend.wait_for_accepted())[0].resource == {
        "service.name": "shop",
        "kafka.header.tenant": "acme",
        "place": "0",
        "topic": "otlp_profiles",
        "other": "x",
    }


def test_topics_by_pattern(cluster, backend, gateway):
    for number, topic in enumerate(["team-a", "team-b", "team-test", "other"], 1):
        cluster.create_topic(topic, 1)
        cluster.produce(numbered(number), topic=topic)
    daemon = gateway(profiles={"topics": ["^team-.*"], "exclude_topics": ["-test$"]})
    backend.wait_for_accepted(2)
    assert arrivals(backend) == once_each([1, 2]) and reads(daemon) == 2


def test_other_signals_come_from_their_own_topics(cluster, backend, profcol):
    topics = dict(zip(["otlp_spans", "otlp_metrics", "otlp_logs"], signals.SIGNALS, strict=True))
    for topic, signal in topics.items():
        cluster.produce(signal.request({"a": "b"}), topic=topic)
    sections = {"receivers": cluster.receiver(), "exporters": {backend.exporter: backend.settings}}
    wiring = {name: list(section) for name, section in sections.items()}
    profcol(sections | {"service": {"pipelines": {signal.name: wiring for signal in signals.SIGNALS}}})
    backend.wait_for_accepted(3)
    expected = {signal.http_path: signal.request({"a": "b"}) for signal in signals.SIGNALS}
    assert {request.path: request.body for request in backend.accepted} == expected


def test_a_partition_moves_only_when_its_records_are_exported(cluster, backend, gateway):
    numbers = range(1, 9)
    fill(cluster, numbers, partitions=2)
    backend.gate.clear()
    first = gateway({"timeout": "1m"})
    backend.wait_for_attempts(len(numbers))
    second = gateway()
    first.wait_for_log("Waiting for 4 records")
    assert reads(first) == 2
    backend.gate.set()
    wait_until(lambda: reads(first) == reads(second) == 1, "a partition each")
    for partition in (0, 1):
        cluster.produce(numbered(9 + partition), partition=partition)
    cluster.wait_until_committed()
    assert arrivals(backend).keys() == set(range(1, 11))  # and once each with a real broker, which takes the commit


@pytest.mark.parametrize("holders", ["batch", "aggregate", "batch,aggregate"])
def test_what_a_processor_holds_leaves_when_a_partition_is_to_move(cluster, backend, gateway, holders):
    processors = {holder: HOLDERS[holder] for holder in holders.split(",")}
    numbers = range(1, 9)
    fill(cluster, numbers, partitions=2)
    first = gateway(processors=processors, revocation_timeout="20s")
    wait_until_held(first, len(numbers))
    gateway(processors=processors)
    first.wait_for_log("\tGave up ")
    assert arrivals(backend) == once_each(numbers)


def test_what_is_not_exported_by_revocation_timeout_is_left_to_the_next_reader(cluster, backend, backends, gateway):
    numbers = range(1, 9)
    fill(cluster, numbers, partitions=2)
    sick = backends("http")
    sick.usual_answer = sick.busy()
    first = gateway(sick.settings | QUICK_RETRIES, revocation_timeout="100ms")
    wait_until(lambda: len({attempt.body for attempt in sick.attempts}) == len(numbers), "a try for each")
    gateway()
    first.wait_for_log("4 records may arrive twice, as revocation_timeout has run out")
    backend.wait_for_accepted(4)
    scrape_when(first, "otelcol_exporter_in_flight_requests", 4)
    sick.usual_answer = sick.success
    first.stop()
    assert arrivals(backend, sick) == once_each(numbers)


@pytest.mark.parametrize("strategy", ["cooperative-sticky", "range"])
def test_a_partition_that_is_lost_and_comes_back_is_not_exported_again(cluster, backend, gateway, strategy):
    fill(cluster, [1, 2, 3])
    daemon = gateway(group_rebalance_strategies=[strategy], autocommit={"interval": "1h"})
    backend.wait_for_accepted(3)
    cluster.reply_with(cluster.HEARTBEAT, KafkaError.ILLEGAL_GENERATION)
    daemon.wait_for_log(r"(?s)\tLost .*\tReading ")
    assert cluster.committed(GROUP) == {0: 0}
    cluster.produce(numbered(4))
    backend.wait_for_accepted(4)
    daemon.stop()
    assert arrivals(backend) == once_each([1, 2, 3, 4]) and cluster.committed(GROUP) == {0: 4}


def test_a_reload_commits_and_goes_on(cluster, backend, reloadable):
    fill(cluster, range(1, 51), partitions=2)
    exporters = {backend.exporter: backend.settings}
    receivers = cluster.receiver(autocommit={"interval": "1h"})
    daemon = reloadable(exporters, {"aggregate": HOLDERS["aggregate"], "batch": {}}, receivers)
    daemon.wait_for_log("\tReading ")
    assert "Reloaded" in daemon.reload(exporters, {}, cluster.receiver())
    assert sum(cluster.committed(GROUP).values()) == arrivals(backend).total()
    cluster.wait_until_committed()
    assert arrivals(backend) == once_each(range(1, 51))


@pytest.mark.parametrize("processors", [{}, {"aggregate": {"interval": "10ms"}}], ids=["direct", "aggregate"])
def test_a_reload_does_not_commit_an_export_that_outlasts_it(cluster, backend, reloadable, processors):
    fill(cluster, [1])
    backend.gate.clear()
    exporters = {backend.exporter: backend.settings | {"timeout": "1m"}}
    daemon = reloadable(exporters, processors, cluster.receiver())
    backend.wait_for_attempts()
    assert "Reloaded" in daemon.reload(exporters)
    assert cluster.committed(GROUP) == {0: 0} and "may arrive twice" in daemon.log
    backend.gate.set()


@pytest.mark.parametrize("ending", ["stop", "reload"])
def test_it_can_end_between_joining_and_its_first_assignment(cluster, reloadable, ending):
    cluster.create_topic()
    has_joined = cluster.hold_next(cluster.SYNC_GROUP)
    daemon = reloadable({"nop": None}, receivers=cluster.receiver())
    wait_until(has_joined, "the request for an assignment")
    if ending == "reload":
        assert "Reloaded" in daemon.reload({"nop": None})
    daemon.stop()
    assert "\tReading " not in daemon.log


def test_it_waits_for_a_broker_and_stops_without_one(cluster, backend, gateway):
    fill(cluster, [1])
    cluster.stop()
    daemon = gateway(service={"drain_timeout": "200ms"}, session_timeout="5m", autocommit={"interval": "1h"})
    daemon.wait_for_log("Connection refused")
    cluster.start()
    backend.wait_for_accepted()
    cluster.stop()
    daemon.stop()
    assert "what is not committed is read again" in daemon.log
