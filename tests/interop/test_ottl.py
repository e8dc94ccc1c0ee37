"""The cases of tests/e2e/ottl_cases.txt through both daemons: they agree, or docs/collector.md says why not."""

import collector as real

from daemon import run
from ottl_table import CASES, REFUSED, Case, config_for, outcomes, request_for

# What profcol has without a gate.
GATES = (
    "--feature-gates=ottl.functions.enableLambda,pkg.ottl.enableDynamicMapKeys,"
    "pkg.ottl.functions.enableExperimental,processor.transform.enableExperimentalFunctions"
)


def results(validate, start, backend, save):
    """Only a case that may be a mistake is validated: any other mistake keeps the daemon from starting."""
    doubtful = [case for case in CASES if case.expected == REFUSED or case.difference]
    refused = [case for case in doubtful if validate(save("c.yaml", config_for([case]).encode())).returncode]
    accepted = [case for case in CASES if case not in refused]
    return {case.number: REFUSED for case in refused} | outcomes(accepted, start, backend)


def test_both_daemons_give_the_same_results(profcol, collector, backends, save):
    backend = backends("http")
    ours = results(lambda path: run("validate", "--config", path), profcol, backend, save)
    theirs = results(
        lambda path: real.run("validate", real.PROFILES_GATE, GATES, "--config", path),
        lambda config: collector(config, GATES),
        backend,
        save,
    )
    assert len(ours) == len(theirs) == len(CASES) > 300
    surprises = {
        str(case): {"profcol": ours[case.number], "collector": theirs[case.number]}
        for case in CASES
        if (ours[case.number] != theirs[case.number]) != bool(case.difference)
    }
    assert surprises == {}


def test_only_the_collector_asks_to_retry_after_a_statement_fails(profcol, collector, backends):
    case = Case(0, "value", "1 / 0")
    config = config_for([case], backends("http").settings["endpoint"])
    assert [start(config).send(request_for(case)).status for start in (profcol, collector)] == [500, 503]
    real.assert_documented("A failure under `error_mode: propagate`")


def test_each_difference_is_documented():
    for phrase in {case.difference for case in CASES if case.difference}:
        real.assert_documented(phrase)
