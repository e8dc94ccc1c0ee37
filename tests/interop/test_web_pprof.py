"""Go's pprof, pointed at the web exporter."""

import os
import re
import subprocess

import pytest

from otlp import Location, Mapping, Profile, Sample, build
from viewer import Viewer

FIRST_RUN_SECONDS = 300  # Go may have to compile the tool


@pytest.fixture
def viewer(pipeline):
    return Viewer(pipeline({"web": {"endpoint": "127.0.0.1:0"}}))


@pytest.fixture
def top(viewer, tmp_path):
    def run(*flags):
        command = ["go", "tool", "pprof", "-top", *flags, f"{viewer.url}profile"]
        env = os.environ | {"PPROF_TMPDIR": str(tmp_path)}
        return subprocess.run(command, capture_output=True, text=True, env=env, timeout=FIRST_RUN_SECONDS)

    return run


@pytest.mark.parametrize("flags", [[], ["-seconds=600"]])
def test_pprof_fetches_what_has_arrived(viewer, top, flags):
    viewer.send(build({"main;sell": 3, "main;buy": 4}), build({"main;sell": 5}))
    result = top(*flags)
    assert result.returncode == 0, result.stderr
    flat = {name: int(value) for value, name in re.findall(r"^ +(\d+) .*% +(\w+)$", result.stdout, re.MULTILINE)}
    assert flat == {"sell": 8, "buy": 4, "main": 0}


def test_pprof_takes_frames_without_names(viewer, top):
    library = Mapping(file="libshop.so", start=0x1000, limit=0x9000)
    viewer.send(build(Profile([Sample([Location(mapping=library, address=0x2000)], [7])])))
    result = top()
    assert result.returncode == 0, result.stderr
    assert re.search(r" 7 +100% .*\[libshop\.so\]", result.stdout)


def test_pprof_shows_why_there_is_nothing(top):
    assert "no profile in that range matches" in top().stderr
