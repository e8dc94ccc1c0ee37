"""The files in deploy/, as far as the binary alone can show them to work."""

import random
import re
import socket

import pytest
import yaml

import metrics
import otlp
from clients import ask
from daemon import PATIENCE, run

DEPLOY = otlp.ROOT / "deploy"
SERVICE = otlp.data("workloads/service.otlp")
FLAG = r"(?<![\w-])--?[a-z][a-z-]*"


def own_address():
    """On loopback, so that a test can have the ports that a config names."""
    return "127." + ".".join(str(random.randrange(1, 255)) for _ in range(3))


class Pod:
    """What the kubelet would make of a manifest's profcol container."""

    def __init__(self, manifest):
        self.objects = {each["kind"]: each for each in yaml.safe_load_all((DEPLOY / manifest).read_text())}
        self.template = self.objects["Deployment"]["spec"]["template"]
        self.spec = self.template["spec"]
        containers = self.spec["containers"] + self.spec.get("initContainers", [])
        (self.container,) = [each for each in containers if each["name"] == "profcol"]
        self.ip = own_address()

    def config(self):
        """The file that the container's arguments name, by way of its mount and its volume."""
        flag, path = self.container["args"]
        folder, _, name = path.rpartition("/")
        (mount,) = [each["name"] for each in self.container["volumeMounts"] if each["mountPath"] == folder]
        (volume,) = [each for each in self.spec["volumes"] if each["name"] == mount]
        assert (flag, volume["configMap"]["name"]) == ("--config", self.objects["ConfigMap"]["metadata"]["name"])
        return self.objects["ConfigMap"]["data"][name]

    def env(self, **settings):
        """`settings` replace the values that a user is to set."""
        fields = {"status.podIP": self.ip, "metadata.name": "pod-7", "metadata.namespace": "2024"}
        fields |= {"metadata.uid": "0b1e-77", "spec.nodeName": "node-3"}
        env = {}
        for each in self.container["env"]:
            value = each.get("value") or fields[each["valueFrom"]["fieldRef"]["fieldPath"]]
            env[each["name"]] = re.sub(r"\$\((\w+)\)", lambda reference: env[reference[1]], value)
        assert settings.keys() <= env.keys()
        return env | settings

    def probe(self):
        probes = {name: each["httpGet"] for name, each in self.container.items() if name.endswith("Probe")}
        return {name: metrics.fetch(f"{self.ip}:{get['port']}", get["path"])[0] for name, get in probes.items()}


def test_the_sidecar_sends_its_pod_s_profiles_through_the_gateway(profcol, backends):
    backend, far, near = backends("http"), Pod("kubernetes/gateway.yaml"), Pod("kubernetes/sidecar.yaml")
    gateway = profcol(far.config(), env=far.env(BACKEND_URL=backend.url, POD_NAME="gateway-1"))
    host, port = near.env()["GATEWAY_ENDPOINT"].split(":")
    assert host == far.objects["Service"]["metadata"]["name"]
    # Unlike a pod, a test shares localhost.
    free_ports = [f"--set=receivers.otlp.protocols.{each}.endpoint=localhost:0" for each in ("grpc", "http")]
    sidecar = profcol(near.config(), *free_ports, env=near.env(GATEWAY_ENDPOINT=f"{far.ip}:{port}"))

    assert far.probe() == {"readinessProbe": 200, "livenessProbe": 200}
    assert near.probe() == {"startupProbe": 200, "livenessProbe": 200}
    for pod in (far, near):
        for each in pod.container["ports"]:
            socket.create_connection((pod.ip, each["containerPort"]), PATIENCE).close()

    assert sidecar.send(SERVICE).ok
    arrived = backend.wait_for_accepted()
    assert otlp.totals(arrived) == otlp.totals(SERVICE)
    of_pod = {"pod.name": "pod-7", "pod.uid": "0b1e-77", "namespace.name": "2024", "node.name": "node-3"}
    for profile in otlp.read(arrived):
        assert {key: profile.resource[f"k8s.{key}"] for key in of_pod} == of_pod
    assert metrics.scrape(gateway).find("target_info", k8s_pod_name="gateway-1", k8s_namespace_name="2024")
    assert "\twarn\t" not in sidecar.log + gateway.log


def test_the_gateway_s_service_leads_to_its_ports():
    pod = Pod("kubernetes/gateway.yaml")
    service = pod.objects["Service"]["spec"]
    assert service["selector"] == pod.template["metadata"]["labels"]
    ports = {each["name"]: each["containerPort"] for each in pod.container["ports"]}
    # It is headless, so nothing translates a port.
    assert [ports[each["targetPort"]] for each in service["ports"]] == [each["port"] for each in service["ports"]]


@pytest.mark.parametrize("manifest", ["kubernetes/gateway.yaml", "kubernetes/sidecar.yaml"])
def test_a_pod_may_have_an_ipv6_address(manifest):
    pod = Pod(manifest)
    result = run("validate", f"--config=yaml:{pod.config()}", env=pod.env(POD_IP="fd00::7"))
    assert (result.returncode, result.stderr) == (0, "")


def test_the_default_config_shows_what_it_gets(profcol):
    host = own_address()
    daemon = profcol(None, "--config", DEPLOY / "config.yaml", env={"LISTEN_HOST": host})
    assert daemon.send(SERVICE, "grpc").ok
    assert "checkout" in metrics.fetch(f"{host}:4319", "/catalog")[2]
    assert ask(f"{host}:13133").status == 200
    assert "\twarn\t" not in daemon.log


def test_the_default_config_listens_only_on_localhost():
    printed = run("print-config", "--format=json", "--config", DEPLOY / "config.yaml").stdout
    assert re.findall(r'"endpoint": ?"(.*?):', printed) == ["localhost"] * 4


def test_the_manual_page_has_the_commands_and_flags_of_help():
    usage, page = run("--help").stdout, (DEPLOY / "profcol.1.in").read_text().replace("\\-", "-")
    commands = re.search(r"(?s)\.SH COMMANDS\n(.*?)\.SH", page)[1]
    assert re.findall(r"\.TP\n\S+ (\S+)", commands) == re.findall(r"(?m)^  profcol ([a-z-]+)", usage)

    in_usage = {
        title: re.findall(FLAG, " ".join(re.findall(r"(?m)^  (-.*?)(?:  |$)", entries)))
        for title, entries in re.findall(r"(?m)^(Flags.*):\n((?:  .*\n)+)", usage)
    }
    in_page = {
        title: re.findall(FLAG, " ".join(re.findall(r"\.TP\n(.*)", entries)))
        for title, entries in re.findall(r"(?s)\.SS ([^\n]*)\n(.*?)(?=\.S[SH])", page)
    }
    assert in_page == in_usage
    assert "--config" in in_page["Flags"]
