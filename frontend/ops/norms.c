/* Softmax and the normalizations. Variances take two passes, since E[x^2] - E[x]^2 cancels. */
#include "frontend/ops/derivatives.h"

/* y = f(x) along the axes, with the derivative `forward`. */
static ir_value along_axes(op_call *c, ir_value y, ir_value x, unsigned axes,
                           op_linear_map *forward)
{
    const unsigned *kept = arena_copy(&c->cx->arena, &axes, sizeof axes);
    op_set_derivative(c, &(op_derivative){forward, NULL, kept, 1, 1, &x}, &y);
    return y;
}

/* t, less its mean under the weights p. */
static ir_value centered_under(op_call *c, ir_value t, ir_value p, const unsigned *axes)
{
    return sub(c, t, reduce(c, IR_ADD, mul(c, t, p), *axes));
}

static void softmax_tangent(op_call *c, const ir_value *given, ir_value *found, const void *axes)
{
    *found = mul(c, c->out[0], centered_under(c, *given, c->out[0], axes));
}

static void log_softmax_tangent(op_call *c, const ir_value *given, ir_value *found,
                                const void *axes)
{
    *found = centered_under(c, *given, unary(c, IR_EXP, c->out[0]), axes);
}

/* Subtracting the maximum keeps exp finite. */
ir_value op_softmax(op_call *c, ir_value x, unsigned axes)
{
    ir_value e = unary(c, IR_EXP, sub(c, x, reduce(c, IR_MAX, x, axes)));
    return along_axes(c, divide(c, e, reduce(c, IR_ADD, e, axes)), x, axes, softmax_tangent);
}

/* The sum of e, less 1. Terms that are 1 are summed apart, or they would swallow the small ones. */
static ir_value excess_over_one(op_call *c, ir_value e, ir_value is_one, unsigned axes)
{
    ir_value ones = convert(c, is_one, dtype(e));
    ir_value rest = reduce(c, IR_ADD, sub(c, e, ones), axes);
    return add(c, rest, with(c, IR_SUB, reduce(c, IR_ADD, ones, axes), 1));
}

ir_value op_log_softmax(op_call *c, ir_value x, unsigned axes)
{
    ir_value gap = sub(c, x, reduce(c, IR_MAX, x, axes));
    ir_value excess = excess_over_one(c, unary(c, IR_EXP, gap), with(c, IR_EQ, gap, 0), axes);
    return along_axes(c, sub(c, gap, unary(c, IR_LOG1P, excess)), x, axes, log_softmax_tangent);
}

/* The node that computed x, past any rounding of that operator's own result to 16 bits. */
static const ir_node *maker(ir_value x)
{
    ir_value half = x->node->op == IR_CONVERT ? x->node->operands[0] : NULL;
    if (!half || !ir_is_half(dtype(half)) || half->node->op != IR_CONVERT)
        return x->node;
    const ir_node *exact = half->node->operands[0]->node;
    return exact->origin == half->node->origin ? exact : x->node;
}

/* Exporters spell LogSoftmax out as log(sum(exp(x - m))), which gets the same care. */
ir_value op_log(op_call *c)
{
    ir_value y = unary(c, IR_LOG, c->in[0]);
    const ir_node *sum = maker(c->in[0]);
    if (sum->op != IR_REDUCE || sum->attrs.combine != IR_ADD)
        return y;
    ir_value e = sum->operands[0];
    if (maker(e)->op != IR_EXP || maker(maker(e)->operands[0])->op != IR_SUB)
        return y;
    ir_value excess = excess_over_one(c, e, with(c, IR_EQ, e, 1), sum->attrs.axes);
    return where(c, with(c, IR_LT, excess, 0), y, unary(c, IR_LOG1P, excess));
}

static int softmax_axis(op_call *c)
{
    return op_axis(c, op_int(c, "axis", c->opset < 13 ? 1 : -1), rank(c->in[0]));
}

/* Before opset 13, the axes after the named one are taken with it. */
static unsigned softmax_axes(op_call *c)
{
    return c->opset < 13 ? axes_from(c->in[0], softmax_axis(c)) : 1U << softmax_axis(c);
}

static ir_value softmax(op_call *c)
{
    return op_softmax(c, c->in[0], softmax_axes(c));
}

static ir_value log_softmax(op_call *c)
{
    return op_log_softmax(c, c->in[0], softmax_axes(c));
}

