#include "exporters/file/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "pipeline/profile_options.h"

typedef struct {
    int fd;
    pc_file_ending ending; /* zeroed without `append` */
    bool is_mended;        /* the file ends as `ending` says, and may be written to */
    pc_report_file report;
} file_state;

static pc_status read_format(pc_reading *reading, const pc_option *option, pc_node *node, void *field) {
    static const char *const not_built[] = {"pprof", "text", "tree", "flamegraph", "jfr"};
    for (size_t i = 0; i < PC_COUNT(not_built); i++)
        if (strcmp(node->text, not_built[i]) == 0)
            return pc_reject(reading, node, "not supported: %s is not built yet", node->text);
    return pc_choice_option.read(reading, option, node, field);
}

static const pc_option_type format_option = {"name", read_format};

static const pc_option params_options[] = {
    {PC_FIELD(pc_file_compression_params, level), .preset = "0", .min = "-131072", .max = "22",
     .doc = "Of zstd. 0 is the fast default."},
    {0},
};

static const pc_schema params_schema = {.options = params_options};

static const pc_option options[] = {
    {PC_FIELD(pc_file_config, path), .required = true, .doc = "Emptied at start, unless `append` is set."},
    {PC_FIELD_AS(pc_file_config, format, &format_option), .choices = PC_NAMES("json", "proto", "collapsed"),
     .preset = "json", .doc = "A record for each request, or a report of all data so far: see [files](files.md)."},
    /* Without a preset, so that a report can tell whether it was given. */
    {PC_FIELD_AS(pc_file_config, revision, &pc_revision_option), .choices = pc_revision_names + PC_REVISION_1_3,
     .doc = "For records: that of [OTLP](revisions.md). Without it, 1.10."},
    {PC_FIELD_AS(pc_file_config, compression, &pc_compression_option), .choices = PC_NAMES("zstd", "none", ""),
     .doc = "For records. Each is compressed on its own, so the file is not a `.zst` stream."},
    {PC_SECTION(pc_file_config, compression_params, params_schema)},
    {PC_FIELD(pc_file_config, append), .preset = "false", .doc = "For records: keeps those that are there."},
    {PC_FIELD_AS(pc_file_config, metric, &pc_selector_option), .doc = "For a report: what it shows."},
    {PC_FIELD(pc_file_config, flush_interval), .preset = "1s",
     .doc = "How soon new data shows in a report. Records are written before the sender gets its reply."},
    {PC_FIELD(pc_file_config, create_directory), .preset = "false", .doc = "Makes the folders of `path`."},
    {PC_FIELD(pc_file_config, directory_permissions), .preset = "'0755'", .doc = "Their mode, in octal."},
    {PC_UNSUPPORTED("encoding")},
    {PC_UNSUPPORTED("rotation"), .presence = PC_IF_PRESENT},
    {PC_UNSUPPORTED("group_by")},
    {PC_UNSUPPORTED("window")},
    {0},
};

static bool is_report(const pc_file_config *config) {
    return config->format != PC_FILE_JSON && config->format != PC_FILE_PROTO;
}

static pc_status check_report(const pc_file_config *config, const pc_check *check) {
    if (config->append) return pc_check_fail(check, "append", "a report is always written whole");
    if (config->revision) return pc_check_fail(check, "revision", "a report is not OTLP, and has no revision");
    if (config->compression) return pc_check_fail(check, "compression", "only json and proto can be compressed");
    return PC_OK;
}

static pc_status check(void *settings, const pc_check *check) {
    pc_file_config *config = settings;
    const pc_node *metric = pc_node_get(check->node, "metric");
    if (metric && metric->type != PC_NODE_NULL) config->selector = &config->metric;
    if (is_report(config)) PC_TRY(check_report(config, check));
    if (!is_report(config) && config->selector)
        return pc_check_fail(check, "metric",
                             "only a report has a metric; filter records with the sample_type processor");
    if (config->compression_params.level && !config->compression)
        return pc_check_fail(check, "compression_params", "a level needs `compression: zstd`");
    char *end;
    unsigned long mode = strtoul(config->directory_permissions, &end, 8);
    config->directory_mode = (mode_t)mode;
    return *end || mode > 0777 ? pc_check_fail(check, "directory_permissions", "expected octal digits up to 0777")
                               : PC_OK;
}

