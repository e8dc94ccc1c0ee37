/* The file as a whole, with the fields that it has one of where the profiles have one each. */
#include "base/compress.h"
#include "base/number.h"
#include "formats/pprof/mapping.h"
#include "formats/pprof/pprof.h"
#include "formats/pprof/writer.h"
#include "pprofile/keys.h"
#include "pprofile/merge.h"

/* The durations of the column that has the most of them. */
static uint64_t recorded_ns(const pc_pprof_writer *w) {
    uint64_t sums[PC_PPROF_MOST_COLUMNS] = {0}, longest = 0;
    for (uint32_t i = 0; i < w->batch->profiles.count; i++) {
        pc_pprof_share share = w->layout.shares.at[i];
        uint32_t place = pc_pprof_place(&w->layout, share.factor ? share.total : share.own);
        if (place == PC_PPROF_NO_COLUMN) continue;
        sums[place] =
            pc_add_saturating_unsigned(sums[place], pc_profile_recorded_ns(w->batch, &w->batch->profiles.at[i]));
        longest = PC_MAX(longest, sums[place]);
    }
    return longest;
}

/* Durations add, as in pprof. But processes run side by side, so the sum is held to the time that passed, which
 * profiles without a time of their own prolong. */
static void write_times(pc_pprof_writer *w) {
    uint64_t earliest = 0, passed = 0, undated = 0;
    PC_EACH (profile, w->batch->profiles)
        if (profile->time_ns && (earliest == 0 || profile->time_ns < earliest)) earliest = profile->time_ns;
    PC_EACH (profile, w->batch->profiles) {
        if (profile->time_ns)
            passed = PC_MAX(passed, pc_add_saturating_unsigned(profile->time_ns - earliest, profile->duration_ns));
        else
            undated = PC_MAX(undated, profile->duration_ns);
    }
    uint64_t recorded = recorded_ns(w), limit = pc_add_saturating_unsigned(passed, undated);
    pc_write_number(&w->out, PPROF_TIME, earliest);
    pc_write_number(&w->out, PPROF_DURATION, PC_MIN(recorded, limit));
}

static void write_first_text(pc_pprof_writer *w, unsigned field, const char *key) {
    pc_str text = {0};
    for (uint32_t i = 0; i < w->batch->profiles.count && text.size == 0; i++)
        text = pc_attributes_text(w->batch, w->batch->profiles.at[i].attributes, key);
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
    write_times(w);
    write_first_text(w, PPROF_DROP_FRAMES, PC_KEY_DROP_FRAMES);
    write_first_text(w, PPROF_KEEP_FRAMES, PC_KEY_KEEP_FRAMES);
    write_first_text(w, PPROF_DOC_URL, PC_KEY_DOC_URL);
    write_comments(w);
}

/* The strings come last and are all in use, so a file that is cut anywhere is not valid. */
static pc_status encode(void *writer, pc_sink sink, pc_error *err) {
    pc_pprof_writer *w = writer;
    PC_TRY(pc_pprof_write_types(w, err));
    write_header(w);
    PC_TRY(pc_pprof_write_samples(w, sink, err));
    pc_pprof_write_tables(w);
    PC_EACH (string, w->strings.batch->strings) pc_write_bytes_always(&w->out, PPROF_STRINGS, *string);
    PC_TRY(pc_builder_status(&w->strings, err));
    return pc_sink_flush(sink, &w->out, err);
}

static pc_status prepare(pc_pprof_writer *w, const pc_batch *merged, const pc_selector *selector, pc_error *err) {
    PC_TRY(pc_pprof_label_samples(merged, &w->batch, err));
    PC_TRY(pc_pprof_lay_out(&w->layout, merged, selector, err));
    PC_TRY(pc_builder_start(&w->strings, err));
    return pc_importer_start(&w->importer, &w->strings, w->batch, err);
}

pc_status pc_pprof_write(const pc_batch *merged, const pc_selector *selector, pc_sink sink, pc_error *omission,
                         pc_error *err) {
    pc_pprof_writer w = {0};
    pc_status status = prepare(&w, merged, selector, err);
    if (status == PC_OK) status = pc_packing_write(&(pc_packing){encode, &w, PC_GZIP, 0}, sink, err);
    if (status == PC_OK) pc_pprof_note_omission(&w, omission);
    pc_buf_free(&w.out);
    pc_buf_free(&w.scratch);
    pc_free(w.lacks_names);
    pc_tuples_free(&w.build_ids);
    PC_TABLE_RELEASE(&w.build_id_strings);
    pc_importer_free(&w.importer);
    pc_builder_free(&w.strings);
    pc_pprof_layout_free(&w.layout);
    pc_batch_release(&w.batch);
    return status;
}
