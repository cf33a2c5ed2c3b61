/* What the two halves of the random graph generator share: random_graph.c keeps the values and
 * finds operands, and random_steps.c adds operations. */
#ifndef TESTS_SUPPORT_RANDOM_STEPS_H
#define TESTS_SUPPORT_RANDOM_STEPS_H

#include "ir/builder.h"
#include "tests/support/random_graph.h"

/* A value, and for a float what is known of its elements. */
typedef struct sample {
    ir_value value;
    double bound; /* on their magnitude; infinite where they may be anything */
    double error; /* from the true value; where 0 and bounded, they are integers */
    bool used;
} sample;

/* What an operation asks of a float operand. */
typedef enum demand { ANYTHING = 0, BOUNDED = 1, EXACT = 2, WHOLE = BOUNDED | EXACT } demand;

/* The bound of fresh data. */
enum { SMALL = 4 };

/* One graph or body being generated. */
typedef struct generator {
    ir_context *cx;
    ir_builder *b;
    random_graph *graph;
    uint64_t *state;
    bool simplify;
    bool large; /* extents reach past a register tile */
    bool symbolic;
    int nesting;
    LIST(sample) pool;
} generator;

int random_below(generator *g, int count);
bool random_one_in(generator *g, int count);
ir_dtype random_dtype(generator *g);
dim random_extent(generator *g);
ir_shape random_shape(generator *g, int least_rank);
/* The most that an extent, or the number of a shape's elements, is in any run. */
double random_most(const generator *g, dim extent);
double random_size(const generator *g, const ir_shape *shape);

/* A new input or constant. */
sample random_leaf(generator *g, ir_dtype dtype, const ir_shape *shape, demand asked);
/* An earlier value, most often the latest, or a leaf if none will do. */
sample random_pick(generator *g, int least_rank, demand asked);
/* A value of just this type, made from an earlier one or from a leaf. */
sample random_operand(generator *g, ir_dtype dtype, const ir_shape *shape, demand asked);
/* Adds x to the pool, unless it is too large, or too uncertain to show a fault. */
void random_keep(generator *g, sample x);
generator random_body(const generator *outer);

/* A conversion that keeps what x has of `asked`; its value is NULL if there is none. */
sample random_convert(generator *g, sample x, ir_dtype dtype, demand asked);
void random_step(generator *g);

#endif
