/* The read-only data of a program: each constant once for each layout that kernels read it in. */
#ifndef PASSES_WEIGHTS_H
#define PASSES_WEIGHTS_H

#include "passes/array.h"
#include "passes/view.h"

typedef struct weights {
    ir_context *cx;
    map known;
    LIST(struct weight *) entries;
    size_t bytes;
} weights;

/* Where the array will hold `view`, in bytes. No data moves until plan_write_weights. */
size_t weights_add(weights *w, const constant_view *view, const array *a);

#endif
