#include "pipeline/books_accounts.h"

#include <assert.h>
#include <stdio.h>

#include "net/address.h"
#include "pipeline/graph.h"

static const char *const transport_names[] = {
    [PC_BY_OTHER_MEANS] = "file", [PC_BY_GRPC] = "grpc", [PC_BY_HTTP] = "http", [PC_BY_KAFKA] = "kafka"};
static const char *const refusal_names[] = {"invalid", "too_large", "unsupported", "unauthenticated",
                                            "memory",  "busy",      "failed"};
static const char *const scrape_names[] = {
    [PC_SCRAPE_ACCEPTED] = "accepted", [PC_SCRAPE_FAILED] = "failed", [PC_SCRAPE_DROPPED] = "dropped"};
static const char *const drop_names[] = {"permanent_error", "retries_off", "retries_exhausted",
                                         "shutdown",        "overflow",    "damaged"};

/* Each pc_code as Go spells it. A failure has no code if no backend gave one. */
static const char *const error_names[] = {
    "_OTHER",        "Canceled",         "Unknown",           "InvalidArgument",    "DeadlineExceeded", "NotFound",
    "AlreadyExists", "PermissionDenied", "ResourceExhausted", "FailedPrecondition", "Aborted",          "OutOfRange",
    "Unimplemented", "Internal",         "Unavailable",       "DataLoss",           "Unauthenticated"};

static_assert(PC_COUNT(refusal_names) == PC_REFUSAL_REASON_COUNT, "each reason has a name");
static_assert(PC_COUNT(drop_names) == PC_DROP_REASON_COUNT, "each reason has a name");

static const pc_variants transports = {"transport", transport_names, PC_COUNT(transport_names)},
                         refusals = {"reason", refusal_names, PC_COUNT(refusal_names)},
                         scrapes = {"outcome", scrape_names, PC_COUNT(scrape_names)},
                         drops = {"reason", drop_names, PC_COUNT(drop_names)},
                         errors = {"error_type", error_names, PC_COUNT(error_names)},
                         revisions = {"revision", pc_revision_names, PC_CURRENT_REVISION + 1};

typedef struct {
    pc_accounts *accounts;
    const pc_stage *stage;
    pc_metrics_level level;
    bool failed;
    pc_buf labels; /* of the series that are opened next */
} opening;

static void label(opening *o, const char *name, const char *value) {
    pc_labels_add(&o->labels, name, pc_str_of(value));
}

static void label_anew(opening *o, const char *name) {
    o->labels.size = 0;
    label(o, name, o->stage->id);
}

static pc_series *open_series(opening *o, pc_metric_id metric, const pc_variants *variants) {
    pc_series *series = pc_series_open(metric, &o->labels, variants);
    o->failed |= !series;
    return series;
}

/* As in the Collector, it appears with its first event. */
static void open_one(opening *o, pc_metric_id metric, const pc_variants *variants) {
    o->accounts->of[metric] = open_series(o, metric, variants);
}

/* Shown from the start, as an alert on an increase would miss the first event of a series that begins with it. */
static void open_at_zero(opening *o, pc_metric_id metric, const pc_variants *variants) {
    open_one(o, metric, variants);
    for (size_t i = 0; i < (variants ? variants->count : 1); i++) pc_series_add(o->accounts->of[metric], i, 0);
}

static void open_receiver(opening *o) {
    label_anew(o, "receiver");
    for (pc_signal signal = 0; signal < PC_SIGNAL_COUNT; signal++) {
        open_one(o, PC_RECEIVER_ACCEPTED + signal, &transports);
        open_one(o, PC_RECEIVER_REFUSED + signal, &transports);
        open_one(o, PC_RECEIVER_FAILED + signal, &transports);
    }
    open_one(o, PC_RECEIVER_REQUESTS, &revisions);
    open_one(o, PC_RECEIVER_SCRAPES, &scrapes);
    open_at_zero(o, PC_RECEIVER_AMBIGUOUS, NULL);
    for (size_t i = 0; i < PC_TRANSPORT_COUNT; i++) {
        label_anew(o, "receiver");
        label(o, "transport", transport_names[i]);
        o->accounts->refusals[i] = open_series(o, PC_RECEIVER_REFUSALS, &refusals);
    }
}

static void open_queued(opening *o) {
    label_anew(o, o->stage->pipeline ? "processor" : "exporter");
    if (o->stage->pipeline) label(o, "pipeline", o->stage->pipeline);
    label(o, "data_type", pc_signals[o->stage->signal].name);
    open_at_zero(o, PC_ITEMS_QUEUED, NULL);
}

static void open_holdings(opening *o) {
    open_queued(o);
    open_at_zero(o, PC_ITEMS_DROPPED, &drops);
    if (o->stage->signal == PC_PROFILES) open_at_zero(o, PC_ITEMS_MERGED, NULL);
}

static bool is_a(const pc_stage *stage, const char *component) {
    return strcmp(stage->component->name, component) == 0;
}

static void open_processor(opening *o) {
    const pc_stage *stage = o->stage;
    label_anew(o, "filter");
    if (is_a(stage, "filter")) open_one(o, PC_FILTER_FILTERED, NULL);
    label_anew(o, "processor");
    if (is_a(stage, "memory_limiter")) open_one(o, PC_LIMITER_ACCEPTED + stage->signal, NULL);
    if (is_a(stage, "batch") && o->level >= PC_METRICS_NORMAL) open_one(o, PC_BATCH_SEND_SIZE, NULL);
    label(o, "otel_signal", pc_signals[stage->signal].name);
    open_one(o, PC_PROCESSOR_IN, NULL);
    open_one(o, PC_PROCESSOR_OUT, NULL);
    label_anew(o, "processor");
    label(o, "pipeline", stage->pipeline);
    for (pc_metric_id metric = PC_STEP_IN; metric <= PC_STEP_OUT_BYTES; metric++) open_at_zero(o, metric, NULL);
    if (pc_stage_consumes(stage)) open_holdings(o);
}

