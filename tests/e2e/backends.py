"""OTLP servers on loopback that record what they get, and answer as they are told."""

import gzip
import threading
import zlib
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import grpc
import lz4.frame
import snappy
import zstandard

from daemon import PATIENCE, wait_until
from otlp import CONTENT_TYPE, GRPC_METHOD

DECOMPRESS = {
    "": bytes,
    "gzip": gzip.decompress,
    "deflate": zlib.decompress,
    "zstd": lambda body: zstandard.ZstdDecompressor().decompressobj().decompress(body),
    "snappy": snappy.decompress,
    "x-snappy-framed": lambda body: snappy.StreamDecompressor().decompress(body),
    "lz4": lz4.frame.decompress,
}


class Request(NamedTuple):
    body: bytes  # decompressed
    headers: dict  # in lower case
    path: str
    as_sent: bytes | None = None  # HTTP only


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
        self.attempts.append(request)
        self.gate.wait(2 * PATIENCE)
        with self._lock:
            answer = self._answers.pop(0) if self._answers else self.usual_answer
            if answer.status == self.success.status:
                self.accepted.append(request)
        return answer

    def wait_for_accepted(self, count=1):
        """The body of the `count`th request that it accepted."""
        wait_until(lambda: len(self.accepted) >= count, f"{count} accepted requests")
        return self.accepted[count - 1].body


class HttpBackend(Backend):
    def __init__(self, port=0, tls_context=None):
        super().__init__(200)
        backend = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def do_POST(self):
                sent = self.rfile.read(int(self.headers["Content-Length"]))
                headers = {name.lower(): value for name, value in self.headers.items()}
                body = DECOMPRESS[headers.get("content-encoding", "")](sent)
                answer = backend._take(Request(body, headers, self.path, sent))
                self.send_response(answer.status)
                usual = {"Content-Type": CONTENT_TYPE, "Content-Length": str(len(answer.body))}
                for name, value in (usual | dict(answer.headers)).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(answer.body)

            def log_message(self, *_):
                pass

        class Server(ThreadingHTTPServer):
            request_queue_size = 128

        self._server = Server(("127.0.0.1", port), Handler)
        if tls_context:
            self._server.socket = tls_context.wrap_socket(self._server.socket, server_side=True)
        self.port = self._server.server_port
        self.url = f"http{'s' if tls_context else ''}://127.0.0.1:{self.port}"
        self.exporter, self.settings = "otlp_http", {"endpoint": self.url}
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self.gate.set()
        self._server.shutdown()
        self._server.server_close()


class GrpcBackend(Backend):
    def __init__(self, port=0, credentials=None):
        super().__init__(grpc.StatusCode.OK)
        service, method = GRPC_METHOD[1:].split("/")
        handler = grpc.method_handlers_generic_handler(
            service, {method: grpc.unary_unary_rpc_method_handler(self._call)}
        )
        self._server = grpc.server(ThreadPoolExecutor(16), [handler], options=[("grpc.max_receive_message_length", -1)])
        address = f"127.0.0.1:{port}"
        self.port = (
            self._server.add_secure_port(address, credentials)
            if credentials
            else self._server.add_insecure_port(address)
        )
        self.exporter = "otlp_grpc"
        self.settings = {"endpoint": f"127.0.0.1:{self.port}", "tls": {"insecure": not credentials}}
        self._server.start()

    def _call(self, body, context):
        answer = self._take(Request(body, dict(context.invocation_metadata()), GRPC_METHOD))
        context.set_trailing_metadata(answer.headers)
        if answer.status != grpc.StatusCode.OK:
            context.abort(answer.status, answer.body.decode())
        return answer.body

    def close(self):
        self.gate.set()
        self._server.stop(0).wait()
