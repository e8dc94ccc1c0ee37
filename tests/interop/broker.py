"""A real Apache Kafka broker on loopback, alone in its KRaft cluster. scripts/interop fetches its jars."""

import random
import signal
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

from confluent_kafka import KafkaException
from confluent_kafka.admin import AdminClient, NewTopic

from cluster import TOPIC, Cluster
from daemon import PATIENCE, wait_until
from otlp import ROOT

# Before 2.6.1, librdkafka repeats its nonce in SCRAM, which Kafka refuses from 4.0 on.
CURRENT, OLDER = "4.4.0", "3.9.1"
JAVA = ["java", "-Xmx384m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"]
USER, PASSWORD = "profcol", "broker-secret"
MECHANISMS = ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"]

# "mutual" also demands a client's certificate.
LISTENERS = {"plain": "PLAINTEXT", "tls": "SSL", "mutual": "SSL", "sasl": "SASL_PLAINTEXT", "sasl_tls": "SASL_SSL"}
SMALL_AND_QUICK = {
    "num.network.threads": 1,
    "num.io.threads": 2,
    "background.threads": 2,
    "log.cleaner.dedupe.buffer.size": 2 << 20,
    "log.index.size.max.bytes": 1 << 16,
    "offsets.topic.num.partitions": 1,
    "offsets.topic.replication.factor": 1,
    "group.initial.rebalance.delay.ms": 0,
    "group.min.session.timeout.ms": 500,
    "broker.heartbeat.interval.ms": 200,
    "broker.session.timeout.ms": 3000,  # after a kill, it is let in again only when its old session has ended
}


def _free_ports(count):
    """Below those that the kernel hands out, so that no connection takes one while the broker is down."""
    first_ephemeral = int(Path("/proc/sys/net/ipv4/ip_local_port_range").read_text().split()[0])
    ports = set()
    while len(ports) < count:
        with suppress(OSError), socket.create_server(("127.0.0.1", random.randrange(20000, first_ephemeral))) as probe:
            ports.add(probe.getsockname()[1])
    return ports


def _security(folder, pki):
    (folder / "identity.pem").write_text((pki / "server.key").read_text() + (pki / "server.crt").read_text())
    settings = {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": folder / "identity.pem",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": pki / "ca.crt",
        "listener.name.mutual.ssl.client.auth": "required",
        "sasl.enabled.mechanisms": ",".join(MECHANISMS),
    }
    plain = f'org.apache.kafka.common.security.plain.PlainLoginModule required user_{USER}="{PASSWORD}";'
    scram = "org.apache.kafka.common.security.scram.ScramLoginModule required;"
    for listener in ("sasl", "sasl_tls"):
        for mechanism in MECHANISMS:
            key = f"listener.name.{listener}.{mechanism.lower()}.sasl.jaas.config"
            settings[key] = plain if mechanism == "PLAIN" else scram
    return settings


class Broker(Cluster):
    """It keeps its ports and its data from one start to the next. A topic is made when it is first written to.

    Over TLS it shows the certificate "server" of `pki`, and trusts "ca". `settings` are Kafka's own.
    """

    def __init__(self, folder, pki, version=CURRENT, partitions=4, settings=None):
        self.folder, self._jars = folder, ROOT / f"build/kafka-{version}"
        protocols = LISTENERS | {"controller": "PLAINTEXT"}
        self._ports = dict(zip(protocols, _free_ports(len(protocols)), strict=True))
        listeners = ",".join(f"{name.upper()}://{self.address(name)}" for name in protocols)
        cluster = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@{self.address('controller')}",
            "controller.listener.names": "CONTROLLER",
            "inter.broker.listener.name": "PLAIN",
            "listeners": listeners,
            "listener.security.protocol.map": ",".join(f"{name.upper()}:{kind}" for name, kind in protocols.items()),
            "log.dirs": folder / "data",
            "num.partitions": partitions,
        }
        properties = cluster | SMALL_AND_QUICK | _security(folder, pki) | (settings or {})
        self._properties = folder / "server.properties"
        self._properties.write_text("".join(f"{key}={value}\n" for key, value in properties.items()))
        users = [f"--add-scram={each}=[name={USER},password={PASSWORD}]" for each in MECHANISMS[1:]]
        self._run("kafka.tools.StorageTool", "format", "-t", "profcolTestCluster000A", *users, "-c", self._properties)
        assert self.process.wait(PATIENCE) == 0, self.log

    def _run(self, *arguments):
        with open(self.folder / "broker.log", "w") as log:
            self.process = subprocess.Popen([*JAVA, "-cp", self._jars / "*", *arguments], stdout=log, stderr=log)

    @property
    def log(self):
        """Since the last start."""
        return (self.folder / "broker.log").read_text(errors="replace")

    def address(self, listener="plain"):
        return f"127.0.0.1:{self._ports[listener]}"

    def start(self):
        self._run("kafka.Kafka", self._properties)
        wait_until(lambda: "Kafka Server started" in self.log or self.process.poll() is not None, "the broker")
        assert self.process.poll() is None, self.log

    def stop(self, stop_signal=signal.SIGTERM):
        self.process.send_signal(stop_signal)
        self.process.wait(PATIENCE)

    def kill(self):
        self.stop(signal.SIGKILL)

    def restart(self):
        self.stop()
        self.start()

    def create_topic(self, topic=TOPIC, partitions=-1, settings=None):
        """Returns when every partition can be used."""
        admin = self._client(AdminClient)
        admin.create_topics([NewTopic(topic, partitions, 1, config=settings or {})])[topic].result(PATIENCE)

        def is_led():
            with suppress(KafkaException):
                return self.ends(topic)

        wait_until(is_led, f"the topic {topic}")

    def delete_topic(self, topic):
        admin = self._client(AdminClient)
        admin.delete_topics([topic])[topic].result(PATIENCE)
