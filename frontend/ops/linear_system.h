/* A square matrix made ready to solve with. Every derivative of a solution is one more solution
 * with the same factors, so no order of derivative eliminates again. Matrices are as in
 * elimination.h. */
#ifndef FRONTEND_OPS_LINEAR_SYSTEM_H
#define FRONTEND_OPS_LINEAR_SYSTEM_H

#include "frontend/ops/elimination.h"

typedef struct op_system {
    ir_value matrix; /* read by derivatives alone */
    ir_value lu;
    ir_value order;       /* NULL where `lu` is one triangle, */
    op_triangle triangle; /* which this describes */
    bool adjoint;         /* it stands for the conjugate transpose of all that */
} op_system;

/* `determinant` may be NULL. */
op_system op_general_system(op_call *c, ir_value a, ir_value *determinant);
op_system op_triangular_system(op_call *c, ir_value a, op_triangle triangle);
ir_value op_solve(op_call *c, op_system s, ir_value b);
ir_value op_invert(op_call *c, op_system s);
ir_value op_adjoint(op_call *c, ir_value a);

#endif
