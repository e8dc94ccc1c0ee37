/* config/manual.h: option tables as Markdown. */
#pragma once

#include "config/option.h"

/* A zeroed value is ready for use; free `text`. */
typedef struct {
    pc_buf text;
    const pc_schema *shared[32]; /* the named schemas that tables so far have linked to */
    size_t shared_count;
} pc_manual;

void pc_manual_add_schema(pc_manual *manual, const pc_schema *schema);
void pc_manual_add_shared(pc_manual *manual); /* a section for each named schema; call it last */
