/* The only maker of graphs. It infers each type and, as nodes arrive, shares equal ones, composes
 * views and folds constants, without ever changing a bit of any result.
 *
 * A call that fails records an error at the current origin and returns a poisoned value. Calls on
 * poisoned values return poison in silence, so code that builds a formula checks nothing. A
 * poisoned value is safe to read: an f32 scalar whose unused extents are all 1. */
#ifndef IR_BUILDER_H
#define IR_BUILDER_H

#include "ir/graph.h"

typedef struct ir_builder ir_builder;

ir_builder *ir_builder_create(ir_context *cx);
ir_context *ir_builder_context(const ir_builder *b);
/* Where the nodes that follow come from. Only the first error of each origin is recorded. Nodes
 * keep the pointer, so the origin must outlive them. */
void ir_set_origin(ir_builder *b, const ir_origin *origin);
const ir_origin *ir_get_origin(const ir_builder *b);
/* Names a value that has no name yet. */
void ir_set_name(ir_builder *b, ir_value x, const char *name);
ir_value ir_input(ir_builder *b, const char *name, const ir_type *type);
void ir_output(ir_builder *b, const char *name, ir_value x);
/* See ir_state. Its ports are, in the order of these calls, the last of their kinds. */
void ir_add_state(ir_builder *b, const ir_tensor *initial);
/* The verified graph, less the nodes that no output or symbol needs; NULL after any error. It ends
 * the builder. */
const ir_graph *ir_finish(ir_builder *b);

ir_value ir_poison(ir_builder *b, const char *format, ...) PRINTF_LIKE(2, 3);
/* Poison for an error that has been recorded already. */
ir_value ir_failure(ir_builder *b);
bool ir_is_poison(ir_value x);
/* Nothing if provable, an error (and false) if refutable, and otherwise a run-time guard. */
bool ir_require_le(ir_builder *b, dim x, dim y, const char *format, ...) PRINTF_LIKE(4, 5);
bool ir_require_eq(ir_builder *b, dim x, dim y, const char *format, ...) PRINTF_LIKE(4, 5);

/* Sources. A constant's data is shared, not copied, and must outlive the context. */
ir_value ir_constant(ir_builder *b, const ir_tensor *t);
ir_value ir_scalar(ir_builder *b, ir_dtype dtype, double value);
ir_value ir_scalar_bits(ir_builder *b, ir_dtype dtype, ir_bits bits);
ir_value ir_dims(ir_builder *b, const ir_type *type, const dim *elements);
ir_value ir_iota(ir_builder *b, const ir_shape *shape, int axis);

/* Whether x depends on no input and no symbol. Nothing is computed to find out. */
bool ir_is_constant(ir_value x);
/* What is known of a value now; NULL where it depends on data, or for a tensor, on a symbol; and
 * NULL for a constant that is too costly to compute, or has an index out of range. */
const ir_tensor *ir_known_tensor(ir_builder *b, ir_value x);
const dim *ir_known_dims(ir_builder *b, ir_value x); /* the elements of an integer tensor */

/* An integer of one element as an extent, clamped to [0, limit]: a new symbol of that name, unless
 * its value is known already. For poison it is 0. */
dim ir_measure(ir_builder *b, ir_value x, dim limit, const char *name);

/* Operands broadcast as in NumPy; two extents that differ, neither being 1, are required equal.
 * Here and in the reductions, f16 and bf16 are computed in f32 and rounded back. */
ir_value ir_unary(ir_builder *b, ir_op op, ir_value x);
ir_value ir_binary(ir_builder *b, ir_op op, ir_value x, ir_value y);
ir_value ir_ternary(ir_builder *b, ir_op op, ir_value x, ir_value y, ir_value z);
ir_value ir_convert(ir_builder *b, ir_value x, ir_dtype dtype);
ir_value ir_bitcast(ir_builder *b, ir_value x, ir_dtype dtype);

#define ir_add(b, x, y) ir_binary(b, IR_ADD, x, y)
#define ir_sub(b, x, y) ir_binary(b, IR_SUB, x, y)
#define ir_mul(b, x, y) ir_binary(b, IR_MUL, x, y)
#define ir_div(b, x, y) ir_binary(b, IR_DIV, x, y)
#define ir_select(b, condition, x, y) ir_ternary(b, IR_SELECT, condition, x, y)

