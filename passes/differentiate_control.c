/* Branches in either mode, and loops in forward mode: the same control flow, round bodies that
 * have been differentiated. A derivative of a branch computes what it needs of it again. */
#include "passes/differentiate_internal.h"

#include <string.h>

typedef LIST(ir_value) value_list;

/* Those of `values` whose entry in `keys` is not NULL. */
static diff_values those_with(const ir_builder *b, int count, const ir_value *values,
                              const ir_value *keys)
{
    value_list list = {0};
    for (int i = 0; i < count; i++)
        if (keys[i])
            PUSH(&ir_builder_context(b)->arena, list, values[i]);
    return (diff_values){list.count, list.at};
}

/* Parameters for the values that are not NULL, in their places. */
static ir_value *sparse_parameters(closure *c, int count, const ir_value *arguments)
{
    ir_value *parameters = diff_new_values(c->b, count);
    for (int i = 0; i < count; i++)
        parameters[i] = arguments[i] ? closure_parameter(c, arguments[i]) : NULL;
    return parameters;
}

static void body_jvp(ir_builder *b, int n_inputs, const ir_value *inputs, const ir_value *tangents,
                     diff_values outputs, ir_value *found)
{
    diff_jvp(b, those_with(b, n_inputs, inputs, tangents),
             those_with(b, n_inputs, tangents, tangents).at, outputs, found);
}

/* Branches. */

typedef struct side {
    closure body;
    const ir_value *inputs, *outputs, *given;
    ir_value *found;
} side;

static side open_side(ir_builder *b, const ir_node *node, int which, diff_values given, int n_found)
{
    side s = {.body = closure_open(b), .found = diff_new_values(b, n_found)};
    s.inputs = closure_parameters(&s.body, node->n_operands - 1, node->operands + 1);
    s.given = sparse_parameters(&s.body, given.count, given.at);
    s.outputs = ir_inline(s.body.b, node->attrs.bodies[which], s.inputs);
    return s;
}

/* What neither side found stays NULL. */
static void join_sides(ir_builder *b, const ir_node *node, side sides[2], int count,
                       ir_value *found)
{
    ir_value *either = diff_new_values(b, count), *results = diff_new_values(b, count);
    for (int i = 0; i < count; i++)
        either[i] = sides[0].found[i] ? sides[0].found[i] : sides[1].found[i];
    int n_results = those_with(b, count, either, either).count;
    if (n_results == 0)
        return;
    const ir_graph *bodies[2];
    for (side *s = sides; s < sides + 2; s++) {
        for (int i = 0; i < count; i++)
            s->found[i] =
                either[i] ? diff_or_zeros(s->body.b, s->found[i], &either[i]->type) : NULL;
        bodies[s - sides] =
            closure_close(&s->body, n_results, those_with(b, count, s->found, either).at);
    }
    ir_if(b, node->operands[0], bodies[0], bodies[1], sides->body.arguments.at, n_results, results);
    for (int i = 0; i < count; i++)
        found[i] = either[i] ? *results++ : NULL;
}

void diff_if_forward(ir_builder *b, const ir_node *node, const ir_value *tangents, ir_value *found)
{
    int n_inputs = node->n_operands - 1;
    side sides[2];
    for (side *s = sides; s < sides + 2; s++) {
        *s = open_side(b, node, s > sides, (diff_values){n_inputs, tangents + 1}, node->n_results);
        body_jvp(s->body.b, n_inputs, s->inputs, s->given,
                 (diff_values){node->n_results, s->outputs}, s->found);
    }
    join_sides(b, node, sides, node->n_results, found);
}

void diff_if_backward(ir_builder *b, const ir_node *node, const ir_value *cotangents,
                      const bool *wanted, ir_value *found)
{
    int n_inputs = node->n_operands - 1, n_results = node->n_results;
    side sides[2];
    for (side *s = sides; s < sides + 2; s++) {
        *s = open_side(b, node, s > sides, (diff_values){n_results, cotangents}, n_inputs);
        ir_value *xs = diff_new_values(b, n_inputs), *terms = diff_new_values(b, n_inputs);
        for (int i = 0; i < n_inputs; i++)
            xs[i] = wanted[1 + i] ? s->inputs[i] : NULL;
        diff_vjp(s->body.b, those_with(b, n_results, s->outputs, s->given),
                 those_with(b, n_results, s->given, s->given).at, those_with(b, n_inputs, xs, xs),
                 terms);
        for (int i = 0; i < n_inputs; i++)
            s->found[i] = xs[i] ? *terms++ : NULL;
    }
    join_sides(b, node, sides, n_inputs, found + 1);
}

/* Loops. */

void diff_mark_carried(const ir_node *loop, bool *inputs)
{
    const ir_graph *g = loop->attrs.bodies[0];
    bool *marks = NEW_ARRAY(&g->cx->arena, bool, g->n_values);
    for (bool grew = true; grew;) {
        for (int i = 0; i < g->inputs.count; i++)
            marks[g->inputs.at[i].value->id] = inputs[i];
        diff_mark_dependents(g, marks);
        grew = false;
        for (int i = 0; i < loop->n_results; i++) {
            grew |= !inputs[i] && marks[g->outputs.at[1 + i].value->id];
            inputs[i] |= marks[g->outputs.at[1 + i].value->id];
        }
    }
}

/* The loop again, carrying the tangents too. It needs no trip count. */
void diff_while_forward(ir_builder *b, const ir_node *node, const ir_value *tangents,
                        ir_value *found)
{
    int n_inputs = node->n_operands - 1, n = node->n_results;
    bool *moves = NEW_ARRAY(&ir_builder_context(b)->arena, bool, n_inputs);
    ir_value *starts = diff_new_values(b, n);
    for (int i = 0; i < n_inputs; i++)
        moves[i] = tangents[1 + i] != NULL;
    diff_mark_carried(node, moves);
    for (int i = 0; i < n; i++)
        starts[i] = moves[i] ? diff_or_zeros(b, tangents[1 + i], &node->results[i].type) : NULL;

    closure body = closure_open(b);
    ir_value *inputs = diff_new_values(b, n_inputs), *given = diff_new_values(b, n_inputs);
    size_t size = sizeof(ir_value);
    memcpy(inputs, closure_parameters(&body, n, node->operands + 1), size * (size_t)n);
    memcpy(given, sparse_parameters(&body, n, starts), size * (size_t)n);
    for (int i = n; i < n_inputs; i++) {
        inputs[i] = closure_parameter(&body, node->operands[1 + i]);
        given[i] = moves[i] ? closure_parameter(&body, tangents[1 + i]) : NULL;
    }
    ir_value *next = diff_new_values(b, 1 + 2 * n), *moved = diff_new_values(b, n);
    memcpy(next, ir_inline(body.b, node->attrs.bodies[0], inputs), size * (size_t)(1 + n));
    body_jvp(body.b, n_inputs, inputs, given, (diff_values){n, next + 1}, moved);
    int count = n;
    for (int i = 0; i < n; i++)
        if (moves[i])
            next[1 + count++] = diff_or_zeros(body.b, moved[i], &node->results[i].type);

    ir_value *results = diff_new_values(b, count);
    const ir_graph *graph = closure_close(&body, 1 + count, next);
    ir_while(b, node->operands[0], graph, body.arguments.at, count, results);
    for (int i = 0, k = n; i < n; i++)
        found[i] = moves[i] ? results[k++] : NULL;
}
