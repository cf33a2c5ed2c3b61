/* The choices that hold for a whole random model. */
#include "tests/differential/recipe.h"

#include "tests/support/elements.h"

#include <string.h>

enum { MAX_STEPS = 3 };

static plan_options any_planning(draft *d, int lossless_for_one_lossy)
{
    int64_t pick = draft_between(d, 0, lossless_for_one_lossy);
    if (pick < lossless_for_one_lossy)
        return (plan_options){.precision =
                                  pick < lossless_for_one_lossy / 2 ? PLAN_EXACT : PLAN_STANDARD,
                              .external_weights = draft_one_in(d, 8)};
    plan_storage storage = (plan_storage)draft_between(d, PLAN_AS_GIVEN, PLAN_INT4);
    bool reduced = storage == PLAN_AS_GIVEN || draft_one_in(d, 3);
    return (plan_options){.precision = reduced ? PLAN_REDUCED : PLAN_STANDARD, .storage = storage};
}

static draft begin(ir_context *cx, uint64_t seed, random_model *r)
{
    /* The older ones give some operators other meanings. */
    static const int opsets[] = {11, 18, 21, MODEL_DEFAULT_OPSET, 24, MODEL_NEWEST_OPSET};
    *r = (random_model){.seed = seed, .n_calls = RANDOM_RUNS};
    draft d = {cx, random_element(IR_U64, &seed), r, .graph = &r->model.graph};
    r->model.opset = opsets[draft_between(&d, draft_one_in(&d, 2) ? 0 : 3, COUNT_OF(opsets) - 1)];
    r->planning = any_planning(&d, 24);
    bool lossy = r->planning.precision == PLAN_REDUCED || r->planning.storage != PLAN_AS_GIVEN;
    /* Where the order of a sum is free, so is whether the largest floats overflow in it. */
    flavour wildest = r->planning.precision == PLAN_EXACT ? WILD : SPECKED;
    d.flavour = draft_one_in(&d, 4) ? FRACTIONS : (flavour)draft_between(&d, FRACTIONS, wildest);
    d.symbolic = draft_one_in(&d, 4);
    d.size = lossy || draft_one_in(&d, 25) ? LARGE_MODEL : SMALL_MODEL;
    d.favourite = lossy || draft_one_in(&d, 2)
                      ? IR_F32
                      : (ir_dtype)draft_between(&d, 0, IR_PORT_DTYPE_COUNT - 1);
    return d;
}

static void add_steps(draft *d)
{
    value *latest = NULL;
    for (int64_t steps = draft_between(d, 1, MAX_STEPS); steps > 0 || !latest; steps--) {
        bool branches = latest && draft_one_in(d, 5);
        value *next =
            recipe_step(d, branches ? d->pool.at[draft_between(d, 0, d->pool.count - 1)] : latest);
        latest = next ? next : latest;
    }
}

static void follow(draft *d, void *recipes)
{
    recipe_follow(d, recipes, NULL)->used = false;
    draft_conclude(d);
}

static void add_one_of(draft *d, const recipe *recipes, model_size size)
{
    d->size = size;
    d->result->n_calls = size == CORNER_MODEL ? RANDOM_RUNS : 1;
    while (!draft_try(d, follow, (void *)recipes))
        continue;
}

static void add_one(draft *d)
{
    d->keeps_refusals = true;
    d->flavour = MIN(d->flavour, SPECKED);
    add_one_of(d, operator_recipes, SMALL_MODEL);
}

static void add_slopes(draft *d)
{
    static const recipe slopes[] = {{1, "",
                                     "x=Identity(!f64[*a]); t=!f64[*a]; "
                                     "y=ReduceSum(Sin(Cast(Real(any(x))) to=:f64)) keepdims=0; "
                                     "Concat(Unsqueeze(y, [0]), Unsqueeze(Jvp(y, x, t), [0]), "
                                     "Reshape(ReduceSum(Mul(Grad(y, x), t)), [1])) axis=0"},
                                    {0, NULL, NULL}};
    d->flavour = FRACTIONS;
    d->favourite = IR_F64;
    add_one_of(d, slopes, SMALL_MODEL);
}

