/* The transposes of matrix products and convolutions, in the forms that the later passes run best.
 */
#include "passes/contraction.h"
#include "passes/differentiate_internal.h"

enum {
    SPATIAL = 2,             /* a convolution's first spatial axis */
    TRANSPOSE_OVER_COPY = 2, /* the time that one takes over the other */
};

static dim extent(ir_value x, int axis)
{
    return x->type.shape.at[axis];
}

static dim number(const ir_builder *b, int64_t value)
{
    return dim_const(ir_builder_context(b), value);
}

/* Matrix products. */

/* [B.., R, C] as [kept.., shared.. * R, C], where the shared axes are those that `small` lacks. */
static ir_value stack_rows(ir_builder *b, ir_value x, ir_value small)
{
    int rows = x->type.shape.rank - 2, first = rows;
    for (int axis = rows - 1; axis >= 0; axis--)
        if (dim_is(extent(small, axis), 1))
            x = ir_move_axis(b, x, axis, --first);
    return ir_merge_axes(b, x, first, rows - first + 1);
}

/* x^T y, summed over the batch axes that `small` lacks: one long product, not many and a sum. */
static ir_value summed_product(ir_builder *b, ir_value x, ir_value y, ir_value small)
{
    ir_value z = ir_dot(b, transposed_matrix(b, stack_rows(b, x, small)), stack_rows(b, y, small));
    return ir_reshape(b, z, &small->type.shape);
}

static bool is_read_transposed(ir_value y)
{
    const ir_node *view = (y->node->op == IR_RESHAPE ? y->node->operands[0] : y)->node;
    int last = view->results->type.shape.rank - 1;
    return view->op == IR_TRANSPOSE && view->attrs.perm[last - 1] == last;
}

/* Weights that are read transposed get their gradient written in their own order. But the right
 * operand of a long product is packed, so there the narrower one belongs on the right. */
static ir_value right_cotangent(ir_builder *b, ir_value x, ir_value ct, ir_value y)
{
    int last = x->type.shape.rank - 1;
    ir_value rows = stack_rows(b, x, y);
    double length = (double)extent(rows, MAX(rows->type.shape.rank - 2, 0))->lo;
    double before = (double)extent(x, last)->lo, after = (double)extent(ct, last)->lo;
    bool saves_packing = length * (before - after) > TRANSPOSE_OVER_COPY * before * after;
    if (is_read_transposed(y) && !saves_packing)
        return transposed_matrix(b, summed_product(b, ct, x, transposed_matrix(b, y)));
    return summed_product(b, x, ct, y);
}

static void transpose_dot(ir_builder *b, sweep *s, const ir_node *node, ir_value ct)
{
    ir_value x = node->operands[0], y = node->operands[1];
    ir_value left = without_batch(x), right = without_batch(y);
    if (sweep_wants(s, left)) {
        ir_value term =
            left == x ? ir_dot(b, ct, transposed_matrix(b, y))
                      : summed_product(b, transposed_matrix(b, ct), transposed_matrix(b, y), left);
        sweep_add(s, left, (cotangent){term, NULL});
    }
    if (sweep_wants(s, right))
        sweep_add(s, right, (cotangent){right_cotangent(b, x, ct, right), NULL});
}

/* Windows. */

static ir_value windows_along(ir_builder *b, ir_value x, int axis, dim count, const ir_window *w)
{
    int64_t size = w->size[axis], stride = w->stride[axis];
    if (size == stride && w->dilation[axis] == 1) {
        x = ir_slice_axis(b, x, axis, number(b, 0), 1, dim_muli(count, size));
        return ir_split_axis(b, x, axis, count, number(b, size));
    }
    ir_shape grid = {2, {count, number(b, size)}};
    ir_value places =
        ir_add(b, ir_mul(b, ir_iota(b, &grid, 0), ir_dim_value(b, number(b, stride))),
               ir_mul(b, ir_iota(b, &grid, 1), ir_dim_value(b, number(b, w->dilation[axis]))));
    x = ir_gather(b, ir_move_axis(b, x, axis, 0), 1, &places);
    return ir_move_axis(b, ir_move_axis(b, x, 1, axis + 1), 0, axis);
}

ir_value diff_windows(ir_builder *b, ir_value x, const ir_window *window, const ir_shape *positions,
                      unsigned *taps)
{
    *taps = 0;
    for (int axis = positions->rank - 1; axis >= 0; axis--) {
        bool spans = window->size[axis] > 1;
        x = spans ? windows_along(b, x, axis, positions->at[axis], window)
                  : ir_slice_axis(b, x, axis, number(b, 0), window->stride[axis],
                                  positions->at[axis]);
        *taps = spans ? *taps << 2 | 2 : *taps << 1;
    }
    return x;
}

/* Convolutions. */

