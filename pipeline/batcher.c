#include "pipeline/batcher.h"

#include "base/log.h"

enum { MEMORY_WAIT_MS = 200 };

TAILQ_HEAD(lots, pc_lot);

struct pc_batcher {
    pc_stage *stage;
    pc_courier *courier;
    pc_batch_config config;            /* zeroed if the stage does not gather */
    struct lots open, closed, starved; /* oldest first; the last could not be packed for lack of memory */
    size_t open_count, open_bytes, bytes;
    pc_timer *flush_due, *pack_again;
    bool is_abandoned, has_missed_keys;
};

/* Closed lots. */

static bool may_wait_for_memory(const pc_batcher *batcher, const pc_lot *lot) {
    uint64_t limit_ms = pc_duration_ms(pc_stage_delivery(batcher->stage)->retry_on_failure.max_elapsed_time);
    uint64_t due_ms = lot->opened_ms + pc_duration_ms(batcher->config.flush_timeout);
    return !batcher->is_abandoned && (!limit_ms || uv_now(batcher->stage->loop) < due_ms + limit_ms);
}

/* A starved lot steps aside, as those behind it may hold the memory that it needs. */
static void hand_on(pc_batcher *batcher) {
    for (pc_lot *lot; (lot = TAILQ_FIRST(&batcher->closed)) && lot->is_packed;) {
        TAILQ_REMOVE(&batcher->closed, lot, link);
        if (lot->shipment.outcome.status == PC_NOMEM && may_wait_for_memory(batcher, lot)) {
            TAILQ_INSERT_TAIL(&batcher->starved, lot, link);
            continue;
        }
        batcher->bytes -= lot->bytes;
        pc_lot_ship(lot, batcher->courier);
    }
    if (!TAILQ_EMPTY(&batcher->starved) && !pc_timer_is_started(batcher->pack_again))
        pc_timer_start(batcher->pack_again, MEMORY_WAIT_MS);
}

static void pack(pc_job *job) {
    pc_lot_pack(PC_CONTAINER_OF(job, pc_lot, job));
}

static void on_packed(pc_job *job) {
    pc_lot *lot = PC_CONTAINER_OF(job, pc_lot, job);
    lot->is_packed = true;
    hand_on(lot->batcher);
}

static void start_packing(pc_batcher *batcher, pc_lot *lot) {
    TAILQ_INSERT_TAIL(&batcher->closed, lot, link);
    lot->is_packed = false;
    lot->job = (pc_job){.work = pack, .done = on_packed};
    pc_pool_submit(batcher->stage->workers, &lot->job);
}

static void on_pack_again(void *context) {
    pc_batcher *batcher = context;
    pc_lot *lot = TAILQ_FIRST(&batcher->starved);
    TAILQ_REMOVE(&batcher->starved, lot, link);
    start_packing(batcher, lot);
}

/* Open lots. */

static void weed_and_pack(pc_batcher *batcher, pc_lot *lot) {
    size_t bytes = lot->bytes;
    if (pc_lot_weed(lot))
        start_packing(batcher, lot);
    else
        batcher->bytes -= bytes;
}

static void close_lot(pc_batcher *batcher, pc_lot *lot) {
    TAILQ_REMOVE(&batcher->open, lot, link);
    batcher->open_count--;
    batcher->open_bytes -= lot->bytes;
    lot->is_closed = true;
    if (!lot->is_adding_up) weed_and_pack(batcher, lot);
}

static void add_up_if_due(pc_lot *lot);

static void add_up(pc_job *job) {
    pc_lot_add_up(PC_CONTAINER_OF(job, pc_lot, job));
}

/* A lot that lacks the memory to get smaller leaves early. */
static void on_added_up(pc_job *job) {
    pc_lot *lot = PC_CONTAINER_OF(job, pc_lot, job);
    pc_batcher *batcher = lot->batcher;
    size_t bytes_before = lot->bytes;
    bool has_worked = pc_lot_end_sum(lot);
    lot->is_adding_up = false;
    batcher->bytes += lot->bytes - bytes_before;
    if (lot->is_closed) {
        weed_and_pack(batcher, lot);
        return;
    }
    batcher->open_bytes += lot->bytes - bytes_before;
    if (has_worked)
        add_up_if_due(lot);
    else
        close_lot(batcher, lot);
}

