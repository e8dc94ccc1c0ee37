#include "formats/stream.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>
#include <zlib.h>

#include "base/memory.h"
#include "base/zstd_contexts.h"

enum { PIECE_BYTES = 65536, GZIP_WINDOW_BITS = 16 + MAX_WBITS };

typedef struct pc_unpacker {
    pc_buf packed;
    pc_str rest; /* of `packed` */
    uint64_t bytes_read;
    bool is_between_frames, may_hold_more;
    z_stream gzip;
    ZSTD_DCtx *zstd;
} unpacker;

/* Adds nothing only at the end of the file. */
static pc_status read_piece(int fd, pc_buf *out, pc_error *err) {
    if (!pc_buf_reserve(out, PIECE_BYTES)) return pc_fail_nomem(err);
    ssize_t size;
    do size = read(fd, out->at + out->size, PIECE_BYTES);
    while (size < 0 && errno == EINTR);
    if (size < 0) return pc_fail_errno(err, "cannot read");
    out->size += (size_t)size;
    return PC_OK;
}

/* Damage shows only where it makes no sense, which may be as late as the checksum. */
static pc_status corrupt(const unpacker *u, const char *cause, pc_error *err) {
    return pc_fail(err, PC_INVALID, "its %s data is corrupt at or before byte %" PRIu64 ": %s",
                   u->zstd ? "zstd" : "gzip", u->bytes_read - u->rest.size, cause);
}

/* Each of these two adds at most a piece to `out`, which has room for it. */

static pc_status step_gzip(unpacker *u, pc_buf *out, pc_error *err) {
    u->gzip.next_in = (Bytef *)u->rest.at;
    u->gzip.avail_in = (uInt)u->rest.size;
    u->gzip.next_out = (Bytef *)out->at + out->size;
    u->gzip.avail_out = PIECE_BYTES;
    int result = inflate(&u->gzip, Z_NO_FLUSH);
    u->rest = pc_str_after(u->rest, u->rest.size - u->gzip.avail_in);
    if (result != Z_OK && result != Z_STREAM_END && result != Z_BUF_ERROR)
        return corrupt(u, u->gzip.msg ? u->gzip.msg : zError(result), err);
    out->size += PIECE_BYTES - u->gzip.avail_out;
    u->is_between_frames = result == Z_STREAM_END;
    if (u->is_between_frames) inflateReset(&u->gzip);
    return PC_OK;
}

static pc_status step_zstd(unpacker *u, pc_buf *out, pc_error *err) {
    ZSTD_inBuffer from = {u->rest.at, u->rest.size, 0};
    ZSTD_outBuffer to = {out->at + out->size, PIECE_BYTES, 0};
    size_t result = ZSTD_decompressStream(u->zstd, &to, &from);
    u->rest = pc_str_after(u->rest, ZSTD_isError(result) ? from.size : from.pos); /* it does not say how far it got */
    if (pc_zstd_lacked_memory(result)) return pc_fail_nomem(err);
    if (ZSTD_isError(result)) return corrupt(u, ZSTD_getErrorName(result), err);
    out->size += to.pos;
    u->is_between_frames = result == 0;
    return PC_OK;
}

static pc_status unpack_piece(pc_stream *stream, pc_error *err) {
    unpacker *u = stream->unpacker;
    if (u->rest.size == 0 && !u->may_hold_more) {
        u->packed.size = 0;
        PC_TRY(read_piece(stream->fd, &u->packed, err));
        u->rest = pc_buf_str(&u->packed);
        u->bytes_read += u->rest.size;
        stream->has_ended = u->rest.size == 0;
        if (!stream->has_ended || u->is_between_frames) return PC_OK;
        return pc_fail(err, PC_INVALID, "its %s data is cut off at byte %" PRIu64,
                       pc_compression_name(stream->compression), u->bytes_read);
    }
    size_t before = stream->buffer.size;
    if (!pc_buf_reserve(&stream->buffer, PIECE_BYTES)) return pc_fail_nomem(err);
    PC_TRY((u->zstd ? step_zstd : step_gzip)(u, &stream->buffer, err));
    u->may_hold_more = !u->is_between_frames && stream->buffer.size - before == PIECE_BYTES;
    return PC_OK;
}

static pc_status add_piece(pc_stream *stream, pc_error *err) {
    if (stream->unpacker) return unpack_piece(stream, err);
    size_t before = stream->buffer.size;
    PC_TRY(read_piece(stream->fd, &stream->buffer, err));
    stream->has_ended = stream->buffer.size == before;
    return PC_OK;
}

pc_status pc_stream_fill(pc_stream *stream, size_t wanted_bytes, pc_error *err) {
    pc_buf *buffer = &stream->buffer;
    while (stream->pending.size < wanted_bytes && !stream->has_ended) {
        if (stream->pending.size < buffer->size) memmove(buffer->at, stream->pending.at, stream->pending.size);
        buffer->size = stream->pending.size;
        pc_status status = add_piece(stream, err);
        stream->pending = pc_buf_str(buffer);
        PC_TRY(status);
    }
    return PC_OK;
}

void pc_stream_skip(pc_stream *stream, size_t bytes) {
    stream->pending = pc_str_after(stream->pending, bytes);
    stream->position += bytes;
}

static pc_compression compression_of(pc_str head) {
    if (pc_str_starts_with(head, PC_STR(PC_GZIP_MAGIC))) return PC_GZIP;
    bool is_skippable_frame = pc_str_starts_with(head, PC_STR("\x50\x2a\x4d\x18")); /* as pzstd begins */
    return is_skippable_frame || pc_str_starts_with(head, PC_STR(PC_ZSTD_MAGIC)) ? PC_ZSTD : PC_UNCOMPRESSED;
}

pc_status pc_stream_start(pc_stream *stream, int fd, pc_error *err) {
    *stream = (pc_stream){.fd = fd};
    PC_TRY(pc_stream_fill(stream, sizeof PC_ZSTD_MAGIC - 1, err));
    pc_compression compression = compression_of(stream->pending);
    if (compression == PC_UNCOMPRESSED) return PC_OK;

    unpacker *u = PC_NEW(unpacker);
    if (!u) return pc_fail_nomem(err);
    *u = (unpacker){.packed = stream->buffer, .rest = stream->pending, .bytes_read = stream->pending.size};
    *stream = (pc_stream){.fd = fd, .compression = compression, .unpacker = u};
    if (compression == PC_ZSTD) u->zstd = pc_zstd_decompressor();
    bool is_ready = compression == PC_ZSTD ? u->zstd != NULL : inflateInit2(&u->gzip, GZIP_WINDOW_BITS) == Z_OK;
    return is_ready ? PC_OK : pc_fail_nomem(err);
}

void pc_stream_free(pc_stream *stream) {
    unpacker *u = stream->unpacker;
    if (u) {
        inflateEnd(&u->gzip);
        ZSTD_freeDCtx(u->zstd);
        pc_buf_free(&u->packed);
        pc_free(u);
    }
    pc_buf_free(&stream->buffer);
    *stream = (pc_stream){0};
}
