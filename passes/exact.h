/* Exact precision: the interpreter's order of each reduction, spelt out in the graph. */
#ifndef PASSES_EXACT_H
#define PASSES_EXACT_H

#include "ir/graph.h"

/* Afterwards every reduction of floats joins its elements one at a time. */
const ir_graph *spell_out_reductions(const ir_graph *g);

#endif
