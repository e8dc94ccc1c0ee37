/* pipeline/pieces.h: data as one stage is to get it: prepared, sorted if it asks for that, and cut to its limits.
 * Ownership: a zeroed list is empty, and a list may be moved. Threads: one at a time; these take a worker's time. */
#pragma once

#include "pipeline/component.h"

typedef struct pc_piece {
    pc_envelope envelope;
    size_t bytes; /* of memory */
    struct pc_piece *next;

    /* The courier's: */
    TAILQ_ENTRY(pc_piece) link;
    struct pc_courier *courier;
    struct pc_shipment *shipment;
    uint64_t turn; /* at getting a consumer, from 1; 0 until then */
    uint64_t first_attempt_ms, next_attempt_ms;
    double interval_ms;
} pc_piece;

typedef struct {
    pc_piece *first, *last;
    uint64_t items, plain_bytes;
    uint64_t merged; /* samples that the pieces lack, as each became one with an equal */
    size_t bytes;    /* of memory */
} pc_pieces;

/* Takes over the envelope's contents if it succeeds. */
pc_status pc_pieces_add(pc_pieces *pieces, pc_envelope *envelope, pc_error *err);
pc_pieces pc_pieces_split_off(pc_pieces *pieces); /* all but the first */
void pc_pieces_free(pc_pieces *pieces);
void pc_piece_free(pc_piece *piece);

/* These add to `out`; free it whether or not they succeed. The first makes what `consume` takes. The second makes what
 * the stage's queue takes: the same, unless that gathers batches or stores them. */
pc_status pc_pieces_for_stage(const pc_stage *stage, pc_parcel *parcel, pc_pieces *out, pc_error *err);
pc_status pc_pieces_for_queue(const pc_stage *stage, pc_parcel *parcel, pc_pieces *out, pc_error *err);

/* Whether OTLP bytes can go to the stage as they are. */
bool pc_is_ready_for_stage(const pc_stage *stage, const pc_envelope *bytes);
