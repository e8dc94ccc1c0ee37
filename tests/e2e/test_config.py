"""Configuration files and the command line."""

import json
import re

import pytest
import yaml

import otlp
from daemon import run
from viewer import Viewer

PLAIN = """\
receivers:
  otlp:
    protocols:
      grpc:
exporters:
  otlp_http:
    endpoint: http://backend:4318
service:
  pipelines:
    profiles:
      receivers: [otlp]
      exporters: [otlp_http]
"""


@pytest.fixture
def effective(tmp_path):
    """The config that PLAIN and further arguments come to."""

    def load(*arguments, text=PLAIN, env=None):
        (tmp_path / "c.yaml").write_bytes(text.encode() if isinstance(text, str) else text)
        result = run("print-config", "--mode=unredacted", "--config", "c.yaml", *arguments, env=env, cwd=tmp_path)
        assert result.returncode == 0, result.stderr
        return yaml.safe_load(result.stdout)

    return load


@pytest.fixture
def mistakes(tmp_path):
    def validate(*arguments, text=PLAIN, env=None):
        (tmp_path / "c.yaml").write_bytes(text.encode() if isinstance(text, str) else text)
        result = run("validate", "--config", "c.yaml", *arguments, env=env, cwd=tmp_path)
        assert (result.returncode, result.stdout) == (1, "")
        return [line.removeprefix("Error: ") for line in result.stderr.splitlines() if line.startswith("Error: ")]

    return validate


def test_validate_is_silent_about_a_good_config():
    result = run("validate", "--feature-gates=+service.profilesSupport", "--config=env:CONFIG", env={"CONFIG": PLAIN})
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


def test_defaults_are_the_collectors(effective):
    config = effective()
    assert config["receivers"]["otlp"]["protocols"]["grpc"]["endpoint"] == "localhost:4317"
    assert "http" not in config["receivers"]["otlp"]["protocols"]
    exporter = config["exporters"]["otlp_http"]
    assert (exporter["compression"], exporter["timeout"]) == ("gzip", "30s")
    assert exporter["sending_queue"].items() >= {"enabled": True, "num_consumers": 10, "queue_size": 1000}.items()
    assert exporter["retry_on_failure"].items() >= {"initial_interval": "5s", "max_elapsed_time": "5m"}.items()


def test_the_printed_config_reads_back_the_same_in_both_formats(effective):
    text = (otlp.ROOT / "examples/gateway.yaml").read_text()
    config = effective(text=text)
    assert effective("--format=json", text=text) == config
    assert effective(text=json.dumps(config)) == config


@pytest.mark.parametrize(
    "setting",
    [
        "receivers.otlp.protocols.http.keepalive.enabled=false",
        "exporters.otlp_http.compression=${env:UNSET}",
        "exporters.otlp_http.timeout=${env:UNSET}",
        "exporters.otlp_http.retry_on_failure.enabled=${env:UNSET}",
        "exporters.otlp_http.retry_on_failure.randomization_factor=${env:UNSET}",
        "exporters.debug.sampling_initial=${env:UNSET}",
    ],
)
def test_what_is_printed_of_a_setting_reads_back_the_same(effective, setting):
    config = effective(f"--set={setting}")
    assert effective(text=json.dumps(config)) == config


@pytest.mark.parametrize(
    "saved",
    [
        PLAIN.replace("\n", "\r\n").encode(),
        PLAIN.encode("utf-8-sig"),
        ("# a comment\n---\n" + PLAIN).replace("\n", "\r\n").encode("utf-8-sig"),
        PLAIN.encode("utf-16"),
        PLAIN.rstrip().encode(),
    ],
    ids=["crlf", "bom", "both", "utf-16", "no-final-newline"],
)
def test_a_file_reads_the_same_however_it_was_saved(effective, saved):
    assert effective(text=saved) == effective()


def test_sources_merge_from_left_to_right_and_set_comes_last(effective, tmp_path):
    (tmp_path / "more.yaml").write_text("exporters: {nop: , otlp_http: {timeout: 1s, compression: zstd}}")
    config = effective(
        "--set=exporters.otlp_http.timeout = 3s",
        "--config=file:more.yaml",
        "--config=yaml:service::pipelines::profiles::exporters: [nop]",
    )
    exporter = config["exporters"]["otlp_http"]
    assert (exporter["endpoint"], exporter["timeout"], exporter["compression"]) == ("http://backend:4318", "3s", "zstd")
    assert config["service"]["pipelines"]["profiles"] == {"receivers": ["otlp"], "exporters": ["nop"]}


