"""The real binary, and real clients for it."""

import gzip
import http.client
import os
import re
import signal
import subprocess
import threading
import time
from typing import NamedTuple

import grpc

from otlp import CONTENT_TYPE, GRPC_METHOD, HTTP_PATH, ROOT, pb

BINARY = os.environ.get("PROFCOL", str(ROOT / "build/profcol"))
PATIENCE = 30  # seconds; only a failing test waits this long
READY = "Everything is ready"

# A receiver on free ports, for a config's `receivers:`.
RECEIVER = "{otlp: {protocols: {grpc: {endpoint: '127.0.0.1:0'}, http: {endpoint: '127.0.0.1:0'}}}}"


def wait_until(condition, what="the condition"):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.01)
    return result


def assert_no_sanitizer_report(log):
    assert not re.search(r"Sanitizer|runtime error:", log), log


def run(*arguments, env=None, cwd=None):
    """Runs profcol to its end."""
    result = subprocess.run(
        [BINARY, *map(str, arguments)],
        capture_output=True,
        text=True,
        env=os.environ | (env or {}),
        cwd=cwd,
        timeout=PATIENCE,
    )
    assert_no_sanitizer_report(result.stderr)
    assert result.returncode in (0, 1), result.stderr
    return result


class Reply(NamedTuple):
    status: object  # HTTP's number, or a grpc.StatusCode
    message: str
    retry_after: float | None  # seconds
    body: bytes = b""
    headers: dict | None = None

    @property
    def ok(self):
        return self.status in (200, grpc.StatusCode.OK)


def _grpc_refusal(error):
    details = dict(error.trailing_metadata() or ()).get("grpc-status-details-bin", b"")
    delays = [pb.RetryInfo.FromString(each.value).retry_delay for each in pb.Status.FromString(details).details]
    return Reply(error.code(), error.details(), delays[0].seconds + delays[0].nanos / 1e9 if delays else None)


class Daemon:
    def __init__(self, arguments, env=None, **popen):
        command = [BINARY, *map(str, arguments)]
        self.process = subprocess.Popen(command, stderr=subprocess.PIPE, env=os.environ | (env or {}), **popen)
        self._lines = []
        self._reader = threading.Thread(target=self._read_log)
        self._reader.start()

    def _read_log(self):
        with self.process.stderr as lines:
            for line in lines:
                self._lines.append(line)

    @property
    def log(self):
        return b"".join(self._lines).decode()

    def wait_for_log(self, pattern):
        wait_until(lambda: re.search(pattern, self.log) or not self._reader.is_alive(), pattern)
        match = re.search(pattern, self.log)
        assert match, self.log
        return match

    def address(self, transport, receiver="otlp"):
        """`transport` is "grpc" or "http"."""
        return self.wait_for_log(rf'(?i)Listening for {transport} on ([^\s"]+).*"{re.escape(receiver)}"')[1]

    def send_http(self, body, headers=None, method="POST", path=HTTP_PATH, receiver="otlp"):
        connection = http.client.HTTPConnection(self.address("http", receiver), timeout=PATIENCE)
        try:
            connection.request(method, path, body, {"Content-Type": CONTENT_TYPE} | (headers or {}))
            response = connection.getresponse()
            content = response.read()
        finally:
            connection.close()
        is_status = response.status != 200 and response.headers["Content-Type"] == CONTENT_TYPE
        message = pb.Status.FromString(content).message if is_status else content
        delay = response.headers["Retry-After"]
        return Reply(response.status, message.decode(), delay and int(delay), content, dict(response.headers))

    def send_grpc(self, body, method=GRPC_METHOD, receiver="otlp", **call):
        options = [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)]
        with grpc.insecure_channel(self.address("grpc", receiver), options) as channel:
            try:
                return Reply(grpc.StatusCode.OK, "", None, channel.unary_unary(method)(body, PATIENCE, **call))
            except grpc.RpcError as error:
                return _grpc_refusal(error)

    def send(self, body, transport="http", gzipped=False, receiver="otlp"):
        if transport == "grpc":
            return self.send_grpc(body, receiver=receiver, compression=grpc.Compression.Gzip if gzipped else None)
        headers = {"Content-Encoding": "gzip"} if gzipped else {}
        return self.send_http(gzip.compress(body, 1) if gzipped else body, headers, receiver=receiver)

    def stop(self, stop_signal=signal.SIGTERM):
        """Fails the test on an unclean exit or a sanitizer report."""
        self.process.send_signal(stop_signal)
        try:
            self.process.wait(PATIENCE)
        finally:
            self.process.kill()
            self._reader.join()
        assert_no_sanitizer_report(self.log)
        assert self.process.returncode == 0, self.log
