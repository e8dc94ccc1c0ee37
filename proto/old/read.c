/* The request, down to its profiles. Each becomes one profile of the model for each of its sample types. */
#include "base/memory.h"
#include "pprofile/keys.h"
#include "proto/old/old.h"
#include "proto/old/reader.h"

typedef struct {
    pc_quantity_type type;
    uint32_t temporality;
} column;

typedef struct {
    pc_old_reader reader;
    const ProtobufCMessageDescriptor *profile_schema;
    PC_TABLE(column) columns; /* of the profile being read */

    /* The scope being read, which is the batch's last. */
    pc_scope scope_as_sent;
    uint32_t scope_count, default_type;
} reading;

static const ProtobufCMessageDescriptor *schema_of(const ProtobufCMessageDescriptor *parent, unsigned field) {
    return protobuf_c_message_descriptor_get_field(parent, field)->descriptor;
}

/* Alone among names, a type that has a unit may be string 0: async-profiler 4.1 puts it there. */
static column read_type(pc_old_reader *r, const pc_message *message) {
    column read = {.temporality = (uint32_t)pc_message_number(message, OLD_TYPE_TEMPORALITY)};
    read.type.type = pc_old_name(r, message, OLD_TYPE_NAME);
    read.type.unit = pc_old_name(r, message, OLD_TYPE_UNIT);
    if (read.type.unit && pc_message_number(message, OLD_TYPE_NAME) == 0) {
        pc_decoder_note_reference(r->decoder, r->tables.texts.at[0]);
        read.type.type = pc_intern_string(&r->builder, r->tables.texts.at[0]);
    }
    return read;
}

/* A profile that names no sample type has one without a name, as in later revisions. */
static void read_columns(reading *g, const pc_message *profile) {
    pc_old_reader *r = &g->reader;
    g->columns.count = 0;
    pc_message type;
    for (pc_entries all = pc_entries_of(profile, OLD_PROFILE_TYPES); pc_next_message(&all, &type);)
        if (pc_old_unfold(r, sizeof(pc_profile))) pc_old_check(r, PC_TABLE_PUSH(&g->columns, read_type(r, &type)));
    if (g->columns.count == 0) pc_old_check(r, PC_TABLE_PUSH(&g->columns, (column){0}));
}

static uint32_t read_default_type(reading *g, const pc_message *profile) {
    uint64_t index = pc_message_number(profile, OLD_PROFILE_DEFAULT_COLUMN);
    if (index == 0) return pc_old_name(&g->reader, profile, OLD_PROFILE_DEFAULT_NAME);
    return g->columns.at[pc_message_check_index(profile, OLD_PROFILE_DEFAULT_COLUMN, index, g->columns.count)]
        .type.type;
}

static pc_scope with_default_type(pc_old_reader *r, pc_scope scope, uint32_t type) {
    pc_batch *batch = r->builder.batch;
    pc_pair *pairs = PC_ARENA_NEW(&batch->store->arena, pc_pair, scope.attributes.count + 1);
    if (!pc_old_check(r, pairs != NULL)) return scope;
    uint32_t count = 0;
    PC_EACH (pair, scope.attributes)
        if (!pc_str_equal(pair->key, PC_STR(PC_KEY_DEFAULT_SAMPLE_TYPE))) pairs[count++] = *pair;
    pairs[count++] = (pc_pair){PC_STR(PC_KEY_DEFAULT_SAMPLE_TYPE), pc_string_value(batch->strings.at[type])};
    scope.attributes = (pc_pairs){pairs, count};
    return scope;
}

/* The default type is now said by the scope, so profiles that differ in it need scopes of their own. */
static void enter_scope(reading *g, uint32_t default_type) {
    pc_old_reader *r = &g->reader;
    pc_batch *batch = r->builder.batch;
    bool is_first = g->scope_count != batch->scopes.count;
    if (is_first) {
        g->scope_as_sent = batch->scopes.at[batch->scopes.count - 1];
        g->default_type = 0;
    }
    size_t bytes = r->decoder->scope_bytes + g->scope_as_sent.attributes.count * sizeof(pc_pair);
    if (default_type != g->default_type && pc_old_unfold(r, bytes)) {
        pc_scope scope = default_type ? with_default_type(r, g->scope_as_sent, default_type) : g->scope_as_sent;
        if (is_first)
            batch->scopes.writable[batch->scopes.count - 1] = scope;
        else
            pc_builder_add_scope(&r->builder, scope);
    }
    g->default_type = default_type;
    g->scope_count = batch->scopes.count;
}

