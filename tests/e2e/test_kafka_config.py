"""What the Kafka components make of the Collector's keys."""

import json

import pytest
import yaml

from daemon import run


def check(role, settings, signal="profiles", command="validate"):
    sections = {"receivers": {"nop": None}, "exporters": {"nop": None}} | {role: {"kafka": yaml.safe_load(settings)}}
    pipelines = {signal: {name: list(section) for name, section in sections.items()}}
    return run(command, "--config=yaml:" + json.dumps(sections | {"service": {"pipelines": pipelines}}))


@pytest.mark.parametrize(
    ("role", "settings", "complaint"),
    [
        ("exporters", "brokers: []", "brokers: needs at least one entry"),
        ("exporters", "profiles: {topic: a/b}", "topic: a topic has up to 249"),
        ("exporters", "profiles: {encoding: jaeger_proto}", "otlp_proto"),
        ("exporters", "profiles: {message_key_from_attribute: a, message_key_from_metadata_key: b}", "not both"),
        ("exporters", "record_partitioner: {least_backup: {}}", "least_backup: not supported"),
        ("exporters", "record_partitioner: {round_robin: {}, sticky_key: {}}", "not both"),
        ("exporters", "producer: {required_acks: 2}", "required_acks"),
        ("exporters", "timeout: 5ms", "must be longer than producer.linger"),
        ("exporters", "auth: {sasl: {mechanism: OAUTHBEARER}}", "not supported: OAUTHBEARER"),
        ("exporters", "auth: {sasl: {mechanism: PLAIN, username: me}}", "a password is required"),
        ("exporters", "auth: {kerberos: {realm: X}}", "kerberos: not supported"),
        ("exporters", "tls: {server_name_override: x}", "server_name_override: not supported"),
        ("receivers", "tls: {min_version: '1.3'}", "min_version: not supported"),
        ("receivers", "auth: {tls: {reload_interval: 1h}}", "reload_interval: not supported"),
        ("receivers", "group_rebalance_strategies: [sticky]", "not supported"),
        ("receivers", "group_rebalance_strategies: [cooperative-sticky, range]", "not supported"),
        ("receivers", "group_rebalance_strategy: sticky", "not supported"),
        ("receivers", "{group_rebalance_strategy: range, group_rebalance_strategies: [roundrobin]}", "not both"),
        ("receivers", "heartbeat_interval: 10s", "must be shorter than session_timeout"),
        ("receivers", r"profiles: {topics: ['^a\d']}", "no POSIX extended pattern"),
        ("receivers", "profiles: {topics: ['^a(']}", "no POSIX extended pattern"),
        ("receivers", "profiles: {exclude_topics: [a]}", "needs a pattern among the topics"),
        ("receivers", "telemetry: {metrics: {kafka_receiver_records_delay: {enabled: true}}}", "not supported"),
    ],
)
def test_what_cannot_work_is_an_error(role, settings, complaint):
    result = check(role, settings)
    assert result.returncode == 1 and complaint in result.stderr, result.stderr


@pytest.mark.parametrize(
    "settings", ["partition_traces_by_id: true", "traces: {encoding: otlp_json}", "topic_from_attribute: team"]
)
def test_what_needs_traces_decoded_is_an_error_only_in_their_pipeline(settings):
    assert check("exporters", settings).returncode == 0
    assert "would need them decoded" in check("exporters", settings, "traces").stderr


def test_what_tunes_the_go_client_is_a_warning():
    result = check("receivers", "{protocol_version: 2.0.0, metadata: {full: false}, partition_processing: {a: 1}}")
    assert result.returncode == 0 and result.stderr.count("has no effect") == 3, result.stderr


def test_passwords_are_not_printed():
    for auth in (
        "sasl: {mechanism: PLAIN, username: me, password: hush}",
        "plain_text: {username: me, password: hush}",
    ):
        result = check("exporters", f"auth: {{{auth}}}", command="print-config")
        assert result.returncode == 0 and "username" in result.stdout and "hush" not in result.stdout + result.stderr


@pytest.mark.parametrize(
    ("role", "settings"),
    [
        ("receivers", "{group_rebalance_strategy: range, tls: {}, telemetry: {metrics: {}}}"),
        ("exporters", "{profiles: {message_key_from_metadata_key: k}, record_partitioner: {round_robin: null}}"),
    ],
)
def test_the_printed_config_says_the_same(role, settings):
    printed = check(role, settings, command="print-config").stdout
    assert "kafka" in printed and run("print-config", f"--config=yaml:{printed}").stdout == printed
