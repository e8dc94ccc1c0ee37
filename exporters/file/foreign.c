#include "exporters/file/foreign.h"

#include <unistd.h>

#include "formats/otlp_file.h"
#include "formats/stream.h"

enum { HEAD_BYTES = 4096, MOST_LINE_BYTES = 16 * PC_MIB };

/* A crash may have cut the file short, even within its first bytes. */
static bool starts_like(pc_str head, pc_str start) {
    return pc_str_starts_with(head, start) || pc_str_starts_with(start, head);
}

static bool starts_like_records(pc_form form, pc_str head) {
    if (form.dialect.encoding == PC_JSON && form.compression == PC_UNCOMPRESSED)
        return starts_like(head, PC_STR("{\"resourceProfiles\":")) || starts_like(head, PC_STR("{\"dictionary\":"));
    bool has_length = (uint8_t)head.at[0] < '\t';
    return has_length && pc_is_otlp_file(head);
}

static bool starts_like_report(const pc_format *format, pc_str head) {
    if (format->recognises) return format->recognises(head);
    pc_str title = PC_STR("<title>profcol</title>");
    if (pc_str_starts_with(pc_str_of(format->media_type), PC_STR("text/html")))
        return memmem(head.at, head.size, title.at, title.size) != NULL;
    return pc_str_starts_with(head, PC_STR("--- Execution profile ---\n"));
}

/* Collapsed text is known by the end of its first line. */
static pc_status read_head(pc_stream *stream, int fd, pc_error *err) {
    if (lseek(fd, 0, SEEK_SET) != 0) return pc_fail_errno(err, "cannot seek");
    PC_TRY(pc_stream_start(stream, fd, err));
    for (size_t wanted = HEAD_BYTES;; wanted *= 2) {
        PC_TRY(pc_stream_fill(stream, wanted, err));
        pc_str head = stream->pending;
        if (head.size < wanted || wanted >= MOST_LINE_BYTES || memchr(head.at, '\n', head.size)) return PC_OK;
    }
}

static bool is_own(const pc_file_config *config, const pc_stream *stream) {
    pc_compression whole = config->format->is_gzipped ? PC_GZIP : config->compression;
    if (stream->compression != (config->is_report ? whole : PC_UNCOMPRESSED)) return false;
    if (stream->pending.size == 0) return true;
    return config->is_report ? starts_like_report(config->format, stream->pending)
                             : starts_like_records(config->form, stream->pending);
}

pc_status pc_target_refuse_foreign(const pc_targets *targets, const pc_target *target, pc_error *err) {
    if (target == targets->only || pc_target_size(target) == 0) return PC_OK;
    pc_stream stream = {0};
    pc_status status = read_head(&stream, target->fd, err);
    bool is_accepted = status == PC_OK && is_own(targets->config, &stream);
    pc_stream_free(&stream);
    if (is_accepted) return PC_OK;
    if (status == PC_NOMEM || status == PC_IO) return pc_wrap(err, status, "%s", target->label);
    return pc_fail(err, PC_IO,
                   "%s is not what this exporter writes, so it is left alone; move it, or give the exporter a folder "
                   "of its own",
                   target->label);
}
