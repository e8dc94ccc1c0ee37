"""The file, debug and nop exporters."""

import json
import os
import resource
import socket
import stat

import pytest

import otlp
from backends import DECOMPRESS
from daemon import run, wait_until
from otlp import Location, Mapping, Profile, Sample


@pytest.fixture
def report(pipeline, tmp_path):
    """The lines of the collapsed report of some requests, as a dict."""

    def write(*requests, **settings):
        daemon = pipeline({"file": {"path": "report", "format": "collapsed", **settings}})
        for request in requests:
            assert daemon.send(request).ok
        daemon.stop()
        lines = [line.rpartition(" ") for line in (tmp_path / "report").read_text().splitlines()]
        assert len({stack for stack, _, _ in lines}) == len(lines)
        return {stack: int(value) for stack, _, value in lines}

    return write


@pytest.mark.parametrize("append", [False, True])
def test_records_are_the_requests_behind_their_lengths(pipeline, tmp_path, append):
    first, second = otlp.data("workloads/heap.otlp"), otlp.build({"main": 1})
    for request in (first, second):
        daemon = pipeline({"file": {"path": "out", "format": "proto", "append": append}})
        assert daemon.send(request, gzipped=True).ok
        daemon.stop()
    assert otlp.records((tmp_path / "out").read_bytes()) == ([first, second] if append else [second])


def test_each_record_is_compressed_on_its_own_at_the_level_asked_for(pipeline, tmp_path):
    request = otlp.data("workloads/heap.otlp")
    for level in (1, 11):
        settings = {"format": "proto", "compression": "zstd", "compression_params": {"level": level}}
        daemon = pipeline({"file": {"path": "out", "append": True, **settings}})
        assert daemon.send(request).ok
        daemon.stop()
    loose, tight = otlp.records((tmp_path / "out").read_bytes())
    assert DECOMPRESS["zstd"](loose) == DECOMPRESS["zstd"](tight) == request
    assert len(tight) < len(loose)


def json_lines(path):
    content = path.read_bytes()
    assert content.endswith(b"\n")
    return [json.loads(line) for line in content.decode("utf-8-sig").split("\n")[:-1]]


def test_json_is_the_default_and_has_a_line_for_each_request(pipeline, tmp_path):
    daemon = pipeline("file: {path: lines}\nfile/packed: {path: packed, compression: zstd}")
    indented = json.dumps(json.loads(otlp.data("revisions/tour-1.10.json")), indent=2)
    assert daemon.send(otlp.build({"main;two\nlines": 7})).ok
    assert daemon.send_http(f"\n{indented}\r\n".encode(), {"Content-Type": "application/json"}).ok
    first, second = json_lines(tmp_path / "lines")
    assert "two\nlines" in first["dictionary"]["stringTable"]
    assert first["resourceProfiles"][0]["scopeProfiles"][0]["profiles"][0]["samples"][0]["values"] == ["7"]
    packed = [DECOMPRESS["zstd"](record) for record in otlp.records((tmp_path / "packed").read_bytes())]
    assert [(each[:1], json.loads(each)) for each in packed] == [(b"{", first), (b"{", second)]


def test_records_are_in_the_revision_asked_for(pipeline, tmp_path):
    daemon = pipeline("file: {path: out, revision: '1.3'}")
    assert daemon.send(otlp.build({"main": 7})).ok
    (request,) = json_lines(tmp_path / "out")
    (container,) = request["resourceProfiles"][0]["scopeProfiles"][0]["profiles"]
    assert container["profile"]["sample"][0]["value"] == ["7"]


@pytest.mark.parametrize(
    ("before", "kept"),
    [
        (b'{"a": 1}\n', [{"a": 1}]),
        (b'\xef\xbb\xbf{"a": 1}\r\n{"b": "{"}', [{"a": 1}, {"b": "{"}]),
        (b'{"a": 1}\n{"b": {}, "c": "\\"}', [{"a": 1}]),
        (b'{"a": 1}\n\0\0\0', [{"a": 1}]),
        (b'{"a": "' + b"x" * 50_000, []),
    ],
    ids=["whole", "no line end", "torn", "hole", "only torn"],
)
def test_appending_mends_the_last_line(pipeline, tmp_path, before, kept):
    (tmp_path / "out").write_bytes(before)
    daemon = pipeline("file: {path: out, append: true}")
    assert daemon.send(otlp.build({"main": 1})).ok
    *old, new = json_lines(tmp_path / "out")
    assert (old, "resourceProfiles" in new) == (kept, True)
    daemon.stop()
    assert ("Cut an unfinished last line" in daemon.log) == (not before.endswith((b"}\n", b'{"}')))


