#include "exporters/file/output.h"

#include "exporters/file/names.h"
#include "exporters/file/round.h"

static pc_status copy_config(pc_output *output, const pc_file_config *original, pc_error *err) {
    pc_file_config *copy = &output->config;
    *copy = *original;
    copy->directory_permissions = NULL;
    copy->selector = original->selector ? &copy->metric : NULL;
    copy->path = pc_arena_copy(&output->texts, pc_str_of(original->path));
    copy->metric.literal.at = pc_arena_copy(&output->texts, original->metric.literal);
    const char *attribute = original->group_by.enabled ? original->group_by.resource_attribute : "";
    copy->group_by.resource_attribute = pc_arena_copy(&output->texts, pc_str_of(attribute));
    if (!copy->path || !copy->metric.literal.at || !copy->group_by.resource_attribute) return pc_fail_nomem(err);
    return copy->group_by.enabled ? pc_file_pattern_parse(copy->path, &copy->pattern, err) : PC_OK;
}

static void destroy(pc_cargo *cargo) {
    pc_output_close(&(pc_output *){PC_CONTAINER_OF(cargo, pc_output, cargo)});
}

static bool has_written(const pc_output *output, const char *path) {
    return pc_history_find(&output->targets.history, path) || pc_targets_find(&output->targets, path);
}

pc_status pc_output_open(const pc_stage *stage, const pc_output *earlier, pc_output **out, pc_error *err) {
    pc_output *output = *out = PC_NEW(pc_output);
    if (!output) return pc_fail_nomem(err);
    pc_targets *targets = output->records.targets = output->reports.targets = &output->targets;
    output->cargo.destroy = destroy;
    pc_targets_init(targets, &output->config, stage->id);
    output->id = pc_arena_copy(&output->texts, pc_str_of(stage->id));
    if (!output->id) return pc_fail_nomem(err);
    PC_TRY(copy_config(output, stage->config, err));
    PC_TRY(pc_targets_start(targets, err));
    bool is_own_file = earlier && targets->only && has_written(earlier, targets->only->path);
    return is_own_file ? PC_OK : pc_records_check(&output->records, err);
}

static bool has_same_reports(const pc_output *a, const pc_output *b) {
    if (!a->config.is_report || pc_content_kind_of(&a->config) != pc_content_kind_of(&b->config)) return false;
    if (a->config.group_by.enabled) return strcmp(a->config.path, b->config.path) == 0;
    return strcmp(a->targets.only->path, b->targets.only->path) == 0;
}

static void take_reports(pc_output *output, pc_output *earlier) {
    pc_targets_take_all(&output->targets, &earlier->targets);
    output->window_start_ms = earlier->window_start_ms;
    output->reports.bytes = earlier->reports.bytes;
    output->reports.has_overflowed = earlier->reports.has_overflowed;
    output->reports.notices = earlier->reports.notices;
    earlier->reports.notices = (pc_notices){0};
}

static void run_last_round(pc_output *output) {
    pc_round round = {.reports = &output->reports, .kind = PC_ROUND_LAST};
    for (pc_round_start(&round); round.next;) pc_round_step(&round);
}

/* Their files are noted, so that they are set aside if their names are needed. A report without data is not worth
 * that, unless it is in the way of records. */
static void note_ended_reports(pc_output *output, const pc_output *earlier) {
    const pc_target *target;
    TAILQ_FOREACH (target, &earlier->targets.all, in_all) {
        if (!target->has_content && output->config.is_report) continue;
        if (!pc_history_note(&output->targets.history, target->path, PC_ENDED_REPORT))
            pc_log(PC_LOG_ERROR, output->targets.id, "%s may be overwritten: out of memory", target->label);
    }
}

static void free_output(pc_output **output) {
    pc_reports_free(&(*output)->reports);
    pc_targets_free(&(*output)->targets);
    pc_arena_free(&(*output)->texts);
    pc_free(*output);
    *output = NULL;
}

void pc_output_inherit(pc_output *output, pc_output **earlier) {
    pc_targets *before = &(*earlier)->targets;
    output->targets.history = before->history;
    before->history = (pc_history){0};
    if (has_same_reports(*earlier, output)) {
        take_reports(output, *earlier);
    } else if ((*earlier)->config.is_report) {
        pc_targets_let_go(&output->targets);
        run_last_round(*earlier);
        note_ended_reports(output, *earlier);
    }
    output->targets.last_backup_ms = before->last_backup_ms;
    free_output(earlier);
}

pc_status pc_output_begin(pc_output *output, pc_error *err) {
    pc_target *only = output->targets.only;
    if (!only) return PC_OK;
    if (!output->config.is_report) return pc_records_begin(&output->records, err);
    bool goes_on = only->is_begun && (only->has_content || only->added.requests || output->config.window.ns);
    return goes_on ? pc_target_hold(&output->targets, only, err) : pc_reports_begin(&output->reports, err);
}

pc_cargo *pc_output_bequeath(pc_output *output) {
    output->targets.id = output->id;
    pc_targets_let_go(&output->targets);
    return &output->cargo;
}

void pc_output_close(pc_output **output) {
    if (!*output) return;
    run_last_round(*output);
    free_output(output);
}
