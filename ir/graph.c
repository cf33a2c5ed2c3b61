/* The table of primitives, and small questions about graphs. */
#include "ir/graph.h"

#include <math.h>

enum {
    BOOLS = 1 << IR_KIND_BOOL,
    SIGNED = 1 << IR_KIND_SIGNED,
    INTEGERS = SIGNED | 1 << IR_KIND_UNSIGNED,
    FLOATS = 1 << IR_KIND_FLOAT,
    NUMBERS = INTEGERS | FLOATS,
    LOGIC = BOOLS | INTEGERS,
    ANY = BOOLS | NUMBERS,
};

const ir_op_row ir_ops[IR_OP_COUNT] = {
#define PRIMITIVE(op, name, class, arity, kinds, cost) {name, IR_CLASS_##class, arity, kinds, cost},
#include "ir/primitives.def"
};

ir_bits ir_identity(ir_op combine, ir_dtype dtype)
{
    if (combine != IR_MAX && combine != IR_MIN)
        return ir_bits_from_int(dtype, combine == IR_MUL);
    if (dtype == IR_BOOL)
        return combine == IR_MIN;
    /* Conversion saturates, so the infinities give each integer type's ends. */
    return ir_bits_from_double(dtype, combine == IR_MAX ? -INFINITY : INFINITY);
}

int ir_body_count(const ir_node *node)
{
    return node->op == IR_IF ? 2 : node->op == IR_WHILE;
}

bool ir_any_node(const ir_graph *g, bool (*test)(const ir_node *node))
{
    for (int i = 0; i < g->nodes.count; i++) {
        const ir_node *node = g->nodes.at[i];
        if (test(node))
            return true;
        for (int body = 0; body < ir_body_count(node); body++)
            if (ir_any_node(node->attrs.bodies[body], test))
                return true;
    }
    return false;
}

ir_type ir_port_type(const ir_port *port)
{
    return port->is_complex ? ir_type_of_pairs(&port->value->type) : port->value->type;
}

const ir_port *ir_state_input(const ir_graph *g, int state)
{
    return &g->inputs.at[g->inputs.count - g->states.count + state];
}

const ir_port *ir_state_output(const ir_graph *g, int state)
{
    return &g->outputs.at[g->outputs.count - g->states.count + state];
}

dim_sequence ir_port_symbols(const ir_graph *g)
{
    ir_context *cx = g->cx;
    bool *used = NEW_ARRAY(&cx->arena, bool, cx->symbols.count);
    for (int i = 0; i < g->outputs.count; i++) {
        const ir_shape *shape = &g->outputs.at[i].value->type.shape;
        for (int axis = 0; axis < shape->rank; axis++)
            if (shape->at[axis]->moment >= DIM_FOUND)
                dim_mark_symbols(shape->at[axis], used);
    }
    dim_sequence symbols = {0};
    for (int i = 0; i < cx->symbols.count; i++)
        if (used[i] || cx->symbols.at[i]->moment < DIM_FOUND)
            PUSH(&cx->arena, symbols, cx->symbols.at[i]);
    return symbols;
}

bool ir_guard_is_due(const ir_graph *g, const ir_guard *guard, const ir_node *measure)
{
    int moment = guard->nonnegative->moment;
    return measure ? moment == measure->attrs.symbol->moment : moment < g->first_found;
}

const int *ir_count_references(const ir_graph *g)
{
    int *references = NEW_ARRAY(&g->cx->arena, int, g->n_values);
    for (int i = 0; i < g->nodes.count; i++)
        for (int j = 0; j < g->nodes.at[i]->n_operands; j++)
            references[g->nodes.at[i]->operands[j]->id]++;
    for (int i = 0; i < g->outputs.count; i++)
        references[g->outputs.at[i].value->id]++;
    return references;
}
