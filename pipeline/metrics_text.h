/* pipeline/metrics_text.h: the registry in Prometheus's text format. Threads: the loop's. */
#pragma once

#include "pipeline/telemetry.h"

#define PC_METRICS_TEXT_TYPE "text/plain; version=0.0.4; charset=utf-8"

void pc_metrics_write(const pc_reader_config *reader, pc_own_resource resource, pc_buf *out);
