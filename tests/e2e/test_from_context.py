"""Attribute values that come from the request: its headers, its sender and who that proved to be."""

import pytest

import otlp
from signals import LOGS, config

REQUEST = otlp.build({"main": 1})


def upsert(key, source, **more):
    return {"action": "upsert", "key": key, "from_context": source} | more


@pytest.fixture
def tagging(relay, backends):
    """tagging(*actions) is a daemon, and a function that gives the next profile to leave it."""

    def start(*actions, processor="resource", **receiver):
        backend = backends("http")
        processors = {processor: {"attributes" if processor == "resource" else "actions": actions}}
        settings = {"include_metadata": True} | receiver
        daemon = relay(backend, {"sending_queue": {"enabled": False}}, settings, settings, processors=processors)
        return daemon, lambda: otlp.read(backend.accepted.pop().body)[0]

    return start


def test_headers_and_the_address_become_attributes(tagging, transport):
    daemon, result = tagging(
        upsert("tenant", "metadata.X-Tenant"),
        upsert("bare", "x-tenant"),
        upsert("from", "client.address"),
        upsert("absent", "metadata.x-other"),
        upsert("nobody", "auth.username", default_value=0),
    )
    for tenant in ("acme", "beta"):
        if transport == "grpc":
            assert daemon.send_grpc(REQUEST, metadata=[("x-tenant", tenant)]).ok
        else:
            assert daemon.send_http(REQUEST, {"x-TENANT": tenant}).ok
        found = {"tenant": tenant, "bare": tenant, "from": "127.0.0.1", "nobody": 0}
        assert result().resource == {"service.name": "shop"} | found


def test_values_are_joined_and_repaired(tagging):
    daemon, result = tagging(upsert("tenant", "metadata.x-tenant"), processor="attributes")
    with daemon.raw("http") as connection:
        assert (
            connection.post("X-Tenant: a", "X-Tenant: größe", f"Content-Length: {len(REQUEST)}", body=REQUEST).status()
            == 200
        )
    assert result().attributes == {"tenant": "a;größe"}
    assert daemon.send_http(REQUEST, {"X-Tenant": b"a\xffb"}).ok
    assert result().attributes == {"tenant": "a\ufffdb"}


def test_headers_need_include_metadata(tagging):
    daemon, result = tagging(upsert("tenant", "metadata.x-tenant", default_value="none"), include_metadata=False)
    assert daemon.send_http(REQUEST, {"X-Tenant": "acme"}).ok
    assert result().resource["tenant"] == "none"


def test_other_signals_get_them_too(profcol, backends):
    backend = backends("http")
    processors = {"resource": {"attributes": [upsert("tenant", "metadata.x-tenant")]}}
    daemon = profcol(config({backend.exporter: backend.settings}, processors, include_metadata=True))
    assert daemon.send_http(LOGS.request({}), {"X-Tenant": "acme"}, path=LOGS.http_path).ok
    assert backend.wait_for_accepted() == LOGS.request({"tenant": "acme"})
