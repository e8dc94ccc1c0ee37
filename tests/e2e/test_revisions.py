"""Every revision in and out: detection, and what each field becomes in the others."""

import random
import re
from collections import Counter

import pytest

import otlp
import revisions
import signals
from daemon import INVALID
from otlp import Line, Location, Mapping, Profile, Sample, WithUnit
from revisions import ALL, meaning

JSON = {"Content-Type": "application/json"}
DIALECTS = [(revision, encoding) for revision in ALL for encoding in ("proto", "json")]


def receiver(revision):
    endpoint = {"endpoint": "127.0.0.1:0"}
    return {"otlp": {"revision": revision, "protocols": {"grpc": endpoint, "http": endpoint}}}


@pytest.fixture
def translating(pipeline, tmp_path):
    """A function from a request to what it becomes in each of the dialects, as (revision, encoding)."""

    def start(dialects=DIALECTS, **options):
        paths = {dialect: tmp_path / "-".join(dialect) for dialect in dialects}
        exporters = {
            f"file/{path.name}": {"path": str(path), "revision": revision, "format": encoding}
            for (revision, encoding), path in paths.items()
        }
        daemon = pipeline(exporters, **options)

        def translate(request):
            sizes = {dialect: path.stat().st_size for dialect, path in paths.items()}
            reply = daemon.send_http(request, JSON if request.startswith(b"{") else {})
            assert reply.ok, reply.message
            added = {dialect: path.read_bytes()[sizes[dialect] :] for dialect, path in paths.items()}
            return {dialect: new if dialect[1] == "json" else otlp.records(new)[0] for dialect, new in added.items()}

        translate.daemon = daemon
        return translate

    return start


@pytest.fixture
def into(translating):
    """into("1.3", request) is that request as protobuf of 1.3."""
    translate = translating([(revision, "proto") for revision in ALL])
    return lambda revision, request: translate(request)[revision, "proto"]


def totals(profiles):
    sums = Counter()
    for profile in profiles:
        sums[profile.type] += sum(sample.total for sample in profile.samples)
    return sums


def revision_in(name):
    return re.search(r"1\.\d+", name)[0]


def test_every_tour_becomes_every_dialect(translating):
    translate = translating()
    expected = meaning(otlp.read(otlp.data("revisions/tour-1.10.otlp")))
    tours = sorted((otlp.DATA / "revisions").glob("tour-*"))
    assert len(tours) == 16
    for tour in tours:
        assert meaning(revisions.read(tour.read_bytes(), revision_in(tour.name))) == expected
        for (revision, encoding), request in translate(tour.read_bytes()).items():
            assert meaning(revisions.read(request, revision)) == expected, (tour.name, revision, encoding)


@pytest.mark.parametrize(
    ("name", "revision", "total"),
    [(f"revisions/service-{each}.otlp", each, {"samples/count": 968, "cpu/nanoseconds": 9_680_000_000}) for each in ALL]
    + [
        ("producers/ap41-javac-cpu.otlp", "1.7", {"perf_events/count": 589, "perf_events/ns": 5_995_247_053}),
        ("producers/ap43-javac-cpu-threads.otlp", "1.9", {"perf_events/count": 574}),
    ],
)
def test_recorded_requests_become_every_dialect(translating, name, revision, total):
    profiles = revisions.read(otlp.data(name), revision)
    assert totals(profiles) == total
    expected = meaning(profiles)
    for (target, encoding), request in translating()(otlp.data(name)).items():
        assert meaning(revisions.read(request, target)) == expected, (target, encoding)


def test_each_revision_is_detected_logged_once_and_passed_on_as_it_came(pipeline, backends, transport):
    backend = backends(transport)
    exporters = {f"{backend.exporter}/{each}": backend.settings | {"revision": each} for each in ALL}
    daemon = pipeline(exporters)
    tours = {revision: otlp.data(f"revisions/tour-{revision}.otlp") for revision in ALL}
    for tour in [*tours.values()] * 2:
        assert daemon.send(tour, transport).ok
    daemon.stop()
    assert re.findall(r"First request in OTLP revision ([\d.]+)", daemon.log) == ALL
    assert "Requests by OTLP revision: " + ", ".join(f"2 in {each}" for each in ALL) in daemon.log
    assert "ambiguous" not in daemon.log
    assert [backend.bodies.count(tour) for tour in tours.values()] == [2] * 7
    old_paths = {each.path for each in backend.accepted if each.body == tours["1.3"]}
    assert old_paths == {otlp.GRPC_METHOD_1_3 if transport == "grpc" else otlp.HTTP_PATH}
    assert sum("v1experimental" in each.path for each in backend.accepted) == (14 if transport == "grpc" else 0)


