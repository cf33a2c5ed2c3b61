/* The derivative of each primitive: the tangent of its result, in nodes that are linear in the
 * tangents of its operands. At ties and kinks the choices are PyTorch's. */
#include "ir/pass_only.h"
#include "passes/differentiate_internal.h"

#include <math.h>

static ir_value like(ir_builder *b, ir_value x, double value)
{
    return ir_scalar(b, x->type.dtype, value);
}

static ir_value equal(ir_builder *b, ir_value x, ir_value y)
{
    return ir_binary(b, IR_EQ, x, y);
}

static ir_value less(ir_builder *b, ir_value x, ir_value y)
{
    return ir_binary(b, IR_LT, x, y);
}

static ir_value square(ir_builder *b, ir_value x)
{
    return ir_mul(b, x, x);
}

/* These three take NULL for a tangent of zero. */

static ir_value times(ir_builder *b, ir_value t, ir_value slope)
{
    return t ? ir_mul(b, t, slope) : NULL;
}

static ir_value minus(ir_builder *b, ir_value s, ir_value t)
{
    return !t ? s : s ? ir_sub(b, s, t) : ir_unary(b, IR_NEG, t);
}

static ir_value unless(ir_builder *b, ir_value condition, ir_value t)
{
    return t ? ir_select(b, condition, like(b, t, 0), t) : NULL;
}

/* The node again, on the tangents of its floats. */
static ir_value same_on_tangents(ir_builder *b, const ir_node *node, const ir_value *t)
{
    ir_value *operands = diff_new_values(b, node->n_operands);
    for (int i = 0; i < node->n_operands; i++) {
        ir_value x = node->operands[i];
        operands[i] = ir_is_float(x->type.dtype) ? diff_or_zeros(b, t[i], &x->type) : x;
    }
    return ir_reapply(b, node, operands);
}

/* d(x * y) = dx * y + x * dy, for any kind of product. */
static ir_value product(ir_builder *b, const ir_node *node, const ir_value *t)
{
    ir_value terms[2] = {0};
    for (int i = 0; i < 2; i++) {
        ir_value operands[] = {node->operands[0], node->operands[1]};
        operands[i] = t[i];
        terms[i] = t[i] ? ir_reapply(b, node, operands) : NULL;
    }
    return diff_sum(b, terms[0], terms[1]);
}

/* Elementwise. */

/* A tie gives each side half. */
static ir_value extreme(ir_builder *b, const ir_node *node, const ir_value *t)
{
    ir_value x = node->operands[node->op == IR_MIN], y = node->operands[node->op == IR_MAX];
    ir_value share = ir_select(b, equal(b, x, y), like(b, x, 0.5), like(b, x, 1));
    return diff_sum(b, unless(b, less(b, x, y), times(b, t[0], share)),
                    unless(b, less(b, y, x), times(b, t[1], share)));
}

static ir_value sign(ir_builder *b, ir_value x)
{
    ir_value zero = like(b, x, 0);
    return ir_select(b, less(b, zero, x), like(b, x, 1),
                     ir_select(b, less(b, x, zero), like(b, x, -1), zero));
}

/* x^0 is flat in x, and 0^y in y. The factors that would be infinite there are taken at a base of
 * 1, which keeps higher derivatives right everywhere else. */
static ir_value power(ir_builder *b, const ir_node *node, const ir_value *t)
{
    ir_value x = node->operands[0], y = node->operands[1], one = like(b, x, 1);
    ir_value zero = like(b, x, 0), vanishes = equal(b, x, zero), by_base = NULL, by_exponent = NULL;
    if (t[0]) {
        ir_value base = ir_select(b, ir_binary(b, IR_AND, vanishes, equal(b, y, zero)), one, x);
        by_base = ir_mul(b, t[0], ir_mul(b, y, ir_binary(b, IR_POW, base, ir_sub(b, y, one))));
    }
    if (t[1]) {
        ir_value flat = ir_binary(b, IR_AND, vanishes, ir_binary(b, IR_LE, zero, y));
        ir_value logarithm = ir_unary(b, IR_LOG, ir_select(b, flat, one, x));
        by_exponent = ir_mul(b, t[1], ir_mul(b, node->results, logarithm));
    }
    return diff_sum(b, by_base, by_exponent);
}

