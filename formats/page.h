/* formats/page.h: reports for a browser. Each function is fit to be a pc_format's. Threads: any. */
#pragma once

#include "base/file.h"
#include "formats/quantity.h"

/* The call tree as the JSON that formats/page/profile.js describes and reads. */
pc_status pc_page_data_write(const pc_batch *batch, const pc_quantity *quantity, pc_sink sink, pc_error *err);

/* One HTML file with that data in it, which needs nothing else. The two differ in the view that they open on. */
pc_status pc_flame_graph_write(const pc_batch *batch, const pc_quantity *quantity, pc_sink sink, pc_error *err);
pc_status pc_tree_write(const pc_batch *batch, const pc_quantity *quantity, pc_sink sink, pc_error *err);