def refusal_to_append(folder, settings):
    before = (folder / "out").read_bytes()
    exporter = json.dumps({"path": "out", "append": True} | settings)
    result = run(f"--set=exporters.file={exporter}", "--set=service.pipelines.profiles.exporters=[file]", cwd=folder)
    assert (folder / "out").read_bytes() == before
    return result.stderr


LAYOUTS = {
    "JSON lines": {},
    "proto records": {"format": "proto"},
    "compressed JSON records": {"compression": "zstd"},
    "compressed proto records": {"format": "proto", "compression": "zstd"},
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_file_is_appended_to_only_in_its_own_layout(pipeline, tmp_path, layout):
    for _ in range(2):
        daemon = pipeline({"file": {"path": "out", "append": True} | LAYOUTS[layout]})
        assert daemon.send(otlp.data("workloads/service.otlp")).ok
        daemon.stop()
    for other in LAYOUTS.keys() - {layout}:
        assert f"cannot append to out: it holds {layout}, and not {other}" in refusal_to_append(
            tmp_path, LAYOUTS[other]
        )


@pytest.mark.parametrize(
    ("content", "error"),
    [
        (b'{\n  "a": 1\n}', "it is not JSON lines"),
        (b"main;work 7\n", "it is not JSON lines"),
        (b"\0\0\0{torn", "it is not JSON lines"),
        (b"{}\nnotes", "it has no JSON at byte 3"),
    ],
)
def test_lines_are_not_appended_to_something_else(tmp_path, content, error):
    (tmp_path / "out").write_bytes(content)
    assert error in refusal_to_append(tmp_path, {})


@pytest.mark.parametrize("format", ["proto", "json"])
def test_a_record_that_does_not_fit_is_refused_and_leaves_the_file_whole(pipeline, tmp_path, format):
    daemon = pipeline({"file": {"path": "out", "format": format}})
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (10_000, 10_000))
    small = otlp.build({"main": 1})
    assert daemon.send(small).ok
    record = (tmp_path / "out").read_bytes()
    assert [daemon.send(each).status for each in (otlp.data("workloads/heap.otlp"), small)] == [503, 200]
    assert (tmp_path / "out").read_bytes() == 2 * record


def test_folders_are_made_only_when_asked_for(pipeline, tmp_path):
    result = run(
        "--set=exporters.file={path: a/b/out, format: proto}",
        "--set=service.pipelines.profiles.exporters=[file]",
        cwd=tmp_path,
    )
    assert "exporter file: cannot open a/b/out: No such file or directory" in result.stderr
    pipeline("file: {path: a/b/out, format: proto, create_directory: true, directory_permissions: '0700'}")
    assert stat.S_IMODE((tmp_path / "a/b").stat().st_mode) == 0o700


def test_a_daemon_that_cannot_start_leaves_the_file_alone(tmp_path):
    (tmp_path / "out").write_text("kept")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        config = f"""yaml:
            receivers: {{otlp: {{protocols: {{http: {{endpoint: "127.0.0.1:{taken.getsockname()[1]}"}}}}}}}}
            exporters: {{file: {{path: out, format: collapsed}}}}
            service: {{pipelines: {{profiles: {{receivers: [otlp], exporters: [file]}}}}}}
        """
        assert run("--config", config, cwd=tmp_path).returncode == 1
    assert (tmp_path / "out").read_text() == "kept"


def test_a_report_follows_the_data_and_is_replaced_whole(pipeline, tmp_path):
    (tmp_path / "link").symlink_to("report")
    daemon = pipeline("file: {path: link, format: collapsed, flush_interval: 10ms}")
    assert daemon.send(otlp.build({"main;b": 1, "main;a": 2, "": 3, "main;none": 0})).ok
    wait_until(lambda: (tmp_path / "report").read_text() == " 3\nmain;a 2\nmain;b 1\n")
    with (tmp_path / "report").open() as earlier:
        assert daemon.send(otlp.build({"main;b": 10})).ok
        wait_until(lambda: (tmp_path / "report").read_text() == " 3\nmain;a 2\nmain;b 11\n")
        assert earlier.read().endswith("main;b 1\n")
    assert sorted(os.listdir(tmp_path)) == ["config-0.yaml", "link", "report"]
    assert (tmp_path / "link").is_symlink()


@pytest.mark.parametrize(
    ("names", "metric", "total"),
    [
        (["service"], None, 9_680_000_000),
        (["service"], "cpu", 9_680_000_000),
        (["service"], "samples/count", 968),
        (["host"], None, 84_000),
        (["host"], "cpu_time", 84_000 * 50_000_000),
        (["heap", "service", "host", "service"], None, 2 * 9_680_000_000 + 84_000 * 50_000_000),
        (["heap"], None, 2_099_167),
        (["heap", "service"], "allocation_bytes", 138_134_791),
        (["heap"], "*_space", 138_134_791),
        (["heap"], "heap", 8_328_566),
        (["heap"], "wall", 0),
    ],
)
def test_a_report_shows_one_quantity(report, names, metric, total):
    assert sum(report(*(otlp.data(f"workloads/{name}.otlp") for name in names), metric=metric).values()) == total


