#include "pprofile/rows.h"

#include "base/tuples.h"
#include "pprofile/import.h"
#include "pprofile/kind.h"

typedef struct {
    uint32_t row;
    pc_cell cell;
} sighting;

typedef struct {
    const pc_batch *batch;
    pc_rows *out;
    pc_columns columns;
    pc_indices next_profiles; /* for each profile, the next one of its recording, or 0 */
    pc_builder dictionary;    /* in which entries that mean the same have one index */
    pc_importer importer;
    pc_tuples types, identities, rows;
    pc_indices repeats; /* for each identity of each column, how often it has been seen */
    PC_TABLE(sighting) sightings;
} survey;

/* From the back, each profile goes right after the first of its recording. */
static bool chain_profiles(survey *s) {
    if (!PC_TABLE_APPEND(&s->next_profiles, NULL, s->columns.count)) return false;
    uint32_t *next = s->next_profiles.writable;
    for (uint32_t profile = s->columns.count; profile-- > 0;) {
        uint32_t first = s->columns.at[profile].recording;
        if (first == profile) continue;
        next[profile] = next[first];
        next[first] = profile;
    }
    return true;
}

static uint32_t column_of(survey *s, uint32_t profile) {
    pc_quantity_type type = s->batch->profiles.at[profile].sample_type;
    return PC_TUPLE_NUMBER(&s->types, s->columns.at[profile].recording, pc_import_string(&s->importer, type.type),
                           pc_import_string(&s->importer, type.unit));
}

static bool starts_column(survey *s, uint32_t profile) {
    uint32_t next_number = pc_tuples_count(&s->types);
    return column_of(s, profile) == next_number;
}

static bool is_blank(survey *s, uint32_t profile) {
    return s->batch->profiles.at[profile].samples.count == 0;
}

static pc_span list_profiles(survey *s, uint32_t first, bool (*qualifies)(survey *, uint32_t profile)) {
    pc_indices *list = &s->out->profiles;
    uint32_t start = list->count, profile = first;
    do {
        if (qualifies(s, profile)) pc_builder_check(&s->dictionary, PC_TABLE_PUSH(list, profile));
    } while ((profile = s->next_profiles.at[profile]));
    return (pc_span){start, list->count - start};
}

static void sight_samples(survey *s, uint32_t profile) {
    pc_samples samples = s->batch->profiles.at[profile].samples;
    uint32_t column = column_of(s, profile);
    for (uint32_t i = 0; i < samples.count; i++) {
        uint64_t stack = pc_import_stack(&s->importer, samples.at[i].stack);
        uint64_t place = stack << 32 | pc_import_link(&s->importer, samples.at[i].link);
        pc_span set = pc_import_attribute_set(&s->importer, samples.at[i].attributes);
        uint64_t attributes = (uint64_t)set.start << 32 | set.count;
        uint32_t identity = PC_TUPLE_NUMBER(&s->identities, column, place, attributes);
        if (identity >= s->repeats.count && !pc_builder_check(&s->dictionary, PC_TABLE_PUSH(&s->repeats, 0))) return;
        uint64_t repeat = s->repeats.writable[identity]++;
        uint32_t row = PC_TUPLE_NUMBER(&s->rows, repeat << 32 | s->columns.at[profile].recording, place, attributes);
        pc_builder_check(&s->dictionary, PC_TABLE_PUSH(&s->sightings, (sighting){row, {profile, i}}));
    }
}

static void add_recording(survey *s, uint32_t first) {
    pc_recording recording = {.rows.start = pc_tuples_count(&s->rows)};
    recording.heads = list_profiles(s, first, starts_column);
    recording.blanks = list_profiles(s, first, is_blank);
    uint32_t profile = first;
    do {
        sight_samples(s, profile);
    } while (!s->dictionary.failed && (profile = s->next_profiles.at[profile]));
    recording.rows.count = pc_tuples_count(&s->rows) - recording.rows.start;
    pc_builder_check(&s->dictionary, PC_TABLE_PUSH(&s->out->recordings, recording));
}

/* A counting sort. Each entry first marks the end of its row, which is then filled from the back. */
static bool sort_by_row(const survey *s, pc_rows *out) {
    uint32_t row_count = pc_tuples_count(&s->rows);
    if (!PC_TABLE_APPEND(&out->row_starts, NULL, (size_t)row_count + 1)) return false;
    if (!PC_TABLE_APPEND(&out->cells, NULL, s->sightings.count)) return false;
    uint32_t *starts = out->row_starts.writable;
    PC_EACH (seen, s->sightings) starts[seen->row]++;
    for (uint32_t row = 0; row < row_count; row++) starts[row + 1] += starts[row];
    for (uint32_t i = s->sightings.count; i-- > 0;)
        out->cells.writable[--starts[s->sightings.at[i].row]] = s->sightings.at[i].cell;
    return true;
}

static pc_status run_survey(survey *s, pc_error *err) {
    PC_TRY(pc_columns_classify(&s->columns, s->batch, (pc_kind_rules){0}, err));
    PC_TRY(pc_builder_start_borrowing(&s->dictionary, s->batch, err));
    PC_TRY(pc_importer_start(&s->importer, &s->dictionary, s->batch, err));
    if (!chain_profiles(s)) return pc_fail_nomem(err);
    for (uint32_t profile = 0; profile < s->columns.count; profile++)
        if (s->columns.at[profile].recording == profile) add_recording(s, profile);
    bool is_complete = !s->dictionary.failed && !s->types.failed && !s->identities.failed && !s->rows.failed;
    return is_complete && sort_by_row(s, s->out) ? PC_OK : pc_fail_nomem(err);
}

pc_status pc_rows_find(pc_rows *rows, const pc_batch *batch, pc_error *err) {
    *rows = (pc_rows){0};
    survey s = {.batch = batch, .out = rows};
    pc_status status = run_survey(&s, err);
    PC_TABLE_RELEASE(&s.sightings);
    PC_TABLE_RELEASE(&s.repeats);
    pc_tuples_free(&s.rows);
    pc_tuples_free(&s.identities);
    pc_tuples_free(&s.types);
    pc_importer_free(&s.importer);
    pc_builder_free(&s.dictionary);
    PC_TABLE_RELEASE(&s.next_profiles);
    pc_columns_free(&s.columns);
    return status;
}

void pc_rows_free(pc_rows *rows) {
    PC_TABLE_RELEASE(&rows->recordings);
    PC_TABLE_RELEASE(&rows->profiles);
    PC_TABLE_RELEASE(&rows->cells);
    PC_TABLE_RELEASE(&rows->row_starts);
}
