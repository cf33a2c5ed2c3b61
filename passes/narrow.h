/* Narrow weights and narrow arithmetic: what --weights and --precision reduced ask for, and weights
 * that a model has quantized itself. */
#ifndef PASSES_NARROW_H
#define PASSES_NARROW_H

#include "passes/plan.h"

const ir_graph *narrow_weights(const ir_graph *g, const ir_cpu *cpu, const plan_options *options);

#endif
