/* ONNX's own quantized operators. Integer products sum in i32. */
#include "frontend/ops/quantization.h"

static ir_value spread(op_call *c, ir_value v, ir_value x, int64_t given_axis, int64_t block)
{
    if (!v)
        return NULL;
    if (block == 0 && dim_is(element_count(c, v), 1))
        return reshape(c, v, (ir_shape){0});
    int axis = op_axis(c, given_axis, rank(x));
    op_require(c, rank(v) == (block ? rank(x) : 1), "a scale or zero point must have rank %d",
               block ? rank(x) : 1);
    if (block == 0)
        return broadcast(c, op_along(c, v, axis, rank(x)), x->type.shape);
    require_eq(c, extent(v, axis), dim_ceil_divi(extent(x, axis), block),
               "each block needs one value");
    v = slice(c, op_repeat(c, v, axis, fixed(c, block)), axis, fixed(c, 0), extent(x, axis));
    return broadcast(c, v, x->type.shape);
}

static int64_t block_size(op_call *c)
{
    return op_int(c, "block_size", 0) ? op_positive(c, "block_size", 1) : 0;
}

/* A zero point may be a float too, in MatMulNBits. */
quantized op_spread(op_call *c, quantized q, int64_t axis, int64_t block)
{
    ir_dtype real = dtype(q.scale) == IR_F64 ? IR_F64 : IR_F32;
    q.scale = spread(c, op_stored(c, convert(c, q.scale, real)), q.codes, axis, block);
    if (q.zero_point) {
        ir_dtype wide = ir_is_float(dtype(q.zero_point)) ? real : IR_I32;
        q.zero_point =
            spread(c, op_stored(c, convert(c, q.zero_point, wide)), q.codes, axis, block);
    }
    return q;
}

static void require_integers(op_call *c, ir_dtype codes)
{
    op_require(c, ir_is_integer(codes), "quantized values must be integers, not %s",
               ir_dtypes[codes].name);
}

static ir_value centered(op_call *c, ir_value q, ir_value zero_point)
{
    require_integers(c, dtype(q));
    if (!zero_point)
        return convert(c, q, IR_I32);
    ir_dtype wide = ir_is_float(dtype(zero_point)) ? dtype(zero_point) : IR_I32;
    return sub(c, convert(c, q, wide), broadcast(c, convert(c, zero_point, wide), q->type.shape));
}

ir_value op_dequantize(op_call *c, quantized q)
{
    return mul(c, convert(c, centered(c, q.codes, q.zero_point), dtype(q.scale)), q.scale);
}

ir_value op_round_to(op_call *c, ir_value steps, ir_value zero_point, ir_dtype to)
{
    require_integers(c, to);
    steps = unary(c, IR_ROUND, widen(c, steps));
    return convert(c, zero_point ? add(c, steps, convert(c, zero_point, dtype(steps))) : steps, to);
}

ir_value op_quantize_linear(op_call *c)
{
    int64_t axis = op_int(c, "axis", 1), block = block_size(c);
    ir_value x = c->in[0], zero_point = spread(c, c->in[2], x, axis, block);
    ir_dtype precision =
        op_dtype(c, "precision", ir_is_float(dtype(c->in[1])) ? dtype(c->in[1]) : IR_F32);
    ir_value scale = spread(c, convert(c, c->in[1], precision), x, axis, block);
    return op_round_to(c, divide(c, convert(c, x, precision), scale), zero_point,
                       op_dtype(c, "output_dtype", zero_point ? dtype(zero_point) : IR_U8));
}

ir_value op_dequantize_linear(op_call *c)
{
    quantized q = {c->in[0], c->in[1], c->in[2]};
    ir_dtype to =
        op_dtype(c, "output_dtype", ir_is_float(dtype(q.scale)) ? dtype(q.scale) : IR_F32);
    return convert(c, op_dequantize(c, op_spread(c, q, op_int(c, "axis", 1), block_size(c))), to);
}

/* The largest of 0 and x, and of 0 and -x, found in one pass. Floats that are not negative are in
 * the order of their bits, with NaN last, and a maximum of integers is a single instruction. */
static ir_value both_ends(op_call *c, ir_value x)
{
    x = rank(x) < IR_MAX_RANK ? x : op_merge_axes(c, x, 0, 2);
    ir_dtype word = dtype(x) == IR_F64 ? IR_I64 : IR_I32;
    ir_value first = with(c, IR_EQ, op_positions(c, fixed(c, 2), 0, rank(x) + 1), 0);
    ir_value both = ir_bitcast(c->b, where(c, first, x, unary(c, IR_NEG, x)), word);
    ir_value ends = op_squeeze(c, reduce(c, IR_MAX, both, axes_from(both, 1)), axes_from(both, 1));
    return op_checked(c, ir_bitcast(c->b, with(c, IR_MAX, ends, 0), dtype(x)));
}

quantized op_quantize_dynamically(op_call *c, ir_value x)
{
    ir_value ends = both_ends(c, x);
    ir_value hi = op_pick(c, ends, 0, 0), lo = unary(c, IR_NEG, op_pick(c, ends, 0, 1));
    ir_value step = with(c, IR_DIV, sub(c, hi, lo), UINT8_MAX);
    ir_value scale = where(c, equal(c, lo, hi), like(c, x, 1), step);
    ir_value zero_point = op_round_to(c, divide(c, unary(c, IR_NEG, lo), scale), NULL, IR_U8);
    return (quantized){op_round_to(c, divide(c, x, scale), zero_point, IR_U8), scale, zero_point};
}

