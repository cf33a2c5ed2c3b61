/* The elements of a reduction are laid in rows of IR_PARTIAL_RESULTS. Each column is joined in
 * order, which fills vectors of any width alike, and then the columns by halves. */
#include "passes/exact.h"

#include "ir/axes.h"
#include "ir/pass_only.h"

/* x with its reduced axes as one, the last. The others stay apart unless that leaves no room. */
static ir_value in_lines(ir_builder *b, ir_value x, unsigned axes)
{
    ir_context *cx = ir_builder_context(b);
    int order[IR_MAX_RANK], n = 0;
    ir_shape lines = {0};
    dim length = dim_const(cx, 1);
    for (unsigned reduced = 0; reduced < 2; reduced++)
        for (int axis = 0; axis < x->type.shape.rank; axis++) {
            dim extent = x->type.shape.at[axis];
            if ((axes >> axis & 1) != reduced)
                continue;
            order[n++] = axis;
            if (reduced)
                length = dim_mul(length, extent);
            else if (lines.rank < IR_MAX_RANK - 2)
                lines.at[lines.rank++] = extent;
            else
                lines.at[lines.rank - 1] = dim_mul(lines.at[lines.rank - 1], extent);
        }
    lines.at[lines.rank++] = length;
    return ir_reshape(b, ir_transpose(b, x, order), &lines);
}

static ir_value part_of(ir_builder *b, ir_value lines, dim start, dim length)
{
    return ir_slice_axis(b, lines, lines->type.shape.rank - 1, start, 1, length);
}

/* The partial results of the first `rows` whole rows. */
static ir_value join_rows(ir_builder *b, ir_op combine, ir_value lines, dim rows)
{
    ir_shape grid = lines->type.shape, partials = grid;
    int last = grid.rank++ - 1;
    grid.at[last] = rows;
    grid.at[last + 1] = partials.at[last] = dim_const(rows->cx, IR_PARTIAL_RESULTS);
    ir_value whole = part_of(b, lines, dim_const(rows->cx, 0), dim_muli(rows, IR_PARTIAL_RESULTS));
    return ir_reshape(b, ir_reduce_in_order(b, combine, ir_reshape(b, whole, &grid), 1U << last),
                      &partials);
}

/* The same with the last, short row, which the identity fills up. */
static ir_value join_columns(ir_builder *b, ir_op combine, ir_value lines, ir_value identity)
{
    int last = lines->type.shape.rank - 1;
    dim length = lines->type.shape.at[last], rows = dim_divi(length, IR_PARTIAL_RESULTS);
    dim done = dim_muli(rows, IR_PARTIAL_RESULTS);
    ir_value partials = join_rows(b, combine, lines, rows);
    if (done == length)
        return partials;
    dim missing = dim_addi(dim_sub(done, length), IR_PARTIAL_RESULTS);
    ir_value rest = part_of(b, lines, done, dim_sub(length, done));
    rest = ir_pad_axis(b, rest, identity, last, dim_const(length->cx, 0), missing);
    return ir_binary(b, combine, partials, rest);
}

static ir_value spell_out(ir_builder *b, const ir_node *node, const ir_value *operands, void *user)
{
    (void)user;
    const ir_type *type = &node->results->type;
    if (node->op != IR_REDUCE || !ir_is_float(type->dtype))
        return NULL;
    ir_context *cx = ir_builder_context(b);
    ir_op combine = node->attrs.combine;
    ir_value identity = ir_scalar_bits(b, type->dtype, ir_identity(combine, type->dtype));
    ir_value lines = in_lines(b, operands[0], node->attrs.axes);
    dim length = lines->type.shape.at[lines->type.shape.rank - 1];
    int count = IR_PARTIAL_RESULTS;
    if (dim_is_const(length) && length->constant <= count)
        count = (int)length->constant;
    else
        lines = join_columns(b, combine, lines, identity);
    if (count == 0)
        return ir_broadcast(b, identity, &type->shape);
    ir_value partial[IR_PARTIAL_RESULTS];
    for (int i = 0; i < count; i++)
        partial[i] = part_of(b, lines, dim_const(cx, i), dim_const(cx, 1));
    for (int half = IR_PARTIAL_RESULTS / 2; half > 0; count = MIN(count, half), half /= 2)
        for (int i = 0; i + half < count; i++)
            partial[i] = ir_binary(b, combine, partial[i], partial[i + half]);
    /* Starting from the identity shows only in a sum of -0, so it can as well come last. */
    return ir_reshape(b, ir_binary(b, combine, partial[0], identity), &type->shape);
}

const ir_graph *spell_out_reductions(const ir_graph *g)
{
    return ir_rewrite(g, spell_out, NULL);
}
