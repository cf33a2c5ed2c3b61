/* Operators on square matrices, which are the last two axes of a tensor. */
#include "frontend/ops/complex_derivative.h"
#include "frontend/ops/linear_system.h"

#include <math.h>

static ir_value with_rank(op_call *c, ir_value x, int wanted)
{
    while (rank(x) < wanted)
        x = op_unsqueeze(c, x, 0);
    return x;
}

/* The first operand, with its batch last, and the rank of any other. */
static ir_value square_operand(op_call *c)
{
    ir_value x = op_ranked(c, 0, 2, IR_MAX_RANK);
    ir_shape shape = x->type.shape;
    require_eq(c, shape.at[rank(x) - 2], last_extent(x), "the matrices must be square");
    shape.at[rank(x) - 2] = last_extent(x);
    return op_batch_last(c, with_rank(c, reshape(c, x, shape), rank(c->in[c->n_in - 1])));
}

/* As in MatMul, a vector is one column, which leaves no axis in the result. */
static ir_value right_side(op_call *c, ir_value a)
{
    ir_value b = op_ranked(c, 1, 1, IR_MAX_RANK);
    op_require(c, ir_part_dtype(dtype(b)) == ir_part_dtype(dtype(a)),
               "'A' is %s, but 'B' is %s; add a Cast", ir_dtypes[dtype(a)].name,
               ir_dtypes[dtype(b)].name);
    b = op_batch_last(c, with_rank(c, rank(b) == 1 ? op_unsqueeze(c, b, 1) : b, rank(a)));
    ir_shape shape = b->type.shape;
    require_eq(c, shape.at[ROWS], extent(a, ROWS), "'B' must have as many rows as 'A'");
    shape.at[ROWS] = extent(a, ROWS);
    return reshape(c, b, shape);
}

static ir_value solution(op_call *c, ir_value x)
{
    return op_squeeze(c, op_batch_first(c, x), rank(c->in[1]) == 1 ? 1U << (rank(x) - 1) : 0);
}

/* [1, n, batch..] */
static ir_value diagonal(op_call *c, ir_value a)
{
    ir_value k = op_positions(c, extent(a, ROWS), 1, 2);
    return op_gather(c, a, 2, (ir_value[]){k, k});
}

/* A triangle of `beneath`, under a diagonal of `on` and a triangle of `above`. */
static ir_value assembled(op_call *c, ir_value beneath, ir_value on, ir_value above)
{
    ir_value lower = where(c, op_compare_places(c, IR_EQ, beneath), on, beneath);
    return where(c, op_compare_places(c, IR_LT, beneath), above, lower);
}

/* dL = L P, where P is the triangle for which P + P' = inverse(L) dA inverse(L)'. */
static void push_cholesky(op_call *c, const ir_value *given, ir_value *found, const void *user)
{
    (void)user;
    op_system l = op_triangular_system(c, c->out[0], (op_triangle){0});
    ir_value both = op_solve(c, l, op_adjoint(c, op_solve(c, l, *given)));
    ir_value p = assembled(c, both, scaled(c, both, 0.5), like(c, both, 0));
    *found = op_matrix_product(c, c->out[0], p);
}

/* A = L D L' by elimination, and then the factor is L sqrt(D). */
static ir_value lower_factor(op_call *c, ir_value a)
{
    a = assembled(c, a, real_part(a), op_adjoint(c, a));
    ir_value lu = op_factorize(c, op_stop_gradient(c, a), PIVOT_POSITIVE).lu;
    ir_value d = diagonal(c, real_part(lu));
    ir_value root = unary(c, IR_SQRT, where(c, less(c, like(c, d, 0), d), d, like(c, d, NAN)));
    ir_value l = assembled(c, mul(c, lu, root), root, like(c, lu, 0));
    op_derivative rule = {.forward = push_cholesky, .n_operands = 1, .operands = &a};
    return op_with_complex_derivative(c, l, rule);
}

static ir_value cholesky(op_call *c)
{
    ir_value a = square_operand(c);
    if (op_flag(c, "upper", false))
        return op_batch_first(c, op_adjoint(c, lower_factor(c, op_adjoint(c, a))));
    return op_batch_first(c, lower_factor(c, a));
}

static ir_value triangular_solve(op_call *c)
{
    ir_value a = square_operand(c);
    op_triangle triangle = {.upper = op_flag(c, "upper", false),
                            .unit = op_flag(c, "unit_diagonal", false)};
    op_system s = op_triangular_system(c, a, triangle);
    s.adjoint = op_flag(c, "transA", false);
    return solution(c, op_solve(c, s, right_side(c, a)));
}

static ir_value solve(op_call *c)
{
    ir_value a = square_operand(c), b = right_side(c, a);
    return solution(c, op_solve(c, op_general_system(c, a, NULL), b));
}

static ir_value invert(op_call *c)
{
    return op_batch_first(c, op_invert(c, op_general_system(c, square_operand(c), NULL)));
}

static ir_value determinant(op_call *c)
{
    ir_value y = NULL;
    op_general_system(c, square_operand(c), &y);
    return op_squeeze(c, y, 1U << ROWS | 1U << COLUMNS);
}

static const op_row rows[] = {
    {"Cholesky", "A~", "upper", 1, FLOATS, cholesky, 0},
    {"Det", "X~", "", 1, FLOATS, determinant, 0},
    {"Inverse", "X~", "", 1, FLOATS, invert, 0},
    {"Solve", "A~ B~", "", 1, FLOATS, solve, 0},
    {"TriangularSolve", "A~ B~", "upper transA unit_diagonal", 1, FLOATS, triangular_solve, 0},
};

OP_FAMILY(op_linear_algebra, "Linear algebra");
