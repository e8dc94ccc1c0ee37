#include "pprofile/split.h"

#include "base/memory.h"
#include "pprofile/compact.h"
#include "pprofile/rows.h"

/* A place between two rows. It takes the recording to say on which side those with no rows are. */
typedef struct {
    uint32_t recording, row;
} place;

/* What one profile of the source gives to the piece in hand. */
typedef struct {
    pc_samples samples;
    bool is_member;
    bool recurs;   /* it heads a column of a recording that is cut, and so is in other pieces too */
    bool was_sent; /* in a piece that the caller has moved past */
} share;

struct pc_splitter {
    pc_batch *source;
    pc_rows rows;
    pc_importer importer;
    share *shares;      /* one for each profile */
    pc_indices members; /* the profiles of the piece in hand */
    place start, end;   /* of that piece */
};

pc_status pc_splitter_start(const pc_batch *batch, pc_splitter **out, pc_error *err) {
    pc_splitter *s = *out = PC_NEW(pc_splitter);
    if (!s) return pc_fail_nomem(err);
    if (batch->edited)
        PC_TRY(pc_batch_compact(batch, &s->source, err));
    else
        s->source = pc_batch_retain(batch);
    PC_TRY(pc_rows_find(&s->rows, s->source, err));
    PC_TRY(pc_importer_start(&s->importer, NULL, s->source, err));
    s->shares = pc_alloc_zeroed(batch->profiles.count, sizeof(share));
    return s->shares && PC_TABLE_RESERVE(&s->members, batch->profiles.count) ? PC_OK : pc_fail_nomem(err);
}

static void dismiss_members(pc_splitter *s) {
    PC_EACH (profile, s->members) {
        share *given = &s->shares[*profile];
        PC_TABLE_RELEASE(&given->samples);
        given->is_member = given->recurs = false;
    }
    s->members.count = 0;
}

void pc_splitter_free(pc_splitter **splitter) {
    pc_splitter *s = *splitter;
    if (!s) return;
    dismiss_members(s);
    PC_TABLE_RELEASE(&s->members);
    pc_free(s->shares);
    pc_importer_free(&s->importer);
    pc_rows_free(&s->rows);
    pc_batch_release(&s->source);
    pc_free(s);
    *splitter = NULL;
}

static uint32_t samples_between(const pc_splitter *s, uint32_t from_row, uint32_t to_row) {
    return s->rows.row_starts.at[to_row] - s->rows.row_starts.at[from_row];
}

uint64_t pc_splitter_samples_left(const pc_splitter *splitter) {
    return samples_between(splitter, splitter->start.row, splitter->rows.row_starts.count - 1);
}

static place find_end(const pc_splitter *s, uint64_t most_samples) {
    place end = s->start;
    for (; end.recording < s->rows.recordings.count; end.recording++) {
        pc_span rows = s->rows.recordings.at[end.recording].rows;
        uint32_t last = pc_span_end(rows);
        bool fits_here = rows.count == 0 || samples_between(s, s->start.row, last) <= most_samples;
        bool fits_next = samples_between(s, rows.start, last) <= most_samples;
        if (fits_next && !fits_here) break;
        while (end.row < last &&
               (end.row == s->start.row || samples_between(s, s->start.row, end.row + 1) <= most_samples))
            end.row++;
        if (end.row < last) break;
    }
    return end;
}

static share *enlist(pc_splitter *s, uint32_t profile) {
    share *given = &s->shares[profile];
    if (!given->is_member) s->members.writable[s->members.count++] = profile;
    given->is_member = true;
    return given;
}

static void enlist_recording(pc_splitter *s, const pc_recording *recording) {
    bool begins = recording->rows.start >= s->start.row, ends = pc_span_end(recording->rows) <= s->end.row;
    pc_index_list heads = PC_ROWS(pc_index_list, s->rows.profiles, recording->heads);
    pc_index_list blanks = PC_ROWS(pc_index_list, s->rows.profiles, recording->blanks);
    PC_EACH (profile, heads) enlist(s, *profile)->recurs = !(begins && ends);
    if (begins)
        PC_EACH (profile, blanks) enlist(s, *profile);
}

static bool gather_members(pc_splitter *s) {
    const pc_rows *rows = &s->rows;
    for (uint32_t i = s->start.recording; i < rows->recordings.count; i++) {
        if (i >= s->end.recording && rows->recordings.at[i].rows.start >= s->end.row) break;
        enlist_recording(s, &rows->recordings.at[i]);
    }
    for (uint32_t i = rows->row_starts.at[s->start.row]; i < rows->row_starts.at[s->end.row]; i++) {
        pc_cell cell = rows->cells.at[i];
        share *given = enlist(s, cell.profile);
        if (!PC_TABLE_PUSH(&given->samples, s->source->profiles.at[cell.profile].samples.at[cell.sample])) return false;
    }
    pc_sort_indices(s->members.writable, s->members.count);
    return true;
}

/* A backend may drop repeats of an id, and a payload describes the whole. */
static pc_profile import_share(pc_importer *importer, const pc_profile *original, const share *given) {
    pc_profile part = pc_import_profile_head(importer, original);
    part.samples = pc_import_each_sample(importer, given->samples);
    bool is_cut = given->samples.count < original->samples.count || (given->recurs && original->samples.count);
    if (given->was_sent) memset(part.id, 0, sizeof part.id);
    if (given->was_sent || is_cut) part.original_format = part.original_payload = (pc_str){0};
    return part;
}

static void import_members(pc_splitter *s, pc_builder *piece) {
    const pc_batch *source = s->source;
    const pc_resource *last_resource = NULL;
    const pc_scope *last_scope = NULL;
    pc_importer_turn_to(&s->importer, piece);
    PC_EACH (member, s->members) {
        const pc_profile *profile = &source->profiles.at[*member];
        const pc_resource *resource = pc_profile_resource(source, profile);
        const pc_scope *scope = pc_profile_scope(source, profile);
        if (resource != last_resource) pc_builder_add_resource(piece, *resource);
        if (scope != last_scope) pc_builder_add_scope(piece, *scope);
        pc_builder_add_profile(piece, import_share(&s->importer, profile, &s->shares[*member]));
        last_resource = resource;
        last_scope = scope;
    }
    pc_importer_turn_to(&s->importer, NULL);
}

pc_status pc_splitter_cut(pc_splitter *splitter, uint64_t most_samples, pc_batch **out, pc_error *err) {
    dismiss_members(splitter);
    splitter->end = find_end(splitter, most_samples);
    pc_builder piece;
    bool started = pc_builder_start(&piece, err) == PC_OK;
    if (pc_builder_check(&piece, started && gather_members(splitter))) import_members(splitter, &piece);
    return pc_builder_finish(&piece, out, err);
}

void pc_splitter_advance(pc_splitter *splitter) {
    PC_EACH (profile, splitter->members) splitter->shares[*profile].was_sent = true;
    dismiss_members(splitter);
    splitter->start = splitter->end;
}
