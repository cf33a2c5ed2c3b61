/* Each rewrite is one function, with its algebra above it. */
#include "passes/quantized.h"

#include "passes/contraction.h"
#include "passes/dequantized.h"
#include "passes/rounding.h"
#include "passes/view.h"

#include <math.h>

/* product(p * s, q * t) = product(p, q) * (s * t), where no sum of the integers can overflow.
 * A filter of one channel has no words to fill, and stays in floats. */
static ir_value multiply_steps(const contraction *c)
{
    ir_builder *b = c->b;
    scaled x, w;
    if (!find_scaled(b, c->x, &x) || !find_scaled(b, c->w, &w) ||
        varying_axes(x.scale) & c->x_axes || varying_axes(w.scale) & c->w_axes ||
        (is_grouped(c) && dim_is(c->w->type.shape.at[c->w_depth], 1)) ||
        magnitude(x.steps) * magnitude(w.steps) * (double)c->length->hi > INT32_MAX)
        return NULL;
    ir_value scale =
        ir_mul(b, without_repeats(b, x.scale), over_columns(c, without_repeats(b, w.scale)));
    return ir_mul(b, ir_convert(b, contract(c, x.steps, w.steps, 0), IR_F32), scale);
}

enum { MAX_TERMS = 4, REACH = 8 };

/* offset + the sum of each term * factor. Only the terms are large. */
typedef struct affine {
    int count;
    ir_value terms[MAX_TERMS], factors[MAX_TERMS], offset;
} affine;

static bool is_repeated(ir_value x)
{
    return x->node->op == IR_BROADCAST;
}

/* Adds x * factor to the form, if x is made of integers by scales and sums. */
static bool expand(ir_builder *b, ir_value x, ir_value factor, affine *f, int reach)
{
    const ir_node *node = x->node;
    const ir_value *in = node->operands;
    if (is_repeated(x)) {
        f->offset = ir_add(b, f->offset, ir_mul(b, x, factor));
        return true;
    }
    if (reach && node->op == IR_MUL && is_repeated(in[1]))
        return expand(b, in[0], ir_mul(b, factor, in[1]), f, reach - 1);
    if (reach && node->op == IR_ADD)
        return expand(b, in[0], factor, f, reach - 1) && expand(b, in[1], factor, f, reach - 1);
    if (node->op != IR_CONVERT || !ir_is_integer(in[0]->type.dtype) || f->count == MAX_TERMS)
        return false;
    centered parts;
    if (find_centered(b, in[0], &parts) && is_repeated(parts.zero)) {
        f->offset = ir_sub(b, f->offset, ir_mul(b, ir_convert(b, parts.zero, IR_F32), factor));
        x = ir_convert(b, parts.bytes, IR_F32);
    }
    f->terms[f->count] = x;
    f->factors[f->count++] = factor;
    return true;
}

/* Between these, products and quotients of three scales are normal numbers. */
#define LEAST_SCALE 0x1p-40
#define MOST_SCALE 0x1p40

static bool is_moderate(ir_builder *b, ir_value x, bool may_be_tiny)
{
    const ir_tensor *t = ir_known_tensor(b, without_repeats(b, x));
    bool moderate = t != NULL;
    for (int64_t i = 0; moderate && i < ir_tensor_count(t); i++) {
        double size = fabs(ir_tensor_number(t, i));
        moderate = size < MOST_SCALE && (may_be_tiny || size > LEAST_SCALE);
    }
    return moderate;
}

/* (p * s + q * t + c) / d = p * (s / d) + q * (t / d) + c / d, for integers p and q and constant
 * scales. The result is finite. */
