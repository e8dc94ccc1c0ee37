#include "net/secret.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>

bool pc_fingerprint_take(pc_str secret, pc_fingerprint *out) {
    return EVP_Digest(secret.at, secret.size, out->sha256, NULL, EVP_sha256(), NULL);
}

bool pc_fingerprint_equal(const pc_fingerprint *a, const pc_fingerprint *b) {
    return CRYPTO_memcmp(a->sha256, b->sha256, sizeof a->sha256) == 0;
}

bool pc_secret_equal(pc_str a, pc_str b) {
    pc_fingerprint of_a, of_b;
    return pc_fingerprint_take(a, &of_a) && pc_fingerprint_take(b, &of_b) && pc_fingerprint_equal(&of_a, &of_b);
}