static void add_up_if_due(pc_lot *lot) {
    if (lot->is_adding_up || !pc_lot_begin_sum(lot)) return;
    lot->is_adding_up = true;
    lot->job = (pc_job){.work = add_up, .done = on_added_up};
    pc_pool_submit(lot->stage->workers, &lot->job);
}

static void close_due(void *context) {
    pc_batcher *batcher = context;
    uint64_t now_ms = uv_now(batcher->stage->loop), timeout_ms = pc_duration_ms(batcher->config.flush_timeout);
    pc_lot *oldest;
    while ((oldest = TAILQ_FIRST(&batcher->open)) &&
           (oldest->opened_ms + timeout_ms <= now_ms || batcher->open_count > batcher->config.partition.cache_size))
        close_lot(batcher, oldest);
    if (oldest) pc_timer_start(batcher->flush_due, oldest->opened_ms + timeout_ms - now_ms);
}

static pc_lot *join_or_open(pc_batcher *batcher, pc_lot *lot) {
    pc_lot *open;
    TAILQ_FOREACH (open, &batcher->open, link)
        if (pc_lot_absorb(open, lot)) return open;
    lot->batcher = batcher;
    lot->opened_ms = uv_now(batcher->stage->loop);
    TAILQ_INSERT_TAIL(&batcher->open, lot, link);
    batcher->open_count++;
    return lot;
}

static void check_keys(pc_batcher *batcher, const pc_lot *lot) {
    if (!batcher->config.partition.metadata_keys.count || lot->about.metadata->bytes.size || batcher->has_missed_keys)
        return;
    batcher->has_missed_keys = true;
    pc_log(PC_LOG_WARN, batcher->stage->id,
           "A request has none of the metadata_keys, and joins all others like it. Is include_metadata on at the "
           "receiver?");
}

void pc_batcher_add(pc_batcher *batcher, pc_lot *lot) {
    check_keys(batcher, lot);
    pc_lot_take_data(lot);
    batcher->bytes += lot->bytes;
    batcher->open_bytes += lot->bytes;
    lot = join_or_open(batcher, lot);
    uint64_t size = batcher->config.sizer == PC_SIZE_IN_BYTES ? lot->plain_bytes : lot->items;
    if (size >= batcher->config.min_size)
        close_lot(batcher, lot);
    else
        add_up_if_due(lot);
    close_due(batcher);
}

void pc_batcher_flush(pc_batcher *batcher) {
    while (!TAILQ_EMPTY(&batcher->open)) close_lot(batcher, TAILQ_FIRST(&batcher->open));
}

void pc_batcher_abandon(pc_batcher *batcher) {
    batcher->is_abandoned = true;
    pc_timer_stop(batcher->pack_again);
    TAILQ_CONCAT(&batcher->closed, &batcher->starved, link);
    hand_on(batcher);
}

size_t pc_batcher_bytes(const pc_batcher *batcher) {
    return batcher->bytes;
}

size_t pc_batcher_open_bytes(const pc_batcher *batcher) {
    return batcher->open_bytes;
}

pc_batcher *pc_batcher_create(pc_stage *stage, pc_courier *courier) {
    pc_batcher *batcher = PC_NEW(pc_batcher);
    if (!batcher) return NULL;
    *batcher = (pc_batcher){.stage = stage,
                            .courier = courier,
                            .flush_due = pc_timer_create(stage->loop, close_due, batcher),
                            .pack_again = pc_timer_create(stage->loop, on_pack_again, batcher)};
    if (pc_stage_gathers(stage)) batcher->config = pc_stage_delivery(stage)->sending_queue.batch;
    TAILQ_INIT(&batcher->open);
    TAILQ_INIT(&batcher->closed);
    TAILQ_INIT(&batcher->starved);
    if (!batcher->flush_due || !batcher->pack_again) pc_batcher_close(&batcher);
    return batcher;
}

void pc_batcher_close(pc_batcher **closing) {
    pc_batcher *batcher = *closing;
    *closing = NULL;
    if (!batcher) return;
    pc_timer_close(&batcher->flush_due);
    pc_timer_close(&batcher->pack_again);
    pc_free(batcher);
}
