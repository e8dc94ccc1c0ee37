/* config/log_path.h: a setting that names an output for base/log_outputs.h. */
#pragma once

#include "config/option.h"

/* Reads `stdout`, `stderr`, a path or a file: URL into a `const char *`, the last as the path that it stands for. */
extern const pc_option_type pc_log_path_option;
