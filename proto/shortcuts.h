/* proto/shortcuts.h: quick ways through the rows that a request has thousands of.
 * A shortcut takes rows for as long as they are valid, are written the usual way, and need no pool to grow. It stops
 * before any other, for the general decoder to read that row or to say what is wrong with it. */
#pragma once

#include "proto/decoder.h"

/* How far the reading of one table, or of one profile's samples, has come. */
typedef struct {
    pc_reader in;
    const uint8_t *buffer_end; /* of what `in` is a part of */
    void *table;               /* with room for all of them */
    uint32_t count;
    uint32_t misses, next_try; /* for pc_try_shortcut */
} pc_rows;

/* Senders write the fields of a row by ascending number, but the Collector by descending. */
typedef void pc_shortcut(pc_decoder *d, pc_rows *rows, bool is_descending);
pc_shortcut pc_take_attributes, pc_take_functions, pc_take_locations, pc_take_stacks, pc_take_samples;

void pc_try_shortcut(pc_decoder *d, pc_shortcut *take, pc_rows *rows);

/* Finds the next row that is left for the general decoder, and has `take`, unless NULL, read those before it. */
PC_HOT bool pc_next_unusual_row(pc_decoder *d, pc_shortcut *take, pc_rows *rows, unsigned field, pc_reader *body) {
    if (take && rows->count >= rows->next_try) pc_try_shortcut(d, take, rows);
    return pc_read_next_body(&rows->in, BYTES(field), body);
}
