#include "pprofile/merge.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/number.h"
#include "pprofile/keys.h"
#include "pprofile/kind.h"
#include "pprofile/origin.h"

/* One profile of the inputs. */
typedef struct {
    pc_origin origin;
    uint32_t stream;
    uint32_t series; /* all that one instrument says of one type */
    uint32_t arrival;
    pc_kind kind;
    pc_sample_source source;
} member;

typedef struct {
    const member *at;
    size_t count;
} members;

typedef struct {
    pc_builder builder;
    pc_sample_grouping grouping;
    pc_importer *importers;
    pc_origins origins;
    pc_columns columns;
    pc_tuples streams, series, type_lists;
    pc_indices shapes; /* by recording of the input at hand: a number for its list of types */
    PC_TABLE(member) all;
    PC_TABLE(pc_sample_source) sources;
    pc_indices pooled;
} merging;

static pc_profile import_head(const merging *m, pc_sample_source source) {
    pc_profile head = *source.profile;
    if (m->grouping == PC_BY_LABELS) head.attributes = (pc_span){0};
    return pc_import_profile_head(source.importer, &head);
}

static pc_status find_shapes(merging *m, pc_importer *importer, pc_error *err) {
    m->shapes.count = 0;
    if (!PC_TABLE_APPEND(&m->shapes, NULL, m->columns.count)) return pc_fail_nomem(err);
    for (uint32_t i = 0; m->grouping == PC_BY_LABELS && i < m->columns.count; i++) {
        pc_quantity_type type = importer->source->profiles.at[i].sample_type;
        uint32_t name = pc_import_string(importer, type.type), unit = pc_import_string(importer, type.unit);
        uint32_t *shape = &m->shapes.writable[m->columns.at[i].recording];
        *shape = 1 + PC_TUPLE_NUMBER(&m->type_lists, *shape, name, unit);
    }
    return m->type_lists.failed ? pc_fail_nomem(err) : PC_OK;
}

static pc_status enrol(merging *m, pc_importer *importer, const pc_batch *input, pc_error *err) {
    pc_columns_free(&m->columns);
    PC_TRY(pc_columns_classify(&m->columns, input, (pc_kind_rules){0}, err));
    PC_TRY(pc_origins_identify(&m->origins, input, err));
    PC_TRY(pc_importer_start(importer, &m->builder, input, err));
    PC_TRY(find_shapes(m, importer, err));
    for (uint32_t i = 0; i < input->profiles.count; i++) {
        pc_sample_source source = {importer, &input->profiles.at[i]};
        pc_profile head = import_head(m, source);
        pc_origin origin = m->origins.of_scopes.at[head.scope];
        const pc_column *column = &m->columns.at[i];
        bool is_undated = m->grouping == PC_BY_LABELS && head.time_ns == 0;
        uint32_t series =
            PC_TUPLE_NUMBER(&m->series, origin.instrument, head.sample_type.type, head.sample_type.unit, column->kind);
        uint32_t stream = PC_TUPLE_NUMBER(&m->streams, origin.scope, series, head.period_type.type,
                                          head.period_type.unit, head.period, head.attributes.start,
                                          head.attributes.count, m->shapes.at[column->recording], is_undated);
        member joining = {origin, stream, series, m->all.count, column->kind, source};
        if (m->series.failed || m->streams.failed || !PC_TABLE_PUSH(&m->all, joining)) return pc_fail_nomem(err);
    }
    return PC_OK;
}

static uint64_t time_of(const member *one) {
    return one->source.profile->time_ns;
}

static int compare(uint64_t a, uint64_t b) {
    return (a > b) - (a < b);
}

static int compare_times(const member *a, const member *b) {
    return time_of(a) != time_of(b) ? compare(time_of(a), time_of(b)) : compare(a->arrival, b->arrival);
}

static int compare_by_series(const void *left, const void *right) {
    const member *a = left, *b = right;
    return a->series != b->series ? compare(a->series, b->series) : compare_times(a, b);
}

static int compare_by_stream(const void *left, const void *right) {
    const member *a = left, *b = right;
    if (a->origin.resource != b->origin.resource) return compare(a->origin.resource, b->origin.resource);
    if (a->origin.scope != b->origin.scope) return compare(a->origin.scope, b->origin.scope);
    return a->stream != b->stream ? compare(a->stream, b->stream) : compare_times(a, b);
}

