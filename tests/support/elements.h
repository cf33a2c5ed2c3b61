/* Elements on which to try arithmetic: the awkward ones of each dtype, and seeded random ones. */
#ifndef TESTS_SUPPORT_ELEMENTS_H
#define TESTS_SUPPORT_ELEMENTS_H

#include "ir/tensor.h"

enum { EDGE_ELEMENTS = 64 };

/* For i below EDGE_ELEMENTS. Narrow dtypes repeat themselves. */
ir_bits edge_element(ir_dtype dtype, int i);
/* Every bit pattern is as likely as another. Advances `seed`. */
ir_bits random_element(ir_dtype dtype, uint64_t *seed);
/* Spread evenly over [low, high]. */
ir_bits random_element_in(ir_dtype dtype, double low, double high, uint64_t *seed);
/* The same bits, or both NaN. */
bool same_element(ir_dtype dtype, ir_bits a, ir_bits b);

#endif
