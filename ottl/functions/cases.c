/* Converters of letter case. */
#include <ctype.h>
#include <locale.h>
#include <pthread.h>
#include <wctype.h>

#include "base/text.h"
#include "ottl/function.h"

enum { LOWER, UPPER, SNAKE, CAMEL };
static const char *const cases[] = {"lower", "upper", "snake", "camel", NULL};

static locale_t unicode; /* if the C library lacks it, only ASCII letters change */

static void load_unicode(void) {
    unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

static void add_in_case(pc_buf *out, pc_str text, bool is_upper) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_unicode);
    for (pc_str character; text.size; text = pc_str_after(text, character.size)) {
        character = pc_utf8_first(text);
        wint_t code = pc_utf8_code_point(character);
        if (unicode)
            pc_buf_add_code_point(out, (is_upper ? towupper_l : towlower_l)(code, unicode));
        else
            pc_buf_add_code_point(out, (is_upper ? towupper : towlower)(code));
    }
}

typedef enum { OTHER, SEPARATOR, DIGIT, SMALL, CAPITAL } byte_class;

/* OTHER outside the text. */
static byte_class class_at(pc_str text, size_t at) {
    unsigned char byte = at < text.size ? (unsigned char)text.at[at] : 0;
    if (byte && strchr(" _-.", byte)) return SEPARATOR;
    return isdigit(byte) ? DIGIT : islower(byte) ? SMALL : isupper(byte) ? CAPITAL : OTHER;
}

/* A word starts where digits and letters meet, and at a capital that is not within an acronym: get_http_url_2. */
static bool starts_word(pc_str text, size_t at) {
    byte_class before = class_at(text, at - 1), here = class_at(text, at);
    if (before < DIGIT || here < DIGIT) return false;
    if (before != CAPITAL) return here != before;
    return here == DIGIT || (here == CAPITAL && class_at(text, at + 1) == SMALL);
}

static void add_snake(pc_buf *out, pc_str text) {
    for (size_t i = 0; i < text.size; i++) {
        if (starts_word(text, i)) pc_buf_add_char(out, '_');
        pc_buf_add_char(out, (char)(class_at(text, i) == SEPARATOR ? '_' : tolower((unsigned char)text.at[i])));
    }
}

/* Only ASCII letters and digits stay. */
static void add_camel(pc_buf *out, pc_str text) {
    for (size_t i = 0; i < text.size; i++) {
        byte_class before = i ? class_at(text, i - 1) : SEPARATOR;
        int byte = (unsigned char)text.at[i];
        if (before == SEPARATOR || before == DIGIT) byte = toupper(byte);
        if (before == CAPITAL) byte = tolower(byte);
        if (class_at(text, i) >= DIGIT) pc_buf_add_char(out, (char)byte);
    }
}

static pc_status check_case(pc_ottl_call *call) {
    return pc_ottl_choose(call, 1, cases, &(size_t){0});
}

static pc_status convert_case(pc_ottl_call *call, pc_value *out) {
    pc_buf *text = &call->run->text;
    size_t start = text->size, wanted = (size_t)call->function->variant;
    if (call->nodes[1]) PC_TRY(pc_ottl_choose(call, 1, cases, &wanted));
    if (wanted == LOWER || wanted == UPPER)
        add_in_case(text, call->args[0].text, wanted == UPPER);
    else
        (wanted == SNAKE ? add_snake : add_camel)(text, pc_str_trim(call->args[0].text));
    return pc_ottl_take_text(call->run, start, out);
}

const pc_ottl_function pc_ottl_case_functions[] = {
    {"ConvertCase", convert_case, check_case,
     .parameters = {{"target", PC_ARG_STRING}, {"to_case", PC_ARG_STRING | PC_ARG_LITERAL}}},
    {"ToLowerCase", convert_case, .variant = LOWER, .parameters = {{"target", PC_ARG_STRING}}},
    {"ToUpperCase", convert_case, .variant = UPPER, .parameters = {{"target", PC_ARG_STRING}}},
    {"ToSnakeCase", convert_case, .variant = SNAKE, .parameters = {{"target", PC_ARG_STRING}}},
    {"ToCamelCase", convert_case, .variant = CAMEL, .parameters = {{"target", PC_ARG_STRING}}},
    {0},
};
