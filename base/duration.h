/* base/duration.h: durations as Go writes them, such as "1h30m" and "-1.5s". */
#pragma once

#include <stdint.h>

#include "base/str.h"

/* False if `text` is no duration, or does not fit. What is finer than a nanosecond is cut off. */
bool pc_duration_parse(pc_str text, int64_t *ns);