/* Padding of zeros is looked through, so that nothing is computed for it. */
static void transpose_conv_input(ir_builder *b, sweep *s, const ir_node *conv, ir_value ct)
{
    ir_value x = conv->operands[0];
    dim start[IR_MAX_RANK];
    const ir_node *pad = x->node;
    bool padded = pad->op == IR_PAD && !sweep_wants(s, pad->operands[1]) &&
                  extent(pad->operands[0], 0) == extent(x, 0) &&
                  extent(pad->operands[0], 1) == extent(x, 1);
    x = padded ? pad->operands[0] : x;
    for (int axis = 0; axis < x->type.shape.rank; axis++)
        start[axis] = padded ? pad->attrs.before[axis] : number(b, 0);
    ir_value w = ir_swap_filters(b, conv->operands[1], conv->attrs.groups);
    ir_value term = ir_conv_transposed(b, ct, w, &conv->attrs.window, conv->attrs.groups, start,
                                       x->type.shape.at);
    sweep_add(s, x, (cotangent){term, NULL});
}

/* The cotangent serves as the filters of a convolution in which batch and channels change places,
 * as do stride and dilation. */
static ir_value filters_by_conv(ir_builder *b, const ir_node *conv, ir_value ct)
{
    ir_value x = conv->operands[0], w = conv->operands[1];
    const ir_window *forward = &conv->attrs.window;
    ir_window window = *forward;
    for (int axis = SPATIAL; axis < x->type.shape.rank; axis++) {
        window.stride[axis] = forward->dilation[axis];
        window.dilation[axis] = forward->stride[axis];
        dim read = dim_addi(dim_muli(dim_addi(extent(ct, axis), -1), forward->stride[axis]),
                            (forward->size[axis] - 1) * forward->dilation[axis] + 1);
        x = ir_slice_axis(b, x, axis, number(b, 0), 1, read);
    }
    x = ir_split_axis(b, x, 1, number(b, conv->attrs.groups), extent(w, 1));
    x = ir_move_axis(b, ir_move_axis(b, x, 2, 0), 2, 1);
    ct = ir_move_axis(b, ct, 1, 0);
    /* A batch of known size is one more spatial axis, so that the sum follows memory. */
    if (dim_is_const(extent(ct, 1))) {
        ct = ir_merge_axes(b, ct, 1, 0);
        for (int axis = IR_MAX_RANK - 1; axis >= SPATIAL; axis--) {
            window.stride[axis] = window.stride[axis - 1];
            window.dilation[axis] = window.dilation[axis - 1];
        }
    } else {
        x = ir_merge_axes(b, x, 1, 2);
    }
    ir_value sums = ir_move_axis(b, ir_conv(b, x, ct, &window, conv->attrs.groups), 1, 0);
    return ir_reshape(b, sums, &w->type.shape);
}

/* The same for any extents: a product with the windows themselves. */
static ir_value filters_by_dot(ir_builder *b, const ir_node *conv, ir_value ct)
{
    ir_value x = conv->operands[0], w = conv->operands[1];
    int n_spatial = x->type.shape.rank - SPATIAL, n_taps = 0;
    dim groups = number(b, conv->attrs.groups);
    ir_shape positions = ct->type.shape;
    positions.at[1] = extent(x, 1);
    unsigned taps;
    x = diff_windows(b, x, &conv->attrs.window, &positions, &taps);
    for (int axis = 0; axis < x->type.shape.rank; axis++)
        if (taps >> axis & 1)
            x = ir_move_axis(b, x, axis, SPATIAL + n_taps++);
    x = ir_merge_axes(b, ir_move_axis(b, x, 0, 1 + n_taps), 1 + n_taps, 1 + n_spatial);
    x = ir_merge_axes(b, ir_split_axis(b, x, 0, groups, extent(w, 1)), 1, 1 + n_taps);
    ct = ir_merge_axes(b, ir_move_axis(b, ct, 0, 1), 1, 1 + n_spatial);
    ct = ir_split_axis(b, ct, 0, groups, dim_div(extent(w, 0), groups));
    return ir_reshape(b, ir_dot(b, ct, transposed_matrix(b, x)), &w->type.shape);
}

static ir_value filters_cotangent(ir_builder *b, const ir_node *conv, ir_value ct)
{
    for (int axis = SPATIAL; axis < ct->type.shape.rank; axis++)
        if (!dim_is_const(extent(ct, axis)))
            return filters_by_dot(b, conv, ct);
    return filters_by_conv(b, conv, ct);
}

void diff_transpose_product(ir_builder *b, sweep *s, const ir_node *node, ir_value ct)
{
    if (ir_shape_is_empty(&ct->type.shape))
        return;
    if (node->op == IR_DOT) {
        transpose_dot(b, s, node, ct);
        return;
    }
    if (sweep_wants(s, node->operands[1]))
        sweep_add(s, node->operands[1], (cotangent){filters_cotangent(b, node, ct), NULL});
    if (sweep_wants(s, node->operands[0]))
        transpose_conv_input(b, s, node, ct);
}
