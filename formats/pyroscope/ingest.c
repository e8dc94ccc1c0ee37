/* POST /ingest: one series, named in the query, with a body that is a recording or a form that holds one. */
#include "base/digits.h"
#include "formats/collapsed/collapsed.h"
#include "formats/jfr/jfr.h"
#include "formats/jfr/reader.h"
#include "formats/multipart.h"
#include "formats/pprof/pprof.h"
#include "formats/pyroscope/upload.h"

typedef enum { UNNAMED, PPROF, JFR, STACKS } format;
enum { PROFILE_PART, JFR_PART, LABELS_PART, CONFIG_PART, PREVIOUS_PART, PART_COUNT };

typedef struct {
    const pc_ingest_head *head;
    pc_form_part parts[PART_COUNT];
    pc_blob *recording; /* without its gzip */
    pc_upload upload;
    pc_upload_series series;
} ingestion;

static bool is(pc_str text, const char *word) {
    return pc_str_equal(text, pc_str_of(word));
}

pc_str *pc_ingest_parameter(pc_ingest_head *head, pc_str name) {
    if (is(name, "name")) return &head->name;
    if (is(name, "format")) return &head->format;
    if (is(name, "from")) return &head->from;
    if (is(name, "until")) return &head->until;
    if (is(name, "sampleRate")) return &head->sample_rate;
    if (is(name, "units")) return &head->units;
    return is(name, "aggregationType") ? &head->aggregation_type : NULL;
}

/* The number of digits tells the unit. An empty text leaves `*ns` alone. */
static pc_status parse_time(const char *name, pc_str text, uint64_t *ns, pc_error *err) {
    if (text.size == 0) return PC_OK;
    bool is_finer_than_seconds = text.size == 13 || text.size == 16 || text.size == 19;
    int64_t unit_ns = pc_power_of_ten(is_finer_than_seconds ? 19 - (unsigned)text.size : 9);
    uint64_t number;
    if (pc_leading_digits(text, &number) == text.size && !__builtin_mul_overflow(number, unit_ns, ns)) return PC_OK;
    return pc_fail(err, PC_INVALID, "%s \"%.*s\" is no Unix time in s, ms, µs or ns", name, PC_STR_ARG(text));
}

static pc_status read_times(const pc_ingest_head *head, pc_stamp *stamp, pc_error *err) {
    uint64_t from_ns = 0, until_ns = 0;
    PC_TRY(parse_time("from", head->from, &from_ns, err));
    PC_TRY(parse_time("until", head->until, &until_ns, err));
    stamp->time_ns = from_ns ? from_ns : until_ns ? until_ns : head->arrival_ns;
    stamp->duration_ns = pc_excess(until_ns, stamp->time_ns);
    return PC_OK;
}

static pc_status choose_format(const ingestion *in, bool is_form, format *out, pc_error *err) {
    pc_str name = in->head->format, media_type = in->head->content_type;
    pc_str binary = PC_STR("binary/octet-stream+"); /* as the oldest SDKs name a trie or a tree */
    if (name.size == 0 && pc_str_starts_with(media_type, binary)) name = pc_str_after(media_type, binary.size);
    if (name.size == 0)
        *out = !is_form ? UNNAMED : in->parts[JFR_PART].content.at ? JFR : PPROF;
    else if (is(name, "pprof") || is(name, "jfr"))
        *out = is(name, "jfr") ? JFR : PPROF;
    else if (is(name, "folded") || is(name, "collapsed") || is(name, "groups") || is(name, "lines"))
        *out = STACKS;
    else
        return pc_fail(err, PC_UNSUITABLE, "the format \"%.*s\" is not supported; send pprof, jfr, folded or lines",
                       PC_STR_ARG(name));
    return PC_OK;
}

/* To Pyroscope a bare body without a format is always text, but these two cannot be mistaken for that. */
static format recognise(pc_str recording) {
    if (pc_is_collapsed(recording)) return STACKS;
    return pc_is_jfr(recording) ? JFR : pc_is_pprof(recording) ? PPROF : STACKS;
}

/* `shop{region=eu}`, or for text also `shop.cpu{region=eu}`. */
static pc_status read_name(ingestion *in, format body_format, pc_str *suffix, pc_error *err) {
    pc_str labels = in->head->name, application = pc_str_cut(&labels, '{');
    if (application.size < in->head->name.size) PC_TRY(pc_upload_series_add_labels(&in->series, labels, err));
    application = pc_str_trim(application);
    if (application.size == 0) return pc_fail(err, PC_INVALID, "it must name the application, as in shop{region=eu}");
    if (body_format == STACKS) *suffix = pc_take_type_suffix(&application);
    return pc_upload_series_finish(&in->series, application, err);
}

