/* proto/fit.h: how well bytes fit a schema, by wire types alone. Threads: any. */
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "base/str.h"

bool pc_wire_type_fits(const ProtobufCFieldDescriptor *field, unsigned wire_type);

/* How many fields of the message, and of those in it, the schema knows with the wire type that they have.
 * Of a huge message, only the start counts. */
size_t pc_count_fitting_fields(const ProtobufCMessageDescriptor *type, pc_str message);
