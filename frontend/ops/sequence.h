/* Sequences and optional values, which exist only while a model is expanded. A sequence is a list
 * of values, and an optional value is what it holds, or else absent. Both travel as an ir_value
 * that no builder may see, so only an operand marked @ in its row can be one. */
#ifndef FRONTEND_OPS_SEQUENCE_H
#define FRONTEND_OPS_SEQUENCE_H

#include "frontend/ops/call.h"

typedef struct op_sequence {
    struct ir_result handle;
    bool absent; /* no sequence at all, but an optional value that holds nothing */
    int count;
    ir_value *items;
} op_sequence;

/* The caller fills in the items. */
op_sequence *op_new_sequence(op_call *c, int64_t count);
/* NULL for a tensor, and for NULL. */
const op_sequence *op_as_sequence(ir_value x);

#endif
