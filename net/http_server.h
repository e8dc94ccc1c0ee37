/* net/http_server.h: an HTTP/1.1 server on the loop, which collects each body and lets its handler answer later.
 * Ownership: a request lives until its reply is given, or, if it is never served, until its peer goes.
 * Threads: the loop's. */
#pragma once

#include "base/loop.h"
#include "net/cors.h"
#include "net/listener.h"
#include "net/tls.h"
#include "net/verdict.h"

typedef struct {
    bool enabled;
    pc_duration idle_timeout;
} pc_http_server_keepalive;

typedef struct {
    pc_network transport;
    pc_tls_server_config tls;
    pc_server_auth_config auth;
    pc_cors_config cors;
    pc_http_server_keepalive keepalive; /* folded into `idle_timeout` and `keep_alives_enabled` */
    pc_duration read_header_timeout, read_timeout, write_timeout, idle_timeout;
    uint32_t max_connections, max_header_bytes;
    bool keep_alives_enabled;
    pc_headers response_headers;
} pc_http_server_config;

extern const pc_schema pc_http_server_schema;

typedef struct pc_http_server pc_http_server;
typedef struct pc_http_request pc_http_request;

typedef struct {
    void *context;
    size_t max_body_bytes;
    /* The headers are in, and the sender may come in. A reply now turns the request down, and its body is thrown away
     * unbuffered. */
    void (*admit)(void *context, pc_http_request *request);
    /* The server turns it down, as PC_INVALID, PC_TOO_LARGE, PC_DENIED, PC_RETRY or PC_NOMEM. Reply at once. */
    void (*refuse)(void *context, pc_http_request *request, pc_status status, const pc_error *why);
    /* Takes over `body`. Reply once, at any time. */
    void (*serve)(void *context, pc_http_request *request, pc_blob *body);
    pc_authenticator *authenticator; /* the one that the config names */
    bool is_for_browsers;            /* a refusal then asks for credentials, if the authenticator has a way to */
} pc_http_handler;

/* `config` outlives the server. Close `*out` whether or not this succeeds. */
pc_status pc_http_server_start(uv_loop_t *loop, const char *endpoint, const pc_http_server_config *config,
                               pc_http_handler handler, pc_http_server **out, pc_error *err);
const char *pc_http_server_address(const pc_http_server *server);

/* Stops listening, and says whether every request has ended. Call it until they have, and then close. */
bool pc_http_server_drain(pc_http_server *server);
void pc_http_server_close(pc_http_server **closing); /* clears *closing; does nothing if it is already NULL */

void *pc_http_context(const pc_http_request *request); /* its handler's */
const char *pc_http_method(const pc_http_request *request);
const char *pc_http_path(const pc_http_request *request);
const char *pc_http_header(const pc_http_request *request, const char *name);  /* "" if absent */
bool pc_http_has_type(const pc_http_request *request, const char *media_type); /* whatever its parameters */
void pc_http_each_header(const pc_http_request *request, pc_header_fn *visit, void *context);
/* Decoded, and without those that are for the authenticator. */
void pc_http_each_parameter(const pc_http_request *request, pc_header_fn *visit, void *context);
/* Those that the authenticator gave. */
void pc_http_each_attribute(const pc_http_request *request, pc_header_fn *visit, void *context);
pc_address pc_http_peer(const pc_http_request *request);  /* empty on a Unix socket */
bool pc_http_has_hung_up(const pc_http_request *request); /* its peer; it still needs a reply */

typedef struct {
    unsigned status;
    const char *content_type;
    pc_str body;
    pc_header headers[4]; /* those that have a name */
    /* If set, the body is lent and not copied. This is called once it is no longer needed, perhaps at once. */
    struct {
        void (*end)(void *context);
        void *context;
    } loan;
} pc_http_response;

unsigned pc_http_status_of(pc_status refusal); /* for a server whose requests have no body: 400, 401 or 503 */

void pc_http_reply(pc_http_request *request, const pc_http_response *reply); /* copies what it needs */
