"""Requests for the file exporter, and what it leaves in a folder."""

import re
from collections import Counter
from datetime import UTC, datetime, timedelta

import otlp
from otlp import Profile

STAMP = r"-\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d\.\d{3}"
REPORTS = ["collapsed", "flamegraph", "jfr", "pprof", "text", "tree"]
SERVICE = otlp.data("workloads/service.otlp")
BY_KEY = {"enabled": True, "resource_attribute": "key"}


def files(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


def backups(folder, stem="data"):
    return [folder / name for name in files(folder) if re.match(re.escape(stem) + STAMP, name)]


def stamp(**age):
    return f"{datetime.now(UTC) - timedelta(**age):-%Y-%m-%dT%H-%M-%S}.000"


def total(paths, format="collapsed"):
    """The stacks of some files, added up."""
    sums = Counter()
    for path in paths:
        if format == "proto":
            for record in otlp.records(path.read_bytes()):
                sums.update(otlp.folded(record))
        else:
            sums.update({stack: int(value) for stack, value in map(str.split, path.read_text().splitlines())})
    return sums


def grouped(*pairs):
    return otlp.build(*(Profile(stacks, resource={"key": key}) for key, stacks in pairs))


def padded(name, size, key="a"):
    return otlp.build(Profile({name: 1}, resource={"key": key}, attributes={"padding": "x" * size}))
