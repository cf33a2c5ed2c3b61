/* Linear quantization: a real value is (q - zero point) * scale. Integer products sum in i32. */
#include "frontend/ops/formula.h"

/* A scale or zero point, for the whole of x, along one axis, or by blocks along it. */
static ir_value spread(op_call *c, ir_value v, ir_value x)
{
    int64_t block = op_int(c, "block_size", 0);
    if (block == 0 && dim_is(element_count(c, v), 1))
        return reshape(c, v, (ir_shape){0});
    int axis = op_axis(c, op_int(c, "axis", 1), rank(x));
    op_require(c, rank(v) == (block ? rank(x) : 1), "a scale or zero point must have rank %d",
               block ? rank(x) : 1);
    if (block == 0)
        return broadcast(c, op_along(c, v, axis, rank(x)), x->type.shape);
    block = op_positive(c, "block_size", 1);
    require_eq(c, extent(v, axis), dim_ceil_divi(extent(x, axis), block),
               "each block needs one value");
    v = slice(c, op_repeat(c, v, axis, fixed(c, block)), axis, fixed(c, 0), extent(x, axis));
    return broadcast(c, v, x->type.shape);
}

/* The conversion saturates. */
static ir_value round_to(op_call *c, ir_value steps, ir_value zero_point, ir_dtype to)
{
    op_require(c, ir_is_integer(to), "quantized values must be integers, not %s",
               ir_dtypes[to].name);
    steps = unary(c, IR_ROUND, widen(c, steps));
    return convert(c, zero_point ? add(c, steps, convert(c, zero_point, dtype(steps))) : steps, to);
}

/* `zero_point` may be NULL. */
static ir_value centered(op_call *c, ir_value q, ir_value zero_point)
{
    op_require(c, ir_is_integer(dtype(q)), "quantized values must be integers, not %s",
               ir_dtypes[dtype(q)].name);
    q = convert(c, q, IR_I32);
    return zero_point ? sub(c, q, broadcast(c, convert(c, zero_point, IR_I32), q->type.shape)) : q;
}

static ir_value quantize(op_call *c)
{
    ir_value x = c->in[0], zero_point = c->in[2] ? spread(c, c->in[2], x) : NULL;
    ir_dtype precision =
        op_dtype(c, "precision", ir_is_float(dtype(c->in[1])) ? dtype(c->in[1]) : IR_F32);
    ir_value steps =
        divide(c, convert(c, x, precision), spread(c, convert(c, c->in[1], precision), x));
    return round_to(c, steps, zero_point,
                    op_dtype(c, "output_dtype", zero_point ? dtype(zero_point) : IR_U8));
}

static ir_value dequantize(op_call *c)
{
    ir_value q = c->in[0], scale = c->in[1];
    scale = ir_is_float(dtype(scale)) ? scale : convert(c, scale, IR_F32);
    ir_value wide = spread(c, widen(c, scale), q);
    ir_value steps = centered(c, q, c->in[2] ? spread(c, c->in[2], q) : NULL);
    return convert(c, mul(c, convert(c, steps, dtype(wide)), wide),
                   op_dtype(c, "output_dtype", dtype(scale)));
}

/* The largest elements of x and of -x, found in one pass. */
static ir_value both_ends(op_call *c, ir_value x)
{
    x = rank(x) < IR_MAX_RANK ? x : op_merge_axes(c, x, 0, 2);
    ir_value first = with(c, IR_EQ, op_positions(c, fixed(c, 2), 0, rank(x) + 1), 0);
    ir_value both = where(c, first, x, unary(c, IR_NEG, x));
    return op_squeeze(c, reduce(c, IR_MAX, both, axes_from(both, 1)), axes_from(both, 1));
}

static ir_value dynamic_quantize(op_call *c)
{
    ir_value x = c->in[0], ends = with(c, IR_MAX, both_ends(c, x), 0);
    ir_value hi = op_pick(c, ends, 0, 0), lo = unary(c, IR_NEG, op_pick(c, ends, 0, 1));
    ir_value step = with(c, IR_DIV, sub(c, hi, lo), UINT8_MAX);
    ir_value scale = c->out[1] = where(c, equal(c, lo, hi), like(c, x, 1), step);
    c->out[2] = round_to(c, divide(c, unary(c, IR_NEG, lo), scale), NULL, IR_U8);
    return round_to(c, divide(c, x, scale), c->out[2], IR_U8);
}

