#include "pprofile/compact.h"

#include "base/number.h"

/* Merged samples need their timestamps side by side, so one pass groups and counts, and a second fills. */
typedef struct {
    pc_builder *builder;
    pc_sample_grouping grouping;
    pc_samples merged; /* like the next two, it has room for all samples from the start */
    pc_index index;    /* of `merged`; twice as roomy as usual, since most probes miss */
    pc_indices groups; /* for each sample of the sources, its row in `merged` */
} merger;

/* The row that the sample would make by itself. Until `lay_out`, `values.count` only says whether there are any. */
static pc_sample row_for(pc_importer *importer, const pc_sample *sample, pc_sample_grouping grouping) {
    pc_sample row = {.stack = pc_import_stack(importer, sample->stack)};
    if (grouping != PC_BY_STACK) {
        row.attributes = pc_import_attribute_set(importer, sample->attributes);
        row.link = pc_import_link(importer, sample->link);
    }
    row.timestamps.count = grouping == PC_BY_IDENTITY ? sample->timestamps.count : 0;
    row.values.count = row.timestamps.count == 0 || sample->values.count > 0;
    return row;
}

static bool are_alike(const pc_sample *a, const pc_sample *b) {
    return a->stack == b->stack && a->link == b->link && pc_spans_equal(a->attributes, b->attributes) &&
           a->values.count == b->values.count && (a->timestamps.count > 0) == (b->timestamps.count > 0);
}

static uint32_t add_group(merger *m, pc_sample row) {
    m->merged.writable[m->merged.count] = row;
    return m->merged.count++;
}

/* Counts the row into the last one of `merged` that is like it, if that has room, or else adds it. Returns which. */
static uint32_t join_group(merger *m, pc_sample row) {
    pc_probe probe =
        pc_index_probe(&m->index, pc_hash_pair(0, (uint64_t)row.stack << 32 | row.link, row.attributes.start));
    while (pc_probe_next(&probe)) {
        pc_sample *group = &m->merged.writable[probe.row];
        if (!are_alike(group, &row)) continue;
        if ((uint64_t)group->timestamps.count + row.timestamps.count > PC_MOST_MERGED_TIMESTAMPS) {
            pc_index_replace(&m->index, &probe, m->merged.count);
            return add_group(m, row);
        }
        group->timestamps.count += row.timestamps.count;
        return probe.row;
    }
    pc_index_add_after(&m->index, &probe, m->merged.count);
    return add_group(m, row);
}

static void group_samples(merger *m, pc_importer *importer, pc_samples samples) {
    uint32_t *group = m->groups.writable + m->groups.count;
    m->groups.count += samples.count;
    PC_EACH (sample, samples) *group++ = join_group(m, row_for(importer, sample, m->grouping));
}

/* Gives each row its place in the value arrays. `timestamps.count` then starts again, as the mark of what is filled. */
static void lay_out(merger *m) {
    pc_batch *batch = m->builder->batch;
    pc_sample *rows = m->merged.writable;
    size_t values = 0, timestamps = 0;
    for (uint32_t i = 0; i < m->merged.count; i++) {
        if (rows[i].values.count) rows[i].values.count = PC_MAX(rows[i].timestamps.count, 1);
        rows[i].values.start = (uint32_t)(batch->values.count + values);
        rows[i].timestamps.start = (uint32_t)(batch->timestamps.count + timestamps);
        values += rows[i].values.count;
        timestamps += rows[i].timestamps.count;
        rows[i].timestamps.count = 0;
    }
    pc_builder_check(m->builder, PC_TABLE_APPEND(&batch->values, NULL, values) &&
                                     PC_TABLE_APPEND(&batch->timestamps, NULL, timestamps));
}

static void fill_sample(merger *m, pc_sample *merged, const pc_batch *source, const pc_sample *sample) {
    pc_batch *batch = m->builder->batch;
    if (m->grouping != PC_BY_IDENTITY || sample->timestamps.count == 0) {
        int64_t *total = batch->values.writable + merged->values.start;
        *total = pc_add_saturating(*total, pc_sample_total(source, sample));
        return;
    }
    uint32_t filled = merged->timestamps.count;
    PC_COPY_ROWS(batch->timestamps, merged->timestamps.start + filled, source->timestamps, sample->timestamps);
    PC_COPY_ROWS(batch->values, merged->values.start + filled, source->values, sample->values);
    merged->timestamps.count += sample->timestamps.count;
}

static void merge_samples(merger *m, const pc_sample_source *sources, size_t source_count) {
    size_t count = 0;
    for (size_t i = 0; i < source_count; i++) count += sources[i].profile->samples.count;
    if (count == 0) return;
    bool reserved = PC_TABLE_RESERVE(&m->groups, count) && PC_TABLE_RESERVE(&m->merged, count) &&
                    pc_index_reserve(&m->index, 2 * count);
    if (!pc_builder_check(m->builder, reserved)) return;

    for (size_t i = 0; i < source_count; i++) group_samples(m, sources[i].importer, sources[i].profile->samples);
    if (!m->builder->failed) lay_out(m);
    if (m->builder->failed) return;

    pc_sample *rows = m->merged.writable;
    const uint32_t *group = m->groups.at;
    for (size_t i = 0; i < source_count; i++)
        PC_EACH (sample, sources[i].profile->samples)
            fill_sample(m, &rows[*group++], sources[i].importer->source, sample);
}

pc_samples pc_import_samples(pc_builder *builder, const pc_sample_source *sources, size_t source_count,
                             pc_sample_grouping grouping) {
    merger m = {.builder = builder, .grouping = grouping};
    merge_samples(&m, sources, source_count);
    pc_index_free(&m.index);
    PC_TABLE_RELEASE(&m.groups);
    return m.merged;
}

static pc_status import_all(pc_builder *builder, pc_importer *importer, const pc_batch *batch, pc_error *err) {
    PC_TRY(pc_builder_start_borrowing(builder, batch, err));
    PC_TRY(pc_importer_start(importer, builder, batch, err));
    pc_import_all_stacks(importer);
    builder->batch->resources.untyped = pc_table_share(batch->resources.untyped);
    builder->batch->scopes.untyped = pc_table_share(batch->scopes.untyped);
    for (uint32_t i = 0; i < batch->profiles.count; i++) {
        const pc_profile *original = &batch->profiles.at[i];
        pc_profile profile = pc_import_profile_head(importer, original);
        profile.samples = pc_import_samples(builder, &(pc_sample_source){importer, original}, 1, PC_BY_IDENTITY);
        pc_builder_add_profile(builder, profile);
        PC_TRY(pc_builder_status(builder, err));
        pc_builder_edit_profile(builder, i)->scope = original->scope;
    }
    pc_batch_trim(builder->batch);
    return PC_OK;
}

pc_status pc_batch_compact(const pc_batch *batch, pc_batch **out, pc_error *err) {
    pc_builder builder;
    pc_importer importer = {0};
    pc_builder_check(&builder, import_all(&builder, &importer, batch, err) == PC_OK);
    pc_importer_free(&importer);
    return pc_builder_finish(&builder, out, err);
}