static ir_value fold_scales(ir_builder *b, ir_value quotient)
{
    const ir_value *in = quotient->node->operands;
    if (quotient->node->op != IR_DIV || !is_repeated(in[1]) || !is_moderate(b, in[1], false))
        return NULL;
    affine f = {.offset = ir_scalar(b, IR_F32, 0)};
    if (!expand(b, in[0], ir_div(b, ir_scalar(b, IR_F32, 1), in[1]), &f, REACH) ||
        !is_moderate(b, f.offset, true))
        return NULL;
    ir_value sum = ir_broadcast(b, f.offset, &quotient->type.shape);
    for (int i = 0; i < f.count && sum; i++)
        sum = is_moderate(b, f.factors[i], true)
                  ? ir_ternary(b, IR_FMA, f.terms[i], f.factors[i], sum)
                  : NULL;
    return sum;
}

/* The i32 that a repeated zero point was made of, or NULL. */
static ir_value whole_number(ir_builder *b, ir_value zero)
{
    const ir_node *base = under_views(zero)->node;
    if (base->op == IR_CONVERT && magnitude(base->operands[0]) <= UINT8_MAX)
        return ir_convert(b, with_views_of(b, zero, base->operands[0]), IR_I32);
    const ir_tensor *t = is_repeated(zero) ? ir_known_tensor(b, without_repeats(b, zero)) : NULL;
    bool whole = t != NULL;
    for (int64_t i = 0; whole && i < ir_tensor_count(t); i++) {
        double value = ir_tensor_number(t, i);
        whole = fabs(value) <= UINT8_MAX && value == floor(value);
    }
    return whole ? ir_convert(b, zero, IR_I32) : NULL;
}

/* byte(round(x) + zero) = the low bits of (clamp(x) + ROUNDER), plus zero. The bytes are made with
 * the sign that products take, so that flipping it again cancels. */
static ir_value round_to_byte(ir_builder *b, ir_value x, ir_dtype to, ir_dtype preferred)
{
    ir_value zero = ir_scalar(b, IR_I32, 0);
    if (x->node->op == IR_ADD) {
        zero = whole_number(b, x->node->operands[1]);
        x = x->node->operands[0];
    }
    if (!zero || x->node->op != IR_ROUND)
        return NULL;
    x = x->node->operands[0];
    ir_value least = ir_scalar(b, IR_I32, to == IR_I8 ? INT8_MIN : 0), folded = fold_scales(b, x);
    ir_value lo = ir_convert(b, ir_sub(b, least, zero), IR_F32);
    if (!folded && to == IR_I8) /* NaN gives 0, which only for a u8 is the low end */
        x = ir_select(b, ir_binary(b, IR_EQ, x, x), x,
                      ir_convert(b, ir_unary(b, IR_NEG, zero), IR_F32));
    x = round_within(b, folded ? folded : x, lo, ir_add(b, lo, ir_scalar(b, IR_F32, UINT8_MAX)));
    if (to == IR_U8 || preferred == IR_I8)
        return ir_convert(b, ir_add(b, x, zero), to);
    return flip_sign(b, ir_convert(b, ir_add(b, x, ir_sub(b, zero, least)), IR_U8));
}

static ir_value rewrite(ir_builder *b, const ir_node *node, const ir_value *operands,
                        void *preferred)
{
    ir_dtype to = node->results->type.dtype;
    contraction c;
    centered parts;
    if (find_contraction(b, node, operands, &c))
        return multiply_steps(&c);
    if (node->op != IR_CONVERT)
        return NULL;
    if (operands[0]->type.dtype == IR_F32 && (to == IR_I8 || to == IR_U8))
        return round_to_byte(b, operands[0], to, *(ir_dtype *)preferred);
    /* Every reader then takes the bytes as they were made, so they are stored only once. */
    if (operands[0]->node->op == IR_BITCAST && to == IR_I32 &&
        find_centered(b, ir_convert(b, operands[0], to), &parts))
        return ir_sub(b, ir_convert(b, parts.bytes, to), parts.zero);
    return NULL;
}

const ir_graph *run_in_integers(const ir_graph *g, ir_dtype activations)
{
    return ir_any_node(g, converts_integers) ? ir_rewrite(g, rewrite, &activations) : g;
}
