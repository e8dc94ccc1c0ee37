"""Requests of traces, metrics and logs for tests, put together field by field so that they can also be odd."""

import io
import json
from typing import NamedTuple

from otlp import key_values


def varint(number):
    return bytes([number & 127 | 128]) + varint(number >> 7) if number > 127 else bytes([number])


def _read_varint(stream):
    (byte,) = stream.read(1)
    return byte if byte < 128 else byte & 127 | _read_varint(stream) << 7


def field(number, *parts):
    """One with a length. The parts are bytes or text."""
    content = b"".join(part.encode() if isinstance(part, str) else part for part in parts)
    return varint(number << 3 | 2) + varint(len(content)) + content


def contents(message, number):
    """Of the fields with that number, in a message whose fields all have a length."""
    stream, found = io.BytesIO(message), []
    while stream.tell() < len(message):
        tag, content = _read_varint(stream), stream.read(_read_varint(stream))
        found += [content] * (tag >> 3 == number)
    return found


def attributes(values):
    return b"".join(field(1, pair.SerializeToString()) for pair in key_values(values))


def resource(values, *other_fields):
    return field(1, attributes(values), *other_fields)


def entity(id_keys, description_keys, *other_fields):
    keys = [field(3, key) for key in id_keys] + [field(4, key) for key in description_keys]
    return field(3, field(2, "a type"), *keys, *other_fields)


class Signal(NamedTuple):
    name: str
    service: str
    json_keys: tuple
    logged: str  # by `debug`, for two resources with a scope each

    @property
    def http_path(self):
        return f"/v1/{self.name}"

    @property
    def grpc_method(self):
        return f"/opentelemetry.proto.collector.{self.service.lower()}.v1.{self.service}Service/Export"

    @property
    def scope(self):
        """With three spans or log records, or with five metrics: one of each type, and two data points in each."""
        if self.name != "metrics":
            return field(
                2, field(1, field(1, "library")), field(2, field({"traces": 5, "logs": 3}[self.name], "x")) * 3
            )
        return field(2, *(field(2, field(1, "m"), field(type, field(1) * 2)) for type in (5, 7, 9, 10, 11)))

    def request(self, *resources):
        return b"".join(field(1, resource(each), self.scope) for each in resources)

    def json(self, *resources):
        """The same request, if all values are text."""
        groups, scopes, members = self.json_keys
        types = ("gauge", "sum", "histogram", "exponentialHistogram", "summary")
        metrics = [{"name": "m", type: {"dataPoints": [{}, {"exemplars": [{}]}]}} for type in types]
        scope = {"scope": {"name": "library"}, members: metrics if self.name == "metrics" else [{members: [{}]}] * 3}
        pairs = [[{"key": key, "value": {"stringValue": text}} for key, text in each.items()] for each in resources]
        return json.dumps({groups: [{"resource": {"attributes": each}, scopes: [scope]} for each in pairs]}).encode()

    def send(self, daemon, body, transport="http"):
        if transport == "grpc":
            return daemon.send_grpc(body, self.grpc_method)
        return daemon.send_http(body, path=self.http_path)

    def send_json(self, daemon, body):
        return daemon.send_http(body, {"Content-Type": "application/json"}, path=self.http_path)


TRACES = Signal("traces", "Trace", ("resourceSpans", "scopeSpans", "spans"), '"resource spans": 2, "spans": 6')
METRICS = Signal(
    "metrics",
    "Metrics",
    ("resourceMetrics", "scopeMetrics", "metrics"),
    '"resource metrics": 2, "metrics": 10, "data points": 20',
)
LOGS = Signal("logs", "Logs", ("resourceLogs", "scopeLogs", "logRecords"), '"resource logs": 2, "log records": 6')
SIGNALS = (TRACES, METRICS, LOGS)


def config(exporters, processors=None, signals=SIGNALS, **protocol_settings):
    """A pipeline for each signal, all alike."""
    protocols = {name: {"endpoint": "127.0.0.1:0"} | protocol_settings for name in ("grpc", "http")}
    sections = {"receivers": {"otlp": {"protocols": protocols}}, "processors": processors or {}, "exporters": exporters}
    pipeline = {name: list(section) for name, section in sections.items()}
    return sections | {"service": {"pipelines": {signal.name: pipeline for signal in signals}}}
