/* Narrow weights as operands: expressions over packed constants, which a kernel computes in
 * registers as it loads them. */
#ifndef PASSES_WIDEN_H
#define PASSES_WIDEN_H

#include "passes/codes.h"

/* The weights are value * scale, where the scale has one element for each column. */
typedef struct operand {
    ir_value value; /* NULL where they cannot be given this way */
    ir_value scale; /* NULL for 1 */
} operand;

/* As f32. */
operand floats_from_halves(const columns *numbers, ir_dtype half);
operand floats_from_codes(const codes *c);

/* As words for IR_MUL_PAIRS. No column's Euclidean norm passes `limit`. */
operand pairs_from_numbers(const columns *numbers, double limit);
operand pairs_from_codes(const codes *c, double limit);

#endif
