#include "base/compress.h"

#include <endian.h>
#include <isa-l/igzip_lib.h>
#include <lz4frame.h>
#include <snappy-c.h>
#include <zlib.h>

#include "base/memory.h"
#include "base/number.h"
#include "base/snappy_frame.h"
#include "base/zstd_contexts.h"

static const struct {
    const char *name;
    pc_compression compression;
} names[] = {
    {"", PC_UNCOMPRESSED},
    {"identity", PC_UNCOMPRESSED},
    {"gzip", PC_GZIP},
    {"deflate", PC_ZLIB},
    {"zlib", PC_ZLIB},
    {"zstd", PC_ZSTD},
    {"lz4", PC_LZ4},
    {"snappy", PC_SNAPPY_BLOCK},
    {"x-snappy-framed", PC_SNAPPY_FRAMED},
};

bool pc_compression_named(pc_str name, pc_compression *out) {
    for (size_t i = 0; i < PC_COUNT(names); i++) {
        if (!pc_str_equal_any_case(name, pc_str_of(names[i].name))) continue;
        *out = names[i].compression;
        return true;
    }
    return false;
}

const char *pc_compression_name(pc_compression compression) {
    for (size_t i = 0; i < PC_COUNT(names); i++)
        if (names[i].compression == compression) return names[i].name;
    return "";
}

/* Each of these returns false when memory runs out: with room for its worst case, nothing else can go wrong. */

/* The size of ISA-L's buffer sets that of a block. Each table of a request has its own mix of bytes, so short blocks
 * with their own codes save up to 7% of the bytes, for up to a fifth more time. */
static uint32_t buffer_bytes_for(uint32_t isal_level) {
    enum { SYMBOLS_PER_BLOCK = 8192 };
    static const uint32_t fixed_bytes[] = {0, ISAL_DEF_LVL1_REQ, ISAL_DEF_LVL2_REQ, ISAL_DEF_LVL3_REQ};
    return fixed_bytes[isal_level] + SYMBOLS_PER_BLOCK * ISAL_DEF_LVL2_TOKEN_SIZE;
}

static bool deflate_fast(bool gzip, int level, pc_str plain, pc_buf *out) {
    struct isal_zstream stream;
    isal_deflate_stateless_init(&stream);
    stream.level = level < 0 ? 0 : level == 1 ? 1 : level >= 4 ? 3 : 2;
    stream.level_buf_size = buffer_bytes_for(stream.level);
    stream.level_buf = pc_alloc(stream.level_buf_size);
    stream.gzip_flag = gzip ? IGZIP_GZIP : IGZIP_ZLIB;
    stream.end_of_stream = 1;
    stream.next_in = (uint8_t *)plain.at;
    stream.avail_in = (uint32_t)plain.size;
    stream.next_out = (uint8_t *)out->at;
    stream.avail_out = (uint32_t)out->capacity;
    bool done = stream.level_buf && isal_deflate_stateless(&stream) == COMP_OK;
    pc_free(stream.level_buf);
    out->size = stream.total_out;
    return done;
}

static void *allocate_for_zlib(void *unused, uInt count, uInt bytes_each) {
    (void)unused;
    return pc_alloc((size_t)count * bytes_each);
}

static void free_for_zlib(void *unused, void *block) {
    (void)unused;
    pc_free(block);
}

