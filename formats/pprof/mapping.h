/* formats/pprof/mapping.h: what pprof says of mappings, and OTLP has no field for. Threads: any. */
#pragma once

#include "pprofile/batch.h"

/* The keys of the flags from PPROF_MAPPING_HAS_FUNCTIONS on. */
extern const char *const pc_pprof_flag_keys[4];

/* The one id that pprof has room for: GNU's if there is one. Empty if there is none. */
pc_str pc_pprof_build_id(const pc_batch *batch, const pc_mapping *mapping);

/* pprof's first mapping is the main binary, while OTLP's are in no order, and only those in use. So the writer takes
 * the first that may be a program, and where that could be the wrong one, the reader names it in an attribute. */
bool pc_pprof_may_be_program(pc_str filename);