static ir_value dynamic_quantize(op_call *c)
{
    quantized q = op_quantize_dynamically(c, c->in[0]);
    c->out[1] = q.scale;
    c->out[2] = q.zero_point;
    return q.codes;
}

/* A vector of scales or zero points goes along `axis`; anything else broadcasts as it is. */
static ir_value along(op_call *c, ir_value v, int axis, int rank)
{
    if (v && dim_is(element_count(c, v), 1))
        return reshape(c, v, (ir_shape){0});
    return v && rank(v) == 1 ? op_along(c, v, axis, rank) : v;
}

static ir_value scale_along(op_call *c, quantized q, int axis, int rank)
{
    return along(c, convert(c, q.scale, IR_F32), axis, rank);
}

static ir_value factor(op_call *c, quantized q, int axis, int rank)
{
    if (q.zero_point)
        require_integers(c, dtype(q.zero_point));
    return centered(c, q.codes, along(c, q.zero_point, axis, rank));
}

ir_value op_integer_matmul(op_call *c, quantized a, quantized b)
{
    ir_value left = factor(c, a, 0, 2);
    return op_matmul(c, left, factor(c, b, 0, 1));
}

ir_value op_product_scale(op_call *c, quantized a, quantized b)
{
    ir_value rows = scale_along(c, a, 0, 2);
    return mul(c, rows, scale_along(c, b, 0, 1));
}

ir_value op_requantize(op_call *c, ir_value sum, ir_value scale, quantized y, ir_dtype to)
{
    ir_value ratio = divide(c, scale, scale_along(c, y, 0, 2));
    ir_value steps = mul(c, convert(c, sum, IR_F32), ratio);
    return op_round_to(c, steps, along(c, y.zero_point, 0, 2), to);
}

static ir_value integer_conv(op_call *c, quantized x, quantized w, ir_value bias)
{
    ir_value image = factor(c, x, 1, rank(x.codes));
    return op_convolve(c, image, factor(c, w, 0, rank(w.codes)), bias);
}

static ir_value matmul_integer(op_call *c)
{
    return op_integer_matmul(c, (quantized){c->in[0], NULL, c->in[2]},
                             (quantized){c->in[1], NULL, c->in[3]});
}

static ir_value conv_integer(op_call *c)
{
    return integer_conv(c, (quantized){c->in[0], NULL, c->in[2]},
                        (quantized){c->in[1], NULL, c->in[3]}, NULL);
}

/* The operands of QLinearMatMul and QLinearConv. */
enum { X, X_SCALE, X_ZERO, W, W_SCALE, W_ZERO, Y_SCALE, Y_ZERO, BIAS };

static ir_value qlinear_matmul(op_call *c)
{
    quantized x = op_quantized_at(c, X), w = op_quantized_at(c, W), y = op_result_at(c, Y_SCALE);
    ir_value sum = op_integer_matmul(c, x, w);
    return op_requantize(c, sum, op_product_scale(c, x, w), y, dtype(y.zero_point));
}

static ir_value qlinear_conv(op_call *c)
{
    quantized x = op_quantized_at(c, X), w = op_quantized_at(c, W), y = op_result_at(c, Y_SCALE);
    op_scalar(c, X_SCALE);
    op_scalar(c, Y_SCALE);
    op_scalar(c, Y_ZERO);
    ir_value sum = integer_conv(c, x, w, c->in[BIAS]), x_scale = scale_along(c, x, 0, 1);
    ir_value scale = mul(c, x_scale, scale_along(c, w, 1, rank(sum)));
    return op_requantize(c, sum, scale, y, dtype(y.zero_point));
}

static const op_row rows[] = {
    {"ConvInteger", "x w x_zero_point?# w_zero_point?#", OP_CONV_ATTRIBUTES, 1, AS_GIVEN,
     conv_integer, 0},
    {"DequantizeLinear", "x x_scale# x_zero_point?", "axis block_size output_dtype", 1, AS_GIVEN,
     op_dequantize_linear, 0},
    {"DynamicQuantizeLinear", "x", "", 3, FLOATS, dynamic_quantize, 0},
    {"MatMulInteger", "A B a_zero_point?# b_zero_point?#", "", 1, AS_GIVEN, matmul_integer, 0},
    {"QLinearConv", "x x_scale# x_zero_point w w_scale# w_zero_point# y_scale# y_zero_point B?#",
     OP_CONV_ATTRIBUTES, 1, AS_GIVEN, qlinear_conv, 0},
    {"QLinearMatMul", "a a_scale# a_zero_point b b_scale# b_zero_point# y_scale# y_zero_point", "",
     1, AS_GIVEN, qlinear_matmul, 0},
    {"QuantizeLinear", "x y_scale# y_zero_point?#",
     "axis block_size output_dtype precision saturate", 1, AS_GIVEN, op_quantize_linear, 0},
};

OP_FAMILY(op_quantization, "Quantization");
