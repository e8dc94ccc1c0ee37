/* formats/amount.h: values and times as people read them. Threads: any. */
#pragma once

#include "base/buf.h"
#include "pprofile/kind.h"

typedef struct {
    char text[48];
} pc_amount;

/* Such as "9.68 s" or "131.7 MiB". What is neither time nor bytes stays a number. */
pc_amount pc_amount_of(int64_t value, pc_unit unit);

/* From the first start to the last end of some profiles. Both are 0 until one has a time. */
typedef struct {
    uint64_t start_ns, end_ns;
} pc_time_range;

void pc_time_range_cover(pc_time_range *range, const pc_profile *profile);

/* Such as "2026-12-25 11:42:18 UTC, for 20.04 s". A long one is given by its two ends. */
void pc_buf_add_time_range(pc_buf *buf, pc_time_range range);
