/* net/client_auth.h: the `auth` settings of clients, and the header that follows from them. Threads: the loop's. */
#pragma once

#include "net/auth.h"

typedef struct {
    bool enabled;
    const char *authenticator;
} pc_client_auth_config;

extern const pc_schema pc_client_auth_schema;

const char *pc_client_auth_id(const pc_client_auth_config *config); /* NULL if there is no authenticator */

/* These take NULL for no authenticator. The header is then zeroed, and otherwise lent until the loop's next turn. */
pc_status pc_client_auth_check(const pc_authenticator *authenticator, pc_error *err);
pc_status pc_client_auth_header(pc_authenticator *authenticator, pc_header *out, pc_error *err);