@pytest.mark.parametrize(("later", "left"), [("processors:", None), ("processors: {}", ["fold"])])
def test_a_later_null_wipes_a_map_and_an_empty_map_does_not(effective, later, left):
    processors = effective("--config=yaml:processors: {fold: }", f"--config=yaml:{later}")["processors"]
    assert (processors and list(processors)) == left


def test_anchors_and_merge_keys(effective):
    exporters = effective("""--config=yaml:
        exporters:
          otlp_http/a: &a {endpoint: "http://a", timeout: &short 1s}
          otlp_http/b: &b {endpoint: "http://b", compression: lz4}
          otlp_http/c: {timeout: 2s, <<: [*a, *b], idle_conn_timeout: *short}
    """)["exporters"]
    expected = {"endpoint": "http://a", "timeout": "2s", "compression": "lz4", "idle_conn_timeout": "1s"}
    assert exporters["otlp_http/c"].items() >= expected.items()


ENV = {
    "N": "0123",
    "WORD": "shop",
    "NAME": "WORD",
    "EMPTY": "",
    "MAP": "{a: [1, true]}",
    "AGAIN": "${WORD}$$",
    "BAD": "{",
}


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("${env:WORD}", "shop"),
        ("${WORD}-${env:N}", "shop-0123"),
        ("${env:N}", 0o123),
        ("${env:MAP}", {"a": [1, True]}),
        ("${env:BAD}", "{"),
        ("${env:UNSET:-1.5}", 1.5),
        ("<${env:EMPTY:-default}>", "<>"),
        ("${env:${NAME}}", "shop"),
        ("${env:AGAIN}", "shop$"),
        ("$WORD $$ $${WORD} $$${WORD} ${", "$WORD $ ${WORD} $shop ${"),
        ("${file:token}", "s3 cret\n"),
        ("${yaml:[a, b]}", ["a", "b"]),
    ],
)
def test_references_expand(effective, tmp_path, written, value):
    (tmp_path / "token").write_text("s3 cret\n")
    config = effective(
        f"--set=processors.resource.attributes=[{{action: upsert, key: k, value: '{written}'}}]", env=ENV
    )
    assert config["processors"]["resource"]["attributes"][0]["value"] == value


def test_a_reference_takes_the_type_that_its_option_wants(effective):
    settings = ["headers.x=${N}", "headers.y=${MAP}", "sending_queue.queue_size=${N}", "max_idle_conns=${EMPTY}"]
    exporter = effective(*(f"--set=exporters.otlp_http.{each}" for each in settings), env=ENV)["exporters"]["otlp_http"]
    assert exporter["headers"] == {"x": "0123", "y": "{a: [1, true]}"}
    assert exporter["sending_queue"]["queue_size"] == 0o123


