"""The OpenTelemetry Python SDK sends the same data straight to one backend, and through profcol to another."""

import subprocess
from pathlib import Path

import pytest

from daemon import PATIENCE
from otlp import ROOT
from signals import SIGNALS, attributes, config

PYTHON = ROOT / "build/python-sdk/bin/python"
APP = Path(__file__).with_name("python_sdk") / "app.py"


@pytest.fixture
def sending(profcol, backends, transport):
    """Runs the app. The result is the daemon, and for each signal the bytes that came straight and through it."""

    def run(way_out, processors=None, compression="none"):
        straight, relayed = backends(transport), backends(way_out)
        exporters = {relayed.exporter: relayed.settings | {"sending_queue": {"enabled": False}}, "debug": None}
        daemon = profcol(config(exporters, processors))
        urls = [f"http://127.0.0.1:{straight.port}", f"http://{daemon.address(transport)}"]
        env = {"OTEL_EXPORTER_OTLP_COMPRESSION": compression} if compression != "none" else {}
        subprocess.run([PYTHON, APP, transport, *urls], env=env, check=True, timeout=PATIENCE)
        paths = [signal.grpc_method if way_out == "grpc" else signal.http_path for signal in SIGNALS]
        assert [request.path for request in relayed.accepted] == paths
        return daemon, straight.bodies, relayed.bodies

    return run


@pytest.mark.parametrize("way_out", ["grpc", "http"])
@pytest.mark.parametrize("compression", ["none", "gzip"])
def test_all_three_signals_arrive_byte_for_byte(sending, way_out, compression):
    daemon, straight, relayed = sending(way_out, compression=compression)
    assert relayed == straight
    daemon.wait_for_log('"resource spans": 1, "spans": 2')
    daemon.wait_for_log('"resource metrics": 1, "metrics": 4, "data points": 5')
    daemon.wait_for_log('"resource logs": 1, "log records": 2')


def test_an_edit_changes_the_attribute_and_nothing_else(sending, transport):
    rename = {"action": "update", "key": "service.name", "value": "bank"}
    _, straight, relayed = sending(transport, {"resource": {"attributes": [rename]}})
    old, new = attributes({"service.name": "shop"}), attributes({"service.name": "bank"})
    assert all(body.count(old) == 1 for body in straight)
    assert relayed == [body.replace(old, new) for body in straight]
