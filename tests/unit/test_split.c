/* The pieces of a batch say what it said, and so does a concatenation of batches. */
#include "base/memory.h"
#include "pprofile/concat.h"
#include "pprofile/kind.h"
#include "pprofile/split.h"
#include "tests/unit/meaning.h"
#include "tests/unit/messages.h"
#include "tests/unit/sketch.h"

typedef struct {
    pc_batch **at;
    size_t count;
} batches;

static pc_batch *cut(pc_splitter *splitter, uint64_t most_samples) {
    pc_batch *piece = NULL;
    assert_ok(pc_splitter_cut(splitter, most_samples, &piece, &last_error));
    return keep_batch(piece);
}

/* Pieces that are turned down must leave no mark on those that are taken. */
static batches split(const pc_batch *batch, uint64_t most_samples) {
    batches pieces = {allocate(pc_batch_sample_count(batch) + 1, sizeof(pc_batch *)), 0};
    pc_splitter *splitter = NULL;
    assert_ok(pc_splitter_start(batch, &splitter, &last_error));
    do {
        uint64_t left = pc_splitter_samples_left(splitter);
        cut(splitter, 3 * most_samples);
        pc_batch *piece = pieces.at[pieces.count++] = cut(splitter, most_samples);
        pc_splitter_advance(splitter);
        assert_int_equal(pc_splitter_samples_left(splitter), left - pc_batch_sample_count(piece));
    } while (pc_splitter_samples_left(splitter));
    pc_splitter_free(&splitter);
    return pieces;
}

static void assert_splits(const pc_batch *batch, uint64_t most_samples, const char *expected) {
    batches pieces = split(batch, most_samples);
    pc_buf all = {0};
    PC_EACH (piece, pieces) pc_buf_printf(&all, "[%s]", sketch_of(*piece));
    assert_text(keep_bytes(&all)->bytes, expected);
}

static void columns_are_cut_at_the_same_rows(void **state UNUSED) {
    assert_splits(sketched("s n 0+0: a 1, b 2, a#t 3, a^1 4\ns cpu 0+0: b 20, a 10, c 50"), 4,
                  "[s n 0+0: a 1, b 2\ns cpu 0+0: a 10, b 20][s n 0+0: a#t 3, a^1 4\ns cpu 0+0: c 50]");
}

static void every_column_has_its_head_in_every_part(void **state UNUSED) {
    assert_splits(sketched("s n 0+0: a 1\nt n 0+0: z 9\ns cpu 0+0: b 2"), 1,
                  "[s n 0+0: a 1\ns cpu 0+0:][s n 0+0:\ns cpu 0+0: b 2][t n 0+0: z 9]");
}

static void further_profiles_of_a_column_go_only_where_their_samples_do(void **state UNUSED) {
    assert_splits(sketched("s n 0+0: a 1\ns n 0+0: b 2\ns n 0+0: c 3"), 1,
                  "[s n 0+0: a 1][s n 0+0:\ns n 0+0: b 2][s n 0+0:\ns n 0+0: c 3]");
}

static void a_row_is_never_cut(void **state UNUSED) {
    assert_splits(sketched("s n 0+0: a 1, b 2\ns cpu 0+0: a 10"), 1,
                  "[s n 0+0: a 1\ns cpu 0+0: a 10][s n 0+0: b 2\ns cpu 0+0:]");
}

static void repeats_of_a_stack_are_rows_of_their_own(void **state UNUSED) {
    assert_splits(sketched("s n 0+0: a @1, a 3@2\ns cpu 0+0: a 10, a 30"), 2,
                  "[s n 0+0: a @1\ns cpu 0+0: a 10][s n 0+0: a 3@2\ns cpu 0+0: a 30]");
}

static void a_recording_is_cut_only_if_no_piece_holds_it(void **state UNUSED) {
    assert_splits(sketched("s n 0+0: a 1\nt n 0+0: a 1, b 2"), 2, "[s n 0+0: a 1][t n 0+0: a 1, b 2]");
    assert_splits(sketched("s n 0+0: a 1\nt n 0+0: a 1, b 2, c 3"), 2,
                  "[s n 0+0: a 1\nt n 0+0: a 1][t n 0+0: b 2, c 3]");
}

static void profiles_with_no_samples_go_along(void **state UNUSED) {
    assert_splits(sketched("s n 0+0:\nt n 0+0:"), 1, "[s n 0+0:\nt n 0+0:]");
    assert_splits(sketched("r n 0+0:\ns n 0+0: a 1, b 2\nt n 0+0:"), 1,
                  "[r n 0+0:\ns n 0+0: a 1][s n 0+0: b 2\nt n 0+0:]");
}

static void what_an_edit_left_to_merge_is_merged(void **state UNUSED) {
    pc_batch *batch = sketched("s n 0+0: a 1, b 2, a 3, c 5");
    batch->edited = true;
    assert_splits(batch, 2, "[s n 0+0: a 4, b 2][s n 0+0: c 5]");
}

