#include "extensions/basicauth/users.h"

#include "base/log.h"
#include "extensions/basicauth/password.h"

pc_user *pc_users_find(pc_users *users, pc_str name) {
    pc_probe probe = pc_index_probe(&users->by_name, pc_hash(0, name.at, name.size));
    while (pc_probe_next(&probe))
        if (pc_str_equal(pc_str_of(users->all.at[probe.row].name), name)) return &users->all.writable[probe.row];
    return NULL;
}

static pc_status add_entry(pc_users *users, pc_str line, pc_error *err) {
    if (memchr(line.at, '\0', line.size)) return pc_fail(err, PC_INVALID, "it holds a NUL");
    pc_str name = pc_str_cut(&line, ':');
    pc_user user = {.name = pc_arena_copy(&users->arena, name), .stored = pc_arena_copy(&users->arena, line)};
    if (!user.name || !user.stored) return pc_fail_nomem(err);
    if (!line.size) return pc_fail(err, PC_INVALID, "expected user:password");
    if (!pc_password_is_well_formed(user.stored))
        return pc_fail(err, PC_INVALID, "its hash is malformed, or of an unknown kind");

    pc_user *earlier = pc_users_find(users, name);
    if (earlier) *earlier = user;
    bool is_listed = earlier || (PC_TABLE_PUSH(&users->all, user) &&
                                 pc_index_add(&users->by_name, pc_hash(0, name.at, name.size), users->all.count - 1));
    return is_listed ? PC_OK : pc_fail_nomem(err);
}

pc_status pc_users_add(pc_users *users, pc_str lines, const char *id, const char *origin, pc_error *err) {
    pc_log_limit limit = {0};
    for (size_t number = 1; lines.size; number++) {
        pc_str line = pc_str_trim(pc_str_cut(&lines, '\n'));
        pc_status status = !line.size || line.at[0] == '#' ? PC_OK : add_entry(users, line, err);
        if (status == PC_NOMEM) return status;
        if (status != PC_OK)
            pc_log_limited(&limit, PC_LOG_WARN, id, "Skipping line %zu of %s: %s", number, origin, err->text);
    }
    return PC_OK;
}

void pc_users_inherit(pc_users *users, pc_users *older) {
    PC_EACH (old, older->all) {
        pc_user *user = pc_users_find(users, pc_str_of(old->name));
        if (!user || strcmp(user->stored, old->stored) != 0) continue;
        user->is_known = old->is_known;
        user->known = old->known;
    }
}

void pc_users_free(pc_users *users) {
    pc_index_free(&users->by_name);
    PC_TABLE_RELEASE(&users->all);
    pc_arena_free(&users->arena);
    *users = (pc_users){0};
}
