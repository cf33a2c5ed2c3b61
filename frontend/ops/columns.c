/* Col2Im: adds every window's elements back into the image. The columns are taken as
 * [image, channel, tap.., window..], with one axis of each kind for each spatial axis. */
#include "frontend/ops/sampling.h"
#include "frontend/ops/windows.h"

/* More taps than this are not written out. */
enum { MAX_SUMMED_TAPS = 64 };

/* Into the padded image, whose padding is then cut off. */
static ir_value scatter_taps(op_call *c, ir_value x, ir_value image, geometry g)
{
    int n = g.rank - SPATIAL;
    ir_value zero = like(c, x, 0), indices[IR_MAX_RANK] = {0};
    image = op_pad_or_crop(c, image, zero, g.before, g.after);
    for (int axis = 0; axis < g.rank; axis++) {
        indices[axis] = scaled(c, op_positions(c, extent(x, axis), axis, rank(x)),
                               (double)g.window.dilation[axis]);
        if (axis < SPATIAL)
            continue;
        ir_value start = op_positions(c, extent(x, axis + n), axis + n, rank(x));
        indices[axis] = add(c, indices[axis], scaled(c, start, (double)g.window.stride[axis]));
        g.before[axis] = dim_muli(g.before[axis], -1);
        g.after[axis] = dim_muli(g.after[axis], -1);
    }
    image = op_scatter(c, IR_ADD, image, x, g.rank, indices);
    return op_pad_or_crop(c, image, zero, g.before, g.after);
}

/* With strides of 1, each tap gives the image one plane of the columns, shifted. In a row of all
 * of a channel's planes that is a slice, once the planes are as large as the image. */
static ir_value shifted_plane(op_call *c, ir_value planes, ir_shape shape, const geometry *g,
                              const dim *windows, int64_t tap)
{
    dim size = dim_product(c->cx, g->rank - SPATIAL, shape.at + SPATIAL), stride = fixed(c, 1);
    dim start = dim_muli(size, tap);
    ir_value inside = ir_scalar(c->b, IR_BOOL, 1);
    for (int axis = g->rank - 1; axis >= SPATIAL; axis--) {
        dim shift =
            dim_addi(g->before[axis], -(tap % g->window.size[axis]) * g->window.dilation[axis]);
        ir_value at = convert(c, op_positions(c, shape.at[axis], axis, g->rank), IR_I32);
        at = add(c, at, op_dim_value(c, shift, IR_I32));
        inside = binary(c, IR_AND, inside, op_is_inside(c, at, windows[axis]));
        start = dim_add(start, dim_mul(shift, stride));
        stride = dim_mul(stride, shape.at[axis]);
        tap /= g->window.size[axis];
    }
    return where(c, inside, reshape(c, slice(c, planes, SPATIAL, start, size), shape),
                 like(c, planes, 0));
}

static ir_value sum_taps(op_call *c, ir_value x, ir_shape shape, const geometry *g, int64_t taps)
{
    int n = g->rank - SPATIAL;
    const dim *windows = x->type.shape.at + n;
    for (int axis = SPATIAL; axis < g->rank; axis++)
        x = op_pad_axis(c, x, like(c, x, 0), axis + n, fixed(c, 0),
                        dim_sub(shape.at[axis], windows[axis]));
    ir_value planes = op_merge_axes(c, x, SPATIAL, 2 * n), sum = like(c, x, 0);
    for (int64_t tap = 0; tap < taps; tap++)
        sum = add(c, sum, shifted_plane(c, planes, shape, g, windows, tap));
    return sum;
}

ir_value op_columns_to_image(op_call *c)
{
    ir_value x = op_ranked(c, 0, 3, 3);
    ir_shape shape = op_known_shape(c, 1), block = op_known_shape(c, 2);
    op_require(c, block.rank == shape.rank, "'image_shape' and 'block_shape' must be equally long");
    dim taps = ir_shape_count(c->cx, &block), channels = dim_div(extent(x, 1), taps);
    for (int axis = 0; axis < SPATIAL; axis++) {
        op_insert_extent(c, &shape, axis, axis ? channels : extent(x, 0));
        op_insert_extent(c, &block, axis, shape.at[axis]);
    }
    ir_value image = broadcast(c, like(c, x, 0), shape);
    geometry g = op_geometry(c, image, broadcast(c, like(c, x, 0), block));
    bool shifts = taps->hi <= MAX_SUMMED_TAPS;
    for (int axis = SPATIAL; axis < g.rank; axis++) {
        dim windows = window_count(&g, axis, shape.at[axis]);
        op_insert_extent(c, &block, block.rank, windows);
        shifts &= g.window.stride[axis] == 1 && shape.at[axis]->hi < INT32_MAX / 2 &&
                  dim_proves_le(windows, shape.at[axis]) && windows->lo > 0;
    }
    x = reshape(c, x, block);
    return shifts ? sum_taps(c, x, shape, &g, taps->constant) : scatter_taps(c, x, image, g);
}
