"""Where a configuration comes from, feature gates, and the spellings that generated configs use."""

import json
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from daemon import run

BASE = """--config=yaml:
    receivers: {nop: , nop/more: }
    processors: {fold: , fold/more: }
    exporters: {nop: , debug: }
    service: {pipelines: {profiles: {receivers: [nop], processors: [fold], exporters: [nop]}}}
"""
APPEND = "confmap.enableMergeAppendOption"


def effective(*arguments):
    result = run("print-config", "--format=JSON", BASE, *arguments)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def complaint(*arguments):
    result = run("validate", BASE, *arguments)
    assert result.returncode == 1
    return result.stderr


@pytest.fixture
def host(tmp_path):
    """The address of a web server for tmp_path."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_config_and_a_reference_can_be_urls(host, tmp_path, save):
    (tmp_path / "moved").mkdir()  # which the server redirects to "moved/"
    save("moved/index.html", f"exporters::debug::verbosity: ${{http://{host}/level}}".encode())
    save("level", b"detailed")
    assert effective(f"--config=http://{host}/moved")["exporters"]["debug"]["verbosity"] == "detailed"


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (None, "cannot fetch URL: the server answered with status 404"),
        (b"#" * (17 << 20), "cannot fetch URL: it is over 16777216 bytes"),
        (b"\ncolour: red", 'URL:2: colour: unknown key "colour"'),
    ],
    ids=["missing", "huge", "wrong"],
)
def test_a_url_is_named_without_its_secrets(host, save, content, expected):
    if content:
        save("c.yaml", content)
    said = complaint(f"--config=http://me:hunter2@{host}/c.yaml?token=hunter2")
    assert expected.replace("URL", f"http://{host}/c.yaml") in said
    assert "hunter2" not in said


def test_https_does_not_fall_back_to_plain_text(host, save):
    save("c.yaml", b"{}")
    assert f"cannot fetch https://{host}/c.yaml: SSL" in complaint(f"--config=https://{host}/c.yaml")


@pytest.mark.parametrize(
    ("gates", "receivers", "exporters"),
    [
        ([], ["nop/more"], ["debug", "nop"]),
        ([f"service.profilesSupport,+{APPEND}"], ["nop", "nop/more"], ["nop", "debug"]),
        ([APPEND, f"-{APPEND}"], ["nop/more"], ["debug", "nop"]),
    ],
)
def test_a_gate_makes_later_lists_add_to_earlier_ones(gates, receivers, exporters):
    later = "{receivers: [nop/more], processors: [fold/more], exporters: [debug, nop]}"
    config = effective(f"--set=service.pipelines.profiles={later}", *(f"--feature-gates={each}" for each in gates))
    expected = {"receivers": receivers, "processors": ["fold/more"], "exporters": exporters}
    assert config["service"]["pipelines"]["profiles"] == expected


def test_a_gate_without_effect_gets_a_warning():
    result = run("validate", BASE, f"--feature-gates={APPEND},-pdata.useProtoPooling,exporter.file.nativeCompression")
    assert result.returncode == 0
    (warning,) = result.stderr.splitlines()
    assert "the feature gate exporter.file.nativeCompression has no effect" in warning


def test_featuregate_lists_the_gates():
    rows = [line.split()[:2] for line in run("featuregate").stdout.splitlines()]
    assert rows == [["ID", "Enabled"], [APPEND, "false"], ["service.profilesSupport", "true"]]
    assert run("featuregate", APPEND).stdout.startswith(f"Feature: {APPEND}\nEnabled: false\n")
    assert 'did you mean "service.profilesSupport"?' in run("featuregate", "service.profileSupport").stderr


def test_a_nested_key_shares_its_map_with_one_that_is_written_out():
    debug = effective("--config=yaml:{exporters::debug::sampling_initial: 7, exporters: {debug: {verbosity: normal}}}")
    assert debug["exporters"]["debug"].items() >= {"sampling_initial": 7, "verbosity": "normal"}.items()
    assert 'the key "b" is already on line 1' in complaint("--config=yaml:{a::b: 1, a: {b: 2}}")
    assert 'the key "a" is already on line 1' in complaint("--config=yaml:{a: {b: 1}, a: {c: 2}}")


def test_a_quoted_merge_key_is_an_ordinary_one():
    assert 'unknown key "<<"' in complaint('--set=exporters.debug={"<<": {verbosity: normal}}')


def test_a_whole_number_may_be_written_with_an_exponent():
    limiter = "--set=processors.memory_limiter={limit_mib: 1e+03, spike_limit_mib: %s}"
    assert effective(limiter % "999.0")["processors"]["memory_limiter"]["limit_mib"] == 1000
    assert "must be less than limit_mib" in complaint(limiter % "1000")
    assert "expected a whole number" in complaint(limiter % "1.5")
    assert "expected a whole number" in complaint(limiter % "1e30")


def test_zeros_in_a_section_that_is_off_stand_for_the_defaults():
    exporter = "--set=exporters.file={path: '*', group_by: {enabled: %s, resource_attribute: '', max_open_files: 0}}"
    assert effective(exporter % "false")["exporters"]["file"]["group_by"]["max_open_files"] == 100
    assert "max_open_files: must be at least 1" in complaint(exporter % "true")
