/* pipeline/plan.h: a whole configuration, read and checked, with nothing started.
 * Ownership: all of it lives in the reading's arena. */
#pragma once

#include "pipeline/telemetry.h"

/* Every component that a config may name, then NULL. */
typedef const pc_component *const *pc_catalogue;

extern const char *const pc_role_names[PC_ROLE_COUNT];    /* "receiver" */
extern const char *const pc_role_sections[PC_ROLE_COUNT]; /* "receivers" */

typedef struct {
    const char *id;
    const pc_component *component;
    const void *config;
    pc_node *node;
} pc_declaration;

typedef struct {
    const pc_declaration **at;
    size_t count;
} pc_declarations;

bool pc_is_among(pc_declarations list, const pc_declaration *declared);

typedef struct {
    const char *id;
    const pc_node *node;
    pc_signal signal;
    pc_declarations receivers, processors, exporters; /* connectors are among the first and the last */
} pc_pipeline;

typedef struct {
    uint32_t workers;
    pc_duration drain_timeout;
    pc_telemetry_config telemetry;
    pc_node *pipelines;
    pc_texts extensions;
} pc_service_config;

extern const pc_schema pc_service_schema;

typedef struct {
    pc_service_config service;
    pc_declarations declared[PC_ROLE_COUNT];
    pc_declarations extensions; /* those in use */
    struct {
        pc_pipeline *at;
        size_t count;
    } pipelines; /* each before those that feed it through a connector */
} pc_plan;

/* Fills a zeroed plan from an expanded tree, which becomes the effective config. Mistakes go to the reading. */
pc_status pc_plan_read(pc_plan *plan, pc_reading *reading, pc_node *root, pc_catalogue catalogue);

/* Also tries the certificates and other files that the components in use would load at their start. Warnings repeat. */
pc_status pc_plan_check_files(const pc_plan *plan, pc_reading *reading);

/* Spaces around the type and the name of an id do not count. */
bool pc_is_same_id(const char *a, const char *b);
