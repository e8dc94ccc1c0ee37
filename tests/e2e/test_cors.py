"""CORS on the HTTP servers. tests/interop/test_servers.py holds the answers against the Collector's."""

import pytest

import otlp
from clients import one_receiver

SMALL = otlp.build({"main;work": 7})
APP = "https://app.example.com"
VARY = {"Vary": "Origin, Access-Control-Request-Method, Access-Control-Request-Headers"}
CREDENTIALS = {"Allow-Credentials": "true"}


@pytest.fixture
def serving(profcol):
    def start(cors, **settings):
        http = {"endpoint": "127.0.0.1:0", "cors": cors} | settings
        return profcol(one_receiver({"http": http}, {"bearertokenauth": {"token": "s3cret"}}))

    return start


def cors_of(reply):
    names = [name for name in reply.headers if name == "Vary" or name.startswith("Access-Control-")]
    return {name.removeprefix("Access-Control-"): reply.headers[name] for name in names}


def preflight(daemon, origin=APP, method="POST", headers=None):
    asked = {"Origin": origin, "Access-Control-Request-Method": method}
    reply = daemon.send_http(None, asked | ({"Access-Control-Request-Headers": headers} if headers else {}), "OPTIONS")
    assert (reply.status, reply.body) == (204, b"")
    return cors_of(reply)


def test_origins(serving):
    daemon = serving({"allowed_origins": ["https://*.example.com", "http://Exact.test"], "exposed_headers": ["A", "B"]})
    for origin in APP, "http://exact.test":
        expected = {"Vary": "Origin", "Allow-Origin": origin, "Expose-Headers": "A, B"} | CREDENTIALS
        assert cors_of(daemon.send_http(SMALL, {"Origin": origin})) == expected
        assert preflight(daemon, origin) == VARY | CREDENTIALS | {"Allow-Origin": origin, "Allow-Methods": "POST"}
    for origin in "https://example.com", "http://app.example.com", APP + ".test", "http://exact.test:81", "null", "":
        assert cors_of(daemon.send_http(SMALL, {"Origin": origin})) == {"Vary": "Origin"}
        assert preflight(daemon, origin) == VARY


def test_any_origin_is_not_echoed(serving):
    assert preflight(serving({"allowed_origins": ["*"]}))["Allow-Origin"] == "*"


@pytest.mark.parametrize(
    ("allowed", "passing"),
    [
        ([], ["content-type"]),
        (["Content-Type", "X-Tenant"], ["content-type", "content-type,x-tenant"]),
        (["*"], ["content-type", "content-type,x-tenant", "authorization"]),
    ],
)
def test_headers_and_methods(serving, allowed, passing):
    daemon = serving({"allowed_origins": [APP], "allowed_headers": allowed})
    asked = ["content-type", "content-type,x-tenant", "authorization"]
    assert [each for each in asked if preflight(daemon, headers=each).get("Allow-Headers") == each] == passing
    assert preflight(daemon, method="DELETE") == VARY


@pytest.mark.parametrize(("max_age", "sent"), [(7200, "7200"), (0, None), (-1, "0")])
def test_max_age(serving, max_age, sent):
    assert preflight(serving({"allowed_origins": [APP], "max_age": max_age})).get("Max-Age") == sent


def test_a_preflight_needs_no_credentials_and_a_page_can_read_its_refusal(serving):
    daemon = serving({"allowed_origins": [APP]}, auth={"authenticator": "bearertokenauth"})
    assert preflight(daemon)["Allow-Origin"] == APP
    reply = daemon.send_http(SMALL, {"Origin": APP, "Access-Control-Request-Method": "POST"})
    assert reply.status == 401 and cors_of(reply)["Allow-Origin"] == APP


@pytest.mark.parametrize("cors", [None, {"allowed_headers": ["*"]}, {"allowed_origins": ["*"], "enabled": False}])
def test_off(serving, cors):
    reply = serving(cors).send_http(None, {"Origin": APP, "Access-Control-Request-Method": "POST"}, "OPTIONS")
    assert reply.status == 405 and not cors_of(reply)
