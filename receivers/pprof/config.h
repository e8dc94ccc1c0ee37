/* receivers/pprof/config.h: the settings of the pprof receiver, and the scrapes that follow from them. */
#pragma once

#include "config/globs.h"
#include "net/http_client.h"
#include "pipeline/http_receiver.h"
#include "pprofile/stamp.h"

typedef struct {
    pc_duration collection_interval, initial_delay;
} pc_schedule;

/* One URL to fetch again and again. */
typedef struct {
    const char *url;    /* relative to the endpoint, or NULL for that */
    const char *name;   /* for the log, so without a password or a query */
    uint64_t window_ms; /* that the server records for, before it answers */
    pc_stamp stamp;
} pc_scrape_plan;

typedef enum { PC_GO_CPU, PC_GO_HEAP, PC_GO_MUTEX, PC_GO_BLOCK, PC_GO_GOROUTINE, PC_GO_PROFILE_COUNT } pc_go_profile;

/* `remote`, or one of `targets`. */
typedef struct {
    const char *endpoint;
    pc_schedule schedule;
    pc_http_client_config client;

    /* Only of a target. */
    const pc_value *resource_attributes;
    struct {
        pc_go_profile *at;
        size_t count;
    } profiles;
    pc_duration cpu_duration;

    struct {
        pc_scrape_plan at[PC_GO_PROFILE_COUNT];
        size_t count;
    } plans; /* from the rest */
} pc_pprof_target;

typedef struct {
    const char *include;
    pc_schedule schedule;
    pc_globs globs; /* from `include` */
} pc_pprof_file_config;

typedef struct {
    const char *endpoint;
    pc_http_receiver_config receiver;
} pc_pprof_server_config;

/* A section that is off has no `endpoint` or `include`. */
typedef struct {
    pc_pprof_target remote;
    pc_pprof_file_config file;
    pc_pprof_server_config server;
    struct {
        pc_pprof_target *at;
        size_t count;
    } targets;
} pc_pprof_config;

#define PC_PPROF_PATH "/v1/pprof"

extern const pc_option pc_pprof_options[];
extern const char *const pc_go_profile_names[];
pc_status pc_pprof_check_config(void *settings, const pc_check *check);

/* plans.c: the checks of a pc_pprof_target, which fill in its plans. */
pc_status pc_plan_remote(void *settings, const pc_check *check);
pc_status pc_plan_target(void *settings, const pc_check *check);
