#include "tests/fuzz/round_trip.h"

#include "base/memory.h"
#include "base/number.h"
#include "formats/output.h"
#include "pipeline/envelope.h"
#include "tests/fuzz/memory_file.h"
#include "tests/unit/meaning.h"

enum { LONGEST_REPORT_BYTES = 1 << 18 };

static bool is_beyond_limits(pc_status status) {
    return status == PC_TOO_LARGE || status == PC_NOMEM;
}

static int64_t sum_of_magnitudes(const pc_batch *batch) {
    int64_t sum = 0;
    PC_EACH (value, batch->values) sum = pc_add_saturating(sum, pc_multiply_saturating(*value, *value < 0 ? -1 : 1));
    return sum;
}

/* Sums saturate, so where they come near that, they depend on their order. */
static bool has_exact_sums(const pc_batch *batch) {
    return sum_of_magnitudes(batch) < INT64_MAX / 2;
}

static uint64_t meaning_of(const pc_batch *batch) {
    reader r = reader_of(batch);
    uint64_t sum = 0;
    PC_EACH (profile, batch->profiles)
        sum = 31 * sum + read_head(&r, profile) + read_samples(&r, profile, room_for(profile->samples.count));
    return sum;
}

static void assert_same_profiles(const pc_batch *a, const pc_batch *b, bool compares_totals) {
    require(a->profiles.count == b->profiles.count);
    for (uint32_t i = 0; i < a->profiles.count; i++) {
        const pc_profile *left = &a->profiles.at[i], *right = &b->profiles.at[i];
        require(!compares_totals || pc_profile_total(a, left) == pc_profile_total(b, right));
        assert_same_bytes(a->strings.at[left->sample_type.type], b->strings.at[right->sample_type.type]);
        assert_same_bytes(a->strings.at[left->sample_type.unit], b->strings.at[right->sample_type.unit]);
        assert_same_bytes(left->original_payload, right->original_payload);
        require(left->time_ns == right->time_ns && left->duration_ns == right->duration_ns);
        require(left->period == right->period);
    }
}

void assert_survives_otlp(const pc_batch *batch, pc_dialect dialect) {
    pc_buf bytes = {0};
    pc_batch *again = NULL;
    pc_status status = pc_otlp_write(batch, dialect, &bytes, &last_error);
    if (status == PC_OK)
        status = pc_otlp_read(keep_bytes(&bytes), dialect, PC_DEEPEST_NESTING, &again, NULL, &last_error);
    pc_buf_free(&bytes);
    if (is_beyond_limits(status)) return;
    assert_ok(status);
    bool is_exact = has_exact_sums(batch);
    assert_same_profiles(batch, keep_batch(again), is_exact);
    if (!is_exact || dialect.revision < PC_REVISION_1_9) return; /* older ones move attributes into fields */
    require(meaning_of(batch->edited ? compacted(batch) : batch) == meaning_of(again));
}

static pc_status gather(void *bytes, pc_str piece, pc_error *err) {
    if (((pc_buf *)bytes)->size + piece.size > LONGEST_REPORT_BYTES) return pc_fail(err, PC_TOO_LARGE, "too long");
    pc_buf_add(bytes, piece);
    return pc_buf_status(bytes, err);
}

static bool have_one_type(const pc_batch *batch, const pc_profile *a, const pc_profile *b) {
    return pc_str_equal(batch->strings.at[a->sample_type.type], batch->strings.at[b->sample_type.type]) &&
           pc_str_equal(batch->strings.at[a->sample_type.unit], batch->strings.at[b->sample_type.unit]);
}

static int64_t total_of_type(const pc_batch *batch, const pc_profile *example) {
    int64_t total = 0;
    PC_EACH (each, batch->profiles)
        if (have_one_type(batch, each, example)) total = pc_add_saturating(total, pc_profile_total(batch, each));
    return total;
}

/* Formats rename types, and add some. */
static bool has_total(const fuzz_result *file, int64_t total) {
    for (size_t i = 0; i < MOST_BATCHES && file->batches[i]; i++)
        PC_EACH (each, file->batches[i]->profiles)
            if (pc_profile_total(file->batches[i], each) == total || total_of_type(file->batches[i], each) == total)
                return true;
    return total == 0;
}

static void assert_has_quantity(const fuzz_result *file, const pc_report *report) {
    const pc_batch *merged = report->pile.parts.at[0];
    pc_quantity quantity;
    assert_ok(pc_report_quantity(report, &quantity, &last_error));
    int64_t total = 0, largest_factor = 0;
    for (uint32_t i = 0; i < merged->profiles.count; i++) {
        total = pc_add_saturating(total, quantity.factors[i] ? pc_profile_total(merged, &merged->profiles.at[i]) : 0);
        largest_factor = PC_MAX(largest_factor, quantity.factors[i]);
    }
    /* A reader takes no more decimals than the values need. */
    for (unsigned left = quantity.unit.decimals; left && total % 10 == 0 && !has_total(file, total); left--)
        total /= 10;
    pc_quantity_free(&quantity);
    require(largest_factor > 1 || has_total(file, total));
}

static void assert_reads_back(pc_str bytes, const pc_report *report, bool compares_totals) {
    fuzz_result file = {0};
    pc_input_options options = {.format = report->format, .max_bytes = 16 * PC_MIB};
    pc_status status = read_memory_file(bytes, options, &file, &last_error);
    for (size_t i = 0; i < MOST_BATCHES && file.batches[i]; i++) keep_batch(file.batches[i]);
    if (is_beyond_limits(status)) return;
    assert_ok(status);
    if (!compares_totals) return;
    const pc_batch *merged = report->pile.parts.at[0];
    if (report->format->write_quantity)
        assert_has_quantity(&file, report);
    else if (!*report->omission.text)
        PC_EACH (each, merged->profiles) require(has_total(&file, total_of_type(merged, each)));
}

static void check_report(const pc_batch *batch, const pc_format *format, bool compares_totals) {
    pc_output output = {0};
    pc_buf bytes = {0};
    pc_output_start(&output, format);
    pc_status status = pc_output_add(&output, &(pc_record){.batch = (pc_batch *)batch}, &last_error);
    if (status == PC_OK) status = pc_output_write(&output, (pc_sink){gather, &bytes}, &last_error);
    if (!is_beyond_limits(status)) assert_ok(status);
    if (status == PC_OK && format->read) assert_reads_back(pc_buf_str(&bytes), &output.report, compares_totals);
    pc_buf_free(&bytes);
    pc_output_free(&output);
}

void assert_survives_report(const pc_batch *batch, const pc_format *format) {
    check_report(batch, format, has_exact_sums(batch));
}

void assert_survives_some_output(const pc_batch *batch, uint32_t choice) {
    static const char *const reports[] = {"jfr", "pprof", "collapsed", "text", "flamegraph"};
    enum { REVISIONS = PC_CURRENT_REVISION - PC_REVISION_1_3 + 1, OUTPUTS = REVISIONS + PC_COUNT(reports) };
    uint32_t output = choice % OUTPUTS, dice = choice / OUTPUTS;
    if (output < REVISIONS) {
        assert_survives_otlp(batch, (pc_dialect){dice % 4 ? PC_PROTOBUF : PC_JSON, PC_REVISION_1_3 + output});
        return;
    }
    /* JFR has an event for each sample counted, which can take as long as a thousand other inputs. */
    if (output == REVISIONS && sum_of_magnitudes(batch) > 1000 && dice % 64) return;
    /* Another format's data may get new types and units, and so new totals. */
    check_report(batch, pc_format_named(reports[output - REVISIONS]), false);
}
