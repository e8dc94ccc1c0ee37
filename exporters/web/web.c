/* Keeps recent requests in memory, and serves views of them. It only watches: whatever it cannot keep is logged, and
 * the request succeeds all the same. */
#include "base/number.h"
#include "exporters/web/entry.h"
#include "exporters/web/routes.h"
#include "pipeline/component.h"

/* What each may take of the budget for requests: one part in so many. */
enum { STORE_SHARE = 8, PROFILES_SHARE = 4, CATALOG_SHARE = 16 };

typedef struct {
    const char *endpoint;
    pc_duration retention;
    uint32_t max_mib;
    pc_texts allowed_hosts;
    pc_http_server_config server;
} web_config;

typedef struct {
    pc_web_store store;
    pc_web_site site;
    pc_http_server *server;
    pc_log_limit reduction_log;
} web_state;

static const pc_option options[] = {
    {PC_FIELD_AS(web_config, endpoint, &pc_listen_option), .preset = "localhost:4319",
     .doc = "Without `auth` or mutual TLS, whoever can reach it can read the profiles."},
    {PC_FIELD(web_config, retention), .preset = "15m", .min = "1s",
     .doc = "How long a request stays after it arrives."},
    {PC_FIELD(web_config, max_mib), .preset = "64", .min = "1",
     .doc = "Beyond this, the oldest go early. Never more than an eighth of the memory budget for requests."},
    {PC_LIST(web_config, allowed_hosts), .doc = "The domain names that it may be [reached by](web.md#settings)."},
    {PC_INLINE(web_config, server, pc_http_server_schema)},
    {0},
};

static pc_status start(pc_stage *stage, pc_error *err) {
    const web_config *config = stage->config;
    web_state *web = stage->state;
    pc_str host = {0};
    pc_endpoint_split(pc_str_of(config->endpoint), &host, &(unsigned){0});
    web->site.checks_host = config->allowed_hosts.count || pc_host_is_loopback(host);
    web->site.allowed_hosts = config->allowed_hosts;
    web->site.catalog = (pc_web_lane){.owner = stage->id, .store = &web->store, .write = pc_web_catalog_write};
    web->site.profiles = (pc_web_lane){.owner = stage->id, .store = &web->store, .write = pc_web_profiles_write};
    PC_TRY(pc_web_store_open(&web->store, stage->loop, pc_duration_ms(config->retention), err));
    pc_web_store_inherit(&web->store, &stage->legacy);
    PC_TRY(pc_web_lane_open(&web->site.catalog, stage->loop, err));
    PC_TRY(pc_web_lane_open(&web->site.profiles, stage->loop, err));
    pc_http_handler handler = pc_web_routes(&web->site);
    PC_TRY(pc_stage_authenticator(stage, config->server.auth.authenticator, &handler.authenticator, err));
    return pc_http_server_start(stage->loop, config->endpoint, &config->server, handler, &web->server, err);
}

/* With the host as it was given, and the port as it was bound. */
static void log_url(const pc_stage *stage, const char *bound) {
    const web_config *config = stage->config;
    const char *endpoint = config->endpoint, *scheme = config->server.tls.enabled ? "https" : "http";
    if (config->server.transport == PC_UNIX) {
        pc_log(PC_LOG_INFO, stage->id, "The live page is on the socket %s", bound);
        return;
    }
    pc_str host = {endpoint, (size_t)(strrchr(endpoint, ':') - endpoint)};
    if (!host.size || pc_str_equal(host, PC_STR("0.0.0.0")) || pc_str_equal(host, PC_STR("[::]")))
        host = PC_STR("localhost");
    pc_log(PC_LOG_INFO, stage->id, "The live page is at %s://%.*s%s/", scheme, (int)host.size, host.at,
           strrchr(bound, ':'));
}

