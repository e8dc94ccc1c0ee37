/* pprofile/import.h: brings entries of one batch into a builder, each once and with all that it refers to.
 * Entries that mean the same get the same index, however often their source repeats them.
 * Failure shows in the builder. Ownership: the source and the builder outlive the importer. Threads: one at a time. */
#pragma once

#include "pprofile/builder.h"
#include "pprofile/set_memo.h"

typedef struct {
    pc_builder *builder;
    const pc_batch *source;
    uint32_t *strings, *attributes, *functions, *mappings, *locations, *stacks, *links; /* new indices; 0 until known */
    pc_set_memo sets;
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

/* Makes each of `count` rows known by the index that it has. `known` is one of the importer's. */
void pc_import_in_place(uint32_t *known, uint32_t count);

/* For a builder that edits the source: strings, attributes and functions keep their indices, even if they repeat. */
void pc_importer_keep_symbols(pc_importer *importer);

/* For the functions below, which call these at the first sight of a row. */
uint32_t pc_import_new_string(pc_importer *importer, uint32_t string);
uint32_t pc_import_new_attribute(pc_importer *importer, uint32_t attribute);
uint32_t pc_import_new_function(pc_importer *importer, uint32_t function);
uint32_t pc_import_new_mapping(pc_importer *importer, uint32_t mapping);
uint32_t pc_import_new_location(pc_importer *importer, uint32_t location);
uint32_t pc_import_new_stack(pc_importer *importer, uint32_t stack);
uint32_t pc_import_new_link(pc_importer *importer, uint32_t link);
pc_span pc_import_new_attribute_set(pc_importer *importer, pc_span attributes, pc_set_note *note);

/* Row 0 is row 0 everywhere. A repeat of the zero value is looked up anew each time, which is cheap: it is empty. */
static inline bool pc_import_is_known(const uint32_t *known, uint32_t row) {
    return known[row] || row == 0;
}

static inline uint32_t pc_import_string(pc_importer *importer, uint32_t row) {
    return pc_import_is_known(importer->strings, row) ? importer->strings[row] : pc_import_new_string(importer, row);
}

static inline uint32_t pc_import_attribute(pc_importer *importer, uint32_t row) {
    return pc_import_is_known(importer->attributes, row) ? importer->attributes[row]
                                                         : pc_import_new_attribute(importer, row);
}

static inline uint32_t pc_import_function(pc_importer *importer, uint32_t row) {
    return pc_import_is_known(importer->functions, row) ? importer->functions[row]
                                                        : pc_import_new_function(importer, row);
}

static inline uint32_t pc_import_mapping(pc_importer *importer, uint32_t row) {
    return pc_import_is_known(importer->mappings, row) ? importer->mappings[row] : pc_import_new_mapping(importer, row);
}

static inline uint32_t pc_import_location(pc_importer *importer, uint32_t row) {
    return pc_import_is_known(importer->locations, row) ? importer->locations[row]
                                                        : pc_import_new_location(importer, row);
}

static inline uint32_t pc_import_stack(pc_importer *importer, uint32_t row) {
    return pc_import_is_known(importer->stacks, row) ? importer->stacks[row] : pc_import_new_stack(importer, row);
}

static inline uint32_t pc_import_link(pc_importer *importer, uint32_t row) {
    return pc_import_is_known(importer->links, row) ? importer->links[row] : pc_import_new_link(importer, row);
}

static inline pc_span pc_import_attribute_set(pc_importer *importer, pc_span attributes) {
    pc_set_note *note;
    if (attributes.count == 0) return (pc_span){0};
    if (pc_set_memo_recall(&importer->sets, attributes, &note)) return note->outcome;
    return pc_import_new_attribute_set(importer, attributes, note);
}

/* Ahead of importing every sample: makes room, and imports the stacks that they use. It goes table by table, which
 * is kinder to caches and branch prediction than following each sample down to its strings. */
void pc_import_all_stacks(pc_importer *importer);

/* All of a profile but its samples. */
pc_profile pc_import_profile_head(pc_importer *importer, const pc_profile *profile);

/* One for one and in order, where pprofile/compact.h would merge them. */
pc_samples pc_import_each_sample(pc_importer *importer, pc_samples originals);

/* Adds those profiles whole, each under its scope and resource. The list is in ascending order. */
void pc_import_profiles(pc_importer *importer, pc_index_list profiles);
