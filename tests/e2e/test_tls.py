"""The exporters' TLS."""

import json
import ssl
from concurrent.futures import ThreadPoolExecutor

import pytest

import otlp
from backends import Answer
from certificates import identity, install, install_identity
from daemon import ONE_ATTEMPT, RECEIVER, run

SMALL = otlp.build({"main;work": 7})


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


@pytest.mark.filterwarnings("ignore:ssl.TLSVersion.TLSv1_1 is deprecated")
def test_http_speaks_only_the_versions_that_it_is_told_to(profcol, secure, pki):
    old, usual, new = secure("http"), secure("http"), secure("http")
    old.tls_context.set_ciphers("DEFAULT:@SECLEVEL=0")
    old.tls_context.minimum_version = old.tls_context.maximum_version = ssl.TLSVersion.TLSv1_1
    usual.tls_context.maximum_version = ssl.TLSVersion.TLSv1_2
    new.tls_context.minimum_version = ssl.TLSVersion.TLSv1_3
    ca = {"ca_file": str(pki / "ca.crt")}
    good = {
        "lowered": (old, ca | {"min_version": "1.1"}),
        "capped": (usual, ca | {"max_version": "1.2"}),
        "raised": (new, ca | {"min_version": "1.3"}),
    }
    bad = {
        "too_old_by_default": (old, ca),
        "too_old": (usual, ca | {"min_version": "1.3"}),
        "too_new": (new, ca | {"max_version": "1.2"}),
    }
    assert which_get_through(profcol, good | bad) == set(good)


def test_old_versions_do_not_make_weak_certificates_trusted(profcol, secure, pki):
    tls = {"ca_file": str(pki / "ca.crt"), "min_version": "1.0"}
    cases = {name: (secure("http", name), tls) for name in ("server", "weak", "sha1")}
    assert which_get_through(profcol, cases) == {"server"}


def test_http_offers_only_the_ciphers_and_curves_that_it_is_told_to(profcol, secure, pki):
    by_cipher, by_curve, ca = secure("http"), secure("http"), {"ca_file": str(pki / "ca.crt")}
    by_cipher.tls_context.maximum_version = ssl.TLSVersion.TLSv1_2
    by_cipher.tls_context.set_ciphers("ECDHE-ECDSA-AES256-GCM-SHA384")
    by_curve.tls_context.set_ecdh_curve("secp384r1")
    short, long = "TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256", "TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384"
    good = {
        "shared_cipher": (by_cipher, ca | {"cipher_suites": [short, long]}),
        "shared_curve": (by_curve, ca | {"curve_preferences": ["X25519", "P384"]}),
    }
    bad = {
        "other_cipher": (by_cipher, ca | {"cipher_suites": [short]}),
        "other_curve": (by_curve, ca | {"curve_preferences": ["X25519", "P256"]}),
    }
    assert which_get_through(profcol, good | bad) == set(good)


@pytest.mark.parametrize(
    "setting",
    [
        'min_version: "1.3"',
        'max_version: "1.2"',
        "cipher_suites: [TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256]",
        "curve_preferences: [P384]",
    ],
)
def test_grpc_refuses_what_it_cannot_choose(setting):
    config = f"""
        receivers: {RECEIVER}
        exporters: {{otlp_grpc: {{endpoint: "127.0.0.1:1", tls: {{{setting}}}}}}}
        service: {{pipelines: {{profiles: {{receivers: [otlp], exporters: [otlp_grpc]}}}}}}
    """
    result = run("validate", f"--config=yaml:{config}")
    assert result.returncode == 1 and f"{setting.split(':')[0]}: not supported" in result.stderr


def test_a_renewed_certificate_is_shown_without_a_restart(relay, secure, pki, tmp_path, transport):
    backend = secure(transport, mutual=True)
    tls = install_identity(pki, "stranger", tmp_path) | {"ca_file": str(pki / "ca.crt"), "reload_interval": "50ms"}
    daemon = relay(backend, ONE_ATTEMPT | {"tls": tls})
    assert not daemon.send(SMALL).ok
    install_identity(pki, "client", tmp_path)
    daemon.wait_for_log("reloaded .*live.crt")
    assert daemon.send(SMALL).ok

    (tmp_path / "live.crt").unlink()
    daemon.wait_for_log("keeping the old certificates: cannot open")
    assert daemon.send(SMALL).ok


def test_a_request_under_way_outlives_a_reload_and_the_next_meets_the_new_ca(relay, secure, pki, tmp_path, transport):
    backend = secure(transport, mutual=True)
    install(pki / "ca.crt", tmp_path / "live.crt")
    tls = identity(pki, "client") | {"ca_file": "live.crt", "reload_interval": "50ms"}
    daemon = relay(backend, ONE_ATTEMPT | {"tls": tls})
    backend.gate.clear()
    with ThreadPoolExecutor() as pool:
        under_way = pool.submit(daemon.send, SMALL)
        backend.wait_for_attempts()
        install(pki / "other-ca.crt", tmp_path / "live.crt")
        daemon.wait_for_log("reloaded live.crt")
        backend.gate.set()
        assert under_way.result().ok
    assert not daemon.send(SMALL).ok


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
