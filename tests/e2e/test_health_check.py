"""The health_check extension."""

import json
import re
import signal
from datetime import UTC, datetime

import pytest
import yaml

import otlp
from clients import ask
from daemon import RECEIVER, run, wait_until

DOWN = {"status": "Server not available", "upSince": "0001-01-01T00:00:00Z", "uptime": ""}


def config_for(settings, exporters=None):
    exporters = exporters or {"nop": None}
    extensions = {"health_check": settings, "bearertokenauth": {"token": "s3cret"}}
    pipelines = {"profiles": {"receivers": ["otlp"], "exporters": list(exporters)}}
    parts = {"receivers": yaml.safe_load(RECEIVER), "exporters": exporters, "extensions": extensions}
    return parts | {"service": {"extensions": list(extensions), "pipelines": pipelines}}


@pytest.fixture
def checked(profcol):
    def start(exporters=None, **settings):
        daemon = profcol(config_for({"endpoint": "127.0.0.1:0"} | settings, exporters))
        return daemon, daemon.address("http", "health_check")

    return start


def test_it_says_since_when_the_pipelines_run(checked):
    before = datetime.now(UTC).replace(microsecond=0)
    _, address = checked()
    reply = ask(address)
    report = json.loads(reply.body)
    assert (reply.status, reply.headers["Content-Type"], list(report)) == (200, "application/json", list(DOWN))
    assert report["status"] == "Server available"
    assert before <= datetime.fromisoformat(report["upSince"]) <= datetime.now(UTC)
    assert re.fullmatch(r"\d+ms|[\d.]+s", report["uptime"])
    wait_until(lambda: re.fullmatch(r"\d+\.\d+s", json.loads(ask(address).body)["uptime"]))
    assert ask(address, method="HEAD")[::3] == (200, b"") and ask(address, method="POST", body=b"x").ok


@pytest.mark.parametrize(
    ("bodies", "up", "down"),
    [(None, None, json.dumps(DOWN, separators=(",", ":"))), ({"healthy": "<up>", "unhealthy": "down"}, "<up>", "down")],
)
def test_a_failing_exporter_does_not_matter_but_a_stop_does(checked, backends, bodies, up, down):
    backend = backends("http")
    backend.usual_answer = backend.busy()
    retries = {"retry_on_failure": {"initial_interval": "10ms", "max_interval": "10ms"}}
    daemon, address = checked({backend.exporter: backend.settings | retries}, response_body=bodies)
    assert daemon.send(otlp.build({"main": 1})).ok
    backend.wait_for_attempts(2)
    reply = ask(address)
    assert reply.status == 200 and up in (None, reply.message)
    with daemon.raw("http") as unfinished:  # which the stop waits for
        assert unfinished.post("Content-Length: 9", "Expect: 100-continue").socket.recv(12) == b"HTTP/1.1 100"
        daemon.process.send_signal(signal.SIGTERM)
        daemon.wait_for_log("Starting shutdown")
        assert ask(address)[:2] == (503, down)
    daemon.wait_for_exit()


@pytest.mark.parametrize(
    ("path", "statuses"), [("/", [200] * 4), ("/health", [404, 200, 404, 404]), ("/health/", [404, 307, 200, 200])]
)
def test_paths(checked, path, statuses):
    _, address = checked(path=path)
    assert [ask(address, each).status for each in ("/", "/health?a=b", "/health/", "/health/live")] == statuses


def test_it_has_the_keys_of_any_server(checked):
    _, address = checked(auth={"authenticator": "bearertokenauth"}, response_headers={"X-Pod": "7"})
    assert ask(address).status == 401
    reply = ask(address, headers={"Authorization": "Bearer s3cret"})
    assert reply.ok and reply.headers["X-Pod"] == "7"


def test_it_is_healthy_after_a_reload(reloadable):
    daemon = reloadable({"nop": None}, extensions={"health_check": {"endpoint": "127.0.0.1:0"}})
    assert daemon.hang_up() == "Reloaded the configuration"
    assert ask(daemon.address("http", "health_check")).ok


def test_defaults():
    printed = yaml.safe_load(run("print-config", f"--config=yaml:{json.dumps(config_for(None))}").stdout)
    settings = printed["extensions"]["health_check"]
    assert (settings["endpoint"], settings["path"]) == ("localhost:13133", "/")


@pytest.mark.parametrize(
    ("settings", "code", "words"),
    [
        ({"path": "health"}, 1, "must start with /"),
        ({"http": None}, 1, "not supported"),
        ({"check_collector_pipeline": {"enabled": True}}, 0, "has no effect"),
    ],
)
def test_other_settings(settings, code, words):
    result = run("validate", f"--config=yaml:{json.dumps(config_for(settings))}")
    assert result.returncode == code and words in result.stderr
