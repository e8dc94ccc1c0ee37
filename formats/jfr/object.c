#include "formats/jfr/object.h"

#include "base/number.h"

enum { NS_PER_SECOND = 1000000000 };

static void walk(pc_jfr_chunk *chunk, pc_jfr_cursor *in, const pc_jfr_type *type, int depth, pc_jfr_object *out);

static void walk_fields(pc_jfr_chunk *chunk, pc_jfr_cursor *in, pc_span fields, int depth, pc_jfr_object *out) {
    if (depth > PC_JFR_MAX_DEPTH) pc_jfr_fault(in, "a value nests too deeply, as when a type contains itself");
    for (uint32_t i = fields.start; i < pc_span_end(fields) && pc_jfr_spend(in, 1); i++) {
        const pc_jfr_field *field = &chunk->schema.fields.at[i];
        if (out && !out->as[field->role].field) out->as[field->role] = (pc_jfr_value){field, in->at};
        size_t count = field->is_array ? pc_jfr_read_count(in) : 1;
        if (field->is_array) pc_jfr_spend(in, count);
        while (count-- && pc_jfr_ok(in)) {
            if (field->is_pooled)
                pc_jfr_read_varint(in);
            else
                walk(chunk, in, field->type, depth + 1, NULL);
        }
    }
}

/* Moves past a value, and notes in `out`, unless that is NULL, where its fields are. */
static void walk(pc_jfr_chunk *chunk, pc_jfr_cursor *in, const pc_jfr_type *type, int depth, pc_jfr_object *out) {
    switch (type->encoding) {
    case PC_JFR_AS_FIELDS: walk_fields(chunk, in, type->fields, depth, out); break;
    case PC_JFR_AS_BOOLEAN:
    case PC_JFR_AS_BYTE: pc_jfr_read_byte(in); break;
    case PC_JFR_AS_FLOAT: pc_jfr_read_bytes(in, 4); break;
    case PC_JFR_AS_DOUBLE: pc_jfr_read_bytes(in, 8); break;
    case PC_JFR_AS_STRING: pc_jfr_read_string(in, NULL); break;
    default: pc_jfr_read_varint(in);
    }
}

void pc_jfr_skip(pc_jfr_chunk *chunk, pc_jfr_cursor *in, const pc_jfr_type *type) {
    walk(chunk, in, type, 0, NULL);
}

void pc_jfr_read_object(pc_jfr_chunk *chunk, pc_jfr_cursor *in, const pc_jfr_type *type, pc_jfr_object *out) {
    *out = (pc_jfr_object){0};
    if (type) walk(chunk, in, type, 0, out);
}

static uint32_t read_reference(pc_jfr_chunk *chunk, pc_jfr_cursor *in, const pc_jfr_type *type) {
    return pc_jfr_find_constant(chunk, type, pc_jfr_read_varint(in));
}

uint32_t pc_jfr_constant_of(pc_jfr_chunk *chunk, pc_jfr_value value) {
    if (!value.field || !value.field->is_pooled || value.field->is_array) return 0;
    pc_jfr_cursor in = pc_jfr_cursor_at(chunk, value.at);
    return read_reference(chunk, &in, value.field->type);
}

static pc_jfr_place place_of(pc_jfr_chunk *chunk, pc_jfr_value value) {
    if (value.field && !value.field->is_pooled && !value.field->is_array)
        return (pc_jfr_place){value.field->type, value.at};
    return chunk->constants.at[pc_jfr_constant_of(chunk, value)].place;
}

static void read_object_at(pc_jfr_chunk *chunk, pc_jfr_place place, pc_jfr_object *out) {
    pc_jfr_cursor in = pc_jfr_cursor_at(chunk, place.at);
    pc_jfr_read_object(chunk, &in, place.type, out);
}

void pc_jfr_follow(pc_jfr_chunk *chunk, pc_jfr_value value, pc_jfr_object *out) {
    read_object_at(chunk, place_of(chunk, value), out);
}

