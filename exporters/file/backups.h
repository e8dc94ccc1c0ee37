/* exporters/file/backups.h: full files and closed windows, under timestamped names. The target must just have been
 * held. Threads: as exporters/file/targets.h. */
#pragma once

#include "exporters/file/targets.h"

/* These rename the file, never over another, and prune. Hold the target again for a new file. The first names it by
 * the present time, and the second, for what an earlier run has left, by its last change. */
pc_status pc_backup_make(pc_targets *targets, const pc_target *target, pc_error *err);
pc_status pc_backup_leftover(pc_targets *targets, const pc_target *target, pc_error *err);

/* Makes way for what a reload has asked for, and holds the target again. */
pc_status pc_backup_outdated(pc_targets *targets, pc_target *target, pc_error *err);

/* Deletes the target's backups beyond `max_backups` and `max_days`. A failure is logged, and holds up no data.
 * It goes by the set's `listing`: clear that after each request or round. */
void pc_backups_prune(pc_targets *targets, const pc_target *target);
