/* Codes that are narrower than a byte, packed least significant first. */
#include "frontend/ops/formula.h"

/* `size` codes are the digits, in `radix`, of a group that takes `width` bits. */
typedef struct code_format {
    int64_t radix, size, width;
} code_format;

static code_format read_code_format(op_call *c)
{
    bool plain = op_attr(c, "bits");
    op_require(c, plain != !!op_attr(c, "radix") && plain != !!op_attr(c, "group_size"),
               "give either 'bits', or 'radix' and 'group_size'");
    int64_t bits = op_positive(c, "bits", 1), span = 1;
    code_format f = {op_int(c, "radix", 1 << MIN(bits, 9)), op_positive(c, "group_size", 1), 0};
    op_require(c, f.radix >= 2 && f.radix <= 256, "a code must have from 2 to 256 values");
    for (int i = 0; i < f.size; i++, span *= f.radix)
        op_require(c, span <= INT64_MAX / f.radix, "a group must have fewer than 2^63 values");
    while ((span - 1) >> f.width)
        f.width++;
    return f;
}

static ir_dtype holding(int64_t bits)
{
    return bits <= 8 ? IR_U8 : bits <= 32 ? IR_U32 : IR_U64;
}

/* 1, radix, radix^2, .. */
static ir_value place_values(op_call *c, int64_t radix, int64_t count, ir_dtype to)
{
    ir_tensor t = {.dtype = to, .rank = 1, .shape = {count}};
    if (!ir_tensor_allocate(c->cx, &c->node->origin, &t))
        op_abandon(c);
    ir_bits value = 1;
    for (int i = 0; i < count; i++, value *= (ir_bits)radix)
        ir_tensor_set(&t, i, value);
    return op_checked(c, ir_constant(c->b, &t));
}

static ir_value with_length(op_call *c, ir_value x, dim n)
{
    return op_pad_axis(c, x, like(c, x, 0), rank(x) - 1, fixed(c, 0), dim_sub(n, last_extent(x)));
}

/* Each `size` digits along the last axis as one of `count` numbers. Missing digits are 0. */
static ir_value from_digits(op_call *c, ir_value x, int64_t radix, int64_t size, dim count,
                            ir_dtype to)
{
    ir_shape shape = x->type.shape;
    shape.at[shape.rank - 1] = count;
    op_insert_extent(c, &shape, shape.rank, fixed(c, size));
    x = convert(c, reshape(c, with_length(c, x, dim_muli(count, size)), shape), to);
    unsigned last = 1U << (shape.rank - 1);
    return op_squeeze(c, reduce(c, IR_ADD, mul(c, x, place_values(c, radix, size, to)), last),
                      last);
}

/* Each number along the last axis as `size` digits. */
static ir_value to_digits(op_call *c, ir_value x, int64_t radix, int64_t size)
{
    if (size == 1)
        return convert(c, x, IR_U8);
    x = op_unsqueeze(c, x, rank(x));
    if (radix == 2)
        x = binary(c, IR_SHR, x, convert(c, op_positions(c, fixed(c, size), 0, 1), dtype(x)));
    else
        x = divide(c, x, place_values(c, radix, size, dtype(x)));
    x = radix == 2 ? with(c, IR_AND, x, 1) : with(c, IR_REM, x, (double)radix);
    return op_merge_axes(c, convert(c, x, IR_U8), rank(x) - 2, 2);
}

static int word_bits(op_call *c, ir_dtype word)
{
    op_require(c, word == IR_U8 || word == IR_U32, "packed words must be u8 or u32");
    return 8 * ir_dtypes[word].size;
}

static ir_value pack(op_call *c)
{
    ir_value x = c->in[0];
    op_require(c, dtype(x) == IR_U8, "the codes must be u8; add a Cast");
    code_format f = read_code_format(c);
    ir_dtype word = op_dtype(c, "output_type", IR_U8);
    int axis = op_axis(c, op_int(c, "axis", -1), rank(x)), bits = word_bits(c, word);
    x = op_move_axis(c, x, axis, rank(x) - 1);
    x = from_digits(c, x, f.radix, f.size, dim_ceil_divi(last_extent(x), f.size), holding(f.width));
    x = to_digits(c, x, 2, f.width);
    x = from_digits(c, x, 2, bits, dim_ceil_divi(last_extent(x), bits), word);
    return op_move_axis(c, x, rank(x) - 1, axis);
}

static ir_value unpack(op_call *c)
{
    ir_value x = c->in[0];
    code_format f = read_code_format(c);
    int axis = op_axis(c, op_int(c, "axis", -1), rank(x)), bits = word_bits(c, dtype(x));
    dim count = op_known_dim(c, 1), groups = dim_ceil_divi(count, f.size);
    require_le(c, fixed(c, 0), count, "'count' must not be negative");
    require_eq(c, extent(x, axis), dim_ceil_divi(dim_muli(groups, f.width), bits),
               "the words must hold just 'count' codes");
    x = to_digits(c, op_move_axis(c, x, axis, rank(x) - 1), 2, bits);
    x = from_digits(c, x, 2, f.width, groups, holding(f.width));
    return op_move_axis(c, with_length(c, to_digits(c, x, f.radix, f.size), count), rank(x) - 1,
                        axis);
}

