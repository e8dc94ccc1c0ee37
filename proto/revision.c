#include "proto/revision.h"

#include "proto/profiles_1_3.pb-c.h"
#include "proto/profiles_1_5.pb-c.h"
#include "proto/profiles_1_7.pb-c.h"
#include "proto/profiles_1_8.pb-c.h"

const char *const pc_revision_names[] = {"auto", "1.3", "1.4", "1.5", "1.7", "1.8", "1.9", "1.10", NULL};

pc_status pc_revision_parse(pc_str name, bool may_detect, pc_revision *out, pc_error *err) {
    if (pc_str_equal(name, PC_STR("1.11"))) name = PC_STR("1.10");
    for (pc_revision revision = may_detect ? PC_ANY_REVISION : PC_REVISION_1_3; revision <= PC_CURRENT_REVISION;
         revision++) {
        if (!pc_str_equal(name, pc_str_of(pc_revision_names[revision]))) continue;
        *out = revision;
        return PC_OK;
    }
    if (pc_str_equal(name, PC_STR("1.1"))) /* as YAML tools rewrite 1.10 */
        return pc_fail(err, PC_INVALID, "unknown revision \"1.1\"; did you mean \"1.10\"? Put it in quotes");
    return pc_fail(err, PC_INVALID, "unknown revision \"%.*s\"; valid: %s1.3, 1.4, 1.5, 1.7, 1.8, 1.9, 1.10",
                   PC_STR_ARG(name), may_detect ? "auto, " : "");
}

const ProtobufCMessageDescriptor *pc_revision_schema(pc_revision revision) {
    static const ProtobufCMessageDescriptor *const schemas[] = {
        [PC_REVISION_1_3] = &pb__r3__profiles_data__descriptor,
        [PC_REVISION_1_4] = &pb__r4__profiles_data__descriptor,
        [PC_REVISION_1_5] = &pb__r5__profiles_data__descriptor,
        [PC_REVISION_1_7] = &pb__r7__profiles_data__descriptor,
        [PC_REVISION_1_8] = &pb__r8__profiles_data__descriptor,
        [PC_REVISION_1_9] = &pb__r9__profiles_data__descriptor,
        [PC_REVISION_1_10] = &pb__r10__profiles_data__descriptor,
    };
    return schemas[pc_revision_or_current(revision)];
}
