/* proto/old/writer.h: what the files of the writer share. An entry is written to its table when something first refers
 * to it, so each profile's tables hold just what it needs. */
#pragma once

#include "proto/encoder.h"
#include "proto/old/fields.h"

typedef struct {
    pc_buf entries;   /* as they go on the wire */
    pc_indices rows;  /* of the batch, in that order */
    uint32_t *places; /* for each row of the batch, 1 more than its index here, or 0 */
} pc_old_table;

typedef enum {
    OLD_STRINGS,
    OLD_ATTRIBUTES,
    OLD_FUNCTIONS,
    OLD_MAPPINGS,
    OLD_LOCATIONS,
    OLD_LINKS,
    OLD_TABLES
} pc_old_table_name;

typedef struct {
    pc_revision revision;
    const pc_batch *batch; /* compact, so that equal entries and attribute sets have equal indices */
    const pc_extras *extras;
    const pc_retired *retired; /* for each attribute */
    bool failed;               /* memory ran out */
    pc_old_table tables[OLD_TABLES];
    pc_indices attributes; /* see pc_old_write_retired */
} pc_old_writer;

static inline unsigned pc_old_wire(const pc_old_writer *w, pc_old_field field) {
    return pc_old_number_of(w->revision, field);
}

/* Leaves out a 0, and a field that the revision lacks. */
static inline void pc_old_write_number(const pc_old_writer *w, pc_buf *out, pc_old_field field, uint64_t number) {
    if (pc_old_wire(w, field)) pc_write_number(out, pc_old_wire(w, field), number);
}

/* write_tables.c */

/* Free the writer whether or not this succeeds. */
bool pc_old_writer_start(pc_old_writer *w);
void pc_old_writer_free(pc_old_writer *w);

/* Tables are opened before the first reference. Closing writes them out, and leaves them empty. */
void pc_old_open_tables(pc_old_writer *w);
void pc_old_close_tables(pc_old_writer *w, pc_buf *out);

/* These turn an index of the batch into one of the open tables. */
uint32_t pc_old_string(pc_old_writer *w, uint32_t string);
uint32_t pc_old_location(pc_old_writer *w, uint32_t location);
void pc_old_write_link(pc_old_writer *w, pc_buf *out, uint32_t link);

/* Writes the attributes that are fields of `owner` in this revision. It returns the others, which last until its next
 * call; that of a location or a mapping comes with the first reference to one. */
pc_index_list pc_old_write_retired(pc_old_writer *w, pc_buf *out, pc_old_owner owner, pc_span attributes);
void pc_old_write_attributes(pc_old_writer *w, pc_buf *out, pc_old_field field, pc_index_list attributes);

/* write_samples.c; `columns` are neighbouring profiles of the batch. */
bool pc_old_have_same_events(const pc_batch *batch, const pc_profile *a, const pc_profile *b);
void pc_old_write_samples(pc_old_writer *w, pc_buf *out, pc_span columns);
