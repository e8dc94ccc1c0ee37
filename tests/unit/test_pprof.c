/* pprof in one process, where every cut and every failed allocation can be tried. */
#include "base/compress.h"
#include "base/memory.h"
#include "formats/pprof/pprof.h"
#include "formats/report.h"
#include "tests/unit/support.h"

static pc_status try_pprof(pc_str bytes, size_t max_bytes, pc_batch **out) {
    pc_blob *copy = pc_blob_copy(bytes);
    pc_status status = copy ? pc_pprof_decode(copy, max_bytes, out, &last_error) : pc_fail_nomem(&last_error);
    pc_blob_release(&copy);
    require((status == PC_OK) == (*out != NULL));
    return status;
}

static pc_status gather(void *buf, pc_str piece, pc_error *err) {
    pc_buf_add(buf, piece);
    return pc_buf_status(buf, err);
}

static pc_status try_writing(const pc_batch *batch, pc_buf *out) {
    pc_batch *merged = NULL;
    pc_error omission;
    PC_TRY(pc_report_part(pc_format_named("pprof"), NULL, batch, &merged, &last_error));
    pc_status status = pc_pprof_write(merged, NULL, (pc_sink){gather, out}, &omission, &last_error);
    pc_batch_release(&merged);
    return status;
}

static pc_str unpacked(pc_str packed) {
    pc_buf plain = {0};
    assert_ok(pc_decompress(PC_GZIP, packed, PC_MIB, &plain, NULL, &last_error));
    return keep_bytes(&plain)->bytes;
}

/* It has links, several resources, and attributes of every type. */
static pc_str tour_as_pprof(void) {
    pc_buf packed = {0};
    assert_ok(try_writing(load_batch("revisions/tour-1.10.otlp"), &packed));
    return unpacked(keep_bytes(&packed)->bytes);
}

static void gzip_is_optional_and_bounded(void **state UNUSED) {
    pc_str packed = load_bytes("pprof/go-http-mutex.pb.gz")->bytes, plain = unpacked(packed);
    pc_batch *from_packed = NULL, *from_plain = NULL;
    assert_int_equal(try_pprof(packed, plain.size - 1, &from_packed), PC_TOO_LARGE);
    assert_ok(try_pprof(packed, plain.size, &from_packed));
    assert_ok(try_pprof(plain, 0, &from_plain));
    assert_int_equal(from_plain->profiles.count, 2);
    assert_same_bytes(encoded(keep_batch(from_packed)), encoded(keep_batch(from_plain)));
}

static void no_part_of_a_file_is_valid(void **state UNUSED) {
    const pc_str files[] = {unpacked(load_bytes("pprof/go-http-goroutine.pb.gz")->bytes), tour_as_pprof()};
    pc_batch *out = NULL;
    for (size_t i = 0; i < PC_COUNT(files); i++)
        for (size_t size = 0; size < files[i].size; size++)
            assert_int_equal(try_pprof((pc_str){files[i].at, size}, 0, &out), PC_INVALID);
}

static void check_damaged(void) {
    pc_str whole = tour_as_pprof();
    for (unsigned round = 0; round < 200; round++) {
        char *damaged = memcpy(allocate(whole.size, 1), whole.at, whole.size);
        for (uint32_t left = 1 + random_below(3); left; left--)
            damaged[random_below(whole.size)] = (char)(one_in(2) ? random_below(8) : random_bits());
        pc_batch *read = NULL, *read_again = NULL;
        if (try_pprof((pc_str){damaged, whole.size}, 0, &read) != PC_OK) continue;
        decoded(encoded(keep_batch(read)));
        pc_buf written = {0};
        assert_ok(try_writing(read, &written));
        assert_ok(try_pprof(keep_bytes(&written)->bytes, PC_MIB, &read_again));
        keep_batch(read_again);
    }
}

static void what_is_read_of_a_damaged_file_is_sound(void **state UNUSED) {
    for_each_seed(10, check_damaged);
}

static pc_status try_both_ways(const pc_batch *batch, pc_buf *out) {
    pc_buf first = {0};
    pc_batch *read = NULL;
    pc_status status = try_writing(batch, &first);
    if (status == PC_OK) status = try_pprof(pc_buf_str(&first), PC_MIB, &read);
    if (status == PC_OK) status = try_writing(read, out);
    pc_batch_release(&read);
    pc_buf_free(&first);
    return status;
}

static void fail_each_allocation(const pc_batch *batch) {
    pc_buf right = {0};
    size_t before = pc_memory_allocations();
    assert_ok(try_both_ways(batch, &right));
    for (size_t nth = pc_memory_allocations() - before; nth; nth--) {
        pc_buf out = {0};
        pc_memory_fail_nth(nth);
        pc_status status = try_both_ways(batch, &out);
        if (status == PC_OK ? !pc_str_equal(pc_buf_str(&out), pc_buf_str(&right)) : status != PC_NOMEM)
            fail_msg("allocation %zu failed, and gave status %d: %s", nth, status, last_error.text);
        pc_buf_free(&out);
    }
    pc_buf_free(&right);
}

static void any_allocation_may_fail(void **state UNUSED) {
    pc_batch *idle_main_binary = NULL, *every_field = NULL;
    assert_ok(try_pprof(load_bytes("pprof/go-http-threadcreate.pb.gz")->bytes, PC_MIB, &idle_main_binary));
    fail_each_allocation(keep_batch(idle_main_binary));
    fail_each_allocation(load_batch("revisions/tour-1.10.otlp"));
    pc_dialect oldest = {PC_PROTOBUF, PC_REVISION_1_3};
    assert_ok(
        pc_otlp_read(load_bytes("revisions/every-field-1.3.otlp"), oldest, MAX_DEPTH, &every_field, NULL, &last_error));
    fail_each_allocation(keep_batch(every_field));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(gzip_is_optional_and_bounded),
        TEST(no_part_of_a_file_is_valid),
        TEST(what_is_read_of_a_damaged_file_is_sound),
        TEST(any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
