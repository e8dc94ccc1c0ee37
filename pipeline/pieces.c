#include "pipeline/pieces.h"

#include <inttypes.h>

#include "base/log.h"
#include "base/number.h"
#include "pipeline/sorting.h"
#include "pprofile/split.h"

/* Each piece repeats its resource and a part of the dictionary, which a sender could use to multiply our work. */
enum { MOST_GROWTH = 32 };
#define FREE_GROWTH_BYTES (64 * PC_MIB)

/* Pieces are aimed this far below the limit, as a miss costs another encoding. */
#define AIM 0.9

void pc_piece_free(pc_piece *piece) {
    pc_envelope_clear(&piece->envelope);
    pc_free(piece);
}

void pc_pieces_free(pc_pieces *pieces) {
    for (pc_piece *piece = pieces->first, *next; piece; piece = next) {
        next = piece->next;
        pc_piece_free(piece);
    }
    *pieces = (pc_pieces){0};
}

static void append(pc_pieces *pieces, pc_piece *piece) {
    *(pieces->last ? &pieces->last->next : &pieces->first) = piece;
    pieces->last = piece;
    pieces->items += piece->envelope.samples;
    pieces->plain_bytes += piece->envelope.payload.plain_bytes;
    pieces->bytes += piece->bytes;
}

pc_pieces pc_pieces_split_off(pc_pieces *pieces) {
    pc_piece *first = pieces->first;
    pc_pieces rest = {first->next, first->next ? pieces->last : NULL, pieces->items - first->envelope.samples,
                      pieces->plain_bytes - first->envelope.payload.plain_bytes, .bytes = pieces->bytes - first->bytes};
    first->next = NULL;
    *pieces = (pc_pieces){.merged = pieces->merged};
    append(pieces, first);
    return rest;
}

pc_status pc_pieces_add(pc_pieces *pieces, pc_envelope *envelope, pc_error *err) {
    pc_piece *piece = PC_NEW(pc_piece);
    if (!piece) return pc_fail_nomem(err);
    *piece = (pc_piece){.envelope = *envelope, .bytes = sizeof *piece + pc_envelope_bytes(envelope)};
    *envelope = (pc_envelope){0};
    append(pieces, piece);
    return PC_OK;
}

static pc_status add_made(pc_pieces *pieces, pc_prepare_fn *make, const pc_stage *stage, pc_parcel *parcel,
                          pc_error *err) {
    pc_envelope made = pc_envelope_like(&parcel->envelope);
    pc_status status = make(stage, parcel, &made, err);
    if (status == PC_OK) status = pc_pieces_add(pieces, &made, err);
    pc_envelope_clear(&made);
    return status;
}

static pc_dialect dialect_of(const pc_stage *stage) {
    return stage->component->form ? stage->component->form(stage->config).dialect : (pc_dialect){0};
}

static pc_status prepare(const pc_stage *stage, pc_parcel *parcel, pc_envelope *out, pc_error *err) {
    const pc_component *component = stage->component;
    if (component->form) return pc_parcel_encode(parcel, component->form(stage->config), out, err);
    return component->prepare ? component->prepare(stage, parcel, out, err) : PC_OK;
}

/* Cutting. A piece's size is known only once it is encoded, so each tells how many samples to try for the next. */

typedef struct {
    const pc_stage *stage;
    pc_prepare_fn *make;
    pc_piece_limits limits;
    pc_envelope about;
    pc_splitter *splitter;
    uint64_t samples_to_try, allowance_bytes;
    uint32_t payloads_kept;
    pc_pieces *out;
} cutting;

static uint32_t count_original_payloads(const pc_batch *batch) {
    uint32_t count = 0;
    PC_EACH (profile, batch->profiles) count += profile->original_payload.size > 0;
    return count;
}

static pc_status measure(const cutting *c, pc_parcel *parcel, size_t *bytes, pc_error *err) {
    *bytes = 0;
    return c->limits.bytes == UINT64_MAX ? PC_OK : pc_parcel_size(parcel, dialect_of(c->stage), bytes, err);
}