int64_t pc_jfr_integer(pc_jfr_chunk *chunk, pc_jfr_value value) {
    pc_jfr_place place = place_of(chunk, value);
    pc_jfr_cursor in = pc_jfr_cursor_at(chunk, place.at);
    switch (place.type ? place.type->encoding : PC_JFR_AS_FIELDS) {
    case PC_JFR_AS_BOOLEAN:
    case PC_JFR_AS_BYTE: return pc_jfr_read_byte(&in);
    case PC_JFR_AS_SHORT: return (int16_t)pc_jfr_read_varint(&in);
    case PC_JFR_AS_INT: return (int32_t)pc_jfr_read_varint(&in);
    case PC_JFR_AS_LONG: return (int64_t)pc_jfr_read_varint(&in);
    default: return 0;
    }
}

static int64_t ticks_to_ns(const pc_jfr_chunk *chunk, int64_t ticks) {
    pc_int128 ns = (pc_int128)ticks * NS_PER_SECOND / chunk->header.ticks_per_second;
    return (int64_t)PC_MAX(PC_MIN(ns, INT64_MAX), INT64_MIN);
}

int64_t pc_jfr_span_ns(pc_jfr_chunk *chunk, pc_jfr_value value) {
    int64_t span = pc_jfr_integer(chunk, value), unit_ns = value.field ? value.field->unit_ns : 0;
    return unit_ns ? pc_multiply_saturating(span, unit_ns) : ticks_to_ns(chunk, span);
}

uint64_t pc_jfr_time_ns(pc_jfr_chunk *chunk, pc_jfr_value value) {
    int64_t ticks = (int64_t)((uint64_t)pc_jfr_integer(chunk, value) - chunk->header.start_ticks);
    pc_int128 ns = (pc_int128)chunk->header.start_ns + ticks_to_ns(chunk, ticks);
    return (uint64_t)PC_MAX(PC_MIN(ns, UINT64_MAX), 0);
}

pc_str pc_jfr_text_at(pc_jfr_chunk *chunk, pc_jfr_place place, pc_buf *scratch) {
    enum { MOST_STEPS = 4 }; /* a symbol can lead to a pooled string; a longer way is a circle */
    scratch->size = 0;
    for (int steps = 0; place.type && steps < MOST_STEPS && !chunk->guard.fault; steps++) {
        pc_jfr_cursor in = pc_jfr_cursor_at(chunk, place.at), reference = in;
        if (place.type->encoding == PC_JFR_AS_FIELDS && place.type->fields.count) {
            place = place_of(chunk, (pc_jfr_value){&chunk->schema.fields.at[place.type->fields.start], place.at});
        } else if (place.type->encoding != PC_JFR_AS_STRING) {
            break;
        } else if (pc_jfr_read_byte(&reference) == PC_JFR_POOLED_TAG) {
            place = chunk->constants.at[read_reference(chunk, &reference, place.type)].place;
        } else {
            pc_jfr_read_string(&in, scratch);
            break;
        }
    }
    return scratch->failed ? (pc_str){0} : pc_buf_str(scratch);
}

pc_str pc_jfr_text(pc_jfr_chunk *chunk, pc_jfr_value value, pc_buf *scratch) {
    return pc_jfr_text_at(chunk, place_of(chunk, value), scratch);
}

pc_jfr_items pc_jfr_items_of(pc_jfr_chunk *chunk, pc_jfr_value array) {
    pc_jfr_items items = {chunk, array.field, pc_jfr_cursor_at(chunk, array.at), 0};
    if (array.field && array.field->is_array) items.left = pc_jfr_read_count(&items.rest);
    return items;
}

bool pc_jfr_items_next(pc_jfr_items *items, pc_jfr_object *out) {
    if (items->left == 0) return false;
    items->left--;
    pc_jfr_chunk *chunk = items->chunk;
    const char *start = items->rest.at;
    if (items->field->is_pooled)
        read_object_at(chunk, chunk->constants.at[read_reference(chunk, &items->rest, items->field->type)].place, out);
    else
        pc_jfr_read_object(chunk, &items->rest, items->field->type, out);
    if (items->rest.at == start) pc_jfr_fault(&items->rest, "the items of an array take no bytes");
    return pc_jfr_ok(&items->rest);
}
