#include "extensions/basicauth/password.h"

#include <crypt.h>
#include <openssl/evp.h>
#include <openssl/md5.h>
#include <openssl/sha.h>
#include <stdio.h>

#include "base/digits.h"
#include "base/number.h"
#include "net/secret.h"

#define APR1 "$apr1$"
#define CRYPT_DIGITS "./0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"

enum { APR1_SALT_BYTES = 8, APR1_ROUNDS = 1000, APR1_DIGITS = 22, DES_DIGITS = 13, MOST_SHA_BYTES = 256 };

typedef enum { PLAIN, PLAIN_OR_DES, SHA, APACHE_MD5, CRYPT } method;

static method method_of(const char *stored) {
    static const struct {
        const char *prefix;
        method method;
    } prefixes[] = {{"{SHA}", SHA},  {"{SSHA}", SHA}, {APR1, APACHE_MD5}, {"$1$", CRYPT},
                    {"$2a$", CRYPT}, {"$2b$", CRYPT}, {"$2x$", CRYPT},    {"$2y$", CRYPT},
                    {"$5$", CRYPT},  {"$6$", CRYPT},  {"$y$", CRYPT},     {"$argon2", CRYPT}};
    for (size_t i = 0; i < PC_COUNT(prefixes); i++)
        if (pc_str_starts_with(pc_str_of(stored), pc_str_of(prefixes[i].prefix))) return prefixes[i].method;
    return strlen(stored) == DES_DIGITS && strspn(stored, CRYPT_DIGITS) == DES_DIGITS ? PLAIN_OR_DES : PLAIN;
}

/* Digests the parts in turn. `out` may be one of them. */
static bool digest(const EVP_MD *type, const pc_str *parts, size_t count, unsigned char *out) {
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    bool ok = context && EVP_DigestInit_ex(context, type, NULL);
    for (size_t i = 0; i < count; i++) ok = ok && EVP_DigestUpdate(context, parts[i].at, parts[i].size);
    ok = ok && EVP_DigestFinal_ex(context, out, NULL);
    EVP_MD_CTX_free(context);
    return ok;
}

/* The digest and then the salt, if there is one; nothing if the entry is malformed. */
static pc_str decode_sha(const char *stored, uint8_t bytes[static MOST_SHA_BYTES]) {
    pc_str text = pc_str_of(strchr(stored, '}') + 1);
    pc_base64 decoded = text.size <= MOST_SHA_BYTES ? pc_base64_decode(text, bytes) : (pc_base64){0};
    return (pc_str){(char *)bytes, decoded.is_valid && decoded.size >= SHA_DIGEST_LENGTH ? decoded.size : 0};
}

static bool matches_sha(const char *stored, pc_str password) {
    uint8_t bytes[MOST_SHA_BYTES], sum[SHA_DIGEST_LENGTH];
    pc_str expected = decode_sha(stored, bytes);
    return expected.size && digest(EVP_sha1(), (pc_str[]){password, pc_str_after(expected, sizeof sum)}, 2, sum) &&
           pc_secret_equal((pc_str){expected.at, sizeof sum}, (pc_str){(char *)sum, sizeof sum});
}

/* MD5-crypt under Apache's name, which goes into the digest, so libcrypt's `$1$` cannot stand in for it. */
static bool digest_apr1(pc_str password, pc_str salt, unsigned char sum[static MD5_DIGEST_LENGTH]) {
    bool ok = digest(EVP_md5(), (pc_str[]){password, salt, password}, 3, sum);
    char filler[2 * CRYPT_MAX_PASSPHRASE_SIZE];
    size_t size = 0;
    for (; size < password.size; size++) filler[size] = (char)sum[size % MD5_DIGEST_LENGTH];
    for (size_t bits = password.size; bits; bits >>= 1) filler[size++] = (char)(bits & 1 ? '\0' : password.at[0]);
    ok = ok && digest(EVP_md5(), (pc_str[]){password, PC_STR(APR1), salt, {filler, size}}, 4, sum);

    pc_str last = {(char *)sum, MD5_DIGEST_LENGTH}, none = PC_STR("");
    for (int i = 0; i < APR1_ROUNDS && ok; i++) {
        pc_str parts[] = {i % 2 ? password : last, i % 3 ? salt : none, i % 7 ? password : none,
                          i % 2 ? last : password};
        ok = digest(EVP_md5(), parts, PC_COUNT(parts), sum);
    }
    return ok;
}

static bool matches_apr1(const char *stored, pc_str password) {
    static const uint8_t order[MD5_DIGEST_LENGTH] = {12, 6, 0, 13, 7, 1, 14, 8, 2, 15, 9, 3, 5, 10, 4, 11};
    pc_str expected = pc_str_of(stored + strlen(APR1)), salt = pc_str_cut(&expected, '$');
    unsigned char sum[MD5_DIGEST_LENGTH] = {0};
    if (!digest_apr1(password, (pc_str){salt.at, PC_MIN(salt.size, APR1_SALT_BYTES)}, sum)) return false;
    char digits[APR1_DIGITS];
    for (size_t i = 0, taken = 0, bits = 0, bit_count = 0; i < sizeof digits; i++, bits >>= 6, bit_count -= 6) {
        if (bit_count < 6) {
            bits |= taken < sizeof order ? (size_t)sum[order[taken++]] << bit_count : 0;
            bit_count += 8;
        }
        digits[i] = CRYPT_DIGITS[bits & 63];
    }
    return pc_secret_equal(expected, (pc_str){digits, sizeof digits});
}

static bool matches_crypt(const char *stored, pc_str password) {
    struct crypt_data work = {0};
    snprintf(work.input, sizeof work.input, "%.*s", (int)password.size, password.at);
    const char *hashed = crypt_rn(work.input, stored, &work, sizeof work);
    return hashed && pc_secret_equal(pc_str_of(hashed), pc_str_of(stored));
}

static bool matches_plain(const char *stored, pc_str password) {
    return pc_secret_equal(pc_str_without_prefix(pc_str_of(stored), PC_STR("{PLAIN}")), password);
}

bool pc_password_is_well_formed(const char *stored) {
    switch (method_of(stored)) {
    case SHA: return decode_sha(stored, (uint8_t[MOST_SHA_BYTES]){0}).size > 0;
    case APACHE_MD5: return strlen(strrchr(stored, '$') + 1) == APR1_DIGITS;
    case CRYPT: return crypt_checksalt(stored) != CRYPT_SALT_INVALID;
    default: return !matches_plain(stored, PC_STR(""));
    }
}

bool pc_password_is_slow(const char *stored) {
    return method_of(stored) == APACHE_MD5 || method_of(stored) == CRYPT;
}

bool pc_password_matches(const char *stored, pc_str password) {
    bool fits_crypt = password.size < CRYPT_MAX_PASSPHRASE_SIZE && !memchr(password.at, '\0', password.size);
    switch (method_of(stored)) {
    case SHA: return matches_sha(stored, password);
    case APACHE_MD5: return fits_crypt && matches_apr1(stored, password);
    case CRYPT: return fits_crypt && matches_crypt(stored, password);
    case PLAIN_OR_DES: return matches_plain(stored, password) || (fits_crypt && matches_crypt(stored, password));
    default: return matches_plain(stored, password);
    }
}
