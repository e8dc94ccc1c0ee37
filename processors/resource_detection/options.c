#include "processors/resource_detection/detection.h"

static pc_status read_detector(pc_reading *reading, const pc_option *option, pc_node *node, void *field) {
    const char *name;
    PC_TRY(pc_read_text(reading, node, &name));
    for (pc_detector each = 0; option->choices[each]; each++) {
        if (!pc_str_equal(pc_str_trim(pc_str_of(name)), pc_str_of(option->choices[each]))) continue;
        *(pc_detector *)field = each;
        return PC_OK;
    }
    return pc_reject(reading, node,
                     "the detector \"%s\" is not supported: there are \"env\" and \"system\"; give the first what else "
                     "you need in OTEL_RESOURCE_ATTRIBUTES",
                     name);
}

static const pc_option_type detector_option = {"name", read_detector};

static const pc_option retry_options[] = {
    {PC_FIELD(pc_retry_config, enabled), .preset = "true", .doc = "Asks again if no source has the host's name."},
    {PC_FIELD(pc_retry_config, initial_interval), .preset = "1s", .doc = "The first wait."},
    {PC_FIELD(pc_retry_config, multiplier), .preset = "2", .doc = "Each is so many times the last,"},
    {PC_FIELD(pc_retry_config, max_interval), .preset = "30s", .doc = "up to this,"},
    {PC_FIELD(pc_retry_config, randomization_factor), .preset = "0.5", .max = "1", .doc = "give or take this share."},
    {PC_FIELD(pc_retry_config, max_elapsed_time), .preset = "0s",
     .doc = "If set, the time for all attempts, and `timeout` is that for each."},
    {0},
};

static const pc_schema retry_schema = {.options = retry_options};

/* clang-format off */
#define OF_OTHERS(name) {PC_TUNING(name), .secret = true, .doc = "it is for detectors other than `env` and `system`"}

const pc_option pc_detection_options[] = {
    {PC_LIST_AS(pc_detection_config, detectors, &detector_option), .choices = PC_NAMES("env", "system"),
     .preset = "[env]", .doc = "The first to find a key wins."},
    {PC_FIELD(pc_detection_config, override), .preset = "true", .doc = "Replaces the values that a resource has."},
    {PC_FIELD(pc_detection_config, timeout), .preset = "5s", .doc = "How long to wait for DNS; 0 is no limit."},
    {PC_FIELD(pc_detection_config, refresh_interval), .preset = "0s", .doc = "How often to look again; 0 is never."},
    {PC_SECTION(pc_detection_config, retry, retry_schema), .doc = "With exponential back-off."},
    {PC_SECTION(pc_detection_config, env, pc_env_schema), .doc = "Reads `OTEL_RESOURCE_ATTRIBUTES`."},
    {PC_SECTION(pc_detection_config, system, pc_system_schema), .doc = "Describes the host."},

    OF_OTHERS("fail_on_missing_metadata"), OF_OTHERS("endpoint"), OF_OTHERS("proxy_url"), OF_OTHERS("tls"),
    OF_OTHERS("headers"), OF_OTHERS("auth"),

    OF_OTHERS("akamai"), OF_OTHERS("aks"), OF_OTHERS("alibaba_ecs"), OF_OTHERS("azure"), OF_OTHERS("azureappservice"),
    OF_OTHERS("azurecontainerapps"), OF_OTHERS("azurefunctions"), OF_OTHERS("consul"), OF_OTHERS("digitalocean"),
    OF_OTHERS("docker"), OF_OTHERS("ec2"), OF_OTHERS("ecs"), OF_OTHERS("eks"), OF_OTHERS("elasticbeanstalk"),
    OF_OTHERS("gcp"), OF_OTHERS("heroku"), OF_OTHERS("hetzner"), OF_OTHERS("ibmcloud_classic"),
    OF_OTHERS("ibmcloud_vpc"), OF_OTHERS("k8s_api"), OF_OTHERS("k8snode"), OF_OTHERS("kubeadm"), OF_OTHERS("lambda"),
    OF_OTHERS("nova"), OF_OTHERS("openshift"), OF_OTHERS("oraclecloud"), OF_OTHERS("scaleway"),
    OF_OTHERS("tencent_cvm"), OF_OTHERS("upcloud"), OF_OTHERS("vultr"),
    {0},
};
/* clang-format on */

pc_status pc_detection_check(void *settings, const pc_check *check) {
    pc_detection_config *config = settings;
    if (config->detectors.count == 0) return pc_check_fail(check, "detectors", "needs at least one entry");
    if (config->retry.enabled && config->timeout.ns == 0 && config->retry.max_elapsed_time.ns == 0)
        return pc_check_fail(check, "timeout", "must be above 0, or retries would never end");
    config->detective = PC_ARENA_NEW(&check->reading->arena, struct pc_detective *, 1);
    return config->detective ? PC_OK : pc_reject_nomem(check->reading);
}