static void add_comments(pc_old_reader *r, const pc_message *profile) {
    pc_indices comments = {0};
    pc_old_look_up_all(r, profile, OLD_PROFILE_COMMENTS, r->tables.strings, &comments);
    PC_EACH (comment, comments) pc_decoder_note_reference(r->decoder, r->builder.batch->strings.at[*comment]);
    if (comments.count && pc_old_is_well(r))
        pc_old_add_attribute(r, pc_intern_comments(&r->builder, PC_ALL_ROWS(pc_index_list, comments)));
    PC_TABLE_RELEASE(&comments);
}

static pc_span read_attributes(pc_old_reader *r, const pc_message *head, const pc_message *profile) {
    pc_reader body;
    for (pc_entries all = pc_entries_of(head, OLD_HEAD_PAIRS); pc_next_body(&all, &body);) {
        pc_pair pair = pc_decode_pair(r->decoder, body, 0);
        if (pc_old_is_well(r)) pc_old_add_attribute(r, pc_intern_pair(&r->builder, pair));
    }
    pc_old_look_up_all(r, head, OLD_HEAD_ATTRIBUTES, r->tables.attributes, &r->attributes);
    pc_old_add_retired(r, profile, PC_OLD_PROFILE);
    add_comments(r, profile);
    return pc_old_take_attributes(r);
}

/* 1.3 has the time twice. The container's counts where the profile has none. */
static void read_times(const pc_message *head, const pc_message *profile, pc_profile *out) {
    uint64_t start = pc_message_number(head, OLD_HEAD_START), end = pc_message_number(head, OLD_HEAD_END);
    out->time_ns = pc_message_number(profile, OLD_PROFILE_TIME);
    out->duration_ns = pc_message_number(profile, OLD_PROFILE_DURATION);
    if (out->time_ns == 0) out->time_ns = start;
    if (out->duration_ns == 0 && end > start) out->duration_ns = end - start;
}

/* Early agents sent a short word as the id. It is filled up with zeros. */
static void read_id(pc_decoder *d, pc_str id, pc_profile *out) {
    if (d->revision == PC_REVISION_1_3 && id.size && id.size < sizeof out->id) {
        memcpy(out->id, id.at, id.size);
        d->batch->edited = true;
    } else {
        pc_decode_id(d, id, out->id, sizeof out->id, "profile_id");
    }
}

/* All that the columns share. */
static pc_profile read_head(pc_old_reader *r, const pc_message *head, const pc_message *profile) {
    pc_profile out = {.period = (int64_t)pc_message_number(profile, OLD_PROFILE_PERIOD),
                      .dropped_attributes = (uint32_t)pc_message_number(head, OLD_HEAD_DROPPED),
                      .original_format = pc_decode_text(r->decoder, pc_message_bytes(head, OLD_HEAD_ORIGINAL_FORMAT)),
                      .original_payload = pc_message_bytes(head, OLD_HEAD_ORIGINAL_PAYLOAD)};
    read_id(r->decoder, pc_message_bytes(head, OLD_HEAD_ID), &out);
    read_times(head, profile, &out);
    pc_message period_type;
    pc_message_open_field(&period_type, profile, OLD_PROFILE_PERIOD_TYPE);
    out.period_type = read_type(r, &period_type).type;
    out.attributes = read_attributes(r, head, profile);
    return out;
}

static void add_column(reading *g, pc_profile profile, uint32_t index) {
    pc_old_reader *r = &g->reader;
    column added = g->columns.at[index];
    pc_index_list shared = pc_attributes_in(r->builder.batch, profile.attributes);
    if (!pc_old_unfold(r,
                       shared.count * sizeof(uint32_t) + profile.original_format.size + profile.original_payload.size))
        return;
    if (added.temporality && pc_old_check(r, PC_TABLE_APPEND(&r->attributes, shared.at, shared.count))) {
        pc_old_add_attribute(r,
                             pc_intern_retired(&r->builder, (pc_retired){PC_RETIRED_TEMPORALITY, added.temporality}));
        profile.attributes = pc_old_take_attributes(r);
    }
    profile.sample_type = added.type;
    profile.samples = pc_old_column(r, index, g->columns.count);
    pc_builder_add_profile(&r->builder, profile);
}

static void read_profile(reading *g, const pc_message *head, const pc_message *profile) {
    pc_old_reader *r = &g->reader;
    read_columns(g, profile);
    pc_profile shared = read_head(r, head, profile);
    if (!pc_old_is_well(r)) return;
    enter_scope(g, read_default_type(g, profile));
    pc_old_read_samples(r, profile, g->columns.count);
    if (r->rows.count == 0) pc_decoder_allow_empties(r->decoder, g->columns.count - 1, sizeof shared);
    for (uint32_t i = 0; i < g->columns.count && pc_old_is_well(r); i++) add_column(g, shared, i);
}

