/* NAME_info: constant data, field for field as <tgcc/runtime.h> declares it. An array of structs
 * is written as one struct of all their fields, which has the same layout. */
#include "codegen/unit.h"

typedef LIST(ll_value) fields;

static void add_fields(ll *l, fields *list, int count, const ll_value *values)
{
    for (int i = 0; i < count; i++)
        PUSH(&l->cx->arena, *list, values[i]);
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

void emit_tensor_table(unit *u)
{
    ll *l = u->l;
    const ir_graph *g = u->program->graph;
    fields list = {0};
    for (int i = 0; i < tensor_count(g); i++) {
        const ir_port *port = tensor_port(g, i);
        const ir_type *type = &port->value->type;
        /* Each of these adds a global, so they are made in a fixed order. */
        ll_value name = ll_string(l, port->name);
        ll_value shape = shape_table(l, &type->shape);
        ll_value text = ll_string(l, ir_shape_text(l->cx, &type->shape));
        ll_value row[] = {name, ll_int32(l, type->dtype), ll_int32(l, type->shape.rank), shape,
                          text};
        add_fields(l, &list, COUNT_OF(row), row);
    }
    u->tensors = table(l, list);
}

static ll_value dim_table(ll *l)
{
    fields list = {0};
    for (int i = 0; i < l->cx->symbols.count; i++) {
        dim symbol = l->cx->symbols.at[i];
        ll_value row[] = {ll_string(l, symbol->name), ll_int(l, symbol->lo), ll_int(l, symbol->hi)};
        add_fields(l, &list, COUNT_OF(row), row);
    }
    return table(l, list);
}

static ll_value variant_table(ll *l, const ir_target *target)
{
    fields list = {0};
    for (const ir_cpu *cpu = target->cpus; cpu < target->cpus + target->n_cpus; cpu++) {
        ll_value row[] = {ll_string(l, cpu->name), ll_constant(l, IR_U64, cpu->needs)};
        add_fields(l, &list, COUNT_OF(row), row);
    }
    return table(l, list);
}

void emit_info(unit *u)
{
    ll *l = u->l;
    const ir_graph *g = u->program->graph;
    ll_value name = ll_string(l, u->name);
    ll_value dims = dim_table(l);
    ll_value variants = variant_table(l, u->program->target);
    ll_value input_bytes = ll_int(l, g->inputs.count * (int64_t)sizeof(tg_tensor_info));
    ll_value info[] = {
        ll_int32(l, TG_ABI_VERSION),
        ll_int32(l, g->inputs.count),
        ll_int32(l, g->outputs.count),
        ll_int32(l, l->cx->symbols.count),
        ll_int32(l, u->program->target->n_cpus),
        name,
        u->tensors,
        ll_offset(l, u->tensors, IR_U8, input_bytes),
        dims,
        variants,
        u->run,
        u->shapes,
        u->memory,
    };
    const char *symbol = arena_printf(&l->cx->arena, "%s_info", u->name);
    ll_export(ll_record(l, symbol, COUNT_OF(info), info), u->hidden);
}
