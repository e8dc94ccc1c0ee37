"""The daemon's own metrics and log across a reload."""

import json
from functools import partial

import pytest

import otlp
from daemon import READY, wait_until
from metrics import reader, scrape, scrape_when
from reloading import Reloadable

TWO = otlp.build({"main;a": 1, "main;b": 2})
SENT, QUEUED = "otelcol_exporter_sent_profile_samples", "profcol_queued_items"
IN_FLIGHT, CAPACITY = "otelcol_exporter_in_flight_requests", "otelcol_exporter_queue_capacity"


class Watched(Reloadable):
    def write(self, exporters, level="normal", logs=None):
        super().write(exporters)
        config = json.loads(self.path.read_text())
        config["service"]["telemetry"] = {"metrics": {"level": level, "readers": [reader()]}, "logs": logs}
        self.path.write_text(json.dumps(config))


@pytest.fixture
def watched(reloadable):
    return partial(reloadable, kind=Watched)


def test_counts_go_on_and_the_gauges_of_old_and_new_add_up(watched, backends):
    backend = backends("http")
    backend.gate.clear()
    exporters = {"otlp_http": backend.settings | {"timeout": "0s"}}
    daemon = watched(exporters)
    target = scrape(daemon).find("target_info")
    assert daemon.send(TWO).ok and "Reloaded" in daemon.reload(exporters) and daemon.send(TWO).ok
    page = scrape(daemon)
    assert [page.total(name) for name in ("otelcol_receiver_accepted_profile_samples", QUEUED, IN_FLIGHT)] == [4, 4, 2]
    backend.gate.set()
    scrape_when(daemon, SENT, 4)
    page = scrape_when(daemon, CAPACITY, 1000)
    assert (page.total(QUEUED), page.total(IN_FLIGHT), page.find("target_info")) == (0, 0, target)


def test_the_gauges_of_an_exporter_that_is_gone_disappear(watched, backends):
    daemon = watched({"otlp_http/old": backends("http").settings})
    assert daemon.send(TWO).ok and "Reloaded" in daemon.reload({"nop": {}})
    page = wait_until(lambda: (now := scrape(daemon)) and not now.find(CAPACITY) and now)
    remaining = {page.types[each.name] for each in page.series if each.labels.get("exporter") == "otlp_http/old"}
    assert remaining == {"counter"} and page.total(SENT) == 2


@pytest.mark.parametrize("level", ["none", "normal"])
def test_what_is_handed_to_the_new_exporter_is_queued_once(watched, backends, level):
    down, up = backends("http"), backends("http")
    down.usual_answer = down.busy()
    up.gate.clear()
    patient = {"retry_on_failure": {"initial_interval": "1h", "max_interval": "1h", "max_elapsed_time": 0}}
    daemon = watched({"otlp_http": down.settings | patient}, level)
    assert daemon.send(TWO).ok
    daemon.wait_for_log("Will retry")
    assert "Reloaded" in daemon.reload({"otlp_http": up.settings | {"timeout": "0s"}})
    up.wait_for_attempts()
    assert scrape_when(daemon, CAPACITY, 1000).total(QUEUED) == 2
    up.gate.set()
    page = scrape_when(daemon, SENT, 2, server_port=str(up.port))
    assert (page.total(QUEUED), page.total("profcol_dropped_items")) == (0, 0)


def test_a_reload_follows_a_rotated_log_and_takes_new_settings(watched, tmp_path):
    logs = {"output_paths": ["stderr", "own.log"]}
    daemon = watched({"nop": {}}, logs=logs)
    (tmp_path / "own.log").rename(tmp_path / "rotated.log")
    assert "Reloaded" in daemon.reload({"nop": {}}, logs=logs | {"encoding": "json", "initial_fields": {"run": 2}})
    assert "missing/own.log" in daemon.reload({"nop": {}}, logs={"output_paths": ["missing/own.log"]})
    daemon.stop()
    entries = [json.loads(line) for line in (tmp_path / "own.log").read_text().splitlines()]
    assert entries[-1]["msg"] == "Shutdown complete." and all(entry["run"] == 2 for entry in entries)
    assert READY in (tmp_path / "rotated.log").read_text()
