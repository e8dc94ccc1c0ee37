"""TLS and mutual TLS on the servers."""

import json
import ssl
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from select import select

import pytest

import certificates
import otlp
from certificates import identity, install, install_identity
from clients import Tls, ask, connect, export, one_receiver
from daemon import READY, run, wait_until

SMALL = otlp.build({"main;work": 7})
ECDSA_128, ECDSA_256 = "TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256", "TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384"
RSA_128, RSA_256 = "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256", "TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384"


class Server:
    def __init__(self, daemon, kind, backend=None):
        self.daemon, self.kind, self.backend = daemon, kind, backend
        if kind == "web":
            self.address = daemon.wait_for_log(r"The live page is at https://([^\s/]+)/")[1]
        else:
            self.address = daemon.address("http", kind) if kind == "health_check" else daemon.address(kind)

    def lets_in(self, tls):
        if not self.backend:
            return ask(self.address, tls=tls).ok
        before = len(self.backend.bodies)
        is_in = export(self.kind, self.address, SMALL, tls).ok
        assert len(self.backend.bodies) == before + is_in
        return is_in


@pytest.fixture
def serve(profcol, pipeline, relay, backends):
    def start(kind, tls, **settings):
        settings = {"endpoint": "127.0.0.1:0", "tls": tls} | settings
        if kind == "web":
            return Server(pipeline({"web": settings}), kind)
        if kind == "health_check":
            config = one_receiver({"http": {"endpoint": "127.0.0.1:0"}}, {"health_check": settings})
            return Server(profcol(config), kind)
        backend = backends("http")
        return Server(relay(backend, {"sending_queue": {"enabled": False}}, **{kind: settings}), kind, backend)

    return start


@pytest.fixture(params=["grpc", "http", "web"])
def kind(request):
    return request.param


@pytest.fixture(scope="module")
def more_pki(pki, tmp_path_factory):
    folder = tmp_path_factory.mktemp("more-pki")
    install_identity(pki, "ca", folder, "ca")
    certificates.issue(folder, "rsa", "ca", "DNS:localhost", key="rsa")
    certificates.issue(folder, "for-servers", "ca", "DNS:localhost", purpose="serverAuth")
    certificates.issue(folder, "for-clients", "ca", "DNS:client.test", purpose="clientAuth")
    certificates.issue(folder, "middle", "ca")
    certificates.issue(folder, "chained", "middle", "DNS:localhost")
    certificates.issue(folder, "from-a-leaf", "for-clients", "DNS:client.test")
    for name, signer in ("chained", "middle"), ("from-a-leaf", "for-clients"):
        with (folder / f"{name}.crt").open("a") as chain:
            chain.write((folder / f"{signer}.crt").read_text())
    return folder


def mutual(pki, name="server"):
    return identity(pki, name) | {"client_ca_file": str(pki / "ca.crt")}


def shake_hands(server, pki, version=None, ciphers=None, curve=None, shows=None):
    """The version and the cipher agreed on, or None."""
    context = Tls(pki, identity=shows).context()
    context.set_ciphers(f"{ciphers or 'ALL'}:@SECLEVEL=0")
    context.minimum_version = context.maximum_version = getattr(ssl.TLSVersion, version or "TLSv1_3")
    context.set_alpn_protocols(["h2", "http/1.1"])
    if curve:
        context.set_ecdh_curve(curve)
    try:
        with connect(server.address, context) as connection:
            return connection.version(), connection.cipher()[0]
    except (ssl.SSLError, ConnectionError):
        return None


@pytest.mark.parametrize("kind", ["grpc", "http", "web", "health_check"])
def test_tls_is_served_and_plain_text_is_not(serve, pki, kind):
    server = serve(kind, identity(pki, "server"))
    assert server.lets_in(Tls(pki))
    assert not server.lets_in(None)
    assert not server.lets_in(Tls(pki, "other-ca"))


def test_inline_certificates_and_a_large_request(serve, pki, transport):
    server = serve(
        transport, {"cert_pem": (pki / "server.crt").read_text(), "key_pem": (pki / "server.key").read_text()}
    )
    large = otlp.data("workloads/host.otlp")
    assert export(transport, server.address, large, Tls(pki)).ok
    assert server.backend.bodies == [large]


