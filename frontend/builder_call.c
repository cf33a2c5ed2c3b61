/* tg_call. A called model becomes a function of the new one, from (arguments.., states..,
 * constants..) to (results.., next states..). Its constants move to the main graph, where every
 * call shares them, a saved model has them in its weights file, and --wrt can name them. */
#include "frontend/builder.h"

#include "frontend/digest.h"
#include "frontend/model_copy.h"
#include "frontend/state.h"

#include <string.h>

typedef struct callee {
    model_function function;
    int n_arguments, n_results;
    LIST(tg_value) initials; /* one for each state; NULL for zeros */
    LIST(tg_value) constants;
} callee;

int builder_callee_results(const callee *f)
{
    return f->n_results;
}

/* Fills `constants`, by name. */
static void move_constants(tg_builder *b, const model_graph *g, map *constants)
{
    for (int i = 0; i < g->constants.count; i++) {
        const model_constant *constant = &g->constants.at[i];
        map_name_put(b->arena, constants, constant->name,
                     builder_add_value(
                         b, b->main, (value){.hint = constant->name, .tensor = &constant->tensor}));
    }
}

static void add_states(tg_builder *b, callee *f, const model_graph *g, const state_pairs *pairs,
                       map *constants)
{
    model_graph *own = &f->function.body;
    for (int i = 0; i < pairs->count; i++) {
        const state_pair *pair = &pairs->at[i];
        const model_port *input = &g->inputs.at[pair->input];
        bool fixed = input->has_dtype && input->has_shape;
        for (int axis = 0; axis < input->rank; axis++)
            fixed &= input->shape[axis].size >= 0 && !input->shape[axis].symbol;
        require(b, fixed,
                "state '%s' of a called model has no fixed shape; make it an ordinary input and "
                "output there, and a state here",
                input->name);
        PUSH(b->arena, own->inputs, *input);
        PUSH(b->arena, own->outputs, g->outputs.at[pair->output]);
        PUSH(b->arena, f->initials,
             map_name_get(constants, pair->names.initial ? pair->names.initial : input->name));
    }
}

static void arrange_ports(tg_builder *b, callee *f, const model_graph *g, const state_pairs *pairs)
{
    model_graph *own = &f->function.body;
    map constants = {0}, kept_inputs = {0}, kept_outputs = {0};
    move_constants(b, g, &constants);
    for (int i = 0; i < pairs->count; i++) {
        map_name_add(b->arena, &kept_inputs, pairs->at[i].names.input);
        map_name_add(b->arena, &kept_outputs, pairs->at[i].names.output);
    }
    for (int i = 0; i < g->inputs.count; i++)
        if (!map_name_get(&kept_inputs, g->inputs.at[i].name) &&
            !map_name_get(&constants, g->inputs.at[i].name))
            PUSH(b->arena, own->inputs, g->inputs.at[i]);
    for (int i = 0; i < g->outputs.count; i++)
        if (!map_name_get(&kept_outputs, g->outputs.at[i].name))
            PUSH(b->arena, own->outputs, g->outputs.at[i]);
    f->n_arguments = own->inputs.count;
    f->n_results = own->outputs.count;
    add_states(b, f, g, pairs, &constants);
    for (int i = 0; i < g->constants.count; i++) {
        const char *name = g->constants.at[i].name;
        if (map_name_get(&kept_inputs, name))
            continue;
        PUSH(b->arena, own->inputs, (model_port){.name = name});
        PUSH(b->arena, f->constants, map_name_get(&constants, name));
    }
}

static const callee *import(tg_builder *b, const model *m)
{
    static const model_options defaults;
    ir_context *cx = &b->model->cx;
    model_copier copier = {.cx = cx,
                           .from = m,
                           .domain = arena_printf(b->arena, "model%d", ++b->n_callees),
                           .tensors = &b->tensors};
    model_copy_functions(&copier, &b->model->model);
    model_graph g = model_copy_graph(&copier, &m->graph);
    state_pairs pairs = state_find_pairs(cx, m, &defaults);
    builder_stop_at_errors(b);
    require(b, m->opset >= MODEL_OLDEST_OPSET && m->opset <= MODEL_NEWEST_OPSET,
            "a called model has opset %d; convert it to one from %d to %d", m->opset,
            MODEL_OLDEST_OPSET, MODEL_NEWEST_OPSET);

    callee *f = NEW(b->arena, callee);
    f->function = (model_function){.name = "Call", .domain = copier.domain, .opset = m->opset};
    f->function.body.nodes = g.nodes;
    arrange_ports(b, f, &g, &pairs);
    PUSH(b->arena, b->model->model.functions, f->function);
    return f;
}

static const callee *find_callee(tg_builder *b, const tg_model *m)
{
    require(b, m, "a called model is NULL");
    digest key = digest_of_model(m);
    void **slot = map_slot(b->arena, &b->callees, &key, sizeof key);
    if (!*slot)
        *slot = (void *)import(b, &m->model);
    return *slot;
}

/* A tg_number takes the dtype of its input. */
static tg_value argument(tg_builder *b, tg_value x, const model_port *input)
{
    if (!builder_visible(b, x)->is_number || !input->has_dtype)
        return x;
    return builder_number_like(b, builder_add_scalar(b, (tg_dtype)input->dtype, 1), x);
}

static void keep_state(tg_builder *b, const callee *f, value *call, int i)
{
    const model_graph *g = &f->function.body;
    const model_port *port = &g->inputs.at[f->n_arguments + i];
    require(b, b->current == b->main,
            "a model with state '%s' is called inside a body; call it outside, or make the state "
            "an ordinary input and output",
            port->name);
    tg_value now = builder_add_value(b, b->main, (value){.hint = port->name, .port = port});
    builder_add_operands(b, call->operation, 1, &now);
    tg_value result = builder_result(b, call, f->n_results + i);
    value *next = builder_add_operation(b, "Identity", 1, &result);
    next->hint = g->outputs.at[f->n_results + i].name;
    builder_add_state(b, now, NULL, next, f->initials.at[i]);
}

tg_value tg_call(tg_builder *b, const tg_model *m, int n_arguments, const tg_value *arguments)
{
    ENTER(b, POISON);
    const callee *f = find_callee(b, m);
    require(b, n_arguments == f->n_arguments && (arguments || n_arguments == 0),
            "a called model takes %d arguments, but is given %d", f->n_arguments,
            arguments ? n_arguments : 0);
    value *call = builder_add_operation(b, f->function.name, 0, NULL);
    call->operation->domain = f->function.domain;
    call->operation->callee = f;
    for (int i = 0; i < n_arguments; i++) {
        tg_value x = argument(b, arguments[i], &f->function.body.inputs.at[i]);
        builder_add_operands(b, call->operation, 1, &x);
    }
    for (int i = 0; i < f->initials.count; i++)
        keep_state(b, f, call, i);
    builder_add_operands(b, call->operation, f->constants.count, f->constants.at);
    return call;
}

tg_value tg_call_output(tg_builder *b, tg_value call, const char *name)
{
    ENTER(b, POISON);
    const operation *o = builder_own(b, call)->operation;
    require(b, o && o->callee && name, "tg_call_output takes a result of tg_call, and a name");
    for (int i = 0; i < o->callee->n_results; i++)
        if (strcmp(o->callee->function.body.outputs.at[i].name, name) == 0)
            return builder_result(b, call, i);
    builder_fail(b, "the called model has no output '%s', or keeps it as state", name);
}
