/* Fits inputs to a lowered model, and runs it through the interpreter or the JIT. */
#include "frontend/cli/call.h"

#include "ir/suggest.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* What gave each symbol its size, for messages; NULL while it has none. */
typedef const char **deciders;

static bool decide(call *k, deciders by, const ir_origin *origin, const char *decider, dim symbol,
                   int64_t size)
{
    ir_context *cx = &k->cli->cx;
    if (by[symbol->slot] && k->symbols[symbol->slot] != size)
        return ir_fail(cx, origin, "%s makes '%s' %" PRId64 ", but %s makes it %" PRId64, decider,
                       symbol->name, size, by[symbol->slot], k->symbols[symbol->slot]);
    if (size < symbol->lo || size > symbol->hi)
        return ir_fail(cx, origin,
                       "%s makes '%s' %" PRId64 ", outside its bounds %" PRId64 "..%" PRId64,
                       decider, symbol->name, size, symbol->lo, symbol->hi);
    k->symbols[symbol->slot] = size;
    by[symbol->slot] = decider;
    return true;
}

/* The symbols that are known before the call, which come before those that it finds. */
static int early_symbols(const ir_context *cx)
{
    int count = 0;
    while (count < cx->symbols.count && cx->symbols.at[count]->moment < DIM_FOUND)
        count++;
    return count;
}

/* The place of an input among the states; negative for one that is none. */
static int state_of_input(const call *k, int input)
{
    return input - (k->graph->inputs.count - k->graph->states.count);
}

static bool decide_by_flag(call *k, deciders by, const model_dim_range *at)
{
    ir_context *cx = &k->cli->cx;
    int count = early_symbols(cx);
    const char **names = NEW_ARRAY(&cx->arena, const char *, count);
    for (int i = 0; i < count; i++) {
        names[i] = cx->symbols.at[i]->name;
        if (strcmp(names[i], at->name) == 0)
            return decide(k, by, NULL, "--at", cx->symbols.at[i], at->lo);
    }
    return ir_fail(cx, NULL, "--at names '%s', which is not a free dimension; %s", at->name,
                   suggest_among(&cx->arena, at->name, count, names));
}

static bool decide_by_input(call *k, deciders by, const ir_port *port, const model_constant *given)
{
    ir_context *cx = &k->cli->cx;
    ir_type type = ir_port_type(port);
    const ir_shape *shape = &type.shape;
    const char *decider = arena_printf(&cx->arena, "input '%s'", port->name);
    bool fits = given->tensor.rank == shape->rank;
    for (int axis = 0; fits && axis < shape->rank; axis++) {
        int64_t size = given->tensor.shape[axis];
        if (shape->at[axis]->kind != DIM_SYMBOL)
            fits = dim_is(shape->at[axis], size);
        else if (!decide(k, by, &given->origin, decider, shape->at[axis], size))
            return false;
    }
    return fits || ir_fail(cx, &given->origin, "%s is %s, but the model takes %s", decider,
                           tensor_type_text(cx, &given->tensor), ir_type_text(cx, &type));
}

static bool decide_sizes(call *k, int64_t default_size)
{
    cli *c = k->cli;
    deciders by = NEW_ARRAY(&c->cx.arena, const char *, c->cx.symbols.count);
    for (int i = 0; i < c->at.count; i++)
        if (!decide_by_flag(k, by, &c->at.at[i]))
            return false;
    bool ok = true;
    for (int i = 0; i < k->graph->inputs.count; i++) {
        const ir_port *port = &k->graph->inputs.at[i];
        const model_constant *given = tensor_find(&c->inputs, port->name);
        ir_type type = ir_port_type(port);
        if (given)
            ok &= decide_by_input(k, by, port, given);
        else if (default_size == CALL_NOTHING_MADE_UP && state_of_input(k, i) < 0)
            ok = ir_fail(&c->cx, NULL,
                         "input '%s' (%s) has no value; give it in --inputs FILE, or as --input "
                         "%s=FILE.npy",
                         port->name, ir_type_text(&c->cx, &type), port->name);
    }
    for (int i = 0; i < early_symbols(&c->cx); i++)
        if (!by[i])
            k->symbols[i] =
                MAX(c->cx.symbols.at[i]->lo, MIN(default_size, c->cx.symbols.at[i]->hi));
    return ok;
}

