/* Gaussian elimination and substitution, which all of the linear algebra is made of.
 *
 * Matrices here are [row, column, batch..], so that many small ones fill a vector as well as one
 * large one does. Operands have one rank, and their batch axes broadcast. */
#ifndef FRONTEND_OPS_ELIMINATION_H
#define FRONTEND_OPS_ELIMINATION_H

#include "frontend/ops/formula.h"

enum { ROWS, COLUMNS, FIRST_BATCH_AXIS };

/* From [batch.., row, column], and back. */
ir_value op_batch_last(op_call *c, ir_value x);
ir_value op_batch_first(op_call *c, ir_value x);
/* x, with the batch axes that it and `other` broadcast to. */
ir_value op_with_batch_of(op_call *c, ir_value x, ir_value other);
ir_value op_matrix_product(op_call *c, ir_value x, ir_value y);
/* Row i of the result is row order[i] of x, where `order` is [n, 1, batch..]. */
ir_value op_reorder_rows(op_call *c, ir_value x, ir_value order);
/* Whether row `op` column holds, at each place of a square matrix. */
ir_value op_compare_places(op_call *c, ir_op op, ir_value a);

typedef enum op_pivoting {
    /* The largest in each column. Where all are 0, so is U's diagonal, and elimination goes on. */
    PIVOT_LARGEST,
    /* The diagonal, for a positive definite matrix. After one that is not positive, all is NaN. */
    PIVOT_POSITIVE,
} op_pivoting;

/* op_reorder_rows(a, order) = L U */
typedef struct op_factors {
    ir_value lu;          /* U, and beneath it L, whose diagonal is 1 */
    ir_value order;       /* i32 */
    ir_value determinant; /* [1, 1, batch..]; only under PIVOT_LARGEST */
} op_factors;

op_factors op_factorize(op_call *c, ir_value a, op_pivoting pivoting);

/* What is read of a square matrix. Zeroed, it is the lower triangle with its diagonal. */
typedef struct op_triangle {
    bool upper;
    bool unit; /* the diagonal counts as 1 */
} op_triangle;

/* The x for which triangle(a) x = b. */
ir_value op_substitute(op_call *c, ir_value a, op_triangle triangle, ir_value b);

#endif
