#include "formats/otlp_file.h"

#include <endian.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/lines.h"
#include "base/number.h"
#include "formats/collapsed/collapsed.h"
#include "proto/reader.h"

#define BYTE_ORDER_MARK PC_STR(PC_BYTE_ORDER_MARK)

enum {
    LENGTH_BYTES = 4,
    LOWEST_TAG = 0x08,     /* no protobuf starts below this, and no JSON, but each length up to 128 MiB does */
    RESOURCE_TAG = 0x0a,   /* also a line feed */
    DICTIONARY_TAG = 0x12, /* also that of a resource's scopes */
    SHORT_RESOURCE_BYTES = 130,
};

/* Telling the forms apart. */

static bool is_blank(char byte) {
    return byte == ' ' || byte == '\t' || byte == '\r' || byte == '\n';
}

/* The size of the white space or byte-order mark that `text` starts with, or 0. */
static size_t gap_size(pc_str text) {
    if (text.size && is_blank(text.at[0])) return 1;
    return pc_str_starts_with(text, BYTE_ORDER_MARK) ? BYTE_ORDER_MARK.size : 0;
}

static pc_str after_gaps(pc_str text) {
    for (size_t gap; (gap = gap_size(text));) text = pc_str_after(text, gap);
    return text;
}

bool pc_is_text(pc_str bytes) {
    for (size_t i = 0; i < bytes.size; i++)
        if ((uint8_t)bytes.at[i] < ' ' && !is_blank(bytes.at[i])) return false;
    return true;
}

/* Protobuf starts with "\n{" too, if its first resource has 123 bytes. But then there is a control byte among those. */
bool pc_is_json(pc_str head) {
    pc_str text = after_gaps(head);
    if (text.size && text.at[0] != '{') return false;
    return head.size && (head.at[0] != RESOURCE_TAG ||
                         pc_is_text((pc_str){head.at, PC_MIN(head.size, (size_t)SHORT_RESOURCE_BYTES)}));
}

bool pc_is_json_file(pc_str head) {
    return pc_is_json(head) && !pc_is_collapsed(head);
}

static bool is_protobuf(pc_str head) {
    return head.size && (head.at[0] == RESOURCE_TAG || head.at[0] == DICTIONARY_TAG) && !pc_is_text(head);
}

static bool is_zstd(pc_str head) {
    return pc_str_starts_with(head, PC_STR(PC_ZSTD_MAGIC));
}

static bool starts_with_length(pc_str head) {
    return head.size && (uint8_t)head.at[0] < LOWEST_TAG;
}

bool pc_is_otlp_file(pc_str head) {
    if (!starts_with_length(head)) return is_protobuf(head);
    pc_str record = pc_str_after(head, LENGTH_BYTES);
    return record.size < LENGTH_BYTES || is_protobuf(record) || pc_is_json(record) || is_zstd(record);
}

/* One request. */

static bool is_empty_json_request(pc_str text) {
    pc_str inside = after_gaps(pc_str_after(after_gaps(text), 1));
    const pc_str starts[] = {PC_STR("}"), PC_STR("\"resourceProfiles\""), PC_STR("\"resource_profiles\""),
                             PC_STR("\"dictionary\"")};
    for (size_t i = 0; i < PC_COUNT(starts); i++)
        if (pc_str_starts_with(inside, starts[i])) return true;
    return false;
}

/* Unknown fields are skipped, so much that is no profile reads as a request with nothing in it. */
static bool is_about_profiles(const pc_batch *batch, pc_str request, pc_encoding encoding) {
    if (batch->scopes.count || (batch->resources.count && batch->resources.at->attributes.count)) return true;
    return encoding == PC_JSON ? is_empty_json_request(request) : request.size && request.at[0] == DICTIONARY_TAG;
}

static pc_status decode(pc_input *input, pc_str request, pc_encoding encoding, pc_record *out, pc_error *err) {
    input->format = pc_format_named(encoding == PC_JSON ? "json" : "otlp");
    out->request = pc_blob_copy(request);
    if (!out->request) return pc_fail_nomem(err);
    pc_findings found;
    pc_dialect dialect = {encoding, input->options.revision};
    PC_TRY(pc_otlp_read(out->request, dialect, PC_USUAL_MAX_DEPTH, &out->batch, &found, err));
    if (!is_about_profiles(out->batch, request, encoding))
        return pc_fail(err, PC_INVALID, "it is %s, but not OTLP profiles", encoding == PC_JSON ? "JSON" : "protobuf");
    if (!found.can_pass_on) pc_blob_release(&out->request);
    out->dialect = (pc_dialect){encoding, found.revision};
    out->findings = found;
    return PC_OK;
}

static pc_status torn(const pc_input *input, const char *how, pc_error *err) {
    if (input->record_count == 0) return pc_fail(err, PC_INVALID, "%s", how);
    return pc_fail(err, PC_INVALID, "%s; the first %" PRIu64 " bytes are whole, and hold %" PRIu64 " request%s", how,
                   input->stream.position, input->record_count, pc_plural(input->record_count));
}

/* Protobuf would merge their dictionaries, and the indices of the second would then name the entries of the first. */
static bool joins_requests(pc_str bytes) {
    pc_error ignored;
    pc_tally dictionaries = pc_reader_tally(pc_reader_of(bytes, &(pc_fault){.err = &ignored}), DICTIONARY_TAG);
    return dictionaries.count - dictionaries.empties > 1;
}

