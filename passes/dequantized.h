/* Finding, by structure, values that were made from small integers. Views and a padding with zeros
 * may lie on the way, and are applied to the parts. All parts have the value's shape. */
#ifndef PASSES_DEQUANTIZED_H
#define PASSES_DEQUANTIZED_H

#include "ir/builder.h"

/* An f32 that is steps * scale. */
typedef struct scaled {
    ir_value steps; /* i32 */
    ir_value scale;
} scaled;

/* An i32 that is bytes - zero. */
typedef struct centered {
    ir_value bytes; /* i8 or u8 */
    ir_value zero;  /* i32 */
} centered;

bool find_scaled(ir_builder *b, ir_value x, scaled *parts);
bool find_centered(ir_builder *b, ir_value x, centered *parts);
/* The same value from bytes of the given dtype. */
centered centered_as(ir_builder *b, centered parts, ir_dtype dtype);
/* An i8 as the u8 that is 128 more, or the other way round. */
ir_value flip_sign(ir_builder *b, ir_value bytes);

/* No element of an integer value is further from 0. */
double magnitude(ir_value x);
bool is_all_zero(ir_builder *b, ir_value x);
/* Nothing is quantized in a graph that has no such node. */
bool converts_integers(const ir_node *node);

#endif
