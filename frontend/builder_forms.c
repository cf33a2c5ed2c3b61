/* The builder's short forms, each written with tg_op and the setters as a user could. */
#include <tgcc/builder.h>

#include "frontend/model.h"

#include <inttypes.h>

tg_value tg_unary(tg_builder *b, const char *op, tg_value x)
{
    return tg_op(b, op, 1, &x);
}

tg_value tg_binary(tg_builder *b, const char *op, tg_value x, tg_value y)
{
    return tg_op(b, op, 2, (tg_value[]){x, y});
}

tg_value tg_add(tg_builder *b, tg_value x, tg_value y)
{
    return tg_binary(b, "Add", x, y);
}

tg_value tg_sub(tg_builder *b, tg_value x, tg_value y)
{
    return tg_binary(b, "Sub", x, y);
}

tg_value tg_mul(tg_builder *b, tg_value x, tg_value y)
{
    return tg_binary(b, "Mul", x, y);
}

tg_value tg_div(tg_builder *b, tg_value x, tg_value y)
{
    return tg_binary(b, "Div", x, y);
}

tg_value tg_less(tg_builder *b, tg_value x, tg_value y)
{
    return tg_binary(b, "Less", x, y);
}

tg_value tg_matmul(tg_builder *b, tg_value x, tg_value y)
{
    return tg_binary(b, "MatMul", x, y);
}

tg_value tg_exp(tg_builder *b, tg_value x)
{
    return tg_unary(b, "Exp", x);
}

tg_value tg_sqrt(tg_builder *b, tg_value x)
{
    return tg_unary(b, "Sqrt", x);
}

tg_value tg_tanh(tg_builder *b, tg_value x)
{
    return tg_unary(b, "Tanh", x);
}

tg_value tg_sigmoid(tg_builder *b, tg_value x)
{
    return tg_unary(b, "Sigmoid", x);
}

tg_value tg_relu(tg_builder *b, tg_value x)
{
    return tg_unary(b, "Relu", x);
}

tg_value tg_gelu(tg_builder *b, tg_value x)
{
    return tg_unary(b, "Gelu", x);
}

tg_value tg_where(tg_builder *b, tg_value condition, tg_value x, tg_value y)
{
    return tg_op(b, "Where", 3, (tg_value[]){condition, x, y});
}

tg_value tg_cast(tg_builder *b, tg_value x, tg_dtype dtype)
{
    const char *name = (unsigned)dtype < IR_PORT_DTYPE_COUNT ? ir_dtypes[dtype].name : "unknown";
    return tg_set_string(b, tg_unary(b, "Cast", x), "to", name);
}

tg_value tg_conv(tg_builder *b, tg_value x, tg_value weights, tg_value bias)
{
    return tg_op(b, "Conv", 3, (tg_value[]){x, weights, bias});
}

tg_value tg_softmax(tg_builder *b, tg_value x, int axis)
{
    return tg_set_int(b, tg_unary(b, "Softmax", x), "axis", axis);
}

tg_value tg_layer_norm(tg_builder *b, tg_value x, tg_value scale, tg_value bias, double epsilon)
{
    tg_value y = tg_op(b, "LayerNormalization", 3, (tg_value[]){x, scale, bias});
    return tg_set_float(b, y, "epsilon", epsilon);
}

tg_value tg_reduce(tg_builder *b, const char *op, tg_value x, int axis)
{
    return tg_set_ints(b, tg_unary(b, op, x), "axes", 1, &(int64_t){axis});
}

tg_value tg_reshape(tg_builder *b, tg_value x, int rank, const int64_t *shape)
{
    return tg_set_ints(b, tg_unary(b, "Reshape", x), "shape", rank, shape);
}

tg_value tg_transpose(tg_builder *b, tg_value x, int rank, const int64_t *perm)
{
    return tg_set_ints(b, tg_unary(b, "Transpose", x), "perm", rank, perm);
}

tg_value tg_concat(tg_builder *b, int count, const tg_value *parts, int axis)
{
    return tg_set_int(b, tg_op(b, "Concat", count, parts), "axis", axis);
}

tg_value tg_gather(tg_builder *b, tg_value x, tg_value indices, int axis)
{
    return tg_set_int(b, tg_binary(b, "Gather", x, indices), "axis", axis);
}

