"""OTLP servers on loopback that record what they get, and answer as they are told."""

import gzip
import select
import socket
import socketserver
import struct
import sys
import threading
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache, partial, reduce
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import grpc
import lz4.frame
import snappy
import zstandard

from daemon import PATIENCE, wait_until
from otlp import CONTENT_TYPE, GRPC_METHOD, GRPC_METHOD_1_3, pb
from signals import SIGNALS

# Debian's python3-snappy cannot compute the checksums of the framing format, so that is done here.
SNAPPY_MAGIC = b"\xff\x06\x00\x00sNaPpY"
CRC32C = [reduce(lambda crc, _: crc >> 1 ^ 0x82F63B78 * (crc & 1), range(8), byte) for byte in range(256)]


@cache
def _snappy_checksum(plain):
    crc = reduce(lambda crc, byte: crc >> 8 ^ CRC32C[(crc ^ byte) & 255], plain, 0xFFFFFFFF) ^ 0xFFFFFFFF
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


def _frame_snappy(body):
    framed = SNAPPY_MAGIC
    for plain in (body[start : start + 65536] for start in range(0, len(body), 65536)):
        content, is_stored = min((snappy.compress(plain), False), (plain, True), key=lambda each: len(each[0]))
        framed += struct.pack("<I", (4 + len(content)) << 8 | is_stored) + _snappy_checksum(plain) + content
    return framed


def _unframe_snappy(framed):
    assert framed.startswith(SNAPPY_MAGIC)
    body, rest = b"", framed[len(SNAPPY_MAGIC) :]
    while rest:
        end = 4 + int.from_bytes(rest[1:4], "little")
        plain = {0: snappy.decompress, 1: bytes}[rest[0]](rest[8:end])
        assert len(plain) <= 65536 and rest[4:8] == _snappy_checksum(plain)
        body, rest = body + plain, rest[end:]
    return body


COMPRESS = {
    "": bytes,
    "gzip": gzip.compress,
    "deflate": zlib.compress,
    "zstd": lambda body: zstandard.ZstdCompressor(write_checksum=True).compress(body),
    "snappy": snappy.compress,
    "x-snappy-framed": _frame_snappy,
    "lz4": lambda body: lz4.frame.compress(body, content_checksum=True),
}
DECOMPRESS = {
    "": bytes,
    "gzip": gzip.decompress,
    "deflate": zlib.decompress,
    "zstd": lambda body: zstandard.ZstdDecompressor().decompressobj().decompress(body),
    "snappy": snappy.decompress,
    "x-snappy-framed": _unframe_snappy,
    "lz4": lz4.frame.decompress,
}


class Request(NamedTuple):
    body: bytes  # decompressed
    headers: dict  # in lower case
    path: str
    as_sent: bytes | None = None  # HTTP only
    peer: object = None  # tells connections apart
    at: float = 0  # on the monotonic clock


class Answer(NamedTuple):
    status: object  # HTTP's number, or a grpc.StatusCode
    body: bytes = b""  # in a gRPC refusal, the message
    headers: tuple = ()  # pairs; in gRPC, trailers


class Backend:
    def __init__(self, success):
        self.attempts, self.accepted = [], []
        self.success = self.usual_answer = Answer(success)
        self.gate = threading.Event()  # clear it to stall
        self.gate.set()
        self._answers, self._lock = [], threading.Lock()

    def reply_with(self, *answers):
        """The next answers, after which it gives `usual_answer` again."""
        self._answers += [each if isinstance(each, Answer) else Answer(each) for each in answers]

    def _take(self, request):
        self.attempts.append(request._replace(at=time.monotonic()))
        self.gate.wait(2 * PATIENCE)
        with self._lock:
            answer = self._answers.pop(0) if self._answers else self.usual_answer
            if answer.status == self.success.status:
                self.accepted.append(request)
        return answer

    def wait_for_attempts(self, count=1):
        wait_until(lambda: len(self.attempts) >= count, f"{count} attempts")
        return self.attempts[count - 1]

    @property
    def bodies(self):
        return [request.body for request in self.accepted]

    def wait_for_accepted(self, count=1):
        """The body of the `count`th request that it accepted."""
        wait_until(lambda: len(self.accepted) >= count, f"{count} accepted requests")
        return self.accepted[count - 1].body


class HttpHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    @property
    def lower_headers(self):
        return {name.lower(): value for name, value in self.headers.items()}

    def send_answer(self, answer, content_type=CONTENT_TYPE):
        self.send_response(answer.status)
        usual = {"Content-Type": content_type, "Content-Length": str(len(answer.body))}
        for name, value in (usual | dict(answer.headers)).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(answer.body)

    def log_message(self, *_):
        pass


