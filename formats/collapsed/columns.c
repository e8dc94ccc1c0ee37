#include "formats/collapsed/columns.h"

#include <inttypes.h>

#include "base/tuples.h"
#include "formats/collapsed/syntax.h"

typedef struct {
    pc_str text;
    uint64_t lines, pairs; /* a pair is a line that could have two values */
    uint64_t open_single;  /* the number of the last line, if it has one value and no line end */
    bool has_doubtful_pair, has_spaced_thousands;
    bool shows_whole_values; /* by a value, or a name, that a writer of 1 234 would have spelled otherwise */
    pc_tuples numbered_callers, stacks;
} survey;

static bool is_one_space(pc_str gap) {
    return pc_str_equal(gap, PC_STR(" "));
}

/* In `thread 12<TAB>4`, the gaps show where the name ends. */
static bool is_pair(pc_last_word last) {
    if (!pc_ends_in_number(last.before)) return false;
    return !is_one_space(pc_last_word_of(last.before).gap) || !memchr(last.gap.at, '\t', last.gap.size);
}

static bool could_be_spaced_thousands(pc_last_word last) {
    return is_one_space(last.gap) && pc_could_be_one_number(last.before, last.word);
}

static void survey_line(survey *s, const pc_stack_lines *line) {
    pc_last_word last = pc_last_word_of(line->text);
    bool is_two = is_pair(last), could_be_thousands = could_be_spaced_thousands(last);
    s->lines++;
    s->pairs += is_two;
    s->open_single = line->is_open && !is_two ? line->number : 0;
    s->has_doubtful_pair |= is_two && is_one_space(pc_last_word_of(last.before).gap);
    s->has_spaced_thousands |= could_be_thousands;
    pc_str value = pc_str_without_prefix(last.word, PC_STR("-"));
    s->shows_whole_values |= !could_be_thousands && (is_two || pc_str_cut(&value, '.').size > strlen("999"));
}

/* What the callers show. Texts are told apart by their hashes, of which a few million never meet in 64 bits. */

static bool add_to_set(pc_tuples *set, pc_str text) {
    uint32_t count = pc_tuples_count(set);
    return PC_TUPLE_NUMBER(set, pc_hash(0, text.at, text.size)) == count;
}

static pc_str leaf_of(pc_str stack) {
    const char *separator = stack.size ? memrchr(stack.at, ';', stack.size) : NULL;
    return separator ? pc_str_after(stack, (size_t)(separator - stack.at) + 1) : pc_str_trim(stack);
}

static void note_numbered_callers(survey *s) {
    for (pc_stack_lines line = {.rest = s->text}; pc_stack_lines_next(&line);) {
        pc_str rest = pc_str_trim(line.text);
        for (pc_str caller = pc_str_cut(&rest, ';'); rest.size; caller = pc_str_cut(&rest, ';'))
            if (pc_ends_in_number(caller)) add_to_set(&s->numbered_callers, caller);
    }
}

/* The number is part of the name if that name, number and all, calls another somewhere. */
static bool has_numbered_caller_as_leaf(survey *s) {
    note_numbered_callers(s);
    uint32_t callers = pc_tuples_count(&s->numbered_callers);
    for (pc_stack_lines line = {.rest = s->text}; callers && pc_stack_lines_next(&line);) {
        pc_str leaf = leaf_of(pc_last_word_of(line.text).before);
        if (PC_TUPLE_NUMBER(&s->numbered_callers, pc_hash(0, leaf.at, leaf.size)) < callers) return true;
    }
    return false;
}

/* What cannot be told. */

/* No value is written as 034, so with that there is no doubt. */
static pc_status reject_spaced_thousands(const survey *s, bool gives_benefit_of_doubt, pc_error *err) {
    for (pc_stack_lines line = {.rest = s->text}; s->has_spaced_thousands && pc_stack_lines_next(&line);) {
        pc_last_word last = pc_last_word_of(line.text);
        if (!could_be_spaced_thousands(last) || (gives_benefit_of_doubt && last.word.at[0] != '0')) continue;
        return pc_fail(err, PC_INVALID,
                       "line %" PRIu64 ": \"%.*s %.*s\" is ambiguous: if it is one number, remove the space; if the "
                       "name ends in a number, put a tab before the value",
                       line.number, PC_STR_ARG(pc_last_word_of(last.before).word), PC_STR_ARG(last.word));
    }
    return PC_OK;
}

/* A comparison of two profiles has each stack once, and `worker 1`, `worker 2` would be the same stack twice. */
static pc_status reject_repeated_stack(survey *s, pc_error *err) {
    for (pc_stack_lines line = {.rest = s->text}; pc_stack_lines_next(&line);) {
        pc_last_word first = pc_last_word_of(pc_last_word_of(line.text).before);
        if (add_to_set(&s->stacks, first.before) || s->stacks.failed) continue;
        return pc_fail(err, PC_INVALID,
                       "line %" PRIu64 ": \"%.*s\" is ambiguous: every line ends in two numbers, but with two columns "
                       "this stack would come twice; put a tab before each value",
                       line.number, PC_STR_ARG(first.word));
    }
    return PC_OK;
}

static pc_status decide(survey *s, unsigned *out, pc_error *err) {
    bool is_all_pairs = s->pairs && s->pairs + (s->open_single > 0) == s->lines;
    bool is_doubtful = is_all_pairs ? s->has_doubtful_pair : s->has_spaced_thousands;
    bool has_numbered_names = is_doubtful && has_numbered_caller_as_leaf(s);
    *out = is_all_pairs && !has_numbered_names ? 2 : 1;
    if (*out == 1) return reject_spaced_thousands(s, has_numbered_names || s->shows_whole_values, err);
    if (s->open_single)
        return pc_fail(err, PC_INVALID,
                       "line %" PRIu64 ": it seems cut off, as all before it have two values; if not, add a line end",
                       s->open_single);
    PC_TRY(reject_spaced_thousands(s, true, err));
    return is_doubtful ? reject_repeated_stack(s, err) : PC_OK;
}

pc_status pc_collapsed_count_columns(pc_str text, unsigned *out, pc_error *err) {
    survey s = {.text = text};
    for (pc_stack_lines line = {.rest = text}; pc_stack_lines_next(&line);)
        if (pc_ends_in_number(line.text)) survey_line(&s, &line);
    pc_status status = decide(&s, out, err);
    if (s.numbered_callers.failed || s.stacks.failed) status = pc_fail_nomem(err);
    pc_tuples_free(&s.numbered_callers);
    pc_tuples_free(&s.stacks);
    return status;
}
