/* Pairs outputs with inputs by name, and then checks their types. */
#include "frontend/state.h"

#include "frontend/ops/complex.h"
#include "frontend/ops/extension.h"
#include "ir/suggest.h"

#include <string.h>

typedef struct pairing {
    ir_context *cx;
    const model *model;
    map inputs, outputs, constants; /* by name */
    map paired; /* the ports that are state, and the inputs that --const binds */
    state_pairs pairs;
} pairing;

static const char *missing(pairing *p, const char *kind, const char *name, const model_port *ports,
                           int count)
{
    arena *a = &p->cx->arena;
    /* A pattern may miss in every layer, and each search reads all the names. */
    if (p->cx->errors.count > 0)
        return arena_printf(a, "the model has no such %s", kind);
    const char **names = NEW_ARRAY(a, const char *, count);
    for (int i = 0; i < count; i++)
        names[i] = ports[i].name;
    return arena_printf(a, "the model has no such %s; %s", kind,
                        suggest_among(a, name, count, names));
}

static const char *pairing_fault(pairing *p, const model_state *s)
{
    const model_graph *g = &p->model->graph;
    if (!map_name_get(&p->outputs, s->output) && map_name_get(&p->inputs, s->output) &&
        map_name_get(&p->outputs, s->input))
        return "swap the two names";
    if (!map_name_get(&p->outputs, s->output))
        return missing(p, "output", s->output, g->outputs.at, g->outputs.count);
    if (!map_name_get(&p->inputs, s->input))
        return missing(p, "input", s->input, g->inputs.at, g->inputs.count);
    if (s->initial && !map_name_get(&p->constants, s->initial))
        return arena_printf(&p->cx->arena, "there is no constant '%s' for it to start as",
                            s->initial);
    if (!map_address_add(&p->cx->arena, &p->paired, map_name_get(&p->outputs, s->output)) ||
        !map_address_add(&p->cx->arena, &p->paired, map_name_get(&p->inputs, s->input)))
        return "one of them is state already, or is bound by --const; keep one use of each";
    return NULL;
}

static void add_pair(pairing *p, model_state s)
{
    const char *fault = pairing_fault(p, &s);
    if (fault) {
        ir_fail(p->cx, resolve_origin(p->cx, p->model, &s.origin),
                "output '%s' cannot be kept as input '%s': %s", s.output, s.input, fault);
        return;
    }
    const model_graph *g = &p->model->graph;
    const model_port *input = map_name_get(&p->inputs, s.input),
                     *output = map_name_get(&p->outputs, s.output);
    PUSH(&p->cx->arena, p->pairs,
         (state_pair){s, (int)(input - g->inputs.at), (int)(output - g->outputs.at),
                      .initial = map_name_get(&p->constants, s.initial ? s.initial : s.input)});
}

bool state_check_pattern(ir_context *cx, const model_state *pattern)
{
    const char *out = strchr(pattern->output, '*'), *in = strchr(pattern->input, '*');
    return (!out && !in) || (out && in && !strchr(out + 1, '*') && !strchr(in + 1, '*')) ||
           ir_fail(cx, NULL, "state '%s=%s' must have one * on each side, or none", pattern->output,
                   pattern->input);
}

/* The input that the pattern pairs with an output, or NULL if that does not match. */
static const char *matching_input(arena *a, const model_state *pattern, const char *output)
{
    int head = (int)strcspn(pattern->output, "*"), input_head = (int)strcspn(pattern->input, "*");
    const char *tail = pattern->output + head + 1;
    int middle = (int)strlen(output) - head - (int)strlen(tail);
    if (middle < 0 || strncmp(output, pattern->output, (size_t)head) != 0 ||
        strcmp(output + head + middle, tail) != 0)
        return NULL;
    return arena_printf(a, "%.*s%.*s%s", input_head, pattern->input, middle, output + head,
                        pattern->input + input_head + 1);
}

/* One that matches nothing is taken as it is spelt, and so gets the error for a missing output. */
static void add_matches(pairing *p, const model_state *pattern)
{
    const model_graph *g = &p->model->graph;
    bool matched = false;
    for (int i = 0; i < g->outputs.count && strchr(pattern->output, '*'); i++) {
        const char *input = matching_input(&p->cx->arena, pattern, g->outputs.at[i].name);
        if (input)
            add_pair(p, (model_state){.output = g->outputs.at[i].name, .input = input});
        matched |= input != NULL;
    }
    if (!matched)
        add_pair(p, *pattern);
}

state_pairs state_find_pairs(ir_context *cx, const model *m, const model_options *options)
{
    const model_graph *g = &m->graph;
    pairing p = {.cx = cx, .model = m};
    for (int i = 0; i < g->inputs.count; i++)
        map_name_put(&cx->arena, &p.inputs, g->inputs.at[i].name, &g->inputs.at[i]);
    for (int i = 0; i < g->outputs.count; i++)
        map_name_put(&cx->arena, &p.outputs, g->outputs.at[i].name, &g->outputs.at[i]);
    for (int i = 0; i < g->constants.count; i++)
        map_name_put(&cx->arena, &p.constants, g->constants.at[i].name, &g->constants.at[i].tensor);
    for (int i = 0; i < options->constants.count; i++)
        map_address_add(&cx->arena, &p.paired,
                        map_name_get(&p.inputs, options->constants.at[i].name));
    for (int i = 0; i < m->states.count; i++)
        add_pair(&p, m->states.at[i]);
    for (int i = 0; i < options->states.count; i++)
        add_matches(&p, &options->states.at[i]);
    return p.pairs;
}

