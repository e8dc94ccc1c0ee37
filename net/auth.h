/* net/auth.h: what servers and clients ask of an authenticator, which an extension provides.
 * Ownership: an authenticator outlives those that use it. Threads: the loop's. */
#pragma once

#include "net/headers.h"

/* Embed one in the request. It stays put until `decided` is called: once, and perhaps at once. */
typedef struct pc_auth_check {
    pc_str credentials; /* the first value of the authenticator's header; `at` is NULL if there is none */
    /* PC_INVALID is a no, and PC_RETRY or PC_NOMEM is not now. With a yes come `attributes`, as names and values.
     * Both they and `why` are lent for the call. */
    void (*decided)(struct pc_auth_check *check, pc_status status, const pc_error *why, pc_headers attributes);
} pc_auth_check;

/* Embed one in the extension's state. A role that it is not configured for is NULL. */
typedef struct pc_authenticator {
    const char *header;
    const char *challenge; /* a WWW-Authenticate value that makes a browser ask for credentials, or NULL */
    void (*check)(struct pc_authenticator *self, pc_auth_check *check); /* for a server */
    /* For a client: the header's value, lent until the loop's next turn. NULL while there is none yet. */
    const char *(*credentials)(struct pc_authenticator *self);
} pc_authenticator;