@pytest.mark.parametrize(
    "setting",
    [
        "headers={Authorization: hunter2}",
        "headers=[{name: Authorization, value: hunter2}]",
        "tls={cert_pem: x, key_pem: hunter2}",
        "proxy_url=http://me:hunter2@proxy",
        "endpoint=http://me:hunter2@backend",
        "haeders={Authorization: hunter2}",
        "headers=hunter2",
        "headers={Authorization: [hunter2]}",
        "headers=[hunter2]",
        "auth={token: hunter2}",
    ],
)
def test_secrets_are_not_printed_even_when_misplaced(setting):
    result = run("print-config", "--validate=false", f"--config=yaml:{PLAIN}", f"--set=exporters.otlp_http.{setting}")
    assert "[REDACTED]" in result.stdout
    result_of_validate = run("validate", f"--config=yaml:{PLAIN}", f"--set=exporters.otlp_http.{setting}")
    assert "hunter2" not in result.stdout + result.stderr + result_of_validate.stderr


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("receivers:\n", "recievers:\n", 'c.yaml:1: recievers: unknown key "recievers"; did you mean "receivers"?'),
        ("grpc:", "gprc:", 'c.yaml:4: receivers.otlp.protocols.gprc: unknown key "gprc"; did you mean "grpc"?'),
        (
            "endpoint",
            "Endpoint",
            'c.yaml:7: exporters.otlp_http.Endpoint: unknown key "Endpoint"; did you mean "endpoint"?',
        ),
        (
            "otlp_http:",
            "otlp_htp:",
            'c.yaml:6: exporters.otlp_htp: unknown exporter "otlp_htp"; did you mean "otlp_http"?',
        ),
        (
            "[otlp]",
            "[otpl]",
            "c.yaml:11: service.pipelines.profiles.receivers[0]: "
            '"otpl" is not defined under receivers; did you mean "otlp"?',
        ),
        (
            "profiles:",
            "profile:",
            'c.yaml:10: service.pipelines.profile: unknown signal "profile"; did you mean "profiles"?',
        ),
        ("profiles:", "trace:", 'c.yaml:10: service.pipelines.trace: unknown signal "trace"'),
        ("[otlp]", "[]", "c.yaml:11: service.pipelines.profiles.receivers: needs at least one entry"),
        ("      exporters: [otlp_http]\n", "", 'c.yaml:10: service.pipelines.profiles: "exporters" is required'),
        ("      grpc:\n", "", "c.yaml:3: receivers.otlp.protocols: needs grpc, http or both"),
        ("http://", "", "c.yaml:7: exporters.otlp_http.endpoint: expected a URL that starts with http://"),
        ("grpc:", "grpc:\n      grpc:", 'c.yaml:5: the key "grpc" is already on line 4'),
        ("    endpoint", "\tendpoint", "c.yaml:7: not valid YAML"),
        ("[otlp]", "*otlp", 'c.yaml:11: unknown anchor "otlp"'),
        ("[otlp]", "[" * 100, "c.yaml:11: nested more than 64 deep"),
        (PLAIN, "# nothing\n", "the configuration is empty"),
        (PLAIN, f"```yaml\n{PLAIN}```\n", "remove the backticks"),
        ("endpoint: ", "endpoint:\u00a0", "it has a no-break space"),
        (PLAIN, "receivers:\n  otlp:\u00a0{}\n  nop: {}\n", "it has a no-break space"),
        (PLAIN, "- a list\n", "c.yaml:1: a configuration is a map, but this is a list"),
    ],
)
def test_a_mistake_is_named_with_its_file_line_and_key(mistakes, old, new, expected):
    assert expected in mistakes(text=PLAIN.replace(old, new, 1))[0]


