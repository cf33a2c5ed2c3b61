/* Operators on square matrices, which are the last two axes of a tensor. */
#include "frontend/ops/elimination.h"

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
    b = is_complex(a) ? convert(c, b, dtype(a)) : b;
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

static ir_value adjoint(op_call *c, ir_value a)
{
    return op_conjugate(c, op_move_axis(c, a, ROWS, COLUMNS));
}

/* [1, n, batch..] */
static ir_value diagonal(op_call *c, ir_value a)
{
    ir_value k = op_positions(c, extent(a, ROWS), 1, 2);
    return op_gather(c, a, 2, (ir_value[]){k, k});
}

/* A = L D L' by elimination, and then the factor is L sqrt(D). */
static ir_value cholesky(op_call *c)
{
    bool upper = op_flag(c, "upper", false);
    ir_value a = upper ? adjoint(c, square_operand(c)) : square_operand(c);
    ir_value above = op_compare_places(c, IR_LT, a);
    ir_value lu = op_factorize(c, where(c, above, adjoint(c, a), a), PIVOT_POSITIVE).lu;
    ir_value d = diagonal(c, real_part(lu));
    ir_value root = unary(c, IR_SQRT, where(c, less(c, like(c, d, 0), d), d, like(c, d, NAN)));
    ir_value l = where(c, op_compare_places(c, IR_EQ, a), root, mul(c, lu, root));
    l = where(c, above, like(c, l, 0), l);
    return op_batch_first(c, upper ? adjoint(c, l) : l);
}

static ir_value triangular_solve(op_call *c)
{
    ir_value a = square_operand(c);
    bool transposes = op_flag(c, "transA", false);
    op_triangle triangle = {.upper = op_flag(c, "upper", false) != transposes,
                            .unit = op_flag(c, "unit_diagonal", false)};
    return solution(c,
                    op_substitute(c, transposes ? adjoint(c, a) : a, triangle, right_side(c, a)));
}

static ir_value solve_with_pivots(op_call *c, ir_value a, ir_value b)
{
    op_factors f = op_factorize(c, a, PIVOT_LARGEST);
    b = op_substitute(c, f.lu, (op_triangle){.unit = true}, op_reorder_rows(c, b, f.order));
    return op_substitute(c, f.lu, (op_triangle){.upper = true}, b);
}

static ir_value solve(op_call *c)
{
    ir_value a = square_operand(c);
    return solution(c, solve_with_pivots(c, a, right_side(c, a)));
}

static ir_value invert(op_call *c)
{
    ir_value a = square_operand(c), identity = convert(c, op_compare_places(c, IR_EQ, a), dtype(a));
    return op_batch_first(c, solve_with_pivots(c, a, identity));
}

static ir_value determinant(op_call *c)
{
    op_factors f = op_factorize(c, square_operand(c), PIVOT_LARGEST);
    return op_squeeze(c, f.determinant, 1U << ROWS | 1U << COLUMNS);
}

static const op_row rows[] = {
    {"Cholesky", "A~", "upper", 1, FLOATS, cholesky, 0},
    {"Det", "X~", "", 1, FLOATS, determinant, 0},
    {"Inverse", "X~", "", 1, FLOATS, invert, 0},
    {"Solve", "A~ B~", "", 1, FLOATS, solve, 0},
    {"TriangularSolve", "A~ B~", "upper transA unit_diagonal", 1, FLOATS, triangular_solve, 0},
};

OP_FAMILY(op_linear_algebra, "Linear algebra");
