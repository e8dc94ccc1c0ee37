/* base/hints.h: what hot loops tell the compiler. Use one only where it measures faster. */
#pragma once

#define PC_HOT static inline __attribute__((always_inline))

/* For what is rare within a hot function, and for a loop that should have all registers to itself. */
#define PC_OUT_OF_LINE __attribute__((noinline))

/* With all its calls inlined, a row stays in registers. Passed to a call, it is written field by field and read back
 * whole, which stalls the processor. */
#define PC_ONE_PIECE __attribute__((flatten, noinline))

/* __builtin_expect means nine times in ten, which after twenty checks makes the rest of a loop look rare. */
#define PC_LIKELY(condition) __builtin_expect_with_probability(!!(condition), 1, 0.999)
