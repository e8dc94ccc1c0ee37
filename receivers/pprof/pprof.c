/* The receiver as a whole, and its server. */
#include "receivers/pprof/files.h"
#include "receivers/pprof/scraper.h"

typedef struct {
    struct {
        pc_scraper *at;
        size_t count;
    } scrapers;
    pc_file_rounds files;
    pc_http_receiver server;
} receiver;

static unsigned find_fault(const pc_stage *stage, const pc_http_request *request, pc_error *why) {
    (void)stage;
    if (strcmp(pc_http_path(request), PC_PPROF_PATH) == 0) return pc_http_require_post(request, why);
    return pc_fail(why, 404, "404 page not found; profiles go to " PC_PPROF_PATH);
}

static pc_status address(const pc_stage *stage, const pc_http_request *request, pc_envelope *envelope, pc_error *err) {
    (void)stage, (void)request, (void)err;
    static const pc_stamp blank;
    envelope->translator = (pc_translator){pc_read_stamped_pprof, &blank};
    return PC_OK;
}

static pc_http_response success(const pc_http_request *request) {
    (void)request;
    return (pc_http_response){.status = 204};
}

static pc_status start_server(receiver *r, const pc_stage *stage, const pc_pprof_server_config *config, pc_error *err) {
    static const pc_http_protocol protocol = {.find_fault = find_fault, .address = address, .success = success};
    r->server = (pc_http_receiver){.stage = stage, .config = &config->receiver, .protocol = &protocol};
    return pc_http_receiver_start(&r->server, config->endpoint, err);
}

static pc_status add_scraper(receiver *r, const pc_stage *stage, const pc_pprof_target *target, pc_error *err) {
    return pc_scraper_start(&r->scrapers.at[r->scrapers.count++], stage, target, err);
}

static pc_status start(pc_stage *stage, pc_error *err) {
    const pc_pprof_config *config = stage->config;
    receiver *r = stage->state;
    r->scrapers.at = pc_alloc_zeroed(config->targets.count + 1, sizeof *r->scrapers.at);
    if (!r->scrapers.at) return pc_fail_nomem(err);
    for (size_t i = 0; i < config->targets.count; i++)
        PC_TRY_AT(add_scraper(r, stage, &config->targets.at[i], err), err, "targets[%zu]", i);
    if (config->remote.endpoint) PC_TRY_AT(add_scraper(r, stage, &config->remote, err), err, "remote");
    if (config->file.include) PC_TRY(pc_file_rounds_start(&r->files, stage, &config->file, err));
    if (config->server.endpoint) PC_TRY_AT(start_server(r, stage, &config->server, err), err, "server");
    return PC_OK;
}

static void ready(pc_stage *stage) {
    receiver *r = stage->state;
    PC_EACH (scraper, r->scrapers) pc_scraper_begin(scraper);
    if (r->files.config) pc_errand_begin(&r->files.errand);
}

static bool drain(pc_stage *stage) {
    receiver *r = stage->state;
    bool is_done = pc_http_receiver_drain(&r->server);
    is_done &= pc_file_rounds_drain(&r->files);
    PC_EACH (scraper, r->scrapers) is_done &= pc_scraper_drain(scraper);
    return is_done;
}

static void stop(pc_stage *stage) {
    receiver *r = stage->state;
    pc_http_receiver_stop(&r->server);
    pc_file_rounds_stop(&r->files);
    PC_EACH (scraper, r->scrapers) pc_scraper_stop(scraper);
    pc_free(r->scrapers.at);
}

const pc_component pc_pprof_receiver = {
    .role = PC_RECEIVER,
    .name = "pprof",
    .doc = "[Scrapes](receivers.md#pprof) Go services or any URL for pprof, reads it from files, or takes it by POST.",
    .schema = {.options = pc_pprof_options, .size = sizeof(pc_pprof_config), .check = pc_pprof_check_config},
    .state_size = sizeof(receiver),
    .start = start,
    .ready = ready,
    .drain = drain,
    .stop = stop,
};
