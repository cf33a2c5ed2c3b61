/* tgcc check: lowers the model, which finds every problem, and prints what a caller would pass. */
#include "frontend/cli/cli.h"

#include <inttypes.h>

static void print_line(cli *c, const char *role, const char *name, const char *text)
{
    printf("%-7s %s: %s\n", role, cli_printable(c, name), cli_printable(c, text));
}

static const char *type_text(cli *c, const ir_port *port)
{
    ir_type type = ir_port_type(port);
    return ir_type_text(&c->cx, &type);
}

static void print_ports(cli *c, const char *role, int count, const ir_port *ports)
{
    for (int i = 0; i < count; i++)
        print_line(c, role, ports[i].name, type_text(c, &ports[i]));
}

static void print_state(cli *c, const ir_port *now, const ir_port *next)
{
    print_line(c, "state", now->name,
               arena_printf(&c->cx.arena, "%s, then %s: %s", type_text(c, now), next->name,
                            type_text(c, next)));
}

static void print_dim(cli *c, dim symbol)
{
    const char *source = symbol->moment == DIM_GIVEN  ? ""
                         : symbol->moment == DIM_KEPT ? ", kept by the context"
                                                      : ", found in the data";
    print_line(c, "dim", symbol->name,
               arena_printf(&c->cx.arena, "%" PRId64 "..%s%s", symbol->lo,
                            dim_text(dim_limit(symbol)), source));
}

/* An equality is two guards with one message. */
static void print_guards(cli *c, const ir_graph *g)
{
    map seen = {0};
    for (const ir_guard *guard = g->guards.at; guard < g->guards.at + g->guards.count; guard++) {
        const char *node = guard->origin ? guard->origin->node : NULL;
        if (map_name_add(&c->cx.arena, &seen, guard->message))
            print_line(c, "guard", node ? node : "the model", guard->message);
    }
}

static const char *declared_type(arena *a, const model_port *port)
{
    const char *extents = port->has_shape ? "" : "...";
    for (int axis = 0; axis < port->rank; axis++) {
        const char *extent = model_extent_symbol(a, port, axis);
        if (!extent)
            extent = arena_printf(a, "%" PRId64, port->shape[axis].size);
        extents = arena_printf(a, "%s%s%s", extents, axis ? ", " : "", extent);
    }
    return arena_printf(a, "%s[%s]", port->has_dtype ? ir_dtypes[port->dtype].name : "?", extents);
}

/* All that is known of a model that does not lower. */
static void print_declared(cli *c, const char *role, int count, const model_port *ports)
{
    for (int i = 0; i < count; i++)
        print_line(c, role, ports[i].name, declared_type(&c->cx.arena, &ports[i]));
}

bool cli_check(cli *c)
{
    const ir_graph *g = model_lower(&c->cx, &c->model, &c->options.lowering);
    ir_pause(&c->cx);
    if (!g) {
        const model_graph *declared = &c->model.graph;
        print_declared(c, "input", declared->inputs.count, declared->inputs.at);
        print_declared(c, "output", declared->outputs.count, declared->outputs.at);
        return false;
    }
    print_ports(c, "input", g->inputs.count - g->states.count, g->inputs.at);
    print_ports(c, "output", g->outputs.count - g->states.count, g->outputs.at);
    for (int i = 0; i < g->states.count; i++)
        print_state(c, ir_state_input(g, i), ir_state_output(g, i));
    dim_sequence dims = ir_port_symbols(g);
    for (int i = 0; i < dims.count; i++)
        print_dim(c, dims.at[i]);
    print_guards(c, g);
    int nodes = c->model.graph.nodes.count;
    printf("ok: %d node%s at opset %d\n", nodes, nodes == 1 ? "" : "s", c->model.opset);
    return true;
}
