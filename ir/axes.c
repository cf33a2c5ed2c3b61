/* Rearrangements of axes, and the transposed convolution, which is made of them. */
#include "ir/axes.h"

enum {
    SPATIAL = 2, /* a convolution's first spatial axis */
    /* Each phase of a transposed convolution is a node of its own. */
    MAX_PHASES = 1 << 12,
};

static dim number(const ir_builder *b, int64_t value)
{
    return dim_const(ir_builder_context(b), value);
}

ir_value ir_zeros(ir_builder *b, const ir_type *type)
{
    return ir_broadcast(b, ir_scalar(b, type->dtype, 0), &type->shape);
}

ir_value ir_dim_value(ir_builder *b, dim value)
{
    return ir_dims(b, &(ir_type){.dtype = IR_I64}, &value);
}

/* x with `count` axes from `first` on replaced by `n` others. */
static ir_value respell(ir_builder *b, ir_value x, int first, int count, int n, const dim *extents)
{
    const ir_shape *from = &x->type.shape;
    ir_shape to = {.rank = from->rank - count + n};
    if (ir_is_poison(x))
        return x;
    if (to.rank > IR_MAX_RANK)
        return ir_poison(b, "a tensor would have more than %d axes; merge some", IR_MAX_RANK);
    for (int i = 0; i < to.rank; i++)
        to.at[i] = i < first       ? from->at[i]
                   : i < first + n ? extents[i - first]
                                   : from->at[i - n + count];
    return ir_reshape(b, x, &to);
}

ir_value ir_split_axis(ir_builder *b, ir_value x, int axis, dim outer, dim inner)
{
    return respell(b, x, axis, 1, 2, (dim[]){outer, inner});
}

ir_value ir_merge_axes(ir_builder *b, ir_value x, int first, int count)
{
    if (ir_is_poison(x))
        return x;
    dim product = dim_product(ir_builder_context(b), count, x->type.shape.at + first);
    return respell(b, x, first, count, 1, &product);
}

ir_value ir_move_axis(ir_builder *b, ir_value x, int from, int to)
{
    int perm[IR_MAX_RANK] = {0};
    for (int i = 0, next = 0; i < x->type.shape.rank; i++) {
        next += next == from;
        perm[i] = i == to ? from : next++;
    }
    return ir_transpose(b, x, perm);
}

ir_value ir_flip(ir_builder *b, ir_value x, int axis)
{
    dim n = x->type.shape.at[axis];
    return ir_slice_axis(b, x, axis, dim_addi(n, -1), -1, n);
}

ir_value ir_pad_axis(ir_builder *b, ir_value x, ir_value fill, int axis, dim before, dim after)
{
    dim zero = number(b, 0), head[IR_MAX_RANK], tail[IR_MAX_RANK];
    for (int i = 0; i < IR_MAX_RANK; i++) {
        head[i] = i == axis ? dim_max(before, zero) : zero;
        tail[i] = i == axis ? dim_max(after, zero) : zero;
    }
    dim length = dim_add(x->type.shape.at[axis], dim_add(before, after));
    return ir_slice_axis(b, ir_pad(b, x, fill, head, tail), axis, dim_sub(head[axis], before), 1,
                         length);
}

ir_value ir_swap_filters(ir_builder *b, ir_value w, int64_t groups)
{
    w = ir_split_axis(b, w, 0, number(b, groups), dim_divi(w->type.shape.at[0], groups));
    return ir_merge_axes(b, ir_move_axis(b, w, 2, 1), 0, 2);
}

typedef struct transposed {
    ir_value x, w; /* x is padded once, for all phases */
    const ir_window *window;
    int64_t groups;
    ir_shape shape;            /* of one phase */
    dim first[IR_MAX_RANK];    /* the place in x of the first q, before any tap is taken off it */
    int64_t lead[IR_MAX_RANK]; /* the phase that comes first; those before it start one q later */
} transposed;

/* Output q * stride + phase takes only the taps k for which k * dilation = phase (mod stride), so
 * each phase is an ordinary convolution with those taps reversed. Phases count in row-major order.
 */
