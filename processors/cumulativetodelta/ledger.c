#include "processors/cumulativetodelta/ledger.h"

#include <pthread.h>
#include <search.h>

#include "base/log.h"
#include "base/loop.h"
#include "base/number.h"

enum {
    TREE_NODE_BYTES = 32, /* which tsearch allocates by itself */
    TRIAL_SHARE = 8,      /* newcomers to a full ledger displace others until they have this part of it */
};

typedef struct {
    TAILQ_HEAD(, account) all; /* the one that has been silent longest first */
    size_t bytes;
} shelf;

typedef struct account {
    uint64_t fingerprint; /* first, so that a pointer to one is a key */
    uint64_t heard_ns;
    pc_stream_state stream;
    shelf *shelf;
    TAILQ_ENTRY(account) link;
} account;

struct pc_ledger {
    pc_cargo cargo;
    const char *id;
    pc_duration max_staleness;
    pthread_mutex_t lock;
    void *tree;
    shelf regulars, on_trial; /* the second came when it was full, and have not had a second point */
    uint64_t eras;
    pc_log_limit eviction_log, staleness_log;
};

static atomic_size_t ledger_count;

static size_t share_of_memory(void) {
    return pc_memory_intake_limit() / 4 / ledger_count;
}

static size_t bytes_of(const account *one) {
    return sizeof *one + TREE_NODE_BYTES + pc_stream_bytes(&one->stream);
}

