/* proto/relay.h: requests of traces, metrics and logs, which stay the bytes that they came as. Threads: any. */
#pragma once

#include <stdint.h>

#include "proto/revision.h"
#include "proto/signal.h"

typedef struct {
    uint64_t resources, items;
} pc_relay_counts;

/* Fails only if the bytes are no request at all. Below the resources it counts what it can, and judges nothing. */
pc_status pc_relay_skim(pc_signal signal, pc_encoding encoding, pc_str request, pc_relay_counts *out, pc_error *err);
