/* Small models written as text, lowered, and run by the interpreter.
 *
 *     inputs  "x f32[n=2,2] 1 2 3 4; i i64[] 0"       n is symbolic, and 2 in this run
 *     nodes   "t = Relu(x); y = Gather(t, i) {'axis': 1}"
 *     want    "y f32[2] 1 3"                          floats to five digits
 *
 * Braces hold JSON: a node's attributes or, before the first node, more keys of the model. Inside
 * them, <a, b: nodes -> y> stands for the keys of a graph. `want` may instead be "!" and then the
 * parts, between bars, that the errors must have in order. */
#ifndef TESTS_FRONTEND_MODEL_CASE_H
#define TESTS_FRONTEND_MODEL_CASE_H

#include "frontend/model.h"

typedef struct model_case {
    const char *name, *inputs, *nodes, *want;
} model_case;

/* Its outputs are those in `want`, or else y. The inputs' values are put in `values->available`. */
const model *model_case_read(ir_context *cx, const model_case *c, model_options *values);
/* The results, or "!" and the errors. `g` may be NULL. */
const char *model_case_outcome(ir_context *cx, const ir_graph *g, const model_options *values);
bool model_case_matches(const char *outcome, const char *want);
/* The inputs' values, in the form of `inputs` above. */
void model_case_values(ir_context *cx, const char *inputs, model_options *values);

/* One cmocka test for each case. */
int model_cases_run(const char *group, int count, const model_case *cases);

#endif
