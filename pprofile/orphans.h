/* pprofile/orphans.h: what a dictionary holds although nothing refers to it. Threads: any. */
#pragma once

#include "pprofile/batch.h"

/* Whether there is an attribute, or a string other than "", that no profile leads to. */
pc_status pc_batch_find_orphans(const pc_batch *batch, bool *found, pc_error *err);
