/* Whole graphs inside a builder: rewriting one, inlining one, and making one the body of a node. */
#include "ir/emit.h"

typedef struct pass {
    ir_rewriter rewriter; /* either may be NULL */
    ir_control_rewriter control;
    void *user;
} pass;

static void emit_control(ir_builder *b, const ir_node *draft, ir_value *results)
{
    bool whole = true;
    for (int i = 0; i < ir_body_count(draft); i++)
        whole &= draft->attrs.bodies[i] != NULL;
    for (int i = 0; i < draft->n_operands; i++)
        whole &= !ir_is_poison(draft->operands[i]);
    const struct ir_result *made = whole ? ir_emit_control(b, draft) : NULL;
    for (int i = 0; i < draft->n_results; i++)
        results[i] = made ? &made[i] : &b->poison;
}

void ir_copy_node(ir_builder *b, const ir_node *node, const ir_value *operands, ir_value *results)
{
    const ir_graph *const *bodies = node->attrs.bodies;
    ir_node draft = {node->op, node->n_operands, node->n_results, operands, .attrs = node->attrs};
    if (node->op == IR_IF)
        ir_if(b, operands[0], bodies[0], bodies[1], operands + 1, node->n_results, results);
    else if (node->op == IR_WHILE)
        ir_while(b, operands[0], bodies[0], operands + 1, node->n_results, results);
    else if (ir_ops[node->op].class == IR_CLASS_CONTROL)
        emit_control(b, &draft, results);
    else
        *results =
            ir_emit(b, node->op, node->n_operands, operands, &node->attrs, &node->results->type);
}

static void replay_control(ir_builder *b, const ir_node *node, const ir_value *operands, pass p,
                           ir_value *results)
{
    if (p.control && p.control(b, node, operands, results, p.user))
        return;
    ir_node rewritten = *node;
    for (int i = 0; i < ir_body_count(node) && p.rewriter; i++)
        rewritten.attrs.bodies[i] = ir_rewrite(node->attrs.bodies[i], p.rewriter, p.user);
    ir_copy_node(b, &rewritten, operands, results);
}

static ir_value replay_node(ir_builder *b, const ir_node *node, const ir_value *operands, pass p)
{
    const ir_type *type = &node->results->type;
    ir_value x = p.rewriter ? p.rewriter(b, node, operands, p.user) : NULL;
    if (!x)
        return ir_emit(b, node->op, node->n_operands, operands, &node->attrs, type);
    if (ir_is_poison(x) || ir_type_equal(&x->type, type))
        return x;
    ir_bug(b->cx, node->origin, "a pass replaced a %s of type %s by %s", ir_ops[node->op].name,
           ir_type_text(b->cx, type), ir_type_text(b->cx, &x->type));
    return &b->poison;
}

static void rebuild_node(ir_builder *b, const ir_node *node, ir_value *rebuilt, pass p)
{
    ir_value *wanted = &rebuilt[node->results->id];
    if (node->n_results == 1 && *wanted)
        return;
    ir_value *operands = NEW_ARRAY(&b->cx->arena, ir_value, node->n_operands + node->n_results);
    ir_value *results = operands + node->n_operands;
    for (int i = 0; i < node->n_operands; i++)
        operands[i] = rebuilt[node->operands[i]->id];
    ir_set_origin(b, node->origin);
    if (ir_ops[node->op].class == IR_CLASS_CONTROL)
        replay_control(b, node, operands, p, results);
    else
        *results = replay_node(b, node, operands, p);
    for (int i = 0; i < node->n_results; i++)
        wanted[i] = wanted[i] ? wanted[i] : results[i];
}

/* Builds g's guards again in b, and the values that `rebuilt` lacks; gives its outputs. Inputs that
 * it lacks become b's. */
static ir_value *replay(ir_builder *b, const ir_graph *g, ir_value *rebuilt, pass p)
{
    arena *a = &b->cx->arena;
    const ir_origin *outer = b->origin;
    rebuilt = rebuilt ? rebuilt : NEW_ARRAY(a, ir_value, g->n_values);
    for (int i = 0; i < g->guards.count; i++)
        ir_add_guard(b, g->guards.at[i]);
    for (int i = 0; i < g->inputs.count; i++) {
        ir_value x = g->inputs.at[i].value;
        ir_set_origin(b, x->node->origin);
        if (!rebuilt[x->id])
            rebuilt[x->id] = ir_input(b, g->inputs.at[i].name, &x->type);
    }
    for (int i = 0; i < g->nodes.count; i++) {
        const ir_node *node = g->nodes.at[i];
        rebuild_node(b, node, rebuilt, p);
        for (int j = 0; j < node->n_results; j++)
            ir_set_name(b, rebuilt[node->results[j].id], node->results[j].name);
    }
    ir_set_origin(b, outer);
    ir_value *outputs = NEW_ARRAY(a, ir_value, g->outputs.count);
    for (int i = 0; i < g->outputs.count; i++)
        outputs[i] = rebuilt[g->outputs.at[i].value->id];
    return outputs;
}

const ir_value *ir_replay(ir_builder *b, const ir_graph *g, ir_value *values)
{
    return replay(b, g, values, (pass){0});
}

const ir_value *ir_inline(ir_builder *b, const ir_graph *g, const ir_value *arguments)
{
    ir_value *values = NEW_ARRAY(&b->cx->arena, ir_value, g->n_values);
    for (int i = 0; i < g->inputs.count; i++)
        values[g->inputs.at[i].value->id] = arguments[i];
    return ir_replay(b, g, values);
}

