/* From an endpoint to the URLs that are scraped, and to what each says of its profiles. */
#include <inttypes.h>

#include "base/clock.h"
#include "base/digits.h"
#include "base/version.h"
#include "net/url.h"
#include "pprofile/keys.h"
#include "receivers/pprof/config.h"

#define GO_PATH "/debug/pprof"
#define COLLECTOR_SCOPE                                                                                                \
    "github.com/open-telemetry/opentelemetry-collector-contrib/receiver/pprofreceiver/httpclientscraper"

enum { GO_CPU_WINDOW_S = 30, LONGEST_WINDOW_S = 86400 };

typedef struct {
    const char *host, *port;
    pc_str path, query; /* the first without a slash at its end */
} place;

static pc_status locate(const pc_check *check, const char *endpoint, place *out) {
    if (!endpoint) return pc_check_fail(check, "endpoint", "is empty");
    pc_arena *arena = &check->reading->arena;
    CURLU *url;
    pc_error err;
    if (pc_url_parse(NULL, endpoint, arena, &url, &err) != PC_OK) return pc_reject_nomem(check->reading);
    pc_str rest = pc_str_of(endpoint), query = pc_str_cut(&rest, '#');
    pc_str_cut(&query, '?');
    *out = (place){.host = pc_url_part(url, CURLUPART_HOST, 0, arena),
                   .port = pc_url_part(url, CURLUPART_PORT, CURLU_DEFAULT_PORT, arena),
                   .path = pc_str_of(pc_url_part(url, CURLUPART_PATH, 0, arena)),
                   .query = query};
    if (!out->host || !out->port || !out->path.at) return pc_reject_nomem(check->reading);
    while (out->path.size && out->path.at[out->path.size - 1] == '/') out->path.size--;
    return PC_OK;
}

/* Frees the buffer. NULL when memory runs out. */
static const char *keep(const pc_check *check, pc_buf *text) {
    const char *kept = text->failed ? NULL : pc_arena_copy(&check->reading->arena, pc_buf_str(text));
    pc_buf_free(text);
    return kept;
}

static const char *name_of(const pc_check *check, const place *at) {
    pc_buf name = {0};
    pc_buf_printf(&name, "%s:%s%.*s", at->host, at->port, (int)at->path.size, at->path.at);
    return keep(check, &name);
}

/* remote. */

static uint64_t seconds_in(pc_str query) {
    while (query.size) {
        pc_str value = pc_str_cut(&query, '&');
        uint64_t seconds;
        if (pc_str_equal(pc_str_cut(&value, '='), PC_STR("seconds")) && pc_leading_digits(value, &seconds))
            return PC_MIN(seconds, LONGEST_WINDOW_S);
    }
    return 0;
}

/* With `seconds` Go answers with a difference, as godeltaprof always does at `delta_heap` and the like. */
pc_status pc_plan_remote(void *settings, const pc_check *check) {
    pc_pprof_target *remote = settings;
    place at;
    PC_TRY(locate(check, remote->endpoint, &at));
    pc_str page = {0};
    for (pc_str rest = at.path; rest.size;) page = pc_str_cut(&rest, '/');
    pc_str profile = pc_str_without_prefix(page, PC_STR("delta_"));
    uint64_t seconds = seconds_in(at.query);
    if (seconds == 0 && pc_str_equal(page, PC_STR("profile"))) seconds = GO_CPU_WINDOW_S;
    pc_scrape_plan *plan = &remote->plans.at[remote->plans.count++];
    *plan = (pc_scrape_plan){.name = name_of(check, &at),
                             .window_ms = 1000 * seconds,
                             .stamp = {.scope_name = PC_STR(COLLECTOR_SCOPE),
                                       .scope_version = PC_STR(PC_VERSION),
                                       .profile_name = pc_contention_name(profile),
                                       .is_delta = seconds || profile.size < page.size}};
    return plan->name ? PC_OK : pc_reject_nomem(check->reading);
}

