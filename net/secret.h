/* net/secret.h: comparing secrets in a time that tells neither their content nor their length. Threads: any. */
#pragma once

#include "base/str.h"

typedef struct {
    unsigned char sha256[32];
} pc_fingerprint;

bool pc_fingerprint_take(pc_str secret, pc_fingerprint *out); /* false if memory runs out */
bool pc_fingerprint_equal(const pc_fingerprint *a, const pc_fingerprint *b);
bool pc_secret_equal(pc_str a, pc_str b);