static void evaluate_shape(const call *k, const ir_shape *shape, ir_tensor *t)
{
    for (int axis = 0; axis < shape->rank; axis++)
        t->shape[axis] = dim_evaluate(shape->at[axis], k->symbols);
}

/* On a cache line, as a careful caller's would be; a mapped file promises no alignment at all. */
static bool allocate(const call *k, const ir_port *port, ir_tensor *t)
{
    ir_context *cx = &k->cli->cx;
    const ir_type *type = &port->value->type;
    *t = (ir_tensor){.dtype = type->dtype, .rank = type->shape.rank};
    ir_shape room = ir_shape_bound(&type->shape, DIM_KEPT);
    evaluate_shape(k, &room, t);
    if (!ir_tensor_check(cx, &(ir_origin){.node = port->name}, t))
        return false;
    char *memory = arena_try(&cx->arena, ir_tensor_bytes(t) + PLAN_ALIGNMENT);
    if (!memory)
        return ir_fail(cx, NULL, "there is no memory for '%s', which is %s", port->name,
                       tensor_type_text(cx, t));
    t->data = memory + -(uintptr_t)memory % PLAN_ALIGNMENT;
    return true;
}

/* Floats are uniform in [-1, 1). The rest are 0 or 1, which serve as indices and masks alike. */
static void make_up(ir_tensor *t, unsigned short state[3])
{
    for (int64_t i = 0, count = ir_tensor_count(t); i < count; i++) {
        double x = 2 * erand48(state) - 1;
        ir_tensor_set(t, i, ir_bits_from_double(t->dtype, ir_is_float(t->dtype) ? x : x >= 0));
    }
}

bool call_prepare(call *k, cli *c, int64_t default_size)
{
    *k = (call){.cli = c, .graph = model_lower(&c->cx, &c->model, &c->options.lowering)};
    if (!k->graph)
        return false;
    k->symbols = NEW_ARRAY(&c->cx.arena, int64_t, c->cx.symbols.count);
    k->inputs = NEW_ARRAY(&c->cx.arena, ir_tensor, k->graph->inputs.count);
    if (!decide_sizes(k, default_size))
        return false;
    /* As srand48 would seed it. */
    unsigned short state[3] = {0x330e, (unsigned short)c->seed, (unsigned short)(c->seed >> 16)};
    for (int i = 0; i < k->graph->inputs.count; i++) {
        const model_constant *given = tensor_find(&c->inputs, k->graph->inputs.at[i].name);
        if (!allocate(k, &k->graph->inputs.at[i], &k->inputs[i]))
            return false;
        if (given)
            memcpy(k->inputs[i].data, given->tensor.data, ir_tensor_bytes(&given->tensor));
        else if (default_size != CALL_NOTHING_MADE_UP)
            make_up(&k->inputs[i], state);
        else if (k->graph->states.at[state_of_input(k, i)].initial)
            memcpy(k->inputs[i].data, k->graph->states.at[state_of_input(k, i)].initial->data,
                   ir_tensor_bytes(&k->inputs[i]));
    }
    return true;
}

const char *call_sizes_text(const call *k)
{
    ir_context *cx = &k->cli->cx;
    const char *text = "";
    for (int i = 0, count = early_symbols(cx); i < count; i++)
        text = arena_printf(&cx->arena, "%s%s%s=%" PRId64, text, i ? ", " : "",
                            cx->symbols.at[i]->name, k->symbols[i]);
    return cli_printable(k->cli, text);
}

ir_tensor *call_interpret(const call *k, ir_arithmetic arithmetic)
{
    ir_context *cx = &k->cli->cx;
    ir_tensor *outputs = NEW_ARRAY(&cx->arena, ir_tensor, k->graph->outputs.count);
    ir_stage(cx, arithmetic == IR_IN_F64 ? "interpreting in f64" : "interpreting");
    bool ok = ir_interpret(k->graph, arithmetic, k->symbols, k->inputs, outputs);
    ir_pause(cx);
    return ok ? outputs : NULL;
}

