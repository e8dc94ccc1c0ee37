#include "tests/unit/support.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/memory.h"
#include "pprofile/compact.h"
#include "proto/encoder.h"
#include "tests/unit/invariants.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/common_interface_defs.h>
#define ON_SANITIZER_REPORT(function) __sanitizer_set_death_callback(function)
#else
#define ON_SANITIZER_REPORT(function) ((void)0)
#endif

pc_error last_error;
pc_arena scratch;

const char *const real_requests[6] = {
    "workloads/service.otlp", "workloads/heap.otlp",           "workloads/compiler.otlp",
    "workloads/host.otlp",    "producers/ap45-javac-cpu.otlp", "producers/ap45-javac-alloc-threads.otlp",
};

static size_t bytes_used_before;
static uint64_t unfinished_seed, random_state;

static void name_unfinished_seed(void) {
    if (unfinished_seed) fprintf(stderr, "Failed with PROFCOL_TEST_SEED=%" PRIu64 "\n", unfinished_seed);
    unfinished_seed = 0;
}

int begin_test(void **state UNUSED) {
    ON_SANITIZER_REPORT(name_unfinished_seed);
    bytes_used_before = pc_memory_used();
    return 0;
}

int end_test(void **state UNUSED) {
    name_unfinished_seed();
    pc_memory_fail_nth(0);
    pc_arena_free(&scratch);
    if (pc_memory_used() == bytes_used_before) return 0;
    print_error("%zu bytes were not freed\n", pc_memory_used() - bytes_used_before);
    return -1;
}

void fail_with_error(const char *call, const char *why, const char *file, int line) {
    print_error("%s: %s\n", call, why);
    _fail(file, line);
    abort();
}

void *allocate(size_t count, size_t bytes_each) {
    void *block = pc_arena_alloc(&scratch, count, bytes_each);
    require(block);
    return block;
}

const char *c_string(pc_str text) {
    const char *copy = pc_arena_copy(&scratch, text);
    require(copy);
    return copy;
}

static void release_blob(void *blob) {
    pc_blob_release(&(pc_blob *){blob});
}

static void release_batch(void *batch) {
    pc_batch_release(&(pc_batch *){batch});
}

pc_blob *keep_bytes(pc_buf *bytes) {
    pc_blob *blob = pc_blob_take(bytes);
    require(blob && pc_arena_adopt(&scratch, blob, release_blob));
    return blob;
}

pc_batch *keep_batch(pc_batch *batch) {
    require(batch && pc_arena_adopt(&scratch, batch, release_batch));
    assert_invariants(batch);
    return batch;
}

pc_batch *finished_batch(pc_builder *builder) {
    pc_batch *out = NULL;
    assert_ok(pc_builder_finish(builder, &out, &last_error));
    return keep_batch(out);
}

pc_blob *load_bytes(const char *name) {
    char path[4096];
    snprintf(path, sizeof path, TEST_DATA "/%s", name);
    pc_buf bytes = {0};
    assert_ok(pc_file_read(path, 64 * PC_MIB, &bytes, &last_error));
    return keep_bytes(&bytes);
}

pc_batch *load_batch(const char *name) {
    return decoded(load_bytes(name)->bytes);
}

pc_status try_decode(pc_str request, pc_batch **out) {
    pc_blob *copy = pc_blob_copy(request);
    require(copy);
    pc_status status = pc_otlp_read(copy, CURRENT, MAX_DEPTH, out, NULL, &last_error);
    pc_blob_release(&copy);
    if (status == PC_OK) keep_batch(*out);
    return status;
}

pc_batch *decoded(pc_str request) {
    pc_batch *batch = NULL;
    assert_ok(try_decode(request, &batch));
    return batch;
}

pc_batch *compacted(const pc_batch *batch) {
    pc_batch *compact = NULL;
    assert_ok(pc_batch_compact(batch, &compact, &last_error));
    return keep_batch(compact);
}

pc_status encode_rows(const pc_batch *batch, pc_buf *out) {
    return pc_encode_tuned(batch, PC_CURRENT_REVISION, &(pc_extras){0}, out, &last_error);
}

pc_str encoded(const pc_batch *batch) {
    pc_buf bytes = {0};
    assert_ok(encode_rows(batch, &bytes));
    return keep_bytes(&bytes)->bytes;
}

void for_each_seed(uint64_t count, void (*check)(void)) {
    const char *chosen = getenv("PROFCOL_TEST_SEED");
    uint64_t first = chosen ? strtoull(chosen, NULL, 10) : 1, last = chosen ? first : count;
    pc_arena of_the_test = scratch;
    for (uint64_t seed = first; seed <= last; seed++) {
        unfinished_seed = random_state = seed;
        scratch = (pc_arena){0};
        check();
        pc_arena_free(&scratch);
    }
    scratch = of_the_test;
    unfinished_seed = 0;
}

/* SplitMix64 */
uint64_t random_bits(void) {
    uint64_t bits = random_state += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

uint32_t random_below(size_t bound) {
    return bound ? (uint32_t)(random_bits() % bound) : 0;
}

bool one_in(uint32_t chances) {
    return random_below(chances) == 0;
}
