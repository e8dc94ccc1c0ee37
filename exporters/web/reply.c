#include "exporters/web/reply.h"

#include "base/text.h"

void pc_web_reply(pc_http_request *request, pc_http_response response) {
    response.headers[1] = (pc_header){"X-Content-Type-Options", "nosniff"};
    response.headers[2] = (pc_header){"Cache-Control", "no-store"};
    pc_http_reply(request, &response);
}

void pc_web_refuse(pc_http_request *request, unsigned status, const char *why) {
    pc_buf line = {0};
    pc_buf_add_printable(&line, pc_str_of(why));
    pc_buf_add_char(&line, '\n');
    pc_http_response response = {.status = status, .content_type = "text/plain; charset=utf-8"};
    response.body = pc_buf_str(&line);
    if (status == 405) response.headers[0] = (pc_header){"Allow", "GET, HEAD"};
    if (status == 503) response.headers[0] = (pc_header){"Retry-After", "1"};
    /* go tool pprof shows the text of an error only if it finds this. */
    response.headers[3] = (pc_header){"X-Go-Pprof", "1"};
    pc_web_reply(request, response);
    pc_buf_free(&line);
}
