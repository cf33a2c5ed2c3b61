/* Layout choice: which axis of each value is contiguous, should it be stored. */
#ifndef PASSES_LAYOUT_H
#define PASSES_LAYOUT_H

#include "ir/graph.h"

enum { ANY_AXIS = -1 };

/* By value id. Convolutions put their channels innermost, and other values follow their operands;
 * one that follows nothing has ANY_AXIS. */
const int *choose_inner_axes(const ir_graph *g);

/* Puts an IR_COPY on each operand of a product that its kernel needs in another layout. The copies
 * of constants are made at compile time, and are what packs weights. */
const ir_graph *lay_out_operands(const ir_graph *g);

#endif
