#include "exporters/web/question.h"

#include <ctype.h>
#include <stdio.h>
#include <time.h>

#include "base/number.h"

enum { LONGEST_WORD = 40, LONGEST_NAME_PART = 60 };

/* A value as a C string. One that is too long or holds a NUL can mean nothing, and becomes empty. */
typedef struct {
    char text[LONGEST_WORD + 1];
} word;

static word word_of(pc_str value, const char *ending) {
    word w;
    int size = snprintf(w.text, sizeof w.text, "%.*s%s", PC_STR_ARG(value), ending);
    return size <= LONGEST_WORD && (size_t)size == value.size + strlen(ending) ? w : (word){""};
}

static pc_status fail_unknown(const char *what, pc_str wrong, const pc_names *valid, pc_error *err) {
    pc_buf list = {0};
    for (size_t i = 0; i < valid->count; i++) pc_buf_printf(&list, "%s%s", i ? ", " : "", valid->at[i]);
    pc_error_set(err, "unknown %s \"%.*s\"; the choices are %s", what, PC_STR_ARG(wrong), pc_buf_c_str(&list));
    pc_buf_free(&list);
    return PC_INVALID;
}

static pc_status read_format(pc_str value, const pc_format **out, pc_error *err) {
    *out = pc_format_named(word_of(value, "").text);
    if (*out) return PC_OK;
    pc_names valid = {0};
    for (const pc_format *format = pc_formats; format->name; format++) pc_names_add(&valid, format->name);
    return fail_unknown("format", value, &valid, err);
}

/* As in a config, so that the two agree on what a duration is. */
static bool read_duration(word value, uint64_t *out_ms) {
    pc_reading reading = {0};
    pc_duration duration = {0};
    pc_duration_option.read(&reading, &(pc_option){0}, &(pc_node){.type = PC_NODE_STRING, .text = value.text},
                            &duration);
    pc_reading_free(&reading);
    *out_ms = pc_duration_ms(duration);
    return *out_ms > 0;
}

static bool is_number(word value) {
    return *value.text && value.text[strspn(value.text, "0123456789.")] == '\0';
}

static pc_status read_value(pc_web_question *question, const char *name, pc_str value, pc_error *err) {
    if (strcmp(name, "format") == 0) return read_format(value, &question->format, err);
    if (strcmp(name, "service") == 0) question->service = value;
    if (strcmp(name, "metric") == 0) question->metric = value;
    if (strcmp(name, "last") == 0 && !read_duration(word_of(value, ""), &question->last_ms))
        return pc_fail(err, PC_INVALID, "last must be a duration above 0, such as 90s or 5m");
    if (strcmp(name, "seconds") == 0 &&
        !(is_number(word_of(value, "")) && read_duration(word_of(value, "s"), &question->last_ms)))
        return pc_fail(err, PC_INVALID, "seconds must be a number above 0");
    return PC_OK;
}

typedef struct {
    pc_web_question *question;
    pc_names accepted, given;
    pc_status status;
    pc_error *err;
} reader;

static const char *find(const pc_names *names, pc_str name) {
    PC_EACH (each, *names)
        if (pc_str_equal(name, pc_str_of(*each))) return *each;
    return NULL;
}

static pc_status read_parameter(reader *r, pc_str name, pc_str value, pc_error *err) {
    const char *known = find(&r->accepted, name);
    if (!known) return fail_unknown("parameter", name, &r->accepted, err);
    if (value.size == 0) return PC_OK;
    if (find(&r->given, name)) return pc_fail(err, PC_INVALID, "%s is given twice", known);
    pc_names_add(&r->given, known);
    return read_value(r->question, known, value, err);
}

static void on_parameter(void *context, pc_str name, pc_str value) {
    reader *r = context;
    if (r->status == PC_OK && (name.size || value.size)) r->status = read_parameter(r, name, value, r->err);
}

pc_status pc_web_question_read(pc_web_question *question, const pc_http_request *request, const char *const *accepted,
                               pc_error *err) {
    reader r = {.question = question, .err = err};
    pc_names_add_all(&r.accepted, accepted);
    pc_http_each_parameter(request, on_parameter, &r);
    if (find(&r.given, PC_STR("last")) && find(&r.given, PC_STR("seconds")))
        return pc_fail(err, PC_INVALID, "last and seconds mean the same; give one of them");
    return r.status;
}

/* Letters and digits of ASCII are safe in a header, a path and a shell. So is a hyphen that does not come first. */
static void add_name_part(pc_buf *out, pc_str text) {
    for (size_t i = 0; i < PC_MIN(text.size, (size_t)LONGEST_NAME_PART); i++) {
        bool is_safe = isalnum((unsigned char)text.at[i]) || (i > 0 && text.at[i] == '-');
        pc_buf_add_char(out, is_safe ? text.at[i] : '_');
    }
    if (text.size) pc_buf_add_char(out, '-');
}

void pc_web_question_name_file(const pc_web_question *question, pc_buf *out) {
    char now[sizeof "20260102T030405Z"] = "";
    strftime(now, sizeof now, "%Y%m%dT%H%M%SZ", gmtime_r(&(time_t){time(NULL)}, &(struct tm){0}));
    pc_buf_add(out, PC_STR("attachment; filename=\""));
    add_name_part(out, question->service.size ? question->service : PC_STR("profile"));
    add_name_part(out, question->metric);
    const pc_format *format = question->format;
    if (format->extensions[0])
        pc_buf_printf(out, "%s%s\"", now, format->extensions[0]);
    else /* a page whose extension is another's */
        pc_buf_printf(out, "%s-%s.html\"", now, format->name);
}
