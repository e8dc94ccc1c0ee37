/* tests/unit/invariants.h: what pprofile/batch.h promises. Every batch that passes through keep_batch is checked. */
#pragma once

#include "pprofile/batch.h"

void assert_invariants(const pc_batch *batch);