static ir_value hardmax(op_call *c)
{
    int axis = softmax_axis(c);
    ir_value x = op_merge_axes(c, c->in[0], axis, c->opset < 13 ? rank(c->in[0]) - axis : 1);
    ir_value hit = equal(c, op_positions(c, extent(x, axis), axis, rank(x)),
                         op_first_extreme(c, IR_MAX, x, axis));
    return reshape(c, convert(c, hit, dtype(x)), c->in[0]->type.shape);
}

static ir_value deviation(op_call *c, ir_value variance)
{
    return unary(c, IR_SQRT, with(c, IR_ADD, variance, op_float(c, "epsilon", 1e-5F)));
}

/* 1 / sqrt(mean(x^2) + epsilon) */
static ir_value inverse_rms(op_call *c, ir_value x, unsigned axes)
{
    return inverse(c, deviation(c, op_mean(c, square(c, x), axes)));
}

static ir_value standardize(op_call *c, ir_value x, unsigned axes)
{
    ir_value centered = sub(c, x, op_mean(c, x, axes));
    return mul(c, centered, inverse_rms(c, centered, axes));
}

/* The first operand in the dtype of its statistics: stash_type, unless that is narrower. */
static ir_value stashed(op_call *c)
{
    ir_value x = c->in[0];
    op_require(c, ir_is_float(dtype(x)), "operand 'X' is %s, but must be a float; add a Cast",
               ir_dtypes[dtype(x)].name);
    return op_dtype(c, "stash_type", IR_F32) == IR_F64 ? convert(c, x, IR_F64) : widen(c, x);
}

/* y op operand, where the operand may grow to y's shape, but not y to the operand's. */
static ir_value apply(op_call *c, ir_op op, ir_value y, int operand)
{
    return binary(c, op, y, broadcast(c, convert(c, c->in[operand], dtype(y)), y->type.shape));
}

static ir_value layer_norm(op_call *c)
{
    ir_value x = stashed(c);
    unsigned axes = axes_from(x, op_axis(c, op_int(c, "axis", -1), rank(x)));
    ir_value mean = op_mean(c, x, axes), centered = sub(c, x, mean);
    ir_value factor = inverse_rms(c, centered, axes);
    c->out[1] = convert(c, mean, op_dtype(c, "stash_type", IR_F32));
    c->out[2] = convert(c, factor, dtype(c->out[1]));
    ir_value y = apply(c, IR_MUL, mul(c, centered, factor), 1);
    return convert(c, c->in[2] ? apply(c, IR_ADD, y, 2) : y, dtype(c->in[0]));
}

static ir_value rms_norm(op_call *c)
{
    ir_value x = stashed(c);
    unsigned axes = axes_from(x, op_axis(c, op_int(c, "axis", -1), rank(x)));
    return convert(c, apply(c, IR_MUL, mul(c, x, inverse_rms(c, x, axes)), 1), dtype(c->in[1]));
}

static ir_value scale_channels(op_call *c, ir_value x)
{
    ir_value scale = op_per_channel(c, convert(c, c->in[1], dtype(x)), x);
    return add(c, mul(c, x, scale), op_per_channel(c, convert(c, c->in[2], dtype(x)), x));
}

static ir_value instance_norm(op_call *c)
{
    ir_value x = op_ranked(c, 0, 2, IR_MAX_RANK);
    return scale_channels(c, standardize(c, x, axes_from(x, 2)));
}

static ir_value group_norm(op_call *c)
{
    ir_shape shape = op_ranked(c, 0, 2, IR_MAX_RANK)->type.shape;
    ir_value x = op_split_axis(c, stashed(c), 1, fixed(c, op_positive(c, "num_groups", 1)));
    x = standardize(c, x, axes_from(x, 2));
    /* Before opset 21 a whole group shares one scale. */
    bool by_group = c->opset < 21 && element_count(c, c->in[1]) != shape.at[1];
    x = by_group ? reshape(c, scale_channels(c, x), shape)
                 : scale_channels(c, reshape(c, x, shape));
    return convert(c, x, dtype(c->in[0]));
}

static ir_value batch_statistic(op_call *c, ir_value x, int operand)
{
    ir_value v = convert(c, c->in[operand], dtype(x));
    return op_flag(c, "spatial", true) ? op_per_channel(c, v, x) : v;
}

static ir_value running_statistic(op_call *c, int operand, ir_value current)
{
    ir_value old = c->in[operand];
    double momentum = op_float(c, "momentum", 0.9F);
    current = convert(c, reshape(c, current, old->type.shape), dtype(old));
    return add(c, scaled(c, old, momentum), scaled(c, current, 1 - momentum));
}

