"""The benchmark beside the Collector: that its scenarios work on both, and that a wrong answer fails it."""

import os
import subprocess

import pytest
from collector import OTELCOL

from daemon import BINARY
from otlp import ROOT

FAULT = 2  # a missed target is 1, and means nothing under the sanitizers

pytestmark = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="it pins the daemon to a core of its own")


@pytest.fixture
def compare(tmp_path):
    """Runs it on a few requests, with further flags for profcol."""
    (tmp_path / "tests").symlink_to(ROOT / "tests")
    (tmp_path / "build").mkdir()
    (tmp_path / "build/otelcol-lean").symlink_to(OTELCOL)

    def run(only, flags=""):
        wrapper = tmp_path / "build/profcol"
        wrapper.write_text(f'#!/bin/sh\nexec "{BINARY}" "$@" {flags}\n')
        wrapper.chmod(0o755)
        command = [ROOT / "build/compare_bench", "-rounds=1", "-share=0.005", f"-only={only}"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)

    return run


def test_every_scenario_gives_the_right_totals_on_both(compare):
    result = compare(" service HTTP (profcol|otelcol)|^edit heap gRPC")
    assert result.returncode < FAULT, result.stderr
    assert [result.stdout.count(f" {program} |") for program in ("profcol", "otelcol")] == [10, 9]


@pytest.mark.parametrize(
    "mistake",
    [
        "processors.sample_type.include=[samples]",
        "processors.fold.max_depth=5",
        "processors.fold.granularity=address",
        "processors.attributes.actions=[{action: delete, pattern: .}]",
        "processors.attributes.actions=[{action: delete, key: other}]",
    ],
)
def test_a_wrong_answer_fails(compare, mistake):
    result = compare("main-job service HTTP", f"'--set={mistake}'")
    assert result.returncode == FAULT and "the sink has" in result.stderr


def test_leaving_out_the_compression_fails(compare):
    result = compare("relay-gzip heap HTTP profcol", "--set=exporters.otlp_http.compression=none")
    assert result.returncode == FAULT and "gzip" in result.stderr
