/* The operators that ONNX Runtime's quantizers write in the domain com.microsoft. Most are a float
 * operator between a dequantization and a quantization. */
#include "frontend/codes.h"
#include "frontend/ops/quantization.h"

#include <string.h>

#define MS "com.microsoft::"

/* Another operator's expansion, under this node's attributes. */
static ir_value expand_as(const op_call *c, const char *name, int count, ir_value *operands)
{
    const op_row *row = op_find(name);
    op_call inner = *c;
    inner.variant = row->variant;
    inner.n_in = count;
    inner.in = operands;
    return row->expand(&inner);
}

/* QLinearAdd stands for Add. */
static const char *float_name(const op_call *c)
{
    return c->node->signature->row->name + strlen(MS "QLinear");
}

static quantized one_scale(op_call *c, ir_value codes, int scale)
{
    return (quantized){codes, op_scalar(c, scale),
                       c->in[scale + 1] ? op_scalar(c, scale + 1) : NULL};
}

/* The operand, whose scale and zero point follow it. */
static ir_value real_operand(op_call *c, int operand)
{
    return op_dequantize(c, op_spread(c, one_scale(c, c->in[operand], operand + 1), 0, 0));
}

/* Without a zero point, the result is of the same type as the operand `like`. */
static ir_value quantized_result(op_call *c, ir_value y, int scale, int like)
{
    quantized q = one_scale(c, NULL, scale);
    return op_round_to(c, divide(c, y, convert(c, q.scale, dtype(y))), q.zero_point,
                       dtype(q.zero_point ? q.zero_point : c->in[like]));
}

static ir_value qlinear_unary(op_call *c)
{
    ir_value x = real_operand(c, 0);
    return quantized_result(c, expand_as(c, float_name(c), 1, &x), 3, 0);
}

static ir_value qlinear_binary(op_call *c)
{
    ir_value a = real_operand(c, 0), b = real_operand(c, 3);
    return quantized_result(c, binary(c, (ir_op)c->variant, a, b), 6, 0);
}

static ir_value qlinear_pool(op_call *c)
{
    int last = rank(op_ranked(c, 0, 3, IR_MAX_RANK)) - 1;
    int channels = op_flag(c, "channels_last", false) ? last : 1;
    ir_value x = op_move_axis(c, real_operand(c, 0), channels, 1);
    return quantized_result(c, op_move_axis(c, expand_as(c, float_name(c), 1, &x), 1, channels), 3,
                            0);
}

static ir_value qlinear_softmax(op_call *c)
{
    enum { ONE_AXIS_SINCE = 13 };
    ir_value x = real_operand(c, 0);
    int axis = op_axis(c, op_int(c, "axis", -1), rank(x));
    unsigned axes = op_int(c, "opset", 0) < ONE_AXIS_SINCE ? axes_from(x, axis) : 1U << axis;
    return quantized_result(c, op_softmax(c, x, axes), 3, 0);
}

static ir_value qlinear_where(op_call *c)
{
    ir_value x = real_operand(c, 1), y = real_operand(c, 4);
    return quantized_result(c, where(c, c->in[0], x, y), 7, 1);
}

/* Each part is quantized before they are joined, so that only bytes move. */
static ir_value qlinear_concat(op_call *c)
{
    enum { FIRST = 2 };
    op_require(c, (c->n_in - FIRST) % 3 == 0, "each input needs a scale and a zero point after it");
    int count = (c->n_in - FIRST) / 3;
    ir_value *parts = op_values(c, count);
    for (int i = 0; i < count; i++)
        parts[i] = quantized_result(c, real_operand(c, FIRST + 3 * i), 0, FIRST);
    return concat(c, count, parts, op_axis(c, op_int(c, "axis", 0), rank(parts[0])));
}

/* Products of integers. */

static ir_value plus_bias(op_call *c, ir_value y, ir_value bias)
{
    return bias ? add(c, y, broadcast(c, convert(c, bias, dtype(y)), y->type.shape)) : y;
}

