/* Quantized operators expand into i32 products of values that came from bytes. Integers wrap, so
 * these rewrites change no bit. */
#include "passes/words.h"

#include "ir/axes.h"
#include "ir/pass_only.h"
#include "passes/contraction.h"
#include "passes/dequantized.h"
#include "passes/view.h"

ir_dtype first_bytes(const ir_cpu *cpu)
{
    return cpu->arch == IR_ARCH_X86_64 ? IR_U8 : IR_I8;
}

/* Zeros fill the last word. Weights are packed now, however much that is. */
static ir_value in_words(ir_builder *b, ir_value x, int axis)
{
    int fields = ir_dtypes[IR_I32].size / ir_dtypes[x->type.dtype].size;
    dim depth = x->type.shape.at[axis], none = dim_const(depth->cx, 0);
    dim missing = dim_sub(dim_muli(dim_ceil_divi(depth, fields), fields), depth);
    ir_value words =
        ir_join(b, ir_pad_axis(b, x, ir_scalar(b, x->type.dtype, 0), axis, none, missing), axis);
    const ir_tensor *known = varying_axes(x) == long_axes(x) ? ir_known_tensor(b, words) : NULL;
    return known ? ir_constant(b, known) : words;
}

static ir_value multiply_words(const contraction *c, ir_value x, ir_value w, ir_op times)
{
    x = in_words(c->b, x, c->x_depth);
    return contract(c, x, in_words(c->b, w, c->w_depth), times);
}

/* Padding would shift every group after the first. */
static bool fills_words(const contraction *c, int fields)
{
    dim depth = c->w->type.shape.at[c->w_depth];
    return is_grouped(c) ? dim_is(dim_mod(depth, dim_const(depth->cx, fields)), 0) : depth->hi > 1;
}

/* Of the elements of x under each sum. */
static ir_value row_sums(const contraction *c, ir_value x)
{
    ir_value sums = ir_reduce(c->b, IR_ADD, x, 1U << c->x_depth);
    return c->node->op == IR_DOT ? sums
                                 : ir_reduce_window(c->b, IR_ADD, sums, &c->node->attrs.window);
}

/* sum((x - p) * (w - q)) = sum(x * w) - p * sum(w) - q * sum(x - p) */
static ir_value multiply_quads(const contraction *c, ir_dtype first)
{
    ir_builder *b = c->b;
    centered x, w;
    if (!fills_words(c, 4) || !find_centered(b, c->x, &x) || !find_centered(b, c->w, &w) ||
        varying_axes(x.zero) & c->x_axes || varying_axes(w.zero) & c->w_axes)
        return NULL;
    x = centered_as(b, x, first);
    w = centered_as(b, w, IR_I8);
    bool symmetric = is_all_zero(b, w.zero);
    if (!symmetric && is_grouped(c))
        return NULL;
    ir_value y =
        multiply_words(c, x.bytes, w.bytes, first == IR_U8 ? IR_MUL_MIXED_QUADS : IR_MUL_QUADS);
    if (!is_all_zero(b, x.zero)) {
        ir_value sums = ir_reduce(b, IR_ADD, ir_convert(b, w.bytes, IR_I32), c->w_axes);
        y = ir_sub(b, y, ir_mul(b, without_repeats(b, x.zero), over_columns(c, sums)));
    }
    if (symmetric)
        return y;
    ir_value steps = ir_sub(b, ir_convert(b, x.bytes, IR_I32), x.zero);
    return ir_sub(b, y, ir_mul(b, over_columns(c, without_repeats(b, w.zero)), row_sums(c, steps)));
}

static ir_value multiply_pairs(const contraction *c)
{
    if (!fills_words(c, 2) || magnitude(c->x) > INT16_MAX || magnitude(c->w) > INT16_MAX)
        return NULL;
    ir_value x = ir_convert(c->b, c->x, IR_I16);
    return multiply_words(c, x, ir_convert(c->b, c->w, IR_I16), IR_MUL_PAIRS);
}

static bool is_integer_product(const ir_node *node)
{
    return (node->op == IR_DOT || node->op == IR_CONV) && node->results->type.dtype == IR_I32;
}

static ir_value rewrite(ir_builder *b, const ir_node *node, const ir_value *operands, void *user)
{
    const ir_cpu *cpu = user;
    contraction c;
    if (!is_integer_product(node) || !find_contraction(b, node, operands, &c))
        return NULL;
    ir_value y = cpu->byte_dot ? multiply_quads(&c, first_bytes(cpu)) : NULL;
    return y ? y : multiply_pairs(&c);
}

const ir_graph *multiply_in_words(const ir_graph *g, const ir_cpu *cpu)
{
    return ir_any_node(g, is_integer_product) ? ir_rewrite(g, rewrite, (void *)cpu) : g;
}
