/* pipeline/books.h: what happens to data at one stage, kept as the daemon's own metrics.
 * An item is a sample, or a span, a data point or a log record.
 * Ownership: the stage outlives its books. Counts outlive both, so that they go on after a reload.
 * Threads: the loop's, but for those that take a parcel, which run on any worker. */
#pragma once

#include "pipeline/parcel.h"

typedef struct pc_books pc_books;
struct pc_stage;

pc_books *pc_books_open(const struct pc_stage *stage); /* NULL when memory runs out */
void pc_books_close(pc_books **books);                 /* clears *books, which may be NULL */

/* A receiver answers a request. `request` has no contents any more, and 0 samples if it could not be decoded. */
void pc_books_note_answer(pc_books *books, const pc_envelope *request, const pc_outcome *outcome);
void pc_books_note_revision(pc_books *books, const pc_findings *findings);

/* A receiver turns a request down before it reaches a pipeline. */
void pc_books_note_refusal(pc_books *books, pc_transport transport, pc_code code);

/* A receiver went to fetch a profile: the pipelines took it, it could not be had, or they refused it for good. */
typedef enum { PC_SCRAPE_ACCEPTED, PC_SCRAPE_FAILED, PC_SCRAPE_DROPPED } pc_scrape_outcome;
void pc_books_note_scrape(pc_books *books, pc_scrape_outcome outcome);

/* A stateless processor has run. If it changed nothing, the two parcels are the same. */
void pc_books_note_step(pc_books *books, pc_parcel *in, pc_parcel *out);

/* Data comes to a stage with a queue, or leaves by a stage's outlet. Only a processor counts these. */
void pc_books_note_arrival(pc_books *books, pc_parcel *parcel);
void pc_books_note_departure(pc_books *books, pc_parcel *parcel);

/* The rest is for a stage with a queue: an exporter, or a processor that holds data. */

void pc_books_note_taken(pc_books *books, uint64_t items, uint64_t plain_bytes);
void pc_books_note_not_taken(pc_books *books, uint64_t items);
void pc_books_note_merged(pc_books *books, uint64_t items); /* fewer leave than were taken, as equal ones became one */
void pc_books_note_queue(pc_books *books, uint64_t size, uint64_t capacity);
void pc_books_note_restored(pc_books *books, uint64_t items); /* found in storage */
void pc_books_note_shelved(pc_books *books, uint64_t items);  /* all that are in storage alone */
void pc_books_note_queued(pc_books *books, int64_t change);   /* of those in memory, by neither taking nor a result */
void pc_books_note_in_flight(pc_books *books, int change);
void pc_books_note_retry(pc_books *books);
void pc_books_note_result(pc_books *books, const pc_envelope *sent, const pc_outcome *outcome); /* after all retries */

typedef enum {
    PC_DROP_PERMANENT_ERROR,
    PC_DROP_RETRIES_OFF,
    PC_DROP_RETRIES_EXHAUSTED,
    PC_DROP_SHUTDOWN,
    PC_DROP_OVERFLOW,
    PC_DROP_DAMAGED,
    PC_DROP_REASON_COUNT
} pc_drop_reason;

/* Data whose sender was told of success is lost. */
void pc_books_note_drop(pc_books *books, uint64_t items, pc_drop_reason reason);
