/* The reference interpreter: the meaning of every primitive, in plain loops. It is the oracle for
 * generated code, and the constant folder. */
#ifndef IR_INTERPRET_H
#define IR_INTERPRET_H

#include "ir/graph.h"

typedef enum ir_arithmetic {
    IR_AS_TYPED, /* each primitive in its own dtype */
    IR_IN_F64,   /* f32 is carried as f64, on libm, and f32 outputs come back as f64 */
} ir_arithmetic;

/* `symbols` has a value for each of cx->symbols that is not found in the data, and the
 * inputs have their ports' types. The outputs are put in the arena. A failed guard or an index out
 * of range is recorded as an error. */
bool ir_interpret(const ir_graph *g, ir_arithmetic arithmetic, const int64_t *symbols,
                  const ir_tensor *inputs, ir_tensor *outputs);

/* One node that has no bodies and no symbols, into `result`, which has its type and data already.
 * False, with no error recorded, if an index is out of range. */
bool ir_evaluate(const ir_node *node, const ir_tensor *operands, ir_tensor *result);

#endif
