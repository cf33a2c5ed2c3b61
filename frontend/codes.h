/* Constant integers of 2, 4 or 8 bits, which files pack into bytes, the first in the lowest bits.
 * The compiler holds them one to a byte. */
#ifndef FRONTEND_CODES_H
#define FRONTEND_CODES_H

#include "ir/tensor.h"

/* Fills `codes`, whose elements are bytes, from as many of `packed` as it takes. */
void codes_unpack(const uint8_t *packed, int bits, bool is_signed, ir_tensor *codes);

#endif
