#include "base/table.h"

#include <string.h>

#include "base/hints.h"
#include "base/memory.h"
#include "base/number.h"

#define MOST_ROWS ((size_t)INT32_MAX) /* indices travel as int32 */

static size_t growth(const pc_table *table) {
    return table->count / 2 + 4;
}

/* Rare, and so kept out of the functions that appending is inlined into. */
PC_OUT_OF_LINE bool pc_table_reallocate(pc_table *table, size_t more, size_t row_bytes) {
    if (more > MOST_ROWS - table->count) return false;
    size_t capacity = table->count + (more ? PC_MAX(more, growth(table)) : 0);
    capacity = PC_MIN(capacity, MOST_ROWS);

    pc_table_header *old = table->at ? pc_table_header_of(*table) : NULL;
    bool shared = old && pc_refs_are_shared(&old->refs);
    pc_table_header *header = pc_realloc(shared ? NULL : old, sizeof *header + capacity * row_bytes);
    if (!header) return false;
    *header = (pc_table_header){.refs = 1, .capacity = (uint32_t)capacity};

    pc_table own = {header + 1, table->count};
    if (shared) {
        memcpy(own.at, table->at, table->count * row_bytes);
        pc_table_release(table);
    }
    *table = own;
    return true;
}

void pc_table_trim(pc_table *table, size_t row_bytes) {
    pc_table_header *header = table->at ? pc_table_header_of(*table) : NULL;
    if (!header || pc_refs_are_shared(&header->refs) || header->capacity - table->count <= growth(table)) return;
    pc_table_reallocate(table, 0, row_bytes); /* if that fails, the table stays as it is */
}

pc_table pc_table_share(pc_table table) {
    if (table.at) pc_refs_add(&pc_table_header_of(table)->refs);
    return table;
}

void pc_table_release(pc_table *table) {
    if (table->at && pc_refs_drop(&pc_table_header_of(*table)->refs)) pc_free(pc_table_header_of(*table));
    *table = (pc_table){0};
}
