"""The resource_detection processor. DNS is resolver.c, so that no test asks a real server."""

import ipaddress
import json
import platform
import re
import socket
import subprocess
from pathlib import Path

import pytest

import otlp
from daemon import run, wait_until
from signals import SIGNALS, TRACES, config

SHOP = {"service.name": "shop"}
NO_VARIABLES = {"OTEL_RESOURCE_ATTRIBUTES": "", "OTEL_RESOURCE": ""}


@pytest.fixture(scope="session")
def resolver(tmp_path_factory):
    library = tmp_path_factory.mktemp("resolver") / "resolver.so"
    source = Path(__file__).with_name("resolver.c")
    subprocess.run(["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", library, source], check=True)
    return {"LD_PRELOAD": str(library), "ASAN_OPTIONS": "verify_asan_link_order=0"}


class Dns:
    def __init__(self, folder):
        self.folder = folder

    def answer(self, text):
        (self.folder / "next").write_text(text)
        (self.folder / "next").replace(self.folder / "answer")

    @property
    def questions(self):
        return len((self.folder / "asked").read_text())


@pytest.fixture
def dns(tmp_path):
    (tmp_path / "asked").touch()
    return Dns(tmp_path)


@pytest.fixture
def detecting(relay, backends, resolver):
    """detecting(settings) is a function from a resource's attributes to the profile that leaves."""

    def start(settings=None, name="resource_detection", **variables):
        backend = backends("http")
        env = NO_VARIABLES | resolver | variables
        daemon = relay(backend, {"sending_queue": {"enabled": False}}, processors={name: settings}, env=env)

        def process(resource=SHOP, **more):
            assert daemon.send(otlp.build(otlp.Profile({"main": 1}, resource=resource, **more))).ok
            return otlp.read(backend.bodies[-1])[0]

        process.daemon = daemon
        return process

    return start


@pytest.fixture
def failure(tmp_path, resolver):
    def start(settings, **variables):
        (tmp_path / "c.yaml").write_text(json.dumps(config({"nop": None}, {"resource_detection": settings})))
        result = run("--config", "c.yaml", env=NO_VARIABLES | resolver | variables, cwd=tmp_path)
        assert result.returncode == 1
        return result.stderr

    return start


def system(*sources, **more):
    return {"detectors": ["system"], "system": {"hostname_sources": sources}} | more


def test_env_is_trimmed_decoded_and_overrides(detecting):
    process = detecting(
        OTEL_RESOURCE_ATTRIBUTES=" a = 1 ,service.name=x%2Cy+z%ff,empty=,a=b=ü,, ", OTEL_RESOURCE="old=1"
    )
    profile = process(original_payload=b"kept")
    assert profile.resource == {"service.name": "x,y z\ufffd", "a": "b=ü", "empty": ""}
    assert profile.original_payload == b"kept"
    assert "Detected a, service.name, empty" in process.daemon.log and "x,y" not in process.daemon.log


def test_old_names_work_and_override_can_be_off(detecting):
    process = detecting({"override": False}, "resourcedetection", OTEL_RESOURCE="service.name=other,zone=a")
    assert process().resource == SHOP | {"zone": "a"}


def test_env_takes_only_the_keys_that_fit(detecting):
    settings = {"env": {"attributes": {"included": ["k8s.*", "a[?]"], "excluded": ["*.uid"]}}}
    process = detecting(settings, OTEL_RESOURCE_ATTRIBUTES="k8s.pod=p,k8s.pod.uid=u,K8S.node=n,a[1]=x,a1=y")
    assert process({}).resource == {"k8s.pod": "p", "a[1]": "x"}


@pytest.mark.parametrize(
    ("text", "cause"), [("a=1,hunter2", "key=value"), ("a=1,=hunter2", "key=value"), ("a=1,b=hunter2%4", "%25")]
)
def test_a_malformed_variable_stops_the_start(failure, text, cause):
    log = failure({}, OTEL_RESOURCE_ATTRIBUTES=text)
    assert re.search(f"OTEL_RESOURCE_ATTRIBUTES: entry 2: .*{cause}", log) and "hunter2" not in log


def test_other_detectors_are_errors(failure):
    assert 'detectors[1]: the detector "docker" is not supported' in failure({"detectors": ["env", "docker"]})


def test_the_first_detector_to_find_a_key_wins(detecting, dns):
    dns.answer("node.example.org")
    for detectors, name in [(["env", "system"], "mine"), (["system", "env"], "node.example.org")]:
        process = detecting({"detectors": detectors}, OTEL_RESOURCE_ATTRIBUTES="host.name=mine")
        assert process({}).resource == {"host.name": name, "os.type": "linux"}