def test_mutual_tls_lets_in_only_valid_certificates_of_its_authority(serve, pki, kind):
    server = serve(kind, mutual(pki))
    shown = [None, "stranger", "expired", "other-ca", "client"]
    assert [name for name in shown if server.lets_in(Tls(pki, identity=name))] == ["client"]


def test_mutual_tls_holds_in_version_1_2(serve, pki, transport):
    server = serve(transport, mutual(pki))
    shown = [None, "stranger", "expired", "client"]
    assert [name for name in shown if shake_hands(server, pki, "TLSv1_2", shows=name)] == ["client"]


def test_chains_and_purposes(serve, more_pki, transport):
    server = serve(transport, mutual(more_pki, "chained"))
    shown = ["for-servers", "from-a-leaf", "for-clients", "chained"]
    assert [name for name in shown if server.lets_in(Tls(more_pki, identity=name))] == ["for-clients", "chained"]


def test_the_log_says_why_a_certificate_was_refused(serve, pki):
    server = serve("http", mutual(pki))
    assert not server.lets_in(Tls(pki, identity="expired"))
    server.daemon.wait_for_log("TLS: refused a client: .*expired")


def test_the_system_authorities_count_only_if_asked_for(relay, backends, pki, transport):
    for is_asked_for in False, True:
        settings = {transport: {"tls": mutual(pki) | {"include_system_ca_certs_pool": is_asked_for}}}
        daemon = relay(backends("http"), env={"SSL_CERT_FILE": str(pki / "other-ca.crt")}, **settings)
        assert export(transport, daemon.address(transport), SMALL, Tls(pki, identity="stranger")).ok == is_asked_for


def test_ca_file_alone_asks_for_no_certificate_and_says_so(serve, pki):
    server = serve("http", identity(pki, "server") | {"ca_file": str(pki / "ca.crt")})
    assert server.lets_in(Tls(pki)) and "client_ca_file is what asks" in server.daemon.log


