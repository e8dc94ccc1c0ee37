#include "pprofile/reach.h"

#include "base/memory.h"

typedef struct {
    uint32_t *rows, count; /* with room for one more than the table has */
    bool *is_listed;       /* by row */
} listing;

/* Whether a row is new is hard to predict, so it is always written, and counted only if so. */
static inline void list(listing *l, uint32_t row) {
    l->rows[l->count] = row;
    l->count += !l->is_listed[row];
    l->is_listed[row] = true;
}

static pc_index_list list_stacks(listing l, const pc_batch *batch) {
    PC_EACH (profile, batch->profiles) {
        pc_samples samples = profile->samples;
        PC_EACH (sample, samples) list(&l, sample->stack);
    }
    return (pc_index_list){l.rows, l.count};
}

static pc_index_list list_locations(listing l, const pc_batch *batch, pc_index_list stacks) {
    for (uint32_t i = 0; i < stacks.count; i++) {
        __builtin_prefetch(pc_stack_locations(batch, pc_row_ahead(stacks, i, 6)).at);
        pc_index_list locations = pc_stack_locations(batch, stacks.at[i]);
        PC_EACH (location, locations) list(&l, *location);
    }
    return (pc_index_list){l.rows, l.count};
}

static pc_index_list list_functions(listing l, const pc_batch *batch, pc_index_list locations) {
    const pc_location *rows = batch->locations.at;
    for (uint32_t i = 0; i < locations.count; i++) {
        __builtin_prefetch(&rows[pc_row_ahead(locations, i, 16)]);
        __builtin_prefetch(pc_location_lines(batch, &rows[pc_row_ahead(locations, i, 8)]).at);
        pc_line_list lines = pc_location_lines(batch, &rows[locations.at[i]]);
        PC_EACH (line, lines) list(&l, line->function);
    }
    return (pc_index_list){l.rows, l.count};
}

/* Takes its room from the front of `rest`. */
static listing listing_for(listing *rest, uint32_t table_count) {
    listing taken = *rest;
    rest->rows += table_count + 1;
    rest->is_listed += table_count;
    return taken;
}

bool pc_reach_find(pc_reach *reach, const pc_batch *batch) {
    size_t room = (size_t)batch->stacks.count + batch->locations.count + batch->functions.count + 3;
    uint32_t *storage = pc_alloc(room * (sizeof(uint32_t) + sizeof(bool)));
    *reach = (pc_reach){.storage = storage};
    if (!storage) return false;
    listing rest = {.rows = storage, .is_listed = memset(storage + room, 0, room * sizeof(bool))};
    reach->stacks = list_stacks(listing_for(&rest, batch->stacks.count), batch);
    reach->locations = list_locations(listing_for(&rest, batch->locations.count), batch, reach->stacks);
    reach->functions = list_functions(listing_for(&rest, batch->functions.count), batch, reach->locations);
    return true;
}

void pc_reach_free(pc_reach *reach) {
    pc_free(reach->storage);
    *reach = (pc_reach){0};
}
