#include <inttypes.h>

#include "base/log.h"
#include "base/number.h"
#include "base/text.h"
#include "config/log_path.h"
#include "formats/dump.h"
#include "pipeline/component.h"
#include "proto/relay.h"

#define LONGEST_DUMP_BYTES (16 * PC_MIB)

typedef enum { BASIC, NORMAL, DETAILED } verbosity;

typedef struct {
    verbosity verbosity;
    uint32_t sampling_initial, sampling_thereafter;
    bool use_internal_logger;
    pc_texts output_paths;
    pc_delivery_config delivery;
} debug_config;

typedef struct {
    uint64_t second, requests; /* in that second */
    pc_log_outputs *outputs;   /* NULL for the log */
} debug_state;

static const pc_option delivery_options[] = {
    {PC_SECTION(pc_delivery_config, sending_queue, pc_queue_schema), .presence = PC_IF_PRESENT,
     .doc = "On if present."},
    {0},
};

static const pc_schema delivery_schema = {.options = delivery_options};

static const pc_option options[] = {
    {PC_CHOICE(debug_config, verbosity, PC_NAMES("basic", "normal", "detailed")), .preset = "basic",
     .doc = "Counts; also a line for each profile; or also each sample with its stack, root first, up to 16 MiB a "
            "request. Of other signals, both add only the resources."},
    {PC_FIELD(debug_config, sampling_initial), .preset = "2",
     .doc = "The first so many requests of each second are logged,"},
    {PC_FIELD(debug_config, sampling_thereafter), .preset = "1", .doc = "and after those, one in so many; 0 is none."},
    {PC_INLINE(debug_config, delivery, delivery_schema)},
    {PC_FIELD(debug_config, use_internal_logger), .preset = "true",
     .doc = "False writes to `output_paths` and not to the log: without time or level, whatever the log's settings."},
    {PC_LIST_AS(debug_config, output_paths, &pc_log_path_option),
     .doc = "`stdout`, `stderr`, or files to append to, as paths or `file:///` URLs. Without it, `stdout`."},
    {0},
};

static pc_status check(void *settings, const pc_check *check) {
    static const char *usual_paths[] = {"stdout"};
    debug_config *config = settings;
    bool has_paths = pc_check_node(check, "output_paths")->type == PC_NODE_LIST;
    if (has_paths && config->use_internal_logger)
        return pc_check_fail(check, "output_paths", "needs `use_internal_logger: false`");
    if (!has_paths) config->output_paths = (pc_texts){usual_paths, PC_COUNT(usual_paths)};
    return config->output_paths.count ? PC_OK : pc_check_fail(check, "output_paths", "needs at least one entry");
}

static pc_status start(pc_stage *stage, pc_error *err) {
    const debug_config *config = stage->config;
    debug_state *state = stage->state;
    if (config->use_internal_logger) return PC_OK;
    pc_log_paths paths = {config->output_paths.at, config->output_paths.count}, for_errors = {PC_NAMES("stderr"), 1};
    return pc_log_outputs_open(paths, for_errors, &state->outputs, err);
}

static void stop(pc_stage *stage) {
    pc_log_outputs_close(&((debug_state *)stage->state)->outputs);
}

static const pc_delivery_config *delivery(const void *config) {
    return &((const debug_config *)config)->delivery;
}

static size_t longest_dump_bytes(void) {
    return PC_MIN(LONGEST_DUMP_BYTES, pc_memory_intake_limit() / 16);
}

static pc_status describe_profiles(verbosity level, pc_parcel *parcel, pc_buf *entry, pc_error *err) {
    const pc_batch *batch;
    PC_TRY(pc_parcel_batch(parcel, &batch, err));
    pc_buf_printf(entry, "\"resource profiles\": %u, \"sample records\": %" PRIu64 "%cProfiles", batch->resources.count,
                  pc_batch_sample_count(batch), '\0');
    return level == BASIC ? PC_OK : pc_dump_write(batch, level == DETAILED, longest_dump_bytes(), entry, err);
}

static const struct {
    const char *message, *resources;
} relayed_words[PC_SIGNAL_COUNT] = {
    [PC_TRACES] = {"Traces", "resource spans"},
    [PC_METRICS] = {"Metrics", "resource metrics"},
    [PC_LOGS] = {"Logs", "resource logs"},
};

