/* Rounding to small integers by addition, which takes no conversion and no library. */
#ifndef PASSES_ROUNDING_H
#define PASSES_ROUNDING_H

#include "ir/builder.h"

/* An f32 within 2^22 of 0, plus this, is rounded to a whole number, which its low bits then hold.
 */
#define ROUNDER 0x1.8p23F

/* An i32 whose low 16 bits are those of the f32 x, clamped and rounded. NaN counts as `lo`. */
static inline ir_value round_within(ir_builder *b, ir_value x, ir_value lo, ir_value hi)
{
    x = ir_select(b, ir_binary(b, IR_LT, lo, x), x, lo);
    x = ir_select(b, ir_binary(b, IR_LT, x, hi), x, hi);
    return ir_bitcast(b, ir_add(b, x, ir_scalar(b, IR_F32, ROUNDER)), IR_I32);
}

#endif
