/* Closes bodies over the values that they use, and expands graphs inside them. */
#include "frontend/ops/body.h"

#include "frontend/ops/sequence.h"
#include "passes/view.h"

op_call op_open_body(const op_call *c)
{
    op_call body = *c;
    body.b = ir_builder_create(c->cx);
    body.imports = NEW(&c->cx->arena, op_imports);
    ir_set_origin(body.b, &c->node->origin);
    return body;
}

const ir_graph *op_close_body(op_call *body, int count, const ir_value *results)
{
    part_list parts = split_parts(body->b, count, results);
    for (int i = 0; i < parts.count; i++)
        ir_output(body->b, arena_printf(&body->cx->arena, "result%d", i), parts.at[i]);
    const ir_graph *graph = ir_finish(body->b);
    if (!graph)
        op_abandon(body);
    return graph;
}

/* f of each part in turn. */
static ir_value each_part(op_call *body, ir_value (*f)(op_call *, ir_value), ir_value z)
{
    ir_value real = f(body, real_part(z));
    return op_complex(body, real, f(body, imaginary_part(body->b, z)));
}

ir_value op_parameter(op_call *body, ir_value argument)
{
    if (is_complex(argument))
        return each_part(body, op_parameter, argument);
    arena *a = &body->cx->arena;
    const char *name = arena_printf(a, "argument%d", body->imports->arguments.count);
    PUSH(a, body->imports->arguments, argument);
    return op_checked(body, ir_input(body->b, name, &argument->type));
}

/* What is known outside is made again inside, where it can decide shapes and be packed. */
static ir_value bring_in(op_call *body, ir_value x)
{
    const ir_tensor *known = is_stored_constant(x) ? ir_known_tensor(body->site->b, x) : NULL;
    if (known) {
        ir_value copy = ir_constant(body->b, known);
        if (x->name)
            ir_set_name(body->b, copy, x->name);
        return copy;
    }
    dim count = element_count(body, x);
    bool small = !ir_is_float(dtype(x)) && dim_is_const(count) && count->constant <= IR_MAX_DIMS;
    const dim *dims = small ? ir_known_dims(body->site->b, x) : NULL;
    if (dims)
        return ir_dims(body->b, &x->type, dims);
    ir_value inside = op_parameter(body, x);
    map_address_put(&body->cx->arena, &body->site->expander->imports, inside, x);
    return inside;
}

ir_value op_import(op_call *body, ir_value x)
{
    if (!x || !body->imports)
        return x;
    if (is_complex(x))
        return each_part(body, op_import, x);
    const op_sequence *outside = op_as_sequence(x);
    if (outside) {
        op_sequence *inside = op_new_sequence(body, outside->count);
        inside->absent = outside->absent;
        for (int i = 0; i < inside->count; i++)
            inside->items[i] = op_import(body, outside->items[i]);
        return &inside->handle;
    }
    void **slot = map_address_slot(&body->cx->arena, &body->imports->inside, x);
    if (!*slot)
        *slot = (void *)op_checked(body, bring_in(body, x));
    return *slot;
}

/* An empty sequence is never read, but the step must still have its types. */
ir_value op_import_entry(op_call *body, ir_value sequence, ir_value trip)
{
    sequence = op_import(body, sequence);
    if (dim_is(extent(sequence, 0), 0))
        sequence =
            op_pad_axis(body, sequence, like(body, sequence, 0), 0, fixed(body, 0), fixed(body, 1));
    return op_take(body, sequence, 0, trip);
}

const resolved_graph *op_graph(op_call *c, const char *name, int n_inputs, int n_outputs)
{
    const model_attrs *attrs = &c->node->source->attrs;
    const resolved_graph *graph = c->node->bodies[model_find_attr(attrs, name) - attrs->at];
    op_require(c, graph, "attribute '%s' must be a graph, written in place", name);
    const model_graph *g = graph->source;
    op_require(c, g->inputs.count == n_inputs && g->outputs.count >= n_outputs,
               "graph '%s' has %d inputs and %d outputs, but the node needs %d and %d", name,
               g->inputs.count, g->outputs.count, n_inputs, n_outputs);
    return graph;
}

op_call op_enter(op_call *body)
{
    expand_site *around = arena_copy(&body->cx->arena, body->site, sizeof *around);
    around->b = body->b;
    around->outer = NULL;
    around->values = (map){0};
    const model_names *captures = &body->node->captures;
    for (int i = 0; i < captures->count; i++) {
        ir_value x = NULL;
        expand_find(body->site, captures->at[i], &x);
        expand_define(around, captures->at[i], op_import(body, x));
    }
    op_call entered = *body;
    entered.site = around;
    entered.imports = NULL;
    return entered;
}

void op_inline_any(op_call *body, const resolved_graph *graph, const ir_value *inputs,
                   ir_value *outputs)
{
    const expand_site *around = op_enter(body).site;
    expand_site inside = *around;
    inside.outer = around;
    inside.values = (map){0};
    for (int i = 0; i < graph->source->inputs.count; i++)
        expand_define(&inside, graph->source->inputs.at[i].name, inputs[i]);
    if (!expand_graph(&inside, graph, outputs))
        op_abandon(body);
}

void op_require_tensor(op_call *c, const resolved_graph *graph, const ir_value *outputs, int i)
{
    op_require(c, !op_as_sequence(outputs[i]),
               "the body's output '%s' is a sequence or an optional value, but must be a tensor",
               graph->source->outputs.at[i].name);
}

void op_inline(op_call *body, const resolved_graph *graph, const ir_value *inputs,
               ir_value *outputs)
{
    op_inline_any(body, graph, inputs, outputs);
    for (int i = 0; i < graph->source->outputs.count; i++)
        op_require_tensor(body, graph, outputs, i);
}

int op_known_truth(op_call *c, ir_value x)
{
    const ir_tensor *known = ir_known_tensor(c->b, x);
    return known ? ir_tensor_get(known, 0) != 0 : -1;
}
