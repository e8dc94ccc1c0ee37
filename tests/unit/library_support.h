/* tests/unit/library_support.h: what the tests of libpprofile share. Ownership: all of it lives in `scratch`. */
#pragma once

#include "library/pprofile.h"
#include "tests/unit/support.h"

#define assert_done(call)                                                                                              \
    ((call) == PPROFILE_OK ? (void)0 : fail_with_error(#call, pprofile_error_message(), __FILE__, __LINE__))
#define assert_refused(call, status, part)                                                                             \
    ((call) == (status) && strstr(pprofile_error_message(), part)                                                      \
         ? (void)0                                                                                                     \
         : fail_with_error(#call, pprofile_error_message(), __FILE__, __LINE__))

#define TEXT(literal) ((pprofile_text){"" literal, sizeof(literal) - 1})
#define STRING(literal) ((pprofile_value){PPROFILE_STRING, {.text = TEXT(literal)}})
#define LIST(type, ...)                                                                                                \
    { (const type[]){__VA_ARGS__}, sizeof((const type[]){__VA_ARGS__}) / sizeof(type) }
#define PATH(...) ((pprofile_path){sizeof((uint32_t[]){__VA_ARGS__}) / sizeof(uint32_t), {__VA_ARGS__}})
#define assert_says(text, expected) assert_text(((pc_str){(text).at, (text).size}), expected)

pprofile_data *keep_data(pprofile_data *data);
pprofile_data *unmarshalled(pc_str bytes, pprofile_encoding encoding, pprofile_revision revision);
pprofile_data *load_data(const char *name);
pc_str marshalled(const pprofile_data *data, pprofile_encoding encoding, pprofile_revision revision);

/* One resource, scope and profile, and one entry in each table, with no field left zero; and three samples, one of each
 * shape. `first_value` of the three is 7, 0 and 1. */
pprofile_data *every_field(void);
int64_t first_value(const pprofile_data *data, pprofile_path sample);

bool always(const pprofile_data *data, pprofile_path row, void *context);
bool is_first(const pprofile_data *data, pprofile_path row, void *context);
int backwards(const pprofile_data *data, pprofile_path a, pprofile_path b, void *context);

/* Each function that writes to `data`, which is like every_field, by number from 0. False past the last. */
bool make_call(int which, pprofile_data *data, pprofile_data *other, pc_str request, pprofile_status *status);
