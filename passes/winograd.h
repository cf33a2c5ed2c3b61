/* Winograd's minimal filtering for 3x3 convolutions, as a rewrite into primitives. */
#ifndef PASSES_WINOGRAD_H
#define PASSES_WINOGRAD_H

#include "ir/graph.h"
#include "ir/target.h"

/* All of a target's CPUs share the weights, so one of them decides. */
const ir_graph *use_winograd(const ir_graph *g, const ir_cpu *cpu);

#endif
