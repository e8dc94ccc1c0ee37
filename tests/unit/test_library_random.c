/* Random calls on a few values that copy from and move into each other, now and then short of memory. After each, every
 * value is as a naive model says, and all that was borrowed is as it was. */
#include "base/memory.h"
#include "tests/unit/library_model.h"

typedef struct {
    pprofile_data *data;
    model expected;
    bool ids_unknown; /* the model knows only the meaning of the tree */
    pprofile_sample borrowed_sample;
    pprofile_location borrowed_location;
    const char *borrowed_fields; /* NULL once the borrowing has ended */
} subject;

static subject subjects[3];
static pprofile_status status;

/* Makes the call, and returns from the step if that ran out of memory. */
#define ATTEMPT(call)                                                                                                  \
    do {                                                                                                               \
        pc_memory_fail_nth(one_in(5) ? 1 + random_below(one_in(2) ? 4 : 40) : 0);                                      \
        status = (call);                                                                                               \
        pc_memory_fail_nth(0);                                                                                         \
        if (status == PPROFILE_NO_MEMORY) return;                                                                      \
    } while (0)

#define PERFORM(call)                                                                                                  \
    do {                                                                                                               \
        ATTEMPT(call);                                                                                                 \
        assert_done(status);                                                                                           \
    } while (0)

static pprofile_text random_text(void) {
    static const char *const texts[] = {"", "a", "b", "c", "größe", "a somewhat longer text"};
    return pprofile_text_of(ONE_OF(texts));
}

static pprofile_value random_value(void);

static pprofile_pairs random_pairs(bool with_keys, bool with_values) {
    uint32_t count = random_below(3);
    pprofile_pair *pairs = allocate(count, sizeof *pairs);
    for (uint32_t i = 0; i < count && with_keys; i++) pairs[i].key = random_text();
    for (uint32_t i = 0; i < count && with_values; i++) pairs[i].value = random_value();
    return (pprofile_pairs){pairs, count};
}

static pprofile_value random_value(void) {
    pprofile_type type = random_below(PPROFILE_BYTES + 1);
    switch (type) {
    case PPROFILE_BOOL: return (pprofile_value){type, {.boolean = one_in(2)}};
    case PPROFILE_INT: return (pprofile_value){type, {.integer = random_below(3)}};
    case PPROFILE_DOUBLE: return (pprofile_value){type, {.real = random_below(3) / 2.0}};
    case PPROFILE_ARRAY:
    case PPROFILE_MAP: return (pprofile_value){type, {.items = random_pairs(type == PPROFILE_MAP, true)}};
    default: return (pprofile_value){type, {.text = random_text()}};
    }
}

static pprofile_id random_id(const subject *s, pprofile_table table) {
    return random_below(s->expected.tables[table].count);
}

static pprofile_ids random_ids(const subject *s, pprofile_table table) {
    uint32_t count = random_below(4);
    pprofile_id *ids = allocate(count, sizeof *ids);
    for (uint32_t i = 0; i < count; i++) ids[i] = random_id(s, table);
    return (pprofile_ids){ids, count};
}

/* As deep as asked, or as the way that it took goes. */
static pprofile_path random_path(subject *s, uint32_t depth) {
    pprofile_path path = pprofile_root();
    while (path.depth < depth && item_at(&s->expected, path)->count)
        path = pprofile_child(path, random_below(item_at(&s->expected, path)->count));
    return path;
}

static void drop_payloads(item *it) {
    it->payload = NULL;
    for (uint32_t i = 0; i < it->count; i++) drop_payloads(&it->children[i]);
}

static bool repeats_a_key(const model *m, const item *it, uint32_t depth) {
    for (uint32_t i = 0; i < it->count; i++)
        if (repeats_a_key(m, &it->children[i], depth + 1)) return true;
    const item *attributes = m->tables[PPROFILE_ATTRIBUTES].children;
    pprofile_ids ids = depth == 4 ? it->refers_to[PPROFILE_ATTRIBUTES] : (pprofile_ids){0};
    PC_EACH (a, ids)
        for (const pprofile_id *b = ids.at; b < a; b++)
            if (!strncmp(attributes[*a].fields, attributes[*b].fields, strcspn(attributes[*a].fields, "=")))
                return true;
    return false;
}

