/* pprofile/import.h: brings entries of one batch into a builder, each once and with all that it refers to.
 * Entries that mean the same get the same index, however often their source repeats them.
 * Failure shows in the builder. Ownership: the source and the builder outlive the importer. Threads: one at a time. */
#pragma once

#include "pprofile/builder.h"

typedef struct {
    pc_builder *builder;
    const pc_batch *source;
    uint32_t *strings, *attributes, *functions, *mappings, *locations, *stacks, *links; /* new indices; 0 until known */
    pc_indices attribute_list, location_list;
    PC_TABLE(pc_line) line_list;
    bool leaves_trail;
    PC_TABLE(size_t) trail; /* which of the new indices are known, counted from `strings` */
} pc_importer;

/* Call pc_importer_free whether or not this succeeds. */
pc_status pc_importer_start(pc_importer *importer, pc_builder *builder, const pc_batch *source, pc_error *err);
void pc_importer_free(pc_importer *importer);

/* Goes on with another builder, in time proportional to what the last one was given and not to the source. For that,
 * start the importer with no builder. */
void pc_importer_turn_to(pc_importer *importer, pc_builder *builder);

uint32_t pc_import_string(pc_importer *importer, uint32_t string);
uint32_t pc_import_attribute(pc_importer *importer, uint32_t attribute);
uint32_t pc_import_function(pc_importer *importer, uint32_t function);
uint32_t pc_import_mapping(pc_importer *importer, uint32_t mapping);
uint32_t pc_import_location(pc_importer *importer, uint32_t location);
uint32_t pc_import_stack(pc_importer *importer, uint32_t stack);
uint32_t pc_import_link(pc_importer *importer, uint32_t link);
pc_span pc_import_attribute_set(pc_importer *importer, pc_span attributes);

/* All of a profile but its samples. */
pc_profile pc_import_profile_head(pc_importer *importer, const pc_profile *profile);

/* One for one and in order, where pprofile/compact.h would merge them. */
pc_samples pc_import_each_sample(pc_importer *importer, pc_samples originals);
