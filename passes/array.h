/* Tensors that lie in memory, and the order of their elements there. */
#ifndef PASSES_ARRAY_H
#define PASSES_ARRAY_H

#include "passes/plan.h"

typedef struct layout {
    int order[IR_MAX_RANK]; /* the axes, outermost first */
    /* Unless 0, the innermost axis is cut into panels of this many columns, and the count of panels
     * takes a place in the order, after its first `outer` axes. */
    int panel, outer;
    bool dense; /* no gaps between rows */
} layout;

/* Row-major, but for `inner`, which comes last. */
layout layout_with_inner(int rank, int inner);
layout layout_row_major(int rank);
/* The layout that an IR_COPY asks for. */
layout layout_of_copy(const ir_node *copy);

/* In elements. */
typedef struct strides {
    dim of[IR_MAX_RANK];
    dim panel;
    dim total;
} strides;

strides layout_strides(ir_context *cx, const layout *l, const ir_type *type);

typedef struct array {
    int id;
    const char *name;
    ir_type type;
    layout layout;
    plan_place place;
    int argument;
    size_t offset; /* in the weights or the state */
    /* Written more than once, or by another block than reads it: it must exist whole. */
    bool pinned;
    bool overwritten; /* what is put there first does not last */
    LIST(struct nest *) writers, readers;
} array;

/* The box of an array where a value lies. */
typedef struct location {
    array *array;
    dim start[IR_MAX_RANK];
} location;

/* A whole new array in the workspace. */
location location_create(ir_context *cx, int id, const ir_type *type, layout l);
bool location_equal(const location *a, const location *b);
dim array_bytes(ir_context *cx, const array *a);
/* A size in bytes, rounded up to PLAN_ALIGNMENT. */
dim whole_lines(dim bytes);

#endif
