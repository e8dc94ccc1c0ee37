/* pprofile/batch.h: profiles and their one shared dictionary, as flat tables shaped like OTLP 1.10.
 *
 * Whoever makes a batch sees to the following, so that no reader has to check:
 *   - every index and span lies within its table, and row 0 of each dictionary table is the zero value;
 *   - every string is valid UTF-8;
 *   - a sample has values, timestamps, or equally many of both;
 *   - scopes are in the order of their resources, and profiles in the order of their scopes.
 *
 * Ownership: counted, and read-only once made; pprofile/builder.h makes changed versions, which share the tables
 *   that they leave alone. A batch argument is borrowed for the call; retain it to keep it. Pointers into a batch die
 *   with its last reference.
 * Threads: any thread may read, retain and release. */
#pragma once

#include "base/table.h"
#include "pprofile/value.h"

/* The dictionary. A field named after a table is an index into it; names, file names and units index `strings`. */

typedef struct {
    uint32_t key, unit;
    pc_value value;
} pc_attribute;

typedef struct {
    uint32_t name, system_name, filename;
    int64_t start_line;
} pc_function;

typedef struct {
    uint64_t memory_start, memory_limit, file_offset;
    uint32_t filename;
    pc_span attributes;
} pc_mapping;

typedef struct {
    uint32_t function;
    uint32_t padding; /* always 0, so that lines compare as bytes */
    int64_t line, column;
} pc_line;

typedef struct {
    uint64_t address;
    uint32_t mapping;
    pc_span lines; /* the innermost inlined call first */
    pc_span attributes;
} pc_location;

typedef struct {
    uint8_t trace_id[16], span_id[8];
} pc_link;

/* What the dictionary serves. */

typedef struct {
    uint32_t stack, link;
    pc_span attributes, values, timestamps;
} pc_sample;

typedef PC_TABLE(pc_sample) pc_samples;

typedef struct {
    uint32_t type, unit;
} pc_quantity_type;

typedef struct {
    uint32_t scope;
    pc_quantity_type sample_type, period_type;
    int64_t period;
    uint64_t time_ns, duration_ns;
    uint8_t id[16]; /* all zero for none */
    pc_span attributes;
    uint32_t dropped_attributes;
    pc_str original_format, original_payload;
    pc_samples samples;
} pc_profile;

typedef struct {
    uint32_t resource;
    pc_str name, version, schema_url;
    pc_pairs attributes;
    uint32_t dropped_attributes;
} pc_scope;

typedef struct {
    pc_str schema_url, type;
    pc_pairs id_keys, description_keys; /* keys alone */
} pc_entity;

typedef struct {
    pc_str schema_url;
    pc_pairs attributes;
    uint32_t dropped_attributes;
    struct {
        const pc_entity *at;
        uint32_t count;
    } entities;
} pc_resource;

/* Keeps alive the text that rows point at: in the request that they came in, in the arena, or in an older store. */
typedef struct pc_store {
    pc_refs refs;
    pc_blob *request;
    pc_arena arena;
    struct pc_store *older;
} pc_store;

typedef struct {
    pc_refs refs;
    pc_store *store;
    bool edited; /* it no longer says what its request said, and may hold orphans and duplicates until compacted */

    PC_TABLE(pc_resource) resources;
    PC_TABLE(pc_scope) scopes;
    PC_TABLE(pc_profile) profiles; /* never shared, as each row holds a table of samples, which may be */

    PC_TABLE(pc_str) strings;
    PC_TABLE(pc_attribute) attributes;
    PC_TABLE(pc_function) functions;
    PC_TABLE(pc_mapping) mappings;
    PC_TABLE(pc_location) locations;
    PC_TABLE(pc_span) stacks; /* of location_indices, leaf first */
    PC_TABLE(pc_link) links;

    /* What spans point into. Spans may coincide. */
    pc_indices attribute_indices, location_indices;
    PC_TABLE(pc_line) lines;
    PC_TABLE(int64_t) values;
    PC_TABLE(uint64_t) timestamps;
} pc_batch;

pc_batch *pc_batch_retain(const pc_batch *batch); /* NULL stays NULL */
void pc_batch_release(pc_batch **batch);          /* clears *batch; does nothing if it is already NULL */

uint64_t pc_batch_sample_count(const pc_batch *batch);
size_t pc_batch_bytes(const pc_batch *batch); /* the memory that it keeps alive, shared or not */

/* For those who make batches. These return NULL when memory runs out. */
pc_batch *pc_batch_create(const pc_batch *text_lender); /* with no rows at all; the lender may be NULL */
pc_batch *pc_batch_fork(const pc_batch *original);      /* says the same, and shares every table */

void pc_batch_trim(pc_batch *batch); /* gives back room that was reserved in vain; pointers into its tables die */

/* Reading spans. */

typedef struct {
    const uint32_t *at;
    uint32_t count;
} pc_index_list;

typedef struct {
    const pc_line *at;
    uint32_t count;
} pc_line_list;

#define PC_ROWS(list_type, table, span) ((list_type){(span).count ? (table).at + (span).start : NULL, (span).count})
#define PC_ALL_ROWS(list_type, table) ((list_type){(table).at, (table).count})

static inline bool pc_index_lists_equal(pc_index_list a, pc_index_list b) {
    if (a.count != b.count) return false;
    for (uint32_t i = 0; i < a.count; i++)
        if (a.at[i] != b.at[i]) return false;
    return true;
}

static inline pc_index_list pc_attributes_in(const pc_batch *batch, pc_span attributes) {
    return PC_ROWS(pc_index_list, batch->attribute_indices, attributes);
}

static inline pc_index_list pc_stack_locations(const pc_batch *batch, uint32_t stack) {
    return PC_ROWS(pc_index_list, batch->location_indices, batch->stacks.at[stack]);
}

static inline pc_line_list pc_location_lines(const pc_batch *batch, const pc_location *location) {
    return PC_ROWS(pc_line_list, batch->lines, location->lines);
}

static inline pc_str pc_attribute_key(const pc_batch *batch, uint32_t attribute) {
    return batch->strings.at[batch->attributes.at[attribute].key];
}

static inline const pc_scope *pc_profile_scope(const pc_batch *batch, const pc_profile *profile) {
    return &batch->scopes.at[profile->scope];
}

static inline const pc_resource *pc_profile_resource(const pc_batch *batch, const pc_profile *profile) {
    return &batch->resources.at[pc_profile_scope(batch, profile)->resource];
}

/* Its service.name or else, as eBPF agents have none, the name of its executable; or "". */
pc_str pc_resource_service(const pc_resource *resource);

const pc_value *pc_attributes_find(const pc_batch *batch, pc_span attributes, pc_str key); /* or NULL */
pc_str pc_attributes_text(const pc_batch *batch, pc_span attributes, const char *key);     /* or "" */

/* The sum of the values, or 1 for each timestamp where there are none. Sums saturate. */
int64_t pc_sample_total(const pc_batch *batch, const pc_sample *sample);
int64_t pc_profile_total(const pc_batch *batch, const pc_profile *profile);

/* Whether an id is absent. */
bool pc_is_all_zero(const void *bytes, size_t size);
