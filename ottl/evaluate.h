/* ottl/evaluate.h: runs compiled trees on the object at hand. */
#pragma once

#include "ottl/function.h"

pc_status pc_ottl_evaluate(pc_ottl_run *run, const pc_ottl_node *node, pc_value *out);
pc_status pc_ottl_holds(pc_ottl_run *run, const pc_ottl_node *condition, bool *out);

/* `arguments` has a value for each of its parameters. */
pc_status pc_ottl_call_lambda(pc_ottl_run *run, const pc_ottl_node *lambda, const pc_value *arguments, pc_value *out);

/* The same for a lambda that judges an item of `source` by its key and value. Of frames, each name is judged once. */
pc_status pc_ottl_call_predicate(pc_ottl_run *run, const pc_ottl_node *source, const pc_ottl_node *predicate,
                                 const pc_value arguments[2], bool *out);

/* Evaluates the arguments of a call, and computes its result. The caller zeroes `call`. */
pc_status pc_ottl_invoke(pc_ottl_run *run, const pc_ottl_node *node, pc_ottl_call *call, pc_value *out);

/* Whether `key` is of the type that `collection` takes, and for a list within its length. */
pc_status pc_ottl_check_key(pc_ottl_run *run, const pc_value *collection, const pc_value *key);

/* `*total` becomes itself plus, minus, times or divided by `operand`. */
pc_status pc_ottl_calculate(pc_ottl_run *run, pc_value *total, char sign, const pc_value *operand);

/* Runs the editor of a statement, unless its condition fails. A statement that fails changes nothing. */
pc_status pc_ottl_execute(pc_ottl_run *run, const pc_ottl_statement *statement);
