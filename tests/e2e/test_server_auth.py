"""`auth` on the servers: who gets in, what the others are told, and what the pipeline learns."""

import base64
import json
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

import metrics
import otlp
from certificates import identity
from clients import Tls, ask, export
from daemon import READY, RawGrpc, run
from otlp import HTTP_PATH

SMALL = otlp.build({"main;work": 7})
DENIED = {"http": 401, "grpc": grpc.StatusCode.UNAUTHENTICATED}
# One password: in plain text, which is decided at once, and as bcrypt, which is decided on another thread.
USERS = "quick:sesame\nslow:$2b$08$U4NqaibemlbqAvX0BK86ru8oPu3m.Azq9bqhsown6Fg/2EuKyuQLm\n"
EXTENSIONS = {
    "basicauth": {"htpasswd": {"inline": USERS}},
    "bearertokenauth": {"token": "s3cret"},
    "bearertokenauth/key": {"token": "s3cret", "header": "X-Api-Key", "scheme": ""},
    "basicauth/client": {"client_auth": {"username": "a", "password": "b"}},
}


def basic(name, password):
    return {"Authorization": "Basic " + base64.b64encode(f"{name}:{password}".encode()).decode()}


def config_for(authenticator, exporters, processors=None, listed=EXTENSIONS, params=(), **settings):
    settings = {"endpoint": "127.0.0.1:0", "auth": {"authenticator": authenticator}} | settings
    protocols = {"grpc": settings, "http": settings | {"auth": settings["auth"] | {"request_params": params}}}
    parts = {"receivers": {"otlp": {"protocols": protocols}}, "processors": processors or {}, "exporters": exporters}
    service = {"extensions": list(listed), "pipelines": {"profiles": {name: list(of) for name, of in parts.items()}}}
    return parts | {
        "extensions": EXTENSIONS,
        "service": service | {"telemetry": {"metrics": {"readers": [metrics.reader()]}}},
    }


@pytest.fixture
def backend(backends):
    return backends("http")


@pytest.fixture
def guarded(profcol, backend):
    """A success then means that the backend has the request."""
    exporters = {backend.exporter: backend.settings | {"sending_queue": {"enabled": False}}}
    return lambda authenticator, **settings: profcol(config_for(authenticator, exporters, **settings))


def send(daemon, transport, headers=None, tls=None, body=SMALL):
    return export(transport, daemon.address(transport), body, tls, headers)


def test_a_missing_or_wrong_token_lets_nothing_in(guarded, backend, transport):
    daemon = guarded("bearertokenauth")
    wrong = ["", "Bearer", "Bearer s3cre", "Bearer s3cret2", "s3cret", "bearer s3cret"]
    for headers in [None, {"X-Api-Key": "s3cret"}] + [{"Authorization": each} for each in wrong]:
        reply = send(daemon, transport, headers)
        assert reply.status == DENIED[transport] and "WWW-Authenticate" not in (reply.headers or {})
    assert not backend.attempts
    assert send(daemon, transport, {"Authorization": "Bearer s3cret"}).ok and backend.bodies == [SMALL]
    page = metrics.scrape(daemon)
    assert page.by("reason", "profcol_receiver_refused_requests", transport=transport) == {"unauthenticated": 8}
    assert "s3cre" not in daemon.log


@pytest.mark.parametrize("user", ["quick", "slow"])
def test_a_missing_or_wrong_password_lets_nothing_in(guarded, backend, transport, user):
    daemon = guarded("basicauth")
    assert send(daemon, transport)[:2] == (DENIED[transport], "no basic auth provided")
    for headers in basic(user, "sesam"), basic(user, ""), basic("nobody", "sesame"):
        reply = send(daemon, transport, headers)
        assert reply[:2] == (DENIED[transport], "invalid credentials")
        assert "WWW-Authenticate" not in (reply.headers or {})
    assert not backend.attempts
    large = otlp.data("workloads/host.otlp")
    assert send(daemon, transport, basic(user, "sesame"), body=large).ok and backend.bodies == [large]


