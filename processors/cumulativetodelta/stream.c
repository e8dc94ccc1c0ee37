#include "processors/cumulativetodelta/stream.h"

#include "base/number.h"

/* A new build has other addresses, so no counter falls, and the old ones are just never seen again. */
enum { POINTS_UNTIL_FORGOTTEN = 32 };

static pc_counter *find(const pc_stream_state *stream, uint64_t sample) {
    pc_probe probe = pc_index_probe(&stream->index, sample);
    while (pc_probe_next(&probe))
        if (stream->counters.at[probe.row].sample == sample) return &stream->counters.writable[probe.row];
    return NULL;
}

/* There is room for it. */
static pc_counter *add(pc_stream_state *stream, pc_counter counter) {
    pc_index_add(&stream->index, counter.sample, stream->counters.count);
    stream->counters.writable[stream->counters.count] = counter;
    return &stream->counters.writable[stream->counters.count++];
}

static void keep_counters(pc_stream_state *stream, uint32_t of_latest_points) {
    uint32_t count = stream->counters.count;
    stream->counters.count = 0;
    pc_index_clear(&stream->index);
    for (uint32_t i = 0; i < count; i++)
        if (stream->points - stream->counters.at[i].last_point < of_latest_points) add(stream, stream->counters.at[i]);
    stream->pruned_at = stream->points;
}

typedef struct {
    uint32_t known;
    bool has_fallen;
} comparison;

static comparison compare(const pc_stream_state *stream, const pc_point *point) {
    comparison found = {0};
    PC_EACH (count, point->counts) {
        const pc_counter *counter = find(stream, count->sample);
        found.known += counter != NULL;
        found.has_fallen |= counter && count->value < counter->passed_on;
    }
    return found;
}

static void begin_point(pc_stream_state *stream, uint64_t time_ns) {
    if (!stream->is_behind) stream->since_ns = stream->time_ns;
    stream->time_ns = time_ns;
    stream->has_baseline = true;
    if (++stream->points - stream->pruned_at >= POINTS_UNTIL_FORGOTTEN) keep_counters(stream, POINTS_UNTIL_FORGOTTEN);
}

static void subtract(pc_stream_state *stream, pc_point *point) {
    PC_EACH (count, point->counts) {
        pc_counter *counter = find(stream, count->sample);
        if (!counter) counter = add(stream, (pc_counter){.sample = count->sample});
        if (count->value < counter->passed_on && counter->last_point != stream->points) counter->passed_on = 0;
        count->value = PC_MAX(count->value - counter->passed_on, 0);
        counter->passed_on += count->value;
        counter->last_point = stream->points;
    }
}

/* Only a counter of the point before speaks for all. An older one may be from a restart that went unnoticed, and
 * counts from zero by itself. */
static bool is_restart(const pc_stream_state *stream, const pc_point *point) {
    PC_EACH (count, point->counts) {
        const pc_counter *counter = find(stream, count->sample);
        if (counter && count->value < counter->passed_on && counter->last_point + 1 == stream->points) return true;
    }
    return false;
}

/* Or else these counters would start from zero, and all of the process's life so far leave as one delta. */
static void complete_baseline(pc_stream_state *stream, const pc_point *piece) {
    PC_EACH (count, piece->counts)
        if (!find(stream, count->sample)) add(stream, (pc_counter){count->sample, count->value, .last_point = 0});
}

pc_status pc_stream_enter(pc_stream_state *stream, pc_point *point, uint64_t new_era, pc_error *err) {
    point->fate = PC_POINT_IS_LATE;
    bool is_late = point->time_ns < stream->time_ns;
    if (is_late && point->time_ns != stream->baseline_ns) return PC_OK;
    comparison found = compare(stream, point);
    uint32_t unknown = point->counts.count - found.known;
    if (!PC_TABLE_RESERVE(&stream->counters, unknown) ||
        !pc_index_reserve(&stream->index, (size_t)stream->counters.count + unknown))
        return pc_fail_nomem(err);
    if (is_late) {
        complete_baseline(stream, point);
        return PC_OK;
    }

    if (!stream->era || (stream->is_in_doubt && (found.has_fallen || found.known < stream->counters.count))) {
        keep_counters(stream, 0);
        *stream = (pc_stream_state){stream->counters, stream->index, .time_ns = point->time_ns, .era = new_era};
        stream->baseline_ns = point->time_ns;
    }
    if (point->time_ns > stream->time_ns) begin_point(stream, point->time_ns);
    point->fate = stream->has_baseline ? PC_POINT_FOLLOWS : PC_POINT_IS_BASELINE;
    if (found.has_fallen && is_restart(stream, point)) {
        keep_counters(stream, 1);
        stream->era = new_era;
        stream->baseline_ns = 0;
        point->fate = PC_POINT_RESTARTS;
    }
    subtract(stream, point);
    point->since_ns = stream->since_ns;
    point->era = stream->era;
    stream->is_behind = stream->is_in_doubt = false;
    return PC_OK;
}

void pc_stream_take_back(pc_stream_state *stream, const pc_point *point) {
    if (point->era != stream->era) return;
    PC_EACH (count, point->counts) {
        pc_counter *counter = find(stream, count->sample);
        if (counter) counter->passed_on -= count->value;
    }
    stream->since_ns = PC_MIN(stream->since_ns, point->since_ns);
    stream->is_behind = true;
}

size_t pc_stream_bytes(const pc_stream_state *stream) {
    if (!stream->counters.at) return 0;
    return pc_table_header_of(stream->counters.untyped)->capacity * sizeof(pc_counter) +
           (stream->index.slots ? ((size_t)stream->index.mask + 1) * sizeof(pc_index_slot) : 0);
}

void pc_stream_state_free(pc_stream_state *stream) {
    PC_TABLE_RELEASE(&stream->counters);
    pc_index_free(&stream->index);
}
