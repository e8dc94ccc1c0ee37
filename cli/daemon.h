/* cli/daemon.h: runs a plan until a signal ends it, and reads the configuration again at SIGHUP. */
#pragma once

#include "cli/arguments.h"
#include "pipeline/plan.h"

/* `plan` is what the arguments gave at start. */
pc_status pc_daemon_run(const pc_arguments *arguments, const pc_plan *plan, pc_error *err);
