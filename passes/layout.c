/* Layouts spread forwards from the products, whose register tiles want contiguous columns. */
#include "passes/layout.h"

enum { MIN_ROW_LENGTH = 32 }; /* for a depthwise convolution to run along its rows */

int last_long_axis(const ir_shape *shape)
{
    int axis = shape->rank - 1;
    while (axis >= 0 && dim_is(shape->at[axis], 1))
        axis--;
    return axis;
}

double extent_of(ir_value x, int axis)
{
    return dim_estimate(x->type.shape.at[axis]);
}

/* The axis that counts the same neighbours after the reshape. */
static int reshaped_axis(ir_context *cx, const ir_shape *from, int axis, const ir_shape *to)
{
    dim behind = dim_product(cx, from->rank - axis - 1, &from->at[axis + 1]);
    for (int i = to->rank - 1; i >= 0; i--)
        if (!dim_is(to->at[i], 1) && dim_product(cx, to->rank - i - 1, &to->at[i + 1]) == behind)
            return i;
    return last_long_axis(to);
}

/* An operand that was broadcast has less say than one that is read in full. */
static int operands_axis(const ir_node *node, const int *inner)
{
    int found = ANY_AXIS, last = last_long_axis(&node->results[0].type.shape);
    for (int i = 0; i < node->n_operands; i++) {
        int axis = inner[node->operands[i]->id];
        if (axis != ANY_AXIS && (found == ANY_AXIS || found == last))
            found = axis;
    }
    return found;
}

/* A depthwise convolution can vectorize along long rows, if that is how its input lies already. */
static bool runs_along_rows(const ir_node *conv, int inner)
{
    int last = conv->results->type.shape.rank - 1;
    return inner == last && dim_is(conv->operands[1]->type.shape.at[1], 1) &&
           conv->attrs.groups > 1 && conv->attrs.window.stride[last] == 1 &&
           extent_of(conv->results, last) >= MIN_ROW_LENGTH;
}

static int inner_axis(ir_context *cx, const ir_node *node, ir_value x, const int *inner)
{
    const ir_shape *shape = &x->type.shape;
    int followed = node->n_operands ? inner[node->operands[0]->id] : ANY_AXIS;
    switch (node->op) {
    case IR_CONST:
    case IR_DIMS:
    case IR_IOTA:
    case IR_BROADCAST: return ANY_AXIS;
    case IR_PARAM:
    case IR_SORT:
    case IR_DOT:
    case IR_IF:
    case IR_CUSTOM:
    case IR_WHILE: return last_long_axis(shape);
    case IR_CONV:
        if (runs_along_rows(node, followed))
            return followed;
        return extent_of(x, 1) >= MIN_COLUMNS ? 1 : last_long_axis(shape);
    case IR_COPY: return node->attrs.perm[shape->rank - 1];
    case IR_GATHER:
        /* An axis that no index selects is read as it lies. */
        if (followed < node->n_operands - 1)
            return last_long_axis(shape);
        return followed + shape->rank - node->operands[0]->type.shape.rank;
    case IR_SCATTER: return followed;
    case IR_RESHAPE:
        if (followed == ANY_AXIS)
            return ANY_AXIS;
        return reshaped_axis(cx, &node->operands[0]->type.shape, followed, shape);
    case IR_TRANSPOSE:
        for (int axis = 0; axis < shape->rank; axis++)
            if (node->attrs.perm[axis] == followed)
                return axis;
        return ANY_AXIS;
    default: return operands_axis(node, inner);
    }
}

const int *choose_inner_axes(const ir_graph *g)
{
    int *inner = NEW_ARRAY(&g->cx->arena, int, g->n_values);
    for (int i = 0; i < g->nodes.count; i++) {
        const ir_node *node = g->nodes.at[i];
        for (int r = 0; r < node->n_results; r++) {
            ir_value x = &node->results[r];
            int axis = inner_axis(g->cx, node, x, inner);
            bool vanished = axis != ANY_AXIS && dim_is(x->type.shape.at[axis], 1);
            inner[x->id] = vanished ? last_long_axis(&x->type.shape) : axis;
        }
    }
    return inner;
}
