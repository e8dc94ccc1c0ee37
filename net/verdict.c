#include "net/verdict.h"

#include "base/loop.h"
#include "base/table.h"

static const pc_option http_options[] = {
    {PC_LIST(pc_server_auth_config, request_params), .doc = "Query parameters that stand in for headers of that name."},
    {PC_FIELD(pc_server_auth_config, authenticator), .doc = "The id of the extension that decides who may come in."},
    {PC_FIELD_AS(pc_server_auth_config, enabled, &pc_guard_option), .preset = "true"},
    {0},
};

static pc_status check_options(void *settings, const pc_check *check) {
    const pc_server_auth_config *config = settings;
    return config->authenticator ? PC_OK : pc_check_fail(check, NULL, "\"authenticator\" is required");
}

const pc_schema pc_http_auth_schema = {.options = http_options, .check = check_options};
const pc_schema pc_grpc_auth_schema = {.options = http_options + 1, .check = check_options}; /* it has no query */

pc_status pc_verdict_check_source(const char *id, const pc_authenticator *found, pc_error *err) {
    if (!id || (found && found->check)) return PC_OK;
    return pc_fail(err, PC_INVALID, "the authenticator \"%s\" is not set up to check requests", id);
}

static void add_with_nul(pc_buf *out, const char *text) {
    pc_buf_add(out, pc_str_of(text));
    pc_buf_add_char(out, '\0');
}

static void on_decided(pc_auth_check *check, pc_status status, const pc_error *why, pc_headers attributes) {
    pc_verdict *verdict = PC_CONTAINER_OF(check, pc_verdict, check);
    PC_EACH (attribute, attributes) {
        add_with_nul(&verdict->attributes, attribute->name);
        add_with_nul(&verdict->attributes, attribute->value);
    }
    if (status == PC_OK) {
        verdict->status = pc_buf_status(&verdict->attributes, &verdict->why);
    } else {
        verdict->status = status == PC_RETRY || status == PC_NOMEM ? status : PC_DENIED;
        verdict->why = *why;
    }
    verdict->is_in = true;
    if (verdict->come_late) verdict->come_late(verdict);
}

bool pc_verdict_ask(pc_verdict *verdict, pc_authenticator *authenticator, pc_str credentials,
                    void (*come_late)(pc_verdict *verdict)) {
    *verdict = (pc_verdict){.status = PC_DENIED, .check = {credentials, on_decided}};
    authenticator->check(authenticator, &verdict->check);
    verdict->come_late = come_late;
    return verdict->is_in;
}

void pc_verdict_each_attribute(const pc_verdict *verdict, pc_header_fn *visit, void *context) {
    for (pc_str rest = pc_buf_str(&verdict->attributes); rest.size;) {
        pc_str name = pc_str_cut(&rest, '\0');
        visit(context, name, pc_str_cut(&rest, '\0'));
    }
}

void pc_verdict_free(pc_verdict *verdict) {
    pc_buf_free(&verdict->attributes);
}
