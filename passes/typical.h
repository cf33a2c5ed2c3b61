/* Likely values for a model's symbols. They steer cost models only: a plan is right at any size. */
#ifndef PASSES_TYPICAL_H
#define PASSES_TYPICAL_H

#include "ir/graph.h"

/* Sets cx->typical from how the graph uses each symbol. */
void guess_typical_sizes(const ir_graph *g);

#endif