static const ir_graph *rewrite(const ir_graph *g, pass p)
{
    ir_builder *b = ir_builder_create(g->cx);
    ir_value *outputs = replay(b, g, NULL, p);
    for (int i = 0; i < g->outputs.count; i++)
        ir_output(b, g->outputs.at[i].name, outputs[i]);
    for (int i = 0; i < g->states.count; i++)
        ir_add_state(b, g->states.at[i].initial);
    return ir_finish(b);
}

const ir_graph *ir_rewrite(const ir_graph *g, ir_rewriter rewriter, void *user)
{
    return rewrite(g, (pass){.rewriter = rewriter, .user = user});
}

const ir_graph *ir_rewrite_control(const ir_graph *g, ir_control_rewriter rewriter, void *user)
{
    return rewrite(g, (pass){.control = rewriter, .user = user});
}

const ir_graph *ir_graph_so_far(const ir_builder *b)
{
    return &b->graph;
}

void ir_set_extends(ir_builder *b, const ir_graph *shorter)
{
    b->graph.extends = shorter;
}

ir_value ir_failure(ir_builder *b)
{
    return &b->poison;
}

/* The body, with its last `count` outputs conformed to the shapes of `models`. */
static const ir_graph *conform_body(ir_builder *outer, const ir_graph *body, int count,
                                    const ir_port *models)
{
    int first = body->outputs.count - count;
    bool fits = true;
    for (int i = 0; first >= 0 && i < count; i++)
        fits &= ir_type_equal(&body->outputs.at[first + i].value->type, &models[i].value->type);
    if (fits)
        return body;
    ir_builder *b = ir_builder_create(body->cx);
    ir_set_origin(b, outer->origin);
    ir_value *outputs = replay(b, body, NULL, (pass){0});
    for (int i = 0; i < count; i++)
        outputs[first + i] = ir_conform(b, outputs[first + i], &models[i].value->type.shape);
    for (int i = 0; i < body->outputs.count; i++)
        ir_output(b, body->outputs.at[i].name, outputs[i]);
    return ir_finish(b);
}

/* The condition, then the arguments as the body takes them; NULL if one is poison. */
static const ir_value *control_operands(ir_builder *b, ir_value condition, const ir_graph *body,
                                        const ir_value *arguments)
{
    ir_value *operands = NEW_ARRAY(&b->cx->arena, ir_value, 1 + body->inputs.count);
    bool single = ir_shape_is_unit(&condition->type.shape);
    operands[0] = single ? ir_reshape(b, condition, &(ir_shape){0}) : condition;
    for (int i = 0; i < body->inputs.count; i++)
        operands[i + 1] = ir_conform(b, arguments[i], &body->inputs.at[i].value->type.shape);
    for (int i = 0; i <= body->inputs.count; i++)
        if (ir_is_poison(operands[i]))
            return NULL;
    return operands;
}

/* 1 or 0, or -1 where the condition is not a known bool. */
static int truth_of(ir_builder *b, ir_value condition)
{
    const ir_tensor *t = ir_type_equal(&condition->type, &(ir_type){.dtype = IR_BOOL})
                             ? ir_known_tensor(b, condition)
                             : NULL;
    return t ? ir_tensor_get(t, 0) != 0 : -1;
}

static bool accepts(const ir_graph *body, int n_arguments, const ir_value *arguments)
{
    bool fits = body->inputs.count == n_arguments;
    for (int i = 0; fits && i < n_arguments; i++)
        fits = ir_type_equal(&body->inputs.at[i].value->type, &arguments[i]->type);
    return fits;
}

static void fill(ir_value *results, int count, ir_value x)
{
    for (int i = 0; i < count; i++)
        results[i] = x;
}

void ir_if(ir_builder *b, ir_value condition, const ir_graph *then_body, const ir_graph *else_body,
           const ir_value *arguments, int n_results, ir_value *results)
{
    const ir_value *operands =
        then_body && else_body ? control_operands(b, condition, then_body, arguments) : NULL;
    if (!operands) {
        fill(results, n_results, &b->poison);
        return;
    }
    int n_arguments = then_body->inputs.count, truth = truth_of(b, operands[0]);
    const ir_graph *taken = truth ? then_body : else_body;
    if (truth >= 0 && accepts(taken, n_arguments, operands + 1) &&
        taken->outputs.count == n_results) {
        const ir_value *outputs = ir_inline(b, taken, operands + 1);
        for (int i = 0; i < n_results; i++)
            results[i] = outputs[i];
        return;
    }
    else_body = conform_body(b, else_body, then_body->outputs.count, then_body->outputs.at);
    ir_attrs attrs = {.bodies = {then_body, else_body}};
    emit_control(b, &(ir_node){IR_IF, 1 + n_arguments, n_results, operands, .attrs = attrs},
                 results);
}

void ir_while(ir_builder *b, ir_value go, const ir_graph *body, const ir_value *operands,
              int n_results, ir_value *results)
{
    const ir_value *all = body ? control_operands(b, go, body, operands) : NULL;
    if (!all) {
        fill(results, n_results, &b->poison);
        return;
    }
    int count = body->inputs.count;
    if (n_results <= count && truth_of(b, all[0]) == 0) {
        for (int i = 0; i < n_results; i++)
            results[i] = all[i + 1];
        return;
    }
    bool typed = n_results <= count && accepts(body, count, all + 1);
    ir_node draft = {IR_WHILE, 1 + count, n_results, .operands = all};
    draft.attrs.bodies[0] = conform_body(b, body, MIN(n_results, count), body->inputs.at);
    if (typed && draft.attrs.bodies[0])
        ir_hoist_rearrangements(b, &draft);
    emit_control(b, &draft, results);
}
