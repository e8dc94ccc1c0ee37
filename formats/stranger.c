#include "formats/stranger.h"

#include "base/status.h"
#include "base/text.h"
#include "formats/collapsed/syntax.h"

#define UTF_16 "it is UTF-16 text; save it as UTF-8"
#define PAGE "it is an HTML page; if it is a report, open it in a browser, or give the profile that it was made from"

enum { LONGEST_GO_HEADING = 200 };

static const struct {
    const char *start, *explanation;
} strangers[] = {
    {"\xff\xfe", UTF_16},
    {"\xfe\xff", UTF_16},
    {"<!doctype html", PAGE},
    {"<html", PAGE},
    {"--- Execution profile ---",
     "it is a text report, which cannot be read back; give the profile that it was made from"},
    {"```", "it starts with a fence of Markdown; remove the lines with backticks"},
};

static bool is_commented_json(pc_str text) {
    while (pc_str_starts_with(text, PC_STR("//")) || pc_str_starts_with(text, PC_STR("#"))) {
        pc_str_cut(&text, '\n');
        text = pc_str_trim(text);
    }
    return pc_starts_like_json(text);
}

bool pc_is_go_debug_text(pc_str head) {
    static const char *const first_lines[] = {"heap profile: *: * [*] @ *", "* profile: total *",
                                              "--- mutex:", "--- contention:", "goroutine * [*]:"};
    pc_str line = pc_str_trim(pc_str_cut(&head, '\n'));
    if (line.size > LONGEST_GO_HEADING || (line.size && memchr(line.at, ';', line.size))) return false;
    for (size_t i = 0; i < PC_COUNT(first_lines); i++)
        if (pc_str_fits_wildcard(line, pc_str_of(first_lines[i]))) return true;
    return false;
}

const char *pc_explain_stranger(pc_str head) {
    pc_str text = pc_str_trim(pc_str_without_prefix(head, PC_STR(PC_BYTE_ORDER_MARK)));
    for (size_t i = 0; i < PC_COUNT(strangers); i++) {
        pc_str start = pc_str_of(strangers[i].start);
        if (text.size >= start.size && pc_str_equal_any_case((pc_str){text.at, start.size}, start))
            return strangers[i].explanation;
    }
    if (pc_is_go_debug_text(text))
        return "it is a Go profile as text, which cannot be read; fetch it again without `debug=` in the URL";
    if (!is_commented_json(text)) return NULL;
    return text.at[0] == '[' ? "it looks like a JSON array; give its requests one after another, as jq '.[]' does"
                             : "it looks like JSON after a comment, and JSON has none; remove it";
}
