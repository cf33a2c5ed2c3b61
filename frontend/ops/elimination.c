/* A small matrix is eliminated a column at a time. A large one goes by panels of columns: each is
 * eliminated as a small matrix is, and then updates the rest with one matrix product. Every step of
 * a loop has the same shapes, so the code does not grow with the matrix. */
#include "frontend/ops/elimination.h"

#include "frontend/ops/body.h"

#include <math.h>

enum {
    /* A matrix up to this size stays in L1, where panels would gain nothing. */
    MAX_UNBLOCKED = 48,
    /* Deep enough for a product to run near its peak. */
    PANEL_WIDTH = 32,
    /* Written out, steps need no copies and no checks on indices, but each is code of its own. */
    MAX_UNROLLED = 12,
};

ir_value op_batch_last(op_call *c, ir_value x)
{
    return op_move_axis(c, op_move_axis(c, x, rank(x) - 1, 0), rank(x) - 1, 0);
}

ir_value op_batch_first(op_call *c, ir_value x)
{
    return op_move_axis(c, op_move_axis(c, x, 0, rank(x) - 1), 0, rank(x) - 1);
}

ir_value op_matrix_product(op_call *c, ir_value x, ir_value y)
{
    if (dim_is(extent(x, COLUMNS), 1))
        return mul(c, x, y);
    return op_batch_last(c, dot(c, op_batch_first(c, x), op_batch_first(c, y)));
}

/* x's shape, with another number of rows and columns. */
static ir_shape resized(ir_value x, dim rows, dim columns)
{
    ir_shape shape = x->type.shape;
    shape.at[ROWS] = rows;
    shape.at[COLUMNS] = columns;
    return shape;
}

ir_value op_with_batch_of(op_call *c, ir_value x, ir_value other)
{
    ir_shape wanted = resized(other, extent(x, ROWS), extent(x, COLUMNS)), shape;
    if (!ir_broadcast_shapes(c->b, &x->type.shape, &wanted, &shape))
        op_abandon(c);
    return broadcast(c, x, shape);
}

ir_value op_reorder_rows(op_call *c, ir_value x, ir_value order)
{
    /* No index chooses the column, so a row is read whole. */
    int last = rank(x) - 1;
    x = op_move_axis(c, op_with_batch_of(c, x, order), COLUMNS, last);
    ir_value indices[IR_MAX_RANK] = {op_squeeze(c, order, 1U << COLUMNS)};
    for (int axis = 1; axis < last; axis++)
        indices[axis] = op_positions(c, extent(x, axis), axis, last);
    return op_move_axis(c, op_gather(c, x, last, indices), last, COLUMNS);
}

static ir_value places(op_call *c, ir_value x, int axis)
{
    return convert(c, op_positions(c, extent(x, axis), axis, rank(x)), IR_I32);
}

ir_value op_compare_places(op_call *c, ir_op op, ir_value a)
{
    return binary(c, op, places(c, a, ROWS), places(c, a, COLUMNS));
}

static ir_value line(op_call *c, ir_value x, int axis, ir_value k)
{
    return op_unsqueeze(c, op_take(c, x, axis, k), axis);
}

static ir_value head(op_call *c, ir_value x, int axis, dim count)
{
    return slice(c, x, axis, fixed(c, 0), count);
}

static ir_value tail(op_call *c, ir_value x, int axis, dim start)
{
    return slice(c, x, axis, start, dim_sub(extent(x, axis), start));
}

static ir_value join(op_call *c, ir_value first, ir_value second, int axis)
{
    return concat(c, 2, ((ir_value[]){first, second}), axis);
}

