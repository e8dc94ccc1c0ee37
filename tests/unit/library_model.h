/* tests/unit/library_model.h: a naive model of a pprofile_data. Ownership: all of it lives in `scratch`. */
#pragma once

#include "tests/unit/library_support.h"

enum { TABLE_COUNT = PPROFILE_LINKS + 1 };

/* A row or an entry: its own fields as text, the entries that it refers to, and its children. */
typedef struct item {
    const char *fields, *payload;
    pprofile_ids refers_to[TABLE_COUNT];
    struct item *children;
    uint32_t count;
} item;

typedef struct {
    item root, tables[TABLE_COUNT];
} model;

item item_of_attribute(const pprofile_attribute *attribute);
item item_of_function(const pprofile_function *function);
item item_of_mapping(const pprofile_mapping *mapping);
item item_of_location(const pprofile_location *location);
item item_of_stack(const pprofile_stack *stack);
item item_of_link(const pprofile_link *link);
item item_of_resource(const pprofile_resource *resource);
item item_of_scope(const pprofile_scope *scope);
item item_of_profile(const pprofile_profile *profile);
item item_of_sample(const pprofile_sample *sample);

void add_child(item *parent, item child);
item *item_at(model *m, pprofile_path path);

model model_of(const pprofile_data *data); /* by the getters */

/* With every id resolved. */
const char *item_meaning(const model *m, const item *it);
const char *meaning(const pprofile_data *data);

/* The meaning of the tree, and of every id. */
const char *model_state(const model *m);
const char *state_of(const pprofile_data *data);