/* A vector of scales or zero points goes along `axis`; anything else broadcasts as it is. */
static ir_value along(op_call *c, ir_value v, int axis, int rank)
{
    if (v && dim_is(element_count(c, v), 1))
        return reshape(c, v, (ir_shape){0});
    return v && rank(v) == 1 ? op_along(c, v, axis, rank) : v;
}

static ir_value integer_matmul(op_call *c, ir_value a, ir_value a_zero, ir_value b, ir_value b_zero)
{
    return op_matmul(c, centered(c, a, along(c, a_zero, 0, 2)),
                     centered(c, b, along(c, b_zero, 0, 1)));
}

static ir_value integer_conv(op_call *c, ir_value x, ir_value x_zero, ir_value w, ir_value w_zero,
                             ir_value bias)
{
    return op_convolve(c, centered(c, x, along(c, x_zero, 1, rank(x))),
                       centered(c, w, along(c, w_zero, 0, rank(w))), bias);
}

static ir_value matmul_integer(op_call *c)
{
    return integer_matmul(c, c->in[0], c->in[2], c->in[1], c->in[3]);
}

static ir_value conv_integer(op_call *c)
{
    return integer_conv(c, c->in[0], c->in[2], c->in[1], c->in[3], NULL);
}

/* The operands of QLinearMatMul and QLinearConv. */
enum { X, X_SCALE, X_ZERO, W, W_SCALE, W_ZERO, Y_SCALE, Y_ZERO, BIAS };

static ir_value requantize(op_call *c, ir_value sum, int w_axis, int w_rank)
{
    ir_value x_scale = along(c, convert(c, c->in[X_SCALE], IR_F32), 0, 2);
    ir_value w_scale = along(c, convert(c, c->in[W_SCALE], IR_F32), w_axis, w_rank);
    ir_value y_scale = along(c, convert(c, c->in[Y_SCALE], IR_F32), 0, 2);
    ir_value steps = mul(c, convert(c, sum, IR_F32), divide(c, mul(c, x_scale, w_scale), y_scale));
    return round_to(c, steps, along(c, c->in[Y_ZERO], 0, 2), dtype(c->in[Y_ZERO]));
}

static ir_value qlinear_matmul(op_call *c)
{
    return requantize(c, integer_matmul(c, c->in[X], c->in[X_ZERO], c->in[W], c->in[W_ZERO]), 0, 1);
}

static ir_value qlinear_conv(op_call *c)
{
    op_scalar(c, X_SCALE);
    op_scalar(c, Y_SCALE);
    op_scalar(c, Y_ZERO);
    ir_value sum = integer_conv(c, c->in[X], c->in[X_ZERO], c->in[W], c->in[W_ZERO], c->in[BIAS]);
    return requantize(c, sum, 1, rank(sum));
}

static const op_row rows[] = {
    {"ConvInteger", "x w x_zero_point?# w_zero_point?#", OP_CONV_ATTRIBUTES, 1, AS_GIVEN,
     conv_integer, 0},
    {"DequantizeLinear", "x x_scale# x_zero_point?", "axis block_size output_dtype", 1, AS_GIVEN,
     dequantize, 0},
    {"DynamicQuantizeLinear", "x", "", 3, FLOATS, dynamic_quantize, 0},
    {"MatMulInteger", "A B a_zero_point?# b_zero_point?#", "", 1, AS_GIVEN, matmul_integer, 0},
    {"QLinearConv", "x x_scale# x_zero_point w w_scale# w_zero_point# y_scale# y_zero_point B?#",
     OP_CONV_ATTRIBUTES, 1, AS_GIVEN, qlinear_conv, 0},
    {"QLinearMatMul", "a a_scale# a_zero_point b b_scale# b_zero_point# y_scale# y_zero_point", "",
     1, AS_GIVEN, qlinear_matmul, 0},
    {"QuantizeLinear", "x y_scale# y_zero_point?#",
     "axis block_size output_dtype precision saturate", 1, AS_GIVEN, quantize, 0},
};

OP_FAMILY(op_quantization, "Quantization");