/* The value of a setting that is text, or NULL. */
static const char *text_setting(const pc_schema *schema, const void *config, const char *key) {
    for (const pc_option *option = schema->options; option && option->key; option++) {
        const void *field = (const char *)config + option->offset;
        const char *found = option->type == &pc_inline_option ? text_setting(option->schema, field, key)
                            : strcmp(option->key, key) == 0   ? *(const char *const *)field
                                                              : NULL;
        if (found) return found;
    }
    return NULL;
}

static void label_server(opening *o, pc_str address) {
    const char *at_sign = memrchr(address.at, '@', address.size); /* what comes before it is a secret */
    if (at_sign) address = pc_str_after(address, (size_t)(at_sign - address.at) + 1);
    pc_str host;
    unsigned port;
    bool has_port = pc_endpoint_split(address, &host, &port);
    pc_labels_add(&o->labels, "server_address", has_port ? host : address);
    if (has_port) pc_buf_printf(&o->labels, ",server_port=\"%u\"", port);
}

/* A URL's query may hold a secret too. */
static void label_destination(opening *o) {
    const pc_schema *schema = &o->stage->component->schema;
    char url_key[32];
    snprintf(url_key, sizeof url_key, "%s_endpoint", pc_signals[o->stage->signal].name);
    const char *url = text_setting(schema, o->stage->config, url_key);
    const char *endpoint =
        url ? strstr(url, "://") + strlen("://") : text_setting(schema, o->stage->config, "endpoint");
    if (!endpoint) return;
    pc_str address = {endpoint, strcspn(endpoint, url ? "/?#" : "?#")};
    label_server(o, address);
    pc_str path = {endpoint + address.size, strcspn(endpoint + address.size, "?#")};
    if (path.size) pc_labels_add(&o->labels, "url_path", path);
}

static void open_results(opening *o) {
    pc_signal signal = o->stage->signal;
    label_anew(o, "exporter");
    if (o->stage->component->form) label_destination(o);
    open_one(o, PC_EXPORTER_SENT + signal, NULL);
    if (o->level < PC_METRICS_DETAILED) {
        open_one(o, PC_EXPORTER_SEND_FAILED + signal, NULL);
        return;
    }
    if (pc_stage_would_gather(o->stage)) {
        open_one(o, PC_EXPORTER_BATCH_SIZE, NULL);
        open_one(o, PC_EXPORTER_BATCH_BYTES, NULL);
    }
    size_t common_size = o->labels.size;
    for (size_t is_permanent = 0; is_permanent < PC_COUNT(o->accounts->failures); is_permanent++) {
        o->labels.size = common_size;
        label(o, "error_permanent", is_permanent ? "true" : "false");
        o->accounts->failures[is_permanent] = open_series(o, PC_EXPORTER_SEND_FAILED + signal, &errors);
    }
}

static void open_sending_queue(opening *o) {
    label_anew(o, "exporter");
    if (o->level == PC_METRICS_DETAILED) {
        open_one(o, PC_EXPORTER_ENQUEUE_SIZE, NULL);
        open_one(o, PC_EXPORTER_ENQUEUE_BYTES, NULL);
    }
    label(o, "data_type", pc_signals[o->stage->signal].name);
    open_at_zero(o, PC_EXPORTER_QUEUE_SIZE, NULL);
    open_one(o, PC_EXPORTER_QUEUE_CAPACITY, NULL);
}

static void open_exporter(opening *o) {
    const pc_component *component = o->stage->component;
    if (pc_stage_delivery(o->stage)->sending_queue.enabled) open_sending_queue(o);
    open_results(o);
    label_anew(o, "exporter");
    open_one(o, PC_EXPORTER_ENQUEUE_FAILED + o->stage->signal, NULL);
    open_holdings(o);
    open_one(o, PC_ITEMS_RESTORED, NULL);
    open_one(o, PC_EXPORTER_IN_FLIGHT, NULL);
    open_at_zero(o, PC_EXPORTER_RETRIES, NULL);
    if (!component->form) return;
    open_at_zero(o, PC_EXPORTER_PARTIAL_SUCCESSES, NULL);
    open_at_zero(o, PC_EXPORTER_REJECTED, NULL);
    open_at_zero(o, PC_EXPORTER_SENT_BYTES, NULL);
    open_one(o, PC_EXPORTER_SENT_COMPRESSED_BYTES, NULL);
}

bool pc_accounts_open(pc_accounts *accounts, const pc_stage *stage, pc_metrics_level level) {
    opening o = {.accounts = accounts, .stage = stage, .level = level};
    pc_role role = stage->component->role;
    if (level == PC_METRICS_NONE) {
        if (role == PC_EXPORTER) open_queued(&o); /* its heir may count, and be handed what it holds */
    } else if (role == PC_RECEIVER) {
        open_receiver(&o);
    } else if (role == PC_PROCESSOR) {
        open_processor(&o);
    } else if (role == PC_EXPORTER) {
        open_exporter(&o);
    }
    pc_buf_free(&o.labels);
    return !o.failed;
}

void pc_accounts_close(pc_accounts *accounts) {
    for (size_t i = 0; i < PC_COUNT(accounts->of); i++) pc_series_close(accounts->of[i]);
    for (size_t i = 0; i < PC_COUNT(accounts->refusals); i++) pc_series_close(accounts->refusals[i]);
    for (size_t i = 0; i < PC_COUNT(accounts->failures); i++) pc_series_close(accounts->failures[i]);
}
