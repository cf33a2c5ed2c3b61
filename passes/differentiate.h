/* Derivatives, taken inside a builder of what it has built so far. They are made of ordinary
 * primitives, so they can be differentiated in turn.
 *
 * A tangent or a cotangent has the type of its value, and NULL stands for zero. One that could not
 * be found is poisoned, with an error at the node that is to blame. */
#ifndef PASSES_DIFFERENTIATE_H
#define PASSES_DIFFERENTIATE_H

#include "ir/builder.h"

/* Fills in `found` with values that are linear in `given`. The node is an IR_DERIVED. */
typedef void diff_linear_map(ir_builder *b, const ir_node *node, const ir_value *given,
                             ir_value *found);

/* Either map is enough, since the other is its transpose. */
typedef struct ir_derivative {
    diff_linear_map *forward;  /* from the tangents of its operands to those of its results */
    diff_linear_map *backward; /* from the cotangents of its results to those of its operands */
} ir_derivative;

/* Replaces `results` by equal values with that derivative, and no other, in terms of `operands`. */
void diff_define(ir_builder *b, const ir_derivative *derivative, int n_operands,
                 const ir_value *operands, int n_results, ir_value *results);
/* x, with the derivative of `twin`, which has its type; or where that is NULL, with none. */
ir_value diff_like(ir_builder *b, ir_value x, ir_value twin);
/* x as a value that is never folded, nor shared with an equal one. */
ir_value diff_variable(ir_builder *b, ir_value x);

typedef struct diff_values {
    int count;
    const ir_value *at;
} diff_values;

/* Each of `xs` is a variable or a parameter, and may depend on others of them. */
void diff_jvp(ir_builder *b, diff_values xs, const ir_value *tangents, diff_values ys,
              ir_value *found);
/* The results are added to what `found` holds. */
void diff_vjp(ir_builder *b, diff_values ys, const ir_value *cotangents, diff_values xs,
              ir_value *found);
/* It has y's axes and then x's, and x's dtype. */
ir_value diff_jacobian(ir_builder *b, ir_value y, ir_value x);

/* Once all derivatives are taken: g without IR_DERIVED, as every other pass needs it. */
const ir_graph *diff_finish(const ir_graph *g);

#endif
