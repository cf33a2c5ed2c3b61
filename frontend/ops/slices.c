/* Operators that cut, join and pad tensors at places known at compile time. */
#include "frontend/ops/formula.h"

/* No axis is this long. Exporters write INT64_MAX for "to the end", which would overflow a dim. */
static const int64_t BEYOND_ANY_AXIS = INT64_C(1) << 48;

/* A position that may count from the end, brought into [lo, hi]. */
static dim clamped(dim position, dim n, dim lo, dim hi)
{
    if (position->lo >= BEYOND_ANY_AXIS)
        return hi;
    if (position->hi <= -BEYOND_ANY_AXIS)
        return dim_min(lo, hi);
    return dim_min(dim_max(op_from_end(position, n), lo), hi);
}

/* end - start, where that is positive once both are clamped. The clamps that only decide by how
 * much a slice is empty are left out: each would repeat n, and double it along a chain of slices.
 */
static dim forward_distance(dim start, dim end, dim n)
{
    dim zero = dim_const(n->cx, 0);
    if (start->lo >= BEYOND_ANY_AXIS || end->hi <= -BEYOND_ANY_AXIS)
        return zero;
    start = start->hi <= -BEYOND_ANY_AXIS ? zero : dim_max(op_from_end(start, n), zero);
    return dim_sub(end->lo >= BEYOND_ANY_AXIS ? n : dim_min(op_from_end(end, n), n), start);
}

static ir_value slice_one_axis(op_call *c, ir_value x, int axis, dim start, dim end, int64_t step)
{
    op_require(c, step != 0, "a step is 0; steps must be positive or negative");
    step = MAX(-BEYOND_ANY_AXIS, MIN(step, BEYOND_ANY_AXIS));
    dim n = extent(x, axis), zero = fixed(c, 0), last = step > 0 ? n : dim_addi(n, -1);
    dim first = clamped(start, n, zero, last);
    dim span = dim_max(step > 0 ? forward_distance(start, end, n)
                                : dim_sub(first, clamped(end, n, fixed(c, -1), last)),
                       zero);
    dim length = dim_ceil_divi(span, step > 0 ? step : -step);
    return op_slice(c, x, axis, first, length->hi > 1 ? step : 1, length);
}

/* Bounds that come from data, but lie a known distance apart. Nothing can be clamped, since the
 * extent is settled, so bounds that would need it fail the call. So do those of mixed signs. */
static ir_value slide_along(op_call *c, ir_value x, int axis, int i, dim distance, int64_t step)
{
    op_require(c, step != 0, "a step is 0; steps must be positive or negative");
    step = MAX(-BEYOND_ANY_AXIS, MIN(step, BEYOND_ANY_AXIS));
    dim span = dim_max(dim_muli(distance, step > 0 ? 1 : -1), fixed(c, 0));
    ir_value start = convert(c, op_pick(c, op_along(c, c->in[1], 0, 1), 0, i), IR_I64);
    ir_value end = convert(c, op_pick(c, op_along(c, c->in[2], 0, 1), 0, i), IR_I64);
    ir_value at = op_positions(c, dim_ceil_divi(span, step > 0 ? step : -step), 0, 1);
    ir_value sound = equal(c, with(c, IR_LT, start, 0), with(c, IR_LT, end, 0));
    start = where(c, sound, start, like(c, start, 4.0 * (double)BEYOND_ANY_AXIS));
    return op_take(c, x, axis, add(c, start, scaled(c, at, (double)step)));
}

