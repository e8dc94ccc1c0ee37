/* exporters/web/question.h: the parameters of a URL, checked.
 * Ownership: a question borrows its text from the request. Threads: read it on the loop; use it on any. */
#pragma once

#include "formats/format.h"
#include "net/http_server.h"

typedef struct {
    const pc_format *format;
    pc_str service, metric; /* empty for all services, and for the default metric */
    uint64_t last_ms;
} pc_web_question;

/* Fills in what the request gives, and leaves the rest. `accepted` are names of parameters, then NULL. */
pc_status pc_web_question_read(pc_web_question *question, const pc_http_request *request, const char *const *accepted,
                               pc_error *err);

/* The value of Content-Disposition for the answer, such as `attachment; filename="shop-cpu-20260102T030405Z.pprof"`. */
void pc_web_question_name_file(const pc_web_question *question, pc_buf *out);
