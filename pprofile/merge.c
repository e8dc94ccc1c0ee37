#include "pprofile/merge.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/number.h"
#include "pprofile/kind.h"
#include "pprofile/origin.h"

/* One profile of the inputs. */
typedef struct {
    pc_origin origin;
    uint32_t stream, arrival;
    pc_kind kind;
    pc_sample_source source;
} member;

typedef struct {
    const member *at;
    size_t count;
} members;

typedef struct {
    pc_builder builder;
    pc_importer *importers;
    pc_origins origins;
    pc_columns columns;
    pc_tuples streams;
    PC_TABLE(member) all;
    PC_TABLE(pc_sample_source) sources;
} merging;

static pc_status enrol(merging *m, pc_importer *importer, const pc_batch *input, pc_error *err) {
    pc_columns_free(&m->columns);
    PC_TRY(pc_columns_classify(&m->columns, input, (pc_kind_rules){0}, err));
    PC_TRY(pc_origins_identify(&m->origins, input, err));
    PC_TRY(pc_importer_start(importer, &m->builder, input, err));
    for (uint32_t i = 0; i < input->profiles.count; i++) {
        const pc_profile *profile = &input->profiles.at[i];
        pc_profile head = pc_import_profile_head(importer, profile);
        pc_origin origin = m->origins.of_scopes.at[profile->scope];
        uint32_t stream = PC_TUPLE_NUMBER(&m->streams, origin.scope, head.sample_type.type, head.sample_type.unit,
                                          head.period_type.type, head.period_type.unit, head.period,
                                          head.attributes.start, head.attributes.count);
        member joining = {origin, stream, m->all.count, m->columns.at[i].kind, {importer, profile}};
        if (m->streams.failed || !PC_TABLE_PUSH(&m->all, joining)) return pc_fail_nomem(err);
    }
    return PC_OK;
}

static uint64_t time_of(const member *one) {
    return one->source.profile->time_ns;
}

static int compare_members(const void *left, const void *right) {
    const member *a = left, *b = right;
    const uint64_t keys[][2] = {{a->origin.resource, b->origin.resource},
                                {a->origin.scope, b->origin.scope},
                                {a->stream, b->stream},
                                {time_of(a), time_of(b)},
                                {a->arrival, b->arrival}};
    for (size_t i = 0; i < PC_COUNT(keys); i++)
        if (keys[i][0] != keys[i][1]) return keys[i][0] < keys[i][1] ? -1 : 1;
    return 0;
}

static bool same_stream(const member *a, const member *b) {
    return a->stream == b->stream;
}

static bool same_time(const member *a, const member *b) {
    return time_of(a) == time_of(b);
}

/* Takes from the front of `rest` the members that are like the first. */
static members take_run(members *rest, bool (*alike)(const member *, const member *)) {
    members run = {rest->at, 1};
    while (run.count < rest->count && alike(run.at, &run.at[run.count])) run.count++;
    *rest = (members){rest->at + run.count, rest->count - run.count};
    return run;
}

static int64_t total_of(members snapshot) {
    int64_t total = 0;
    PC_EACH (piece, snapshot)
        total = pc_add_saturating(total, pc_profile_total(piece->source.importer->source, piece->source.profile));
    return total;
}

static members those_that_count(members stream) {
    pc_kind kind = stream.at->kind;
    if (kind != PC_KIND_HEAP && kind != PC_KIND_THREADS && kind != PC_KIND_PEAK_HEAP) return stream;
    members best = stream;
    for (int64_t largest = INT64_MIN; stream.count;) {
        members snapshot = take_run(&stream, same_time);
        int64_t total = kind == PC_KIND_PEAK_HEAP ? total_of(snapshot) : 0;
        if (total < largest) continue;
        best = snapshot;
        largest = total;
    }
    return best;
}

static void add_stream(merging *m, members stream, pc_sample_grouping grouping) {
    pc_profile merged = pc_import_profile_head(stream.at->source.importer, stream.at->source.profile);
    merged.original_format = merged.original_payload = (pc_str){0};
    if (stream.count > 1) memset(merged.id, 0, sizeof merged.id);
    m->sources.count = 0;
    PC_EACH (each, stream) {
        uint64_t until_end;
        if (__builtin_add_overflow(time_of(each) - merged.time_ns, each->source.profile->duration_ns, &until_end))
            until_end = UINT64_MAX;
        merged.duration_ns = PC_MAX(merged.duration_ns, until_end);
        pc_builder_check(&m->builder, PC_TABLE_PUSH(&m->sources, each->source));
    }
    merged.samples = pc_import_samples(&m->builder, m->sources.at, m->sources.count, grouping);
    pc_builder_add_profile(&m->builder, merged);
}

static pc_status merge(merging *m, const pc_batch *const *inputs, size_t input_count, pc_sample_grouping grouping,
                       pc_error *err) {
    PC_TRY(pc_builder_start(&m->builder, err));
    if (!m->importers) return pc_fail_nomem(err);
    for (size_t i = 0; i < input_count; i++) PC_TRY(enrol(m, &m->importers[i], inputs[i], err));
    if (m->all.count) qsort(m->all.writable, m->all.count, sizeof(member), compare_members);

    pc_origin last = {UINT32_MAX, UINT32_MAX};
    for (members rest = {m->all.at, m->all.count}; rest.count;) {
        const member *first = rest.at;
        const pc_batch *input = first->source.importer->source;
        if (first->origin.resource != last.resource)
            pc_builder_add_resource(&m->builder, *pc_profile_resource(input, first->source.profile));
        if (first->origin.scope != last.scope)
            pc_builder_add_scope(&m->builder, *pc_profile_scope(input, first->source.profile));
        last = first->origin;
        add_stream(m, those_that_count(take_run(&rest, same_stream)), grouping);
    }
    return PC_OK;
}

pc_status pc_batches_merge(const pc_batch *const *inputs, size_t input_count, pc_sample_grouping grouping,
                           pc_batch **out, pc_error *err) {
    merging m = {.importers = pc_alloc_zeroed(input_count, sizeof(pc_importer))};
    pc_builder_check(&m.builder, merge(&m, inputs, input_count, grouping, err) == PC_OK);
    for (size_t i = 0; m.importers && i < input_count; i++) pc_importer_free(&m.importers[i]);
    pc_free(m.importers);
    pc_origins_free(&m.origins);
    pc_columns_free(&m.columns);
    pc_tuples_free(&m.streams);
    PC_TABLE_RELEASE(&m.all);
    PC_TABLE_RELEASE(&m.sources);
    return pc_builder_finish(&m.builder, out, err);
}
