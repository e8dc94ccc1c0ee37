#include "formats/multipart.h"

#include <stdio.h>

#define LINE_END "\r\n"

enum { LONGEST_BOUNDARY_BYTES = 70 };

bool pc_is_multipart(pc_str content_type) {
    return pc_str_equal_any_case(pc_str_trim(pc_str_cut(&content_type, ';')), PC_STR("multipart/form-data"));
}

/* Takes a token or a quoted string off `rest`, and the `;` after it. Escapes stay, as no name that we know has one. */
static pc_str take_value(pc_str *rest) {
    *rest = pc_str_trim(*rest);
    if (!pc_str_starts_with(*rest, PC_STR("\""))) return pc_str_trim(pc_str_cut(rest, ';'));
    pc_str quoted = pc_str_after(*rest, 1);
    size_t size = 0;
    while (size < quoted.size && quoted.at[size] != '"')
        size += quoted.at[size] == '\\' && size + 1 < quoted.size ? 2 : 1;
    *rest = pc_str_after(quoted, size);
    pc_str_cut(rest, ';');
    return (pc_str){quoted.at, size};
}

/* In a header's value such as `form-data; name="jfr"`; or "". */
static pc_str find_parameter(pc_str header, pc_str name) {
    for (pc_str_cut(&header, ';'); header.size;) {
        pc_str key = pc_str_trim(pc_str_cut(&header, '=')), value = take_value(&header);
        if (pc_str_equal_any_case(key, name)) return value;
    }
    return PC_STR("");
}

/* Takes what comes before the first `mark` off `rest`, and the mark. False if there is none. */
static bool take_until(pc_str *rest, pc_str mark, pc_str *before) {
    const char *found = rest->size ? memmem(rest->at, rest->size, mark.at, mark.size) : NULL;
    if (!found) return false;
    *before = (pc_str){rest->at, (size_t)(found - rest->at)};
    *rest = pc_str_after(*rest, before->size + mark.size);
    return true;
}

/* `part` starts right after a boundary, and is left with its content alone. */
static pc_status take_headers(pc_str *part, pc_str *name, pc_error *err) {
    pc_str line;
    if (!take_until(part, PC_STR(LINE_END), &line) || pc_str_trim(line).size)
        return pc_fail(err, PC_INVALID, "its boundary is not a line by itself");
    while (take_until(part, PC_STR(LINE_END), &line) && line.size)
        if (pc_str_equal_any_case(pc_str_cut(&line, ':'), PC_STR("Content-Disposition")))
            *name = find_parameter(line, PC_STR("name"));
    return name->size ? PC_OK : pc_fail(err, PC_INVALID, "it has no name");
}

static pc_status read_part(pc_str part, pc_form_part *wanted, size_t count, pc_error *err) {
    pc_str name = {0};
    PC_TRY(take_headers(&part, &name, err));
    for (pc_form_part *each = wanted; each < wanted + count; each++) {
        if (!pc_str_equal(name, pc_str_of(each->name))) continue;
        if (each->content.at) return pc_fail(err, PC_INVALID, "\"%s\" comes twice", each->name);
        each->content = part;
    }
    return PC_OK;
}

pc_status pc_multipart_read(pc_str content_type, pc_str body, pc_form_part *wanted, size_t count, pc_error *err) {
    pc_str boundary = find_parameter(content_type, PC_STR("boundary")), part;
    if (boundary.size == 0 || boundary.size > LONGEST_BOUNDARY_BYTES)
        return pc_fail(err, PC_INVALID, "a multipart Content-Type needs a boundary of 1 to %d bytes",
                       LONGEST_BOUNDARY_BYTES);
    char text[sizeof LINE_END "--" + LONGEST_BOUNDARY_BYTES];
    snprintf(text, sizeof text, LINE_END "--%.*s", (int)boundary.size, boundary.at);
    pc_str delimiter = pc_str_of(text), at_the_start = pc_str_after(delimiter, strlen(LINE_END));

    if (pc_str_starts_with(body, at_the_start))
        body = pc_str_after(body, at_the_start.size);
    else if (!take_until(&body, delimiter, &part))
        return pc_fail(err, PC_INVALID, "the multipart body lacks the boundary that Content-Type names");
    for (size_t number = 1; !pc_str_starts_with(body, PC_STR("--")); number++) {
        if (!take_until(&body, delimiter, &part)) return pc_fail(err, PC_INVALID, "part %zu is cut off", number);
        PC_TRY_AT(read_part(part, wanted, count, err), err, "part %zu", number);
    }
    return PC_OK;
}
