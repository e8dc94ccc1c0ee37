/* proto/index_lists.h: reads long packed lists of indices, as stacks are, with vector instructions where the processor
 * has them. Threads: any. */
#pragma once

#include "proto/quick_reader.h"

enum { PC_SPARE_INDICES = 8 };

/* Returns how many indices there are, or 0 to give up, as it does if one is not below `bound`.
 * The list must not be empty, must follow its length as in a message, and must have a quick reader's slack.
 * `out` has room for an index for each byte, and for PC_SPARE_INDICES more. */
typedef size_t pc_list_reader(pc_quick list, uint32_t bound, uint32_t *out);

pc_list_reader pc_read_list_portably;
pc_list_reader *pc_best_list_reader(void);