ir_value ir_reshape(ir_builder *b, ir_value x, const ir_shape *shape);
ir_value ir_transpose(ir_builder *b, ir_value x, const int *perm);
/* To exactly `shape`, adding leading axes as needed. */
ir_value ir_broadcast(ir_builder *b, ir_value x, const ir_shape *shape);
/* The shape that both broadcast to; false after an error. */
bool ir_broadcast_shapes(ir_builder *b, const ir_shape *x, const ir_shape *y, ir_shape *result);
/* The caller has clamped: every index read must lie inside x. */
ir_value ir_slice(ir_builder *b, ir_value x, const dim *start, const int64_t *step,
                  const ir_shape *shape);
ir_value ir_slice_axis(ir_builder *b, ir_value x, int axis, dim start, int64_t step, dim extent);

/* Amounts are at least 0. */
ir_value ir_pad(ir_builder *b, ir_value x, ir_value fill, const dim *before, const dim *after);
/* See IR_COPY. */
ir_value ir_copy(ir_builder *b, ir_value x, const int *order, int panel, int outer);
ir_value ir_concat(ir_builder *b, int count, const ir_value *parts, int axis);
/* The indices may be of any integer type, and broadcast together. */
ir_value ir_gather(ir_builder *b, ir_value x, int count, const ir_value *indices);
ir_value ir_scatter(ir_builder *b, ir_op combine, ir_value x, ir_value updates, int count,
                    const ir_value *indices);
/* The places along an axis of the `count` elements that come first in a stable sort. NaN counts as
 * greater than infinity, and -0 as equal to 0. */
ir_value ir_sort(ir_builder *b, ir_value x, int axis, dim count, bool descending);

ir_value ir_reduce(ir_builder *b, ir_op combine, ir_value x, unsigned axes);
ir_value ir_scan(ir_builder *b, ir_op combine, ir_value x, int axis);
/* Ranks are at least 2, and the batch axes broadcast. */
ir_value ir_dot(ir_builder *b, ir_value x, ir_value y);
/* The window's sizes are taken from w. */
ir_value ir_conv(ir_builder *b, ir_value x, ir_value w, const ir_window *window, int64_t groups);
/* An IR_DOT or IR_CONV of operands that fit each other already. */
ir_value ir_product(ir_builder *b, ir_op op, ir_value x, ir_value y, const ir_attrs *attrs);
ir_value ir_reduce_window(ir_builder *b, ir_op combine, ir_value x, const ir_window *window);

/* A body comes from a builder of its own; NULL counts as poison. `results` takes `n_results`. */
void ir_if(ir_builder *b, ir_value condition, const ir_graph *then_body, const ir_graph *else_body,
           const ir_value *arguments, int n_results, ir_value *results);
/* `operands` are the carried values, as many as the results, and then the fixed ones. */
void ir_while(ir_builder *b, ir_value go, const ir_graph *body, const ir_value *operands,
              int n_results, ir_value *results);

/* A pass's say on one node, whose operands have been rebuilt in b. It returns the value that takes
 * the place of the node's one result, with the same type, or NULL to have the node copied. It is
 * not asked about parameters and control flow. */
typedef ir_value (*ir_rewriter)(ir_builder *b, const ir_node *node, const ir_value *operands,
                                void *user);
/* A new graph with the same ports, names and guards, bodies rewritten too; NULL after an error. */
const ir_graph *ir_rewrite(const ir_graph *g, ir_rewriter rewriter, void *user);
/* The same for a pass that is asked only about g's own control flow. It fills in `results`, or
 * returns false to have the node copied. */
typedef bool (*ir_control_rewriter)(ir_builder *b, const ir_node *node, const ir_value *operands,
                                    ir_value *results, void *user);
const ir_graph *ir_rewrite_control(const ir_graph *g, ir_control_rewriter rewriter, void *user);

/* Any node but a parameter, built again on other operands of the same types. */
void ir_copy_node(ir_builder *b, const ir_node *node, const ir_value *operands, ir_value *results);
/* Both build g again in b, and give its outputs. `values` goes by g's ids: those that are there,
 * which include the inputs, are used as they are, and the rest are filled in. */
const ir_value *ir_inline(ir_builder *b, const ir_graph *g, const ir_value *arguments);
const ir_value *ir_replay(ir_builder *b, const ir_graph *g, ir_value *values);
/* Until it is finished, a graph has all its nodes, and ids that grow with their order. */
const ir_graph *ir_graph_so_far(const ir_builder *b);
/* See ir_graph.extends. */
void ir_set_extends(ir_builder *b, const ir_graph *shorter);

#endif
