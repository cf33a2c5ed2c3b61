/* Convolution and pooling, over [N, C, spatial..]. Padding is a primitive of its own. */
#include "frontend/ops/windows.h"

#include "frontend/ops/derivatives.h"
#include "ir/axes.h"

#include <inttypes.h>

/* The attribute's `count` numbers, each at least `least`, which is also their default. */
static void read_numbers(op_call *c, const char *name, int count, int64_t least, int64_t *numbers)
{
    int_list given = op_ints(c, name);
    op_require(c, given.count == 0 || given.count == count,
               "attribute '%s' has %d elements, but must have %d", name, given.count, count);
    for (int i = 0; i < count; i++) {
        numbers[i] = given.count ? given.at[i] : least;
        op_require(c, numbers[i] >= least && numbers[i] <= INT32_MAX,
                   "attribute '%s' holds %" PRId64 ", but must be from %" PRId64 " to %d", name,
                   numbers[i], least, INT32_MAX);
    }
}

static void share_padding(geometry *g, int axis, dim total)
{
    dim half = dim_divi(total, 2);
    g->before[axis] = g->auto_pad == SAME_UPPER ? half : dim_sub(total, half);
    g->after[axis] = dim_sub(total, g->before[axis]);
}

static bool is_same(const geometry *g)
{
    return g->auto_pad == SAME_UPPER || g->auto_pad == SAME_LOWER;
}

geometry op_geometry(op_call *c, ir_value x, ir_value w)
{
    op_require(c, rank(x) > SPATIAL, "the input is %s, but must be [batch, channels, spatial..]",
               ir_type_text(c->cx, &x->type));
    op_require(c, !w || rank(w) == rank(x), "the weights must have as many axes as the input");
    int n = rank(x) - SPATIAL;
    geometry g = {.rank = rank(x)};
    g.auto_pad = OP_CHOICE(c, "auto_pad", "NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID");
    for (int axis = 0; axis < IR_MAX_RANK; axis++) {
        g.window.size[axis] = g.window.stride[axis] = g.window.dilation[axis] = 1;
        g.before[axis] = g.after[axis] = fixed(c, 0);
    }
    int64_t pads[2 * IR_MAX_RANK] = {0};
    read_numbers(c, "kernel_shape", n, 1, g.window.size + SPATIAL);
    read_numbers(c, "strides", n, 1, g.window.stride + SPATIAL);
    read_numbers(c, "dilations", n, 1, g.window.dilation + SPATIAL);
    read_numbers(c, "pads", 2 * n, 0, pads);
    for (int i = 0, axis = SPATIAL; i < n; i++, axis++) {
        op_require(c, g.auto_pad == EXPLICIT || pads[i] + pads[n + i] == 0,
                   "'pads' and 'auto_pad' both give the padding; keep one");
        g.before[axis] = fixed(c, pads[i]);
        g.after[axis] = fixed(c, pads[n + i]);
        if (!w)
            continue;
        int64_t size = op_fixed(c, extent(w, axis));
        op_require(c, size >= 1 && size <= INT32_MAX,
                   "the weights have an empty or oversized axis");
        op_require(c, !op_ints(c, "kernel_shape").count || size == g.window.size[axis],
                   "'kernel_shape' differs from the weights, which are %s",
                   ir_type_text(c->cx, &w->type));
        g.window.size[axis] = size;
    }
    return g;
}

static geometry forward_geometry(op_call *c, ir_value x, ir_value w)
{
    geometry g = op_geometry(c, x, w);
    for (int axis = SPATIAL; axis < g.rank && is_same(&g); axis++) {
        int64_t stride = g.window.stride[axis];
        dim last_start = dim_muli(dim_addi(dim_ceil_divi(extent(x, axis), stride), -1), stride);
        dim total = dim_sub(dim_addi(last_start, window_span(&g, axis)), extent(x, axis));
        share_padding(&g, axis, dim_max(total, fixed(c, 0)));
    }
    return g;
}

static ir_value padded(op_call *c, ir_value x, ir_value fill, const geometry *g)
{
    return op_pad_or_crop(c, x, fill, g->before, g->after);
}

static ir_value convolve(op_call *c, ir_value x, ir_value w, const geometry *g)
{
    ir_value input = padded(c, x, like(c, x, 0), g);
    return op_checked(c, ir_conv(c->b, input, w, &g->window, op_positive(c, "group", 1)));
}

