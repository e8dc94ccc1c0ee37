/* receivers/pprof/scraper.h: scrapes the profiles of one target, each in its own rhythm.
 * Ownership: a zeroed scraper is safe to drain and to stop. It stays put from its start on. Threads: the loop's. */
#pragma once

#include "receivers/pprof/errand.h"

typedef struct pc_scraper pc_scraper;

typedef struct {
    pc_errand errand;
    pc_scraper *scraper;
    const pc_scrape_plan *plan;
    pc_blob *fetched; /* and waiting for the offer before it to be settled */
} pc_scrape;

struct pc_scraper {
    pc_http_client *client;
    pc_log_limit log;
    struct {
        pc_scrape at[PC_GO_PROFILE_COUNT];
        size_t count;
    } scrapes;
};

pc_status pc_scraper_start(pc_scraper *scraper, const pc_stage *stage, const pc_pprof_target *target, pc_error *err);
void pc_scraper_begin(pc_scraper *scraper);
bool pc_scraper_drain(pc_scraper *scraper); /* breaks off the requests that are under way */
void pc_scraper_stop(pc_scraper *scraper);
