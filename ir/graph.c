/* The table of primitives, and small questions about graphs. */
#include "ir/graph.h"

#include <math.h>

enum {
    BOOLS = 1 << IR_KIND_BOOL,
    INTEGERS = 1 << IR_KIND_SIGNED | 1 << IR_KIND_UNSIGNED,
    FLOATS = 1 << IR_KIND_FLOAT,
    NUMBERS = INTEGERS | FLOATS,
    LOGIC = BOOLS | INTEGERS,
    ANY = BOOLS | NUMBERS,
};

const ir_op_row ir_ops[IR_OP_COUNT] = {
    [IR_PARAM] = {"param", IR_CLASS_SOURCE, 0, ANY, 0},
    [IR_CONST] = {"const", IR_CLASS_SOURCE, 0, ANY, 0},
    [IR_DIMS] = {"dims", IR_CLASS_SOURCE, 0, INTEGERS, 0},
    [IR_IOTA] = {"iota", IR_CLASS_SOURCE, 0, INTEGERS, 0},

    [IR_ADD] = {"add", IR_CLASS_ELEMENTWISE, 2, NUMBERS, 1},
    [IR_SUB] = {"sub", IR_CLASS_ELEMENTWISE, 2, NUMBERS, 1},
    [IR_MUL] = {"mul", IR_CLASS_ELEMENTWISE, 2, NUMBERS, 1},
    [IR_DIV] = {"div", IR_CLASS_ELEMENTWISE, 2, NUMBERS, 8},
    [IR_REM] = {"rem", IR_CLASS_ELEMENTWISE, 2, NUMBERS, 40},
    [IR_MAX] = {"max", IR_CLASS_ELEMENTWISE, 2, ANY, 2},
    [IR_MIN] = {"min", IR_CLASS_ELEMENTWISE, 2, ANY, 2},
    [IR_NEG] = {"neg", IR_CLASS_ELEMENTWISE, 1, NUMBERS, 1},
    [IR_ABS] = {"abs", IR_CLASS_ELEMENTWISE, 1, NUMBERS, 1},
    [IR_FMA] = {"fma", IR_CLASS_ELEMENTWISE, 3, FLOATS, 1},
    [IR_MUL_PAIRS] = {"mul_pairs", IR_CLASS_ELEMENTWISE, 2, 1 << IR_KIND_SIGNED, 1},
    [IR_MUL_QUADS] = {"mul_quads", IR_CLASS_ELEMENTWISE, 2, 1 << IR_KIND_SIGNED, 1},
    [IR_MUL_MIXED_QUADS] = {"mul_mixed_quads", IR_CLASS_ELEMENTWISE, 2, 1 << IR_KIND_SIGNED, 1},
    [IR_SCALE_PAIRS] = {"scale_pairs", IR_CLASS_ELEMENTWISE, 2, 1 << IR_KIND_SIGNED, 1},
    [IR_SQRT] = {"sqrt", IR_CLASS_ELEMENTWISE, 1, FLOATS, 8},
    [IR_FLOOR] = {"floor", IR_CLASS_ELEMENTWISE, 1, FLOATS, 2},
    [IR_CEIL] = {"ceil", IR_CLASS_ELEMENTWISE, 1, FLOATS, 2},
    [IR_ROUND] = {"round", IR_CLASS_ELEMENTWISE, 1, FLOATS, 2},
    [IR_AND] = {"and", IR_CLASS_ELEMENTWISE, 2, LOGIC, 1},
    [IR_OR] = {"or", IR_CLASS_ELEMENTWISE, 2, LOGIC, 1},
    [IR_XOR] = {"xor", IR_CLASS_ELEMENTWISE, 2, LOGIC, 1},
    [IR_NOT] = {"not", IR_CLASS_ELEMENTWISE, 1, LOGIC, 1},
    [IR_SHL] = {"shl", IR_CLASS_ELEMENTWISE, 2, INTEGERS, 2},
    [IR_SHR] = {"shr", IR_CLASS_ELEMENTWISE, 2, INTEGERS, 2},
    [IR_EQ] = {"eq", IR_CLASS_ELEMENTWISE, 2, ANY, 1},
    [IR_LT] = {"lt", IR_CLASS_ELEMENTWISE, 2, ANY, 1},
    [IR_LE] = {"le", IR_CLASS_ELEMENTWISE, 2, ANY, 1},
    [IR_SELECT] = {"select", IR_CLASS_ELEMENTWISE, 3, ANY, 1},
    [IR_CONVERT] = {"convert", IR_CLASS_ELEMENTWISE, 1, ANY, 2},
    [IR_BITCAST] = {"bitcast", IR_CLASS_ELEMENTWISE, 1, NUMBERS, 0},
    [IR_EXP] = {"exp", IR_CLASS_ELEMENTWISE, 1, FLOATS, 16},
    [IR_EXPM1] = {"expm1", IR_CLASS_ELEMENTWISE, 1, FLOATS, 20},
    [IR_LOG] = {"log", IR_CLASS_ELEMENTWISE, 1, FLOATS, 28},
    [IR_LOG1P] = {"log1p", IR_CLASS_ELEMENTWISE, 1, FLOATS, 36},
    [IR_TANH] = {"tanh", IR_CLASS_ELEMENTWISE, 1, FLOATS, 18},
    [IR_LOGISTIC] = {"logistic", IR_CLASS_ELEMENTWISE, 1, FLOATS, 18},
    [IR_ERF] = {"erf", IR_CLASS_ELEMENTWISE, 1, FLOATS, 18},
    [IR_SIN] = {"sin", IR_CLASS_ELEMENTWISE, 1, FLOATS, 40},
    [IR_COS] = {"cos", IR_CLASS_ELEMENTWISE, 1, FLOATS, 40},
    [IR_ATAN] = {"atan", IR_CLASS_ELEMENTWISE, 1, FLOATS, 32},
    [IR_POW] = {"pow", IR_CLASS_ELEMENTWISE, 2, FLOATS, 100},
    [IR_FINITE_OR] = {"finite_or", IR_CLASS_ELEMENTWISE, 2, FLOATS, 1},

    [IR_RESHAPE] = {"reshape", IR_CLASS_VIEW, 1, ANY, 0},
    [IR_TRANSPOSE] = {"transpose", IR_CLASS_VIEW, 1, ANY, 0},
    [IR_BROADCAST] = {"broadcast", IR_CLASS_VIEW, 1, ANY, 0},
    [IR_SLICE] = {"slice", IR_CLASS_VIEW, 1, ANY, 0},

    [IR_PAD] = {"pad", IR_CLASS_MOVEMENT, 2, ANY, 0},
    [IR_CONCAT] = {"concat", IR_CLASS_MOVEMENT, -1, ANY, 0},
    [IR_COPY] = {"copy", IR_CLASS_MOVEMENT, 1, ANY, 0},
    [IR_JOIN] = {"join", IR_CLASS_MOVEMENT, 1, INTEGERS, 0},
    [IR_SPREAD] = {"spread", IR_CLASS_MOVEMENT, 1, ANY, 0},
    [IR_GATHER] = {"gather", IR_CLASS_MOVEMENT, -1, ANY, 0},
    [IR_SCATTER] = {"scatter", IR_CLASS_MOVEMENT, -1, ANY, 0},
    [IR_SORT] = {"sort", IR_CLASS_MOVEMENT, 1, ANY, 0},
    [IR_MEASURE] = {"measure", IR_CLASS_MOVEMENT, 1, INTEGERS, 0},

    [IR_REDUCE] = {"reduce", IR_CLASS_REDUCTION, 1, ANY, 0},
    [IR_SCAN] = {"scan", IR_CLASS_REDUCTION, 1, ANY, 0},
    [IR_DOT] = {"dot", IR_CLASS_REDUCTION, 2, NUMBERS, 0},
    [IR_CONV] = {"conv", IR_CLASS_REDUCTION, 2, NUMBERS, 0},
    [IR_WINDOW] = {"window", IR_CLASS_REDUCTION, 1, ANY, 0},

    [IR_IF] = {"if", IR_CLASS_CONTROL, -1, ANY, 0},
    [IR_WHILE] = {"while", IR_CLASS_CONTROL, -1, ANY, 0},
    [IR_DERIVED] = {"derived", IR_CLASS_CONTROL, -1, ANY, 0},
    [IR_CUSTOM] = {"custom", IR_CLASS_CONTROL, -1, ANY, 0},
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
