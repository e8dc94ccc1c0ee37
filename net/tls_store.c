#include "net/tls_store.h"

#include "base/log.h"
#include "base/memory.h"
#include "base/number.h"
#include "net/tls_pem.h"

enum { SHORTEST_INTERVAL_MS = 50, CLIENT_CA_INTERVAL_MS = 500 };

typedef struct {
    pc_buf certificates, key;
} contents;

/* The identity and the authorities are renewed apart, so that a bad file of one does not hold back the other. */
typedef struct {
    pc_tls_store *store;
    pc_pem_source certificates, key; /* only the identity has a key */
    bool adds_system;
    uint64_t interval_ms;
    pc_timer *timer;
    contents in_use;
    pc_error last_warning;
    uv_work_t work; /* which reads the above, and owns the rest, while it runs */
    contents fresh;
    pc_status status;
    pc_error failure;
} part;

struct pc_tls_store {
    uv_loop_t *loop;
    pc_tls_user user;
    pc_arena texts; /* a read may outlast the config */
    part identity, authorities;
    unsigned reads_under_way;
    bool is_closed;
};

static void free_contents(contents *c) {
    pc_buf_free(&c->certificates);
    pc_buf_free(&c->key);
}

static void free_if_done(pc_tls_store *store) {
    if (!store->is_closed || store->reads_under_way) return;
    free_contents(&store->identity.in_use);
    free_contents(&store->authorities.in_use);
    pc_arena_free(&store->texts);
    pc_free(store);
}

static bool has_changed(const part *p) {
    return !pc_str_equal(pc_buf_str(&p->fresh.certificates), pc_buf_str(&p->in_use.certificates));
}

/* Into `fresh`. Checking takes far longer than reading, so it is only for what has changed. */
static pc_status load(part *p, pc_error *err) {
    pc_buf *certificates = &p->fresh.certificates, *key = &p->fresh.key;
    PC_TRY(pc_pem_read(p->certificates, certificates, err));
    PC_TRY(pc_pem_read(p->key, key, err));
    size_t own_bytes = certificates->size;
    if (p->adds_system) PC_TRY(pc_pem_add_system_authorities(certificates, err));
    if (!has_changed(p)) return PC_OK;
    pc_str own = {certificates->at, own_bytes};
    return key->size ? pc_pem_check_identity(p->certificates, own, pc_buf_str(key), err)
                     : pc_pem_check_authorities(p->certificates, own, err);
}

static void swap_contents(part *p) {
    contents old = p->in_use;
    p->in_use = p->fresh;
    p->fresh = old;
}

static pc_status adopt_if_changed(part *p, pc_error *err) {
    if (!has_changed(p)) return PC_OK;
    swap_contents(p);
    pc_tls_user user = p->store->user;
    pc_tls_material material = pc_tls_store_material(p->store);
    pc_status status = user.adopt ? user.adopt(user.context, &material, err) : PC_OK;
    if (status == PC_OK)
        pc_log(PC_LOG_INFO, NULL, "TLS: reloaded %s", p->certificates.path);
    else
        swap_contents(p);
    return status;
}

static void conclude(part *p) {
    if (p->status == PC_OK) p->status = adopt_if_changed(p, &p->failure);
    if (p->status == PC_OK)
        p->failure.text[0] = '\0';
    else if (strcmp(p->failure.text, p->last_warning.text) != 0)
        pc_log(PC_LOG_WARN, NULL, "TLS: keeping the old certificates: %s", p->failure.text);
    p->last_warning = p->failure;
    pc_timer_start(p->timer, p->interval_ms);
}

static void read_files(uv_work_t *work) {
    part *p = PC_CONTAINER_OF(work, part, work);
    p->status = load(p, &p->failure);
}

static void on_read(uv_work_t *work, int cancelled) {
    (void)cancelled;
    part *p = PC_CONTAINER_OF(work, part, work);
    if (!p->store->is_closed) conclude(p);
    free_contents(&p->fresh);
    p->store->reads_under_way--;
    free_if_done(p->store);
}

