/* Each rewrite is one function, with its algebra above it. */
#include "passes/relax.h"

#include "ir/builder.h"

#include <math.h>

static bool is_step_function(const ir_node *node)
{
    switch (node->op) {
    case IR_FLOOR:
    case IR_CEIL:
    case IR_ROUND:
    case IR_REM:
    case IR_EQ:
    case IR_LT:
    case IR_LE: return true;
    case IR_CONVERT: return !ir_is_float(node->results[0].type.dtype);
    default: return false;
    }
}

/* Finds the nodes whose last bit can turn into a whole step, as in round(x / scale). */
static void find_touchy_nodes(const ir_graph *g, map *touchy)
{
    for (int i = g->nodes.count - 1; i >= 0; i--) {
        const ir_node *node = g->nodes.at[i];
        for (int body = 0; body < ir_body_count(node); body++)
            find_touchy_nodes(node->attrs.bodies[body], touchy);
        bool passes_on = ir_ops[node->op].class != IR_CLASS_REDUCTION &&
                         map_get(touchy, &node, sizeof(const ir_node *));
        for (int j = 0; j < node->n_operands && (passes_on || is_step_function(node)); j++)
            *map_slot(&g->cx->arena, touchy, &node->operands[j]->node, sizeof(const ir_node *)) =
                touchy;
    }
}

/* Whether every element, and so its reciprocal, is far from the ends of f32's range. */
static bool is_moderate(const ir_tensor *t)
{
    for (int64_t i = 0; i < ir_tensor_count(t); i++) {
        double size = fabs(ir_bits_to_double(t->dtype, ir_tensor_get(t, i)));
        if (!(size > 0x1p-100 && size < 0x1p100))
            return false;
    }
    return true;
}

/* x / broadcast(y) = x * broadcast(1 / y) */
static ir_value divide_by_reciprocal(ir_builder *b, ir_value x, ir_value y)
{
    if (!ir_is_float(x->type.dtype) || y->node->op != IR_BROADCAST)
        return NULL;
    ir_value shared = y->node->operands[0];
    if (shared->node->op == IR_CONST && !is_moderate(&shared->node->attrs.tensor))
        return NULL;
    return ir_mul(b, x, ir_div(b, ir_scalar(b, x->type.dtype, 1), shared));
}

static ir_value inside(ir_value x, ir_op op, int operand)
{
    return x && x->node->op == op ? x->node->operands[operand] : NULL;
}

/* With e = exp(s - max(s)) along rows: dot(e * (1 / sum(e)), v) = dot(e, v) * (1 / sum(e)), which
 * spares a pass over the rows. Each e is at most 1, so the product grows by no more than their
 * length. */
static ir_value normalize_after_product(ir_builder *b, ir_value x, ir_value v)
{
    ir_value e = inside(x, IR_MUL, 0), scale = inside(inside(x, IR_MUL, 1), IR_BROADCAST, 0);
    ir_value sum = inside(scale, IR_DIV, 1);
    ir_value largest = inside(inside(inside(e, IR_EXP, 0), IR_SUB, 1), IR_BROADCAST, 0);
    int last = x->type.shape.rank - 1;
    if (!e || inside(sum, IR_REDUCE, 0) != e || sum->node->attrs.axes != 1U << last ||
        !inside(largest, IR_REDUCE, 0) || largest->node->attrs.combine != IR_MAX)
        return NULL;
    /* A row of nothing has no sum to divide by. */
    dim length = x->type.shape.at[last];
    if (length->lo < 1 && length != x->type.shape.at[last - 1])
        return NULL;
    return ir_mul(b, ir_dot(b, e, v), scale);
}

static ir_value relax_node(ir_builder *b, const ir_node *node, const ir_value *operands,
                           void *touchy)
{
    if (node->op == IR_DIV && !map_get(touchy, &node, sizeof(const ir_node *)))
        return divide_by_reciprocal(b, operands[0], operands[1]);
    return node->op == IR_DOT ? normalize_after_product(b, operands[0], operands[1]) : NULL;
}

const ir_graph *relax(const ir_graph *g)
{
    map touchy = {0};
    find_touchy_nodes(g, &touchy);
    return ir_rewrite(g, relax_node, &touchy);
}
