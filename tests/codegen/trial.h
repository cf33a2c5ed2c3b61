/* Compiled graphs against the interpreter: on one thread, two, and with the tasks out of order, at
 * several sizes, with every buffer flush against an inaccessible page.
 *
 * The seed picks the CPU row; with TGCC_EVERY_CPU set it runs on them all. TGCC_SEED and TGCC_SEEDS
 * choose the seeds. */
#ifndef TESTS_CODEGEN_TRIAL_H
#define TESTS_CODEGEN_TRIAL_H

#include "passes/plan.h"
#include "tests/support/random_graph.h"

#include <cmocka.h>

typedef random_graph graph_maker(ir_context *cx, uint64_t seed);

/* Fails the running test if any seed does. Exact precision has to give the very bits. */
void try_seeds(graph_maker *make, int usual_seeds, plan_options options);

#endif
