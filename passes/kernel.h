/* Kernels: scheduled nests that run in order for each task of a grid. A kernel names its operands
 * by number, so steps that differ only in their buffers, or in where they start there, share one.
 */
#ifndef PASSES_KERNEL_H
#define PASSES_KERNEL_H

#include "passes/pipeline.h"

enum { MAX_GRID_RANK = IR_MAX_RANK };

typedef struct kernel {
    int number;
    loop_list grid; /* a task's number counts through these loops */
    int n_stages;
    nest *stages;
    const struct sort *sort; /* in place of a grid and stages */
    dim scratch_bytes;
} kernel;

/* Has tasks divide the nest's loop into blocks of `size`, along a new innermost grid loop. */
void divide_loop(kernel *k, nest *n, loop *l, int64_t size);

/* Makes the kernels of one plan. */
typedef struct kernel_maker {
    plan *plan;
    plan_buffer **buffers; /* by array id */
    map kernels;
    nest *drafts; /* room for the stages of a kernel until it proves to be new */
    int n_kernels;
    size_t weight_bytes; /* of the whole program */
} kernel_maker;

plan_buffer *buffer_of(kernel_maker *m, ir_context *cx, const array *a);
plan_step *make_kernel_step(kernel_maker *m, const pipeline *p);

#endif
