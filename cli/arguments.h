/* cli/arguments.h: the command line. It borrows the text of argv. */
#pragma once

#include "config/option.h"

typedef enum { PC_RUN, PC_VALIDATE, PC_PRINT_CONFIG, PC_COMPONENTS, PC_REFERENCE, PC_HELP, PC_SHOW_VERSION } pc_command;

typedef struct {
    pc_command command;
    pc_texts configs, settings;
    bool as_json, unredacted, skips_validation;
} pc_arguments;

extern const char pc_usage[];

/* Fills zeroed arguments. Mistakes go to the reading. */
pc_status pc_arguments_parse(pc_arguments *arguments, pc_reading *reading, int argc, char **argv);
