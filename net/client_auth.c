#include "net/client_auth.h"

static const pc_option options[] = {
    {PC_FIELD(pc_client_auth_config, enabled), .preset = "true", .doc = "Off, the section counts for nothing."},
    {PC_FIELD(pc_client_auth_config, authenticator),
     .doc = "The [extension](connections.md#authenticators) whose credentials go with each request."},
    {0},
};

static pc_status check_options(void *settings, const pc_check *check) {
    const pc_client_auth_config *config = settings;
    return config->authenticator ? PC_OK : pc_check_fail(check, "authenticator", "\"authenticator\" is required");
}

const pc_schema pc_client_auth_schema = {options, sizeof(pc_client_auth_config), .check = check_options};

const char *pc_client_auth_id(const pc_client_auth_config *config) {
    return config->enabled ? config->authenticator : NULL;
}

pc_status pc_client_auth_check(const pc_authenticator *authenticator, pc_error *err) {
    if (!authenticator || authenticator->credentials) return PC_OK;
    return pc_fail(err, PC_INVALID,
                   "auth: this authenticator is configured for servers, and has no credentials to send");
}

pc_status pc_client_auth_header(pc_authenticator *authenticator, pc_header *out, pc_error *err) {
    *out =
        authenticator ? (pc_header){authenticator->header, authenticator->credentials(authenticator)} : (pc_header){0};
    return !authenticator || out->value ? PC_OK : pc_fail(err, PC_RETRY, "the authenticator has no credentials yet");
}
