/* model_lower: applies the options to the model's inputs, and expands the main graph. */
#include "frontend/ops/sequence.h"
#include "frontend/state.h"
#include "frontend/training.h"
#include "ir/suggest.h"
#include "passes/differentiate.h"

#include <inttypes.h>

/* Which of the available inputs have turned out to be needed at compile time. */
typedef struct needs {
    bool *values; /* by input */
    bool shapes;
} needs;

typedef struct symbol_range {
    int64_t lo, hi;
    bool kept; /* it is an extent of a state */
} symbol_range;

typedef struct lowering {
    ir_context *cx;
    const model *model;
    const model_options *options;
    const ir_origin *origin; /* the whole model */
    model_names symbols;
    map ranges;           /* by symbol */
    map constants;        /* the model's own, by name */
    map given, available; /* the options' tensors, by name */
    map inputs;
    state_pairs states;
    map state_inputs, state_outputs; /* by name */
    map complex_ports;               /* by name */
    expander expander;
} lowering;

static const char *symbol_of(lowering *l, const model_port *input, int axis)
{
    return model_extent_symbol(&l->cx->arena, input, axis);
}

static const ir_origin *origin_of(lowering *l, const model_port *port)
{
    return resolve_origin(l->cx, l->model, &port->origin);
}

static void index_names(lowering *l)
{
    const model_graph *g = &l->model->graph;
    const model_options *options = l->options;
    for (int i = 0; i < g->constants.count; i++)
        map_name_put(&l->cx->arena, &l->constants, g->constants.at[i].name, &g->constants.at[i]);
    for (int i = 0; i < options->available.count; i++)
        map_name_put(&l->cx->arena, &l->available, options->available.at[i].name,
                     &options->available.at[i].tensor);
    for (int i = 0; i < g->inputs.count; i++) {
        const model_port *input = &g->inputs.at[i];
        map_name_put(&l->cx->arena, &l->inputs, input->name, input);
        for (int axis = 0; input->has_shape && axis < input->rank; axis++) {
            const char *symbol = symbol_of(l, input, axis);
            symbol_range open = {.hi = DIM_SYMBOL_LIMIT};
            if (!symbol || map_name_get(&l->ranges, symbol))
                continue;
            PUSH(&l->cx->arena, l->symbols, symbol);
            map_name_put(&l->cx->arena, &l->ranges, symbol,
                         arena_copy(&l->cx->arena, &open, sizeof open));
        }
    }
}

static bool narrow(symbol_range *range, int64_t lo, int64_t hi)
{
    if (MAX(lo, range->lo) > MIN(hi, range->hi))
        return false;
    range->lo = MAX(lo, range->lo);
    range->hi = MIN(hi, range->hi);
    return true;
}

static void apply_options(lowering *l)
{
    for (int i = 0; i < l->options->dims.count; i++) {
        const model_dim_range *wanted = &l->options->dims.at[i];
        symbol_range *range = map_name_get(&l->ranges, wanted->name);
        if (!range)
            ir_fail(l->cx, l->origin, "--dim names '%s', but no input has that dimension; %s",
                    wanted->name,
                    suggest_among(&l->cx->arena, wanted->name, l->symbols.count, l->symbols.at));
        else if (!narrow(range, wanted->lo, wanted->hi))
            ir_fail(l->cx, l->origin,
                    "--dim leaves '%s' no value; it must lie in %" PRId64 "..%" PRId64,
                    wanted->name, range->lo, range->hi);
    }
    for (int i = 0; i < l->options->constants.count; i++) {
        const model_binding *binding = &l->options->constants.at[i];
        if (!map_name_get(&l->inputs, binding->name))
            ir_fail(l->cx, l->origin,
                    "--const names '%s', which is no input; `tgcc check` lists them",
                    binding->name);
        else if (map_name_get(&l->given, binding->name))
            ir_fail(l->cx, l->origin, "--const names '%s' twice; keep one", binding->name);
        map_name_put(&l->cx->arena, &l->given, binding->name, &binding->tensor);
    }
}

