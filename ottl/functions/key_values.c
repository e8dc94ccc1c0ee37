/* The converter of texts such as `user=ann city="New York"`. */
#include "ottl/function.h"

enum { TARGET, DELIMITER, PAIR_DELIMITER };

static pc_str delimiter_of(const pc_ottl_call *call, size_t argument) {
    return call->nodes[argument] ? call->args[argument].text : argument == DELIMITER ? PC_STR("=") : PC_STR(" ");
}

static pc_status check_delimiters(pc_ottl_call *call) {
    pc_str within = delimiter_of(call, DELIMITER), between = delimiter_of(call, PAIR_DELIMITER);
    if (within.size && between.size && !pc_str_equal(within, between)) return PC_OK;
    return pc_ottl_fail(call->run, "the delimiters must differ, and cannot be empty");
}

/* Takes what comes before the next delimiter outside quotes, and drops the quotes. Backslashes stay. */
static pc_status take_pair(pc_ottl_run *run, pc_str *rest, pc_str delimiter, pc_value *out) {
    size_t start = run->text.size;
    char open_quote = '\0';
    for (bool is_escaped = false; rest->size && (open_quote || !pc_str_starts_with(*rest, delimiter));) {
        char byte = *rest->at;
        bool is_quote = !is_escaped && (open_quote ? byte == open_quote : byte == '"' || byte == '\'');
        if (is_quote)
            open_quote = open_quote ? '\0' : byte;
        else
            pc_buf_add_char(&run->text, byte);
        is_escaped = byte == '\\' && !is_escaped;
        *rest = pc_str_after(*rest, 1);
    }
    *rest = pc_str_after(*rest, delimiter.size);
    return open_quote ? pc_ottl_fail(run, "a quote is never closed") : pc_ottl_take_text(run, start, out);
}

static pc_status put_pair(pc_ottl_run *run, pc_ottl_items *map, pc_str pair, pc_str delimiter) {
    const char *found = memmem(pair.at, pair.size, delimiter.at, delimiter.size);
    if (!found) return pc_ottl_fail(run, "a pair has no delimiter");
    pc_str key = {pair.at, (size_t)(found - pair.at)}, value = pc_str_after(pair, key.size + delimiter.size);
    return pc_ottl_put(run, map, (pc_pair){pc_str_trim(key), pc_string_value(pc_str_trim(value))});
}

static pc_status parse_key_value(pc_ottl_call *call, pc_value *out) {
    pc_str rest = call->args[TARGET].text;
    pc_ottl_items map = {.type = PC_VALUE_MAP};
    if (!rest.size) return pc_ottl_fail(call->run, "the text is empty");
    while (rest.size) {
        pc_value pair;
        PC_TRY(take_pair(call->run, &rest, delimiter_of(call, PAIR_DELIMITER), &pair));
        if (pair.text.size) PC_TRY(put_pair(call->run, &map, pair.text, delimiter_of(call, DELIMITER)));
    }
    *out = pc_ottl_finish(&map);
    return PC_OK;
}

const pc_ottl_function pc_ottl_key_value_functions[] = {
    {"ParseKeyValue", parse_key_value, check_delimiters,
     .parameters = {{"target", PC_ARG_STRING},
                    {"delimiter", PC_ARG_STRING | PC_ARG_LITERAL | PC_ARG_OPTIONAL},
                    {"pair_delimiter", PC_ARG_STRING | PC_ARG_LITERAL | PC_ARG_OPTIONAL}}},
    {0},
};