@pytest.mark.parametrize(
    ("sources", "answer", "name"),
    [
        (["os", "dns"], "a.example.org", socket.gethostname()),
        (["cname"], "a.example.org", "a.example.org"),
        (["lookup"], "a.example.org", "localhost"),
        ([], "fail", socket.gethostname()),
    ],
)
def test_the_first_source_that_has_a_name_gives_it(detecting, dns, sources, answer, name):
    dns.answer(answer)
    assert detecting(system(*sources))().resource["host.name"] == name


def test_dns_is_given_up_on_once_for_all_pipelines(profcol, backends, resolver, dns):
    dns.answer("hang")
    backend = backends("http")
    processors = {"resource_detection": system("dns", "os", timeout="100ms")}
    daemon = profcol(config({backend.exporter: backend.settings}, processors), env=resolver)
    assert "DNS gave no answer" in daemon.log
    for count, signal in enumerate(SIGNALS, 1):
        assert signal.send(daemon, signal.request(SHOP)).ok
        detected = SHOP | {"host.name": socket.gethostname(), "os.type": "linux"}
        assert backend.wait_for_accepted(count) == signal.request(detected)
    assert wait_until(lambda: dns.questions) == 1
    assert TRACES.send_json(daemon, TRACES.json(SHOP)).status == 415
    assert TRACES.send_json(daemon, TRACES.json(detected)).ok


def test_without_a_name_the_start_fails_after_its_retries(failure, dns):
    dns.answer("fail")
    assert "detector system: cannot resolve" in failure(system("dns", retry={"enabled": False}))
    assert dns.questions == 1
    assert "detector system: " in failure(system("dns", timeout="1s", retry={"initial_interval": "10ms"}))
    assert dns.questions > 2


def test_a_refresh_takes_new_values_and_keeps_them_through_a_failure(detecting, dns):
    dns.answer("old.example.org")
    process = detecting(system("dns", refresh_interval="10ms", retry={"enabled": False}))
    assert process().resource["host.name"] == "old.example.org"
    dns.answer("new.example.org")
    wait_until(lambda: process().resource["host.name"] == "new.example.org")
    dns.answer("fail")
    process.daemon.wait_for_log("Keeping the attributes that were detected before")
    assert process().resource["host.name"] == "new.example.org"


def test_the_other_attributes_of_the_system_can_be_switched_on(detecting, dns):
    release, machine_id = platform.freedesktop_os_release(), Path("/etc/machine-id")
    cpu = dict(re.findall(r"(?m)^(.+?)\s*: (.*)$", Path("/proc/cpuinfo").read_text().split("\n\n")[0]))
    links = [path for path in Path("/sys/class/net").glob("*/flags") if int(path.read_text(), 16) & 9 == 1]
    expected = {
        "host.id": machine_id.exists() and machine_id.read_text().strip(),
        "host.arch": {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()],
        "host.cpu.vendor.id": cpu.get("vendor_id"),
        "host.cpu.family": cpu.get("cpu family"),
        "host.cpu.model.id": cpu.get("model"),
        "host.cpu.model.name": cpu.get("model name"),
        "host.cpu.stepping": cpu.get("stepping"),
        "host.cpu.cache.l2.size": int(cpu.get("cache size", "0").split()[0]),
        "os.name": release["NAME"],
        "os.version": release.get("VERSION_ID"),
        "os.build_id": release.get("BUILD_ID", platform.release()),
        "os.build.id": release.get("BUILD_ID", platform.release()),
    }
    switches = {
        key: {"enabled": True} for key in [*expected, "host.interface", "host.ip", "host.mac", "os.description"]
    }
    switches |= {"host.name": {"enabled": False}, "os.type": {"enabled": False}}
    found = detecting({"detectors": ["system"], "system": {"resource_attributes": switches}})({}).resource

    assert sorted(found.pop("host.interface")) == sorted(path.parent.name for path in links)
    macs = {path.with_name("address").read_text().strip().upper().replace(":", "-") for path in links}
    assert set(found.pop("host.mac")) == {mac for mac in macs if mac.strip("0-")}
    assert not any(ipaddress.ip_address(each).is_loopback for each in found.pop("host.ip"))
    assert found.pop("os.description").startswith(f"{release['PRETTY_NAME']} (Linux {socket.gethostname()} ")
    assert found == {key: value for key, value in expected.items() if value}
    assert dns.questions == 0
