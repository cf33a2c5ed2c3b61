/* Sorting any dtype along any axis, as IR_SORT on integer keys that have the same order. */
#include "ir/emit.h"

#include <math.h>

/* A float's magnitude orders as its bits do. Both zeros get one key, and so do all NaNs. */
static ir_value float_keys(ir_builder *b, ir_value x, ir_dtype to)
{
    ir_dtype from = x->type.dtype;
    ir_value magnitude = ir_binary(b, IR_AND, ir_bitcast(b, x, to), ir_scalar(b, to, INFINITY));
    ir_value past_infinity = ir_scalar_bits(b, to, ir_bits_from_double(from, INFINITY) + 1);
    return ir_select(b, ir_binary(b, IR_LT, x, ir_scalar(b, from, 0)),
                     ir_unary(b, IR_NEG, magnitude),
                     ir_binary(b, IR_MIN, magnitude, past_infinity));
}

static ir_value ascending_keys(ir_builder *b, ir_value x)
{
    ir_dtype from = x->type.dtype, to = ir_dtypes[from].size == sizeof(int64_t) ? IR_I64 : IR_I32;
    if (ir_is_float(from))
        return float_keys(b, ir_is_half(from) ? ir_convert(b, x, IR_F32) : x, to);
    if (from == IR_U32 || from == IR_U64)
        return ir_binary(b, IR_XOR, ir_bitcast(b, x, to), ir_scalar(b, to, -INFINITY));
    return ir_convert(b, x, to);
}

ir_value ir_sort(ir_builder *b, ir_value x, int axis, dim count, bool descending)
{
    if (ir_is_poison(x))
        return x;
    int last = x->type.shape.rank - 1, swap[IR_MAX_RANK];
    if (axis < 0 || axis > last)
        return ir_poison(b, "shape %s has no axis %d", ir_shape_text(b->cx, &x->type.shape), axis);
    for (int i = 0; i <= last; i++)
        swap[i] = i == axis ? last : i == last ? axis : i;
    ir_value keys = ascending_keys(b, ir_transpose(b, x, swap));
    keys = descending ? ir_unary(b, IR_NOT, keys) : keys;
    ir_type type = {IR_I64, keys->type.shape};
    type.shape.at[last] = count;
    return ir_transpose(b, ir_emit(b, IR_SORT, 1, &keys, NULL, &type), swap);
}
