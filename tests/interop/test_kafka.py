"""The Kafka components against a real broker, and beside the Collector's."""

import itertools
from collections import Counter

import pytest
from broker import MECHANISMS, PASSWORD, USER

import otlp
import signals
from daemon import ONE_ATTEMPT, wait_until
from load import arrivals, numbered, once_each
from otlp import Profile

_topics = (f"topic{number}" for number in itertools.count())

DESCRIBED = Profile(
    {"main;work": 7},
    resource={"service.name": "shop", "replicas": 3, "zones": ["a", "b"]},
    scope=("profiler", "1.0"),
    scope_attributes={"mode": "fast"},
    attributes={"reason": "routine"},
)


@pytest.fixture
def topic():
    return next(_topics)


@pytest.fixture
def backend(backends):
    return backends("http")


def config(receivers, exporters, names=("profiles",)):
    wiring = {"receivers": list(receivers), "exporters": list(exporters)}
    return {"receivers": receivers, "exporters": exporters, "service": {"pipelines": dict.fromkeys(names, wiring)}}


def writing(broker, topic, encoding="otlp_proto", **settings):
    otlp_in = {"otlp": {"protocols": {"grpc": {"endpoint": "127.0.0.1:0"}}}}
    profiles = {"topic": topic, "encoding": encoding} | settings.pop("profiles", {})
    exporters = broker.exporter(profiles=profiles, sending_queue={"enabled": False}, timeout="20s", **settings)
    return config(otlp_in, exporters)


def reading(broker, topic, backend, encoding="otlp_proto", **settings):
    receivers = broker.receiver(profiles={"topics": [topic], "encoding": encoding}, group_id=topic, **settings)
    return config(receivers, {backend.exporter: backend.settings})


@pytest.mark.parametrize("direction", ["to the Collector", "from the Collector"])
@pytest.mark.parametrize(("encoding", "compression"), [("otlp_proto", "zstd"), ("otlp_json", "snappy")])
def test_each_reads_the_other_s_records(broker, profcol, collector, backend, topic, direction, encoding, compression):
    broker.create_topic(topic, 1)
    write, read = (profcol, collector) if direction == "to the Collector" else (collector, profcol)
    writer = write(writing(broker, topic, encoding, producer={"compression": compression}))
    read(reading(broker, topic, backend, encoding))
    for count, request in enumerate([otlp.build(DESCRIBED), otlp.data("workloads/heap.otlp")], 1):
        assert writer.send(request, "grpc").ok
        assert otlp.meaning(backend.wait_for_accepted(count)) == otlp.meaning(request)
    assert otlp.read(backend.bodies[0])[0].resource == DESCRIBED.resource


def test_the_collector_reads_a_request_that_was_sorted_and_cut(broker, profcol, collector, backend, topic):
    broker.create_topic(topic)
    request = otlp.data("workloads/host.otlp")
    assert profcol(writing(broker, topic)).send(request, "grpc").ok
    records = broker.records(topic)
    collector(reading(broker, topic, backend))
    backend.wait_for_accepted(len(records))
    assert len(records) > 2
    assert sum(map(Counter, map(otlp.totals, backend.bodies)), Counter()) == otlp.totals(request)


@pytest.mark.parametrize("hasher", ["sarama_compat", "murmur2"])
def test_a_key_has_the_same_partition_as_in_the_collector(broker, profcol, collector, topic, hasher):
    broker.create_topic(topic, 7)
    names = [f"service-{number}" + "x" * number for number in range(20)] + ["café", "支付", "ÿÿÿ"]
    partitioner = {"sticky_key": {"hasher": hasher}}
    ours = profcol(writing(broker, topic, record_partitioner=partitioner))
    assert ours.send(otlp.build(*(Profile({"a": 1}, resource={"service.name": name}) for name in names)), "grpc").ok
    settings = writing(
        broker, topic, record_partitioner=partitioner, profiles={"message_key_from_metadata_key": "k-bin"}
    )
    settings["receivers"]["otlp"]["protocols"]["grpc"]["include_metadata"] = True
    theirs = collector(settings)
    for name in names:
        assert theirs.send_grpc(numbered(1), metadata=[("k-bin", name.encode())]).ok
    places = Counter((record.key.decode(), record.partition) for record in broker.records(topic))
    assert sorted(name for name, _ in places) == sorted(names) and set(places.values()) == {2}


