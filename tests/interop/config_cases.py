"""The tables in configs/. Each has a title, a config, perhaps a command line, and rows:

    The debug exporter
    | exporters: {debug: {ROW}}
    $ validate --config config.yaml
    both      verbosity: detailed
    profcol   output_paths: []  ## a phrase of docs/collector.md

A row's first word says who takes it: both, neither, collector or profcol. The rest goes in the place of ROW, with ⏎
for a new line. Where the two differ, the phrase is where the documentation says so.
"""

import shlex
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from collector import PROFILES_GATE

FOLDER = Path(__file__).parent / "configs"
USUAL_COMMAND = f"validate {PROFILES_GATE} --config config.yaml"
VERDICTS = {(True, True): "both", (False, False): "neither", (True, False): "collector", (False, True): "profcol"}

# What rows may refer to. UNSET is not set.
ENV = {
    "NUMBER": "12",
    "NAME": "NUMBER",
    "WORD": "debug",
    "EMPTY": "",
    "MAP": "{verbosity: detailed}",
    "LOOP": "a${env:LOOP}",
    "WHOLE": "{receivers::nop: , exporters::nop: , service::pipelines::profiles: {receivers: [nop], exporters: [nop]}}",
}
FILES = {"number.txt": "12\n", "exporters.yaml": "debug:\n  verbosity: ${env:UNSET:-normal}\n"}


class Case(NamedTuple):
    name: str
    config: str
    arguments: list
    verdict: str
    phrase: str


def _read_table(path, lines):
    config = "".join(line[2:] + "\n" for _, line in lines if line.startswith("| "))
    command = next((line[2:] for _, line in lines if line.startswith("$ ")), USUAL_COMMAND)
    for number, line in lines[1:]:
        if not line.startswith(("| ", "$ ")):
            row, _, phrase = line.partition("  ## ")
            verdict, _, row = row.partition(" ")
            row = row.strip().replace("⏎", "\n")
            arguments = shlex.split(command.replace("ROW", row))
            yield Case(f"{path.name}:{number}", config.replace("ROW", row), arguments, verdict, phrase)


def _read_tables(path):
    numbered = enumerate(path.read_text().splitlines(), 1)
    for is_table, lines in groupby(numbered, key=lambda each: bool(each[1])):
        if is_table:
            yield from _read_table(path, list(lines))


def _whole_file(path):
    return Case(path.name, path.read_text(), shlex.split(USUAL_COMMAND), "both", "")


CASES = [case for path in sorted(FOLDER.glob("*.txt")) for case in _read_tables(path)]
CASES += map(_whole_file, sorted(FOLDER.glob("*.yaml")))
