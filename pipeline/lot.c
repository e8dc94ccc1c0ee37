#include "pipeline/lot.h"

#include "base/number.h"
#include "pipeline/metadata.h"
#include "pprofile/concat.h"

enum {
    BYTES_FOR_A_REQUEST = 2048,    /* about what is kept to answer for one, and all that remains of it in a sum */
    LEAST_BYTES_TO_ADD = 256 << 10 /* fewer are not worth a merge yet */
};

static bool adds_up(const pc_lot *lot) {
    return pc_stage_delivery(lot->stage)->sending_queue.batch.adds_up;
}

static const pc_envelope *envelope_of(const pc_shipment *request) {
    return &request->pieces.first->envelope;
}

/* Which request a lost sample came in is not known, so all share the outcome, and the first ones take the count. */
static void end(pc_shipment *shipment) {
    pc_lot *lot = PC_CONTAINER_OF(shipment, pc_lot, shipment);
    for (pc_shipment *request = STAILQ_FIRST(&lot->requests), *next; request; request = next) {
        next = STAILQ_NEXT(request, in_lot);
        request->outcome = shipment->outcome;
        request->reason = shipment->reason;
        request->has_delivered = shipment->has_delivered;
        request->is_put_off = shipment->is_put_off;
        if (!next) request->removal = shipment->removal;
        request->undelivered = PC_MIN(request->items, shipment->undelivered);
        shipment->undelivered -= request->undelivered;
        request->end(request);
    }
    pc_lot_free(lot);
}

static bool is_unwanted(const pc_shipment *shipment) {
    const pc_shipment *request;
    const pc_lot *lot = PC_CONTAINER_OF(shipment, const pc_lot, shipment);
    STAILQ_FOREACH (request, &lot->requests, in_lot)
        if (!request->is_unwanted(request)) return false;
    return true;
}

pc_lot *pc_lot_create(const pc_stage *stage, pc_shipment *request) {
    const pc_envelope *envelope = envelope_of(request);
    pc_lot *lot = PC_NEW(pc_lot);
    if (!lot) return NULL;
    *lot = (pc_lot){.stage = stage,
                    .about = pc_envelope_like(envelope),
                    .items = request->pieces.items,
                    .plain_bytes = request->pieces.plain_bytes,
                    .bytes = envelope->batch ? request->pieces.bytes
                                             : PC_USUAL_GROWTH_IN_DECODING * request->pieces.plain_bytes,
                    .shipment = {.end = end, .is_unwanted = is_unwanted}};
    STAILQ_INIT(&lot->requests);
    STAILQ_INSERT_TAIL(&lot->requests, request, in_lot);
    if (!pc_stage_gathers(stage)) return lot;
    pc_blob_release(&lot->about.metadata);
    lot->about.metadata =
        pc_metadata_select(envelope->metadata, pc_stage_delivery(stage)->sending_queue.batch.partition.metadata_keys);
    pc_error ignored;
    if (lot->about.metadata && (!adds_up(lot) || pc_pile_add(&lot->newcomers, envelope->batch, &ignored) == PC_OK))
        return lot;
    pc_lot_free(lot);
    return NULL;
}

void pc_lot_free(pc_lot *lot) {
    if (!lot) return;
    pc_envelope_clear(&lot->about);
    pc_pile_free(&lot->sum);
    pc_pile_free(&lot->newcomers);
    pc_free(lot);
}

void pc_lot_take_data(pc_lot *lot) {
    if (!adds_up(lot)) return;
    pc_envelope_clear(&STAILQ_FIRST(&lot->requests)->pieces.first->envelope);
    lot->bytes = lot->newcomers.bytes + BYTES_FOR_A_REQUEST;
}

static bool is_stored(const pc_lot *lot) {
    return STAILQ_FIRST(&lot->requests)->is_stored;
}

