/* config/source.h: where a configuration comes from, in the Collector's terms. */
#pragma once

#include "config/node.h"

/* Each lays one more source over `*root`, which starts as NULL. Their arguments must outlive the tree. */
pc_status pc_config_add_uri(pc_reading *reading, pc_node **root, const char *uri);
pc_status pc_config_add_text(pc_reading *reading, pc_node **root, const char *source, pc_str yaml);
pc_status pc_config_add_setting(pc_reading *reading, pc_node **root, const char *setting); /* a.b.c=YAML */

/* Replaces ${...} and $$ in every value. Call it once, after all sources. */
pc_status pc_config_expand(pc_reading *reading, pc_node *root);

/* The text behind `file:PATH`, `env:NAME`, `env:NAME:-DEFAULT`, `yaml:TEXT` or a URL. Mistakes are put at `node`. */
pc_status pc_config_fetch(pc_reading *reading, const pc_node *node, const char *uri, pc_str *out);
