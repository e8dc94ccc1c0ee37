"""libpprofile as its users get it: installed, found by pkg-config and by CMake, and linked into the example."""

import json
import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest

import otlp
from daemon import BINARY

EXAMPLE = otlp.ROOT / "examples/filter_profile.c"
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]

# scripts/test leaves the binary in its build folder, and scripts/build beside it.
BUILD = Path(BINARY).parent
BUILD = BUILD if (BUILD / "CMakeCache.txt").exists() else BUILD / "release"


def sh(*command, **env):
    env = os.environ | {name: str(value) for name, value in env.items()}
    result = subprocess.run(list(map(str, command)), capture_output=True, env=env, timeout=600)
    assert result.returncode == 0, (result.stdout + result.stderr).decode(errors="replace")
    return result.stdout


def setting(name):
    return re.search(rf"^{name}:\w+=(.*)$", (BUILD / "CMakeCache.txt").read_text(), re.MULTILINE)[1]


def sanitizers():
    if setting("PROFCOL_SANITIZE_THREADS") == "ON":
        return ["-fsanitize=thread"]
    return ["-fsanitize=address,undefined", "-no-pie"] if setting("PROFCOL_SANITIZE") == "ON" else []


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """Staged as a packager would, and then moved, so that no path from the installation can be relied on."""
    stage = tmp_path_factory.mktemp("library")
    sh("cmake", "--install", BUILD, "--prefix", "/opt/pprofile", DESTDIR=stage)
    return (stage / "opt/pprofile").rename(stage / "moved here")


@pytest.fixture(scope="module")
def lib(prefix):
    return prefix / setting("CMAKE_INSTALL_LIBDIR")


def pkg_config(lib, *options):
    return shlex.split(sh("pkg-config", *options, "pprofile", PKG_CONFIG_PATH=lib / "pkgconfig").decode())


def dynamic(path, tag):
    return set(re.findall(rf"\({tag}\).*\[(.*)\]", sh("readelf", "--dynamic", path, LC_ALL="C").decode()))


def assert_is_the_filtered_profile(request):
    (profile,) = otlp.read(request)
    assert (profile.resource, profile.type) == ({"service.name": "shop"}, "cpu/nanoseconds")
    assert [(sample.names, sample.total, sample.attributes) for sample in profile.samples] == [
        ("main;serve;parse", 70_000_000, {"thread.name": "worker"}),
        ("main;serve;render", 30_000_000, {"thread.name": "worker"}),
    ]
    assert b"sweep" not in request
    otlp.assert_compact(request)


def test_the_example_builds_with_pkg_config(lib, tmp_path):
    program = tmp_path / "example"
    sh("cc", "-std=c99", *STRICT, *sanitizers(), EXAMPLE, *pkg_config(lib, "--cflags", "--libs"), "-o", program)
    assert "libpprofile.so.0" in dynamic(program, "NEEDED")
    assert_is_the_filtered_profile(sh(program, LD_LIBRARY_PATH=lib))

    as_json = json.loads(sh(program, "--json", LD_LIBRARY_PATH=lib))
    samples = as_json["resourceProfiles"][0]["scopeProfiles"][0]["profiles"][0]["samples"]
    assert [sample["values"] for sample in samples] == [["70000000"], ["30000000"]]


def test_the_example_links_statically_with_pkg_config(lib, tmp_path):
    program = tmp_path / "example"
    flags = pkg_config(lib, "--cflags", "--libs", "--static")
    flags[flags.index("-lpprofile")] = "-l:libpprofile.a"
    sh("cc", *sanitizers(), EXAMPLE, *flags, "-o", program)
    assert_is_the_filtered_profile(sh(program))


