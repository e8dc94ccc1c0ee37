#include "net/cors.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/number.h"
#include "base/table.h"

static const pc_option options[] = {
    {PC_FIELD(pc_cors_config, enabled), .preset = "true"},
    {PC_LIST(pc_cors_config, allowed_origins), .doc = "`*` stands for any text. Without an origin, CORS is off."},
    {PC_LIST(pc_cors_config, allowed_headers),
     .doc = "What pages may send, in place of `Accept`, `Content-Type` and `X-Requested-With`; `*` is all."},
    {PC_LIST(pc_cors_config, exposed_headers), .doc = "What pages may read of a reply, beyond the usual."},
    {PC_FIELD(pc_cors_config, max_age), .preset = "0", .min = "-1",
     .doc = "Seconds that a browser may remember a preflight; 0 leaves that to it, and -1 forbids it."},
    {0},
};

static pc_status join_exposed(pc_cors_config *config, const pc_check *check) {
    PC_EACH (name, config->exposed_headers)
        if (!pc_is_header_name(pc_str_of(*name)))
            return pc_check_fail(check, "exposed_headers", "holds what is not a valid header name");
    pc_buf joined = {0};
    PC_EACH (name, config->exposed_headers) pc_buf_printf(&joined, "%s%s", joined.size ? ", " : "", *name);
    config->exposed_text = joined.failed ? NULL : pc_arena_copy(&check->reading->arena, pc_buf_str(&joined));
    pc_buf_free(&joined);
    return config->exposed_text ? PC_OK : pc_reject_nomem(check->reading);
}

static pc_status check_options(void *settings, const pc_check *check) {
    pc_cors_config *config = settings;
    if (!config->allowed_origins.count && config->allowed_headers.count)
        pc_warn(check->reading, check->node, "has no effect without allowed_origins");
    if (config->exposed_headers.count) PC_TRY(join_exposed(config, check));
    if (!config->max_age) return PC_OK;
    char seconds[24];
    snprintf(seconds, sizeof seconds, "%" PRId64, PC_MAX(config->max_age, 0));
    config->max_age_text = pc_arena_copy(&check->reading->arena, pc_str_of(seconds));
    return config->max_age_text ? PC_OK : pc_reject_nomem(check->reading);
}

const pc_schema pc_cors_schema = {options, sizeof(pc_cors_config), check_options, "cors"};

static bool lists(pc_texts list, pc_str wanted) {
    for (size_t i = 0; i < list.count; i++)
        if (pc_str_equal_any_case(pc_str_of(list.at[i]), wanted)) return true;
    return false;
}

/* The value of Access-Control-Allow-Origin, or NULL. */
static const char *allowed_origin(const pc_cors_config *config, const char *origin) {
    if (!*origin) return NULL;
    if (lists(config->allowed_origins, PC_STR("*"))) return "*";
    PC_EACH (pattern, config->allowed_origins)
        if (pc_str_fits_wildcard(pc_str_of(origin), pc_str_of(*pattern))) return origin;
    return NULL;
}

static bool allows_method(const char *method) {
    return !strcmp(method, "GET") || !strcmp(method, "HEAD") || !strcmp(method, "POST") || !strcmp(method, "OPTIONS");
}

static bool allows_headers(const pc_cors_config *config, pc_str names) {
    const char *usual[] = {"Accept", "Content-Type", "X-Requested-With"};
    pc_texts allowed = config->allowed_headers.count ? config->allowed_headers : (pc_texts){usual, PC_COUNT(usual)};
    if (lists(allowed, PC_STR("*"))) return true;
    while (names.size) {
        pc_str name = pc_str_trim(pc_str_cut(&names, ','));
        if (name.size && !lists(allowed, name)) return false;
    }
    return true;
}

bool pc_cors_is_preflight(const pc_cors_config *config, const pc_cors_request *request) {
    return config->allowed_origins.count && strcmp(request->method, "OPTIONS") == 0 && *request->asked_method;
}

static pc_cors_headers answer_preflight(const pc_cors_config *config, const pc_cors_request *request) {
    const pc_header vary = {"Vary", "Origin, Access-Control-Request-Method, Access-Control-Request-Headers"};
    const char *origin = allowed_origin(config, request->origin);
    if (!origin || !allows_method(request->asked_method) || !allows_headers(config, pc_str_of(request->asked_headers)))
        return (pc_cors_headers){{vary}};
    return (pc_cors_headers){{vary,
                              {"Access-Control-Allow-Origin", origin},
                              {"Access-Control-Allow-Credentials", "true"},
                              {"Access-Control-Allow-Methods", request->asked_method},
                              {"Access-Control-Allow-Headers", *request->asked_headers ? request->asked_headers : NULL},
                              {"Access-Control-Max-Age", config->max_age_text}}};
}

pc_cors_headers pc_cors_answer(const pc_cors_config *config, const pc_cors_request *request) {
    if (!config->allowed_origins.count) return (pc_cors_headers){0};
    if (pc_cors_is_preflight(config, request)) return answer_preflight(config, request);
    const pc_header vary = {"Vary", "Origin"};
    const char *origin = allowed_origin(config, request->origin);
    if (!origin || !allows_method(request->method)) return (pc_cors_headers){{vary}};
    return (pc_cors_headers){{vary,
                              {"Access-Control-Allow-Origin", origin},
                              {"Access-Control-Allow-Credentials", "true"},
                              {"Access-Control-Expose-Headers", config->exposed_text}}};
}
