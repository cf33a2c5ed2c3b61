/* The facts in codegen/interface.h. */
#include "codegen/interface.h"

#include "runtime/abi.h"

int tensor_count(const ir_graph *g)
{
    return g->inputs.count + g->outputs.count;
}

const ir_port *tensor_port(const ir_graph *g, int i)
{
    return i < g->inputs.count ? &g->inputs.at[i] : &g->outputs.at[i - g->inputs.count];
}

dim tensor_bytes(const ir_graph *g, int i)
{
    const ir_type *type = &tensor_port(g, i)->value->type;
    return dim_muli(ir_shape_count(g->cx, &type->shape), ir_dtypes[type->dtype].size);
}

int init_variant(const program *p)
{
    return p->target->n_cpus - 1;
}

int64_t init_workspace_offset(void)
{
    return (sizeof(tg_context) + PLAN_ALIGNMENT - 1) / PLAN_ALIGNMENT * PLAN_ALIGNMENT;
}
