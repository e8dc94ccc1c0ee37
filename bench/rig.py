"""A daemon that can be measured, with a sender and a backend for it on loopback."""

import gzip
import http.client
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple

PATIENCE_SECONDS = 60


def wait_until(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            sys.exit(f"timed out waiting for {what}")
        time.sleep(0.05)


class Footprint(NamedTuple):
    resident_mb: float
    counted_mb: float
    descriptors: int


class Daemon:
    def __init__(self, pid: int, log: Path) -> None:
        wait_until(lambda: "Everything is ready" in log.read_text(), "the daemon to start")
        self._proc = Path(f"/proc/{pid}")
        self.addresses = dict(re.findall(r"(gRPC|HTTP|metrics) (?:on |at http://)([\d.:]+)", log.read_text())[::-1])

    def metric(self, name: str, label: str = "") -> float:
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"http://{self.addresses['metrics']}/metrics") as page:
            series = re.findall(rf"^{name}(\{{.*\}})? (\S+)$", page.read().decode(), re.MULTILINE)
        return sum(float(value) for labels, value in series if label in labels)

    def footprint(self) -> Footprint:
        resident_pages = int((self._proc / "statm").read_text().split()[1])
        descriptors = len(os.listdir(self._proc / "fd"))
        counted_bytes = self.metric("profcol_memory_used_bytes")
        return Footprint(resident_pages * os.sysconf("SC_PAGE_SIZE") / 1e6, counted_bytes / 1e6, descriptors)

    def cpu_seconds(self) -> float:
        user, system = (self._proc / "stat").read_text().rpartition(")")[2].split()[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    def peak_resident_mb(self) -> float:
        return int((self._proc / "status").read_text().partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


@contextmanager
def running(binary: str, *arguments: str, env: dict[str, str] | None = None) -> Iterator[Daemon]:
    """Shows the log after a failure, and exits unless the daemon stops cleanly."""
    with (
        tempfile.NamedTemporaryFile() as log,
        subprocess.Popen([binary, *arguments], stderr=log, env=os.environ | (env or {})) as process,
    ):
        try:
            yield Daemon(process.pid, Path(log.name))
        except BaseException:
            print(Path(log.name).read_text(), file=sys.stderr)
            raise
        finally:
            process.terminate()
    if process.returncode:
        sys.exit(f"the daemon exited with {process.returncode}")


@contextmanager
def http_backend(take: Callable[[bytes], object]) -> Iterator[int]:
    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_POST(self) -> None:
            take(gzip.decompress(self.rfile.read(int(self.headers["Content-Length"]))))
            self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.server_port
        server.shutdown()


def send_each(is_taken: Callable[[bytes], bool], bodies: Iterable[bytes]) -> None:
    for body in bodies:
        wait_until(partial(is_taken, body), "a request to be taken")


def send_by_http(address: str, tenant: str, gzipped: Iterable[bytes]) -> None:
    headers = {"Content-Type": "application/x-protobuf", "Content-Encoding": "gzip", "X-Tenant": tenant}
    with closing(http.client.HTTPConnection(address, timeout=PATIENCE_SECONDS)) as connection:

        def is_taken(body: bytes) -> bool:
            connection.request("POST", "/v1development/profiles", body, headers)
            response = connection.getresponse()
            if response.read() and response.status != 503:
                sys.exit(f"a request got {response.status}")
            return response.status == 200

        send_each(is_taken, gzipped)