tg_value tg_if(tg_builder *b, tg_value condition, tg_body then_body, tg_body else_body)
{
    tg_value y = tg_set_body(b, tg_unary(b, "If", condition), "then_branch", then_body);
    return tg_set_body(b, y, "else_branch", else_body);
}

tg_value tg_greater(tg_builder *b, tg_value x, tg_value y)
{
    return tg_binary(b, "Greater", x, y);
}

tg_value tg_equal(tg_builder *b, tg_value x, tg_value y)
{
    return tg_binary(b, "Equal", x, y);
}

tg_value tg_max(tg_builder *b, tg_value x, tg_value y)
{
    return tg_binary(b, "Max", x, y);
}

tg_value tg_min(tg_builder *b, tg_value x, tg_value y)
{
    return tg_binary(b, "Min", x, y);
}

tg_value tg_pow(tg_builder *b, tg_value x, tg_value y)
{
    return tg_binary(b, "Pow", x, y);
}

tg_value tg_neg(tg_builder *b, tg_value x)
{
    return tg_unary(b, "Neg", x);
}

tg_value tg_abs(tg_builder *b, tg_value x)
{
    return tg_unary(b, "Abs", x);
}

tg_value tg_log(tg_builder *b, tg_value x)
{
    return tg_unary(b, "Log", x);
}

tg_value tg_sin(tg_builder *b, tg_value x)
{
    return tg_unary(b, "Sin", x);
}

tg_value tg_cos(tg_builder *b, tg_value x)
{
    return tg_unary(b, "Cos", x);
}

tg_value tg_square(tg_builder *b, tg_value x)
{
    return tg_mul(b, x, x);
}

tg_value tg_scale(tg_builder *b, tg_value x, double factor)
{
    return tg_mul(b, x, tg_number(b, factor));
}

tg_value tg_shift(tg_builder *b, tg_value x, double amount)
{
    return tg_add(b, x, tg_number(b, amount));
}

tg_value tg_eye(tg_builder *b, tg_dtype dtype, int64_t n)
{
    return tg_unary(b, "EyeLike",
                    tg_full(b, dtype, tg_format(b, "%" PRId64 ", %" PRId64, n, n), 0));
}

tg_value tg_einsum(tg_builder *b, const char *equation, int count, const tg_value *operands)
{
    return tg_set_string(b, tg_op(b, "Einsum", count, operands), "equation", equation);
}

tg_value tg_matrix_transpose(tg_builder *b, tg_value x)
{
    return tg_einsum(b, "...ij->...ji", 1, &x);
}

tg_value tg_sum(tg_builder *b, tg_value x)
{
    return tg_set_int(b, tg_unary(b, "ReduceSum", x), "keepdims", 0);
}

tg_value tg_mean(tg_builder *b, tg_value x)
{
    return tg_set_int(b, tg_unary(b, "ReduceMean", x), "keepdims", 0);
}

tg_value tg_dot(tg_builder *b, tg_value x, tg_value y)
{
    return tg_sum(b, tg_mul(b, x, y));
}

static tg_value set_one(tg_builder *b, tg_value x, const char *attribute, int64_t number)
{
    return tg_set_ints(b, x, attribute, 1, &number);
}

tg_value tg_slice(tg_builder *b, tg_value x, int axis, int64_t start, int64_t end)
{
    tg_value y = set_one(b, tg_unary(b, "Slice", x), "axes", axis);
    return set_one(b, set_one(b, y, "starts", start), "ends", end);
}

tg_value tg_index(tg_builder *b, tg_value x, int axis, int64_t index)
{
    return tg_set_int(b, tg_set_int(b, tg_unary(b, "Gather", x), "indices", index), "axis", axis);
}

tg_value tg_unsqueeze(tg_builder *b, tg_value x, int axis)
{
    return set_one(b, tg_unary(b, "Unsqueeze", x), "axes", axis);
}

tg_value tg_custom(tg_builder *b, const char *function, const char *signature, int n_operands,
                   const tg_value *operands)
{
    tg_value y = tg_set_string(b, tg_op(b, "Custom", n_operands, operands), "function", function);
    return tg_set_string(b, y, "signature", signature);
}

tg_value tg_cached(tg_builder *b, tg_value x)
{
    return tg_unary(b, "Cached", x);
}
