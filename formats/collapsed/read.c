#include "formats/collapsed/collapsed.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/digits.h"
#include "base/number.h"
#include "base/text.h"
#include "formats/collapsed/columns.h"
#include "formats/collapsed/syntax.h"
#include "pprofile/builder.h"

/* What one line says. */
typedef struct {
    pc_str stack;
    pc_fixed values[PC_MOST_COLUMNS];
} entry;

typedef struct {
    pc_samples samples;
    int64_t weight; /* the sum of its values, signs aside */
} column;

typedef struct {
    unsigned column_count, decimals;
    uint64_t finest_line; /* the first with that many decimals */
    column columns[PC_MOST_COLUMNS];
    pc_builder builder;
    pc_indices locations_by_name; /* 0 until known */
    pc_indices stack;
    pc_buf repaired;
} reading;

/* One line. */

static pc_status reject_value(pc_last_word last, bool is_open, pc_error *err) {
    bool starts_like_number = isdigit((unsigned char)last.word.at[last.word.size > 1 && last.word.at[0] == '-']);
    if (last.gap.size && starts_like_number && !memchr(last.word.at, ';', last.word.size))
        return pc_fail(err, PC_INVALID,
                       "\"%.*s\" is not a value; write it as 1234 or 1234.5, with no unit and no separators",
                       PC_STR_ARG(last.word));
    if (is_open) return pc_fail(err, PC_INVALID, "it is cut off before its value");
    return pc_fail(err, PC_INVALID, "it has no value; a line is a stack, a space and a number, as in \"main;work 7\"");
}

static pc_status parse_line(const reading *r, const pc_stack_lines *line, entry *out, pc_error *err) {
    pc_str text = line->text;
    if (memchr(text.at, '\0', text.size)) return pc_fail(err, PC_INVALID, "it has a NUL byte, so the file is damaged");
    for (unsigned i = r->column_count; i-- > 0;) {
        pc_last_word last = pc_last_word_of(text);
        pc_status status = last.gap.size ? pc_fixed_parse(last.word, &out->values[i]) : PC_INVALID;
        if (status == PC_INVALID) return reject_value(last, line->is_open, err);
        if (status != PC_OK)
            return pc_fail(err, PC_INVALID, "%.*s has more digits than 64 bits hold", PC_STR_ARG(last.word));
        text = last.before;
    }
    out->stack = pc_str_trim(text);
    return PC_OK;
}

typedef pc_status entry_fn(reading *r, const entry *e, uint64_t line_number, pc_error *err);

static pc_status visit_entries(reading *r, pc_str text, entry_fn *visit, pc_error *err) {
    for (pc_stack_lines line = {.rest = text}; pc_stack_lines_next(&line);) {
        entry e = {0};
        pc_status status = parse_line(r, &line, &e, err);
        if (status == PC_OK) status = visit(r, &e, line.number, err);
        if (status != PC_OK) return pc_wrap(err, status, "line %" PRIu64, line.number);
    }
    return PC_OK;
}

/* Stacks. */

static uint32_t intern_name(reading *r, pc_str name) {
    if (pc_utf8_is_valid(name)) return pc_intern_string(&r->builder, name);
    r->repaired.size = 0;
    pc_buf_add_utf8(&r->repaired, name);
    pc_builder_check(&r->builder, !r->repaired.failed);
    return pc_intern_string(&r->builder, pc_buf_str(&r->repaired));
}

static uint32_t location_named(reading *r, pc_str text) {
    pc_builder *builder = &r->builder;
    uint32_t name = intern_name(r, text);
    uint32_t unseen = builder->batch->strings.count - r->locations_by_name.count;
    if (!name || !pc_builder_check(builder, PC_TABLE_APPEND(&r->locations_by_name, NULL, unseen))) return 0;
    uint32_t *location = &r->locations_by_name.writable[name];
    if (*location) return *location;
    pc_line line = {.function = pc_intern_function(builder, (pc_function){.name = name})};
    return *location = pc_intern_location(builder, (pc_location){0}, (pc_line_list){&line, 1});
}

/* A `;` at the very end starts no frame, as flamegraph.pl has it. */
static uint32_t intern_stack(reading *r, pc_str text) {
    r->stack.count = 0;
    while (text.size && !r->builder.failed) {
        uint32_t location = location_named(r, pc_str_cut(&text, ';'));
        pc_builder_check(&r->builder, PC_TABLE_PUSH(&r->stack, location));
    }
    uint32_t *frames = r->stack.writable; /* the model has the leaf first */
    for (uint32_t low = 0, high = r->stack.count; low + 1 < high; low++) {
        uint32_t outer = frames[low];
        frames[low] = frames[--high];
        frames[high] = outer;
    }
    return pc_intern_stack(&r->builder, PC_ALL_ROWS(pc_index_list, r->stack));
}

