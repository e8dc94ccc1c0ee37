"""Real Go, Python and Java programs, through profcol into a real Collector. What leaves the Collector must have the
totals of the bytes that the programs gave, as read by Google's protobuf library or by the JDK."""

import gzip
import json
import os
import subprocess
from collections import Counter
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from witness import Witness

import otlp
import pprof
from daemon import ONE_ATTEMPT, PATIENCE, wait_until
from otlp import ROOT
from sdk_requests import pb

# scripts/interop makes these.
GO_SERVICE, PYTHON = ROOT / "build/go_service", ROOT / "build/python-sdk/bin/python"
JAVA_SDK = ROOT / "build/agent-2.9.2.jar"
APPS = Path(__file__).with_name("pyroscope_sdks")

SPAN, TRACE = bytes.fromhex("00f067aa0ba902b7"), bytes.fromhex("4bf92f3577b34da6a3ce929d0e0e4736")
NAME, TEMPORALITY = "profcol.profile.name", "profcol.aggregation_temporality"
HEAP_TYPES = {"alloc_objects/count", "alloc_space/bytes", "inuse_objects/count", "inuse_space/bytes"}
GO_TYPES = {
    "samples/count",
    "cpu/nanoseconds",
    "goroutine/count",
    "contentions/count",
    "delay/nanoseconds",
    *HEAP_TYPES,
}


@contextmanager
def running(*command, env=None):
    """Each program runs until its standard input ends."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, text=True, env=os.environ | (env or {}), **pipes) as process:
        try:
            yield process
            process.communicate(timeout=PATIENCE)
            assert process.returncode == 0
        finally:
            process.kill()


class Chain:
    def __init__(self, backend):
        self.backend, self.profiles, self._bodies_read = backend, [], 0

    def arrived(self):
        for body in self.backend.bodies[self._bodies_read :]:
            self.profiles += otlp.read(body)
            self._bodies_read += 1
        return self.profiles

    def totals(self, keeps=lambda profile, sample: True):
        sums = Counter()
        for profile in self.arrived():
            sums[profile.type] += sum(sample.total for sample in profile.samples if keeps(profile, sample))
        return +sums

    def wait_for(self, types):
        """And for a CPU sample in the program's span."""
        wait_until(lambda: types <= set(self.totals()) and self.totals(is_in_span), f"{types}")


def is_in_span(_, sample):
    return sample.link and sample.link[1] == SPAN and sample.attributes.get("route") == "/checkout"


def sum_of(files):
    return sum((Counter(pprof.totals(file)) for file in files), Counter())


def sum_in_span(files):
    sums = Counter()
    for file in (pprof.read(each if each.startswith(b"\x1f\x8b") else gzip.compress(each)) for each in files):
        for row in (row for row in file.rows if row.labels.get("span_id") == SPAN.hex()):
            sums += dict(zip(file.types, row.values, strict=True))
    return sums


@pytest.fixture
def chain(pipeline, collector, backends):
    """chain(receivers) starts profcol as its `daemon`. Nothing has a queue, so what is answered has arrived."""

    def start(receivers):
        made = Chain(backends("http"))
        config = {
            "receivers": {"otlp": {"protocols": {"grpc": {"endpoint": "127.0.0.1:0"}}}},
            "exporters": {"otlp_http": made.backend.settings | ONE_ATTEMPT},
            "service": {"pipelines": {"profiles": {"receivers": ["otlp"], "exporters": ["otlp_http"]}}},
        }
        exporter = {"endpoint": collector(config).address("grpc"), "tls": {"insecure": True}} | ONE_ATTEMPT
        made.daemon = pipeline({"otlp_grpc": exporter}, receivers=receivers)
        return made

    return start


@pytest.fixture
def pyroscope(chain):
    """A chain, with a `witness` in front of its pyroscope receiver."""
    made = chain({"pyroscope": {"endpoint": "127.0.0.1:0"}})
    with closing(Witness(made.daemon.address("http", "pyroscope"))) as made.witness:
        yield made
    assert {each.answer.status for each in made.witness.exchanges} == {200}


def assert_all_arrives(pyroscope, read_totals):
    """The program may have left while its last request was under way."""
    exchanges = pyroscope.witness.exchanges
    wait_until(lambda: pyroscope.totals() == read_totals(list(exchanges)), "the totals that were sent")


