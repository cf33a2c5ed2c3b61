/* The interpreter's inner half: one primitive on known tensors. It allocates nothing. */
#ifndef IR_EVALUATE_H
#define IR_EVALUATE_H

#include "ir/interpret.h"

typedef struct ir_evaluation {
    const ir_node *node; /* has no bodies */
    ir_arithmetic arithmetic;
    const int64_t *symbols;
    const ir_tensor *operands; /* for a parameter, its argument */
    ir_tensor *result;         /* has its type and data already */
    /* Set on failure. */
    int64_t bad_index;
    int bad_axis;
} ir_evaluation;

/* False if an index is out of range. */
bool ir_evaluate_with(ir_evaluation *e);

#endif