/* Values. */

static pc_status note_decimals(reading *r, const entry *e, uint64_t line_number, pc_error *err) {
    (void)err;
    for (unsigned i = 0; i < r->column_count; i++) {
        if (e->values[i].decimals <= r->decimals) continue;
        r->decimals = e->values[i].decimals;
        r->finest_line = line_number;
    }
    return PC_OK;
}

/* Sums of whole values saturate, as everywhere. Those that only our scaling makes too large must not. */
static pc_status add_sample(reading *r, column *into, uint32_t stack, pc_fixed value, pc_error *err) {
    int64_t scaled = pc_multiply_saturating(value.scaled, pc_power_of_ten(r->decimals - value.decimals));
    into->weight = pc_add_saturating(into->weight, pc_multiply_saturating(scaled, scaled < 0 ? -1 : 1));
    if (r->decimals && into->weight == INT64_MAX)
        return pc_fail(err, PC_INVALID,
                       "with the %u decimals of line %" PRIu64
                       ", the values add up to more than 64 bits hold; round them",
                       r->decimals, r->finest_line);
    pc_sample sample = {.stack = stack, .values = pc_builder_add_value(&r->builder, scaled)};
    pc_builder_check(&r->builder, PC_TABLE_PUSH(&into->samples, sample));
    return pc_builder_status(&r->builder, err);
}

static pc_status add_entry(reading *r, const entry *e, uint64_t line_number, pc_error *err) {
    (void)line_number;
    uint32_t stack = intern_stack(r, e->stack);
    for (unsigned i = 0; i < r->column_count; i++) PC_TRY(add_sample(r, &r->columns[i], stack, e->values[i], err));
    return PC_OK;
}

/* The batch. */

static void add_profiles(reading *r) {
    static const char *const types[][PC_MOST_COLUMNS] = {{"samples"}, {"before", "after"}};
    pc_builder *builder = &r->builder;
    char unit[32] = "count";
    if (r->decimals) snprintf(unit, sizeof unit, PC_FRACTIONAL_COUNT "%u", r->decimals);
    pc_builder_add_resource(builder, (pc_resource){0});
    pc_builder_add_scope(builder, (pc_scope){0});
    for (unsigned i = 0; i < r->column_count; i++) {
        pc_profile profile = {.samples = r->columns[i].samples};
        profile.sample_type.type = pc_intern_string(builder, pc_str_of(types[r->column_count - 1][i]));
        profile.sample_type.unit = pc_intern_string(builder, pc_str_of(unit));
        r->columns[i].samples = (pc_samples){0};
        pc_builder_add_profile(builder, profile);
    }
    builder->batch->edited = true; /* a stack may come on several lines */
}

static pc_status decode(reading *r, pc_str text, pc_batch **out, pc_error *err) {
    if (r->column_count == 0) PC_TRY(pc_collapsed_count_columns(text, &r->column_count, err));
    PC_TRY(visit_entries(r, text, note_decimals, err));
    PC_TRY(pc_builder_start(&r->builder, err));
    PC_TRY(visit_entries(r, text, add_entry, err));
    if (r->columns[0].samples.count == 0) return PC_OK;
    add_profiles(r);
    return pc_builder_finish(&r->builder, out, err);
}

/* With 0 columns, the text has to show how many it has. */
static pc_status decode_columns(pc_str text, unsigned column_count, pc_batch **out, pc_error *err) {
    reading r = {.column_count = column_count};
    pc_status status = decode(&r, text, out, err);
    for (unsigned i = 0; i < PC_MOST_COLUMNS; i++) PC_TABLE_RELEASE(&r.columns[i].samples);
    pc_builder_free(&r.builder);
    PC_TABLE_RELEASE(&r.locations_by_name);
    PC_TABLE_RELEASE(&r.stack);
    pc_buf_free(&r.repaired);
    return status;
}

pc_status pc_collapsed_decode(pc_str text, pc_batch **out, pc_error *err) {
    return decode_columns(text, 0, out, err);
}

pc_status pc_collapsed_decode_one_column(pc_str text, pc_batch **out, pc_error *err) {
    return decode_columns(text, 1, out, err);
}

pc_status pc_collapsed_read(pc_input *input, pc_record *out, pc_error *err) {
    pc_str text;
    PC_TRY(pc_input_take_rest(input, &text, err));
    return pc_collapsed_decode(text, &out->batch, err);
}
