/* The layouts of the operands of products. */
#ifndef PASSES_OPERANDS_H
#define PASSES_OPERANDS_H

#include "ir/graph.h"

/* Puts an IR_COPY on each operand of a product that its kernel needs in another layout. The copies
 * of constants are made at compile time, and are what packs weights. */
const ir_graph *lay_out_operands(const ir_graph *g);

#endif
