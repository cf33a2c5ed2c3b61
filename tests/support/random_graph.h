/* Seeded random graphs of primitives, with data, and with the distance by which two right
 * evaluations of each output may differ.
 *
 * Most floats are small integers, on which sums and products are exact in any order. Once a value
 * has been rounded it carries a bound on its error, and meets no discontinuous operation. NaNs,
 * infinities and arbitrary fractions meet only operations that have one right answer. */
#ifndef TESTS_SUPPORT_RANDOM_GRAPH_H
#define TESTS_SUPPORT_RANDOM_GRAPH_H

#include "ir/graph.h"

enum { RANDOM_SYMBOLS = 3, RANDOM_RUNS = 3 };

typedef struct random_graph {
    const ir_graph *graph; /* NULL after an error */
    uint64_t seed;
    bool wild;                                    /* it may hold arbitrary floats */
    bool specked;                                 /* its inputs hold a few infinities and NaNs */
    int64_t symbols[RANDOM_RUNS][RANDOM_SYMBOLS]; /* the largest, the least, and some between */
    LIST(bool) wild_inputs;
    LIST(double) tolerances; /* one for each output; 0 where it is exact */
} random_graph;

/* `cx` has no symbols yet. Without `simplify`, the same graph is built as it is spelt. */
random_graph random_graph_create(ir_context *cx, uint64_t seed, bool simplify);
ir_tensor *random_graph_inputs(const random_graph *r, int run);

/* NULL if the tensors agree, and otherwise where they first differ. Any NaN equals any other, and
 * -0 equals 0. Floats of different widths are compared by value. */
const char *random_graph_mismatch(ir_context *cx, const ir_tensor *actual,
                                  const ir_tensor *expected, double tolerance);

/* The seeds from $TGCC_SEED (else 0), $TGCC_SEEDS (else `usual`) in number. */
void random_graph_seeds(int usual, uint64_t *first, uint64_t *end);
/* Prints the graph, the context's errors, and how to repeat the failure. */
void random_graph_report(ir_context *cx, const random_graph *r, int run, const char *problem);

#endif
