/* Unpacking codes. Folding could do it, but would take several passes and copies over weights. */
#include "frontend/codes.h"

void codes_unpack(const uint8_t *packed, int bits, bool is_signed, ir_tensor *codes)
{
    unsigned mask = (1U << bits) - 1, sign = is_signed ? 1U << (bits - 1) : 0;
    uint8_t *code = codes->data;
    for (int64_t at = 0, end = ir_tensor_count(codes) * bits; at < end; at += bits)
        *code++ = (uint8_t)((((unsigned)packed[at / 8] >> at % 8 & mask) ^ sign) - sign);
}
