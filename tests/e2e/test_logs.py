"""The daemon's own log: `service.telemetry.logs`."""

import json
import re
import subprocess

import pytest

import otlp
from daemon import METRICS_ON_A_FREE_PORT, READY, RECEIVER, Daemon, run, wait_until

SMALL = otlp.build({"main": 1})


def config(logs, exporter="nop"):
    pipelines = f"{{profiles: {{receivers: [otlp], exporters: [{exporter}]}}}}"
    service = f"{{pipelines: {pipelines}, telemetry: {{logs: {json.dumps(logs)}}}}}"
    return f"--config=yaml:{{receivers: {RECEIVER}, exporters: {{{exporter}: {{}}}}, service: {service}}}"


def entries(daemon):
    return [json.loads(line) for line in daemon.log.splitlines()]


def test_json_has_the_collectors_fields(pipeline):
    fields = {"team": 'a "b", c\\', "tier": 2, "nested": {"list": [1, "x y"], "none": None}}
    telemetry = {"logs": {"encoding": "json", "level": "INFO", "initial_fields": fields}, "resource": {"zone": "a 1"}}
    daemon = pipeline("debug:", service={"telemetry": telemetry})
    assert daemon.send(SMALL).ok
    daemon.stop()
    assert all(line.startswith('{"level":"info","ts":"') for line in daemon.log.splitlines())
    for entry in entries(daemon):
        assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", entry["ts"]) and fields.items() <= entry.items()
        assert set(entry["resource"]) == {"service.instance.id", "service.name", "service.version", "zone"}
        assert entry["resource"]["zone"] == "a 1"
    sources = {(each.get("otelcol.component.id"), each.get("otelcol.component.kind")) for each in entries(daemon)}
    assert sources == {(None, None), ("otlp", "receiver"), ("debug", "exporter")}


def test_a_receiver_and_an_exporter_of_one_id_are_told_apart(pipeline, backends):
    backend = backends("grpc")
    backend.reply_with(backend.refusal("no"))
    daemon = pipeline({"otlp": backend.settings}, service="telemetry: {logs: {encoding: json}}")
    assert daemon.send(SMALL).ok
    daemon.wait_for_log("Dropping data")
    kinds = {each["msg"].split()[0]: each.get("otelcol.component.kind") for each in entries(daemon)}
    assert (kinds["Listening"], kinds["Exporting"]) == ("receiver", "exporter")


def test_the_console_has_its_fields_as_json_at_the_end(pipeline):
    daemon = pipeline("nop:", service="telemetry: {logs: {initial_fields: {a: 1}, disable_zap_resource: true}}")
    _, level, message, fields = next(line for line in daemon.log.splitlines() if "Listening" in line).split("\t")
    assert (level, message.split()[0]) == ("info", "Listening")
    assert fields == '{"a": 1, "otelcol.component.id": "otlp", "otelcol.component.kind": "receiver"}'


@pytest.mark.parametrize(
    ("level", "warns"), [("Debug", True), ("", True), ("WARN", True), ("warning", True), ("fatal", False)]
)
def test_levels(level, warns):
    result = run("validate", config({"level": level, "development": True}))
    assert (result.returncode, "has no effect" in result.stderr) == (0, warns)


def test_entries_go_to_every_output_and_files_are_appended_to(tmp_path):
    (tmp_path / "a.log").write_text("before\n")
    outputs = ["a.log", f"file://{tmp_path}/b.log", "stdout"]
    with (tmp_path / "stdout").open("w") as stdout:
        daemon = Daemon([config({"output_paths": outputs}), METRICS_ON_A_FREE_PORT], cwd=tmp_path, stdout=stdout)
    try:
        wait_until(lambda: READY in (tmp_path / "stdout").read_text())
    finally:
        daemon.stop()
    a, b, printed = ((tmp_path / name).read_text() for name in ("a.log", "b.log", "stdout"))
    assert a == "before\n" + b and b == printed and "Shutdown complete." in b and daemon.log == ""


def test_an_output_that_fails_is_reported_once_and_the_others_go_on(profcol, tmp_path):
    logs = {"output_paths": ["stdout", "stderr"], "error_output_paths": ["errors.log"]}
    daemon = profcol(None, config(logs, "debug"), stdout=subprocess.PIPE)
    daemon.process.stdout.close()
    assert daemon.send(SMALL).ok
    daemon.stop()
    (complaint,) = (tmp_path / "errors.log").read_text().splitlines()
    assert "stdout" in complaint and "Broken pipe" in complaint and "Shutdown complete." in daemon.log


def test_an_output_that_cannot_be_opened_is_an_error(tmp_path):
    result = run(config({"output_paths": ["missing/a.log"]}), cwd=tmp_path)
    assert result.returncode == 1 and "cannot open the log output missing/a.log: No such file" in result.stderr


@pytest.mark.parametrize("command", ["validate", "print-config"])
def test_reading_a_config_creates_no_file(command, tmp_path):
    result = run(command, config({"output_paths": ["a.log"], "error_output_paths": ["b.log"]}), cwd=tmp_path)
    assert result.returncode == 0 and list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("sampling", "logged"),
    [
        ({"tick": "1h"}, 10),
        ({"tick": "1h", "initial": 2, "thereafter": 5}, 4),
        ({"tick": "1h", "initial": 3, "thereafter": 0}, 3),
        ({"enabled": False}, 14),
    ],
)
def test_equal_messages_are_sampled(pipeline, sampling, logged):
    daemon = pipeline("debug:", service={"telemetry": {"logs": {"sampling": sampling}}})
    assert all(daemon.send(SMALL).ok for _ in range(14))
    daemon.stop()
    assert daemon.log.count('"debug"') == logged and "Shutdown complete." in daemon.log


def test_sampling_starts_again_with_each_tick(pipeline):
    daemon = pipeline("debug:", service="telemetry: {logs: {sampling: {tick: 50ms, initial: 1, thereafter: 0}}}")
    wait_until(lambda: daemon.send(SMALL).ok and daemon.log.count('"debug"') >= 3)


@pytest.mark.parametrize(
    ("logs", "complaint"),
    [
        ({"level": "loud"}, 'unknown value "loud"'),
        ({"output_paths": ["file:///tmp/a%00b"]}, "expected stdout, stderr, a path"),
        ({"output_paths": ["https://user:hunter2@host/"]}, "expected stdout, stderr, a path"),
        ({"initial_fields": ["a"]}, "expected a map"),
        ({"processors": [{"batch": {}}]}, "own log cannot be pushed"),
    ],
)
def test_mistakes(logs, complaint):
    result = run("validate", config(logs))
    assert result.returncode == 1 and complaint in result.stderr and "hunter2" not in result.stderr
