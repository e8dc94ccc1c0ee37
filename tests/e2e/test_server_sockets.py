"""What servers listen on, and how long they keep a connection."""

import json
import os
import socket
import time

import grpc
import pytest

import otlp
from certificates import identity
from clients import Tls, ask, export, one_receiver
from daemon import PATIENCE, READY, Daemon, RawGrpc, run

SMALL = otlp.build({"main;work": 7})
GOAWAY = 7


def has_ipv6():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        return False
    return True


def config_for(kind, **settings):
    return one_receiver({kind: settings})


def start_failure(kind, **settings):
    result = run(f"--config=yaml:{json.dumps(config_for(kind, **settings))}")
    assert result.returncode == 1 and READY not in result.stderr
    return result.stderr


@pytest.fixture
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("unix") / "50%41 otlp.sock"


def test_a_unix_socket_is_served_and_removed_at_the_end(relay, backends, path, transport):
    backend = backends("http")
    daemon = relay(backend, **{transport: {"transport": "unix", "endpoint": str(path), "include_metadata": True}})
    assert export(transport, str(path), SMALL).ok and backend.wait_for_accepted() == SMALL
    daemon.stop()
    assert not list(path.parent.iterdir())


def test_an_abstract_socket_with_tls(profcol, pki, transport):
    name = f"@profcol-test-{os.getpid()}"
    profcol(config_for(transport, transport="unix", endpoint=name, tls=identity(pki, "server")))
    assert export(transport, name, SMALL, Tls(pki)).ok


def test_the_web_exporter_on_a_unix_socket(pipeline, path):
    daemon = pipeline({"web": {"transport": "unix", "endpoint": str(path)}})
    assert f"The live page is on the socket {path}" in daemon.log
    assert daemon.send(SMALL).ok and ask(str(path), "/profile?format=collapsed").body == b"main;work 7\n"


def test_the_socket_of_a_killed_daemon_does_not_stop_a_restart(profcol, path, transport):
    config = config_for(transport, transport="unix", endpoint=str(path))
    killed = Daemon([f"--config=yaml:{json.dumps(config)}"])
    try:
        killed.wait_for_log(READY)
    finally:
        killed.process.kill()
        killed.process.wait()
    assert path.is_socket()
    profcol(config)
    assert export(transport, str(path), SMALL).ok


def test_a_live_socket_is_left_alone(profcol, path, transport):
    profcol(config_for(transport, transport="unix", endpoint=str(path)))
    assert "already in use" in start_failure(transport, transport="unix", endpoint=str(path))
    assert export(transport, str(path), SMALL).ok


def test_a_stop_leaves_the_socket_of_a_successor(profcol, path, transport):
    config = config_for(transport, transport="unix", endpoint=str(path))
    old = profcol(config)
    path.unlink()
    profcol(config)
    old.stop()
    assert list(path.parent.iterdir()) == [path] and export(transport, str(path), SMALL).ok


def test_the_longest_path(profcol, path, transport):
    longest = str(path).ljust(107, "x")
    daemon = profcol(config_for(transport, transport="unix", endpoint=longest))
    assert export(transport, longest, SMALL).ok
    daemon.stop()
    assert not list(path.parent.iterdir())


def test_other_files_are_left_alone(path, transport):
    path.write_text("precious")
    link = path.with_name("link")
    link.symlink_to("nothing")
    for each in path, link, path.parent:
        assert "no socket is in the way" in start_failure(transport, transport="unix", endpoint=str(each))
    assert path.read_text() == "precious" and link.is_symlink()


def test_a_socket_is_served_again_after_a_reload(reloadable, path, transport):
    daemon = reloadable(
        {"nop": None}, receivers=config_for(transport, transport="unix", endpoint=str(path))["receivers"]
    )
    assert daemon.hang_up() == "Reloaded the configuration"
    assert export(transport, str(path), SMALL).ok


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"endpoint": "/run/otlp.sock"}, "a path needs `transport: unix`"),
        ({"transport": "unix", "endpoint": "/" + "x" * 107}, "at most 107 bytes"),
        ({"transport": "udp", "endpoint": "127.0.0.1:0"}, 'unknown value "udp"'),
        ({"transport": "tcp6", "endpoint": "127.0.0.1:0"}, "cannot listen on 127.0.0.1:0"),
        ({"transport": "tcp4", "endpoint": "[::1]:0"}, "cannot listen on [::1]:0"),
    ],
)
def test_an_endpoint_must_fit_its_transport(transport, settings, words):
    assert words in start_failure(transport, **settings)