def test_both_packages_and_both_paths_are_served(relay, backends):
    backend = backends("http")
    daemon = relay(backend)
    old = otlp.data("revisions/tour-1.3.otlp")
    assert daemon.send_grpc(old, method=otlp.GRPC_METHOD_1_3).ok
    assert daemon.send_http(old, path="/v1experimental/profiles").ok
    daemon.stop()
    assert [otlp.totals(body)["samples/count"] for body in backend.bodies] == [16, 16]
    otlp.assert_compact(backend.bodies[0])


def test_requests_that_share_field_numbers_are_told_apart(processing):
    process = processing(None)

    def only_sample(name):
        ((sample,),) = (profile.samples for profile in otlp.read(process(otlp.data(f"cases/{name}.otlp"))))
        return sample.total, len(sample.timestamps), sample.attributes

    assert only_sample("values-only-1.9") == (7, 0, {})
    assert only_sample("values-and-timestamps-1.9") == (1000, 2, {})
    assert only_sample("attributes-and-timestamps-1.10") == (3, 3, {"thread.name": "a"})
    process.daemon.stop()
    assert "Requests by OTLP revision: 2 in 1.9, 1 in 1.10\t" in process.daemon.log


# As 1.9, a value of 1 at one moment. As 1.10, an event with attribute 1.
AMBIGUOUS = revisions.write([Profile([Sample("main", (1,), (5,))], attributes={"region": "eu"})], "1.9")


@pytest.mark.parametrize(
    ("setting", "attributes", "is_counted"),
    [("auto", {"region": "eu"}, True), ("1.10", {"region": "eu"}, False), ("1.9", {}, False)],
)
def test_an_ambiguous_request_is_counted_unless_the_receiver_settles_it(translating, setting, attributes, is_counted):
    translate = translating([("1.10", "proto")], receivers=receiver(setting))
    for _ in range(2):
        (request,) = translate(AMBIGUOUS).values()
        assert otlp.read(request)[0].samples[0].attributes == attributes
    translate.daemon.stop()
    assert ("as OTLP 1.10, though it is also valid as 1.9" in translate.daemon.log) == is_counted
    assert ("2 of them ambiguous" in translate.daemon.log) == is_counted


def test_what_profcol_writes_is_never_ambiguous(translating, pipeline):
    written = translating(receivers=receiver("1.7"))(
        revisions.write([revisions.read(AMBIGUOUS, "1.10")[0]._replace(attributes={}, id=b"\1" * 16)], "1.7")
    )
    daemon = pipeline("nop:")
    for revision in ("1.8", "1.9", "1.10"):
        assert daemon.send(written[revision, "proto"]).ok
    daemon.stop()
    assert "Requests by OTLP revision: 1 in 1.8, 1 in 1.9, 1 in 1.10\t" in daemon.log


@pytest.mark.parametrize("revision", ALL)
def test_a_fixed_revision_refuses_the_others(pipeline, revision):
    daemon = pipeline("nop:", receivers=receiver(revision))
    for other in ALL:
        reply = daemon.send(otlp.data(f"revisions/tour-{other}.otlp"))
        if other == revision or (revision, other) == ("1.8", "1.9"):  # its ids happen to be valid comments
            assert reply.ok, (other, reply.message)
        else:
            assert (reply.status, f"not valid in OTLP {revision}" in reply.message) == (400, True), other
            assert ("shaped more like 1.3: " in reply.message) == (other == "1.3")


def test_revision_is_read_as_it_is_written(profcol, tmp_path):
    config = """
        receivers: {otlp: {revision: 1.10, protocols: {http: {endpoint: "127.0.0.1:0"}}}}
        exporters: {file: {path: out, format: proto, revision: 1.10}}
        service: {pipelines: {profiles: {receivers: [otlp], exporters: [file]}}}
    """
    request = otlp.build({"main": 1})
    assert profcol(config, "--set", "exporters.file.revision=1.10").send(request).ok
    assert otlp.records((tmp_path / "out").read_bytes()) == [request]