static uint64_t samples_that_fit(const cutting *c, uint64_t samples, size_t their_bytes) {
    double fitting = AIM * (double)samples * (double)c->limits.bytes / (double)their_bytes;
    return fitting < (double)c->limits.samples ? PC_MAX((uint64_t)fitting, 1) : c->limits.samples;
}

static pc_status try_piece(cutting *c, pc_parcel *piece, pc_error *err) {
    size_t bytes;
    PC_TRY(measure(c, piece, &bytes, err));
    uint64_t samples = piece->envelope.samples, fitting = samples_that_fit(c, samples, PC_MAX(bytes, 1));
    bool can_shrink = c->allowance_bytes && samples > 1 && samples <= c->samples_to_try;
    c->allowance_bytes -= PC_MIN(bytes ? bytes : pc_batch_bytes(piece->envelope.batch), c->allowance_bytes);
    if (bytes > c->limits.bytes && can_shrink) {
        c->samples_to_try = fitting;
        return PC_OK;
    }
    if (bytes > c->limits.bytes || samples > c->limits.samples) {
        static pc_log_limit log;
        pc_log_limited(&log, PC_LOG_WARN, c->stage->id,
                       "Sending %" PRIu64 " samples at once, as they cannot be cut to the limit", samples);
    }
    c->samples_to_try = PC_MAX(c->samples_to_try, PC_MIN(fitting, 2 * c->samples_to_try));
    c->payloads_kept += count_original_payloads(piece->envelope.batch);
    pc_splitter_advance(c->splitter);
    return add_made(c->out, c->make, c->stage, piece, err);
}

static pc_status cut_once(cutting *c, pc_error *err) {
    pc_envelope envelope = pc_envelope_like(&c->about);
    pc_parcel piece = {0};
    uint64_t samples = c->allowance_bytes ? c->samples_to_try : pc_splitter_samples_left(c->splitter);
    pc_status status = pc_splitter_cut(c->splitter, samples, &envelope.batch, err);
    if (status == PC_OK) status = pc_parcel_open(&piece, &envelope, err);
    if (status == PC_OK) status = try_piece(c, &piece, err);
    pc_parcel_free(&piece);
    pc_envelope_clear(&envelope);
    return status;
}

static pc_status cut_if_needed(cutting *c, pc_parcel *whole, pc_error *err) {
    const pc_batch *batch;
    size_t bytes = 0;
    PC_TRY(pc_parcel_batch(whole, &batch, err));
    uint64_t samples = pc_batch_sample_count(batch);
    if (samples <= c->limits.samples) PC_TRY(measure(c, whole, &bytes, err));
    if (samples <= c->limits.samples && bytes <= c->limits.bytes)
        return add_made(c->out, c->make, c->stage, whole, err);

    c->samples_to_try = samples_that_fit(c, samples, PC_MAX(bytes, 1));
    c->allowance_bytes = MOST_GROWTH * PC_MAX(bytes, pc_batch_bytes(batch)) + FREE_GROWTH_BYTES;
    PC_TRY(pc_splitter_start(batch, &c->splitter, err));
    while (pc_splitter_samples_left(c->splitter)) PC_TRY(cut_once(c, err));
    if (c->payloads_kept < count_original_payloads(batch)) {
        static pc_log_limit log;
        pc_log_limited(&log, PC_LOG_WARN, c->stage->id,
                       "A profile was cut to the size limit, and lost its original_payload");
    }
    return PC_OK;
}

static pc_status add_cut(pc_pieces *out, pc_prepare_fn *make, const pc_stage *stage, pc_parcel *parcel, pc_error *err) {
    pc_piece_limits limits = pc_delivery_limits(pc_stage_delivery(stage));
    bool has_limits = limits.samples < UINT64_MAX || limits.bytes < UINT64_MAX;
    if (stage->signal != PC_PROFILES || !has_limits) return add_made(out, make, stage, parcel, err);
    cutting c = {
        .stage = stage, .make = make, .limits = limits, .about = pc_envelope_like(&parcel->envelope), .out = out};
    pc_status status = cut_if_needed(&c, parcel, err);
    pc_splitter_free(&c.splitter);
    pc_envelope_clear(&c.about);
    return status;
}

