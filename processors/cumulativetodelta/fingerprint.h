/* processors/cumulativetodelta/fingerprint.h: hashes that tell streams and samples apart, in whichever batch they come.
 * They stand in for the text, which is some hundred times larger. Two of a stream's 100,000 samples are equal by chance
 * in one of three billion cases, and a sender cannot aim at it (base/hash.h).
 * Ownership: the batch outlives its fingerprints. Threads: one at a time. */
#pragma once

#include "pprofile/batch.h"

typedef struct {
    const pc_batch *batch;
    uint64_t *strings, *attributes, *locations, *stacks, *resources, *scopes; /* 0 until known */
} pc_fingerprints;

/* Call pc_fingerprints_free whether or not this succeeds. */
pc_status pc_fingerprints_start(pc_fingerprints *prints, const pc_batch *batch, pc_error *err);
void pc_fingerprints_free(pc_fingerprints *prints);

uint64_t pc_stream_fingerprint(pc_fingerprints *prints, const pc_profile *profile); /* origin, type and attributes */
uint64_t pc_sample_fingerprint(pc_fingerprints *prints, const pc_sample *sample);   /* stack, attributes and link */
