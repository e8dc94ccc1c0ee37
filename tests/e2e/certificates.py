"""Certificates for tests, made afresh in each run."""

import os
import subprocess
from pathlib import Path

KEY_TYPES = {"ec": "ec -pkeyopt ec_paramgen_curve:P-256", "rsa": "rsa:2048", "weak": "rsa:1024"}


def openssl(folder, command):
    subprocess.run(["openssl", *command.split()], cwd=folder, check=True, capture_output=True)


def issue(folder, name, authority=None, names=None, *, key="ec", expired=False, purpose=None, digest="sha256"):
    """Writes NAME.crt and NAME.key. Without `names` it is an authority, and without `authority` it signs itself."""
    request = f"req -newkey {KEY_TYPES[key]} -nodes -subj /CN={name} -keyout {name}.key"
    if not authority:
        openssl(folder, f"{request} -x509 -days 2 -out {name}.crt")
        return
    request += f" -addext basicConstraints=critical,CA:{'FALSE' if names else 'TRUE'}"
    request += f" -addext subjectAltName={names}" if names else ""
    request += f" -addext extendedKeyUsage={purpose}" if purpose else ""
    openssl(folder, f"{request} -out {name}.csr")
    signing = f"x509 -req -in {name}.csr -copy_extensions copy -CA {authority}.crt -CAkey {authority}.key"
    openssl(folder, f"{signing} -{digest} -days {-1 if expired else 2} -out {name}.crt")


def make_all(folder):
    """What the `pki` fixture holds."""
    issue(folder, "ca")
    issue(folder, "other-ca")
    issue(folder, "server", "ca", "IP:127.0.0.1,DNS:localhost")
    issue(folder, "other-server", "other-ca", "IP:127.0.0.1,DNS:localhost")
    issue(folder, "named", "ca", "DNS:backend.test")
    issue(folder, "client", "ca", "DNS:client.test")
    issue(folder, "stranger", "other-ca", "DNS:client.test")
    issue(folder, "expired", "ca", "DNS:client.test,IP:127.0.0.1", expired=True)
    issue(folder, "weak", "ca", "IP:127.0.0.1,DNS:localhost", key="weak")
    issue(folder, "sha1", "ca", "IP:127.0.0.1,DNS:localhost", digest="sha1")
    return folder


def identity(folder, name):
    """The `tls` settings that show a certificate."""
    return {"cert_file": str(folder / f"{name}.crt"), "key_file": str(folder / f"{name}.key")}


def install(source: Path, target: Path):
    """Replaces a file in one step, as a tool that rotates certificates does."""
    draft = target.with_name(target.name + ".new")
    draft.write_bytes(source.read_bytes())
    os.replace(draft, target)


def install_identity(pki, name, folder, as_name="live"):
    """Copies a certificate and its key to where they can be rotated, and returns the `tls` settings for the copy."""
    for suffix in ("crt", "key"):
        install(pki / f"{name}.{suffix}", folder / f"{as_name}.{suffix}")
    return identity(folder, as_name)
