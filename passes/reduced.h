/* Reduced precision: an f32 product as one of 16-bit integers, with a scale for each row of the
 * activations and each column of the weights.
 *
 * The scales come from Euclidean norms. No sum is larger than the product of its row's and its
 * column's, so none can overflow, and an outlier costs the others few bits. */
#ifndef PASSES_REDUCED_H
#define PASSES_REDUCED_H

#include "ir/target.h"
#include "passes/contraction.h"

/* Whether the product is faster that way, quantizing included. */
bool gains_from_pairs(const contraction *c, const ir_cpu *cpu);
/* The largest norm that a column of words may have. */
double column_limit(const contraction *c);
/* The product with such words, in f32. */
ir_value multiply_in_pairs(const contraction *given, ir_value words, ir_value column_scales);

#endif
