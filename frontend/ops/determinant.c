/* Det, by Gaussian elimination with partial pivoting. The matrices are [row, column, batch], so
 * that many small ones fill a vector as well as one large one does. */
#include "frontend/ops/body.h"

enum { MATRICES, PRODUCT, N_CARRIED };
/* Each step goes over the whole matrix, so a large one sheds its finished part now and then. */
enum { MIN_TRIMMED = 48, TRIMMED_SHARE = 4 };

/* Clears column k beneath the diagonal. The rows above k are never read again. */
static void eliminate(op_call *c, const ir_value *in, ir_value *out, const void *user)
{
    (void)user;
    ir_value a = in[STEP_CARRIED + MATRICES], k = in[STEP_TRIP];
    ir_value row = op_positions(c, extent(a, 0), 0, 3);
    ir_value column = op_unsqueeze(c, op_take(c, a, 1, k), 1);
    ir_value size = where(c, less(c, row, k), like(c, a, -1), unary(c, IR_ABS, column));
    ir_value chosen = op_first_extreme(c, IR_MAX, size, 0),
             pivot = op_take_elements(c, column, 0, chosen);
    ir_value pivot_row = op_take_elements(
        c, a, 0, broadcast(c, chosen, SHAPE(fixed(c, 1), extent(a, 1), extent(a, 2))));

    ir_value swapped = equal(c, row, chosen);
    column = where(c, swapped, op_take(c, column, 0, k), column);
    ir_value factor = divide(c, column, where(c, with(c, IR_EQ, pivot, 0), like(c, a, 1), pivot));
    out[NEXT_CARRIED + MATRICES] =
        sub(c, where(c, swapped, op_take(c, a, 0, k), a), mul(c, factor, pivot_row));
    out[NEXT_CARRIED + PRODUCT] =
        mul(c, in[STEP_CARRIED + PRODUCT],
            where(c, equal(c, chosen, k), pivot, unary(c, IR_NEG, pivot)));
}

ir_value op_determinant(op_call *c)
{
    ir_value x = op_ranked(c, 0, 2, IR_MAX_RANK);
    ir_shape batch = x->type.shape;
    batch.rank -= 2;
    dim n = last_extent(x), one = fixed(c, 1);
    require_eq(c, extent(x, batch.rank), n, "the matrices must be square");
    ir_value a = op_move_axis(c, op_merge_axes(c, x, 0, batch.rank), 0, 2);
    ir_value start[] = {a, broadcast(c, like(c, x, 1), SHAPE(one, one, extent(a, 2)))};
    for (;;) {
        bool last = !dim_is_const(n) || n->constant <= MIN_TRIMMED;
        dim steps = last ? n : dim_divi(n, TRIMMED_SHARE);
        op_loop loop = {.trips = op_dim_value(c, steps, IR_I64),
                        .length = steps,
                        .n_carried = N_CARRIED,
                        .carried = start,
                        .step = eliminate};
        const ir_value *end = op_run_loop(c, &loop);
        if (last)
            return reshape(c, end[PRODUCT], batch);
        n = dim_sub(n, steps);
        start[MATRICES] = slice(c, slice(c, end[MATRICES], 0, steps, n), 1, steps, n);
        start[PRODUCT] = end[PRODUCT];
    }
}
