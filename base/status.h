/* base/status.h: a code for the caller and a sentence for the operator.
 * The failing site states the fact (pc_fail), each caller prepends where (pc_wrap), and whoever handles it logs once.
 * Ownership: a pc_error is the caller's storage, so reporting never allocates. */
#pragma once

#define PC_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define PC_COUNT(array) (sizeof(array) / sizeof((array)[0]))

typedef enum {
    PC_OK,
    PC_INVALID,    /* the input is wrong, and will be next time too */
    PC_TOO_LARGE,  /* the input is beyond a limit, and will be next time too */
    PC_FAILED,     /* the input may be fine, but trying again will not help */
    PC_RETRY,      /* not now */
    PC_NOMEM,      /* the memory budget is spent for now */
    PC_IO,         /* the system refused */
    PC_UNSUITABLE, /* the input is valid, but in an encoding that this cannot be done with */
    PC_DENIED,     /* the sender has not shown the right credentials */
} pc_status;

typedef struct {
    char text[512];
} pc_error;

/* Returns from the calling function unless `call` succeeds. */
#define PC_TRY(call)                                                                                                   \
    do {                                                                                                               \
        pc_status tried_ = (call);                                                                                     \
        if (tried_ != PC_OK) return tried_;                                                                            \
    } while (0)

/* The same, and says where: PC_TRY_AT(read_sample(...), err, "sample %zu", i). */
#define PC_TRY_AT(call, err, ...)                                                                                      \
    do {                                                                                                               \
        pc_status tried_ = (call);                                                                                     \
        if (tried_ != PC_OK) return pc_wrap(err, tried_, __VA_ARGS__);                                                 \
    } while (0)

/* Each of these is worth `status`. They are macros so that compilers and analysers can see that. */
#define pc_fail(err, status, ...) (pc_error_set(err, __VA_ARGS__), status)
#define pc_wrap(err, status, ...) (pc_error_prepend(err, __VA_ARGS__), status)
#define pc_fail_errno(err, ...) (pc_error_set_errno(err, __VA_ARGS__), PC_IO)
#define pc_fail_nomem(err) pc_fail(err, PC_NOMEM, "data refused due to high memory usage")

__attribute__((cold)) void pc_error_set(pc_error *err, const char *format, ...) PC_PRINTF(2, 3);
__attribute__((cold)) void pc_error_prepend(pc_error *err, const char *format, ...) PC_PRINTF(2, 3);
__attribute__((cold)) void pc_error_set_errno(pc_error *err, const char *format, ...) PC_PRINTF(2, 3);
