/* formats/jfr/pools.h: the constants of a chunk that is being written. Asking for a key enters the constant, and asking
 * again gives the same. Key 0 is null. Failure shows in pc_jfr_pools_status.
 * Ownership: the batch outlives the pools. Threads: one at a time. */
#pragma once

#include "base/file.h"
#include "base/tuples.h"
#include "formats/jfr/terms.h"
#include "pprofile/builder.h"

/* The keys of thread states. async-profiler's converter takes samples with the first for CPU, and the rest for wall. */
typedef enum { PC_JFR_ON_CPU_STATE, PC_JFR_UNKNOWN_STATE, PC_JFR_RUNNABLE, PC_JFR_SLEEPING } pc_jfr_state;

/* What JFR can say of a sample's attributes. */
typedef struct {
    uint32_t thread, class;
    pc_jfr_state state;
    pc_jfr_event lock; /* or PC_JFR_OTHER_EVENT */
} pc_jfr_labels;

typedef struct {
    uint32_t method, line;
    pc_jfr_frame_type type;
} pc_jfr_frame;

typedef struct {
    const pc_batch *batch;
    pc_builder symbols; /* only its strings; a key is one more than an index, as it is for the tuples */
    pc_tuples classes, methods, threads, stacks, sample_types;

    pc_tuples labelled_sets;
    PC_TABLE(pc_jfr_labels) labels;
    pc_span *location_frames; /* for each location; empty until known */
    PC_TABLE(pc_jfr_frame) frames;
    uint64_t spelled_bytes;
    pc_buf made_up_name, jvm_name;
} pc_jfr_pools;

/* Call pc_jfr_pools_free whether or not this succeeds. */
pc_status pc_jfr_pools_start(pc_jfr_pools *pools, const pc_batch *batch, pc_error *err);
void pc_jfr_pools_free(pc_jfr_pools *pools);

uint32_t pc_jfr_stack_key(pc_jfr_pools *pools, uint32_t stack);
uint32_t pc_jfr_sample_type_key(pc_jfr_pools *pools, const pc_jfr_sample_type *type);
uint32_t pc_jfr_lock_kind_key(pc_jfr_pools *pools, pc_jfr_event event);
pc_jfr_labels pc_jfr_labels_of(pc_jfr_pools *pools, pc_span attributes);
pc_status pc_jfr_pools_status(const pc_jfr_pools *pools, pc_error *err);

/* Writes the body of the checkpoint event, by way of `out`. It is in checkpoint.c. */
pc_status pc_jfr_write_checkpoint(const pc_jfr_pools *pools, pc_sink sink, pc_buf *out, pc_error *err);
