/* processors/resource_detection/detection.h: the settings, and one run of all their detectors. */
#pragma once

#include "pipeline/delivery.h"
#include "pprofile/actions.h"
#include "processors/resource_detection/detectors.h"

typedef enum { PC_ENV_DETECTOR, PC_SYSTEM_DETECTOR } pc_detector;

typedef struct {
    struct {
        pc_detector *at;
        size_t count;
    } detectors;
    bool override;
    pc_duration timeout, refresh_interval;
    pc_retry_config retry;
    pc_env_config env;
    pc_system_config system;
    struct pc_detective **detective; /* where the processors of all pipelines find the one that they share */
} pc_detection_config;

extern const pc_option pc_detection_options[];
pc_status pc_detection_check(void *settings, const pc_check *check);

/* Counted, and read-only once made. Any thread may add a reference or release one. */
typedef struct {
    pc_refs refs;
    pc_facts facts;
    pc_actions actions; /* that give those to a resource */
} pc_detection;

/* Blocks for up to `retry.max_elapsed_time` or else `timeout`. */
pc_status pc_detection_run(const pc_detection_config *config, const char *stage_id, pc_detection **out, pc_error *err);
void pc_detection_release(pc_detection **detection); /* clears *detection, which may be NULL */
