"""How the OTLP exporters reach a backend: addresses, balancing, keep-alive, redirects and cookies."""

import os
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import otlp
from backends import Answer
from daemon import ONE_ATTEMPT, PATIENCE, QUICK_RETRIES, RECEIVER, run, wait_until

SMALL = otlp.build({"main;work": 7})
HOSTS = ["127.0.0.1", "127.0.0.2", "127.0.0.3"]


@pytest.fixture
def fleet(backends, name_server):
    """A gRPC backend on each of HOSTS, and the exporter's settings for their one name."""
    first = backends("grpc")
    members = [first, *(backends("grpc", address=f"{host}:{first.port}") for host in HOSTS[1:])]
    endpoint = f"dns://{name_server(HOSTS)}/fleet.test:{first.port}"
    return members, {"endpoint": endpoint, "sending_queue": {"enabled": False}}


def connections_to(port):
    """The rows of the kernel's table for established connections to a port of 127.0.0.1."""
    rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
    return list({row[1]: row for row in rows if row[2:4] == [f"0100007F:{port:04X}", "01"]}.values())


def send_at_once(daemon, backend, count):
    """Has that many requests at the backend at the same time."""
    backend.gate.clear()
    with ThreadPoolExecutor(count) as pool:
        replies = [pool.submit(daemon.send, SMALL) for _ in range(count)]
        backend.wait_for_attempts(len(backend.accepted) + count)
        backend.gate.set()
        assert all(reply.result().ok for reply in replies)


def test_round_robin_takes_all_addresses_in_turn_and_leaves_out_a_dead_one(relay, fleet):
    members, settings = fleet
    daemon = relay(members[0], settings | QUICK_RETRIES)
    wait_until(lambda: daemon.send(SMALL).ok and all(each.accepted for each in members), "all to be connected")
    for each in members:
        each.accepted.clear()
    assert all(daemon.send(SMALL).ok for _ in range(12))
    assert [len(each.accepted) for each in members] == [4, 4, 4]
    members[1].close()
    assert all(daemon.send(SMALL).ok for _ in range(6))
    assert len(members[0].accepted) > 4 and len(members[2].accepted) > 4


@pytest.mark.parametrize("name", ["pick_first", ""])
def test_pick_first_stays_with_one_address_for_as_long_as_it_lives(relay, fleet, name):
    members, settings = fleet
    daemon = relay(members[0], settings | QUICK_RETRIES | {"balancer_name": name})
    assert all(daemon.send(SMALL).ok for _ in range(12))
    (chosen,) = (each for each in members if each.accepted)
    chosen.close()
    assert all(daemon.send(SMALL).ok for _ in range(6))
    assert sorted(len(each.accepted) for each in members) == [0, 6, 12]


@pytest.mark.parametrize("form", ["localhost:{}", ":{}", "dns:///127.0.0.1:{}", "passthrough:///127.0.0.1:{}"])
def test_grpc_takes_the_collectors_forms_of_endpoint(relay, backends, form):
    backend = backends("grpc")
    assert relay(backend, ONE_ATTEMPT | {"endpoint": form.format(backend.port)}).send(SMALL).ok


def test_localhost_is_the_name_that_the_certificate_must_have(relay, secure, pki):
    for name, is_trusted in ("server", True), ("named", False):
        backend = secure("grpc", name)
        settings = {"endpoint": f"localhost:{backend.port}", "tls": {"ca_file": str(pki / "ca.crt")}}
        assert relay(backend, ONE_ATTEMPT | settings).send(SMALL).ok == is_trusted


def test_grpc_reaches_a_unix_socket_with_and_without_tls(pipeline, backends, secure, pki, tmp_path):
    plain = backends("grpc", address=f"unix:{tmp_path}/p")
    verified = secure("grpc", address=f"unix:{tmp_path}/v")
    exporters = {
        "otlp_grpc/absolute": {"endpoint": f"unix://{tmp_path}/p", "tls": {"insecure": True}},
        "otlp_grpc/relative": {"endpoint": "unix:p", "tls": {"insecure": True}},
        "otlp_grpc/tls": {"endpoint": f"unix://{tmp_path}/v", "tls": {"ca_file": str(pki / "ca.crt")}},
    }
    assert pipeline({name: each | ONE_ATTEMPT for name, each in exporters.items()}).send(SMALL).ok
    assert (plain.bodies, verified.bodies) == ([SMALL] * 2, [SMALL])


