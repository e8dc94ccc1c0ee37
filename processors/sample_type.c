#include <pthread.h>

#include "base/log.h"
#include "pipeline/component.h"
#include "pipeline/profile_options.h"

enum { MOST_TYPES_LOGGED = 256 };

typedef struct {
    pc_selectors include, exclude;
    pc_kind_rules kinds;
} type_config;

/* The hashes of what has been logged. */
typedef struct {
    pthread_mutex_t lock;
    uint64_t logged[MOST_TYPES_LOGGED];
    size_t logged_count;
} type_state;

static pc_status read_kinds(pc_reading *reading, const pc_option *option, pc_node *node, void *field) {
    (void)option;
    if (node->type != PC_NODE_MAP) return pc_reject_type(reading, node, "a map from sample types to kinds");
    pc_kind_rule *rule = PC_ARENA_NEW(&reading->arena, pc_kind_rule, pc_node_count(node));
    if (!rule) return pc_reject_nomem(reading);
    *(pc_kind_rules *)field = (pc_kind_rules){rule, pc_node_count(node)};
    PC_EACH_CHILD (entry, node) {
        rule->literal = pc_str_of(entry->key);
        PC_TRY(pc_choice_option.read(reading, &(pc_option){.choices = pc_kind_names}, entry, &rule++->kind));
    }
    return PC_OK;
}

static const pc_option_type kinds_option = {"map", read_kinds};

static const pc_option options[] = {
    {PC_LIST_AS(type_config, include, &pc_selector_option), .doc = "The types to keep; all, if there are none."},
    {PC_LIST_AS(type_config, exclude, &pc_selector_option), .doc = "Of those, the types to drop."},
    {PC_FIELD_AS(type_config, kinds, &kinds_option),
     .doc = "From `type` or `type/unit` to a kind, for this processor. It goes before the built-in table."},
    {0},
};

static pc_status start(pc_stage *stage, pc_error *err) {
    (void)err;
    ((type_state *)stage->state)->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    return PC_OK;
}

static bool is_first_sight(type_state *state, uint64_t hash) {
    pthread_mutex_lock(&state->lock);
    size_t i = 0;
    while (i < state->logged_count && state->logged[i] != hash) i++;
    bool is_new = i == state->logged_count && i < MOST_TYPES_LOGGED;
    if (is_new) state->logged[state->logged_count++] = hash;
    pthread_mutex_unlock(&state->lock);
    return is_new;
}

static void log_once(const pc_stage *stage, const pc_column *column, bool is_kept) {
    bool is_known = column->kind != PC_KIND_UNSPECIFIED;
    if (is_kept && is_known) return;
    uint64_t hash = pc_hash(pc_hash(is_kept, column->type.at, column->type.size), column->unit.at, column->unit.size);
    if (!is_first_sight(stage->state, hash)) return;
    pc_log(PC_LOG_INFO, stage->id, "%s the sample type %.*s/%.*s, whose kind is %s%s", is_kept ? "Keeping" : "Dropping",
           PC_STR_ARG(column->type), PC_STR_ARG(column->unit), pc_kind_names[column->kind],
           is_known ? "" : "; the kinds option can classify it");
}

static bool is_kept(const void *keep, uint32_t profile) {
    return ((const bool *)keep)[profile];
}

typedef struct {
    pc_builder out;
    pc_columns columns;
    bool *keep, changed;
} filtering;

static pc_status filter(filtering *f, const pc_stage *stage, const pc_batch *in, pc_error *err) {
    const type_config *config = stage->config;
    PC_TRY(pc_columns_classify(&f->columns, in, config->kinds, err));
    f->keep = pc_alloc_zeroed(in->profiles.count, sizeof *f->keep);
    if (!f->keep) return pc_fail_nomem(err);
    for (uint32_t i = 0; i < in->profiles.count; i++) f->keep[i] = config->include.count == 0;
    pc_columns_mark(&f->columns, config->include, f->keep, true);
    pc_columns_mark(&f->columns, config->exclude, f->keep, false);
    for (uint32_t i = 0; i < in->profiles.count; i++) {
        log_once(stage, &f->columns.at[i], f->keep[i]);
        f->changed |= !f->keep[i];
    }
    PC_TRY(pc_builder_start_edit(&f->out, in, err));
    if (f->changed) pc_builder_filter_profiles(&f->out, is_kept, f->keep);
    f->changed |= pc_builder_drop_original_payloads(&f->out);
    return PC_OK;
}

static pc_status apply(const pc_stage *stage, const pc_envelope *in, pc_envelope *out, pc_error *err) {
    filtering f = {0};
    pc_status status = filter(&f, stage, in->batch, err);
    pc_columns_free(&f.columns);
    pc_free(f.keep);
    return pc_builder_finish_edit(&f.out, status, f.changed, &out->batch, err);
}

const pc_component pc_sample_type_processor = {
    .role = PC_PROCESSOR,
    .name = "sample_type",
    .doc = "Keeps or drops whole profiles by what they measure.",
    .schema = {.options = options, .size = sizeof(type_config)},
    .state_size = sizeof(type_state),
    .start = start,
    .apply = apply,
};
