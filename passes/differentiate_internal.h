/* What the files of differentiation share.
 *
 * Forward mode applies one rule for each primitive (differentiate_linearize.c). Reverse mode
 * transposes a node that is linear (differentiate_transpose.c); any other it linearizes first, and
 * then transposes what the rule built. Branches and loops apply either mode to their bodies. */
#ifndef PASSES_DIFFERENTIATE_INTERNAL_H
#define PASSES_DIFFERENTIATE_INTERNAL_H

#include "ir/axes.h"
#include "passes/differentiate.h"

#define ONE_VALUE(x) ((diff_values){1, (ir_value[]){x}})

static inline ir_value *diff_new_values(const ir_builder *b, int count)
{
    return NEW_ARRAY(&ir_builder_context(b)->arena, ir_value, count);
}

static inline ir_value diff_or_zeros(ir_builder *b, ir_value x, const ir_type *type)
{
    return x ? x : ir_zeros(b, type);
}

static inline ir_value diff_sum(ir_builder *b, ir_value x, ir_value y)
{
    return x && y ? ir_add(b, x, y) : x ? x : y;
}

/* A variable that stands for any tangent or cotangent of that type. */
static inline ir_value diff_unknown(ir_builder *b, const ir_type *type)
{
    return diff_variable(b, ir_zeros(b, type));
}

/* Sweeps: differentiate.c. */

/* A cotangent that is 0 wherever `mask`, if it has one, is false, whatever `value` is there. Masks
 * come from selects, and are applied last, so that an untaken side cannot spread 0 * inf. */
typedef struct cotangent {
    ir_value value, mask;
} cotangent;

typedef struct sweep sweep;

bool sweep_wants(const sweep *s, ir_value x);
/* These add to the cotangent of x. A part lies from `start` on along one axis. */
void sweep_add(sweep *s, ir_value x, cotangent term);
void sweep_add_part(sweep *s, ir_value x, ir_value value, int axis, int64_t start);
/* Takes away the cotangent of x so far, which may be NULL. */
ir_value sweep_take(sweep *s, ir_value x);

/* Marks, by id, the floats that depend on marked values; or that they depend on. */
void diff_mark_dependents(const ir_graph *g, bool *marks);
void diff_mark_sources(const ir_graph *g, bool *marks);
/* The place of x's node in the builder's graph. */
int diff_position(const ir_builder *b, ir_value x);

/* Rules. Tangents go by operand, and one at least is not NULL. */

ir_value diff_linearize(ir_builder *b, const ir_node *node, const ir_value *tangents);
/* False, having done nothing, unless the node is linear in each operand that the sweep wants. */
bool diff_transpose(ir_builder *b, sweep *s, const ir_node *node, cotangent ct);
void diff_transpose_product(ir_builder *b, sweep *s, const ir_node *node, ir_value ct);

/* x with each axis that a window spans split into (position, tap); `taps` gets the latter. */
ir_value diff_windows(ir_builder *b, ir_value x, const ir_window *window, const ir_shape *positions,
                      unsigned *taps);

void diff_if_forward(ir_builder *b, const ir_node *node, const ir_value *tangents, ir_value *found);
void diff_while_forward(ir_builder *b, const ir_node *node, const ir_value *tangents,
                        ir_value *found);
/* `wanted` and `found` go by operand. */
void diff_if_backward(ir_builder *b, const ir_node *node, const ir_value *cotangents,
                      const bool *wanted, ir_value *found);
void diff_while_backward(ir_builder *b, const ir_node *node, const ir_value *cotangents,
                         const bool *wanted, ir_value *found);
/* Extends marks on a loop's inputs to the carried values that come to depend on them. */
void diff_mark_carried(const ir_node *loop, bool *inputs);

/* Bodies: differentiate_body.c. */

/* A body being built, and the values from outside that its parameters stand for. */
typedef struct closure {
    ir_builder *b;
    LIST(ir_value) arguments;
    map imported;
} closure;

closure closure_open(const ir_builder *outer);
/* Always a new one. */
ir_value closure_parameter(closure *c, ir_value argument);
ir_value *closure_parameters(closure *c, int count, const ir_value *arguments);
ir_value closure_import(closure *c, ir_value x);
const ir_graph *closure_close(closure *c, int count, const ir_value *results);

typedef struct counted_loop {
    dim length;
    ir_value trips; /* an i64 scalar of at most `length`; NULL for just that */
    int n_carried;
    /* Replaces each carried value by the next. */
    void (*step)(closure *body, ir_value trip, ir_value *carried, const void *user);
    const void *user;
} counted_loop;

/* Replaces each carried value by the last. */
void diff_run_loop(ir_builder *b, const counted_loop *loop, ir_value *carried);

#endif