@pytest.mark.parametrize(
    ("exporter", "settings", "words"),
    [
        ("otlp_grpc", "endpoint: 'unix://'", "expected unix:///absolute/path"),
        ("otlp_grpc", "endpoint: 'unix://run/otlp'", "expected unix:///absolute/path"),
        ("otlp_grpc", f"endpoint: 'unix:///{'x' * 107}'", "at most 107 bytes"),
        ("otlp_grpc", "endpoint: 'a:1', dialer_middleware: {id: x}", "no extension is a middleware"),
        ("otlp_http", "endpoint: 'http://a', auth: {}", '"authenticator" is required'),
    ],
)
def test_what_cannot_work_is_a_config_error(exporter, settings, words):
    config = f"""
        receivers: {RECEIVER}
        exporters: {{{exporter}: {{{settings}}}}}
        service: {{pipelines: {{profiles: {{receivers: [otlp], exporters: [{exporter}]}}}}}}
    """
    result = run("validate", f"--config=yaml:{config}")
    assert result.returncode == 1 and words in result.stderr


def test_grpc_keepalive_gives_up_a_silent_connection(pipeline):
    """The server says hello, and then nothing. Without a time-out, only an unanswered ping can end the call."""
    empty_settings, acknowledgement = b"\0\0\0\4\0\0\0\0\0", b"\0\0\0\4\1\0\0\0\0"
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(PATIENCE)
        settings = {"endpoint": f"127.0.0.1:{server.getsockname()[1]}", "tls": {"insecure": True}, "timeout": "0s"}
        settings |= {"keepalive": {"time": "1s", "timeout": "100ms"}, "retry_on_failure": {"enabled": False}}
        daemon = pipeline({"otlp_grpc": settings})
        assert "is raised to 10s" in daemon.log and daemon.send(SMALL).ok
        with server.accept()[0] as connection:
            connection.sendall(empty_settings + acknowledgement)
            daemon.wait_for_log("UNAVAILABLE: keepalive watchdog timeout")


@pytest.mark.parametrize("settings", [{"keepalive": {"enabled": False}}, {"disable_keep_alives": True}])
def test_http_keepalive_can_be_switched_off(relay, backends, settings):
    backend = backends("http")
    daemon = relay(backend, ONE_ATTEMPT | settings)
    assert daemon.send(SMALL).ok and daemon.send(SMALL).ok
    assert len({each.peer for each in backend.accepted}) == 2


@pytest.mark.parametrize("in_section", [True, False])
def test_http_closes_a_connection_that_has_been_idle(pipeline, backends, in_section):
    brief, lasting, limit = backends("http"), backends("http"), {"idle_conn_timeout": "100ms"}
    settings = brief.settings | ({"keepalive": limit} if in_section else limit)
    daemon = pipeline({"otlp_http/brief": settings | ONE_ATTEMPT, "otlp_http": lasting.settings | ONE_ATTEMPT})
    for _ in range(2):
        assert daemon.send(SMALL).ok
        wait_until(lambda: not connections_to(brief.port), "the connection to be closed")
    assert [len({each.peer for each in backend.accepted}) for backend in (brief, lasting)] == [2, 1]


@pytest.mark.parametrize(
    ("settings", "kept"),
    [
        ({}, 6),
        ({"keepalive": {"max_idle_conns": 0}}, 6),
        ({"keepalive": {"max_idle_conns": 2}}, 2),
        ({"keepalive": {"max_idle_conns_per_host": 3}}, 3),
        ({"max_idle_conns": 1}, 1),
    ],
)
def test_http_keeps_as_many_connections_as_it_is_told_to(relay, backends, settings, kept):
    backend = backends("http")
    daemon = relay(backend, ONE_ATTEMPT | settings)
    send_at_once(daemon, backend, 6)
    send_at_once(daemon, backend, 6)
    first, second = ({each.peer for each in half} for half in (backend.accepted[:6], backend.accepted[6:]))
    assert len(first & second) == kept


def test_max_conns_per_host_has_requests_take_turns(relay, backends):
    backend = backends("http")
    backend.gate.clear()
    daemon = relay(backend, {"max_conns_per_host": 2})
    assert all(daemon.send(SMALL).ok for _ in range(6))
    backend.wait_for_attempts(2)
    backend.gate.set()
    backend.wait_for_accepted(6)
    assert len({each.peer for each in backend.accepted}) == 2


