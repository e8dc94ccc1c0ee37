"""The authenticators, as exporters use them."""

import base64
import json
import signal

import pytest

import otlp
from backends import Answer
from daemon import ONE_ATTEMPT, RECEIVER, Daemon, run, wait_until
from volumes import SecretVolume

SMALL = otlp.build({"main;work": 7})


def basic(pair):
    return "Basic " + base64.b64encode(pair.encode()).decode()


def config_for(extension, settings, exporter, exporter_settings):
    exporter_settings = ONE_ATTEMPT | {"auth": {"authenticator": extension}} | exporter_settings
    return f"""
        extensions: {{{extension}: {json.dumps(settings)}}}
        receivers: {RECEIVER}
        exporters: {{{exporter}: {json.dumps(exporter_settings)}}}
        service:
          telemetry: {{logs: {{level: debug}}, metrics: {{level: none}}}}
          extensions: [{extension}]
          pipelines: {{profiles: {{receivers: [otlp], exporters: [{exporter}]}}}}
    """


@pytest.fixture
def client(profcol, secure, pki, transport):
    """Starts a daemon whose `headers()` sends a request, and returns the headers that the backend saw."""

    def start(extension, settings, **exporter_settings):
        backend = secure(transport)
        exporter_settings = backend.settings | {"tls": {"ca_file": str(pki / "ca.crt")}} | exporter_settings
        daemon = profcol(config_for(extension, settings, backend.exporter, exporter_settings))

        def headers():
            reply = daemon.send(SMALL)
            assert reply.ok, reply.message
            return backend.accepted[-1].headers

        daemon.headers = headers
        return daemon

    return start


@pytest.mark.parametrize(
    ("extension", "settings", "name", "value"),
    [
        ("bearertokenauth", {"token": "hunter2\n"}, "authorization", "Bearer hunter2"),
        ("bearertokenauth", {"tokens": ["hunter2", "second"], "scheme": "Key"}, "authorization", "Key hunter2"),
        ("bearertokenauth", {"token": "hunter2", "scheme": "", "header": "X-Api-Key"}, "x-api-key", "hunter2"),
        (
            "basicauth",
            {"client_auth": {"username": "zoë", "password": "hun:ter"}},
            "authorization",
            basic("zoë:hun:ter"),
        ),
    ],
)
def test_credentials_are_sent_in_place_of_a_header_of_that_name(client, extension, settings, name, value):
    daemon = client(extension, settings, headers={name.upper(): "stale", "tenant": "a"})
    assert {name: value, "tenant": "a"}.items() <= daemon.headers().items()
    daemon.stop()
    assert "hunter" not in daemon.log and value not in daemon.log


def test_a_token_follows_its_file(client, tmp_path):
    volume = SecretVolume(tmp_path, token="first comment\nunused\n")
    daemon = client("bearertokenauth", {"filename": "token", "token": "overridden"})
    assert daemon.headers()["authorization"] == "Bearer first"
    volume.swap(token="second")
    daemon.wait_for_log("Reloaded token")
    assert daemon.headers()["authorization"] == "Bearer second"
    volume.swap(token="thi\0rd")
    daemon.wait_for_log("token: a token holds a control character; its last content stays in force")
    assert daemon.headers()["authorization"] == "Bearer second"


def test_a_name_and_a_password_follow_their_files(client, tmp_path):
    volume = SecretVolume(tmp_path, user="ann\n", password="one two\n")
    files = {"username_file": "user", "password_file": "password", "username": "x", "password": "y"}
    daemon = client("basicauth", {"client_auth": files})
    assert daemon.headers()["authorization"] == basic("ann:one two")
    volume.swap(user="bob", password="three")
    daemon.wait_for_log("(?s)Reloaded.*Reloaded")
    assert daemon.headers()["authorization"] == basic("bob:three")
    volume.swap(user="b:b", password="")
    daemon.wait_for_log("user: a username must not hold a colon")
    daemon.wait_for_log("password is empty")
    assert daemon.headers()["authorization"] == basic("bob:three")


def test_nothing_is_sent_until_a_late_token_is_there(client, tmp_path):
    daemon = client("bearertokenauth", {"filename": "token", "retry_on_failure": {"enabled": True, "interval": "20ms"}})
    reply = daemon.send(SMALL)
    assert reply.status == 503 and "no credentials yet" in reply.message
    (tmp_path / "token").write_text("late")
    daemon.wait_for_log("Reloaded token")
    assert daemon.headers()["authorization"] == "Bearer late"


def test_retries_for_a_token_can_be_limited(profcol):
    settings = {"filename": "token", "retry_on_failure": {"enabled": True, "interval": "10ms", "max_retries": 2}}
    daemon = profcol(config_for("bearertokenauth", settings, "otlp_http", {"endpoint": "http://127.0.0.1:1"}))
    daemon.wait_for_log("Giving up on token after 2 retries")


@pytest.mark.parametrize("is_interrupted", [False, True])
def test_the_start_can_wait_for_a_token(tmp_path, is_interrupted):
    retries = {"enabled": True, "interval": "200ms"}
    settings = {"filename": "token", "retry_on_failure": retries, "wait_for_token_file": True}
    config = config_for("bearertokenauth", settings, "otlp_http", {"endpoint": "http://127.0.0.1:1"})
    daemon = Daemon([f"--config=yaml:{config}"], cwd=tmp_path)
    try:
        daemon.wait_for_log("Waiting for a token")
        assert "Everything is ready" not in daemon.log
        if is_interrupted:
            wait_until(lambda: daemon.process.send_signal(signal.SIGTERM) or daemon.process.poll() is not None)
            daemon.wait_for_log("interrupted while waiting")
        else:
            (tmp_path / "token").write_text("late")
            daemon.wait_for_log("Everything is ready")
            daemon.stop()
    finally:
        daemon.process.kill()


