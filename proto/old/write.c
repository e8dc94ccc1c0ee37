/* The request, down to its profiles. Neighbours that were columns of one profile become that again. */
#include "pprofile/keys.h"
#include "proto/old/old.h"
#include "proto/old/writer.h"

enum { MOST_COLUMNS = 32 }; /* each adds a value to every row */

typedef struct {
    pc_old_writer writer;
    pc_extras extras;
    pc_builder builder;
    pc_batch *compact;
    PC_TABLE(pc_retired) retired;
    pc_indices default_types; /* for each scope, a string, or 0 */
} writing;

static bool same_type(pc_quantity_type a, pc_quantity_type b) {
    return a.type == b.type && a.unit == b.unit;
}

static pc_str comments_of(const pc_old_writer *w, uint32_t profile) {
    pc_index_list comments = pc_extra_comments(w->extras, profile);
    return (pc_str){(const char *)comments.at, comments.count * sizeof *comments.at};
}

/* Ids may differ, since each profile of a later revision has its own. The first one stays. */
static bool can_join(const pc_old_writer *w, pc_span columns) {
    const pc_profile *first = &w->batch->profiles.at[columns.start], *next = first + columns.count;
    for (const pc_profile *each = first; each < next; each++)
        if (same_type(each->sample_type, next->sample_type)) return false;
    return first->time_ns == next->time_ns && first->duration_ns == next->duration_ns &&
           first->period == next->period && same_type(first->period_type, next->period_type) &&
           first->attributes.start == next->attributes.start && first->attributes.count == next->attributes.count &&
           first->dropped_attributes == next->dropped_attributes &&
           pc_str_equal(first->original_format, next->original_format) &&
           pc_str_equal(first->original_payload, next->original_payload) &&
           pc_str_equal(comments_of(w, columns.start), comments_of(w, pc_span_end(columns))) &&
           pc_old_have_same_events(w->batch, first, next);
}

static pc_span find_columns(const pc_old_writer *w, uint32_t first, uint32_t end) {
    pc_span columns = {first, 1};
    while (pc_span_end(columns) < end && columns.count < MOST_COLUMNS && can_join(w, columns)) columns.count++;
    return columns;
}

static void write_type(pc_old_writer *w, pc_buf *out, pc_old_field field, pc_quantity_type type, uint32_t temporality) {
    size_t start = pc_write_start(out, pc_old_wire(w, field));
    pc_old_write_number(w, out, OLD_TYPE_NAME, pc_old_string(w, type.type));
    pc_old_write_number(w, out, OLD_TYPE_UNIT, pc_old_string(w, type.unit));
    pc_old_write_number(w, out, OLD_TYPE_TEMPORALITY, temporality);
    pc_write_end(out, start);
}

static void write_comments(pc_old_writer *w, pc_buf *out, pc_index_list comments) {
    if (comments.count == 0) return;
    size_t start = pc_write_start(out, pc_old_wire(w, OLD_PROFILE_COMMENTS));
    PC_EACH (comment, comments) pc_write_item(out, pc_old_string(w, *comment));
    pc_write_end(out, start);
}

/* False where the profile cannot say it. 1.7 names a column by its index, so the first is the same as none. */
static bool write_default_type(pc_old_writer *w, pc_buf *out, pc_span columns, uint32_t type) {
    if (type == 0) return false;
    if (w->revision != PC_REVISION_1_7) {
        pc_old_write_number(w, out, OLD_PROFILE_DEFAULT_NAME, pc_old_string(w, type));
        return true;
    }
    for (uint32_t i = 0; i < columns.count; i++) {
        if (w->batch->profiles.at[columns.start + i].sample_type.type != type) continue;
        pc_old_write_number(w, out, OLD_PROFILE_DEFAULT_COLUMN, i);
        return i > 0;
    }
    return false;
}

static void write_body(pc_old_writer *w, pc_buf *out, pc_span columns) {
    const pc_profile *first = &w->batch->profiles.at[columns.start];
    for (uint32_t i = columns.start; i < pc_span_end(columns); i++)
        write_type(w, out, OLD_PROFILE_TYPES, w->batch->profiles.at[i].sample_type,
                   w->extras->of_profiles.at[i].temporality);
    pc_old_write_samples(w, out, columns);
    pc_old_write_number(w, out, OLD_PROFILE_TIME, first->time_ns);
    pc_old_write_number(w, out, OLD_PROFILE_DURATION, first->duration_ns);
    write_type(w, out, OLD_PROFILE_PERIOD_TYPE, first->period_type, 0);
    pc_old_write_number(w, out, OLD_PROFILE_PERIOD, (uint64_t)first->period);
    write_comments(w, out, pc_extra_comments(w->extras, columns.start));
}

