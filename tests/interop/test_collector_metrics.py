"""The same traffic through profcol and the Collector gives the same series, where profcol claims to have them."""

import re
import socket

import pytest

import otlp
import signals
from daemon import wait_until
from metrics import reader, scrape, scrape_when

OTHER_SIGNALS = {
    "traces": b'{"resourceSpans": [{"scopeSpans": [{"spans": [{"name": "a"}, {"name": "b"}]}]}]}',
    "metrics": b'{"resourceMetrics": [{"scopeMetrics": [{"metrics": [{"gauge": {"dataPoints": [{}, {}, {}]}}]}]}]}',
    "logs": b'{"resourceLogs": [{"scopeLogs": [{"logRecords": [{}]}]}]}',
}
RESOURCE = {"service.name": "edge", "service.version": "1", "service.instance.id": "a", "zone": 'eu "1"'}
SPELT_OUT = {
    "without_type_suffix": False,
    "without_scope_info": False,
    "with_resource_constant_labels": {"included": ["zone", "service.name"]},
}

# Each of these is among the differences in docs/telemetry.md.
MISSING = r"otelcol_process_runtime_|http_|rpc_|promhttp_|otelcol_processor_internal_duration"
EXTRA = r"profcol_|otelcol_processor_memory_limiter_accepted_profile_samples"
# No two programs agree on these values.
UNEQUAL = r"otelcol_process_|\w+_size_bytes_"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def config(backends, level, prometheus):
    settings = {name: backend.settings for name, backend in backends.items()}
    common = {"receivers": ["otlp"], "exporters": ["otlp_http", "otlp_http/refusing", "debug"]}
    pipelines = {signal: common | {"processors": ["memory_limiter"]} for signal in OTHER_SIGNALS}
    pipelines["profiles"] = common | {"processors": ["memory_limiter", "filter", "resource"]}
    pipelines["profiles"]["exporters"] = [*common["exporters"], "otlp_grpc"]
    return {
        "receivers": {"otlp": {"protocols": {name: {"endpoint": "127.0.0.1:0"} for name in ("grpc", "http")}}},
        "processors": {
            "memory_limiter": {"limit_mib": 500, "check_interval": "1s"},
            "filter": {"profile_conditions": ['resource.attributes["service.name"] == "noisy"']},
            "resource": {"attributes": [{"action": "upsert", "key": "zone", "value": "eu"}]},
        },
        "exporters": settings | {"debug": {}},
        "service": {
            "pipelines": pipelines,
            "telemetry": {"resource": RESOURCE, "metrics": {"level": level, "readers": [reader(**prometheus)]}},
        },
    }


def send_traffic(daemon):
    noisy = otlp.Profile({"main": 1}, resource={"service.name": "noisy"})
    assert daemon.send(otlp.build({"main;a": 1, "main;b": 2}, noisy), "grpc").ok
    assert daemon.send(otlp.build({f"f{i}": 1 for i in range(30)}), "http").ok
    assert not daemon.send(b"\xff", "http").ok
    for signal, body in OTHER_SIGNALS.items():
        assert daemon.send_http(body, {"Content-Type": "application/json"}, path=f"/v1/{signal}").ok


def settled(daemon, address):
    def page_if_idle():
        page = scrape(daemon, address)
        return not any(each.value for each in page.series if re.search("queue_size$|in_flight", each.name)) and page

    wait_until(page_if_idle, "empty queues")
    return scrape(daemon, address)  # the Collector's page is no snapshot


def comparable(page, left_out):
    def key(series):
        return series.name, *sorted(pair for pair in series.labels.items() if pair[0] != "sample_type")

    kept = [each for each in page.series if not re.match(left_out, each.name)]
    values = {key(each): None if re.match(UNEQUAL, each.name) else each.value for each in kept}
    return values, {name: kind for name, kind in page.types.items() if not re.match(left_out, name)}


@pytest.mark.parametrize(
    ("level", "spelling"),
    [("basic", {}), ("normal", {}), ("detailed", {}), ("normal", {"without_units": False}), ("detailed", SPELT_OUT)],
)
def test_the_series_are_the_collectors(profcol, collector, backends, level, spelling):
    peers = {"otlp_http": backends("http"), "otlp_http/refusing": backends("http"), "otlp_grpc": backends("grpc")}
    peers["otlp_http/refusing"].usual_answer = peers["otlp_http/refusing"].refusal("no")
    port = free_port()
    theirs = collector(config(peers, level, spelling | {"port": port}))
    ours = profcol(config(peers, level, spelling))
    send_traffic(theirs)
    send_traffic(ours)
    values, types = comparable(settled(ours, None), EXTRA)
    their_values, their_types = comparable(settled(theirs, f"127.0.0.1:{port}"), MISSING)
    assert types == their_types and len(types) > 25
    assert values == their_values


def test_the_histograms_of_batches_are_the_collectors(profcol, collector, backends):
    """Each request fills a batch, so the Collector too passes them on one by one."""
    exporter = backends("http").settings | {"sending_queue": {"batch": {"min_size": 1}}}
    sections = signals.config({"otlp_http": exporter}, {"batch": {"send_batch_size": 1}})
    left_out = r"(?!\w+_batch_send_size(_bucket|_sum|_count)?$)"
    pages = []
    for start in (collector, profcol):
        port = free_port()
        sections["service"]["telemetry"] = {"metrics": {"level": "detailed", "readers": [reader(port=port)]}}
        daemon, address = start(sections), f"127.0.0.1:{port}"
        for signal in signals.SIGNALS:
            assert signal.send(daemon, signal.request({}, {})).ok
        for stage in ("processor_batch", "exporter_queue"):
            scrape_when(daemon, f"otelcol_{stage}_batch_send_size_count", 3, address)
        pages.append(comparable(scrape(daemon, address), left_out))
    assert pages[0] == pages[1] and len(pages[0][1]) == 2
