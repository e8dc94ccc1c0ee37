/* base/loop.h: timers, and a way for other threads to hand work to the loop.
 * Ownership: each frees itself after libuv lets go, so its owner may be freed right after closing it.
 * Threads: the loop's, but for pc_mailbox_post. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/queue.h>
#include <uv.h>

#define PC_CONTAINER_OF(pointer, type, member) ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

typedef struct pc_timer pc_timer;

pc_timer *pc_timer_create(uv_loop_t *loop, void (*fire)(void *context), void *context); /* NULL if out of memory */
void pc_timer_start(pc_timer *timer, uint64_t delay_ms);                                /* once; replaces any start */
void pc_timer_stop(pc_timer *timer);
bool pc_timer_is_started(const pc_timer *timer);
void pc_timer_close(pc_timer **timer); /* clears *timer; does nothing if it is already NULL */

/* Embed one in what is to be handed over. */
typedef struct pc_letter {
    STAILQ_ENTRY(pc_letter) link;
    void (*deliver)(struct pc_letter *letter); /* called on the loop, in order of posting */
} pc_letter;

typedef struct pc_mailbox pc_mailbox;

pc_mailbox *pc_mailbox_create(uv_loop_t *loop); /* NULL if out of memory or descriptors */
void pc_mailbox_post(pc_mailbox *mailbox, pc_letter *letter);
void pc_mailbox_close(pc_mailbox **mailbox); /* once it is empty, and no thread can post any more */
