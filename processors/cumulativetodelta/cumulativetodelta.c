#include "base/clock.h"
#include "base/log.h"
#include "pipeline/component.h"
#include "pipeline/profile_options.h"
#include "pprofile/keys.h"
#include "processors/cumulativetodelta/ledger.h"
#include "processors/cumulativetodelta/points.h"

typedef struct {
    pc_selectors include;
    pc_duration max_staleness;
} delta_config;

typedef struct {
    pc_ledger *ledger;
    pc_log_limit restart_log, lateness_log;
} delta_state;

typedef struct {
    pc_receipt receipt;
    pc_ledger *ledger;
    pc_points points;
} entry;

static const pc_option options[] = {
    {PC_LIST_AS(delta_config, include, &pc_selector_option), .preset = "[heap_alloc, contention]",
     .doc = "The types that are cumulative, unless a profile says that it is a delta."},
    {PC_FIELD(delta_config, max_staleness), .preset = "10m",
     .doc = "A stream that is silent for this long is forgotten; 0 is never."},
    {0},
};

static pc_status check(void *settings, const pc_check *check) {
    const delta_config *config = settings;
    if (config->include.count == 0) return pc_check_fail(check, "include", "must name a type");
    PC_EACH (selector, config->include)
        if (!selector->literal.size && pc_kind_is_snapshot(selector->kind))
            return pc_check_fail(check, "include", "profiles of the kind %s are snapshots, and have no deltas",
                                 pc_kind_names[selector->kind]);
    return PC_OK;
}

/* A negative value shows a difference, such as `pprof -diff_base` writes. */
static bool can_be_cumulative(const pc_batch *batch, const pc_profile *profile) {
    if (pc_str_equal(pc_attributes_text(batch, profile->attributes, PC_KEY_TEMPORALITY), PC_STR("delta"))) return false;
    PC_EACH (sample, profile->samples)
        if (pc_sample_total(batch, sample) < 0) return false;
    return true;
}

typedef struct {
    pc_columns columns;
    bool *is_cumulative;
    pc_builder out;
} conversion;

static pc_status mark_cumulative(conversion *c, const delta_config *config, const pc_batch *batch, bool *has_any,
                                 pc_error *err) {
    PC_TRY(pc_columns_classify(&c->columns, batch, (pc_kind_rules){0}, err));
    bool *marks = c->is_cumulative = pc_alloc_zeroed(batch->profiles.count, sizeof *marks);
    if (!marks) return pc_fail_nomem(err);
    pc_columns_mark(&c->columns, config->include, marks, true);
    for (uint32_t i = 0; i < batch->profiles.count; i++) {
        marks[i] =
            marks[i] && !pc_kind_is_snapshot(c->columns.at[i].kind) && can_be_cumulative(batch, &batch->profiles.at[i]);
        *has_any |= marks[i];
    }
    return PC_OK;
}

/* Either is also what two processes look like that have one resource. */
static void log_if_unusual(const pc_stage *stage, const pc_batch *batch, const pc_batch_point *entered) {
    delta_state *state = stage->state;
    pc_point_fate fate = entered->point.fate;
    if (fate != PC_POINT_RESTARTS && fate != PC_POINT_IS_LATE) return;
    const pc_profile *profile = &batch->profiles.at[entered->profile];
    pc_str type = batch->strings.at[profile->sample_type.type];
    pc_str service = pc_resource_service(pc_profile_resource(batch, profile));
    if (fate == PC_POINT_RESTARTS)
        pc_log_limited(&state->restart_log, PC_LOG_INFO, stage->id,
                       "Counting %.*s of \"%.*s\" from zero: a value has fallen, as after a restart", PC_STR_ARG(type),
                       PC_STR_ARG(service));
    else
        pc_log_limited(&state->lateness_log, PC_LOG_INFO, stage->id,
                       "Dropping a point of %.*s of \"%.*s\": a later one has covered it", PC_STR_ARG(type),
                       PC_STR_ARG(service));
}

static void settle(pc_receipt *receipt, bool was_taken) {
    entry *e = PC_CONTAINER_OF(receipt, entry, receipt);
    PC_EACH (each, e->points.all)
        if (!was_taken && pc_point_has_deltas(&each->point)) pc_ledger_take_back(e->ledger, &each->point);
    pc_points_free(&e->points);
    pc_free(e);
}

static pc_status convert(conversion *c, const pc_stage *stage, const pc_batch *batch, pc_receipt **receipt,
                         pc_error *err) {
    entry *e = PC_NEW(entry);
    if (!e) return pc_fail_nomem(err);
    *e = (entry){.receipt.settle = settle, .ledger = ((delta_state *)stage->state)->ledger};
    *receipt = &e->receipt;
    PC_TRY(pc_points_find(&e->points, batch, c->is_cumulative, pc_unix_now_ns(), err));
    for (uint32_t i = 0; i < e->points.all.count; i++) {
        PC_TRY(pc_ledger_enter(e->ledger, &e->points.all.writable[i].point, err));
        log_if_unusual(stage, batch, &e->points.all.at[i]);
    }
    PC_TRY(pc_builder_start_edit(&c->out, batch, err));
    pc_points_write(&e->points, batch, c->is_cumulative, &c->out);
    return PC_OK;
}

static pc_status apply(const pc_stage *stage, const pc_envelope *in, pc_envelope *out, pc_error *err) {
    conversion c = {0};
    bool has_any = false;
    pc_status status = mark_cumulative(&c, stage->config, in->batch, &has_any, err);
    if (status == PC_OK && has_any) status = convert(&c, stage, in->batch, &out->receipt, err);
    pc_columns_free(&c.columns);
    pc_free(c.is_cumulative);
    return pc_builder_finish_edit(&c.out, status, has_any, &out->batch, err);
}

static pc_status start(pc_stage *stage, pc_error *err) {
    delta_state *state = stage->state;
    state->ledger = pc_ledger_open(stage->legacy, stage->id, ((const delta_config *)stage->config)->max_staleness);
    stage->legacy = NULL;
    return state->ledger ? PC_OK : pc_fail_nomem(err);
}

static pc_cargo *bequeath(pc_stage *stage) {
    delta_state *state = stage->state;
    pc_cargo *cargo = state->ledger ? pc_ledger_leave(state->ledger) : NULL;
    state->ledger = NULL;
    return cargo;
}

static void stop(pc_stage *stage) {
    pc_cargo *cargo = bequeath(stage);
    if (cargo) cargo->destroy(cargo);
}

const pc_component pc_cumulativetodelta_processor = {
    .role = PC_PROCESSOR,
    .name = "cumulativetodelta",
    .doc = "Turns profiles that count from a process's start into [deltas](processors.md#cumulativetodelta).",
    .schema = {.options = options, .size = sizeof(delta_config), .check = check},
    .state_size = sizeof(delta_state),
    .start = start,
    .stop = stop,
    .bequeath = bequeath,
    .apply = apply,
};
