#include "base/heap.h"

#include <fcntl.h>
#include <malloc.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/loop.h"
#include "base/memory.h"
#include "base/number.h"

#define WORTH_TRIMMING_BYTES (4 * PC_MIB)
#define ALWAYS_KEPT_BYTES (16 * PC_MIB)
#define MOST_KEPT_BYTES (256 * PC_MIB)

enum { GLANCE_MS = 10, REVIEW_MS = 2000 };

/* The allocator itself returns a block larger than this when it is freed, and the heap's end when twice that is free.
 */
static void keep_blocks_up_to(size_t bytes) {
    mallopt(M_MMAP_THRESHOLD, (int)bytes);
    mallopt(M_TRIM_THRESHOLD, (int)(2 * bytes));
}

void pc_heap_tune(void) {
    keep_blocks_up_to(ALWAYS_KEPT_BYTES);
    /* With an arena for each thread, each would keep its own peak, and malloc_trim does not shorten those. */
    if (!getenv("MALLOC_ARENA_MAX")) mallopt(M_ARENA_MAX, 1);
}

/* Without the pages of files, which the system can drop by itself. 0 if it does not say. */
static size_t resident_bytes(void) {
    char text[128] = "", *next = text;
    int fd = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
    if (fd < 0) return 0;
    ssize_t size = read(fd, text, sizeof text - 1);
    close(fd);
    size_t pages[3]; /* mapped, resident, and resident of files */
    for (size_t i = 0; i < PC_COUNT(pages); i++) pages[i] = strtoul(next, &next, 10);
    return size > 0 ? pc_excess(pages[1], pages[2]) * getpagesize() : 0;
}

static size_t unused_bytes(void) {
    struct mallinfo2 heap = mallinfo2();
    return pc_excess(resident_bytes(), heap.uordblks + heap.hblkhd);
}

static void trim(pc_heap_keeper *keeper) {
    malloc_trim(0);
    keeper->trimmed_bytes = resident_bytes();
    keeper->overhead_bytes = unused_bytes();
}

/* A load needs spare memory in proportion to how far its use swings. */
static void review(uv_timer_t *timer) {
    pc_heap_keeper *keeper = PC_CONTAINER_OF(timer, pc_heap_keeper, review);
    size_t used = pc_memory_used(), unused = unused_bytes();
    size_t swing = pc_excess(pc_memory_take_peak(), PC_MIN(keeper->trough_bytes, used));
    keeper->trough_bytes = used;
    keeper->overhead_bytes = PC_MIN(keeper->overhead_bytes, unused);
    size_t spare = unused - keeper->overhead_bytes;
    if (spare > WORTH_TRIMMING_BYTES + 4 * swing)
        trim(keeper);
    else if (spare > WORTH_TRIMMING_BYTES)
        uv_timer_start(timer, review, REVIEW_MS, 0);
}

/* A reload may change the budget. */
static void follow_budget(pc_heap_keeper *keeper) {
    size_t bytes = PC_MAX(ALWAYS_KEPT_BYTES, PC_MIN(pc_memory_limit() / 8, MOST_KEPT_BYTES));
    if (bytes != keeper->kept_block_bytes) keep_blocks_up_to(bytes);
    keeper->kept_block_bytes = bytes;
}

/* Freed blocks can lie where the next ones do not fit. A trim that did not help is not repeated until more is held. */
static void glance(pc_heap_keeper *keeper) {
    size_t resident = resident_bytes(), limit = pc_memory_limit(), used = pc_memory_used();
    keeper->trough_bytes = PC_MIN(keeper->trough_bytes, used);
    keeper->trimmed_bytes = PC_MIN(keeper->trimmed_bytes, resident);
    if (resident > limit / 8 * 7 && resident > keeper->trimmed_bytes + PC_MAX(limit / 32, PC_MIB)) trim(keeper);
}

/* Only work turns the loop, so an idle process has one review after the last, and then sleeps. */
static void on_turn(uv_check_t *handle) {
    pc_heap_keeper *keeper = PC_CONTAINER_OF(handle, pc_heap_keeper, each_turn);
    uint64_t now = uv_now(handle->loop);
    if (now < keeper->last_glance_ms + GLANCE_MS) return;
    keeper->last_glance_ms = now;
    follow_budget(keeper);
    glance(keeper);
    if (!uv_is_active((uv_handle_t *)&keeper->review)) uv_timer_start(&keeper->review, review, REVIEW_MS, 0);
}

void pc_heap_keeper_start(pc_heap_keeper *keeper, uv_loop_t *loop) {
    *keeper = (pc_heap_keeper){.overhead_bytes = unused_bytes()};
    uv_timer_init(loop, &keeper->review);
    uv_check_init(loop, &keeper->each_turn);
    uv_check_start(&keeper->each_turn, on_turn);
}

void pc_heap_keeper_close(pc_heap_keeper *keeper) {
    uv_close((uv_handle_t *)&keeper->each_turn, NULL);
    uv_close((uv_handle_t *)&keeper->review, NULL);
}
