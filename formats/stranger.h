/* formats/stranger.h: what people give in place of a profile. Threads: any. */
#pragma once

#include "base/str.h"

/* For the head of a file that no format recognises: what it seems to be and what to do about it, or NULL. */
const char *pc_explain_stranger(pc_str head);
