#include "cli/commands.h"

#include "cli/console.h"
#include "cli/inputs.h"
#include "formats/summary.h"

static pc_status add_record(void *summary, const pc_input *input, const pc_record *record, pc_error *err) {
    return pc_summary_add(summary, input, record, err);
}

pc_status pc_inspect(const pc_arguments *arguments, pc_reading *reading, pc_buf *out) {
    pc_summary summary = {0};
    pc_error err;
    pc_memory_set_budget(pc_command_budget());
    pc_status status = pc_inputs_visit(arguments, add_record, &summary, &err);
    if (status == PC_OK) {
        pc_summary_finish(&summary);
        (arguments->as_json ? pc_summary_print_json : pc_summary_print)(&summary, out);
    }
    pc_summary_free(&summary);
    return pc_note_failure(reading, status, &err);
}
