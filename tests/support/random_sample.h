/* Arithmetic on samples, which carries their bounds along: the vocabulary of random_steps.c. */
#ifndef TESTS_SUPPORT_RANDOM_SAMPLE_H
#define TESTS_SUPPORT_RANDOM_SAMPLE_H

#include "tests/support/random_steps.h"

/* The ulps allowed to one operation, which may be done by a reciprocal or folded into weights. */
enum { SLACK = 4 };

/* What a step gives when it cannot be taken. */
static const sample nothing;

ir_dtype dtype_of(sample x);
const ir_shape *shape_of(sample x);
ir_value number(generator *g, sample like, double value);
dim fixed(generator *g, int64_t value);
ir_value extent_value(generator *g, dim extent, ir_dtype dtype);
sample operand_like(generator *g, sample x, demand asked);
/* y holds only elements of p and q. */
sample moved(ir_value y, sample p, sample q);
/* y took `roundings` steps, each exact if its operands were integers and `error` is 0. */
sample computed(ir_value y, double bound, double error, double roundings);
/* As `computed`, for an operation that rounds even on integers. */
sample rounded(ir_value y, double bound, double error, double roundings);
sample summed(ir_value y, double terms, sample p, sample q);
/* An earlier value as `dtype`, or else a new one of its shape. */
sample recast(generator *g, sample x, ir_dtype dtype, demand asked);
sample pick_number(generator *g, int least_rank, demand asked);
sample pick_real(generator *g, int least_rank);
sample clamp(generator *g, sample x, double lo, double hi);
sample scale(generator *g, sample x, double factor);

#endif
