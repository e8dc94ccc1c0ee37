/* exporters/web/query.h: the work behind one reply, and the two kinds of it.
 * Ownership: a query borrows the store and its question's text. Threads: one at a time, and never the loop. */
#pragma once

#include "exporters/web/question.h"
#include "exporters/web/store.h"

typedef struct {
    pc_web_question question;
    pc_web_store *store;
    pc_web_range range;
    atomic_bool is_cancelled; /* any thread may set it */

    bool has_matches;  /* some profile fits the question */
    pc_error omission; /* a sentence on what the format has no place for, or "" */
} pc_web_query;

static inline pc_status pc_web_query_go_on(const pc_web_query *query, pc_error *err) {
    return query->is_cancelled ? pc_fail(err, PC_RETRY, "profcol is stopping") : PC_OK;
}

typedef pc_status pc_web_write_fn(pc_web_query *query, pc_sink sink, pc_error *err);

/* The services and metrics of the range, as JSON. It reads listings, and decodes nothing. */
pc_web_write_fn pc_web_catalog_write;

/* The profiles that the question asks for, in its format. */
pc_web_write_fn pc_web_profiles_write;
