/* proto/old/reader.h: what the files of the reader share. Every entry of the request's tables is interned, so that the
 * tables of all profiles become one dictionary. */
#pragma once

#include "base/tuples.h"
#include "proto/old/message.h"

/* The tables in force. For each of their entries, its index in the batch. */
typedef struct {
    PC_TABLE(pc_str) texts; /* the strings as they were sent; the first need not be empty */
    pc_indices strings, attributes, functions, mappings, locations, links;
    pc_tuples keys_with_units;
    pc_indices units; /* as those keys are numbered */
} pc_old_tables;

typedef struct {
    pc_decoder *decoder;
    pc_builder builder;
    size_t bytes_to_unfold; /* see pc_old_unfold */
    pc_old_tables tables;
    pc_indices attributes; /* of the message being read */
    PC_TABLE(pc_line) lines;

    /* The samples of the profile being read, with all their values side by side in `values`. */
    pc_samples rows;
    PC_TABLE(int64_t) values;

    pc_indices key_users; /* for each string, the last sample that had it as an attribute key */
} pc_old_reader;

/* Whether to go on. A builder that has failed becomes the decoder's fault. */
static inline bool pc_old_is_well(pc_old_reader *r) {
    return pc_decoder_allocated(r->decoder, !r->builder.failed) && r->decoder->fault.status == PC_OK;
}

/* For the result of an allocation. */
static inline bool pc_old_check(pc_old_reader *r, bool allocated) {
    pc_builder_check(&r->builder, allocated);
    return pc_old_is_well(r);
}

/* read_tables.c */

/* Allows for what the request says once and the model many times: a slice as a stack, a sample in each column. */
bool pc_old_unfold(pc_old_reader *r, size_t bytes);

void pc_old_read_tables(pc_old_reader *r, const pc_message *holder);
void pc_old_free_tables(pc_old_tables *tables);

/* These turn an index that came from `field` into one of the batch. */
uint32_t pc_old_look_up(const pc_message *message, pc_old_field field, uint64_t index, pc_indices table);
uint32_t pc_old_entry(const pc_message *message, pc_old_field field, pc_indices table);
uint32_t pc_old_optional_entry(const pc_message *message, pc_old_field field, pc_indices table); /* 0 if absent */
uint32_t pc_old_name(pc_old_reader *r, const pc_message *message, pc_old_field field); /* a string, read at each use */

/* Appends to `list` what all the indices in `field` stand for. */
void pc_old_look_up_all(pc_old_reader *r, const pc_message *message, pc_old_field field, pc_indices table,
                        pc_indices *list);

/* For `r->attributes`. The last one interns them, and empties the list. */
void pc_old_add_attribute(pc_old_reader *r, uint32_t attribute);
void pc_old_add_retired(pc_old_reader *r, const pc_message *message, pc_old_owner owner);
pc_span pc_old_take_attributes(pc_old_reader *r);

/* read_samples.c */
void pc_old_read_samples(pc_old_reader *r, const pc_message *profile, uint32_t columns); /* into `r->rows` */
pc_samples pc_old_column(pc_old_reader *r, uint32_t column, uint32_t columns);