@pytest.mark.parametrize(
    ("setting", "expected"),
    [
        ("exporters.debug.verbosity=detialed", 'did you mean "detailed"?'),
        ("exporters.debug.sampling_initial='2'", "expected a whole number, but this is text; remove the quotes"),
        ("exporters.debug.sampling_initial=-1", "must be at least 0"),
        ("exporters.debug.sampling_initial=5000000000", "must be at most 4294967295"),
        ("exporters.logging=", '"debug"'),
        ("exporters.nop/a+b=", "without spaces or symbols"),
        ("exporters.otlp_http.timeout=1d", "expected a duration"),
        ("exporters.otlp_http.headers.id=7", "put it in quotes"),
        ('exporters.otlp_http.headers.id="a\\r\\nb: c"', "holds a control character"),
        ("exporters.otlp_http.encoding=xml", "proto, json"),
        ("exporters.otlp_http.revision=1.1", 'unknown revision "1.1"; did you mean "1.10"?'),
        ("exporters.otlp_http.revision=auto", 'unknown revision "auto"'),
        ("exporters.otlp_http.sending_queue={sizer: requests, batch: {min_size: 1}}", "must be items or bytes"),
        ("exporters.otlp_http.sending_queue={sizer: items, batch: {}}", "must not be more than queue_size"),
        ("exporters.otlp_http.sending_queue.batch.max_size=10", "must not be less than min_size, which is 8192"),
        ("processors.batch.metadata_keys=[a, A]", 'has "A" twice'),
        ("processors.batch.send_batch_max_size=10", "must not be less than send_batch_size"),
        ("exporters.otlp_http.sending_queue.overflow=drop_newest", "drop_oldest"),
        ("exporters.otlp_http.retry_on_failure.max_elapsed_time=1s", "must not be less than"),
        ("exporters.otlp_grpc={endpoint: 'a:1', compression: zstd}", "gRPC's C core cannot send zstd"),
        ("exporters.otlp_grpc.endpoint=backend", "expected host:port"),
        ("exporters.file={path: a, format: collapsed, revision: '1.10'}", "revision: a report is not OTLP"),
        ("exporters.file={path: a, format: pprof, compression: zstd}", "pprof is already compressed"),
        ("exporters.file={path: a, compression: gzip}", 'unknown value "gzip"'),
        ("exporters.file={path: a, format: proto, metric: cpu}", "only a report has a metric"),
        ("exporters.file={path: '${UNSET}', format: proto}", "path: must not be empty"),
        ("exporters.file.path=${file:missing}", "cannot open missing: No such file"),
        ("exporters.file.path=${X:-d}", "write ${env:X:-...}"),
        ("exporters.file.path=${evn:X}", 'did you mean "env"?'),
        ("exporters.file.path=${LOOP}", "does one refer to itself?"),
        ("receivers.otlp.protocols.grpc.endpoint=4317", "expected host:port"),
        ("receivers.otlp.protocols.grpc.tls.cert_file=a.pem", "give both or neither"),
        ("processors.fold.hide=['(']", "hide[0]: bad regular expression at character 1"),
        ("processors.fold.min_share=5", "must be at most 1"),
        ("processors.fold.rename=[{pattern: (a), replacement: $$2}]", "not followed by a group that the pattern has"),
        ("processors.sample_type.kinds={a/b: heap_aloc}", 'did you mean "heap_alloc"?'),
        ("processors.attributes.actions=[{action: remove, key: a}]", 'unknown value "remove"'),
        ("processors.attributes.actions=[{action: upsert, key: a}]", "upsert needs key, and value, from_attribute or"),
        ("processors.attributes.actions=[{action: delete, key: a, value: b}]", "value: delete does not use this"),
        ("processors.attributes.actions=[{action: extract, key: a, pattern: (b)}]", "needs a named group"),
        ("processors.resource.attributes=[{action: upsert, key: a, value: 1, from_context: b}]", "this or value"),
        ("processors.memory_limiter={limit_mib: 9, spike_limit_mib: 9}", "must be less than limit_mib"),
        ("service.pipelines.profiles.processors=[fold]", '"fold" is not defined under processors'),
        ("service.extensions=[health_check]", '"health_check" is not defined under extensions'),
        ("extensions.zpages=", 'unknown extension "zpages"'),
        ("processors.span=", 'unknown processor "span"; it is not supported, or misspelt. The nearest is'),
        ("exporters.otlp_http.middlewares.enabled=yes", "not supported"),
        ("exporters.debug.verbosity=[a", "--set exporters.debug.verbosity:"),
        (
            "processors.attributes={actions: [{action: delete, key: a}],"
            " exclude: {match_type: strict, attributes: [{key: a, value: '${UNSET}'}]}}",
            "value: must not be empty",
        ),
        ("nonsense", "expected KEY=VALUE"),
    ],
)
def test_a_bad_setting_says_what_is_wrong(mistakes, setting, expected):
    (mistake,) = mistakes("--set", setting, env={"LOOP": "a${LOOP}"})
    assert expected in mistake


def test_a_criterion_that_comes_whole_from_a_reference_needs_no_value(effective):
    settings = "{actions: [{action: delete, key: a}], include: {match_type: strict, attributes: ['${CRITERION}']}}"
    config = effective(f"--set=processors.attributes={settings}", env={"CRITERION": "{key: b}"})
    assert config["processors"]["attributes"]["include"]["attributes"] == [{"key": "b"}]


def test_all_mistakes_are_reported_at_once(mistakes):
    text = PLAIN.replace("grpc:", "grpc: {endpoint: x, colour: red}").replace("[otlp_http]", "[nope]")
    assert [mistake.split(":")[1] for mistake in mistakes(text=text)] == ["4", "4", "12"]


def test_aliases_cannot_multiply_without_bound(mistakes):
    text = "a0: &a0 [x]\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i}, ' * 9}]\n" for i in range(20))
    assert "more than 200000 values" in mistakes(text=text)[0]


