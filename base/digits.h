/* base/digits.h: numbers and bytes as digits, and back, whatever the C locale. Threads: any. */
#pragma once

#include <stdint.h>

#include "base/buf.h"
#include "base/hints.h"
#include "base/number.h"

static inline bool pc_is_digit(char character) {
    return character >= '0' && character <= '9';
}

/* The number that eight digits make, given as a value in each byte of a word. Neighbours are joined three times. */
static inline uint64_t pc_join_digits(uint64_t digits) {
    uint64_t twos = (digits * 10 + (digits >> 8)) & 0x00ff00ff00ff00ff;
    uint64_t fours = (twos * 100 + (twos >> 16)) & 0x0000ffff0000ffff;
    return (fours * 10000 + (fours >> 32)) & 0xffffffff;
}

enum { PC_SAFE_DIGITS = 19 }; /* so many cannot overflow 64 bits */

/* Reads the digits that `text` starts with, but no more than PC_SAFE_DIGITS, and returns how many it read. It goes by
 * words where it can, as a loop over the digits of short numbers ends at a branch that is hard to predict. */
PC_HOT size_t pc_leading_digits(pc_str text, uint64_t *value) {
    size_t count = 0, most = PC_MIN(text.size, PC_SAFE_DIGITS);
    *value = 0;
    for (; text.size >= PC_SAFE_DIGITS && count + 8 <= PC_SAFE_DIGITS; count += 8) {
        uint64_t digits = pc_word_at(text.at + count) ^ PC_IN_EACH_BYTE('0');
        uint64_t above_nine = (digits | (digits + PC_IN_EACH_BYTE(6))) & PC_IN_EACH_BYTE(0xf0);
        if (above_nine && count) break;
        if (above_nine) {
            count = (unsigned)__builtin_ctzll(above_nine) / 8;
            *value = count ? pc_join_digits(digits << 8 * (8 - count)) : 0; /* zeros move in before them */
            return count;
        }
        *value = *value * 100000000 + pc_join_digits(digits);
    }
    for (; count < most && pc_is_digit(text.at[count]); count++)
        *value = *value * 10 + (uint64_t)(text.at[count] - '0');
    return count;
}

/* Decimals are spelled as in JSON, but that they may have leading zeros. */

typedef struct {
    uint64_t magnitude;
    bool is_integer; /* a decimal whose value is whole, as 1.5e3 is */
    bool is_negative;
    bool is_huge;  /* the magnitude needs more than 64 bits */
    bool is_plain; /* spelled as printf would */
} pc_integer;

pc_integer pc_integer_parse(pc_str text);

/* A decimal, exactly: 1.25 is {125, 2}. */
typedef struct {
    int64_t scaled;
    unsigned decimals; /* at most PC_MOST_DECIMALS */
} pc_fixed;

/* Gives the fewest decimals that do, and also takes .5 and 5. PC_INVALID if `text` is no decimal, and PC_TOO_LARGE if
 * it has too many digits. */
pc_status pc_fixed_parse(pc_str text, pc_fixed *out);

typedef struct {
    char text[48];
} pc_fixed_text;

/* These leave out zeros at the end of a fraction. */
pc_fixed_text pc_fixed_print(pc_fixed number);
void pc_buf_add_fixed(pc_buf *buf, pc_fixed number);

/* False if `text` is no decimal. One that is too large gives an infinity. Uses the room after the end of `scratch`, and
 * fails with that buffer. */
bool pc_double_parse(pc_str text, pc_buf *scratch, double *out);

#define PC_DECIMAL_BYTES ((size_t)20)

/* Writes at most PC_DECIMAL_BYTES, and returns where it stopped. */
char *pc_put_decimal(char *at, uint64_t number);

int pc_hex_value(char digit); /* in either letter case; -1 if it is no digit */

/* Takes either letter case, and writes half as many bytes as `text` has. */
bool pc_hex_decode(pc_str text, uint8_t *out);

typedef struct {
    size_t size;
    bool is_valid;
    bool is_standard; /* padded, and not in the alphabet for URLs */
} pc_base64;

/* Writes no more bytes than `text` has. */
pc_base64 pc_base64_decode(pc_str text, uint8_t *out);
void pc_buf_add_base64(pc_buf *buf, pc_str bytes);
