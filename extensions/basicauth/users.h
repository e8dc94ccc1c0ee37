/* extensions/basicauth/users.h: the entries of htpasswd files, by name.
 * Ownership: a zeroed pc_users is empty. A pointer to a user dies with the next addition. Threads: one at a time. */
#pragma once

#include "base/arena.h"
#include "base/hash.h"
#include "base/status.h"
#include "base/table.h"
#include "net/secret.h"

typedef struct {
    const char *name, *stored;
    bool is_known;
    pc_fingerprint known; /* of the password that last proved right */
} pc_user;

typedef struct {
    pc_arena arena;
    PC_TABLE(pc_user) all;
    pc_index by_name;
} pc_users;

/* A later entry replaces an earlier one. Lines that are no entries are skipped, with a warning from the stage `id`. */
pc_status pc_users_add(pc_users *users, pc_str lines, const char *id, const char *origin, pc_error *err);

pc_user *pc_users_find(pc_users *users, pc_str name);    /* NULL if there is none */
void pc_users_inherit(pc_users *users, pc_users *older); /* those whose entry is the same stay known */
void pc_users_free(pc_users *users);
