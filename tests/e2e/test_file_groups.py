"""The file exporter's group_by."""

import os
import random
import resource
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

import otlp
from commands import succeed
from daemon import wait_until
from exported import BY_KEY, REPORTS, files, grouped, total
from otlp import Profile, Sample


def test_a_group_has_only_its_own_resources_and_strings(exporter, out):
    def profile(key, scope):
        sample = Sample(f"main;{key}_work", (7,), attributes={f"{key}_label": f"{key}_value"})
        return Profile([sample], resource={"key": key}, scope=(scope, ""))

    profiles = [profile("alpha", "1"), profile("beta", "1"), profile("alpha", "2")]
    daemon = exporter("new/*/data", "proto", group_by=BY_KEY)
    assert daemon.send(otlp.build(*profiles)).ok
    for key, other, own in [("alpha", b"beta", profiles[::2]), ("beta", b"alpha", profiles[1:2])]:
        (record,) = otlp.records((out / "new" / key / "data").read_bytes())
        otlp.assert_compact(record)
        assert otlp.read(record) == otlp.read(otlp.build(*own))
        assert other not in record


@pytest.mark.parametrize("format", REPORTS)
def test_each_group_has_a_report_of_its_own(exporter, out, format):
    pairs = [("alpha", {"main;first": 3}), ("beta", {"main;second": 4})]
    daemon = exporter("*", format, group_by=BY_KEY | {"max_open_files": 1})
    assert daemon.send(grouped(*pairs)).ok
    daemon.stop()
    for pair in pairs:
        assert (out / pair[0]).read_bytes() == succeed("convert", "-", "-o", "-", "--to", format, stdin=grouped(pair))


def test_the_groups_of_a_real_host_add_up_to_it(exporter, out):
    host = otlp.data("workloads/host.otlp")
    daemon = exporter("*", "proto", group_by={"enabled": True, "resource_attribute": "process.pid"})
    assert daemon.send(host).ok
    assert len(files(out)) == 120
    assert total(out.iterdir(), "proto") == otlp.folded(host)


NAMES = [
    ("shop", "shop"),
    ("eu/shop", "eu/shop"),
    ("eu//shop", "eu%2F%2Fshop"),
    ("eu/", "eu%2F"),
    ("eu/.a", "eu/%2Ea"),
    ("shop.x/b", "shop.x%2Fb"),
    ("..", "%2E."),
    ("../up", "%2E.%2Fup"),
    ("a/../../up", "a%2F%2E.%2F%2E.%2Fup"),
    ("/shop", "%2Fshop"),
    ("%2Fshop", "%252Fshop"),
    ("a\0b\n\x7f\u2028é", "a%00b%0A%7F%E2%80%A8é"),
    ("shop-2022-09-14T05-02-14.173", "shop-2022-09-14T05-02-14%2E173"),
    ("", "%empty"),
    (None, "%none"),
    ("%none", "%25none"),
    ("42", "42"),
    (42, "%int=42"),
    (True, "%bool=true"),
    (b"\x42", "%bytes=42"),
    (["a"], '%array=["a"]'),
]


@pytest.mark.parametrize("format", ["proto", "collapsed"])
def test_every_value_gets_a_file_of_its_own_in_the_folder(exporter, out, format):
    daemon = exporter("in/*.x", format, group_by=BY_KEY)
    assert daemon.send(grouped(*((value, {f"f{i}": 1}) for i, (value, _) in enumerate(NAMES)))).ok
    daemon.stop()
    found = {name: total([out / name], format) for name in files(out)}
    assert found == {f"in/{name}.x": {f"f{i}": 1} for i, (_, name) in enumerate(NAMES)}


@pytest.mark.parametrize("path", ["*", "*.x", ".*.tmp", "*/a.x", "a*/a"])
def test_random_values_never_meet(exporter, out, path):
    pieces = ["a", "a", ".", "/", "/", ".x", ".tmp", "%", "\0", "é" * 60, "-2022-09-14T05-02-14.173"]
    chance = random.Random(path)
    values = {"".join(chance.choices(pieces, k=chance.randint(1, 5))) for _ in range(500)}
    daemon = exporter(f"in/{path}", "collapsed", window="1h", rotation={"max_backups": 1}, group_by=BY_KEY)
    assert daemon.send(grouped(*((value, {f"f{i}": 1}) for i, value in enumerate(sorted(values))))).ok
    daemon.stop()
    assert os.listdir(out) == ["in"]
    assert all(name.isprintable() for name in files(out))
    assert sorted((out / name).read_text() for name in files(out)) == sorted(f"f{i} 1\n" for i in range(len(values)))


