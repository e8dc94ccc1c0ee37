#include "config/globs.h"

pc_status pc_check_globs(const pc_check *check, const char *key, pc_texts patterns, pc_globs *out) {
    pc_buf globs = {0};
    pc_status status = PC_OK;
    pc_error err;
    for (size_t i = 0; i < patterns.count; i++)
        if (pc_glob_expand(patterns.at[i], &globs, &err) != PC_OK)
            status = pc_check_fail(check, key, "\"%.128s\" %s", patterns.at[i], err.text);
    *out = (pc_globs){pc_arena_copy(&check->reading->arena, pc_buf_str(&globs)), globs.size};
    pc_buf_free(&globs);
    return out->at ? status : pc_reject_nomem(check->reading);
}
