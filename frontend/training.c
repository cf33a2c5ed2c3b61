/* Finds the values that --unfreeze and --wrt name, and edits a copy of the model. */
#include "frontend/training.h"

#include "frontend/resolve.h"
#include "frontend/state.h"
#include "ir/suggest.h"

#include <fnmatch.h>

typedef struct editor {
    ir_context *cx;
    const ir_origin *origin;
    model *model;
} editor;

/* Names that a flag may take. Only floats match a pattern. */
typedef struct candidates {
    map all;
    model_names floats;
} candidates;

static void offer(const editor *e, candidates *c, const char *name, bool is_float)
{
    if (map_name_add(&e->cx->arena, &c->all, name) && is_float)
        PUSH(&e->cx->arena, c->floats, name);
}

static void offer_constants(const editor *e, candidates *c)
{
    const model_graph *g = &e->model->graph;
    for (int i = 0; i < g->constants.count; i++)
        offer(e, c, g->constants.at[i].name,
              ir_is_float(ir_part_dtype(g->constants.at[i].tensor.dtype)));
}

static void offer_values(const editor *e, candidates *c)
{
    const model_graph *g = &e->model->graph;
    for (int i = 0; i < g->inputs.count; i++)
        offer(e, c, g->inputs.at[i].name, ir_is_float(ir_part_dtype(g->inputs.at[i].dtype)));
    offer_constants(e, c);
    for (int i = 0; i < g->nodes.count; i++)
        for (int k = 0; k < g->nodes.at[i].outputs.count; k++)
            offer(e, c, g->nodes.at[i].outputs.at[k], false);
}

/* In the order of the flag's words, and for a pattern, of the model; each once. */
static model_names choose(const editor *e, const candidates *c, const model_names *words,
                          const char *flag, const char *kind)
{
    model_names chosen = {0};
    map seen = {0};
    for (const char *const *word = words->at; word && word < words->at + words->count; word++) {
        bool exact = map_name_get(&c->all, *word), found = exact;
        if (exact && map_name_add(&e->cx->arena, &seen, *word))
            PUSH(&e->cx->arena, chosen, *word);
        for (int i = 0; i < c->floats.count && !exact; i++) {
            bool matches = fnmatch(*word, c->floats.at[i], 0) == 0;
            if (matches && map_name_add(&e->cx->arena, &seen, c->floats.at[i]))
                PUSH(&e->cx->arena, chosen, c->floats.at[i]);
            found |= matches;
        }
        if (!found)
            ir_fail(e->cx, e->origin, "%s names '%s', which is no %s of the model; %s", flag, *word,
                    kind, suggest_among(&e->cx->arena, *word, c->floats.count, c->floats.at));
    }
    return chosen;
}

static model_port port_of(const model_constant *constant)
{
    const ir_tensor *t = &constant->tensor;
    model_port port = {constant->name,    .has_dtype = true, .has_shape = true,
                       .dtype = t->dtype, .rank = t->rank,   .origin = constant->origin};
    for (int axis = 0; axis < t->rank; axis++)
        port.shape[axis].size = t->shape[axis];
    return port;
}

/* Gives the set of their names. Their constants still stand in for the new inputs. */
static map add_weight_inputs(const editor *e, const model_names *words)
{
    model_graph *g = &e->model->graph, old = *g;
    candidates weights = {0};
    map thawed = {0};
    offer_constants(e, &weights);
    model_names names = choose(e, &weights, words, "--unfreeze", "named weight");
    for (int i = 0; i < names.count; i++)
        map_name_add(&e->cx->arena, &thawed, names.at[i]);
    g->inputs.count = 0;
    for (int i = 0; i < old.inputs.count; i++)
        if (!map_name_get(&thawed, old.inputs.at[i].name))
            PUSH(&e->cx->arena, g->inputs, old.inputs.at[i]);
    for (int i = 0; i < old.constants.count; i++)
        if (map_name_get(&thawed, old.constants.at[i].name))
            PUSH(&e->cx->arena, g->inputs, port_of(&old.constants.at[i]));
    return thawed;
}

/* A weight that is now a state keeps its constant, to start from. */
static void drop_constants(const editor *e, const map *thawed, const model_options *options)
{
    model_graph *g = &e->model->graph, old = *g;
    state_pairs states = state_find_pairs(e->cx, e->model, options);
    map kept = {0};
    for (int i = 0; i < states.count; i++)
        map_name_add(&e->cx->arena, &kept, states.at[i].names.input);
    g->constants.count = 0;
    for (int i = 0; i < old.constants.count; i++)
        if (!map_name_get(thawed, old.constants.at[i].name) ||
            map_name_get(&kept, old.constants.at[i].name))
            PUSH(&e->cx->arena, g->constants, old.constants.at[i]);
}

static void refuse_loss(const editor *e, const char *name)
{
    const model_graph *g = &e->model->graph;
    model_names outputs = {0};
    for (int i = 0; i < g->outputs.count; i++)
        PUSH(&e->cx->arena, outputs, g->outputs.at[i].name);
    ir_fail(e->cx, e->origin, "--grad names '%s', which is no output; %s", name,
            suggest_among(&e->cx->arena, name, outputs.count, outputs.at));
}

static void add_gradients(const editor *e, const model_options *options)
{
    arena *a = &e->cx->arena;
    model_graph *g = &e->model->graph, old = *g;
    candidates values = {0};
    offer_values(e, &values);
    if (!map_name_get(&values.all, options->grad))
        refuse_loss(e, options->grad);
    model_names names = choose(e, &values, &options->wrt, "--wrt", "input or named weight");
    model_node node = {.op = "Grad", .origin.node = "--grad"};
    g->nodes.count = g->outputs.count = 0;
    for (int i = 0; i < old.nodes.count; i++)
        PUSH(a, g->nodes, old.nodes.at[i]);
    for (int i = 0; i < old.outputs.count; i++)
        PUSH(a, g->outputs, old.outputs.at[i]);
    PUSH(a, node.inputs, options->grad);
    for (int i = 0; i < names.count; i++) {
        const char *result = arena_printf(a, "grad_%s", names.at[i]);
        if (map_name_get(&values.all, result))
            ir_fail(e->cx, e->origin, "--grad adds '%s', but the model has that name; rename it",
                    result);
        PUSH(a, node.inputs, names.at[i]);
        PUSH(a, node.outputs, result);
        PUSH(a, g->outputs, (model_port){.name = result});
    }
    PUSH(a, g->nodes, node);
}

const model *training_apply_options(ir_context *cx, const model *m, model_options *options)
{
    int earlier_errors = cx->errors.count;
    editor e = {cx, resolve_origin(cx, m, &(ir_origin){0}), arena_copy(&cx->arena, m, sizeof *m)};
    map thawed = options->unfrozen.count ? add_weight_inputs(&e, &options->unfrozen) : (map){0};
    if ((options->grad != NULL) != (options->wrt.count > 0))
        ir_fail(cx, e.origin,
                "--grad and --wrt go together; give both, as in --grad loss --wrt '*'");
    else if (options->grad)
        add_gradients(&e, options);
    if (options->unfrozen.count)
        drop_constants(&e, &thawed, options);
    options->grad = NULL;
    options->wrt = options->unfrozen = (model_names){0};
    return cx->errors.count == earlier_errors ? e.model : NULL;
}
