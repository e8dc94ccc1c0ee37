#include "receivers/pprof/config.h"

#include "net/url.h"
#include "pipeline/profile_options.h"

const char *const pc_go_profile_names[] = {"cpu", "heap", "mutex", "block", "goroutine", NULL};

static const pc_option schedule_options[] = {
    {PC_FIELD(pc_schedule, collection_interval), .preset = "10s", .min = "1ms",
     .doc = "From the start of one scrape to that of the next, which waits if the first takes longer."},
    {PC_FIELD(pc_schedule, initial_delay), .preset = "1s", .doc = "Before the first."},
    {0},
};
static const pc_schema schedule_schema = {.options = schedule_options};

static const pc_option remote_options[] = {
    {PC_FIELD_AS(pc_pprof_target, endpoint, &pc_url_option), .required = true, .doc = "The whole URL of one profile."},
    {PC_INLINE(pc_pprof_target, schedule, schedule_schema)},
    {PC_INLINE(pc_pprof_target, client, pc_http_client_schema)},
    {PC_TUNING("compression"), .doc = "a GET has no body to compress"},
    {PC_TUNING("compression_params"), .doc = "a GET has no body to compress"},
    {0},
};
static const pc_schema remote_schema = {.options = remote_options, .check = pc_plan_remote};

static const pc_option target_options[] = {
    {PC_FIELD_AS(pc_pprof_target, endpoint, &pc_url_option), .required = true,
     .doc = "The base URL, to which `/debug/pprof/` and the name of each profile are added."},
    {PC_FIELD_AS(pc_pprof_target, resource_attributes, &pc_value_option),
     .doc = "A map. `service.instance.id` is the endpoint's host, port and path, unless it is given."},
    {PC_LIST_AS(pc_pprof_target, profiles, &pc_choice_option), .choices = pc_go_profile_names,
     .preset = "[cpu, heap, mutex, block, goroutine]", .doc = "Those to scrape."},
    {PC_FIELD(pc_pprof_target, cpu_duration), .min = "1s",
     .doc = "How long each CPU profile records, in whole seconds. Without it, the whole interval."},
    {PC_INLINE(pc_pprof_target, schedule, schedule_schema)},
    {PC_INLINE(pc_pprof_target, client, pc_http_client_schema)},
    {0},
};
static const pc_schema target_schema = {.options = target_options, .check = pc_plan_target};

static const pc_option file_options[] = {
    {PC_FIELD(pc_pprof_file_config, include), .required = true,
     .doc = "A [pattern](files.md#which-files). Every file that matches is read at every interval."},
    {PC_INLINE(pc_pprof_file_config, schedule, schedule_schema)},
    {PC_UNSUPPORTED("timeout"), .choices = PC_NAMES("0s", "0"), .doc = "reading a file cannot be broken off"},
    {0},
};

static pc_status check_file(void *settings, const pc_check *check) {
    pc_pprof_file_config *config = settings;
    if (!config->include) return pc_check_fail(check, "include", "is empty");
    return pc_check_globs(check, "include", (pc_texts){&config->include, 1}, &config->globs);
}

static const pc_schema file_schema = {.options = file_options, .check = check_file};

static const pc_option server_options[] = {
    {PC_FIELD_AS(pc_pprof_server_config, endpoint, &pc_listen_option), .required = true,
     .doc = "Serves `" PC_PPROF_PATH "`."},
    {PC_INLINE(pc_pprof_server_config, receiver, pc_http_receiver_schema)},
    {0},
};
static const pc_schema server_schema = {.options = server_options};

const pc_option pc_pprof_options[] = {
    {PC_SECTION_LIST(pc_pprof_config, targets, target_schema), .doc = "Go services to scrape."},
    {PC_SECTION(pc_pprof_config, remote, remote_schema), .presence = PC_IF_PRESENT, .doc = "Scrapes one URL."},
    {PC_SECTION(pc_pprof_config, file, file_schema), .presence = PC_IF_PRESENT, .doc = "Reads files."},
    {PC_SECTION(pc_pprof_config, server, server_schema), .presence = PC_IF_PRESENT, .doc = "Takes POST requests."},
    {PC_UNSUPPORTED("self"), .presence = PC_IF_PRESENT,
     .doc = "it profiles the Collector's own Go runtime, and profcol has none"},
    {0},
};

static bool have_same_resource(const pc_pprof_target *a, const pc_pprof_target *b) {
    pc_pairs of_a = a->plans.at[0].stamp.resource, of_b = b->plans.at[0].stamp.resource;
    PC_EACH (pair, of_a) {
        const pc_value *other = pc_pairs_find(of_b, pair->key);
        if (!other || !pc_value_equal(other, &pair->value)) return false;
    }
    return of_a.count == of_b.count;
}

/* The name of a profile that would be one stream from both, or NULL. */
static const char *find_clash(const pc_pprof_target *a, const pc_pprof_target *b) {
    if (!have_same_resource(a, b)) return NULL;
    PC_EACH (one, a->profiles)
        PC_EACH (other, b->profiles)
            if (*one == *other) return pc_go_profile_names[*one];
    return NULL;
}

pc_status pc_pprof_check_config(void *settings, const pc_check *check) {
    const pc_pprof_config *config = settings;
    if (!config->targets.count && !config->remote.endpoint && !config->file.include && !config->server.endpoint)
        return pc_check_fail(check, NULL, "needs at least one of targets, remote, file and server");
    for (size_t later = 1; later < config->targets.count; later++)
        for (size_t earlier = 0; earlier < later; earlier++) {
            const char *profile = find_clash(&config->targets.at[earlier], &config->targets.at[later]);
            if (profile)
                return pc_check_fail(check, "targets",
                                     "entries %zu and %zu both scrape %s with the same resource attributes, so their "
                                     "profiles could not be told apart",
                                     earlier, later, profile);
        }
    return PC_OK;
}
