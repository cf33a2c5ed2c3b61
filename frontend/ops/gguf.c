/* DequantizePacked, for GGUF's formats that need no large codebook. Each function takes the bytes
 * as [block, byte], and gives [block, element] in f32. */
#include "frontend/ops/formula.h"

static ir_value field(op_call *c, ir_value blocks, int start, int bytes)
{
    return slice(c, blocks, 1, fixed(c, start), fixed(c, bytes));
}

static ir_value real(op_call *c, ir_value x)
{
    return convert(c, x, IR_F32);
}

static ir_value signed_bytes(op_call *c, ir_value blocks, int start, int count)
{
    return real(c, ir_bitcast(c->b, field(c, blocks, start, count), IR_I8));
}

/* One little-endian f16 or f32. */
static ir_value float_at(op_call *c, ir_value blocks, int start, ir_dtype stored)
{
    ir_dtype word = stored == IR_F16 ? IR_U16 : IR_U32;
    ir_value bits = ir_scalar(c->b, word, 0);
    for (int i = 0; i < ir_dtypes[stored].size; i++)
        bits =
            add(c, bits, with(c, IR_SHL, convert(c, field(c, blocks, start + i, 1), word), 8 * i));
    return real(c, ir_bitcast(c->b, bits, stored));
}

static ir_value half(op_call *c, ir_value blocks, int start)
{
    return float_at(c, blocks, start, IR_F16);
}

/* Codes of so many bits. Each run of `run` bytes gives its lowest bits first, then its next. */
static ir_value codes(op_call *c, ir_value blocks, int start, int bytes, int bits, int run)
{
    ir_value runs = op_split_axis(c, field(c, blocks, start, bytes), 1, fixed(c, bytes / run));
    ir_value shift = convert(c, scaled(c, op_positions(c, fixed(c, 8 / bits), 0, 2), bits), IR_U8);
    ir_value shifted = binary(c, IR_SHR, op_unsqueeze(c, runs, 2), shift);
    return op_merge_axes(c, with(c, IR_AND, shifted, (1 << bits) - 1), 1, 3);
}

static ir_value joined(op_call *c, ir_value low, int bits, ir_value high)
{
    return add(c, low, with(c, IR_SHL, high, bits));
}

static ir_value centred(op_call *c, ir_value q, int bits)
{
    return with(c, IR_SUB, real(c, q), 1 << (bits - 1));
}

/* x op y, where each element of y serves an equal run of x's. */
static ir_value by_group(op_call *c, ir_op op, ir_value x, ir_value y)
{
    x = op_split_axis(c, real(c, x), 1, extent(y, 1));
    return op_merge_axes(c, binary(c, op, x, op_unsqueeze(c, y, 2)), 1, 2);
}

static ir_value looked_up(op_call *c, ir_value q, const double *levels)
{
    model_attr table = {"format", ATTR_FLOATS, true, 16, .floats = levels};
    return op_take(c, op_attr_value(c, &table, IR_F32), 0, q);
}

/* Blocks of 32. */

static ir_value nibbles(op_call *c, ir_value x, int start)
{
    return codes(c, x, start, 16, 4, 16);
}

static ir_value five_bits(op_call *c, ir_value x, int start)
{
    return joined(c, nibbles(c, x, start + 4), 4, codes(c, x, start, 4, 1, 1));
}

static ir_value q4_0(op_call *c, ir_value x)
{
    return mul(c, half(c, x, 0), centred(c, nibbles(c, x, 2), 4));
}

static ir_value q4_1(op_call *c, ir_value x)
{
    return add(c, mul(c, half(c, x, 0), real(c, nibbles(c, x, 4))), half(c, x, 2));
}

static ir_value q5_0(op_call *c, ir_value x)
{
    return mul(c, half(c, x, 0), centred(c, five_bits(c, x, 2), 5));
}

static ir_value q5_1(op_call *c, ir_value x)
{
    return add(c, mul(c, half(c, x, 0), real(c, five_bits(c, x, 4))), half(c, x, 2));
}

/* Q8_1 also stores the sum of its codes, which decoding does not need. */
static ir_value q8(op_call *c, ir_value x)
{
    return mul(c, half(c, x, 0), signed_bytes(c, x, (int)extent(x, 1)->constant - 32, 32));
}

static const double IQ4_LEVELS[] = {-127, -104, -83, -65, -49, -35, -22, -10,
                                    1,    13,   25,  38,  53,  69,  89,  113};

static ir_value iq4_nl(op_call *c, ir_value x)
{
    return mul(c, half(c, x, 0), looked_up(c, nibbles(c, x, 2), IQ4_LEVELS));
}

/* The scale is 2^(byte - 128), made as an f64 since the first two are subnormal in f32. */
static ir_value mxfp4(op_call *c, ir_value x)
{
    enum { FRACTION_BITS = 52, BIAS = 1023 };
    static const double levels[] = {0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};
    ir_value exponent = with(c, IR_ADD, convert(c, field(c, x, 0, 1), IR_I64), BIAS - 128);
    ir_value scale = real(c, ir_bitcast(c->b, with(c, IR_SHL, exponent, FRACTION_BITS), IR_F64));
    return mul(c, scale, looked_up(c, nibbles(c, x, 1), levels));
}

/* Blocks of 256, most with a quantized scale for each group within. */