static ir_value formula(ir_builder *b, const ir_node *node, const ir_value *tangents)
{
    ir_value t = tangents[0], x = node->operands[0], y = node->results, one = like(b, x, 1);
    switch (node->op) {
    case IR_EXP: return ir_mul(b, t, y);
    case IR_EXPM1: return ir_mul(b, t, ir_unary(b, IR_EXP, x));
    case IR_LOG: return ir_div(b, t, x);
    case IR_LOG1P: return ir_div(b, t, ir_add(b, x, one));
    case IR_TANH: return ir_mul(b, t, ir_sub(b, one, square(b, y)));
    case IR_LOGISTIC: return ir_mul(b, t, ir_mul(b, y, ir_sub(b, one, y)));
    case IR_ERF: {
        ir_value bell = ir_unary(b, IR_EXP, ir_unary(b, IR_NEG, square(b, x)));
        return ir_mul(b, t, ir_mul(b, bell, like(b, x, M_2_SQRTPI)));
    }
    case IR_SIN: return ir_mul(b, t, ir_unary(b, IR_COS, x));
    case IR_COS: return ir_mul(b, t, ir_unary(b, IR_NEG, ir_unary(b, IR_SIN, x)));
    case IR_ATAN: return ir_div(b, t, ir_add(b, square(b, x), one));
    case IR_POW: return power(b, node, tangents);
    case IR_FINITE_OR: return tangents[1];
    case IR_NO_FORMULA: break;
    }
    return NULL;
}

/* Reductions. */

/* The product of all the others along an axis: of those before it, times those after. Nothing is
 * divided, so zeros need no care. */
static ir_value product_of_others(ir_builder *b, ir_value x, int axis)
{
    ir_context *cx = ir_builder_context(b);
    ir_value sides[] = {x, ir_flip(b, x, axis)};
    for (int i = 0; i < 2; i++)
        sides[i] = ir_pad_axis(b, ir_scan(b, IR_MUL, sides[i], axis), like(b, x, 1), axis,
                               dim_const(cx, 1), dim_const(cx, -1));
    return ir_mul(b, sides[0], ir_flip(b, sides[1], axis));
}

static ir_value reduced_product(ir_builder *b, ir_value x, ir_value t, unsigned axes)
{
    for (int axis = 0; axis < x->type.shape.rank; axis++) {
        if (axes >> axis & 1) {
            t = ir_reduce(b, IR_ADD, ir_mul(b, t, product_of_others(b, x, axis)), 1U << axis);
            x = ir_reduce(b, IR_MUL, x, 1U << axis);
        }
    }
    return t;
}

/* Where x is the extreme y. A NaN is the extreme of any set that holds one. */
static ir_value attains(ir_builder *b, ir_value x, ir_value y)
{
    return ir_binary(b, IR_OR, equal(b, x, y), ir_unary(b, IR_NOT, equal(b, x, x)));
}

static ir_value only_where(ir_builder *b, ir_value condition, ir_value t)
{
    return ir_select(b, condition, t, like(b, t, 0));
}

/* Tied extremes share evenly. */
static ir_value reduction(ir_builder *b, const ir_node *node, ir_value t)
{
    ir_value x = node->operands[0];
    unsigned axes = node->attrs.axes;
    if (node->attrs.combine == IR_MUL)
        return reduced_product(b, x, t, axes);
    ir_value hit = attains(b, x, node->results);
    ir_value count = ir_reduce(b, IR_ADD, ir_convert(b, hit, x->type.dtype), axes);
    return ir_div(b, ir_reduce(b, IR_ADD, only_where(b, hit, t), axes),
                  ir_binary(b, IR_MAX, count, like(b, x, 1)));
}

/* Each element's number among those that differ from it only on `axes`, in row-major order. */
static ir_value numbers_along(ir_builder *b, const ir_shape *shape, unsigned axes)
{
    ir_value number = ir_scalar(b, IR_I64, 0);
    for (int axis = 0; axis < shape->rank; axis++) {
        ir_shape line = *shape;
        for (int i = 0; i < line.rank; i++)
            line.at[i] = i == axis ? line.at[i] : dim_const(ir_builder_context(b), 1);
        if (axes >> axis & 1)
            number = ir_add(b, ir_mul(b, number, ir_dim_value(b, shape->at[axis])),
                            ir_iota(b, &line, axis));
    }
    return number;
}

