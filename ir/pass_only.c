/* Making and telling apart the primitives of passes. */
#include "ir/pass_only.h"

#include "ir/emit.h"

bool ir_multiplies_fields(ir_op op)
{
    return op == IR_MUL_PAIRS || op == IR_MUL_QUADS || op == IR_MUL_MIXED_QUADS;
}

bool ir_works_on_fields(ir_op op)
{
    return ir_multiplies_fields(op) || op == IR_SCALE_PAIRS;
}

bool ir_is_pass_only(ir_op op)
{
    return ir_works_on_fields(op) || op == IR_FINITE_OR || op == IR_COPY || op == IR_JOIN ||
           op == IR_SPREAD;
}

ir_value ir_join(ir_builder *b, ir_value x, int axis)
{
    return ir_emit(b, IR_JOIN, 1, &x, &(ir_attrs){.axis = axis}, NULL);
}

ir_value ir_spread(ir_builder *b, ir_value x, int axis, int64_t count, int shift)
{
    ir_attrs attrs = {.axis = axis, .groups = count, .shift = shift};
    return ir_emit(b, IR_SPREAD, 1, &x, &attrs, NULL);
}

ir_value ir_reduce_in_order(ir_builder *b, ir_op combine, ir_value x, unsigned axes)
{
    ir_attrs attrs = {.combine = combine, .axes = axes, .in_order = true};
    return ir_emit(b, IR_REDUCE, 1, &x, &attrs, NULL);
}

ir_value ir_reapply(ir_builder *b, const ir_node *node, const ir_value *operands)
{
    return ir_emit(b, node->op, node->n_operands, operands, &node->attrs, &node->results->type);
}
