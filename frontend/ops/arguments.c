/* The typed inputs of a function. Their symbols take their values anew at each call. */
#include "frontend/ops/extension.h"

#include "frontend/ops/complex.h"
#include "frontend/ops/sequence.h"

/* What the port asks of x's extents; the first use of a symbol takes x's own. */
static ir_shape wanted_shape(ir_context *cx, const model_port *port, ir_value x, map *symbols)
{
    ir_shape shape = x->type.shape;
    for (int axis = 0; port->has_shape && axis < port->rank; axis++) {
        const model_extent *e = &port->shape[axis];
        if (e->symbol) {
            void **slot = map_name_slot(&cx->arena, symbols, e->symbol);
            *slot = *slot ? *slot : (void *)shape.at[axis];
            shape.at[axis] = *slot;
        } else if (e->size >= 0) {
            shape.at[axis] = dim_const(cx, e->size);
        }
    }
    return shape;
}

static ir_value argument(op_call *c, const model_port *port, ir_value x, map *symbols)
{
    if (op_as_sequence(x))
        return ir_poison(c->b, "input '%s' takes a tensor, but is given a sequence", port->name);
    const char *given = ir_type_text(c->cx, &x->type);
    if (port->has_dtype && port->dtype != x->type.dtype)
        return ir_poison(c->b, "input '%s' takes %s, but is given %s; add a Cast", port->name,
                         ir_dtypes[port->dtype].name, given);
    if (port->has_shape && port->rank != x->type.shape.rank)
        return ir_poison(c->b, "input '%s' has rank %d, but is given %s; reshape that", port->name,
                         port->rank, given);
    ir_shape shape = wanted_shape(c->cx, port, x, symbols);
    if (ir_shape_equal(&shape, &x->type.shape))
        return x;
    for (int axis = 0; axis < shape.rank; axis++)
        ir_require_eq(c->b, x->type.shape.at[axis], shape.at[axis],
                      "input '%s' takes shape %s, but is given %s", port->name,
                      ir_shape_text(c->cx, &shape), given);
    ir_value real = ir_reshape(c->b, real_part(x), &shape);
    return is_complex(x) ? complex_of(c->b, real, ir_reshape(c->b, imaginary_part(c->b, x), &shape))
                         : real;
}

bool op_check_arguments(op_call *c, const model_graph *function)
{
    int earlier_errors = c->cx->errors.count;
    map symbols = {0};
    for (int i = 0; i < c->n_in; i++) {
        const model_port *port = &function->inputs.at[i];
        if (c->in[i] && (port->has_dtype || port->has_shape))
            c->in[i] = argument(c, port, c->in[i], &symbols);
        if (c->in[i] && ir_is_poison(c->in[i]))
            return false;
    }
    return c->cx->errors.count == earlier_errors;
}
