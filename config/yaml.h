/* config/yaml.h: trees from text, and text from trees. */
#pragma once

#include "config/node.h"

/* Reads the first document, with aliases and `<<` resolved and `a::b` keys nested. `source` is kept, not copied. */
pc_status pc_yaml_parse(pc_reading *reading, const char *source, pc_str text, pc_node **out);

/* With `redact`, secrets print as [REDACTED]. */
void pc_yaml_print(const pc_node *map, bool redact, pc_buf *out);
void pc_json_print(const pc_node *map, bool redact, pc_buf *out);
