/* cli/inputs.h: the records of the files on the command line, in order. Only one is held at a time. */
#pragma once

#include "base/memory.h"
#include "cli/arguments.h"

typedef pc_status pc_visit_fn(void *context, const pc_input *input, const pc_record *record, pc_error *err);

/* Stops at the first failure, its own or the visitor's, and names the file and the record. It visits at least once. */
pc_status pc_inputs_visit(const pc_arguments *arguments, pc_visit_fn *visit, void *context, pc_error *err);

/* What a command may use. It has the machine to itself, which a daemon has not. */
pc_budget pc_command_budget(void);
