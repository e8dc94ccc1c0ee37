"""The kafka exporter, on librdkafka's mock cluster."""

import json
from collections import Counter

import pytest
from confluent_kafka import KafkaError

import otlp
import signals
from daemon import ONE_ATTEMPT, QUICK_RETRIES, run, wait_until
from metrics import scrape, scrape_when
from otlp import Profile

WITH_METADATA = {"otlp": {"protocols": {"http": {"endpoint": "127.0.0.1:0", "include_metadata": True}}}}
ONE_BY_ONE = {"num_consumers": 1}


def of(service, stacks=None, **attributes):
    return Profile(stacks or {f"main;{service}": 1}, resource={"service.name": service} | attributes)


def by_key(records):
    stacks = {}
    for record in records:
        stacks.setdefault(record.key, Counter()).update(otlp.folded(record.value))
    return stacks


def test_a_request_of_one_service_keeps_its_bytes(cluster, pipeline):
    request = otlp.build(of("shop", host="a"), of("shop", host="b")) + b"\xf8\x07\x01"  # and a field that is not known
    assert pipeline(cluster.exporter()).send(request).ok
    (record,) = cluster.wait_for_records(1)
    assert (record.key, record.value, record.headers) == (b"shop", request, {})


def test_each_service_gets_a_record_with_just_its_own_dictionary(cluster, pipeline):
    nameless = Profile({"main;nobody": 5}, resource={"host": "c"})
    request = otlp.build(of("shop", host="a"), of("bank"), nameless, of("shop", host="b"))
    assert pipeline(cluster.exporter(**ONE_ATTEMPT)).send(request).ok
    records = cluster.records()
    assert by_key(records) == {b"shop": {"main;shop": 2}, b"bank": {"main;bank": 1}, None: {"main;nobody": 5}}
    assert len(records) == 3
    for record in records:
        otlp.assert_compact(record.value)


@pytest.mark.parametrize(("attribute", "keys"), [("shard", {b"1", b"2"}), ("", {None})])
def test_the_key_can_be_another_attribute_or_none(cluster, pipeline, attribute, keys):
    daemon = pipeline(cluster.exporter(profiles={"message_key_from_attribute": attribute}, **ONE_ATTEMPT))
    assert daemon.send(otlp.build(of("shop", shard=1), of("bank", shard=2), of("mail", shard=1))).ok
    assert Counter(record.key for record in cluster.records()) == Counter(keys)


def test_a_batch_is_sorted_by_service(cluster, pipeline):
    daemon = pipeline(cluster.exporter(sending_queue={"batch": {"min_size": 4, "flush_timeout": "1h"}}))
    for service in ("shop", "bank", "shop", "bank"):
        assert daemon.send(otlp.build(of(service))).ok
    assert by_key(cluster.wait_for_records(2)) == {b"shop": {"main;shop": 2}, b"bank": {"main;bank": 2}}
    assert len(cluster.records()) == 2


def test_a_service_too_large_for_a_record_is_cut(cluster, pipeline):
    stacks = {f"main;work{number}": number for number in range(1, 2000)}
    daemon = pipeline(cluster.exporter(producer={"max_message_bytes": 20000}, **ONE_ATTEMPT))
    assert daemon.send(otlp.build(of("shop", stacks), of("bank"))).ok
    records = cluster.records()
    assert by_key(records) == {b"shop": stacks, b"bank": {"main;bank": 1}}
    assert len(records) > 4 and max(len(record.value) for record in records) < 20000
    assert len({record.partition for record in records if record.key == b"shop"}) == 1


@pytest.mark.parametrize("compression", ["gzip", "snappy", "lz4", "zstd"])
def test_compression_and_json(cluster, pipeline, compression):
    producer = {"compression": compression, "compression_params": {"level": 3}, "required_acks": 1}
    daemon = pipeline(cluster.exporter(producer=producer, profiles={"encoding": "otlp_json"}, **ONE_ATTEMPT))
    assert daemon.send(otlp.build(of("shop"))).ok
    assert json.loads(cluster.records()[0].value)["dictionary"]["stringTable"].count("shop") == 1


def test_an_older_revision(cluster, pipeline, save):
    assert pipeline(cluster.exporter(revision="1.7", **ONE_ATTEMPT)).send(otlp.data("workloads/heap.otlp")).ok
    assert json.loads(run("inspect", "--json", save("a.otlp", cluster.records()[0].value)).stdout)["revision"] == "1.7"