def test_a_go_service_is_scraped(chain):
    with running(GO_SERVICE) as service, closing(Witness(service.stdout.readline().strip())) as witness:
        target = {"endpoint": witness.url, "resource_attributes": {"service.name": "go.shop"}}
        schedule = {"initial_delay": "0s", "collection_interval": "1h", "cpu_duration": "2s"}
        made = chain({"pprof": {"targets": [target | schedule]}})
        made.backend.wait_for_accepted(5)
    files = {each.request.path.rpartition("/")[2]: each.answer.body for each in witness.exchanges}
    assert made.totals() == sum_of(files.values()) and set(made.totals()) == GO_TYPES
    for name in ("mutex", "block"):
        assert made.totals(lambda profile, _, name=name: profile.attributes.get(NAME) == name) == sum_of([files[name]])
    resource = {"service.name": "go.shop", "service.instance.id": witness.url.removeprefix("http://")}
    assert all(profile.resource == resource for profile in made.profiles)


def test_the_go_sdk(pyroscope):
    with running(GO_SERVICE, pyroscope.witness.url):
        pyroscope.wait_for(GO_TYPES)
        wait_until(lambda: {"mutex", "block"} <= {each.attributes.get(NAME) for each in pyroscope.arrived()})
    assert_all_arrives(pyroscope, lambda exchanges: sum_of(each.parts["profile"] for each in exchanges))
    forms = [each.parts for each in pyroscope.witness.exchanges]
    assert pyroscope.totals(is_in_span) == sum_in_span(form["profile"] for form in forms)
    for name in ("mutex", "block"):
        sent = sum_of(form["profile"] for form in forms if name.encode() in form.get("sample_type_config", b""))
        assert pyroscope.totals(lambda profile, _, name=name: profile.attributes.get(NAME) == name) == sent
    resource = pyroscope.profiles[0].resource
    assert resource.items() >= {"service.name": "go.shop", "region": "eu"}.items() and resource["service.instance.id"]
    assert all((each.resource, each.attributes[TEMPORALITY]) == (resource, "delta") for each in pyroscope.profiles)


def test_the_python_sdk(pyroscope):
    def files_in(exchanges):
        series = [each for exchange in exchanges for each in pb.PushRequest.FromString(exchange.request.body).series]
        return [sample.raw_profile for each in series for sample in each.samples]

    with running(PYTHON, APPS / "app.py", pyroscope.witness.url):
        pyroscope.wait_for({"cpu/nanoseconds", *HEAP_TYPES})
    assert_all_arrives(pyroscope, lambda exchanges: sum_of(files_in(exchanges)))
    assert pyroscope.totals(is_in_span) == sum_in_span(files_in(pyroscope.witness.exchanges))
    for profile in pyroscope.profiles:
        assert profile.resource.items() >= {"service.name": "python.shop", "region": "eu"}.items()
        assert (profile.scope[0], profile.attributes[TEMPORALITY]) == ("com.grafana.pyroscope/python", "delta")


def test_the_java_sdk(pyroscope, tmp_path):
    def events_in(exchanges):
        (tmp_path / "sent.jfr").write_bytes(b"".join(gzip.decompress(each.parts["jfr"]) for each in exchanges))
        command = ["jfr", "print", "--json", "--stack-depth", "0", "--events", "ExecutionSample,ObjectAllocation*"]
        printed = subprocess.run([*command, tmp_path / "sent.jfr"], capture_output=True, check=True, timeout=PATIENCE)
        return [each["values"] for each in json.loads(printed.stdout)["recording"]["events"]]

    def totals_of(events):
        allocated = sum(each.get("tlabSize", each.get("allocationSize", 0)) for each in events)
        return +Counter({"samples/count": sum("state" in each for each in events), "alloc_space/bytes": allocated})

    settings = {"APPLICATION_NAME": "java.shop", "LABELS": "region=eu", "SERVER_ADDRESS": pyroscope.witness.url}
    settings |= {"FORMAT": "jfr", "UPLOAD_INTERVAL": "1s", "PROFILER_ALLOC": "512k"}
    env = {f"PYROSCOPE_{name}": value for name, value in settings.items()}
    with running("java", f"-Djava.io.tmpdir={tmp_path}", "-cp", JAVA_SDK, APPS / "App.java", env=env):
        pyroscope.wait_for({"samples/count", "alloc_space/bytes"})
    assert_all_arrives(pyroscope, lambda exchanges: totals_of(events_in(exchanges)))
    in_span = [each for each in events_in(pyroscope.witness.exchanges) if each.get("spanId") == int.from_bytes(SPAN)]
    assert pyroscope.totals(is_in_span) == totals_of(in_span)
    linked = [each for profile in pyroscope.profiles for each in profile.samples if is_in_span(profile, each)]
    assert (TRACE, "POST /checkout") in {(each.link[0], each.attributes.get("span_name")) for each in linked}
    for profile in pyroscope.profiles:
        assert profile.resource.items() >= {"service.name": "java.shop", "region": "eu"}.items()
