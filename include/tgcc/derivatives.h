/* Derivatives in the builder. Valid C99 and C++.
 *
 * `x` is any input, constant or result that was made in the same body as the call, or like it in
 * none. A value that does not depend on it has a derivative of zeros. Derivatives are values like
 * any other, and can be differentiated in turn. */
#ifndef TGCC_DERIVATIVES_H
#define TGCC_DERIVATIVES_H

#include <tgcc/builder.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The gradient of the sum of y's elements; it has x's shape. */
tg_value tg_grad(tg_builder *b, tg_value y, tg_value x);
/* The same for each of `xs`, from one reverse pass. */
void tg_grads(tg_builder *b, tg_value y, int count, const tg_value *xs, tg_value *gradients);
/* How y changes as x moves along v, which broadcasts to x's shape; it has y's shape. */
tg_value tg_jvp(tg_builder *b, tg_value y, tg_value x, tg_value v);
/* The gradient of the sum of w * y, for a fixed w that broadcasts to y's shape. */
tg_value tg_vjp(tg_builder *b, tg_value y, tg_value x, tg_value w);
/* It has y's axes and then x's. */
tg_value tg_jacobian(tg_builder *b, tg_value y, tg_value x);
/* The Hessian of the sum of y's elements, times v. */
tg_value tg_hvp(tg_builder *b, tg_value y, tg_value x, tg_value v);
/* x, as a constant to every derivative. */
tg_value tg_stop_gradient(tg_builder *b, tg_value x);

#ifdef __cplusplus
}
#endif

#endif
