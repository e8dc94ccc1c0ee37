"""Derives seeds from the data of the other tests: `seeds.py PROFCOL FOLDER` makes a folder for each fuzz target.

Where a target has modes, a seed's last byte chooses one, as the target's C file says.
"""

import base64
import gzip
import hashlib
import json
import re
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

import config_cases

import jfr
import otlp
import ottl_table
import pprof
import sdk_requests as sdk
import signals
from backends import COMPRESS
from otlp import DATA, ROOT
from signals import field

PROFCOL, FOLDER = sys.argv[1], Path(sys.argv[2])
REVISIONS = ("1.3", "1.4", "1.5", "1.7", "1.8", "1.9", "1.10")
LONGEST_BYTES = 10_000  # longer inputs slow the search more than they widen it
TOUR = otlp.data("revisions/tour-1.10.otlp")


def files(*patterns, under=DATA):
    return [path.read_bytes() for pattern in patterns for path in sorted(under.glob(pattern))]


def unpacked(content):
    return gzip.decompress(content) if content.startswith(b"\x1f\x8b") else content


def converted(contents, to, *flags):
    with tempfile.TemporaryDirectory() as folder:
        inputs, output = [Path(folder, str(number)) for number in range(len(contents))], Path(folder, "out")
        for path, content in zip(inputs, contents, strict=True):
            path.write_bytes(content)
        subprocess.run([PROFCOL, "convert", *inputs, "--to", to, "-o", output, *flags], check=True, capture_output=True)
        return unpacked(output.read_bytes())


EVERY_FIELD = otlp.data("revisions/every-field-1.3.otlp")
OTTL_REQUEST = ottl_table.request_for(ottl_table.CASES[0])
ENTITY = signals.entity(["service.name"], ["host.name"])
WITH_ENTITY = field(1, signals.resource({"service.name": "shop", "host.name": "a"}, ENTITY)) + OTTL_REQUEST
CPU_IN_THREE_UNITS = otlp.build(
    *(otlp.Profile({"main": 7}, unit, resource={"unit": unit}) for unit in ("samples/count", "cpu/ns", "cpu/seconds"))
)


def requests_in(revision):
    requests = (EVERY_FIELD, WITH_ENTITY, CPU_IN_THREE_UNITS)
    rewritten = [converted([each], "otlp", "--revision", revision) for each in requests]
    return rewritten + files(f"revisions/*-{revision}.otlp", f"revisions/*-{revision}-*.otlp", "cases/*.otlp")


def json_requests():
    rewritten = [converted([EVERY_FIELD], "json", "--revision", revision) for revision in REVISIONS[1:]]
    small = [converted([each], "json") for each in (WITH_ENTITY, otlp.data("cases/markup.otlp"))]
    return rewritten + small + files("revisions/*.json")