/* GGUF's blocks of 32 elements. Each starts with a scale, and ends with the codes. */
enum { BLOCK = 32 };
static const double IQ4_LEVELS[16] = {-127, -104, -83, -65, -49, -35, -22, -10,
                                      1,    13,   25,  38,  53,  69,  89,  113};
static const double TWICE_E2M1[16] = {0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};

typedef struct block_format {
    int bytes, bits;
    bool has_minimum; /* after the scale; without one or `levels`, codes are centred */
    const double *levels;
} block_format;

static const char *const block_names[] = {"gguf:q4_0",   "gguf:q4_1",  "gguf:q5_0",
                                          "gguf:q5_1",   "gguf:q8_0",  "gguf:q8_1",
                                          "gguf:iq4_nl", "gguf:mxfp4", NULL};
static const block_format block_formats[] = {
    {18, 4, false, NULL},       {20, 4, true, NULL},        {22, 5, false, NULL},
    {24, 5, true, NULL},        {34, 8, false, NULL},       {36, 8, false, NULL},
    {18, 4, false, IQ4_LEVELS}, {17, 4, false, TWICE_E2M1},
};

static ir_value field(op_call *c, ir_value blocks, int start, int bytes)
{
    return slice(c, blocks, 1, fixed(c, start), fixed(c, bytes));
}

static ir_value half_field(op_call *c, ir_value blocks, int start)
{
    ir_value bits = from_digits(c, field(c, blocks, start, 2), 256, 2, fixed(c, 1), IR_U16);
    return widen(c, op_checked(c, ir_bitcast(c->b, bits, IR_F16)));
}

/* 2^(byte - 128), which is subnormal for the first two. */
static ir_value power_field(op_call *c, ir_value blocks)
{
    enum { FRACTION_BITS = 52, BIAS = 1023 };
    ir_value exponent = with(c, IR_ADD, convert(c, field(c, blocks, 0, 1), IR_I64), BIAS - 128);
    return convert(c, ir_bitcast(c->b, with(c, IR_SHL, exponent, FRACTION_BITS), IR_F64), IR_F32);
}

/* The low nibbles come first, then the high ones. Any fifth bits lie before them. */
static ir_value block_codes(op_call *c, ir_value blocks, const block_format *f)
{
    if (f->bits == 8)
        return convert(c, ir_bitcast(c->b, field(c, blocks, f->bytes - BLOCK, BLOCK), IR_I8),
                       IR_F32);
    int start = f->bytes - BLOCK / 2;
    ir_value shift = convert(c, scaled(c, op_positions(c, fixed(c, 2), 0, 2), 4), IR_U8);
    ir_value codes =
        binary(c, IR_SHR, op_unsqueeze(c, field(c, blocks, start, BLOCK / 2), 1), shift);
    codes = op_merge_axes(c, with(c, IR_AND, codes, 15), 1, 2);
    if (f->bits == 5) {
        ir_value fifth = to_digits(c, field(c, blocks, start - BLOCK / 8, BLOCK / 8), 2, 8);
        codes = add(c, codes, scaled(c, fifth, 16));
    }
    if (!f->levels)
        return with(c, IR_SUB, convert(c, codes, IR_F32), f->has_minimum ? 0 : 1 << (f->bits - 1));
    model_attr levels = {"format", ATTR_FLOATS, true, 16, .floats = f->levels};
    return op_take(c, op_attr_value(c, &levels, IR_F32), 0, codes);
}

static ir_value dequantize_packed(op_call *c)
{
    ir_value x = op_ranked(c, 0, 1, 1);
    op_require(c, dtype(x) == IR_U8, "the blocks must be u8");
    const block_format *f = &block_formats[op_choice(c, "format", block_names)];
    ir_shape shape = op_known_shape(c, 1);
    op_require(c, shape.rank > 0 && op_fixed(c, shape.at[shape.rank - 1]) % BLOCK == 0,
               "the last extent of 'shape' must be a multiple of %d", BLOCK);
    dim count = dim_divi(extent(x, 0), f->bytes);
    require_eq(c, extent(x, 0), dim_muli(count, f->bytes), "the bytes must be whole blocks");
    x = reshape(c, x, SHAPE(count, fixed(c, f->bytes)));
    ir_value scale = f->levels == TWICE_E2M1 ? power_field(c, x) : half_field(c, x, 0);
    ir_value y = mul(c, scale, block_codes(c, x, f));
    y = f->has_minimum ? add(c, y, half_field(c, x, 2)) : y;
    return convert(c, reshape(c, y, shape), op_dtype(c, "output_dtype", IR_F32));
}

static const op_row rows[] = {
    {"DequantizePacked", "x shape#", "format! output_dtype", 1, AS_GIVEN, dequantize_packed, 0},
    {"Pack", "X", "axis bits group_size output_type radix", 1, AS_GIVEN, pack, 0},
    {"Unpack", "X count#", "axis bits group_size radix", 1, AS_GIVEN, unpack, 0},
};

OP_FAMILY(op_packing, "Packed codes");
