/* proto/hints.h: what the codec's hot loops tell the compiler. */
#pragma once

#define PC_HOT static inline __attribute__((always_inline))
#define PC_OUT_OF_LINE static __attribute__((noinline)) /* so that a loop and its caller each have all registers */

/* __builtin_expect means nine times in ten, which after twenty checks makes the rest of a loop look rare. */
#define PC_LIKELY(condition) __builtin_expect_with_probability(!!(condition), 1, 0.999)
