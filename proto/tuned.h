/* proto/tuned.h: the codec for protobuf of 1.8 and later, which is shaped like the model. Others want proto/otlp.h. */
#pragma once

#include "proto/otlp.h"

pc_status pc_otlp_decode(pc_blob *request, uint32_t max_depth, pc_batch **out, pc_error *err);
pc_status pc_otlp_encode(const pc_batch *batch, pc_buf *out, pc_error *err);