static ir_value slice_axes(op_call *c)
{
    ir_value x = c->in[0];
    map unknowns = {0};
    dim_list starts = op_follow(c, 1, &unknowns), ends = op_follow(c, 2, &unknowns);
    int_list axes = op_axis_list(c, op_known_ints(c, 3), rank(x)), steps = op_known_ints(c, 4);
    int n = starts.count;
    op_require(c,
               ends.count == n && (c->in[3] && n ? axes.count == n : axes.count >= n) &&
                   (!c->in[4] || steps.count == n),
               "'starts', 'ends', 'axes' and 'steps' must have one element for each axis sliced");
    for (int i = 0; i < n; i++) {
        int axis = (int)axes.at[i];
        int64_t step = c->in[4] ? steps.at[i] : 1;
        dim start = starts.at[i], end = ends.at[i];
        if (!op_is_unknown(start) && !op_is_unknown(end))
            x = slice_one_axis(c, x, axis, start, end, step);
        else if (op_is_modest(start) && op_is_modest(end) && !op_is_unknown(dim_sub(end, start)))
            x = slide_along(c, x, axis, i, dim_sub(end, start), step);
        else
            op_fail_unknown(c, op_is_unknown(start) ? 1 : 2);
    }
    return x;
}

static ir_value split(op_call *c)
{
    ir_value x = c->in[0];
    int axis = op_axis(c, op_int(c, "axis", 0), rank(x));
    dim_list sizes = op_known_dims(c, 1);
    op_require(c, !sizes.count || !op_attr(c, "num_outputs"),
               "'split' and 'num_outputs' are both given; keep one");
    int64_t parts = sizes.count ? sizes.count : op_positive(c, "num_outputs", c->n_out);
    op_require(c, parts >= c->n_out && parts <= MAX(c->n_out, OP_MAX_UNROLL),
               "the node has %d results, but splits into %d parts", c->n_out, (int)parts);
    dim n = extent(x, axis), start = fixed(c, 0);
    dim even = c->opset < 18 ? dim_divi(n, parts) : dim_ceil_divi(n, parts);
    for (int i = 0; i < parts; i++) {
        dim size = sizes.count ? sizes.at[i] : even;
        if (!sizes.count && c->opset >= 18 && i == parts - 1)
            size = dim_sub(n, start);
        require_le(c, fixed(c, 0), size, "no part may have a negative size");
        require_le(c, dim_add(start, size), n, "the parts must fit in the axis");
        if (i < c->n_out)
            c->out[i] = slice(c, x, axis, start, size);
        start = dim_add(start, size);
    }
    require_eq(c, start, n, "the parts must cover the axis");
    return c->out[0];
}

static ir_value concatenate(op_call *c)
{
    return concat(c, c->n_in, c->in, op_axis(c, op_int(c, "axis", 0), rank(c->in[0])));
}

typedef enum pad_mode { PAD_CONSTANT, PAD_REFLECT, PAD_EDGE, PAD_WRAP } pad_mode;

/* Any amount of padding, as a gather. */
static ir_value pad_by_index(op_call *c, ir_value x, int axis, pad_mode mode, dim before, dim after)
{
    dim n = extent(x, axis);
    dim period = mode == PAD_WRAP ? n : dim_max(dim_addi(dim_muli(n, 2), -2), fixed(c, 1));
    ir_value p = op_dim_value(c, period, IR_I64);
    ir_value i = op_positions(c, dim_add(n, dim_add(before, after)), 0, 1);
    i = binary(c, IR_REM, add(c, i, op_dim_value(c, dim_mod(dim_muli(before, -1), period), IR_I64)),
               p);
    return op_take(c, x, axis, mode == PAD_WRAP ? i : binary(c, IR_MIN, i, sub(c, p, i)));
}