static ir_value biased(op_call *c, ir_value y, ir_value bias)
{
    return bias ? add(c, y, op_per_channel(c, bias, y)) : y;
}

ir_value op_convolve(op_call *c, ir_value x, ir_value w, ir_value bias)
{
    geometry g = forward_geometry(c, x, w);
    return biased(c, convolve(c, x, w, &g), bias);
}

static ir_value conv(op_call *c)
{
    return op_convolve(c, c->in[0], c->in[1], c->in[2]);
}

static ir_value conv_transpose(op_call *c)
{
    ir_value x = c->in[0], w = c->in[1];
    geometry g = op_geometry(c, x, w);
    int64_t groups = op_positive(c, "group", 1);
    dim lengths[IR_MAX_RANK] = {0};
    int64_t extra[IR_MAX_RANK] = {0};
    read_numbers(c, "output_padding", g.rank - SPATIAL, 0, extra + SPATIAL);
    int_list wanted = op_ints(c, "output_shape");
    op_require(c, !wanted.count || wanted.count == g.rank - SPATIAL || wanted.count == g.rank,
               "attribute 'output_shape' must have one element for each spatial axis");
    for (int axis = SPATIAL; axis < g.rank; axis++) {
        int64_t stride = g.window.stride[axis];
        dim same = dim_muli(extent(x, axis), stride);
        dim full = dim_addi(same, window_span(&g, axis) - stride + extra[axis]);
        dim length = dim_sub(full, dim_add(g.before[axis], g.after[axis]));
        if (wanted.count || is_same(&g)) {
            length = wanted.count ? fixed(c, wanted.at[wanted.count - g.rank + axis]) : same;
            share_padding(&g, axis, dim_max(dim_sub(full, length), fixed(c, 0)));
        }
        require_le(c, fixed(c, 0), length, "cropping must not remove more than there is");
        lengths[axis] = length;
    }
    w = ir_swap_filters(c->b, w, groups);
    ir_value y = ir_conv_transposed(c->b, x, w, &g.window, groups, g.before, lengths);
    return biased(c, op_checked(c, y), c->in[2]);
}

/* Under ceil_mode a last, partial window counts, unless it would start in the padding. */
static geometry with_ceiling(op_call *c, ir_value x, geometry g)
{
    if (!op_flag(c, "ceil_mode", false) || g.auto_pad != EXPLICIT)
        return g;
    for (int axis = SPATIAL; axis < g.rank; axis++) {
        int64_t stride = g.window.stride[axis];
        dim end = dim_add(g.before[axis], extent(x, axis));
        dim slack = dim_addi(dim_add(end, g.after[axis]), -window_span(&g, axis));
        dim last = dim_min(dim_ceil_divi(slack, stride), dim_divi(dim_addi(end, -1), stride));
        dim needed = dim_sub(dim_addi(dim_muli(last, stride), window_span(&g, axis)), end);
        g.after[axis] = dim_max(needed, fixed(c, 0));
    }
    return g;
}

static ir_value pool(op_call *c, ir_op combine, ir_value x, const geometry *g)
{
    geometry whole = with_ceiling(c, x, *g);
    ir_value fill = ir_scalar_bits(c->b, dtype(x), ir_identity(combine, dtype(x)));
    return op_checked(c, ir_reduce_window(c->b, combine, padded(c, x, fill, &whole), &g->window));
}

/* How many taps of each window along an axis come before `limit` in the padded input. */
static ir_value taps_before(op_call *c, ir_value y, const geometry *g, int axis, dim limit)
{
    double dilation = (double)g->window.dilation[axis];
    ir_value start =
        scaled(c, op_positions(c, extent(y, axis), axis, g->rank), (double)g->window.stride[axis]);
    ir_value room = with(c, IR_ADD, sub(c, op_dim_value(c, limit, IR_I64), start), dilation - 1);
    room = dilation == 1 ? room : with(c, IR_DIV, room, dilation);
    return clamp(c, room, 0, (double)g->window.size[axis]);
}

static ir_value average_pool(op_call *c)
{
    ir_value x = c->in[0];
    geometry g = forward_geometry(c, x, NULL), whole = with_ceiling(c, x, g);
    bool count_pads = op_flag(c, "count_include_pad", false);
    ir_value sum = pool(c, IR_ADD, x, &g), divisor = like(c, x, 1);
    for (int axis = SPATIAL; axis < g.rank; axis++) {
        dim start = count_pads ? fixed(c, 0) : g.before[axis];
        dim counted_after = count_pads ? g.after[axis] : fixed(c, 0);
        dim end = dim_add(dim_add(g.before[axis], extent(x, axis)), counted_after);
        ir_value taps = like(c, x, (double)g.window.size[axis]);
        if (!dim_is(start, 0) || !dim_proves_le(whole.after[axis], counted_after))
            taps = sub(c, taps_before(c, sum, &g, axis, end), taps_before(c, sum, &g, axis, start));
        divisor = mul(c, divisor, convert(c, taps, dtype(x)));
    }
    return divide(c, sum, divisor);
}

