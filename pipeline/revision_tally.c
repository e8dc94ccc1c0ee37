#include "pipeline/revision_tally.h"

#include <inttypes.h>

void pc_revision_tally_add(pc_revision_tally *tally, const char *receiver, const pc_findings *found, uint64_t samples) {
    if (*found->skipped_key && !tally->has_skipped_key) {
        pc_log(PC_LOG_WARN, receiver, "Skipping JSON keys that no revision of OTLP profiles has, such as \"%s\"",
               found->skipped_key);
        tally->has_skipped_key = true;
    }
    if (samples == 0) return;
    const char *name = pc_revision_names[found->revision];
    if (tally->requests[found->revision]++ == 0)
        pc_log(PC_LOG_INFO, receiver, "First request in OTLP revision %s", name);
    if (found->rival == PC_ANY_REVISION) return;
    tally->ambiguous++;
    pc_log_limited(&tally->ambiguity_log, PC_LOG_WARN, receiver,
                   "Read an ambiguous request as OTLP %s, though it is also valid as %s, with another meaning (%" PRIu64
                   " so far). Set `revision` on the receiver to settle it",
                   name, pc_revision_names[found->rival], tally->ambiguous);
}

void pc_revision_tally_log(const pc_revision_tally *tally, const char *receiver) {
    pc_buf counts = {0};
    for (pc_revision revision = PC_REVISION_1_3; revision <= PC_CURRENT_REVISION; revision++)
        if (tally->requests[revision])
            pc_buf_printf(&counts, "%s%" PRIu64 " in %s", counts.size ? ", " : "", tally->requests[revision],
                          pc_revision_names[revision]);
    if (tally->ambiguous) pc_buf_printf(&counts, "; %" PRIu64 " of them ambiguous", tally->ambiguous);
    if (counts.size) pc_log(PC_LOG_INFO, receiver, "Requests by OTLP revision: %s", pc_buf_c_str(&counts));
    pc_buf_free(&counts);
}
