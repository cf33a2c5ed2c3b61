/* What the builder's files share.
 *
 * Every node starts as a draft, which ir_emit takes through these steps, stopping at the first that
 * gives a value: typing (rules.c), simplifying (simplify.c, views.c), folding (symbolic.c, fold.c),
 * and sharing or appending (builder.c). */
#ifndef IR_EMIT_H
#define IR_EMIT_H

#include "ir/builder.h"

/* A simplification emits nodes, which are simplified in turn. This keeps a long chain of views from
 * costing stack, or more than constant time per node. */
enum { IR_SIMPLIFY_DEPTH = 12 };

/* What can be computed of a value before the graph runs. */
typedef struct ir_knowledge {
    bool constant;           /* it depends on no input and no symbol */
    bool given_up;           /* computing it has failed, and is not tried again */
    double source_bytes;     /* if so: the largest constant behind it, or those that it joins */
    double work;             /* and the elements visited in computing it from them */
    const ir_tensor *tensor; /* its value, once asked for */
    const dim *dims;         /* its elements, where they depend on symbols alone */
} ir_knowledge;

/* The builder's record of a node. */
typedef struct ir_entry {
    ir_node node;
    ir_knowledge known;
} ir_entry;

struct ir_builder {
    ir_context *cx;
    ir_graph graph;
    const ir_origin *origin;
    struct ir_result poison;
    int earlier_errors; /* those that the context had before this builder */
    int depth;          /* simplifications under way */
    map shared;         /* the description of a node -> the node */
    map bounds;         /* a guarded expression less its constant -> the tightest such expression */
    map measured;       /* a value and a limit -> the symbol for them */
    map blamed;         /* the origins that have an error */
};

/* The result of a node with one result, simplified. `type` holds what the operands and attributes
 * do not imply; it may be NULL, as may `attrs`. */
ir_value ir_emit(ir_builder *b, ir_op op, int n_operands, const ir_value *operands,
                 const ir_attrs *attrs, const ir_type *type);
/* The results of a node with bodies, unsimplified; NULL after an error. */
const struct ir_result *ir_emit_control(ir_builder *b, const ir_node *draft);
/* Moves out of a drafted loop the transposes and copies of its fixed operands, and drops those
 * operands that the body then does not read. After an error the draft has no body. */
void ir_hoist_rearrangements(ir_builder *b, ir_node *loop);

void ir_add_guard(ir_builder *b, ir_guard guard);
/* As dim_proves_le, taking the guards so far for granted. */
bool ir_assures_le(const ir_builder *b, dim x, dim y);
/* x with a shape of its own rank, each extent of which is required to equal x's. */
ir_value ir_conform(ir_builder *b, ir_value x, const ir_shape *shape);

/* Each gives a value equal to the typed draft's, or NULL. */
ir_value ir_simplify(ir_builder *b, const ir_node *draft);
ir_value ir_simplify_view(ir_builder *b, const ir_node *draft);
ir_value ir_fold(ir_builder *b, ir_entry *draft); /* also fills in draft->known */
/* A draft's elements, where they follow from symbols, and are not all known without them. */
const dim *ir_fold_dims(ir_builder *b, const ir_node *draft);

static inline ir_knowledge *ir_knowledge_of(ir_value x)
{
    return &((ir_entry *)x->node)->known;
}

/* The operand of x's node if that is an `op`, and NULL otherwise. */
static inline ir_value ir_inside(ir_value x, ir_op op)
{
    return x->node->op == op ? x->node->operands[0] : NULL;
}

#endif
