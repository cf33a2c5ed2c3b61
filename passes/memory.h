/* The memory plan: offsets in the workspace, from the lifetimes of buffers. */
#ifndef PASSES_MEMORY_H
#define PASSES_MEMORY_H

#include "passes/plan.h"

/* Sets the offsets and the workspace's size, then checks that no two live buffers overlap. */
bool plan_memory(ir_context *cx, plan *p);
/* The largest sum of the sizes of buffers that are live at once, at typical dimensions. */
double plan_live_bytes(ir_context *cx, const plan *p);

#endif
