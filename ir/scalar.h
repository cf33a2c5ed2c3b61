/* What each elementwise primitive does to one element. `from` is the dtype of the last operand and
 * `to` that of the result. */
#ifndef IR_SCALAR_H
#define IR_SCALAR_H

#include "ir/graph.h"

enum { IR_MAX_ARITY = 3 };

ir_bits ir_compute(ir_op op, ir_dtype from, ir_dtype to, const ir_bits *operands);
/* As on a CPU where IR_FMA is a product and then a sum. */
ir_bits ir_compute_without_fma(ir_op op, ir_dtype from, ir_dtype to, const ir_bits *operands);
/* With the elementary functions taken from libm, as a yardstick for tgcc's own. */
ir_bits ir_compute_on_libm(ir_op op, ir_dtype from, ir_dtype to, const ir_bits *operands);

/* The ends of an integer dtype's range. */
int64_t ir_integer_min(ir_dtype dtype);
uint64_t ir_integer_max(ir_dtype dtype);

#endif
