/* formats/stranger.h: what people give in place of a profile. Threads: any. */
#pragma once

#include "base/str.h"

/* For the head of a file that no format recognises: what it seems to be and what to do about it, or NULL. */
const char *pc_explain_stranger(pc_str head);

/* What Go's /debug/pprof/ gives for `?debug=1` or 2. Its first line may pass for a collapsed stack. */
bool pc_is_go_debug_text(pc_str head);
