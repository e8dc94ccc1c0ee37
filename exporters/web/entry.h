/* exporters/web/entry.h: one request as the store keeps it: a listing of what it offers, and then its OTLP bytes.
 * Those are a fraction of the size of a batch, and as one block they cost what they seem to. Threads: any. */
#pragma once

#include "pipeline/parcel.h"

/* A metric that a service has data for: the name of one, or `type/unit`. */
typedef struct {
    pc_str service, metric;
} pc_web_offer;

/* Leaves out original payloads. A request that is over `max_bytes` is merged by stack, and `*is_reduced` set; one that
 * is still over is PC_TOO_LARGE. */
pc_status pc_web_entry_make(pc_parcel *parcel, size_t max_bytes, pc_blob **out, bool *is_reduced, pc_error *err);

pc_status pc_web_entry_read(const pc_blob *entry, pc_batch **out, pc_error *err);

/* The offers point into the entry, and may repeat. */
pc_str pc_web_entry_listing(const pc_blob *entry);
bool pc_web_listing_next(pc_str *listing, pc_web_offer *out);

pc_str pc_web_service_of(const pc_resource *resource);
