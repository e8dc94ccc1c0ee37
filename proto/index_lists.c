#include "proto/index_lists.h"

size_t pc_read_list_portably(pc_quick list, uint32_t bound, uint32_t *out) {
    return pc_quick_indices(list, bound, out);
}

#ifdef __x86_64__
#include <immintrin.h>
#include <pthread.h>

#define AVX2 __attribute__((target("avx2,popcnt")))

enum { STEP = 8, ZERO_BYTE = 0x80 /* in a shuffle */ };

/* For each set of the bytes of a step at which indices start: the shuffle that gives each index a lane of 4 bytes. */
static _Alignas(__m256i) uint8_t spreads[1 << STEP][STEP * 4];

static void make_spreads(void) {
    memset(spreads, ZERO_BYTE, sizeof spreads);
    for (unsigned starts = 0; starts < 1 << STEP; starts++) {
        uint8_t *next = spreads[starts];
        for (unsigned i = 0; i < STEP; i++)
            for (unsigned byte = 1; starts >> i & 1 && byte <= 4; byte++) *next++ = (uint8_t)(i + byte);
    }
}

/* The value of the varint that each lane starts with, or all ones if that is longer than the lane. */
AVX2 static inline __m256i join_varints(__m256i lanes) {
    __m256i last_bytes = _mm256_andnot_si256(lanes, _mm256_set1_epi8(-0x80));
    __m256i below_last = _mm256_andnot_si256(last_bytes, _mm256_add_epi32(last_bytes, _mm256_set1_epi32(-1)));
    __m256i digits = _mm256_and_si256(_mm256_and_si256(lanes, _mm256_set1_epi8(0x7f)), below_last);
    __m256i pairs = _mm256_maddubs_epi16(_mm256_set1_epi16((short)(1 | 0x80 << 8)), digits);
    __m256i values = _mm256_madd_epi16(pairs, _mm256_set1_epi32(1 | 0x4000 << 16));
    return _mm256_or_si256(values, _mm256_srai_epi32(below_last, 31));
}

/* Reads the indices that start at those of eight bytes that are in `wanted`, and returns how many they are.
 * One starts after each byte that ends one, so a step looks a byte back, and waits for no step before it. */
AVX2 static inline size_t read_step(const uint8_t *at, unsigned wanted, uint32_t *out, __m256i *largest) {
    __m256i bytes = _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)(at - 1)));
    unsigned starts = ~(unsigned)_mm256_movemask_epi8(bytes) & wanted;
    __m256i indices = join_varints(_mm256_shuffle_epi8(bytes, _mm256_load_si256((const __m256i *)spreads[starts])));
    *largest = _mm256_max_epu32(*largest, indices);
    _mm256_storeu_si256((__m256i *)out, indices);
    return (size_t)__builtin_popcount(starts);
}

AVX2 static size_t read_with_avx2(pc_quick list, uint32_t bound, uint32_t *out) {
    size_t count = 0;
    __m256i largest = _mm256_setzero_si256();
    for (; list.at + STEP < list.end; list.at += STEP)
        count += read_step(list.at, (1U << STEP) - 1, out + count, &largest);
    count += read_step(list.at, (1U << pc_quick_size(&list)) - 1, out + count, &largest);
    __m256i too_large = _mm256_cmpeq_epi32(_mm256_max_epu32(largest, _mm256_set1_epi32((int)bound)), largest);
    return _mm256_movemask_epi8(too_large) || list.end[-1] >= 0x80 ? 0 : count;
}

pc_list_reader *pc_best_list_reader(void) {
    static pthread_once_t spreads_made = PTHREAD_ONCE_INIT;
    if (!__builtin_cpu_supports("avx2")) return pc_read_list_portably;
    pthread_once(&spreads_made, make_spreads);
    return read_with_avx2;
}
#else
pc_list_reader *pc_best_list_reader(void) {
    return pc_read_list_portably;
}
#endif
