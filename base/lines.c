#include "base/lines.h"

#include <errno.h>
#include <unistd.h>

#include "base/number.h"

pc_status pc_extent_take(pc_extent *rest, pc_piece *piece, pc_error *err) {
    size_t wanted = rest->start < rest->end ? PC_MIN(rest->end - rest->start, sizeof piece->at) : 0;
    ssize_t size = wanted ? TEMP_FAILURE_RETRY(pread(rest->fd, piece->at, wanted, (off_t)rest->start)) : 0;
    if (size < 0) return pc_fail_errno(err, "cannot read");
    piece->size = (size_t)size;
    rest->start += piece->size;
    return PC_OK;
}

pc_status pc_extent_first_line(pc_extent *extent, pc_error *err) {
    pc_extent rest = *extent;
    pc_piece piece;
    do {
        PC_TRY(pc_extent_take(&rest, &piece, err));
        const char *feed = memchr(piece.at, '\n', piece.size);
        if (!feed) continue;
        extent->end = rest.start - piece.size + (size_t)(feed - piece.at);
        break;
    } while (piece.size);
    return PC_OK;
}

pc_status pc_extent_last_line(pc_extent *extent, pc_error *err) {
    pc_piece piece;
    for (uint64_t start = extent->end; start > extent->start;) {
        uint64_t end = start;
        start -= PC_MIN(end - extent->start, sizeof piece.at);
        PC_TRY(pc_extent_take(&(pc_extent){extent->fd, start, end}, &piece, err));
        const char *feed = memrchr(piece.at, '\n', piece.size);
        if (feed) extent->start = start + (size_t)(feed - piece.at) + 1;
    }
    return PC_OK;
}

void pc_nesting_follow(pc_nesting *n, char byte) {
    if (n->is_in_string) {
        n->is_in_string = n->is_escaped || byte != '"';
        n->is_escaped = !n->is_escaped && byte == '\\';
    } else if (byte == '{') {
        n->depth++;
        n->shape = PC_LINE_TORN;
    } else if (n->depth == 0) {
        if (!pc_is_blank(byte)) n->shape = PC_LINE_OTHER;
    } else if (byte == '}') {
        if (--n->depth == 0) n->shape = PC_LINE_WHOLE;
    } else {
        n->is_in_string = byte == '"';
    }
}

pc_status pc_extent_shape(pc_extent line, pc_line_shape *out, pc_error *err) {
    pc_nesting n = {.shape = PC_LINE_BLANK};
    pc_piece piece;
    PC_TRY(pc_extent_take(&line, &piece, err));
    bool is_marked = pc_str_starts_with((pc_str){piece.at, piece.size}, PC_STR(PC_BYTE_ORDER_MARK));
    for (size_t i = is_marked ? strlen(PC_BYTE_ORDER_MARK) : 0; piece.size && n.shape != PC_LINE_OTHER; i = 0) {
        while (i < piece.size && n.shape != PC_LINE_OTHER) pc_nesting_follow(&n, piece.at[i++]);
        PC_TRY(pc_extent_take(&line, &piece, err));
    }
    *out = n.shape;
    return PC_OK;
}
