/* ottl/program.h: all that a `filter` or a `transform` does, from its config to its work on a request.
 * Ownership: a program lives in the arena of the reading that it came from. A zeroed one does nothing.
 * Threads: a program never changes once it is read, so any number may apply it at once. */
#pragma once

#include "base/log.h"
#include "ottl/statement.h"
#include "pipeline/component.h"

typedef enum { PC_ERRORS_AS_DEFAULT, PC_ERRORS_IGNORED, PC_ERRORS_SILENT, PC_ERRORS_PROPAGATE } pc_error_mode;
extern const char *const pc_error_mode_names[];

typedef struct pc_ottl_step {
    pc_ottl_statement statement;
    size_t number, line; /* in its list from 1, and in the config. Its text is never logged, as it may be secret */
    struct pc_ottl_step *next;
} pc_ottl_step;

/* One walk over all objects of a context. */
typedef struct pc_ottl_pass {
    pc_ottl_context context;
    pc_error_mode error_mode;
    bool drops; /* those that meet a condition; otherwise they get the statements, as all do if there is no condition */
    bool shares_cache;
    pc_ottl_step *conditions, *statements;
    size_t step_count;
    unsigned uses, writes;
    struct pc_ottl_pass *next;
} pc_ottl_pass;

typedef struct {
    pc_ottl_pass *first, *last;
} pc_ottl_program;

/* For a processor's `apply`. Errors that are ignored go to the log, within `log_limit`. */
pc_status pc_ottl_apply(const pc_ottl_program *program, const char *processor, pc_log_limit *log_limit,
                        const pc_envelope *in, pc_envelope *out, pc_error *err);

/* Reading the config. */

typedef struct {
    pc_ottl_context context; /* PC_OTTL_REQUEST if it is to be inferred */
    pc_error_mode error_mode;
    const pc_node *conditions, *statements; /* the first of each list, or NULL */
    bool shared_cache;
    const pc_node *plain; /* if this is no group, but a text in the list of groups */
} pc_ottl_group;

typedef struct {
    pc_ottl_group *at;
    size_t count;
} pc_ottl_groups;

extern const pc_option_type pc_ottl_texts_option, pc_ottl_group_option; /* the second needs a schema of groups */
extern const pc_schema pc_ottl_filter_group_schema, pc_ottl_transform_group_schema;

/* A key for traces, metrics or logs, which a shared config may hold. */
#define PC_OTHER_SIGNAL(name) PC_TUNING(name), .doc = "this processor only runs in profiles pipelines"

/* These compile the groups onto the end of the program, and record every mistake. */
pc_status pc_ottl_add_filters(pc_ottl_program *program, pc_reading *reading, pc_ottl_groups groups,
                              pc_error_mode by_default);
pc_status pc_ottl_add_transforms(pc_ottl_program *program, pc_reading *reading, pc_ottl_groups groups,
                                 pc_error_mode by_default);