static ir_value batch_norm(op_call *c)
{
    ir_value x = op_ranked(c, 0, 1, IR_MAX_RANK);
    x = rank(x) == 1 ? op_unsqueeze(c, x, 1) : x;
    ir_value mean = batch_statistic(c, x, 3), variance = batch_statistic(c, x, 4);
    if (op_flag(c, "training_mode", false)) {
        unsigned axes = axes_from(x, 2) | 1U;
        mean = op_mean(c, x, axes);
        variance = op_mean(c, square(c, sub(c, x, mean)), axes);
        c->out[1] = running_statistic(c, 3, mean);
        c->out[2] = running_statistic(c, 4, variance);
    }
    ir_value scale = divide(c, batch_statistic(c, x, 1), deviation(c, variance));
    ir_value shift = sub(c, batch_statistic(c, x, 2), mul(c, mean, scale));
    return reshape(c, add(c, mul(c, x, scale), shift), c->in[0]->type.shape);
}

static ir_value mean_variance_norm(op_call *c)
{
    ir_value x = c->in[0];
    int_list listed = op_attr(c, "axes") ? op_ints(c, "axes") : (int_list){3, (int64_t[]){0, 2, 3}};
    unsigned axes = listed.count ? op_axis_set(c, listed, rank(x)) : axes_from(x, 0);
    ir_value centered = sub(c, x, op_mean(c, x, axes));
    ir_value spread = unary(c, IR_SQRT, op_mean(c, square(c, centered), axes));
    return divide(c, centered, with(c, IR_ADD, spread, op_float(c, "epsilon", 1e-9F)));
}

static ir_value lp_norm(op_call *c)
{
    ir_value x = c->in[0];
    unsigned axes = 1U << op_axis(c, op_int(c, "axis", -1), rank(x));
    int64_t p = op_int(c, "p", 2);
    op_require(c, p == 1 || p == 2, "attribute 'p' must be 1 or 2");
    ir_value norm = p == 1 ? reduce(c, IR_ADD, unary(c, IR_ABS, x), axes)
                           : op_norm_root(c, reduce(c, IR_ADD, square(c, x), axes), 2);
    return where(c, with(c, IR_EQ, norm, 0), like(c, x, 0), divide(c, x, norm));
}

static ir_value local_response_norm(op_call *c)
{
    ir_value x = op_ranked(c, 0, 2, IR_MAX_RANK);
    int64_t size = op_positive(c, "size", 1);
    ir_window window;
    for (int axis = 0; axis < IR_MAX_RANK; axis++)
        window.size[axis] = window.stride[axis] = window.dilation[axis] = 1;
    window.size[1] = size;
    ir_value padded = op_pad_axis(c, square(c, x), like(c, x, 0), 1, fixed(c, (size - 1) / 2),
                                  fixed(c, size / 2));
    ir_value sum = op_checked(c, ir_reduce_window(c->b, IR_ADD, padded, &window));
    sum = scaled(c, sum, op_float(c, "alpha", 1e-4F) / (double)size);
    ir_value base = with(c, IR_ADD, sum, op_float(c, "bias", 1));
    return mul(c, x, op_power(c, base, -op_float(c, "beta", 0.75)));
}

static const op_row rows[] = {
    {"BatchNormalization", "X scale B input_mean input_var",
     "epsilon momentum spatial training_mode", 3, FLOATS, batch_norm, 0},
    {"GroupNormalization", "X scale bias", "epsilon num_groups! stash_type", 1, FLOATS, group_norm,
     0},
    {"Hardmax", "input", "axis", 1, FLOATS, hardmax, 0},
    {"InstanceNormalization", "input scale B", "epsilon", 1, FLOATS, instance_norm, 0},
    {"LRN", "X", "alpha beta bias size!", 1, FLOATS, local_response_norm, 0},
    {"LayerNormalization", "X Scale B?", "axis epsilon stash_type", 3, AS_GIVEN, layer_norm, 0},
    {"LogSoftmax", "input", "axis", 1, FLOATS, log_softmax, 0},
    {"LpNormalization", "input", "axis p", 1, FLOATS, lp_norm, 0},
    {"MeanVarianceNormalization", "X", "axes epsilon", 1, FLOATS, mean_variance_norm, 0},
    {"RMSNormalization", "X scale", "axis epsilon stash_type", 1, AS_GIVEN, rms_norm, 0},
    {"Softmax", "input", "axis", 1, FLOATS, softmax, 0},
};

OP_FAMILY(op_norms, "Softmax and normalization");
