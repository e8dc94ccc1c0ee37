#include "exporters/web/store.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/number.h"

static bool is_empty(const pc_web_store *store) {
    return store->oldest == store->slots.count;
}

static size_t cost_of(const pc_blob *entry) {
    return entry->bytes.size + PC_WEB_ENTRY_OVERHEAD_BYTES;
}

static uint64_t age_ms_of(const pc_web_store *store, uint32_t slot) {
    return uv_now(store->loop) - store->slots.at[slot].arrival_ms;
}

/* Without the memory for that, the empty slots stay until next time. */
static void shed_empty_slots(pc_web_store *store) {
    __typeof__(store->slots) kept = {0};
    if (!PC_TABLE_APPEND(&kept, store->slots.at + store->oldest, store->slots.count - store->oldest)) return;
    PC_TABLE_RELEASE(&store->slots);
    store->slots = kept;
    store->first_number += store->oldest;
    store->oldest = 0;
}

static void remove_oldest(pc_web_store *store) {
    pthread_mutex_lock(&store->lock);
    pc_blob *entry = store->slots.at[store->oldest++].entry;
    if (store->oldest > store->slots.count / 2) shed_empty_slots(store);
    pthread_mutex_unlock(&store->lock);
    store->used_bytes -= cost_of(entry);
    pc_blob_release(&entry);
}

static void expire(void *context) {
    pc_web_store *store = context;
    while (!is_empty(store) && age_ms_of(store, store->oldest) >= store->retention_ms) remove_oldest(store);
    if (!is_empty(store)) pc_timer_start(store->expiry, store->retention_ms - age_ms_of(store, store->oldest));
}

/* Numbers start at the time in microseconds, which they cannot outrun. */
pc_status pc_web_store_open(pc_web_store *store, uv_loop_t *loop, uint64_t retention_ms, pc_error *err) {
    *store = (pc_web_store){.loop = loop,
                            .expiry = pc_timer_create(loop, expire, store),
                            .retention_ms = retention_ms,
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            .first_number = pc_unix_now_ns() / 1000};
    return store->expiry ? PC_OK : pc_fail_nomem(err);
}

void pc_web_store_close(pc_web_store *store) {
    pc_timer_close(&store->expiry);
    while (!is_empty(store)) remove_oldest(store);
    PC_TABLE_RELEASE(&store->slots);
}

typedef struct {
    pc_cargo cargo;
    pc_web_store store; /* without a timer */
} legacy;

static void move_entries(pc_web_store *from, pc_web_store *to) {
    to->slots = from->slots;
    to->oldest = from->oldest;
    to->first_number = from->first_number;
    to->used_bytes = from->used_bytes;
    to->has_evicted = from->has_evicted;
    to->last_evicted_arrival_ms = from->last_evicted_arrival_ms;
    from->slots = (__typeof__(from->slots)){0};
    from->oldest = 0;
    from->used_bytes = 0;
}

static void destroy_legacy(pc_cargo *cargo) {
    legacy *left = PC_CONTAINER_OF(cargo, legacy, cargo);
    pc_web_store_close(&left->store);
    pc_free(left);
}

pc_cargo *pc_web_store_bequeath(pc_web_store *store) {
    legacy *left = is_empty(store) ? NULL : PC_NEW(legacy);
    if (!left) return NULL;
    *left = (legacy){{store->used_bytes, destroy_legacy}, {.lock = PTHREAD_MUTEX_INITIALIZER}};
    move_entries(store, &left->store);
    return &left->cargo;
}

void pc_web_store_inherit(pc_web_store *store, pc_cargo **cargo) {
    if (!*cargo) return;
    move_entries(&PC_CONTAINER_OF(*cargo, legacy, cargo)->store, store);
    destroy_legacy(*cargo);
    *cargo = NULL;
}

static void make_room(pc_web_store *store, size_t bytes) {
    while (store->used_bytes + bytes > store->max_bytes) {
        store->has_evicted = true;
        store->last_evicted_arrival_ms = store->slots.at[store->oldest].arrival_ms;
        remove_oldest(store);
    }
}

void pc_web_store_limit(pc_web_store *store, size_t max_bytes) {
    store->max_bytes = max_bytes;
    expire(store);
    make_room(store, 0);
}

pc_status pc_web_store_add(pc_web_store *store, pc_blob *entry, pc_error *err) {
    make_room(store, cost_of(entry));
    pthread_mutex_lock(&store->lock);
    bool is_added = PC_TABLE_PUSH(&store->slots, (pc_web_slot){entry, uv_now(store->loop)});
    pthread_mutex_unlock(&store->lock);
    if (!is_added) return pc_fail_nomem(err);
    store->used_bytes += cost_of(pc_blob_retain(entry));
    expire(store);
    return PC_OK;
}

pc_web_range pc_web_store_range(pc_web_store *store, uint64_t age_ms) {
    age_ms = PC_MIN(age_ms, store->retention_ms);
    uint32_t first = store->oldest;
    for (uint32_t young = store->slots.count; first < young;) {
        uint32_t middle = first + (young - first) / 2;
        if (age_ms_of(store, middle) < age_ms)
            young = middle;
        else
            first = middle + 1;
    }
    return (pc_web_range){
        .first = store->first_number + first,
        .end = store->first_number + store->slots.count,
        .is_cut_short = store->has_evicted && uv_now(store->loop) - store->last_evicted_arrival_ms < age_ms,
        .used_bytes = store->used_bytes,
    };
}

static pc_blob *take_first(pc_web_store *store, pc_web_range *range) {
    pc_blob *entry = NULL;
    pthread_mutex_lock(&store->lock);
    range->first = PC_MAX(range->first, store->first_number + store->oldest);
    if (range->first < range->end) entry = pc_blob_retain(store->slots.at[range->first++ - store->first_number].entry);
    pthread_mutex_unlock(&store->lock);
    return entry;
}

pc_status pc_web_store_visit(pc_web_store *store, pc_web_range range, pc_web_visit_fn *visit, void *context,
                             pc_error *err) {
    pc_status status = PC_OK;
    for (pc_blob *entry; status == PC_OK && (entry = take_first(store, &range));) {
        status = visit(context, entry, err);
        pc_blob_release(&entry);
    }
    return status;
}
