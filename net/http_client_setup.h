/* net/http_client_setup.h: a client's settings, as options of libcurl. Threads: the loop's. */
#pragma once

#include "net/http_client_route.h"
#include "net/tls_store.h"

void pc_http_setup_pool(CURLM *multi, const pc_http_client_config *config);

/* The route must outlive the transfer. */
void pc_http_setup_connection(CURL *handle, const pc_http_client_config *config, const pc_http_route *route);

/* Fails if memory runs out, or if libcurl lacks something, rather than connect on weaker terms. */
pc_status pc_http_setup_tls(CURL *handle, const pc_tls_client_config *config, pc_tls_material material, pc_error *err);
