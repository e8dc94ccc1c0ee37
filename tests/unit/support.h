/* tests/unit/support.h: cmocka, and what most tests need. Each of these fails the test instead of returning an error.
 */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "pprofile/batch.h"

extern pc_error err;

#define assert_ok(call)                                                                                                \
    do {                                                                                                               \
        if ((call) != PC_OK) fail_with_error(#call, __FILE__, __LINE__);                                               \
    } while (0)

_Noreturn void fail_with_error(const char *call, const char *file, int line);

/* `name` is a path under tests/data. */
pc_blob *load_bytes(const char *name);
pc_batch *load_batch(const char *name);
