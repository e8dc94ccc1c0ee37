/* cli/console.h: what a command says on standard error. */
#pragma once

#include "config/node.h"

/* Prints one line, with control characters escaped. */
void pc_print_warning(const char *format, ...) PC_PRINTF(1, 2);

/* Prints a reading's mistakes or warnings, each after `label`. */
void pc_print_remarks(const char *label, const pc_buf *remarks);

/* Makes a failure one of the reading's mistakes. It is worth `status`. */
pc_status pc_note_failure(pc_reading *reading, pc_status status, const pc_error *err);
