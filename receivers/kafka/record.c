#include "receivers/kafka/record.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/memory.h"
#include "pipeline/metadata.h"

static void add_number(pc_buf *entries, pc_str name, int64_t number) {
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRId64, number);
    pc_metadata_add(entries, name, pc_str_of(digits));
}

/* Names that start with a colon are ours, and tell who a sender has proved to be. */
static void add_headers(pc_buf *entries, const rd_kafka_message_t *record) {
    rd_kafka_headers_t *headers;
    if (rd_kafka_message_headers(record, &headers)) return;
    const char *name;
    const void *value;
    for (size_t i = 0, size; !rd_kafka_header_get_all(headers, i, &name, &value, &size); i++)
        if (*name != ':') pc_metadata_add(entries, pc_str_of(name), (pc_str){value, size});
}

pc_status pc_record_copy_take(const rd_kafka_message_t *record, pc_record_copy *out, pc_error *err) {
    PC_TRY(pc_memory_admit(0, record->len, err));
    pc_buf entries = {0};
    pc_metadata_add(&entries, PC_STR("kafka.topic"), pc_str_of(rd_kafka_topic_name(record->rkt)));
    add_number(&entries, PC_STR("kafka.partition"), record->partition);
    add_number(&entries, PC_STR("kafka.offset"), record->offset);
    add_headers(&entries, record);
    *out = (pc_record_copy){pc_blob_copy((pc_str){record->payload, record->len}), pc_blob_take(&entries)};
    return out->value && out->metadata ? PC_OK : pc_fail_nomem(err);
}

void pc_record_copy_free(pc_record_copy *copy) {
    pc_blob_release(&copy->value);
    pc_blob_release(&copy->metadata);
}