@pytest.mark.skipif(not has_ipv6(), reason="this machine has no IPv6")
@pytest.mark.parametrize(("network", "served"), [("tcp", "46"), ("tcp4", "4"), ("tcp6", "6")])
def test_the_transport_chooses_the_version_of_ip(profcol, transport, network, served):
    port = profcol(config_for(transport, transport=network, endpoint=":0")).address(transport).rpartition(":")[2]
    hosts = {"4": "127.0.0.1", "6": "[::1]"}
    assert "".join(each for each, host in hosts.items() if export(transport, f"{host}:{port}", SMALL).ok) == served


def test_the_newer_spelling_of_http_keep_alive(profcol):
    brief = profcol(config_for("http", endpoint="127.0.0.1:0", keepalive={"idle_timeout": "50ms"}))
    assert "Connection" not in brief.send(SMALL).headers
    with brief.raw("http") as connection:
        assert connection.send(SMALL).status() == 200 and connection.is_closed()
    off = profcol(config_for("http", endpoint="127.0.0.1:0", keepalive={"enabled": False}))
    assert off.send(SMALL).headers["Connection"] == "close"
    assert "not both" in start_failure("http", endpoint="127.0.0.1:0", keepalive={}, idle_timeout="1s")


class Watched(RawGrpc):
    """A connection with one open call, which answers nothing."""

    def next_of(self, *wanted):
        """The payload of the next frame of such a kind and flags, or None once the server has hung up."""
        while self.socket.recv(1, socket.MSG_PEEK):
            head = self._receive(9)
            payload = self._receive(int.from_bytes(head[:3], "big"))
            if (head[3], head[4]) in wanted:
                return payload
        return None

    def finish_call(self):
        assert self.send(SMALL).status() == grpc.StatusCode.OK

    def is_sent_away_for_pinging(self):
        for _ in range(6):
            time.sleep(0.02)  # the pace that is under test
            self._write(self.PING, 0, 0, bytes(8))
            if b"too_many_pings" in self.next_of((self.PING, self.ACK), (GOAWAY, 0)):
                return True
        return False


@pytest.fixture
def watched(profcol):
    return lambda **keepalive: Watched(profcol(config_for("grpc", endpoint="127.0.0.1:0", keepalive=keepalive)))


def test_an_idle_grpc_connection_is_closed(watched):
    with watched(server_parameters={"max_connection_idle": "500ms"}) as connection:
        connection.finish_call()
        assert b"idle" in connection.next_of((GOAWAY, 0))


def test_an_old_grpc_connection_is_sent_away_and_cut_after_its_grace(watched):
    with watched(server_parameters={"max_connection_age": "500ms", "max_connection_age_grace": "100ms"}) as connection:
        connection.socket.settimeout(PATIENCE / 2)  # less than the call's own time-out
        assert connection.next_of((GOAWAY, 0)) and connection.next_of() is None


def test_a_call_may_finish_on_an_old_grpc_connection(watched):
    with watched(server_parameters={"max_connection_age": "500ms"}) as connection:
        assert connection.next_of((GOAWAY, 0))
        connection.finish_call()


def test_a_silent_grpc_peer_is_pinged_and_then_dropped(watched):
    with watched(server_parameters={"time": "1s", "timeout": "100ms"}) as connection:
        connection.finish_call()
        connection.socket.settimeout(PATIENCE / 2)  # less than the usual `timeout`
        assert connection.next_of((connection.PING, 0)) and connection.next_of() is None


@pytest.mark.parametrize(
    ("policy", "has_call", "is_sent_away"),
    [
        ({}, True, True),
        ({"min_time": "1ms"}, True, False),
        ({"min_time": "1ms", "enabled": False}, True, True),
        ({"min_time": "1ms"}, False, True),
        ({"min_time": "1ms", "permit_without_stream": True}, False, False),
    ],
)
def test_the_policy_on_pings(watched, policy, has_call, is_sent_away):
    with watched(enforcement_policy=policy) as connection:
        if not has_call:
            connection.finish_call()
        assert connection.is_sent_away_for_pinging() == is_sent_away
