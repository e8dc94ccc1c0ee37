/* cli/commands.h: the commands that work on files. Mistakes go to the reading, and what is to be printed to `out`. */
#pragma once

#include "cli/arguments.h"

pc_status pc_convert(const pc_arguments *arguments, pc_reading *reading);
pc_status pc_inspect(const pc_arguments *arguments, pc_reading *reading, pc_buf *out);
pc_status pc_send(const pc_arguments *arguments, pc_reading *reading, pc_buf *out);
