#include "tests/unit/meaning.h"

#include "base/hash.h"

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

uint64_t read_row(reader *r, const pc_sample *sample) {
    pc_index_list locations = pc_stack_locations(r->batch, sample->stack);
    uint64_t stack = 1, link = pc_hash(1, &r->batch->links.at[sample->link], sizeof(pc_link));
    PC_EACH (location, locations) stack = HASH(stack, read_location(r, *location));
    r->tables[STACKS].of_rows[sample->stack] = stack;
    r->tables[LINKS].of_rows[sample->link] = link;
    return HASH(stack, link, read_attributes(r, sample->attributes));
}

uint64_t read_head(reader *r, const pc_profile *p) {
    return HASH(read_string(r, p->sample_type.type), read_string(r, p->sample_type.unit),
                read_string(r, p->period_type.type), read_string(r, p->period_type.unit),
                read_attributes(r, p->attributes), p->period, p->time_ns, p->duration_ns);
}

uint64_t read_samples(reader *r, const pc_profile *p, hashes identities) {
    uint64_t sum = 0;
    PC_EACH (sample, p->samples) {
        uint64_t identity = HASH(read_row(r, sample), sample->values.count > 0, sample->timestamps.count > 0);
        identities.of_rows[sample - p->samples.at] = identity;
        if (sample->timestamps.count == 0) sum += identity * (uint64_t)pc_sample_total(r->batch, sample);
        for (uint32_t i = 0; i < sample->timestamps.count; i++)
            sum += HASH(identity, r->batch->timestamps.at[sample->timestamps.start + i],
                        sample->values.count ? r->batch->values.at[sample->values.start + i] : 1);
    }
    return sum;
}

hashes room_for(uint32_t count) {
    return (hashes){allocate(count, sizeof(uint64_t)), count};
}

reader reader_of(const pc_batch *b) {
    return (reader){b,
                    {room_for(b->strings.count), room_for(b->attributes.count), room_for(b->functions.count),
                     room_for(b->mappings.count), room_for(b->locations.count), room_for(b->stacks.count),
                     room_for(b->links.count)}};
}

void assert_same_samples(const pc_batch *a, const pc_batch *b) {
    reader left = reader_of(a), right = reader_of(b);
    require(a->profiles.count == b->profiles.count);
    for (uint32_t i = 0; i < a->profiles.count; i++) {
        const pc_profile *p = &a->profiles.at[i], *q = &b->profiles.at[i];
        hashes of_p = room_for(p->samples.count), of_q = room_for(q->samples.count);
        require(of_p.count == of_q.count && read_head(&left, p) == read_head(&right, q));
        require(read_samples(&left, p, of_p) == read_samples(&right, q, of_q));
        require(memcmp(of_p.of_rows, of_q.of_rows, of_p.count * sizeof *of_p.of_rows) == 0);
    }
}

void assert_all_read_and_distinct(hashes table) {
    for (uint32_t i = 1; i < table.count; i++) {
        require(table.of_rows[i] != 0);
        for (uint32_t j = 0; j < i; j++) require(table.of_rows[i] != table.of_rows[j]);
    }
}

void assert_dictionary_is_minimal(const reader *after_reading_all) {
    for (size_t table = 0; table < TABLE_COUNT; table++) assert_all_read_and_distinct(after_reading_all->tables[table]);
}
