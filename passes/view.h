/* Which element of its operand a view reads. */
#ifndef PASSES_VIEW_H
#define PASSES_VIEW_H

#include "ir/graph.h"

typedef struct point {
    dim at[IR_MAX_RANK];
} point;

bool is_view(ir_value x);
/* A loop variable for each axis, in the slot of its number. */
point point_of_loops(const ir_shape *shape);
/* The place of p among the row-major elements of axes [first, end). */
dim point_flatten(ir_context *cx, const point *p, const ir_shape *shape, int first, int end);
point view_source(ir_context *cx, const ir_node *view, const point *p);

/* A chain of views of a constant, as strides into the constant's elements. */
typedef struct constant_view {
    const ir_tensor *tensor;
    int64_t offset, strides[IR_MAX_RANK];
} constant_view;

/* The constant at the end of x's chain of views, or NULL. */
const ir_tensor *viewed_constant(ir_value x);
/* False where x is no such chain, or has no fixed strides. */
bool find_constant_view(ir_context *cx, ir_value x, constant_view *view);

#endif
