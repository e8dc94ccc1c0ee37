#include "receivers/otlp_json_file/trail.h"

#include <xxhash.h>

#include "base/number.h"

/* Not pc_hash, which differs from one process to the next. */
static uint64_t hash_piece(uint64_t so_far, const char *bytes, size_t size) {
    return size ? XXH3_64bits_withSeed(bytes, size, so_far) : so_far;
}

pc_mark pc_mark_of(pc_str line, uint64_t start, uint64_t number) {
    pc_mark mark = {.start = start, .end = start + line.size, .number = number};
    for (; line.size; line = pc_str_after(line, PC_PIECE_BYTES))
        mark.hash = hash_piece(mark.hash, line.at, PC_MIN(line.size, (size_t)PC_PIECE_BYTES));
    return mark;
}

pc_status pc_mark_read(pc_extent line, uint64_t number, pc_mark *out, pc_error *err) {
    *out = (pc_mark){.start = line.start, .end = line.end, .number = number};
    pc_piece piece;
    do {
        PC_TRY(pc_extent_take(&line, &piece, err));
        out->hash = hash_piece(out->hash, piece.at, piece.size);
    } while (piece.size);
    return PC_OK;
}

pc_status pc_mark_is_in_file(pc_mark mark, int fd, bool *out, pc_error *err) {
    pc_mark found;
    PC_TRY(pc_mark_read((pc_extent){fd, mark.start, mark.end}, mark.number, &found, err));
    *out = pc_mark_equal(found, mark);
    return PC_OK;
}

pc_mark pc_trail_last(const pc_trail *trail) {
    return trail->count ? trail->at[trail->count - 1] : (pc_mark){.number = 1};
}

void pc_trail_add(pc_trail *trail, pc_mark mark) {
    if (trail->count == PC_COUNT(trail->at)) memmove(&trail->at[1], &trail->at[2], (--trail->count - 1) * sizeof mark);
    trail->at[trail->count++] = mark;
}

pc_status pc_trail_rewind(pc_trail *trail, int fd, pc_error *err) {
    bool is_there = false;
    if (trail->count) PC_TRY(pc_mark_is_in_file(trail->at[0], fd, &is_there, err));
    if (!is_there) trail->count = 0;
    for (; trail->count > 1; trail->count--) {
        PC_TRY(pc_mark_is_in_file(pc_trail_last(trail), fd, &is_there, err));
        if (is_there) break;
    }
    return PC_OK;
}