static bool succeeded(const call *k, tg_status status)
{
    if (status == TG_OK)
        return true;
    const char *detail = k->context ? tg_context_detail(k->context) : "";
    const char *sizes = status == TG_ERROR_DIMENSION ? call_sizes_text(k) : "";
    return ir_fail(&k->cli->cx, NULL, "%s%s%s%s%s", tg_status_message(status), *sizes ? " at " : "",
                   sizes, *detail ? ": " : "", detail);
}

/* Sizes that break a guard may give an output a negative extent, so the guard speaks first. */
static bool check_guards(const call *k)
{
    for (int i = 0; i < k->graph->guards.count; i++) {
        const ir_guard *guard = &k->graph->guards.at[i];
        if (guard->nonnegative->moment < DIM_FOUND &&
            dim_evaluate(guard->nonnegative, k->symbols) < 0)
            return ir_fail(&k->cli->cx, guard->origin, "at %s: %s", call_sizes_text(k),
                           guard->message);
    }
    return true;
}

static bool allocate_arguments(call *k)
{
    const ir_graph *g = k->graph;
    arena *a = &k->cli->cx.arena;
    k->outputs = NEW_ARRAY(a, ir_tensor, g->outputs.count);
    k->arguments = NEW_ARRAY(a, void *, g->inputs.count + g->outputs.count);
    int n_inputs = g->inputs.count - g->states.count;
    for (int i = 0; i < n_inputs; i++)
        k->arguments[i] = k->inputs[i].data;
    for (int i = 0; i < g->outputs.count; i++) {
        if (!allocate(k, &g->outputs.at[i], &k->outputs[i]))
            return false;
        k->arguments[n_inputs + i] = k->outputs[i].data;
    }
    return true;
}

static void destroy_context(void *context)
{
    tg_context_destroy(context);
}

static const ir_tensor *state_input(const call *k, int state)
{
    return &k->inputs[k->graph->inputs.count - k->graph->states.count + state];
}

static bool write_state(const call *k, int state)
{
    const ir_tensor *t = state_input(k, state);
    return succeeded(k, tg_state_write(k->context, state, t->data, ir_tensor_bytes(t)));
}

bool call_compile(call *k, bool probes)
{
    cli *c = k->cli;
    if (!check_guards(k) || !allocate_arguments(k))
        return false;
    k->program = plan_program(k->graph, c->target, &c->options.planning);
    k->info = k->program ? codegen_load(k->program, probes) : NULL;
    ir_pause(&c->cx);
    if (!k->info || !succeeded(k, tg_context_create(k->info, (int)c->threads, &k->context)))
        return false;
    arena_defer(&c->cx.arena, destroy_context, k->context);
    k->dims = arena_copy(&c->cx.arena, k->symbols, sizeof *k->dims * (size_t)c->cx.symbols.count);
    bool ok = true;
    for (int i = 0; ok && i < k->graph->states.count; i++)
        ok = write_state(k, i);
    return ok;
}

bool call_run(const call *k)
{
    return succeeded(k, k->info->run(k->context, k->dims, k->arguments));
}

bool call_collect(call *k)
{
    const ir_graph *g = k->graph;
    for (int i = early_symbols(g->cx); i < k->program->dims.count; i++)
        k->symbols[k->program->dims.at[i]->slot] = k->dims[i];
    for (int i = 0; i < g->outputs.count; i++) {
        ir_tensor *t = &k->outputs[i];
        evaluate_shape(k, &g->outputs.at[i].value->type.shape, t);
        int state = i - (g->outputs.count - g->states.count);
        if (state >= 0 &&
            !succeeded(k, tg_state_read(k->context, state, t->data, ir_tensor_bytes(t))))
            return false;
    }
    return true;
}

/* One that shrank cannot be truncated, and is written again. */
bool call_rewind(const call *k)
{
    bool ok = true;
    for (int i = 0; ok && i < k->program->states.count; i++) {
        int axis = k->program->states.at[i].axis;
        ok = axis < 0 ||
             tg_state_truncate(k->context, i, state_input(k, i)->shape[axis]) == TG_OK ||
             write_state(k, i);
    }
    return ok;
}
