import itertools
import json
import ssl
from contextlib import ExitStack, closing
from functools import partial

import grpc
import pytest
import yaml

import certificates
import otlp
from backends import GrpcBackend, HttpBackend, NameServer, Tap
from cable import Cable
from cluster import MockCluster
from daemon import BINARY, METRICS_ON_A_FREE_PORT, READY, RECEIVER, Daemon
from go_service import GoService
from reloading import Reloadable


@pytest.fixture
def backends():
    """Starts a backend: backends("grpc"), backends("http") or backends("tap", target_port=...)."""
    with ExitStack() as started:

        def start(transport, **options):
            kinds = {"grpc": GrpcBackend, "http": HttpBackend, "tap": Tap, "cable": Cable, "dns": NameServer}
            kinds["go"] = GoService
            backend = kinds[transport](**options)
            started.callback(backend.close)
            return backend

        yield start


@pytest.fixture
def cluster():
    """A mock of Kafka. Name it before the daemons' fixtures, so that it outlives them."""
    with closing(MockCluster()) as started:
        yield started


@pytest.fixture
def name_server(backends):
    """name_server(hosts) is the address of a DNS server that gives these for every name."""
    return lambda hosts: backends("dns", hosts=hosts).address


@pytest.fixture(params=["grpc", "http"])
def transport(request):
    return request.param


@pytest.fixture(scope="session")
def pki(tmp_path_factory):
    """A folder of certificates and keys, which no test changes."""
    return certificates.make_all(tmp_path_factory.mktemp("pki"))


@pytest.fixture
def secure(backends, pki):
    """Starts a backend that shows a certificate of `pki`. An HTTP one has its `ssl.SSLContext` as `tls_context`."""

    def start(transport, name="server", mutual=False, **options):
        certificate, key, ca = pki / f"{name}.crt", pki / f"{name}.key", pki / "ca.crt"
        if transport == "grpc":
            pairs, roots = [(key.read_bytes(), certificate.read_bytes())], ca.read_bytes() if mutual else None
            return backends("grpc", credentials=grpc.ssl_server_credentials(pairs, roots, mutual), **options)
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=ca)
        if name in ("weak", "sha1"):
            context.set_ciphers("DEFAULT:@SECLEVEL=0")
        context.load_cert_chain(certificate, key)
        context.verify_mode = ssl.CERT_REQUIRED if mutual else ssl.CERT_NONE
        return backends("http", tls_context=context, **options)

    return start


@pytest.fixture
def daemons(tmp_path, backends):
    """Starts a Daemon, or one of its subclasses. Each is stopped, and its exit checked, before any backend.

    Unless the test names `readers` of its own, profcol serves its metrics on a free port in place of 8888.
    """
    numbers = itertools.count()
    with ExitStack() as started:

        def start(kind, config, *arguments, **options):
            if kind.program == BINARY and "readers" not in f"{config} {arguments}":
                arguments = (*arguments, METRICS_ON_A_FREE_PORT)
            if config is not None:
                path = tmp_path / f"config-{next(numbers)}.yaml"
                path.write_text(config if isinstance(config, str) else json.dumps(config, ensure_ascii=False))
                arguments = ("--config", path, *arguments)
            daemon = kind(arguments, cwd=tmp_path, **options)
            started.callback(daemon.stop)
            daemon.wait_for_log(READY)
            return daemon

        yield start


@pytest.fixture
def profcol(daemons):
    """Starts the daemon with a config, as YAML or a dict, and any further arguments."""
    return partial(daemons, Daemon)


def _section(config):
    return (yaml.safe_load(config) if isinstance(config, str) else config) or {}


@pytest.fixture
def pipeline(profcol):
    """Starts one pipeline from its sections, each as YAML or a dict. Processors run in the order given."""

    def start(exporters, processors=None, receivers=RECEIVER, service=None, extensions=None, arguments=(), **options):
        sections = {"receivers": receivers, "processors": processors, "exporters": exporters}
        sections = {name: _section(section) for name, section in sections.items()}
        pipelines = {"profiles": {name: list(section) for name, section in sections.items()}}
        service = _section(service) | {"pipelines": pipelines}
        if extensions:
            sections["extensions"], service["extensions"] = extensions, list(extensions)
        return profcol(sections | {"service": service}, *arguments, **options)

    return start


@pytest.fixture
def relay(pipeline):
    """Starts a pipeline into a backend. `settings` are the exporter's, and `grpc` and `http` the receiver's."""

    def start(backend, settings=None, grpc=None, http=None, **options):
        given = {"grpc": grpc, "http": http}
        protocols = {name: {"endpoint": "127.0.0.1:0"} | _section(each) for name, each in given.items()}
        exporters = {backend.exporter: backend.settings | _section(settings)}
        return pipeline(exporters, receivers={"otlp": {"protocols": protocols}}, **options)

    return start


@pytest.fixture
def storage(tmp_path):
    (tmp_path / "storage").mkdir()
    return tmp_path / "storage"


@pytest.fixture
def stored(relay, storage):
    """Starts a relay with a persistent queue in `storage`. `file` has the extension's settings."""

    def start(backend, queue=None, settings=None, file=None, **options):
        settings = (settings or {}) | {"sending_queue": {"storage": "file_storage"} | (queue or {})}
        extensions = {"file_storage": {"directory": str(storage)} | (file or {})}
        return relay(backend, settings, extensions=extensions, **options)

    return start


@pytest.fixture
def processing(pipeline, tmp_path):
    """processing("fold: {max_depth: 2}") is a function from a request to what leaves, or None if nothing does."""
    numbers = itertools.count()

    def start(processors):
        path = tmp_path / f"processed-{next(numbers)}.otlp"
        daemon = pipeline({"file": {"path": str(path), "format": "proto"}}, processors)

        def process(request):
            size_before = path.stat().st_size
            reply = daemon.send(request)
            assert reply.ok, reply.message
            written = otlp.records(path.read_bytes()[size_before:])
            assert len(written) <= 1
            return written[0] if written else None

        process.daemon = daemon
        return process

    return start


@pytest.fixture
def save(tmp_path):
    """save("in.otlp", content) writes a file, and returns its path."""

    def write(name, content):
        (tmp_path / name).write_bytes(content)
        return tmp_path / name

    return write


@pytest.fixture
def out(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out"


@pytest.fixture
def exporter(pipeline, out):
    """Starts a file exporter whose path is in `out`."""

    def start(path, format, env=None, **settings):
        return pipeline({"file": {"path": f"{out.name}/{path}", "format": format} | settings}, env=env)

    return start


@pytest.fixture
def reloadable(tmp_path, backends):
    """Starts a Reloadable. Like any daemon, it is stopped before the backends."""
    with ExitStack() as started:

        def start(*sections, kind=Reloadable, **more):
            daemon = kind(tmp_path / "reloadable.yaml", *sections, **more)
            started.callback(daemon.stop)
            daemon.wait_for_log(READY)
            return daemon

        yield start
