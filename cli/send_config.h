/* cli/send_config.h: the flags of `send`, as the config of a pipeline with one OTLP exporter. */
#pragma once

#include "cli/arguments.h"

typedef struct {
    pc_str scheme, host; /* with the port, and without a user or password */
    pc_str path;         /* with the query */
    bool is_grpc, uses_tls;
} pc_target;

/* The target borrows from the arguments. Mistakes go to the reading. */
pc_status pc_send_config(const pc_arguments *arguments, pc_reading *reading, pc_target *target, pc_node **root);