@pytest.mark.parametrize("is_offered", [True, False])
def test_force_attempt_http2_decides_what_the_handshake_offers(relay, backends, secure, pki, is_offered):
    backend = secure("http")
    tap = backends("tap", target_port=backend.port)
    settings = {"endpoint": f"https://127.0.0.1:{tap.port}", "tls": {"ca_file": str(pki / "ca.crt")}}
    assert relay(backend, ONE_ATTEMPT | settings | {"force_attempt_http2": is_offered}).send(SMALL).ok
    assert b"\x08http/1.1" in tap.sent and (b"\x02h2\x08http/1.1" in tap.sent) == is_offered


def test_http2_read_idle_timeout_sets_when_the_kernel_probes(relay, backends):
    backend = backends("http")
    assert relay(backend, ONE_ATTEMPT | {"http2_read_idle_timeout": "1h", "http2_ping_timeout": "5s"}).send(SMALL).ok
    timer = wait_until(lambda: next((row[5] for row in connections_to(backend.port) if row[5][:3] == "02:"), None))
    assert 3000 < int(timer[3:], 16) / os.sysconf("SC_CLK_TCK") <= 3600


def redirect(location, status=307):
    return Answer(status, headers=(("Location", location),))


def test_redirects_take_the_data_along_and_end(relay, backends):
    backend, elsewhere = backends("http"), backends("http")
    daemon = relay(backend, ONE_ATTEMPT)
    for status in (301, 302, 303, 307, 308):
        backend.reply_with(redirect(f"{elsewhere.url}/moved", status))
        assert daemon.send(SMALL).ok
    assert [(each.path, each.body) for each in elsewhere.accepted] == [("/moved", SMALL)] * 5
    for location, words in [("file:///dev/null", "neither HTTP nor HTTPS"), ("http://[", "not a valid URL")]:
        backend.reply_with(redirect(location))
        assert words in daemon.send(SMALL).message
    backend.usual_answer = redirect("/again")
    assert "stopped after 10 redirects" in daemon.send(SMALL).message


def test_a_redirect_keeps_the_overridden_server_name(relay, secure, pki):
    backend = secure("http", "named")
    backend.reply_with(redirect("/relative"), redirect(f"{backend.url}/absolute"))
    tls = {"ca_file": str(pki / "ca.crt"), "server_name_override": "backend.test"}
    assert relay(backend, ONE_ATTEMPT | {"tls": tls}).send(SMALL).ok
    assert [(each.path, each.headers["host"]) for each in backend.accepted] == [
        ("/absolute", f"127.0.0.1:{backend.port}")
    ]


def set_cookies(*pairs):
    """The mock takes headers by name, so each gets another spelling of it."""
    spellings = ("".join(c.upper() if n >> i & 1 else c for i, c in enumerate("setcookie")) for n in range(len(pairs)))
    return Answer(
        200, headers=tuple((f"{name[:3]}-{name[3:]}", pair) for name, pair in zip(spellings, pairs, strict=True))
    )


@pytest.mark.parametrize(
    ("cookies", "expected"), [({}, "node=7"), ({"enabled": True}, "node=7"), ({"enabled": False}, None), (None, None)]
)
def test_cookies_come_back_if_asked_for(relay, backends, cookies, expected):
    backend = backends("http")
    backend.reply_with(set_cookies("node=7", "other=1; Path=/elsewhere"))
    daemon = relay(backend, ONE_ATTEMPT | {"cookies": cookies})
    assert all(daemon.send(SMALL).ok for _ in range(3))
    assert [each.headers.get("cookie") for each in backend.accepted] == [None, expected, expected]


def test_the_cookie_jar_does_not_grow_without_end(relay, backends):
    backend = backends("http")
    backend.reply_with(*(set_cookies(*(f"c{reply}x{n}=1" for n in range(40))) for reply in range(5)))
    daemon = relay(backend, ONE_ATTEMPT | {"cookies": {}})
    assert all(daemon.send(SMALL).ok for _ in range(6))
    assert [each.headers.get("cookie", "").count("=") for each in backend.accepted] == [0, 40, 80, 120, 0, 40]
