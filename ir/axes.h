/* Everyday rearrangements of axes, written with the builder's views. Poison passes through. */
#ifndef IR_AXES_H
#define IR_AXES_H

#include "ir/builder.h"

ir_value ir_zeros(ir_builder *b, const ir_type *type);
/* An i64 scalar. */
ir_value ir_dim_value(ir_builder *b, dim value);

/* One axis as two, with these extents. */
ir_value ir_split_axis(ir_builder *b, ir_value x, int axis, dim outer, dim inner);
/* A count of 0 adds an axis of extent 1. */
ir_value ir_merge_axes(ir_builder *b, ir_value x, int first, int count);
ir_value ir_move_axis(ir_builder *b, ir_value x, int from, int to);
ir_value ir_flip(ir_builder *b, ir_value x, int axis);
/* Adds `fill` at the ends of one axis; a negative amount crops. */
ir_value ir_pad_axis(ir_builder *b, ir_value x, ir_value fill, int axis, dim before, dim after);

/* [C, M / groups, K..] as [M, C / groups, K..]. */
ir_value ir_swap_filters(ir_builder *b, ir_value w, int64_t groups);
/* The transpose of a convolution, whose filters have been swapped. Of each spatial axis of the
 * result it gives `extent` positions from `start`; those that no window reaches are 0. */
ir_value ir_conv_transposed(ir_builder *b, ir_value x, ir_value w, const ir_window *window,
                            int64_t groups, const dim *start, const dim *extent);

#endif
