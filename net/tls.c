#include "net/tls.h"

#include "base/table.h"
#include "net/tls_pem.h"

enum { FIRST_1_3_SUITE = 0x1301, LAST_1_3_SUITE = 0x1303 };

/* Those that the Collector knows. */
static const pc_tls_suite suites[] = {
    {"TLS_AES_128_GCM_SHA256", NULL, 0x1301, false},
    {"TLS_AES_256_GCM_SHA384", NULL, 0x1302, false},
    {"TLS_CHACHA20_POLY1305_SHA256", NULL, 0x1303, false},
    {"TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256", "ECDHE-ECDSA-AES128-GCM-SHA256", 0xc02b, false},
    {"TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384", "ECDHE-ECDSA-AES256-GCM-SHA384", 0xc02c, false},
    {"TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256", "ECDHE-ECDSA-CHACHA20-POLY1305", 0xcca9, false},
    {"TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA", "ECDHE-ECDSA-AES128-SHA", 0xc009, false},
    {"TLS_ECDHE_ECDSA_WITH_AES_256_CBC_SHA", "ECDHE-ECDSA-AES256-SHA", 0xc00a, false},
    {"TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256", "ECDHE-RSA-AES128-GCM-SHA256", 0xc02f, false},
    {"TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384", "ECDHE-RSA-AES256-GCM-SHA384", 0xc030, false},
    {"TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256", "ECDHE-RSA-CHACHA20-POLY1305", 0xcca8, false},
    {"TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA", "ECDHE-RSA-AES128-SHA", 0xc013, false},
    {"TLS_ECDHE_RSA_WITH_AES_256_CBC_SHA", "ECDHE-RSA-AES256-SHA", 0xc014, false},
    {"TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA256", "ECDHE-ECDSA-AES128-SHA256", 0xc023, true},
    {"TLS_ECDHE_ECDSA_WITH_RC4_128_SHA", "ECDHE-ECDSA-RC4-SHA", 0xc007, true},
    {"TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA256", "ECDHE-RSA-AES128-SHA256", 0xc027, true},
    {"TLS_ECDHE_RSA_WITH_3DES_EDE_CBC_SHA", "ECDHE-RSA-DES-CBC3-SHA", 0xc012, true},
    {"TLS_ECDHE_RSA_WITH_RC4_128_SHA", "ECDHE-RSA-RC4-SHA", 0xc011, true},
    {"TLS_RSA_WITH_AES_128_GCM_SHA256", "AES128-GCM-SHA256", 0x009c, true},
    {"TLS_RSA_WITH_AES_256_GCM_SHA384", "AES256-GCM-SHA384", 0x009d, true},
    {"TLS_RSA_WITH_AES_128_CBC_SHA", "AES128-SHA", 0x002f, true},
    {"TLS_RSA_WITH_AES_256_CBC_SHA", "AES256-SHA", 0x0035, true},
    {"TLS_RSA_WITH_AES_128_CBC_SHA256", "AES128-SHA256", 0x003c, true},
    {"TLS_RSA_WITH_3DES_EDE_CBC_SHA", "DES-CBC3-SHA", 0x000a, true},
    {"TLS_RSA_WITH_RC4_128_SHA", "RC4-SHA", 0x0005, true},
};

static const pc_tls_curve curves[] = {
    {"X25519", "X25519", "GROUP-X25519"}, {"P256", "P-256", "GROUP-SECP256R1"}, {"P384", "P-384", "GROUP-SECP384R1"},
    {"P521", "P-521", "GROUP-SECP521R1"}, {"X25519MLKEM768", NULL, NULL}, /* newer than either library */
};

static pc_status find_name(pc_reading *reading, const pc_node *node, const char *what, const pc_names *valid,
                           size_t *index) {
    if (node->type != PC_NODE_STRING) return pc_reject_type(reading, node, "a name");
    for (*index = 0; *index < valid->count; ++*index)
        if (strcmp(valid->at[*index], node->text) == 0) return PC_OK;
    return pc_reject_name(reading, node, what, pc_str_of(node->text), valid);
}

