/* Writes the constant pools, with their fields as layout.c declares them. */
#include "formats/jfr/layout.h"
#include "formats/jfr/pools.h"

enum { FLUSH_CHECKPOINT = 1 };

static const char *const state_names[] = {
    [PC_JFR_ON_CPU_STATE] = "STATE_DEFAULT",
    [PC_JFR_UNKNOWN_STATE] = "STATE_UNKNOWN",
    [PC_JFR_RUNNABLE] = "STATE_RUNNABLE",
    [PC_JFR_SLEEPING] = "STATE_SLEEPING",
};

static void add_numbers(pc_buf *out, const uint64_t *numbers, size_t count) {
    for (size_t i = 0; i < count; i++) pc_jfr_add_varint(out, numbers[i]);
}

#define ADD_NUMBERS(out, ...)                                                                                          \
    add_numbers(out, (uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t))

static void add_frame_type(const pc_jfr_pools *pools, size_t row, pc_buf *out) {
    (void)pools;
    pc_jfr_add_string(out, pc_str_of(pc_jfr_frame_types[row].description));
}

static void add_state(const pc_jfr_pools *pools, size_t row, pc_buf *out) {
    (void)pools;
    pc_jfr_add_string(out, pc_str_of(state_names[row]));
}

static void add_symbol(const pc_jfr_pools *pools, size_t row, pc_buf *out) {
    pc_jfr_add_string(out, pools->symbols.batch->strings.at[row]);
}

static void add_class(const pc_jfr_pools *pools, size_t row, pc_buf *out) {
    ADD_NUMBERS(out, 0, pools->classes.words.at[row], 0, 0);
}

static void add_method(const pc_jfr_pools *pools, size_t row, pc_buf *out) {
    add_numbers(out, &pools->methods.words.at[3 * row], 3);
    ADD_NUMBERS(out, 0, false);
}

/* The system and Java are given the same name and id. */
static void add_thread(const pc_jfr_pools *pools, size_t row, pc_buf *out) {
    const uint64_t *name_and_id = &pools->threads.words.at[2 * row];
    for (int i = 0; i < 2; i++) {
        add_symbol(pools, name_and_id[0] - 1, out);
        pc_jfr_add_varint(out, name_and_id[1]);
    }
}

static void add_sample_type(const pc_jfr_pools *pools, size_t row, pc_buf *out) {
    add_numbers(out, &pools->sample_types.words.at[7 * row], 7);
}

static void add_stack(const pc_jfr_pools *pools, size_t row, pc_buf *out) {
    pc_index_list locations = pc_stack_locations(pools->batch, (uint32_t)pools->stacks.words.at[row]);
    uint64_t frame_count = 0;
    PC_EACH (location, locations) frame_count += pools->location_frames[*location].count;
    ADD_NUMBERS(out, false, frame_count);
    PC_EACH (location, locations) {
        pc_span frames = pools->location_frames[*location];
        for (const pc_jfr_frame *frame = &pools->frames.at[frames.start]; frames.count--; frame++)
            ADD_NUMBERS(out, frame->method, frame->line, 0, frame->type);
    }
}

typedef struct {
    pc_jfr_type_id type;
    size_t count, first_key;
    void (*add_row)(const pc_jfr_pools *pools, size_t row, pc_buf *out);
} pool;

pc_status pc_jfr_write_checkpoint(const pc_jfr_pools *pools, pc_sink sink, pc_buf *out, pc_error *err) {
    const pool all[] = {
        {PC_JFR_FRAME_TYPE_TYPE, PC_JFR_FRAME_TYPE_COUNT, 0, add_frame_type},
        {PC_JFR_STATE_TYPE, PC_COUNT(state_names), 0, add_state},
        {PC_JFR_SAMPLE_TYPE_TYPE, pc_tuples_count(&pools->sample_types), 1, add_sample_type},
        {PC_JFR_THREAD_TYPE, pc_tuples_count(&pools->threads), 1, add_thread},
        {PC_JFR_STACK_TYPE, pc_tuples_count(&pools->stacks), 1, add_stack},
        {PC_JFR_METHOD_TYPE, pc_tuples_count(&pools->methods), 1, add_method},
        {PC_JFR_CLASS_TYPE, pc_tuples_count(&pools->classes), 1, add_class},
        {PC_JFR_SYMBOL_TYPE, pools->symbols.batch->strings.count, 1, add_symbol},
    };
    size_t pool_count = 0; /* the JDK refuses an empty one */
    for (size_t i = 0; i < PC_COUNT(all); i++) pool_count += all[i].count > 0;
    ADD_NUMBERS(out, PC_JFR_CHECKPOINT_ID, 0, 0, 0, FLUSH_CHECKPOINT, pool_count);
    for (const pool *each = all; each < all + PC_COUNT(all); each++) {
        if (each->count) ADD_NUMBERS(out, each->type, each->count);
        for (size_t row = 0; row < each->count; row++) {
            pc_jfr_add_varint(out, each->first_key + row);
            each->add_row(pools, row, out);
            PC_TRY(pc_sink_spill(sink, out, err));
        }
    }
    return pc_sink_flush(sink, out, err);
}