/* A failure may be a loss, a refusal or a delay, and requests that differ in that do not mix either. */
static bool fare_alike(const pc_lot *lot, const pc_lot *other) {
    if (is_stored(lot) || is_stored(other)) return is_stored(lot) == is_stored(other);
    return lot->about.awaits_delivery == other->about.awaits_delivery &&
           lot->about.is_promised == other->about.is_promised;
}

bool pc_lot_absorb(pc_lot *lot, pc_lot *other) {
    pc_error ignored;
    if (!pc_str_equal(lot->about.metadata->bytes, other->about.metadata->bytes) || !fare_alike(lot, other) ||
        pc_pile_absorb(&lot->newcomers, &other->newcomers, &ignored) != PC_OK)
        return false;
    STAILQ_CONCAT(&lot->requests, &other->requests);
    lot->items += other->items;
    lot->plain_bytes += other->plain_bytes;
    lot->bytes += other->bytes;
    pc_lot_free(other);
    return true;
}

/* Nothing can be taken out of a sum, so that goes as a whole or not at all. */
bool pc_lot_weed(pc_lot *lot) {
    if (adds_up(lot) && !is_unwanted(&lot->shipment)) return true;
    pc_shipment *request = STAILQ_FIRST(&lot->requests), *next;
    STAILQ_INIT(&lot->requests);
    for (; request; request = next) {
        next = STAILQ_NEXT(request, in_lot);
        if (!request->is_unwanted(request)) {
            STAILQ_INSERT_TAIL(&lot->requests, request, in_lot);
            continue;
        }
        lot->items -= request->items;
        pc_shipment_give_up(request, lot->stage->books, pc_cut_short, PC_DROP_SHUTDOWN);
    }
    if (!STAILQ_EMPTY(&lot->requests)) return true;
    pc_lot_free(lot);
    return false;
}

/* Merging only once the newcomers outweigh the sum keeps the work linear. */
bool pc_lot_begin_sum(pc_lot *lot) {
    pc_error ignored;
    if (lot->newcomers.bytes <= PC_MAX(lot->sum.bytes, LEAST_BYTES_TO_ADD) ||
        pc_pile_absorb(&lot->sum, &lot->newcomers, &ignored) != PC_OK)
        return false;
    lot->bytes_in_sum = lot->sum.bytes;
    return true;
}

void pc_lot_add_up(pc_lot *lot) {
    pc_error ignored;
    pc_pile_merge(&lot->sum, PC_BY_IDENTITY, &ignored);
}

bool pc_lot_end_sum(pc_lot *lot) {
    lot->bytes += lot->sum.bytes - lot->bytes_in_sum;
    return lot->sum.parts.count == 1;
}

/* The request keeps its data, in case this has to be done again. Any bytes in it were checked when they came. */
static pc_status open_request(const pc_lot *lot, const pc_shipment *request, pc_parcel *out, pc_error *err) {
    pc_envelope copy = pc_envelope_like(&lot->about);
    pc_envelope_share(&copy, envelope_of(request));
    copy.limits = (pc_limits){copy.payload.plain_bytes, PC_DEEPEST_NESTING};
    return pc_parcel_open(out, &copy, err);
}

static pc_status pack_apart(pc_lot *lot, pc_error *err) {
    const pc_shipment *request;
    STAILQ_FOREACH (request, &lot->requests, in_lot) {
        pc_parcel parcel;
        pc_status status = open_request(lot, request, &parcel, err);
        if (status == PC_OK) status = pc_pieces_for_stage(lot->stage, &parcel, &lot->shipment.pieces, err);
        pc_parcel_free(&parcel);
        PC_TRY(status);
    }
    return PC_OK;
}

static pc_status concat(const pc_lot *lot, pc_builder *builder, pc_error *err) {
    PC_TRY(pc_builder_start(builder, err));
    const pc_shipment *request;
    STAILQ_FOREACH (request, &lot->requests, in_lot) {
        pc_parcel parcel;
        pc_status status = open_request(lot, request, &parcel, err);
        if (status == PC_OK) status = pc_builder_concat(builder, parcel.envelope.batch, err);
        pc_parcel_free(&parcel);
        PC_TRY(status);
    }
    return PC_OK;
}

