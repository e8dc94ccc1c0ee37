/* exporters/web/reply.h: replies with the headers that all of this server's have. Threads: the loop's. */
#pragma once

#include "net/http_server.h"

/* The response may have one header of its own, the first. */
void pc_web_reply(pc_http_request *request, pc_http_response response);

/* As one line of plain text. */
void pc_web_refuse(pc_http_request *request, unsigned status, const char *why);
