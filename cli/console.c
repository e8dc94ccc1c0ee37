#include "cli/console.h"

#include <stdio.h>

#include "base/text.h"

void pc_print_remarks(const char *label, const pc_buf *remarks) {
    for (pc_str rest = pc_buf_str(remarks); rest.size;) {
        pc_str line = pc_str_cut(&rest, '\n');
        fprintf(stderr, "%s: %.*s\n", label, (int)line.size, line.at);
    }
}

void pc_print_warning(const char *format, ...) {
    pc_buf raw = {0}, line = {0};
    va_list args;
    va_start(args, format);
    pc_buf_vprintf(&raw, format, args);
    va_end(args);
    pc_buf_add_printable(&line, pc_buf_str(&raw));
    pc_print_remarks("Warning", &line);
    pc_buf_free(&line);
    pc_buf_free(&raw);
}

pc_status pc_note_failure(pc_reading *reading, pc_status status, const pc_error *err) {
    if (status != PC_OK) pc_remark(&reading->mistakes, NULL, "%s", err->text);
    return status;
}
