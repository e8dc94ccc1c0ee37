"""Requests as Pyroscope's SDKs make them, built with none of profcol's code."""

from types import SimpleNamespace

import jfr
import otlp

pb = SimpleNamespace(**{name.rpartition(".")[2]: cls for name, cls in otlp.MESSAGES.items() if ".pyroscope." in name})

PUSH_PATH = "/push.v1.PusherService/Push"
BOUNDARY = "9f3c"
FORM_TYPE = f"multipart/form-data; boundary={BOUNDARY}"

# What Pyroscope's build of async-profiler adds to an event.
_CONTEXT = "spanId:long spanName:long contextId:long traceIdHi:long traceIdLo:long"
JFR_TYPES = {name: f"{jfr.TYPES[name]} {_CONTEXT}" for name in ("jdk.ExecutionSample", "jdk.JavaMonitorEnter")}


def form(**parts):
    head = '--{0}\r\nContent-Disposition: form-data; name="{1}"; filename="{1}"\r\nContent-Type: text/x\r\n\r\n'
    body = b"".join(head.format(BOUNDARY, name).encode() + content + b"\r\n" for name, content in parts.items())
    return body + f"--{BOUNDARY}--\r\n".encode()


def push_request(*series):
    """Each series is its labels, and then its pprof files."""
    request = pb.PushRequest()
    for labels, *files in series:
        request.series.add(
            labels=[{"name": name.encode(), "value": value.encode()} for name, value in labels.items()],
            samples=[{"raw_profile": file} for file in files],
        )
    return request.SerializeToString()


def jfr_labels(contexts, strings):
    """{context id: {key's id: value's id}}, and {id: bytes}."""
    message = pb.JfrLabels(strings=[{"id": number, "text": text} for number, text in strings.items()])
    for number, labels in contexts.items():
        message.contexts.add(id=number, context={"labels": [{"key": k, "value": v} for k, v in labels.items()]})
    return message.SerializeToString()