static void write_head(pc_old_writer *w, pc_buf *out, const pc_profile *profile, pc_index_list attributes) {
    if (pc_old_wire(w, OLD_HEAD_PAIRS))
        PC_EACH (attribute, attributes)
            pc_encode_pair(out, pc_old_wire(w, OLD_HEAD_PAIRS), pc_attribute_key(w->batch, *attribute),
                           &w->batch->attributes.at[*attribute].value);
    if (!pc_is_all_zero(profile->id, sizeof profile->id))
        pc_write_bytes(out, pc_old_wire(w, OLD_HEAD_ID), (pc_str){(const char *)profile->id, sizeof profile->id});
    if (w->revision == PC_REVISION_1_3) {
        pc_write_fixed64(out, pc_old_wire(w, OLD_HEAD_START), profile->time_ns);
        pc_write_fixed64(out, pc_old_wire(w, OLD_HEAD_END), profile->time_ns + profile->duration_ns);
    }
    pc_old_write_number(w, out, OLD_HEAD_DROPPED, profile->dropped_attributes);
    pc_write_bytes(out, pc_old_wire(w, OLD_HEAD_ORIGINAL_FORMAT), profile->original_format);
    pc_write_bytes(out, pc_old_wire(w, OLD_HEAD_ORIGINAL_PAYLOAD), profile->original_payload);
}

/* Whether it says the default type. */
static bool write_profile(pc_old_writer *w, pc_buf *out, pc_span columns, uint32_t default_type) {
    bool has_tables = w->revision != PC_REVISION_1_7, has_container = w->revision == PC_REVISION_1_3;
    size_t start = pc_write_start(out, GROUP_MEMBERS);
    size_t contained = has_container ? pc_write_start(out, pc_old_wire(w, OLD_HEAD_PROFILE)) : 0;
    if (has_tables) pc_old_open_tables(w);
    bool says_default = write_default_type(w, out, columns, default_type);
    write_body(w, out, columns);
    const pc_profile *first = &w->batch->profiles.at[columns.start];
    pc_index_list attributes = pc_old_write_retired(w, out, PC_OLD_PROFILE, first->attributes);
    if (pc_old_wire(w, OLD_HEAD_ATTRIBUTES)) pc_old_write_attributes(w, out, OLD_HEAD_ATTRIBUTES, attributes);
    if (has_tables) pc_old_close_tables(w, out);
    if (has_container) pc_write_end(out, contained);
    write_head(w, out, first, attributes);
    pc_write_end(out, start);
    return says_default;
}

static const pc_value *default_type_of(const pc_scope *scope) {
    const pc_value *type = pc_pairs_find(scope->attributes, PC_STR(PC_KEY_DEFAULT_SAMPLE_TYPE));
    return type && type->type == PC_VALUE_STRING ? type : NULL;
}

/* The scope comes last, as it keeps the default type unless all its profiles say it. */
static void write_scope(void *context, pc_buf *out, const pc_scope *scope, pc_span profiles) {
    writing *g = context;
    pc_old_writer *w = &g->writer;
    uint32_t default_type = g->default_types.at[scope - w->batch->scopes.at];
    bool all_say_default = profiles.count > 0;
    for (uint32_t next = profiles.start; next < pc_span_end(profiles) && pc_encoding_can_go_on(out);) {
        pc_span columns = find_columns(w, next, pc_span_end(profiles));
        all_say_default &= write_profile(w, out, columns, default_type);
        next = pc_span_end(columns);
    }
    pc_encode_scope(out, scope, all_say_default ? default_type_of(scope) : NULL);
}

/* Adds to the strings the texts that are values of attributes in the model, and indices here. */
static pc_status prepare(writing *g, const pc_batch *batch, pc_error *err) {
    PC_TRY(pc_extras_detach(&g->extras, batch, &g->compact, err));
    PC_TRY(pc_builder_start_edit(&g->builder, g->compact, err));
    for (uint32_t i = 0; i < g->compact->attributes.count; i++)
        pc_builder_check(&g->builder, PC_TABLE_PUSH(&g->retired, pc_retired_of(&g->builder, g->compact, i)));
    PC_EACH (scope, g->compact->scopes) {
        const pc_value *type = default_type_of(scope);
        pc_builder_check(&g->builder,
                         PC_TABLE_PUSH(&g->default_types, type ? pc_intern_string(&g->builder, type->text) : 0));
    }
    return pc_builder_status(&g->builder, err);
}

static pc_status write_request(writing *g, pc_revision revision, pc_buf *out, pc_error *err) {
    pc_old_writer *w = &g->writer;
    *w = (pc_old_writer){
        .revision = revision, .batch = g->builder.batch, .extras = &g->extras, .retired = g->retired.at};
    if (!pc_old_writer_start(w)) return pc_fail_nomem(err);
    if (revision == PC_REVISION_1_7) pc_old_open_tables(w);
    pc_encode_groups(out, w->batch, write_scope, g);
    if (revision == PC_REVISION_1_7) {
        size_t start = pc_write_start(out, DATA_DICTIONARY);
        pc_old_close_tables(w, out);
        pc_write_end(out, start);
    }
    return pc_encoding_status(out, err);
}

pc_status pc_encode_old(const pc_batch *batch, pc_revision revision, pc_buf *out, pc_error *err) {
    writing g = {0};
    pc_status status = prepare(&g, batch, err);
    if (status == PC_OK) status = write_request(&g, revision, out, err);
    pc_old_writer_free(&g.writer);
    pc_extras_free(&g.extras);
    pc_builder_free(&g.builder);
    pc_batch_release(&g.compact);
    PC_TABLE_RELEASE(&g.retired);
    PC_TABLE_RELEASE(&g.default_types);
    return status;
}