static ir_value q2_k(op_call *c, ir_value x)
{
    ir_value scales = mul(c, half(c, x, 80), real(c, with(c, IR_AND, field(c, x, 0, 16), 15)));
    ir_value minima = mul(c, half(c, x, 82), real(c, with(c, IR_SHR, field(c, x, 0, 16), 4)));
    return by_group(c, IR_SUB, by_group(c, IR_MUL, codes(c, x, 16, 64, 2, 32), scales), minima);
}

static ir_value q3_k(op_call *c, ir_value x)
{
    ir_value q = joined(c, codes(c, x, 32, 64, 2, 32), 2, codes(c, x, 0, 32, 1, 32));
    ir_value scales = joined(c, codes(c, x, 96, 8, 4, 8), 4, codes(c, x, 104, 4, 2, 4));
    return by_group(c, IR_MUL, centred(c, q, 3), mul(c, half(c, x, 108), centred(c, scales, 6)));
}

/* Eight scales (0) or minima (1) of 6 bits. Four have a byte each, whose spare bits top up the
 * nibbles of the other four. */
static ir_value six_bit_factors(op_call *c, ir_value x, int which)
{
    ir_value own = field(c, x, 4 + 4 * which, 4);
    ir_value nibble = with(c, IR_AND, with(c, IR_SHR, field(c, x, 12, 4), 4 * which), 15);
    ir_value halves[] = {with(c, IR_AND, own, 63), joined(c, nibble, 4, with(c, IR_SHR, own, 6))};
    return mul(c, half(c, x, 2 * which), real(c, concat(c, 2, halves, 1)));
}

static ir_value with_six_bit_factors(op_call *c, ir_value x, ir_value q)
{
    return by_group(c, IR_SUB, by_group(c, IR_MUL, q, six_bit_factors(c, x, 0)),
                    six_bit_factors(c, x, 1));
}

static ir_value q4_k(op_call *c, ir_value x)
{
    return with_six_bit_factors(c, x, codes(c, x, 16, 128, 4, 32));
}

static ir_value q5_k(op_call *c, ir_value x)
{
    ir_value q = joined(c, codes(c, x, 48, 128, 4, 32), 4, codes(c, x, 16, 32, 1, 32));
    return with_six_bit_factors(c, x, q);
}

static ir_value q6_k(op_call *c, ir_value x)
{
    ir_value q = joined(c, codes(c, x, 0, 128, 4, 64), 4, codes(c, x, 128, 64, 2, 32));
    return by_group(c, IR_MUL, centred(c, q, 6),
                    mul(c, half(c, x, 208), signed_bytes(c, x, 192, 16)));
}

static ir_value q8_k(op_call *c, ir_value x)
{
    return mul(c, float_at(c, x, 0, IR_F32), signed_bytes(c, x, 4, 256));
}

static ir_value iq4_xs(op_call *c, ir_value x)
{
    ir_value scales = joined(c, codes(c, x, 4, 4, 4, 1), 4, codes(c, x, 2, 2, 2, 1));
    return by_group(c, IR_MUL, looked_up(c, codes(c, x, 8, 128, 4, 16), IQ4_LEVELS),
                    mul(c, half(c, x, 0), centred(c, scales, 6)));
}

static const struct block_format {
    const char *name;
    int bytes;
    ir_value (*decode)(op_call *c, ir_value blocks);
} formats[] = {
    {"gguf:q4_0", 18, q4_0},   {"gguf:q4_1", 20, q4_1},     {"gguf:q5_0", 22, q5_0},
    {"gguf:q5_1", 24, q5_1},   {"gguf:q8_0", 34, q8},       {"gguf:q8_1", 36, q8},
    {"gguf:q2_k", 84, q2_k},   {"gguf:q3_k", 110, q3_k},    {"gguf:q4_k", 144, q4_k},
    {"gguf:q5_k", 176, q5_k},  {"gguf:q6_k", 210, q6_k},    {"gguf:q8_k", 292, q8_k},
    {"gguf:mxfp4", 17, mxfp4}, {"gguf:iq4_nl", 18, iq4_nl}, {"gguf:iq4_xs", 136, iq4_xs},
};

ir_value op_dequantize_packed(op_call *c)
{
    const char *names[COUNT_OF(formats) + 1] = {0};
    for (int i = 0; i < COUNT_OF(formats); i++)
        names[i] = formats[i].name;
    const struct block_format *format = &formats[op_choice(c, "format", names)];
    ir_value x = op_ranked(c, 0, 1, 1);
    op_require(c, dtype(x) == IR_U8, "the blocks must be u8");
    dim count = dim_divi(extent(x, 0), format->bytes);
    require_eq(c, extent(x, 0), dim_muli(count, format->bytes), "the bytes must be whole blocks");
    ir_value y = format->decode(c, reshape(c, x, SHAPE(count, fixed(c, format->bytes))));
    ir_shape shape = op_known_shape(c, 1);
    op_require(c, shape.rank > 0 && dim_is(dim_mod(shape.at[shape.rank - 1], extent(y, 1)), 0),
               "the last extent of 'shape' must be a multiple of %s", dim_text(extent(y, 1)));
    return convert(c, reshape(c, y, shape), op_dtype(c, "output_dtype", IR_F32));
}
