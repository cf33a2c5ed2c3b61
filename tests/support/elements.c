/* Elements on which to try arithmetic. */
#include "tests/support/elements.h"

#include <float.h>
#include <math.h>

static ir_bits edge_float(ir_dtype dtype, int i)
{
    static const double sizes[EDGE_ELEMENTS / 2] = {
        0,      DBL_TRUE_MIN, DBL_MIN, FLT_TRUE_MIN, 1e-40,   FLT_MIN, 0x3p-25,      1e-3,
        0.5,    0.75,         1,       1.5,          M_PI_2,  2,       2.5,          3,
        88.5,   100,          255.5,   709.5,        740,     65520,   0x1p23 - 0.5, 0x1p31,
        0x1p32, 0x1p52 - 0.5, 0x1p63,  0x1p64,       FLT_MAX, DBL_MAX, INFINITY,     NAN};
    return ir_bits_from_double(dtype, i % 2 ? -sizes[i / 2] : sizes[i / 2]);
}

static ir_bits edge_integer(ir_dtype dtype, int i)
{
    static const uint64_t sizes[EDGE_ELEMENTS / 2] = {
        0,         1,         2,         3,          7,          8,
        9,         15,        16,        31,         32,         33,
        63,        64,        65,        127,        128,        255,
        256,       2049,      INT16_MAX, 1U << 15,   65520,      (1U << 24) + 1,
        0x1010001, INT32_MAX, 1U << 31,  UINT32_MAX, 1ULL << 32, (1ULL << 53) + 1,
        INT64_MAX, 1ULL << 63};
    return ir_bits_from_int(dtype, (int64_t)(i % 2 ? -sizes[i / 2] : sizes[i / 2]));
}

ir_bits edge_element(ir_dtype dtype, int i)
{
    if (dtype == IR_BOOL)
        return (ir_bits)(i % 3);
    return ir_is_float(dtype) ? edge_float(dtype, i) : edge_integer(dtype, i);
}

/* Steele, Lea and Flood's SplitMix64. */
ir_bits random_element(ir_dtype dtype, uint64_t *seed)
{
    uint64_t x = *seed += 0x9e3779b97f4a7c15;
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
    x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
    return (x ^ (x >> 31)) >> (dtype == IR_BOOL ? 63 : 64 - 8 * ir_dtypes[dtype].size);
}

ir_bits random_element_in(ir_dtype dtype, double low, double high, uint64_t *seed)
{
    double fraction = (double)random_element(IR_U64, seed) * 0x1p-64;
    return ir_bits_from_double(dtype, low + (high - low) * fraction);
}

bool same_element(ir_dtype dtype, ir_bits a, ir_bits b)
{
    return a == b || (isnan(ir_bits_to_double(dtype, a)) && isnan(ir_bits_to_double(dtype, b)));
}