static ir_value matrix(op_call *c, int operand, const char *transposed)
{
    return op_move_axis(c, op_ranked(c, operand, 2, 2), op_flag(c, transposed, false), 0);
}

static ir_value qgemm(op_call *c)
{
    enum { A = 0, B = 3, C = 6, Y_SCALE, Y_ZERO };
    quantized a = one_scale(c, matrix(c, A, "transA"), A + 1), b = op_quantized_at(c, B);
    b.codes = matrix(c, B, "transB");
    op_require(c, !c->in[C] || dtype(c->in[C]) == IR_I32, "operand 'C' must be i32");
    op_require(c, !c->in[Y_SCALE] == !c->in[Y_ZERO],
               "give both 'y_scale' and 'y_zero_point', or neither");
    ir_value sum = plus_bias(c, op_integer_matmul(c, a, b), c->in[C]);
    ir_value scale = scaled(c, op_product_scale(c, a, b), op_float(c, "alpha", 1));
    if (!c->in[Y_SCALE])
        return mul(c, convert(c, sum, IR_F32), scale);
    return op_requantize(c, sum, scale, one_scale(c, NULL, Y_SCALE), dtype(c->in[Y_ZERO]));
}

static ir_value real_product(op_call *c, quantized a, quantized b, ir_value bias)
{
    ir_value sum = convert(c, op_integer_matmul(c, a, b), IR_F32);
    return plus_bias(c, mul(c, sum, op_product_scale(c, a, b)), bias);
}

static ir_value dynamic_matmul(op_call *c)
{
    return real_product(c, op_quantize_dynamically(c, c->in[0]), op_quantized_at(c, 1), c->in[4]);
}

static ir_value matmul_to_float(op_call *c)
{
    quantized a = {c->in[0], c->in[2], c->in[4]}, b = {c->in[1], c->in[3], c->in[5]};
    return convert(c, real_product(c, a, b, c->in[6]), dtype(a.scale));
}

/* Only the weights are narrow here: ONNX Runtime also rounds the activations at each step. They
 * come as [direction, depth, gates], with scales by direction, or by direction and gate. */
static ir_value lstm_weights(op_call *c, int operand, int scale)
{
    quantized q = {.codes = op_move_axis(c, op_ranked(c, operand, 3, 3), 1, 2)};
    bool by_gate = rank(op_ranked(c, scale, 1, 2)) == 2;
    q.scale = by_gate ? op_unsqueeze(c, c->in[scale], 2) : c->in[scale];
    q.zero_point = reshape(c, c->in[scale + 1], q.scale->type.shape);
    int64_t depth = op_fixed(c, last_extent(q.codes));
    return op_dequantize(c, by_gate ? op_spread(c, q, 2, depth) : op_spread(c, q, 0, 0));
}

static ir_value dynamic_lstm(op_call *c)
{
    enum { W = 1, R, W_SCALE = 8, R_SCALE = 10 };
    c->in[W] = lstm_weights(c, W, W_SCALE);
    c->in[R] = lstm_weights(c, R, R_SCALE);
    return expand_as(c, "LSTM", W_SCALE, c->in);
}

/* Weights in blocks, packed into bytes. */

static int code_bits(op_call *c)
{
    int64_t bits = op_int(c, "bits", 4);
    op_require(c, bits == 2 || bits == 4 || bits == 8, "attribute 'bits' must be 2, 4 or 8");
    return (int)bits;
}

