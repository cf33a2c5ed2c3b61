/* Operators that extend a model beyond arithmetic, and the checks on calls of other graphs. */
#ifndef FRONTEND_OPS_EXTENSION_H
#define FRONTEND_OPS_EXTENSION_H

#include "frontend/ops/call.h"

ir_value op_custom(op_call *c);
ir_value op_cached(op_call *c);
/* Gives the main graph the states of its cached values. They follow every other output. */
void op_keep_cached(const expander *e);

/* Holds a call's operands to the types that its function declares, if it declares any. */
bool op_check_arguments(op_call *c, const model_graph *function);

#endif