static pc_status read_suite(pc_reading *reading, const pc_option *option, pc_node *node, void *field) {
    (void)option;
    pc_names valid = {0};
    for (size_t i = 0; i < PC_COUNT(suites); i++) pc_names_add(&valid, suites[i].name);
    size_t index = 0;
    PC_TRY(find_name(reading, node, "cipher suite", &valid, &index));
    *(pc_tls_suite *)field = suites[index];
    return PC_OK;
}

static pc_status read_curve(pc_reading *reading, const pc_option *option, pc_node *node, void *field) {
    (void)option;
    pc_names valid = {0};
    for (size_t i = 0; i < PC_COUNT(curves); i++) pc_names_add(&valid, curves[i].name);
    size_t index = 0;
    PC_TRY(find_name(reading, node, "curve", &valid, &index));
    *(pc_tls_curve *)field = curves[index];
    return PC_OK;
}

static const pc_option_type suite_option = {"IANA name", read_suite}, curve_option = {"name", read_curve};

static const pc_option shared_options[] = {
    {PC_FIELD(pc_tls_config, cert_file), .doc = "The certificate to show, and then its intermediates."},
    {PC_FIELD(pc_tls_config, cert_pem), .secret = true, .doc = "The same, inline."},
    {PC_FIELD(pc_tls_config, key_file), .doc = "Its private key."},
    {PC_FIELD(pc_tls_config, key_pem), .secret = true, .doc = "The same, inline."},
    {PC_FIELD(pc_tls_config, ca_file),
     .doc = "The authorities that a client trusts, in place of the system's or those in `SSL_CERT_FILE`."},
    {PC_FIELD(pc_tls_config, ca_pem), .secret = true, .doc = "The same, inline."},
    {PC_FIELD(pc_tls_config, include_system_ca_certs_pool), .preset = "false",
     .doc = "Trusts the system's authorities as well."},
    {PC_FIELD(pc_tls_config, reload_interval), .preset = "0s",
     .doc = "How often the files are read again; 0 is never."},
    {PC_FIELD(pc_tls_config, min_version), .preset = "\"1.2\"", .doc = "`\"1.0\"` to `\"1.3\"`. HTTP only."},
    {PC_FIELD(pc_tls_config, max_version), .preset = "\"1.3\"", .doc = "Likewise."},
    {PC_LIST_AS(pc_tls_config, cipher_suites, &suite_option), .doc = "For TLS 1.2 and older. HTTP only."},
    {PC_FIELD(pc_tls_config, include_insecure_cipher_suites), .preset = "false",
     .doc = "Lets that list name suites with known weaknesses."},
    {PC_LIST_AS(pc_tls_config, curve_preferences, &curve_option),
     .doc = "Of `X25519`, `P256`, `P384` and `P521`. HTTP only."},
    {PC_UNSUPPORTED("tpm"), .doc = "keys are read from PEM only"},
    {0},
};

static pc_status check_version(const pc_check *check, const char *key, const char *text, pc_tls_version *out) {
    if (!text) return PC_OK;
    if (strlen(text) != 3 || strncmp(text, "1.", 2) != 0 || !strchr("0123", text[2]))
        return pc_check_fail(check, key, "expected \"1.0\", \"1.1\", \"1.2\" or \"1.3\"");
    *out = (pc_tls_version)(text[2] - '0');
    return PC_OK;
}

static pc_status check_versions(pc_tls_config *c, const pc_check *check) {
    c->oldest = PC_TLS_1_2;
    c->newest = PC_TLS_1_3;
    PC_TRY(check_version(check, "min_version", c->min_version, &c->oldest));
    PC_TRY(check_version(check, "max_version", c->max_version, &c->newest));
    return c->oldest <= c->newest ? PC_OK : pc_check_fail(check, "max_version", "is below min_version");
}

