#include "base/compress.h"

#include <endian.h>
#include <isa-l/igzip_lib.h>
#include <lz4frame.h>
#include <snappy-c.h>
#include <zstd.h>

#include "base/memory.h"
#include "base/number.h"
#include "base/snappy_frame.h"

/* One run: `in` shrinks as `out` grows. */
typedef struct {
    pc_str in;
    pc_buf *out;
    size_t max_bytes, expected_bytes;
    pc_error *err;
    bool is_portable;
} unpacking;

static pc_status too_large(const unpacking *run) {
    return pc_fail(run->err, PC_TOO_LARGE, "it holds more than the limit of %zu bytes", run->max_bytes);
}

static pc_status cut_short(const unpacking *run) {
    return pc_fail(run->err, PC_INVALID, "it ends too early");
}

static size_t room_in(const pc_buf *buf) {
    return buf->capacity - buf->size;
}

/* The buffer grows to one byte past the limit, which tells a stream that fills the limit from one that passes it. */
static pc_status make_room(unpacking *run) {
    if (run->out->size > run->max_bytes) return too_large(run);
    if (room_in(run->out)) return PC_OK;
    size_t wanted = PC_MAX(2 * run->out->capacity, run->expected_bytes + 1);
    pc_buf_resize(run->out, PC_MIN(wanted, run->max_bytes + 1));
    return pc_buf_status(run->out, run->err);
}

static void advance(unpacking *run, size_t read, size_t written) {
    run->in = pc_str_after(run->in, read);
    run->out->size += written;
}

static uint32_t little_endian_at(const char *bytes) {
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    return le32toh(word);
}

static size_t gzip_claimed_size(pc_str packed) {
    return packed.size < 4 ? 0 : little_endian_at(packed.at + packed.size - 4);
}

static pc_status inflate_member(unpacking *run, struct inflate_state *state, uint32_t wrapper) {
    isal_inflate_init(state);
    state->crc_flag = wrapper;
    while (state->block_state != ISAL_BLOCK_FINISH) {
        PC_TRY(make_room(run));
        size_t room = room_in(run->out);
        state->next_in = (uint8_t *)run->in.at;
        state->avail_in = (uint32_t)run->in.size;
        state->next_out = (uint8_t *)run->out->at + run->out->size;
        state->avail_out = (uint32_t)room;
        int result = isal_inflate(state);
        if (result == ISAL_INCORRECT_CHECKSUM) return pc_fail(run->err, PC_INVALID, "its checksum is wrong");
        if (result != ISAL_DECOMP_OK) return pc_fail(run->err, PC_INVALID, "it is corrupt");
        advance(run, run->in.size - state->avail_in, room - state->avail_out);
        if (state->block_state != ISAL_BLOCK_FINISH && state->avail_out) return cut_short(run);
    }
    return PC_OK;
}

static pc_status inflate_members(unpacking *run, struct inflate_state *state, uint32_t wrapper) {
    do {
        if (wrapper == ISAL_GZIP && !pc_str_starts_with(run->in, PC_STR("\x1f\x8b")))
            return pc_fail(run->err, PC_INVALID, "it has bytes that are not gzip");
        PC_TRY(inflate_member(run, state, wrapper));
        if (run->in.size) run->is_portable = false; /* gRPC's C core reads only one member */
    } while (wrapper == ISAL_GZIP && run->in.size);
    return run->in.size ? pc_fail(run->err, PC_INVALID, "more bytes follow its end") : PC_OK;
}

static pc_status unpack_deflate(unpacking *run, uint32_t wrapper) {
    struct inflate_state *state = pc_alloc(sizeof *state);
    pc_status status = state ? inflate_members(run, state, wrapper) : pc_fail_nomem(run->err);
    pc_free(state);
    return status;
}

/* zstd and LZ4 stream alike: a step moves what it can, and says whether it stopped at the end of a frame. */
typedef pc_status step_fn(unpacking *run, void *context, bool *between_frames);

static pc_status step_zstd(unpacking *run, void *context, bool *between_frames) {
    ZSTD_inBuffer from = {run->in.at, run->in.size, 0};
    ZSTD_outBuffer to = {run->out->at + run->out->size, room_in(run->out), 0};
    size_t result = ZSTD_decompressStream(context, &to, &from);
    if (ZSTD_isError(result)) return pc_fail(run->err, PC_INVALID, "%s", ZSTD_getErrorName(result));
    advance(run, from.pos, to.pos);
    *between_frames = result == 0;
    return PC_OK;
}

static pc_status step_lz4(unpacking *run, void *context, bool *between_frames) {
    size_t read = run->in.size, written = room_in(run->out);
    size_t result = LZ4F_decompress(context, run->out->at + run->out->size, &written, run->in.at, &read, NULL);
    if (LZ4F_isError(result)) return pc_fail(run->err, PC_INVALID, "%s", LZ4F_getErrorName(result));
    advance(run, read, written);
    *between_frames = result == 0;
    return PC_OK;
}

