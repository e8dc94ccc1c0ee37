#include "proto/relay.h"

pc_status pc_relay_skim(pc_signal signal, pc_encoding encoding, pc_str request, pc_relay_counts *out, pc_error *err) {
    (void)encoding, (void)request, (void)out;
    return pc_fail(err, PC_FAILED, "%s are not relayed yet", pc_signals[signal].name);
}
