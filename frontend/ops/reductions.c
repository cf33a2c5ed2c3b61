/* Reductions and running reductions. */
#include "frontend/ops/body.h"
#include "frontend/ops/derivatives.h"

#include <float.h>
#include <math.h>

enum { SUM, PRODUCT, MAXIMUM, MINIMUM, MEAN, L1, L2, SUM_SQUARE, LOG_SUM, LOG_SUM_EXP };

ir_value op_mean(op_call *c, ir_value x, unsigned axes)
{
    return divide(c, reduce(c, IR_ADD, x, axes),
                  op_dim_value(c, op_count(c, x, axes), ir_part_dtype(dtype(x))));
}

/* Integers go through f64. */
static ir_value real_function(op_call *c, ir_op op, ir_value x)
{
    return convert(c, unary(c, op, as_float(c, x)), dtype(x));
}

/* Subtracting the maximum keeps exp finite, unless that is itself infinite. */
static ir_value log_sum_exp(op_call *c, ir_value given, unsigned axes)
{
    ir_value x = as_float(c, given);
    ir_value top = op_stop_gradient(c, reduce(c, IR_MAX, x, axes));
    top = where(c, with(c, IR_LT, unary(c, IR_ABS, top), INFINITY), top, like(c, x, 0));
    ir_value sum = reduce(c, IR_ADD, unary(c, IR_EXP, sub(c, x, top)), axes);
    return convert(c, add(c, unary(c, IR_LOG, sum), top), dtype(given));
}

ir_value op_norm_root(op_call *c, ir_value sum, double p)
{
    ir_value y = p == 2 ? unary(c, IR_SQRT, sum) : op_power(c, sum, 1 / p);
    return op_differentiate_as(c, y, where(c, with(c, IR_EQ, sum, 0), like(c, y, 0), y));
}

static ir_value euclidean_norm(op_call *c, ir_value x, unsigned axes)
{
    ir_value sum = reduce(c, IR_ADD, square(c, x), axes);
    return ir_is_float(dtype(x)) ? op_norm_root(c, sum, 2) : real_function(c, IR_SQRT, sum);
}

static ir_value extreme(op_call *c, ir_op combine, ir_value x, unsigned axes)
{
    if (dtype(x) != IR_BOOL)
        return reduce(c, combine, x, axes);
    /* The minimum of no bytes is 255, which is true. */
    return convert(c, reduce(c, combine, convert(c, x, IR_U8), axes), IR_BOOL);
}

static ir_value reduce_by_variant(op_call *c, ir_value x, unsigned axes)
{
    switch (c->variant) {
    case SUM: return reduce(c, IR_ADD, x, axes);
    case PRODUCT: return reduce(c, IR_MUL, x, axes);
    case MAXIMUM: return extreme(c, IR_MAX, x, axes);
    case MINIMUM: return extreme(c, IR_MIN, x, axes);
    case MEAN: return op_mean(c, x, axes);
    case L1: return reduce(c, IR_ADD, unary(c, IR_ABS, x), axes);
    case L2: return euclidean_norm(c, x, axes);
    case SUM_SQUARE: return reduce(c, IR_ADD, square(c, x), axes);
    case LOG_SUM: return real_function(c, IR_LOG, reduce(c, IR_ADD, x, axes));
    default: return log_sum_exp(c, x, axes);
    }
}

static ir_value drop_unless_kept(op_call *c, ir_value y, unsigned axes)
{
    return op_flag(c, "keepdims", true) ? y : op_squeeze(c, y, axes);
}

static ir_value reduction(op_call *c)
{
    ir_value x = c->in[0];
    unsigned axes = op_axis_set(c, op_known_ints(c, 1), rank(x));
    if (axes == 0 && !op_flag(c, "noop_with_empty_axes", false))
        axes = axes_from(x, 0);
    return drop_unless_kept(c, reduce_by_variant(c, x, axes), axes);
}

/* As in NumPy, a NaN counts as the extreme. An empty axis gives no valid place. */
ir_value op_first_extreme(op_call *c, ir_op combine, ir_value x, int axis)
{
    ir_value hit = equal(c, x, extreme(c, combine, x, 1U << axis));
    if (ir_is_float(dtype(x)))
        hit = binary(c, IR_OR, hit, is_nan(c, x));
    /* The narrower index fills twice as many lanes. */
    ir_dtype index = extent(x, axis)->hi <= INT32_MAX ? IR_I32 : IR_I64;
    ir_value place = convert(c, op_positions(c, extent(x, axis), axis, rank(x)), index);
    place = where(c, hit, place, op_dim_value(c, extent(x, axis), index));
    return convert(c, reduce(c, IR_MIN, place, 1U << axis), IR_I64);
}

static ir_value arg_extreme(op_call *c)
{
    ir_value x = c->in[0];
    int axis = op_axis(c, op_int(c, "axis", 0), rank(x));
    require_le(c, fixed(c, 1), extent(x, axis), "the axis needs an element to choose");
    bool last = op_flag(c, "select_last_index", false);
    ir_value place = op_first_extreme(c, c->variant, last ? op_flip(c, x, axis) : x, axis);
    if (last)
        place = sub(c, op_dim_value(c, dim_addi(extent(x, axis), -1), IR_I64), place);
    return drop_unless_kept(c, place, 1U << axis);
}

