#include "pprofile/zero_rows.h"

#include <stddef.h>

/* Where each row 0 went, or 0 if it stayed. */
typedef struct {
    uint32_t string, attribute, function, mapping, location, stack, link;
    bool any, failed;
} moves;

static uint32_t move_first_row(moves *moved, pc_table *table, size_t row_bytes) {
    moved->any = true;
    moved->failed |= !pc_table_append(table, NULL, 1, row_bytes);
    if (moved->failed) return 0;
    uint32_t last = table->count - 1;
    memcpy((char *)table->at + last * row_bytes, table->at, row_bytes);
    memset(table->at, 0, row_bytes);
    return last;
}

#define MOVE_FIRST_ROW(moved, table) move_first_row(moved, &(table).untyped, sizeof *(table).at)

static moves move_first_rows(pc_batch *batch) {
    pc_attribute attribute = batch->attributes.at[0];
    pc_function function = batch->functions.at[0];
    pc_mapping mapping = batch->mappings.at[0];
    pc_location location = batch->locations.at[0];
    moves moved = {0};
    if (batch->strings.at[0].size) moved.string = MOVE_FIRST_ROW(&moved, batch->strings);
    if (attribute.key || attribute.unit || attribute.value.type != PC_VALUE_EMPTY)
        moved.attribute = MOVE_FIRST_ROW(&moved, batch->attributes);
    if (function.name || function.system_name || function.filename || function.start_line)
        moved.function = MOVE_FIRST_ROW(&moved, batch->functions);
    if (mapping.memory_start || mapping.memory_limit || mapping.file_offset || mapping.filename ||
        mapping.attributes.count)
        moved.mapping = MOVE_FIRST_ROW(&moved, batch->mappings);
    if (location.address || location.mapping || location.lines.count || location.attributes.count)
        moved.location = MOVE_FIRST_ROW(&moved, batch->locations);
    if (batch->stacks.at[0].count) moved.stack = MOVE_FIRST_ROW(&moved, batch->stacks);
    if (!pc_is_all_zero(batch->links.at, sizeof(pc_link))) moved.link = MOVE_FIRST_ROW(&moved, batch->links);
    return moved;
}

static void follow(uint32_t *index, uint32_t moved_to) {
    if (*index == 0) *index = moved_to;
}

static void follow_in_type(pc_quantity_type *type, const moves *moved) {
    if (type->unit) follow(&type->type, moved->string);
}

/* Nothing is shared yet, so rows are written in place. */
static void follow_all(pc_batch *batch, const moves *moved) {
    for (uint32_t i = 0; i < batch->attribute_indices.count; i++)
        follow(&batch->attribute_indices.writable[i], moved->attribute);
    for (uint32_t i = 0; i < batch->location_indices.count; i++)
        follow(&batch->location_indices.writable[i], moved->location);
    for (uint32_t i = 0; i < batch->lines.count; i++) follow(&batch->lines.writable[i].function, moved->function);
    for (uint32_t i = 1; i < batch->locations.count; i++) follow(&batch->locations.writable[i].mapping, moved->mapping);
    for (uint32_t i = 0; i < batch->profiles.count; i++) {
        pc_profile *profile = &batch->profiles.writable[i];
        follow_in_type(&profile->sample_type, moved);
        follow_in_type(&profile->period_type, moved);
        for (uint32_t j = 0; j < profile->samples.count; j++) {
            follow(&profile->samples.writable[j].stack, moved->stack);
            follow(&profile->samples.writable[j].link, moved->link);
        }
    }
}

pc_status pc_batch_restore_zero_rows(pc_batch *batch, pc_error *err) {
    moves moved = move_first_rows(batch);
    if (moved.failed) return pc_fail_nomem(err);
    if (moved.any) follow_all(batch, &moved);
    batch->edited |= moved.any;
    return PC_OK;
}
