/* A dot or a convolution by the roles of its axes, for the passes that treat both alike. */
#ifndef PASSES_CONTRACTION_H
#define PASSES_CONTRACTION_H

#include "ir/builder.h"

typedef struct contraction {
    ir_builder *b;
    const ir_node *node;
    ir_value x, w;           /* w as it was before its batch axes were broadcast */
    int x_depth, w_depth;    /* the axis that is summed over; a convolution's channels */
    unsigned x_axes, w_axes; /* those along which one sum reads */
    dim length;              /* the products in one sum */
} contraction;

/* False for any other node, and for one with nothing to compute. */
bool find_contraction(ir_builder *b, const ir_node *node, const ir_value *operands, contraction *c);
bool is_grouped(const contraction *c);
/* The same product of other operands, which may differ in dtype and depth. See attrs.times. */
ir_value contract(const contraction *c, ir_value x, ir_value w, ir_op times);
/* A value like w that has extent 1 on w_axes, shaped to broadcast over the result. */
ir_value over_columns(const contraction *c, ir_value v);
/* A matrix before its batch axes were broadcast. */
ir_value without_batch(ir_value x);
ir_value transposed_matrix(ir_builder *b, ir_value x);

#endif
