/* bench/measure.h: what the benchmarks share. Threads: one. */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/status.h"

extern pc_error last_error;

static inline void require(bool condition) {
    if (condition) return;
    fprintf(stderr, "failed: %s\n", last_error.text);
    exit(2);
}

/* Has malloc keep what is freed, as the daemon does; page faults would otherwise dwarf what is measured. */
void keep_freed_memory(void);

double cpu_us(void);
double median(double *times, size_t count); /* sorts them */
