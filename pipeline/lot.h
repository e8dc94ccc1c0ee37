/* pipeline/lot.h: requests that are to leave as one batch. Each is a shipment of one piece, a batch or OTLP bytes, and
 * ends when the lot's own shipment does.
 * Ownership: a lot frees itself at its end. Threads: the loop's, but for pc_lot_add_up and pc_lot_pack. */
#pragma once

#include "pipeline/courier.h"
#include "pprofile/pile.h"

enum { PC_USUAL_GROWTH_IN_DECODING = 4 };

typedef struct pc_lot {
    const pc_stage *stage;
    STAILQ_HEAD(, pc_shipment) requests;
    pc_envelope about; /* what they have in common; of their metadata, just what tells lots apart */
    uint64_t items, plain_bytes;
    size_t bytes, bytes_in_sum; /* of memory, once decoded */
    pc_shipment shipment;

    /* If its stage adds up, the data is here and not in the requests. While a worker has `sum`, more may come. */
    pc_pile sum, newcomers;

    /* The batcher's: */
    struct pc_batcher *batcher;
    TAILQ_ENTRY(pc_lot) link;
    uint64_t opened_ms;
    pc_job job;
    bool is_adding_up, is_closed, is_packed;
} pc_lot;

/* NULL when memory runs out. */
pc_lot *pc_lot_create(const pc_stage *stage, pc_shipment *request);
void pc_lot_free(pc_lot *lot); /* one that will not be shipped, and leaves its requests alone */

void pc_lot_take_data(pc_lot *lot); /* once its one request can no longer be cancelled */

/* If the two may mix, moves the requests of `other` into `lot` and frees it. */
bool pc_lot_absorb(pc_lot *lot, pc_lot *other);

/* Ends the requests that are unwanted. False, with the lot freed, if none is left. */
bool pc_lot_weed(pc_lot *lot);

/* An open lot adds up as it goes, and so stays about as small as its sum. If the first says so, the second is to run on
 * a worker, and then the third, which says whether that has worked. */
bool pc_lot_begin_sum(pc_lot *lot);
void pc_lot_add_up(pc_lot *lot);
bool pc_lot_end_sum(pc_lot *lot);

/* On a worker: fills the shipment with pieces, or with a failure. After a failure it may be called again. */
void pc_lot_pack(pc_lot *lot);

/* Releases the data of the requests. Sends the pieces, or ends at once with the failure. */
void pc_lot_ship(pc_lot *lot, pc_courier *courier);