/* The first of tied extremes takes all. */
static ir_value pooling(ir_builder *b, const ir_node *node, ir_value t)
{
    const ir_shape *shape = &node->results->type.shape;
    unsigned taps;
    ir_value x = diff_windows(b, node->operands[0], &node->attrs.window, shape, &taps);
    t = diff_windows(b, t, &node->attrs.window, shape, &taps);
    if (node->attrs.combine == IR_MUL)
        return ir_reshape(b, reduced_product(b, x, t, taps), shape);
    if (node->attrs.combine != IR_ADD) {
        ir_shape kept = ir_reduce(b, IR_ADD, t, taps)->type.shape;
        ir_value hit = attains(b, x, ir_reshape(b, node->results, &kept));
        ir_value tap = ir_convert(b, numbers_along(b, &x->type.shape, taps), IR_I32);
        ir_value first =
            ir_reduce(b, IR_MIN, ir_select(b, hit, tap, like(b, tap, INT32_MAX)), taps);
        t = only_where(b, equal(b, tap, first), t);
    }
    return ir_reshape(b, ir_reduce(b, IR_ADD, t, taps), shape);
}

/* The latest of tied extremes takes all. */
static ir_value running_extreme(ir_builder *b, const ir_node *node, ir_value t)
{
    ir_value x = node->operands[0], indices[IR_MAX_RANK];
    int axis = node->attrs.axis;
    for (int i = 0; i < x->type.shape.rank; i++)
        indices[i] = ir_iota(b, &x->type.shape, i);
    ir_value records = only_where(b, attains(b, x, node->results), indices[axis]);
    indices[axis] = ir_scan(b, IR_MAX, records, axis);
    return ir_gather(b, t, x->type.shape.rank, indices);
}

/* With (y before, x, dx) along their first axes: dy[i] = dy[i - 1] * x[i] + y[i - 1] * dx[i]. */
static void running_product_step(closure *body, ir_value trip, ir_value *carried, const void *user)
{
    ir_builder *b = body->b;
    ir_value at[3];
    for (int i = 0; i < 3; i++)
        at[i] = ir_gather(b, closure_import(body, ((const ir_value *)user)[i]), 1, &trip);
    carried[0] = ir_add(b, ir_mul(b, carried[0], at[1]), ir_mul(b, at[0], at[2]));
    carried[1] = ir_scatter(b, IR_REPLACE, carried[1], carried[0], 1, &trip);
}

static ir_value running_product(ir_builder *b, const ir_node *node, ir_value t)
{
    ir_context *cx = ir_builder_context(b);
    int axis = node->attrs.axis;
    ir_value before =
        ir_pad_axis(b, node->results, like(b, t, 1), axis, dim_const(cx, 1), dim_const(cx, -1));
    ir_value rows[] = {before, node->operands[0], t};
    for (int i = 0; i < 3; i++)
        rows[i] = ir_move_axis(b, rows[i], axis, 0);
    ir_type row = {t->type.dtype, {0}};
    for (int i = 1; i < rows[2]->type.shape.rank; i++)
        row.shape.at[row.shape.rank++] = rows[2]->type.shape.at[i];
    ir_value carried[] = {ir_zeros(b, &row), ir_zeros(b, &rows[2]->type)};
    diff_run_loop(b, &(counted_loop){t->type.shape.at[axis], NULL, 2, running_product_step, rows},
                  carried);
    return ir_move_axis(b, carried[1], 0, axis);
}

/* Scatters. */

/* Tied extremes share evenly. */
static ir_value scattered_extreme(ir_builder *b, const ir_node *node, const ir_value *t)
{
    const ir_value *x = node->operands, *indices = x + 2;
    int count = node->n_operands - 2;
    ir_dtype dtype = x[0]->type.dtype;
    ir_value kept = attains(b, x[0], node->results);
    ir_value won = attains(b, x[1], ir_gather(b, node->results, count, indices));
    ir_value ties = ir_scatter(b, IR_ADD, ir_convert(b, kept, dtype), ir_convert(b, won, dtype),
                               count, indices);
    ir_value sum = t[0] ? only_where(b, kept, t[0]) : ir_zeros(b, &x[0]->type);
    sum = t[1] ? ir_scatter(b, IR_ADD, sum, only_where(b, won, t[1]), count, indices) : sum;
    return ir_div(b, sum, ties);
}

typedef struct scatter_lists {
    int count;
    ir_value at[2 + IR_MAX_RANK]; /* the updates, their tangents and the indices, each flattened */
} scatter_lists;

