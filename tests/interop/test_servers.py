"""Our servers answer as the Collector's do."""

import itertools
import json
import socket

import pytest

import otlp
from clients import ask, export, one_receiver

SMALL = otlp.build({"main;work": 7})


def cors_of(reply):
    return {name: value for name, value in reply.headers.items() if name == "Vary" or name.startswith("Access-")}


@pytest.mark.parametrize(
    "cors",
    [
        {"allowed_origins": ["*"], "allowed_headers": ["*"], "max_age": -1},
        {"allowed_origins": ["https://*.example.com"], "exposed_headers": ["Retry-After", "X-Pod"], "max_age": 60},
        {"allowed_origins": ["https://APP.example.com"], "allowed_headers": ["X-Tenant"]},
        {"allowed_headers": ["X-Tenant"]},
    ],
)
def test_cors(profcol, collector, cors):
    config = one_receiver({"http": {"endpoint": "127.0.0.1:0", "cors": cors}})
    daemons = profcol(config), collector(config)
    origins, names = [None, "https://app.example.com", "https://example.org"], [None, "content-type", "accept,x-tenant"]
    for method, *values in itertools.product(["POST", "OPTIONS", "PUT"], origins, [None, "POST", "PUT"], names):
        keys = "Origin", "Access-Control-Request-Method", "Access-Control-Request-Headers"
        headers = {key: value for key, value in zip(keys, values, strict=True) if value}
        ours, theirs = (daemon.send_http(b"", headers, method) for daemon in daemons)
        assert (ours.status, cors_of(ours)) == (theirs.status, cors_of(theirs)), (method, headers)


def test_refusals(profcol, collector, transport):
    settings = {"endpoint": "127.0.0.1:0", "auth": {"authenticator": "basicauth"}}
    config = one_receiver({transport: settings}, {"basicauth": {"htpasswd": {"inline": "a:b"}}})
    daemons = profcol(config), collector(config)
    for value in None, "Bearer x", "Basic !", "Basic YTpj", "Basic YTpi":
        headers = value and {"Authorization": value}
        ours, theirs = (export(transport, daemon.address(transport), SMALL, headers=headers) for daemon in daemons)
        assert ours.status == theirs.status and (ours.ok or ours.message == theirs.message), value


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return f"127.0.0.1:{probe.getsockname()[1]}"


def shape_of(reply):
    kind = reply.headers.get("Content-Type")
    if reply.status == 307:
        return reply.status, reply.headers["Location"]
    if kind != "application/json":
        return reply.status, reply.body
    report = json.loads(reply.body)
    return reply.status, list(report), report["status"]


@pytest.mark.parametrize(
    "settings",
    [{}, {"path": "/health"}, {"path": "/health/", "response_body": {"healthy": "up"}}, {"response_body": {}}],
)
def test_health_check(profcol, collector, settings):
    answers = []
    for start in profcol, collector:
        address = free_address()
        start(one_receiver({"http": {"endpoint": "127.0.0.1:0"}}, {"health_check": settings | {"endpoint": address}}))
        cases = itertools.product(["/", "/health", "/health/", "/health/live", "/other"], ["GET", "POST"])
        answers.append([shape_of(ask(address, path, method)) for path, method in cases])
    assert answers[0] == answers[1]
