/* op_set_derivative for one result, where it and the operands may be complex. */
#ifndef FRONTEND_OPS_COMPLEX_DERIVATIVE_H
#define FRONTEND_OPS_COMPLEX_DERIVATIVE_H

#include "frontend/ops/derivatives.h"

/* y with that derivative, whose `backward` is the conjugate transpose of its `forward`. The tangent
 * or cotangent of a complex value may be real. */
ir_value op_with_complex_derivative(op_call *c, ir_value y, op_derivative rule);

#endif
