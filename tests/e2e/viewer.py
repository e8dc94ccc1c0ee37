"""A client for the web exporter."""

import http.client
import json
import socket
from typing import NamedTuple
from urllib.parse import urlencode, urlsplit

from daemon import PATIENCE


class Answer(NamedTuple):
    status: int
    headers: dict
    body: bytes


class Viewer:
    def __init__(self, daemon):
        self.daemon = daemon
        self.url = daemon.wait_for_log(r"The live page is at (http://[^\s/]+/)")[1]
        self.address = urlsplit(self.url).hostname, urlsplit(self.url).port

    def send(self, *requests):
        for request in requests:
            reply = self.daemon.send(request)
            assert reply.ok, reply.message

    def ask(self, path, method="GET", body=None, headers=(), **parameters):
        connection = http.client.HTTPConnection(*self.address, timeout=PATIENCE)
        try:
            connection.request(method, f"{path}?{urlencode(parameters)}" if parameters else path, body, dict(headers))
            response = connection.getresponse()
            return Answer(response.status, dict(response.headers), response.read())
        finally:
            connection.close()

    def begin(self, target, method="GET"):
        """A socket on which a request has been sent, and nothing read."""
        connection = socket.create_connection(self.address, PATIENCE)
        connection.sendall(f"{method} {target} HTTP/1.1\r\nHost: profcol\r\nConnection: close\r\n\r\n".encode())
        return connection

    def get(self, path, **parameters):
        answer = self.ask(path, **parameters)
        assert answer.status == 200, answer.body
        return answer.body

    def catalog(self, **parameters):
        return json.loads(self.get("/catalog", **parameters))

    def services(self, **parameters):
        """{"shop": ["cpu_time", "samples/count"]}, in the catalog's order."""
        services = self.catalog(**parameters)["services"]
        return {each["name"]: [metric["selector"] for metric in each["metrics"]] for each in services}

    def stacks(self, **parameters):
        """{"main;work": 7}, from a download of collapsed text."""
        lines = self.get("/profile", format="collapsed", **parameters).decode().splitlines()
        return {stack: int(value) for stack, _, value in (line.rpartition(" ") for line in lines)}
