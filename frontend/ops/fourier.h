/* Fourier transforms of any fixed length, in n log n. Signals are [batch, n], in f32 or f64 or
 * their complex kin, and are transformed at their own precision. */
#ifndef FRONTEND_OPS_FOURIER_H
#define FRONTEND_OPS_FOURIER_H

#include "frontend/ops/formula.h"

/* The tables of roots take some 16 bytes for each point. */
enum { FOURIER_MAX_LENGTH = 1 << 24 };

/* Unscaled either way. */
ir_value op_fourier(op_call *c, ir_value x, bool inverse);
/* The first n / 2 + 1 bins of a real signal's transform. */
ir_value op_half_spectrum(op_call *c, ir_value x);
/* The inverse, times n * scale. Imaginary parts that a real signal cannot have are ignored. */
ir_value op_real_signal(op_call *c, ir_value bins, int64_t n, double scale);

#endif
