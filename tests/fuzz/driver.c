/* libFuzzer's entry points. One program holds every target: `fuzzer --target=NAME [LIBFUZZER ARGS]`. */
#include <stdio.h>
#include <stdlib.h>
#include <zlib.h>

#include "base/log.h"
#include "base/memory.h"
#include "tests/fuzz/mutator.h"
#include "tests/fuzz/round_trip.h"
#include "tests/fuzz/target.h"
#include "tests/unit/invariants.h"

int LLVMFuzzerInitialize(int *count, char ***arguments);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);

#define OTLP(revision) .parse = parse_otlp, .check = check_otlp, .dialect = {PC_PROTOBUF, revision}, .is_protobuf = true

static const fuzz_target targets[] = {
    {"otlp", OTLP(PC_ANY_REVISION)},
    {"otlp-1.3", OTLP(PC_REVISION_1_3)},
    {"otlp-1.4", OTLP(PC_REVISION_1_4)},
    {"otlp-1.5", OTLP(PC_REVISION_1_5)},
    {"otlp-1.7", OTLP(PC_REVISION_1_7)},
    {"otlp-1.8", OTLP(PC_REVISION_1_8)},
    {"otlp-1.9", OTLP(PC_REVISION_1_9)},
    {"otlp-1.10", OTLP(PC_REVISION_1_10)},
    {"json", .parse = parse_otlp, .check = check_otlp, .dialect = {PC_JSON, PC_ANY_REVISION}},
    {"pprof", .parse = parse_pprof, .check = check_format, .is_protobuf = true},
    {"jfr", .parse = parse_jfr, .check = check_format},
    {"collapsed", .parse = parse_collapsed, .check = check_format},
    {"ingest", .parse = parse_ingest},
    {"push", .parse = parse_push, .is_protobuf = true},
    {"config", .prepare = prepare_config, .parse = parse_config, .check = check_config},
    {"ottl", .prepare = prepare_ottl, .parse = parse_ottl},
    {"peers", .parse = parse_peer, .check = check_peer, .is_protobuf = true},
    {"framing", .parse = parse_framing, .check = check_framing},
};

static const fuzz_target *target;

static const fuzz_target *find_target(const char *argument) {
    pc_str name = pc_str_without_prefix(pc_str_of(argument), PC_STR("--target="));
    for (size_t i = 0; i < PC_COUNT(targets); i++)
        if (pc_str_equal(name, pc_str_of(targets[i].name))) return &targets[i];
    return NULL;
}

/* Without a target, it lists them. */
int LLVMFuzzerInitialize(int *count, char ***arguments) {
    target = *count > 1 ? find_target((*arguments)[1]) : NULL;
    if (!target) {
        for (size_t i = 0; i < PC_COUNT(targets); i++) puts(targets[i].name);
        exit(*count > 1);
    }
    pc_log_configure(PC_LOG_NOTHING, PC_LOG_CONSOLE);
    pc_memory_set_budget((pc_budget){.limit_bytes = 256 * PC_MIB, .reserve_bytes = 240 * PC_MIB}); /* for the checks */
    if (target->prepare) target->prepare();
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed) {
    return target->is_protobuf ? mutate_message(data, size, max_size, seed) : LLVMFuzzerMutate(data, size, max_size);
}

static void free_result(fuzz_result *result) {
    for (size_t i = 0; i < MOST_BATCHES; i++) pc_batch_release(&result->batches[i]);
    pc_buf_free(&result->text);
}

static pc_status parse_within_budget(pc_str input, fuzz_result *out) {
    last_error = (pc_error){0};
    pc_memory_begin_request(0, false);
    pc_status status = target->parse(target, input, out, &last_error);
    if (status == PC_OK) status = pc_buf_status(&out->text, &last_error);
    status = pc_memory_end_request(status, &last_error);
    pc_memory_fail_nth(0);
    require(status == PC_OK || *last_error.text);
    return status;
}

static void assert_same_results(const fuzz_result *a, const fuzz_result *b) {
    assert_same_bytes(pc_buf_str(&a->text), pc_buf_str(&b->text));
    for (size_t i = 0; i < MOST_BATCHES && (a->batches[i] || b->batches[i]); i++) {
        require(a->batches[i] && b->batches[i]);
        assert_invariants(b->batches[i]);
        assert_same_bytes(encoded(a->batches[i]), encoded(b->batches[i]));
    }
}

/* A lack of memory must not pass for a fault in the input, which no sender would retry, nor change the result. */
static void check_starved(pc_str input, size_t failing_allocation, pc_status fed_status, const fuzz_result *fed) {
    fuzz_result starved = {0};
    pc_memory_fail_nth(failing_allocation);
    pc_status status = parse_within_budget(input, &starved);
    if (status != PC_NOMEM && !fed->is_by_chance) {
        if (fed_status == PC_OK) assert_ok(status);
        require((status == PC_OK) == (fed_status == PC_OK));
        if (status == PC_OK) assert_same_results(fed, &starved);
    }
    free_result(&starved);
}

static void check_accepted(pc_str input, const fuzz_result *result, uint32_t choice) {
    for (size_t i = 0; i < MOST_BATCHES && result->batches[i]; i++) {
        assert_invariants(result->batches[i]);
        assert_survives_some_output(result->batches[i], choice);
    }
    if (target->check) target->check(target, input, result);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    pc_str input = {(const char *)data, size};
    uint32_t choice = (uint32_t)crc32_z(0, data, size); /* not pc_hash, as a finding must repeat in another process */
    size_t used_before = pc_memory_used(), allocations_before = pc_memory_allocations();

    fuzz_result result = {0};
    pc_status status = parse_within_budget(input, &result);
    size_t allocations = pc_memory_allocations() - allocations_before;
    if (status == PC_OK) check_accepted(input, &result, choice >> 16);
    if (allocations) check_starved(input, 1 + choice % allocations, status, &result);

    free_result(&result);
    pc_arena_free(&scratch);
    require(pc_memory_used() == used_before);
    return 0;
}
