"""The real OpenTelemetry Collector, behind the same methods as our daemon. scripts/interop builds it."""

import os
import re
import subprocess
from pathlib import Path

from daemon import PATIENCE, Daemon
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

    program = OTELCOL

    def __init__(self, arguments, **options):
        has_readers = any(isinstance(each, Path) and "readers" in each.read_text() for each in arguments)
        super().__init__([PROFILES_GATE, *arguments, *([] if has_readers else [NO_METRICS])], **options)

    def address(self, transport, receiver="otlp"):
        component = rf'"otelcol\.component\.id": ?"{re.escape(receiver)}"'
        return self.wait_for_log(rf'Starting {transport.upper()} server.*{component}.*"endpoint": ?"([^"]+)"')[1]
