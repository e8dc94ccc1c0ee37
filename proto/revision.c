#include "proto/revision.h"

#include "proto/profiles_1_3.pb-c.h"
#include "proto/profiles_1_5.pb-c.h"
#include "proto/profiles_1_7.pb-c.h"
#include "proto/profiles_1_8.pb-c.h"

const char *const pc_revision_names[] = {"auto", "1.3", "1.4", "1.5", "1.7", "1.8", "1.9", "1.10", NULL};

bool pc_revision_named(pc_str name, pc_revision *out) {
    if (pc_str_equal(name, PC_STR("1.11"))) name = PC_STR("1.10");
    for (pc_revision revision = PC_ANY_REVISION; revision <= PC_CURRENT_REVISION; revision++) {
        if (!pc_str_equal(name, pc_str_of(pc_revision_names[revision]))) continue;
        *out = revision;
        return true;
    }
    return false;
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
