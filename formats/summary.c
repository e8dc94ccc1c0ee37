#include "formats/summary.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/number.h"
#include "formats/frame.h"
#include "pprofile/import.h"

enum { TOP_COUNT = 10 };

/* One batch on its way in. */
typedef struct {
    pc_summary *summary;
    const pc_batch *batch;
    pc_importer importer;
    pc_columns columns;
    uint32_t *leaf_names; /* for each location; 0 until known */
    pc_buf scratch;
} adding;

static uint32_t name_leaf(adding *a, const pc_location *location) {
    pc_frame frame = {location, pc_location_lines(a->batch, location).at};
    uint32_t name = pc_import_string(&a->importer, frame.line ? a->batch->functions.at[frame.line->function].name : 0);
    return name ? name : pc_intern_string(&a->summary->dictionary, pc_frame_name(a->batch, frame, &a->scratch));
}

static void add_sample(adding *a, uint32_t type, const pc_sample *sample) {
    pc_summary *summary = a->summary;
    pc_index_list stack = pc_stack_locations(a->batch, sample->stack);
    if (stack.count == 0) return;
    uint32_t *name = &a->leaf_names[stack.at[0]];
    if (!*name) *name = name_leaf(a, &a->batch->locations.at[stack.at[0]]);

    uint32_t row = PC_TUPLE_NUMBER(&summary->leaf_rows, type, *name);
    bool stored = row < summary->leaves.count || PC_TABLE_PUSH(&summary->leaves, (pc_summary_leaf){type, *name, 0});
    if (!pc_builder_check(&summary->dictionary, stored && !summary->leaf_rows.failed)) return;
    int64_t *self = &summary->leaves.writable[row].self;
    *self = pc_add_saturating(*self, pc_sample_total(a->batch, sample));
}

static void add_profile(adding *a, const pc_profile *profile, const pc_column *column) {
    pc_summary *summary = a->summary;
    a->scratch.size = 0;
    pc_buf_add(&a->scratch, column->type);
    pc_buf_add_char(&a->scratch, '/');
    pc_buf_add(&a->scratch, column->unit);
    pc_summary_type fresh = {.name = pc_intern_string(&summary->dictionary, pc_buf_str(&a->scratch)),
                             .unit = pc_unit_named(column->unit)};
    uint32_t row = PC_TUPLE_NUMBER(&summary->type_rows, fresh.name);
    bool stored = row < summary->types.count || PC_TABLE_PUSH(&summary->types, fresh);
    if (!pc_builder_check(&summary->dictionary, stored && !summary->type_rows.failed)) return;

    pc_summary_type *type = &summary->types.writable[row];
    type->kinds |= 1U << column->kind;
    type->total = pc_add_saturating(type->total, pc_profile_total(a->batch, profile));
    type->profiles++;
    pc_time_range_cover(&summary->time, profile);
    PC_EACH (sample, profile->samples) add_sample(a, row, sample);
}

/* Resources are numbered in order of first sight, so a new one has the number of the next row. */
static pc_status add_resources(pc_summary *summary, const pc_batch *batch, pc_error *err) {
    PC_TRY(pc_origins_identify(&summary->origins, batch, err));
    for (uint32_t i = 0; i < batch->scopes.count; i++)
        if (summary->origins.of_scopes.at[i].resource == summary->dictionary.batch->resources.count)
            pc_builder_add_resource(&summary->dictionary, batch->resources.at[batch->scopes.at[i].resource]);
    return PC_OK;
}

static pc_status add_batch(adding *a, pc_error *err) {
    pc_builder *dictionary = &a->summary->dictionary;
    if (!dictionary->batch) PC_TRY(pc_builder_start(dictionary, err));
    PC_TRY(add_resources(a->summary, a->batch, err));
    PC_TRY(pc_importer_start(&a->importer, dictionary, a->batch, err));
    PC_TRY(pc_columns_classify(&a->columns, a->batch, (pc_kind_rules){0}, err));
    a->leaf_names = pc_alloc_zeroed(a->batch->locations.count, sizeof *a->leaf_names);
    if (!a->leaf_names) return pc_fail_nomem(err);
    for (uint32_t i = 0; i < a->columns.count; i++) add_profile(a, &a->batch->profiles.at[i], &a->columns.at[i]);
    PC_TRY(pc_buf_status(&a->scratch, err));
    return pc_builder_status(dictionary, err);
}

static void count_record(pc_summary *summary, const pc_input *input, const pc_record *record) {
    uint64_t samples = pc_batch_sample_count(record->batch);
    if (summary->samples == 0 && (samples || summary->requests == 0)) {
        summary->format = input->format;
        summary->revision = record->dialect.revision;
        summary->compression = input->stream.compression;
        summary->is_framed = input->is_framed;
    }
    summary->requests++;
    summary->requests_in[record->dialect.revision] += samples > 0;
    summary->profiles += record->batch->profiles.count;
    summary->samples += samples;
}

pc_status pc_summary_add(pc_summary *summary, const pc_input *input, const pc_record *record, pc_error *err) {
    count_record(summary, input, record);
    adding a = {.summary = summary, .batch = record->batch};
    pc_status status = add_batch(&a, err);
    pc_importer_free(&a.importer);
    pc_columns_free(&a.columns);
    pc_free(a.leaf_names);
    pc_buf_free(&a.scratch);
    return status;
}

/* Zeros go to the end of their type. */
static int compare_leaves(const void *left, const void *right, void *dictionary) {
    const pc_summary_leaf *a = left, *b = right;
    const pc_str *strings = ((const pc_batch *)dictionary)->strings.at;
    if (a->type != b->type) return a->type < b->type ? -1 : 1;
    if (!a->self != !b->self) return a->self ? -1 : 1;
    if (a->self != b->self) return a->self > b->self ? -1 : 1;
    return pc_str_compare(strings[a->name], strings[b->name]);
}

void pc_summary_finish(pc_summary *summary) {
    if (summary->leaves.count == 0) return;
    qsort_r(summary->leaves.writable, summary->leaves.count, sizeof(pc_summary_leaf), compare_leaves,
            summary->dictionary.batch);
    for (uint32_t i = 0; i < summary->leaves.count; i++) {
        pc_span *top = &summary->types.writable[summary->leaves.at[i].type].top;
        if (top->count == 0) top->start = i;
        top->count += top->count < TOP_COUNT && summary->leaves.at[i].self;
    }
}

void pc_summary_free(pc_summary *summary) {
    pc_builder_free(&summary->dictionary);
    PC_TABLE_RELEASE(&summary->types);
    PC_TABLE_RELEASE(&summary->leaves);
    pc_origins_free(&summary->origins);
    pc_tuples_free(&summary->type_rows);
    pc_tuples_free(&summary->leaf_rows);
}
