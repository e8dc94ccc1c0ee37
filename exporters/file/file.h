/* exporters/file/file.h: the file exporter's settings, and its reports. Threads: the loop's, except as noted. */
#pragma once

#include "base/log.h"
#include "formats/report.h"
#include "pipeline/component.h"

typedef enum { PC_FILE_PROTO, PC_FILE_COLLAPSED } pc_file_format;

typedef struct {
    const char *path, *directory_permissions;
    pc_file_format format;
    bool append, create_directory;
    pc_duration flush_interval;
    pc_selector metric;

    const pc_selector *selector; /* `metric`, if it was given */
    mode_t directory_mode;
} pc_file_config;

/* A report of all data so far, which replaces the file at each flush. */
typedef struct {
    const pc_stage *stage;
    char *real_path;
    pc_report report;    /* the disk thread's */
    atomic_size_t bytes; /* its size, for the loop to read */
    pc_timer *timer;
    pc_job flush;
    pc_outcome flushed;
    bool is_stale, is_flushing, is_failing, is_closing;
    pc_log_limit failure_log, gap_log;
} pc_report_file;

pc_status pc_report_file_open(pc_report_file *file, const pc_stage *stage, pc_error *err);
pc_status pc_report_file_admit(const pc_report_file *file, pc_error *err);
pc_status pc_report_file_add(pc_report_file *file, const pc_batch *part, pc_error *err); /* on the disk thread */
void pc_report_file_changed(pc_report_file *file);
bool pc_report_file_drain(pc_report_file *file);
void pc_report_file_close(pc_report_file *file);