/* All `length` trips of a loop, written out if they are few. */
static const ir_value *run_steps(op_call *c, op_loop loop)
{
    if (!dim_is_const(loop.length) || loop.length->constant > MAX_UNROLLED ||
        loop.length->constant == 0)
        return op_run_loop(c, &loop);
    int trips = (int)loop.length->constant;
    ir_value *in = op_values(c, STEP_CARRIED + loop.n_carried + 1);
    ir_value *out = op_values(c, NEXT_CARRIED + loop.n_carried + 1);
    ir_value *emitted = op_values(c, trips);
    for (int trip = 0; trip < trips; trip++) {
        in[STEP_TRIP] = ir_scalar(c->b, IR_I64, trip);
        for (int i = 0; i < loop.n_carried; i++)
            in[STEP_CARRIED + i] = trip ? out[NEXT_CARRIED + i] : loop.carried[i];
        loop.step(c, in, out, loop.user);
        emitted[trip] = out[NEXT_CARRIED + loop.n_carried];
    }
    if (loop.n_emitted)
        out[NEXT_CARRIED + loop.n_carried] = op_stack(c, trips, emitted, 0);
    return out + NEXT_CARRIED;
}

/* Panels as equal as can be, which cover a little more than the matrix. */
typedef struct panels {
    dim count, width;
} panels;

static panels panels_of(dim n)
{
    dim count = dim_max(dim_ceil_divi(n, PANEL_WIDTH), dim_const(n->cx, 1));
    return (panels){count, dim_ceil_div(n, count)};
}

static ir_value padded(op_call *c, ir_value x, int axis, panels p)
{
    dim n = extent(x, axis), size = dim_mul(p.count, p.width);
    ir_value y =
        op_pad_axis(c, x, like(c, x, 0), axis, fixed(c, 0), dim_max(dim_sub(size, n), fixed(c, 0)));
    return head(c, y, axis, size);
}

/* With the identity beyond its last row and column. */
static ir_value padded_square(op_call *c, ir_value a, panels p)
{
    ir_value y = padded(c, padded(c, a, ROWS, p), COLUMNS, p);
    if (extent(y, ROWS) == extent(a, ROWS))
        return a;
    ir_value beyond =
        binary(c, IR_LE, op_dim_value(c, extent(a, ROWS), IR_I32), places(c, y, ROWS));
    return where(c, binary(c, IR_AND, beyond, op_compare_places(c, IR_EQ, y)), like(c, y, 1), y);
}

/* Substitution. */

typedef struct substitution {
    ir_value columns; /* [panel, row, column of the panel, batch..] */
    bool unit;
} substitution;

static ir_value substitute_by_panels(op_call *c, ir_value a, bool unit, ir_value b, dim count);

/* Emits one panel's rows of x, and takes their share from b. No row of b is read after its turn, so
 * what the other triangle does to it is harmless. */
static void substitution_step(op_call *body, const ir_value *in, ir_value *out, const void *user)
{
    const substitution *s = user;
    ir_value columns = op_import_entry(body, s->columns, in[STEP_TRIP]), b = in[STEP_CARRIED];
    op_call inner = op_enter(body), *c = &inner;
    dim count = extent(s->columns, 0), width = extent(columns, COLUMNS);
    ir_value corner = op_take(c, op_split_axis(c, columns, ROWS, count), 0, in[STEP_TRIP]);
    ir_value x = op_take(c, op_split_axis(c, b, ROWS, count), 0, in[STEP_TRIP]);
    if (!dim_is(width, 1))
        x = substitute_by_panels(c, corner, s->unit, x, width);
    else if (!s->unit)
        x = divide(c, x, corner);
    out[NEXT_CARRIED] = sub(c, b, op_matrix_product(c, columns, x));
    out[NEXT_CARRIED + 1] = x;
}

static ir_value substitute_by_panels(op_call *c, ir_value a, bool unit, ir_value b, dim count)
{
    substitution s = {op_move_axis(c, op_split_axis(c, a, COLUMNS, count), COLUMNS, 0), unit};
    op_loop loop = {.length = count,
                    .n_carried = 1,
                    .n_emitted = 1,
                    .carried = &b,
                    .step = substitution_step,
                    .user = &s};
    return op_merge_axes(c, run_steps(c, loop)[1], 0, 2);
}