def test_the_example_builds_with_the_cmake_package(prefix, lib, tmp_path):
    (version,) = pkg_config(lib, "--modversion")
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.16)
        project(example C)
        find_package(pprofile 99 QUIET)
        if(pprofile_FOUND)
          message(FATAL_ERROR "the version is not checked")
        endif()
        find_package(pprofile {version} REQUIRED)
        foreach(target pprofile pprofile_static)
          add_executable(with_${{target}} "{EXAMPLE}")
          target_link_libraries(with_${{target}} pprofile::${{target}})
        endforeach()
    """)
    build = tmp_path / "build"
    flags = f"-DCMAKE_C_FLAGS={' '.join(sanitizers())}"
    sh("cmake", "-S", tmp_path, "-B", build, "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}", flags)
    sh("cmake", "--build", build)
    assert_is_the_filtered_profile(sh(build / "with_pprofile"))
    assert_is_the_filtered_profile(sh(build / "with_pprofile_static"))
    assert "libpprofile.so.0" not in dynamic(build / "with_pprofile_static", "NEEDED")


def test_the_tour_in_the_manual_compiles_and_runs(lib, tmp_path):
    source, program = tmp_path / "tour.c", tmp_path / "tour"
    source.write_text("".join(re.findall(r"```c\n(.*?)```", (otlp.ROOT / "docs/library.md").read_text(), re.DOTALL)))
    sh("cc", "-std=c99", *STRICT, *sanitizers(), source, *pkg_config(lib, "--cflags", "--libs"), "-o", program)
    assert b'"parse"' in sh(program, LD_LIBRARY_PATH=lib)


def test_only_what_the_header_declares_is_exported(prefix, lib):
    code = re.sub(r"/\*.*?\*/|^typedef .*?;", "", (prefix / "include/pprofile.h").read_text(), flags=re.S | re.M)
    declared = set(re.findall(r"\b(pprofile_\w+)\(", code))
    assert "pprofile_marshal" in declared
    for option, name in [("--dynamic", "libpprofile.so"), ("--extern-only", "libpprofile.a")]:
        symbols = sh("nm", option, "--defined-only", lib / name).decode()
        assert set(re.findall(r"^\w+ \w (\S+)$", symbols, re.MULTILINE)) == declared


def test_it_needs_few_libraries(lib):
    assert dynamic(lib / "libpprofile.so", "SONAME") == {"libpprofile.so.0"}
    needed = {name.partition(".so")[0] for name in dynamic(lib / "libpprofile.so", "NEEDED")}
    needed = {name for name in needed if not name.startswith(("ld-linux", "libasan", "libtsan", "libubsan"))}
    assert needed - {"libm"} == {"libc", "libprotobuf-c"}


@pytest.mark.parametrize(("compiler", "standard"), [("cc", "c99"), ("cc", "c17"), ("c++", "c++11"), ("c++", "c++20")])
def test_the_one_header_stands_alone(prefix, lib, tmp_path, compiler, standard):
    assert [path.name for path in (prefix / "include").iterdir()] == ["pprofile.h"]
    source, program = tmp_path / ("main.c" if compiler == "cc" else "main.cc"), tmp_path / "main"
    source.write_text("""
        #include <pprofile.h>
        #include <pprofile.h>
        int main(void) { return pprofile_root().depth == 0 && pprofile_text_of(PPROFILE_KEY_COMMENT).size ? 0 : 1; }
    """)
    flags = pkg_config(lib, "--cflags", "--libs")
    sh(compiler, f"-std={standard}", *STRICT, "-Wshadow", *sanitizers(), source, *flags, "-o", program)
    sh(program, LD_LIBRARY_PATH=lib)


def test_profcol_is_installed_with_it(prefix, lib):
    assert pkg_config(lib, "--modversion")[0] in sh(prefix / "bin/profcol", "--version").decode()


def test_it_builds_without_the_daemons_dependencies(tmp_path):
    packages, build = tmp_path / "packages", tmp_path / "build"
    packages.mkdir()
    for name in ["libprotobuf-c", "libxxhash"]:
        folder = Path(sh("pkg-config", "--variable=pcfiledir", name).decode().strip())
        (packages / f"{name}.pc").symlink_to(folder / f"{name}.pc")
    options = ["-G", "Ninja", "-DPROFCOL_DAEMON=OFF", "-DCMAKE_BUILD_TYPE=Debug"]
    sh("cmake", "-S", otlp.ROOT, "-B", build, *options, PKG_CONFIG_LIBDIR=packages, PKG_CONFIG_PATH="")
    sh("cmake", "--build", build)
    sh("cmake", "--install", build, "--prefix", tmp_path / "prefix")
    assert {path.name for path in (tmp_path / "prefix").iterdir()} == {"include", setting("CMAKE_INSTALL_LIBDIR")}

    headers = sh("ninja", "-C", build, "-t", "deps").decode()
    assert "protobuf-c.h" in headers
    assert not re.search(r"/(uv|grpc|curl|microhttpd|openssl|pcre2|zlib|zstd|lz4frame|isa-l|yaml|yajl)(/|\.h)", headers)
    assert "GRPC" not in (build / "CMakeCache.txt").read_text()
