/* The shapes and views that many expansions share. */
#include "frontend/ops/formula.h"

#include "ir/axes.h"

void op_check_rank(op_call *c, int rank)
{
    op_require(c, rank <= IR_MAX_RANK, "a tensor would have more than %d axes; merge some",
               IR_MAX_RANK);
}

void op_insert_extent(op_call *c, ir_shape *shape, int axis, dim extent)
{
    op_check_rank(c, shape->rank + 1);
    for (int i = shape->rank++; i > axis; i--)
        shape->at[i] = shape->at[i - 1];
    shape->at[axis] = extent;
}

dim op_count(op_call *c, ir_value x, unsigned axes)
{
    dim count = fixed(c, 1);
    for (int axis = 0; axis < rank(x); axis++)
        if (has_axis(axes, axis))
            count = dim_mul(count, extent(x, axis));
    return count;
}

ir_value op_stored(op_call *c, ir_value x)
{
    const ir_tensor *known = ir_known_tensor(c->b, x);
    return known ? op_constant(c, known) : x;
}

ir_value op_dim_value(op_call *c, dim value, ir_dtype to)
{
    return convert(c, ir_dim_value(c->b, value), to);
}

static ir_shape one_long_axis(op_call *c, dim n, int axis, int rank)
{
    ir_shape shape = {0};
    for (int i = 0; i < rank; i++)
        op_insert_extent(c, &shape, i, i == axis ? n : fixed(c, 1));
    return shape;
}

dim op_measure(op_call *c, ir_value count, dim limit, const char *what)
{
    const model_names *results = &c->node->source->outputs;
    const char *stem = results->count && *results->at[0] ? results->at[0] : "result";
    return ir_measure(c->b, count, limit, arena_printf(&c->cx->arena, "%s_%s", stem, what));
}

ir_value op_positions(op_call *c, dim n, int axis, int rank)
{
    ir_shape shape = one_long_axis(c, n, axis, rank);
    return op_checked(c, ir_iota(c->b, &shape, axis));
}

ir_value op_along(op_call *c, ir_value v, int axis, int rank)
{
    return reshape(c, v, one_long_axis(c, element_count(c, v), axis, rank));
}

ir_value op_per_channel(op_call *c, ir_value v, ir_value x)
{
    require_eq(c, element_count(c, v), extent(x, 1), "each channel needs one value");
    return op_along(c, v, 1, rank(x));
}

ir_value op_unsqueeze(op_call *c, ir_value x, int axis)
{
    ir_shape shape = x->type.shape;
    op_insert_extent(c, &shape, axis, fixed(c, 1));
    return reshape(c, x, shape);
}

ir_value op_squeeze(op_call *c, ir_value x, unsigned axes)
{
    ir_shape shape = {0};
    for (int axis = 0; axis < rank(x); axis++) {
        if (has_axis(axes, axis))
            require_eq(c, extent(x, axis), fixed(c, 1), "only an axis of extent 1 can be removed");
        else
            shape.at[shape.rank++] = extent(x, axis);
    }
    return reshape(c, x, shape);
}

ir_value op_row_major(op_call *c, ir_value x)
{
    int order[IR_MAX_RANK] = {0};
    for (int axis = 0; axis < rank(x); axis++)
        order[axis] = axis;
    return ir_is_constant(x) ? x : op_checked(c, ir_copy(c->b, x, order, 0, 0));
}

ir_value op_channels_last(op_call *c, ir_value x)
{
    return op_row_major(c, op_move_axis(c, x, 1, rank(x) - 1));
}

ir_value op_split_axis(op_call *c, ir_value x, int axis, dim outer)
{
    ir_shape shape = x->type.shape;
    dim inner = dim_is(outer, 0) ? NULL : dim_exact_div(shape.at[axis], outer);
    inner = inner ? inner : dim_div(shape.at[axis], outer);
    require_eq(c, shape.at[axis], dim_mul(outer, inner), "an axis must split into equal parts");
    shape.at[axis] = inner;
    op_insert_extent(c, &shape, axis, outer);
    return reshape(c, x, shape);
}

ir_value op_merge_axes(op_call *c, ir_value x, int first, int count)
{
    ir_shape shape = {0};
    for (int axis = 0; axis < rank(x); axis++)
        if (axis < first || axis >= first + count)
            shape.at[shape.rank++] = extent(x, axis);
    op_insert_extent(c, &shape, first, dim_product(c->cx, count, x->type.shape.at + first));
    return reshape(c, x, shape);
}

ir_value op_repeat(op_call *c, ir_value x, int axis, dim times)
{
    x = op_unsqueeze(c, x, axis + 1);
    ir_shape shape = x->type.shape;
    shape.at[axis + 1] = times;
    return op_merge_axes(c, broadcast(c, x, shape), axis, 2);
}

ir_value op_pick(op_call *c, ir_value x, int axis, int64_t index)
{
    require_le(c, fixed(c, index + 1), extent(x, axis), "an operand must have enough elements");
    return op_squeeze(c, slice(c, x, axis, fixed(c, index), fixed(c, 1)), 1U << axis);
}

ir_value op_pad_or_crop(op_call *c, ir_value x, ir_value fill, const dim *before, const dim *after)
{
    dim zero = fixed(c, 0), head[IR_MAX_RANK] = {0}, tail[IR_MAX_RANK] = {0};
    for (int axis = 0; axis < rank(x); axis++) {
        head[axis] = dim_max(before[axis], zero);
        tail[axis] = dim_max(after[axis], zero);
    }
    ir_value y = op_pad(c, x, fill, head, tail);
    for (int axis = 0; axis < rank(x); axis++) {
        dim length = dim_add(extent(x, axis), dim_add(before[axis], after[axis]));
        require_le(c, zero, length, "cropping must not remove more than there is");
        if (head[axis] != before[axis] || tail[axis] != after[axis])
            y = slice(c, y, axis, dim_sub(head[axis], before[axis]), length);
    }
    return y;
}

ir_value op_pad_axis(op_call *c, ir_value x, ir_value fill, int axis, dim before, dim after)
{
    dim head[IR_MAX_RANK], tail[IR_MAX_RANK];
    for (int i = 0; i < IR_MAX_RANK; i++) {
        head[i] = i == axis ? before : fixed(c, 0);
        tail[i] = i == axis ? after : fixed(c, 0);
    }
    return op_pad_or_crop(c, x, fill, head, tail);
}

dim op_from_end(dim position, dim n)
{
    if (position->lo >= 0)
        return position;
    if (position->hi < 0)
        return dim_add(position, n);
    dim zero = dim_const(n->cx, 0);
    dim is_negative = dim_min(dim_max(dim_sub(zero, position), zero), dim_const(n->cx, 1));
    return dim_add(position, dim_mul(is_negative, n));
}
