/* Where the windows of a convolution or a pooling lie. */
#ifndef FRONTEND_OPS_WINDOWS_H
#define FRONTEND_OPS_WINDOWS_H

#include "frontend/ops/formula.h"

enum { SPATIAL = 2 }; /* the first spatial axis */
typedef enum auto_pad { EXPLICIT, SAME_UPPER, SAME_LOWER, VALID } auto_pad;

/* Entries go by the operand's axes. */
typedef struct geometry {
    int rank;
    auto_pad auto_pad;
    ir_window window;
    dim before[IR_MAX_RANK], after[IR_MAX_RANK];
} geometry;

/* From the node's attributes. `w` gives the window's size, or is NULL. */
geometry op_geometry(op_call *c, ir_value x, ir_value w);

/* The distance from a window's first element to just past its last. */
static inline int64_t window_span(const geometry *g, int axis)
{
    return (g->window.size[axis] - 1) * g->window.dilation[axis] + 1;
}

/* How many windows fit along an axis of extent n, before its padding. */
static inline dim window_count(const geometry *g, int axis, dim n)
{
    dim padded = dim_add(n, dim_add(g->before[axis], g->after[axis]));
    return dim_addi(dim_divi(dim_addi(padded, -window_span(g, axis)), g->window.stride[axis]), 1);
}

#endif
