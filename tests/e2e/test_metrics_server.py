"""How the daemon's own metrics are served: `service.telemetry.metrics` and `.resource`."""

import json
import socket
import uuid

import pytest
import yaml

import otlp
from daemon import RECEIVER, run
from metrics import addresses, fetch, reader, scrape, scrape_when

SMALL = otlp.build({"main": 1})


def config(telemetry):
    service = {"pipelines": {"profiles": {"receivers": ["otlp"], "exporters": ["nop"]}}, "telemetry": telemetry}
    sections = {"receivers": yaml.safe_load(RECEIVER), "exporters": {"nop": {}}, "service": service}
    return f"--config=yaml:{json.dumps(sections)}"


def test_the_default_is_the_collectors_reader():
    metrics = yaml.safe_load(run("print-config", config({})).stdout)["service"]["telemetry"]["metrics"]
    plain = {"without_type_suffix": True, "without_units": True, "without_scope_info": True}
    assert metrics == {"level": "normal", "readers": [reader(host="localhost", port=8888, **plain)]}


def test_a_reader_that_cannot_listen_is_an_error():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = run(config({"metrics": {"readers": [reader(), reader(port=port)]}}))
    assert result.returncode == 1 and f"cannot listen on 127.0.0.1:{port}: Address already in use" in result.stderr


def test_level_none_serves_nothing(pipeline):
    daemon = pipeline("nop:", "fold: {max_depth: 1}", service="telemetry: {metrics: {level: None}}")
    assert daemon.send(otlp.build({"a;b": 1})).ok and addresses(daemon) == []


def test_only_metrics_are_served(pipeline):
    (address,) = addresses(pipeline("nop:"))
    requests = [("/metrics?x=1", "GET"), ("/metrics", "HEAD"), ("/", "GET"), ("/metrics", "POST")]
    assert [fetch(address, *each)[0] for each in requests] == [200, 200, 404, 405]


def test_the_process_and_its_budget(pipeline):
    page = scrape(pipeline("nop:", "memory_limiter: {limit_mib: 200, spike_limit_mib: 50}"))
    used, intake, limit = (page.total(f"profcol_memory_{each}_bytes") for each in ("used", "intake_limit", "limit"))
    assert 0 < used < intake <= 150 << 20 and limit == 200 << 20
    assert page.total("otelcol_process_memory_rss") > used
    assert page.total("otelcol_process_uptime") > 0 and page.total("otelcol_process_cpu_seconds") > 0
    (target,) = page.find("target_info")
    assert uuid.UUID(target.labels["service_instance_id"]).version == 4 and target.labels["service_name"] == "profcol"
    assert target.labels["service_version"] == run("--version").stdout.split()[-1]


def test_each_reader_has_its_own_spelling(profcol):
    readers = [reader(), reader(without_type_suffix=False), reader(without_units=False, without_scope_info=False)]
    daemon = profcol(None, config({"metrics": {"readers": readers}}))
    assert daemon.send(SMALL).ok
    plain, suffixed, scoped = (scrape(daemon, address) for address in addresses(daemon))
    assert {"otelcol_process_uptime", "otelcol_process_memory_rss"} <= plain.types.keys()
    assert {"otelcol_process_uptime_seconds_total", "otelcol_process_memory_rss_bytes"} <= suffixed.types.keys()
    assert all(name.endswith("_total") == (kind == "counter") for name, kind in suffixed.types.items())
    assert suffixed.types == scoped.types and "_total" not in plain.text and "otel_scope" not in suffixed.text
    scope = "go.opentelemetry.io/collector/receiver/receiverhelper"
    assert scoped.total("otelcol_receiver_accepted_profile_samples_total", otel_scope_name=scope) == 1


@pytest.mark.parametrize(
    ("resource", "expected"),
    [
        ({"service.name": "edge", "service.version": None}, {"service_name": "edge", "service_version": None}),
        ({"attributes": [{"name": "k8s.node", "value": 7}]}, {"k8s_node": "7", "service_name": "profcol"}),
        ({"1 é": 'a"\\\n} 1é', "a.b": "first", "a_b": "second"}, {"___": 'a"\\\n} 1é', "a_b": "first"}),
        ({"a": "x,b=", "b": "\\", "c": "kept"}, {"a": "x,b=", "b": "\\", "c": "kept"}),
    ],
)
def test_the_resource_is_target_info(profcol, resource, expected):
    (target,) = scrape(profcol(None, config({"resource": resource}))).find("target_info")
    assert {name: target.labels.get(name) for name in expected} == expected


@pytest.mark.parametrize(
    ("choice", "labels"),
    [
        ({"included": ["zone", "receiver", "absent"]}, {"zone"}),
        ({"excluded": ["service.instance.id", "service.version"]}, {"zone", "service_name"}),
        ({}, {"zone", "service_name", "service_version", "service_instance_id"}),
    ],
)
def test_resource_attributes_as_labels(profcol, choice, labels):
    metrics = {"readers": [reader(with_resource_constant_labels=choice)]}
    daemon = profcol(None, config({"metrics": metrics, "resource": {"zone": "a", "receiver": "clashes"}}))
    assert daemon.send(SMALL).ok
    page = scrape_when(daemon, "otelcol_receiver_accepted_profile_samples", 1, receiver="otlp")
    (accepted,) = page.find("otelcol_receiver_accepted_profile_samples")
    assert accepted.labels.keys() == labels | {"receiver", "transport"}
    assert all(each.labels["zone"] == "a" for each in page.series)


CONTRADICTION = {"included": ["a"], "excluded": ["a"]}


@pytest.mark.parametrize(
    ("telemetry", "complaint"),
    [
        ({"metrics": {"readers": []}}, "needs a reader, unless the level is none"),
        ({"metrics": {"readers": [{}]}}, '"pull" is required'),
        ({"metrics": {"readers": [{"pull": {"exporter": {}}}]}}, '"prometheus" is required'),
        ({"metrics": {"readers": [{"periodic": {"exporter": {"otlp": {}}}}]}}, "own metrics cannot be pushed"),
        ({"metrics": {"readers": [reader(port=65536)]}}, "must be at most 65535"),
        ({"metrics": {"readers": [reader(with_resource_constant_labels=CONTRADICTION)]}}, '"a" is also included'),
        ({"metrics": {"level": "detailed", "views": [{"selector": {}}]}}, "own metrics cannot be reshaped"),
        ({"metrics": {"address": "localhost:8888"}}, 'unknown key "address"'),
        ({"traces": {"processors": [{"batch": {}}]}}, "no traces of its own"),
        ({"resource": {"a": "b", "attributes": [{"name": "c", "value": "d"}]}}, "resource.a: cannot stand beside"),
        ({"resource": {"attributes": [{"value": "d"}]}}, 'resource.attributes[0]: "name" is required'),
        ({"resource": {"detectors": {"attributes": {}}}}, "detects nothing about itself"),
        ({"resource": {"a": ["b"]}}, "expected text"),
    ],
)
def test_mistakes(telemetry, complaint):
    result = run("validate", config(telemetry))
    assert result.returncode == 1 and complaint in result.stderr


def test_settings_for_traces_that_go_nowhere_are_no_mistake():
    result = run("validate", config({"traces": {"level": "detailed", "propagators": ["tracecontext", "b3"]}}))
    assert result.returncode == 0 and "propagators: has no effect" in result.stderr
