/* proto/old/message.h: one message, checked against its schema and indexed in one pass, so that its fields can be asked
 * for in any order. One that is absent, or that the revision lacks, is 0 or empty. Faults go to the decoder.
 * Ownership: nothing is allocated; a message points into the request. */
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "proto/decoder.h"
#include "proto/old/fields.h"

typedef struct {
    const ProtobufCFieldDescriptor *schema; /* NULL if it is absent */
    const uint8_t *first, *end;             /* around all its occurrences, and whatever lies between them */
    size_t count;
    uint64_t last; /* number, or size of the content that ends at `end` */
} pc_occurrences;

typedef struct {
    pc_decoder *decoder;
    pc_occurrences fields[PC_OLD_HIGHEST_NUMBER + 1];
} pc_message;

void pc_message_open(pc_message *message, pc_decoder *d, const ProtobufCMessageDescriptor *type, pc_reader in);

/* Opens a singular field. An absent one gives a message that has nothing. */
void pc_message_open_field(pc_message *message, const pc_message *parent, pc_old_field field);

static inline const pc_occurrences *pc_message_field(const pc_message *message, pc_old_field field) {
    return &message->fields[pc_old_number_of(message->decoder->revision, field)];
}

static inline bool pc_message_has(const pc_message *message, pc_old_field field) {
    return pc_message_field(message, field)->count > 0;
}

static inline uint64_t pc_message_number(const pc_message *message, pc_old_field field) {
    return pc_message_field(message, field)->last;
}

pc_str pc_message_bytes(const pc_message *message, pc_old_field field);

/* `index`, which came from that field, or 0 and a fault unless it is below `rows`. An empty table has a row 0 too. */
uint32_t pc_message_check_index(const pc_message *message, pc_old_field field, uint64_t index, uint32_t rows);

/* Goes through a repeated field. It ends at the first fault, and adds to the error which entry that was in. */
typedef struct {
    pc_decoder *decoder;
    const ProtobufCFieldDescriptor *schema;
    pc_reader rest, numbers;
    size_t taken;
} pc_entries;

pc_entries pc_entries_of(const pc_message *message, pc_old_field field);
bool pc_next_body(pc_entries *entries, pc_reader *body);
bool pc_next_message(pc_entries *entries, pc_message *message);
bool pc_next_number(pc_entries *entries, uint64_t *number);
