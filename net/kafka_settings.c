#include "net/kafka_settings.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/table.h"
#include "net/tls_store.h"

enum { LONGEST_RECONNECT_WAIT_MS = 2500 }; /* within the usual time-outs of an export and of a session */

void pc_kafka_set(pc_kafka_settings *settings, const char *name, const char *value) {
    if (!value || settings->status != PC_OK) return;
    pc_error *err = &settings->error;
    if (rd_kafka_conf_set(settings->conf, name, value, err->text, sizeof err->text) != RD_KAFKA_CONF_OK)
        settings->status = pc_wrap(err, PC_INVALID, "librdkafka");
}

void pc_kafka_set_number(pc_kafka_settings *settings, const char *name, uint64_t value) {
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRIu64, value);
    pc_kafka_set(settings, name, digits);
}

/* Frees the text. */
static void set_written(pc_kafka_settings *settings, const char *name, pc_buf *text) {
    if (text->size) pc_kafka_set(settings, name, pc_buf_c_str(text));
    if (text->failed) settings->status = pc_fail_nomem(&settings->error);
    pc_buf_free(text);
}

void pc_kafka_set_list(pc_kafka_settings *settings, const char *name, pc_texts values) {
    pc_buf list = {0};
    PC_EACH (value, values) pc_buf_printf(&list, "%s%s", value == values.at ? "" : ",", *value);
    set_written(settings, name, &list);
}

static void set_authorities(pc_kafka_settings *settings, uv_loop_t *loop, const pc_tls_client_config *tls) {
    if (settings->status != PC_OK) return;
    pc_tls_store *store = NULL;
    settings->status = pc_tls_store_for_client(loop, tls, true, (pc_tls_user){0}, &store, &settings->error);
    if (settings->status == PC_OK) pc_kafka_set(settings, "ssl.ca.pem", pc_tls_store_material(store).authorities.at);
    pc_tls_store_close(&store);
}

static void set_tls(pc_kafka_settings *settings, uv_loop_t *loop, const pc_tls_client_config *tls) {
    set_authorities(settings, loop, tls);
    pc_kafka_set(settings, "ssl.certificate.location", tls->shared.cert_file); /* as PEM it would lose its chain */
    pc_kafka_set(settings, "ssl.certificate.pem", tls->shared.cert_pem);
    pc_kafka_set(settings, "ssl.key.location", tls->shared.key_file);
    pc_kafka_set(settings, "ssl.key.pem", tls->shared.key_pem);
    pc_kafka_set_number(settings, "enable.ssl.certificate.verification", !tls->insecure_skip_verify);
    pc_kafka_set(settings, "ssl.endpoint.identification.algorithm", tls->insecure_skip_verify ? "none" : "https");
    pc_buf list = {0};
    pc_tls_add_openssl_suites(&tls->shared, &list);
    set_written(settings, "ssl.cipher.suites", &list);
    pc_tls_add_openssl_curves(&tls->shared, &list);
    set_written(settings, "ssl.curves.list", &list);
}

static void set_sasl(pc_kafka_settings *settings, const pc_sasl_config *sasl) {
    pc_kafka_set(settings, "sasl.mechanism", pc_sasl_mechanism_names[sasl->mechanism]);
    pc_kafka_set(settings, "sasl.username", sasl->username);
    pc_kafka_set(settings, "sasl.password", sasl->password);
}

void pc_kafka_set_connection(pc_kafka_settings *settings, uv_loop_t *loop, const pc_kafka_config *config) {
    static const char *const protocols[2][2] = {{"plaintext", "ssl"}, {"sasl_plaintext", "sasl_ssl"}};
    bool uses_sasl = config->auth.sasl.username;
    pc_kafka_set_list(settings, "bootstrap.servers", config->brokers);
    pc_kafka_set(settings, "client.id", config->client_id);
    pc_kafka_set(settings, "client.rack", config->rack_id);
    pc_kafka_set_number(settings, "socket.connection.setup.timeout.ms", pc_duration_ms(config->dial_timeout));
    pc_kafka_set_number(settings, "connections.max.idle.ms", pc_duration_ms(config->conn_idle_timeout));
    pc_kafka_set_number(settings, "topic.metadata.refresh.interval.ms",
                        pc_duration_ms(config->metadata.refresh_interval));
    pc_kafka_set_number(settings, "reconnect.backoff.max.ms", LONGEST_RECONNECT_WAIT_MS);
    pc_kafka_set(settings, "socket.keepalive.enable", "true");
    pc_kafka_set(settings, "socket.nagle.disable", "true");
    pc_kafka_set(settings, "security.protocol", protocols[uses_sasl][config->uses_tls]);
    if (config->uses_tls) set_tls(settings, loop, &config->tls);
    if (uses_sasl) set_sasl(settings, &config->auth.sasl);
}
