#include "ottl/function.h"

#include <ctype.h>

#include "ottl/advice.h"
#include "ottl/convert.h"

enum { EFFORT_OF_A_PATTERN = 16384 };

static const pc_ottl_function *const tables[] = {
    pc_ottl_editors,
    pc_ottl_map_editors,
    pc_ottl_pattern_functions,
    pc_ottl_type_functions,
    pc_ottl_string_functions,
    pc_ottl_case_functions,
    pc_ottl_format_functions,
    pc_ottl_list_functions,
    pc_ottl_lambda_functions,
    pc_ottl_time_functions,
    pc_ottl_time_text_functions,
    pc_ottl_code_functions,
    pc_ottl_key_value_functions,
};

static bool is_only_the_collectors(pc_str name) {
    pc_str rest = PC_STR("CommunityID ConvertAttributesToElementsXML ConvertTextToElementsXML ExtractGrokPatterns "
                         "GetXML InsertXML Murmur3Hash Murmur3Hash128 ParseCSV ParseSeverity ParseSimplifiedXML "
                         "ParseXML RemoveXML SliceToMap ToKeyValueString ToValidUTF8 URL UserAgent");
    while (rest.size)
        if (pc_str_equal(pc_str_cut(&rest, ' '), name)) return true;
    return false;
}

static bool names_an_editor(const char *name) {
    return islower((unsigned char)*name);
}

pc_status pc_ottl_find_function(pc_str name, bool is_editor, const pc_ottl_function **out, pc_error *err) {
    const char *wanted = is_editor ? "editor" : "converter";
    pc_advice advice = {.wrong = name};
    for (size_t i = 0; i < PC_COUNT(tables); i++) {
        for (*out = tables[i]; (*out)->name; ++*out) {
            bool is_of_the_kind = names_an_editor((*out)->name) == is_editor;
            if (is_of_the_kind && pc_advice_compare(&advice, (*out)->name)) return PC_OK;
            if (pc_str_equal(name, pc_str_of((*out)->name)))
                return pc_fail(err, PC_INVALID, "%s is no %s: a statement starts with an editor, and all else is %s",
                               (*out)->name, wanted, "a converter, whose name starts in upper case");
        }
    }
    if (is_only_the_collectors(name))
        return pc_fail(err, PC_INVALID, "the converter %.*s is not supported", PC_STR_ARG(name));
    return pc_fail(err, PC_INVALID, "unknown %s \"%.*s\"; did you mean \"%s\"?", wanted, PC_STR_ARG(name),
                   advice.nearest);
}

pc_status pc_ottl_fit_argument(pc_ottl_run *run, unsigned takes, pc_value *value) {
    unsigned kind = takes & PC_ARG_KIND;
    if (kind == PC_ARG_ANY || kind >= PC_ARG_LAZY) return PC_OK;
    if (kind == PC_ARG_REGEX || kind == PC_ARG_GLOB) kind = PC_ARG_STRING;
    if (takes & PC_ARG_CONVERTED) return pc_ottl_convert(run, value, kind);
    if (kind != PC_ARG_STRINGS) return pc_ottl_expect(run, value, kind);
    PC_TRY(pc_ottl_expect(run, value, PC_VALUE_ARRAY));
    PC_EACH (item, value->items) PC_TRY(pc_ottl_expect(run, &item->value, PC_VALUE_STRING));
    return PC_OK;
}

static void add_verbatim(pc_buf *regex, char byte) {
    if (ispunct((unsigned char)byte)) pc_buf_add_char(regex, '\\');
    pc_buf_add_char(regex, byte);
}

/* A glob has * ? [a-z] [!a-z] {this,that} and \ escapes, and fits a whole text. */
static void add_glob(pc_buf *regex, pc_str glob) {
    size_t open_braces = 0;
    bool is_in_class = false;
    pc_buf_add(regex, PC_STR("(?s)^"));
    for (size_t i = 0; i < glob.size; i++) {
        char sign = glob.at[i];
        if (sign == '\\' && i + 1 < glob.size) {
            add_verbatim(regex, glob.at[++i]);
        } else if (is_in_class ? sign == ']' || sign == '-' : sign == '[') {
            is_in_class = sign != ']';
            pc_buf_add_char(regex, sign);
            if (sign != '[' || !pc_str_starts_with(pc_str_after(glob, i), PC_STR("[!"))) continue;
            pc_buf_add_char(regex, '^');
            i++;
        } else if (!is_in_class && (sign == '*' || sign == '?')) {
            pc_buf_add(regex, sign == '*' ? PC_STR(".*") : PC_STR("."));
        } else if (!is_in_class && (sign == '{' || (open_braces && (sign == '}' || sign == ',')))) {
            open_braces += (sign == '{') - (sign == '}');
            pc_buf_add(regex, sign == '{' ? PC_STR("(?:") : sign == '}' ? PC_STR(")") : PC_STR("|"));
        } else {
            add_verbatim(regex, sign);
        }
    }
    pc_buf_add_char(regex, '$');
}

pc_status pc_ottl_compile_pattern(pc_ottl_run *run, pc_arena *arena, unsigned takes, pc_str text,
                                  const pc_regex **out) {
    PC_TRY(pc_ottl_spend(run, EFFORT_OF_A_PATTERN));
    if (text.size && memchr(text.at, '\0', text.size)) return pc_ottl_fail(run, "a pattern cannot hold a NUL");
    bool is_glob = (takes & PC_ARG_KIND) == PC_ARG_GLOB;
    size_t start = run->text.size;
    (is_glob ? add_glob : pc_buf_add)(&run->text, text);
    pc_buf_add_char(&run->text, '\0');
    PC_TRY(pc_buf_status(&run->text, run->err));
    run->text.size = start;
    pc_status status = pc_regex_compile(arena, run->text.at + start, out, run->err);
    return is_glob && status == PC_INVALID ? pc_ottl_fail(run, "this glob has a bad range, or an open bracket")
                                           : status;
}

pc_status pc_ottl_choose(const pc_ottl_call *call, size_t argument, const char *const *names, size_t *out) {
    for (*out = 0; names[*out]; ++*out)
        if (pc_str_equal(call->args[argument].text, pc_str_of(names[*out]))) return PC_OK;
    pc_buf *text = &call->run->text;
    text->size = 0;
    for (size_t i = 0; names[i]; i++) pc_buf_printf(text, "%s\"%s\"", !i ? "" : names[i + 1] ? ", " : " or ", names[i]);
    return pc_ottl_fail(call->run, "%s must be %s", call->function->parameters[argument].name, pc_buf_c_str(text));
}
