#include "ottl/program.h"

typedef struct {
    const pc_node *resource, *profile;
} old_form;

typedef struct {
    pc_error_mode error_mode;
    pc_ottl_groups profile_conditions;
    old_form profiles;
    pc_ottl_program program;
} filter_config;

static const pc_option old_options[] = {
    {PC_FIELD_AS(old_form, resource, &pc_ottl_texts_option), .doc = "Conditions in the `resource` context."},
    {PC_FIELD_AS(old_form, profile, &pc_ottl_texts_option), .doc = "Conditions in the `profile` context."},
    {0},
};

static const pc_schema old_schema = {.options = old_options, .size = sizeof(old_form)};

static const pc_option options[] = {
    {PC_CHOICE(filter_config, error_mode, pc_error_mode_names), .preset = "ignore",
     .doc = "A condition that fails is logged and false, just false, or fails the request."},
    {PC_LIST_AS(filter_config, profile_conditions, &pc_ottl_group_option), .schema = &pc_ottl_filter_group_schema,
     .doc = "Conditions, or groups of them. What meets any is dropped."},
    {PC_SECTION(filter_config, profiles, old_schema), .presence = PC_IF_NOT_NULL,
     .doc = "The older form of `profile_conditions`."},
    {PC_OTHER_SIGNAL("trace_conditions")},
    {PC_OTHER_SIGNAL("metric_conditions")},
    {PC_OTHER_SIGNAL("log_conditions")},
    {PC_OTHER_SIGNAL("traces")},
    {PC_OTHER_SIGNAL("spans")},
    {PC_OTHER_SIGNAL("metrics")},
    {PC_OTHER_SIGNAL("logs")},
    {0},
};

static pc_status check(void *settings, const pc_check *check) {
    filter_config *config = settings;
    pc_ottl_groups groups = config->profile_conditions;
    pc_ottl_group old[] = {{.context = PC_OTTL_RESOURCE, .conditions = config->profiles.resource},
                           {.context = PC_OTTL_PROFILE, .conditions = config->profiles.profile}};
    if (config->profiles.resource || config->profiles.profile) {
        if (groups.count) return pc_check_fail(check, "profiles", "cannot be used together with profile_conditions");
        groups = (pc_ottl_groups){old, PC_COUNT(old)};
    }
    return pc_ottl_add_filters(&config->program, check->reading, groups, config->error_mode);
}

static pc_status apply(const pc_stage *stage, const pc_envelope *in, pc_envelope *out, pc_error *err) {
    const filter_config *config = stage->config;
    return pc_ottl_apply(&config->program, stage->id, stage->state, in, out, err);
}

const pc_component pc_filter_processor = {
    .role = PC_PROCESSOR,
    .name = "filter",
    .doc = "Drops resources, scopes, profiles or samples that meet an OTTL condition.",
    .schema = {.options = options, .size = sizeof(filter_config), .check = check},
    .state_size = sizeof(pc_log_limit),
    .apply = apply,
};
