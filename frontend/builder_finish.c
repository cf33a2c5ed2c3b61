/* Names the builder's values, and writes them out as a model. */
#include "frontend/builder.h"

#include <string.h>

/* A variable that is never assigned keeps its value. */
static void keep_variables(tg_builder *b)
{
    for (int i = 0; i < b->main->values.count; i++) {
        tg_value x = b->main->values.at[i];
        if (x->is_variable && !x->assigned)
            builder_assign(b, x, x);
    }
}

/* Gives each output's name to its value, or to a copy where that has another. */
static void name_outputs(tg_builder *b)
{
    for (int i = 0; i < b->main->outputs.count; i++) {
        output *o = &b->main->outputs.at[i];
        if (!o->name)
            continue;
        if (o->value->name && strcmp(o->value->name, o->name) != 0)
            o->value = builder_add_operation(b, "Identity", 1, &o->value);
        builder_own(b, o->value)->name = o->name;
    }
}

static void use(tg_value x)
{
    if (x)
        ((value *)x)->unused = false;
}

static void use_operands(tg_builder *b, value *x)
{
    (void)b;
    for (int i = 0; x->operation && i < x->operation->operands.count; i++)
        use(x->operation->operands.at[i]);
}

static void claim_given_name(tg_builder *b, value *x)
{
    if (x->name)
        require(b, map_name_add(b->arena, &b->names, x->name),
                "two values are named '%s'; rename one of them", x->name);
}

static void take_hint(tg_builder *b, value *x)
{
    if (!x->name && x->hint && map_name_add(b->arena, &b->names, x->hint))
        x->name = x->hint;
}

static void make_up_name(tg_builder *b, value *x)
{
    const char *kind = x->operation ? x->operation->op : x->tensor ? "constant" : "parameter";
    const char *stem = x->hint ? x->hint : kind;
    while (!x->name) {
        const char *name = arena_printf(b->arena, "%s_%d", stem, ++b->n_generated);
        x->name = map_name_add(b->arena, &b->names, name) ? name : NULL;
    }
}

static model_node node_of(tg_builder *b, const operation *o)
{
    model_node node = {.op = o->op, .domain = o->domain, .attrs = o->attrs};
    for (int i = 0; i < o->operands.count; i++)
        PUSH(b->arena, node.inputs, o->operands.at[i] ? o->operands.at[i]->name : "");
    for (int i = 0; i < o->results.count; i++)
        PUSH(b->arena, node.outputs, o->results.at[i] ? o->results.at[i]->name : "");
    return node;
}

static void write_value(tg_builder *b, value *x)
{
    model_graph *g = &((body *)x->body)->graph;
    if (x->port) {
        PUSH(b->arena, g->inputs, *x->port);
        g->inputs.at[g->inputs.count - 1].name = x->name;
    } else if (x->tensor) {
        PUSH(b->arena, g->constants, (model_constant){.name = x->name, .tensor = *x->tensor});
    } else if (x == x->operation->results.at[0]) {
        PUSH(b->arena, g->nodes, node_of(b, x->operation));
    }
}

static void for_each_value(tg_builder *b, void (*visit)(tg_builder *, value *))
{
    for (int i = 0; i < b->bodies.count; i++)
        for (int k = 0; k < b->bodies.at[i]->values.count; k++)
            if (!b->bodies.at[i]->values.at[k]->unused)
                visit(b, b->bodies.at[i]->values.at[k]);
}

static void find_used_numbers(tg_builder *b)
{
    for_each_value(b, use_operands);
    for (int i = 0; i < b->bodies.count; i++)
        for (int k = 0; k < b->bodies.at[i]->outputs.count; k++)
            use(b->bodies.at[i]->outputs.at[k].value);
    for (int i = 0; i < b->states.count; i++)
        use(b->states.at[i].initial);
}

static void write_model(tg_builder *b)
{
    require(b, b->current == b->main, "a body has not ended; call tg_body_end");
    keep_variables(b);
    name_outputs(b);
    find_used_numbers(b);
    for_each_value(b, claim_given_name);
    for_each_value(b, take_hint);
    for_each_value(b, make_up_name);
    for_each_value(b, write_value);
    for (int i = 0; i < b->bodies.count; i++) {
        body *each = b->bodies.at[i];
        for (int k = 0; k < each->outputs.count; k++)
            PUSH(b->arena, each->graph.outputs,
                 (model_port){.name = each->outputs.at[k].value->name});
    }
    model *m = &b->model->model;
    m->opset = MODEL_DEFAULT_OPSET;
    m->graph = b->main->graph;
    for (const state *s = b->states.at; s < b->states.at + b->states.count; s++)
        PUSH(b->arena, m->states,
             (model_state){m->graph.outputs.at[s->output].name, s->input->name,
                           .initial = s->initial ? s->initial->name : NULL});
}

tg_status tg_builder_finish(tg_builder *b, tg_model **result)
{
    if (result)
        *result = NULL;
    ENTER(b, b ? b->status : TG_ERROR_MEMORY);
    require(b, result, "tg_builder_finish has nowhere to put the model");
    write_model(b);
    const char *fault = model_first_fault(b->arena, &b->model->model);
    require(b, !fault, "%s", fault);
    b->arena->escape = NULL;
    *result = b->model;
    b->model = NULL;
    return TG_OK;
}
