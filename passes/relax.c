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

static ir_value inside(ir_value x, ir_op op, int operand)
{
    return x && x->node->op == op ? x->node->operands[operand] : NULL;
}

/* The e of sum(e), where e = exp(s - max(s)). The sum is then between 1 and its length. */
static ir_value softmax_terms(ir_value sum)
{
    ir_value e = inside(sum, IR_REDUCE, 0), shifted = inside(e, IR_EXP, 0);
    ir_value largest = inside(inside(shifted, IR_SUB, 1), IR_BROADCAST, 0);
    if (!inside(largest, IR_REDUCE, 0) ||
        inside(largest, IR_REDUCE, 0) != inside(shifted, IR_SUB, 0))
        return NULL;
    const ir_attrs *outer = &sum->node->attrs, *inner = &largest->node->attrs;
    return outer->combine == IR_ADD && inner->combine == IR_MAX && outer->axes == inner->axes
               ? e
               : NULL;
}

/* Between these, a number and its reciprocal are both normal. */
#define TINY 0x1p-100
#define VAST 0x1p100

static bool has_normal_reciprocal(ir_value y)
{
    if (y->node->op != IR_CONST)
        return y->node->op == IR_SQRT || softmax_terms(y);
    const ir_tensor *t = &y->node->attrs.tensor;
    for (int64_t i = 0; i < ir_tensor_count(t); i++) {
        double size = fabs(ir_bits_to_double(t->dtype, ir_tensor_get(t, i)));
        if (!(size > TINY && size < VAST))
            return false;
    }
    return true;
}

/* x / broadcast(y) = (x * s) * broadcast(1 / (y * s)), where the power of two s is 1 unless 1 / y
 * would overflow or lose bits. */
static ir_value divide_by_reciprocal(ir_builder *b, ir_value x, ir_value divisor)
{
    ir_dtype dtype = x->type.dtype;
    ir_value y = inside(divisor, IR_BROADCAST, 0);
    if (dtype != IR_F32 || !y)
        return NULL;
    ir_value s = ir_scalar(b, dtype, 1), one = s;
    if (!has_normal_reciprocal(y)) {
        ir_value size = ir_unary(b, IR_ABS, y);
        s = ir_select(b, ir_binary(b, IR_LT, size, ir_scalar(b, dtype, TINY)),
                      ir_scalar(b, dtype, 0x1p64), s);
        s = ir_select(b, ir_binary(b, IR_LT, ir_scalar(b, dtype, VAST), size),
                      ir_scalar(b, dtype, 0x1p-32), s);
    }
    return ir_mul(b, ir_mul(b, x, s), ir_div(b, one, ir_mul(b, y, s)));
}

/* dot(e * (1 / sum(e)), v) = dot(e, v) * (1 / sum(e)) for the rows of a softmax, which spares a
 * pass over them. Each e is at most 1, so the product grows by no more than their length. */
static ir_value normalize_after_product(ir_builder *b, ir_value x, ir_value v)
{
    ir_value scale = inside(inside(x, IR_MUL, 1), IR_BROADCAST, 0), sum = inside(scale, IR_DIV, 1);
    ir_value e = softmax_terms(sum);
    int last = x->type.shape.rank - 1;
    if (!e || e != inside(x, IR_MUL, 0) || sum->node->attrs.axes != 1U << last)
        return NULL;
    /* Only rows of nothing have a sum below 1, and their product must stay 0. */
    ir_value one = ir_scalar(b, x->type.dtype, 1);
    return ir_mul(b, ir_dot(b, e, v),
                  ir_div(b, scale->node->operands[0], ir_binary(b, IR_MAX, sum, one)));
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
