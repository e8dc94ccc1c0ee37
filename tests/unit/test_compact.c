/* Compaction says the same in fewer rows. */
#include "base/hash.h"
#include "tests/unit/messages.h"
#include "tests/unit/sketch.h"

static void assert_compacts(const char *from, const char *to) {
    assert_sketch(compacted(sketched(from)), to);
}

static void identity_is_stack_attributes_and_link(void **state UNUSED) {
    assert_compacts("s cpu 0+0: a;b 1, a 2, a;b#t 4, a;b^1 8, a;b 16 32, a;b#t 64, a;b#u 1, a;b^2 1, a;b^1 1",
                    "s cpu 0+0: a;b 49, a 2, a;b#t 68, a;b^1 9, a;b#u 1, a;b^2 1");
}

static void shapes_stay_apart_and_events_line_up(void **state UNUSED) {
    assert_compacts("s cpu 0+0: a @1, a 5@2, a 7, b 1@9, a @3 @1, a 6@4 -1@5, a 1",
                    "s cpu 0+0: a @1 @3 @1, a 5@2 6@4 -1@5, a 8, b 1@9");
}

static void rows_of_zero_and_empty_profiles_stay(void **state UNUSED) {
    assert_compacts("s cpu 0+0: a 0, b 3, b -3\ns cpu 0+0:\ns cpu 0+0: a 1",
                    "s cpu 0+0: a 0, b 0\ns cpu 0+0:\ns cpu 0+0: a 1");
}

static void sums_saturate(void **state UNUSED) {
    assert_compacts("s cpu 0+0: a 9223372036854775807, a 1, b -9223372036854775807 -5",
                    "s cpu 0+0: a 9223372036854775807, b -9223372036854775808");
    pc_batch *batch = sketched("s cpu 0+0: a 9223372036854775807, b @1");
    assert_int_equal(pc_profile_total(batch, batch->profiles.at), INT64_MAX);
}

/* Hashes of what rows mean, whatever their indices. Each marks what it reads, which shows up orphans. */
typedef struct {
    uint64_t *of_rows; /* 0 for a row that was not read */
    uint32_t count;
} hashes;

enum { STRINGS, ATTRIBUTES, FUNCTIONS, MAPPINGS, LOCATIONS, STACKS, LINKS, TABLE_COUNT };

typedef struct {
    const pc_batch *batch;
    hashes tables[TABLE_COUNT];
} reader;

#define HASH(...) pc_hash(1, (uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}))

static uint64_t read_string(reader *r, uint32_t row) {
    return r->tables[STRINGS].of_rows[row] = pc_hash(1, r->batch->strings.at[row].at, r->batch->strings.at[row].size);
}

static uint64_t read_attributes(reader *r, pc_span span) {
    pc_index_list list = pc_attributes_in(r->batch, span);
    uint64_t in_any_order = 0;
    PC_EACH (row, list) {
        const pc_attribute *a = &r->batch->attributes.at[*row];
        uint64_t hash = pc_value_hash(HASH(read_string(r, a->key), read_string(r, a->unit)), &a->value);
        in_any_order += r->tables[ATTRIBUTES].of_rows[*row] = hash;
    }
    return in_any_order;
}

static uint64_t read_function(reader *r, uint32_t row) {
    const pc_function *f = &r->batch->functions.at[row];
    return r->tables[FUNCTIONS].of_rows[row] = HASH(read_string(r, f->name), read_string(r, f->system_name),
                                                    read_string(r, f->filename), f->start_line);
}

static uint64_t read_mapping(reader *r, uint32_t row) {
    const pc_mapping *m = &r->batch->mappings.at[row];
    uint64_t file = HASH(read_string(r, m->filename), read_attributes(r, m->attributes));
    return r->tables[MAPPINGS].of_rows[row] = HASH(m->memory_start, m->memory_limit, m->file_offset, file);
}