static pc_status read_pprof(ingestion *in, pc_error *err) {
    pc_batch *recording = NULL;
    PC_TRY(pc_pprof_decode(in->recording, 0, &recording, err)); /* with no room for a second layer of gzip */
    return pc_upload_add(&in->upload, recording, &in->series.stamp, err);
}

static pc_status read_chunks(ingestion *in, pc_jfr_reader *reader, pc_str file, pc_error *err) {
    pc_batch *recording = NULL;
    while (reader->position < file.size) {
        PC_TRY(pc_jfr_reader_next(reader, pc_str_after(file, reader->position), &recording, err));
        PC_TRY(pc_upload_add(&in->upload, recording, &in->series.stamp, err));
    }
    pc_batch *live_objects = NULL;
    PC_TRY(pc_jfr_reader_finish(reader, &live_objects, err));
    return pc_upload_add(&in->upload, live_objects, &in->series.stamp, err);
}

static pc_status read_labels(ingestion *in, pc_blob **plain, pc_jfr_contexts *contexts, pc_error *err) {
    PC_TRY(pc_upload_unpack(&in->upload, in->parts[LABELS_PART].content, plain, err));
    return pc_jfr_contexts_read(contexts, (*plain)->bytes, err);
}

static pc_status read_jfr(ingestion *in, pc_error *err) {
    pc_jfr_reader reader = {0};
    pc_blob *labels = NULL;
    pc_status status = read_labels(in, &labels, &reader.contexts, err);
    if (status != PC_OK) pc_error_prepend(err, "its labels");
    if (status == PC_OK) status = read_chunks(in, &reader, in->recording->bytes, err);
    pc_jfr_reader_free(&reader);
    pc_blob_release(&labels);
    return status;
}

/* Replaces `*body` by the recording in it. */
static pc_status read_form(ingestion *in, format body_format, pc_str *body, pc_error *err) {
    if (in->parts[PREVIOUS_PART].content.size)
        return pc_fail(err, PC_INVALID, "the part \"prev_profile\" is not supported; a newer SDK sends deltas instead");
    const pc_form_part *recording = &in->parts[body_format == JFR ? JFR_PART : PROFILE_PART];
    if (!recording->content.at) return pc_fail(err, PC_INVALID, "the form has no part \"%s\"", recording->name);
    *body = recording->content;
    pc_str config = in->parts[CONFIG_PART].content;
    if (config.size) PC_TRY_AT(pc_read_sample_type_config(&in->series, config, err), err, "sample_type_config");
    return PC_OK;
}

static pc_status take_recording(ingestion *in, pc_str body, format *out, pc_error *err) {
    bool is_form = pc_is_multipart(in->head->content_type);
    if (is_form) PC_TRY(pc_multipart_read(in->head->content_type, body, in->parts, PART_COUNT, err));
    PC_TRY(choose_format(in, is_form, out, err));
    if (is_form) PC_TRY(read_form(in, *out, &body, err));
    PC_TRY(pc_upload_unpack(&in->upload, body, &in->recording, err));
    if (*out == UNNAMED) *out = recognise(in->recording->bytes);
    return PC_OK;
}

static pc_status ingest(ingestion *in, pc_str body, pc_error *err) {
    pc_stamp *stamp = &in->series.stamp;
    format body_format;
    pc_str suffix = {0};
    PC_TRY(take_recording(in, body, &body_format, err));
    PC_TRY_AT(read_name(in, body_format, &suffix, err), err, "the parameter \"name\"");
    PC_TRY(read_times(in->head, stamp, err));
    stamp->is_delta = in->series.temporality != PC_IS_CUMULATIVE;
    if (body_format == PPROF) PC_TRY_AT(read_pprof(in, err), err, "as pprof");
    if (body_format == JFR) PC_TRY_AT(read_jfr(in, err), err, "as JFR");
    if (body_format == STACKS)
        PC_TRY_AT(pc_upload_read_stacks(&in->upload, in->head, suffix, in->recording->bytes, stamp, err), err,
                  "as collapsed stacks");
    return PC_OK;
}

pc_status pc_ingest_decode(const pc_ingest_head *head, pc_str body, size_t max_bytes, pc_batch **out, pc_error *err) {
    ingestion in = {.head = head,
                    .parts = {[PROFILE_PART].name = "profile",
                              [JFR_PART].name = "jfr",
                              [LABELS_PART].name = "labels",
                              [CONFIG_PART].name = "sample_type_config",
                              [PREVIOUS_PART].name = "prev_profile"},
                    .upload.max_bytes = max_bytes};
    pc_status status = ingest(&in, body, err);
    pc_blob_release(&in.recording);
    pc_upload_series_free(&in.series);
    return pc_upload_finish(&in.upload, status, out, err);
}
