#include "pipeline/component.h"
#include "pipeline/profile_options.h"
#include "pipeline/request_actions.h"

typedef struct {
    pc_actions attributes;
} resource_config;

static const pc_option options[] = {
    {PC_SECTION_LIST(resource_config, attributes, pc_action_schema), .required = true,
     .doc = "Run in order on each resource."},
    {0},
};

static pc_status apply(const pc_stage *stage, const pc_envelope *in, pc_envelope *out, pc_error *err) {
    const resource_config *config = stage->config;
    return pc_actions_edit_resources(config->attributes, pc_actions_can_redact(config->attributes), in, out, err);
}

const pc_component pc_resource_processor = {
    .role = PC_PROCESSOR,
    .name = "resource",
    .doc = "Edits the attributes of resources.",
    .schema = {.options = options, .size = sizeof(resource_config)},
    .relays = true,
    .apply = apply,
};
