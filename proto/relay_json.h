/* proto/relay_json.h: the JSON half of proto/relay.h, which everyone else wants. Threads: any. */
#pragma once

#include "proto/relay.h"

enum { PC_RELAY_MAX_DEPTH = 256 }; /* of arrays and maps in a value: the most that a receiver allows profiles */

pc_status pc_relay_skim_json(pc_signal signal, pc_str request, pc_relay_counts *out, pc_error *err);

/* Adds the request to `out` as protobuf, with nothing but its resources. */
pc_status pc_relay_resources_from_json(pc_signal signal, pc_str request, pc_buf *out, pc_error *err);
