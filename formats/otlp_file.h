/* formats/otlp_file.h: OTLP requests in a file. Reading takes one bare protobuf request; JSON requests one after
 * another, each on a line or on many; or the `file` exporter's records, each of which is a 4-byte big-endian length and
 * then protobuf or JSON, perhaps compressed with zstd. Writing gives one bare request. The functions are a pc_format's.
 */
#pragma once

#include "formats/input.h"

bool pc_is_text(pc_str bytes); /* it has no control bytes but tabs and line ends */
bool pc_is_json(pc_str head);
bool pc_is_json_file(pc_str head); /* and not a stack whose root is `{main}` */
bool pc_is_otlp_file(pc_str head); /* a bare request, or records of either encoding */

pc_status pc_otlp_file_read(pc_input *input, pc_record *out, pc_error *err);

pc_status pc_otlp_file_write(const pc_record *all, const pc_output_style *style, pc_sink sink, pc_error *err);
pc_status pc_json_file_write(const pc_record *all, const pc_output_style *style, pc_sink sink, pc_error *err);
