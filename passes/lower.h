/* A fused graph as loop nests and control flow. */
#ifndef PASSES_LOWER_H
#define PASSES_LOWER_H

#include "passes/nest.h"
#include "passes/weights.h"

typedef LIST(struct statement *) statement_list;

/* A step of the plan, before nests are grouped into kernels. */
typedef struct statement {
    plan_step_kind kind;
    nest *nest; /* PLAN_KERNEL, unless it is a sort */
    const ir_node *sort;
    const array *keys, *places;
    const ir_node *call; /* PLAN_CALL, with the tensors that it passes */
    LIST(const array *) passed;
    ir_guard guard;   /* PLAN_GUARD and PLAN_VARIANTS */
    dim symbol;       /* PLAN_MEASURE */
    array *condition; /* PLAN_BRANCH and PLAN_LOOP; for PLAN_MEASURE, the value */
    statement_list blocks[2];
} statement;

typedef struct lowered {
    ir_context *cx;
    statement_list body;
    term_pool terms;
    weights weights;
    map constants;      /* from value to array */
    LIST(nest *) nests; /* by position */
    int n_arrays, n_blocks;
    bool overwrites_state;
    const bool *ones; /* by symbol: it is 1 in the variant being lowered. NULL in the general one */
    bool exact;       /* floats are joined in order, and no product is fused but by IR_FMA or a
                         contraction */
} lowered;

/* Unless `ones` is NULL, the graph is lowered a second time, for when the symbols that it marks are
 * all 1. */
lowered *lower(const ir_graph *g, const plan_state *states, bool exact, const bool *ones);

#endif
