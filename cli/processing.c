#include "cli/processing.h"

#include "cli/console.h"
#include "cli/sources.h"
#include "config/source.h"

/* The exporter that stands in for the config's own. */

static pc_status prepare(const pc_stage *stage, pc_parcel *parcel, pc_envelope *out, pc_error *err) {
    (void)stage, (void)err;
    out->batch = pc_batch_retain(parcel->envelope.batch);
    return PC_OK;
}

/* It may block the loop, which has nothing else to do. */
static void consume(pc_stage *stage, const pc_envelope *envelope) {
    pc_processing *p = *(pc_processing **)stage->state;
    bool is_unchanged = p->current && p->current->batch == envelope->batch;
    pc_record changed = {.batch = envelope->batch};
    if (p->failure.status == PC_OK)
        p->failure.status = pc_output_add(p->output, is_unchanged ? p->current : &changed, &p->failure.error);
    pc_complete_ok(envelope->completion);
}

static const pc_component output_exporter = {.role = PC_EXPORTER,
                                             .name = "output",
                                             .state_size = sizeof(pc_processing *),
                                             .prepare = prepare,
                                             .consume = consume};

static const char output_config[] = "exporters: {output: {}}\n"
                                    "service: {pipelines: {profiles: {exporters: [output]}}}\n";

/* Cutting a daemon's config down to its processors. */

static void remove_key(pc_node *map, const char *key) {
    pc_node *doomed = pc_node_get(map, key);
    if (!map || !doomed) return;
    pc_node *child = map->first;
    map->first = map->last = NULL;
    for (pc_node *next; child; child = next) {
        next = child->next;
        if (child != doomed) pc_node_append(map, child->key, child);
    }
}

/* `profiles`, or else the only `profiles/NAME`. */
static pc_node *find_pipeline(const pc_node *pipelines) {
    pc_node *found = pc_node_get(pipelines, "profiles");
    if (found || !pipelines || pipelines->type != PC_NODE_MAP) return found;
    PC_EACH_CHILD (pipeline, pipelines) {
        if (!pc_str_starts_with(pc_str_of(pipeline->key), PC_STR("profiles/"))) continue;
        if (found) return NULL;
        found = pipeline;
    }
    return found;
}

static pc_status keep_one_pipeline(pc_reading *reading, pc_node *root) {
    pc_node *pipelines = pc_node_get(pc_node_get(root, "service"), "pipelines"), *chosen = find_pipeline(pipelines);
    if (!chosen)
        return pc_reject(reading, pipelines ? pipelines : root,
                         "convert needs service.pipelines.profiles, or just one pipeline named profiles/NAME");
    if (chosen->type != PC_NODE_MAP) return pc_reject_type(reading, chosen, "a map");
    pipelines->first = pipelines->last = NULL;
    pc_node_append(pipelines, "profiles", chosen);
    return PC_OK;
}

/* What will not run goes before references are replaced, as it may name secrets that are not at hand. */
static pc_status load(const pc_arguments *arguments, pc_reading *reading, pc_node **root) {
    static const char *const unused[] = {"receivers", "exporters", "connectors", "extensions"};
    PC_TRY(pc_sources_add(arguments, reading, root));
    for (size_t i = 0; i < PC_COUNT(unused); i++) remove_key(*root, unused[i]);
    PC_TRY(pc_config_expand(reading, *root));
    remove_key(pc_node_get(*root, "service"), "extensions");
    PC_TRY(keep_one_pipeline(reading, *root));
    return pc_config_add_text(reading, root, "built-in", pc_str_of(output_config));
}

pc_status pc_processing_start(pc_processing *processing, const pc_arguments *arguments, pc_reading *reading,
                              pc_output *output) {
    pc_node *root = NULL;
    PC_TRY(load(arguments, reading, &root));
    PC_TRY(pc_feed_plan(&processing->plan, reading, root, &output_exporter));
    pc_logs_config logs = processing->plan.service.telemetry.logs;
    pc_log_configure(logs.level == PC_LOG_INFO ? PC_LOG_WARN : logs.level, logs.encoding); /* a command is quiet */
    pc_error err;
    PC_TRY(pc_note_failure(reading, pc_feed_start(&processing->feed, &processing->plan, &err), &err));
    processing->output = output;
    *(pc_processing **)pc_feed_stage(&processing->feed, &output_exporter)->state = processing;
    return PC_OK;
}

static pc_status status_of(const pc_outcome *outcome, pc_error *err) {
    if (outcome->status != PC_OK) *err = outcome->error;
    return outcome->status;
}

pc_status pc_processing_add(pc_processing *processing, const pc_record *record, pc_error *err) {
    processing->current = record;
    pc_outcome outcome = pc_feed_send(&processing->feed, (pc_envelope){.batch = pc_batch_retain(record->batch)});
    processing->current = NULL;
    PC_TRY(status_of(&outcome, err));
    return status_of(&processing->failure, err);
}

pc_status pc_processing_finish(pc_processing *processing, pc_status status, pc_error *err) {
    pc_feed_stop(&processing->feed);
    return status == PC_OK ? status_of(&processing->failure, err) : status;
}
