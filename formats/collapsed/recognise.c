/* Collapsed text has no magic number, and its first frame may look like that of any other format. */
#include "formats/collapsed/collapsed.h"

#include <ctype.h>

#include "base/lines.h"
#include "formats/collapsed/syntax.h"
#include "formats/otlp_file.h"

/* A line of JSON can end in a space and a number too, but only inside its braces. */
static bool leaves_json_open(pc_str line) {
    pc_nesting nesting = {0};
    for (size_t i = 0; i < line.size; i++) pc_nesting_follow(&nesting, line.at[i]);
    return nesting.depth > 0;
}

bool pc_is_collapsed(pc_str head) {
    pc_stack_lines first = {.rest = head};
    if (!pc_stack_lines_next(&first) || !pc_ends_in_number(first.text)) return false;
    if (memchr(head.at, '\0', head.size - first.rest.size)) return false;
    return !pc_starts_like_json(head) || !leaves_json_open(first.text);
}

bool pc_resembles_collapsed(pc_str head) {
    if (!pc_is_text(head)) return false;
    pc_stack_lines line = {.rest = head};
    if (!pc_stack_lines_next(&line)) return true; /* only comments */
    if (isdigit((unsigned char)line.text.at[line.text.size - 1])) return true;
    return memchr(head.at, ';', head.size) || (pc_stack_lines_next(&line) && pc_ends_in_number(line.text));
}
