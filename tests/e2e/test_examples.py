"""What the documentation shows."""

import json
import re

import pytest

import otlp
import pprof
from daemon import run
from metrics import scrape_when

FREE_PORTS = {"OTLP_GRPC_PORT": "0", "OTLP_HTTP_PORT": "0", "LISTEN_HOST": "127.0.0.1"}
PAGES = [otlp.ROOT / "README.md", *sorted(otlp.ROOT.glob("docs/*.md"))]


def test_the_sidecar_feeds_the_gateway(profcol, backends, tmp_path):
    backend = backends("http")
    gateway = profcol(
        None, "--config", otlp.ROOT / "examples/gateway.yaml", env=FREE_PORTS | {"BACKEND_URL": backend.url}
    )
    to_gateway = {"GATEWAY_ENDPOINT": gateway.address("grpc")}
    sidecar = profcol(None, "--config", otlp.ROOT / "examples/sidecar.yaml", env=FREE_PORTS | to_gateway)

    assert sidecar.send(otlp.data("workloads/service.otlp")).ok
    assert otlp.totals(backend.wait_for_accepted(1)) == {"cpu/nanoseconds": 9_680_000_000}
    assert b"user_id" not in backend.accepted[0].body
    assert sidecar.send(otlp.data("workloads/heap.otlp"), "grpc").ok
    assert otlp.totals(backend.wait_for_accepted(2)) == {"alloc_space/bytes": 138_134_791}
    assert backend.accepted[1].headers["x-scope-orgid"] == "anonymous"

    gateway.stop()
    report = (tmp_path / "cpu.collapsed").read_text().splitlines()
    assert sum(int(line.rpartition(" ")[2]) for line in report) == 9_680_000_000
    assert "\twarn\t" not in sidecar.log + gateway.log


def test_the_kafka_sidecar_feeds_its_gateway(cluster, profcol, backends):
    def start(example, *arguments, **env):
        env |= FREE_PORTS | {"KAFKA_BROKERS": cluster.address(), "PYROSCOPE_PORT": "0"}
        return profcol(None, "--config", otlp.ROOT / f"examples/kafka-{example}.yaml", *arguments, env=env)

    cluster.create_topic()
    backend, service = backends("http"), backends("go", heap=[pprof.recorded("allocs-1"), pprof.recorded("allocs-2")])
    target = {"endpoint": service.url, "profiles": ["heap"], "initial_delay": "0s", "collection_interval": "300ms"}
    sidecar = start("sidecar", f"--set=receivers.pprof.targets=[{json.dumps(target)}]")
    assert all(sidecar.send(otlp.data("workloads/service.otlp")).ok for _ in range(3))
    assert sidecar.send_http(b"main;work 7", path="/ingest?name=shop.wall", receiver="pyroscope").ok
    service.wait_for_requests("heap", 4)
    sidecar.stop()

    gateway = start("gateway", BACKEND_URL=backend.url, INTERVAL="1h")
    sent = sum(len(each.samples) for record in cluster.records() for each in otlp.read(record.value))
    scrape_when(gateway, "profcol_processor_incoming_items", sent, processor="aggregate")
    gateway.stop()
    (body,) = backend.bodies
    totals = otlp.totals(body)
    assert (totals["cpu/nanoseconds"], totals["samples/count"]) == (3 * 9_680_000_000, 3 * 968 + 7)
    assert totals["alloc_space/bytes"] == 56_675_356
    assert all("host.name" in each.resource for each in otlp.read(body) if each.type == "alloc_space/bytes")
    assert b"user_id" not in body and cluster.committed("profcol-gateways") == cluster.ends()


def test_the_reference_is_current():
    stale = "run: build/profcol reference > docs/reference.md"
    assert (otlp.ROOT / "docs/reference.md").read_text() == run("reference").stdout, stale


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_configs_are_valid(page):
    text = page.read_text()
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", linked.read_text())
            assert anchor in [re.sub("[^a-z0-9 _-]", "", heading.lower()).replace(" ", "-") for heading in headings]
    for snippet in re.findall(r"(?s)```yaml\n(.*?)```", text):
        result = run("validate", "--config", otlp.ROOT / "examples/sidecar.yaml", "--config", f"yaml:{snippet}")
        assert (result.returncode, result.stderr) == (0, "")
