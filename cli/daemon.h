/* cli/daemon.h: runs a plan until a signal ends it. */
#pragma once

#include "pipeline/plan.h"

pc_status pc_daemon_run(const pc_plan *plan, pc_error *err);

/* Sets up the process for any service: proxies, signals, the allocator and limits. pc_daemon_run calls it itself. */
void pc_process_prepare(void);
