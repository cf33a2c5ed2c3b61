/* The primitives that no model spells, and the other parts of the builder that only passes need. */
#ifndef IR_PASS_ONLY_H
#define IR_PASS_ONLY_H

#include "ir/builder.h"

bool ir_is_pass_only(ir_op op);
/* The elementwise primitives on words of small integers, and those of them that sum products. */
bool ir_works_on_fields(ir_op op);
bool ir_multiplies_fields(ir_op op);

ir_value ir_join(ir_builder *b, ir_value x, int axis);
ir_value ir_spread(ir_builder *b, ir_value x, int axis, int64_t count, int shift);
ir_value ir_reduce_in_order(ir_builder *b, ir_op combine, ir_value x, unsigned axes);
/* The node again, on other operands. A view or a pad keeps the shape of its result. */
ir_value ir_reapply(ir_builder *b, const ir_node *node, const ir_value *operands);

#endif