/* Each element's place in x, with the spatial axes reversed under storage_order. */
static ir_value flat_places(op_call *c, ir_value x)
{
    bool reversed = op_flag(c, "storage_order", false);
    ir_value place = ir_scalar(c->b, IR_I64, 0);
    for (int i = 0; i < rank(x); i++) {
        int axis = reversed && i >= SPATIAL ? rank(x) - 1 - (i - SPATIAL) : i;
        place = mul(c, place, op_dim_value(c, extent(x, axis), IR_I64));
        place = add(c, place, op_positions(c, extent(x, axis), axis, rank(x)));
    }
    return place;
}

/* One tap of every window, numbered in row-major order. */
static ir_value tap(op_call *c, ir_value x, const geometry *g, int64_t number, ir_value y)
{
    for (int axis = g->rank - 1; axis >= SPATIAL; axis--) {
        dim start = fixed(c, number % g->window.size[axis] * g->window.dilation[axis]);
        number /= g->window.size[axis];
        x = op_slice(c, x, axis, start, g->window.stride[axis], extent(y, axis));
    }
    return x;
}

/* The place of the first element in each window that equals its maximum y. */
static ir_value max_places(op_call *c, ir_value x, ir_value y, geometry g)
{
    int64_t count = 1;
    for (int axis = SPATIAL; axis < g.rank; axis++) {
        count *= g.window.size[axis];
        op_require(c, count <= OP_MAX_UNROLL, "'Indices' needs a window of at most %d elements",
                   OP_MAX_UNROLL);
    }
    ir_value best = ir_scalar(c->b, IR_I64, -1), places = padded(c, flat_places(c, x), best, &g);
    x = padded(c, x, like(c, x, 0), &g);
    while (count-- > 0) {
        ir_value v = tap(c, x, &g, count, y), place = tap(c, places, &g, count, y);
        ir_value hit = binary(c, IR_OR, equal(c, v, y), is_nan(c, v));
        best = where(c, binary(c, IR_AND, hit, less(c, like(c, place, -1), place)), place, best);
    }
    return best;
}

static ir_value max_pool(op_call *c)
{
    ir_value x = c->in[0];
    geometry g = forward_geometry(c, x, NULL);
    ir_value y = pool(c, IR_MAX, x, &g);
    if (op_wants(c, 1))
        c->out[1] = max_places(c, x, y, with_ceiling(c, x, g));
    return y;
}

static ir_value lp_pool(op_call *c)
{
    geometry g = forward_geometry(c, c->in[0], NULL);
    double p = (double)op_positive(c, "p", 2);
    return op_norm_root(c, pool(c, IR_ADD, op_power(c, unary(c, IR_ABS, c->in[0]), p), &g), p);
}

static unsigned spatial_axes(op_call *c)
{
    return axes_from(op_ranked(c, 0, SPATIAL, IR_MAX_RANK), SPATIAL);
}

static ir_value global_average_pool(op_call *c)
{
    return op_mean(c, c->in[0], spatial_axes(c));
}

/* As in MaxPool, the first of tied maxima takes the whole derivative. */
static ir_value global_max_pool(op_call *c)
{
    ir_value y = reduce(c, IR_MAX, c->in[0], spatial_axes(c));
    if (!c->cx->differentiates)
        return y;
    ir_value x = op_merge_axes(c, c->in[0], SPATIAL, rank(y) - SPATIAL);
    ir_value first = equal(c, op_positions(c, extent(x, SPATIAL), SPATIAL, rank(x)),
                           op_first_extreme(c, IR_MAX, x, SPATIAL));
    ir_value picked = reduce(c, IR_ADD, where(c, first, x, like(c, x, 0)), 1U << SPATIAL);
    return op_differentiate_as(c, y, reshape(c, picked, y->type.shape));
}