def test_a_certificate_is_rotated_and_bad_files_keep_the_old_one(serve, pki, tmp_path, kind):
    server = serve(kind, install_identity(pki, "server", tmp_path) | {"reload_interval": "50ms"})
    whole = (pki / "other-server.crt").read_bytes()
    (tmp_path / "live.crt").write_bytes(whole[: len(whole) // 2])
    server.daemon.wait_for_log("keeping the old certificates: .*live.crt ends in the middle")
    assert server.lets_in(Tls(pki))
    install(pki / "other-server.crt", tmp_path / "live.crt")
    server.daemon.wait_for_log("keeping the old certificates: the key is not")
    assert server.lets_in(Tls(pki))
    install(pki / "other-server.key", tmp_path / "live.key")
    server.daemon.wait_for_log("TLS: reloaded .*live.crt")
    assert server.lets_in(Tls(pki, "other-ca")) and not server.lets_in(Tls(pki))
    assert server.daemon.log.count("ends in the middle") == 1 and "PRIVATE KEY" not in server.daemon.log


DAMAGED = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"


@pytest.mark.parametrize(
    ("name", "rest", "words"),
    [("weak", "", "key too small"), ("sha1", "", "md too weak"), ("other-server", DAMAGED, "certificate 2 is damaged")],
    ids=["weak", "sha1", "damaged"],
)
def test_a_certificate_that_cannot_be_shown_does_not_hold_back_the_client_ca(
    serve, pki, tmp_path, transport, name, rest, words
):
    install(pki / "ca.crt", tmp_path / "clients.crt")
    reloads = {"reload_interval": "50ms", "client_ca_file": "clients.crt", "client_ca_file_reload": True}
    server = serve(transport, install_identity(pki, "server", tmp_path) | reloads)
    install(pki / f"{name}.key", tmp_path / "live.key")
    (tmp_path / "new.crt").write_text((pki / f"{name}.crt").read_text() + rest)
    install(tmp_path / "new.crt", tmp_path / "live.crt")
    server.daemon.wait_for_log(f"keeping the old certificates: .*live.crt.*{words}")
    install(pki / "other-ca.crt", tmp_path / "clients.crt")
    server.daemon.wait_for_log("TLS: reloaded clients.crt")
    assert server.lets_in(Tls(pki, identity="stranger")) and not server.lets_in(Tls(pki, identity="client"))
    assert server.daemon.log.count("TLS: reloaded") == 1


def test_a_damaged_authority_does_not_silently_hide_those_after_it(pki, tmp_path, transport):
    bundle = tmp_path / "clients.crt"
    bundle.write_text((pki / "other-ca.crt").read_text() + DAMAGED + (pki / "ca.crt").read_text())
    settings = {"endpoint": "127.0.0.1:0", "tls": identity(pki, "server") | {"client_ca_file": str(bundle)}}
    result = run(f"--config=yaml:{json.dumps(one_receiver({transport: settings}))}")
    assert result.returncode == 1 and "clients.crt: certificate 2 is damaged" in result.stderr


def test_a_session_cannot_be_resumed_once_its_authority_is_gone(serve, pki, tmp_path, transport):
    install(pki / "ca.crt", tmp_path / "clients.crt")
    server = serve(transport, mutual(pki) | {"client_ca_file": "clients.crt", "client_ca_file_reload": True})
    context = Tls(pki, identity="client").context()
    context.maximum_version = ssl.TLSVersion.TLSv1_2  # in which a refusal fails the handshake itself
    context.set_alpn_protocols(["h2", "http/1.1"])
    with connect(server.address, context) as first:
        session = first.session
    install(pki / "other-ca.crt", tmp_path / "clients.crt")
    server.daemon.wait_for_log("TLS: reloaded")
    with connect(server.address) as plain, pytest.raises((ssl.SSLError, ConnectionError)):
        context.wrap_socket(plain, server_hostname="localhost", session=session)


def test_files_as_other_tools_write_them(serve, more_pki, tmp_path, transport):
    """A PKCS #1 key and its certificate in one file, with other text between them, and CRLF."""
    certificates.openssl(tmp_path, f"rsa -traditional -in {more_pki}/rsa.key -out old.key")
    both = (tmp_path / "old.key").read_text() + "Bag Attributes\n" + (more_pki / "rsa.crt").read_text()
    (tmp_path / "both.pem").write_text(both.strip(), newline="\r\n")
    (tmp_path / "clients.crt").write_text((more_pki / "ca.crt").read_text(), newline="\r\n")
    server = serve(transport, {"cert_file": "both.pem", "key_file": "both.pem", "client_ca_file": "clients.crt"})
    assert server.lets_in(Tls(more_pki, identity="for-clients")) and not server.lets_in(Tls(more_pki))


@pytest.mark.parametrize("settings", [{"client_ca_file": "${env:NOT_SET}"}, {"client_ca_file_reload": True}])
def test_mutual_tls_that_lacks_its_file_is_warned_of(serve, pki, settings):
    assert "no client is asked for a certificate" in serve("http", identity(pki, "server") | settings).daemon.log


def test_a_connection_outlives_the_certificate_that_it_began_with(serve, pki, tmp_path):
    server = serve("web", install_identity(pki, "server", tmp_path) | {"reload_interval": "50ms"})
    with connect(server.address, Tls(pki).context()) as old:
        install_identity(pki, "other-server", tmp_path)
        server.daemon.wait_for_log("TLS: reloaded")
        old.sendall(b"GET /catalog HTTP/1.1\r\nHost: localhost\r\n\r\n")
        assert old.recv(12) == b"HTTP/1.1 200"


def test_the_client_ca_is_rotated(serve, pki, tmp_path, kind):
    live = tmp_path / "clients.crt"
    install(pki / "ca.crt", live)
    tls = install_identity(pki, "server", tmp_path) | {"client_ca_file": str(live), "client_ca_file_reload": True}
    server, client, stranger = serve(kind, tls), Tls(pki, identity="client"), Tls(pki, identity="stranger")
    install_identity(pki, "other-server", tmp_path)  # which is not read again without reload_interval
    live.write_text("")
    server.daemon.wait_for_log("keeping the old certificates: .*clients.crt is empty")
    assert server.lets_in(client) and not server.lets_in(stranger) and not server.lets_in(Tls(pki))
    install(pki / "other-ca.crt", live)
    server.daemon.wait_for_log("TLS: reloaded .*clients.crt")
    assert server.lets_in(stranger) and not server.lets_in(client)


def test_reload_interval_leaves_the_client_ca_alone(serve, pki, tmp_path):
    live = tmp_path / "clients.crt"
    install(pki / "ca.crt", live)
    tls = install_identity(pki, "server", tmp_path) | {"client_ca_file": str(live), "reload_interval": "50ms"}
    server = serve("http", tls)
    install(pki / "other-ca.crt", live)
    install_identity(pki, "other-server", tmp_path)
    wait_until(lambda: server.lets_in(Tls(pki, "other-ca", "client")))
    assert not server.lets_in(Tls(pki, "other-ca", "stranger"))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(
    ("kind", "settings", "spoken"),
    [
        ("grpc", {"min_version": "1.2", "max_version": "1.3"}, ["TLSv1_2", "TLSv1_3"]),
        ("http", {}, ["TLSv1_2", "TLSv1_3"]),
        ("http", {"min_version": "1.3"}, ["TLSv1_3"]),
        ("http", {"min_version": "1.0", "max_version": "1.2"}, ["TLSv1", "TLSv1_1", "TLSv1_2"]),
        ("http", {"cipher_suites": ["TLS_AES_128_GCM_SHA256"]}, ["TLSv1_3"]),
        ("http", {"cipher_suites": [RSA_128]}, ["TLSv1_3"]),
    ],
)
def test_versions(serve, pki, kind, settings, spoken):
    server = serve(kind, identity(pki, "server") | settings)
    assert [each for each in ("TLSv1", "TLSv1_1", "TLSv1_2", "TLSv1_3") if shake_hands(server, pki, each)] == spoken


def test_cipher_suites_bind_version_1_2_alone(serve, pki):
    suites = ["TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA", RSA_256]
    server = serve("http", identity(pki, "server") | {"cipher_suites": suites})
    assert shake_hands(server, pki, "TLSv1_2") == ("TLSv1.2", "ECDHE-ECDSA-AES128-SHA")
    assert not shake_hands(server, pki, "TLSv1_2", "ALL:!ECDHE-ECDSA-AES128-SHA")
    assert shake_hands(server, pki, "TLSv1_3")


def test_insecure_suites_are_spoken_only_as_listed(serve, more_pki):
    offers = ["AES128-GCM-SHA256", "AES256-GCM-SHA384", "ECDHE-RSA-AES128-GCM-SHA256", "ECDHE-RSA-AES256-GCM-SHA384"]
    listed = {"cipher_suites": [RSA_128, "TLS_RSA_WITH_AES_256_GCM_SHA384"], "include_insecure_cipher_suites": True}
    for settings, spoken in ({}, offers[2:]), (listed, offers[1:3]):
        server = serve("http", identity(more_pki, "rsa") | settings)
        assert [each for each in offers if shake_hands(server, more_pki, "TLSv1_2", each)] == spoken


@pytest.mark.parametrize(
    ("kind", "listed", "spoken"),
    [
        ("http", [], ["prime256v1", "secp384r1", "secp521r1"]),
        ("http", ["X25519MLKEM768", "P384"], ["secp384r1"]),
        ("grpc", ["P256"], ["prime256v1"]),
    ],
)
def test_curves(serve, more_pki, kind, listed, spoken):
    server = serve(kind, identity(more_pki, "rsa") | {"curve_preferences": listed})
    for version in "TLSv1_2", "TLSv1_3":
        curves = ["prime256v1", "secp384r1", "secp521r1"]
        assert [each for each in curves if shake_hands(server, more_pki, version, curve=each)] == spoken


def test_many_handshakes_at_once_beyond_the_connection_limit(serve, pki):
    server, client = serve("http", mutual(pki), max_connections=4), Tls(pki, identity="client")
    clients = [client, Tls(pki, identity="stranger"), None] * 40
    with ThreadPoolExecutor(24) as pool:
        replies = list(pool.map(lambda tls: export("http", server.address, SMALL, tls), clients))
    assert [reply.ok for reply in replies] == [tls is client for tls in clients]
    assert len(server.backend.bodies) == 40


def test_a_large_download(serve, pki):
    server, name = serve("web", identity(pki, "server")), "x" * 8_000_000
    assert server.daemon.send(otlp.build({name: 1})).ok
    assert ask(server.address, "/profile?format=collapsed", tls=Tls(pki)).message == f"{name} 1\n"


def is_asleep(daemon):
    return Path(f"/proc/{daemon.process.pid}/stat").read_text().split()[2] == "S"


def test_a_stalled_handshake_neither_spins_nor_stays_nor_holds_up_a_stop(serve, pki):
    server, hasty = (
        serve("http", identity(pki, "server")),
        serve("http", identity(pki, "server"), read_header_timeout="100ms"),
    )
    with connect(server.address) as stalled, connect(hasty.address) as cut_off:
        for connection in stalled, cut_off:
            connection.sendall(b"\x16\x03\x01")
        assert cut_off.recv(1) == b"" and server.lets_in(Tls(pki))
        wait_until(lambda: is_asleep(server.daemon), "the loop to sleep")
        assert select([stalled], [], [], 0)[0] == []
        server.daemon.stop()


def test_a_section_that_is_switched_off_is_plain_text(serve, pki, transport):
    assert serve(transport, identity(pki, "server") | {"enabled": False}).lets_in(None)


@pytest.mark.parametrize(
    ("kind", "tls", "words"),
    [
        ("http", {"cert_file": "", "key_file": ""}, "needs a certificate and its key"),
        ("grpc", {"key_file": ""}, "give both or neither"),
        ("grpc", {"enabled": "${env:NOT_SET}"}, "tls.enabled: expected true or false"),
        ("grpc", {"cert_file": "weak.crt", "key_file": "weak.key"}, "OpenSSL refuses weak.crt"),
        ("grpc", {"insecure": True}, 'unknown key "insecure"'),
        ("http", {"min_version": "1.4"}, "min_version: expected"),
        ("http", {"min_version": "1.3", "max_version": "1.2"}, "is below min_version"),
        ("http", {"cipher_suites": [ECDSA_128[:-1]]}, ECDSA_128),
        ("http", {"cipher_suites": ["TLS_RSA_WITH_RC4_128_SHA"]}, "needs include_insecure_cipher_suites"),
        ("http", {"cipher_suites": [RSA_128], "max_version": "1.2"}, "fits the certificate's kind of key"),
        ("http", {"curve_preferences": ["X25519MLKEM768"]}, "lack X25519MLKEM768"),
        ("grpc", {"min_version": "1.3"}, "min_version: not supported"),
        ("grpc", {"max_version": "1.2"}, "max_version: not supported"),
        ("grpc", {"cipher_suites": [ECDSA_256]}, "cipher_suites: not supported"),
        ("grpc", {"curve_preferences": ["X25519"]}, "curve_preferences: not supported"),
        ("grpc", {"key_file": "client.key"}, "is not the unencrypted PEM key of server.crt"),
        ("http", {"cert_file": "missing.crt"}, "missing.crt"),
        ("http", {"client_ca_file": "ca.key"}, "ca.key holds no PEM certificate"),
        ("grpc", {"client_ca_file": "missing.crt"}, "missing.crt"),
    ],
)
def test_bad_settings_and_files_stop_the_start(pki, kind, tls, words):
    settings = {"endpoint": "127.0.0.1:0", "tls": {"cert_file": "server.crt", "key_file": "server.key"} | tls}
    config = one_receiver({kind: settings})
    result = run(f"--config=yaml:{json.dumps(config)}", cwd=pki)
    assert result.returncode == 1 and words in result.stderr and READY not in result.stderr