static bool deflate_small(bool gzip, int level, pc_str plain, pc_buf *out) {
    enum { WINDOW_BITS = 15, WITH_GZIP_HEADER = 16, MEMORY_LEVEL = 8 };
    z_stream stream = {.zalloc = allocate_for_zlib, .zfree = free_for_zlib};
    stream.next_in = (Bytef *)plain.at;
    stream.avail_in = (uInt)plain.size;
    stream.next_out = (Bytef *)out->at;
    stream.avail_out = (uInt)out->capacity;
    int window = WINDOW_BITS + (gzip ? WITH_GZIP_HEADER : 0);
    if (deflateInit2(&stream, level, Z_DEFLATED, window, MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK) return false;
    bool done = deflate(&stream, Z_FINISH) == Z_STREAM_END;
    out->size = stream.total_out;
    deflateEnd(&stream);
    return done;
}

/* ISA-L is many times as fast as zlib, but cannot pack as tightly as zlib's upper levels. */
static bool pack_deflate(bool gzip, int level, pc_str plain, pc_buf *out) {
    if (!pc_buf_resize(out, compressBound(plain.size) + 512)) return false;
    return level >= 6 ? deflate_small(gzip, level, plain, out) : deflate_fast(gzip, level, plain, out);
}

static bool pack_zstd(int level, pc_str plain, pc_buf *out) {
    if (!pc_buf_resize(out, ZSTD_compressBound(plain.size))) return false;
    ZSTD_CCtx *context = pc_zstd_compressor();
    if (!context) return false;
    size_t size = ZSTD_compressCCtx(context, out->at, out->capacity, plain.at, plain.size, level ? level : 1);
    ZSTD_freeCCtx(context);
    out->size = ZSTD_isError(size) ? 0 : size;
    return out->size > 0;
}

static bool pack_lz4(pc_str plain, pc_buf *out) {
    LZ4F_preferences_t preferences = {.frameInfo.blockMode = LZ4F_blockIndependent}; /* Go reads no other */
    if (!pc_buf_resize(out, LZ4F_compressFrameBound(plain.size, &preferences))) return false;
    size_t size = LZ4F_compressFrame(out->at, out->capacity, plain.at, plain.size, &preferences);
    out->size = LZ4F_isError(size) ? 0 : size;
    return out->size > 0;
}

static bool pack_snappy_block(pc_str plain, pc_buf *out) {
    size_t size = snappy_max_compressed_length(plain.size);
    if (!pc_buf_reserve(out, size)) return false;
    if (snappy_compress(plain.at, plain.size, out->at + out->size, &size) != SNAPPY_OK) return false;
    out->size += size;
    return true;
}

static bool pack_snappy_framed(pc_str plain, pc_buf *out) {
    pc_buf_add(out, PC_STR(PC_SNAPPY_MAGIC));
    for (; plain.size; plain = pc_str_after(plain, PC_SNAPPY_CHUNK_BYTES)) {
        pc_str chunk = {plain.at, PC_MIN(plain.size, (size_t)PC_SNAPPY_CHUNK_BYTES)};
        uint32_t head[2] = {0, htole32(pc_snappy_checksum(chunk))};
        size_t start = out->size;
        pc_buf_add(out, (pc_str){(const char *)head, sizeof head});
        if (!pack_snappy_block(chunk, out)) return false;
        head[0] = htole32((uint32_t)(out->size - start - sizeof head[0]) << 8 | PC_SNAPPY_COMPRESSED);
        memcpy(out->at + start, head, sizeof head[0]);
    }
    return !out->failed;
}

static bool pack(pc_compression compression, int level, pc_str plain, pc_buf *out) {
    switch (compression) {
    case PC_GZIP: return pack_deflate(true, level, plain, out);
    case PC_ZLIB: return pack_deflate(false, level, plain, out);
    case PC_ZSTD: return pack_zstd(level, plain, out);
    case PC_SNAPPY_BLOCK: return pack_snappy_block(plain, out);
    case PC_SNAPPY_FRAMED: return pack_snappy_framed(plain, out);
    case PC_LZ4: return pack_lz4(plain, out);
    case PC_UNCOMPRESSED: break;
    }
    pc_buf_add(out, plain);
    return !out->failed;
}

pc_status pc_compress(pc_compression compression, int level, pc_str plain, pc_buf *out, pc_error *err) {
    if (plain.size > INT32_MAX) return pc_fail(err, PC_TOO_LARGE, "%zu bytes are too many to compress", plain.size);
    return pack(compression, level, plain, out) ? PC_OK : pc_fail_nomem(err);
}
