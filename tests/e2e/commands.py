"""The commands that work on files, and the forms that their input takes."""

import json
import os
import struct
import subprocess

import otlp
from backends import COMPRESS
from daemon import BINARY, PATIENCE, assert_no_sanitizer_report

zstd, gzip = COMPRESS["zstd"], COMPRESS["gzip"]

TOUR, TOUR_JSON = otlp.data("revisions/tour-1.10.otlp"), otlp.data("revisions/tour-1.10.json")
TOUR_LINE = json.dumps(json.loads(TOUR_JSON)).encode()
TOUR_PRETTY = json.dumps(json.loads(TOUR_JSON), indent=2).encode()


def framed(*records):
    return b"".join(struct.pack(">I", len(record)) + record for record in records)


def command(*arguments, stdin=b"", env=None, **options):
    """Runs profcol to its end. Its standard input is a pipe, its standard output bytes, and its standard error text."""
    streams = {"input": stdin, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    result = subprocess.run(
        [BINARY, *map(str, arguments)], env=os.environ | (env or {}), timeout=PATIENCE, **streams | options
    )
    result.stderr = result.stderr.decode()
    assert_no_sanitizer_report(result.stderr)
    assert result.returncode in (0, 1), result.stderr
    return result


def succeed(*arguments, **options):
    """The output of a command that has nothing to warn of."""
    result = command(*arguments, **options)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def fail(*arguments, **options):
    """The complaint of a command that has no output."""
    result = command(*arguments, **options)
    assert result.returncode == 1
    assert not result.stdout
    assert "Error: " in result.stderr
    return result.stderr


def inspect(content, *flags):
    return json.loads(succeed("inspect", "--json", "-", *flags, stdin=content))
