/* The floor: profcol's own servers and clients, relaying bytes that nothing looks at. No worker, queue or metric.
 * Usage: floor_bench gRPC|HTTP ADDRESS SINK_ADDRESS */
#include <signal.h>
#include <unistd.h>

#include "bench/measure.h"
#include "cli/process.h"
#include "config/yaml.h"
#include "net/grpc_client.h"
#include "net/grpc_server.h"
#include "net/http_client.h"
#include "net/http_server.h"
#include "pipeline/envelope.h"

static void read_config(const pc_schema *schema, const char *yaml, void *config) {
    static pc_reading reading;
    pc_node *root;
    require(pc_yaml_parse(&reading, "floor", pc_str_of(yaml), &root) == PC_OK);
    require(pc_schema_read(&reading, schema, root, config) == PC_OK);
}

static void admit_call(void *client, pc_grpc_call *call) {
    (void)client, (void)call;
}

static void refuse_call(void *client, pc_grpc_call *call, pc_status status, const pc_error *why) {
    (void)client, (void)status;
    pc_grpc_reply(call, PC_CODE_UNAVAILABLE, why->text, (pc_str){0});
}

static void answer_call(void *call, const pc_grpc_result *result) {
    pc_grpc_reply(call, result->code, "", (pc_str){0});
}

static void relay_call(void *client, pc_grpc_call *call, pc_blob *message, pc_compression compression) {
    pc_grpc_send(client, &(pc_grpc_request){PC_OTLP_GRPC_METHOD, message, compression == PC_GZIP, answer_call, call});
    pc_blob_release(&message);
}

static void start_grpc(uv_loop_t *loop, const char *address, const char *sink_address) {
    static pc_grpc_server_config server_config;
    static pc_grpc_client_config client_config;
    char yaml[256];
    snprintf(yaml, sizeof yaml, "{endpoint: '%s', tls: {insecure: true}}", sink_address);
    read_config(&pc_grpc_server_schema, "{}", &server_config);
    read_config(&pc_grpc_client_schema, yaml, &client_config);
    pc_grpc_client *client;
    pc_grpc_server *server;
    require(pc_grpc_client_start(loop, &client_config, NULL, &client, &last_error) == PC_OK);
    pc_grpc_handler handler = {client, PC_USUAL_REQUEST_BYTES, admit_call, refuse_call, relay_call, NULL};
    require(pc_grpc_server_start(loop, address, &server_config, handler, &server, &last_error) == PC_OK);
}

static void admit_request(void *client, pc_http_request *request) {
    (void)client, (void)request;
}

static void refuse_request(void *client, pc_http_request *request, pc_status status, const pc_error *why) {
    (void)client, (void)why;
    pc_http_reply(request, &(pc_http_response){.status = pc_http_status_of(status)});
}

static void answer_request(void *request, const pc_http_result *result) {
    pc_http_reply(request, &(pc_http_response){.status = result->status});
}

static void relay_request(void *client, pc_http_request *request, pc_blob *body) {
    const char *encoding = pc_http_header(request, "Content-Encoding");
    pc_http_post(client, &(pc_http_post_request){body, PC_OTLP_PROTOBUF_TYPE, encoding, answer_request, request});
    pc_blob_release(&body);
}

static void start_http(uv_loop_t *loop, const char *address, const char *sink_address) {
    static pc_http_server_config server_config;
    static pc_http_client_config client_config;
    static char url[256];
    snprintf(url, sizeof url, "http://%s" PC_OTLP_HTTP_PATH, sink_address);
    read_config(&pc_http_server_schema, "{}", &server_config);
    read_config(&pc_http_client_schema, "{}", &client_config);
    pc_http_client *client;
    pc_http_server *server;
    require(pc_http_client_start(loop, url, &client_config, NULL, &client, &last_error) == PC_OK);
    pc_http_handler handler = {client, PC_USUAL_REQUEST_BYTES, admit_request, refuse_request, .serve = relay_request};
    require(pc_http_server_start(loop, address, &server_config, handler, &server, &last_error) == PC_OK);
}

static void leave(int signal_number) {
    (void)signal_number;
    _exit(0);
}

int main(int argc, char **argv) {
    require(argc == 4);
    pc_process_prepare();
    signal(SIGTERM, leave);
    (strcmp(argv[1], "gRPC") == 0 ? start_grpc : start_http)(uv_default_loop(), argv[2], argv[3]);
    fputs("Everything is ready\n", stderr);
    return uv_run(uv_default_loop(), UV_RUN_DEFAULT);
}
