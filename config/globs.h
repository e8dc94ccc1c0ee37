/* config/globs.h: settings that are patterns for paths. */
#pragma once

#include "base/glob.h"
#include "config/option.h"

/* For checks: expands the `patterns` that `key` has. The result lives in the reading's arena. */
pc_status pc_check_globs(const pc_check *check, const char *key, pc_texts patterns, pc_globs *out);
