/* Bound inputs become constants, fixed dimensions become sizes, and patterns of state become pairs.
 */
#include "frontend/specialize.h"

#include "frontend/state.h"
#include "frontend/training.h"

#include <string.h>

static const model_binding *find_binding(const model_options *options, const char *name)
{
    for (int i = 0; i < options->constants.count; i++)
        if (strcmp(options->constants.at[i].name, name) == 0)
            return &options->constants.at[i];
    return NULL;
}

/* The size of each symbol that the options fix, as an int64_t. Lowering has checked them. */
static map fixed_sizes(arena *a, const model_graph *g, const model_options *o)
{
    map sizes = {0};
    for (int i = 0; i < o->dims.count; i++)
        map_name_put(a, &sizes, o->dims.at[i].name, &o->dims.at[i].lo);
    for (const model_port *input = g->inputs.at; input < g->inputs.at + g->inputs.count; input++) {
        const model_binding *bound = find_binding(o, input->name);
        for (int axis = 0; bound && axis < input->rank; axis++) {
            const char *symbol = model_extent_symbol(a, input, axis);
            if (symbol)
                map_name_put(a, &sizes, symbol, &bound->tensor.shape[axis]);
        }
    }
    return sizes;
}

static model_port with_sizes(arena *a, model_port port, const map *sizes)
{
    for (int axis = 0; axis < port.rank; axis++) {
        const char *symbol = model_extent_symbol(a, &port, axis);
        const int64_t *size = symbol ? map_name_get(sizes, symbol) : NULL;
        if (size)
            port.shape[axis] = (model_extent){.size = *size};
    }
    return port;
}

static model *with_values(arena *a, const model *m, const model_options *o)
{
    model *copy = arena_copy(a, m, sizeof *m);
    model_graph *g = &copy->graph;
    map sizes = fixed_sizes(a, g, o);
    g->inputs.count = g->constants.count = g->outputs.count = 0;
    for (int i = 0; i < m->graph.constants.count; i++)
        if (!find_binding(o, m->graph.constants.at[i].name))
            PUSH(a, g->constants, m->graph.constants.at[i]);
    for (int i = 0; i < m->graph.inputs.count; i++) {
        const model_port *input = &m->graph.inputs.at[i];
        const model_binding *bound = find_binding(o, input->name);
        if (bound)
            PUSH(a, g->constants, (model_constant){bound->name, bound->tensor, input->origin});
        else
            PUSH(a, g->inputs, with_sizes(a, *input, &sizes));
    }
    for (int i = 0; i < m->graph.outputs.count; i++)
        PUSH(a, g->outputs, with_sizes(a, m->graph.outputs.at[i], &sizes));
    return copy;
}

/* The model is checked without its state, whose bounds are given only when it is compiled. */
const model *specialize_model(ir_context *cx, const model *m, const model_options *options)
{
    model_options rest = *options;
    if (!(m = training_apply_options(cx, m, &rest)))
        return NULL;
    state_pairs pairs = state_find_pairs(cx, m, &rest);
    model stateless = *m;
    stateless.states = rest.states = (model_states){0};
    if (!model_lower(cx, &stateless, &rest) || cx->errors.count)
        return NULL;
    model *saved = with_values(&cx->arena, &stateless, &rest);
    for (int i = 0; i < pairs.count; i++)
        PUSH(&cx->arena, saved->states, pairs.at[i].names);
    return saved;
}