/* The rest gives what is wrong, or NULL. */

/* What --dim can mend. */
static const char *extent_fault(arena *a, const ir_shape *now, const ir_shape *next)
{
    dim growing = NULL;
    for (int axis = 0; axis < now->rank; axis++) {
        dim d = now->at[axis];
        if (dim_is_const(d))
            continue;
        if (next->at[axis] == d)
            return arena_printf(a, "'%s' does not grow, so fix it with --dim %s=N", d->name,
                                d->name);
        if (growing)
            return arena_printf(a, "only one axis can grow, so fix '%s' or '%s' with --dim",
                                growing->name, d->name);
        growing = d;
    }
    if (!growing || (growing->lo == 0 && growing->hi < DIM_SYMBOL_LIMIT))
        return NULL;
    return arena_printf(a, "if '%s' grows, bound it with --dim %s=0..N, and otherwise fix it",
                        growing->name, growing->name);
}

/* `lengths` maps each growing extent to its next. */
static const char *growth_fault(ir_context *cx, const state_pair *pair, ir_value next, map *lengths)
{
    ir_type room = {next->type.dtype, ir_shape_bound(&pair->now->type.shape, DIM_GIVEN)};
    double bytes = ir_dtypes[room.dtype].size;
    for (int axis = 0; axis < room.shape.rank; axis++) {
        dim d = pair->now->type.shape.at[axis], after = next->type.shape.at[axis];
        bytes *= (double)MAX(room.shape.at[axis]->constant, 1);
        if (dim_is_const(d))
            continue;
        void **known = map_address_slot(&cx->arena, lengths, d);
        if (*known && *known != after)
            return arena_printf(&cx->arena, "another state makes '%s' %s; give each its own name",
                                d->name, dim_text(*known));
        *known = (void *)after;
        if (after->moment >= DIM_FOUND)
            return "its length cannot depend on the data; keep a fixed shape and a count";
    }
    if (bytes > (double)IR_MAX_TENSOR_BYTES)
        return "it would be past the limit on a tensor's size; lower its bound";
    ir_type initial = pair->initial ? ir_tensor_type(cx, pair->initial) : pair->now->type;
    if (ir_type_equal(&initial, &pair->now->type))
        return NULL;
    if (!ir_shape_is_static(&pair->now->type.shape))
        return "a state that grows starts empty; drop its initial value";
    return arena_printf(&cx->arena, "its initial value is %s; give one of the input's type",
                        ir_type_text(cx, &initial));
}

/* The next value with the fixed extents of the state, which it is required to have. */
static ir_value conform(ir_builder *b, const state_pair *pair, ir_value next)
{
    ir_context *cx = ir_builder_context(b);
    ir_value stored = interleave(b, next);
    ir_shape shape = stored->type.shape;
    for (int axis = 0; axis < next->type.shape.rank && !ir_is_poison(stored); axis++) {
        dim own = pair->now->type.shape.at[axis];
        if (!dim_is_const(own))
            continue;
        ir_require_eq(b, shape.at[axis], own, "state '%s' is %s, but output '%s' is %s",
                      pair->names.input, ir_type_text(cx, &pair->now->type), pair->names.output,
                      ir_type_text(cx, &next->type));
        shape.at[axis] = own;
    }
    return ir_reshape(b, stored, &shape);
}

/* Only the first fault is told, since a cache has the same one in every layer. */
void state_define_outputs(expander *e, ir_builder *b, const state_pairs *pairs,
                          const ir_value *outputs)
{
    map lengths = {0};
    for (const state_pair *pair = pairs->at; pair < pairs->at + pairs->count; pair++) {
        ir_value now = pair->now, next = outputs[pair->output];
        ir_set_origin(b, resolve_origin(e->cx, e->model, &pair->names.origin));
        if (ir_is_poison(now))
            return;
        const char *fault = "they must have one dtype and rank";
        if (now->type.dtype == next->type.dtype && now->type.shape.rank == next->type.shape.rank) {
            fault = extent_fault(&e->cx->arena, &now->type.shape, &next->type.shape);
            e->wanted_shapes |= fault != NULL;
        }
        fault = fault ? fault : growth_fault(e->cx, pair, next, &lengths);
        if (fault) {
            ir_poison(b, "output '%s' (%s) cannot be kept as input '%s' (%s): %s",
                      pair->names.output, ir_type_text(e->cx, &next->type), pair->names.input,
                      ir_type_text(e->cx, &now->type), fault);
            return;
        }
        ir_output(b, pair->names.output, conform(b, pair, next));
        ir_tensor parts = pair->initial ? ir_tensor_parts(pair->initial) : (ir_tensor){0};
        ir_add_state(b, pair->initial ? arena_copy(&e->cx->arena, &parts, sizeof parts) : NULL);
    }
    op_keep_cached(e);
}
