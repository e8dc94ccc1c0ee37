"""The debug exporter with outputs of its own."""

import otlp
from daemon import RECEIVER, run

REQUEST = otlp.build({"main;work": 7})
SUMMARY = 'Profiles\t{"resource profiles": 1, "sample records": 1}\n'


def test_it_writes_to_standard_output_and_not_to_the_log(pipeline, out):
    with (out / "stdout").open("w") as stdout:
        daemon = pipeline("debug: {use_internal_logger: false}", stdout=stdout)
    assert daemon.send(REQUEST).ok
    assert (out / "stdout").read_text() == SUMMARY
    daemon.stop()
    assert "sample records" not in daemon.log


def test_it_appends_to_each_path(pipeline, out):
    (out / "a").write_text("earlier\n")
    daemon = pipeline("debug: {verbosity: detailed, use_internal_logger: false, output_paths: [out/a, out/b]}")
    assert daemon.send(REQUEST).ok
    written = (out / "b").read_text()
    assert written.startswith(SUMMARY) and "work" in written and written.endswith("\n")
    assert (out / "a").read_text() == "earlier\n" + written


def test_a_url_stands_for_its_path(pipeline, out):
    path = out / "é 100%+.log"
    daemon = pipeline({"debug": {"use_internal_logger": False, "output_paths": [path.as_uri()]}})
    assert daemon.send(REQUEST).ok
    assert path.read_text() == SUMMARY


def test_a_path_that_cannot_be_opened_stops_the_start(tmp_path):
    config = f"""--config=yaml:
        receivers: {RECEIVER}
        exporters: {{debug: {{use_internal_logger: false, output_paths: [stdout, no/such]}}}}
        service: {{pipelines: {{profiles: {{receivers: [otlp], exporters: [debug]}}}}}}
    """
    result = run(config, "--set=service.telemetry.metrics.level=none", cwd=tmp_path)
    assert result.returncode == 1
    assert "cannot open the log output no/such" in result.stderr
    refusal = run("validate", config, "--set=exporters.debug.use_internal_logger=true")
    assert "output_paths: needs `use_internal_logger: false`" in refusal.stderr
