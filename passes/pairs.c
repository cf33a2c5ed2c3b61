/* Quantized operators expand into i32 products of values that came from bytes. Packed in pairs
 * along the reduction, those take half the loads, and one instruction does two of them. */
#include "passes/pairs.h"

#include "ir/builder.h"
#include "passes/view.h"

#include <math.h>

/* No element of x is further from 0. */
static double magnitude(ir_value x, int depth)
{
    enum { MAX_DEPTH = 12 };
    const ir_node *node = x->node;
    if (ir_dtypes[x->type.dtype].size == 1)
        return UINT8_MAX;
    if (depth == MAX_DEPTH || ir_is_float(x->type.dtype))
        return INFINITY;
    double largest = 0;
    if (node->op == IR_CONST) {
        for (int64_t i = 0; i < ir_tensor_count(&node->attrs.tensor); i++)
            largest =
                fmax(largest,
                     fabs(ir_bits_to_double(x->type.dtype, ir_tensor_get(&node->attrs.tensor, i))));
        return largest;
    }
    bool adds = node->op == IR_ADD || node->op == IR_SUB;
    /* A negative value in a wide unsigned type is a large one. */
    if (x->type.dtype != IR_I32 ||
        !(adds || is_view(x) || node->op == IR_PAD || node->op == IR_CONVERT))
        return INFINITY;
    for (int i = 0; i < node->n_operands; i++) {
        double own = magnitude(node->operands[i], depth + 1);
        largest = adds ? largest + own : fmax(largest, own);
    }
    return largest;
}

/* With the axis last, a constant's i16 are already in pairs. */
static ir_value pack_constant(ir_builder *b, ir_value x, int axis)
{
    int last = x->type.shape.rank - 1, swap[IR_MAX_RANK];
    for (int i = 0; i <= last; i++)
        swap[i] = i == axis ? last : i == last ? axis : i;
    const ir_tensor *halves = ir_known_tensor(b, ir_transpose(b, ir_convert(b, x, IR_I16), swap));
    if (!halves)
        return NULL;
    ir_tensor words = *halves;
    words.dtype = IR_I32;
    words.shape[last] /= 2;
    return ir_transpose(b, ir_constant(b, &words), swap);
}

static ir_value pack(ir_builder *b, ir_value x, int axis)
{
    ir_context *cx = ir_builder_context(b);
    ir_shape shape = x->type.shape;
    shape.at[axis] = dim_divi(shape.at[axis], 2);
    if (x->node->op == IR_BROADCAST &&
        x->node->operands[0]->type.shape.at[axis] == x->type.shape.at[axis])
        return ir_broadcast(b, pack(b, x->node->operands[0], axis), &shape);
    ir_value packed = pack_constant(b, x, axis);
    if (packed)
        return packed;
    ir_value low = ir_slice_axis(b, x, axis, dim_const(cx, 0), 2, shape.at[axis]);
    ir_value high = ir_slice_axis(b, x, axis, dim_const(cx, 1), 2, shape.at[axis]);
    return ir_binary(b, IR_OR, ir_binary(b, IR_AND, low, ir_scalar(b, IR_I32, UINT16_MAX)),
                     ir_binary(b, IR_SHL, high, ir_scalar(b, IR_I32, 16)));
}

static ir_value rewrite(ir_builder *b, const ir_node *node, const ir_value *operands, void *user)
{
    (void)user;
    if ((node->op != IR_DOT && node->op != IR_CONV) || node->results->type.dtype != IR_I32 ||
        node->attrs.times)
        return NULL;
    ir_value x = operands[0], w = operands[1];
    int last = x->type.shape.rank - 1, x_axis = node->op == IR_DOT ? last : 1,
        w_axis = node->op == IR_DOT ? last - 1 : 1;
    dim depth = w->type.shape.at[w_axis];
    if (!dim_is_const(depth) || depth->constant % 2 || magnitude(x, 0) > INT16_MAX ||
        magnitude(w, 0) > INT16_MAX)
        return NULL;
    ir_attrs attrs = node->attrs;
    attrs.times = IR_MUL_PAIRS;
    x = pack(b, x, x_axis);
    return ir_product(b, node->op, x, pack(b, w, w_axis), &attrs);
}

const ir_graph *pair_products(const ir_graph *g)
{
    return ir_rewrite(g, rewrite, NULL);
}