def spoil_last_sample(revision, **fields):
    request = revisions.unpack(otlp.data(f"revisions/tour-{revision}.otlp"), revision)
    head = revisions.profiles_in(request)[-1]
    head.get("profile", head)["sample"][-1] |= fields
    return revisions.pack(request, revision)


@pytest.mark.parametrize("revision", ALL)
def test_a_request_that_no_revision_reads_is_refused_under_the_closest(pipeline, revision):
    is_old = revisions.before(revision, "1.8")
    daemon = pipeline("nop:")
    for fields, reason in [
        ({"link_index": 90}, r"link(_index)? 90 is outside a table of \d"),
        ({"attribute_indices": [-1]}, r"attribute(s|_indices) -1 is outside"),
        ({"locations_length" if is_old else "stack_index": 90}, r"(locations_length|stack_index) 90 "),
        ({"value": [], "timestamps_unix_nano": []}, "neither values nor timestamps"),
        ({"value": [5, 6, 7]}, "has 3 values for "),
    ]:
        reply = daemon.send(spoil_last_sample(revision, **fields))
        place = (
            rf"as {revision}, the closest: resource_profiles\[1\]: scope_profiles\[0\]: profiles\[1\]: samples?\[\d\]"
        )
        assert reply.status == 400
        assert re.search(f"{place}: .*{reason}", reply.message), reply.message


def test_bad_profile_attributes_are_not_taken_for_a_field_of_another_revision(pipeline):
    daemon = pipeline("nop:")
    profile = Profile([Sample("main", (700,), attributes={"thread.id": 1})])
    for revision in ("1.5", "1.7", "1.8", "1.9", "1.10"):
        request = revisions.unpack(revisions.write([profile], revision), revision)
        revisions.profiles_in(request)[0]["attribute_indices"] = [90]
        reply = daemon.send(revisions.pack(request, revision))
        assert reply.status == 400
        assert re.search(f"as {revision}, .*attribute_indices 90", reply.message), reply.message


def test_a_broken_request_of_1_8_is_not_taken_for_one_to_come(pipeline):
    request = revisions.unpack(revisions.write(revisions.read(AMBIGUOUS, "1.9"), "1.8"), "1.8")
    revisions.profiles_in(request)[0]["attribute_indices"] = [90]
    reply = pipeline("nop:").send(revisions.pack(request, "1.8"))
    assert reply.status == 400
    assert re.search("as 1.8, .*attribute_indices 90", reply.message), reply.message


def test_a_format_of_1_8_without_a_payload_is_ambiguous(pipeline):
    request = revisions.unpack(revisions.write([Profile({"main": 700})], "1.8"), "1.8")
    revisions.profiles_in(request)[0]["original_payload_format"] = b"jfr"
    daemon = pipeline("nop:")
    assert daemon.send(revisions.pack(request, "1.8")).ok
    daemon.wait_for_log("as OTLP 1.9, though it is also valid as 1.8")


def test_a_short_id_of_1_3_is_filled_up(into):
    request = revisions.write([Profile({"main": 1}, id=b"agent")], "1.3")
    assert otlp.read(into("1.10", request))[0].id == b"agent" + bytes(11)


def test_many_small_profiles_are_read_back(translating):
    translate = translating([("1.3", "proto")])
    request = otlp.build(*(Profile({"": 1}, "/", "/", 0, 0, 0) for _ in range(12_000)))
    (old,) = translate(request).values()
    assert translate(old) == {("1.3", "proto"): old}


def test_fields_of_a_revision_to_come_are_skipped(processing):
    process = processing(None)
    request = otlp.pb.ProfilesData.FromString(otlp.build(Profile([Sample("main", (), (1, 2), {"thread.id": 1})])))
    request.resource_profiles[0].scope_profiles[0].profiles[0].MergeFromString(revisions.field(12, b"news"))
    assert process(request.SerializeToString()) == request.SerializeToString()
    for revision in ALL:
        tour = otlp.data(f"revisions/tour-{revision}.otlp") + revisions.field(99, b"news")
        assert otlp.totals(process(tour))["samples/count"] == 16


EVERY_FIELD = otlp.data("revisions/every-field-1.3.otlp")


