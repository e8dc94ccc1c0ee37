#include "proto/old/message.h"

#include "proto/fit.h"

/* As protobuf reads a number of that type. */
static uint64_t narrowed(const ProtobufCFieldDescriptor *schema, uint64_t number) {
    switch (schema->type) {
    case PROTOBUF_C_TYPE_INT32:
    case PROTOBUF_C_TYPE_ENUM: return (uint64_t)(int64_t)(int32_t)number;
    case PROTOBUF_C_TYPE_UINT32: return (uint32_t)number;
    case PROTOBUF_C_TYPE_BOOL: return number != 0;
    default: return number;
    }
}

static void note(pc_decoder *d, pc_occurrences *field, pc_reader *in, uint64_t tag) {
    const ProtobufCFieldDescriptor *schema = field->schema;
    if (!pc_wire_type_fits(schema, tag & 7)) {
        PC_READER_FAIL(in, "%s has the wrong wire type, %u", schema->name, (unsigned)tag & 7);
        return;
    }
    switch (tag & 7) {
    case WIRE_BYTES: field->last = pc_read_str(in).size; break;
    case WIRE_FIXED64: field->last = pc_read_fixed64(in); break;
    default: field->last = narrowed(schema, pc_read_varint(in));
    }
    field->end = in->at;
    field->count++;
    if (schema->label == PROTOBUF_C_LABEL_REPEATED) {
        bool has_rows = schema->type == PROTOBUF_C_TYPE_MESSAGE || schema->type == PROTOBUF_C_TYPE_BYTES;
        if (has_rows && field->last == 0 && field->count > 1) /* the first may stand for none */
            pc_decoder_allow_empties(d, 1, sizeof(pc_line));
    } else if (field->count > 1) {
        d->batch->edited = true; /* what is overruled goes unchecked, so must go */
        pc_decoder_allow_parts(d, field->count, schema->id);
    }
}

void pc_message_open(pc_message *message, pc_decoder *d, const ProtobufCMessageDescriptor *type, pc_reader in) {
    message->decoder = d;
    memset(message->fields, 0, (type->fields[type->n_fields - 1].id + 1) * sizeof *message->fields);
    while (pc_reader_has_more(&in) && d->fault.status == PC_OK) {
        const uint8_t *start = in.at;
        uint64_t tag = pc_read_varint(&in), number = tag >> 3;
        const ProtobufCFieldDescriptor *schema =
            number <= PC_OLD_HIGHEST_NUMBER ? protobuf_c_message_descriptor_get_field(type, (unsigned)number) : NULL;
        if (!schema) {
            pc_read_unknown(&in, tag, 0);
            continue;
        }
        pc_occurrences *field = &message->fields[number];
        if (!field->schema) *field = (pc_occurrences){schema, start, start, 0, 0};
        note(d, field, &in, tag);
    }
}

static pc_reader reader_of(const pc_message *message, const pc_occurrences *field) {
    return (pc_reader){field->first, field->end, &message->decoder->fault};
}

void pc_message_open_field(pc_message *message, const pc_message *parent, pc_old_field field) {
    pc_decoder *d = parent->decoder;
    const pc_occurrences *found = pc_message_field(parent, field);
    if (found->count && d->fault.status == PC_OK)
        pc_message_open(message, d, found->schema->descriptor,
                        pc_decode_gather(d, reader_of(parent, found), found->schema->id));
    else
        *message = (pc_message){.decoder = d};
}

pc_str pc_message_bytes(const pc_message *message, pc_old_field field) {
    const pc_occurrences *found = pc_message_field(message, field);
    return found->last ? (pc_str){(const char *)found->end - found->last, found->last} : PC_STR("");
}

uint32_t pc_message_check_index(const pc_message *message, pc_old_field field, uint64_t index, uint32_t rows) {
    if (index < rows || index == 0) return (uint32_t)index;
    pc_fault_set(&message->decoder->fault, PC_INVALID, "%s %lld is outside a table of %u",
                 pc_message_field(message, field)->schema->name, (long long)index, rows);
    return 0;
}

pc_entries pc_entries_of(const pc_message *message, pc_old_field field) {
    const pc_occurrences *found = pc_message_field(message, field);
    if (!found->count) return (pc_entries){.decoder = message->decoder};
    return (pc_entries){message->decoder, found->schema, .rest = reader_of(message, found)};
}

bool pc_next_body(pc_entries *entries, pc_reader *body) {
    if (!entries->schema) return false;
    if (entries->decoder->fault.status != PC_OK) {
        if (entries->taken)
            pc_error_prepend(entries->decoder->fault.err, "%s[%zu]", entries->schema->name, entries->taken - 1);
        return false;
    }
    entries->taken++;
    return pc_read_next_body(&entries->rest, BYTES(entries->schema->id), body);
}

bool pc_next_message(pc_entries *entries, pc_message *message) {
    pc_reader body;
    if (!pc_next_body(entries, &body)) return false;
    pc_message_open(message, entries->decoder, entries->schema->descriptor, body);
    return true;
}

bool pc_next_number(pc_entries *entries, uint64_t *number) {
    while (!pc_reader_has_more(&entries->numbers)) {
        if (!pc_reader_has_more(&entries->rest)) return false;
        uint64_t tag = pc_read_varint(&entries->rest);
        if (tag >> 3 == entries->schema->id)
            entries->numbers = pc_read_varints(&entries->rest, tag);
        else
            pc_read_unknown(&entries->rest, tag, 0);
    }
    *number = narrowed(entries->schema, pc_read_varint(&entries->numbers));
    return entries->decoder->fault.status == PC_OK;
}
