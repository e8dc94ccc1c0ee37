#include "extensions/basicauth/doorman.h"

#include <sys/resource.h>
#include <unistd.h>

#include "base/digits.h"
#include "base/memory.h"
#include "extensions/basicauth/password.h"

#define SCHEME PC_STR("Basic ")

enum { MOST_TRIALS = 32, MOST_TRIALS_A_USER = 4, MOST_REQUESTS_A_TRIAL = 1024, HASHER_NICENESS = 10 };

typedef pc_auth_check *waiter;

/* A name and a password, and the requests that wait to hear whether they are right. */
typedef struct pc_trial {
    pc_job job;
    LIST_ENTRY(pc_trial) link;
    pc_doorman *doorman;
    pc_arena arena;
    const char *name, *raw, *stored;
    pc_str password;
    pc_fingerprint fingerprint;
    bool is_right;
    PC_TABLE(waiter) waiting;
} trial;

static void free_trial(trial *t) {
    if (!t) return;
    PC_TABLE_RELEASE(&t->waiting);
    pc_arena_free(&t->arena);
    pc_free(t);
}

static pc_status read_credentials(trial *t, pc_str header, pc_error *err) {
    if (!header.size) return pc_fail(err, PC_INVALID, "no basic auth provided");
    if (header.size < SCHEME.size || !pc_str_equal_any_case((pc_str){header.at, SCHEME.size}, SCHEME))
        return pc_fail(err, PC_INVALID, "invalid authorization scheme prefix");
    pc_str raw = pc_str_after(header, SCHEME.size);
    char *pair = PC_ARENA_NEW(&t->arena, char, raw.size + 1);
    t->raw = pc_arena_copy(&t->arena, raw);
    if (!pair || !t->raw) return pc_fail_nomem(err);

    pc_base64 decoded = pc_base64_decode(raw, (uint8_t *)pair);
    char *colon = strchr(pair, ':');
    if (!decoded.is_valid || !decoded.is_standard || !colon)
        return pc_fail(err, PC_INVALID, "invalid authorization format");
    if (!pc_fingerprint_take((pc_str){pair, decoded.size}, &t->fingerprint)) return pc_fail_nomem(err);
    *colon = '\0';
    t->name = pair;
    t->password = (pc_str){colon + 1, decoded.size - (size_t)(colon + 1 - pair)};
    return PC_OK;
}

static void announce(const trial *t, pc_auth_check *check) {
    static const pc_error wrong = {"invalid credentials"}, none = {""};
    pc_header attributes[] = {{"username", t->name}, {"raw", t->raw}};
    if (t->is_right)
        check->decided(check, PC_OK, &none, (pc_headers){attributes, PC_COUNT(attributes)});
    else
        check->decided(check, PC_INVALID, &wrong, (pc_headers){0});
}

static void hash_password(pc_job *job) {
    trial *t = PC_CONTAINER_OF(job, trial, job);
    setpriority(PRIO_PROCESS, (id_t)gettid(), HASHER_NICENESS); /* on Linux, of this thread alone */
    t->is_right = pc_password_matches(t->stored, t->password);
}

/* The file may have changed meanwhile, and the verdict be one on an entry that is gone. */
static void on_hashed(pc_job *job) {
    static const pc_error outdated = {"the user's entry has just changed"};
    trial *t = PC_CONTAINER_OF(job, trial, job);
    LIST_REMOVE(t, link);
    pc_user *user = pc_users_find(&t->doorman->users, pc_str_of(t->name));
    bool is_current = user && strcmp(user->stored, t->stored) == 0;
    if (is_current && t->is_right) {
        user->is_known = true;
        user->known = t->fingerprint;
    }
    PC_EACH (check, t->waiting) {
        if (is_current)
            announce(t, *check);
        else
            (*check)->decided(*check, PC_RETRY, &outdated, (pc_headers){0});
    }
    free_trial(t);
}

static pc_status fail_busy(pc_error *err) {
    return pc_fail(err, PC_RETRY, "too many passwords are waiting to be checked");
}

/* Has `check` wait for a trial of the same credentials, or else takes over `*own` and starts it. */
static pc_status line_up(pc_doorman *doorman, trial **own, const pc_user *user, pc_auth_check *check, pc_error *err) {
    trial *t = *own, *other;
    unsigned all = 0, of_user = 0;
    LIST_FOREACH (other, &doorman->trials, link) {
        all++;
        of_user += strcmp(other->name, t->name) == 0;
        if (!pc_fingerprint_equal(&other->fingerprint, &t->fingerprint)) continue;
        if (other->waiting.count == MOST_REQUESTS_A_TRIAL) return fail_busy(err);
        return PC_TABLE_PUSH(&other->waiting, check) ? PC_OK : pc_fail_nomem(err);
    }
    if (all == MOST_TRIALS || of_user == MOST_TRIALS_A_USER) return fail_busy(err);
    t->stored = pc_arena_copy(&t->arena, pc_str_of(user->stored));
    if (!t->stored || !PC_TABLE_PUSH(&t->waiting, check)) return pc_fail_nomem(err);
    t->doorman = doorman;
    t->job = (pc_job){.work = hash_password, .done = on_hashed};
    LIST_INSERT_HEAD(&doorman->trials, t, link);
    pc_pool_submit(doorman->hasher, &t->job);
    *own = NULL;
    return PC_OK;
}

/* On success, the check is decided or waits. */
static pc_status hear(pc_doorman *doorman, trial **own, pc_auth_check *check, pc_error *err) {
    trial *t = *own;
    if (!t) return pc_fail_nomem(err);
    PC_TRY(read_credentials(t, check->credentials, err));
    const pc_user *user = pc_users_find(&doorman->users, pc_str_of(t->name));
    if (user && user->is_known && pc_fingerprint_equal(&user->known, &t->fingerprint))
        t->is_right = true;
    else if (user && pc_password_is_slow(user->stored))
        return line_up(doorman, own, user, check, err);
    else
        t->is_right = user && pc_password_matches(user->stored, t->password);
    announce(t, check);
    return PC_OK;
}

void pc_doorman_check(pc_doorman *doorman, pc_auth_check *check) {
    trial *t = PC_NEW(trial);
    pc_error err;
    pc_status status = hear(doorman, &t, check, &err);
    free_trial(t);
    if (status != PC_OK) check->decided(check, status, &err, (pc_headers){0});
}

pc_status pc_doorman_start(pc_doorman *doorman, uv_loop_t *loop, pc_error *err) {
    return pc_pool_start(loop, "passwords", 1, &doorman->hasher, err);
}

bool pc_doorman_is_idle(const pc_doorman *doorman) {
    return LIST_EMPTY(&doorman->trials);
}

void pc_doorman_stop(pc_doorman *doorman) {
    pc_pool_close(&doorman->hasher);
    pc_users_free(&doorman->users);
}
