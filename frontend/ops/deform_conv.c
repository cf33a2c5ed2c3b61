/* DeformConv: what each tap samples, and then a matrix product. Values that go by tap are
 * [image, window, tap, offset group], with windows and taps numbered in row-major order. */
#include "frontend/ops/sampling.h"
#include "frontend/ops/windows.h"

enum { MAX_SPATIAL = 3, TAP_RANK = 4 };

/* step * the coordinate along `axis` of each spatial element of `shape`, in a row. */
static ir_value coordinates(op_call *c, ir_shape shape, int axis, int64_t step)
{
    shape.at[0] = shape.at[1] = fixed(c, 1);
    ir_value along = scaled(c, op_positions(c, shape.at[axis], axis, shape.rank), (double)step);
    return broadcast(c, along, shape);
}

/* An operand [image, group * tap * width, window..], by tap and with `width` last. */
static ir_value by_tap(op_call *c, ir_value v, const ir_shape *result, dim groups, int width)
{
    dim taps = op_count(c, c->in[1], axes_from(c->in[1], SPATIAL));
    ir_shape wanted = *result;
    wanted.at[1] = dim_muli(dim_mul(groups, taps), width);
    for (int axis = 0; axis < wanted.rank; axis++)
        require_eq(c, extent(v, axis), wanted.at[axis], "offsets and masks go by tap and window");
    dim windows = op_count(c, v, axes_from(v, SPATIAL));
    v = reshape(c, v, SHAPE(extent(v, 0), groups, taps, fixed(c, width), windows));
    return op_transpose(c, v, (int[]){0, 4, 2, 1, 3});
}

/* x is [image, spatial.., offset group, channel], and is 0 outside. `mask` may be NULL. */
static ir_value interpolate(op_call *c, ir_value x, const ir_value *at, ir_value mask)
{
    int count = rank(x) - 3;
    ir_value indices[2 + MAX_SPATIAL] = {op_positions(c, extent(x, 0), 0, TAP_RANK)}, sum = NULL;
    indices[1 + count] = op_positions(c, extent(x, 1 + count), TAP_RANK - 1, TAP_RANK);
    for (unsigned corner = 0; corner < 1U << count; corner++) {
        ir_value weight = mask ? mask : like(c, x, 1), inside = ir_scalar(c->b, IR_BOOL, 1);
        for (int i = 0; i < count; i++) {
            ir_value tap = with(c, IR_ADD, unary(c, IR_FLOOR, at[i]), has_axis(corner, i));
            ir_value found = op_is_inside(c, tap, extent(x, 1 + i));
            indices[1 + i] = convert(c, where(c, found, tap, like(c, tap, 0)), IR_I64);
            inside = binary(c, IR_AND, inside, found);
            weight = mul(c, weight, op_filter(c, LINEAR, sub(c, tap, at[i]), 0));
        }
        ir_value term =
            mul(c, op_gather(c, x, 2 + count, indices), op_unsqueeze(c, weight, TAP_RANK));
        term = where(c, op_unsqueeze(c, inside, TAP_RANK), term, like(c, x, 0));
        sum = add_term(c, sum, term);
    }
    return sum;
}

/* [image, window, tap, channel] and the node's weights give [image, filter, window]. */
static ir_value apply_filters(op_call *c, ir_value samples)
{
    dim groups = fixed(c, op_positive(c, "group", 1));
    ir_value w = op_merge_axes(c, c->in[1], SPATIAL, rank(c->in[1]) - SPATIAL);
    require_eq(c, extent(samples, 3), dim_mul(groups, extent(w, 1)),
               "the weights must cover the channels");
    w = op_split_axis(c, op_merge_axes(c, op_move_axis(c, w, 1, 2), 1, 2), 0, groups);
    samples = op_move_axis(c, op_split_axis(c, samples, 3, groups), 3, 1);
    ir_value y = dot(c, op_merge_axes(c, samples, 3, 2), op_move_axis(c, w, 1, 2));
    return op_merge_axes(c, op_move_axis(c, y, 3, 2), 1, 2);
}

ir_value op_deform_conv(op_call *c)
{
    ir_value x = op_ranked(c, 0, SPATIAL + 1, SPATIAL + MAX_SPATIAL), w = c->in[1];
    geometry g = op_geometry(c, x, w);
    dim groups = fixed(c, op_positive(c, "offset_group", 1));
    ir_shape shape = x->type.shape;
    shape.at[1] = extent(w, 0);
    for (int axis = SPATIAL; axis < g.rank; axis++)
        shape.at[axis] = window_count(&g, axis, shape.at[axis]);
    int count = g.rank - SPATIAL;
    ir_value offsets = by_tap(c, op_ranked(c, 2, g.rank, g.rank), &shape, groups, count);
    ir_value at[MAX_SPATIAL] = {0}, mask = NULL;
    for (int i = 0, axis = SPATIAL; i < count; i++, axis++) {
        ir_value window = coordinates(c, shape, axis, g.window.stride[axis]);
        ir_value tap = coordinates(c, w->type.shape, axis, g.window.dilation[axis]);
        tap = sub(c, op_along(c, tap, 2, TAP_RANK), op_dim_value(c, g.before[axis], IR_I64));
        at[i] = add(c, convert(c, add(c, op_along(c, window, 1, TAP_RANK), tap), dtype(x)),
                    op_pick(c, offsets, TAP_RANK, i));
    }
    if (c->in[4])
        mask =
            op_pick(c, by_tap(c, op_ranked(c, 4, g.rank, g.rank), &shape, groups, 1), TAP_RANK, 0);
    x = op_split_axis(c, op_channels_last(c, x), g.rank - 1, groups);
    ir_value samples = op_merge_axes(c, interpolate(c, x, at, mask), TAP_RANK - 1, 2);
    ir_value y = reshape(c, apply_filters(c, samples), shape);
    return c->in[3] ? add(c, y, op_per_channel(c, c->in[3], y)) : y;
}