/* targets. */

static pc_status plan_resource(const pc_check *check, const pc_value *configured, const place *at, pc_pairs *out) {
    if (configured && configured->type != PC_VALUE_MAP)
        return pc_check_fail(check, "resource_attributes", "expected a map of keys to values");
    *out = configured ? configured->items : (pc_pairs){0};
    if (pc_pairs_find(*out, PC_STR(PC_KEY_SERVICE_INSTANCE))) return PC_OK;
    pc_pair *pairs = PC_ARENA_NEW(&check->reading->arena, pc_pair, out->count + 1);
    const char *instance = name_of(check, at);
    if (!pairs || !instance) return pc_reject_nomem(check->reading);
    for (uint32_t i = 0; i < out->count; i++) pairs[i] = out->at[i];
    pairs[out->count++] = (pc_pair){PC_STR(PC_KEY_SERVICE_INSTANCE), pc_string_value(pc_str_of(instance))};
    out->at = pairs;
    return PC_OK;
}

static uint64_t cpu_seconds(const pc_pprof_target *target) {
    pc_duration window = target->cpu_duration.ns ? target->cpu_duration : target->schedule.collection_interval;
    return PC_MAX(PC_MIN(window.ns / PC_NS_PER_SECOND, LONGEST_WINDOW_S), 1);
}

static pc_status plan_profile(pc_pprof_target *target, const pc_check *check, const place *at, pc_go_profile profile,
                              pc_pairs resource) {
    const char *page = profile == PC_GO_CPU ? "profile" : pc_go_profile_names[profile];
    uint64_t seconds = profile == PC_GO_CPU ? cpu_seconds(target) : 0;
    pc_buf url = {0}, name = {0};
    pc_buf_printf(&url, "%.*s" GO_PATH "/%s", (int)at->path.size, at->path.at, page);
    pc_buf_printf(&name, "%s:%s%s", at->host, at->port, pc_buf_c_str(&url));
    if (seconds) pc_buf_printf(&url, "?seconds=%" PRIu64, seconds);
    if (at->query.size) pc_buf_printf(&url, "%c%.*s", seconds ? '&' : '?', (int)at->query.size, at->query.at);
    pc_scrape_plan *plan = &target->plans.at[target->plans.count++];
    *plan = (pc_scrape_plan){
        .url = keep(check, &url),
        .name = keep(check, &name),
        .window_ms = 1000 * seconds,
        .stamp = {.resource = resource, .profile_name = pc_contention_name(pc_str_of(page)), .is_delta = seconds > 0}};
    return plan->url && plan->name ? PC_OK : pc_reject_nomem(check->reading);
}

pc_status pc_plan_target(void *settings, const pc_check *check) {
    pc_pprof_target *target = settings;
    if (target->profiles.count == 0) return pc_check_fail(check, "profiles", "needs at least one entry");
    if (target->cpu_duration.ns > target->schedule.collection_interval.ns)
        return pc_check_fail(check, "cpu_duration", "is longer than collection_interval");
    place at;
    PC_TRY(locate(check, target->endpoint, &at));
    const char *go_path = memmem(at.path.at, at.path.size, GO_PATH, strlen(GO_PATH));
    if (go_path && go_path + strlen(GO_PATH) != at.path.at + at.path.size)
        return pc_check_fail(check, "endpoint", "names one profile; end it before " GO_PATH ", or use remote");
    if (go_path) at.path.size -= strlen(GO_PATH);
    pc_pairs resource;
    PC_TRY(plan_resource(check, target->resource_attributes, &at, &resource));
    bool is_planned[PC_GO_PROFILE_COUNT] = {0};
    PC_EACH (profile, target->profiles) {
        if (is_planned[*profile])
            return pc_check_fail(check, "profiles", "has %s twice", pc_go_profile_names[*profile]);
        is_planned[*profile] = true;
        PC_TRY(plan_profile(target, check, &at, *profile, resource));
    }
    return PC_OK;
}