static pc_status claim(const pc_file_config *config, int fd, pc_file_ending *ending, pc_error *err) {
    struct stat status;
    bool is_regular = fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
    if (!is_regular && is_report(config))
        return pc_fail(err, PC_INVALID, "a report needs a regular file, which %s is not", config->path);
    if (is_regular && flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return pc_fail(err, PC_INVALID, "another exporter is writing to %s", config->path);
    return is_regular && config->append ? pc_file_examine_ending(config, status.st_size, ending, err) : PC_OK;
}

static pc_status start(pc_stage *stage, pc_error *err) {
    const pc_file_config *config = stage->config;
    file_state *state = stage->state;
    state->fd = -1;
    if (config->create_directory) PC_TRY(pc_file_make_parents(config->path, config->directory_mode, err));
    state->fd = open(config->path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
    if (state->fd < 0) return pc_fail_errno(err, "cannot open %s", config->path);
    PC_TRY(claim(config, state->fd, &state->ending, err));
    return is_report(config) ? pc_report_file_open(&state->report, stage, err) : PC_OK;
}

static pc_status mend(const pc_stage *stage, pc_error *err) {
    const pc_file_config *config = stage->config;
    file_state *state = stage->state;
    struct stat status;
    off_t size = fstat(state->fd, &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : 0;
    off_t kept = (off_t)state->ending.kept_bytes;
    if (size > kept && ftruncate(state->fd, kept) != 0) return pc_fail_errno(err, "cannot truncate");
    if (size > kept && config->append)
        pc_log(PC_LOG_WARN, stage->id, "Cut an unfinished last line of %jd bytes off %s", (intmax_t)(size - kept),
               config->path);
    if (state->ending.lacks_line_end) PC_TRY(pc_file_write_all(state->fd, PC_STR("\n"), err));
    state->is_mended = true;
    return PC_OK;
}

/* Only now, so that a daemon that fails to start, say on the port of one that is running, leaves the file alone. */
static void ready(pc_stage *stage) {
    const pc_file_config *config = stage->config;
    pc_error err;
    if (mend(stage, &err) != PC_OK) pc_log(PC_LOG_WARN, stage->id, "%s: %s", config->path, err.text);
}

static bool drain(pc_stage *stage) {
    return pc_report_file_drain(&((file_state *)stage->state)->report);
}

static void stop(pc_stage *stage) {
    file_state *state = stage->state;
    pc_report_file_close(&state->report);
    if (state->fd >= 0) close(state->fd);
}

static pc_status prepare(const pc_stage *stage, pc_parcel *parcel, pc_envelope *out, pc_error *err) {
    const pc_file_config *config = stage->config;
    if (is_report(config))
        return pc_report_part(pc_format_named("collapsed"), config->selector, parcel->envelope.batch, &out->batch, err);
    return pc_record_prepare(config, parcel, out, err);
}

static pc_status admit(const pc_stage *stage, const pc_envelope *envelope, pc_error *err) {
    (void)envelope;
    return pc_report_file_admit(&((const file_state *)stage->state)->report, err);
}

static pc_status store(const pc_stage *stage, const pc_envelope *envelope, pc_error *err) {
    file_state *state = stage->state;
    if (is_report(stage->config)) return pc_report_file_add(&state->report, envelope->batch, err);
    if (!state->is_mended) PC_TRY(mend(stage, err));
    return pc_record_write(stage->config, state->fd, envelope->payload.bytes->bytes, err);
}

typedef struct {
    pc_job job;
    const pc_stage *stage;
    const pc_envelope *envelope;
    pc_outcome outcome;
} writing;

static void write_on_disk(pc_job *job) {
    writing *w = PC_CONTAINER_OF(job, writing, job);
    pc_error err;
    w->outcome.status = store(w->stage, w->envelope, &err);
    if (w->outcome.status != PC_OK) pc_error_set(&w->outcome.error, "%s: %s", w->stage->id, err.text);
}

static void on_written(pc_job *job) {
    writing *w = PC_CONTAINER_OF(job, writing, job);
    if (is_report(w->stage->config)) pc_report_file_changed(&((file_state *)w->stage->state)->report);
    pc_complete(w->envelope->completion, &w->outcome);
    pc_free(w);
}

static void consume(pc_stage *stage, const pc_envelope *envelope) {
    writing *w = PC_NEW(writing);
    if (!w) {
        pc_complete_nomem(envelope->completion);
        return;
    }
    *w = (writing){.job = {.work = write_on_disk, .done = on_written}, .stage = stage, .envelope = envelope};
    pc_pool_submit(stage->disk, &w->job);
}

const pc_component pc_file_exporter = {
    .role = PC_EXPORTER,
    .name = "file",
    .doc = "Writes OTLP as JSON lines or protobuf records, or a report of collapsed stacks.",
    .schema = {.options = options, .size = sizeof(pc_file_config), .check = check},
    .state_size = sizeof(file_state),
    .start = start,
    .ready = ready,
    .drain = drain,
    .stop = stop,
    .prepare = prepare,
    .admit = admit,
    .consume = consume,
};
