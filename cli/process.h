/* cli/process.h: sets up the process for any service: signals, the allocator and limits. */
#pragma once

void pc_process_prepare(void);