static void find_states(lowering *l)
{
    l->states = state_find_pairs(l->cx, l->model, l->options);
    for (const state_pair *s = l->states.at; s < l->states.at + l->states.count; s++) {
        const model_port *input = &l->model->graph.inputs.at[s->input];
        map_name_put(&l->cx->arena, &l->state_inputs, s->names.input, s);
        map_name_put(&l->cx->arena, &l->state_outputs, s->names.output, s);
        /* Its value changes from call to call, and so must decide nothing now. */
        map_name_put(&l->cx->arena, &l->available, input->name, NULL);
        map_name_put(&l->cx->arena, &l->constants, input->name, NULL);
        for (int axis = 0; input->has_shape && axis < input->rank; axis++)
            if (symbol_of(l, input, axis))
                ((symbol_range *)map_name_get(&l->ranges, symbol_of(l, input, axis)))->kept = true;
    }
}

/* Fixes the input's symbols at the tensor's extents. */
static bool fits(lowering *l, const model_port *input, const ir_tensor *t)
{
    if (input->has_dtype && input->dtype != t->dtype)
        return false;
    if (!input->has_shape)
        return true;
    if (input->rank != t->rank)
        return false;
    for (int axis = 0; axis < t->rank; axis++) {
        const char *symbol = symbol_of(l, input, axis);
        int64_t size = t->shape[axis];
        if (symbol ? !narrow(map_name_get(&l->ranges, symbol), size, size)
                   : input->shape[axis].size != size)
            return false;
    }
    return true;
}

static ir_type declared_type(lowering *l, const model_port *input)
{
    ir_type type = {.dtype = input->dtype, .shape.rank = input->has_shape ? input->rank : 0};
    for (int axis = 0; axis < type.shape.rank; axis++) {
        const char *symbol = symbol_of(l, input, axis);
        int64_t size = input->shape[axis].size;
        symbol_range range = symbol ? *(symbol_range *)map_name_get(&l->ranges, symbol)
                                    : (symbol_range){size, size, false};
        type.shape.at[axis] =
            range.lo == range.hi
                ? dim_const(l->cx, range.lo)
                : (range.kept ? dim_kept_symbol : dim_symbol)(l->cx, symbol, range.lo, range.hi);
    }
    return type;
}

static void bind_shape(lowering *l, const model_port *input, const ir_tensor *t)
{
    if (fits(l, input, t))
        return;
    ir_type declared = declared_type(l, input), given = ir_tensor_type(l->cx, t);
    ir_fail(l->cx, origin_of(l, input), "input '%s' is %s, but the value given for it is %s",
            input->name, ir_type_text(l->cx, &declared), ir_type_text(l->cx, &given));
}

/* NULL where one of the model's constants stands in. */
static ir_value input_value(lowering *l, ir_builder *b, const model_port *input)
{
    ir_set_origin(b, origin_of(l, input));
    const ir_tensor *given = map_name_get(&l->given, input->name);
    if (given)
        return any_constant(b, given);
    if (map_name_get(&l->constants, input->name))
        return NULL;
    const ir_tensor *available = map_name_get(&l->available, input->name);
    bool typed = input->has_dtype && input->has_shape;
    if (!typed && !available)
        return ir_poison(b, "input '%s' has no %s; declare it, or bind the input with --const",
                         input->name, input->has_dtype ? "shape" : "dtype");
    ir_type type = typed ? declared_type(l, input) : ir_tensor_type(l->cx, available);
    ir_value x = any_input(b, input->name, &type);
    ir_value parameter = interleave(b, x);
    map_address_put(&l->cx->arena, &l->expander.inputs, parameter, input);
    map_name_put(&l->cx->arena, &l->complex_ports, input->name, is_complex(x) ? input : NULL);
    return x;
}

static ir_value define_input(lowering *l, expand_site *site, const model_port *input)
{
    ir_value x = input_value(l, site->b, input);
    if (x && !ir_is_poison(x))
        expand_define(site, input->name, x);
    return x;
}

