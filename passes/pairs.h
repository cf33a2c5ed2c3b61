/* Products of small integers, two to a word. The results are the same to the bit. */
#ifndef PASSES_PAIRS_H
#define PASSES_PAIRS_H

#include "ir/graph.h"

const ir_graph *pair_products(const ir_graph *g);

#endif
