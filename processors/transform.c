#include "ottl/program.h"

typedef struct {
    pc_error_mode error_mode;
    pc_ottl_groups profile_statements;
    pc_ottl_program program;
} transform_config;

static const pc_option options[] = {
    {PC_CHOICE(transform_config, error_mode, pc_error_mode_names), .preset = "ignore",
     .doc = "A statement that fails is logged and skipped, just skipped, or fails the request."},
    {PC_LIST_AS(transform_config, profile_statements, &pc_ottl_group_option), .schema = &pc_ottl_transform_group_schema,
     .doc = "Statements, or groups of them, which run in order."},
    {PC_OTHER_SIGNAL("trace_statements")},
    {PC_OTHER_SIGNAL("metric_statements")},
    {PC_OTHER_SIGNAL("log_statements")},
    {PC_OTHER_SIGNAL("flatten")},
    {0},
};

static pc_status check(void *settings, const pc_check *check) {
    transform_config *config = settings;
    return pc_ottl_add_transforms(&config->program, check->reading, config->profile_statements, config->error_mode);
}

static pc_status apply(const pc_stage *stage, const pc_envelope *in, pc_envelope *out, pc_error *err) {
    const transform_config *config = stage->config;
    return pc_ottl_apply(&config->program, stage->id, stage->state, in, out, err);
}

const pc_component pc_transform_processor = {
    .role = PC_PROCESSOR,
    .name = "transform",
    .doc = "Edits resources, scopes, profiles and samples with OTTL statements.",
    .schema = {.options = options, .size = sizeof(transform_config), .check = check},
    .state_size = sizeof(pc_log_limit),
    .apply = apply,
};