static void scattered_product_step(closure *body, ir_value trip, ir_value *carried,
                                   const void *user)
{
    ir_builder *b = body->b;
    const scatter_lists *lists = user;
    ir_value at[2 + IR_MAX_RANK] = {0}, *indices = at + 2;
    int count = lists->count - 2;
    for (int i = 0; i < lists->count; i++)
        at[i] = ir_gather(b, closure_import(body, lists->at[i]), 1, &trip);
    ir_value gained = ir_mul(b, ir_gather(b, carried[0], count, indices), at[1]);
    ir_value kept = ir_mul(b, ir_gather(b, carried[1], count, indices), at[0]);
    ir_value next = ir_mul(b, ir_gather(b, carried[0], count, indices), at[0]);
    carried[0] = ir_scatter(b, IR_REPLACE, carried[0], next, count, indices);
    carried[1] = ir_scatter(b, IR_REPLACE, carried[1], ir_add(b, kept, gained), count, indices);
}

/* The product rule, one update at a time, which is right for any number of zeros. */
static ir_value scattered_product(ir_builder *b, const ir_node *node, const ir_value *t)
{
    const ir_value *x = node->operands;
    scatter_lists lists = {.count = node->n_operands};
    for (int i = 0; i < lists.count; i++) {
        ir_value list = i == 0 ? x[1] : i == 1 ? diff_or_zeros(b, t[1], &x[1]->type) : x[i];
        lists.at[i] = ir_merge_axes(b, list, 0, x[2]->type.shape.rank);
    }
    ir_value carried[] = {x[0], diff_or_zeros(b, t[0], &x[0]->type)};
    dim length = lists.at[0]->type.shape.at[0];
    diff_run_loop(b, &(counted_loop){length, NULL, 2, scattered_product_step, &lists}, carried);
    return carried[1];
}

static ir_value combination(ir_builder *b, const ir_node *node, const ir_value *t)
{
    bool multiplies = node->attrs.combine == IR_MUL;
    if (node->attrs.combine == IR_ADD || node->attrs.combine == IR_REPLACE)
        return same_on_tangents(b, node, t);
    if (node->op == IR_REDUCE)
        return reduction(b, node, *t);
    if (node->op == IR_SCAN)
        return (multiplies ? running_product : running_extreme)(b, node, *t);
    return (multiplies ? scattered_product : scattered_extreme)(b, node, t);
}

ir_value diff_linearize(ir_builder *b, const ir_node *node, const ir_value *t)
{
    const ir_value *x = node->operands;
    ir_value y = node->results;
    switch (node->op) {
    case IR_ADD: return diff_sum(b, t[0], t[1]);
    case IR_SUB: return minus(b, t[0], t[1]);
    case IR_MUL:
    case IR_DOT:
    case IR_CONV: return product(b, node, t);
    case IR_FMA: return diff_sum(b, diff_sum(b, times(b, t[0], x[1]), times(b, t[1], x[0])), t[2]);
    case IR_DIV: return ir_div(b, minus(b, t[0], times(b, t[1], y)), x[1]);
    case IR_REM: {
        ir_value quotient = ir_unary(b, IR_ROUND, ir_div(b, ir_sub(b, x[0], y), x[1]));
        return minus(b, t[0], times(b, t[1], quotient));
    }
    case IR_MAX:
    case IR_MIN: return extreme(b, node, t);
    case IR_FLOOR:
    case IR_CEIL:
    case IR_ROUND: return NULL;
    case IR_ABS: return ir_mul(b, *t, sign(b, x[0]));
    case IR_SQRT: return ir_div(b, *t, ir_add(b, y, y));
    case IR_ANY_FORMULA: return formula(b, node, t);
    case IR_NEG:
    case IR_SELECT:
    case IR_CONVERT:
    case IR_ANY_VIEW:
    case IR_PAD:
    case IR_CONCAT:
    case IR_COPY:
    case IR_GATHER: return same_on_tangents(b, node, t);
    case IR_SCATTER:
    case IR_REDUCE:
    case IR_SCAN: return combination(b, node, t);
    case IR_WINDOW:
        return pooling(b, node, *t);
        /* A sweep brings none of these here, or only a pass makes them. */
    case IR_PARAM:
    case IR_CONST:
    case IR_DIMS:
    case IR_IOTA:
    case IR_ANY_ON_FIELDS:
    case IR_ANY_ON_BITS:
    case IR_EQ:
    case IR_LT:
    case IR_LE:
    case IR_BITCAST:
    case IR_JOIN:
    case IR_SPREAD:
    case IR_SORT:
    case IR_MEASURE:
    case IR_ANY_CONTROL: break;
    }
    return ir_poison(b, "a %s has no derivative; add a StopGradient", ir_ops[node->op].name);
}
