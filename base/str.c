#include "base/str.h"

#include <ctype.h>

#include "base/number.h"

static bool same_letter(char a, char b) {
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

int pc_str_compare(pc_str a, pc_str b) {
    size_t common = PC_MIN(a.size, b.size);
    int order = common ? memcmp(a.at, b.at, common) : 0;
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

bool pc_str_equal_any_case(pc_str a, pc_str b) {
    if (a.size != b.size) return false;
    for (size_t i = 0; i < a.size; i++)
        if (!same_letter(a.at[i], b.at[i])) return false;
    return true;
}

pc_str pc_str_trim(pc_str text) {
    while (text.size && isspace((unsigned char)text.at[0])) text = pc_str_after(text, 1);
    while (text.size && isspace((unsigned char)text.at[text.size - 1])) text.size--;
    return text;
}

pc_str pc_str_cut(pc_str *rest, char separator) {
    const char *found = rest->size ? memchr(rest->at, separator, rest->size) : NULL;
    pc_str head = {rest->at, found ? (size_t)(found - rest->at) : rest->size};
    *rest = pc_str_after(*rest, head.size + 1);
    return head;
}

bool pc_str_fits_wildcard(pc_str text, pc_str pattern) {
    size_t t = 0, p = 0, after_star = 0, star_ends_at = 0;
    while (t < text.size) {
        if (p < pattern.size && pattern.at[p] == '*') {
            after_star = ++p;
            star_ends_at = t;
        } else if (p < pattern.size && same_letter(pattern.at[p], text.at[t])) {
            p++;
            t++;
        } else if (after_star) { /* let the last star take one more character */
            p = after_star;
            t = ++star_ends_at;
        } else {
            return false;
        }
    }
    while (p < pattern.size && pattern.at[p] == '*') p++;
    return p == pattern.size;
}

size_t pc_str_edit_distance(pc_str a, pc_str b) {
    enum { LONGEST = 63 };
    if (a.size > LONGEST || b.size > LONGEST) return PC_MAX(a.size, b.size);
    size_t cost[LONGEST + 1][LONGEST + 1];
    for (size_t i = 0; i <= a.size; i++) cost[i][0] = i;
    for (size_t j = 0; j <= b.size; j++) cost[0][j] = j;
    for (size_t i = 1; i <= a.size; i++) {
        for (size_t j = 1; j <= b.size; j++) {
            size_t replace = cost[i - 1][j - 1] + !same_letter(a.at[i - 1], b.at[j - 1]);
            size_t add_or_remove = PC_MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
            cost[i][j] = PC_MIN(replace, add_or_remove);
            if (i > 1 && j > 1 && same_letter(a.at[i - 1], b.at[j - 2]) && same_letter(a.at[i - 2], b.at[j - 1]))
                cost[i][j] = PC_MIN(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return cost[a.size][b.size];
}
