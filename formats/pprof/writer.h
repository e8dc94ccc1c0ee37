/* formats/pprof/writer.h: what the files of the writer share. The batch is a merge, so all its functions, mappings and
 * locations are in use, and their indices serve as ids. Strings are numbered anew, as the file has others. */
#pragma once

#include "base/file.h"
#include "base/memory.h"
#include "base/tuples.h"
#include "formats/pprof/columns.h"
#include "formats/pprof/fields.h"
#include "pprofile/import.h"
#include "proto/writer.h"

/* Each row of the file spells out its stack and labels and has every column, so a small request can stand for much. */
#define PC_PPROF_MOST_BYTES (1024 * PC_MIB)
#define pc_pprof_fail_too_large(err) pc_fail(err, PC_TOO_LARGE, "as pprof, its samples spell out to over 1 GiB")

typedef struct {
    pc_batch *batch; /* see pc_pprof_label_samples */
    pc_pprof_layout layout;
    pc_builder strings; /* of the file; any failure to allocate shows here, or in `out` */
    pc_importer importer;
    pc_buf out, scratch;
    bool *lacks_names; /* for each mapping */
    pc_tuples build_ids;
    pc_indices build_id_strings; /* as those are numbered */
} pc_pprof_writer;

/* These give an index into the file's strings. The last takes what is in `scratch`, and empties that. */
static inline uint32_t pc_pprof_put_string(pc_pprof_writer *w, uint32_t string) {
    return pc_import_string(&w->importer, string);
}

static inline uint32_t pc_pprof_put_text(pc_pprof_writer *w, pc_str text) {
    return pc_intern_string(&w->strings, text);
}

static inline uint32_t pc_pprof_put_scratch(pc_pprof_writer *w) {
    uint32_t string = pc_pprof_put_text(w, pc_buf_str(&w->scratch));
    pc_builder_check(&w->strings, !w->scratch.failed);
    w->scratch.size = 0;
    return string;
}

/* No id is 0, so the zero value of a table goes by the number after its last row. */
static inline uint64_t pc_pprof_id(uint32_t row, uint32_t rows) {
    return row ? row : rows;
}

/* labels.c: the batch with all that tells samples apart, their stacks aside, among their attributes. */
pc_status pc_pprof_label_samples(const pc_batch *merged, pc_batch **out, pc_error *err);

/* write_types.c */
pc_status pc_pprof_write_types(pc_pprof_writer *w, pc_error *err);
void pc_pprof_note_omission(const pc_pprof_writer *w, pc_error *omission);

/* write_tables.c */
void pc_pprof_write_numbers(pc_buf *out, unsigned field, const pc_pprof_numbers *numbers); /* as a message */
void pc_pprof_write_tables(pc_pprof_writer *w);

/* write_samples.c */
pc_status pc_pprof_write_samples(pc_pprof_writer *w, pc_sink sink, pc_error *err);
