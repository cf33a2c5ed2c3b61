/* Expands nodes in order. A node that fails defines nothing, so what depends on it is passed over
 * in silence, and each problem is reported once. */
#include "frontend/expand.h"

#include "frontend/ops/derivatives.h"
#include "frontend/ops/extension.h"

#include <inttypes.h>

void expand_define(expand_site *site, const char *name, ir_value x)
{
    arena *a = &site->expander->cx->arena;
    map_name_put(a, &site->values, name, arena_copy(a, &x, sizeof(ir_value)));
}

bool expand_find(const expand_site *site, const char *name, ir_value *x)
{
    for (; site; site = site->outer) {
        const ir_value *found = map_name_get(&site->values, name);
        if (found) {
            *x = *found;
            return true;
        }
    }
    return false;
}

/* The node's attributes, with references to a caller's replaced, or dropped where it gave none. */
static model_attrs actual_attrs(const expand_site *site, const model_node *node)
{
    if (!site->function)
        return node->attrs;
    model_attrs attrs = {0};
    for (int i = 0; i < node->attrs.count; i++) {
        const model_attr *formal = &node->attrs.at[i], *actual = formal;
        if (formal->kind == ATTR_REFERENCE) {
            actual = model_find_attr(site->caller_attrs, formal->reference);
            if (!actual)
                actual = model_find_attr(&site->function->defaults, formal->reference);
        }
        if (actual) {
            PUSH(&site->expander->cx->arena, attrs, *actual);
            attrs.at[attrs.count - 1].name = formal->name;
        }
    }
    return attrs;
}

static bool find_all(const expand_site *site, const model_names *names, ir_value *values)
{
    for (int i = 0; i < names->count; i++)
        if (*names->at[i] && !expand_find(site, names->at[i], &values[i]))
            return false;
    return true;
}

static bool call_function(op_call *c)
{
    const resolved_function *f = c->node->function;
    const model_graph *body = &f->source->body;
    if (c->n_in > body->inputs.count || c->n_out > body->outputs.count)
        return ir_fail(c->cx, &c->node->origin,
                       "the function takes %d operands and gives %d results, not %d and %d",
                       body->inputs.count, body->outputs.count, c->n_in, c->n_out);
    if (!op_check_arguments(c, body))
        return false;
    expand_site inner = {
        .expander = c->site->expander,
        .b = c->b,
        .opset = f->source->opset ? f->source->opset : c->site->expander->model->opset,
        .function = f->source,
        .caller_attrs = &c->attrs,
    };
    for (int i = 0; i < body->inputs.count; i++)
        expand_define(&inner, body->inputs.at[i].name, i < c->n_in ? c->in[i] : NULL);
    c->out = NEW_ARRAY(&c->cx->arena, ir_value, body->outputs.count);
    return expand_graph(&inner, f->body, c->out);
}

static void expand_node(expand_site *site, const resolved_node *node)
{
    ir_context *cx = site->expander->cx;
    const model_node *source = node->source;
    op_call c = {
        .b = site->b,
        .cx = cx,
        .opset = site->opset,
        .n_in = source->inputs.count,
        .n_out = source->outputs.count,
        .in = NEW_ARRAY(&cx->arena, ir_value, source->inputs.count),
        .attrs = actual_attrs(site, source),
        .node = node,
        .site = site,
    };
    ir_set_origin(c.b, site->expander->latest = &node->origin);
    if (node->signature ? !op_check_signature(&c) : !node->function)
        return;
    ir_value *captured = NEW_ARRAY(&cx->arena, ir_value, node->captures.count);
    if (!find_all(site, &source->inputs, c.in) || !find_all(site, &node->captures, captured))
        return;
    if (node->signature ? !op_expand(&c) : !call_function(&c))
        return;
    for (int i = 0; i < c.n_out; i++) {
        if (*source->outputs.at[i]) {
            ir_set_name(c.b, c.out[i], source->outputs.at[i]);
            expand_define(site, source->outputs.at[i], c.out[i]);
        }
    }
}

static void define_constant(expand_site *site, const model_constant *constant)
{
    const expander *e = site->expander;
    ir_set_origin(site->b, resolve_origin(e->cx, e->model, &constant->origin));
    ir_value x = any_constant(site->b, &constant->tensor);
    if (!ir_is_poison(x)) {
        ir_set_name(site->b, x, constant->name);
        expand_define(site, constant->name, x);
    }
}

static bool may_go_on(expander *e, const ir_origin *origin)
{
    ir_spend(e->cx, 0);
    if (e->cx->symbols.count <= IR_MAX_SYMBOLS)
        return model_may_report(e->cx, e->model->file);
    return e->cx->errors.count == 0 &&
           ir_fail(e->cx, origin,
                   "the model has more than %d symbolic dimensions; give equal ones one name, or "
                   "fix some with --dim",
                   IR_MAX_SYMBOLS);
}

bool expand_graph(expand_site *site, const resolved_graph *graph, ir_value *outputs)
{
    expander *e = site->expander;
    const model_graph *g = graph->source;
    const ir_origin *origin = ir_get_origin(site->b);
    e->cx->costs.steps += 1 + graph->steps;
    if (!may_go_on(e, origin))
        return false;
    if (e->depth > MODEL_MAX_NESTING)
        return ir_fail(e->cx, origin,
                       "graphs and functions nest more than %d deep; flatten the model",
                       MODEL_MAX_NESTING);
    for (int i = 0; i < g->constants.count; i++) {
        const char *name = g->constants.at[i].name;
        if (!map_name_get(&site->values, name))
            define_constant(site, &g->constants.at[i]);
    }
    map variables = op_begin_variables(site, graph);
    e->depth++;
    for (int i = 0; i < graph->order.count; i++) {
        if (e->depth == 1)
            ir_progress(e->cx, "expanding operators", i, graph->order.count);
        expand_node(site, graph->order.at[i]);
        op_note_variables(site, &variables, &graph->order.at[i]->source->outputs);
        if (!may_go_on(e, &graph->order.at[i]->origin))
            break;
    }
    e->depth--;
    ir_set_origin(site->b, origin);

    for (int i = 0; i < g->outputs.count; i++) {
        if (!expand_find(site, g->outputs.at[i].name, &outputs[i]))
            return false;
        if (!outputs[i])
            return ir_fail(e->cx, origin, "the result '%s' is an operand that was skipped; give it",
                           g->outputs.at[i].name);
    }
    return true;
}

static bool overruns(expand_site *site, const resolved_graph *graph, ir_value *outputs, bool *ok)
{
    if (setjmp(*site->expander->cx->costs.overrun))
        return true;
    *ok = expand_graph(site, graph, outputs);
    return false;
}

bool expand_main(expand_site *site, const resolved_graph *graph, int64_t steps, ir_value *outputs)
{
    ir_context *cx = site->expander->cx;
    jmp_buf overrun;
    cx->costs.overrun = &overrun;
    cx->costs.last_step = cx->costs.steps + steps;
    cx->costs.last_byte = cx->arena.allocated + (size_t)steps * IR_BYTES_PER_STEP;
    bool ok = false;
    if (overruns(site, graph, outputs, &ok))
        ir_fail(cx, site->expander->latest,
                "the model expands past the limit for its size, of %" PRId64 " steps or %" PRId64
                " MiB; write repeated calls as a Loop, and carry tensors in it, not sequences",
                steps, steps * IR_BYTES_PER_STEP >> 20);
    cx->costs.overrun = NULL;
    return ok;
}
