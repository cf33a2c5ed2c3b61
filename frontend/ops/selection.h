/* What the operators that select elements by their data share. */
#ifndef FRONTEND_OPS_SELECTION_H
#define FRONTEND_OPS_SELECTION_H

#include "frontend/ops/body.h"

static inline ir_value range(op_call *c, dim n)
{
    return op_positions(c, n, 0, 1);
}

static inline ir_value flatten(op_call *c, ir_value x)
{
    return reshape(c, x, SHAPE(element_count(c, x)));
}

static inline ir_value zeros(op_call *c, ir_dtype type, ir_shape shape)
{
    return broadcast(c, ir_scalar(c->b, type, 0), shape);
}

static inline ir_value put(op_call *c, ir_op combine, ir_value x, ir_value places, ir_value updates)
{
    return op_scatter(c, combine, x, updates, 1, &places);
}

/* The places of a vector's true elements, in order; `what` names their number. */
ir_value op_true_places(op_call *c, ir_value mask, const char *what);
/* Row-major places as coordinates, which lie along a new axis. */
ir_value op_coordinates(op_call *c, ir_value places, const ir_shape *shape, int axis);

ir_value op_non_max_suppression(op_call *c);

#endif
