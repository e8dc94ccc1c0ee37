"""The web exporter's store over a reload."""

import json
import re
import socket

from clients import ask
from daemon import wait_until
from otlp import Profile, build

RELOADED = "Reloaded the configuration"


def web(name="web", **settings):
    return {name: {"endpoint": "127.0.0.1:0"} | settings}


def of(service, size=1):
    return build(Profile({"x" * size: 1}, resource={"service.name": service}))


def catalog(daemon):
    return json.loads(ask(re.findall(r"The live page is at http://([^\s/]+)/", daemon.log)[-1], "/catalog").body)


def services(daemon):
    return [each["name"] for each in catalog(daemon)["services"]]


def test_profiles_stay_even_if_the_new_configuration_is_taken_back(reloadable):
    daemon = reloadable(web())
    assert daemon.send(of("before")).ok
    before = catalog(daemon)
    assert daemon.hang_up() == RELOADED and catalog(daemon) == before
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Reload failed" in daemon.reload(web(endpoint=f"127.0.0.1:{taken.getsockname()[1]}"))
    wait_until(lambda: daemon.log.count("The live page is at") == 3 and daemon.log.count("Listening for HTTP") == 3)
    assert daemon.send(of("later")).ok and services(daemon) == ["before", "later"]


def test_the_new_size_applies(reloadable):
    daemon = reloadable(web())
    assert all(daemon.send(of(name, 400_000)).ok for name in "abcd")
    assert daemon.reload(web(max_mib=1)) == RELOADED
    assert services(daemon) == ["c", "d"] and catalog(daemon)["evicted"]


def test_the_new_retention_applies(reloadable):
    daemon = reloadable(web())
    assert daemon.send(of("old")).ok and daemon.reload(web(retention="1s")) == RELOADED
    wait_until(lambda: catalog(daemon)["used_bytes"] == 0)


def test_another_id_starts_empty(reloadable):
    daemon = reloadable(web())
    assert daemon.send(of("old")).ok and daemon.reload(web("web/other")) == RELOADED
    assert services(daemon) == []
