"""When the exporters go through a proxy. tests/unit/test_proxy.c has the rules of NO_PROXY.

Names under `.test` reach only our proxy or name server. Names under `.localhost` are loopback to libcurl,
which looks them up nowhere, but other machines by the rules for proxies."""

import base64
import json

import pytest

import otlp
from backends import Answer
from daemon import ONE_ATTEMPT, RECEIVER, run

SMALL = otlp.build({"main;work": 7})


@pytest.fixture(autouse=True)
def no_inherited_proxy(monkeypatch):
    for name in ("http_proxy", "https_proxy", "no_proxy", "all_proxy", "grpc_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)


@pytest.fixture
def is_proxied(relay, backends):
    """Sends to a backend by the name `host`, with variables in which {proxy} and {port} are filled in."""

    def send(transport, host, prefix="http://", **variables):
        backend = backends(transport)
        proxy = backends("tap", target_port=backend.port)
        env = {
            name: each.format(proxy=f"127.0.0.1:{proxy.port}", port=backend.port) for name, each in variables.items()
        }
        reply = relay(backend, ONE_ATTEMPT | {"endpoint": f"{prefix}{host}:{backend.port}"}, env=env).send(SMALL)
        assert reply.ok and backend.bodies == [SMALL], reply.message
        return bool(proxy.sent)

    return send


@pytest.mark.parametrize(
    ("way_out", "variables"),
    [
        ("http", {"HTTP_PROXY": "http://{proxy}"}),
        ("http", {"http_proxy": "{proxy}", "HTTP_PROXY": ""}),
        ("http", {"HTTP_PROXY": "{proxy}", "http_proxy": "ftp://unused"}),
        ("http", {"HTTP_PROXY": "{proxy}", "no_proxy": "end.test,.backend.test,backend.test:1"}),
        ("grpc", {"HTTPS_PROXY": "http://{proxy}/"}),
        ("grpc", {"https_proxy": "{proxy}"}),
        ("grpc", {"HTTPS_PROXY": "{proxy}", "no_proxy": "end.test,.backend.test,backend.test:1"}),
    ],
)
def test_the_proxy_is_used(is_proxied, way_out, variables):
    assert is_proxied(way_out, "backend.test", **variables)


@pytest.mark.parametrize(
    "variables",
    [
        {"HTTPS_PROXY": "{proxy}", "all_proxy": "{proxy}"},
        {"HTTP_PROXY": "{proxy}", "NO_PROXY": "other.test, LOCALHOST"},
        {"http_proxy": "{proxy}", "no_proxy": "*.localhost:{port}"},
    ],
)
def test_http_goes_straight(is_proxied, variables):
    assert not is_proxied("http", "backend.localhost", **variables)


@pytest.mark.parametrize(
    "variables", [{"http_proxy": "{proxy}", "grpc_proxy": "{proxy}"}, {"https_proxy": "{proxy}", "NO_PROXY": ".test"}]
)
def test_grpc_goes_straight(is_proxied, name_server, variables):
    assert not is_proxied("grpc", "backend.test", f"dns://{name_server(['127.0.0.1'])}/", **variables)


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "[::ffff:127.0.0.1]"])
def test_loopback_skips_the_proxy(is_proxied, transport, host):
    assert not is_proxied(transport, host, HTTP_PROXY="{proxy}", HTTPS_PROXY="{proxy}")


def test_tls_goes_through_a_tunnel_and_checks_the_backends_name(relay, backends, secure, pki, transport):
    backend = secure(transport, "named")
    proxy = backends("tap", target_port=backend.port)
    env = {"HTTPS_PROXY": f"http://me:p%40ss@127.0.0.1:{proxy.port}"}
    settings = ONE_ATTEMPT | {"tls": {"ca_file": str(pki / "ca.crt")}, "headers": {"key": "hunter2"}}
    assert relay(backend, settings | {"endpoint": "https://backend.test:4317"}, env=env).send(SMALL).ok
    assert proxy.sent.startswith(b"CONNECT backend.test:4317 ")
    assert b"Proxy-Authorization: Basic " + base64.b64encode(b"me:p@ss") in proxy.sent and b"hunter2" not in proxy.sent
    assert not relay(backend, settings | {"endpoint": "https://other.test:4317"}, env=env).send(SMALL).ok


def test_a_redirect_chooses_its_proxy_anew(relay, backends):
    backend, proxy = backends("http"), backends("http")
    backend.reply_with(Answer(307, headers=(("Location", "http://far.test/moved"),)))
    assert relay(backend, ONE_ATTEMPT, env={"HTTP_PROXY": proxy.url}).send(SMALL).ok
    assert [each.path for each in proxy.attempts] == ["http://far.test/moved"]


def test_proxy_url_is_used_even_for_loopback(relay, backends):
    backend, proxy = backends("http"), backends("http")
    settings = ONE_ATTEMPT | {"proxy_url": f"http://user:hunter2@127.0.0.1:{proxy.port}"}
    assert relay(backend, settings, env={"no_proxy": "*"}).send(SMALL).ok
    assert proxy.accepted[0].path == backend.url + otlp.HTTP_PATH
    assert "proxy-authorization" in proxy.accepted[0].headers


def test_a_proxy_that_speaks_tls_is_checked_against_the_exporters_ca(relay, backends, secure, pki):
    backend, proxy = backends("http"), secure("http")
    for name, is_trusted in [("other-ca", False), ("ca", True)]:
        settings = ONE_ATTEMPT | {"proxy_url": proxy.url, "tls": {"ca_file": str(pki / f"{name}.crt")}}
        assert relay(backend, settings).send(SMALL).ok == is_trusted == bool(proxy.attempts)


@pytest.mark.parametrize(
    ("exporter", "settings", "variable", "words"),
    [
        ("otlp_http", {"proxy_url": "htp://user:hunter2@127.0.0.1:1"}, "", "proxy_url: expected an http://"),
        ("otlp_http", {}, "htp://user:hunter2@127.0.0.1:1", "HTTPS_PROXY: expected an http://"),
        ("otlp_grpc", {}, "user:hunter2@127.0.0.1:port", "HTTPS_PROXY: is not a valid URL"),
        ("otlp_grpc", {}, "socks5://user:hunter2@127.0.0.1:1", "gRPC can only use an http:// proxy"),
    ],
)
def test_a_bad_proxy_is_an_error_at_start_without_its_password(exporter, settings, variable, words):
    config = f"""
        receivers: {RECEIVER}
        exporters: {{{exporter}: {json.dumps(settings | {"endpoint": "https://backend.test:1"})}}}
        service: {{pipelines: {{profiles: {{receivers: [otlp], exporters: [{exporter}]}}}}}}
    """
    result = run(f"--config=yaml:{config}", env={"HTTPS_PROXY": variable})
    assert result.returncode == 1 and words in result.stderr and "hunter2" not in result.stderr
