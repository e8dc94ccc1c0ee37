/* pprofile/builder.h: makes a batch, or a changed version of one. Dictionary entries are interned: asking for one
 * that is there gives its index, the lowest if a sender repeated it, and writes nothing.
 *
 * When memory runs out the builder remembers, and hands out index 0 or NULL from then on. Index 0 is safe to read, so
 * callers go on without checking, and learn of it from pc_builder_finish.
 *
 * Ownership: text and values are copied as they are added, unless the builder borrows. A list argument must not lie
 *   in `builder->batch`, whose tables move as they grow; those of the original of an edit stay put.
 * Threads: one at a time. */
#pragma once

#include "base/hash.h"
#include "pprofile/batch.h"

typedef struct {
    pc_index index;
    uint32_t rows_seen;
} pc_row_finder;

typedef struct {
    pc_batch *batch; /* read it at will */
    bool failed, borrows;
    pc_row_finder strings, attributes, functions, mappings, locations, stacks, links, attribute_sets;
    PC_TABLE(pc_span) sets; /* the attribute sets made here */
    pc_indices sorted;
} pc_builder;

/* After any of these four, succeed or not, finish or free the builder. */
pc_status pc_builder_start(pc_builder *builder, pc_error *err);
pc_status pc_builder_start_borrowing(pc_builder *builder, const pc_batch *lender_of_all_text, pc_error *err);
pc_status pc_builder_start_edit(pc_builder *builder, const pc_batch *original, pc_error *err);
pc_status pc_builder_start_in_place(pc_builder *builder, pc_batch *readers_own, pc_error *err); /* borrows */

/* Makes room for a dictionary and numbers as large as those of `like`, so that nothing has to grow on the way there. */
void pc_builder_expect(pc_builder *builder, const pc_batch *like);

/* Frees the builder, and hands over its batch unless it failed. */
pc_status pc_builder_finish(pc_builder *builder, pc_batch **out, pc_error *err);
void pc_builder_free(pc_builder *builder);

/* The same after an edit that ended in `status`. If that is a failure, or nothing changed, `*out` is left alone. */
pc_status pc_builder_finish_edit(pc_builder *builder, pc_status status, bool changed, pc_batch **out, pc_error *err);

static inline pc_status pc_builder_status(const pc_builder *builder, pc_error *err) {
    return builder->failed ? pc_fail_nomem(err) : PC_OK;
}

/* Notes the result of an allocation that the caller made on the builder's behalf, and says whether all is well. */
static inline bool pc_builder_check(pc_builder *builder, bool allocated) {
    builder->failed |= !allocated;
    return allocated && !builder->failed;
}

/* For a builder that has to outlive a failure. Rolling back forgets the failure, and the entries and numbers added
 * since the mark. Resources, scopes and profiles are left alone. */
typedef struct {
    uint32_t row_counts[13];
} pc_builder_mark;

pc_builder_mark pc_builder_mark_now(pc_builder *builder);
void pc_builder_roll_back(pc_builder *builder, const pc_builder_mark *mark);

uint32_t pc_intern_string(pc_builder *builder, pc_str text);
uint32_t pc_intern_attribute(pc_builder *builder, pc_attribute attribute);
uint32_t pc_intern_pair(pc_builder *builder, pc_pair pair); /* as an attribute with no unit */
uint32_t pc_intern_function(pc_builder *builder, pc_function function);
uint32_t pc_intern_mapping(pc_builder *builder, pc_mapping mapping);
uint32_t pc_intern_location(pc_builder *builder, pc_location location, pc_line_list lines); /* ignores location.lines */
uint32_t pc_intern_stack(pc_builder *builder, pc_index_list locations);
uint32_t pc_intern_link(pc_builder *builder, pc_link link);

/* Lets interning find a row, of any table but the strings, that the caller has written over. It cannot fail. */
void pc_builder_reindex(pc_builder *builder, pc_row_finder *finder, uint32_t row);

/* Sorts the attributes, and keeps each once. Equal sets get the same span from one builder. */
pc_span pc_intern_attribute_set(pc_builder *builder, pc_index_list attributes);

void pc_sort_indices(uint32_t *indices, uint32_t count);

pc_span pc_builder_add_value(pc_builder *builder, int64_t value);

/* These move all the text that a row borrows into `arena`. False when memory runs out. */
bool pc_resource_move(pc_resource *resource, pc_arena *arena);
bool pc_scope_move(pc_scope *scope, pc_arena *arena);
bool pc_profile_move(pc_profile *profile, pc_arena *arena);

/* A scope joins the last resource, and a profile the last scope. The profile's samples are taken over. */
void pc_builder_add_resource(pc_builder *builder, pc_resource resource);
void pc_builder_add_scope(pc_builder *builder, pc_scope scope);
void pc_builder_add_profile(pc_builder *builder, pc_profile profile);

/* For writing. Indices stored there must come from this builder. */
pc_profile *pc_builder_edit_profile(pc_builder *builder, uint32_t profile);
pc_sample *pc_builder_edit_samples(pc_builder *builder, uint32_t profile);
void pc_builder_set_resource_attributes(pc_builder *builder, uint32_t resource, pc_pairs attributes);

/* Removes the profiles that `keep` turns down, and the scopes and resources that are left with none. */
void pc_builder_filter_profiles(pc_builder *builder, bool (*keep)(const void *context, uint32_t profile),
                                const void *context);

/* Leaves only row 0 of the locations and stacks of an edit, and room for what `original` may fold to. Every sample
 * must then be given a new stack. */
void pc_builder_drop_stacks(pc_builder *builder, const pc_batch *original);

/* An original payload holds the data as it was before any filter. True if there was one. */
bool pc_builder_drop_original_payloads(pc_builder *builder);