static ir_value global_lp_pool(op_call *c)
{
    double p = (double)op_positive(c, "p", 2);
    ir_value powers = op_power(c, unary(c, IR_ABS, c->in[0]), p);
    return op_norm_root(c, reduce(c, IR_ADD, powers, spatial_axes(c)), p);
}

static ir_value max_unpool(op_call *c)
{
    ir_value x = c->in[0];
    geometry g = op_geometry(c, x, NULL);
    ir_shape shape = c->in[2] ? op_known_shape(c, 2) : x->type.shape;
    for (int axis = SPATIAL; axis < g.rank && !c->in[2]; axis++) {
        int64_t stride = g.window.stride[axis];
        dim full = dim_addi(dim_muli(extent(x, axis), stride), window_span(&g, axis) - stride);
        shape.at[axis] = dim_sub(full, dim_add(g.before[axis], g.after[axis]));
    }
    ir_value zeros = broadcast(c, like(c, x, 0), SHAPE(ir_shape_count(c->cx, &shape)));
    return reshape(c, op_scatter(c, IR_REPLACE, zeros, x, 1, &c->in[1]), shape);
}

/* A short filter is a sum of shifted rows, which needs no change of layout. */
static ir_value filter_channels(op_call *c, ir_value x, ir_value w, const geometry *g)
{
    enum { MAX_SHIFTS = 8 };
    ir_value whole = op_checked(c, ir_conv(c->b, x, w, &g->window, op_fixed(c, extent(x, 1))));
    if (g->window.size[SPATIAL] > MAX_SHIFTS || extent(w, 0) != extent(x, 1))
        return whole;
    ir_value y = NULL;
    for (int k = 0; k < g->window.size[SPATIAL]; k++) {
        ir_value term = mul(c, tap(c, x, g, k, whole), op_pick(c, w, SPATIAL, k));
        y = add_term(c, y, term);
    }
    return y;
}

/* A depthwise convolution that looks back into the end of the previous call's input. */
static ir_value causal_conv(op_call *c)
{
    ir_value x = op_ranked(c, 0, 3, 3), w = c->in[1];
    geometry g = op_geometry(c, x, w);
    g.window.dilation[SPATIAL] = op_positive(c, "dilation", 1);
    dim history = fixed(c, window_span(&g, SPATIAL) - 1);
    ir_value past = broadcast(c, c->in[3] ? c->in[3] : like(c, x, 0),
                              SHAPE(extent(x, 0), extent(x, 1), history));
    ir_value whole = concat(c, 2, ((ir_value[]){past, x}), SPATIAL);
    c->out[1] = slice(c, whole, SPATIAL, extent(x, SPATIAL), history);
    if (dim_is(extent(x, SPATIAL), 0))
        return x;
    ir_value y = biased(c, filter_channels(c, whole, w, &g), c->in[2]);
    return OP_CHOICE(c, "activation", "none", "silu", "swish") ? mul(c, y, unary(c, IR_LOGISTIC, y))
                                                               : y;
}

#define POOL "auto_pad ceil_mode dilations kernel_shape! pads strides"

static const op_row rows[] = {
    {"AveragePool", "X", POOL " count_include_pad", 1, FLOATS, average_pool, 0},
    {"CausalConvWithState", "input weight bias? past_state?", "activation dilation", 2, FLOATS,
     causal_conv, 0},
    {"Col2Im", "input image_shape# block_shape#", "dilations pads strides", 1, NUMBERS,
     op_columns_to_image, 0},
    {"Conv", "X W B?", OP_CONV_ATTRIBUTES, 1, FLOATS, conv, 0},
    {"ConvTranspose", "X W B?", OP_CONV_ATTRIBUTES " output_padding output_shape", 1, FLOATS,
     conv_transpose, 0},
    {"DeformConv", "X W offset B? mask?", "dilations group kernel_shape offset_group pads strides",
     1, FLOATS, op_deform_conv, 0},
    {"GlobalAveragePool", "X", "", 1, FLOATS, global_average_pool, 0},
    {"GlobalLpPool", "X", "p", 1, FLOATS, global_lp_pool, 0},
    {"GlobalMaxPool", "X", "", 1, FLOATS, global_max_pool, 0},
    {"LpPool", "X", POOL " p", 1, FLOATS, lp_pool, 0},
    {"MaxPool", "X", POOL " storage_order", 2, NUMBERS, max_pool, 0},
    {"MaxUnpool", "X I# output_shape?#", "kernel_shape! pads strides", 1, AS_GIVEN, max_unpool, 0},
};

OP_FAMILY(op_windows, "Convolution and pooling");
