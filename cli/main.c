#include <openssl/crypto.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "base/version.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/components.h"
#include "cli/configuration.h"
#include "cli/console.h"
#include "cli/daemon.h"
#include "cli/gates.h"
#include "config/yaml.h"

static pc_status run_configured(const pc_arguments *arguments, pc_reading *reading, pc_buf *output) {
    pc_node *root = NULL;
    pc_plan plan = {0};
    pc_status loaded = pc_configuration_load(arguments, reading, &root);
    pc_status status = loaded == PC_OK ? pc_plan_read(&plan, reading, root, pc_components) : loaded;
    pc_error err;
    const pc_telemetry_config *telemetry = &plan.service.telemetry;
    bool only_reads = arguments->command == PC_VALIDATE || arguments->command == PC_PRINT_CONFIG;
    if (status == PC_OK && only_reads)
        pc_log_configure(telemetry->logs.level, telemetry->logs.encoding); /* and open no files */
    else if (status == PC_OK)
        status = pc_note_failure(reading, pc_telemetry_configure_logs(telemetry, &err), &err);
    pc_configuration_log_warnings(reading);
    if (arguments->command == PC_PRINT_CONFIG &&
        (status == PC_OK || (loaded == PC_OK && arguments->skips_validation))) {
        (arguments->as_json ? pc_json_print : pc_yaml_print)(root, !arguments->unredacted, output);
        return PC_OK;
    }
    if (status != PC_OK || arguments->command == PC_VALIDATE || pc_daemon_run(arguments, &plan, &err) == PC_OK)
        return status;
    return pc_reject(reading, NULL, "%s", err.text);
}

static pc_status run(int argc, char **argv, pc_reading *reading, pc_buf *output) {
    pc_arguments arguments = {0};
    PC_TRY(pc_arguments_parse(&arguments, reading, argc, argv));
    switch (arguments.command) {
    case PC_HELP: pc_buf_add(output, pc_str_of(pc_usage)); return PC_OK;
    case PC_SHOW_VERSION: pc_buf_add(output, PC_STR("profcol version " PC_VERSION "\n")); return PC_OK;
    case PC_COMPONENTS: pc_components_describe(output); return PC_OK;
    case PC_FEATURE_GATE: return pc_gates_describe(arguments.inputs, reading, output);
    case PC_REFERENCE: pc_components_manual(output); return PC_OK;
    case PC_CONVERT: return pc_convert(&arguments, reading);
    case PC_INSPECT: return pc_inspect(&arguments, reading, output);
    case PC_SEND: return pc_send(&arguments, reading, output);
    default: return run_configured(&arguments, reading, output);
    }
}

static pc_status print(pc_reading *reading, pc_buf *output) {
    if (output->failed) return pc_reject_nomem(reading);
    bool written = fputs(pc_buf_c_str(output), stdout) >= 0 && fflush(stdout) == 0;
    return written ? PC_OK : pc_reject(reading, NULL, "cannot write to standard output");
}

int main(int argc, char **argv) {
    OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, NULL); /* threads of gRPC that use it may outlast main */
    pc_reading reading = {0};
    pc_buf output = {0};
    bool succeeded = run(argc, argv, &reading, &output) == PC_OK;
    succeeded &= print(&reading, &output) == PC_OK; /* after a failure too, as `send` says how far it got */
    if (!succeeded) pc_print_remarks("Error", &reading.mistakes);
    pc_buf_free(&output);
    pc_reading_free(&reading);
    return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}