/* Padding that repeats the tensor, as views where one copy of it is enough. */
static ir_value pad_from_inside(op_call *c, ir_value x, int axis, pad_mode mode, dim before,
                                dim after)
{
    if (dim_is(before, 0) && dim_is(after, 0))
        return x;
    dim n = extent(x, axis), zero = fixed(c, 0), one = fixed(c, 1);
    require_le(c, one, n, "an axis needs an element to pad with");
    ir_value parts[3] = {NULL, x, NULL};
    if (mode == PAD_EDGE) {
        parts[0] = op_repeat(c, slice(c, x, axis, zero, one), axis, before);
        parts[2] = op_repeat(c, slice(c, x, axis, dim_sub(n, one), one), axis, after);
    } else if (!dim_proves_lt(dim_max(before, after), n)) {
        return pad_by_index(c, x, axis, mode, before, after);
    } else if (mode == PAD_WRAP) {
        parts[0] = slice(c, x, axis, dim_sub(n, before), before);
        parts[2] = slice(c, x, axis, zero, after);
    } else {
        parts[0] = op_flip(c, slice(c, x, axis, one, before), axis);
        parts[2] = op_flip(c, slice(c, x, axis, dim_sub(dim_sub(n, one), after), after), axis);
    }
    return concat(c, 3, parts, axis);
}

static ir_value pad(op_call *c)
{
    ir_value x = c->in[0];
    pad_mode mode = OP_CHOICE(c, "mode", "constant", "reflect", "edge", "wrap");
    dim_list pads = op_known_dims(c, 1);
    int_list axes = op_axis_list(c, op_known_ints(c, 3), rank(x));
    op_require(c, pads.count == 2 * axes.count, "'pads' has %d elements, but must have %d",
               pads.count, 2 * axes.count);
    dim zero = fixed(c, 0), before[IR_MAX_RANK], after[IR_MAX_RANK];
    for (int axis = 0; axis < IR_MAX_RANK; axis++)
        before[axis] = after[axis] = zero;
    for (int i = 0; i < axes.count; i++) {
        before[axes.at[i]] = pads.at[i];
        after[axes.at[i]] = pads.at[axes.count + i];
    }
    op_require(c, !c->in[2] || !op_attr(c, "value"),
               "'value' and 'constant_value' are both given; keep one");
    ir_value fill = c->in[2] ? op_scalar(c, 2) : like(c, x, op_float(c, "value", 0));
    if (mode == PAD_CONSTANT)
        return op_pad_or_crop(c, x, fill, before, after);
    for (int axis = 0; axis < rank(x); axis++) {
        x = op_pad_axis(c, x, fill, axis, dim_min(before[axis], zero), dim_min(after[axis], zero));
        x = pad_from_inside(c, x, axis, mode, dim_max(before[axis], zero),
                            dim_max(after[axis], zero));
    }
    return x;
}

static ir_value center_crop_pad(op_call *c)
{
    ir_value x = c->in[0];
    ir_shape wanted = op_known_shape(c, 1);
    int_list axes = op_axis_list(c, op_ints(c, "axes"), rank(x));
    op_require(c, wanted.rank == axes.count, "'shape' has %d elements, but must have %d",
               wanted.rank, axes.count);
    for (int i = 0; i < axes.count; i++) {
        dim zero = fixed(c, 0), growth = dim_sub(wanted.at[i], extent(x, axes.at[i]));
        dim cropped = dim_divi(dim_max(dim_sub(zero, growth), zero), 2);
        dim before = dim_sub(dim_divi(dim_max(growth, zero), 2), cropped);
        x = op_pad_axis(c, x, like(c, x, 0), (int)axes.at[i], before, dim_sub(growth, before));
    }
    return x;
}

static const op_row rows[] = {
    {"CenterCropPad", "input_data~ shape#", "axes", 1, AS_GIVEN, center_crop_pad, 0},
    {"Concat", "inputs*~", "axis!", 1, AS_GIVEN, concatenate, 0},
    {"Pad", "data~ pads# constant_value?~ axes?#", "mode value", 1, AS_GIVEN, pad, 0},
    {"Slice", "data~ starts# ends# axes?# steps?#", "", 1, AS_GIVEN, slice_axes, 0},
    {"Split", "input~ split?#", "axis num_outputs", ANY_COUNT, AS_GIVEN, split, 0},
};

OP_FAMILY(op_slices, "Slicing, joining and padding");