def test_resources_without_the_attribute_are_kept_with_a_warning(exporter, out):
    daemon = exporter("*", "proto", group_by={"enabled": True})
    assert daemon.send(otlp.build({"main": 1})).ok
    daemon.wait_for_log("Resources without fileexporter.path_segment go to out/%none")
    assert total([out / "%none"], "proto") == {"main": 1}


@pytest.mark.parametrize("format", ["proto", "collapsed"])
@pytest.mark.parametrize("obstacle", ["link to a file", "link to a folder", "pipe"])
def test_a_request_that_one_group_refuses_counts_once_when_it_is_retried(exporter, out, format, obstacle):
    (outside := out.with_name("outside")).mkdir()
    (outside / "data").write_text("kept")
    blocked = out / "c" if obstacle == "link to a folder" else out / "c/data"
    blocked.parent.mkdir(exist_ok=True)
    if obstacle == "pipe":
        os.mkfifo(blocked)
    else:
        blocked.symlink_to(outside if obstacle == "link to a folder" else outside / "data")
    daemon = exporter("*/data", format, group_by=BY_KEY | {"max_open_files": 1})
    request = grouped(*((key, {key: 1}) for key in "abc"))
    reply = daemon.send(request)
    assert reply.status == 503
    assert ("needs a regular file" if obstacle == "pipe" else "is a symbolic link") in reply.message
    assert daemon.send(grouped(("a", {"a": 10}))).ok
    blocked.unlink()
    assert daemon.send(request).ok
    daemon.stop()
    assert total(out.glob("*/data"), format) == {"a": 11, "b": 1, "c": 1}
    assert (files(outside), (outside / "data").read_text()) == (["data"], "kept")


def test_a_broken_report_refuses_only_the_requests_with_its_group(exporter, out):
    daemon = exporter("*", "collapsed", group_by=BY_KEY, flush_interval=0)
    assert daemon.send(grouped(("a", {"a": 1}))).ok
    wait_until((out / "a").read_text)
    (out / "a").unlink()
    (out / "a").mkdir()
    assert daemon.send(grouped(("a", {"a": 1}))).ok
    daemon.wait_for_log("Writing the report failed")
    reply = daemon.send(grouped(("b", {"b": 10}), ("a", {"a": 10})))
    assert (reply.status, "cannot open out/a" in reply.message) == (503, True)
    assert daemon.send(grouped(("b", {"b": 1}))).ok
    wait_until((out / "b").read_text)
    (out / "a").rmdir()
    daemon.wait_for_log("out/a is written again")
    assert daemon.send(grouped(("a", {"a": 1}))).ok
    daemon.stop()
    assert total(out.iterdir()) == {"a": 3, "b": 1}


@pytest.mark.parametrize(
    ("format", "settings"),
    [
        *((format, {}) for format in ["json", "proto", *REPORTS]),
        ("json", {"append": True}),
        ("json", {"rotation": None}),
        ("json", {"compression": "zstd"}),
        ("json", {"revision": "1.3"}),
        ("collapsed", {"compression": "zstd"}),
        ("collapsed", {"metric": "wall", "compression": "zstd"}),
        ("pprof", {"metric": "wall"}),
        ("text", {"window": "1h"}),
    ],
)
def test_a_group_takes_over_an_earlier_runs_file_but_nobody_elses(exporter, out, format, settings):
    foreign = {"package": b'{"name": 1}\n', "page": b"<!doctype html>\n", "picture": b"\x89PNG\r\n\x1a\n\0\0"}
    for name, content in foreign.items():
        (out / name).write_bytes(content)
    for _ in range(2):
        daemon = exporter("*", format, group_by=BY_KEY, **settings)
        assert daemon.send(grouped(("own", {"long" * 50_000: 1}))).ok
        for name in foreign:
            reply = daemon.send(grouped((name, {"main": 1})))
            assert (reply.status, f"out/{name} is not what this exporter writes" in reply.message) == (503, True)
        daemon.stop()
    assert {name: (out / name).read_bytes() for name in files(out) if not name.startswith("own")} == foreign