def test_a_certificate_and_a_password_are_both_needed(guarded, backend, pki, transport):
    daemon = guarded("basicauth", tls=identity(pki, "server") | {"client_ca_file": str(pki / "ca.crt")})
    client, password = Tls(pki, identity="client"), basic("slow", "sesame")
    assert not send(daemon, transport, password, Tls(pki)).ok
    assert send(daemon, transport, basic("slow", "guess"), client).status == DENIED[transport]
    assert not backend.attempts
    assert send(daemon, transport, password, client).ok


def test_another_header(guarded, transport):
    daemon = guarded("bearertokenauth/key")
    assert send(daemon, transport, {"x-api-KEY": "s3cret"}).ok
    assert send(daemon, transport, {"Authorization": "s3cret"}).status == DENIED[transport]


def test_only_listed_query_parameters_stand_in_for_headers(guarded):
    def status(daemon, query):
        return daemon.send_http(SMALL, path=f"{HTTP_PATH}?{query}").status

    listed, unlisted = guarded("bearertokenauth", params=["authorization"]), guarded("bearertokenauth")
    assert status(listed, "authorization=Bearer%20s3cret") == 200
    assert {status(listed, "authorization" + rest) for rest in ("", "=", "=Bearer%20s3cret%00", "=Bearer+x")} == {401}
    assert status(unlisted, "authorization=Bearer%20s3cret") == 401


def test_it_is_decided_before_the_path_and_answered_in_the_requests_encoding(guarded):
    daemon = guarded("basicauth")
    reply = daemon.send_http(b"{}", {"Content-Type": "application/json", "Content-Encoding": "br"}, "PUT", "/nowhere")
    assert reply.status == 401 and json.loads(reply.body) == {"code": 16, "message": "no basic auth provided"}
    assert daemon.send_grpc(SMALL, "/no.Such/Method").status == DENIED["grpc"]


@pytest.mark.parametrize("user", ["quick", "slow"])
def test_it_is_decided_before_the_body_comes(guarded, user):
    daemon = guarded("basicauth")
    with RawGrpc(daemon) as call:
        assert call.status() == DENIED["grpc"]
    for password, answer in ("guess", b"HTTP/1.1 401"), ("sesame", b"HTTP/1.1 100"):
        with daemon.raw("http") as connection:
            login = "Authorization: " + basic(user, password)["Authorization"]
            connection.post(login, "Content-Length: 1000000", "Expect: 100-continue")
            assert connection.socket.recv(len(answer)) == answer


def test_each_request_on_a_connection_is_judged_alone(guarded, backend):
    with guarded("basicauth").raw("http") as connection:
        for headers, status in (basic("slow", "guess"), 401), (basic("slow", "sesame"), 200), ({}, 401):
            lines = [f"{name}: {value}" for name, value in headers.items()]
            assert connection.post(*lines, f"Content-Length: {len(SMALL)}", body=SMALL).status() == status
    assert backend.bodies == [SMALL]


def test_senders_that_leave_and_a_stop_while_passwords_are_checked(guarded, backend):
    daemon = guarded("basicauth")
    for number in range(8):
        with daemon.raw("http") as connection:
            connection.post("Authorization: " + basic("slow", number)["Authorization"], "Content-Length: 9")
    addresses = [(each, daemon.address(each)) for each in ("grpc", "http")] * 8
    with ThreadPoolExecutor(16) as pool:
        tries = [pool.submit(export, *to, SMALL, None, basic("slow", n)) for n, to in enumerate(addresses)]
        tries[0].result()
        daemon.stop()
    assert not any(each.result().ok for each in tries) and not backend.attempts