def test_a_report_has_the_stacks_of_its_input(report):
    request = otlp.data("producers/ap45-javac-cpu.otlp")
    assert report(request) == otlp.folded(request)


def test_a_recordings_default_type_is_the_reports(report):
    scope = {"pprof.scope.default_sample_type": "b"}
    columns = [
        Profile({"main": value}, name, scope_attributes=scope) for name, value in [("cpu/ns", 1), ("b/count", 2)]
    ]
    assert report(otlp.build(*columns)) == {"main": 2}


def test_units_and_counts_are_brought_to_one_scale(report):
    both = [Profile({"a": 1}, "sample/count", "wall/us", 5), Profile({"a": 5}, "wall/microseconds", "wall/us", 5)]
    counts = Profile({"b": 2}, "sample/count", "wall/us", 5, time=1)
    assert report(otlp.build(*both), otlp.build(counts), metric="wall") == {"a": 5000, "b": 10_000}


def test_of_snapshots_the_latest_of_each_resource_counts(report):
    def heap(stacks, time, service="shop"):
        return otlp.build(
            Profile(stacks, "inuse_space/bytes", "space/bytes", time=time, resource={"service.name": service})
        )

    requests = (
        heap({"a": 1, "old": 1}, 1),
        heap({"a": 10}, 3),
        heap({"late": 1}, 2),
        heap({"a": 100}, 3),
        heap({"a": 1000}, 1, "pay"),
    )
    assert report(*requests) == {"a": 1110}


def test_a_snapshot_replaces_an_earlier_one_whatever_their_attributes(report):
    heaps = [Profile({"a": 100}, "inuse_space/bytes", time=time, attributes={"n": time}) for time in (1, 2, 3)]
    assert report(*map(otlp.build, heaps)) == {"a": 100}


@pytest.mark.parametrize(("metric", "expected"), [(None, {"cpu": 10}), ("samples/count", {"wall": 1})])
def test_kinds_are_never_added(report, metric, expected):
    profiles = [Profile({kind: 1}, period_type=f"{kind}/ns", period=10) for kind in ("wall", "cpu")]
    assert report(otlp.build(*profiles), metric=metric) == expected


def test_counts_that_cannot_become_cpu_time_are_shown_as_counts(report):
    assert report(otlp.build(Profile({"a": 5}, "ctimer/count", "/", 0), Profile({"b": 1}, "locks/count"))) == {"a": 5}


@pytest.mark.parametrize(
    ("metric", "warning"), [("wall", "the report is empty"), ("cpu_time", "leaves out ctimer/count")]
)
def test_what_a_report_lacks_is_logged(pipeline, metric, warning):
    daemon = pipeline({"file": {"path": "report", "format": "collapsed", "metric": metric, "flush_interval": "1ms"}})
    assert daemon.send(otlp.build(Profile({"a": 5}, "ctimer/count", "/", 0))).ok
    daemon.wait_for_log(warning)


def test_a_report_may_be_larger_than_the_memory_budget_but_not_boundless(pipeline, tmp_path):
    daemon = pipeline("file: {path: report, format: collapsed}", "memory_limiter: {limit_mib: 8}")
    name = "n" * 9999
    assert daemon.send(otlp.build(Profile([Sample([name] * 1000, (7,))]))).ok
    assert daemon.send(otlp.build(Profile([Sample([name * 20] * 6000, (7,))]))).status == 413
    daemon.stop()
    assert (tmp_path / "report").read_text() == ";".join([name] * 1000) + " 7\n"


def test_while_a_report_cannot_be_written_requests_are_refused_and_nothing_is_lost(pipeline, tmp_path):
    daemon = pipeline("file: {path: folder/report, format: collapsed, create_directory: true, flush_interval: 0}")
    (tmp_path / "folder").rename(tmp_path / "away")
    assert daemon.send(otlp.build({"a": 1})).ok
    daemon.wait_for_log("Writing the report failed")
    assert daemon.send(otlp.build({"b": 1})).status == 503
    (tmp_path / "away/report").chmod(0o640)
    (tmp_path / "away").rename(tmp_path / "folder")
    wait_until(lambda: daemon.send(otlp.build({"b": 1})).ok)
    daemon.stop()
    assert (tmp_path / "folder/report").read_text() == "a 1\nb 1\n"
    assert stat.S_IMODE((tmp_path / "folder/report").stat().st_mode) == 0o640