static pc_status unpack_frames(unpacking *run, step_fn *step, void *context) {
    if (!context) return pc_fail_nomem(run->err);
    for (bool between_frames = false; run->in.size || !between_frames;) {
        PC_TRY(make_room(run));
        PC_TRY(step(run, context, &between_frames));
        if (!between_frames && !run->in.size && room_in(run->out)) return cut_short(run);
    }
    return PC_OK;
}

static pc_status unpack_zstd(unpacking *run) {
    ZSTD_DCtx *context = ZSTD_createDCtx();
    pc_status status = unpack_frames(run, step_zstd, context);
    ZSTD_freeDCtx(context);
    return status;
}

static pc_status unpack_lz4(unpacking *run) {
    enum { FLAGS_AT = 4, INDEPENDENT_BLOCKS = 0x20 }; /* Go's reader may know no others */
    run->is_portable = run->in.size > FLAGS_AT && run->in.at[FLAGS_AT] & INDEPENDENT_BLOCKS;
    LZ4F_dctx *context = NULL;
    LZ4F_createDecompressionContext(&context, LZ4F_VERSION);
    pc_status status = unpack_frames(run, step_lz4, context);
    LZ4F_freeDecompressionContext(context);
    return status;
}

static pc_status unpack_snappy_block(unpacking *run, pc_str block) {
    size_t size;
    if (snappy_uncompressed_length(block.at, block.size, &size) != SNAPPY_OK) return cut_short(run);
    if (run->out->size + size > run->max_bytes) return too_large(run);
    if (!pc_buf_reserve(run->out, size + 1)) return pc_fail_nomem(run->err);
    if (snappy_uncompress(block.at, block.size, run->out->at + run->out->size, &size) != SNAPPY_OK)
        return pc_fail(run->err, PC_INVALID, "it is corrupt");
    run->out->size += size;
    return PC_OK;
}

static pc_status unpack_snappy_chunk(unpacking *run, unsigned type, pc_str chunk) {
    if (type >= PC_SNAPPY_FIRST_SKIPPABLE) return PC_OK;
    if (type > PC_SNAPPY_STORED) return pc_fail(run->err, PC_INVALID, "it has a chunk of unknown type %u", type);
    if (chunk.size < 4) return cut_short(run);
    size_t start = run->out->size;
    if (type == PC_SNAPPY_COMPRESSED)
        PC_TRY(unpack_snappy_block(run, pc_str_after(chunk, 4)));
    else
        pc_buf_add(run->out, pc_str_after(chunk, 4));
    PC_TRY(pc_buf_status(run->out, run->err));
    if (pc_snappy_checksum(pc_str_after(pc_buf_str(run->out), start)) == little_endian_at(chunk.at)) return PC_OK;
    return pc_fail(run->err, PC_INVALID, "its checksum is wrong");
}

static pc_status unpack_snappy_framed(unpacking *run) {
    if (!pc_str_starts_with(run->in, PC_STR(PC_SNAPPY_MAGIC))) return pc_fail(run->err, PC_INVALID, "it has no header");
    while (run->in.size) {
        if (run->in.size < 4) return cut_short(run);
        uint32_t head = little_endian_at(run->in.at);
        pc_str chunk = {run->in.at + 4, head >> 8};
        if (chunk.size > run->in.size - 4) return cut_short(run);
        PC_TRY(unpack_snappy_chunk(run, head & 0xff, chunk));
        advance(run, 4 + chunk.size, 0);
    }
    return PC_OK;
}

static pc_status unpack(unpacking *run, pc_compression compression) {
    switch (compression) {
    case PC_GZIP: PC_TRY(unpack_deflate(run, ISAL_GZIP)); break;
    case PC_ZLIB: PC_TRY(unpack_deflate(run, ISAL_ZLIB)); break;
    case PC_ZSTD: PC_TRY(unpack_zstd(run)); break;
    case PC_SNAPPY_BLOCK: PC_TRY(unpack_snappy_block(run, run->in)); break;
    case PC_SNAPPY_FRAMED: PC_TRY(unpack_snappy_framed(run)); break;
    case PC_LZ4: PC_TRY(unpack_lz4(run)); break;
    case PC_UNCOMPRESSED: pc_buf_add(run->out, run->in); break;
    }
    return run->out->size > run->max_bytes ? too_large(run) : pc_buf_status(run->out, run->err);
}

pc_status pc_decompress(pc_compression compression, pc_str packed, size_t max_bytes, pc_buf *out, bool *is_portable,
                        pc_error *err) {
    if (packed.size > INT32_MAX) return pc_fail(err, PC_TOO_LARGE, "%zu bytes are too many to inflate", packed.size);
    /* A claimed size saves growing the buffer, but is believed only as far as profiles really compress. */
    size_t claimed = compression == PC_GZIP ? gzip_claimed_size(packed) : 4 * packed.size;
    unpacking run = {packed, out, PC_MIN(max_bytes, (size_t)INT32_MAX), PC_MIN(claimed, 16 * packed.size), err, true};
    if (packed.size) PC_TRY_AT(unpack(&run, compression), err, "%s data", pc_compression_name(compression));
    if (is_portable) *is_portable = run.is_portable;
    return PC_OK;
}
