/* pprofile/kind.h: what a profile measures, by Google Cloud Profiler's names.
 * A recording is the profiles with equal resource, scope, time, duration and period: what was one pprof file. Each
 * sample type in it is a column.
 * Ownership: columns borrow their text from the batch. Threads: any. */
#pragma once

#include "pprofile/batch.h"

typedef enum {
    PC_KIND_UNSPECIFIED,
    PC_KIND_CPU,
    PC_KIND_WALL,
    PC_KIND_HEAP,
    PC_KIND_THREADS,
    PC_KIND_CONTENTION,
    PC_KIND_PEAK_HEAP,
    PC_KIND_HEAP_ALLOC,
} pc_kind;

extern const char *const pc_kind_names[]; /* in the order of the enum, then NULL */

/* Whether it says how things stand at one time, and not what happened in some time. */
static inline bool pc_kind_is_snapshot(pc_kind kind) {
    return kind == PC_KIND_HEAP || kind == PC_KIND_THREADS || kind == PC_KIND_PEAK_HEAP;
}

/* An operator's word on a type, which beats the built-in table. The first rule that fits counts. */
typedef struct {
    pc_str literal;
    pc_kind kind;
} pc_kind_rule;

typedef struct {
    const pc_kind_rule *at;
    size_t count;
} pc_kind_rules;

typedef struct {
    pc_str type, unit;
    pc_kind kind;
    bool inherits_kind; /* a bare count of samples, which means what the rest of its recording does */
    uint32_t recording; /* the index of the recording's first profile */
    bool selected;      /* see pprofile/selector.h */

    /* Of the recording, and so only in its first column: */
    pc_kind first_kind;
    uint32_t best_selected;
} pc_column;

typedef struct {
    pc_column *at; /* one for each profile */
    uint32_t count;
} pc_columns;

/* Call pc_columns_free whether or not this succeeds. */
pc_status pc_columns_classify(pc_columns *columns, const pc_batch *batch, pc_kind_rules rules, pc_error *err);
void pc_columns_free(pc_columns *columns);

/* `literal` is `type` or `type/unit`, in any letter case, with `*` as a wildcard. */
bool pc_column_fits(const pc_column *column, pc_str literal);

typedef enum { PC_MEASURES_OTHER, PC_MEASURES_TIME, PC_MEASURES_BYTES } pc_dimension;

typedef struct {
    pc_dimension dimension;
    int64_t scale;     /* to nanoseconds or bytes */
    unsigned decimals; /* of a fractional count; else 0 */
} pc_unit;

/* Values are whole, so a fractional count is in a unit such as `count_1e-3`, for thousandths. */
#define PC_FRACTIONAL_COUNT "count_1e-"

pc_unit pc_unit_named(pc_str name);

/* Equal, or counts that differ only in their decimals. */
bool pc_units_are_alike(pc_str a, pc_str b);

/* In nanoseconds or bytes; 0 if the period is not of that dimension. */
int64_t pc_period_in(pc_dimension dimension, const pc_batch *batch, const pc_profile *profile);
