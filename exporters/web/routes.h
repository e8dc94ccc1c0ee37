/* exporters/web/routes.h: what each URL means. Threads: the loop's. */
#pragma once

#include "exporters/web/lane.h"

typedef struct {
    pc_web_lane catalog, profiles; /* two, so that polling never waits for a merge */
    bool checks_host;
    pc_texts allowed_hosts;
} pc_web_site;

/* The site outlives the server. */
pc_http_handler pc_web_routes(pc_web_site *site);
