/* formats/pyroscope/upload.h: what the files of the reader share. An upload is one request. It has series, which are
 * sets of labels, and each of those has recordings. */
#pragma once

#include "formats/pyroscope/pyroscope.h"
#include "pprofile/builder.h"
#include "pprofile/stamp.h"

/* series.c */

/* A zeroed one has no labels. */
typedef struct {
    pc_stamp stamp; /* for its recordings */
    enum { PC_DELTA_UNSTATED, PC_IS_DELTA, PC_IS_CUMULATIVE } temporality;
    pc_str session_id;
    PC_TABLE(pc_pair) attributes;
    pc_arena text;
} pc_upload_series;

pc_status pc_upload_series_add_label(pc_upload_series *series, pc_str name, pc_str value, pc_error *err);
pc_status pc_upload_series_add_labels(pc_upload_series *series, pc_str list, pc_error *err); /* as `a=1,b=2}` */

/* Completes the stamp's resource, after the last label. `application` may be empty. */
pc_status pc_upload_series_finish(pc_upload_series *series, pc_str application, pc_error *err);
void pc_upload_series_free(pc_upload_series *series);

/* upload.c */

/* Set `max_bytes` in a zeroed one. */
typedef struct {
    size_t max_bytes, unpacked_bytes;
    pc_batch *only;    /* the one recording so far, */
    pc_builder joined; /* or several */
} pc_upload;

/* A copy of `bytes`, without the gzip that they may have. */
pc_status pc_upload_unpack(pc_upload *upload, pc_str bytes, pc_blob **out, pc_error *err);

/* Takes over `recording`, which may be NULL. */
pc_status pc_upload_add(pc_upload *upload, pc_batch *recording, const pc_stamp *stamp, pc_error *err);

/* Frees the upload, and hands over its batch unless `status` is a failure. */
pc_status pc_upload_finish(pc_upload *upload, pc_status status, pc_batch **out, pc_error *err);

/* links.c: replaces `*batch` by one whose samples have links in place of the labels that name a span. */
pc_status pc_link_labelled_spans(pc_batch **batch, pc_error *err);

/* sample_types.c: notes in the series what the JSON of a `sample_type_config` part says. */
pc_status pc_read_sample_type_config(pc_upload_series *series, pc_str json, pc_error *err);

/* stacks.c: reads collapsed text. The first takes a suffix that names a type off `*application`, and gives it. */
pc_str pc_take_type_suffix(pc_str *application);
pc_status pc_upload_read_stacks(pc_upload *upload, const pc_ingest_head *head, pc_str suffix, pc_str text,
                                pc_stamp *stamp, pc_error *err);