class HttpServer(ThreadingHTTPServer):
    """Serves on loopback from the moment that it is made."""

    request_queue_size = 128

    def __init__(self, handler, port=0, tls_context=None):
        super().__init__(("127.0.0.1", port), handler)
        if tls_context:
            self.socket = tls_context.wrap_socket(self.socket, server_side=True)
        self.url = f"http{'s' if tls_context else ''}://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def handle_error(self, *details):
        if not isinstance(sys.exception(), OSError):  # profcol hangs up on purpose in several tests
            super().handle_error(*details)

    def close(self):
        self.shutdown()
        self.server_close()


class HttpBackend(Backend):
    def __init__(self, port=0, tls_context=None):
        super().__init__(200)
        backend = self

        class Handler(HttpHandler):
            def do_POST(self):
                sent, headers = self.rfile.read(int(self.headers["Content-Length"])), self.lower_headers
                body = DECOMPRESS[headers.get("content-encoding", "")](sent)
                self.send_answer(backend._take(Request(body, headers, self.path, sent, self.client_address)))

        self._server = HttpServer(Handler, port, tls_context)
        self.tls_context, self.port, self.url = tls_context, self._server.server_port, self._server.url
        self.exporter, self.settings = "otlp_http", {"endpoint": self.url}

    def busy(self, seconds=None):
        return Answer(503) if seconds is None else Answer(429, headers=(("Retry-After", str(seconds)),))

    def refusal(self, message):
        return Answer(400, pb.Status(code=3, message=message.encode()).SerializeToString())

    def close(self):
        self.gate.set()
        self._server.close()


class GrpcBackend(Backend):
    def __init__(self, port=0, credentials=None, address=None):
        super().__init__(grpc.StatusCode.OK)
        paths = [GRPC_METHOD, GRPC_METHOD_1_3, *(signal.grpc_method for signal in SIGNALS)]
        handlers = [self._handler(path) for path in paths]
        self._server = grpc.server(ThreadPoolExecutor(16), handlers, options=[("grpc.max_receive_message_length", -1)])
        address = address or f"127.0.0.1:{port}"
        self.port = (
            self._server.add_secure_port(address, credentials)
            if credentials
            else self._server.add_insecure_port(address)
        )
        self.exporter = "otlp_grpc"
        self.settings = {"endpoint": f"127.0.0.1:{self.port}", "tls": {"insecure": not credentials}}
        self._server.start()

    def _handler(self, path):
        service, method = path[1:].split("/")
        call = grpc.unary_unary_rpc_method_handler(partial(self._call, path))
        return grpc.method_handlers_generic_handler(service, {method: call})

    def _call(self, path, body, context):
        answer = self._take(Request(body, dict(context.invocation_metadata()), path, peer=context.peer()))
        context.set_trailing_metadata(answer.headers)
        if answer.status != grpc.StatusCode.OK:
            context.abort(answer.status, answer.body.decode())
        return answer.body

    def busy(self, seconds=None):
        if seconds is None:
            return Answer(grpc.StatusCode.UNAVAILABLE)
        info = pb.RetryInfo(retry_delay=pb.Duration(seconds=seconds)).SerializeToString()
        status = pb.Status(code=8, details=[pb.Any(type_url=b"type.googleapis.com/google.rpc.RetryInfo", value=info)])
        trailers = (("grpc-status-details-bin", status.SerializeToString()),)
        return Answer(grpc.StatusCode.RESOURCE_EXHAUSTED, headers=trailers)

    def refusal(self, message):
        return Answer(grpc.StatusCode.INVALID_ARGUMENT, message.encode())

    def close(self):
        self.gate.set()
        self._server.stop(0).wait()


class Tap:
    """Passes connections on to one port, and keeps what clients send. It also plays a proxy that takes CONNECT."""

    def __init__(self, target_port):
        self.sent = sent = bytearray()

        class Handler(socketserver.BaseRequestHandler):
            def handle(self):
                client = self.request
                if client.recv(8, socket.MSG_PEEK | socket.MSG_WAITALL) == b"CONNECT ":
                    sent.extend(client.recv(65536))
                    client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
                with suppress(OSError), socket.create_connection(("127.0.0.1", target_port)) as server:
                    while data := (source := select.select([client, server], [], [])[0][0]).recv(65536):
                        sent.extend(data if source is client else b"")
                        (server if source is client else client).sendall(data)

        self._server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler)
        self._server.daemon_threads = True
        self.port = self._server.server_address[1]
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()


class NameServer:
    """A DNS server for which every name has all of `hosts`, which are IPv4 addresses."""

    def __init__(self, hosts):
        class Handler(socketserver.BaseRequestHandler):
            def handle(self):
                query, server = self.request
                question = query[12 : query.index(0, 12) + 5]
                found = hosts if question.endswith(b"\0\1\0\1") else []
                records = [struct.pack(">HHHIH", 0xC00C, 1, 1, 60, 4) + socket.inet_aton(each) for each in found]
                head = query[:2] + struct.pack(">5H", 0x8180, 1, len(found), 0, 0)
                server.sendto(head + question + b"".join(records), self.client_address)

        self._server = socketserver.UDPServer(("127.0.0.1", 0), Handler)
        self.address = f"127.0.0.1:{self._server.server_address[1]}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()
