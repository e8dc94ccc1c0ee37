/* Collapsed text does not say what it counts. The suffix of the application's name does, or else `units`. */
#include "base/clock.h"
#include "base/digits.h"
#include "formats/collapsed/collapsed.h"
#include "formats/collapsed/syntax.h"
#include "formats/pyroscope/upload.h"
#include "formats/stranger.h"

enum { USUAL_SAMPLE_RATE_HZ = 100 };

typedef struct {
    const char *suffix, *type, *unit;
    const char *clock; /* that samples were taken by, at `sampleRate` */
} quantity;

static const quantity quantities[] = {
    {"cpu", "samples", "count", "cpu"},
    {"itimer", "samples", "count", "cpu"},
    {"wall", "samples", "count", "wall"},
    {"alloc_objects", "alloc_objects", "count", NULL},
    {"alloc_space", "alloc_space", "bytes", NULL},
    {"inuse_objects", "inuse_objects", "count", NULL},
    {"inuse_space", "inuse_space", "bytes", NULL},
    {"alloc_in_new_tlab_objects", "alloc_in_new_tlab_objects", "count", NULL},
    {"alloc_in_new_tlab_bytes", "alloc_in_new_tlab_bytes", "bytes", NULL},
    {"alloc_outside_tlab_objects", "alloc_outside_tlab_objects", "count", NULL},
    {"alloc_outside_tlab_bytes", "alloc_outside_tlab_bytes", "bytes", NULL},
    {"goroutines", "goroutine", "count", NULL},
    {"lock_count", "contentions", "count", NULL},
    {"lock_duration", "delay", "nanoseconds", NULL},
    {"mutex_count", "contentions", "count", NULL},
    {"mutex_duration", "delay", "nanoseconds", NULL},
    {"block_count", "contentions", "count", NULL},
    {"block_duration", "delay", "nanoseconds", NULL},
};

/* The suffix that `units` stands for, by `aggregationType`. */
static const struct {
    const char *units, *if_summed, *if_averaged;
} suffixes[] = {
    {"", "cpu", "cpu"},
    {"samples", "cpu", "cpu"},
    {"objects", "alloc_objects", "inuse_objects"},
    {"bytes", "alloc_space", "inuse_space"},
    {"goroutines", "goroutines", "goroutines"},
    {"lock_samples", "lock_count", "lock_count"},
    {"lock_nanoseconds", "lock_duration", "lock_duration"},
};

static const quantity *quantity_of(pc_str suffix) {
    for (size_t i = 0; i < PC_COUNT(quantities); i++)
        if (pc_str_equal(suffix, pc_str_of(quantities[i].suffix))) return &quantities[i];
    return NULL;
}

static const quantity *quantity_by_units(const pc_ingest_head *head) {
    bool is_averaged = pc_str_equal(head->aggregation_type, PC_STR("average"));
    for (size_t i = 0; i < PC_COUNT(suffixes); i++)
        if (pc_str_equal(head->units, pc_str_of(suffixes[i].units)))
            return quantity_of(pc_str_of(is_averaged ? suffixes[i].if_averaged : suffixes[i].if_summed));
    return NULL;
}

pc_str pc_take_type_suffix(pc_str *application) {
    const char *dot = application->size ? memrchr(application->at, '.', application->size) : NULL;
    if (!dot || dot == application->at) return PC_STR("");
    pc_str suffix = pc_str_after(*application, (size_t)(dot - application->at) + 1);
    if (!quantity_of(suffix)) return PC_STR("");
    application->size -= suffix.size + 1;
    return suffix;
}

static pc_status find_period(pc_str sample_rate, int64_t *ns, pc_error *err) {
    pc_integer hz = pc_integer_parse(sample_rate.size ? sample_rate : PC_STR("0"));
    if (!hz.is_integer || hz.is_negative || hz.is_huge || hz.magnitude > PC_NS_PER_SECOND)
        return pc_fail(err, PC_INVALID, "sampleRate \"%.*s\" is no number of samples a second",
                       PC_STR_ARG(sample_rate));
    *ns = (int64_t)(PC_NS_PER_SECOND / (hz.magnitude ? hz.magnitude : USUAL_SAMPLE_RATE_HZ));
    return PC_OK;
}

/* A count keeps the reader's unit, which also says how fractions were scaled. */
static pc_status describe(pc_builder *builder, const pc_ingest_head *head, const quantity *what, pc_error *err) {
    pc_profile *profile = pc_builder_edit_profile(builder, 0);
    profile->sample_type.type = pc_intern_string(builder, pc_str_of(what->type));
    if (strcmp(what->unit, "count") != 0) {
        if (!pc_str_equal(builder->batch->strings.at[profile->sample_type.unit], PC_STR("count")))
            return pc_fail(err, PC_INVALID, "%s must be whole numbers", what->unit);
        profile->sample_type.unit = pc_intern_string(builder, pc_str_of(what->unit));
    }
    if (!what->clock) return PC_OK;
    profile->period_type.type = pc_intern_string(builder, pc_str_of(what->clock));
    profile->period_type.unit = pc_intern_string(builder, PC_STR("nanoseconds"));
    return find_period(head->sample_rate, &profile->period, err);
}

/* In the format `lines`, each is one sample, and has no value. */
static pc_status decode_lines(pc_str text, pc_batch **out, pc_error *err) {
    pc_buf counted = {0};
    for (pc_stack_lines line = {.rest = text}; pc_stack_lines_next(&line);) {
        pc_buf_add(&counted, line.text);
        pc_buf_add(&counted, PC_STR("\t1\n"));
    }
    pc_status status = pc_buf_status(&counted, err);
    if (status == PC_OK) status = pc_collapsed_decode_one_column(pc_buf_str(&counted), out, err);
    pc_buf_free(&counted);
    return status;
}

static pc_status decode(const pc_ingest_head *head, const quantity *what, pc_str text, pc_batch **out, pc_error *err) {
    pc_batch *nameless = NULL;
    bool is_lines = pc_str_equal(head->format, PC_STR("lines"));
    PC_TRY((is_lines ? decode_lines : pc_collapsed_decode_one_column)(text, &nameless, err));
    if (!nameless) return PC_OK;
    pc_builder builder;
    pc_status status = pc_builder_start_edit(&builder, nameless, err);
    if (status == PC_OK) status = describe(&builder, head, what, err);
    pc_batch_release(&nameless);
    return pc_builder_finish_edit(&builder, status, true, out, err);
}

pc_status pc_upload_read_stacks(pc_upload *upload, const pc_ingest_head *head, pc_str suffix, pc_str text,
                                pc_stamp *stamp, pc_error *err) {
    const quantity *what = suffix.size ? quantity_of(suffix) : quantity_by_units(head);
    if (!what) return pc_fail(err, PC_INVALID, "unknown units \"%.*s\"", PC_STR_ARG(head->units));
    if (stamp->profile_name.size == 0) stamp->profile_name = pc_contention_name(pc_str_cut(&suffix, '_'));
    if (pc_is_go_debug_text(text)) return pc_fail(err, PC_INVALID, "%s", pc_explain_stranger(text));
    pc_batch *recording = NULL;
    PC_TRY(decode(head, what, text, &recording, err));
    return pc_upload_add(upload, recording, stamp, err);
}