/* The shares are known only now that the receivers have set their part of the budget aside. */
static void ready(pc_stage *stage) {
    const web_config *config = stage->config;
    web_state *web = stage->state;
    size_t intake_bytes = pc_memory_intake_limit(), wanted_bytes = config->max_mib * PC_MIB;
    pc_web_store_limit(&web->store, PC_MIN(wanted_bytes, intake_bytes / STORE_SHARE));
    web->site.catalog.ration_bytes = intake_bytes / CATALOG_SHARE;
    web->site.profiles.ration_bytes = intake_bytes / PROFILES_SHARE;
    if (web->store.max_bytes < wanted_bytes)
        pc_log(PC_LOG_WARN, stage->id, "max_mib is held to %zu bytes, an eighth of the memory budget for requests",
               web->store.max_bytes);
    log_url(stage, pc_http_server_address(web->server));
}

static bool drain(pc_stage *stage) {
    web_state *web = stage->state;
    bool catalog_is_done = pc_web_lane_drain(&web->site.catalog);
    bool profiles_are_done = pc_web_lane_drain(&web->site.profiles);
    bool server_is_done = !web->server || pc_http_server_drain(web->server);
    return catalog_is_done && profiles_are_done && server_is_done;
}

static pc_cargo *bequeath(pc_stage *stage) {
    return pc_web_store_bequeath(&((web_state *)stage->state)->store);
}

static void stop(pc_stage *stage) {
    web_state *web = stage->state;
    pc_http_server_close(&web->server);
    pc_web_lane_close(&web->site.catalog);
    pc_web_lane_close(&web->site.profiles);
    pc_web_store_close(&web->store);
}

/* Goes in place of an entry that could not be made, since a failure of `prepare` would refuse the request. */
typedef struct {
    pc_cargo cargo;
    pc_error why;
} excuse;

static void free_excuse(pc_cargo *cargo) {
    pc_free(cargo);
}

static pc_cargo *make_excuse(const pc_error *why) {
    excuse *made = PC_NEW(excuse);
    if (made) *made = (excuse){{sizeof *made, free_excuse}, *why};
    return made ? &made->cargo : NULL;
}

static pc_status prepare(const pc_stage *stage, pc_parcel *parcel, pc_envelope *out, pc_error *err) {
    web_state *web = stage->state;
    size_t max_bytes = web->store.max_bytes - PC_MIN(web->store.max_bytes, (size_t)PC_WEB_ENTRY_OVERHEAD_BYTES);
    bool is_reduced;
    if (pc_web_entry_make(parcel, max_bytes, &out->payload.bytes, &is_reduced, err) != PC_OK)
        out->cargo = make_excuse(err);
    else if (is_reduced)
        pc_log_limited(&web->reduction_log, PC_LOG_WARN, stage->id,
                       "A request is larger than the whole store, and is kept by stack: without the attributes, links "
                       "and timestamps of its samples");
    return PC_OK;
}

static void consume(pc_stage *stage, const pc_envelope *envelope) {
    web_state *web = stage->state;
    pc_outcome outcome = {.status = PC_FAILED, .error = {"out of memory"}};
    if (envelope->cargo) outcome.error = ((const excuse *)envelope->cargo)->why;
    if (envelope->payload.bytes && pc_web_store_add(&web->store, envelope->payload.bytes, &outcome.error) == PC_OK)
        pc_complete_ok(envelope->completion);
    else
        pc_complete(envelope->completion, &outcome);
}

const pc_component pc_web_exporter = {
    .role = PC_EXPORTER,
    .name = "web",
    .doc = "Keeps recent profiles in memory, and serves them as a [live page](web.md) and as downloads.",
    .schema = {.options = options, .size = sizeof(web_config)},
    .state_size = sizeof(web_state),
    .only_watches = true,
    .start = start,
    .ready = ready,
    .drain = drain,
    .bequeath = bequeath,
    .stop = stop,
    .prepare = prepare,
    .consume = consume,
};
