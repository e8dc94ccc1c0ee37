/* base/clock.h: the time of day, which may jump. For waiting and measuring, use the loop's clock. Threads: any. */
#pragma once

#include <stdint.h>
#include <time.h>

static inline uint64_t pc_unix_time_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}
