/* How an operator gives a derivative of its own, in place of that of its expansion. */
#ifndef FRONTEND_OPS_DERIVATIVES_H
#define FRONTEND_OPS_DERIVATIVES_H

#include "frontend/ops/formula.h"

/* Runs when a derivative is taken, maybe often, and maybe inside another body. So it must use no
 * value but those in c->in (the rule's operands), c->out (its results) and `given`. The rest of c
 * is as it was in the expansion.
 *
 * In both lists NULL stands for zero; one of `given`, at least, is not NULL. What it puts in
 * `found` must be linear in `given`, and is broadcast to the shape that it should have. */
typedef void op_linear_map(op_call *c, const ir_value *given, ir_value *found, const void *user);

/* Either map is enough, since the other is its transpose. With neither, the derivative is zero. */
typedef struct op_derivative {
    op_linear_map *forward;  /* from the operands' tangents to the results' */
    op_linear_map *backward; /* from the results' cotangents to the operands' */
    const void *user;        /* it must last as long as the context */
    int n_operands, n_results;
    const ir_value *operands; /* all that the results depend on; none is NULL */
} op_derivative;

/* Replaces each of `results` by an equal value that has this derivative. Higher derivatives are
 * those of what the maps build. In a model that takes no derivative it does nothing. */
void op_set_derivative(op_call *c, const op_derivative *derivative, ir_value *results);
/* The same for y = f(x). */
ir_value op_with_derivative(op_call *c, ir_value y, ir_value x, op_linear_map *forward);
/* y, with the derivatives of `twin`: another formula for it, which takes the wanted side at a kink,
 * or is smooth where y's is not. */
ir_value op_differentiate_as(op_call *c, ir_value y, ir_value twin);
/* x, as a constant to every derivative. */
ir_value op_stop_gradient(op_call *c, ir_value x);

/* Whether the row is one of op_derivatives. */
bool op_differentiates(const op_row *row);
/* A value that a derivative is taken with respect to must be a variable from its definition on, or
 * it could be folded, or shared with an equal one. The first finds their names in a graph, and
 * deals with those that have values; the second with each node's results. */
map op_begin_variables(expand_site *site, const resolved_graph *graph);
void op_note_variables(expand_site *site, const map *variables, const model_names *defined);

#endif