static bool same_series(const member *a, const member *b) {
    return a->series == b->series;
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

static members those_that_count(members series) {
    pc_kind kind = series.at->kind;
    if (!pc_kind_is_snapshot(kind)) return series;
    members best = series;
    for (int64_t largest = INT64_MIN; series.count;) {
        members snapshot = take_run(&series, same_time);
        int64_t total = kind == PC_KIND_PEAK_HEAP ? total_of(snapshot) : 0;
        if (total < largest) continue;
        best = snapshot;
        largest = total;
    }
    return best;
}

static void drop_replaced_snapshots(merging *m) {
    uint32_t kept = 0;
    for (members rest = {m->all.at, m->all.count}; rest.count;) {
        members counting = those_that_count(take_run(&rest, same_series));
        PC_EACH (each, counting) m->all.writable[kept++] = *each;
    }
    m->all.count = kept;
}

/* Or all, if none has a time. A time of 0 is none, and would stretch the span back to 1970. */
static members those_with_a_time(members stream) {
    members rest = stream;
    if (time_of(stream.at) == 0) take_run(&rest, same_time);
    return rest.count ? rest : stream;
}

static uint64_t span_of(members stream) {
    uint64_t span = 0;
    PC_EACH (each, stream) {
        uint64_t end =
            pc_add_saturating_unsigned(time_of(each) - time_of(stream.at), each->source.profile->duration_ns);
        span = PC_MAX(span, end);
    }
    return span;
}

uint64_t pc_profile_recorded_ns(const pc_batch *batch, const pc_profile *profile) {
    const pc_value *sum = pc_attributes_find(batch, profile->attributes, PC_STR(PC_KEY_RECORDED));
    return sum && sum->type == PC_VALUE_INT ? (uint64_t)sum->integer : profile->duration_ns;
}

static void pool_attributes(merging *m, pc_sample_source source) {
    const pc_batch *input = source.importer->source;
    pc_index_list own = pc_attributes_in(input, source.profile->attributes);
    PC_EACH (attribute, own) {
        pc_str key = pc_attribute_key(input, *attribute);
        if (pc_str_starts_with(key, PC_STR("pprof.")) || pc_str_starts_with(key, PC_STR(PC_KEY_MAIN_BINARY)))
            pc_builder_check(&m->builder, PC_TABLE_PUSH(&m->pooled, pc_import_attribute(source.importer, *attribute)));
    }
}

static pc_span attributes_for_pprof(merging *m, members stream) {
    uint64_t recorded = 0;
    m->pooled.count = 0;
    PC_EACH (each, stream) {
        pc_sample_source source = each->source;
        pool_attributes(m, source);
        recorded =
            pc_add_saturating_unsigned(recorded, pc_profile_recorded_ns(source.importer->source, source.profile));
    }
    pc_pair sum = {PC_STR(PC_KEY_RECORDED), {.type = PC_VALUE_INT, .integer = (int64_t)recorded}};
    pc_builder_check(&m->builder, PC_TABLE_PUSH(&m->pooled, pc_intern_pair(&m->builder, sum)));
    return pc_intern_attribute_set(&m->builder, PC_ALL_ROWS(pc_index_list, m->pooled));
}

static void add_stream(merging *m, members stream) {
    pc_profile merged = import_head(m, stream.at->source);
    merged.original_format = merged.original_payload = (pc_str){0};
    if (stream.count > 1) memset(merged.id, 0, sizeof merged.id);
    if (m->grouping == PC_BY_LABELS) merged.attributes = attributes_for_pprof(m, stream);
    members dated = those_with_a_time(stream);
    merged.time_ns = time_of(dated.at);
    merged.duration_ns = span_of(dated);
    m->sources.count = 0;
    PC_EACH (each, stream) pc_builder_check(&m->builder, PC_TABLE_PUSH(&m->sources, each->source));
    merged.samples = pc_import_samples(&m->builder, m->sources.at, m->sources.count, m->grouping);
    pc_builder_add_profile(&m->builder, merged);
}

static pc_status merge(merging *m, const pc_batch *const *inputs, size_t input_count, pc_error *err) {
    PC_TRY(pc_builder_start(&m->builder, err));
    if (!m->importers) return pc_fail_nomem(err);
    for (size_t i = 0; i < input_count; i++) PC_TRY(enrol(m, &m->importers[i], inputs[i], err));
    if (m->all.count == 0) return PC_OK;
    qsort(m->all.writable, m->all.count, sizeof(member), compare_by_series);
    drop_replaced_snapshots(m);
    qsort(m->all.writable, m->all.count, sizeof(member), compare_by_stream);

    pc_origin last = {.resource = UINT32_MAX, .scope = UINT32_MAX};
    for (members rest = {m->all.at, m->all.count}; rest.count;) {
        const member *first = rest.at;
        const pc_batch *input = first->source.importer->source;
        if (first->origin.resource != last.resource)
            pc_builder_add_resource(&m->builder, *pc_profile_resource(input, first->source.profile));
        if (first->origin.scope != last.scope)
            pc_builder_add_scope(&m->builder, *pc_profile_scope(input, first->source.profile));
        last = first->origin;
        add_stream(m, take_run(&rest, same_stream));
    }
    return PC_OK;
}

pc_status pc_batches_merge(const pc_batch *const *inputs, size_t input_count, pc_sample_grouping grouping,
                           pc_batch **out, pc_error *err) {
    merging m = {.grouping = grouping, .importers = pc_alloc_zeroed(input_count, sizeof(pc_importer))};
    pc_builder_check(&m.builder, merge(&m, inputs, input_count, err) == PC_OK);
    for (size_t i = 0; m.importers && i < input_count; i++) pc_importer_free(&m.importers[i]);
    pc_free(m.importers);
    pc_origins_free(&m.origins);
    pc_columns_free(&m.columns);
    pc_tuples_free(&m.streams);
    pc_tuples_free(&m.series);
    pc_tuples_free(&m.type_lists);
    PC_TABLE_RELEASE(&m.shapes);
    PC_TABLE_RELEASE(&m.pooled);
    PC_TABLE_RELEASE(&m.all);
    PC_TABLE_RELEASE(&m.sources);
    return pc_builder_finish(&m.builder, out, err);
}
