/* net/grpc_client_channel.h: a gRPC channel as a client's settings describe it. Threads: the loop's. */
#pragma once

#include <grpc/grpc.h>

#include "net/grpc_client.h"
#include "net/tls_store.h"

enum { PC_GRPC_LONGEST_RESPONSE_BYTES = 1 << 20 };

/* For one who holds the bridge. It connects with the first call. */
pc_status pc_grpc_channel_open(const pc_grpc_client_config *config, pc_tls_material material, grpc_channel **out,
                               pc_error *err);
