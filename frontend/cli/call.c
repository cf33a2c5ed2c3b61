/* Fits inputs to a lowered model, and runs it through the interpreter or the JIT. */
#include "frontend/cli/call.h"

#include "frontend/suggest.h"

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

static bool decide_by_flag(call *k, deciders by, const model_dim_range *at)
{
    ir_context *cx = &k->cli->cx;
    const char **names = NEW_ARRAY(&cx->arena, const char *, cx->symbols.count);
    for (int i = 0; i < cx->symbols.count; i++) {
        names[i] = cx->symbols.at[i]->name;
        if (strcmp(names[i], at->name) == 0)
            return decide(k, by, NULL, "--at", cx->symbols.at[i], at->lo);
    }
    return ir_fail(cx, NULL, "--at names '%s', which is not a free dimension; %s", at->name,
                   suggest_among(&cx->arena, at->name, cx->symbols.count, names));
}

static bool decide_by_input(call *k, deciders by, const ir_port *port, const model_constant *given)
{
    ir_context *cx = &k->cli->cx;
    const ir_shape *shape = &port->value->type.shape;
    const char *decider = arena_printf(&cx->arena, "input '%s'", port->name);
    bool fits = given->tensor.rank == shape->rank;
    for (int axis = 0; fits && axis < shape->rank; axis++) {
        int64_t size = given->tensor.shape[axis];
        if (shape->at[axis]->kind != DIM_SYMBOL)
            fits = dim_is(shape->at[axis], size);
        else if (!decide(k, by, &given->origin, decider, shape->at[axis], size))
            return false;
    }
    return fits ||
           ir_fail(cx, &given->origin, "%s is %s, but the model takes %s", decider,
                   tensor_type_text(cx, &given->tensor), ir_type_text(cx, &port->value->type));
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
        if (given)
            ok &= decide_by_input(k, by, port, given);
        else if (default_size == CALL_NOTHING_MADE_UP)
            ok = ir_fail(&c->cx, NULL,
                         "input '%s' (%s) has no value; give it in --inputs FILE, or as --input "
                         "%s=FILE.npy",
                         port->name, ir_type_text(&c->cx, &port->value->type), port->name);
    }
    for (int i = 0; i < c->cx.symbols.count; i++)
        if (!by[i])
            k->symbols[i] =
                MAX(c->cx.symbols.at[i]->lo, MIN(default_size, c->cx.symbols.at[i]->hi));
    return ok;
}

/* On a cache line, as a careful caller's would be; a mapped file promises no alignment at all. */
static bool allocate(const call *k, const ir_port *port, ir_tensor *t)
{
    ir_context *cx = &k->cli->cx;
    const ir_type *type = &port->value->type;
    *t = (ir_tensor){.dtype = type->dtype, .rank = type->shape.rank};
    for (int axis = 0; axis < t->rank; axis++)
        t->shape[axis] = dim_evaluate(type->shape.at[axis], k->symbols);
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
        else
            make_up(&k->inputs[i], state);
    }
    return true;
}

const char *call_sizes_text(const call *k)
{
    ir_context *cx = &k->cli->cx;
    const char *text = "";
    for (int i = 0; i < cx->symbols.count; i++)
        text = arena_printf(&cx->arena, "%s%s%s=%" PRId64, text, i ? ", " : "",
                            cx->symbols.at[i]->name, k->symbols[i]);
    return cli_printable(k->cli, text);
}

ir_tensor *call_interpret(const call *k, ir_arithmetic arithmetic)
{
    ir_tensor *outputs = NEW_ARRAY(&k->cli->cx.arena, ir_tensor, k->graph->outputs.count);
    return ir_interpret(k->graph, arithmetic, k->symbols, k->inputs, outputs) ? outputs : NULL;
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
        if (dim_evaluate(guard->nonnegative, k->symbols) < 0)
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
    for (int i = 0; i < g->inputs.count; i++)
        k->arguments[i] = k->inputs[i].data;
    for (int i = 0; i < g->outputs.count; i++) {
        if (!allocate(k, &g->outputs.at[i], &k->outputs[i]))
            return false;
        k->arguments[g->inputs.count + i] = k->outputs[i].data;
    }
    return true;
}

static void destroy_context(void *context)
{
    tg_context_destroy(context);
}

bool call_compile(call *k, bool probes)
{
    cli *c = k->cli;
    if (!check_guards(k) || !allocate_arguments(k))
        return false;
    k->program = plan_program(k->graph, c->target, &(plan_options){0});
    k->info = k->program ? codegen_load(k->program, probes) : NULL;
    if (!k->info || !succeeded(k, tg_context_create(k->info, (int)c->threads, &k->context)))
        return false;
    arena_defer(&c->cx.arena, destroy_context, k->context);
    return true;
}

bool call_run(const call *k)
{
    return succeeded(k, k->info->run(k->context, k->symbols, k->arguments));
}
