/* The invariants of a finished graph. */
#include "ir/graph.h"
#include "ir/rules.h"

typedef struct verifier {
    const ir_graph *g;
    ir_value *defined; /* by id */
    int n_params;
} verifier;

static bool is_defined(const verifier *v, ir_value x)
{
    return x && x->id >= 0 && x->id < v->g->n_values && v->defined[x->id] == x;
}

static bool verify_types(ir_context *cx, const ir_node *node)
{
    const char *name = ir_ops[node->op].name;
    ir_ruling ruling = {.cx = cx};
    struct ir_result one, *inferred = &one;
    if (node->n_results == 1)
        one = node->results[0];
    else
        inferred = arena_copy(&cx->arena, node->results, sizeof one * (size_t)node->n_results);
    if (!ir_rule_on_node(&ruling, node, inferred))
        return ir_bug(cx, node->origin, "a %s breaks its rule: %s", name, ruling.fault);
    for (int i = 0; i < node->n_results; i++)
        if (!ir_type_equal(&inferred[i].type, &node->results[i].type))
            return ir_bug(cx, node->origin, "a %s gives %s, but is typed %s", name,
                          ir_type_text(cx, &inferred[i].type),
                          ir_type_text(cx, &node->results[i].type));
    return true;
}

static bool verify_node(verifier *v, const ir_node *node)
{
    const ir_graph *g = v->g;
    if ((unsigned)node->op >= IR_OP_COUNT || !node->origin)
        return ir_bug(g->cx, node->origin, "a node lacks its op or its origin");
    const char *name = ir_ops[node->op].name;
    for (int i = 0; i < node->n_operands; i++)
        if (!is_defined(v, node->operands[i]))
            return ir_bug(g->cx, node->origin, "operand %d of a %s is not defined before it", i,
                          name);
    for (int i = 0; i < ir_body_count(node); i++) {
        const ir_graph *body = node->attrs.bodies[i];
        if (!body || body->cx != g->cx || body->nesting >= g->nesting)
            return ir_bug(g->cx, node->origin, "a body of a %s is missing or misplaced", name);
        if (!ir_verify(body))
            return false;
    }
    for (int i = 0; i < node->n_results; i++) {
        ir_value x = &node->results[i];
        if (x->node != node || x->id < 0 || x->id >= g->n_values || v->defined[x->id])
            return ir_bug(g->cx, node->origin, "result %d of a %s has a wrong id or node", i, name);
        v->defined[x->id] = x;
    }
    if (node->op == IR_PARAM &&
        (v->n_params == g->inputs.count || g->inputs.at[v->n_params].value != node->results))
        return ir_bug(g->cx, node->origin, "a parameter is not the next input");
    v->n_params += node->op == IR_PARAM;
    return verify_types(g->cx, node);
}

bool ir_verify(const ir_graph *g)
{
    verifier v = {g, NEW_ARRAY(&g->cx->arena, ir_value, g->n_values), 0};
    for (int i = 0; i < g->nodes.count; i++)
        if (!verify_node(&v, g->nodes.at[i]))
            return false;
    if (v.n_params != g->inputs.count)
        return ir_bug(g->cx, NULL, "input %d is not a parameter", v.n_params);
    for (int i = 0; i < g->outputs.count; i++)
        if (!is_defined(&v, g->outputs.at[i].value))
            return ir_bug(g->cx, NULL, "output %d is not defined", i);
    for (int i = 0; i < g->guards.count; i++) {
        const ir_guard *guard = &g->guards.at[i];
        if (!guard->origin || !guard->message || guard->nonnegative->slots)
            return ir_bug(g->cx, guard->origin, "guard %d is not a located fact about symbols", i);
    }
    return true;
}
