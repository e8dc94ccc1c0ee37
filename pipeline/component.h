/* pipeline/component.h: what a receiver, processor or exporter is, and all that it may use.
 * A component fills in the functions that it needs, and leaves the others NULL:
 *
 *   a receiver                sends envelopes into its outlet, and may `apply` a change once they are decoded;
 *   a processor that edits    has `apply`, and locks any state;
 *   an exporter               has `consume`, and `form` if it sends OTLP or else `prepare`;
 *   a processor that holds    is like one, and sends into its outlet when it flushes;
 *   a connector               passes what it is given straight on to its outlet;
 *   an extension              stands beside the pipelines, and starts before them.
 *
 * Threads: `apply` and `prepare` run on any worker, several at once. All else runs on the loop, and must not block. */
#pragma once

#include "base/memory.h"
#include "net/auth.h"
#include "pipeline/books.h"
#include "pipeline/delivery.h"
#include "pipeline/parcel.h"
#include "pipeline/pool.h"
#include "pipeline/storage/folder.h"

typedef enum { PC_RECEIVER, PC_PROCESSOR, PC_EXPORTER, PC_CONNECTOR, PC_EXTENSION, PC_ROLE_COUNT } pc_role;

typedef struct pc_component pc_component;
typedef struct pc_outlet pc_outlet;

/* A component at work. Pipelines share a receiver, those of one signal an exporter, and each has its own processors. */
typedef struct pc_stage {
    const pc_component *component;
    const char *id;
    const void *config;
    void *state; /* `state_size` bytes, zeroed at first */
    uv_loop_t *loop;
    pc_pool *workers, *disk; /* the second has one thread */
    pc_outlet *outlet;
    pc_signal signal;     /* of a processor or an exporter */
    const char *pipeline; /* of a processor */
    pc_books *books;
    pc_cargo *legacy; /* during `start` after a reload: see `bequeath`. Clear it to take it over */
    const struct pc_graph *graph;
} pc_stage;

typedef pc_status pc_prepare_fn(const pc_stage *stage, pc_parcel *parcel, pc_envelope *out, pc_error *err);

struct pc_component {
    pc_role role;
    const char *name, *old_name, *doc;
    pc_schema schema;
    size_t state_size;
    bool relays;       /* it also takes traces, metrics and logs, which are bytes and never a batch */
    bool only_watches; /* what it fails at counts as dropped, and the sender is told of success */

    /* What follows from the config for the service. */
    pc_status (*check_signal)(const void *config, pc_signal signal, pc_error *err); /* is it fit for such a pipeline */
    pc_budget (*budget)(const void *config);
    const pc_delivery_config *(*delivery)(const void *config);
    pc_form (*form)(const void *config);

    /* What an extension that has started offers to other stages. */
    pc_authenticator *(*authenticator)(pc_stage *stage);
    pc_storage (*storage)(const pc_stage *stage);

    /* Stages start downstream first, and are drained and stopped upstream first, even after a `start` that failed.
     * A processor's `drain` is also called while data still comes to it. */
    pc_status (*start)(pc_stage *stage, pc_error *err);
    void (*ready)(pc_stage *stage);   /* every stage has started */
    void (*unready)(pc_stage *stage); /* they are about to stop */
    bool (*drain)(pc_stage *stage);   /* finish up, and say whether all is done; called after each turn of the loop */
    void (*abort)(pc_stage *stage);   /* time is up: make every envelope in hand complete soon, and wait for no peer */
    void (*stop)(pc_stage *stage);    /* free what `state` holds */

    /* At a reload, between `drain` and `stop`: what the stage with the same id and pipeline is to go on with, or NULL.
     * It must not point into the config, and the heir's may differ. */
    pc_cargo *(*bequeath)(pc_stage *stage);

    /* Puts changed data into `out`, or nothing if there is no change. It may leave a receipt there, even if it fails.
     */
    pc_status (*apply)(const pc_stage *stage, const pc_envelope *in, pc_envelope *out, pc_error *err);

    /* Puts into `out` what `consume` needs. That is what waits in the queue, so bytes are better than a batch. */
    pc_prepare_fn *prepare;
    /* May push back, before any other stage has taken the request. */
    pc_status (*admit)(const pc_stage *stage, const pc_envelope *envelope, pc_error *err);
    /* One attempt. The envelope is lent until its completion is called. */
    void (*consume)(pc_stage *stage, const pc_envelope *envelope);
};

static inline const pc_delivery_config *pc_stage_delivery(const pc_stage *stage) {
    return stage->component->delivery ? stage->component->delivery(stage->config) : &pc_patient_delivery;
}

static inline bool pc_stage_would_gather(const pc_stage *stage) {
    const pc_queue_config *queue = &pc_stage_delivery(stage)->sending_queue;
    return queue->enabled && queue->batch.enabled;
}

/* Whether its queue joins requests into batches, which it can only with profiles. */
static inline bool pc_stage_gathers(const pc_stage *stage) {
    return stage->signal == PC_PROFILES && pc_stage_would_gather(stage);
}

static inline bool pc_stage_stores(const pc_stage *stage) {
    const pc_queue_config *queue = &pc_stage_delivery(stage)->sending_queue;
    return queue->enabled && queue->storage;
}

/* Takes over the envelope, and sends it through every pipeline that the outlet feeds. All queues take it, or none. */
void pc_outlet_send(pc_outlet *outlet, pc_envelope envelope);

void pc_outlet_flush(const pc_outlet *outlet); /* what is being gathered behind it leaves now */

bool pc_outlet_takes(const pc_outlet *outlet, pc_signal signal); /* whether it feeds a pipeline of that signal */

/* For `start`: what the extension `id` offers, which has to be in use. Without an id, the first gives NULL. */
pc_status pc_stage_authenticator(const pc_stage *stage, const char *id, pc_authenticator **out, pc_error *err);
pc_status pc_stage_storage(const pc_stage *stage, const char *id, pc_storage *out, pc_error *err);
