/* What the operators that read between elements have in common. */
#ifndef FRONTEND_OPS_SAMPLING_H
#define FRONTEND_OPS_SAMPLING_H

#include "frontend/ops/formula.h"

enum {
    OP_MANY_CHANNELS = 8, /* enough to fill a vector */
    OP_GATHER_COST = 8,   /* elements that can be copied in the time that gathering one takes */
};

/* Each is also the radius of its filter. */
typedef enum interpolation { NEAREST, LINEAR, CUBIC } interpolation;

/* The weight of an element at that signed distance. `a` shapes Keys's cubic. */
ir_value op_filter(op_call *c, interpolation mode, ir_value distance, double a);
/* 0 <= position <= n - 1 */
ir_value op_is_inside(op_call *c, ir_value position, dim n);

#endif