static int compare(const void *left, const void *right) {
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

static account *find(const pc_ledger *ledger, uint64_t fingerprint) {
    account *const *node = tfind(&fingerprint, &ledger->tree, compare);
    return node ? *node : NULL;
}

static size_t bytes_in(const pc_ledger *ledger) {
    return ledger->regulars.bytes + ledger->on_trial.bytes;
}

static void shelve(shelf *on, account *one) {
    one->shelf = on;
    on->bytes += bytes_of(one);
    TAILQ_INSERT_TAIL(&on->all, one, link);
}

static void unshelve(account *one) {
    one->shelf->bytes -= bytes_of(one);
    TAILQ_REMOVE(&one->shelf->all, one, link);
}

static account *add(pc_ledger *ledger, uint64_t fingerprint) {
    account *one = PC_NEW(account);
    if (one) one->fingerprint = fingerprint;
    if (!one || !tsearch(one, &ledger->tree, compare)) {
        pc_free(one);
        return NULL;
    }
    pc_memory_charge(TREE_NODE_BYTES);
    shelve(&ledger->regulars, one);
    return one;
}

static void forget(pc_ledger *ledger, account *one) {
    unshelve(one);
    tdelete(one, &ledger->tree, compare);
    pc_memory_refund(TREE_NODE_BYTES);
    pc_stream_state_free(&one->stream);
    pc_free(one);
}

static void forget_stale(pc_ledger *ledger, shelf *on, uint64_t now_ns) {
    if (!ledger->max_staleness.ns) return;
    for (account *oldest; (oldest = TAILQ_FIRST(&on->all));) {
        if (now_ns - oldest->heard_ns <= ledger->max_staleness.ns) return;
        pc_log_limited(&ledger->staleness_log, PC_LOG_INFO, ledger->id,
                       "Forgetting a stream that has been silent for longer than max_staleness");
        forget(ledger, oldest);
    }
}

/* Streams take turns, so the one that has been silent longest is often the next. If that always went, a few streams too
 * many would leave none with two points in a row. So newcomers mostly displace each other. */
static account *find_dispensable(const pc_ledger *ledger, const account *grown, size_t share) {
    account *regular = TAILQ_FIRST(&ledger->regulars.all), *newcomer = TAILQ_FIRST(&ledger->on_trial.all);
    if (regular == grown) regular = TAILQ_NEXT(regular, link);
    if (newcomer == grown) newcomer = TAILQ_NEXT(newcomer, link);
    return !regular || (newcomer && ledger->on_trial.bytes > share / TRIAL_SHARE) ? newcomer : regular;
}

/* A stream that is too large by itself goes alone, and spares the others. */
static void keep_within_share(pc_ledger *ledger, account *grown) {
    size_t share = share_of_memory();
    if (bytes_in(ledger) <= share) return;
    pc_log_limited(&ledger->eviction_log, PC_LOG_WARN, ledger->id,
                   "Forgetting streams, whose deltas are lost: they need more than the %zu bytes that the memory "
                   "budget has for them",
                   share);
    if (bytes_of(grown) > share)
        forget(ledger, grown);
    else
        while (bytes_in(ledger) > share) forget(ledger, find_dispensable(ledger, grown, share));
}

static void note_sign_of_life(pc_ledger *ledger, account *one, uint64_t now_ns) {
    bool is_crowded = one->shelf == &ledger->on_trial || bytes_in(ledger) > share_of_memory();
    one->heard_ns = now_ns;
    unshelve(one);
    shelve(is_crowded && !one->stream.has_baseline ? &ledger->on_trial : &ledger->regulars, one);
}

/* A late point is no sign of life, so a stream whose clock was set back goes stale, and begins again. */
static pc_status enter(pc_ledger *ledger, pc_point *point, pc_error *err) {
    uint64_t now_ns = uv_hrtime();
    forget_stale(ledger, &ledger->regulars, now_ns);
    forget_stale(ledger, &ledger->on_trial, now_ns);
    account *one = find(ledger, point->stream);
    if (!one && !(one = add(ledger, point->stream))) return pc_fail_nomem(err);
    size_t bytes_before = bytes_of(one);
    pc_status status = pc_stream_enter(&one->stream, point, ++ledger->eras, err);
    one->shelf->bytes += bytes_of(one) - bytes_before;
    if (status != PC_OK || point->fate != PC_POINT_IS_LATE) note_sign_of_life(ledger, one, now_ns);
    keep_within_share(ledger, one);
    return status;
}

pc_status pc_ledger_enter(pc_ledger *ledger, pc_point *point, pc_error *err) {
    pthread_mutex_lock(&ledger->lock);
    pc_status status = enter(ledger, point, err);
    pthread_mutex_unlock(&ledger->lock);
    return status;
}

void pc_ledger_take_back(pc_ledger *ledger, const pc_point *point) {
    pthread_mutex_lock(&ledger->lock);
    account *one = find(ledger, point->stream);
    if (one) pc_stream_take_back(&one->stream, point);
    pthread_mutex_unlock(&ledger->lock);
}

static void destroy(pc_cargo *cargo) {
    pc_ledger *ledger = PC_CONTAINER_OF(cargo, pc_ledger, cargo);
    while (ledger->tree) forget(ledger, *(account **)ledger->tree);
    ledger_count--;
    pc_free(ledger);
}

static pc_ledger *create(void) {
    pc_ledger *ledger = PC_NEW(pc_ledger);
    if (!ledger) return NULL;
    *ledger = (pc_ledger){.cargo.destroy = destroy, .lock = PTHREAD_MUTEX_INITIALIZER};
    TAILQ_INIT(&ledger->regulars.all);
    TAILQ_INIT(&ledger->on_trial.all);
    ledger_count++;
    return ledger;
}

pc_ledger *pc_ledger_open(pc_cargo *legacy, const char *id, pc_duration max_staleness) {
    pc_ledger *ledger = legacy ? PC_CONTAINER_OF(legacy, pc_ledger, cargo) : create();
    if (!ledger) return NULL;
    ledger->id = id;
    ledger->max_staleness = max_staleness;
    account *one;
    TAILQ_FOREACH (one, &ledger->regulars.all, link) one->stream.is_in_doubt = true;
    TAILQ_FOREACH (one, &ledger->on_trial.all, link) one->stream.is_in_doubt = true;
    return ledger;
}

pc_cargo *pc_ledger_leave(pc_ledger *ledger) {
    ledger->id = NULL;
    return &ledger->cargo;
}
