/* tests/unit/meaning.h: hashes of what rows mean, whatever their indices. Reading marks rows, which shows up orphans.
 * Ownership: all lives in `scratch`. */
#pragma once

#include "tests/unit/support.h"

typedef struct {
    uint64_t *of_rows; /* 0 for a row that was not read */
    uint32_t count;
} hashes;

enum { STRINGS, ATTRIBUTES, FUNCTIONS, MAPPINGS, LOCATIONS, STACKS, LINKS, TABLE_COUNT };

typedef struct {
    const pc_batch *batch;
    hashes tables[TABLE_COUNT];
} reader;

hashes room_for(uint32_t count);
reader reader_of(const pc_batch *b);

uint64_t read_row(reader *r, const pc_sample *sample); /* its stack, attribute set and link */
uint64_t read_head(reader *r, const pc_profile *p);    /* its types, times and attributes */

/* A sum that stays the same when samples of one identity are joined, and at no other change. */
uint64_t read_samples(reader *r, const pc_profile *p, hashes identities);

/* The samples say the same, one for one. */
void assert_same_samples(const pc_batch *a, const pc_batch *b);

void assert_all_read_and_distinct(hashes table);
void assert_dictionary_is_minimal(const reader *after_reading_all);
