/* What a loop would rearrange in every trip, it is handed ready-made. */
#include "ir/emit.h"

typedef struct hoister {
    const ir_graph *body;
    /* By the body's ids. */
    ir_value *outside; /* for a view or copy of a fixed operand, the same outside the loop */
    bool *moves;       /* a transpose or a copy leads to it */
    bool *read;        /* by what stays inside */
} hoister;

/* A slice or a reshape may rest on a guard of the body's, or on a symbol that is found there. */
static bool is_safe_outside(const ir_graph *body, const ir_node *node)
{
    const ir_shape *from = &node->operands[0]->type.shape, *to = &node->results->type.shape;
    if (node->op == IR_TRANSPOSE || node->op == IR_COPY)
        return true;
    if (node->op == IR_RESHAPE)
        return ir_shape_count(body->cx, from) == ir_shape_count(body->cx, to) &&
               ir_shape_moment(to) < body->first_found;
    bool fixed = node->op == IR_SLICE && ir_shape_is_static(from) && ir_shape_is_static(to);
    for (int axis = 0; axis < to->rank && fixed; axis++)
        fixed = dim_is_const(node->attrs.start[axis]);
    return fixed;
}

static void survey(ir_builder *b, hoister *h)
{
    for (int i = 0; i < h->body->nodes.count; i++) {
        const ir_node *node = h->body->nodes.at[i];
        int id = node->results->id, from = node->n_operands == 1 ? node->operands[0]->id : -1;
        if (from >= 0 && h->outside[from] && is_safe_outside(h->body, node)) {
            ir_copy_node(b, node, &h->outside[from], &h->outside[id]);
            h->moves[id] = h->moves[from] || node->op == IR_TRANSPOSE || node->op == IR_COPY;
        }
    }
    for (int i = 0; i < h->body->outputs.count; i++)
        h->read[h->body->outputs.at[i].value->id] = true;
    for (int i = h->body->nodes.count - 1; i >= 0; i--) {
        const ir_node *node = h->body->nodes.at[i];
        int id = node->results->id;
        for (int j = 0; j < node->n_operands; j++)
            h->read[node->operands[j]->id] |= !h->outside[id] || (h->read[id] && !h->moves[id]);
    }
}

void ir_hoist_rearrangements(ir_builder *b, ir_node *loop)
{
    arena *a = &b->cx->arena;
    const ir_graph *g = loop->attrs.bodies[0];
    hoister h = {g, NEW_ARRAY(a, ir_value, g->n_values), NEW_ARRAY(a, bool, g->n_values),
                 NEW_ARRAY(a, bool, g->n_values)};
    for (int i = loop->n_results; i < g->inputs.count; i++)
        h.outside[g->inputs.at[i].value->id] = loop->operands[1 + i];
    survey(b, &h);
    bool changes = false;
    for (int i = 0; i < g->nodes.count; i++) {
        int id = g->nodes.at[i]->results->id;
        changes |= h.moves[id] || (h.outside[id] && !h.read[id]);
    }
    if (!changes)
        return;

    ir_builder *inner = ir_builder_create(b->cx);
    ir_value *values = NEW_ARRAY(a, ir_value, g->n_values);
    LIST(ir_value) operands = {0};
    ir_set_origin(inner, b->origin);
    for (int i = 0; i <= loop->n_results; i++)
        PUSH(a, operands, loop->operands[i]);
    for (int i = 0; i < loop->n_results; i++)
        values[g->inputs.at[i].value->id] =
            ir_input(inner, g->inputs.at[i].name, &g->inputs.at[i].value->type);
    for (int i = 0; i < g->nodes.count; i++) {
        ir_value x = g->nodes.at[i]->results;
        if (h.outside[x->id] && !h.read[x->id]) {
            values[x->id] = ir_failure(inner); /* nothing is built from it */
        } else if (h.outside[x->id] && (h.moves[x->id] || x->node->op == IR_PARAM)) {
            const char *name = arena_printf(a, "argument%d", operands.count - 1);
            values[x->id] = ir_input(inner, name, &x->type);
            PUSH(a, operands, h.outside[x->id]);
        }
    }
    const ir_value *outputs = ir_replay(inner, g, values);
    for (int i = 0; i < g->outputs.count; i++)
        ir_output(inner, g->outputs.at[i].name, outputs[i]);
    loop->attrs.bodies[0] = ir_finish(inner);
    loop->operands = operands.at;
    loop->n_operands = operands.count;
}
