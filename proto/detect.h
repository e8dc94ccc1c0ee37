/* proto/detect.h: reads protobuf of a given revision, or finds the one that it is in. Others want proto/otlp.h. */
#pragma once

#include "proto/otlp.h"

pc_status pc_read_protobuf(pc_blob *request, pc_revision revision, uint32_t max_depth, pc_batch **out,
                           pc_findings *findings, pc_error *err);
