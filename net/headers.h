/* net/headers.h: headers from the configuration, checked so that a value cannot start another. Values are secrets. */
#pragma once

#include "config/option.h"

typedef struct {
    const char *name, *value;
} pc_header;

typedef struct {
    pc_header *at;
    size_t count;
} pc_headers;

/* A map, or a list of {name, value}. */
extern const pc_option_type pc_headers_option;

const char *pc_headers_find(pc_headers headers, const char *name); /* in any letter case; NULL if absent */

bool pc_is_header_name(pc_str name);
bool pc_is_header_value(pc_str value); /* no control character but tab */

/* For walking the headers of a request. */
typedef void pc_header_fn(void *context, pc_str name, pc_str value);