/* Decoding would say that a field is cut off, but not where. */
static pc_status check_outer_fields(pc_str bytes, pc_error *err) {
    pc_fault fault = {.err = err};
    for (pc_reader in = pc_reader_of(bytes, &fault); pc_reader_has_more(&in);) {
        size_t start = bytes.size - pc_reader_size(&in);
        pc_read_unknown(&in, pc_read_varint(&in), 0);
        PC_TRY_AT(fault.status, err, "byte %zu of %zu", start, bytes.size);
    }
    return PC_OK;
}

static pc_status read_bare(pc_input *input, pc_record *out, pc_error *err) {
    pc_str bytes;
    PC_TRY(pc_input_take_rest(input, &bytes, err));
    PC_TRY(check_outer_fields(bytes, err));
    if (joins_requests(bytes))
        return pc_fail(err, PC_INVALID, "it has several dictionaries, as if files were joined; name them separately");
    return bytes.size ? decode(input, bytes, PC_PROTOBUF, out, err) : PC_OK;
}

/* Records. */

static bool names_json(const pc_format *format) {
    return format == pc_format_named("json");
}

static pc_status decode_record(pc_input *input, pc_str content, pc_buf *plain, pc_record *out, pc_error *err) {
    if (is_zstd(content)) {
        pc_status status = pc_decompress(PC_ZSTD, content, input->options.max_bytes, plain, NULL, err);
        PC_TRY(status == PC_TOO_LARGE ? pc_input_too_large(input, err) : status);
        content = pc_buf_str(plain);
    }
    bool is_json = input->options.format ? names_json(input->options.format) : pc_is_json(content);
    return is_json ? decode(input, pc_str_trim(after_gaps(content)), PC_JSON, out, err)
                   : decode(input, content, PC_PROTOBUF, out, err);
}

static pc_status read_framed(pc_input *input, pc_record *out, pc_error *err) {
    pc_stream *stream = &input->stream;
    snprintf(input->place, sizeof input->place, "record %" PRIu64, input->record_count + 1);
    PC_TRY(pc_stream_fill(stream, LENGTH_BYTES, err));
    if (stream->pending.size == 0) return PC_OK;
    if (stream->pending.size < LENGTH_BYTES) return torn(input, "it is cut off", err);
    uint32_t length;
    memcpy(&length, stream->pending.at, sizeof length);
    size_t size = be32toh(length);
    if (size == 0) return torn(input, "its length is 0", err); /* a crash can leave a tail of zeros */

    PC_TRY(pc_stream_fill(stream, LENGTH_BYTES + PC_MIN(size, input->options.max_bytes), err));
    pc_str content = pc_str_after(stream->pending, LENGTH_BYTES);
    if (content.size < PC_MIN(size, input->options.max_bytes)) return torn(input, "it is cut off", err);
    if (size > input->options.max_bytes) return pc_input_too_large(input, err);
    pc_buf plain = {0};
    pc_status status = decode_record(input, (pc_str){content.at, size}, &plain, out, err);
    pc_buf_free(&plain);
    pc_stream_skip(stream, LENGTH_BYTES + size);
    return status;
}

/* JSON text. Braces say where a request ends, so it does not matter how it is laid out in lines. */

typedef struct {
    size_t size, line_ends;
    pc_nesting nesting;
} json_scan;

/* Goes on through the text, and says whether the object ended. A string that runs past its line ends it too. */
static bool scan_object(json_scan *scan, pc_str text) {
    while (scan->size < text.size) {
        char byte = text.at[scan->size++];
        scan->line_ends += byte == '\n';
        pc_nesting_follow(&scan->nesting, byte);
        if (scan->nesting.depth == 0 || (scan->nesting.is_in_string && byte == '\n')) return true;
    }
    return false;
}

static pc_status skip_gaps(pc_input *input, pc_error *err) {
    pc_stream *stream = &input->stream;
    for (uint64_t start = stream->position; stream->position - start <= input->options.max_bytes;) {
        PC_TRY(pc_stream_fill(stream, BYTE_ORDER_MARK.size, err));
        size_t gap = gap_size(stream->pending);
        if (gap == 0) return PC_OK;
        input->line_ends += stream->pending.at[0] == '\n';
        pc_stream_skip(stream, gap);
    }
    return pc_input_too_large(input, err);
}

static pc_status read_json(pc_input *input, pc_record *out, pc_error *err) {
    pc_stream *stream = &input->stream;
    pc_status skipped = skip_gaps(input, err);
    snprintf(input->place, sizeof input->place, "request at line %" PRIu64, input->line_ends + 1);
    if (skipped != PC_OK || stream->pending.size == 0) return skipped;
    if (stream->pending.at[0] != '{') return torn(input, "it is not a JSON object", err);

    json_scan scan = {0};
    while (!scan_object(&scan, stream->pending) && scan.size <= input->options.max_bytes && !stream->has_ended)
        PC_TRY(pc_stream_fill(stream, scan.size + 1, err));
    if (scan.size > input->options.max_bytes) return pc_input_too_large(input, err);
    if (scan.nesting.depth && input->record_count == 0)
        return pc_fail(err, PC_INVALID, "it is cut off at byte %" PRIu64, stream->position + scan.size);
    if (scan.nesting.depth) return torn(input, "it is cut off", err);
    PC_TRY(decode(input, (pc_str){stream->pending.at, scan.size}, PC_JSON, out, err));
    input->line_ends += scan.line_ends;
    pc_stream_skip(stream, scan.size);
    return PC_OK;
}

pc_status pc_otlp_file_read(pc_input *input, pc_record *out, pc_error *err) {
    if (input->record_count == 0) input->is_framed = starts_with_length(input->stream.pending);
    if (input->is_framed) return read_framed(input, out, err);
    return names_json(input->format) ? read_json(input, out, err) : read_bare(input, out, err);
}
