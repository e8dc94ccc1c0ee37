/* ottl/function.h: what an editor or a converter is. To add one, write a row in a table of ottl/functions/.
 * Both only compute a value. That of an editor, whose name starts in lower case, is then written to its first argument.
 */
#pragma once

#include "ottl/values.h"

/* What a parameter takes: a value of one type, or one of the kinds after that, and any of the flags. */
enum {
    PC_ARG_ANY = PC_VALUE_EMPTY,
    PC_ARG_STRING = PC_VALUE_STRING,
    PC_ARG_BOOL = PC_VALUE_BOOL,
    PC_ARG_INT = PC_VALUE_INT,
    PC_ARG_DOUBLE = PC_VALUE_DOUBLE,
    PC_ARG_LIST = PC_VALUE_ARRAY,
    PC_ARG_MAP = PC_VALUE_MAP,
    PC_ARG_BYTES = PC_VALUE_BYTES,
    PC_ARG_TIME = PC_OTTL_TIME,
    PC_ARG_DURATION = PC_OTTL_DURATION,

    PC_ARG_STRINGS = 16, /* a list of them */
    PC_ARG_REGEX,
    PC_ARG_GLOB,
    PC_ARG_LAZY,      /* this and those below are left for the function to evaluate */
    PC_ARG_CONVERTER, /* the name of one that takes a string */
    PC_ARG_LAMBDA,    /* plus the number of its parameters */

    PC_ARG_KIND = 0xff,
    PC_ARG_OPTIONAL = 1 << 8,
    PC_ARG_LITERAL = 1 << 9,
    PC_ARG_CONVERTED = 1 << 10, /* another type is converted, and nil passes */
};

typedef struct {
    const char *name;
    unsigned takes;
} pc_ottl_parameter;

typedef struct pc_ottl_function pc_ottl_function;

typedef struct {
    pc_ottl_run *run;
    const pc_ottl_function *function;
    const pc_ottl_node *const *nodes;      /* NULL for an argument that was left out, */
    pc_value args[PC_OTTL_MOST_ARGUMENTS]; /* whose value is all zeros */
    const pc_regex *regex;                 /* what its regex or glob compiled to */
    bool keeps_target;                     /* an editor sets this if there is nothing to write */
} pc_ottl_call;

struct pc_ottl_function {
    const char *name;
    pc_status (*compute)(pc_ottl_call *call, pc_value *out);
    pc_status (*check)(pc_ottl_call *call); /* when compiling; only arguments that are literals have values */
    int64_t variant;                        /* for functions that share their code */
    unsigned uses;
    pc_ottl_parameter parameters[PC_OTTL_MOST_ARGUMENTS];
};

/* Each table ends with {0}. */
extern const pc_ottl_function pc_ottl_editors[], pc_ottl_map_editors[], pc_ottl_pattern_functions[],
    pc_ottl_type_functions[], pc_ottl_string_functions[], pc_ottl_case_functions[], pc_ottl_format_functions[],
    pc_ottl_list_functions[], pc_ottl_lambda_functions[], pc_ottl_time_functions[], pc_ottl_time_text_functions[],
    pc_ottl_code_functions[], pc_ottl_key_value_functions[];

/* The messages of these failures have no place. */
pc_status pc_ottl_find_function(pc_str name, bool is_editor, const pc_ottl_function **out, pc_error *err);
pc_status pc_ottl_fit_argument(pc_ottl_run *run, unsigned takes, pc_value *value);
pc_status pc_ottl_compile_pattern(pc_ottl_run *run, pc_arena *arena, unsigned takes, pc_str text, const pc_regex **out);

/* Which of `names`, that end with NULL, the string argument is. */
pc_status pc_ottl_choose(const pc_ottl_call *call, size_t argument, const char *const *names, size_t *out);

/* PC_INVALID from base/regex.h means that a match reached its bound, which no `error_mode` excuses. */
static inline pc_status pc_ottl_after_matching(pc_ottl_run *run, pc_status status) {
    return status == PC_INVALID ? pc_fail(run->err, PC_TOO_LARGE, "a match reached its limit of steps") : status;
}

static inline pc_status pc_ottl_matches(const pc_ottl_call *call, pc_str text, bool *out) {
    PC_TRY(pc_ottl_spend(call->run, text.size));
    return pc_ottl_after_matching(call->run, pc_regex_test(call->regex, text, out, call->run->err));
}