ir_value op_substitute(op_call *c, ir_value a, op_triangle triangle, ir_value b)
{
    dim n = extent(a, ROWS);
    b = op_with_batch_of(c, b, a);
    if (dim_is(n, 0))
        return b;
    /* Read backwards, an upper triangle is a lower one. */
    if (triangle.upper) {
        a = op_flip(c, op_flip(c, a, ROWS), COLUMNS);
        b = op_flip(c, b, ROWS);
    }
    panels p = n->hi <= MAX_UNBLOCKED ? (panels){n, fixed(c, 1)} : panels_of(n);
    ir_value x = substitute_by_panels(c, padded_square(c, a, p), triangle.unit,
                                      padded(c, b, ROWS, p), p.count);
    x = head(c, x, ROWS, n);
    return triangle.upper ? op_flip(c, x, ROWS) : x;
}

/* Elimination. */

enum { LU, ORDER, DETERMINANT, N_FACTORS };

typedef struct elimination {
    op_pivoting pivoting;
    ir_value live; /* i32: how many of the rows take part */
    dim width;     /* of a panel */
} elimination;

/* The first of the largest in a column, from row k on. As in LAPACK, a size is |re| + |im|. */
static ir_value choose_pivot(op_call *c, ir_value column, ir_value k, ir_value is_live)
{
    ir_value size = unary(c, IR_ABS, real_part(column));
    if (is_complex(column))
        size = add(c, size, unary(c, IR_ABS, imaginary_part(c->b, column)));
    ir_value open = binary(c, IR_AND, binary(c, IR_LE, k, places(c, column, ROWS)), is_live);
    ir_value first = op_first_extreme(c, IR_MAX, where(c, open, size, like(c, size, -1)), ROWS);
    return convert(c, first, IR_I32);
}

/* Clears one column beneath the diagonal, and keeps the multipliers there. */
static void column_step(op_call *c, const ir_value *in, ir_value *out, const void *user)
{
    const elimination *e = user;
    ir_value a = in[STEP_CARRIED + LU], order = in[STEP_CARRIED + ORDER];
    ir_value determinant = in[STEP_CARRIED + DETERMINANT], trip = in[STEP_TRIP],
             k = convert(c, trip, IR_I32);
    ir_value row = places(c, a, ROWS), is_live = less(c, row, op_import(c, e->live));
    ir_value column = line(c, a, COLUMNS, trip), pivot_row = line(c, a, ROWS, trip), pivot;
    if (e->pivoting == PIVOT_LARGEST) {
        ir_value chosen = choose_pivot(c, column, k, is_live), displaced = pivot_row;
        ir_value leaves = equal(c, row, chosen), arrives = equal(c, row, k);
        pivot_row = op_reorder_rows(c, a, chosen);
        pivot = op_reorder_rows(c, column, chosen);
        determinant =
            mul(c, determinant, where(c, less(c, k, chosen), unary(c, IR_NEG, pivot), pivot));
        pivot = where(c, with(c, IR_EQ, pivot, 0), like(c, a, 1), pivot);
        a = where(c, leaves, displaced, where(c, arrives, pivot_row, a));
        column = where(c, leaves, line(c, column, ROWS, trip), column);
        order = where(c, leaves, line(c, order, ROWS, trip),
                      where(c, arrives, op_reorder_rows(c, order, chosen), order));
    } else {
        pivot = real_part(line(c, column, ROWS, trip));
        pivot = where(c, less(c, like(c, pivot, 0), pivot), pivot, like(c, pivot, NAN));
    }
    ir_value factor = divide(c, column, pivot), place = places(c, a, COLUMNS);
    ir_value cleared = where(c, equal(c, place, k), factor, sub(c, a, mul(c, factor, pivot_row)));
    ir_value below = binary(c, IR_AND, less(c, k, row), is_live);
    out[NEXT_CARRIED + LU] =
        where(c, binary(c, IR_AND, below, binary(c, IR_LE, k, place)), cleared, a);
    out[NEXT_CARRIED + ORDER] = order;
    out[NEXT_CARRIED + DETERMINANT] = determinant;
}