static pc_status check_suites(pc_tls_config *c, const pc_check *check) {
    size_t kept = 0;
    PC_EACH (suite, c->cipher_suites) {
        if (suite->is_insecure && !c->include_insecure_cipher_suites)
            return pc_check_fail(check, "cipher_suites", "%s needs include_insecure_cipher_suites", suite->name);
        if (suite->id < FIRST_1_3_SUITE || suite->id > LAST_1_3_SUITE) c->cipher_suites.at[kept++] = *suite;
    }
    if (c->cipher_suites.count && !kept) c->oldest = PC_TLS_1_3; /* older versions are left without a suite */
    c->cipher_suites.count = kept;
    return c->oldest <= c->newest ? PC_OK : pc_check_fail(check, "cipher_suites", "none of them fits max_version");
}

static pc_status check_curves(pc_tls_config *c, const pc_check *check) {
    size_t listed = c->curve_preferences.count, kept = 0;
    PC_EACH (curve, c->curve_preferences)
        if (curve->openssl_name) c->curve_preferences.at[kept++] = *curve;
    c->curve_preferences.count = kept;
    if (kept == listed) return PC_OK;
    if (!kept) return pc_check_fail(check, "curve_preferences", "not supported: the TLS libraries lack X25519MLKEM768");
    pc_warn(check->reading, pc_check_node(check, "curve_preferences"),
            "X25519MLKEM768 is left out: the TLS libraries lack it");
    return PC_OK;
}

static pc_status check_shared(pc_tls_config *c, const pc_check *check) {
    if (c->ca_file && c->ca_pem) return pc_check_fail(check, "ca_pem", "give ca_file or ca_pem, not both");
    if (c->cert_file && c->cert_pem) return pc_check_fail(check, "cert_pem", "give cert_file or cert_pem, not both");
    if (c->key_file && c->key_pem) return pc_check_fail(check, "key_pem", "give key_file or key_pem, not both");
    if ((c->cert_file || c->cert_pem) != (c->key_file || c->key_pem))
        return pc_check_fail(check, NULL, "a certificate and its key go together: give both or neither");
    PC_TRY(check_versions(c, check));
    PC_TRY(check_suites(c, check));
    return check_curves(c, check);
}

static pc_status rehearse_files(const pc_tls_config *c, pc_pem_source authorities, pc_buf loaded[static 3],
                                pc_error *err) {
    pc_pem_source certificate = {c->cert_file, c->cert_pem};
    PC_TRY(pc_pem_read(certificate, &loaded[0], err));
    PC_TRY(pc_pem_read((pc_pem_source){c->key_file, c->key_pem}, &loaded[1], err));
    PC_TRY(pc_pem_check_identity(certificate, pc_buf_str(&loaded[0]), pc_buf_str(&loaded[1]), err));
    PC_TRY(pc_pem_read(authorities, &loaded[2], err));
    return pc_pem_check_authorities(authorities, pc_buf_str(&loaded[2]), err);
}

static pc_status check_files(const pc_tls_config *c, pc_pem_source authorities, const pc_check *check) {
    if (!check->reading->checks_files) return PC_OK;
    pc_buf loaded[3] = {0};
    pc_error err;
    pc_status status = rehearse_files(c, authorities, loaded, &err);
    for (size_t i = 0; i < PC_COUNT(loaded); i++) pc_buf_free(&loaded[i]);
    return status == PC_OK ? PC_OK : pc_check_fail(check, NULL, "%s", err.text);
}

static const pc_schema shared_schema = {.options = shared_options, .size = sizeof(pc_tls_config)};

static const pc_option client_options[] = {
    {PC_FIELD(pc_tls_client_config, insecure), .preset = "false",
     .doc =
         "gRPC without TLS, unless a CA is given or the endpoint starts with `https://`. For HTTP the scheme decides."},
    {PC_FIELD(pc_tls_client_config, insecure_skip_verify), .preset = "false", .doc = "Accepts any server certificate."},
    {PC_FIELD(pc_tls_client_config, server_name_override), .doc = "The name to expect in the server's certificate."},
    {PC_INLINE(pc_tls_client_config, shared, shared_schema)},
    {0},
};

