/* Arithmetic on small integers that share a word. */
#ifndef CODEGEN_LL_PACKED_H
#define CODEGEN_LL_PACKED_H

#include "codegen/ll.h"

ll_value ll_multiply_pairs(ll *l, ir_dtype dtype, const ll_value *x);

#endif
