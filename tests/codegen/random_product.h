/* One seeded dot, convolution or look-up, whose operands are floats, halves or quantized in any of
 * the usual ways. Its results are about 1 in size. */
#ifndef TESTS_CODEGEN_RANDOM_PRODUCT_H
#define TESTS_CODEGEN_RANDOM_PRODUCT_H

#include "tests/support/random_graph.h"

random_graph random_quantized_product(ir_context *cx, uint64_t seed);
/* Large enough to be narrowed, with results that may be off by `tolerance`. */
random_graph random_large_product(ir_context *cx, uint64_t seed, double tolerance);

#endif
