#include "net/kafka.h"

#include <pthread.h>
#include <syslog.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/version.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

enum {
    DESTROY_PATIENCE_MS = 50,
    FIRST_VERSION_WITH_SAFE_DESTROY = 0x02030000,
    FIRST_VERSION_WITH_RIGHT_SCRAM = 0x02060100,
    DESTROY_IMMEDIATELY = 0x4, /* RD_KAFKA_DESTROY_F_IMMEDIATE, which the public header lacks */
};

struct pc_kafka {
    uv_async_t wake;
    const pc_kafka_config *config;
    pc_kafka_user user;
    rd_kafka_t *handle;
    rd_kafka_queue_t *queue;
    bool has_been_assigned;
    pc_log_limit log;
};

static void on_wake(uv_async_t *wake) {
    const pc_kafka *client = PC_CONTAINER_OF(wake, pc_kafka, wake);
    client->user.serve(client->user.context);
}

/* On a thread of librdkafka's. */
static void on_first_event(rd_kafka_t *handle, void *client) {
    (void)handle;
    pc_kafka_serve_soon(client);
}

void pc_kafka_serve_soon(pc_kafka *client) {
    uv_async_send(&client->wake);
}

static pc_status create_handle(pc_kafka *client, uv_loop_t *loop, pc_error *err) {
    pc_kafka_settings settings = {.conf = rd_kafka_conf_new()};
    rd_kafka_conf_set_events(settings.conf,
                             RD_KAFKA_EVENT_LOG | RD_KAFKA_EVENT_ERROR | RD_KAFKA_EVENT_DR | RD_KAFKA_EVENT_REBALANCE);
    pc_kafka_set(&settings, "log.queue", "true");
    pc_kafka_set(&settings, "log.thread.name", "false");
    pc_kafka_set(&settings, "client.software.name", "profcol");
    pc_kafka_set(&settings, "client.software.version", PC_VERSION);
    pc_kafka_set_connection(&settings, loop, client->config);
    client->user.configure(client->user.context, &settings);
    *err = settings.error;
    if (settings.status == PC_OK)
        client->handle = rd_kafka_new(client->user.type, settings.conf, err->text, sizeof err->text);
    if (client->handle) return PC_OK;
    rd_kafka_conf_destroy(settings.conf);
    return settings.status == PC_OK ? pc_wrap(err, PC_FAILED, "librdkafka") : settings.status;
}

pc_status pc_kafka_open(uv_loop_t *loop, const pc_kafka_config *config, pc_kafka_user user, pc_kafka **out,
                        pc_error *err) {
    pc_kafka *client = PC_NEW(pc_kafka);
    if (!client || uv_async_init(loop, &client->wake, on_wake) != 0) {
        pc_free(client);
        return pc_fail_nomem(err);
    }
    *out = client;
    client->config = config;
    client->user = user;
    PC_TRY(create_handle(client, loop, err));
    bool consumes = user.type == RD_KAFKA_CONSUMER;
    if (consumes) rd_kafka_poll_set_consumer(client->handle);
    client->queue = (consumes ? rd_kafka_queue_get_consumer : rd_kafka_queue_get_main)(client->handle);
    rd_kafka_set_log_queue(client->handle, client->queue);
    rd_kafka_queue_cb_event_enable(client->queue, on_first_event, client);
    pc_kafka_serve_soon(client);
    return PC_OK;
}

static void *destroy(void *handle) {
    rd_kafka_destroy_flags(handle, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
    return NULL;
}

/* It joins librdkafka's threads. That mostly takes a millisecond, but one may be stuck with a name server. */
static void destroy_without_blocking(rd_kafka_t *handle) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, destroy, handle) != 0) {
        destroy(handle);
        return;
    }
    uint64_t until_ns = pc_unix_now_ns() + DESTROY_PATIENCE_MS * (PC_NS_PER_SECOND / 1000);
    struct timespec until = {(time_t)(until_ns / PC_NS_PER_SECOND), (long)(until_ns % PC_NS_PER_SECOND)};
    if (pthread_timedjoin_np(thread, NULL, &until) != 0) pthread_detach(thread);
}

