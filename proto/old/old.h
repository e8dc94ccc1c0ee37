/* proto/old/old.h: protobuf of the revisions before 1.8. Others want proto/otlp.h.
 *
 * They are shaped like pprof: a profile has several sample types, a sample has a value for each, and a stack is a slice
 * of the profile's own list of locations. Until 1.7, each profile also has its own tables. */
#pragma once

#include "proto/decoder.h"

pc_status pc_decode_old(pc_decoder *d, pc_reader request);
pc_status pc_encode_old(const pc_batch *batch, pc_revision revision, pc_buf *out, pc_error *err);
