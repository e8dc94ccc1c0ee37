"""Whom the authenticators let in. test_client_auth.py has their other role."""

import base64
import hashlib
import json
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

import otlp
from daemon import OK, UNAVAILABLE, wait_until
from volumes import SecretVolume

SMALL = otlp.build({"main;work": 7})
UNAUTHENTICATED = {"http": 401, "grpc": grpc.StatusCode.UNAUTHENTICATED}
PASSWORD = "côrrect:horse battery staple"
# Made by `openssl passwd` and crypt(3).
HASHES = {
    "2a": "$2a$04$abcdefghijklmnopqrstuuoEtgEdxF3IxxqexN5rNqSTHP.nsFtUm",
    "2b": "$2b$04$abcdefghijklmnopqrstuuoEtgEdxF3IxxqexN5rNqSTHP.nsFtUm",
    "2y": "$2y$04$abcdefghijklmnopqrstuuoEtgEdxF3IxxqexN5rNqSTHP.nsFtUm",
    "md5": "$1$salt$ATKM83sg80j4TNyHUcoPO1",
    "apr1": "$apr1$saltsalt$LQ2GJB5t5ZhumIImvba751",
    "sha256": "$5$rounds=1000$salt$mS0YnCx1OFYuiMUKeyQOmtQLemYfp0gb6WDCegYKeC0",
    "sha512": "$6$salt$16.b8qeyXuqxjuEtBpDlwaCC3.URRXk4jMpKw5SLFmQka8WRAu68gaklddPdPHEgZ0tp.ANx8jlFj.zgXKpTB/",
    "yescrypt": "$y$j75$salt$fybCvjsmSHM/.d.XsHwqG4uhchoOch8KggFMLhrdux0",
    "des": "abgNXTwNnZ5r6",
}
COSTLY_HASH = "$2y$12$abcdefghijklmnopqrstuuaerjkk5dqkYyeyGM7NEnkjE58ftIcei"


def sha_entry(scheme, salt=b""):
    return f"{{{scheme}}}{base64.b64encode(hashlib.sha1(PASSWORD.encode() + salt).digest() + salt).decode()}"


def basic(name, password):
    return "Basic " + base64.b64encode(f"{name}:{password}".encode()).decode()


@pytest.fixture
def guarded(profcol, backends, transport):
    """Starts a daemon whose `ask(value)` is the reply to a request with that header, and `admits(value)` its gist."""

    def start(extension, settings):
        backend, listener = backends("http"), {"endpoint": "127.0.0.1:0", "auth": {"authenticator": extension}}
        daemon = profcol(f"""
            extensions: {{{extension}: {json.dumps(settings, ensure_ascii=False)}}}
            receivers: {{otlp: {{protocols: {{{transport}: {json.dumps(listener)}}}}}}}
            exporters: {{otlp_http: {{endpoint: "{backend.url}", sending_queue: {{enabled: false}}}}}}
            service:
              workers: 1
              extensions: [{extension}]
              pipelines: {{profiles: {{receivers: [otlp], exporters: [otlp_http]}}}}
        """)

        def ask(value, header="authorization"):
            headers = {} if value is None else {header: value}
            if transport == "grpc":
                return daemon.send_grpc(SMALL, metadata=tuple(headers.items()))
            return daemon.send_http(SMALL, headers)

        def admits(*arguments):
            count_before, reply = len(backend.attempts), ask(*arguments)
            assert reply.status in (OK[transport], UNAUTHENTICATED[transport]), reply
            assert len(backend.attempts) - count_before == reply.ok
            return reply.ok

        daemon.ask, daemon.admits = ask, admits
        return daemon

    return start


def test_only_a_whole_token_with_its_scheme_is_let_in(guarded):
    daemon = guarded("bearertokenauth", {"tokens": ["hunter2", "two words"]})
    assert daemon.admits("Bearer hunter2") and daemon.admits("Bearer two words")
    wrong = [None, "", "Bearer", "hunter2", "bearer hunter2", "Bearer hunter", "Bearer hunter22", "Bearer two"]
    assert not any(map(daemon.admits, wrong))
    assert "missing or empty authorization header: Authorization" in daemon.ask(None).message
    assert "hunter" not in daemon.ask("Bearer hunter3").message + daemon.log


def test_a_bare_token_in_a_header_of_its_own(guarded):
    daemon = guarded("bearertokenauth", {"token": "hunter2", "scheme": "", "header": "X-Key"})
    assert daemon.admits("hunter2", "x-key") and not daemon.admits("hunter2") and not daemon.admits("", "x-key")


def test_tokens_follow_their_file_and_its_absence_opens_nothing(guarded, tmp_path):
    volume = SecretVolume(tmp_path, tokens="###\n# the teams\nred is ann's\r\n\n  blue\n")
    daemon = guarded("bearertokenauth", {"filename": "tokens", "scheme": ""})

    def admitted():
        return {each for each in (None, "", "#", "###", "is", "red", "blue", "green") if daemon.admits(each)}

    assert admitted() == {"red", "blue"}
    volume.swap(tokens="blue\ngreen")
    daemon.wait_for_log("Reloaded tokens")
    assert admitted() == {"blue", "green"}
    for files, words in [({}, "cannot open tokens"), ({"tokens": " \n"}, "tokens is empty")]:
        volume.swap(**files)
        daemon.wait_for_log(words)
        assert admitted() == {"blue", "green"}
    (tmp_path / "tokens").write_text("red")
    wait_until(lambda: daemon.log.count("Reloaded tokens") == 2)
    assert admitted() == {"red"}


