/* Each rewrite is one function, with its algebra above it. */
#include "passes/relax.h"

#include "ir/builder.h"

#include <math.h>

/* Whether every element, and so its reciprocal, is far from the ends of f32's range. */
static bool is_moderate(const ir_tensor *t)
{
    for (int64_t i = 0; i < ir_tensor_count(t); i++) {
        double size = fabs(ir_bits_to_double(t->dtype, ir_tensor_get(t, i)));
        if (!(size > 0x1p-100 && size < 0x1p100))
            return false;
    }
    return true;
}

/* x / broadcast(y) = x * broadcast(1 / y) */
static ir_value divide_by_reciprocal(ir_builder *b, ir_value x, ir_value y)
{
    if (!ir_is_float(x->type.dtype) || y->node->op != IR_BROADCAST)
        return NULL;
    ir_value shared = y->node->operands[0];
    if (shared->node->op == IR_CONST && !is_moderate(&shared->node->attrs.tensor))
        return NULL;
    return ir_mul(b, x, ir_div(b, ir_scalar(b, x->type.dtype, 1), shared));
}

static ir_value relax_node(ir_builder *b, const ir_node *node, const ir_value *operands, void *user)
{
    (void)user;
    return node->op == IR_DIV ? divide_by_reciprocal(b, operands[0], operands[1]) : NULL;
}

const ir_graph *relax(const ir_graph *g)
{
    return ir_rewrite(g, relax_node, NULL);
}
