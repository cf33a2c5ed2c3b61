/* Rewrites that standard precision allows although they change the last bits of a result. */
#ifndef PASSES_RELAX_H
#define PASSES_RELAX_H

#include "ir/graph.h"

const ir_graph *relax(const ir_graph *g);

#endif
