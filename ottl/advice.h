/* ottl/advice.h: looks for a name among many, and remembers the nearest in case it is not there. */
#pragma once

#include "config/node.h"

typedef struct {
    pc_str wrong;
    const char *nearest;
} pc_advice;

/* True if `name` is the one. */
static inline bool pc_advice_compare(pc_advice *advice, const char *name) {
    pc_names rivals = {.at = {advice->nearest ? advice->nearest : name, name}, .count = 2};
    advice->nearest = pc_names_nearest(&rivals, advice->wrong);
    return pc_str_equal(advice->wrong, pc_str_of(name));
}