static void define_inputs(lowering *l, expand_site *site, const needs *needed)
{
    const model_graph *g = &l->model->graph;
    for (int i = 0; i < g->inputs.count; i++) {
        const model_port *input = &g->inputs.at[i];
        const ir_tensor *given = map_name_get(&l->given, input->name);
        const ir_tensor *available = map_name_get(&l->available, input->name);
        if (!given && available && (needed->values[i] || map_name_get(&l->constants, input->name)))
            map_name_put(&l->cx->arena, &l->given, input->name, given = available);
        if (given || (available && needed->shapes))
            bind_shape(l, input, given ? given : available);
    }
    for (int i = 0; i < g->inputs.count; i++)
        if (!map_name_get(&l->state_inputs, g->inputs.at[i].name))
            define_input(l, site, &g->inputs.at[i]);
    for (state_pair *s = l->states.at; s < l->states.at + l->states.count; s++)
        s->now = define_input(l, site, &g->inputs.at[s->input]);
}

/* Names in an output's shape bind nothing, so only its rank and its sizes can be wrong. */
static bool contradicts(const model_port *output, const ir_shape *shape)
{
    if (!output->has_shape || output->shape_is_hint)
        return false;
    if (output->rank != shape->rank)
        return true;
    for (int axis = 0; axis < shape->rank; axis++) {
        const model_extent *declared = &output->shape[axis];
        if (!declared->symbol && declared->size >= 0 && dim_is_const(shape->at[axis]) &&
            !dim_is(shape->at[axis], declared->size))
            return true;
    }
    return false;
}

static void define_outputs(lowering *l, ir_builder *b, const ir_value *values)
{
    const model_graph *g = &l->model->graph;
    map seen = {0};
    if (g->outputs.count == 0)
        ir_fail(l->cx, l->origin, "the model has no outputs; name at least one");
    for (int i = 0; i < g->outputs.count; i++) {
        const model_port *output = &g->outputs.at[i];
        ir_set_origin(b, origin_of(l, output));
        if (op_as_sequence(values[i])) {
            ir_poison(b, "output '%s' is a sequence or an optional value; return its tensors",
                      output->name);
            continue;
        }
        if (map_name_get(&seen, output->name))
            ir_poison(b, "output '%s' is listed twice; keep one", output->name);
        else if (output->has_dtype && output->dtype != values[i]->type.dtype)
            ir_poison(b, "output '%s' is declared as %s, but its node gives %s; add a Cast",
                      output->name, ir_dtypes[output->dtype].name,
                      ir_dtypes[values[i]->type.dtype].name);
        else if (contradicts(output, &values[i]->type.shape))
            ir_poison(b, "output '%s' is %s, and not of the shape declared; correct or omit that",
                      output->name, ir_type_text(l->cx, &values[i]->type));
        map_name_put(&l->cx->arena, &seen, output->name, output);
        map_name_put(&l->cx->arena, &l->complex_ports, output->name,
                     is_complex(values[i]) ? output : NULL);
        if (!map_name_get(&l->state_outputs, output->name))
            ir_output(b, output->name, interleave(b, values[i]));
    }
    state_define_outputs(&l->expander, b, &l->states, values);
}

/* Adds to `needed` what the nodes that failed lacked, and tells whether that is anything new. */
static bool learn(const lowering *l, needs *needed)
{
    bool learnt = l->expander.wanted_shapes && !needed->shapes;
    needed->shapes |= learnt;
    for (int i = 0; i < l->expander.wanted_values.count; i++) {
        const model_port *input = l->expander.wanted_values.at[i];
        bool *value = &needed->values[input - l->model->graph.inputs.at];
        learnt |= !*value;
        *value = true;
    }
    return learnt;
}

/* They pay for folding; see ir/limits.h. */
static void count_weights(lowering *l, const resolved_model *resolved)
{
    ir_costs *costs = &l->cx->costs;
    costs->weight_bytes += resolved->weight_bytes;
    for (int i = 0; i < l->options->constants.count; i++)
        costs->weight_bytes += (double)ir_tensor_bytes(&l->options->constants.at[i].tensor);
    for (int i = 0; i < l->options->available.count; i++)
        costs->weight_bytes += (double)ir_tensor_bytes(&l->options->available.at[i].tensor);
}

