/* The life of one watched file, and of its descriptor. */
#include "receivers/otlp_json_file/watch.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/memory.h"

pc_tail *pc_tail_add(pc_watch *watch, const char *path, uint64_t device, uint64_t inode) {
    size_t path_bytes = strlen(path) + 1;
    if (!pc_memory_can_take_in(sizeof(pc_tail) + path_bytes)) return NULL;
    pc_tail *tail = PC_NEW(pc_tail);
    char *copy = pc_alloc(path_bytes);
    if (!tail || !copy || !PC_TABLE_PUSH(&watch->tails, tail)) {
        pc_free(copy);
        pc_free(tail);
        return NULL;
    }
    *tail = (pc_tail){device, inode, .cursor = {.fd = -1, .number = 1}, .path = memcpy(copy, path, path_bytes)};
    return tail;
}

static void close_file(pc_watch *watch, pc_tail *tail) {
    if (tail->cursor.fd < 0) return;
    close(tail->cursor.fd);
    tail->cursor.fd = -1;
    TAILQ_REMOVE(&watch->open, tail, open_link);
    watch->open_count--;
}

void pc_tail_free(pc_watch *watch, pc_tail *tail) {
    const pc_cursor *cursor = &tail->cursor;
    if (cursor->size > cursor->start + strlen("\r\n") && !tail->old_bytes)
        pc_log_limited(&watch->loss_log, PC_LOG_WARN, watch->id,
                       "Leaving %s with %" PRIu64 " bytes not sent, from byte %" PRIu64, tail->path,
                       cursor->size - cursor->start, cursor->start);
    close_file(watch, tail);
    pc_free(tail->path);
    pc_free(tail);
}

void pc_tail_enqueue(pc_watch *watch, pc_tail *tail) {
    tail->state = PC_TAIL_DUE;
    TAILQ_INSERT_TAIL(&watch->due, tail, due_link);
}

static pc_tail *choose_to_close(const pc_watch *watch, bool is_urgent) {
    pc_tail *tail, *reachable = NULL;
    TAILQ_FOREACH (tail, &watch->open, open_link) {
        if (tail->state == PC_TAIL_IDLE) return tail;
        if (tail->presence == PC_TAIL_MATCHED) reachable = tail;
    }
    return is_urgent ? reachable : NULL;
}

void pc_watch_close_surplus(pc_watch *watch) {
    for (pc_tail *tail = TAILQ_FIRST(&watch->open), *next; tail && watch->open_count > watch->most_open; tail = next) {
        next = TAILQ_NEXT(tail, open_link);
        if (tail->presence == PC_TAIL_MATCHED) close_file(watch, tail);
    }
}

/* By now the path may lead to another file, or even to a FIFO. The next poll then sorts that out. */
static pc_status open_file(pc_tail *tail, pc_error *err) {
    int fd = open(tail->path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0 && errno != ENOENT) return pc_fail_errno(err, "cannot open");
    struct stat status;
    if (fd >= 0 && fstat(fd, &status) == 0 && status.st_dev == tail->device && status.st_ino == tail->inode) {
        tail->cursor.fd = fd;
        return PC_OK;
    }
    if (fd >= 0) close(fd);
    return pc_fail(err, PC_RETRY, "the file has moved");
}

pc_status pc_tail_open(pc_watch *watch, pc_tail *tail, bool is_urgent, pc_error *err) {
    if (tail->cursor.fd >= 0) {
        TAILQ_REMOVE(&watch->open, tail, open_link);
    } else {
        bool is_full = watch->open_count >= watch->most_open;
        pc_tail *other = is_full ? choose_to_close(watch, is_urgent) : NULL;
        if (is_full && !other) return pc_fail(err, PC_RETRY, "too many files are open");
        PC_TRY(open_file(tail, err));
        if (other) close_file(watch, other);
        watch->open_count++;
    }
    TAILQ_INSERT_TAIL(&watch->open, tail, open_link);
    if (tail->old_bytes) PC_TRY(pc_cursor_skip(&tail->cursor, tail->old_bytes, &watch->rules, err));
    tail->old_bytes = 0;
    return PC_OK;
}