def test_fields_that_were_dropped_travel_as_attributes(into):
    objects, space = otlp.read(into("1.10", EVERY_FIELD))
    assert (objects.type, space.type) == ("alloc_objects/count", "alloc_space/bytes")
    assert space.scope_attributes == {"mode": "heap", "pprof.scope.default_sample_type": "alloc_space"}
    assert space.attributes == {
        "region": "eu",
        "profcol.aggregation_temporality": "cumulative",
        "pprof.profile.comment": ["first note", "second note"],
        "pprof.profile.drop_frames": "malloc|calloc",
        "pprof.profile.keep_frames": "calloc",
    }
    labelled, timed = space.samples
    assert labelled.attributes == {
        "user": "u1",
        "bytes": WithUnit(2048, "bytes"),
        "profcol.stacktrace_id": "c3RhY2staWQtMDAwMDAwMQ",
    }
    assert (timed.values, timed.attributes["request.size"]) == ((900,), WithUnit(512, "By"))
    leaf = labelled.stack[-1]
    assert leaf.attributes == {"hot": 1, "pprof.location.is_folded": True, "profile.frame.type": "native"}
    flags = ("has_functions", "has_filenames", "has_line_numbers", "has_inline_frames")
    assert leaf.mapping.attributes == {f"pprof.mapping.{flag}": True for flag in flags} | {
        "origin": "image",
        "process.executable.build_id.gnu": "7b547e58a70dd26d",
        "profcol.build_id_kind": "binary_hash",
    }


def fields_of_1_3(request):
    """All but its tables' order and ids, and whether a label is one."""
    message = revisions.unpack(request, "1.3")
    (head,) = revisions.profiles_in(message)
    profile = head.pop("profile")
    strings = profile["string"]

    def said(row, texts, *others):
        return {name: strings[row[name]] if name in texts else row[name] for name in (*texts, *others) if name in row}

    flags = ("build_id_kind", "has_functions", "has_filenames", "has_line_numbers", "has_inline_frames")
    return (
        message,
        revisions.read(request, "1.3"),
        said(profile, ("drop_frames", "keep_frames", "default_sample_type")),
        [strings[index] for index in profile["comment"]],
        [said(each, ("type",), "aggregation_temporality") for each in profile["sample_type"]],
        [said(each, ("stacktrace_id_index",)) for each in profile["sample"]],
        [said(each, ("build_id",), *flags) for each in profile["mapping"] if each],
        {each["address"]: said(each, ("type_index",), "is_folded") for each in profile["location"] if each},
    )


@pytest.mark.parametrize("by_way_of", DIALECTS[2:], ids="-".join)
def test_every_field_of_1_3_returns(translating, by_way_of):
    translate = translating([by_way_of, ("1.3", "proto")])
    back = translate(translate(EVERY_FIELD)[by_way_of])["1.3", "proto"]
    assert back != EVERY_FIELD
    assert fields_of_1_3(back) == fields_of_1_3(EVERY_FIELD)


@pytest.mark.parametrize("revision", ["1.4", "1.5", "1.7", "1.8"])
def test_a_field_returns_in_each_revision_that_has_it(into, revision):
    request = into(revision, EVERY_FIELD)
    message = revisions.unpack(request, revision)
    profile = revisions.profiles_in(message)[0]
    strings = message.get("dictionary", profile)["string"]
    assert [strings[index] for index in profile["comment"]] == [b"first note", b"second note"]
    first_type = profile["sample_type"] if revision == "1.8" else profile["sample_type"][0]
    assert first_type["aggregation_temporality"] == 2
    assert b"pprof.profile.comment" not in request and b"profcol.aggregation_temporality" not in request
    for key in (b"pprof.location.is_folded", b"pprof.mapping.has_functions", b"pprof.scope.default_sample_type"):
        assert (key in request) == (revision == "1.8")


def test_an_attribute_that_its_field_cannot_hold_stays_an_attribute(into):
    odd = {
        "pprof.profile.comment": ["a", 1],
        "profcol.aggregation_temporality": "often",
        "pprof.profile.drop_frames": "",
    }
    at = Location((Line("main"),), attributes={"pprof.location.is_folded": False, "profile.frame.type": 7})
    profile = Profile([Sample((at,), (1,))], attributes=odd)
    for revision in ALL:
        assert otlp.read(into("1.10", into(revision, otlp.build(profile)))) == otlp.read(otlp.build(profile))


