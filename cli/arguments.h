/* cli/arguments.h: the command line. It borrows the text of argv. */
#pragma once

#include "config/option.h"
#include "formats/input.h"

typedef enum {
    PC_RUN,
    PC_VALIDATE,
    PC_PRINT_CONFIG,
    PC_COMPONENTS,
    PC_FEATURE_GATE,
    PC_REFERENCE,
    PC_CONVERT,
    PC_INSPECT,
    PC_SEND,
    PC_HELP,
    PC_SHOW_VERSION,
} pc_command;

/* Text that was not given is NULL. */
typedef struct {
    pc_command command;
    pc_texts configs, settings, gates;
    bool as_json, unredacted, skips_validation;

    pc_texts inputs;
    pc_input_options from;
    pc_revision revision; /* of what is written or sent */
    const char *to, *output, *metric, *service, *compression, *ca_file, *timeout;
    pc_texts headers;
} pc_arguments;

extern const char pc_usage[];

/* Fills zeroed arguments. Mistakes go to the reading. */
pc_status pc_arguments_parse(pc_arguments *arguments, pc_reading *reading, int argc, char **argv);

pc_status pc_parse_format(pc_reading *reading, const char *name, const pc_format **out);
