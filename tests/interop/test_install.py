"""What a user gets from a fresh clone of the last commit, by `cmake --install` and as a Debian package.

The package is unpacked and not installed, so that the machine stays as it was.
"""

import fcntl
import os
import re
import shutil
import subprocess

import pytest
import yaml

import otlp
from daemon import METRICS_ON_A_FREE_PORT, Daemon


def sh(*command, cwd=None):
    result = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=1800)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def copy_source(to):
    if (otlp.ROOT / ".git").exists():
        sh("git", "clone", "--quiet", otlp.ROOT, to)
    else:  # unpacked from an archive
        shutil.copytree(otlp.ROOT, to, ignore=lambda at, _: ["build", "node_modules"] if at == str(otlp.ROOT) else [])


def install_both(folder):
    clone = folder / "clone"
    copy_source(clone)
    sh("nice", "scripts/build", cwd=clone)  # other tests run meanwhile
    sh("cmake", "--install", "build/release", "--prefix", folder / "prefix", cwd=clone)
    shutil.move(sh("nice", "scripts/package", cwd=clone).strip(), folder / "profcol.deb")
    shutil.rmtree(clone)
    sh("dpkg-deb", "--raw-extract", folder / "profcol.deb", folder / "package")


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    """The first of pytest's workers to come here builds for all."""
    own = tmp_path_factory.getbasetemp()
    folder = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "installed"
    with open(folder.with_suffix(".lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            install_both(folder)
    assert (folder / "package").exists(), "another test says why the build failed"
    return folder


@pytest.fixture(params=["prefix", "package/usr"])
def prefix(installed, request):
    return installed / request.param


def test_it_runs_the_main_job(prefix, daemons, backends, transport):
    class Installed(Daemon):
        program = prefix / "bin/profcol"

    backend = backends("grpc")
    readme = (prefix / "share/doc/profcol/README.md").read_text()
    config = yaml.safe_load(re.search(r"(?s)```yaml\n(.*?)```", readme)[1])
    config["receivers"]["otlp"]["protocols"] = {transport: {"endpoint": "127.0.0.1:0"}}
    config["exporters"]["otlp_grpc"] |= backend.settings
    daemon = daemons(Installed, config, METRICS_ON_A_FREE_PORT)

    request = otlp.data("workloads/service.otlp")
    assert daemon.send(request, transport, gzipped=True).ok
    arrived = backend.wait_for_accepted()
    before = next(profile for profile in otlp.read(request) if profile.type == "cpu/nanoseconds")
    assert otlp.totals(arrived) == {"cpu/nanoseconds": 9_680_000_000}
    assert otlp.folded(arrived) == otlp.folded(otlp.build(before))
    assert len(otlp.read(arrived)[0].samples) < len(before.samples)
    assert b"user_id" in request and b"user_id" not in arrived


def test_it_has_its_manual_and_examples(prefix):
    program, docs = prefix / "bin/profcol", prefix / "share/doc/profcol"
    assert len(list(prefix.glob("share/man/man1/profcol.1*"))) == 1
    assert (docs / "docs/reference.md").read_text() == sh(program, "reference")
    for config in ("examples/sidecar.yaml", "deploy/config.yaml"):
        sh(program, "validate", "--config", docs / config)


def test_each_unit_starts_its_own_program(installed):
    for prefix, program in ("prefix", installed / "prefix/bin/profcol"), ("package/usr", "/usr/bin/profcol"):
        unit = (installed / prefix / "lib/systemd/system/profcol.service").read_text()
        assert f"\nExecStart={program} --config /etc/profcol/config.yaml\n" in unit


def test_the_package_has_a_valid_conffile(installed):
    package = installed / "package"
    assert (package / "DEBIAN/conffiles").read_text() == "/etc/profcol/config.yaml\n"
    sh(package / "usr/bin/profcol", "validate", "--config", package / "etc/profcol/config.yaml")


def test_the_package_is_stripped_and_depends_on_every_library_that_it_links(installed):
    depends = set(re.findall(r"(?:^|, )([^\s,]+)", sh("dpkg-deb", "--field", installed / "profcol.deb", "Depends")))
    headers = sh("objdump", "--private-headers", "--section-headers", installed / "package/usr/bin/profcol")
    libraries = re.findall(r"NEEDED +(\S+)", headers)
    assert "libuv.so.1" in libraries
    for name in libraries:
        assert depends & {line.partition(":")[0] for line in sh("dpkg", "--search", f"*/{name}").splitlines()}, name
    assert ".debug_info" not in headers
