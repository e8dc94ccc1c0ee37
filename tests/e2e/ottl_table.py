"""Runs the cases of ottl_cases.txt through a daemon, which may be profcol or the Collector."""

import json
from dataclasses import dataclass
from pathlib import Path

import otlp
from otlp import Profile, WithUnit, pb

TABLE = Path(__file__).with_name("ottl_cases.txt")
REFUSED, FAILS = "refused", "fails"


@dataclass
class Case:
    number: int
    kind: str  # value, edit, drop, filter or transform
    text: str
    expected: str = ""
    difference: str = ""  # the phrase of docs/collector.md that says why the Collector does otherwise

    def __str__(self):
        return f"{self.kind} {self.text}"


def _load():
    cases = []
    for line in TABLE.read_text().splitlines():
        mark, _, text = line.strip().partition(" ")
        if mark == "=":
            cases[-1].expected = text
        elif mark == "!":
            cases[-1].difference = text
        elif mark not in ("", "#"):
            cases.append(Case(len(cases), mark, text))
    return cases


CASES = _load()
HEADERS = {"X-Tenant": "blue"}
PROFILE = Profile(
    {"main;work": 7, "main;idle": 3},
    "cpu/nanoseconds",
    "wall/seconds",
    time=1_798_000_000_123_456_789,
    attributes={"text": "GET /users/42", "number": 5, "size": WithUnit(64, "bytes"), "tags": ["a", "b", "c"]},
    resource={"service.name": "shop", "real": 1.5, "flag": True, "raw": b"\x01\xab", "word": "héllo", "void": None},
    scope=("agent", "1.2"),
    scope_attributes={"deep": {"b": [1, {"c": "<d>"}, [2.0]], "a": "x"}, "deep.a": "y"},
    id=bytes(range(1, 17)),
)


def request_for(case):
    profile = PROFILE._replace(resource=PROFILE.resource | {"case": case.number})
    request = pb.ProfilesData.FromString(otlp.build(profile))
    resource = request.resource_profiles[0]
    resource.schema_url, resource.scope_profiles[0].schema_url = b"https://r", b"https://s"
    resource.resource.dropped_attributes_count = 1
    resource.scope_profiles[0].scope.dropped_attributes_count = 2
    resource.scope_profiles[0].profiles[0].dropped_attributes_count = 3
    return request.SerializeToString()


def _fields(request):
    """Everything that a statement can reach, by a short name."""
    (profile,) = otlp.read(request)
    (resource,) = pb.ProfilesData.FromString(request).resource_profiles
    (scoped,) = resource.scope_profiles
    maps = {"resource": profile.resource, "scope": profile.scope_attributes, "profile": profile.attributes}
    fields = {f"{name}[{key}]": value for name, each in maps.items() for key, value in each.items()}
    plain = ("type", "period_type", "period", "time", "duration", "scope", "id", "original_payload")
    return (
        fields
        | {name: getattr(profile, name) for name in plain}
        | {
            "samples": otlp.folded(request),
            "schema_urls": [resource.schema_url.decode(), scoped.schema_url.decode()],
            "dropped": [each.dropped_attributes_count for each in (resource.resource, scoped.scope, *scoped.profiles)],
            "original_format": scoped.profiles[0].original_payload_format.decode(),
        }
    )


def _show(value):
    return json.dumps(value, sort_keys=True, ensure_ascii=False, default=lambda raw: {"bytes": raw.hex()})


def _changes(sent, received):
    before, after = _fields(sent), _fields(received)
    gone = [f"-{name}" for name in before if name not in after and name != "resource[case]"]
    new = [f"{name}={_show(value)}" for name, value in after.items() if _show(before.get(name, b"?")) != _show(value)]
    return " ".join(sorted(gone) + sorted(new)) or "unchanged"


def _processors(cases):
    """Each case applies only to the request with its number."""
    edits, drops = [], []
    for case in cases:
        own = f'resource.attributes["case"] == {case.number}'
        if case.kind == "drop":
            drops.append(f"{own} and ({case.text})")
        elif case.kind == "value":
            edits.append({"conditions": [own], "statements": [f'set(profile.attributes["out"], {case.text})']})
        elif case.kind == "edit":
            edits.append({"conditions": [own], "statements": case.text.split(" ;; ")})
        else:
            return f"{{{case.kind}: {case.text}}}", [case.kind]
    processors = {
        "transform": {"error_mode": "propagate", "profile_statements": edits},
        "filter": {"error_mode": "propagate", "profile_conditions": drops},
    }
    return json.dumps(processors, ensure_ascii=False).replace("$", "$$"), list(processors)


def config_for(cases, url="http://127.0.0.1:4318"):
    """Without a `url` it is only fit for `validate`, which connects to nothing."""
    processors, names = _processors(cases)
    return f"""
receivers: {{otlp: {{protocols: {{http: {{endpoint: "127.0.0.1:0", include_metadata: true}}}}}}}}
processors: {processors}
exporters: {{otlp_http: {{endpoint: "{url}", sending_queue: {{enabled: false}}}}}}
service: {{pipelines: {{profiles: {{receivers: [otlp], processors: {names}, exporters: [otlp_http]}}}}}}
"""


def outcome(case, daemon, backend):
    request, before = request_for(case), len(backend.bodies)
    if not daemon.send_http(request, HEADERS).ok:
        return FAILS
    if len(backend.bodies) == before:
        return "dropped"
    try:
        return _changes(request, backend.bodies[-1]).removeprefix("profile[out]=")
    except (IndexError, UnicodeDecodeError):
        return "invalid OTLP"


def outcomes(cases, start, backend):
    """By number. Cases that are a whole processor get a daemon each, and the others share one."""
    found = {}
    alone = [[case] for case in cases if case.kind in ("filter", "transform")]
    for together in filter(None, [[case for case in cases if [case] not in alone], *alone]):
        daemon = start(config_for(together, backend.settings["endpoint"]))
        found |= {case.number: outcome(case, daemon, backend) for case in together}
    return found
