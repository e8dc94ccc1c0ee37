/* exporters/web/store.h: the entries that arrived lately, numbered in order of arrival. The oldest go first.
 * Ownership: a reader holds one entry at a time, so a slow one keeps no memory from being freed.
 * Threads: the loop's, but for pc_web_store_visit. */
#pragma once

#include <pthread.h>

#include "base/buf.h"
#include "base/loop.h"
#include "base/table.h"
#include "pipeline/envelope.h"

/* What an entry costs beyond its bytes: its blob, the allocator's headers, and its share of the slots. */
#define PC_WEB_ENTRY_OVERHEAD_BYTES 160

typedef struct {
    pc_blob *entry;
    uint64_t arrival_ms;
} pc_web_slot;

typedef struct {
    uv_loop_t *loop;
    pc_timer *expiry;
    uint64_t retention_ms;
    size_t max_bytes, used_bytes;
    bool has_evicted;
    uint64_t last_evicted_arrival_ms;

    pthread_mutex_t lock; /* for readers of these three; the loop, which alone writes, needs it only for that */
    PC_TABLE(pc_web_slot) slots;
    uint32_t oldest;       /* the slots before it are empty */
    uint64_t first_number; /* that of slot 0 */
} pc_web_store;

/* The store as far back as some age, at one moment. */
typedef struct {
    uint64_t first, end; /* numbers of entries; neither ever decreases for one age, even over a restart */
    bool is_cut_short;   /* for lack of room */
    size_t used_bytes;   /* by the whole store */
} pc_web_range;

/* Close it whether or not this succeeds. */
pc_status pc_web_store_open(pc_web_store *store, uv_loop_t *loop, uint64_t retention_ms, pc_error *err);
void pc_web_store_close(pc_web_store *store);

/* Over a reload. The first empties the store, and gives NULL if there is nothing to pass on or no memory to. The second
 * is for a store that has just been opened; it takes over `*cargo`, which may be NULL, and clears it. */
pc_cargo *pc_web_store_bequeath(pc_web_store *store);
void pc_web_store_inherit(pc_web_store *store, pc_cargo **cargo);

/* Call it before the first entry is added. Inherited ones beyond it or the retention go. */
void pc_web_store_limit(pc_web_store *store, size_t max_bytes);

/* Retains the entry, which with its overhead is at most `max_bytes`. */
pc_status pc_web_store_add(pc_web_store *store, pc_blob *entry, pc_error *err);

pc_web_range pc_web_store_range(pc_web_store *store, uint64_t age_ms);

/* Visits those of the range that are still there, oldest first, until a visit fails. */
typedef pc_status pc_web_visit_fn(void *context, const pc_blob *entry, pc_error *err);
pc_status pc_web_store_visit(pc_web_store *store, pc_web_range range, pc_web_visit_fn *visit, void *context,
                             pc_error *err);
