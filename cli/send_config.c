#include "cli/send_config.h"

#include "config/source.h"

/* Each reply is waited for, and a refusal gets three more attempts within two seconds. */
static const char patience[] =
    "sending_queue: {enabled: false}\n"
    "retry_on_failure:\n"
    "  {initial_interval: 250ms, multiplier: 2, randomization_factor: 0, max_interval: 1s, max_elapsed_time: 2500ms}\n";

static pc_status parse_target(const char *url, pc_reading *reading, pc_target *target) {
    static const char *const schemes[] = {"http", "https", "grpc", "grpcs"};
    pc_str rest = pc_str_of(url), scheme = pc_str_cut(&rest, ':');
    size_t i = 0;
    while (i < PC_COUNT(schemes) && !pc_str_equal_any_case(scheme, pc_str_of(schemes[i]))) i++;
    if (i == PC_COUNT(schemes) || !pc_str_starts_with(rest, PC_STR("//")))
        return pc_reject(reading, NULL, "--to needs a URL that starts with http://, https://, grpc:// or grpcs://");
    const char *start = rest.at + 2, *end = start + strcspn(start, "/?#");
    const char *at_sign = memrchr(start, '@', (size_t)(end - start)), *host = at_sign ? at_sign + 1 : start;
    *target = (pc_target){scheme, {host, (size_t)(end - host)}, pc_str_of(end), .is_grpc = i >= 2, .uses_tls = i % 2};
    if (target->is_grpc && (at_sign || (*end && strcmp(end, "/") != 0)))
        return pc_reject(reading, NULL, "a gRPC URL has only a host and a port, such as grpc://localhost:4317");
    return PC_OK;
}

/* Sets `map[key]`, or `map[section][key]`, unless `text` is NULL. It is taken as it is, and never as YAML. */
static pc_status put(pc_reading *reading, pc_node *map, const char *section, const char *key, pc_str text) {
    if (!text.at) return PC_OK;
    pc_node *value, *parent = section ? pc_node_get(map, section) : map;
    if (!parent) {
        PC_TRY(pc_node_create(reading, PC_NODE_MAP, (pc_place){0}, &parent));
        pc_node_append(map, section, parent);
    }
    PC_TRY(pc_node_create(reading, PC_NODE_STRING, (pc_place){0}, &value));
    value->text = pc_arena_copy(&reading->arena, text);
    if (!value->text || !key) return pc_reject_nomem(reading);
    pc_node_append(parent, key, value);
    return PC_OK;
}

static pc_status put_target(pc_reading *reading, pc_node *exporter, const char *url, const pc_target *target) {
    if (!target->is_grpc) {
        bool has_path = strcspn(target->path.at, "?#") > 1;
        return put(reading, exporter, NULL, has_path ? "profiles_endpoint" : "endpoint", pc_str_of(url));
    }
    PC_TRY(put(reading, exporter, NULL, "endpoint", target->host));
    return target->uses_tls ? PC_OK : pc_config_add_text(reading, &exporter, NULL, PC_STR("tls: {insecure: true}"));
}

/* curl's `NAME: VALUE` works too. Neither sign can be part of a name. */
static pc_status put_header(pc_reading *reading, pc_node *exporter, const char *header) {
    pc_str name = {header, strcspn(header, "=:")};
    if (!header[name.size]) return pc_reject(reading, NULL, "--header needs NAME=VALUE");
    return put(reading, exporter, "headers", pc_arena_copy(&reading->arena, name), pc_str_of(header + name.size + 1));
}

/* A bare number is seconds, as it is to curl. */
static pc_status put_timeout(pc_reading *reading, pc_node *exporter, const char *timeout) {
    if (!timeout) return PC_OK;
    pc_buf text = {0};
    pc_buf_printf(&text, "%s%s", timeout, timeout[strspn(timeout, "0123456789.")] ? "" : "s");
    pc_status status =
        text.failed ? pc_reject_nomem(reading) : put(reading, exporter, NULL, "timeout", pc_buf_str(&text));
    pc_buf_free(&text);
    return status;
}

static pc_status put_flags(pc_reading *reading, pc_node *exporter, const pc_arguments *a, const pc_target *target) {
    if (a->ca_file && !target->uses_tls) return pc_reject(reading, NULL, "--ca-file needs https:// or grpcs://");
    if (a->as_json && target->is_grpc) return pc_reject(reading, NULL, "--encoding json needs http:// or https://");
    PC_TRY(put_target(reading, exporter, a->to, target));
    PC_TRY(put(reading, exporter, NULL, "revision", pc_str_of(a->revision ? pc_revision_names[a->revision] : NULL)));
    PC_TRY(put(reading, exporter, NULL, "encoding", pc_str_of(a->as_json ? "json" : NULL)));
    PC_TRY(put(reading, exporter, NULL, "compression", pc_str_of(a->compression)));
    PC_TRY(put(reading, exporter, "tls", "ca_file", pc_str_of(a->ca_file)));
    PC_EACH (header, a->headers) PC_TRY(put_header(reading, exporter, *header));
    return put_timeout(reading, exporter, a->timeout);
}

static pc_status apply_settings(pc_reading *reading, pc_node *exporter, pc_texts settings) {
    pc_node *tree = NULL;
    PC_EACH (setting, settings) PC_TRY(pc_config_add_setting(reading, &tree, *setting));
    if (!tree) return PC_OK;
    PC_TRY(pc_config_expand(reading, tree));
    if (pc_node_get(tree, "sending_queue"))
        return pc_reject(reading, NULL, "--set sending_queue: send has no queue, as it waits for each reply");
    pc_node_merge(exporter, tree);
    return PC_OK;
}

pc_status pc_send_config(const pc_arguments *arguments, pc_reading *reading, pc_target *target, pc_node **root) {
    if (!arguments->to) return pc_reject(reading, NULL, "send needs --to URL, such as --to http://localhost:4318");
    PC_TRY(parse_target(arguments->to, reading, target));
    pc_str pipeline = target->is_grpc
                          ? PC_STR("{exporters::otlp_grpc: {}, service::pipelines::profiles::exporters: [otlp_grpc]}")
                          : PC_STR("{exporters::otlp_http: {}, service::pipelines::profiles::exporters: [otlp_http]}");
    PC_TRY(pc_config_add_text(reading, root, NULL, pipeline));
    pc_node *exporter = pc_node_get(*root, "exporters")->first;
    PC_TRY(pc_config_add_text(reading, &exporter, NULL, pc_str_of(patience)));
    PC_TRY(put_flags(reading, exporter, arguments, target));
    return apply_settings(reading, exporter, arguments->settings);
}
