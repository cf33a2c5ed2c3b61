/* The builder's short forms for derivatives, each written with tg_op as a user could. */
#include <tgcc/derivatives.h>

#include <stdbool.h>
#include <stdlib.h>

tg_value tg_grad(tg_builder *b, tg_value y, tg_value x)
{
    return tg_binary(b, "Grad", y, x);
}

/* tg_op refuses operands that are missing, and so also reports a lack of memory here. */
void tg_grads(tg_builder *b, tg_value y, int count, const tg_value *xs, tg_value *gradients)
{
    bool given = count > 0 && count < INT32_MAX && xs && gradients;
    tg_value *operands = given ? calloc((size_t)count + 1, sizeof(tg_value)) : NULL;
    for (int i = 0; operands && i <= count; i++)
        operands[i] = i ? xs[i - 1] : y;
    tg_value first = tg_op(b, "Grad", operands ? count + 1 : 1, operands);
    free(operands);
    for (int i = 0; i < count && gradients; i++)
        gradients[i] = tg_result(b, first, i);
}

tg_value tg_jvp(tg_builder *b, tg_value y, tg_value x, tg_value v)
{
    return tg_op(b, "Jvp", 3, (tg_value[]){y, x, v});
}

tg_value tg_vjp(tg_builder *b, tg_value y, tg_value x, tg_value w)
{
    return tg_op(b, "Vjp", 3, (tg_value[]){y, w, x});
}

tg_value tg_jacobian(tg_builder *b, tg_value y, tg_value x)
{
    return tg_binary(b, "Jacobian", y, x);
}

tg_value tg_hvp(tg_builder *b, tg_value y, tg_value x, tg_value v)
{
    return tg_op(b, "Hvp", 3, (tg_value[]){y, x, v});
}

tg_value tg_stop_gradient(tg_builder *b, tg_value x)
{
    return tg_unary(b, "StopGradient", x);
}
