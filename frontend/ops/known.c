/* Operands that must be known at compile time, and what to tell the user when one is not. */
#include "frontend/ops/formula.h"

/* Notes the inputs that x depends on, and tells whether it also depends on a loop's state. */
static bool trace_inputs(op_call *c, ir_value x)
{
    arena *a = &c->cx->arena;
    expander *e = c->site->expander;
    LIST(ir_value) queue = {0};
    map seen = {0};
    bool varies = false;
    PUSH(a, queue, x);
    for (int next = 0; next < queue.count; next++) {
        ir_value v = queue.at[next];
        if (!map_address_add(a, &seen, v))
            continue;
        for (int i = 0; i < v->node->n_operands; i++)
            PUSH(a, queue, v->node->operands[i]);
        if (map_address_get(&e->inputs, v))
            PUSH(a, e->wanted_values, map_address_get(&e->inputs, v));
        else if (map_address_get(&e->imports, v))
            PUSH(a, queue, map_address_get(&e->imports, v));
        else
            varies |= v->node->op == IR_PARAM;
    }
    return varies;
}

void op_fail_unknown(op_call *c, int operand)
{
    expander *e = c->site->expander;
    int first = e->wanted_values.count;
    const char *problem =
        arena_printf(&c->cx->arena, "operand '%s' must be known at compile time, but",
                     op_operand_name(c, operand));
    op_require(c, !ir_is_constant(c->in[operand]),
               "%s computing it takes too long, or meets an index out of range; store its value",
               problem);
    if (trace_inputs(c, c->in[operand])) {
        e->wanted_values.count = first;
        op_fail(c, "%s changes as a loop runs; keep the extent fixed, or unroll the loop", problem);
    }
    if (e->wanted_values.count > first) {
        const char *input = e->wanted_values.at[first]->name;
        op_fail(c, "%s depends on input '%s'; bind it with --const %s=FILE", problem, input, input);
    }
    e->wanted_shapes = true;
    op_fail(c, "%s depends on a symbolic dimension; fix that with --dim", problem);
}

static int known_count(op_call *c, int operand)
{
    int64_t count = op_fixed(c, element_count(c, c->in[operand]));
    op_require(c, count <= OP_MAX_UNROLL, "operand '%s' is %s, which is too long for its purpose",
               op_operand_name(c, operand), ir_type_text(c->cx, &c->in[operand]->type));
    return (int)count;
}

int64_t op_fixed(op_call *c, dim extent)
{
    if (dim_is_const(extent))
        return extent->constant;
    op_require(c, extent->moment < DIM_FOUND,
               "the extent %s must be a number here, but it depends on the data", dim_text(extent));
    c->site->expander->wanted_shapes = true;
    op_fail(c, "the extent %s must be a number here; fix it with --dim", dim_text(extent));
}

dim_list op_known_dims(op_call *c, int operand)
{
    ir_value x = c->in[operand];
    int count = x ? known_count(c, operand) : 0;
    if (count == 0)
        return (dim_list){0};
    op_require(c, ir_is_integer(dtype(x)), "operand '%s' is %s, but must hold integers",
               op_operand_name(c, operand), ir_dtypes[dtype(x)].name);
    const dim *dims = ir_known_dims(c->b, x);
    if (!dims)
        op_fail_unknown(c, operand);
    return (dim_list){count, dims};
}

int_list op_known_ints(op_call *c, int operand)
{
    dim_list dims = op_known_dims(c, operand);
    int64_t *values = NEW_ARRAY(&c->cx->arena, int64_t, dims.count);
    for (int i = 0; i < dims.count; i++)
        values[i] = op_fixed(c, dims.at[i]);
    return (int_list){dims.count, values};
}

float_list op_known_floats(op_call *c, int operand)
{
    int count = c->in[operand] ? known_count(c, operand) : 0;
    if (count == 0)
        return (float_list){0};
    const ir_tensor *t = ir_known_tensor(c->b, c->in[operand]);
    if (!t)
        op_fail_unknown(c, operand);
    double *values = NEW_ARRAY(&c->cx->arena, double, count);
    for (int i = 0; i < count; i++)
        values[i] = ir_tensor_number(t, i);
    return (float_list){count, values};
}

dim op_known_dim(op_call *c, int operand)
{
    dim_list dims = op_known_dims(c, operand);
    op_require(c, dims.count == 1, "operand '%s' has %d elements, but must have one",
               op_operand_name(c, operand), dims.count);
    return dims.at[0];
}

ir_shape op_known_shape(op_call *c, int operand)
{
    dim_list dims = op_known_dims(c, operand);
    ir_shape shape = {0};
    for (int i = 0; i < dims.count; i++) {
        require_le(c, fixed(c, 0), dims.at[i], "an extent must not be negative");
        op_insert_extent(c, &shape, i, dims.at[i]);
    }
    return shape;
}
