/* What is compressed comes back whole, also where the compressor's blocks cannot shrink it. */
#include "base/compress.h"
#include "tests/unit/support.h"

static void check_round_trip(void) {
    pc_buf plain = {0};
    size_t size = random_below(one_in(3) ? 1 << 20 : 20000), alphabet = one_in(2) ? 256 : 1 + random_below(256);
    while (plain.size < size) pc_buf_add_char(&plain, (char)random_below(alphabet));
    for (int level = -2; level <= 5; level++) {
        pc_compression compression = one_in(2) ? PC_GZIP : PC_ZLIB;
        pc_buf packed = {0}, unpacked = {0};
        assert_ok(pc_compress(compression, level, pc_buf_str(&plain), &packed, &last_error));
        assert_ok(pc_decompress(compression, pc_buf_str(&packed), size, &unpacked, NULL, &last_error));
        assert_true(pc_str_equal(pc_buf_str(&unpacked), pc_buf_str(&plain)));
        pc_buf_free(&unpacked);
        pc_buf_free(&packed);
    }
    pc_buf_free(&plain);
}

static void noise_survives_every_fast_level(void **state UNUSED) {
    for_each_seed(40, check_round_trip);
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(noise_survives_every_fast_level)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
