#include "formats/collapsed/syntax.h"

#include <ctype.h>

#include "base/digits.h"
#include "base/text.h"

enum { GROUP_DIGITS = 3 };

static void take_line(pc_stack_lines *line) {
    pc_str rest = pc_str_without_prefix(line->rest, PC_STR(PC_BYTE_ORDER_MARK)); /* joined files have one each */
    size_t size = 0;
    while (size < rest.size && !pc_is_line_end(rest.at[size])) size++;
    line->number++;
    line->is_open = size == rest.size;
    line->rest = pc_str_after(rest, size + 1 + pc_str_starts_with(pc_str_after(rest, size), PC_STR("\r\n")));
    while (size && isspace((unsigned char)rest.at[size - 1])) size--;
    line->text = (pc_str){rest.at, size};
}

bool pc_stack_lines_next(pc_stack_lines *line) {
    while (line->rest.size) {
        take_line(line);
        if (line->text.size && pc_str_trim(line->text).at[0] != '#') return true;
    }
    return false;
}

static bool is_gap(char byte) {
    return byte == ' ' || byte == '\t';
}

pc_last_word pc_last_word_of(pc_str text) {
    size_t word = text.size;
    while (word && !is_gap(text.at[word - 1])) word--;
    size_t gap = word;
    while (gap && is_gap(text.at[gap - 1])) gap--;
    return (pc_last_word){{text.at, gap}, pc_str_after((pc_str){text.at, word}, gap), pc_str_after(text, word)};
}

bool pc_ends_in_number(pc_str text) {
    pc_last_word last = pc_last_word_of(text);
    return last.gap.size && pc_fixed_parse(last.word, &(pc_fixed){0}) != PC_INVALID;
}

static bool is_digits(pc_str text) {
    for (size_t i = 0; i < text.size; i++)
        if (!isdigit((unsigned char)text.at[i])) return false;
    return text.size > 0;
}

bool pc_could_be_one_number(pc_str text, pc_str value) {
    pc_str units = pc_str_cut(&value, '.');
    if (units.size != GROUP_DIGITS || !is_digits(units)) return false;
    pc_last_word last = pc_last_word_of(text);
    pc_str thousands = pc_str_without_prefix(last.word, PC_STR("-"));
    return last.gap.size && thousands.size <= GROUP_DIGITS && is_digits(thousands);
}

bool pc_starts_like_json(pc_str text) {
    text = pc_str_trim(pc_str_without_prefix(text, PC_STR(PC_BYTE_ORDER_MARK)));
    text = pc_str_trim(pc_str_without_prefix(text, PC_STR("[")));
    return pc_str_starts_with(text, PC_STR("{")) &&
           pc_str_starts_with(pc_str_trim(pc_str_after(text, 1)), PC_STR("\""));
}
