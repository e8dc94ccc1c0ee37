/* The file as a whole. Where it has one field for what the profiles each have, it does as pprof's own merge. */
#include "base/compress.h"
#include "base/number.h"
#include "formats/pprof/mapping.h"
#include "formats/pprof/pprof.h"
#include "formats/pprof/writer.h"
#include "pprofile/keys.h"

static void write_type(pc_pprof_writer *w, unsigned field, uint32_t name_in_file, uint32_t unit) {
    pc_pprof_numbers numbers = {{[PPROF_TYPE_NAME] = name_in_file, [PPROF_TYPE_UNIT] = pc_pprof_put_string(w, unit)}};
    pc_pprof_write_numbers(&w->out, field, &numbers);
}

static const pc_profile *first_of_column(const pc_pprof_writer *w, uint32_t column) {
    return &w->batch->profiles.at[w->layout.columns.at[column].profile];
}

/* Only its period says what `samples` counts, and a file has one period. So the others say it in their names. */
static uint32_t name_of_column(pc_pprof_writer *w, uint32_t column) {
    const pc_pprof_layout *layout = &w->layout;
    const pc_column *own = &layout->kinds.at[layout->columns.at[column].profile];
    const pc_column *shown = &layout->kinds.at[layout->columns.at[layout->shown].profile];
    if (layout->columns.at[column].is_namesake && own->kind != shown->kind)
        pc_buf_printf(&w->scratch, "%s_", pc_kind_names[own->kind]);
    pc_buf_add(&w->scratch, own->type);
    return pc_pprof_put_scratch(w);
}

static void write_sample_types(pc_pprof_writer *w) {
    for (uint32_t i = 0; i < w->layout.columns.count; i++)
        write_type(w, PPROF_SAMPLE_TYPES, name_of_column(w, i), first_of_column(w, i)->sample_type.unit);
    if (w->layout.names_default) pc_write_number(&w->out, PPROF_DEFAULT_TYPE, name_of_column(w, w->layout.shown));
}

static void write_period(pc_pprof_writer *w) {
    const pc_profile *shown = first_of_column(w, w->layout.shown);
    pc_quantity_type type = shown->period_type;
    int64_t longest = shown->period;
    PC_EACH (profile, w->batch->profiles)
        if (profile->period_type.type == type.type && profile->period_type.unit == type.unit)
            longest = PC_MAX(longest, profile->period);
    if (type.type || type.unit) write_type(w, PPROF_PERIOD_TYPE, pc_pprof_put_string(w, type.type), type.unit);
    pc_write_number(&w->out, PPROF_PERIOD, (uint64_t)longest);
}

static void note_mixed_periods(const pc_pprof_writer *w, pc_error *omission) {
    for (uint32_t i = 0; i < w->batch->profiles.count; i++) {
        const pc_column *column = &w->layout.kinds.at[i];
        if (column->inherits_kind &&
            w->batch->profiles.at[i].period != first_of_column(w, w->layout.of_profiles.at[i])->period)
            pc_error_set(omission, "%.*s/%.*s adds up samples of different periods, as pprof has room for only one",
                         PC_STR_ARG(column->type), PC_STR_ARG(column->unit));
    }
}

/* Durations add up within a column, but profiles that start together, as those of one host do, count once. */
static uint64_t total_duration(pc_pprof_writer *w) {
    uint64_t *sums = pc_alloc_zeroed(w->layout.columns.count, sizeof *sums), longest = 0;
    pc_tuples starts = {0};
    for (uint32_t i = 0; sums && i < w->batch->profiles.count; i++) {
        const pc_profile *profile = &w->batch->profiles.at[i];
        uint32_t column = w->layout.of_profiles.at[i], seen = pc_tuples_count(&starts);
        if (PC_TUPLE_NUMBER(&starts, column, profile->time_ns) == seen)
            sums[column] = pc_add_saturating_unsigned(sums[column], profile->duration_ns);
        longest = PC_MAX(longest, PC_MAX(sums[column], profile->duration_ns));
    }
    pc_builder_check(&w->strings, sums && !starts.failed);
    pc_tuples_free(&starts);
    pc_free(sums);
    return longest;
}

