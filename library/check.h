/* library/check.h: refusing a call, and the checks that let nothing in that would break what pprofile/batch.h promises.
 * `name` is what the caller knows an argument as. Threads: any; each has its own latest error. */
#pragma once

#include "library/public.h"

pc_error *pc_latest_error(void);

/* Each is worth the status that it reports. */
#define pc_refuse(status, ...) pc_fail(pc_latest_error(), status, __VA_ARGS__)
#define pc_refuse_nomem() pc_refuse(PPROFILE_NO_MEMORY, "out of memory")

/* PC_TRY, for the public statuses. */
#define PC_ENSURE(call)                                                                                                \
    do {                                                                                                               \
        pprofile_status ensured_ = (call);                                                                             \
        if (ensured_ != PPROFILE_OK) return ensured_;                                                                  \
    } while (0)

#define PC_ENSURE_GIVEN(pointer)                                                                                       \
    do {                                                                                                               \
        if (!(pointer)) return pc_refuse(PPROFILE_INVALID, "%s is NULL", #pointer);                                    \
    } while (0)

pprofile_status pc_check_id(pprofile_id id, uint32_t table_rows, const char *name);

pprofile_status pc_check_attribute(const pprofile_attribute *attribute);
pprofile_status pc_check_function(const pprofile_function *function);
pprofile_status pc_check_mapping(const pc_batch *batch, const pprofile_mapping *mapping);
pprofile_status pc_check_location(const pc_batch *batch, const pprofile_location *location);
pprofile_status pc_check_stack(const pc_batch *batch, const pprofile_stack *stack);

pprofile_status pc_check_resource(const pprofile_resource *resource);
pprofile_status pc_check_scope(const pprofile_scope *scope);
pprofile_status pc_check_profile(const pc_batch *batch, const pprofile_profile *profile);
pprofile_status pc_check_sample(const pc_batch *batch, const pprofile_sample *sample);
