#include "processors/cumulativetodelta/points.h"

#include <stdlib.h>

#include "base/number.h"
#include "base/tuples.h"
#include "pprofile/keys.h"
#include "processors/cumulativetodelta/fingerprint.h"

typedef struct {
    pc_points *out;
    pc_fingerprints prints;
    pc_tuples counts; /* numbered as in `out` */
} search;

/* A point is dated by its end: async-profiler's begin with the recording, and only get longer. */
static uint64_t end_of(const pc_profile *profile, uint64_t now_ns) {
    return profile->time_ns ? pc_add_saturating_unsigned(profile->time_ns, profile->duration_ns) : now_ns;
}

static int compare(const void *left, const void *right) {
    const pc_batch_point *a = left, *b = right;
    if (a->point.stream != b->point.stream) return a->point.stream < b->point.stream ? -1 : 1;
    if (a->point.time_ns != b->point.time_ns) return a->point.time_ns < b->point.time_ns ? -1 : 1;
    return a->profile < b->profile ? -1 : a->profile > b->profile;
}

/* The tables have room for all samples. */
static void count_samples(search *s, pc_point *point, uint32_t profile) {
    const pc_batch *batch = s->prints.batch;
    pc_samples samples = batch->profiles.at[profile].samples;
    pc_points *out = s->out;
    for (uint32_t i = 0; i < samples.count && !s->counts.failed; i++) {
        int64_t value = pc_sample_total(batch, &samples.at[i]);
        if (value == 0) continue;
        uint64_t sample = pc_sample_fingerprint(&s->prints, &samples.at[i]);
        uint32_t row = PC_TUPLE_NUMBER(&s->counts, out->all.count, sample);
        if (row == out->counts.count) {
            out->counts.writable[out->counts.count++] = (pc_count){.sample = sample};
            out->cells.writable[out->cells.count++] = (pc_cell){profile, i};
            point->counts.count++;
        }
        out->counts.writable[row].value = pc_add_saturating(out->counts.at[row].value, value);
    }
}

/* There is first a point for each profile, and then those of equal stream and time become one. */
static pc_status find(search *s, const pc_batch *batch, const bool *is_cumulative, uint64_t now_ns, pc_error *err) {
    pc_points *out = s->out;
    PC_TRY(pc_fingerprints_start(&s->prints, batch, err));
    size_t samples = 1;
    for (uint32_t i = 0; i < batch->profiles.count; i++) {
        const pc_profile *profile = &batch->profiles.at[i];
        if (!is_cumulative[i]) continue;
        pc_point point = {.stream = pc_stream_fingerprint(&s->prints, profile), .time_ns = end_of(profile, now_ns)};
        if (!PC_TABLE_PUSH(&out->all, (pc_batch_point){point, i})) return pc_fail_nomem(err);
        samples += profile->samples.count;
    }
    if (out->all.count == 0) return PC_OK;
    if (!PC_TABLE_RESERVE(&out->counts, samples) || !PC_TABLE_RESERVE(&out->cells, samples)) return pc_fail_nomem(err);
    qsort(out->all.writable, out->all.count, sizeof *out->all.at, compare);

    uint32_t profiles = out->all.count;
    out->all.count = 0;
    pc_point *last = NULL;
    for (uint32_t i = 0; i < profiles; i++) {
        pc_batch_point next = out->all.at[i];
        if (!last || last->stream != next.point.stream || last->time_ns != next.point.time_ns) {
            next.point.counts.at = out->counts.writable + out->counts.count;
            out->all.writable[out->all.count] = next;
            last = &out->all.writable[out->all.count++].point;
        }
        count_samples(s, last, next.profile);
    }
    return s->counts.failed ? pc_fail_nomem(err) : PC_OK;
}

pc_status pc_points_find(pc_points *points, const pc_batch *batch, const bool *is_cumulative, uint64_t now_ns,
                         pc_error *err) {
    search s = {.out = points};
    pc_status status = find(&s, batch, is_cumulative, now_ns, err);
    pc_fingerprints_free(&s.prints);
    pc_tuples_free(&s.counts);
    return status;
}

static pc_span mark_as_delta(pc_builder *edit, const pc_batch *batch, pc_span attributes) {
    pc_indices marked = {0};
    pc_index_list own = pc_attributes_in(batch, attributes);
    PC_EACH (attribute, own)
        if (!pc_str_equal(pc_attribute_key(batch, *attribute), PC_STR(PC_KEY_TEMPORALITY)))
            pc_builder_check(edit, PC_TABLE_PUSH(&marked, *attribute));
    uint32_t delta = pc_intern_pair(edit, (pc_pair){PC_STR(PC_KEY_TEMPORALITY), pc_string_value(PC_STR("delta"))});
    pc_builder_check(edit, PC_TABLE_PUSH(&marked, delta));
    pc_span set = pc_intern_attribute_set(edit, PC_ALL_ROWS(pc_index_list, marked));
    PC_TABLE_RELEASE(&marked);
    return set;
}

static pc_samples deltas_of(const pc_points *points, const pc_point *point, const pc_batch *batch, pc_builder *edit) {
    pc_samples deltas = {0};
    PC_EACH (count, point->counts) {
        if (count->value == 0) continue;
        pc_cell cell = points->cells.at[count - points->counts.at];
        pc_sample sample = batch->profiles.at[cell.profile].samples.at[cell.sample];
        sample.values = pc_builder_add_value(edit, count->value);
        sample.timestamps = (pc_span){0};
        pc_builder_check(edit, PC_TABLE_PUSH(&deltas, sample));
    }
    return deltas;
}

static bool is_unmarked(const void *marks, uint32_t profile) {
    return !((const bool *)marks)[profile];
}

void pc_points_write(const pc_points *points, const pc_batch *batch, bool *is_cumulative, pc_builder *edit) {
    PC_EACH (each, points->all) {
        if (!pc_point_has_deltas(&each->point)) continue;
        is_cumulative[each->profile] = false;
        pc_profile *profile = pc_builder_edit_profile(edit, each->profile);
        PC_TABLE_RELEASE(&profile->samples);
        profile->samples = deltas_of(points, &each->point, batch, edit);
        profile->attributes = mark_as_delta(edit, batch, profile->attributes);
        profile->time_ns = each->point.since_ns;
        profile->duration_ns = each->point.time_ns - each->point.since_ns;
        memset(profile->id, 0, sizeof profile->id);
    }
    pc_builder_filter_profiles(edit, is_unmarked, is_cumulative);
    pc_builder_drop_original_payloads(edit);
}

void pc_points_free(pc_points *points) {
    PC_TABLE_RELEASE(&points->all);
    PC_TABLE_RELEASE(&points->counts);
    PC_TABLE_RELEASE(&points->cells);
}
