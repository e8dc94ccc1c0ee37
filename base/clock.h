/* base/clock.h: the time of day, which may jump. For waiting and measuring, use the loop's clock. Threads: any. */
#pragma once

#include <stdint.h>
#include <time.h>

#define PC_NS_PER_SECOND UINT64_C(1000000000)

static inline uint64_t pc_unix_ns(struct timespec time) {
    return time.tv_sec < 0 ? 0 : (uint64_t)time.tv_sec * PC_NS_PER_SECOND + (uint64_t)time.tv_nsec;
}

static inline uint64_t pc_unix_now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return pc_unix_ns(now);
}