def test_a_collector_s_usual_config_runs_with_all_signals(broker, profcol, collector, backend, topic):
    names = ["profiles", "traces", "metrics", "logs"]
    for name in names:
        broker.create_topic(f"{topic}-{name}", 2)
    common = {"protocol_version": "2.1.0", "client_id": "edge", "metadata": {"full": False}, "tls": {"insecure": True}}
    producer = {"compression": "lz4", "required_acks": -1, "max_message_bytes": 500000, "flush_max_messages": 100}
    exporters = broker.exporter(producer=producer, **common, **{name: {"topic": f"{topic}-{name}"} for name in names})
    topics = {name: {"topics": [f"{topic}-{name}"], "encoding": "otlp_proto"} for name in names}
    marking = {"message_marking": {"after": True, "on_error": False}, "error_backoff": {"enabled": True}}
    receivers = broker.receiver(group_id=topic, **common, **topics, **marking)
    both = config(receivers, {backend.exporter: backend.settings}, names)
    both["receivers"] |= {"otlp": {"protocols": {"grpc": {"endpoint": "127.0.0.1:0"}}}}
    both["exporters"] |= exporters
    both["service"]["pipelines"] |= {f"{name}/in": {"receivers": ["otlp"], "exporters": ["kafka"]} for name in names}
    for round, start in enumerate([collector, profcol], 1):
        daemon = start(both)
        assert daemon.send(numbered(1), "grpc").ok
        for signal in signals.SIGNALS:
            assert signal.send(daemon, signal.request({"a": "b"}), "grpc").ok
        backend.wait_for_accepted(4 * round)
        for name in names:
            broker.wait_until_committed(group=topic, topic=f"{topic}-{name}")
        daemon.stop()
    assert list(Counter(request.path for request in backend.accepted).values()) == [2, 2, 2, 2]


def test_a_collector_and_profcol_share_a_group(broker, profcol, collector, backends, topic):
    broker.create_topic(topic, 4)
    ours, theirs = backends("http"), backends("http")
    daemon = profcol(reading(broker, topic, ours))
    daemon.wait_for_log("\tReading ")
    collector(reading(broker, topic, theirs))
    daemon.wait_for_log("\tGave up ")
    for partition in range(4):
        broker.produce(numbered(1 + partition), topic=topic, partition=partition)
    wait_until(lambda: len(ours.accepted) == len(theirs.accepted) == 2, "two records each")
    assert arrivals(ours, theirs) == once_each([1, 2, 3, 4])


@pytest.mark.parametrize("strategy", ["cooperative-sticky", "range"])
def test_a_gateway_joins_and_one_leaves_and_nothing_arrives_twice(broker, pipeline, backend, topic, strategy):
    def start_gateway():
        settings = reading(broker, topic, backend, group_rebalance_strategies=[strategy])
        return pipeline(settings["exporters"], {"aggregate": {"interval": "1s"}}, settings["receivers"])

    def produce_until(is_enough):
        def produce():
            for partition in range(4):
                sent.append(len(sent) + 1)
                broker.produce(numbered(sent[-1]), topic=topic, partition=partition)
            return is_enough()

        wait_until(produce, "the next step")

    broker.create_topic(topic, 4)
    sent, first = [], start_gateway()
    produce_until(lambda: backend.accepted)
    second = start_gateway()
    produce_until(lambda: "\tReading " in second.log)
    first.stop()
    produce_until(lambda: second.log.count("\tReading ") > 1)
    broker.wait_until_committed(group=topic, topic=topic)
    assert arrivals(backend) == once_each(sent)


