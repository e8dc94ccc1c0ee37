/* exporters/file/file.h: the file exporter's settings, its records, and its reports. Threads: the loop's, except as
 * noted. */
#pragma once

#include "base/log.h"
#include "formats/report.h"
#include "pipeline/component.h"

typedef enum { PC_FILE_JSON, PC_FILE_PROTO, PC_FILE_COLLAPSED } pc_file_format;

typedef struct {
    int64_t level;
} pc_file_compression_params;

typedef struct {
    const char *path, *directory_permissions;
    pc_file_format format;
    pc_revision revision;
    pc_compression compression;
    pc_file_compression_params compression_params;
    bool append, create_directory;
    pc_duration flush_interval;
    pc_selector metric;

    const pc_selector *selector; /* `metric`, if it was given */
    mode_t directory_mode;
} pc_file_config;

/* A record is one request: a line of JSON, or anything else behind its length. The first of these runs on a worker,
 * and the second on the disk thread. */
pc_status pc_record_prepare(const pc_file_config *config, pc_parcel *parcel, pc_envelope *out, pc_error *err);
pc_status pc_record_write(const pc_file_config *config, int fd, pc_str record, pc_error *err);

/* What it takes for a file to be ready for the next record. */
typedef struct {
    uint64_t kept_bytes;
    bool lacks_line_end;
} pc_file_ending;

/* For `append`, at start. Fails if records that are added to the file could not be read. */
pc_status pc_file_examine_ending(const pc_file_config *config, uint64_t size, pc_file_ending *out, pc_error *err);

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
