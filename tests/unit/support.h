/* tests/unit/support.h: cmocka, and what most tests need. Each of these fails the test instead of returning an error.
 * Ownership: what they return lives in `scratch`, which is freed after each test and after each seed. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "pprofile/builder.h"
#include "proto/otlp.h"

extern pc_error last_error;
extern pc_arena scratch;

/* A row of a program's list of tests. The test also fails if it leaves counted memory behind. */
#define TEST(function) cmocka_unit_test_setup_teardown(function, begin_test, end_test)
int begin_test(void **state);
int end_test(void **state);

#define UNUSED __attribute__((unused))

/* Unlike cmocka's own, these are known to compilers and analysers not to return when they fail. */
#define require(condition) ((condition) ? (void)0 : fail_with_error(#condition, "false", __FILE__, __LINE__))
#define assert_ok(call) ((call) == PC_OK ? (void)0 : fail_with_error(#call, last_error.text, __FILE__, __LINE__))
_Noreturn void fail_with_error(const char *call, const char *why, const char *file, int line);

#define assert_same_bytes(a, b) require(pc_str_equal(a, b))
#define assert_text(text, expected) assert_string_equal(c_string(text), expected)
#define assert_error_has(part)                                                                                         \
    (strstr(last_error.text, part) ? (void)0 : fail_with_error(part, last_error.text, __FILE__, __LINE__))

void *allocate(size_t count, size_t bytes_each);
const char *c_string(pc_str text);
pc_blob *keep_bytes(pc_buf *bytes); /* leaves the buffer empty */
pc_batch *keep_batch(pc_batch *batch);
pc_batch *finished_batch(pc_builder *builder); /* and kept */

/* `name` is a path under tests/data. */
pc_blob *load_bytes(const char *name);
pc_batch *load_batch(const char *name);

extern const char *const real_requests[6];

enum { MAX_DEPTH = PC_USUAL_MAX_DEPTH };
#define CURRENT ((pc_dialect){PC_PROTOBUF, PC_CURRENT_REVISION})

pc_status try_decode(pc_str request, pc_batch **out); /* from a copy of the exact size, for ASan to guard */
pc_batch *decoded(pc_str request);
pc_batch *compacted(const pc_batch *batch);
pc_status encode_rows(const pc_batch *batch, pc_buf *out); /* row for row, so never compacted */
pc_str encoded(const pc_batch *batch);

/* Checks a property under the seeds from 1 to `count`. A failure names its seed, and PROFCOL_TEST_SEED=N in the
 * environment runs that one alone. */
void for_each_seed(uint64_t count, void (*check)(void));

uint64_t random_bits(void);
uint32_t random_below(size_t bound); /* 0 if the bound is */
bool one_in(uint32_t chances);
#define ONE_OF(array) ((array)[random_below(PC_COUNT(array))])
