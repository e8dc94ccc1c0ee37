/* formats/collapsed/collapsed.h: one line a stack, root first, as flame graph tools have it: `main;serve;parse 42`.
 * docs/collapsed.md has the rules.
 * Ownership: a batch keeps nothing of the text that it was read from. Threads: any. */
#pragma once

#include "formats/input.h"

/* `head` reaches to the end of the first line that is neither blank nor a comment. */
bool pc_is_collapsed(pc_str head);

/* For text that no format recognises: whether the reader's complaint would be of more help than saying so. */
bool pc_resembles_collapsed(pc_str head);

/* Gives a profile for each column, with no time, period or resource attributes. `*out` is left alone if the text has
 * no stacks. An error names its line. */
pc_status pc_collapsed_decode(pc_str text, pc_batch **out, pc_error *err);
pc_status pc_collapsed_decode_one_column(pc_str text, pc_batch **out, pc_error *err); /* of a text known to have one */

/* The same as a pc_format's function. A file is one record, as its columns and decimals are those of all its lines. */
pc_status pc_collapsed_read(pc_input *input, pc_record *out, pc_error *err);

/* Lines are sorted, and stacks whose total is 0 are left out. The text can be hundreds of times the size of the batch,
 * so it goes to the sink in pieces, and is never held whole. */
pc_status pc_collapsed_write(const pc_batch *batch, const pc_quantity *quantity, pc_sink sink, pc_error *err);
