"""The `forward` connector, and pipelines whose parts do not fit together."""

import json

import pytest
import yaml

import otlp
from daemon import RECEIVER, UNAVAILABLE, run

REQUEST = otlp.build({"main;serve;parse": 7})


def config(pipelines, **sections):
    wired = {
        name: dict(zip(("receivers", "processors", "exporters"), parts, strict=True))
        for name, parts in pipelines.items()
    }
    usual = {"receivers": yaml.safe_load(RECEIVER) | {"nop": None}, "connectors": {"forward": None, "forward/2": None}}
    return usual | sections | {"service": {"pipelines": wired}}


def test_pipelines_go_on_behind_a_connector_in_whatever_order_they_are_written(profcol, backends):
    whole, short = backends("http"), backends("http")
    daemon = profcol(
        config(
            {
                "profiles/short": (["forward/2"], ["fold/1"], ["otlp_http/short"]),
                "profiles/in": (["otlp", "nop"], [], ["forward"]),
                "profiles/held": (["forward"], ["fold/2", "batch"], ["forward/2"]),
                "profiles/whole": (["forward"], [], ["otlp_http"]),
            },
            processors={"fold/2": {"max_depth": 2}, "fold/1": {"hide": ["main"]}, "batch": {"timeout": "1h"}},
            exporters={"otlp_http": whole.settings, "otlp_http/short": short.settings},
        )
    )
    assert daemon.send(REQUEST).ok
    daemon.stop()
    assert whole.bodies == [REQUEST]
    assert list(map(otlp.folded, short.bodies)) == [{"serve": 7}]


def test_a_full_queue_behind_a_connector_keeps_the_request_from_all(profcol, backends):
    near, far = backends("http"), backends("http")
    far.gate.clear()
    daemon = profcol(
        config(
            {
                "profiles": (["otlp"], [], ["otlp_http", "forward"]),
                "profiles/far": (["forward"], [], ["otlp_http/far"]),
            },
            exporters={
                "otlp_http": near.settings,
                "otlp_http/far": far.settings | {"sending_queue": {"queue_size": 1}},
            },
        )
    )
    assert daemon.send(REQUEST).ok
    assert daemon.send(REQUEST).status == UNAVAILABLE["http"]
    far.gate.set()
    daemon.stop()
    assert near.bodies == far.bodies == [REQUEST]


@pytest.mark.parametrize(
    ("pipelines", "complaint"),
    [
        ({"profiles": (["otlp"], [], ["forward"])}, "is an exporter in a profiles pipeline, and so must be a receiver"),
        ({"logs": (["forward"], [], ["nop"])}, "is a receiver in a logs pipeline, and so must be an exporter"),
        ({"traces": (["otlp"], [], ["forward"]), "logs": (["forward"], [], ["nop"])}, "in a traces pipeline"),
        ({"profiles": (["otlp", "forward"], [], ["forward"])}, "lead into a cycle"),
        ({"logs": (["forward"], [], ["forward/2"]), "logs/2": (["forward/2"], [], ["forward"])}, "lead into a cycle"),
        ({"traces": (["otlp"], ["fold"], ["nop"])}, 'traces.processors: the processor "fold" takes only profiles'),
        ({"metrics": (["otlp"], [], ["web"])}, 'the exporter "web" takes only profiles: metrics are relayed'),
        ({"logs": (["otlp"], [], ["otlp_http"])}, 'cannot take logs: it needs "endpoint" or "logs_endpoint"'),
        ({"profiles": (["otlp"], ["forward"], ["nop"])}, '"forward" is not defined under processors'),
    ],
)
def test_parts_that_do_not_fit_are_named(save, pipelines, complaint):
    exporters = {"nop": None, "web": None, "otlp_http": {"profiles_endpoint": "http://127.0.0.1:1/"}}
    text = json.dumps(config(pipelines, exporters=exporters, processors={"fold": {"max_depth": 1}}))
    result = run("validate", "--config", save("c.yaml", text.encode()))
    assert result.returncode == 1 and complaint in result.stderr
