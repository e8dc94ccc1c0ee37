/* cli/configuration.h: the daemon's configuration, from its arguments or built in.
 * Ownership: all that is read lives in the reading's arena, and the arguments outlive that. */
#pragma once

#include "cli/arguments.h"
#include "config/node.h"

/* Reads and expands every source, at start and at each reload. Mistakes go to the reading. */
pc_status pc_configuration_load(const pc_arguments *arguments, pc_reading *reading, pc_node **root);

void pc_configuration_log_warnings(const pc_reading *reading);
