#include "net/kafka_options.h"

#include <ctype.h>

const char *const pc_sasl_mechanism_names[] = {"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", NULL};

bool pc_is_kafka_topic(pc_str name) {
    for (size_t i = 0; i < name.size; i++)
        if (!isalnum((unsigned char)name.at[i]) && !(name.at[i] && strchr("._-", name.at[i]))) return false;
    return name.size > 0 && name.size <= PC_KAFKA_LONGEST_TOPIC;
}

static pc_status read_mechanism(pc_reading *reading, const pc_option *option, pc_node *node, void *field) {
    if (strstr(node->text, "OAUTHBEARER"))
        return pc_reject(reading, node, "not supported: %s needs a source of tokens; use PLAIN or SCRAM", node->text);
    return pc_choice_option.read(reading, option, node, field);
}

static const pc_option_type mechanism_option = {"name", read_mechanism};

static pc_status check_credentials(void *settings, const pc_check *check) {
    const pc_sasl_config *sasl = settings;
    if (!sasl->username) return pc_check_fail(check, "username", "a username is required");
    return sasl->password ? PC_OK : pc_check_fail(check, "password", "a password is required");
}

static const pc_option credentials_options[] = {
    {PC_FIELD(pc_sasl_config, username), .doc = "Required."},
    {PC_FIELD(pc_sasl_config, password), .secret = true, .doc = "Required."},
    {0},
};

static const pc_schema credentials_schema = {.options = credentials_options, .check = check_credentials};

static const pc_option sasl_options[] = {
    {PC_FIELD_AS(pc_sasl_config, mechanism, &mechanism_option), .choices = pc_sasl_mechanism_names, .required = true,
     .doc = "SCRAM has a [limit](kafka.md#tls-and-sasl)."},
    {PC_FIELD(pc_sasl_config, username), .doc = "Required."},
    {PC_FIELD(pc_sasl_config, password), .secret = true, .doc = "Required."},
    {PC_TUNING("version"), .doc = "the handshake's version is agreed with the broker"},
    {PC_UNSUPPORTED("aws_msk"), .doc = "use PLAIN or SCRAM"},
    {PC_UNSUPPORTED("oauthbearer_token_source"), .doc = "use PLAIN or SCRAM"},
    {0},
};

static const pc_schema sasl_schema = {.options = sasl_options, .check = check_credentials};

static const pc_option auth_options[] = {
    {PC_SECTION(pc_kafka_auth_config, sasl, sasl_schema), .presence = PC_IF_NOT_NULL},
    {PC_SECTION(pc_kafka_auth_config, plain_text, credentials_schema), .presence = PC_IF_NOT_NULL,
     .doc = "The old name of `sasl` with `PLAIN`."},
    {PC_SECTION(pc_kafka_auth_config, tls, pc_tls_client_schema), .presence = PC_IF_NOT_NULL,
     .doc = "The old name of `tls`."},
    {PC_UNSUPPORTED("kerberos"), .doc = "use sasl, or a client certificate"},
    {0},
};

static pc_status check_auth(void *settings, const pc_check *check) {
    pc_kafka_auth_config *auth = settings;
    if (!auth->plain_text.username) return PC_OK;
    if (auth->sasl.username) return pc_check_fail(check, "plain_text", "give sasl or plain_text, not both");
    auth->sasl = auth->plain_text;
    return PC_OK;
}

static const pc_schema auth_schema = {.options = auth_options, .check = check_auth};

static const pc_option metadata_options[] = {
    {PC_FIELD(pc_kafka_metadata_config, refresh_interval), .preset = "10m", .min = "1ms", .max = "1h",
     .doc = "How often to look for new brokers, topics and partitions."},
    {PC_TUNING("full"), .doc = "only the topics in use are asked for"},
    {PC_TUNING("retry"), .doc = "brokers are asked until they answer"},
    {0},
};

static const pc_schema metadata_schema = {.options = metadata_options};

static const pc_option options[] = {
    {PC_LIST(pc_kafka_config, brokers), .preset = "['localhost:9092']", .doc = "Any one of them leads to the rest."},
    {PC_FIELD(pc_kafka_config, client_id), .preset = "otel-collector", .doc = "How it names itself to brokers."},
    {PC_FIELD(pc_kafka_config, rack_id), .doc = "Lets a consumer read from a replica in its own rack."},
    {PC_FIELD(pc_kafka_config, dial_timeout), .preset = "10s", .min = "1s", .max = "24h",
     .doc = "To connect, with the handshakes of TLS and SASL."},
    {PC_FIELD(pc_kafka_config, conn_idle_timeout), .preset = "9m", .min = "1ms", .max = "24h",
     .doc = "An idle connection is closed after this."},
    {PC_SECTION(pc_kafka_config, metadata, metadata_schema)},
    {PC_SECTION(pc_kafka_config, auth, auth_schema)},
    {PC_SECTION(pc_kafka_config, tls, pc_tls_client_schema), .presence = PC_IF_NOT_NULL,
     .doc =
         "Without it, or with `insecure` and no CA, there is no TLS. [Some keys](kafka.md#tls-and-sasl) are errors."},
    {PC_TUNING("protocol_version"), .doc = "versions are agreed with each broker"},
    {PC_TUNING("use_leader_epoch"), .doc = "librdkafka decides that"},
    {PC_UNSUPPORTED("resolve_canonical_bootstrap_servers_only"), .choices = PC_NAMES("false"),
     .doc = "it serves only Kerberos"},
    {0},
};

static const pc_node *tls_section(const pc_node *map) {
    const pc_node *section = pc_node_get(map, "tls");
    return section && section->type == PC_NODE_MAP ? section : NULL;
}

static pc_status check_tls(const pc_tls_client_config *tls, const pc_check *check) {
    if (tls->server_name_override)
        return pc_check_fail(check, "server_name_override", "not supported: librdkafka expects each broker's own name");
    if (tls->shared.reload_interval.ns)
        return pc_check_fail(check, "reload_interval", "not supported: librdkafka reads the files once; send SIGHUP");
    if (tls->shared.oldest == PC_TLS_1_2 && tls->shared.newest == PC_TLS_1_3) return PC_OK;
    return pc_check_fail(check, tls->shared.newest == PC_TLS_1_3 ? "min_version" : "max_version",
                         "not supported: librdkafka always speaks TLS 1.2 and 1.3");
}

static pc_status check(void *settings, const pc_check *check) {
    pc_kafka_config *c = settings;
    if (!c->brokers.count) return pc_check_fail(check, "brokers", "needs at least one entry");
    const pc_node *tls = tls_section(check->node);
    if (!tls && (tls = tls_section(pc_node_get(check->node, "auth")))) c->tls = c->auth.tls;
    c->uses_tls = tls && (!c->tls.insecure || c->tls.shared.ca_file || c->tls.shared.ca_pem);
    return c->uses_tls ? check_tls(&c->tls, &(pc_check){check->reading, tls}) : PC_OK;
}

const pc_schema pc_kafka_schema = {.options = options, .size = sizeof(pc_kafka_config), .check = check};