static const ir_graph *lower_once(lowering *l, const needs *needed)
{
    ir_context *cx = l->cx;
    const model *m = l->model;
    int earlier_errors = cx->errors.count;
    l->origin = resolve_origin(cx, m, &(ir_origin){0});
    l->expander = (expander){.cx = cx, .model = m};
    if (m->opset < MODEL_OLDEST_OPSET || m->opset > MODEL_NEWEST_OPSET) {
        ir_fail(cx, l->origin, "opset %d is not supported; convert the model to one from %d to %d",
                m->opset, MODEL_OLDEST_OPSET, MODEL_NEWEST_OPSET);
        return NULL;
    }
    resolved_model resolved = resolve_model(cx, m);
    count_weights(l, &resolved);
    index_names(l);
    apply_options(l);
    find_states(l);

    expand_site site = {.expander = &l->expander, .b = ir_builder_create(cx), .opset = m->opset};
    l->expander.main = site.b;
    define_inputs(l, &site, needed);
    ir_value *outputs = NEW_ARRAY(&cx->arena, ir_value, m->graph.outputs.count);
    int64_t steps = IR_EXPANSION_STEPS + IR_STEPS_PER_NODE * resolved.nodes + resolved.steps;
    if (expand_main(&site, resolved.graph, steps, outputs))
        define_outputs(l, site.b, outputs);
    const ir_graph *g = cx->errors.count == earlier_errors ? ir_finish(site.b) : NULL;
    return g && cx->differentiates ? diff_finish(g) : g;
}

static void free_context(void *cx)
{
    arena_free(&((ir_context *)cx)->arena);
    *(ir_context *)cx = (ir_context){0};
}

/* Trials run in a context of their own, so that they leave no symbols or errors behind. */
static ir_context *scratch_context(arena *a)
{
    ir_context *scratch = NEW(a, ir_context);
    arena_defer(a, free_context, scratch);
    scratch->arena.escape = a->escape;
    return scratch;
}

static void find_needs(ir_context *cx, const model *m, const model_options *options, needs *needed)
{
    for (bool learnt = true; learnt;) {
        lowering trial = {.cx = scratch_context(&cx->arena), .model = m, .options = options};
        learnt = !lower_once(&trial, needed) && learn(&trial, needed);
        free_context(trial.cx);
    }
}

static void mark_complex_ports(const lowering *l, int count, ir_port *ports)
{
    for (int i = 0; i < count; i++)
        ports[i].is_complex = map_name_get(&l->complex_ports, ports[i].name) != NULL;
}

const ir_graph *model_lower(ir_context *cx, const model *m, const model_options *options)
{
    model_options rest = *options;
    options = &rest;
    if (!(m = training_apply_options(cx, m, &rest)))
        return NULL;
    needs needed = {.values = NEW_ARRAY(&cx->arena, bool, m->graph.inputs.count)};
    if (options->available.count > 0)
        find_needs(cx, m, options, &needed);
    lowering l = {.cx = cx, .model = m, .options = options};
    const ir_graph *g = lower_once(&l, &needed);
    if (g) {
        mark_complex_ports(&l, g->inputs.count, g->inputs.at);
        mark_complex_ports(&l, g->outputs.count, g->outputs.at);
    }
    return g;
}

const char *model_first_fault(arena *a, const model *m)
{
    static const model_options defaults;
    lowering trial = {.cx = scratch_context(a), .model = m, .options = &defaults};
    needs needed = {.values = NEW_ARRAY(a, bool, m->graph.inputs.count)};
    const char *fault = NULL;
    if (!lower_once(&trial, &needed) && !learn(&trial, &needed))
        fault = arena_strdup(a, ir_error_text(trial.cx, &trial.cx->errors.at[0]));
    free_context(trial.cx);
    return fault;
}