/* A constant operand's codes, one to a byte. Each row of `shape` starts on a byte of its own. */
static ir_value unpacked(op_call *c, int operand, int bits, ir_shape shape)
{
    op_require(c, dtype(c->in[operand]) == IR_U8, "operand '%s' must be u8",
               op_operand_name(c, operand));
    dim length = shape.at[shape.rank - 1];
    shape.at[shape.rank - 1] = dim_ceil_divi(length, 8 / bits);
    dim bytes = ir_shape_count(c->cx, &shape);
    op_require(c, element_count(c, c->in[operand]) == bytes,
               "operand '%s' must have %s bytes, not %s", op_operand_name(c, operand),
               dim_text(bytes), dim_text(element_count(c, c->in[operand])));
    const ir_tensor *packed = ir_known_tensor(c->b, c->in[operand]);
    if (!packed)
        op_fail_unknown(c, operand);
    shape.at[shape.rank - 1] = dim_muli(shape.at[shape.rank - 1], 8 / bits);
    ir_tensor codes = ir_tensor_of_type(&(ir_type){IR_U8, shape});
    op_allocate(c, &codes);
    codes_unpack(packed->data, bits, false, &codes);
    return slice(c, op_constant(c, &codes), shape.rank - 1, fixed(c, 0), length);
}

/* One for each scale. By default it lies in the middle of the codes' range. */
static ir_value packed_zero_points(op_call *c, int operand, int bits, ir_value scales)
{
    ir_value given = c->in[operand];
    if (!given)
        return broadcast(c, ir_scalar(c->b, IR_U8, 1 << (bits - 1)), scales->type.shape);
    return ir_is_float(dtype(given)) ? reshape(c, given, scales->type.shape)
                                     : unpacked(c, operand, bits, scales->type.shape);
}

/* 'accuracy_level' is the least accuracy that will do, so f32 meets any. */
static ir_value matmul_nbits(op_call *c)
{
    enum { A, B, SCALES, ZERO_POINTS, G_IDX, BIAS };
    op_require(c, !c->in[G_IDX], "operand 'g_idx' is not supported; quantize without reordering");
    op_require(c, op_int(c, "weight_prepacked", 0) == 0,
               "'weight_prepacked' is not supported; export the model for the CPU");
    op_int(c, "accuracy_level", 0);
    int bits = code_bits(c);
    int64_t block = op_positive(c, "block_size", 1);
    op_require(c, block % (8 / bits) == 0, "a block must fill whole bytes");
    dim n = fixed(c, op_positive(c, "N", 1)), k = fixed(c, op_positive(c, "K", 1));
    dim blocks = dim_ceil_divi(k, block);
    ir_value codes = unpacked(c, B, bits, SHAPE(n, dim_muli(blocks, block)));
    quantized w = {.codes = slice(c, codes, 1, fixed(c, 0), k),
                   .scale = reshape(c, c->in[SCALES], SHAPE(n, blocks))};
    w.zero_point = packed_zero_points(c, ZERO_POINTS, bits, w.scale);
    ir_value weights = op_move_axis(c, op_dequantize(c, op_spread(c, w, 1, block)), 1, 0);
    return plus_bias(c, op_matmul(c, c->in[A], weights), c->in[BIAS]);
}

/* ONNX's int4 and uint4 are read as i8; u8 is packed along its last axis. */
static quantized block_table(op_call *c)
{
    enum { DATA, INDICES, SCALES, ZERO_POINTS };
    quantized table = {op_ranked(c, DATA, 1, IR_MAX_RANK), c->in[SCALES], c->in[ZERO_POINTS]};
    int bits = code_bits(c);
    if (dtype(table.codes) == IR_U8) {
        ir_shape shape = table.codes->type.shape;
        shape.at[shape.rank - 1] = dim_muli(last_extent(table.codes), 8 / bits);
        table.codes = unpacked(c, DATA, bits, shape);
        table.zero_point =
            packed_zero_points(c, ZERO_POINTS, bits, op_ranked(c, SCALES, shape.rank, shape.rank));
    }
    return op_spread(c, table, op_int(c, "quantize_axis", 1), op_positive(c, "block_size", 128));
}

