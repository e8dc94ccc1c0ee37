/* cli/flags.h: a command line that is split into its flags. Only arguments.c and flags.c use it. */
#pragma once

#include "cli/arguments.h"

typedef enum {
    CONFIG,
    SET,
    FEATURE_GATES,
    FORMAT,
    MODE,
    VALIDATE,
    FROM,
    FROM_REVISION,
    MAX_BYTES,
    REVISION,
    TO,
    OUTPUT,
    METRIC,
    SERVICE,
    JSON,
    ENCODING,
    COMPRESSION,
    HEADER,
    CA_FILE,
    TIMEOUT,
    VERSION,
    HELP,
    FLAG_COUNT,
} flag;

typedef struct {
    pc_arguments *arguments;
    pc_reading *reading;
    pc_texts words;                 /* all that is no flag */
    const char *values[FLAG_COUNT]; /* the last of each flag; "" if it has none, and NULL if it was not given */
} parsing;

/* Checks the values, and puts them into the arguments. */
pc_status pc_flags_read_values(parsing *p);
