"""Two sidecars and two gateways around a real broker, while things fail."""

import signal
from collections import Counter
from functools import partial

import pytest

import otlp
from cluster import GROUP
from daemon import QUICK_RETRIES, wait_until
from load import MOST_REQUESTS, SAMPLES, Senders, arrivals, numbered
from metrics import scrape, scrape_when

SERVICES = 16  # enough to fill every partition


def send(sidecar, number):
    (profile,) = otlp.read(numbered(number))
    return sidecar.send(otlp.build(profile._replace(resource={"service.name": f"service{number % SERVICES}"})))


def number_in(record):
    (stack,) = otlp.folded(record.value).keys() - {"main;common"}
    return int(stack.removeprefix("main;request"))


def wait_for_more_sums(backend, count=2):
    backend.wait_for_accepted(len(backend.accepted) + count)


@pytest.fixture
def broker(own_broker):
    own_broker.create_topic()
    return own_broker


def test_a_broker_that_stalls_beyond_the_timeout_gets_each_record_once(broker, pipeline):
    sidecar = pipeline(broker.exporter(timeout="500ms", **QUICK_RETRIES))
    assert sidecar.send(numbered(1)).ok
    scrape_when(sidecar, "otelcol_exporter_sent_profile_samples", SAMPLES)
    retries = scrape(sidecar).total("profcol_exporter_retries")
    broker.process.send_signal(signal.SIGSTOP)
    assert sidecar.send(numbered(2)).ok
    wait_until(lambda: scrape(sidecar).total("profcol_exporter_retries") > retries + 3, "retries")
    broker.process.send_signal(signal.SIGCONT)
    scrape_when(sidecar, "otelcol_exporter_sent_profile_samples", 2 * SAMPLES)
    assert sorted(map(number_in, broker.records())) == [1, 2]


def test_a_gateway_is_killed_and_the_broker_restarts(broker, backends, pipeline):
    def start_gateway(backend):
        receivers = broker.receiver(session_timeout="6s", autocommit={"interval": "1s"})
        return pipeline({backend.exporter: backend.settings}, {"aggregate": {"interval": "300ms"}}, receivers)

    sidecars = [pipeline(broker.exporter(sending_queue={"queue_size": MOST_REQUESTS})) for _ in range(2)]
    doomed_backend, surviving_backend = backends("http"), backends("http")
    doomed, survivor = start_gateway(doomed_backend), start_gateway(surviving_backend)

    with Senders([partial(send, sidecar) for sidecar in sidecars], pause=0.02) as senders:
        wait_for_more_sums(doomed_backend)
        wait_for_more_sums(surviving_backend)
        wait_until(lambda: all(broker.committed(GROUP).values()), "a commit in each partition")
        wait_for_more_sums(doomed_backend, 1)
        committed_at_kill = broker.committed(GROUP)
        doomed.kill()
        written_at_kill = broker.ends()

        def survivor_has_taken_over():
            committed = broker.committed(GROUP)
            return all(committed[partition] > end for partition, end in written_at_kill.items())

        wait_until(survivor_has_taken_over, "the other gateway to take over")
        repeated = {number for number, count in arrivals(doomed_backend, surviving_backend).items() if count > 1}
        broker.stop()
        senders.wait_for_more(20)
        broker.start()
        wait_for_more_sums(surviving_backend)
        senders.wait_for_more(20)

    wait_until(lambda: sum(broker.ends().values()) >= len(senders.acknowledged), "the sidecars' queues to empty")
    broker.wait_until_committed()
    survivor.stop()
    records, counts = broker.records(), arrivals(doomed_backend, surviving_backend)
    print(f"{len(senders.acknowledged)} acknowledged, {len(repeated)} arrived twice")

    assert not senders.refused
    assert Counter(map(number_in, records)) == Counter(senders.acknowledged), "each is in Kafka once"
    assert len({(record.key, record.partition) for record in records}) == SERVICES, "each service has one partition"
    assert counts.keys() == set(senders.acknowledged), "none is lost"
    uncommitted = {
        number_in(record)
        for record in records
        if committed_at_kill[record.partition] <= record.offset < written_at_kill[record.partition]
    }
    assert repeated <= uncommitted & arrivals(doomed_backend).keys()
    assert counts == Counter(senders.acknowledged) + Counter(repeated), "the restart repeats nothing"
