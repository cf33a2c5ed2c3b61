/* Loop nests: a term, and the loops that it is evaluated in. A graph lowers to a list of them, the
 * same for every CPU; pipelines group them into kernels, and a schedule tiles each. */
#ifndef PASSES_NEST_H
#define PASSES_NEST_H

#include "passes/array.h"
#include "passes/term.h"

enum { MAX_LOOPS = 24, MAX_LOOP_STEPS = 6 };

typedef struct loop {
    int slot;
    dim extent; /* bounds its variable */
    dim count;  /* its turns: the extent, or fewer in some tasks */
    /* The count in the last task where all others run the whole extent; otherwise 0. */
    int64_t last_count;
    bool serial; /* each turn needs the one before */

    /* Its schedule. It advances by steps[0] while that many turns remain, then by steps[1], and so
     * on. What is left is one of `rests`, or in a ragged loop any part of a vector. */
    int n_steps, steps[MAX_LOOP_STEPS];
    int rests[2]; /* 0 for none */
    bool ragged;
} loop;

typedef struct loop_list {
    int count;
    loop at[MAX_LOOPS]; /* outermost first */
} loop_list;

enum { NO_SLOT = -1 };
/* What recent cores do in a cycle, the cycles that a sum takes, and so the independent sums that
 * keep one busy. */
enum { OPERATIONS_PER_CYCLE = 2, LATENCY = 4, CHAINS = OPERATIONS_PER_CYCLE * LATENCY };
/* Loads whose lanes are at most this far apart are wide loads and a shuffle, and not gathers. */
enum { MAX_SHUFFLED_STRIDE = 4 };

typedef struct nest {
    int position; /* in the order of the whole program */
    int block;    /* nests in one block run one after the other */
    term root;    /* a store */
    loop_list loops, reduce_loops;
    location target; /* of the root, whose axes are the first slots */
    LIST(const ir_node *) nodes;
    int n_sources; /* the arrays that it reads */

    /* Its schedule. */
    bool cold;     /* the program's weights outgrow L2, so each call fetches them again */
    int lane_slot; /* the loop that runs in the lanes of a vector, or NO_SLOT */
    int lanes;
    int transposing_slot; /* the loop whose turns are loaded together and transposed, or NO_SLOT */
    /* A short loop, unrolled, whose turns fill the gaps between the lanes of the root's store. */
    int interleaved_slot;
    bool split_sums; /* each turn in a step of the innermost reduce loop has its own accumulator */
    /* The innermost reduce loop again, with split sums, for the tiles at the edges that have at
     * most `few_sums` and would otherwise wait on them. */
    loop split_loop;
    int few_sums;
    /* Unless 0, each point loads what the one before it loads this many turns later. */
    int slide;
    bool lanes_first; /* the tile is emitted row by row, and not vector by vector */
    /* Loads whose addresses are fetched ahead on each turn of the reduction. */
    term_list prefetches;
} nest;

dim loop_index(const loop *l);
loop *find_loop(const loop_list *loops, int slot);
/* The likely number of turns of those loops that are in `slots`. */
double likely_turns(const loop_list *loops, uint64_t slots);
/* Lets the loop's variable run over [begin, begin + count), where count <= extent. */
void nest_narrow(nest *n, loop *l, dim begin, dim count, dim extent);

/* Its TERM_REDUCE, or NULL. */
term nest_reduction(const nest *n);
/* The IR_FINITE_OR whose second choice is the reduction, which then almost never runs; or NULL. */
term nest_rescue(const nest *n);
/* The reduction, if any, and the terms that run in the usual course. */
term nest_usual_reduction(const nest *n);
term_list nest_usual_parts(const nest *n);
/* Whether a reduction sums products, each of which may be one instruction with its sum. */
bool sums_products(term reduction);
/* The load that a factor is; or if it widens packed weights, the first of its own; or NULL. */
term factor_load(term factor);
/* Whether it sums products of two such factors. */
bool is_contraction(term reduction);
/* Whether a load is contiguous along one loop, and evenly strided along the lanes' loop. */
bool is_transposable(term t, int slot, int lane_slot);
/* How many turns of the loop to unroll so that no TERM_CHOOSE depends on it; 1 if there is no need,
 * or no way. */
int nest_period(const nest *n, const loop *l);
/* How many of its elements fill a vector. */
int nest_lanes(const nest *n, const ir_cpu *cpu);

/* Its arithmetic operations, and a rough count of the cycles that it takes on `cpu`. */
dim nest_flops(const nest *n);
dim nest_cycles(const nest *n, const ir_cpu *cpu);

/* Splits loops to be rid of divisions in addresses, and merges those that always move together. */
void nest_normalize(nest *n);

#endif
