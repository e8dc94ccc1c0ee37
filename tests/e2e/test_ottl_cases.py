"""Every path, function and rule of OTTL gives what ottl_cases.txt says."""

import re

import pytest

from daemon import run
from ottl_table import CASES, REFUSED, config_for, outcomes


def test_each_case_that_runs_has_its_result(profcol, backends):
    cases = [case for case in CASES if case.expected != REFUSED]
    found = outcomes(cases, profcol, backends("http"))
    assert {str(case): found[case.number] for case in cases} == {str(case): case.expected for case in cases}


@pytest.mark.parametrize("case", [case for case in CASES if case.expected == REFUSED], ids=str)
def test_a_mistake_is_refused_with_its_place(case, save):
    config = save("c.yaml", config_for([case]).encode())
    result = run("validate", "--config", config)
    assert result.returncode == 1
    place = "" if case.kind in ("filter", "transform") else r"\S+\]: at character \d+: "
    assert re.search(rf"c\.yaml:3: processors\.(filter|transform)\.{place}", result.stderr), result.stderr
