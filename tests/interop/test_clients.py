"""Our exporters and authenticators against the real Collector, and its choice of a proxy beside ours."""

import json

import pytest

import otlp
from certificates import identity
from daemon import ONE_ATTEMPT, RECEIVER, wait_until
from test_authenticators import HASHES, PASSWORD
from test_connections import connections_to, send_at_once

SMALL = otlp.build({"main;work": 7})
SERVER_ROLE = {
    "bearertokenauth": {"tokens": ["other", "right"]},
    "basicauth": {"htpasswd": {"inline": f"ann:{HASHES['apr1']}"}},
}


def config_of(receivers, exporter, settings, extensions=None):
    return f"""
        extensions: {json.dumps(extensions or {}, ensure_ascii=False)}
        receivers: {receivers}
        exporters: {{{exporter}: {json.dumps(settings)}}}
        service:
          extensions: {json.dumps(list(extensions or {}))}
          pipelines: {{profiles: {{receivers: [otlp], exporters: [{exporter}]}}}}
    """


def client_role(extension, is_right):
    if extension == "bearertokenauth":
        return {"token": "right" if is_right else "wrong"}
    return {"client_auth": {"username": "ann", "password": PASSWORD if is_right else "wrong"}}


@pytest.mark.parametrize("extension", SERVER_ROLE)
def test_the_collector_takes_our_credentials(collector, profcol, pki, transport, extension):
    auth = {"auth": {"authenticator": extension}}
    listener = {"endpoint": "127.0.0.1:0", "tls": identity(pki, "server")} | auth
    receivers = json.dumps({"otlp": {"protocols": {transport: listener}}})
    server = collector(config_of(receivers, "nop", {}, {extension: SERVER_ROLE[extension]}))
    settings = {"endpoint": f"https://{server.address(transport)}", "tls": {"ca_file": str(pki / "ca.crt")}}
    for is_right in (True, False):
        extensions = {extension: client_role(extension, is_right)}
        client = profcol(config_of(RECEIVER, f"otlp_{transport}", settings | auth | ONE_ATTEMPT, extensions))
        assert client.send(SMALL).status == (200 if is_right else 401)


def test_both_prefer_the_same_proxy_variables(collector, profcol, backends, transport):
    backend, variable = backends(transport), {"http": "HTTP_PROXY", "grpc": "HTTPS_PROXY"}[transport]
    settings = backend.settings | ONE_ATTEMPT | {"endpoint": "http://backend.test:4317"}
    for start in (collector, profcol):
        upper, lower = (backends("tap", target_port=backend.port) for _ in range(2))
        env = {variable: f"127.0.0.1:{upper.port}", variable.lower(): f"127.0.0.1:{lower.port}"}
        env |= dict.fromkeys(["NO_PROXY", "no_proxy"], "end.test,.backend.test,backend.test:1")
        assert start(config_of(RECEIVER, backend.exporter, settings), env=env).send(SMALL).ok
        assert b"backend.test:4317" in upper.sent and not lower.sent


def test_http2_carries_requests_side_by_side_and_comes_back_after_a_pause(collector, profcol, backends, pki):
    backend = backends("http")
    receivers = json.dumps(
        {"otlp": {"protocols": {"http": {"endpoint": "127.0.0.1:0", "tls": identity(pki, "server")}}}}
    )
    server = collector(config_of(receivers, "otlp_http", backend.settings | ONE_ATTEMPT))
    address = server.address("http")
    port = int(address.rpartition(":")[2])
    settings = {"endpoint": f"https://{address}", "tls": {"ca_file": str(pki / "ca.crt")}, "max_conns_per_host": 1}
    settings |= ONE_ATTEMPT | {"keepalive": {"idle_conn_timeout": "100ms"}}
    client = profcol(config_of(RECEIVER, "otlp_http", settings))
    for _ in range(2):
        send_at_once(client, backend, 4)
        wait_until(lambda: not connections_to(port), "the connection to be closed")