static uint64_t read_location(reader *r, uint32_t row) {
    const pc_location *l = &r->batch->locations.at[row];
    pc_line_list lines = pc_location_lines(r->batch, l);
    uint64_t hash = HASH(l->address, read_mapping(r, l->mapping), read_attributes(r, l->attributes));
    PC_EACH (line, lines) hash = HASH(hash, read_function(r, line->function), line->line, line->column);
    return r->tables[LOCATIONS].of_rows[row] = hash;
}

static uint64_t read_identity(reader *r, const pc_sample *sample) {
    pc_index_list locations = pc_stack_locations(r->batch, sample->stack);
    uint64_t stack = 1, link = pc_hash(1, &r->batch->links.at[sample->link], sizeof(pc_link));
    PC_EACH (location, locations) stack = HASH(stack, read_location(r, *location));
    r->tables[STACKS].of_rows[sample->stack] = stack;
    r->tables[LINKS].of_rows[sample->link] = link;
    return HASH(stack, link, read_attributes(r, sample->attributes), sample->values.count > 0,
                sample->timestamps.count > 0);
}

/* A sum that stays the same when samples of one identity are joined, and at no other change. */
static uint64_t read_profile(reader *r, const pc_profile *p, hashes identities) {
    uint64_t sum = HASH(read_string(r, p->sample_type.type), read_string(r, p->sample_type.unit),
                        read_string(r, p->period_type.type), read_string(r, p->period_type.unit),
                        read_attributes(r, p->attributes), p->scope, p->period, p->time_ns, p->duration_ns);
    PC_EACH (sample, p->samples) {
        uint64_t identity = identities.of_rows[sample - p->samples.at] = read_identity(r, sample);
        if (sample->timestamps.count == 0) sum += identity * (uint64_t)pc_sample_total(r->batch, sample);
        for (uint32_t i = 0; i < sample->timestamps.count; i++)
            sum += HASH(identity, r->batch->timestamps.at[sample->timestamps.start + i],
                        sample->values.count ? r->batch->values.at[sample->values.start + i] : 1);
    }
    return sum;
}

static hashes room_for(uint32_t count) {
    return (hashes){allocate(count, sizeof(uint64_t)), count};
}

static reader reader_of(const pc_batch *b) {
    return (reader){b,
                    {room_for(b->strings.count), room_for(b->attributes.count), room_for(b->functions.count),
                     room_for(b->mappings.count), room_for(b->locations.count), room_for(b->stacks.count),
                     room_for(b->links.count)}};
}

static void assert_all_read_and_distinct(hashes table) {
    for (uint32_t i = 1; i < table.count; i++) {
        require(table.of_rows[i] != 0);
        for (uint32_t j = 0; j < i; j++) require(table.of_rows[i] != table.of_rows[j]);
    }
}

static void check_generated(void) {
    pc_batch *batch = decoded(packed(random_request((quirks){.missing_tables = one_in(4), .data_at_zero = one_in(4)})));
    pc_batch *compact = compacted(batch);
    reader before = reader_of(batch), after = reader_of(compact);
    require(compact->profiles.count == batch->profiles.count && !compact->edited);
    for (uint32_t i = 0; i < batch->profiles.count; i++) {
        const pc_profile *original = &batch->profiles.at[i], *result = &compact->profiles.at[i];
        hashes identities = room_for(result->samples.count);
        assert_int_equal(read_profile(&after, result, identities),
                         read_profile(&before, original, room_for(original->samples.count)));
        assert_all_read_and_distinct(identities);
    }
    for (size_t table = 0; table < TABLE_COUNT; table++) assert_all_read_and_distinct(after.tables[table]);
}

static void meaning_stays_and_orphans_and_duplicates_go(void **state UNUSED) {
    for_each_seed(1000, check_generated);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(identity_is_stack_attributes_and_link),       TEST(shapes_stay_apart_and_events_line_up),
        TEST(rows_of_zero_and_empty_profiles_stay),        TEST(sums_saturate),
        TEST(meaning_stays_and_orphans_and_duplicates_go),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