/* Sorting, which comes before cutting. */

typedef struct {
    pc_pieces *out;
    pc_prepare_fn *make;
    const pc_stage *stage;
} labelling;

static bool is_sorted_for(const pc_stage *stage) {
    return stage->signal == PC_PROFILES && pc_stage_delivery(stage)->sorted_by.count;
}

static pc_status add_labelled(void *context, pc_blob *label, pc_parcel *bin, pc_error *err) {
    const labelling *l = context;
    pc_pieces cut = {0};
    pc_status status = add_cut(&cut, l->make, l->stage, bin, err);
    for (pc_piece *piece = cut.first; piece; piece = piece->next) {
        piece->envelope.label = pc_blob_retain(label);
        piece->bytes += label->bytes.size;
        append(l->out, piece);
    }
    return status;
}

static pc_status add_sorted(pc_pieces *out, pc_prepare_fn *make, const pc_stage *stage, pc_parcel *parcel,
                            pc_error *err) {
    if (!is_sorted_for(stage)) return add_cut(out, make, stage, parcel, err);
    return pc_parcel_sort(parcel, pc_stage_delivery(stage)->sorted_by, add_labelled, &(labelling){out, make, stage},
                          err);
}

pc_status pc_pieces_for_stage(const pc_stage *stage, pc_parcel *parcel, pc_pieces *out, pc_error *err) {
    return add_sorted(out, prepare, stage, parcel, err);
}

static pc_status hold(const pc_stage *stage, pc_parcel *parcel, pc_envelope *out, pc_error *err) {
    const pc_queue_config *queue = &pc_stage_delivery(stage)->sending_queue;
    PC_TRY(pc_parcel_hold(parcel, out, err));
    if (queue->sizer != PC_SIZE_IN_BYTES && queue->batch.sizer != PC_SIZE_IN_BYTES) return PC_OK;
    pc_blob_release(&out->payload.bytes);
    return pc_parcel_encode(parcel, (pc_form){.dialect = dialect_of(stage), .carries_json = true}, out, err);
}

/* What is to be decoded again is stored in the form that is cheapest to, and that loses nothing. */
static pc_status stow(const pc_stage *stage, pc_parcel *parcel, pc_envelope *out, pc_error *err) {
    pc_form form = stage->component->form ? stage->component->form(stage->config) : (pc_form){.carries_json = true};
    if (pc_stage_gathers(stage)) form.dialect = (pc_dialect){0};
    return pc_parcel_encode(parcel, form, out, err);
}

pc_status pc_pieces_for_queue(const pc_stage *stage, pc_parcel *parcel, pc_pieces *out, pc_error *err) {
    if (pc_stage_stores(stage)) return (pc_stage_gathers(stage) ? add_cut : add_sorted)(out, stow, stage, parcel, err);
    return pc_stage_gathers(stage) ? add_made(out, hold, stage, parcel, err)
                                   : pc_pieces_for_stage(stage, parcel, out, err);
}

bool pc_is_ready_for_stage(const pc_stage *stage, const pc_envelope *bytes) {
    if (!stage->component->form || pc_stage_gathers(stage)) return false;
    if (is_sorted_for(stage) && !bytes->label) return false; /* stored or inherited, perhaps under other settings */
    pc_form form = stage->component->form(stage->config);
    const pc_payload *payload = &bytes->payload;
    if (payload->compression != form.compression) return false;
    if (stage->signal != PC_PROFILES) return true;
    return payload->dialect.encoding == form.dialect.encoding &&
           payload->dialect.revision == pc_revision_or_current(form.dialect.revision) &&
           payload->plain_bytes <= pc_delivery_limits(pc_stage_delivery(stage)).bytes;
}