static void write_times(pc_pprof_writer *w) {
    uint64_t earliest = 0;
    PC_EACH (profile, w->batch->profiles)
        if (profile->time_ns && (earliest == 0 || profile->time_ns < earliest)) earliest = profile->time_ns;
    pc_write_number(&w->out, PPROF_TIME, earliest);
    pc_write_number(&w->out, PPROF_DURATION, total_duration(w));
}

static void write_first_text(pc_pprof_writer *w, unsigned field, const char *key) {
    pc_str text = {0};
    for (uint32_t i = 0; i < w->batch->profiles.count && text.size == 0; i++)
        text = pc_pprof_text_of(w->batch, w->batch->profiles.at[i].attributes, key);
    pc_write_number(&w->out, field, pc_pprof_put_text(w, text));
}

/* A list may repeat a line, but what an earlier list has said is not said again. */
static void write_comment_list(pc_pprof_writer *w, const pc_value *list, pc_tuples *said) {
    pc_pairs lines = list->type == PC_VALUE_ARRAY ? list->items : (pc_pairs){&(pc_pair){.value = *list}, 1};
    uint32_t said_before = pc_tuples_count(said);
    PC_EACH (line, lines) {
        pc_buf_add_value(&w->scratch, &line->value);
        uint32_t string = pc_pprof_put_scratch(w);
        if (PC_TUPLE_NUMBER(said, string) >= said_before) pc_write_number_always(&w->out, PPROF_COMMENTS, string);
    }
}

static void write_comments(pc_pprof_writer *w) {
    pc_tuples said = {0}, lists = {0};
    PC_EACH (profile, w->batch->profiles) {
        pc_index_list attributes = pc_attributes_in(w->batch, profile->attributes);
        PC_EACH (attribute, attributes) {
            uint32_t seen = pc_tuples_count(&lists);
            if (pc_str_equal(pc_attribute_key(w->batch, *attribute), PC_STR(PC_KEY_COMMENTS)) &&
                PC_TUPLE_NUMBER(&lists, *attribute) == seen)
                write_comment_list(w, &w->batch->attributes.at[*attribute].value, &said);
        }
    }
    pc_builder_check(&w->strings, !said.failed && !lists.failed);
    pc_tuples_free(&said);
    pc_tuples_free(&lists);
}

static void write_header(pc_pprof_writer *w) {
    write_sample_types(w);
    write_period(w);
    write_times(w);
    write_first_text(w, PPROF_DROP_FRAMES, PC_KEY_DROP_FRAMES);
    write_first_text(w, PPROF_KEEP_FRAMES, PC_KEY_KEEP_FRAMES);
    write_first_text(w, PPROF_DOC_URL, PC_KEY_DOC_URL);
    write_comments(w);
}

/* The strings come last and are all in use, so a file that is cut anywhere is not valid. */
static pc_status encode(pc_pprof_writer *w, const pc_batch *merged, pc_error *err) {
    PC_TRY(pc_pprof_label_samples(merged, &w->batch, err));
    PC_TRY(pc_pprof_lay_out(&w->layout, merged, err));
    PC_TRY(pc_builder_start(&w->strings, err));
    PC_TRY(pc_importer_start(&w->importer, &w->strings, w->batch, err));
    if (merged->profiles.count) write_header(w);
    PC_TRY(pc_pprof_write_samples(w, err));
    pc_pprof_write_tables(w);
    PC_EACH (string, w->strings.batch->strings) pc_write_bytes_always(&w->out, PPROF_STRINGS, *string);
    PC_TRY(pc_builder_status(&w->strings, err));
    return pc_buf_status(&w->out, err);
}

pc_status pc_pprof_write(const pc_batch *merged, pc_sink sink, pc_error *omission, pc_error *err) {
    pc_pprof_writer w = {0};
    pc_buf packed = {0};
    pc_status status = encode(&w, merged, err);
    if (status == PC_OK) status = pc_compress(PC_GZIP, 0, pc_buf_str(&w.out), &packed, err);
    if (status == PC_OK) status = pc_sink_flush(sink, &packed, err);
    if (status == PC_OK) note_mixed_periods(&w, omission);
    pc_buf_free(&packed);
    pc_buf_free(&w.out);
    pc_buf_free(&w.scratch);
    pc_tuples_free(&w.build_ids);
    PC_TABLE_RELEASE(&w.build_id_strings);
    pc_importer_free(&w.importer);
    pc_builder_free(&w.strings);
    pc_pprof_layout_free(&w.layout);
    pc_batch_release(&w.batch);
    return status;
}
