/* cumulativetodelta against a model: whatever is refused, repeated, cut into pieces or short of memory, the deltas of
 * each stack add up to its growth. */
#include "tests/unit/sketch.h"
#include "tests/unit/stages.h"

enum { STACKS = 6, POINTS = 12 };

static const pc_stage *stage;
static int64_t counted[STACKS], passed_on[STACKS];

static void add_deltas(const pc_batch *batch) {
    PC_EACH (profile, batch->profiles) {
        PC_EACH (sample, profile->samples) {
            assert_true(pc_sample_total(batch, sample) > 0);
            passed_on[pc_stack_locations(batch, sample->stack).count - 1] += pc_sample_total(batch, sample);
        }
    }
}

/* A stack is known by its depth. */
static pc_batch *piece_of_point(unsigned time, unsigned first, unsigned end) {
    pc_buf text = {0};
    pc_buf_printf(&text, "shop alloc_space %u+0:", time);
    for (unsigned i = first; i < end; i++)
        pc_buf_printf(&text, "%s %.*s %lld", i > first ? "," : "", (int)(2 * i + 1), "f;f;f;f;f;f",
                      (long long)counted[i]);
    pc_batch *batch = sketched(pc_buf_c_str(&text));
    pc_buf_free(&text);
    return batch;
}

static bool offer(const pc_batch *batch, bool would_be_taken, size_t failing_allocation) {
    pc_envelope in = {.batch = (pc_batch *)batch}, out = {0};
    pc_memory_fail_nth(failing_allocation);
    pc_status status = stage->component->apply(stage, &in, &out, &last_error);
    pc_memory_fail_nth(0);
    assert_true(status == PC_OK || status == PC_NOMEM);
    bool is_taken = status == PC_OK && would_be_taken;
    if (is_taken) add_deltas(out.batch);
    if (out.receipt) out.receipt->settle(out.receipt, is_taken);
    pc_envelope_clear(&out);
    return is_taken;
}

static void offer_with_mishaps(const pc_batch *batch, bool must_arrive) {
    bool has_arrived = false;
    for (unsigned tries = random_below(4); tries; tries--)
        has_arrived |= offer(batch, one_in(2), one_in(2) ? 1 + random_below(60) : 0);
    if (must_arrive && !has_arrived) require(offer(batch, true, 0));
}

static void check_one_life(void) {
    stage = processor("cumulativetodelta", "{}");
    int64_t baseline[STACKS];
    for (unsigned i = 0; i < STACKS; i++) {
        baseline[i] = counted[i] = random_below(3) * (int64_t)random_below(1000);
        passed_on[i] = 0;
    }
    for (unsigned time = 1; time <= POINTS; time++) {
        unsigned cut = 1 + (unsigned)random_below(STACKS);
        bool must_arrive = time == 1 || time == POINTS;
        offer_with_mishaps(piece_of_point(time, 0, cut), must_arrive);
        if (cut < STACKS) offer_with_mishaps(piece_of_point(time, cut, STACKS), must_arrive);
        for (unsigned i = 0; i < STACKS && time < POINTS; i++)
            counted[i] += random_below(2) * (int64_t)random_below(50);
    }
    for (unsigned i = 0; i < STACKS; i++) assert_int_equal(passed_on[i], counted[i] - baseline[i]);
}

static void deltas_add_up_to_the_growth(void **state UNUSED) {
    for_each_seed(300, check_one_life);
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(deltas_add_up_to_the_growth)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
