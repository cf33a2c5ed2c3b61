/* NAME_info: constant data, field for field as <tgcc/runtime.h> declares it. An array of structs
 * is written as a struct of them, which has the same layout. */
#include "codegen/unit.h"

typedef LIST(ll_value) fields;

static void add_row(ll *l, fields *list, int count, ll_value *values)
{
    PUSH(&l->cx->arena, *list, ll_struct(l, count, values));
}

static ll_value table(ll *l, fields list)
{
    return list.count ? ll_record(l, NULL, list.count, list.at) : ll_null(l);
}

static ll_value shape_table(ll *l, const ir_shape *shape)
{
    fields list = {0};
    for (int axis = 0; axis < shape->rank; axis++) {
        dim extent = shape->at[axis];
        PUSH(&l->cx->arena, list, ll_int(l, dim_is_const(extent) ? extent->constant : -1));
    }
    return table(l, list);
}

static ll_value tensor_info(ll *l, const char *own_name, const ir_type *type,
                            const ir_shape *extents)
{
    /* Each of these adds a global, so they are made in a fixed order. */
    ll_value name = ll_string(l, own_name);
    ll_value shape = shape_table(l, extents);
    ll_value text = ll_string(l, ir_shape_text(l->cx, &type->shape));
    ll_value row[] = {name, ll_int32(l, type->dtype), ll_int32(l, type->shape.rank), shape, text};
    return ll_struct(l, COUNT_OF(row), row);
}

void emit_tensor_table(unit *u)
{
    const ir_graph *g = u->program->graph;
    fields list = {0};
    for (int i = 0; i < tensor_count(g); i++) {
        const ir_port *port = tensor_port(g, i);
        ir_type type = ir_port_type(port);
        PUSH(&g->cx->arena, list, tensor_info(u->l, port->name, &type, &type.shape));
    }
    u->tensors = table(u->l, list);
}

static ll_value state_table(ll *l, const program *p)
{
    fields list = {0};
    for (const plan_state *s = p->states.at; s < p->states.at + p->states.count; s++) {
        ir_type type = ir_port_type(s->now);
        ll_value tensor = tensor_info(l, s->now->name, &type, &s->room.shape);
        ll_value row[] = {tensor,
                          ll_string(l, s->next->name),
                          ll_int32(l, s->axis),
                          ll_int32(l, s->length ? s->length->slot : -1),
                          ll_int(l, s->offset),
                          ll_int(l, s->bytes)};
        add_row(l, &list, COUNT_OF(row), row);
    }
    return table(l, list);
}

static ll_value dim_table(ll *l, const program *p)
{
    fields list = {0};
    for (int i = 0; i < p->dims.count; i++) {
        dim symbol = p->dims.at[i];
        ll_value row[] = {ll_string(l, symbol->name), ll_int(l, symbol->lo), ll_int(l, symbol->hi),
                          ll_int32(l, dim_source(symbol))};
        add_row(l, &list, COUNT_OF(row), row);
    }
    return table(l, list);
}

static ll_value variant_table(ll *l, const ir_target *target)
{
    fields list = {0};
    for (const ir_cpu *cpu = target->cpus; cpu < target->cpus + target->n_cpus; cpu++) {
        ll_value row[] = {ll_string(l, cpu->name), ll_constant(l, IR_U64, cpu->needs)};
        add_row(l, &list, COUNT_OF(row), row);
    }
    return table(l, list);
}

void emit_info(unit *u)
{
    ll *l = u->l;
    const ir_graph *g = u->program->graph;
    ll_value name = ll_string(l, u->name);
    ll_value dims = dim_table(l, u->program);
    ll_value states = state_table(l, u->program);
    ll_value variants = variant_table(l, u->program->target);
    ll_value input_bytes = ll_int(l, input_count(g) * TENSOR_INFO_BYTES(l));
    ll_value info[] = {
        ll_int32(l, TG_ABI_VERSION),
        ll_int32(l, input_count(g)),
        ll_int32(l, tensor_count(g) - input_count(g)),
        ll_int32(l, u->program->dims.count),
        ll_int32(l, u->program->target->n_cpus),
        name,
        u->tensors,
        ll_offset(l, u->tensors, IR_U8, input_bytes),
        dims,
        variants,
        u->run,
        u->shapes,
        u->memory,
        u->capacities,
        ll_int32(l, g->states.count),
        states,
        ll_int(l, u->program->state_bytes),
        u->reset,
        u->weights_header ? u->weights_header : ll_null(l),
    };
    const char *symbol = arena_printf(&l->cx->arena, "%s_info", u->name);
    u->info = ll_record(l, symbol, COUNT_OF(info), info);
    ll_export(u->info, u->hidden);
}