/* With recordings of several profiles. Each has its own index in `dropped_attributes`, by which its parts are known. */
static pc_batch *tagged_random_batch(void) {
    pc_batch *batch = decoded(packed(random_request((quirks){.missing_tables = one_in(8)})));
    if (batch->edited) batch = compacted(batch); /* the decoder repaired it */
    for (uint32_t i = 0; i < batch->profiles.count; i++) {
        pc_profile *profile = &batch->profiles.writable[i];
        profile->dropped_attributes = i;
        profile->id[0] = 1;
        profile->original_payload = PC_STR("whole");
        if (i == 0 || one_in(3)) continue;
        const pc_profile *model = &batch->profiles.at[random_below(i)];
        profile->time_ns = model->time_ns, profile->duration_ns = model->duration_ns;
        profile->period = model->period, profile->period_type = model->period_type;
        if (one_in(3)) profile->sample_type = model->sample_type;
    }
    return batch;
}

/* What the pieces so far have had of one profile. */
typedef struct {
    uint64_t meaning;
    uint32_t samples, parts, payloads;
} tally;

static void assert_same_pairs(pc_pairs a, pc_pairs b) {
    assert_int_equal(a.count, b.count);
    for (uint32_t i = 0; i < a.count; i++)
        require(pc_str_equal(a.at[i].key, b.at[i].key) && pc_value_equal(&a.at[i].value, &b.at[i].value));
}

static void check_part(const pc_batch *source, reader *before, reader *after, const pc_profile *part, tally *had) {
    const pc_profile *original = &source->profiles.at[part->dropped_attributes];
    assert_int_equal(read_head(after, part), read_head(before, original));
    assert_same_pairs(pc_profile_scope(after->batch, part)->attributes, pc_profile_scope(source, original)->attributes);
    assert_same_bytes(pc_profile_scope(after->batch, part)->name, pc_profile_scope(source, original)->name);
    assert_same_pairs(pc_profile_resource(after->batch, part)->attributes,
                      pc_profile_resource(source, original)->attributes);
    assert_int_equal(pc_is_all_zero(part->id, sizeof part->id), had->parts > 0);
    had->meaning += read_samples(after, part, room_for(part->samples.count));
    had->samples += part->samples.count;
    had->payloads += part->original_payload.size > 0;
    had->parts++;
}

static void check_piece(const pc_batch *source, const pc_batch *piece, tally *tallies) {
    reader before = reader_of(source), after = reader_of(piece);
    require(!piece->edited);
    PC_EACH (part, piece->profiles) {
        require(part == piece->profiles.at || part[-1].dropped_attributes < part->dropped_attributes);
        check_part(source, &before, &after, part, &tallies[part->dropped_attributes]);
    }
    assert_dictionary_is_minimal(&after);
}

/* A sample: its identity, its column, and how many with both came before it. */
typedef struct {
    uint64_t identity;
    const pc_column *column;
    uint32_t repeat;
} placing;

static bool has_same_identity(const placing *a, const placing *b) {
    return a->identity == b->identity && a->column->recording == b->column->recording;
}

static bool is_in_same_row(const placing *a, const placing *b) {
    return has_same_identity(a, b) && a->repeat == b->repeat;
}

static void count_repeats(const placing *earlier, placing *last) {
    for (; earlier < last; earlier++)
        last->repeat += has_same_identity(earlier, last) && pc_str_equal(earlier->column->type, last->column->type) &&
                        pc_str_equal(earlier->column->unit, last->column->unit);
}

static void check_rows(const pc_batch *source, const pc_columns *columns, batches pieces, uint64_t most_samples) {
    placing *placings = allocate(pc_batch_sample_count(source), sizeof(placing)), *next = placings;
    PC_EACH (piece, pieces) {
        reader r = reader_of(*piece);
        const placing *first = next;
        PC_EACH (part, (*piece)->profiles) {
            PC_EACH (sample, part->samples) {
                *next = (placing){read_row(&r, sample), &columns->at[part->dropped_attributes], 0};
                count_repeats(placings, next++);
            }
        }
        for (const placing *a = first; a < next; a++) {
            require((uint64_t)(next - first) <= most_samples || is_in_same_row(a, first));
            for (const placing *b = placings; b < first; b++) require(!is_in_same_row(a, b));
        }
    }
}

static void check_heads(const pc_columns *columns, const pc_batch *piece) {
    PC_EACH (wanted, *columns) {
        bool has_recording = false, has_column = false;
        PC_EACH (part, piece->profiles) {
            const pc_column *column = &columns->at[part->dropped_attributes];
            if (column->recording != wanted->recording) continue;
            has_recording = true;
            has_column |= pc_str_equal(column->type, wanted->type) && pc_str_equal(column->unit, wanted->unit);
        }
        require(has_recording == has_column);
    }
}

