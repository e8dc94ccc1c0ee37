/* Reads the resources of a relayed request, and writes it again around edited ones. */
#include "proto/relay.h"

#include "pprofile/builder.h"
#include "pprofile/entities.h"
#include "proto/decoder.h"
#include "proto/encoder.h"
#include "proto/relay_json.h"

static pc_status decode_resources(pc_decoder *d, pc_str request, pc_error *err) {
    pc_reader in = pc_reader_of(request, &d->fault), group;
    for (size_t i = 0; pc_read_next_body(&in, BYTES(DATA_RESOURCES), &group); i++) {
        pc_resource resource = pc_decode_resource(d, pc_decode_gather(d, group, GROUP_HEAD));
        if (pc_decoder_allow_empties(d, !pc_reader_has_more(&group), sizeof resource))
            pc_decoder_allocated(d, PC_TABLE_PUSH(&d->batch->resources, resource));
        if (PC_FAULT_AT(d, "resource %zu", i)) break;
    }
    PC_TRY(d->fault.status);
    pc_builder builder;
    pc_status status = pc_builder_start_in_place(&builder, d->batch, err); /* for the rows 0 */
    pc_builder_free(&builder);
    return status;
}

static pc_status read_protobuf(pc_blob *request, pc_batch **out, pc_error *err) {
    pc_decoder d;
    PC_TRY(pc_decoder_start(&d, request, PC_CURRENT_REVISION, PC_RELAY_MAX_DEPTH, err));
    pc_status status = decode_resources(&d, request->bytes, err);
    if (status == PC_OK) *out = pc_batch_retain(d.batch);
    pc_decoder_free(&d);
    return status;
}

pc_status pc_relay_read_resources(pc_signal signal, pc_encoding encoding, pc_blob *request, pc_batch **out,
                                  pc_error *err) {
    if (encoding == PC_PROTOBUF) return read_protobuf(request, out, err);
    pc_buf bytes = {0};
    pc_status status = pc_relay_resources_from_json(signal, request->bytes, &bytes, err);
    pc_blob *transcoded = pc_blob_take(&bytes);
    if (status == PC_OK) status = transcoded ? read_protobuf(transcoded, out, err) : pc_fail_nomem(err);
    pc_blob_release(&transcoded);
    return status;
}

typedef struct {
    uint64_t tag;
    pc_str whole, content; /* the second is empty unless it has a length */
} field;

typedef struct {
    pc_buf *out;
    pc_fault fault;

    /* Of the resource in hand. */
    pc_buf joined;               /* its parts, which protobuf reads as one message */
    PC_TABLE(pc_str) attributes; /* the field of each original one */
    pc_index by_content;         /* finds those */
    pc_lost_keys lost;
} rewriting;

static bool next_field(rewriting *r, pc_str *rest, field *out) {
    if (rest->size == 0 || r->fault.status != PC_OK) return false;
    pc_reader in = pc_reader_of(*rest, &r->fault);
    *out = (field){.tag = pc_read_varint(&in)};
    pc_reader after_tag = in;
    pc_read_unknown(&in, out->tag, 0);
    if ((out->tag & 7) == WIRE_BYTES) out->content = pc_read_str(&after_tag);
    out->whole = (pc_str){rest->at, rest->size - pc_reader_size(&in)};
    *rest = pc_str_after(*rest, out->whole.size);
    return true;
}

static uint64_t hash_of(const pc_pair *pair) {
    return pc_value_hash(pc_hash(0, pair->key.at, pair->key.size), &pair->value);
}

/* The bytes that an attribute came as, or none if it is new. */
static pc_str find_original(const rewriting *r, pc_pairs originals, const pc_pair *wanted) {
    for (pc_probe probe = pc_index_probe(&r->by_content, hash_of(wanted)); pc_probe_next(&probe);) {
        const pc_pair *pair = &originals.at[probe.row];
        if (pc_str_equal(pair->key, wanted->key) && pc_value_equal(&pair->value, &wanted->value))
            return r->attributes.at[probe.row];
    }
    return (pc_str){0};
}