def test_nobody_is_let_in_before_there_is_a_token(guarded):
    retries = {"enabled": True, "interval": "1h"}
    daemon = guarded("bearertokenauth", {"filename": "late", "scheme": "", "retry_on_failure": retries})
    assert not any(map(daemon.admits, [None, "", "late"]))


def test_every_kind_of_htpasswd_entry(guarded):
    entries = HASHES | {"sha": sha_entry("SHA"), "ssha": sha_entry("SSHA", b"salt")}
    entries |= {"plain": PASSWORD, "marked": "{PLAIN}" + PASSWORD}
    daemon = guarded("basicauth", {"htpasswd": {"inline": "\n".join(map(":".join, entries.items()))}})
    for name, stored in entries.items():
        wrong = ["", PASSWORD[1:], "\0" + PASSWORD, "x" * 600]
        wrong += [] if name == "des" else [PASSWORD + "\0", PASSWORD[:-1]]
        wrong += [] if name in ("des", "plain") else [stored]
        assert daemon.admits(basic(name, PASSWORD)), name
        assert not any(daemon.admits(basic(name, each)) for each in wrong), name
        assert daemon.admits(basic(name, PASSWORD)), name


def test_bad_credentials_and_bad_lines(guarded):
    lines = ["ann:secret", "#bob:secret", "no colon hunter2", "empty:", ":", "md5:$apr1$hunter2", "sha:{SHA}hunter2"]
    daemon = guarded("basicauth", {"htpasswd": {"inline": "\n".join(lines)}})
    assert daemon.admits(basic("ann", "secret").replace("Basic", "bASIC"))
    for value, words in [
        (None, "no basic auth provided"),
        ("Bearer x", "invalid authorization scheme prefix"),
        ("Basic !", "invalid authorization format"),
        ("Basic YW5u", "invalid authorization format"),
        (basic("ann\0", "secret"), "invalid authorization format"),
        (basic("Ann", "secret"), "invalid credentials"),
        (basic("#bob", "secret"), "invalid credentials"),
        (basic("empty", ""), "invalid credentials"),
        (basic("", ""), "invalid credentials"),
        (basic("md5", "$apr1$hunter2"), "invalid credentials"),
    ]:
        assert not daemon.admits(value) and words in daemon.ask(value).message
    assert daemon.log.count("Skipping line") == 5 and "hunter2" not in daemon.log


def test_users_follow_their_file_and_inline_entries_win(guarded, tmp_path):
    volume = SecretVolume(tmp_path, users=f"ann:{HASHES['2y']}\nbob:{HASHES['2y']}\ncy:filed\n")
    daemon = guarded("basicauth", {"htpasswd": {"file": "users", "inline": "cy:inline"}})

    def admitted():
        pairs = [("ann", PASSWORD), ("bob", PASSWORD), ("bob", "new"), ("cy", "filed"), ("cy", "inline")]
        return [pair for pair in pairs if daemon.admits(basic(*pair))]

    assert admitted() == [("ann", PASSWORD), ("bob", PASSWORD), ("cy", "inline")]
    volume.swap(users="bob:new")
    daemon.wait_for_log("Reloaded users")
    assert admitted() == [("bob", "new"), ("cy", "inline")]
    volume.swap(users="")
    wait_until(lambda: daemon.log.count("Reloaded users") == 2)
    assert admitted() == [("cy", "inline")]


def test_guesses_are_turned_away_and_known_users_pass_them(guarded, transport):
    """A few guesses keep the hashing thread busy for seconds, while the pipeline has but one worker."""
    entries = f"known:{HASHES['2b']}\ntarget:{COSTLY_HASH}"
    daemon = guarded("basicauth", {"htpasswd": {"inline": entries}})
    assert daemon.admits(basic("known", PASSWORD))
    with ThreadPoolExecutor(12) as pool:
        guesses = [pool.submit(daemon.ask, basic("target", number)) for number in range(12)]
        wait_until(lambda: any(each.done() and each.result().status == UNAVAILABLE[transport] for each in guesses))
        assert daemon.admits(basic("known", PASSWORD))
        assert not all(each.done() for each in guesses)
    assert {each.result().status for each in guesses} == {UNAVAILABLE[transport], UNAUTHENTICATED[transport]}


def test_requests_with_the_same_password_share_one_place_in_the_line(guarded):
    daemon = guarded("basicauth", {"htpasswd": {"inline": f"ann:{COSTLY_HASH}"}})
    with ThreadPoolExecutor(12) as pool:
        assert all(reply.ok for reply in pool.map(daemon.ask, [basic("ann", PASSWORD)] * 12))