typedef void step_function(op_call *c, const ir_value *in, ir_value *out, const void *user);

static op_factors eliminate(op_call *c, ir_value a, const elimination *e, dim steps,
                            step_function *step)
{
    dim one = fixed(c, 1);
    ir_value start[N_FACTORS] = {
        [LU] = a,
        [ORDER] = broadcast(c, places(c, a, ROWS), resized(a, extent(a, ROWS), one)),
        [DETERMINANT] = broadcast(c, convert(c, like(c, a, 1), dtype(a)), resized(a, one, one)),
    };
    op_loop loop = {
        .length = steps, .n_carried = N_FACTORS, .carried = start, .step = step, .user = e};
    const ir_value *end = run_steps(c, loop);
    return (op_factors){end[LU], end[ORDER], end[DETERMINANT]};
}

/* Eliminates the first panel, and then rolls it to the far end of both axes. So the rows and
 * columns that are still live always come first, and after the last step all are back in their
 * places. */
static void panel_step(op_call *body, const ir_value *in, ir_value *out, const void *user)
{
    elimination e = *(const elimination *)user;
    op_call inner = op_enter(body), *c = &inner;
    dim w = e.width;
    ir_value a = in[STEP_CARRIED + LU], width = op_dim_value(c, w, IR_I32);
    ir_value done = mul(c, convert(c, in[STEP_TRIP], IR_I32), width);
    e.live = sub(c, op_dim_value(c, extent(a, ROWS), IR_I32), done);
    op_factors panel = eliminate(c, head(c, a, COLUMNS, w), &e, w, column_step);
    ir_value corner = head(c, panel.lu, ROWS, w), left = tail(c, panel.lu, ROWS, w);

    ir_value right = op_reorder_rows(c, tail(c, a, COLUMNS, w), panel.order);
    ir_value top = head(c, right, ROWS, w), rest = tail(c, right, ROWS, w);
    ir_value live = sub(c, e.live, width), is_live = less(c, places(c, rest, COLUMNS), live);
    top = where(c, is_live, substitute_by_panels(c, corner, true, top, w), top);
    is_live = binary(c, IR_AND, is_live, less(c, places(c, rest, ROWS), live));
    rest = where(c, is_live, sub(c, rest, op_matrix_product(c, left, top)), rest);

    ir_value order = op_reorder_rows(c, in[STEP_CARRIED + ORDER], panel.order);
    out[NEXT_CARRIED + LU] =
        join(c, join(c, rest, left, COLUMNS), join(c, top, corner, COLUMNS), ROWS);
    out[NEXT_CARRIED + ORDER] = join(c, tail(c, order, ROWS, w), head(c, order, ROWS, w), ROWS);
    out[NEXT_CARRIED + DETERMINANT] = mul(c, in[STEP_CARRIED + DETERMINANT], panel.determinant);
}

op_factors op_factorize(op_call *c, ir_value a, op_pivoting pivoting)
{
    dim n = extent(a, ROWS);
    panels p = panels_of(n);
    elimination e = {pivoting, op_dim_value(c, n, IR_I32), p.width};
    if (n->hi <= MAX_UNBLOCKED)
        return eliminate(c, a, &e, n, column_step);
    op_factors f = eliminate(c, padded_square(c, a, p), &e, p.count, panel_step);
    f.lu = head(c, head(c, f.lu, ROWS, n), COLUMNS, n);
    /* A NaN can bring up a row of the padding. */
    f.order = binary(c, IR_MIN, head(c, f.order, ROWS, n), with(c, IR_SUB, e.live, 1));
    return f;
}
