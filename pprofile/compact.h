/* pprofile/compact.h: one row for each thing that a batch says. Threads: any. */
#pragma once

#include "pprofile/import.h"

/* A request can be cut only between samples, so merging never makes one with more than this. */
enum { PC_MOST_MERGED_TIMESTAMPS = 32768 };

/* The same profiles with no orphans and no duplicates in the dictionary, and samples of equal identity merged.
 * The result borrows its text from `batch`, and keeps that alive. */
pc_status pc_batch_compact(const pc_batch *batch, pc_batch **out, pc_error *err);

/* What tells samples apart. */
typedef enum {
    PC_BY_IDENTITY, /* stack, attribute set, link and shape: a total, timestamps, or pairs of both */
    PC_BY_LABELS,   /* timestamps are dropped, and each stack, attribute set and link gets one total */
    PC_BY_STACK,    /* the rest is dropped too, and each stack gets one total */
} pc_sample_grouping;

typedef struct {
    pc_importer *importer;
    const pc_profile *profile;
} pc_sample_source;

/* Imports the samples of several profiles as those of one, in order of first appearance. Totals add, timestamps
 * line up, and rows of zero stay. Failure shows in the builder. */
pc_samples pc_import_samples(pc_builder *builder, const pc_sample_source *sources, size_t source_count,
                             pc_sample_grouping grouping);
