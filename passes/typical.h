/* Likely values for a model's symbols. They steer cost models only: a plan is right at any size. */
#ifndef PASSES_TYPICAL_H
#define PASSES_TYPICAL_H

#include "ir/graph.h"

/* Sets cx->typical from how the graph uses each symbol. */
void guess_typical_sizes(const ir_graph *g);

/* Afterwards: marks, by slot, the symbols that are all 1 so often, and so unlike their typical
 * sizes, that it repays code of its own. NULL if there are none. */
const bool *symbols_often_one(const ir_graph *g);

#endif
