/* One small polynomial that bounds many dims at once, so that a call can rule out overflow in all
 * of its sizes by evaluating that polynomial in floating point. */
#ifndef CODEGEN_OVERFLOW_H
#define CODEGEN_OVERFLOW_H

#include "ir/dim.h"

typedef struct bound_term {
    double scale; /* positive */
    int degree;
    const dim *symbols; /* `degree` given ones, in order of slot; each stands for its value + 1 */
} bound_term;

typedef LIST(bound_term) bound;

/* Zeroed, but for the context, it covers nothing yet. */
typedef struct overflow_bound {
    ir_context *cx;
    bound worst; /* no less than the magnitude of any covered dim, or of any part of one */
    map known;
} overflow_bound;

/* `d` depends on symbols alone. */
void overflow_cover(overflow_bound *b, dim d);
/* What `worst` comes to with every symbol at the top of its range. */
double overflow_ceiling(const overflow_bound *b);

#endif
