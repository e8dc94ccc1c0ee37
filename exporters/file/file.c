#include "exporters/file/file.h"

#include <endian.h>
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
    pc_report_file report;
} file_state;

static pc_status read_format(pc_reading *reading, const pc_option *option, pc_node *node, void *field) {
    static const char *const not_built[] = {"json", "pprof", "text", "tree", "flamegraph", "jfr"};
    for (size_t i = 0; i < PC_COUNT(not_built); i++)
        if (strcmp(node->text, not_built[i]) == 0)
            return pc_reject(reading, node, "not supported: %s%s is not built yet; use proto or collapsed", node->text,
                             strcmp(node->text, option->preset) == 0 ? ", the default," : "");
    return pc_choice_option.read(reading, option, node, field);
}

static const pc_option_type format_option = {"name", read_format};

static const pc_option options[] = {
    {PC_FIELD(pc_file_config, path), .required = true, .doc = "Emptied at start, unless `append` is set."},
    {PC_FIELD_AS(pc_file_config, format, &format_option), .choices = PC_NAMES("proto", "collapsed"), .preset = "json",
     .doc = "A record for each request, or a report of all data so far: see [files](files.md). The "
            "default is not built yet, so choose one."},
    {PC_FIELD(pc_file_config, append), .preset = "false", .doc = "For `proto`: keeps the records that are there."},
    {PC_FIELD_AS(pc_file_config, metric, &pc_selector_option), .doc = "For a report: what it shows."},
    {PC_FIELD(pc_file_config, flush_interval), .preset = "1s",
     .doc = "How soon new data shows in a report. Records are written before the sender gets its reply."},
    {PC_FIELD(pc_file_config, create_directory), .preset = "false", .doc = "Makes the folders of `path`."},
    {PC_FIELD(pc_file_config, directory_permissions), .preset = "'0755'", .doc = "Their mode, in octal."},
    {PC_UNSUPPORTED("revision"), .choices = PC_NAMES("1.10", "1.11")},
    {PC_UNSUPPORTED("encoding")},
    {PC_UNSUPPORTED("compression")},
    {PC_UNSUPPORTED("compression_params")},
    {PC_UNSUPPORTED("rotation"), .presence = PC_IF_PRESENT},
    {PC_UNSUPPORTED("group_by")},
    {PC_UNSUPPORTED("window")},
    {0},
};

static pc_status check(void *settings, const pc_check *check) {
    pc_file_config *config = settings;
    const pc_node *metric = pc_node_get(check->node, "metric");
    if (metric && metric->type != PC_NODE_NULL) config->selector = &config->metric;
    if (config->format == PC_FILE_PROTO && config->selector)
        return pc_check_fail(check, "metric",
                             "only a report has a metric; filter records with the sample_type processor");
    if (config->format != PC_FILE_PROTO && config->append)
        return pc_check_fail(check, "append", "a report is always written whole");
    char *end;
    unsigned long mode = strtoul(config->directory_permissions, &end, 8);
    config->directory_mode = (mode_t)mode;
    return *end || mode > 0777 ? pc_check_fail(check, "directory_permissions", "expected octal digits up to 0777")
                               : PC_OK;
}

static bool is_report(const pc_stage *stage) {
    return ((const pc_file_config *)stage->config)->format != PC_FILE_PROTO;
}

/* Records behind one that a crash tore, or behind anything else, could never be read. */
static pc_status check_records(const char *path, off_t size, pc_error *err) {
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) return pc_fail_errno(err, "cannot read %s", path);
    off_t whole = 0;
    for (uint32_t length; pread(fd, &length, sizeof length, whole) == sizeof length;) {
        off_t next = whole + (off_t)sizeof length + be32toh(length);
        if (next > size) break;
        whole = next;
    }
    close(fd);
    if (whole == size) return PC_OK;
    return pc_fail(err, PC_INVALID,
                   "cannot append to %s, which has no whole record at byte %lld; move it, or cut it off there", path,
                   (long long)whole);
}

static pc_status claim(const pc_file_config *config, int fd, pc_error *err) {
    struct stat status;
    bool is_regular = fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
    if (!is_regular && config->format != PC_FILE_PROTO)
        return pc_fail(err, PC_INVALID, "a report needs a regular file, which %s is not", config->path);
    if (is_regular && flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return pc_fail(err, PC_INVALID, "another exporter is writing to %s", config->path);
    return is_regular && config->append ? check_records(config->path, status.st_size, err) : PC_OK;
}

static pc_status start(pc_stage *stage, pc_error *err) {
    const pc_file_config *config = stage->config;
    file_state *state = stage->state;
    state->fd = -1;
    if (config->create_directory) PC_TRY(pc_file_make_parents(config->path, config->directory_mode, err));
    state->fd = open(config->path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
    if (state->fd < 0) return pc_fail_errno(err, "cannot open %s", config->path);
    PC_TRY(claim(config, state->fd, err));
    return is_report(stage) ? pc_report_file_open(&state->report, stage, err) : PC_OK;
}

/* Only now, so that a daemon that fails to start, say on the port of one that is running, leaves the file alone. */
static void ready(pc_stage *stage) {
    const pc_file_config *config = stage->config;
    const file_state *state = stage->state;
    if (!config->append && lseek(state->fd, 0, SEEK_END) > 0 && ftruncate(state->fd, 0) != 0)
        pc_log(PC_LOG_WARN, stage->id, "Cannot empty %s", config->path);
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
    if (is_report(stage)) return pc_report_part(parcel->envelope.batch, config->selector, &out->batch, err);
    return pc_parcel_encode(parcel, (pc_form){.compression = PC_UNCOMPRESSED}, out, err);
}

static pc_status admit(const pc_stage *stage, const pc_envelope *envelope, pc_error *err) {
    (void)envelope;
    return pc_report_file_admit(&((const file_state *)stage->state)->report, err);
}

/* Half a record would make all later ones unreadable, so a failed write is taken back. */
static pc_status write_record(int fd, pc_str record, pc_error *err) {
    off_t end = lseek(fd, 0, SEEK_END);
    uint32_t size = htobe32((uint32_t)record.size);
    pc_status status = pc_file_write_all(fd, (pc_str){(const char *)&size, sizeof size}, err);
    if (status == PC_OK) status = pc_file_write_all(fd, record, err);
    if (status != PC_OK && end >= 0 && lseek(fd, 0, SEEK_END) > end && ftruncate(fd, end) != 0)
        return pc_wrap(err, status, "the last record is incomplete");
    return status;
}

typedef struct {
    pc_job job;
    const pc_stage *stage;
    const pc_envelope *envelope;
    pc_outcome outcome;
} writing;

static void write_on_disk(pc_job *job) {
    writing *w = PC_CONTAINER_OF(job, writing, job);
    file_state *state = w->stage->state;
    pc_error err;
    w->outcome.status = is_report(w->stage) ? pc_report_file_add(&state->report, w->envelope->batch, &err)
                                            : write_record(state->fd, w->envelope->payload.bytes->bytes, &err);
    if (w->outcome.status != PC_OK) pc_error_set(&w->outcome.error, "%s: %s", w->stage->id, err.text);
}

static void on_written(pc_job *job) {
    writing *w = PC_CONTAINER_OF(job, writing, job);
    if (is_report(w->stage)) pc_report_file_changed(&((file_state *)w->stage->state)->report);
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
    .doc = "Writes OTLP records, or a report of collapsed stacks.",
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
