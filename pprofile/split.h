/* pprofile/split.h: cuts a batch into pieces, also inside a profile, each with a dictionary of just what it uses.
 * The caller says how large each piece is to be, and may ask again for a smaller one before it moves on:
 *
 *     do {
 *         pc_splitter_cut(splitter, 1000, &piece, err);
 *         pc_splitter_advance(splitter);
 *     } while (pc_splitter_samples_left(splitter));
 *
 * The columns of a recording (pprofile/kind.h) stay together: a piece has all of them, with the same rows of each.
 * A row is the samples of one stack, attribute set and link. Profiles with no samples go along with their neighbours,
 * so a batch of nothing else is one piece. Of a profile that is cut, only the first part has the id, and none the
 * original payload. Resources and scopes with no profiles are left out.
 * An edited batch is compacted first, and so may have fewer samples to give than it had.
 * Ownership: the batch outlives the splitter, and pieces keep nothing of it alive. Threads: one at a time. */
#pragma once

#include "pprofile/batch.h"

typedef struct pc_splitter pc_splitter;

/* Free `*out` whether or not this succeeds. */
pc_status pc_splitter_start(const pc_batch *batch, pc_splitter **out, pc_error *err);
void pc_splitter_free(pc_splitter **splitter); /* clears *splitter, which may be NULL */

uint64_t pc_splitter_samples_left(const pc_splitter *splitter);

/* The next piece, as full as `most_samples` allows. It has more only if one row of a recording has. */
pc_status pc_splitter_cut(pc_splitter *splitter, uint64_t most_samples, pc_batch **out, pc_error *err);

/* Moves past the piece that was cut last. */
void pc_splitter_advance(pc_splitter *splitter);
