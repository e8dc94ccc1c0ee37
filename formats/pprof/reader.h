/* formats/pprof/reader.h: what the files of the reader share. It goes over the file once for each table, in the order
 * in which they refer to each other, and checks every entry, used or not: that is how a cut between two fields shows.
 * Faults go to the decoder. */
#pragma once

#include "base/tuples.h"
#include "formats/pprof/fields.h"
#include "proto/decoder.h"

/* Ids are labels, not positions. */
typedef struct {
    pc_tuples ids;
    pc_indices rows; /* of the batch, as the ids are numbered */
} pc_pprof_ids;

typedef struct {
    pc_decoder decoder;
    pc_builder builder;
    pc_reader file;
    pc_indices strings; /* of the batch, for each of the file's */
    pc_pprof_ids mappings, functions, locations;
    PC_TABLE(pc_quantity_type) types;
    pc_samples rows; /* each has a value for every type */

    /* Of the entry at hand. */
    pc_indices attributes, stack;
    PC_TABLE(pc_line) lines;

    pc_tuples labels;
    pc_indices label_attributes; /* as the labels are numbered */
    pc_indices key_users;        /* for each string of the batch, the last sample that had it as a key, from 1 */
} pc_pprof_reader;

#define PC_PPROF_FAIL(r, ...) pc_fault_set(&(r)->decoder.fault, PC_INVALID, __VA_ARGS__)

/* Notes the result of an allocation, or of the builder's, and says whether all is well. */
static inline bool pc_pprof_check(pc_pprof_reader *r, bool allocated) {
    return pc_decoder_allocated(&r->decoder, allocated && !r->builder.failed) && r->decoder.fault.status == PC_OK;
}

/* read_tables.c */

/* Reads each entry of a repeated field, and adds to an error which one it was in. */
typedef void pc_pprof_entry_fn(pc_pprof_reader *r, pc_reader entry);
pc_status pc_pprof_read_each(pc_pprof_reader *r, unsigned field, const char *name, pc_pprof_entry_fn *read_entry);

/* Of a message that has only numbers. Those that it lacks stay as they are. */
void pc_pprof_read_numbers(pc_reader in, unsigned last_field, pc_pprof_numbers *numbers);

/* These give a row of the batch, or 0 and a fault. The second is for text that is spelled out wherever it is used. */
uint32_t pc_pprof_string(pc_pprof_reader *r, uint64_t index, const char *field);
uint32_t pc_pprof_name(pc_pprof_reader *r, uint64_t index, const char *field);
uint32_t pc_pprof_row(pc_pprof_reader *r, pc_pprof_ids *table, uint64_t id, const char *field);

/* Attributes gather until they are taken as a set. The second adds none for an empty text. */
void pc_pprof_add_attribute(pc_pprof_reader *r, uint32_t attribute);
void pc_pprof_add_text(pc_pprof_reader *r, const char *key, uint32_t string);
pc_span pc_pprof_take_attributes(pc_pprof_reader *r);

pc_status pc_pprof_read_tables(pc_pprof_reader *r);

/* read_samples.c */
pc_status pc_pprof_read_samples(pc_pprof_reader *r);
pc_samples pc_pprof_column(pc_pprof_reader *r, uint32_t type);