static void check_generated(void) {
    pc_batch *batch = tagged_random_batch();
    uint64_t most_samples = 1 + random_below(one_in(2) ? 5 : 60);
    batches pieces = split(batch, most_samples);
    tally *tallies = allocate(batch->profiles.count, sizeof(tally));
    PC_EACH (piece, pieces) check_piece(batch, *piece, tallies);

    reader before = reader_of(batch);
    PC_EACH (profile, batch->profiles) {
        tally had = tallies[profile->dropped_attributes];
        require(had.parts > 0 && had.samples == profile->samples.count);
        assert_int_equal(had.meaning, read_samples(&before, profile, room_for(profile->samples.count)));
        assert_int_equal(had.payloads, had.parts == 1 || had.samples == 0);
    }

    pc_columns columns;
    assert_ok(pc_columns_classify(&columns, batch, (pc_kind_rules){0}, &last_error));
    check_rows(batch, &columns, pieces, most_samples);
    PC_EACH (piece, pieces) check_heads(&columns, *piece);
    pc_columns_free(&columns);
}

static void pieces_say_what_the_batch_said(void **state UNUSED) {
    for_each_seed(500, check_generated);
}

static void a_cut_that_ran_out_of_memory_can_be_tried_again(void **state UNUSED) {
    pc_batch *batch = sketched("s n 0+0: a;b#t 1, c^1 2@5\ns cpu 0+0: a;b#t 3, d 4");
    for (size_t nth = 1;; nth++) {
        pc_splitter *splitter = NULL;
        pc_batch *piece = NULL;
        pc_memory_fail_nth(nth);
        bool started = pc_splitter_start(batch, &splitter, &last_error) == PC_OK;
        bool succeeded = started && pc_splitter_cut(splitter, 3, &piece, &last_error) == PC_OK;
        pc_memory_fail_nth(0);
        if (started)
            assert_sketch(succeeded ? keep_batch(piece) : cut(splitter, 3),
                          "s n 0+0: a;b#t 1, c^1 2@5\ns cpu 0+0: a;b#t 3");
        pc_splitter_free(&splitter);
        if (succeeded) break;
    }
}

static pc_batch *concatenated(pc_batch *const *sources, size_t count) {
    pc_builder builder;
    assert_ok(pc_builder_start(&builder, &last_error));
    for (size_t i = 0; i < count; i++) assert_ok(pc_builder_concat(&builder, sources[i], &last_error));
    return finished_batch(&builder);
}

/* Batches of one generator use the same indices for different things. */
static void check_concatenation(void) {
    pc_batch *sources[] = {tagged_random_batch(), tagged_random_batch(), tagged_random_batch()};
    pc_batch *joined = concatenated(sources, PC_COUNT(sources));
    reader after = reader_of(joined);
    uint32_t count = 0;
    for (size_t i = 0; i < PC_COUNT(sources); i++) {
        reader before = reader_of(sources[i]);
        PC_EACH (original, sources[i]->profiles) {
            require(count < joined->profiles.count);
            const pc_profile *copy = &joined->profiles.at[count++];
            hashes identities = room_for(original->samples.count);
            require(copy->samples.count == original->samples.count);
            assert_same_bytes(pc_profile_scope(joined, copy)->name, pc_profile_scope(sources[i], original)->name);
            assert_int_equal(read_head(&after, copy), read_head(&before, original));
            assert_int_equal(read_samples(&after, copy, identities), read_samples(&before, original, identities));
        }
    }
    assert_int_equal(count, joined->profiles.count);
    assert_dictionary_is_minimal(&after);
}

static void a_concatenation_says_what_its_batches_said(void **state UNUSED) {
    for_each_seed(200, check_concatenation);
}

static pc_str leaf_name(const pc_batch *batch, uint32_t stack) {
    const pc_location *leaf = &batch->locations.at[batch->location_indices.at[batch->stacks.at[stack].start]];
    return batch->strings.at[batch->functions.at[batch->lines.at[leaf->lines.start].function].name];
}

static void equal_indices_in_two_requests_keep_their_own_meanings(void **state UNUSED) {
    pc_batch *joined =
        concatenated((pc_batch *[]){load_batch("cases/same-index-a.otlp"), load_batch("cases/same-index-b.otlp")}, 2);
    const char *expected[][3] = {{"service.name", "shop", "alpha"}, {"host.name", "node-17", "beta"}};
    require(joined->profiles.count == 2);
    for (uint32_t i = 0; i < 2; i++) {
        const pc_profile *profile = &joined->profiles.at[i];
        pc_pairs resource = pc_profile_resource(joined, profile)->attributes;
        assert_text(pc_pairs_text(resource, pc_str_of(expected[i][0])), expected[i][1]);
        assert_text(leaf_name(joined, profile->samples.at->stack), expected[i][2]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(columns_are_cut_at_the_same_rows),
        TEST(every_column_has_its_head_in_every_part),
        TEST(further_profiles_of_a_column_go_only_where_their_samples_do),
        TEST(a_row_is_never_cut),
        TEST(repeats_of_a_stack_are_rows_of_their_own),
        TEST(a_recording_is_cut_only_if_no_piece_holds_it),
        TEST(profiles_with_no_samples_go_along),
        TEST(what_an_edit_left_to_merge_is_merged),
        TEST(pieces_say_what_the_batch_said),
        TEST(a_cut_that_ran_out_of_memory_can_be_tried_again),
        TEST(a_concatenation_says_what_its_batches_said),
        TEST(equal_indices_in_two_requests_keep_their_own_meanings),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