static void add_corner(draft *d)
{
    d->result->planning = any_planning(d, draft_one_in(d, 2) ? 0 : 4);
    d->flavour = MIN(d->flavour, SPECKED);
    d->symbolic = draft_one_in(d, 2);
    add_one_of(d, corner_recipes, CORNER_MODEL);
}

static void write_until_stopped(draft *d, void (*write)(draft *d))
{
    jmp_buf stop;
    d->stop = &stop;
    if (setjmp(stop) == 0)
        write(d);
    d->stop = NULL;
}

static random_model written(ir_context *cx, uint64_t seed, void (*write)(draft *d))
{
    random_model r;
    draft d = begin(cx, seed, &r);
    write_until_stopped(&d, write);
    random_model_prune(&cx->arena, &r);
    return r;
}

random_model random_model_create(ir_context *cx, uint64_t seed)
{
    return written(cx, seed, add_steps);
}

random_model random_model_of_one(ir_context *cx, uint64_t seed)
{
    return written(cx, seed, add_one);
}

random_model random_model_of_corner(ir_context *cx, uint64_t seed)
{
    return written(cx, seed, add_corner);
}

random_model random_model_of_slopes(ir_context *cx, uint64_t seed)
{
    return written(cx, seed, add_slopes);
}

bool model_uses(const model_graph *g, const char *op)
{
    bool uses = false;
    for (const model_node *node = g->nodes.at; node < g->nodes.at + g->nodes.count; node++) {
        uses |= strcmp(node->op, op) == 0;
        for (int i = 0; i < node->attrs.count; i++)
            uses |= node->attrs.at[i].kind == ATTR_GRAPH && model_uses(node->attrs.at[i].graph, op);
    }
    return uses;
}

/* Pruning. Names are unique through all bodies, and nodes are in order. */

static void need(arena *a, map *needed, const char *name)
{
    if (name && *name)
        *map_slot(a, needed, name, strlen(name)) = needed;
}

static bool is_needed(const map *needed, const char *name)
{
    return map_get(needed, name, strlen(name));
}

#define KEEP_IF(list, condition)                                                                   \
    do {                                                                                           \
        int before = (list).count;                                                                 \
        (list).count = 0;                                                                          \
        for (int i = 0; i < before; i++)                                                           \
            if (condition)                                                                         \
                (list).at[(list).count++] = (list).at[i];                                          \
    } while (0)

static void prune_nodes(arena *a, model_graph *g, map *needed)
{
    for (int i = 0; i < g->outputs.count; i++)
        need(a, needed, g->outputs.at[i].name);
    bool *kept = NEW_ARRAY(a, bool, g->nodes.count);
    for (int i = g->nodes.count - 1; i >= 0; i--) {
        const model_node *node = &g->nodes.at[i];
        for (int k = 0; k < node->outputs.count; k++)
            kept[i] |= is_needed(needed, node->outputs.at[k]);
        for (int k = 0; kept[i] && k < node->inputs.count; k++)
            need(a, needed, node->inputs.at[k]);
        for (int k = 0; kept[i] && k < node->attrs.count; k++)
            if (node->attrs.at[k].kind == ATTR_GRAPH)
                prune_nodes(a, (model_graph *)node->attrs.at[k].graph, needed);
    }
    KEEP_IF(g->nodes, kept[i]);
}

void random_model_prune(arena *a, random_model *r)
{
    model_graph *g = &r->model.graph;
    map needed = {0};
    for (int i = 0; i < r->model.states.count; i++) {
        need(a, &needed, r->model.states.at[i].input);
        need(a, &needed, r->model.states.at[i].initial);
    }
    prune_nodes(a, g, &needed);
    KEEP_IF(g->constants, is_needed(&needed, g->constants.at[i].name));
    KEEP_IF(g->inputs, is_needed(&needed, g->inputs.at[i].name));
    for (int i = 0; i < g->inputs.count; i++)
        for (int axis = 0; axis < g->inputs.at[i].rank; axis++)
            need(a, &needed, g->inputs.at[i].shape[axis].symbol);
    KEEP_IF(r->lowering.dims, is_needed(&needed, r->lowering.dims.at[i].name));
    for (tensor_list *list = r->inputs; list < r->inputs + RANDOM_RUNS; list++)
        KEEP_IF(*list, is_needed(&needed, list->at[i].name));
}