/* Looking at a request must not be what refuses it. */
static pc_status describe_resources(const pc_envelope *request, pc_buf *entry, pc_error *err) {
    pc_batch *resources = NULL;
    const pc_payload *plain = &request->payload;
    pc_status status = pc_relay_read_resources(request->signal, plain->dialect.encoding, plain->bytes, &resources, err);
    if (status == PC_INVALID || status == PC_TOO_LARGE) {
        pc_buf_add(entry, PC_STR("\nThe resources cannot be read: "));
        pc_buf_add_printable(entry, pc_str_of(err->text));
        return PC_OK;
    }
    if (status == PC_OK)
        status = pc_dump_resources(resources, relayed_words[request->signal].message, longest_dump_bytes(), entry, err);
    pc_batch_release(&resources);
    return status;
}

static pc_status describe_relayed(verbosity level, const pc_envelope *request, pc_buf *entry, pc_error *err) {
    pc_signal signal = request->signal;
    pc_relay_counts counts;
    PC_TRY(pc_relay_skim(signal, request->payload.dialect.encoding, request->payload.bytes->bytes, &counts, err));
    pc_buf_printf(entry, "\"%s\": %" PRIu64 ", ", relayed_words[signal].resources, counts.resources);
    if (signal == PC_METRICS) pc_buf_printf(entry, "\"metrics\": %" PRIu64 ", ", counts.metrics);
    pc_buf_printf(entry, "\"%s\": %" PRIu64 "%c%s", pc_signals[signal].items, counts.items, '\0',
                  relayed_words[signal].message);
    return level == BASIC ? PC_OK : describe_resources(request, entry, err);
}

/* The payload is the log entry: its fields, a NUL, and its lines. */
static pc_status prepare(const pc_stage *stage, pc_parcel *parcel, pc_envelope *out, pc_error *err) {
    verbosity level = ((const debug_config *)stage->config)->verbosity;
    pc_buf entry = {0};
    pc_status status = parcel->envelope.signal == PC_PROFILES ? describe_profiles(level, parcel, &entry, err)
                                                              : describe_relayed(level, &parcel->envelope, &entry, err);
    out->payload.plain_bytes = entry.size;
    if (status == PC_OK && !(out->payload.bytes = pc_blob_take(&entry))) status = pc_fail_nomem(err);
    pc_buf_free(&entry);
    return status;
}

static bool is_sampled(const debug_config *config, debug_state *state, uint64_t second) {
    if (second != state->second) *state = (debug_state){.second = second, .outputs = state->outputs};
    if (++state->requests <= config->sampling_initial) return true;
    return config->sampling_thereafter &&
           (state->requests - config->sampling_initial) % config->sampling_thereafter == 0;
}

static void write_bare(pc_log_outputs *outputs, pc_str lines, pc_str fields) {
    pc_str message = pc_str_cut(&lines, '\n');
    pc_buf entry = {0};
    pc_buf_printf(&entry, "%.*s\t{%.*s}\n", PC_STR_ARG(message), PC_STR_ARG(fields));
    pc_buf_add(&entry, lines);
    if (lines.size) pc_buf_add_char(&entry, '\n');
    if (entry.failed)
        pc_log_outputs_complain(outputs, "an entry of the debug exporter was lost for want of memory");
    else
        pc_log_outputs_write(outputs, pc_buf_str(&entry));
    pc_buf_free(&entry);
}

static void consume(pc_stage *stage, const pc_envelope *envelope) {
    pc_str lines = envelope->payload.bytes->bytes, fields = pc_str_cut(&lines, '\0');
    debug_state *state = stage->state;
    if (is_sampled(stage->config, state, uv_now(stage->loop) / 1000)) {
        if (state->outputs)
            write_bare(state->outputs, lines, fields);
        else
            pc_log_lines(PC_LOG_INFO, stage->id, lines, fields.at);
    }
    pc_complete_ok(envelope->completion);
}

const pc_component pc_debug_exporter = {
    .role = PC_EXPORTER,
    .name = "debug",
    .doc = "Describes each request in the log.",
    .schema = {.options = options, .size = sizeof(debug_config), .check = check},
    .state_size = sizeof(debug_state),
    .relays = true,
    .delivery = delivery,
    .start = start,
    .stop = stop,
    .prepare = prepare,
    .consume = consume,
};
