/* formats/summary.h: what a file holds, in a few figures. Sums are plain: snapshots add up like all else.
 * Ownership: a zeroed summary is empty. It keeps nothing of a record alive. Threads: one at a time. */
#pragma once

#include "formats/amount.h"
#include "formats/input.h"
#include "pprofile/origin.h"

typedef struct {
    uint32_t name;  /* "type/unit"; like all names here, a string of the summary's dictionary */
    unsigned kinds; /* a bit for each pc_kind */
    pc_unit unit;
    int64_t total;
    uint64_t profiles;
    pc_span top; /* of `leaves`, once finished */
} pc_summary_type;

typedef struct {
    uint32_t type, name; /* the first is a row of `types` */
    int64_t self;
} pc_summary_leaf;

typedef struct {
    const pc_format *format; /* these four are of the first record with samples */
    pc_revision revision;
    pc_compression compression;
    bool is_framed;

    uint64_t requests, profiles, samples;
    uint64_t requests_in[PC_CURRENT_REVISION + 1]; /* only those with samples, as the others fit any revision */
    pc_time_range time;
    pc_builder dictionary; /* also has each distinct resource */
    PC_TABLE(pc_summary_type) types;
    PC_TABLE(pc_summary_leaf) leaves;

    pc_origins origins;
    pc_tuples type_rows, leaf_rows;
} pc_summary;

pc_status pc_summary_add(pc_summary *summary, const pc_input *input, const pc_record *record, pc_error *err);

/* After at least one record. Finds the functions with the most self value: by falling value, and then by name. */
void pc_summary_finish(pc_summary *summary);

void pc_summary_print(const pc_summary *summary, pc_buf *out);
void pc_summary_print_json(const pc_summary *summary, pc_buf *out);

void pc_summary_free(pc_summary *summary);
