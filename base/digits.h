/* base/digits.h: numbers and bytes as digits, and back, whatever the C locale. Threads: any. */
#pragma once

#include <stdint.h>

#include "base/buf.h"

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