def test_no_secret_follows_a_redirect_to_another_server_or_back(profcol, backends):
    home, other = backends("http"), backends("http")
    settings = {"endpoint": home.url.replace("//", "//me:hunter2@"), "headers": {"X-Tenant": "hunter2"}, "cookies": {}}
    daemon = profcol(config_for("bearertokenauth", {"token": "hunter2", "header": "X-Key"}, "otlp_http", settings))
    secrets = {"authorization", "cookie", "x-key", "x-tenant"}

    home.reply_with(Answer(307, headers=(("Location", "/moved"), ("Set-Cookie", "id=hunter2; Path=/"))))
    assert daemon.send(SMALL).ok and secrets <= home.accepted[0].headers.keys()

    for location in (other.url, f"//127.0.0.1:{other.port}/", f"http://localhost:{home.port}/"):
        home.reply_with(Answer(307, headers=(("Location", location),)))
        other.reply_with(Answer(307, headers=(("Location", home.url),)))
        assert daemon.send(SMALL).ok
    assert (len(other.attempts), len(home.accepted)) == (2, 4)
    assert not any(secrets & each.headers.keys() for each in other.attempts + home.accepted[1:])


@pytest.mark.parametrize(
    ("extension", "settings", "good", "bad", "value"),
    [
        ("bearertokenauth", {"filename": "secret"}, "ann", "a\0", "Bearer ann"),
        ("basicauth", {"client_auth": {"username_file": "secret"}}, "ann", "a:", basic("ann:")),
        ("basicauth", {"client_auth": {"password_file": "secret"}}, "ann", "", basic(":ann")),
    ],
)
def test_a_reload_while_a_file_is_bad_changes_nothing(
    reloadable, backends, tmp_path, extension, settings, good, bad, value
):
    backend, secret = backends("http"), tmp_path / "secret"
    secret.write_text(good)
    exporters = {"otlp_http": backend.settings | ONE_ATTEMPT | {"auth": {"authenticator": extension}}}
    daemon = reloadable(exporters, extensions={extension: settings})
    assert daemon.hang_up() == "Reloaded the configuration"
    secret.write_text(bad)
    assert "Reload failed" in daemon.hang_up()
    secret.unlink()
    assert "cannot open secret" in daemon.hang_up()
    assert daemon.send(SMALL).ok and backend.accepted[0].headers["authorization"] == value


WAITING = {"filename": "missing", "retry_on_failure": {"enabled": True, "interval": "1ms", "max_retries": 2}}


@pytest.mark.parametrize(
    ("extension", "settings", "exporter_settings", "words"),
    [
        ("bearertokenauth", {"token": "hunter2"}, {"tls": {"insecure": True}}, "credentials only over TLS"),
        ("bearertokenauth", {"token": "hunter2", "header": "grpc-key"}, {}, "gRPC does not allow the name"),
        ("bearertokenauth", {"token": "hunter2"}, {"auth": {"authenticator": "basicauth"}}, "service.extensions"),
        ("bearertokenauth", {}, {}, "needs a token, tokens or a filename"),
        ("bearertokenauth", {"token": " "}, {}, "the token is blank"),
        ("bearertokenauth", {"tokens": ["hunter2", ""]}, {}, "must not be empty"),
        ("bearertokenauth", {"tokens": ["hunter2\nX: y"]}, {}, "a token holds a control character"),
        ("bearertokenauth", {"token": "hunter2", "tokens": ["hunter2"]}, {}, "not both"),
        ("bearertokenauth", {"token": "hunter2", "header": "a b"}, {}, "not a valid header name"),
        ("bearertokenauth", {"filename": "missing"}, {}, "cannot open missing"),
        ("bearertokenauth", {"filename": "/dev/null"}, {}, "/dev/null is empty"),
        ("bearertokenauth", {"filename": "missing", "retry_on_failure": {"enabled": True}}, {}, "needs an interval"),
        ("bearertokenauth", {"filename": "missing", "wait_for_token_file": True}, {}, "needs retry_on_failure"),
        ("bearertokenauth", WAITING | {"wait_for_token_file": True}, {}, "after 2 retries: cannot open missing"),
        ("basicauth", {}, {}, "needs either htpasswd"),
        ("basicauth", {"htpasswd": {"inline": "a:hunter2"}, "client_auth": {}}, {}, "needs either htpasswd"),
        ("basicauth", {"htpasswd": {"inline": "a:hunter2"}}, {}, "is configured for servers"),
        ("basicauth", {"htpasswd": {"file": "missing"}}, {}, "cannot open missing"),
        ("basicauth", {"client_auth": {"username": "a:b", "password": "hunter2"}}, {}, "must not hold a colon"),
        ("basicauth", {"client_auth": {"username": "a", "password_file": "missing"}}, {}, "cannot open missing"),
    ],
)
def test_what_cannot_work_is_an_error_at_start(tmp_path, extension, settings, exporter_settings, words):
    config = config_for(extension, settings, "otlp_grpc", {"endpoint": "127.0.0.1:1"} | exporter_settings)
    result = run(f"--config=yaml:{config}", cwd=tmp_path)
    assert result.returncode == 1 and words in result.stderr and "hunter2" not in result.stderr
