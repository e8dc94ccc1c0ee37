"""Clients with a say in how they connect: over TLS, to a Unix socket, or with credentials."""

import http.client
import socket
import ssl
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import grpc

from daemon import PATIENCE, Reply
from otlp import CONTENT_TYPE, GRPC_METHOD, HTTP_PATH, pb

NO_ANSWER = Reply(None, "the connection failed", None)


@dataclass
class Tls:
    """Trusts `authority`, and shows the certificate `identity` if that is given."""

    pki: Path
    authority: str = "ca"
    identity: str | None = None

    def context(self):
        context = ssl.create_default_context(cafile=self.pki / f"{self.authority}.crt")
        if self.identity:
            context.load_cert_chain(self.pki / f"{self.identity}.crt", self.pki / f"{self.identity}.key")
        return context

    def credentials(self):
        files = [f"{self.authority}.crt"] + ([f"{self.identity}.key", f"{self.identity}.crt"] if self.identity else [])
        return grpc.ssl_channel_credentials(*[(self.pki / name).read_bytes() for name in files])


def is_unix(address):
    return address[0] in "/@"


def connect(address, context=None):
    if is_unix(address):
        connection = socket.socket(socket.AF_UNIX)
        connection.settimeout(PATIENCE)
        connection.connect("\0" + address[1:] if address[0] == "@" else address)
    else:
        host, _, port = address.rpartition(":")
        connection = socket.create_connection((host.strip("[]"), int(port)), PATIENCE)
    return context.wrap_socket(connection, server_hostname="localhost") if context else connection


def ask(address, path="/", method="GET", headers=None, body=None, tls=None):
    """One HTTP request on a connection of its own."""
    connection = http.client.HTTPConnection("localhost")
    try:
        connection.sock = connect(address, tls and tls.context())
        connection.request(method, path, body, headers or {})
        response = connection.getresponse()
        content = response.read()
    except (ssl.SSLError, ConnectionError, http.client.BadStatusLine):
        return NO_ANSWER
    finally:
        connection.close()
    is_status = response.status != 200 and response.headers["Content-Type"] == CONTENT_TYPE
    message = (pb.Status.FromString(content).message if is_status else content).decode(errors="replace")
    return Reply(response.status, message, None, content, dict(response.headers))


def channel(address, tls=None):
    options = [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)]
    if is_unix(address):
        address = f"unix-abstract:{address[1:]}" if address[0] == "@" else f"unix:{quote(address)}"
    if not tls:
        return grpc.insecure_channel(address, options)
    return grpc.secure_channel(address, tls.credentials(), [*options, ("grpc.ssl_target_name_override", "localhost")])


def export(transport, address, body, tls=None, headers=None):
    """One OTLP request on a connection of its own."""
    if transport == "http":
        return ask(address, HTTP_PATH, "POST", {"Content-Type": CONTENT_TYPE} | (headers or {}), body, tls)
    metadata = [(name.lower(), value) for name, value in (headers or {}).items()]
    with channel(address, tls) as opened:
        try:
            return Reply(grpc.StatusCode.OK, "", None, opened.unary_unary(GRPC_METHOD)(body, PATIENCE, metadata))
        except grpc.RpcError as error:
            return Reply(error.code(), error.details(), None)


def one_receiver(protocols, extensions=None):
    """A config in which an OTLP receiver feeds the `nop` exporter."""
    pipelines = {"profiles": {"receivers": ["otlp"], "exporters": ["nop"]}}
    config = {"receivers": {"otlp": {"protocols": protocols}}, "exporters": {"nop": None}, "extensions": extensions}
    return config | {"service": {"extensions": list(extensions or {}), "pipelines": pipelines}}
