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

/* A sum is rounded anyway, but a maximum hands on one of its operands as it is. */
static bool keeps_last_bit(const ir_node *node)
{
    return ir_ops[node->op].class != IR_CLASS_REDUCTION || node->attrs.combine == IR_MAX ||
           node->attrs.combine == IR_MIN;
}

static void mark(const ir_graph *g, map *touchy, ir_value x)
{
    map_address_add(&g->cx->arena, touchy, x->node);
}

/* Finds the nodes whose last bit can turn into a whole step, as in round(x / scale). `results` says
 * that the graph's own can. A loop's may, on its next turn. */
static void find_touchy_nodes(const ir_graph *g, bool results, map *touchy)
{
    for (int i = 0; i < g->outputs.count && results; i++)
        mark(g, touchy, g->outputs.at[i].value);
    for (int i = g->nodes.count - 1; i >= 0; i--) {
        const ir_node *node = g->nodes.at[i];
        bool marked = map_address_get(touchy, node);
        if (is_step_function(node) || (marked && keeps_last_bit(node)))
            for (int j = 0; j < node->n_operands; j++)
                mark(g, touchy, node->operands[j]);
        for (int k = 0; k < ir_body_count(node); k++) {
            const ir_graph *body = node->attrs.bodies[k];
            find_touchy_nodes(body, marked || node->op == IR_WHILE, touchy);
            for (int j = 0; j < body->inputs.count; j++)
                if (map_address_get(touchy, body->inputs.at[j].value->node))
                    mark(g, touchy, node->operands[1 + j]);
        }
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
        double size = fabs(ir_tensor_number(t, i));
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

/* reduce(x) = reduce(reduce(x, cut into parts)), where a few long sums would leave threads idle. */
static ir_value reduce_in_parts(ir_builder *b, const ir_node *node, ir_value x)
{
    enum { FEW = 4, LONG = 1 << 16, MOST_PARTS = 16 };
    ir_context *cx = ir_builder_context(b);
    const ir_shape *from = &x->type.shape, *to = &node->results->type.shape;
    if (ir_shape_count(cx, to)->hi >= FEW || ir_shape_count(cx, from)->lo < LONG ||
        from->rank == IR_MAX_RANK)
        return NULL;
    int axis = 0;
    while (!(node->attrs.axes >> axis & 1) || dim_is(from->at[axis], 1))
        axis++;
    for (int parts = MOST_PARTS; parts > 1; parts /= 2) {
        ir_shape cut = {from->rank + 1, {0}};
        for (int i = 0; i < from->rank; i++)
            cut.at[i + (i > axis)] = from->at[i];
        cut.at[axis] = dim_const(cx, parts);
        if (!(cut.at[axis + 1] = dim_exact_div(from->at[axis], cut.at[axis])))
            continue;
        unsigned before = node->attrs.axes & ((1U << axis) - 1),
                 within = (node->attrs.axes - before) << 1;
        ir_value partial =
            ir_reduce(b, node->attrs.combine, ir_reshape(b, x, &cut), before | within);
        return ir_reshape(b, ir_reduce(b, node->attrs.combine, partial, 1U << axis), to);
    }
    return NULL;
}

static ir_value relax_node(ir_builder *b, const ir_node *node, const ir_value *operands,
                           void *touchy)
{
    if (node->op == IR_DIV && !map_address_get(touchy, node))
        return divide_by_reciprocal(b, operands[0], operands[1]);
    if (node->op == IR_REDUCE)
        return reduce_in_parts(b, node, operands[0]);
    return node->op == IR_DOT ? normalize_after_product(b, operands[0], operands[1]) : NULL;
}

/* A softmax before a product has both. */
static bool divides_or_reduces(const ir_node *node)
{
    return node->op == IR_DIV || node->op == IR_REDUCE;
}

const ir_graph *relax(const ir_graph *g)
{
    if (!ir_any_node(g, divides_or_reduces))
        return g;
    map touchy = {0};
    find_touchy_nodes(g, false, &touchy);
    return ir_rewrite(g, relax_node, &touchy);
}
