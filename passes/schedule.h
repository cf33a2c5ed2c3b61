/* The order of a kernel's loops, its cache blocks, its tasks and its prefetches. */
#ifndef PASSES_SCHEDULE_H
#define PASSES_SCHEDULE_H

#include "passes/kernel.h"

/* A kernel of one nest gets its grid here; a pipeline has one already. */
void schedule_kernel(kernel *k, const ir_cpu *cpu);

#endif
