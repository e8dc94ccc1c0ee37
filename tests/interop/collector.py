"""The real OpenTelemetry Collector, behind the same methods as our daemon. scripts/interop builds it."""

import os
import re
import signal
import subprocess
from pathlib import Path

from daemon import PATIENCE, Daemon, wait_until
from otlp import ROOT

OTELCOL = os.environ.get("OTELCOL", str(ROOT / "build/otelcol"))
PROFILES_GATE = "--feature-gates=service.profilesSupport"
NO_METRICS = "--config=yaml:service::telemetry::metrics::level: none"


def run(*arguments, env=None, cwd=None):
    """Runs the Collector to its end, with just these arguments."""
    command = [OTELCOL, *map(str, arguments)]
    environment = os.environ | (env or {})
    return subprocess.run(command, capture_output=True, text=True, env=environment, cwd=cwd, timeout=PATIENCE)


def validate(config, env=None, cwd=None):
    """Runs `validate` on a config, given as YAML. The result has `returncode` and `stderr`."""
    return run("validate", PROFILES_GATE, f"--config=yaml:{config}", env=env, cwd=cwd)


class Collector(Daemon):
    """It serves its own metrics only if a config file has `readers` for them, as all would share port 8888."""

    program = "env"

    def __init__(self, arguments, **options):
        has_readers = any(isinstance(each, Path) and "readers" in each.read_text() for each in arguments)
        flags = [PROFILES_GATE, *arguments, *([] if has_readers else [NO_METRICS])]
        super().__init__(["--ignore-signal=INT", OTELCOL, *flags], **options)

    def stop(self, stop_signal=signal.SIGINT):
        """It says that it is ready before it listens for signals. Until it does, SIGINT is ignored and not fatal."""
        wait_until(lambda: self.process.send_signal(stop_signal) or self.process.poll() is not None, "its exit")
        self.wait_for_exit()

    def address(self, transport, receiver="otlp"):
        component = rf'"otelcol\.component\.id": ?"{re.escape(receiver)}"'
        return self.wait_for_log(rf'Starting {transport.upper()} server.*{component}.*"endpoint": ?"([^"]+)"')[1]


def assert_documented(phrase):
    """A difference between the two counts only if docs/collector.md tells of it, in these words."""
    assert phrase, "a difference needs its phrase from docs/collector.md"
    assert phrase in " ".join((ROOT / "docs/collector.md").read_text().split())
