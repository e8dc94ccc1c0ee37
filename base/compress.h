/* base/compress.h: the compressions that OTLP peers use. Threads: any. */
#pragma once

#include "base/file.h"

typedef enum {
    PC_UNCOMPRESSED,
    PC_GZIP,
    PC_ZLIB, /* what HTTP and gRPC call deflate */
    PC_ZSTD,
    PC_SNAPPY_BLOCK,
    PC_SNAPPY_FRAMED,
    PC_LZ4,
} pc_compression;

#define PC_GZIP_MAGIC "\x1f\x8b"
#define PC_ZSTD_MAGIC "\x28\xb5\x2f\xfd"
#define PC_SNAPPY_MAGIC "\xff\x06\x00\x00sNaPpY"

/* By the name in a Content-Encoding header, where no header is "". False for a name that is not known. */
bool pc_compression_named(pc_str name, pc_compression *out);
const char *pc_compression_name(pc_compression compression);

/* Both fill `out`, which starts empty. Level 0 is the fast default. */
pc_status pc_compress(pc_compression compression, int level, pc_str plain, pc_buf *out, pc_error *err);

/* What `produce` writes, as gzip, as zstd, or as it is. */
typedef struct {
    pc_produce_fn *produce;
    void *context;
    pc_compression compression;
    int level;
} pc_packing;

/* The signature is that of a pc_produce_fn. */
pc_status pc_packing_write(void *packing, pc_sink sink, pc_error *err);

/* Stops with PC_TOO_LARGE once the output passes `max_bytes`, whatever size the input claims. No bytes are an empty
 * stream, as some compressors write it. `is_portable`, unless NULL, is told whether every OTLP peer can read these. */
pc_status pc_decompress(pc_compression compression, pc_str packed, size_t max_bytes, pc_buf *out, bool *is_portable,
                        pc_error *err);
