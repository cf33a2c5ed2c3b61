/* Functions for testing derivatives: one step for each rule, and seeded chains of them. They are
 * smooth at all but a few points, which arbitrary fractions do not hit. */
#ifndef TESTS_SUPPORT_SMOOTH_GRAPH_H
#define TESTS_SUPPORT_SMOOTH_GRAPH_H

#include "ir/builder.h"

enum { SMOOTH_SYMBOLS = 2, SMOOTH_LEAST = 3, SMOOTH_MOST = 6 }; /* the symbols, and their range */

extern const int smooth_step_count;
const char *smooth_step_name(int step);

/* Each maps two tensors [n, 4, m, 5] to one. The seed picks strides, axes and the like, and whether
 * n and m are symbols: the context's first two, which are made in any case. */
const ir_graph *smooth_step(ir_context *cx, int step, uint64_t seed);
const ir_graph *smooth_chain(ir_context *cx, ir_dtype dtype, uint64_t seed);

/* Of any graph, over its floats. (inputs.., their tangents..) gives the tangents of the outputs,
 * and (inputs.., the outputs' cotangents..) those of the inputs. Neither is finished. */
const ir_graph *jvp_graph(const ir_graph *g);
const ir_graph *vjp_graph(const ir_graph *g);

#endif
