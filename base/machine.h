/* base/machine.h: what this process may use: the machine's, or less where its cgroup (v1 or v2) says so. */
#pragma once

#include <stddef.h>

size_t pc_machine_memory_bytes(void);
unsigned pc_machine_cpus(void);