@pytest.mark.parametrize("include_metadata", [False, True])
def test_the_pipeline_learns_the_user_and_the_peer_and_headers_only_if_asked(
    guarded, backend, transport, include_metadata
):
    sources = {"user": "auth.username", "peer": "client.address", "tenant": "metadata.tenant", "host": "metadata.host"}
    actions = [{"action": "upsert", "key": key, "from_context": source} for key, source in sources.items()]
    daemon = guarded("basicauth", processors={"resource": {"attributes": actions}}, include_metadata=include_metadata)
    assert send(daemon, transport, basic("slow", "sesame") | {"Tenant": "blue"}).ok
    found = otlp.read(backend.bodies[0])[0].resource
    assert found["user"] == "slow" and found["peer"].startswith("127.0.0.1")
    assert (found.get("tenant"), "host" in found) == (("blue", True) if include_metadata else (None, False))


def test_a_section_that_is_switched_off_lets_anyone_in(guarded, transport):
    assert send(guarded(None, auth={"authenticator": "basicauth", "enabled": False}), transport).ok


def test_an_unset_variable_does_not_switch_it_off():
    config = config_for(None, {"nop": None}, auth={"authenticator": "basicauth", "enabled": "${env:NOT_SET}"})
    result = run("validate", f"--config=yaml:{json.dumps(config)}")
    assert result.returncode == 1
    assert all(f"{each}.auth.enabled: expected true or false" in result.stderr for each in ("grpc", "http"))


@pytest.mark.parametrize("token", [{"token": "${env:NOT_SET}"}, {"token": " "}, {"tokens": ["a\tb\x01"]}])
def test_a_token_that_cannot_work_fails_validation(token):
    config = config_for("bearertokenauth", {"nop": None}) | {"extensions": EXTENSIONS | {"bearertokenauth": token}}
    result = run("validate", f"--config=yaml:{json.dumps(config)}")
    assert result.returncode == 1 and "Error" in result.stderr and "extensions.bearertokenauth" in result.stderr


def web_address(profcol, authenticator, params=()):
    web = {"endpoint": "127.0.0.1:0", "auth": {"authenticator": authenticator, "request_params": params}}
    daemon = profcol(config_for("bearertokenauth", {"web": web}))
    assert send(daemon, "http", {"Authorization": "Bearer s3cret"}).ok
    return daemon.wait_for_log(r"The live page is at http://([^\s/]+)/")[1]


def test_the_web_exporter_has_a_browser_ask_for_a_password(profcol):
    address = web_address(profcol, "basicauth")
    for path in "/", "/catalog", "/calls", "/profile?format=collapsed", "/nowhere":
        for headers in None, basic("slow", "guess"):
            reply = ask(address, path, headers=headers)
            assert reply.status == 401 and reply.headers["WWW-Authenticate"].startswith('Basic realm="profcol"')
    reply = ask(address, "/profile?format=collapsed", headers=basic("slow", "sesame"))
    assert reply.body == b"main;work 7\n" and "WWW-Authenticate" not in reply.headers


def test_the_web_exporter_takes_a_token_in_a_header_or_the_query(profcol):
    address = web_address(profcol, "bearertokenauth/key", ["x-api-key"])
    for reply in ask(address, "/profile"), ask(address, "/profile?x-api-key=guess"):
        assert reply.status == 401 and "WWW-Authenticate" not in reply.headers
    assert ask(address, "/profile", headers={"X-Api-Key": "s3cret"}).ok
    assert ask(address, "/profile?format=collapsed&x-api-key=s3cret").body == b"main;work 7\n"


@pytest.mark.parametrize(
    ("authenticator", "listed", "words"),
    [
        ("basicauth", [], "is not listed in service.extensions"),
        ("basicauth/client", EXTENSIONS, "is not set up to check requests"),
        ("", EXTENSIONS, '"authenticator" is required'),
    ],
)
def test_a_server_never_starts_without_its_authenticator(transport, authenticator, listed, words):
    config = config_for(authenticator, {"nop": None}, listed=listed)
    protocols = config["receivers"]["otlp"]["protocols"]
    config["receivers"]["otlp"]["protocols"] = {transport: protocols[transport]}
    result = run(f"--config=yaml:{json.dumps(config)}")
    assert result.returncode == 1 and words in result.stderr and READY not in result.stderr
