/* Compiled graphs against the interpreter: on one thread, on several, and with the tasks out of
 * order, over several calls, with every buffer flush against an inaccessible page.
 *
 * The seed picks the CPU row; with TGCC_EVERY_CPU set it runs on them all. TGCC_SEED and TGCC_SEEDS
 * choose the seeds. */
#ifndef TESTS_CODEGEN_TRIAL_H
#define TESTS_CODEGEN_TRIAL_H

#include "passes/plan.h"
#include "tests/support/random_graph.h"

#include <cmocka.h>

/* A value for each of the context's symbols, and for each input. A trial fills in the states. */
typedef struct trial_call {
    int64_t *symbols;
    ir_tensor *inputs;
} trial_call;

typedef struct trial {
    const ir_graph *graph;
    uint64_t seed;
    const ir_cpu *cpu;
    plan_options options;
    int n_calls;
    trial_call calls[RANDOM_RUNS];
    /* What is wrong with a call's outputs, or NULL. Exact precision must give the very bits, and
     * does not ask. */
    const char *(*judge)(const struct trial *t, const trial_call *call, const ir_tensor *actual,
                         const ir_tensor *expected);
    const void *user;
} trial;

/* The first thing that went wrong, or NULL. The calls end at one that the interpreter refuses,
 * which leaves its error in the context. */
const char *trial_run(const trial *t);

/* For the compilations that follow. One seed in TGCC_OPTIMIZED, or else in 4, gets the back end
 * that tgcc ships with; see quick_back_end.c. */
void choose_back_end(uint64_t seed);

typedef struct seed_test {
    /* What is wrong, or NULL. */
    const char *(*check)(ir_context *cx, uint64_t seed, const ir_cpu *cpu, const void *user);
    /* Prints what a person needs to know of a seed that has failed or crashed. */
    void (*explain)(ir_context *cx, uint64_t seed, const ir_cpu *cpu, const void *user);
    const void *user;
} seed_test;

/* Fails the running test if any seed does. They run in another process. */
void check_seeds(seed_test test, int usual_seeds);
/* Whether `work` returns true, in a process of its own. */
bool succeeds_apart(bool (*work)(void *user), void *user);
/* Zeroed memory that such processes share. */
void *shared_memory(size_t size);

typedef random_graph graph_maker(ir_context *cx, uint64_t seed);

/* check_seeds, for graphs of primitives. */
void try_seeds(graph_maker *make, int usual_seeds, plan_options options);

#endif
