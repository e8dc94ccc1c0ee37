/* exporters/web/routes.h: what each URL means. Threads: the loop's. */
#pragma once

#include "exporters/web/lane.h"

/* Two, so that polling never waits for a merge. */
typedef struct {
    pc_web_lane catalog, profiles;
} pc_web_lanes;

/* The lanes outlive the server. */
pc_http_handler pc_web_routes(pc_web_lanes *lanes);
