/* Judges one output of compiled code.
 *
 * Reordered sums make it differ from the interpreter's, and neither is the truth, so each is
 * measured against the interpreter's f64 mode. */
#ifndef FRONTEND_COMPARISON_H
#define FRONTEND_COMPARISON_H

#include "ir/tensor.h"

/* What the options that the code was compiled under promise. */
typedef enum promise {
    PROMISE_BITS,  /* the interpreter's own, but for the payloads of NaNs */
    PROMISE_CLOSE, /* its integers, NaNs and infinities, and an error like its own */
    PROMISE_LOSSY, /* only that the same values are finite */
} promise;

typedef struct comparison {
    ir_tensor compiled, interpreted, precise;
    /* The rest is filled in by compare. */
    bool passes, same_shape;
    /* Of the finite floats: relative to the largest magnitude, and to the root mean square. */
    double error, interpreter_error, rms_error, cosine;
    int64_t broken;  /* values that break the promise, whatever the tolerance */
    int64_t changed; /* integers that differ under PROMISE_LOSSY */
    int64_t worst;   /* the place of the value to show */
} comparison;

/* `tolerance` bounds the error, or the share of integers that changed. If it is NaN, a lossy result
 * has no bound and a close one has the default. */
void compare(comparison *c, promise promised, double tolerance);

#endif