static void read_profile_with_tables(reading *g, const pc_message *head, const pc_message *profile) {
    pc_old_reader *r = &g->reader;
    pc_str_list no_strings = r->decoder->strings;
    pc_old_read_tables(r, profile);
    read_profile(g, head, profile);
    pc_old_free_tables(&r->tables);
    r->decoder->strings = no_strings;
}

/* Each of 1.4 and 1.5 would skip the other's profile attributes as unknown. */
static void refuse_attributes_of_twin(pc_decoder *d, pc_reader in) {
    pc_revision twin = d->revision == PC_REVISION_1_4 ? PC_REVISION_1_5 : PC_REVISION_1_4;
    unsigned theirs = pc_old_number_of(twin, twin == PC_REVISION_1_4 ? OLD_HEAD_PAIRS : OLD_HEAD_ATTRIBUTES);
    while (pc_reader_has_more(&in)) {
        uint64_t tag = pc_read_varint(&in);
        if (tag >> 3 == theirs) PC_READER_FAIL(&in, "field %u is one of revision %s", theirs, pc_revision_names[twin]);
        pc_read_unknown(&in, tag, 0);
    }
}

static void decode_profile(void *context, pc_decoder *d, pc_reader in) {
    reading *g = context;
    pc_message head, contained;
    if (d->revision == PC_REVISION_1_4 || d->revision == PC_REVISION_1_5) refuse_attributes_of_twin(d, in);
    pc_message_open(&head, d, g->profile_schema, in);
    if (d->revision == PC_REVISION_1_3) pc_message_open_field(&contained, &head, OLD_HEAD_PROFILE);
    if (d->revision == PC_REVISION_1_7)
        read_profile(g, &head, &head);
    else
        read_profile_with_tables(g, &head, d->revision == PC_REVISION_1_3 ? &contained : &head);
    pc_old_is_well(&g->reader);
}

static pc_status read_dictionary(pc_old_reader *r, pc_reader request) {
    pc_decoder *d = r->decoder;
    pc_reader in = pc_decode_gather(d, request, DATA_DICTIONARY);
    PC_TRY(d->fault.status);
    bool is_there = pc_reader_has_more(&in);
    if (d->revision != PC_REVISION_1_7)
        return is_there ? pc_fail(d->fault.err, PC_INVALID, "has a dictionary, which came only with 1.7") : PC_OK;
    if (d->is_guess && !is_there) return pc_fail(d->fault.err, PC_INVALID, "has no dictionary");
    pc_message dictionary;
    pc_message_open(&dictionary, d, schema_of(pc_revision_schema(d->revision), DATA_DICTIONARY), in);
    pc_old_read_tables(r, &dictionary);
    return pc_old_is_well(r) ? PC_OK : pc_wrap(d->fault.err, d->fault.status, "dictionary");
}

static pc_status read_request(reading *g, pc_reader request) {
    pc_decoder *d = g->reader.decoder;
    PC_TRY(pc_builder_start_in_place(&g->reader.builder, d->batch, d->fault.err));
    PC_TRY(read_dictionary(&g->reader, request));
    pc_decode_groups(d, request, decode_profile, g);
    d->findings.can_pass_on = !d->batch->edited;
    d->batch->edited =
        true; /* strings that became attributes are orphans, and paired values are samples of their own */
    return d->fault.status;
}

pc_status pc_decode_old(pc_decoder *d, pc_reader request) {
    const ProtobufCMessageDescriptor *resource = schema_of(pc_revision_schema(d->revision), DATA_RESOURCES);
    reading g = {.reader = {.decoder = d, .bytes_to_unfold = 32 * (PC_MIB + pc_reader_size(&request))},
                 .profile_schema = schema_of(schema_of(resource, GROUP_MEMBERS), GROUP_MEMBERS)};
    pc_status status = read_request(&g, request);
    pc_old_reader *r = &g.reader;
    pc_builder_free(&r->builder);
    pc_old_free_tables(&r->tables);
    PC_TABLE_RELEASE(&r->attributes);
    PC_TABLE_RELEASE(&r->lines);
    PC_TABLE_RELEASE(&r->rows);
    PC_TABLE_RELEASE(&r->values);
    PC_TABLE_RELEASE(&r->key_users);
    PC_TABLE_RELEASE(&g.columns);
    return status;
}
