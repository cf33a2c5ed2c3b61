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
    op_allocate(c, &t);
    ir_bits value = 1;
    for (int i = 0; i < count; i++, value *= (ir_bits)radix)
        ir_tensor_set(&t, i, value);
    return op_constant(c, &t);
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

static const op_row rows[] = {
    {"DequantizePacked", "x shape#", "format! output_dtype", 1, AS_GIVEN, op_dequantize_packed, 0},
    {"Pack", "X", "axis bits group_size output_type radix", 1, AS_GIVEN, pack, 0},
    {"Unpack", "X count#", "axis bits group_size radix", 1, AS_GIVEN, unpack, 0},
};

OP_FAMILY(op_packing, "Packed codes");