def test_round_robin_ignores_the_key(cluster, pipeline):
    cluster.create_topic()
    daemon = pipeline(cluster.exporter(record_partitioner={"round_robin": {}}, **ONE_ATTEMPT))
    for _ in range(8):
        assert daemon.send(otlp.build(of("shop"))).ok
    assert cluster.ends() == {0: 2, 1: 2, 2: 2, 3: 2}


def test_success_means_that_the_broker_has_acknowledged(cluster, pipeline):
    daemon = pipeline(cluster.exporter(**ONE_ATTEMPT | {"timeout": "1s"}))
    cluster.stop()
    reply = daemon.send(otlp.build(of("shop")))
    assert reply.status == 503 and "timed out" in reply.message
    daemon.wait_for_log("Connection refused.*kafka")


def test_a_retry_writes_only_the_records_that_failed(cluster, pipeline):
    cluster.reply_with(cluster.PRODUCE, 0, KafkaError.TOPIC_AUTHORIZATION_FAILED, KafkaError.UNKNOWN)
    daemon = pipeline(cluster.exporter(sending_queue=ONE_BY_ONE | {"wait_for_result": True}, **QUICK_RETRIES))
    assert daemon.send(otlp.build(of("shop"), of("bank"), of("mail"))).ok
    assert sorted(record.key for record in cluster.records()) == [b"bank", b"mail", b"shop"]
    daemon.wait_for_log("Will retry")


@pytest.mark.parametrize("pause", ["10ms", "4s"], ids=["answer during an attempt", "answer between two"])
def test_a_record_that_is_stored_but_not_answered_in_time_is_not_written_again(cluster, pipeline, pause):
    pauses = {"initial_interval": pause, "randomization_factor": 0}
    cluster.create_topic()
    daemon = pipeline(cluster.exporter(timeout="200ms", retry_on_failure=pauses))
    assert daemon.send(otlp.build(of("shop", {"first": 1}))).ok
    scrape_when(daemon, "otelcol_exporter_sent_profile_samples", 1)
    retries = scrape(daemon).total("profcol_exporter_retries")
    cluster.delay_answers(3000)
    assert daemon.send(otlp.build(of("shop", {"second": 1}))).ok
    wait_until(lambda: scrape(daemon).total("profcol_exporter_retries") > retries, "the attempt to time out")
    cluster.delay_answers(0)
    scrape_when(daemon, "otelcol_exporter_sent_profile_samples", 2)
    assert by_key(cluster.records()) == {b"shop": {"first": 1, "second": 1}}


def test_a_client_that_gives_up_is_replaced(cluster, pipeline):
    cluster.reply_with(cluster.PRODUCE, KafkaError.OUT_OF_ORDER_SEQUENCE_NUMBER)
    daemon = pipeline(cluster.exporter(sending_queue={"wait_for_result": True}, **QUICK_RETRIES))
    assert daemon.send(otlp.build(of("shop"))).ok
    assert len(cluster.records()) == 1
    daemon.wait_for_log("The Kafka client has given up")


def test_a_record_that_the_broker_will_never_take_is_counted_as_dropped(cluster, pipeline):
    cluster.reply_with(cluster.PRODUCE, KafkaError.MSG_SIZE_TOO_LARGE)
    daemon = pipeline(cluster.exporter())
    assert daemon.send(otlp.build(of("shop"))).ok
    daemon.wait_for_log("Dropping data: 1 samples, as the error is permanent: topic otlp_profiles: .*too large")
    scrape_when(daemon, "otelcol_exporter_send_failed_profile_samples", 1)


def test_resources_name_their_topics(cluster, pipeline):
    daemon = pipeline(cluster.exporter(topic_from_attribute="team", **ONE_ATTEMPT))
    assert daemon.send(otlp.build(of("shop", team="red"), of("shop", team="blue"), of("bank"))).ok
    keys = {topic: [record.key for record in cluster.records(topic)] for topic in ("red", "blue", "otlp_profiles")}
    assert keys == {"red": [b"shop"], "blue": [b"shop"], "otlp_profiles": [b"bank"]}
    reply = daemon.send(otlp.build(of("shop", team="red\0/x")))
    assert not reply.ok and "is no topic" in reply.message
    assert len(cluster.records("red")) == 1


