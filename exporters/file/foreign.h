/* exporters/file/foreign.h: keeps a group away from a file that is somebody else's, as it is the senders who choose its
 * name. Threads: as exporters/file/targets.h. */
#pragma once

#include "exporters/file/targets.h"

/* For a target that was just held. Fails if it is a group's, and its file neither is empty nor starts like those that
 * the exporter writes. */
pc_status pc_target_refuse_foreign(const pc_targets *targets, const pc_target *target, pc_error *err);
