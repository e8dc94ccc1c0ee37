/* Converters for hashes, encodings and ids. */
#include <openssl/evp.h>
#include <sys/random.h>
#include <time.h>
#include <xxhash.h>

#include "base/digits.h"
#include "ottl/function.h"

static pc_status make_hex(pc_ottl_run *run, const void *bytes, size_t size, pc_value *out) {
    size_t start = run->text.size;
    pc_buf_add_hex(&run->text, bytes, size);
    return pc_ottl_take_text(run, start, out);
}

static pc_status hex(pc_ottl_call *call, pc_value *out) {
    return make_hex(call->run, call->args[0].text.at, call->args[0].text.size, out);
}

/* OpenSSL knows each by the name of its converter. */
static pc_status digest(pc_ottl_call *call, pc_value *out) {
    unsigned char bytes[EVP_MAX_MD_SIZE];
    size_t size;
    pc_str text = call->args[0].text;
    if (!EVP_Q_digest(NULL, call->function->name, NULL, text.at, text.size, bytes, &size))
        return pc_fail(call->run->err, PC_FAILED, "OpenSSL cannot compute it");
    return make_hex(call->run, bytes, size, out);
}

static pc_status fnv(pc_ottl_call *call, pc_value *out) {
    uint64_t hash = 0xcbf29ce484222325;
    pc_str text = call->args[0].text;
    for (size_t i = 0; i < text.size; i++) hash = (hash ^ (uint8_t)text.at[i]) * 0x100000001b3;
    *out = pc_ottl_int((int64_t)hash);
    return PC_OK;
}

static pc_status xxh3(pc_ottl_call *call, pc_value *out) {
    XXH64_canonical_t hash;
    XXH64_canonicalFromHash(&hash, XXH3_64bits(call->args[0].text.at, call->args[0].text.size));
    return make_hex(call->run, &hash, sizeof hash, out);
}

static pc_status xxh128(pc_ottl_call *call, pc_value *out) {
    XXH128_canonical_t hash;
    XXH128_canonicalFromHash(&hash, XXH3_128bits(call->args[0].text.at, call->args[0].text.size));
    return make_hex(call->run, &hash, sizeof hash, out);
}

enum { UNPADDED = 1, FOR_URLS = 2 }; /* the bits of an index into the names */
static const char *const base64_names[] = {"base64", "base64-raw", "base64-url", "base64-raw-url", NULL};

static pc_status base64_encode(pc_ottl_call *call, pc_value *out) {
    pc_buf *text = &call->run->text;
    size_t start = text->size, variant = 0;
    if (call->nodes[1]) PC_TRY(pc_ottl_choose(call, 1, base64_names, &variant));
    pc_buf_add_base64(text, call->args[0].text);
    while ((variant & UNPADDED) && text->size > start && text->at[text->size - 1] == '=') text->size--;
    for (size_t i = start; (variant & FOR_URLS) && i < text->size; i++)
        if (text->at[i] == '+' || text->at[i] == '/') text->at[i] = text->at[i] == '+' ? '-' : '_';
    return pc_ottl_take_text(call->run, start, out);
}

static pc_status check_encoding(pc_ottl_call *call) {
    return call->args[1].type == PC_VALUE_STRING ? pc_ottl_choose(call, 1, base64_names, &(size_t){0}) : PC_OK;
}

static pc_status decode(pc_ottl_call *call, pc_value *out) {
    uint8_t *bytes;
    PC_TRY(check_encoding(call));
    if (call->args[0].type != PC_VALUE_BYTES) PC_TRY(pc_ottl_expect(call->run, &call->args[0], PC_VALUE_STRING));
    PC_TRY(pc_ottl_allocate(call->run, call->args[0].text.size, 1, &bytes));
    pc_base64 decoded = pc_base64_decode(call->args[0].text, bytes);
    if (!decoded.is_valid) return pc_ottl_fail(call->run, "this is not base64");
    return pc_ottl_make_string(call->run, (pc_str){(const char *)bytes, decoded.size}, out);
}

/* The variant is its size. */
static pc_status id(pc_ottl_call *call, pc_value *out) {
    size_t size = (size_t)call->function->variant;
    pc_str given = call->args[0].text;
    uint8_t *bytes;
    PC_TRY(pc_ottl_allocate(call->run, size, 1, &bytes));
    *out = (pc_value){.type = PC_VALUE_BYTES, .text = {given.size == size ? given.at : (const char *)bytes, size}};
    if (given.size == size || (given.size == 2 * size && pc_hex_decode(given, bytes))) return PC_OK;
    return pc_ottl_fail(call->run, "expected %zu bytes, or %zu hex digits", size, 2 * size);
}

static pc_status check_id(pc_ottl_call *call) {
    return call->nodes[0]->kind == PC_OTTL_LITERAL ? id(call, &(pc_value){0}) : PC_OK;
}

/* The variant is its version in RFC 9562: 4 is random, and 7 starts with the time in milliseconds. */
static pc_status uuid(pc_ottl_call *call, pc_value *out) {
    uint8_t bytes[16];
    if (getrandom(bytes, sizeof bytes, 0) != sizeof bytes) return pc_fail_errno(call->run->err, "no random numbers");
    if (call->function->variant == 7) {
        struct timespec now;
        clock_gettime(CLOCK_REALTIME, &now);
        int64_t milliseconds = now.tv_sec * 1000 + now.tv_nsec / 1000000;
        for (int i = 0; i < 6; i++) bytes[i] = (uint8_t)(milliseconds >> 8 * (5 - i));
    }
    bytes[6] = (uint8_t)((bytes[6] & 0x0f) | call->function->variant << 4);
    bytes[8] = (uint8_t)((bytes[8] & 0x3f) | 0x80);
    size_t start = call->run->text.size;
    for (size_t i = 0; i < sizeof bytes; i += 2) {
        if (i >= 4 && i <= 10) pc_buf_add_char(&call->run->text, '-');
        pc_buf_add_hex(&call->run->text, bytes + i, 2);
    }
    return pc_ottl_take_text(call->run, start, out);
}

#define OF_STRING .parameters = {{"target", PC_ARG_STRING}}
#define OF_BYTES .parameters = {{"target", PC_ARG_BYTES | PC_ARG_CONVERTED}}

const pc_ottl_function pc_ottl_code_functions[] = {
    {"MD5", digest, OF_STRING},
    {"SHA1", digest, OF_STRING},
    {"SHA256", digest, OF_STRING},
    {"SHA512", digest, OF_STRING},
    {"FNV", fnv, OF_STRING},
    {"XXH3", xxh3, OF_STRING},
    {"XXH128", xxh128, OF_STRING},
    {"Hex", hex, OF_BYTES},
    {"Base64Encode", base64_encode,
     .parameters = {{"target", PC_ARG_STRING}, {"variant", PC_ARG_STRING | PC_ARG_OPTIONAL}}},
    {"Decode", decode, check_encoding, .parameters = {{"target", PC_ARG_ANY}, {"encoding", PC_ARG_STRING}}},
    {"ProfileID", id, check_id, .variant = 16, OF_BYTES},
    {"TraceID", id, check_id, .variant = 16, OF_BYTES},
    {"SpanID", id, check_id, .variant = 8, OF_BYTES},
    {"UUID", uuid, .variant = 4, .uses = PC_USES_CHANCE},
    {"UUIDv7", uuid, .variant = 7, .uses = PC_USES_CHANCE},
    {0},
};
