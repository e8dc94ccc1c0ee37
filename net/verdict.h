/* net/verdict.h: how a server asks its authenticator about a request, and keeps the answer. Threads: the loop's. */
#pragma once

#include "net/auth.h"

/* A server's `auth`. */
typedef struct {
    bool enabled;
    const char *authenticator; /* an extension's id; NULL if anyone may come in */
    pc_texts request_params;   /* for HTTP */
} pc_server_auth_config;

extern const pc_schema pc_http_auth_schema, pc_grpc_auth_schema;

/* For a server's start: whether `found` can stand for the `id` in its config, which may be NULL. */
pc_status pc_verdict_check_source(const char *id, const pc_authenticator *found, pc_error *err);

/* Embed one in the request, which must stay put until it is in. A zeroed one is a yes. */
typedef struct pc_verdict {
    pc_status status; /* PC_DENIED for a no, and PC_RETRY or PC_NOMEM for not now */
    pc_error why;
    pc_buf attributes;
    pc_auth_check check;
    void (*come_late)(struct pc_verdict *verdict);
    bool is_in;
} pc_verdict;

/* True if the verdict is in at once. Otherwise `come_late` is called when it is. */
bool pc_verdict_ask(pc_verdict *verdict, pc_authenticator *authenticator, pc_str credentials,
                    void (*come_late)(pc_verdict *verdict));

void pc_verdict_each_attribute(const pc_verdict *verdict, pc_header_fn *visit, void *context);
void pc_verdict_free(pc_verdict *verdict);
