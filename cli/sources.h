/* cli/sources.h: the configuration that a command line names. */
#pragma once

#include "cli/arguments.h"

/* Lays each --config, and then each --set, over `*root`, which may be NULL. References are not yet expanded. */
pc_status pc_sources_add(const pc_arguments *arguments, pc_reading *reading, pc_node **root);