def test_a_gateway_may_start_before_its_topic_is_there(broker, profcol, backend, topic):
    profcol(reading(broker, topic, backend)).wait_for_log(f"topic not available: {topic}")
    assert profcol(writing(broker, topic)).send(numbered(1), "grpc").ok
    assert backend.wait_for_accepted() == numbered(1)


def test_a_topic_that_is_made_anew_is_read_from_its_start(broker, profcol, backend, topic):
    broker.create_topic(topic, 1)
    broker.produce(numbered(1), numbered(2), numbered(3), topic=topic)
    profcol(reading(broker, topic, backend))
    broker.wait_until_committed(group=topic, topic=topic)
    broker.delete_topic(topic)
    broker.create_topic(topic, 1)
    broker.produce(numbered(4), topic=topic)
    backend.wait_for_accepted(4)
    assert arrivals(backend) == once_each([1, 2, 3, 4])


def secured(broker, pki, listener, ca="ca", identity=None, **sasl):
    settings = {"brokers": [broker.address(listener)]}
    if listener != "sasl":
        settings["tls"] = {"ca_file": str(pki / f"{ca}.crt")} if ca else {}
    if identity:
        settings["tls"] |= {"cert_file": str(pki / f"{identity}.crt"), "key_pem": (pki / f"{identity}.key").read_text()}
    if sasl:
        settings["auth"] = {"sasl": {"username": USER, "password": PASSWORD} | sasl}
    return settings


def assert_round_trip(broker, profcol, backend, topic, settings):
    broker.create_topic(topic, 1)
    assert profcol(writing(broker, topic, **settings)).send(numbered(1), "grpc").ok
    profcol(reading(broker, topic, backend, **settings))
    assert backend.wait_for_accepted() == numbered(1)


@pytest.mark.parametrize(
    ("listener", "options"),
    [
        ("tls", {}),
        ("mutual", {"identity": "client"}),
        ("sasl", {"mechanism": "PLAIN"}),
        ("sasl_tls", {"mechanism": "PLAIN"}),
    ],
)
def test_tls_and_sasl_plain(broker, profcol, backend, pki, topic, listener, options):
    assert_round_trip(broker, profcol, backend, topic, secured(broker, pki, listener, **options))


def test_a_certificate_need_not_be_checked(broker, profcol, backend, topic):
    settings = {"brokers": [broker.address("tls")], "tls": {"insecure_skip_verify": True}}
    assert_round_trip(broker, profcol, backend, topic, settings)


def test_scram(older_broker, profcol, backends, pki):
    for mechanism in MECHANISMS[1:]:
        settings = secured(older_broker, pki, "sasl_tls", mechanism=mechanism)
        assert_round_trip(older_broker, profcol, backends("http"), next(_topics), settings)


@pytest.mark.parametrize(
    ("listener", "options", "complaint"),
    [
        ("tls", {"ca": None}, "certificate verify failed"),
        ("mutual", {"identity": "stranger"}, "SSL|Disconnected"),
        ("sasl", {"mechanism": "PLAIN", "password": "not-the-secret"}, "Authentication failed"),
        ("sasl", {"mechanism": "SCRAM-SHA-256"}, "SCRAM with Kafka 4 needs librdkafka 2.6.1"),
    ],
)
def test_who_is_not_let_in_is_told_why(broker, pipeline, pki, topic, listener, options, complaint):
    settings = secured(broker, pki, listener, **options) | ONE_ATTEMPT | {"timeout": "500ms"}
    daemon = pipeline(broker.exporter(profiles={"topic": topic}, **settings))
    assert daemon.send(numbered(1)).status == 503
    daemon.wait_for_log(complaint)
    assert "secret" not in daemon.log and not broker.records(topic)
