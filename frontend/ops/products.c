/* Matrix products. */
#include "frontend/ops/formula.h"

#include <math.h>

/* A vector is a row on the left and a column on the right, and leaves no axis in the result. */
ir_value op_matmul(op_call *c, ir_value x, ir_value y)
{
    op_require(c, rank(x) > 0 && rank(y) > 0, "a scalar has no matrix product; use Mul");
    bool row = rank(x) == 1, column = rank(y) == 1;
    ir_value z = dot(c, row ? op_unsqueeze(c, x, 0) : x, column ? op_unsqueeze(c, y, 1) : y);
    return op_squeeze(c, z, (unsigned)row << (rank(z) - 2) | (unsigned)column << (rank(z) - 1));
}

static ir_value matmul(op_call *c)
{
    return op_matmul(c, c->in[0], c->in[1]);
}

static ir_value gemm_factor(op_call *c, ir_value x, const char *name)
{
    double factor = op_float(c, name, 1);
    op_require(c, !ir_is_integer(dtype(x)) || factor == trunc(factor),
               "attribute '%s' must be a whole number for integer operands", name);
    return scaled(c, x, factor);
}

static ir_value gemm(op_call *c)
{
    ir_value x = op_ranked(c, 0, 1, IR_MAX_RANK), w = op_ranked(c, 1, 2, 2);
    if (op_flag(c, "transA", false) && rank(x) > 1)
        x = op_move_axis(c, x, rank(x) - 1, rank(x) - 2);
    if (op_flag(c, "transB", false))
        w = op_move_axis(c, w, 1, 0);
    ir_value y = gemm_factor(c, op_matmul(c, x, w), "alpha");
    /* As in BLAS, C is not read when beta is 0. */
    if (!c->in[2] || op_float(c, "beta", 1) == 0)
        return y;
    return add(c, y, broadcast(c, gemm_factor(c, c->in[2], "beta"), y->type.shape));
}

static ir_value grouped_matmul(op_call *c)
{
    ir_value x = op_ranked(c, 0, 2, 2), w = op_ranked(c, 1, 3, 3), groups = op_ranked(c, 2, 2, 2);
    require_eq(c, extent(groups, 0), extent(x, 0), "each token needs one row of groups");
    w = op_flag(c, "transB", false) ? op_move_axis(c, w, 2, 1) : w;
    x = op_unsqueeze(c, op_unsqueeze(c, x, 1), 1);
    ir_value y = op_squeeze(c, dot(c, x, op_take(c, w, 0, groups)), 1U << 2);
    if (!c->in[3])
        return y;
    ir_value bias = broadcast(c, op_ranked(c, 3, 2, 2), SHAPE(extent(w, 0), extent(w, 2)));
    return add(c, y, op_take(c, bias, 0, groups));
}

static const op_row rows[] = {
    {"Einsum", "Inputs*~", "equation!", 1, NUMBERS, op_einsum, 0},
    {"Gemm", "A~ B~ C?~", "alpha beta transA transB", 1, NUMBERS, gemm, 0},
    {"GroupedMatMul", "input weights group_indices# bias?", "transB", 1, NUMBERS, grouped_matmul,
     0},
    {"MatMul", "A~ B~", "", 1, NUMBERS, matmul, 0},
};

OP_FAMILY(op_products, "Matrix products");
