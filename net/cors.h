/* net/cors.h: which other sites' pages a browser may let use a server, and the headers that tell it so. */
#pragma once

#include "net/headers.h"

typedef struct {
    bool enabled;
    pc_texts allowed_origins, allowed_headers, exposed_headers;
    int64_t max_age;
    const char *exposed_text, *max_age_text; /* those two as headers' values, or NULL */
} pc_cors_config;

extern const pc_schema pc_cors_schema;

/* A request's method, and its Origin and Access-Control-Request-* headers; "" for one that is absent. */
typedef struct {
    const char *method, *origin, *asked_method, *asked_headers;
} pc_cors_request;

/* Those without a value are left out. The values are borrowed from the config and the request. */
typedef struct {
    pc_header at[6];
} pc_cors_headers;

bool pc_cors_is_preflight(const pc_cors_config *config, const pc_cors_request *request); /* which gets an empty 204 */
pc_cors_headers pc_cors_answer(const pc_cors_config *config, const pc_cors_request *request);
