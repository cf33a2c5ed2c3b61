/* Where dots and convolutions differ, and the views of a matrix. */
#include "passes/contraction.h"

#include "ir/axes.h"

ir_value without_batch(ir_value x)
{
    if (x->node->op != IR_BROADCAST)
        return x;
    ir_value small = x->node->operands[0];
    for (int axis = x->type.shape.rank - 2; axis < x->type.shape.rank; axis++)
        if (small->type.shape.at[axis] != x->type.shape.at[axis])
            return x;
    return small;
}

ir_value transposed_matrix(ir_builder *b, ir_value x)
{
    int last = x->type.shape.rank - 1;
    return ir_move_axis(b, x, last, MAX(last - 1, 0));
}

bool find_contraction(ir_builder *b, const ir_node *node, const ir_value *operands, contraction *c)
{
    if ((node->op != IR_DOT && node->op != IR_CONV) || node->attrs.times)
        return false;
    ir_value x = operands[0], w = operands[1];
    int last = w->type.shape.rank - 1;
    *c = (contraction){.b = b, .node = node, .x = x, .w = w};
    if (node->op == IR_DOT) {
        c->w = without_batch(w);
        c->x_depth = last;
        c->w_depth = last - 1;
        c->x_axes = 1U << c->x_depth;
        c->w_axes = 1U << c->w_depth;
        c->length = w->type.shape.at[c->w_depth];
    } else {
        c->x_depth = c->w_depth = 1;
        c->x_axes = c->w_axes = (2U << last) - 2; /* all but the first */
        c->length = dim_product(ir_builder_context(b), last, &w->type.shape.at[1]);
    }
    return !ir_shape_is_empty(&x->type.shape) && !ir_shape_is_empty(&w->type.shape);
}

bool is_grouped(const contraction *c)
{
    return c->node->attrs.groups > 1;
}

ir_value contract(const contraction *c, ir_value x, ir_value w, ir_op times)
{
    ir_attrs attrs = c->node->attrs;
    attrs.times = times;
    if (c->node->op == IR_DOT) {
        ir_shape batched = c->node->results->type.shape;
        batched.at[c->w_depth] = w->type.shape.at[c->w_depth];
        w = ir_broadcast(c->b, w, &batched);
    }
    return ir_product(c->b, c->node->op, x, w, &attrs);
}

ir_value over_columns(const contraction *c, ir_value v)
{
    ir_shape shape = v->type.shape;
    if (c->node->op == IR_CONV) {
        shape.at[0] = v->type.shape.at[1];
        shape.at[1] = v->type.shape.at[0];
    }
    return ir_reshape(c->b, v, &shape);
}
