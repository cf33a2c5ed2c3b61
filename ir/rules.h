/* The typing rule of each primitive. The builder infers with them and the verifier checks with
 * them. They record nothing: the caller decides whose fault a breach is. */
#ifndef IR_RULES_H
#define IR_RULES_H

#include "ir/graph.h"

typedef struct ir_ruling {
    ir_context *cx;
    const char *fault;     /* set where a rule returns false */
    LIST(ir_guard) guards; /* what was neither proved nor refuted; they have no origin */
} ir_ruling;

/* Whether a type is within the limits. */
bool ir_rule_on_type(ir_ruling *r, const ir_type *type);
/* Checks a node's operands and attributes, and completes the types of its results. What those do
 * not imply is read from `results`: the shape of a reshape, the dtype of a conversion. */
bool ir_rule_on_node(ir_ruling *r, const ir_node *node, struct ir_result *results);

/* Whether the node has attrs.combine. */
bool ir_has_combine(const ir_node *node);
/* Whether it does arithmetic, which is not defined on f16 and bf16. */
bool ir_computes(const ir_node *node);
/* The place of the first index among the operands of a gather or a scatter. */
int ir_first_index(const ir_node *node);

#endif
