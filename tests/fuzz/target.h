/* tests/fuzz/target.h: what a fuzz target is. A new one is a row in driver.c, and its seeds in seeds.py.
 * Ownership: the driver frees a result, whatever the status, and `scratch` after each input. */
#pragma once

#include "tests/unit/support.h"

enum { MOST_BATCHES = 4, MOST_UNPACKED_BYTES = 1 << 16 };

/* All that came of an input. */
typedef struct {
    pc_batch *batches[MOST_BATCHES]; /* then NULL */
    pc_buf text;
    pc_findings findings;
    bool is_by_chance; /* so another run may differ */
} fuzz_result;

typedef struct fuzz_target {
    const char *name;
    void (*prepare)(void); /* once, if not NULL */

    /* Runs under a budget, and again with an allocation that fails. So it keeps out of `scratch`. */
    pc_status (*parse)(const struct fuzz_target *target, pc_str input, fuzz_result *out, pc_error *err);

    /* What else must hold of an accepted input, beside what the driver checks of every batch; or NULL. */
    void (*check)(const struct fuzz_target *target, pc_str input, const fuzz_result *result);

    pc_dialect dialect;
    bool is_protobuf; /* so mutations mostly keep its lengths right */
} fuzz_target;

typedef pc_status fuzz_parse_fn(const fuzz_target *target, pc_str input, fuzz_result *out, pc_error *err);
typedef void fuzz_check_fn(const fuzz_target *target, pc_str input, const fuzz_result *result);

fuzz_parse_fn parse_otlp, parse_pprof, parse_jfr, parse_collapsed, parse_config, parse_ottl, parse_peer, parse_framing;
fuzz_parse_fn parse_ingest, parse_push;
fuzz_check_fn check_otlp, check_format, check_config, check_peer, check_framing;
void prepare_config(void);
void prepare_ottl(void);

/* Where a target has several modes, the last byte of the input chooses. This takes it off. */
static inline unsigned take_mode(pc_str *input, unsigned count) {
    return input->size ? (uint8_t)input->at[--input->size] % count : 0;
}