static ir_value cumulative(op_call *c)
{
    ir_value x = c->in[0];
    int axis = op_axis(c, op_fixed(c, op_known_dim(c, 1)), rank(x));
    bool reverse = op_flag(c, "reverse", false);
    x = op_accumulate(c, c->variant, reverse ? op_flip(c, x, axis) : x, axis);
    if (op_flag(c, "exclusive", false))
        x = op_pad_axis(c, x, like(c, x, c->variant == IR_MUL), axis, fixed(c, 1), fixed(c, -1));
    return reverse ? op_flip(c, x, axis) : x;
}

static void decaying_sum_step(op_call *c, const ir_value *in, ir_value *out, const void *user)
{
    const ir_value *decay_and_term = user;
    ir_value decay = convert(c, op_import_entry(c, decay_and_term[0], in[STEP_TRIP]), IR_F64);
    ir_value term = convert(c, op_import_entry(c, decay_and_term[1], in[STEP_TRIP]), IR_F64);
    out[NEXT_CARRIED] = out[NEXT_CARRIED + 1] = add(c, mul(c, in[STEP_CARRIED], decay), term);
}

/* The sum is kept relative to the maximum so far, and shrinks whenever that grows. */
static ir_value cumulative_log_sum_exp(op_call *c)
{
    int axis = op_axis(c, op_int(c, "axis", 0), rank(c->in[0]));
    ir_value x = op_move_axis(c, c->in[0], axis, 0);
    double most = dtype(x) == IR_F64 ? DBL_MAX : FLT_MAX;
    ir_value top = clamp(c, op_accumulate(c, IR_MAX, x, 0), -most, most);
    top = op_stop_gradient(c, top);
    ir_value earlier = op_pad_axis(c, top, like(c, x, -most), 0, fixed(c, 1), fixed(c, -1));
    ir_value inputs[] = {unary(c, IR_EXP, sub(c, earlier, top)), unary(c, IR_EXP, sub(c, x, top))};
    ir_shape rest = {0};
    for (int i = 1; i < rank(x); i++)
        rest.at[rest.rank++] = extent(x, i);
    ir_value zero = broadcast(c, ir_scalar(c->b, IR_F64, 0), rest);
    op_loop loop = {.length = extent(x, 0),
                    .n_carried = 1,
                    .n_emitted = 1,
                    .carried = &zero,
                    .step = decaying_sum_step,
                    .user = inputs};
    ir_value excess = convert(c, with(c, IR_SUB, op_run_loop(c, &loop)[1], 1), dtype(x));
    return op_move_axis(c, add(c, unary(c, IR_LOG1P, excess), top), 0, axis);
}

/* Sorted even where the node does not ask for that. */
static ir_value top_k(op_call *c)
{
    ir_value x = c->in[0];
    int axis = op_axis(c, op_int(c, "axis", -1), rank(x));
    op_require(c, (c->in[1] != NULL) != (op_attr(c, "k") != NULL),
               "exactly one of K and k is needed");
    dim k = c->in[1] ? op_known_dim(c, 1) : fixed(c, op_int(c, "k", 0));
    op_flag(c, "sorted", true);
    c->out[1] = op_checked(c, ir_sort(c->b, x, axis, k, op_flag(c, "largest", true)));
    return op_take_elements(c, x, axis, c->out[1]);
}

#define REDUCE(name, variant)                                                                      \
    {name, "data axes?#", "keepdims noop_with_empty_axes", 1, NUMBERS, reduction, variant}
#define SUMMATION(name, variant)                                                                   \
    {name, "data~ axes?#", "keepdims noop_with_empty_axes", 1, NUMBERS, reduction, variant}

static const op_row rows[] = {
    {"ArgMax", "data", "axis keepdims select_last_index", 1, NUMBERS, arg_extreme, IR_MAX},
    {"ArgMin", "data", "axis keepdims select_last_index", 1, NUMBERS, arg_extreme, IR_MIN},
    {"CumProd", "x axis#", "exclusive reverse", 1, NUMBERS, cumulative, IR_MUL},
    {"CumSum", "x~ axis#", "exclusive reverse", 1, NUMBERS, cumulative, IR_ADD},
    {"LogCumSumExp", "X", "axis", 1, FLOATS, cumulative_log_sum_exp, 0},
    REDUCE("ReduceL1", L1),
    REDUCE("ReduceL2", L2),
    REDUCE("ReduceLogSum", LOG_SUM),
    REDUCE("ReduceLogSumExp", LOG_SUM_EXP),
    REDUCE("ReduceMax", MAXIMUM),
    SUMMATION("ReduceMean", MEAN),
    REDUCE("ReduceMin", MINIMUM),
    REDUCE("ReduceProd", PRODUCT),
    SUMMATION("ReduceSum", SUM),
    REDUCE("ReduceSumSquare", SUM_SQUARE),
    {"TopK", "X K?#", "axis k largest sorted", 2, AS_GIVEN, top_k, 0},
};

OP_FAMILY(op_reductions, "Reductions");
