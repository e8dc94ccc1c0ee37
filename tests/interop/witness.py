"""A proxy on loopback that keeps each exchange, so that a test can read the very bytes that profcol was given."""

import email
import http.client
from typing import NamedTuple

from backends import DECOMPRESS, Answer, HttpHandler, HttpServer, Request
from daemon import PATIENCE


class Exchange(NamedTuple):
    request: Request
    answer: Answer

    @property
    def parts(self):
        """Of a request that is a form."""
        head = f"Content-Type: {self.request.headers['content-type']}\r\n\r\n".encode()
        parts = email.message_from_bytes(head + self.request.body).get_payload()
        return {each.get_param("name", header="content-disposition"): each.get_payload(decode=True) for each in parts}


class Witness:
    def __init__(self, address):
        self.exchanges = exchanges = []

        class Handler(HttpHandler):
            def read_body(self):
                if "Transfer-Encoding" not in self.headers:
                    return [self.rfile.read(int(self.headers.get("Content-Length", 0)))]
                chunks = []
                while size := int(self.rfile.readline(), 16):
                    chunks.append(self.rfile.read(size + 2)[:-2])
                self.rfile.readline()
                return chunks

            def relay(self):
                chunks, headers = self.read_body(), self.lower_headers
                is_chunked = "transfer-encoding" in headers
                body = chunks if is_chunked else chunks[0] or None
                onward = http.client.HTTPConnection(address, timeout=PATIENCE)
                onward.request(self.command, self.path, body, headers, encode_chunked=is_chunked)
                response = onward.getresponse()
                answer, sent = Answer(response.status, response.read()), b"".join(chunks)
                onward.close()
                plain = DECOMPRESS[headers.get("content-encoding", "")](sent)
                exchanges.append(Exchange(Request(plain, headers, self.path, sent), answer))
                self.send_answer(answer, response.headers.get("Content-Type", "text/plain"))

            do_GET = do_POST = relay

        self._server = HttpServer(Handler)
        self.url = self._server.url

    def close(self):
        self._server.close()