/* Old versions abort as they free a cooperative consumer that has joined its group but had no assignment yet. Whether
 * it has joined cannot be known without a race. */
static bool is_unsafe_to_destroy(const pc_kafka *client) {
    return client->user.type == RD_KAFKA_CONSUMER && !client->has_been_assigned &&
           rd_kafka_version() < FIRST_VERSION_WITH_SAFE_DESTROY;
}

/* Its threads and connections end, and the handle itself is never freed. */
static void abandon(rd_kafka_t *handle) {
#ifdef __SANITIZE_ADDRESS__
    __lsan_ignore_object(handle);
#endif
    rd_kafka_destroy_flags(handle, DESTROY_IMMEDIATELY);
    rd_kafka_wait_destroyed(DESTROY_PATIENCE_MS);
}

static void free_client(uv_handle_t *wake) {
    pc_free(PC_CONTAINER_OF(wake, pc_kafka, wake));
}

void pc_kafka_close(pc_kafka **closing) {
    pc_kafka *client = *closing;
    *closing = NULL;
    if (!client) return;
    if (client->handle) {
        rd_kafka_queue_cb_event_enable(client->queue, NULL, NULL);
        rd_kafka_queue_destroy(client->queue);
        (is_unsafe_to_destroy(client) ? abandon : destroy_without_blocking)(client->handle);
    }
    uv_close((uv_handle_t *)&client->wake, free_client);
}

rd_kafka_t *pc_kafka_handle(const pc_kafka *client) {
    return client->handle;
}

rd_kafka_queue_t *pc_kafka_queue(const pc_kafka *client) {
    return client->queue;
}

static void log_message(pc_kafka *client, rd_kafka_event_t *event) {
    const char *facility, *text;
    int level;
    rd_kafka_event_log(event, &facility, &text, &level);
    if (level <= LOG_ERR && strcmp(facility, "FAIL") == 0) return; /* it comes as an error too */
    if (level <= LOG_WARNING)
        pc_log_limited(&client->log, PC_LOG_WARN, client->user.id, "%s", text);
    else
        pc_log(PC_LOG_DEBUG, client->user.id, "%s", text);
}

static const char *hint_for(const pc_kafka *client, rd_kafka_resp_err_t code) {
    bool may_be_nonce = code == RD_KAFKA_RESP_ERR__AUTHENTICATION &&
                        client->config->auth.sasl.mechanism != PC_SASL_PLAIN &&
                        rd_kafka_version() < FIRST_VERSION_WITH_RIGHT_SCRAM;
    return may_be_nonce ? ". If the password is right: SCRAM with Kafka 4 needs librdkafka 2.6.1 or newer" : "";
}

static void log_error(pc_kafka *client, rd_kafka_event_t *event) {
    rd_kafka_resp_err_t code = rd_kafka_event_error(event);
    const char *text = rd_kafka_event_error_string(event);
    if (rd_kafka_event_error_is_fatal(event))
        pc_log(PC_LOG_ERROR, client->user.id, "The Kafka client has given up: %s", text);
    else if (code != RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN) /* each has said why */
        pc_log_limited(&client->log, PC_LOG_WARN, client->user.id, "%s%s", text, hint_for(client, code));
}

rd_kafka_event_t *pc_kafka_next_event(pc_kafka *client) {
    for (rd_kafka_event_t *event; (event = rd_kafka_queue_poll(client->queue, 0)); rd_kafka_event_destroy(event)) {
        client->has_been_assigned |= rd_kafka_event_error(event) == RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS;
        switch (rd_kafka_event_type(event)) {
        case RD_KAFKA_EVENT_LOG: log_message(client, event); break;
        case RD_KAFKA_EVENT_ERROR: log_error(client, event); break;
        default: return event;
        }
    }
    return NULL;
}

/* librdkafka 2.0 has no call for this, and no fetch.queue.backoff.ms. But it wakes them all to tell of credentials. */
void pc_kafka_rouse(pc_kafka *client) {
    const pc_sasl_config *sasl = &client->config->auth.sasl;
    rd_kafka_error_destroy(rd_kafka_sasl_set_credentials(client->handle, sasl->username ? sasl->username : "",
                                                         sasl->password ? sasl->password : ""));
}
