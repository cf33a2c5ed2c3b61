/* Layout choice: which axis of each value is contiguous, should it be stored. */
#ifndef PASSES_LAYOUT_H
#define PASSES_LAYOUT_H

#include "ir/graph.h"

enum { ANY_AXIS = -1 };
/* Fewer columns than this leave most of a vector idle, and another axis is vectorized. */
enum { MIN_COLUMNS = 5 };

/* The last whose extent is not 1, or ANY_AXIS. */
int last_long_axis(const ir_shape *shape);
double extent_of(ir_value x, int axis); /* at the typical sizes */

/* By value id. Convolutions put their channels innermost, and other values follow their operands;
 * one that follows nothing has ANY_AXIS. */
const int *choose_inner_axes(const ir_graph *g);

#endif
