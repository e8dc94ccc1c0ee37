/* pprofile/zero_rows.h: for readers, whose senders do not all keep row 0 of each table for the zero value. */
#pragma once

#include "pprofile/batch.h"

/* Moves data at index 0 to the end of its table, with all that refers to it, and marks the batch as edited.
 * Index 0 of the strings means "" whatever is there, except as the type of a value that has a unit.
 * The batch is still the reader's own, and each of its tables has a row 0. */
pc_status pc_batch_restore_zero_rows(pc_batch *batch, pc_error *err);