/* Only the rows that are taken get dequantized. As in Gather, an index out of range is an error. */
static ir_value gather_blocks(op_call *c)
{
    quantized q = block_table(c);
    int axis = op_axis(c, op_int(c, "gather_axis", 0), rank(q.codes));
    q.codes = op_take(c, q.codes, axis, c->in[1]);
    q.scale = op_take(c, q.scale, axis, c->in[1]);
    q.zero_point = q.zero_point ? op_take(c, q.zero_point, axis, c->in[1]) : NULL;
    return convert(c, op_dequantize(c, q), dtype(c->in[2]));
}

#define UNARY "X X_scale# X_zero_point? Y_scale# Y_zero_point?"
#define BINARY "A A_scale# A_zero_point? B B_scale# B_zero_point? C_scale# C_zero_point?"

static const op_row rows[] = {
    {MS "DequantizeLinear", "x x_scale# x_zero_point?", "axis", 1, AS_GIVEN, op_dequantize_linear,
     0},
    {MS "DynamicQuantizeLSTM",
     "X W# R# B? sequence_lens?# initial_h? initial_c? P? W_scale W_zero_point# R_scale "
     "R_zero_point#",
     "activation_alpha activation_beta activations clip direction hidden_size input_forget", 3,
     FLOATS, dynamic_lstm, 0},
    {MS "DynamicQuantizeMatMul", "A B# b_scale b_zero_point?# bias?", "", 1, FLOATS, dynamic_matmul,
     0},
    {MS "GatherBlockQuantized", "data indices# scales# zero_points?",
     "bits block_size gather_axis quantize_axis", 1, AS_GIVEN, gather_blocks, 0},
    {MS "MatMulIntegerToFloat", "A B# a_scale# b_scale# a_zero_point? b_zero_point?# bias?#", "", 1,
     AS_GIVEN, matmul_to_float, 0},
    {MS "MatMulNBits", "A B# scales zero_points?# g_idx?# bias?",
     "K! N! accuracy_level bits block_size! weight_prepacked", 1, FLOATS, matmul_nbits, 0},
    {MS "QGemm", "A a_scale# a_zero_point B# b_scale# b_zero_point# C?# y_scale?# y_zero_point?",
     "alpha transA transB", 1, AS_GIVEN, qgemm, 0},
    {MS "QLinearAdd", BINARY, "", 1, AS_GIVEN, qlinear_binary, IR_ADD},
    {MS "QLinearAveragePool", "X x_scale# x_zero_point? y_scale# y_zero_point?",
     "auto_pad ceil_mode channels_last count_include_pad kernel_shape! pads strides", 1, AS_GIVEN,
     qlinear_pool, 0},
    {MS "QLinearConcat", "Y_scale# Y_zero_point inputs*", "axis!", 1, AS_GIVEN, qlinear_concat, 0},
    {MS "QLinearGlobalAveragePool", "X x_scale# x_zero_point y_scale# y_zero_point",
     "channels_last", 1, AS_GIVEN, qlinear_pool, 0},
    {MS "QLinearLeakyRelu", UNARY, "alpha", 1, AS_GIVEN, qlinear_unary, 0},
    {MS "QLinearMul", BINARY, "", 1, AS_GIVEN, qlinear_binary, IR_MUL},
    {MS "QLinearSigmoid", UNARY, "", 1, AS_GIVEN, qlinear_unary, 0},
    {MS "QLinearSoftmax", "X X_scale# x_zero_point? y_scale# y_zero_point", "axis opset!", 1,
     AS_GIVEN, qlinear_softmax, 0},
    {MS "QLinearWhere",
     "condition# X x_scale# x_zero_point Y y_scale# y_zero_point z_scale# z_zero_point", "", 1,
     AS_GIVEN, qlinear_where, 0},
    {MS "QuantizeLinear", "x y_scale# y_zero_point?#", "axis", 1, AS_GIVEN, op_quantize_linear, 0},
};

OP_FAMILY(op_quantized, "ONNX Runtime's quantized operators");
