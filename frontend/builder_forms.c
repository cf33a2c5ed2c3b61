/* The builder's short forms, each written with tg_op and the setters as a user could. */
#include <tgcc/builder.h>

#include "frontend/model.h"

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
