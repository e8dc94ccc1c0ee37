/* base/regex_code.h: what a pattern compiles to. Only for the files that implement base/regex.h.
 *
 * PCRE2 bounds the steps from each starting point but not their sum, and takes a whole run of characters for one step.
 * So a plain search gets few steps and a short text. Any other is metered, which is slower but counts everything. */
#pragma once

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/regex.h"

enum { PLAIN_STEPS = 2000, PLAIN_BYTES = 16384 };
enum { METERED_STEPS = 10000000, METERED_STEPS_PER_BYTE = 100, BYTES_PER_STEP = 16, HEAP_LIMIT_KIB = 8192 };

struct pc_regex {
    const char *pattern;
    pcre2_code *code;
    pcre2_code *metered_code; /* calls out at each step; NULL if that makes it too large for PCRE2 */
    pcre2_match_context *plain_limits;
};

static inline pc_status pc_regex_fail(int pcre2_error, pc_error *err) {
    if (pcre2_error == PCRE2_ERROR_NOMEMORY) return pc_fail_nomem(err);
    pcre2_get_error_message(pcre2_error, (PCRE2_UCHAR *)err->text, sizeof err->text);
    return PC_INVALID;
}
