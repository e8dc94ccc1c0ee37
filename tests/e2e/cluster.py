"""Kafka clusters on loopback, and what is in them."""

import ctypes
from contextlib import closing
from typing import NamedTuple

from confluent_kafka import OFFSET_BEGINNING, Consumer, Producer, TopicPartition

from daemon import PATIENCE, wait_until

TOPIC, GROUP = "otlp_profiles", "otel-collector"


class Record(NamedTuple):
    partition: int
    offset: int
    key: bytes | None
    value: bytes
    headers: dict


class Cluster:
    """Looks at the cluster at `address()` through a client of its own, which joins no group."""

    def exporter(self, **settings):
        return {"kafka": {"brokers": [self.address()]} | settings}

    def receiver(self, **settings):
        prompt = {"heartbeat_interval": "300ms", "max_fetch_wait": "20ms", "autocommit": {"interval": "100ms"}}
        return {"kafka": {"brokers": [self.address()], "initial_offset": "earliest"} | prompt | settings}

    def _client(self, kind, **settings):
        return kind({"bootstrap.servers": self.address(), "log_level": 2} | settings)

    def _consumer(self, group="observer"):
        settings = {"group.id": group, "enable.auto.commit": False, "fetch.wait.max.ms": 10}
        return closing(self._client(Consumer, **settings))

    @staticmethod
    def _partitions(consumer, topic):
        found = consumer.list_topics(timeout=PATIENCE).topics.get(topic)
        return [TopicPartition(topic, number, OFFSET_BEGINNING) for number in sorted(found.partitions if found else ())]

    def produce(self, *values, topic=TOPIC, **fields):
        """`fields` are `key`, `partition` and `headers`."""
        producer, outcomes = self._client(Producer), []
        for value in values:
            producer.produce(topic, value, on_delivery=lambda error, _: outcomes.append(error), **fields)
        producer.flush(PATIENCE)
        assert outcomes == [None] * len(values)

    def ends(self, topic=TOPIC):
        """From each partition to the offset that its next record will get."""
        with self._consumer() as consumer:
            partitions = self._partitions(consumer, topic)
            return {each.partition: consumer.get_watermark_offsets(each, PATIENCE)[1] for each in partitions}

    def committed(self, group, topic=TOPIC):
        """From each partition to the offset that the group would read next, or 0. Equal to `ends` when it is done."""
        with self._consumer(group) as consumer:
            partitions = self._partitions(consumer, topic)
            offsets = consumer.committed(partitions, PATIENCE) if partitions else []
            return {each.partition: max(each.offset, 0) for each in offsets}

    def records(self, topic=TOPIC):
        """All that the topic has now, by partition and offset."""
        count, records = sum(self.ends(topic).values()), []
        with self._consumer() as consumer:
            consumer.assign(self._partitions(consumer, topic))
            while len(records) < count:
                message = consumer.poll(PATIENCE)
                assert message is not None and not message.error(), message and message.error()
                place = message.partition(), message.offset()
                records.append(Record(*place, message.key(), message.value(), dict(message.headers() or ())))
        return sorted(records)

    def wait_for_records(self, count, topic=TOPIC):
        wait_until(lambda: sum(self.ends(topic).values()) >= count, f"{count} records in {topic}")
        return self.records(topic)

    def wait_until_committed(self, offsets=None, group=GROUP, topic=TOPIC):
        """Those offsets, or all that the topic has."""
        offsets = offsets or self.ends(topic)
        wait_until(lambda: self.committed(group, topic) == offsets, f"{offsets} to be committed")


class MockCluster(Cluster):
    """librdkafka's own, with one broker. A group takes 3 seconds to form, and nearly a session_timeout to change.

    It refuses commits while a group changes, which Kafka does not, and keeps only 5 MiB of each partition.
    """

    PRODUCE, OFFSET_COMMIT, HEARTBEAT, SYNC_GROUP = 0, 8, 12, 14  # kinds of request

    def __init__(self):
        self._library = library = ctypes.CDLL("librdkafka.so.1")
        for maker in ("conf_new", "new", "mock_cluster_new"):
            getattr(library, f"rd_kafka_{maker}").restype = ctypes.c_void_p
        library.rd_kafka_mock_cluster_bootstraps.restype = ctypes.c_char_p
        settings = ctypes.c_void_p(library.rd_kafka_conf_new())
        library.rd_kafka_conf_set(settings, b"log_level", b"2", None, 0)
        self._host = ctypes.c_void_p(library.rd_kafka_new(0, settings, None, 0))
        self._cluster = ctypes.c_void_p(library.rd_kafka_mock_cluster_new(self._host, 1))

    def _call(self, name, *arguments):
        return getattr(self._library, f"rd_kafka_mock_{name}")(self._cluster, *arguments)

    def close(self):
        self._call("cluster_destroy")
        self._library.rd_kafka_destroy(self._host)

    def address(self):
        return self._call("cluster_bootstraps").decode()

    def receiver(self, **settings):
        return super().receiver(**{"session_timeout": "5s"} | settings)

    def create_topic(self, topic=TOPIC, partitions=4):
        assert self._call("topic_create", topic.encode(), partitions, 1) == 0

    def stop(self):
        assert self._call("broker_set_down", 1) == 0

    def start(self):
        assert self._call("broker_set_up", 1) == 0

    def delay_answers(self, milliseconds):
        """Requests still take effect at once."""
        assert self._call("broker_set_rtt", 1, milliseconds) == 0

    def reply_with(self, kind, *codes):
        """To the next requests of that kind. Each is a number of KafkaError; 0 lets one through."""
        self._call("push_request_errors_array", kind, ctypes.c_size_t(len(codes)), (ctypes.c_int * len(codes))(*codes))

    def hold_next(self, kind):
        """The next request of that kind gets no answer for a minute. The result says whether it has come."""
        assert self._call("broker_push_request_error_rtts", 1, kind, ctypes.c_size_t(1), 0, 60_000) == 0

        def has_come():
            left = ctypes.c_size_t()
            assert self._call("broker_error_stack_cnt", 1, kind, ctypes.byref(left)) == 0
            return left.value == 0

        return has_come
