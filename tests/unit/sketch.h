/* tests/unit/sketch.h: small batches as text, both ways. A line is a profile:
 *
 *     shop cpu 100+10: main;parse 5, main#worker^1 2@101 3@102, main @103
 *
 * That is its service, type, time and duration, and then samples: a stack from the root, perhaps a #thread and a
 * ^span, and events, each a value, a @timestamp or both.
 * Ownership: results live in `scratch`. */
#pragma once

#include "tests/unit/support.h"

pc_batch *sketched(const char *lines);
const char *sketch_of(const pc_batch *batch);

#define assert_sketch(batch, lines) assert_string_equal(sketch_of(batch), lines)
