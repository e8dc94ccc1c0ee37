/* Every part but the last is a field: a size_t, and that many bytes.
 *
 *     entry   = field(listing) request
 *     listing = { field(service) field(metric) }
 */
#include "exporters/web/entry.h"

#include "formats/quantity.h"
#include "pprofile/merge.h"

#define ANY_DEPTH UINT32_MAX /* the receiver has applied its limit */

static const pc_dialect dialect = {PC_PROTOBUF, PC_REVISION_1_10};

static void add_size(pc_buf *out, size_t size) {
    pc_buf_add(out, (pc_str){(const char *)&size, sizeof size});
}

static void add_field(pc_buf *out, pc_str content) {
    add_size(out, content.size);
    pc_buf_add(out, content);
}

static pc_str take_field(pc_str *rest) {
    pc_str content = {.at = rest->at + sizeof content.size};
    memcpy(&content.size, rest->at, sizeof content.size);
    *rest = pc_str_after(*rest, sizeof content.size + content.size);
    return content;
}

pc_str pc_web_service_of(const pc_resource *resource) {
    pc_str name = pc_resource_service(resource);
    return name.size ? name : PC_STR("unknown_service");
}

static void add_literal(pc_buf *listing, const pc_batch *batch, const pc_profile *profile) {
    pc_str type = batch->strings.at[profile->sample_type.type], unit = batch->strings.at[profile->sample_type.unit];
    add_size(listing, type.size + 1 + unit.size);
    pc_buf_add(listing, type);
    pc_buf_add_char(listing, '/');
    pc_buf_add(listing, unit);
}

typedef struct {
    size_t max_bytes;
    pc_buf listing;
    pc_blob *entry;
} making;

static pc_status check_size(const making *m, size_t bytes, pc_error *err) {
    return bytes <= m->max_bytes ? PC_OK : pc_fail(err, PC_TOO_LARGE, "it is larger than the whole store");
}

/* Lists `metric` for the profiles that add to `quantity`, or without those two the type of each profile. The size is
 * checked on the way, as any number of profiles can refer to one long name. */
static pc_status list(making *m, const pc_batch *batch, const char *metric, const pc_quantity *quantity,
                      pc_error *err) {
    const pc_resource *resource = NULL;
    pc_str service = {0};
    for (uint32_t i = 0; i < batch->profiles.count; i++) {
        const pc_profile *profile = &batch->profiles.at[i];
        if (metric && !(quantity->factors[i] && profile->samples.count)) continue;
        if (resource != pc_profile_resource(batch, profile)) {
            resource = pc_profile_resource(batch, profile);
            service = pc_web_service_of(resource);
        }
        add_field(&m->listing, service);
        if (metric)
            add_field(&m->listing, pc_str_of(metric));
        else
            add_literal(&m->listing, batch, profile);
        PC_TRY(check_size(m, m->listing.size, err));
    }
    return PC_OK;
}

static pc_status list_metric(making *m, const pc_batch *batch, const char *metric, pc_error *err) {
    pc_selector selector = pc_selector_parse(pc_str_of(metric));
    pc_quantity quantity;
    pc_status status = pc_quantity_choose(&quantity, batch, &selector, err);
    if (status == PC_OK) status = list(m, batch, metric, &quantity, err);
    pc_quantity_free(&quantity);
    return status;
}

static pc_status make(making *m, const pc_batch *batch, pc_str request, pc_error *err) {
    m->listing.size = 0;
    for (const char *const *metric = pc_metric_names; *metric; metric++) PC_TRY(list_metric(m, batch, *metric, err));
    PC_TRY(list(m, batch, NULL, NULL, err));
    PC_TRY(pc_buf_status(&m->listing, err));
    size_t bytes = sizeof(size_t) + m->listing.size + request.size;
    PC_TRY(check_size(m, bytes, err));

    pc_buf entry = {0};
    pc_buf_resize(&entry, bytes);
    add_field(&entry, pc_buf_str(&m->listing));
    pc_buf_add(&entry, request);
    m->entry = pc_blob_take(&entry);
    return m->entry ? PC_OK : pc_fail_nomem(err);
}

/* Mostly these are the bytes that came, or that another exporter needs anyway. */
static pc_status make_from_parcel(making *m, pc_parcel *parcel, pc_error *err) {
    pc_envelope encoded = {0};
    pc_status status = pc_parcel_encode(parcel, (pc_form){.dialect = dialect}, &encoded, err);
    if (status == PC_OK) status = make(m, parcel->envelope.batch, encoded.payload.bytes->bytes, err);
    pc_envelope_clear(&encoded);
    return status;
}

static pc_status make_from_batch(making *m, const pc_batch *batch, pc_error *err) {
    pc_buf request = {0};
    pc_status status = pc_otlp_write(batch, dialect, &request, err);
    if (status == PC_OK) status = make(m, batch, pc_buf_str(&request), err);
    pc_buf_free(&request);
    return status;
}

static pc_status make_in_full(making *m, pc_parcel *parcel, pc_error *err) {
    pc_builder builder;
    pc_batch *stripped = NULL;
    PC_TRY(pc_builder_start_edit(&builder, parcel->envelope.batch, err));
    PC_TRY(pc_builder_finish_edit(&builder, PC_OK, pc_builder_drop_original_payloads(&builder), &stripped, err));
    pc_status status = stripped ? make_from_batch(m, stripped, err) : make_from_parcel(m, parcel, err);
    pc_batch_release(&stripped);
    return status;
}

static pc_status make_by_stack(making *m, const pc_batch *batch, pc_error *err) {
    pc_batch *merged = NULL;
    PC_TRY(pc_batches_merge(&batch, 1, PC_BY_STACK, &merged, err));
    pc_status status = make_from_batch(m, merged, err);
    pc_batch_release(&merged);
    return status;
}

pc_status pc_web_entry_make(pc_parcel *parcel, size_t max_bytes, pc_blob **out, bool *is_reduced, pc_error *err) {
    making m = {.max_bytes = max_bytes};
    pc_status status = make_in_full(&m, parcel, err);
    *is_reduced = status == PC_TOO_LARGE;
    if (*is_reduced) status = make_by_stack(&m, parcel->envelope.batch, err);
    pc_buf_free(&m.listing);
    *out = m.entry;
    return status;
}

pc_status pc_web_entry_read(const pc_blob *entry, pc_batch **out, pc_error *err) {
    pc_str rest = entry->bytes;
    take_field(&rest);
    pc_blob *request = pc_blob_copy(rest);
    pc_status status = request ? pc_otlp_read(request, dialect, ANY_DEPTH, out, NULL, err) : pc_fail_nomem(err);
    pc_blob_release(&request);
    return status;
}

pc_str pc_web_entry_listing(const pc_blob *entry) {
    pc_str rest = entry->bytes;
    return take_field(&rest);
}

bool pc_web_listing_next(pc_str *listing, pc_web_offer *out) {
    if (listing->size == 0) return false;
    out->service = take_field(listing);
    out->metric = take_field(listing);
    return true;
}
