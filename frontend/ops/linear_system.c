/* Solutions and determinants, with their derivatives. */
#include "frontend/ops/linear_system.h"

#include "frontend/ops/complex_derivative.h"

/* The operands of a derivative. That of a determinant has no right side. */
enum { MATRIX, FACTORS, ORDER, RIGHT_SIDE };

ir_value op_adjoint(op_call *c, ir_value a)
{
    return op_conjugate(c, op_move_axis(c, a, ROWS, COLUMNS));
}

static ir_value inverse_order(op_call *c, ir_value order)
{
    ir_value place = convert(c, op_positions(c, extent(order, ROWS), ROWS, rank(order)), IR_I32);
    ir_value found = equal(c, place, op_adjoint(c, order));
    return reduce(c, IR_MAX, where(c, found, op_adjoint(c, place), like(c, place, 0)),
                  1U << COLUMNS);
}

static ir_value solve_triangle(op_call *c, const op_system *s, op_triangle triangle, ir_value b)
{
    triangle.upper ^= s->adjoint;
    return op_substitute(c, s->adjoint ? op_adjoint(c, s->lu) : s->lu, triangle, b);
}

static ir_value solution(op_call *c, const op_system *s, ir_value b)
{
    static const op_triangle l = {.unit = true}, u = {.upper = true};
    if (!s->order)
        return solve_triangle(c, s, s->triangle, b);
    if (!s->adjoint)
        return solve_triangle(c, s, u, solve_triangle(c, s, l, op_reorder_rows(c, b, s->order)));
    b = solve_triangle(c, s, l, solve_triangle(c, s, u, b));
    return op_reorder_rows(c, b, inverse_order(c, s->order));
}

/* The system of a derivative, in the values that its map may use. */
static op_system system_of(op_call *c, const void *user)
{
    op_system s = *(const op_system *)user;
    s.matrix = c->in[MATRIX];
    s.lu = c->in[FACTORS];
    s.order = s.order ? c->in[ORDER] : NULL;
    return s;
}

/* `b` is NULL for a determinant. */
static ir_value with_rule(op_call *c, ir_value y, op_system s, ir_value b, op_derivative rule)
{
    ir_value operands[] = {s.matrix, s.lu, s.order ? s.order : s.lu, b};
    rule.user = arena_copy(&c->cx->arena, &s, sizeof s);
    rule.n_operands = RIGHT_SIDE + (b != NULL);
    rule.operands = operands;
    return op_with_complex_derivative(c, y, rule);
}

/* A dx = db - dA x */
static void push_solution(op_call *c, const ir_value *given, ir_value *found, const void *user)
{
    op_system s = system_of(c, user);
    ir_value da = given[MATRIX], change = given[RIGHT_SIDE];
    if (da) {
        ir_value shift = op_matrix_product(c, s.adjoint ? op_adjoint(c, da) : da, c->out[0]);
        change = change ? sub(c, change, shift) : unary(c, IR_NEG, shift);
    }
    *found = op_solve(c, s, change);
}

/* A' gb = gx, and gA = -gb x' */
static void pull_solution(op_call *c, const ir_value *given, ir_value *found, const void *user)
{
    op_system s = system_of(c, user);
    s.adjoint = !s.adjoint;
    found[RIGHT_SIDE] = op_solve(c, s, *given);
    ir_value ga =
        op_matrix_product(c, unary(c, IR_NEG, found[RIGHT_SIDE]), op_adjoint(c, c->out[0]));
    found[MATRIX] = s.adjoint ? ga : op_adjoint(c, ga);
}

ir_value op_solve(op_call *c, op_system s, ir_value b)
{
    b = op_with_batch_of(c, is_complex(s.lu) ? convert(c, b, dtype(s.lu)) : b, s.matrix);
    s.matrix = op_with_batch_of(c, s.matrix, b);
    return with_rule(c, solution(c, &s, b), s, b,
                     (op_derivative){.forward = push_solution, .backward = pull_solution});
}

ir_value op_invert(op_call *c, op_system s)
{
    return op_solve(c, s, convert(c, op_compare_places(c, IR_EQ, s.lu), dtype(s.lu)));
}

/* d det(A) = det(A) trace(inverse(A) dA) */
static void push_determinant(op_call *c, const ir_value *given, ir_value *found, const void *user)
{
    ir_value slopes = op_move_axis(c, op_invert(c, system_of(c, user)), ROWS, COLUMNS);
    ir_value trace = reduce(c, IR_ADD, mul(c, slopes, given[MATRIX]), 1U << ROWS | 1U << COLUMNS);
    *found = mul(c, c->out[0], trace);
}

op_system op_general_system(op_call *c, ir_value a, ir_value *determinant)
{
    op_factors f = op_factorize(c, op_stop_gradient(c, a), PIVOT_LARGEST);
    op_system s = {.matrix = a, .lu = f.lu, .order = f.order};
    if (determinant)
        *determinant =
            with_rule(c, f.determinant, s, NULL, (op_derivative){.forward = push_determinant});
    return s;
}

op_system op_triangular_system(op_call *c, ir_value a, op_triangle triangle)
{
    ir_value read = op_compare_places(c, triangle.unit ? IR_LT : IR_LE, a);
    ir_value matrix = where(c, triangle.upper ? read : op_adjoint(c, read), a, like(c, a, 0));
    return (op_system){.matrix = matrix, .lu = op_stop_gradient(c, a), .triangle = triangle};
}
