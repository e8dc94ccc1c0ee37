/* processors/cumulativetodelta/stream.h: how much of each counter of one stream has been passed on.
 * A point may come in pieces, and again. So a counter that a piece lacks is kept, and one that is equal adds nothing.
 * Ownership: a zeroed stream has seen no point. Threads: one at a time. */
#pragma once

#include "base/hash.h"
#include "base/status.h"
#include "base/table.h"

typedef struct {
    uint64_t sample; /* its fingerprint */
    int64_t value;   /* above 0 */
} pc_count;

typedef enum {
    PC_POINT_IS_BASELINE, /* the first: what it counts happened at no known time */
    PC_POINT_IS_LATE,     /* a later one has covered it */
    PC_POINT_FOLLOWS,
    PC_POINT_RESTARTS, /* a counter has fallen, so all count from zero */
} pc_point_fate;

/* What one request says of one stream at one time. */
typedef struct {
    uint64_t stream, time_ns;
    struct {
        pc_count *at; /* each sample once */
        uint32_t count;
    } counts;

    /* Once it is entered. If it has deltas, those are then the values. */
    pc_point_fate fate;
    uint64_t since_ns, era;
} pc_point;

static inline bool pc_point_has_deltas(const pc_point *point) {
    return point->fate >= PC_POINT_FOLLOWS;
}

typedef struct {
    uint64_t sample;
    int64_t passed_on;
    uint32_t last_point;
} pc_counter;

typedef struct {
    PC_TABLE(pc_counter) counters;
    pc_index index;
    uint64_t since_ns, time_ns; /* what the latest point covers */
    uint64_t baseline_ns;       /* the time of the first point, and 0 after a restart */
    uint64_t era;               /* another whenever the counters begin anew */
    uint32_t points, pruned_at;
    bool has_baseline, is_behind; /* the second: deltas were taken back, and the next point covers their time too */
    bool is_in_doubt;             /* the processors before it may have changed, and with them all fingerprints */
} pc_stream_state;

/* `new_era` has never been used. After a failure the point is as it was, and the stream as good as. */
pc_status pc_stream_enter(pc_stream_state *stream, pc_point *point, uint64_t new_era, pc_error *err);

/* The point's deltas went nowhere. They are due again, when it is repeated or with the next one. */
void pc_stream_take_back(pc_stream_state *stream, const pc_point *point);

size_t pc_stream_bytes(const pc_stream_state *stream);
void pc_stream_state_free(pc_stream_state *stream);
