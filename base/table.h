/* base/table.h: a typed, growable array whose rows can be shared, and are copied by the first holder that writes.
 * Rows are const through `at`; the macros here unshare them before they write.
 * Ownership: a zeroed table is empty. Each holder releases its own table. Rows are plain data, copied bit for bit.
 *   Pointers to rows die with the next write through the same table.
 * Threads: a table belongs to one thread at a time; tables that share rows may be on different ones. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "base/refs.h"

typedef struct {
    void *at;
    uint32_t count;
} pc_table;

#define PC_TABLE(row_type)                                                                                             \
    union {                                                                                                            \
        struct {                                                                                                       \
            const row_type *at;                                                                                        \
            uint32_t count;                                                                                            \
        };                                                                                                             \
        pc_table untyped;                                                                                              \
        row_type *writable; /* if known to be unshared */                                                              \
    }

typedef PC_TABLE(uint32_t) pc_indices;

/* A run of rows in some table. */
typedef struct {
    uint32_t start, count;
} pc_span;

static inline uint32_t pc_span_end(pc_span span) {
    return span.start + span.count;
}

static inline bool pc_spans_equal(pc_span a, pc_span b) {
    return a.start == b.start && a.count == b.count;
}

#define PC_ROW_BYTES(rows) sizeof(__typeof__(*(rows).at))

/* Makes the rows this table's own, with room for `more`. False when memory runs out; the table is then unchanged. */
#define PC_TABLE_RESERVE(table, more) pc_table_reserve(&(table)->untyped, more, PC_ROW_BYTES(*(table)))

/* The rows for writing, or NULL when memory runs out. */
#define PC_TABLE_EDIT(table) (PC_TABLE_RESERVE(table, 0) ? (table)->writable : NULL)

/* Appends one row, given as an expression or a compound literal. False when memory runs out. */
#define PC_TABLE_PUSH(table, ...)                                                                                      \
    (PC_TABLE_RESERVE(table, 1) && ((table)->writable[(table)->count] = (__VA_ARGS__), ++(table)->count))

/* Appends `count` rows that lie outside the table, or zeroed ones if `rows` is NULL. False when memory runs out. */
#define PC_TABLE_APPEND(table, rows, count) pc_table_append(&(table)->untyped, rows, count, PC_ROW_BYTES(*(table)))

/* Copies a span of `from` over the rows of `to` from `start` on, which are known to be there and unshared. */
#define PC_COPY_ROWS(to, start, from, span) pc_table_copy((to).untyped, start, (from).untyped, span, PC_ROW_BYTES(to))

#define PC_TABLE_RELEASE(table) pc_table_release(&(table)->untyped)

/* Visits the rows of anything that has `at` and `count`. */
#define PC_EACH(row, rows) for (__typeof__(&*(rows).at) row = (rows).at; (uintptr_t)row < PC_END_OF(rows); (row)++)
#define PC_END_OF(rows) ((uintptr_t)(rows).at + (rows).count * PC_ROW_BYTES(rows))

/* What precedes the rows in memory. */
typedef struct {
    pc_refs refs;
    uint32_t capacity;
} pc_table_header;

bool pc_table_reallocate(pc_table *table, size_t more, size_t row_bytes);
void pc_table_trim(pc_table *table, size_t row_bytes); /* gives back room beyond what growing would have left */
pc_table pc_table_share(pc_table table);
void pc_table_release(pc_table *table);

static inline pc_table_header *pc_table_header_of(pc_table table) {
    return (pc_table_header *)table.at - 1;
}

static inline bool pc_table_reserve(pc_table *table, size_t more, size_t row_bytes) {
    if (table->at) {
        pc_table_header *header = pc_table_header_of(*table);
        if (more <= header->capacity - table->count && !pc_refs_are_shared(&header->refs)) return true;
    }
    return pc_table_reallocate(table, more, row_bytes);
}

/* One row is the usual case, and with a constant size it needs no call. */
static inline void pc_copy_rows(void *to, const void *from, size_t count, size_t row_bytes) {
    if (count == 1)
        memcpy(to, from, row_bytes);
    else
        memcpy(to, from, count * row_bytes);
}

static inline void pc_table_copy(pc_table to, uint32_t start, pc_table from, pc_span span, size_t row_bytes) {
    if (span.count == 0) return;
    pc_copy_rows((char *)to.at + start * row_bytes, (char *)from.at + span.start * row_bytes, span.count, row_bytes);
}

static inline bool pc_table_append(pc_table *table, const void *rows, size_t count, size_t row_bytes) {
    if (count == 0) return true;
    if (!pc_table_reserve(table, count, row_bytes)) return false;
    char *end = (char *)table->at + table->count * row_bytes;
    if (rows)
        pc_copy_rows(end, rows, count, row_bytes);
    else
        memset(end, 0, count * row_bytes);
    table->count += (uint32_t)count;
    return true;
}