def pprof_files():
    recorded = [each for each in files("pprof/*.pb.gz") if len(unpacked(each)) <= LONGEST_BYTES // 2]
    return [converted([each], "pprof") for each in (TOUR, EVERY_FIELD)] + recorded + list(map(unpacked, recorded))


def jfr_files():
    """The recorded ones are too long: their metadata alone is."""
    trace = jfr.stack(jfr.Frame("run", "a/B", line=7), jfr.Frame(jfr.utf16("é"), "c/D$$Lambda$1/0x01", "Inlined"))
    thread = {"javaName": "main", "javaThreadId": 1, "osName": "java", "osThreadId": 700}
    fields = dict.fromkeys(["samples", "weight", "tlabSize", "allocationSize", "objectSize", "size", "value"], 16) | {
        "duration": 5,
        "samplingPeriod": 10**7,
        "sampledThread": thread,
        "eventThread": thread,
        "state": "STATE_RUNNABLE",
        "objectClass": {"name": "[Ljava/lang/String;"},
        "object": {"type": {"name": "[I"}},
        "sampleType": {"name": "apples", "unit": "count"},
    }
    events = [name.rpartition(".")[2] for name, layout in jfr.TYPES.items() if "stackTrace" in layout]

    def chunk(second, some_events, by_async_profiler):
        made = jfr.Chunk(second, async_profiler=by_async_profiler).set("ActiveRecording", event="cpu")
        made.set("ExecutionSample", enabled="true", period="20 ms", interval=1000)
        for event in some_events:
            made.add(event, trace, ticks=200, **fields)
        return bytes(made)

    groups = [events, *([event] for event in events)]
    chunks = [chunk(0, group, by_async_profiler) for group in groups for by_async_profiler in (False, True)]
    pairs = [chunk(0, events[:-1], each) + chunk(1, events[:-1], each) for each in (False, True)]
    return [*chunks, *pairs, converted([TOUR], "jfr")]


def collapsed_texts():
    recorded = [unpacked(each).splitlines(keepends=True) for each in files("collapsed/*.gz")]
    starts = [b"".join(sorted(lines, key=len)[: len(lines) // 4 : len(lines) // 16]) for lines in recorded]
    odd = [b"# a comment\r\nmain;work_[j] 1.5\r\n", b"\xef\xbb\xbfmain;a_[k] 1 2\nmain;b_[i] 3 4\n", b"a 1,234\n 7\n"]
    return [*starts, *odd, converted([TOUR], "collapsed")]


SPAN_LABELS = {"span_id": "ab" * 8, "trace_id": "cd" * 16}, {"profile_id": "ef" * 8, "route": "/"}
WITH_SPANS = pprof.build(pprof.File([pprof.Row("main;work", (7,), labels) for labels in SPAN_LABELS], time_nanos=0))


def ingestions():
    name = "name=shop.cpu{a=b,__session_id__=7,__delta__=false,otel.scope.name=sdk}&from=1700000000&until=1700000010000"
    chunk = jfr.Chunk(async_profiler=True, types=sdk.JFR_TYPES)
    chunk.add("ExecutionSample", contextId=1, spanId=2, spanName=3, traceIdLo=4).add("JavaMonitorEnter", contextId=2)
    labels = sdk.jfr_labels(
        {1: {1: 2, 4: 2}, 2: {5: 6}}, dict(enumerate(b"a b c a profile_id 00000000000000ab".split(), 1))
    )
    config = json.dumps({"delay": {"display-name": "mutex_duration", "cumulative": True}}).encode()
    for query, content_type, body in [
        (name, sdk.FORM_TYPE, sdk.form(profile=WITH_SPANS, sample_type_config=config)),
        (f"{name}&format=jfr", sdk.FORM_TYPE, sdk.form(labels=labels, jfr=bytes(chunk))),
        ("name=a", f'multipart/form-data; boundary="{sdk.BOUNDARY}"', sdk.form(jfr=gzip.compress(2 * bytes(chunk)))),
        ("name=a{service_name=b}&format=pprof", "", gzip.compress(WITH_SPANS)),
        (f"{name}&sampleRate=50", "text/plain", b"main;work 7\nmain 1.5\n"),
        ("name=a&format=lines&units=bytes&aggregationType=average", "", b"main;work\nmain"),
    ]:
        yield f"{query}\n{content_type}\n".encode() + body


def pushes():
    labels = {"service_name": "shop", "__name__": "mutex", "__delta__": "false", "otel.scope.version": "1"}
    yield sdk.push_request((labels, WITH_SPANS))
    yield sdk.push_request((labels, gzip.compress(WITH_SPANS), pprof.build(pprof.EVERY_FIELD)), ({}, WITH_SPANS))
    sample = {"rawProfile": base64.b64encode(WITH_SPANS).decode(), "ID": "7"}
    yield json.dumps({"series": [{"labels": [{"name": "a", "value": "b"}], "samples": [sample]}]}).encode()


def configs():
    alone = [case for case in ottl_table.CASES if case.kind in ("filter", "transform")]
    texts = [case.config for case in config_cases.CASES] + [ottl_table.config_for([case]) for case in alone]
    for case in config_cases.CASES:
        texts += [f"{case.config}\0{each.removeprefix('--set=')}" for each in case.arguments if "--set=" in each]
    rest = "receivers::nop:\nexporters::nop:\nservice::pipelines::profiles: {receivers: [nop], exporters: [nop]}\n"
    for page in files("*.md", under=ROOT / "docs"):
        blocks = re.findall(r"```yaml\n(.*?)```", page.decode(), re.DOTALL)
        texts += [block if "pipelines:" in block else block + rest for block in blocks]
    return [text.encode() for text in texts] + files("*.yaml", under=ROOT / "examples")


def ottl_programs():
    inferred, of_samples, drops = 0, 4 * 8, 1
    forms = {"value": ('set(profile.attributes["out"], {})', 0), "edit": ("{}", 0), "drop": ("{}", drops)}
    for case in ottl_table.CASES:
        if case.kind in forms:
            form, flags = forms[case.kind]
            text = form.format(case.text).replace(" ;; ", "\n")
            yield text.encode() + bytes([inferred | flags])
            if "profile." in text and case.number % 4 == 0:
                yield text.replace("profile.attributes", "attributes").encode() + bytes([of_samples | flags])
    for path in ("values", "frames", "timestamps_unix_nano", "attribute_indices", "link_index", "total"):
        value = 1 if path == "link_index" else [1]
        yield f'set(attributes["out"], {path})\nset({path}, {value})'.encode() + bytes([of_samples])
        yield f"{path} != nil".encode() + bytes([of_samples | drops])
    wide = json.dumps({f"k{number}": [number] for number in range(40)})
    yield f'merge_maps(attributes, {wide}, "upsert")\nflatten(attributes)'.encode() + bytes([of_samples])


def peer_messages():
    request, refusal, partial_success, in_json = 0, 1, 2, 3
    resource = {"service.name": "shop", "host.name": "a"}
    for number, signal in enumerate(signals.SIGNALS, 1):
        nested = field(1, signals.resource(resource | {"list": [1, {"a": 1.5}], "raw": b"\1"}, ENTITY), signal.scope)
        yield signal.request(resource, {}) + nested + bytes([6 * number + request])
        yield signal.json(resource, {}) + bytes([6 * number + request + in_json])
    retry_info = field(1, "type.googleapis.com/google.rpc.RetryInfo"), field(2, field(1, b"\x08\x01\x10\x02"))
    yield b"\x08\x0e" + field(2, "not now") + field(3, *retry_info) + bytes([refusal])
    yield b'{"code": 14, "message": "not now", "details": [{"@type": "x"}]}' + bytes([refusal + in_json])
    for number, items in enumerate(("Profiles", "Spans", "DataPoints", "LogRecords")):
        yield field(1, b"\x08\x03", field(2, "too old")) + bytes([6 * number + partial_success])
        reply = {"partialSuccess": {f"rejected{items}": "3", "errorMessage": "too old"}}
        yield json.dumps(reply).encode() + bytes([6 * number + partial_success + in_json])


def framings():
    lines, file = 7, 8
    request = otlp.data("cases/markup.otlp")
    text = converted([request], "json")
    for mode, name in enumerate(("gzip", "deflate", "zstd", "snappy", "x-snappy-framed", "lz4"), 1):
        yield COMPRESS[name](request) + bytes([mode])
        yield COMPRESS[name](text) + COMPRESS[name](b"\0" * 999) + bytes([mode])
    yield text + text[:50] + bytes([lines])

    def records(*contents):
        return b"".join(struct.pack(">I", len(each)) + each for each in contents)

    zstd = COMPRESS["zstd"]
    indented = b"\xef\xbb\xbf" + json.dumps(json.loads(text), indent=1).encode()
    whole = [request, text * 2, indented, records(request, zstd(request)), records(text, zstd(text))]
    whole += [converted([request], to) for to in ("pprof", "jfr", "collapsed")]
    for content in whole:
        yield from (pack(content) + bytes([file]) for pack in (bytes, COMPRESS["gzip"], zstd))


def write_seeds(target, seeds):
    (FOLDER / target).mkdir(parents=True)
    for seed in seeds:
        if len(seed) <= LONGEST_BYTES:
            (FOLDER / target / hashlib.sha1(seed).hexdigest()).write_bytes(seed)


def write_words(target, words):
    """A dictionary for libFuzzer, of names that a hash or a table hides from it."""
    (FOLDER / f"{target}.dict").write_text("".join(f'"{word}"\n' for word in sorted(set(words))))


def main():
    by_revision = {revision: requests_in(revision) for revision in REVISIONS}
    for revision, requests in by_revision.items():
        write_seeds(f"otlp-{revision}", requests)
    write_seeds("otlp", (request for requests in by_revision.values() for request in requests))
    write_seeds("json", json_requests())
    write_seeds("pprof", pprof_files())
    write_seeds("jfr", jfr_files())
    write_seeds("collapsed", collapsed_texts())
    write_seeds("ingest", ingestions())
    write_seeds("push", pushes())
    write_seeds("config", configs())
    write_seeds("ottl", ottl_programs())
    write_seeds("peers", peer_messages())
    write_seeds("framing", framings())
    for target, page in (("config", "reference.md"), ("ottl", "ottl.md")):
        write_words(target, re.findall(r"[`.]([A-Za-z]\w+)(?=[`.(])", (ROOT / "docs" / page).read_text(), re.ASCII))
    (FOLDER / "ottl.otlp").write_bytes(converted([OTTL_REQUEST, TOUR], "otlp"))


main()
