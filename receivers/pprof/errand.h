/* receivers/pprof/errand.h: what scraping a URL and reading files share: a rhythm, and an offer to the pipelines of a
 * profile that has no sender to try again.
 * Ownership: a zeroed errand is safe to hurry and to close. It stays put from its start on. Threads: the loop's. */
#pragma once

#include "receivers/pprof/config.h"

typedef struct {
    pc_blob *bytes;   /* pprof */
    const char *name; /* of where it is from. Like the stamp's text, it lasts until the offer is settled */
    pc_stamp stamp;
} pc_offer;

typedef struct pc_errand pc_errand;

/* Embed one in its owner, and set the first six members. */
struct pc_errand {
    const pc_stage *stage;
    const pc_schedule *schedule;
    pc_transport transport;
    pc_log_limit *log;
    void (*on_due)(pc_errand *errand);
    void (*on_settled)(pc_errand *errand); /* the offer has been taken, or dropped */

    pc_timer *due_timer, *retry_timer;
    uint64_t due_ms, pause_ms, give_up_ms;
    bool is_stopping;
    pc_offer offer; /* without bytes while there is none */
};

pc_status pc_errand_start(pc_errand *errand, pc_error *err);
void pc_errand_begin(pc_errand *errand);  /* it is first due after the initial delay, */
void pc_errand_repeat(pc_errand *errand); /* and then an interval after it last was, or at once if that is past */

/* Takes over the bytes. One offer at a time. While the pipelines are busy it is made again, for up to one interval. */
void pc_errand_offer(pc_errand *errand, pc_offer offer);
void pc_errand_note_failure(pc_errand *errand, const char *name, const char *why); /* there is nothing to offer */

/* It is never due again, and each offer has one more attempt. */
void pc_errand_hurry(pc_errand *errand);
void pc_errand_close(pc_errand *errand); /* once it has no offer */

/* The most bytes of a scraped profile, before and after decompression. */
static inline size_t pc_scrape_limit(const pc_stage *stage) {
    return pc_request_limit(stage->id, "", 0);
}

/* A pc_translator's function, whose context is a stamp. The time of reading stands in for one that is missing. */
pc_status pc_read_stamped_pprof(const void *stamp, pc_blob *bytes, size_t max_bytes, pc_batch **out, pc_error *err);
