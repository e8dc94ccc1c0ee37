from collector import validate

import otlp
from daemon import RECEIVER


def test_the_collector_relays(collector, backends, transport):
    backend = backends(transport)
    config = f"""
        receivers: {RECEIVER}
        exporters: {{{backend.exporter}: {backend.settings}}}
        service: {{pipelines: {{profiles: {{receivers: [otlp], exporters: [{backend.exporter}]}}}}}}
    """
    assert validate(config).returncode == 0
    assert collector(config).send(otlp.build({"main;work": 7}), transport).ok
    assert otlp.folded(backend.wait_for_accepted()) == {"main;work": 7}
