/* Merging and splitting, at sizes that grow tenfold. Exits with 1 if the time grows much faster than the data. */
#include <stdio.h>

#include "base/memory.h"
#include "bench/measure.h"
#include "pprofile/concat.h"
#include "pprofile/split.h"

enum { ROUNDS = 9, SIZES = 3, FEWEST_STACKS = 1000, DEPTH = 16, FEW_PARTS = 10, SMALL_PART = 10 };

/* Quadratic work would give a hundred. A dictionary that keeps growing also outgrows the processor's caches. */
enum { ONE_PROGRAM_TARGET = 13, NEW_CODE_TARGET = 25 };

enum { FUNCTIONS_AT_EACH_DEPTH = 64 };

/* Which function a stack has at some depth, from the leaf. */
typedef uint32_t code_fn(uint32_t stack, unsigned depth);

/* More paths through the same code, as in a longer recording. The first three frames spell the stack's number. */
static uint32_t one_program(uint32_t stack, unsigned depth) {
    return (depth < 3 ? stack >> 6 * depth : stack * 2654435761U >> depth) % FUNCTIONS_AT_EACH_DEPTH;
}

/* The worst case: each stack brings two new functions, with their names and locations. */
static uint32_t new_code(uint32_t stack, unsigned depth) {
    return stack >> depth;
}

typedef struct {
    uint32_t stacks, part_count;
    pc_batch **parts;
    pc_batch *whole;
} workload;

static uint32_t add_stack(pc_builder *builder, code_fn *code, uint32_t number) {
    uint32_t locations[DEPTH];
    for (unsigned depth = 0; depth < DEPTH; depth++) {
        char name[64];
        snprintf(name, sizeof name, "example.org/shop/level%u.function%u", depth, code(number, depth));
        pc_function function = {.name = pc_intern_string(builder, pc_str_of(name))};
        pc_line line = {.function = pc_intern_function(builder, function)};
        locations[depth] = pc_intern_location(builder, (pc_location){0}, (pc_line_list){&line, 1});
    }
    return pc_intern_stack(builder, (pc_index_list){locations, DEPTH});
}

static pc_batch *make_part(code_fn *code, uint32_t first_stack, uint32_t stacks) {
    pc_builder builder;
    require(pc_builder_start(&builder, &last_error) == PC_OK);
    pc_profile profile = {.sample_type.type = pc_intern_string(&builder, PC_STR("samples"))};
    for (uint32_t i = 0; i < stacks; i++) {
        pc_sample sample = {.stack = add_stack(&builder, code, first_stack + i)};
        sample.values = pc_builder_add_value(&builder, 1);
        require(PC_TABLE_PUSH(&profile.samples, sample));
    }
    pc_pair service = {PC_STR("service.name"), pc_string_value(PC_STR("shop"))};
    pc_builder_add_resource(&builder, (pc_resource){.attributes = {&service, 1}});
    pc_builder_add_scope(&builder, (pc_scope){0});
    pc_builder_add_profile(&builder, profile);
    pc_batch *part = NULL;
    require(pc_builder_finish(&builder, &part, &last_error) == PC_OK);
    return part;
}

static pc_batch *merged(const workload *w) {
    pc_builder builder;
    pc_batch *whole = NULL;
    require(pc_builder_start(&builder, &last_error) == PC_OK);
    for (uint32_t i = 0; i < w->part_count; i++)
        require(pc_builder_concat(&builder, w->parts[i], &last_error) == PC_OK);
    require(pc_builder_finish(&builder, &whole, &last_error) == PC_OK && whole->stacks.count == 1 + w->stacks);
    return whole;
}

static void merge(const workload *w) {
    pc_batch *whole = merged(w);
    pc_batch_release(&whole);
}

static void split(const workload *w) {
    pc_splitter *splitter = NULL;
    require(pc_splitter_start(w->whole, &splitter, &last_error) == PC_OK);
    uint64_t samples = 0;
    while (pc_splitter_samples_left(splitter)) {
        pc_batch *piece = NULL;
        require(pc_splitter_cut(splitter, w->stacks / w->part_count, &piece, &last_error) == PC_OK);
        samples += pc_batch_sample_count(piece);
        pc_batch_release(&piece);
        pc_splitter_advance(splitter);
    }
    pc_splitter_free(&splitter);
    require(samples == w->stacks);
}

static workload make_workload(code_fn *code, uint32_t stacks, uint32_t part_count) {
    workload w = {stacks, part_count, pc_alloc_zeroed(part_count, sizeof(pc_batch *)), NULL};
    require(w.parts != NULL);
    for (uint32_t i = 0; i < part_count; i++)
        w.parts[i] = make_part(code, i * (stacks / part_count), stacks / part_count);
    w.whole = merged(&w);
    return w;
}

static void free_workload(workload *w) {
    for (uint32_t i = 0; i < w->part_count; i++) pc_batch_release(&w->parts[i]);
    pc_free(w->parts);
    pc_batch_release(&w->whole);
}

static double time_ms(void (*run)(const workload *), const workload *w) {
    run(w); /* untimed, so that no size pays for the state in which another left the heap and the caches */
    double start = cpu_us();
    run(w);
    return (cpu_us() - start) / 1e3;
}

/* The sizes take turns, so that a busy machine slows all alike. */
static bool scales(const char *work, void (*run)(const workload *), const workload sizes[SIZES], double target) {
    double rounds_ms[SIZES][ROUNDS], ms[SIZES];
    for (int round = 0; round < ROUNDS; round++)
        for (int size = 0; size < SIZES; size++) rounds_ms[size][round] = time_ms(run, &sizes[size]);
    bool meets_targets = true;
    printf("| %s |", work);
    for (int size = 0; size < SIZES; size++) {
        ms[size] = median(rounds_ms[size], ROUNDS);
        printf(" %.2f |", ms[size]);
        if (size == 0) continue;
        printf(" %.1f |", ms[size] / ms[size - 1]);
        meets_targets &= ms[size] / ms[size - 1] <= target;
    }
    putchar('\n');
    return meets_targets;
}

static bool all_scales(const char *name, code_fn *code, double target) {
    workload in_few_parts[SIZES], in_small_parts[SIZES];
    for (uint32_t size = 0, stacks = FEWEST_STACKS; size < SIZES; size++, stacks *= 10) {
        in_few_parts[size] = make_workload(code, stacks, FEW_PARTS);
        in_small_parts[size] = make_workload(code, stacks, stacks / SMALL_PART);
    }
    printf("| %s | 1,000 stacks, ms | 10,000 | Ratio | 100,000 | Ratio |\n|---|--:|--:|--:|--:|--:|\n", name);
    bool is_linear = scales("Merge ten requests", merge, in_few_parts, target);
    is_linear &= scales("Merge requests of ten stacks", merge, in_small_parts, target);
    is_linear &= scales("Split into ten pieces", split, in_few_parts, target);
    is_linear &= scales("Split into pieces of ten stacks", split, in_small_parts, target);
    for (int size = 0; size < SIZES; size++) {
        free_workload(&in_few_parts[size]);
        free_workload(&in_small_parts[size]);
    }
    return is_linear;
}

int main(void) {
    keep_freed_memory();
    bool is_linear = all_scales("One program", one_program, ONE_PROGRAM_TARGET);
    putchar('\n');
    is_linear &= all_scales("Ever new code", new_code, NEW_CODE_TARGET);
    return is_linear ? 0 : 1;
}