@pytest.mark.parametrize(
    ("setting", "expected"),
    [
        ("receivers.otlp.protocols.grpc.read_buffer_size=1024", "read_buffer_size: has no effect"),
        ("processors.memory_limiter={limit_mib: 99, check_interval: 1s}", "check_interval: has no effect"),
        ("exporters.file={path: a, compression_params: {level: 3}}", "has no effect without `compression: zstd`"),
        ("processors.memory_limiter={limit_mib: 99, garbage_collector: {}}", "garbage_collector: has no effect"),
        ("exporters.otlphttp.endpoint=http://a", "otlphttp is the old name of otlp_http"),
        ("exporters.otlp.endpoint=a:1", "otlp is the old name of otlp_grpc"),
        ("exporters.otlp_http.headers.a=${env:UNSET}", "the environment variable UNSET is not set"),
        ("exporters.otlp_http.timeout=5", "did you mean 5s?"),
        ("processors.sample_type.include=[cpu_tme]", 'did you mean "cpu_time"?'),
        ("service.pipelines.profiles.exporters=[otlp_http, otlp_http]", "counts once"),
    ],
)
def test_what_is_accepted_but_doubtful_gets_a_warning(setting, expected):
    result = run("validate", f"--config=yaml:{PLAIN}", "--set", setting)
    assert result.returncode == 0
    assert re.search(rf"\twarn\t.*{re.escape(expected)}", result.stderr)


def test_version_help_and_components():
    assert re.fullmatch(r"profcol version \d+\.\d+\.\d+\n", run("--version").stdout)
    assert "print-config" in run("--help").stdout
    listed = yaml.safe_load(run("components").stdout)
    assert {role: [each["name"] for each in listed[role]] for role in ("receivers", "processors", "exporters")} == {
        "receivers": ["kafka", "nop", "otlp", "otlp_json_file", "pprof", "pyroscope"],
        "processors": [
            "aggregate",
            "attributes",
            "batch",
            "cumulativetodelta",
            "filter",
            "fold",
            "memory_limiter",
            "resource",
            "resource_detection",
            "sample_type",
            "transform",
        ],
        "exporters": ["debug", "file", "kafka", "nop", "otlp_grpc", "otlp_http", "web"],
    }


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["valdate"], 'did you mean "validate"?'),
        (["--cnofig=a"], 'did you mean "config"?'),
        (["-x"], 'unknown flag "x"'),
        (["my.yaml"], "did you mean --config my.yaml?"),
        (["--config"], "--config needs a value"),
        (["--config", "/no/such.yaml"], "cannot open /no/such.yaml: No such file or directory"),
        (["validate", "--format=json"], "flags of print-config"),
    ],
)
def test_a_wrong_command_line_says_what_is_wrong(arguments, expected):
    result = run(*arguments)
    assert result.returncode == 1
    assert result.stderr.startswith("Error: ")
    assert expected in result.stderr


def test_without_a_config_it_shows_what_arrives(profcol):
    config = yaml.safe_load(run("print-config").stdout)
    protocols = config["receivers"]["otlp"]["protocols"]
    assert (protocols["grpc"]["endpoint"], protocols["http"]["endpoint"]) == ("localhost:4317", "localhost:4318")
    assert config["exporters"]["web"]["endpoint"] == "localhost:4319"
    listeners = ["exporters.web", *(f"receivers.otlp.protocols.{name}" for name in protocols)]
    viewer = Viewer(profcol(None, *(f"--set={each}.endpoint=localhost:0" for each in listeners)))
    assert re.fullmatch(r"http://localhost:[1-9]\d*/", viewer.url)
    viewer.send(otlp.data("workloads/service.otlp"))
    assert sum(viewer.stacks().values()) == 9680000000


def test_an_unset_variable_leaves_a_choice_at_its_default_unless_it_can_be_empty():
    config = """--config=yaml:
        receivers: {nop: }
        exporters: {debug: {verbosity: &unset "${env:UNSET}"}, otlp_http: {endpoint: "http://a", compression: *unset}}
        service:
          telemetry: {logs: {level: *unset}}
          pipelines: {profiles: {receivers: [nop], exporters: [debug, otlp_http]}}
    """
    result = run("print-config", config)
    assert result.returncode == 0 and "UNSET is not set" in result.stderr
    printed = yaml.safe_load(result.stdout)
    assert printed["service"]["telemetry"]["logs"]["level"] == "info"
    assert printed["exporters"]["debug"]["verbosity"] == "basic"
    assert not printed["exporters"]["otlp_http"]["compression"]