def old_request(*profiles, revision="1.5", strings=("", "a", "b", "count")):
    tables = {"string": [text.encode() for text in strings]}
    members = [{"profile": each | tables} if revision == "1.3" else each | tables for each in profiles]
    return revisions.pack({"resource_profiles": [{"scope_profiles": [{"profiles": members}]}]}, revision)


A, B = ({"type": name, "unit": 3} for name in (1, 2))


@pytest.mark.parametrize(
    ("types", "values", "timestamps", "expected"),
    [
        ([A], [5, 6], [1, 2], [(5, 6)]),
        ([A], [1], [1, 2, 3], [()]),
        ([A], [3], [1, 2, 3], [()]),
        ([A], [], [1, 2], [()]),
        ([A], [11], [1, 2, 3], [(5, 3, 3)]),
        ([A], [-5], [1, 2], [(-2, -3)]),
        ([A], [-(2**63)], [1, 2, 3], [(-(2**63) // 3 + 1, -(2**63) // 3, -(2**63) // 3)]),
        ([A, B], [2, 20], [1, 2], [(), (10, 10)]),
        ([A, B], [1, 0], [], [(1,), (0,)]),
        ([], [4], [], [(4,)]),
    ],
)
def test_values_and_timestamps_before_1_8(into, types, values, timestamps, expected):
    request = old_request({"sample_type": types, "sample": [{"value": values, "timestamps_unix_nano": timestamps}]})
    samples = [profile.samples[0] for profile in otlp.read(into("1.10", request))]
    assert [(each.values, each.timestamps) for each in samples] == [(each, tuple(timestamps)) for each in expected]


def test_a_label_that_repeats_becomes_an_array(into):
    labels = [{"key": 1, "num": 7, "num_unit": 3}, {"key": 2, "num": 1, "num_unit": 3}] * 2 + [{"key": 2, "str": 3}]
    request = old_request({"sample_type": [A], "sample": [{"value": [1], "label": labels}]}, revision="1.3")
    (profile,) = otlp.read(into("1.10", request))
    assert profile.samples[0].attributes == {"a": WithUnit([7, 7], "count"), "b": [1, 1, "count"]}


def test_profiles_with_different_default_types_keep_them(into):
    profile = {"sample_type": [A, B], "sample": [{"value": [1, 2]}]}
    request = old_request(*(profile | {"time_unix_nano": i, "default_sample_type": d} for i, d in enumerate([2, 0, 1])))
    for revision in ALL:
        profiles = otlp.read(into("1.10", into(revision, request)))
        defaults = [each.scope_attributes.get("pprof.scope.default_sample_type") for each in profiles]
        assert defaults == ["b", "b", None, None, "a", "a"], revision


def test_columns_are_joined_by_identity(into):
    request = otlp.build(
        Profile({"main;a": 1, "main;b": 2}, "samples/count", id=b"1" * 16),
        Profile({"main;b": 20, "main;c": 30}, "cpu/nanoseconds", id=b"2" * 16),
        Profile({"main;a": 4}, "cpu/nanoseconds"),
        Profile([Sample("main", (), (5,))], "events/count"),
        Profile({"main;a": 6}, "wall/nanoseconds", period=1),
    )
    profiles = revisions.profiles_in(revisions.unpack(into("1.7", request), "1.7"))
    values = [[sample["value"] for sample in profile["sample"]] for profile in profiles]
    assert values == [[[1, 0], [2, 20], [0, 30]], [[4]], [[1]], [[6]]]
    assert profiles[0]["profile_id"] == b"1" * 16


def test_a_key_with_two_units_gets_none_before_1_8(into):
    sizes = [{"size": WithUnit(1, "By"), "age": WithUnit(3, "s")}, {"size": WithUnit(2, "KiBy")}]
    request = otlp.build(Profile([Sample("main", (1,), attributes=each) for each in sizes]))
    (profile,) = revisions.read(into("1.5", request), "1.5")
    assert [each.attributes for each in profile.samples] == [{"size": 1, "age": WithUnit(3, "s")}, {"size": 2}]


def test_what_a_processor_removes_is_gone_from_an_old_request(translating):
    translate = translating(processors="attributes: {actions: [{action: delete, key: user}]}")
    for request in translate(EVERY_FIELD).values():
        assert b"u1" not in request and b"original" not in request


def random_profiles(rng):
    """Small numbers and small tables, so that values pass for indices."""

    def attributes(keys):
        values = [1, 2, "a", "größe", True, 0.5, b"\xff", [1, "a"], {"inner": []}]
        return {key: rng.choice(values) for key in keys if rng.random() < density}

    def location():
        mapping = rng.choice([Mapping(), Mapping("libc.so", 4096, 8192, 0, attributes(["origin"]))])
        lines = tuple(Line(rng.choice("abc"), "main.c", rng.randrange(3)) for _ in range(rng.randrange(3)))
        return Location(lines, rng.randrange(3), mapping, attributes(["profile.frame.type"]))

    def sample(shape):
        count = rng.choice(counts)
        values = tuple(rng.choice(numbers) for _ in range(count)) if shape != "timestamps" else ()
        timestamps = tuple(rng.randrange(1, 2**63) for _ in range(count)) if shape != "values" else ()
        link = (bytes([rng.randrange(1, 3)]) * 16, b"spanspan") if rng.random() < linked else None
        with_unit = {"size": WithUnit(rng.randrange(2), "By")} if rng.random() < density / 2 else {}
        stack = tuple(rng.choices(locations, k=rng.randrange(4)))
        return Sample(stack, values, timestamps, attributes(["thread"]) | with_unit, link)

    def profile(name):
        shape = rng.choice(shapes)
        return Profile(
            [sample(shape) for _ in range(rng.randrange(1, 4))],
            f"{name}/count",
            time=rng.choice([0, 7]),
            attributes=attributes(["region"]),
            resource={"service.name": rng.choice(["shop", "shop", "search"])},
            id=rng.choice([b"", b"\1" * 16, rng.randbytes(16)]),
        )

    density, linked = rng.choice([0, 0.5, 1]), rng.choice([0, 0, 0.5, 1])
    counts, numbers = rng.choice([[1], [1, 2, 3]]), rng.choice([[0, 1, 2], [1], [-3, 1, 2**40]])
    shapes = rng.sample(["values", "timestamps", "pairs"], rng.choice([1, 1, 3]))
    locations = [location() for _ in range(4)]
    return [profile(name) for name in "xyz"[: rng.randrange(1, 4)]]


@pytest.mark.parametrize("revision", ALL)
def test_generated_profiles_keep_their_meaning_or_are_counted_as_ambiguous(translating, revision):
    translate = translating([(each, "proto") for each in ALL])
    misread = []
    for seed in range(120):
        rng = random.Random(f"{revision} {seed}")
        profiles = random_profiles(rng)
        request = revisions.write(profiles, revision, is_packed=rng.random() < 0.5)
        read_back = [meaning(revisions.read(each, target)) for (target, _), each in translate(request).items()]
        if any(each != meaning(profiles) for each in read_back):
            misread.append(request)
    assert not misread or revision in ("1.8", "1.9"), "only these can pass for a newer revision"
    assert misread or revision != "1.9", "no request was ambiguous, so the test shows too little"
    translate.daemon.stop()

    again = translating([("1.10", "proto")])
    for request in misread:
        again(request)
    again.daemon.stop()
    assert not misread or f"; {len(misread)} of them ambiguous" in again.daemon.log


@pytest.mark.parametrize("version", ["1", "2", "01", "1, 2"])
def test_a_later_development_version_is_refused_unread(profcol, transport, version):
    config = signals.config({"nop": {}})
    config["service"]["pipelines"]["profiles"] = config["service"]["pipelines"]["logs"]
    daemon = profcol(config)

    def send(body, path, method):
        if transport == "http":
            return daemon.send_http(body, {"OTLP-Profiles-Development-Version": version}, path=path)
        return daemon.send_grpc(body, method, metadata=[("otlp-profiles-development-version", version)])

    reply = send(otlp.build({"main": 1}), otlp.HTTP_PATH, otlp.GRPC_METHOD)
    assert reply.ok if version == "1" else reply.status == INVALID[transport] and "reads only 1" in reply.message
    assert send(signals.LOGS.request({}), signals.LOGS.http_path, signals.LOGS.grpc_method).ok
