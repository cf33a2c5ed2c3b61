/* Takes away what only differentiation needed. Variables become plain values again, so constants
 * among them are folded, and moved into the bodies that read them; and a loop that was run again
 * for its tapes is run once. */
#include "passes/differentiate_internal.h"
#include "passes/view.h"

typedef struct merged_loop {
    const ir_node *node;
    struct merged_loop *longer; /* the same loop, with more tapes */
    ir_value *results;          /* of the longest, once that has been built */
} merged_loop;

typedef struct finisher {
    map by_node, by_operands;
} finisher;

/* The loop that has this body, and the node's operands less those that it does not carry. */
static void **loop_slot(finisher *f, const ir_node *node, const ir_graph *body)
{
    arena *a = &body->cx->arena;
    const void **key = NEW_ARRAY(a, const void *, 1 + node->n_operands);
    int count = 0;
    key[count++] = body;
    for (int i = 0; i < node->n_operands; i++)
        if (i < body->outputs.count || i > node->n_results)
            key[count++] = node->operands[i];
    return map_slot(a, &f->by_operands, (const void *)key, sizeof *key * (size_t)count);
}

static void find_merged_loops(finisher *f, const ir_graph *g)
{
    for (int i = 0; i < g->nodes.count; i++) {
        const ir_node *node = g->nodes.at[i];
        if (node->op != IR_WHILE)
            continue;
        const ir_graph *body = node->attrs.bodies[0];
        merged_loop *loop = NEW(&g->cx->arena, merged_loop);
        loop->node = node;
        map_address_put(&g->cx->arena, &f->by_node, node, loop);
        *loop_slot(f, node, body) = loop;
        merged_loop *shorter = body->extends ? *loop_slot(f, node, body->extends) : NULL;
        if (shorter)
            shorter->longer = loop;
    }
}

/* Weights are known inside the body, where they can be packed. */
static ir_value constant_inside(ir_builder *outer, closure *c, ir_value x)
{
    const ir_tensor *known = is_stored_constant(x) ? ir_known_tensor(outer, x) : NULL;
    return known ? ir_constant(c->b, known) : closure_parameter(c, x);
}

/* The finished body, with the constants among its arguments from `first` on built in. */
static const ir_graph *finish_body(ir_builder *b, closure *c, const ir_graph *body,
                                   const ir_value *arguments, int first)
{
    *c = closure_open(b);
    ir_value *inputs = diff_new_values(b, body->inputs.count);
    for (int i = 0; i < body->inputs.count; i++)
        inputs[i] = i < first || ir_is_poison(arguments[i]) ? closure_parameter(c, arguments[i])
                                                            : constant_inside(b, c, arguments[i]);
    body = diff_finish(body);
    return body ? closure_close(c, body->outputs.count, ir_inline(c->b, body, inputs)) : NULL;
}

static void finish_loop(ir_builder *b, merged_loop *loop, const ir_value *operands)
{
    const merged_loop *longest = loop;
    while (longest->longer)
        longest = longest->longer;
    const ir_node *node = longest->node;
    int shared = loop->node->n_results, added = node->n_results - shared;
    ir_value *arguments = diff_new_values(b, node->n_operands - 1);
    for (int i = 0; i < node->n_operands - 1; i++)
        arguments[i] = i < shared            ? operands[1 + i]
                       : i < node->n_results ? ir_zeros(b, &node->results[i].type)
                                             : operands[1 + i - added];
    closure c;
    const ir_graph *body = finish_body(b, &c, node->attrs.bodies[0], arguments, node->n_results);
    ir_value *results = diff_new_values(b, node->n_results);
    ir_while(b, operands[0], body, c.arguments.at, node->n_results, results);
    for (; loop; loop = loop->longer)
        loop->results = results;
}

static bool finish_node(ir_builder *b, const ir_node *node, const ir_value *operands,
                        ir_value *results, void *user)
{
    const ir_value *found = operands;
    if (node->op == IR_IF) {
        closure c;
        const ir_graph *if_true = finish_body(b, &c, node->attrs.bodies[0], operands + 1, 0);
        const ir_graph *if_false = finish_body(b, &c, node->attrs.bodies[1], operands + 1, 0);
        ir_if(b, operands[0], if_true, if_false, c.arguments.at, node->n_results, results);
        return true;
    }
    if (node->op == IR_WHILE) {
        merged_loop *loop = map_get(&((finisher *)user)->by_node, &node, sizeof(const ir_node *));
        if (!loop->results)
            finish_loop(b, loop, operands);
        found = loop->results;
    } else if (node->op != IR_DERIVED) {
        return false;
    }
    for (int i = 0; i < node->n_results; i++)
        results[i] = found[i];
    return true;
}

const ir_graph *diff_finish(const ir_graph *g)
{
    finisher f = {0};
    find_merged_loops(&f, g);
    return ir_rewrite_control(g, finish_node, &f);
}
