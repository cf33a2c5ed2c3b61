/* Makes a failing model smaller, one change at a time, for as long as it goes on failing. Each
 * candidate is checked in a process of its own, since the failure may be a crash. */
#include "tests/differential/random_model.h"

#include <tgcc/runtime.h>

#include <inttypes.h>
#include <string.h>

typedef struct candidate {
    arena *a;
    random_model model;
    const ir_cpu *cpu;
} candidate;

static bool is_refusal(const char *problem)
{
    return problem && strstr(problem, "it was refused") && !strstr(problem, "internal");
}

static bool passes(void *user)
{
    const candidate *c = user;
    const char *problem = random_model_check(c->a, &c->model, c->cpu);
    return !problem || is_refusal(problem);
}

#define UNSHARE(a, list)                                                                           \
    do {                                                                                           \
        int count = (list).count;                                                                  \
        const void *items = (list).at;                                                             \
        size_t size = sizeof *(list).at;                                                           \
        (list).at = arena_alloc(a, (2 * (size_t)count + 8) * size);                                \
        if (count)                                                                                 \
            memcpy((list).at, items, (size_t)count *size);                                         \
    } while (0)

/* One that can be changed and pruned without harm to the first. */
static candidate copy_of(const candidate *c)
{
    candidate copy = *c;
    random_model *r = &copy.model;
    UNSHARE(c->a, r->model.graph.inputs);
    UNSHARE(c->a, r->model.graph.constants);
    UNSHARE(c->a, r->model.graph.nodes);
    UNSHARE(c->a, r->model.graph.outputs);
    UNSHARE(c->a, r->lowering.dims);
    for (int i = 0; i < RANDOM_RUNS; i++)
        UNSHARE(c->a, r->inputs[i]);
    return copy;
}

static bool adopt_if_failing(candidate *c, candidate changed)
{
    random_model_prune(c->a, &changed.model);
    if (succeeds_apart(passes, &changed))
        return false;
    *c = changed;
    return true;
}

/* States become plain inputs, which have values of their own. */
static candidate with_only_output(const candidate *c, const char *name)
{
    candidate changed = copy_of(c);
    changed.model.model.states.count = changed.model.model.graph.outputs.count = 0;
    PUSH(c->a, changed.model.model.graph.outputs, (model_port){.name = name});
    return changed;
}

static void try_one_call(candidate *c)
{
    for (int call = 0; c->model.n_calls > 1 && call < c->model.n_calls; call++) {
        candidate changed = copy_of(c);
        changed.model.n_calls = 1;
        tensor_list first = changed.model.inputs[0];
        changed.model.inputs[0] = changed.model.inputs[call];
        changed.model.inputs[call] = first;
        adopt_if_failing(c, changed);
    }
}

static void try_earliest_output(candidate *c)
{
    const model_graph g = c->model.model.graph;
    for (const model_node *node = g.nodes.at; node < g.nodes.at + g.nodes.count; node++)
        for (int k = 0; k < node->outputs.count; k++)
            if (*node->outputs.at[k] &&
                adopt_if_failing(c, with_only_output(c, node->outputs.at[k])))
                return;
}

static void try_fewer_outputs(candidate *c)
{
    for (int i = c->model.model.graph.outputs.count - 1; i >= 0; i--) {
        candidate changed = copy_of(c);
        model_graph *g = &changed.model.model.graph;
        g->outputs.at[i] = g->outputs.at[--g->outputs.count];
        adopt_if_failing(c, changed);
    }
}

/* In the first call. */
static bool evaluate(const candidate *c, const char *name, ir_tensor *result)
{
    candidate only = with_only_output(c, name);
    ir_context *cx = new_context(c->a);
    trial t;
    bool lowers = random_model_trial(cx, &only.model, &t) && !t.graph->states.count;
    const ir_tensor *outputs = lowers ? trial_interpret(&t, 0) : NULL;
    if (outputs)
        *result = port_tensor(t.graph->outputs.at, *outputs);
    return outputs;
}

static bool try_as_input(candidate *c, int place)
{
    const model_names *results = &c->model.model.graph.nodes.at[place].outputs;
    candidate changed = copy_of(c);
    model_graph *g = &changed.model.model.graph;
    for (int k = 0; k < results->count; k++) {
        model_constant given = {.name = results->at[k]};
        if (!*given.name || !evaluate(c, given.name, &given.tensor))
            return false;
        model_port port = {given.name, true, true, .dtype = given.tensor.dtype,
                           .rank = given.tensor.rank};
        for (int axis = 0; axis < port.rank; axis++)
            port.shape[axis].size = given.tensor.shape[axis];
        PUSH(c->a, g->inputs, port);
        PUSH(c->a, changed.model.inputs[0], given);
    }
    g->nodes.at[place].outputs.count = 0;
    return adopt_if_failing(c, changed);
}

static void try_fewer_nodes(candidate *c)
{
    for (int i = c->model.model.graph.nodes.count - 1; i >= 0 && c->model.n_calls == 1; i--)
        if (try_as_input(c, i))
            i = c->model.model.graph.nodes.count;
}

/* The command line has no way to name a forced row. */
static void try_real_cpu(candidate *c)
{
    for (int i = 0; i < ir_cpu_count && !ir_find_cpu(c->cpu->name); i++) {
        candidate changed = copy_of(c);
        changed.cpu = &ir_cpus[i];
        if (changed.cpu->arch == c->cpu->arch && !(changed.cpu->needs & ~tg_cpu_features()))
            adopt_if_failing(c, changed);
    }
}

static void print_command(const candidate *c, const char *stem)
{
    static const char *const precisions[] = {"standard", "exact", "reduced"};
    static const char *const weights[] = {NULL, "f16", "bf16", "int8", "int4"};
    const random_model *r = &c->model;
    fprintf(stderr, "tgcc verify %s.json --inputs %s.inputs.json --cpu %s --precision %s", stem,
            stem, c->cpu->name, precisions[r->planning.precision]);
    if (r->planning.storage != PLAN_AS_GIVEN)
        fprintf(stderr, " --weights %s", weights[r->planning.storage]);
    for (int i = 0; i < r->lowering.dims.count; i++)
        fprintf(stderr, " --dim %s=%" PRId64 "..%" PRId64, r->lowering.dims.at[i].name,
                r->lowering.dims.at[i].lo, r->lowering.dims.at[i].hi);
    fputc('\n', stderr);
    for (int i = 0; i < r->model.graph.nodes.count; i++)
        fprintf(stderr, "%s ", r->model.graph.nodes.at[i].op);
    fputs("\n\n", stderr);
}

void random_model_shrink(ir_context *cx, random_model r, const ir_cpu *cpu, const char *stem)
{
    candidate c = {&cx->arena, r, cpu};
    try_one_call(&c);
    try_earliest_output(&c);
    try_one_call(&c);
    try_fewer_outputs(&c);
    try_fewer_nodes(&c);
    try_real_cpu(&c);
    if (random_model_write(cx, &c.model, c.model.n_calls - 1, stem))
        print_command(&c, stem);
}