static pc_status pack_batch(pc_lot *lot, const pc_batch *batch, pc_error *err) {
    pc_envelope envelope = pc_envelope_like(&lot->about);
    envelope.batch = pc_batch_retain(batch);
    pc_parcel parcel;
    pc_status status = pc_parcel_open(&parcel, &envelope, err);
    if (status == PC_OK) status = pc_pieces_for_stage(lot->stage, &parcel, &lot->shipment.pieces, err);
    pc_parcel_free(&parcel);
    return status;
}

static pc_status pack_together(pc_lot *lot, pc_error *err) {
    pc_builder builder = {0};
    pc_batch *joined = NULL;
    pc_status status = pc_builder_finish_edit(&builder, concat(lot, &builder, err), true, &joined, err);
    if (status == PC_OK) status = pack_batch(lot, joined, err);
    pc_batch_release(&joined);
    return status;
}

/* Without the memory to merge them, the parts leave as they are. */
static pc_status pack_sum(pc_lot *lot, pc_error *err) {
    bool is_merged = lot->sum.parts.count == 1 && lot->newcomers.parts.count == 0;
    PC_TRY(pc_pile_absorb(&lot->sum, &lot->newcomers, err));
    if (!is_merged) pc_lot_add_up(lot);
    PC_EACH (part, lot->sum.parts) PC_TRY(pack_batch(lot, *part, err));
    return PC_OK;
}

/* A lone request keeps its bytes. Several that cannot be packed together, as for lack of memory, may still apart. */
static pc_status pack(pc_lot *lot, pc_error *err) {
    if (adds_up(lot)) return pack_sum(lot, err);
    bool has_several = STAILQ_NEXT(STAILQ_FIRST(&lot->requests), in_lot);
    if (has_several && pack_together(lot, err) == PC_OK) return PC_OK;
    pc_pieces_free(&lot->shipment.pieces);
    pc_memory_begin_request(lot->bytes, true);
    return pc_memory_end_request(pack_apart(lot, err), err);
}

void pc_lot_pack(pc_lot *lot) {
    pc_outcome *outcome = &lot->shipment.outcome;
    outcome->status = pack(lot, &outcome->error);
    if (outcome->status == PC_OK)
        *outcome->error.text = '\0';
    else
        pc_pieces_free(&lot->shipment.pieces);
}

static void give_up(pc_lot *lot) {
    const pc_outcome *failure = &lot->shipment.outcome;
    pc_drop_reason reason = failure->status != PC_NOMEM   ? PC_DROP_PERMANENT_ERROR
                            : is_unwanted(&lot->shipment) ? PC_DROP_SHUTDOWN
                                                          : PC_DROP_RETRIES_EXHAUSTED;
    for (pc_shipment *request = STAILQ_FIRST(&lot->requests), *next; request; request = next) {
        next = STAILQ_NEXT(request, in_lot);
        pc_shipment_give_up(request, lot->stage->books, *failure, reason);
    }
    pc_lot_free(lot);
}

void pc_lot_ship(pc_lot *lot, pc_courier *courier) {
    pc_shipment *shipment = &lot->shipment, *request;
    if (shipment->outcome.status != PC_OK) {
        give_up(lot);
        return;
    }
    STAILQ_FOREACH (request, &lot->requests, in_lot) pc_pieces_free(&request->pieces);
    shipment->is_stored = is_stored(lot);
    pc_pile_free(&lot->sum);
    if (adds_up(lot))
        pc_books_note_merged(lot->stage->books, lot->items - shipment->pieces.items);
    else /* read back from a revision that joins columns, the same data may be another number of samples */
        pc_books_note_queued(lot->stage->books, (int64_t)(shipment->pieces.items - lot->items));
    pc_courier_send(courier, shipment);
}
