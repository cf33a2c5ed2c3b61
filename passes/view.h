/* Which element of its operand a view reads. */
#ifndef PASSES_VIEW_H
#define PASSES_VIEW_H

#include "ir/builder.h"

typedef struct point {
    dim at[IR_MAX_RANK];
} point;

bool is_view(ir_value x);
/* A loop variable for each axis, in the slot of its number. */
point point_of_loops(const ir_shape *shape);
/* The place of p among the row-major elements of axes [first, end). */
dim point_flatten(ir_context *cx, const point *p, const ir_shape *shape, int first, int end);
point view_source(ir_context *cx, const ir_node *view, const point *p);

/* The value at the end of x's chain of views, and that chain on another value of its shape. */
ir_value under_views(ir_value x);
ir_value with_views_of(ir_builder *b, ir_value x, ir_value other);
/* One bit for each axis whose extent is not 1; and for each of those on which views do not merely
 * repeat an element. */
unsigned long_axes(ir_value x);
unsigned varying_axes(ir_value x);
/* x with extent 1 on the others. */
ir_value without_repeats(ir_builder *b, ir_value x);
/* Whether views repeat one element throughout each block along a fixed axis. */
bool repeats_in_blocks(ir_value x, int axis, int64_t block);

/* A chain of views of a constant, as strides into the constant's elements. */
typedef struct constant_view {
    const ir_tensor *tensor;
    int64_t offset, strides[IR_MAX_RANK];
} constant_view;

/* The constant at the end of x's chain of views, or NULL. */
const ir_tensor *viewed_constant(ir_value x);
/* A constant, or a view of one that is no larger. */
bool is_stored_constant(ir_value x);
/* False where x is no such chain, has no fixed strides, or is a large broadcast. */
bool find_constant_view(ir_context *cx, ir_value x, constant_view *view);

#endif
