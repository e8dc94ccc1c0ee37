#include "cli/daemon.h"

#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "base/version.h"
#include "pipeline/service.h"

static const int handled_signals[] = {SIGTERM, SIGINT, SIGHUP};

static void on_signal(uv_signal_t *handle, int number) {
    if (number == SIGHUP) {
        pc_log(PC_LOG_WARN, NULL, "Ignoring SIGHUP: a new configuration needs a restart");
        return;
    }
    pc_log(PC_LOG_INFO, NULL, "Received SIG%s. Starting shutdown...", sigabbrev_np(number));
    uv_stop(handle->loop);
}

/* Go prefers these names in upper case, and so deployments set them; gRPC and libcurl want lower case. */
static void adopt_proxy_variables(void) {
    static const char *const names[][2] = {
        {"HTTP_PROXY", "http_proxy"}, {"HTTPS_PROXY", "https_proxy"}, {"NO_PROXY", "no_proxy"}};
    for (size_t i = 0; i < PC_COUNT(names); i++) {
        const char *value = getenv(names[i][0]);
        if (value && *value) setenv(names[i][1], value, true);
    }
}

void pc_process_prepare(void) {
    adopt_proxy_variables();
    /* A peer that hangs up, or a file at its size limit, is an error to handle and no reason to die. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    /* glibc would hand each request's buffers back to the kernel; faulting them in again doubles the cost of a relay.
     */
    mallopt(M_MMAP_THRESHOLD, 16 * PC_MIB);
    mallopt(M_TRIM_THRESHOLD, 32 * PC_MIB);
    /* The usual soft limit on descriptors is for programs that use select. */
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
}

pc_status pc_daemon_run(const pc_plan *plan, pc_error *err) {
    pc_process_prepare();
    uv_loop_t loop;
    int failure = uv_loop_init(&loop);
    if (failure) return pc_fail(err, PC_IO, "cannot start the event loop: %s", uv_strerror(failure));
    uv_signal_t signals[PC_COUNT(handled_signals)];
    for (size_t i = 0; i < PC_COUNT(signals); i++) {
        uv_signal_init(&loop, &signals[i]);
        uv_signal_start(&signals[i], on_signal, handled_signals[i]);
    }

    pc_log(PC_LOG_INFO, NULL, "profcol " PC_VERSION);
    pc_service service;
    pc_status status = pc_service_start(&service, &loop, plan, err);
    if (status == PC_OK) {
        pc_log(PC_LOG_INFO, NULL, "Everything is ready. Begin running and processing data.");
        uv_run(&loop, UV_RUN_DEFAULT);
    }
    pc_service_stop(&service);

    for (size_t i = 0; i < PC_COUNT(signals); i++) uv_close((uv_handle_t *)&signals[i], NULL);
    uv_run(&loop, UV_RUN_DEFAULT); /* for handles to close */
    uv_loop_close(&loop);
    if (status == PC_OK) pc_log(PC_LOG_INFO, NULL, "Shutdown complete.");
    return status;
}
