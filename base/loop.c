#include "base/loop.h"

#include <pthread.h>

#include "base/memory.h"

struct pc_timer {
    uv_timer_t handle;
    void (*fire)(void *context);
    void *context;
};

STAILQ_HEAD(letters, pc_letter);

struct pc_mailbox {
    uv_async_t handle;
    pthread_mutex_t lock;
    struct letters waiting;
};

/* The handle is the first member of both. */
static void free_handle(uv_handle_t *handle) {
    pc_free(handle);
}

pc_timer *pc_timer_create(uv_loop_t *loop, void (*fire)(void *context), void *context) {
    pc_timer *timer = PC_NEW(pc_timer);
    if (!timer) return NULL;
    *timer = (pc_timer){.fire = fire, .context = context};
    uv_timer_init(loop, &timer->handle);
    return timer;
}

static void on_timeout(uv_timer_t *handle) {
    pc_timer *timer = (pc_timer *)handle;
    timer->fire(timer->context);
}

void pc_timer_start(pc_timer *timer, uint64_t delay_ms) {
    uv_timer_start(&timer->handle, on_timeout, delay_ms, 0);
}

void pc_timer_stop(pc_timer *timer) {
    uv_timer_stop(&timer->handle);
}

bool pc_timer_is_started(const pc_timer *timer) {
    return uv_is_active((const uv_handle_t *)&timer->handle);
}

void pc_timer_close(pc_timer **timer) {
    if (*timer) uv_close((uv_handle_t *)&(*timer)->handle, free_handle);
    *timer = NULL;
}

static void on_mail(uv_async_t *handle) {
    pc_mailbox *mailbox = (pc_mailbox *)handle;
    pthread_mutex_lock(&mailbox->lock);
    pc_letter *next = STAILQ_FIRST(&mailbox->waiting);
    STAILQ_INIT(&mailbox->waiting);
    pthread_mutex_unlock(&mailbox->lock);
    while (next) {
        pc_letter *letter = next;
        next = STAILQ_NEXT(letter, link);
        letter->deliver(letter);
    }
}

pc_mailbox *pc_mailbox_create(uv_loop_t *loop) {
    pc_mailbox *mailbox = PC_NEW(pc_mailbox);
    if (!mailbox || uv_async_init(loop, &mailbox->handle, on_mail) != 0) {
        pc_free(mailbox);
        return NULL;
    }
    mailbox->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    STAILQ_INIT(&mailbox->waiting);
    return mailbox;
}

void pc_mailbox_post(pc_mailbox *mailbox, pc_letter *letter) {
    pthread_mutex_lock(&mailbox->lock);
    STAILQ_INSERT_TAIL(&mailbox->waiting, letter, link);
    pthread_mutex_unlock(&mailbox->lock);
    uv_async_send(&mailbox->handle);
}

void pc_mailbox_close(pc_mailbox **mailbox) {
    if (*mailbox) uv_close((uv_handle_t *)&(*mailbox)->handle, free_handle);
    *mailbox = NULL;
}
