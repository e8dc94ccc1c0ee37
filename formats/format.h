/* formats/format.h: the file formats, as one table. A new one is a file with its functions, and a row in format.c.
 * Threads: any. */
#pragma once

#include "base/file.h"
#include "formats/quantity.h"
#include "pprofile/compact.h"
#include "proto/otlp.h"

/* One part of a file: an OTLP request, or whatever else a format holds one or more of. It owns what it refers to. */
typedef struct {
    pc_batch *batch;
    pc_blob *request;   /* the OTLP bytes, if they may stand for the batch */
    pc_dialect dialect; /* in which it came */
    pc_findings findings;
} pc_record;

void pc_record_clear(pc_record *record);

/* What the user may choose about an output. */
typedef struct {
    pc_revision revision;
    const pc_selector *selector; /* or NULL */
} pc_output_style;

struct pc_input;

typedef struct {
    const char *name, *extensions[3], *media_type;
    pc_sample_grouping grouping; /* of a report's merge */
    bool is_binary;
    bool is_gzipped;  /* by its own writer */
    bool lacks_units; /* so data of a single type is not converted, unless a selector asks for that */

    /* These two are NULL for a format that is only ever written. The second fills a zeroed record with the next one,
     * or leaves it so at the end. */
    bool (*recognises)(pc_str head);
    pc_status (*read)(struct pc_input *input, pc_record *out, pc_error *err);

    /* A format has one of these three. OTLP keeps every profile apart. The others are reports of a merge: of one
     * quantity in it, or of all its types, with a sentence on anything that the format has no place for. */
    pc_status (*write)(const pc_record *all, const pc_output_style *style, pc_sink sink, pc_error *err);
    pc_status (*write_quantity)(const pc_batch *merged, const pc_quantity *quantity, pc_sink sink, pc_error *err);
    pc_status (*write_types)(const pc_batch *merged, const pc_selector *selector, pc_sink sink, pc_error *omission,
                             pc_error *err);
} pc_format;

static inline bool pc_format_is_report(const pc_format *format) {
    return !format->write;
}

static inline bool pc_format_is_otlp(const pc_format *format) {
    return !pc_format_is_report(format);
}

extern const pc_format pc_formats[]; /* then one without a name */

/* These return NULL if there is none. Extensions count in any letter case. */
const pc_format *pc_format_named(const char *name);
const pc_format *pc_format_of_content(pc_str head);
const pc_format *pc_format_of_path(pc_str path);

bool pc_path_has_extension(pc_str path, const char *extension);