def test_senders_can_name_any_number_of_topics(cluster, pipeline):
    queue = {"wait_for_result": True, "num_consumers": 1010}
    daemon = pipeline(cluster.exporter(topic_from_attribute="service.name", sending_queue=queue, **QUICK_RETRIES))
    assert daemon.send(otlp.build(*(of(f"t{number}") for number in range(1010)))).ok
    daemon.wait_for_log("has written to 1000 topics, and is replaced")
    assert [len(cluster.records(f"t{number}")) for number in (0, 999, 1009)] == [1, 1, 1]


BY_HEADERS = {
    "profiles": {"topic_from_metadata_key": "x-topic", "message_key_from_metadata_key": "x-key"},
    "include_metadata_keys": ["x-tenant"],
    "record_headers": [{"name": "origin", "value": "edge"}],
    "signal_header": True,
}


@pytest.mark.parametrize("batch", [{}, {"batch": {"flush_timeout": "10ms"}}], ids=["alone", "batched"])
def test_topic_key_and_headers_survive_a_kill_in_a_persistent_queue(cluster, pipeline, storage, batch):
    def start():
        exporters = cluster.exporter(sending_queue={"storage": "file_storage"} | batch, **BY_HEADERS)
        return pipeline(exporters, receivers=WITH_METADATA, extensions={"file_storage": {"directory": str(storage)}})

    cluster.stop()
    daemon = start()
    headers = {"X-Topic": "mine", "X-Key": "k", "X-Tenant": "acme", "Authorization": "hush-hush"}
    assert daemon.send_http(otlp.build(of("shop"), of("bank")), headers).ok
    daemon.kill()
    assert not any(b"hush-hush" in path.read_bytes() for path in storage.iterdir())
    cluster.start()
    start()
    (record,) = cluster.wait_for_records(1, "mine")
    assert by_key([record]) == {b"k": {"main;shop": 1, "main;bank": 1}}
    assert record.headers == {"origin": b"edge", "x-tenant": b"acme", "otelcol.signal": b"profiles"}


def test_a_restart_writes_only_the_stored_records_that_are_left(cluster, pipeline, storage):
    def start():
        exporters = cluster.exporter(
            sending_queue={"storage": "file_storage"} | ONE_BY_ONE,
            retry_on_failure={"initial_interval": "1m", "max_interval": "1m"},
        )
        return pipeline(exporters, extensions={"file_storage": {"directory": str(storage)}})

    cluster.reply_with(cluster.PRODUCE, 0, KafkaError.TOPIC_AUTHORIZATION_FAILED)
    daemon = start()
    assert daemon.send(otlp.build(of("shop"), of("bank"), of("mail"))).ok
    daemon.wait_for_log("Will retry")
    daemon.kill()
    start().wait_for_log("Found 2 samples")
    assert sorted(record.key for record in cluster.wait_for_records(3)) == [b"bank", b"mail", b"shop"]


def test_a_reload_hands_the_queue_to_the_new_settings(cluster, reloadable):
    cluster.stop()
    daemon = reloadable(cluster.exporter(timeout="100ms", profiles={"message_key_from_attribute": ""}))
    assert daemon.send(otlp.build(of("shop"), of("bank"))).ok
    daemon.wait_for_log("Will retry")
    assert "Reloaded" in daemon.reload(cluster.exporter(profiles={"topic": "new"}, **QUICK_RETRIES))
    cluster.start()
    assert sorted(record.key for record in cluster.wait_for_records(2, "new")) == [b"bank", b"shop"]


def test_a_stop_does_not_wait_for_a_broker_that_is_down(cluster, pipeline):
    cluster.stop()
    daemon = pipeline(cluster.exporter(timeout="1h"), service={"drain_timeout": "200ms"})
    assert daemon.send(otlp.build(of("shop"), of("bank"))).ok
    daemon.stop()
    assert "Dropped in all: 2 samples" in daemon.log


def test_other_signals_go_to_their_own_topics_as_they_came(cluster, profcol):
    daemon = profcol(signals.config(cluster.exporter(**ONE_ATTEMPT)))
    for signal, topic in zip(signals.SIGNALS, ["otlp_spans", "otlp_metrics", "otlp_logs"], strict=True):
        request = signal.request({"service.name": "shop"}, {"service.name": "bank"})
        assert signal.send(daemon, request).ok
        assert [(record.key, record.value) for record in cluster.records(topic)] == [(None, request)]
    assert signals.LOGS.send_json(daemon, signals.LOGS.json({"a": "b"})).status == 415
