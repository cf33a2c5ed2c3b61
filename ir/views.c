/* Composing views: a view that changes nothing vanishes, two of a kind become one, and a broadcast
 * moves outwards, so that whatever is done to its operand is done small. */
#include "ir/emit.h"

static ir_value simplify_reshape(ir_builder *b, ir_value x, const ir_shape *shape)
{
    ir_value inner = ir_inside(x, IR_RESHAPE), small = ir_inside(x, IR_BROADCAST);
    if (ir_shape_equal(&x->type.shape, shape))
        return x;
    if (inner)
        return ir_reshape(b, inner, shape);
    if (small && ir_shape_is_unit(&small->type.shape))
        return ir_broadcast(b, ir_reshape(b, small, &(ir_shape){0}), shape);
    return NULL;
}

/* Whether only axes of extent 1 change places. */
static bool keeps_order(const int *perm, const ir_shape *result)
{
    for (int i = 0, last = -1; i < result->rank; i++) {
        if (dim_is(result->at[i], 1))
            continue;
        if (perm[i] < last)
            return false;
        last = perm[i];
    }
    return true;
}

static ir_value simplify_transpose(ir_builder *b, ir_value x, const int *perm,
                                   const ir_shape *shape)
{
    ir_value inner = ir_inside(x, IR_TRANSPOSE), small = ir_inside(x, IR_BROADCAST);
    if (inner) {
        int both[IR_MAX_RANK];
        for (int i = 0; i < shape->rank; i++)
            both[i] = x->node->attrs.perm[perm[i]];
        return ir_transpose(b, inner, both);
    }
    if (small)
        return ir_broadcast(b, ir_transpose(b, small, perm), shape);
    return keeps_order(perm, shape) ? ir_reshape(b, x, shape) : NULL;
}

static ir_value simplify_broadcast(ir_builder *b, ir_value x, const ir_shape *shape)
{
    ir_value small = ir_inside(x, IR_BROADCAST);
    if (ir_shape_equal(&x->type.shape, shape))
        return x;
    return small ? ir_broadcast(b, small, shape) : NULL;
}

static bool takes_all(ir_value x, const ir_attrs *slice, const ir_shape *shape)
{
    for (int i = 0; i < shape->rank; i++)
        if (!dim_is(slice->start[i], 0) || slice->step[i] != 1)
            return false;
    return ir_shape_equal(&x->type.shape, shape);
}

static bool is_modest(int64_t step)
{
    return step >= -IR_MAX_STEP && step <= IR_MAX_STEP;
}

static ir_value slice_of_slice(ir_builder *b, ir_value x, ir_attrs outer, const ir_shape *shape)
{
    const ir_attrs *inner = &x->node->attrs;
    for (int i = 0; i < shape->rank; i++) {
        if (!is_modest(inner->step[i]) || !is_modest(outer.step[i]))
            return NULL;
        outer.start[i] = dim_add(inner->start[i], dim_muli(outer.start[i], inner->step[i]));
        outer.step[i] *= inner->step[i];
    }
    return ir_slice(b, x->node->operands[0], outer.start, outer.step, shape);
}

static ir_value slice_of_broadcast(ir_builder *b, ir_value small, ir_attrs slice,
                                   const ir_shape *shape)
{
    ir_shape part = *shape;
    for (int i = 0; i < shape->rank; i++) {
        if (dim_is(small->type.shape.at[i], 1)) {
            part.at[i] = small->type.shape.at[i];
            slice.start[i] = dim_const(b->cx, 0);
        }
    }
    return ir_broadcast(b, ir_slice(b, small, slice.start, slice.step, &part), shape);
}

static ir_value simplify_slice(ir_builder *b, ir_value x, const ir_attrs *slice,
                               const ir_shape *shape)
{
    ir_value small = ir_inside(x, IR_BROADCAST);
    if (takes_all(x, slice, shape))
        return x;
    if (small)
        return slice_of_broadcast(b, small, *slice, shape);
    return ir_inside(x, IR_SLICE) ? slice_of_slice(b, x, *slice, shape) : NULL;
}

ir_value ir_simplify_view(ir_builder *b, const ir_node *draft)
{
    ir_value x = draft->operands[0];
    const ir_shape *shape = &draft->results->type.shape;
    switch (draft->op) {
    case IR_RESHAPE: return simplify_reshape(b, x, shape);
    case IR_TRANSPOSE: return simplify_transpose(b, x, draft->attrs.perm, shape);
    case IR_BROADCAST: return simplify_broadcast(b, x, shape);
    case IR_SLICE: return simplify_slice(b, x, &draft->attrs, shape);
    case IR_NO_VIEW: break;
    }
    return NULL;
}
