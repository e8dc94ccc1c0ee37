/* pipeline/telemetry_resource.h: the attributes by which the daemon describes itself in its own logs and metrics. */
#pragma once

#include "config/option.h"

typedef struct {
    const char *name, *value;
} pc_own_attribute;

typedef struct {
    pc_own_attribute *at; /* each name once, in order of name */
    size_t count;
} pc_own_resource;

/* Adds to the service's name, version and instance id: from a list under `attributes`, or from a map in which null
 * removes one. The instance id stays the same for the life of the process. */
extern const pc_option_type pc_own_resource_option;