static ir_value one_phase(ir_builder *b, const transposed *t, int64_t which)
{
    ir_value x = t->x, w = t->w;
    ir_window dense = *t->window;
    for (int axis = t->shape.rank - 1; axis >= SPATIAL; axis--) {
        int64_t stride = t->window->stride[axis], dilation = t->window->dilation[axis];
        int64_t place = t->lead[axis] + which % stride, phase = place % stride;
        int64_t first = 0, last = 0, count = 0;
        which /= stride;
        for (int64_t k = 0; k < t->window->size[axis]; k++) {
            if (k * dilation % stride == phase) {
                first = count++ ? first : k;
                last = k;
            }
        }
        if (count == 0)
            return ir_zeros(b, &(ir_type){x->type.dtype, t->shape});
        int64_t step = count > 1 ? (last - first) / (count - 1) : stride;
        w = ir_slice_axis(b, w, axis, number(b, last), -step, number(b, count));
        x = ir_slice_axis(b, x, axis,
                          dim_addi(t->first[axis], place / stride - last * dilation / stride), 1,
                          dim_addi(t->shape.at[axis], (last - first) * dilation / stride));
        dense.stride[axis] = 1;
        dense.dilation[axis] = step * dilation / stride;
    }
    return ir_conv(b, x, w, &dense, t->groups);
}

static ir_value interleave_phases(ir_builder *b, const transposed *t)
{
    int64_t count = 1;
    for (int axis = SPATIAL; axis < t->shape.rank; axis++)
        if ((count *= t->window->stride[axis]) > MAX_PHASES)
            return ir_poison(b, "the strides multiply to more than %d", MAX_PHASES);
    if (count == 1)
        return one_phase(b, t, 0);
    ir_value *phases = NEW_ARRAY(&ir_builder_context(b)->arena, ir_value, count);
    for (int i = 0; i < count; i++)
        phases[i] = ir_merge_axes(b, one_phase(b, t, i), 0, 0);
    ir_value y = ir_concat(b, (int)count, phases, 0);
    for (int axis = SPATIAL; axis < t->shape.rank; axis++) {
        int64_t stride = t->window->stride[axis];
        y = ir_split_axis(b, y, 0, number(b, stride), number(b, count /= stride));
        y = ir_merge_axes(b, ir_move_axis(b, y, 0, axis + 2), axis + 1, 2);
    }
    return ir_merge_axes(b, y, 0, 2);
}

ir_value ir_conv_transposed(ir_builder *b, ir_value x, ir_value w, const ir_window *window,
                            int64_t groups, const dim *start, const dim *extent)
{
    if (ir_is_poison(x) || ir_is_poison(w))
        return ir_is_poison(x) ? x : w;
    transposed t = {.w = w, .window = window, .groups = groups, .shape = x->type.shape};
    dim zero = number(b, 0), before[IR_MAX_RANK] = {zero, zero}, after[IR_MAX_RANK] = {zero, zero};
    dim spare[IR_MAX_RANK] = {0}; /* positions that are computed before the first one wanted */
    t.shape.at[1] = w->type.shape.at[0];
    for (int axis = SPATIAL; axis < t.shape.rank; axis++) {
        int64_t stride = window->stride[axis];
        int64_t reach = (window->size[axis] - 1) * window->dilation[axis] / stride;
        t.lead[axis] =
            dim_is_const(start[axis]) ? dim_mod(start[axis], number(b, stride))->constant : 0;
        dim first = dim_divi(start[axis], stride);
        spare[axis] = dim_addi(dim_mod(start[axis], number(b, stride)), -t.lead[axis]);
        t.shape.at[axis] = dim_ceil_divi(dim_add(spare[axis], extent[axis]), stride);
        dim end = dim_addi(dim_add(first, t.shape.at[axis]), t.lead[axis] > 0);
        before[axis] = dim_max(dim_sub(number(b, reach), first), zero);
        after[axis] = dim_max(dim_sub(end, x->type.shape.at[axis]), zero);
        t.first[axis] = dim_add(first, before[axis]);
    }
    t.x = ir_pad(b, x, ir_scalar(b, x->type.dtype, 0), before, after);
    ir_value y = interleave_phases(b, &t);
    for (int axis = SPATIAL; axis < t.shape.rank; axis++)
        y = ir_slice_axis(b, y, axis, spare[axis], 1, extent[axis]);
    return y;
}