static void on_due(void *context) {
    part *p = context;
    p->store->reads_under_way++;
    uv_queue_work(p->store->loop, &p->work, read_files, on_read);
}

static bool keep_text(pc_tls_store *store, const char **text) {
    return !*text || (*text = pc_arena_copy(&store->texts, pc_str_of(*text)));
}

/* An inline certificate cannot change, and neither then can its key. */
static pc_status start_part(pc_tls_store *store, part *p, pc_error *err) {
    p->store = store;
    pc_status status = load(p, err);
    swap_contents(p);
    PC_TRY(status);
    if (!p->interval_ms || !p->certificates.path) return PC_OK;
    bool is_kept =
        keep_text(store, &p->certificates.path) && keep_text(store, &p->key.path) && keep_text(store, &p->key.text);
    p->timer = is_kept ? pc_timer_create(store->loop, on_due, p) : NULL;
    if (!p->timer) return pc_fail_nomem(err);
    p->interval_ms = PC_MAX(p->interval_ms, SHORTEST_INTERVAL_MS);
    pc_timer_start(p->timer, p->interval_ms);
    return PC_OK;
}

static pc_status open_store(uv_loop_t *loop, const pc_tls_config *config, const part *authorities, pc_tls_user user,
                            pc_tls_store **out, pc_error *err) {
    pc_tls_store *store = *out = PC_NEW(pc_tls_store);
    if (!store) return pc_fail_nomem(err);
    *store = (pc_tls_store){.loop = loop, .user = user, .authorities = *authorities};
    store->identity = (part){.certificates = {config->cert_file, config->cert_pem},
                             .key = {config->key_file, config->key_pem},
                             .interval_ms = pc_duration_ms(config->reload_interval)};
    PC_TRY(start_part(store, &store->authorities, err));
    return start_part(store, &store->identity, err);
}

/* With no authorities, gRPC and libcurl find the system's by themselves; but unlike Go, not through SSL_CERT_FILE. */
pc_status pc_tls_store_for_client(uv_loop_t *loop, const pc_tls_client_config *config, bool is_used, pc_tls_user user,
                                  pc_tls_store **out, pc_error *err) {
    const pc_tls_config *c = &config->shared;
    bool wants_system = c->ca_file || c->ca_pem ? c->include_system_ca_certs_pool : pc_pem_named_authorities() != NULL;
    part authorities = {.certificates = {c->ca_file, c->ca_pem},
                        .adds_system = is_used && wants_system,
                        .interval_ms = pc_duration_ms(c->reload_interval)};
    return open_store(loop, c, &authorities, user, out, err);
}

pc_status pc_tls_store_for_server(uv_loop_t *loop, const pc_tls_server_config *config, pc_tls_user user,
                                  pc_tls_store **out, pc_error *err) {
    part authorities = {.certificates.path = config->client_ca_file,
                        .adds_system = config->client_ca_file && config->shared.include_system_ca_certs_pool,
                        .interval_ms = config->client_ca_file_reload ? CLIENT_CA_INTERVAL_MS : 0};
    return open_store(loop, &config->shared, &authorities, user, out, err);
}

static pc_str lend(const pc_buf *pem) {
    return pem->size ? pc_buf_str(pem) : (pc_str){0};
}

pc_tls_material pc_tls_store_material(const pc_tls_store *store) {
    const contents *identity = &store->identity.in_use;
    return (pc_tls_material){lend(&store->authorities.in_use.certificates), lend(&identity->certificates),
                             lend(&identity->key)};
}

void pc_tls_store_close(pc_tls_store **closing) {
    pc_tls_store *store = *closing;
    *closing = NULL;
    if (!store) return;
    pc_timer_close(&store->identity.timer);
    pc_timer_close(&store->authorities.timer);
    store->is_closed = true;
    free_if_done(store);
}
