/* Weights as small integers: each is (code - zero) * scale, with a scale for each block. */
#ifndef PASSES_CODES_H
#define PASSES_CODES_H

#include "passes/columns.h"

typedef struct codes {
    columns layout;
    int bits;      /* 4 or 8 */
    int64_t block; /* the length of a column, or a multiple of 8 that divides its depth */
    /* As from columns_allocate: i8; f32 or bf16; and i16, with no data where all are 0. */
    ir_tensor values, scales, zeros;
} codes;

/* The nearest codes to the numbers: of 4 bits if those are asked for and the depth has whole
 * blocks, and otherwise of 8. False where a number is not finite. */
bool encode(const columns *numbers, int bits, codes *result);
/* The codes that a model's own dequantized weights were made of; see columns_of. */
bool find_codes(ir_builder *b, ir_value w, unsigned axes, int depth_axis, codes *result);

#endif
