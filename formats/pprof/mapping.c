#include "formats/pprof/mapping.h"

#include "base/number.h"
#include "pprofile/keys.h"

const char *const pc_pprof_flag_keys[4] = {PC_KEY_HAS_FUNCTIONS, PC_KEY_HAS_FILENAMES, PC_KEY_HAS_LINE_NUMBERS,
                                           PC_KEY_HAS_INLINE_FRAMES};

pc_str pc_pprof_build_id(const pc_batch *batch, const pc_mapping *mapping) {
    static const char *const keys[] = {PC_KEY_BUILD_ID, PC_KEY_GO_BUILD_ID, PC_KEY_HASH_BUILD_ID};
    pc_str id = {0};
    for (size_t i = 0; i < PC_COUNT(keys) && id.size == 0; i++)
        id = pc_attributes_text(batch, mapping->attributes, keys[i]);
    return id;
}

bool pc_pprof_may_be_program(pc_str filename) {
    enum { TELLING_BYTES = 48 }; /* at the end of a path, which may be of any length */
    static const char *const others[] = {"*.so", "*.so.*", "*.dll", "*.dylib", "*vmlinux*"};
    pc_str end = pc_str_after(filename, filename.size - PC_MIN(filename.size, (size_t)TELLING_BYTES));
    for (size_t i = 0; i < PC_COUNT(others); i++)
        if (pc_str_fits_wildcard(end, pc_str_of(others[i]))) return false;
    return filename.size && filename.at[0] != '[';
}
