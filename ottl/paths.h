/* ottl/paths.h: the names by which statements reach the data. */
#pragma once

#include "ottl/values.h"

typedef struct pc_ottl_path pc_ottl_path;

typedef pc_status pc_ottl_getter(pc_ottl_run *run, const pc_ottl_path *path, pc_value *out);

/* Gets a value of the path's type that differs from what is there. If it fails with PC_INVALID, nothing has changed. */
typedef pc_status pc_ottl_setter(pc_ottl_run *run, const pc_ottl_path *path, const pc_value *value);

struct pc_ottl_path {
    const char *name; /* without its context */
    pc_value_type type;
    pc_ottl_getter *get;
    pc_ottl_setter *set; /* NULL if it is read-only */
    uint32_t offset;     /* of the field in its row */
    pc_ottl_context context;
    unsigned uses;
    bool has_caseless_keys;
};

/* Each table ends with {0}. */
extern const pc_ottl_path pc_ottl_batch_paths[], pc_ottl_sample_paths[], pc_ottl_request_paths[];

/* Finds a path for a statement of this source. The message of a failure has no place. */
pc_status pc_ottl_find_path(const pc_ottl_source *source, pc_str name, const pc_ottl_path **out, pc_error *err);

/* The path's field in the object at hand. For writing, NULL if memory runs out. */
const void *pc_ottl_field(const pc_ottl_run *run, const pc_ottl_path *path);
void *pc_ottl_edit_field(pc_ottl_run *run, const pc_ottl_path *path);

/* For a field that is a span of attribute indices: as a map, and as a list. */
pc_ottl_getter pc_ottl_get_attributes, pc_ottl_get_attribute_indices;
pc_ottl_setter pc_ottl_set_attributes, pc_ottl_set_attribute_indices;