static void expect_interned(subject *s, pprofile_table table, pprofile_id id, item entry) {
    item *entries = &s->expected.tables[table];
    if (id == entries->count) add_child(entries, entry);
    require(id < entries->count);
    assert_string_equal(item_meaning(&s->expected, &entries->children[id]), item_meaning(&s->expected, &entry));
}

static void expect_set(subject *s, pprofile_table table, pprofile_id id, item entry) {
    item *place = &s->expected.tables[table].children[id], before = *place;
    *place = entry;
    bool is_legal = !repeats_a_key(&s->expected, &s->expected.root, 0);
    assert_int_equal(status, is_legal ? PPROFILE_OK : PPROFILE_INVALID);
    if (is_legal) drop_payloads(&s->expected.root);
    if (!is_legal) *place = before;
}

#define INTERN_OR_SET(s, kind, table, ...)                                                                             \
    do {                                                                                                               \
        pprofile_##kind entry = {__VA_ARGS__};                                                                         \
        pprofile_id id = one_in(3) ? random_id(s, table) : 0, again = 0;                                               \
        ATTEMPT(id ? pprofile_set_##kind((s)->data, id, &entry) : pprofile_intern_##kind((s)->data, &entry, &again));  \
        if (id) expect_set(s, table, id, item_of_##kind(&entry));                                                      \
        if (id) return;                                                                                                \
        expect_interned(s, table, again, item_of_##kind(&entry));                                                      \
        assert_done(pprofile_intern_##kind((s)->data, &entry, &id));                                                   \
        assert_int_equal(id, again);                                                                                   \
    } while (0)

static void write_entry(subject *s) {
    pprofile_ids attributes = random_ids(s, PPROFILE_ATTRIBUTES);
    pprofile_line lines[] = {{random_id(s, PPROFILE_FUNCTIONS), 1, 2}, {random_id(s, PPROFILE_FUNCTIONS), 3, 4}};
    pprofile_id mapping = random_id(s, PPROFILE_MAPPINGS);
    pprofile_text a = random_text(), b = random_text();
    uint8_t number = (uint8_t)random_below(3);
    pprofile_table table = random_below(TABLE_COUNT);
    switch (table) {
    case PPROFILE_ATTRIBUTES: INTERN_OR_SET(s, attribute, table, a, random_value(), b); break;
    case PPROFILE_FUNCTIONS: INTERN_OR_SET(s, function, table, a, b, a, number); break;
    case PPROFILE_MAPPINGS: INTERN_OR_SET(s, mapping, table, number, 9, 1, a, attributes); break;
    case PPROFILE_LOCATIONS: INTERN_OR_SET(s, location, table, mapping, 5, {lines, number}, attributes); break;
    case PPROFILE_STACKS: INTERN_OR_SET(s, stack, table, random_ids(s, PPROFILE_LOCATIONS)); break;
    case PPROFILE_LINKS: INTERN_OR_SET(s, link, table, {number}, {(uint8_t)a.size}); break;
    }
}

/* `path` is of a row to be replaced if it is as deep as the row, and else of its parent. */
static void expect_row(subject *s, pprofile_path path, uint32_t depth, item row) {
    bool is_legal = !repeats_a_key(&s->expected, &row, depth);
    assert_int_equal(status, is_legal ? PPROFILE_OK : PPROFILE_INVALID);
    if (!is_legal) return;
    item *place = item_at(&s->expected, path);
    if (path.depth < depth) {
        add_child(place, row);
        return;
    }
    row.children = place->children;
    row.count = place->count;
    *place = row;
    if (depth == 4) drop_payloads(&s->expected.root);
}

static pprofile_status append_resource(pprofile_data *data, pprofile_path root UNUSED,
                                       const pprofile_resource *resource, pprofile_path *added) {
    return pprofile_append_resource(data, resource, added);
}

#define APPEND_OR_SET(s, kind, append, path, row_depth, ...)                                                           \
    do {                                                                                                               \
        pprofile_##kind row = {__VA_ARGS__};                                                                           \
        bool sets = (path).depth == (row_depth);                                                                       \
        ATTEMPT(sets ? pprofile_set_##kind((s)->data, path, &row) : append((s)->data, path, &row, NULL));              \
        expect_row(s, path, row_depth, item_of_##kind(&row));                                                          \
    } while (0)

static void write_row(subject *s) {
    pprofile_path path = random_path(s, one_in(2) ? 3 : random_below(5));
    uint32_t depth = path.depth + (path.depth == 0 || (path.depth < 4 && !one_in(4)));
    pprofile_text a = random_text(), b = random_text();
    pprofile_pairs pairs = random_pairs(true, true), keys = random_pairs(true, false);
    pprofile_entity_ref entity = {a, b, keys, keys};
    pprofile_ids attributes = random_ids(s, PPROFILE_ATTRIBUTES);
    pprofile_id stack = random_id(s, PPROFILE_STACKS), link = random_id(s, PPROFILE_LINKS);
    uint32_t count = 1 + random_below(2), shape = random_below(3);
    int64_t values[] = {random_below(5), -1};
    uint64_t timestamps[] = {random_bits(), 2};
    if (depth == 1) APPEND_OR_SET(s, resource, append_resource, path, 1, a, pairs, shape, {&entity, count - 1});
    if (depth == 2) APPEND_OR_SET(s, scope, pprofile_append_scope, path, 2, a, b, a, pairs, shape);
    if (depth == 3)
        APPEND_OR_SET(s, profile, pprofile_append_profile, path, 3, {a, b}, {b, a}, values[0], timestamps[0], 1,
                      {{(uint8_t)shape}}, attributes, shape, a, a);
    if (depth == 4)
        APPEND_OR_SET(s, sample, pprofile_append_sample, path, 4, stack, link, attributes,
                      {values, shape == 0 ? 0 : count}, {timestamps, shape == 1 ? 0 : count});
}

static bool has_rank_zero(const pprofile_data *data UNUSED, pprofile_path row, void *ranks) {
    return ((int *)ranks)[row.index[row.depth - 1]] == 0;
}

static int by_rank(const pprofile_data *data UNUSED, pprofile_path a, pprofile_path b, void *ranks) {
    return ((int *)ranks)[a.index[a.depth - 1]] - ((int *)ranks)[b.index[b.depth - 1]];
}

static void remove_or_sort(subject *s) {
    enum { RANKS = 4 };
    pprofile_path path = random_path(s, random_below(4));
    item *parent = item_at(&s->expected, path), before = *parent;
    int *ranks = allocate(before.count, sizeof *ranks);
    for (uint32_t i = 0; i < before.count; i++) ranks[i] = (int)random_below(RANKS);
    bool sorts = one_in(2);
    PERFORM(sorts ? pprofile_sort(s->data, path, by_rank, ranks)
                  : pprofile_remove_if(s->data, path, has_rank_zero, ranks));
    parent->count = 0;
    for (int rank = 0; rank < (sorts ? RANKS : 1); rank++)
        for (uint32_t i = 0; i < before.count; i++)
            if (sorts ? ranks[i] == rank : ranks[i] != 0) add_child(parent, before.children[i]);
    if (parent->count < before.count) drop_payloads(&s->expected.root);
}

/* The same, in terms of entries newly added to the other model. */
static item transplanted(model *to, const model *from, item it) {
    for (unsigned table = 0; table < TABLE_COUNT; table++) {
        pprofile_ids old = it.refers_to[table];
        pprofile_id *ids = allocate(old.count, sizeof *ids);
        for (uint32_t i = 0; i < old.count; i++) {
            add_child(&to->tables[table], transplanted(to, from, from->tables[table].children[old.at[i]]));
            ids[i] = to->tables[table].count - 1;
        }
        it.refers_to[table].at = ids;
    }
    for (uint32_t i = 0; i < it.count; i++) it.children[i] = transplanted(to, from, it.children[i]);
    return it;
}

static void move_children(subject *to) {
    subject *from = &ONE_OF(subjects);
    pprofile_path to_path = random_path(to, random_below(4)), from_path = random_path(from, to_path.depth);
    if (to_path.depth != from_path.depth) return;
    if (to != from) to->borrowed_fields = NULL;
    PERFORM(pprofile_move_and_append(to->data, to_path, from->data, from_path));
    item *target = item_at(&to->expected, to_path), *source = item_at(&from->expected, from_path);
    if (target == source || source->count == 0) return;
    for (uint32_t i = 0; i < source->count; i++)
        add_child(target,
                  to == from ? source->children[i] : transplanted(&to->expected, &from->expected, source->children[i]));
    source->count = 0;
    to->ids_unknown = to != from;
    if (from_path.depth == 3) drop_payloads(&from->expected.root);
}

static void copy_over(subject *to) {
    subject *from = &ONE_OF(subjects);
    to->borrowed_fields = from->borrowed_fields = NULL;
    pprofile_data *copy = keep_data(pprofile_copy(from->data));
    PERFORM(pprofile_move(to->data, copy));
    to->expected = from->expected;
}

/* Makes the next write a fork, so that chains of stores get long enough to be cut. */
static void take_snapshot(subject *s) {
    s->borrowed_fields = NULL;
    keep_data(pprofile_copy(s->data));
}

static void reserve(subject *s) {
    pprofile_path path = random_path(s, random_below(4));
    PERFORM(pprofile_reserve(s->data, path, random_below(20)));
}

static void reclaim_or_reread(subject *s) {
    s->borrowed_fields = NULL;
    if (one_in(2)) {
        PERFORM(pprofile_reclaim(s->data));
        return;
    }
    pc_str bytes = marshalled(s->data, PPROFILE_PROTOBUF, PPROFILE_REVISION_1_10);
    decoded(bytes); /* which checks the invariants */
    PERFORM(pprofile_unmarshal(s->data, bytes.at, bytes.size, PPROFILE_PROTOBUF, PPROFILE_REVISION_1_10, NULL));
    s->ids_unknown = true;
}

static const char *borrowed_fields(const subject *s) {
    item sample = item_of_sample(&s->borrowed_sample), location = item_of_location(&s->borrowed_location);
    return item_meaning(&(model){0}, &(item){.fields = sample.fields, .payload = location.fields});
}

static void check_and_borrow(subject *s) {
    model actual = model_of(s->data);
    if (s->ids_unknown)
        assert_string_equal(item_meaning(&actual, &actual.root), item_meaning(&s->expected, &s->expected.root));
    else
        assert_string_equal(model_state(&actual), model_state(&s->expected));
    s->expected = actual;
    s->ids_unknown = false;

    if (s->borrowed_fields) assert_string_equal(borrowed_fields(s), s->borrowed_fields);
    pprofile_path path = random_path(s, 4);
    if (s->borrowed_fields || path.depth < 4) return;
    assert_done(pprofile_get_sample(s->data, path, &s->borrowed_sample));
    assert_done(pprofile_get_location(s->data, random_id(s, PPROFILE_LOCATIONS), &s->borrowed_location));
    s->borrowed_fields = borrowed_fields(s);
}

static void run_steps(void) {
    void (*const usual[])(subject *) = {write_entry, write_entry, write_row, write_row, write_row, take_snapshot};
    void (*const rare[])(subject *) = {remove_or_sort, remove_or_sort, move_children,    move_children,
                                       copy_over,      reserve,        reclaim_or_reread};
    for (size_t i = 0; i < PC_COUNT(subjects); i++) {
        subjects[i] = (subject){.data = i ? keep_data(pprofile_new()) : every_field()};
        subjects[i].expected = model_of(subjects[i].data);
    }
    uint32_t rarity = one_in(3) ? 40 : 4;
    for (int step = 0; step < 250; step++) {
        subject *s = &subjects[one_in(3) ? random_below(PC_COUNT(subjects)) : 0];
        (one_in(rarity) ? ONE_OF(rare) : ONE_OF(usual))(s);
        for (size_t i = 0; i < PC_COUNT(subjects); i++) check_and_borrow(&subjects[i]);
    }
}

static void random_calls_agree_with_the_model(void **state UNUSED) {
    for_each_seed(20, run_steps);
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(random_calls_agree_with_the_model)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