static bool index_originals(rewriting *r, pc_pairs originals) {
    r->attributes.count = 0;
    pc_index_free(&r->by_content);
    pc_str rest = pc_buf_str(&r->joined);
    for (field each; next_field(r, &rest, &each);) {
        if (each.tag != BYTES(RESOURCE_ATTRIBUTES)) continue;
        uint32_t row = r->attributes.count;
        bool is_repeat = find_original(r, originals, &originals.at[row]).size;
        if (!PC_TABLE_PUSH(&r->attributes, each.whole)) return false;
        if (!is_repeat && !pc_index_add(&r->by_content, hash_of(&originals.at[row]), row)) return false;
    }
    return true;
}

static bool names_lost_key(rewriting *r, pc_str entity, unsigned list) {
    for (field each; next_field(r, &entity, &each);)
        if (each.tag == BYTES(list) && pc_lost_keys_include(&r->lost, each.content)) return true;
    return false;
}

static void write_entity(rewriting *r, field entity) {
    if (names_lost_key(r, entity.content, ENTITY_ID_KEYS)) return;
    size_t start = pc_write_start(r->out, RESOURCE_ENTITIES);
    for (field each; next_field(r, &entity.content, &each);)
        if (!names_lost_key(r, each.whole, ENTITY_DESCRIPTION_KEYS)) pc_buf_add(r->out, each.whole);
    pc_write_end(r->out, start);
}

static void write_resource(rewriting *r, pc_str group, pc_pairs originals, pc_pairs edited) {
    r->joined.size = 0;
    for (field each; next_field(r, &group, &each);)
        if (each.tag == BYTES(GROUP_HEAD)) pc_buf_add(&r->joined, each.content);
    r->out->failed |=
        r->joined.failed || !index_originals(r, originals) || !pc_lost_keys_find(&r->lost, originals, edited);
    if (r->out->failed) return;

    size_t start = pc_write_start(r->out, GROUP_HEAD);
    PC_EACH (pair, edited) {
        pc_str original = find_original(r, originals, pair);
        if (original.size)
            pc_buf_add(r->out, original);
        else
            pc_encode_pair(r->out, RESOURCE_ATTRIBUTES, pair->key, &pair->value);
    }
    pc_str rest = pc_buf_str(&r->joined);
    for (field each; next_field(r, &rest, &each);) {
        if (each.tag == BYTES(RESOURCE_ENTITIES))
            write_entity(r, each);
        else if (each.tag != BYTES(RESOURCE_ATTRIBUTES))
            pc_buf_add(r->out, each.whole);
    }
    pc_write_end(r->out, start);
}

/* The resource comes first and in one part, wherever it was. */
static void write_group(rewriting *r, field group, pc_pairs originals, pc_pairs edited) {
    if (originals.at == edited.at && originals.count == edited.count) {
        pc_buf_add(r->out, group.whole);
        return;
    }
    size_t start = pc_write_start(r->out, DATA_RESOURCES);
    write_resource(r, group.content, originals, edited);
    for (field each; next_field(r, &group.content, &each);)
        if (each.tag != BYTES(GROUP_HEAD)) pc_buf_add(r->out, each.whole);
    pc_write_end(r->out, start);
}

pc_status pc_relay_write_resources(pc_str request, const pc_batch *original, const pc_batch *edited, pc_buf *out,
                                   pc_error *err) {
    rewriting r = {.out = out, .fault.err = err};
    const pc_resource *before = original->resources.at, *after = edited->resources.at;
    for (field each; pc_encoding_can_go_on(out) && next_field(&r, &request, &each);) {
        if (each.tag == BYTES(DATA_RESOURCES))
            write_group(&r, each, before++->attributes, after++->attributes);
        else
            pc_buf_add(out, each.whole);
    }
    pc_lost_keys_free(&r.lost);
    pc_index_free(&r.by_content);
    PC_TABLE_RELEASE(&r.attributes);
    pc_buf_free(&r.joined);
    return r.fault.status == PC_OK ? pc_encoding_status(out, err) : r.fault.status;
}
