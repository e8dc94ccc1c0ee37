"""The exporters' TLS."""

import json
import ssl

import grpc
import pytest

import otlp
from backends import Answer
from daemon import RECEIVER, run

SMALL = otlp.build({"main;work": 7})
ONE_ATTEMPT = {"sending_queue": {"enabled": False}, "retry_on_failure": {"enabled": False}, "timeout": "20s"}


@pytest.fixture
def secure(backends, pki):
    def start(transport, name="server", mutual=False):
        certificate, key, ca = pki / f"{name}.crt", pki / f"{name}.key", pki / "ca.crt"
        if transport == "grpc":
            pairs, roots = [(key.read_bytes(), certificate.read_bytes())], ca.read_bytes() if mutual else None
            return backends("grpc", credentials=grpc.ssl_server_credentials(pairs, roots, mutual))
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=ca)
        context.load_cert_chain(certificate, key)
        context.verify_mode = ssl.CERT_REQUIRED if mutual else ssl.CERT_NONE
        return backends("http", tls_context=context)

    return start


def which_get_through(profcol, cases, **options):
    """Runs a pipeline for each of `cases`, which maps a name to a backend and the `tls` settings to reach it with."""
    config = {"receivers": {}, "exporters": {}, "service": {"pipelines": {}}}
    for name, (backend, tls) in cases.items():
        receiver, exporter = f"otlp/{name}", f"{backend.exporter}/{name}"
        config["receivers"][receiver] = {"protocols": {"http": {"endpoint": "127.0.0.1:0"}}}
        config["exporters"][exporter] = backend.settings | ONE_ATTEMPT | {"tls": tls}
        config["service"]["pipelines"][f"profiles/{name}"] = {"receivers": [receiver], "exporters": [exporter]}
    daemon, through = profcol(config, **options), set()
    for name, (backend, _) in cases.items():
        request = otlp.build({name: 1})
        reply = daemon.send(request, receiver=f"otlp/{name}")
        assert reply.status == (200 if request in backend.bodies else 503), reply.message
        through |= {name} if reply.ok else set()
    return through


def test_the_server_is_verified(profcol, secure, pki, transport):
    server, named = secure(transport), secure(transport, "named")
    ca, other_ca = {"ca_file": str(pki / "ca.crt")}, {"ca_file": str(pki / "other-ca.crt")}
    good = {
        "file": (server, ca),
        "inline": (server, {"ca_pem": (pki / "ca.crt").read_text()}),
        "ca_beats_insecure": (server, ca | {"insecure": True}),
        "override": (named, ca | {"server_name_override": "backend.test"}),
        "unverified": (named, {"insecure_skip_verify": True}),
        "unverified_with_ca": (named, other_ca | {"insecure_skip_verify": True}),
    }
    bad = {
        "system_roots": (server, {}),
        "wrong_ca": (server, other_ca),
        "wrong_name": (named, ca),
        "wrong_override": (server, ca | {"server_name_override": "backend.test"}),
    }
    assert which_get_through(profcol, good | bad) == set(good)


def test_a_ca_replaces_the_system_roots_unless_both_are_asked_for(profcol, secure, pki, transport):
    server, other_ca = secure(transport), {"ca_file": str(pki / "other-ca.crt")}
    cases = {
        "system": (server, {}),
        "replaced": (server, other_ca),
        "both": (server, other_ca | {"include_system_ca_certs_pool": True}),
    }
    assert which_get_through(profcol, cases, env={"SSL_CERT_FILE": str(pki / "ca.crt")}) == {"system", "both"}


def test_mutual_tls(profcol, secure, pki, transport):
    server, ca = secure(transport, mutual=True), {"ca_file": str(pki / "ca.crt")}
    client, stranger = (
        {"cert_file": str(pki / f"{name}.crt"), "key_file": str(pki / f"{name}.key")} for name in ("client", "stranger")
    )
    inline = {"cert_pem": (pki / "client.crt").read_text(), "key_pem": (pki / "client.key").read_text()}
    good = {
        "files": (server, ca | client),
        "inline": (server, ca | inline),
        "unverified": (server, client | {"insecure_skip_verify": True}),
    }
    bad = {"anonymous": (server, ca), "stranger": (server, ca | stranger), "system_roots": (server, client)}
    assert which_get_through(profcol, good | bad) == set(good)


def test_tls_never_falls_back_to_plain_text(profcol, backends, secure, pki):
    plain_grpc, plain_http, redirecting = backends("grpc"), backends("http"), secure("http")
    redirecting.usual_answer = Answer(307, headers=(("Location", plain_http.url),))
    cases = {"by_default": (plain_grpc, {}), "redirected": (redirecting, {"ca_file": str(pki / "ca.crt")})}
    assert not which_get_through(profcol, cases)
    assert redirecting.attempts and not plain_http.attempts


@pytest.mark.parametrize(
    ("exporter", "files", "words"),
    [
        ("otlp_grpc", {"ca_file": "missing.crt"}, "missing.crt"),
        ("otlp_http", {"ca_file": "ca.key"}, "holds no PEM certificate"),
        ("otlp_grpc", {"cert_file": "client.crt", "key_file": "server.key"}, "is not the unencrypted PEM key"),
    ],
)
def test_bad_files_are_an_error_at_start(secure, pki, tmp_path, exporter, files, words):
    (tmp_path / "config.yaml").write_text(f"""
        receivers: {RECEIVER}
        exporters: {{{exporter}: {{endpoint: "https://127.0.0.1:{secure("http").port}", tls: {json.dumps(files)}}}}}
        service: {{pipelines: {{profiles: {{receivers: [otlp], exporters: [{exporter}]}}}}}}
    """)
    result = run("--config", tmp_path / "config.yaml", cwd=pki)
    assert result.returncode == 1 and words in result.stderr and "PRIVATE KEY" not in result.stderr


def test_the_send_command_checks_the_server_and_can_show_a_certificate(secure, pki, transport):
    backend = secure(transport, mutual=True)
    send = ["send", otlp.DATA / "workloads/heap.otlp", "--to", f"{transport}s://127.0.0.1:{backend.port}"]
    send += ["--set=tls={cert_file: client.crt, key_file: client.key}", "--set=retry_on_failure.enabled=false"]
    assert run(*send, "--ca-file", "other-ca.crt", cwd=pki).returncode == 1
    assert run(*send, "--ca-file", "ca.crt", cwd=pki).returncode == 0
    assert backend.bodies == [otlp.data("workloads/heap.otlp")]