@pytest.mark.parametrize(
    ("first", "second", "error"),
    [
        ("{path: out, format: proto}", "{path: ./out, format: collapsed}", "another exporter is writing to ./out"),
        ("{path: a, format: proto}", "{path: out, format: proto, append: true}", "no whole record at byte 5"),
        ("{path: a, format: proto}", "{path: /dev/null, format: collapsed}", "needs a regular file"),
    ],
)
def test_a_file_that_would_lose_data_is_an_error_at_start(tmp_path, first, second, error):
    (tmp_path / "out").write_bytes(torn := b"\0\0\0\1a\0\0\0\2b")
    exporters = f"--set=exporters={{file/1: {first}, file/2: {second}}}"
    assert error in run(exporters, "--set=service.pipelines.profiles.exporters=[file/1, file/2]", cwd=tmp_path).stderr
    assert (tmp_path / "out").read_bytes() == torn


def test_sums_saturate(report):
    assert report(*[otlp.build({"up": 2**62, "down": -(2**62)})] * 3) == {"up": 2**63 - 1, "down": -(2**63)}


def test_names_stay_text_in_a_report(report):
    assert report(otlp.data("cases/markup.otlp")) == {
        "main;</script><script>alert(1)</script>": 1,
        "main;f([u8: 4])": 2,
        "main;a_b_c": 3,
        "main;thread 12": 4,
    }


@pytest.mark.parametrize(
    ("stack", "line"),
    [
        ("main;thread 12", "main;thread_12"),
        ("#main;#f\u2028\x85", "_main;#f__"),
        ([Location((), 0x2234, Mapping("/lib/libc.so.6", 0x2000, 0x3000, 0x1000))], "libc.so.6+0x1234"),
        ([Location((), 0x10), Location()], "0x10;<unknown>"),
    ],
)
def test_a_line_cannot_be_misread(report, stack, line):
    assert report(otlp.build(Profile([Sample(stack, (1,))]))) == {line: 1}


def test_bad_utf8_is_replaced_in_every_output(pipeline, tmp_path):
    daemon = pipeline("""
        debug: {verbosity: detailed}
        file/records: {path: records, format: proto}
        file/report: {path: report, format: collapsed}
    """)
    assert daemon.send(otlp.data("cases/bad-utf8.otlp")).ok
    daemon.stop()
    assert otlp.folded(*otlp.records((tmp_path / "records").read_bytes())) == {"main;\ufffd\ufffd": 4}
    assert (tmp_path / "report").read_text() == "main;\ufffd\ufffd 4\n"
    assert "        \ufffd\ufffd" in daemon.log


@pytest.mark.parametrize(("verbosity", "parts"), [("basic", 1), ("normal", 3), ("detailed", 5)])
def test_debug_says_more_at_each_level(pipeline, verbosity, parts):
    daemon = pipeline({"debug": {"verbosity": verbosity}, "nop": None})
    stack = ["main", Location((otlp.Line("serve", "s.go", 7), otlp.Line("parse")))]
    sample = Sample(stack, (), (1, 2), {"thread.name": "a"}, (b"\1" * 16, b"\2" * 8))
    assert daemon.send(otlp.build(Profile([sample], id=b"\xab" * 16))).ok
    daemon.stop()
    expected = [
        '"resource profiles": 1, "sample records": 1',
        "\nResourceProfiles #0 service.name=shop\n  ScopeProfiles #0\n",
        f"{'ab' * 16} samples=1 type=samples/count total=2",
        f"Sample value=2 timestamps=2 trace_id={'01' * 16} span_id={'02' * 8} thread.name=a\n",
        "\n        main\n        serve s.go:7\n        parse",
    ]
    assert [part for part in expected if part in daemon.log] == expected[:parts]


def test_names_stay_text_in_the_log(pipeline):
    daemon = pipeline("debug: {verbosity: detailed}", service="telemetry: {logs: {encoding: json}}")
    assert daemon.send(otlp.data("cases/markup.otlp")).ok
    daemon.stop()
    entries = [json.loads(line) for line in daemon.log.splitlines()]
    (entry,) = (each for each in entries if each.get("sample records") == 4)
    assert r"        a\u0000b\nc" in entry["msg"].splitlines()


def test_debug_can_skip_requests(pipeline):
    daemon = pipeline("debug: {sampling_initial: 0, sampling_thereafter: 0}\ndebug/all: {sending_queue: }")
    for _ in range(5):
        assert daemon.send(otlp.build({"main": 1})).ok
    daemon.stop()
    assert (daemon.log.count('"debug"'), daemon.log.count('"debug/all"')) == (0, 5)