@pytest.mark.parametrize("stack", [[], ["{main}"], ['{"a"', "b"], ["#a"], ["a 1"]])
def test_a_groups_collapsed_file_is_known_again_however_it_starts(exporter, stack):
    for _ in range(2):
        daemon = exporter("*", "collapsed", group_by=BY_KEY)
        assert daemon.send(grouped(("a", [Sample(stack, (7,))]))).ok
        daemon.stop()


def test_a_full_disk_takes_back_the_records_of_every_group(exporter, out):
    daemon = exporter("*", "proto", group_by=BY_KEY)
    assert daemon.send(grouped(("a", {"a": 1}))).ok
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (10_000, 10_000))
    assert daemon.send(grouped(("a", {"a": 1}), ("b", {"b" * 20_000: 1}))).status == 503
    assert total(out.iterdir(), "proto") == {"a": 1}


@pytest.mark.parametrize(("settings", "count"), [({}, 3), ({"append": True}, 6), ({"rotation": None}, 6)])
def test_a_groups_file_is_emptied_once_in_a_run_at_most(exporter, out, settings, count):
    for _ in range(2):
        daemon = exporter("*", "proto", group_by=BY_KEY | {"max_open_files": 2}, **settings)
        for key in "abc" * 3:
            assert daemon.send(grouped((key, {key: 1}))).ok
        descriptors = [os.path.realpath(each) for each in os.scandir(f"/proc/{daemon.process.pid}/fd")]
        assert sum(path.startswith(f"{out}/") for path in descriptors) == 2
        daemon.stop()
    assert [total([out / key], "proto") for key in "abc"] == [{key: count} for key in "abc"]


def test_groups_beyond_max_reports_share_one(exporter, out):
    daemon = exporter("*", "collapsed", group_by=BY_KEY | {"max_reports": 2})
    for _ in range(2):
        assert daemon.send(grouped(*((key, {key: 1}) for key in "abcd"))).ok
    daemon.stop()
    assert {path.name: path.read_text() for path in out.iterdir()} == {
        "a": "a 2\n",
        "b": "b 2\n",
        "%overflow": "c 2\nd 2\n",
    }
    assert "the data for out/c goes to out/%overflow" in daemon.log


def test_a_request_with_too_many_groups_is_refused_whole(exporter, out):
    daemon = exporter("*", "proto", group_by=BY_KEY)
    reply = daemon.send(grouped(*((str(key), {"a": 1}) for key in range(10_001))))
    assert (reply.status, "more than 10000 groups" in reply.message, files(out)) == (413, True, [])


@pytest.mark.parametrize(
    ("format", "settings"),
    [("proto", {"rotation": {"max_megabytes": 1}}), ("collapsed", {"window": "15ms", "flush_interval": "3ms"})],
)
def test_totals_balance_for_each_group_under_concurrent_senders(exporter, out, format, settings):
    chance, sent, requests = random.Random(1), {key: Counter() for key in "abcde"}, []
    for _ in range(120):
        pairs = [(key, {f"{key}{chance.randrange(9)}": chance.randint(1, 99)}) for key in chance.sample("abcde", 3)]
        for key, stacks in pairs:
            sent[key].update(stacks)
        padding = {"padding": "x" * 40_000}
        requests.append(otlp.build(*(Profile(s, resource={"key": key}, attributes=padding) for key, s in pairs)))
    daemon = exporter("*.x", format, group_by=BY_KEY | {"max_open_files": 2}, **settings)
    with ThreadPoolExecutor(4) as senders:
        assert all(reply.ok for reply in senders.map(daemon.send, requests))
    daemon.stop()
    assert {key: total(out.glob(f"{key}*"), format) for key in sent} == sent
    assert len(files(out)) > len(sent)
