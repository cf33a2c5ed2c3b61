/* The facts in codegen/interface.h. */
#include "codegen/interface.h"

#include "runtime/abi.h"

int input_count(const ir_graph *g)
{
    return g->inputs.count - g->states.count;
}

int tensor_count(const ir_graph *g)
{
    return input_count(g) + g->outputs.count - g->states.count;
}

const ir_port *tensor_port(const ir_graph *g, int i)
{
    return i < input_count(g) ? &g->inputs.at[i] : &g->outputs.at[i - input_count(g)];
}

dim tensor_capacity(const ir_graph *g, int i)
{
    ir_type type = ir_port_type(tensor_port(g, i));
    ir_shape room = ir_shape_bound(&type.shape, DIM_KEPT);
    return ir_shape_count(g->cx, &room);
}

dim tensor_bytes(const ir_graph *g, int i)
{
    return dim_muli(tensor_capacity(g, i), ir_dtypes[ir_port_type(tensor_port(g, i)).dtype].size);
}

tg_dim_source dim_source(dim symbol)
{
    if (symbol->moment == DIM_GIVEN)
        return TG_DIM_GIVEN;
    return symbol->moment == DIM_KEPT ? TG_DIM_KEPT : TG_DIM_FOUND;
}

bool has_dims_from(const program *p, tg_dim_source source)
{
    for (int i = 0; i < p->dims.count; i++)
        if (dim_source(p->dims.at[i]) == source)
            return true;
    return false;
}

bool takes_dims(const program *p)
{
    return has_dims_from(p, TG_DIM_GIVEN) || has_dims_from(p, TG_DIM_FOUND);
}

const ir_cpu *least_cpu(const program *p)
{
    return &p->target->cpus[p->target->n_cpus - 1];
}

int64_t init_workspace_offset(const program *p)
{
    return TGRT_STATE_OFFSET + p->state_bytes;
}
