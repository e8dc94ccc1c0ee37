#include "ottl/run.h"

#include "base/memory.h"
#include "base/number.h"
#include "base/text.h"

enum { EFFORT_PER_BYTE = 1024, LARGEST_VALUES_AT_ONCE = 8 };

void pc_ottl_set_bounds(pc_ottl_run *run, size_t statements, size_t data_bytes) {
    run->most_value_bytes = 16 * PC_MIB + 2 * data_bytes;
    int64_t for_data = pc_multiply_saturating((int64_t)(statements * EFFORT_PER_BYTE), (int64_t)data_bytes);
    run->effort_left = pc_add_saturating(1024 * PC_MIB, for_data);
}

void pc_ottl_run_free(pc_ottl_run *run) {
    pc_columns_free(&run->columns);
    pc_arena_free(&run->scratch);
    pc_buf_free(&run->text);
    pc_buf_free(&run->frame_name);
    pc_arena_free(&run->made_text);
    pc_tuples_free(&run->questions);
    PC_TABLE_RELEASE(&run->answers);
}

pc_status pc_ottl_check_size(pc_ottl_run *run, size_t value_bytes) {
    if (value_bytes <= run->most_value_bytes) return PC_OK;
    return pc_fail(run->err, PC_TOO_LARGE, "a value would grow beyond %zu MiB", run->most_value_bytes / PC_MIB);
}

pc_status pc_ottl_check_arena(pc_ottl_run *run, const pc_arena *arena) {
    return pc_ottl_check_size(run, arena->total_bytes / LARGEST_VALUES_AT_ONCE);
}

pc_status pc_ottl_allocate(pc_ottl_run *run, size_t count, size_t bytes_each, void *pointer_out) {
    PC_TRY(pc_ottl_check_size(run, count)); /* so that the product cannot overflow */
    PC_TRY(pc_ottl_check_size(run, count * bytes_each));
    PC_TRY(pc_ottl_check_arena(run, &run->scratch));
    PC_TRY(pc_ottl_spend(run, count * bytes_each));
    void *block = pc_arena_alloc(&run->scratch, count, bytes_each);
    if (!block) return pc_fail_nomem(run->err);
    memcpy(pointer_out, &block, sizeof block);
    return PC_OK;
}

static pc_status move_text_to_scratch(pc_ottl_run *run, size_t start, pc_value *out) {
    PC_TRY(pc_buf_status(&run->text, run->err));
    pc_str text = pc_str_after(pc_buf_str(&run->text), start);
    char *copy;
    run->text.size = start;
    PC_TRY(pc_ottl_allocate(run, text.size, 1, &copy));
    *out = pc_string_value((pc_str){memcpy(copy, text.at, text.size), text.size});
    return PC_OK;
}

pc_status pc_ottl_make_string(pc_ottl_run *run, pc_str bytes, pc_value *out) {
    *out = pc_string_value(bytes);
    if (pc_utf8_is_valid(bytes)) return PC_OK;
    size_t start = run->text.size;
    pc_buf_add_utf8(&run->text, bytes);
    return move_text_to_scratch(run, start, out);
}

pc_status pc_ottl_take_text(pc_ottl_run *run, size_t start, pc_value *out) {
    PC_TRY(move_text_to_scratch(run, start, out));
    return pc_ottl_make_string(run, out->text, out);
}