static pc_status check_client(void *settings, const pc_check *check) {
    pc_tls_config *c = &((pc_tls_client_config *)settings)->shared;
    PC_TRY(check_shared(c, check));
    return check_files(c, (pc_pem_source){c->ca_file, c->ca_pem}, check);
}

const pc_schema pc_tls_client_schema = {client_options, sizeof(pc_tls_client_config), check_client, "tls"};

static const pc_option server_options[] = {
    {PC_FIELD_AS(pc_tls_server_config, enabled, &pc_guard_option), .preset = "true"},
    {PC_FIELD(pc_tls_server_config, client_ca_file),
     .doc = "Mutual TLS: every client needs a certificate from one of these authorities."},
    {PC_FIELD(pc_tls_server_config, client_ca_file_reload), .preset = "false",
     .doc = "Reads that file again when it changes."},
    {PC_INLINE(pc_tls_server_config, shared, shared_schema)},
    {0},
};

/* For a server without a client_ca_file, whose other settings suggest that it was meant to have one. */
static void warn_that_anyone_may_come_in(const pc_tls_server_config *c, const pc_check *check) {
    if (c->shared.ca_file || c->shared.ca_pem)
        pc_warn(check->reading, pc_check_node(check, c->shared.ca_file ? "ca_file" : "ca_pem"),
                "has no effect on a server: client_ca_file is what asks clients for certificates");
    else if (c->client_ca_file_reload || pc_check_node(check, "client_ca_file")->referenced)
        pc_warn(check->reading, check->node, "client_ca_file names no file, so no client is asked for a certificate");
}

static pc_status check_server(void *settings, const pc_check *check) {
    pc_tls_server_config *c = settings;
    PC_TRY(check_shared(&c->shared, check));
    if (!c->shared.cert_file && !c->shared.cert_pem)
        return pc_check_fail(check, NULL, "a server needs a certificate and its key");
    if (!c->client_ca_file) warn_that_anyone_may_come_in(c, check);
    return check_files(&c->shared, (pc_pem_source){.path = c->client_ca_file}, check);
}

const pc_schema pc_tls_server_schema = {server_options, sizeof(pc_tls_server_config), check_server, "server_tls"};

static const char *key_beyond_grpc(const pc_tls_config *c) {
    if (c->cipher_suites.count) return "cipher_suites";
    if (c->oldest != PC_TLS_1_2)
        return c->min_version && strcmp(c->min_version, "1.2") != 0 ? "min_version" : "cipher_suites";
    if (c->newest != PC_TLS_1_3) return "max_version";
    PC_EACH (curve, c->curve_preferences)
        if (strcmp(curve->name, "P256") != 0) return "curve_preferences";
    return NULL;
}

pc_status pc_tls_check_for_grpc(const pc_tls_config *config, const pc_check *check) {
    const pc_node *section = pc_node_get(check->node, "tls");
    const char *key = section && section->type == PC_NODE_MAP ? key_beyond_grpc(config) : NULL;
    if (!key) return PC_OK;
    return pc_reject(check->reading, pc_node_get(section, key),
                     "not supported: gRPC's C core always speaks TLS 1.2 and 1.3, with its own ciphers and curve P256");
}

void pc_tls_add_openssl_suites(const pc_tls_config *config, pc_buf *out) {
    PC_EACH (suite, config->cipher_suites)
        pc_buf_printf(out, "%s%s", suite == config->cipher_suites.at ? "" : ":", suite->openssl_name);
}

void pc_tls_add_openssl_curves(const pc_tls_config *config, pc_buf *out) {
    PC_EACH (curve, config->curve_preferences)
        pc_buf_printf(out, "%s%s", curve == config->curve_preferences.at ? "" : ":", curve->openssl_name);
}
