/* pipeline/component.h: what a receiver, processor or exporter is, and all that it may use.
 * A component fills in the functions that it needs, and leaves the others NULL:
 *
 *   a receiver                sends envelopes into its outlet;
 *   a stateless processor     has `apply`;
 *   an exporter               has `prepare` and `consume`;
 *   a processor that holds    has those two as well, and sends into its outlet when it flushes.
 *
 * Threads: `apply` and `prepare` run on any worker, several at once. All else runs on the loop, and must not block. */
#pragma once

#include "base/memory.h"
#include "pipeline/delivery.h"
#include "pipeline/parcel.h"
#include "pipeline/pool.h"

typedef enum { PC_RECEIVER, PC_PROCESSOR, PC_EXPORTER, PC_CONNECTOR, PC_EXTENSION, PC_ROLE_COUNT } pc_role;

typedef struct pc_component pc_component;
typedef struct pc_outlet pc_outlet;

/* A component at work. Pipelines share receivers and exporters, and each has its own processors. */
typedef struct {
    const pc_component *component;
    const char *id;
    const void *config;
    void *state; /* `state_size` bytes, zeroed at first */
    uv_loop_t *loop;
    pc_pool *workers, *disk; /* the second has one thread */
    pc_outlet *outlet;
} pc_stage;

struct pc_component {
    pc_role role;
    const char *name, *old_name, *doc;
    pc_schema schema;
    size_t state_size;

    /* What follows from the config for the service. */
    pc_budget (*budget)(const void *config);
    const pc_delivery_config *(*delivery)(const void *config);

    /* Stages start downstream first, and are drained and stopped upstream first, even after a `start` that failed.
     * A processor's `drain` is also called while data still comes to it. */
    pc_status (*start)(pc_stage *stage, pc_error *err);
    void (*ready)(pc_stage *stage); /* every stage has started */
    bool (*drain)(pc_stage *stage); /* finish up, and say whether all is done; called after each turn of the loop */
    void (*abort)(pc_stage *stage); /* time is up: make every envelope in hand complete soon */
    void (*stop)(pc_stage *stage);  /* free what `state` holds */

    /* Puts changed data into `out`, or nothing if there is no change. */
    pc_status (*apply)(const pc_stage *stage, const pc_envelope *in, pc_envelope *out, pc_error *err);

    /* Puts into `out` what `consume` needs. That is what waits in the queue, so bytes are better than a batch. */
    pc_status (*prepare)(const pc_stage *stage, pc_parcel *parcel, pc_envelope *out, pc_error *err);
    /* May push back, before any other stage has taken the request. */
    pc_status (*admit)(const pc_stage *stage, const pc_envelope *envelope, pc_error *err);
    /* One attempt. The envelope is lent until its completion is called. */
    void (*consume)(pc_stage *stage, const pc_envelope *envelope);
};

/* Takes over the envelope, and sends it through every pipeline that the outlet feeds. All queues take it, or none. */
void pc_outlet_send(pc_outlet *outlet, pc_envelope envelope);
