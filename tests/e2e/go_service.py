"""A stand-in for a Go service's /debug/pprof, which answers with recorded profiles or as it is told."""

import threading
from collections import Counter
from urllib.parse import urlsplit

import pprof
from backends import Answer, HttpHandler, HttpServer, Request
from daemon import PATIENCE, wait_until

HANG = Answer(None)


class GoService:
    """`pages` has an Answer or bytes for the last part of a path; or a list of them, whose last one repeats."""

    def __init__(self, tls_context=None, **pages):
        recorded = {name: pprof.recorded(name) for name in ("heap", "mutex", "goroutine")}
        self.pages = recorded | {"profile": pprof.recorded("cpu"), "block": recorded["mutex"]} | pages
        self.requests, self.counts = [], Counter()
        self.closing = threading.Event()
        service = self

        class Handler(HttpHandler):
            def do_GET(self):
                answer = service._take(Request(b"", self.lower_headers, self.path))
                if answer == HANG:
                    service.closing.wait(2 * PATIENCE)
                else:
                    self.send_answer(answer, "application/octet-stream")

        self._server = HttpServer(Handler, tls_context=tls_context)
        self.url, self.address = self._server.url, f"127.0.0.1:{self._server.server_port}"

    def _take(self, request):
        page = urlsplit(request.path).path.rpartition("/")[2]
        answer = self.pages.get(page, Answer(404, b"Unknown profile\n"))
        if isinstance(answer, list):
            answer = answer[min(self.counts[page], len(answer) - 1)]
        self.requests.append(request)
        self.counts[page] += 1
        return answer if isinstance(answer, Answer) else Answer(200, answer)

    def wait_for_requests(self, page, count=1):
        wait_until(lambda: self.counts[page] >= count, f"{count} requests for {page}")

    def close(self):
        self.closing.set()
        self._server.close()
