/* Each search follows a value's operands for a few steps at most. */
#include "passes/dequantized.h"

#include "ir/pass_only.h"
#include "passes/view.h"

#include <math.h>

enum { REACH = 12, SIGN_BIT = 0x80 };

static ir_value filled(ir_builder *b, ir_value like, ir_dtype dtype, double value)
{
    return ir_broadcast(b, ir_scalar(b, dtype, value), &like->type.shape);
}

bool is_all_zero(ir_builder *b, ir_value x)
{
    const ir_tensor *t = ir_known_tensor(b, without_repeats(b, x));
    bool zero = t != NULL;
    for (int64_t i = 0; zero && i < ir_tensor_count(t); i++)
        zero = ir_tensor_get(t, i) == 0;
    return zero;
}

/* The one value of a scale or zero point, if a padding with zeros can be moved beneath it. */
static ir_value beneath_pad(ir_builder *b, const ir_node *pad, ir_value part)
{
    ir_value one = without_repeats(b, part);
    return ir_shape_is_unit(&one->type.shape) && is_all_zero(b, pad->operands[1])
               ? ir_reshape(b, one, &(ir_shape){0})
               : NULL;
}

static ir_value pad_like(ir_builder *b, const ir_node *pad, ir_value x, ir_value fill)
{
    return ir_reapply(b, pad, (ir_value[]){x, ir_convert(b, fill, x->type.dtype)});
}

static bool search_scaled(ir_builder *b, ir_value x, scaled *s, int reach)
{
    const ir_node *node = x->node;
    if (node->op == IR_CONVERT && magnitude(node->operands[0]) <= INT16_MAX) {
        *s = (scaled){ir_convert(b, node->operands[0], IR_I32), filled(b, x, IR_F32, 1)};
        return true;
    }
    if (!reach || !(is_view(x) || node->op == IR_MUL || node->op == IR_PAD) ||
        !search_scaled(b, node->operands[0], s, reach - 1))
        return false;
    if (node->op == IR_MUL) {
        s->scale = ir_mul(b, s->scale, node->operands[1]);
    } else if (node->op == IR_PAD) {
        ir_value scale = beneath_pad(b, node, s->scale);
        if (!scale)
            return false;
        *s = (scaled){pad_like(b, node, s->steps, node->operands[1]),
                      ir_broadcast(b, scale, &x->type.shape)};
    } else {
        *s = (scaled){ir_reapply(b, node, &s->steps), ir_reapply(b, node, &s->scale)};
    }
    return true;
}

bool converts_integers(const ir_node *node)
{
    return node->op == IR_CONVERT && (ir_is_integer(node->operands[0]->type.dtype) ||
                                      ir_is_integer(node->results->type.dtype));
}

bool find_scaled(ir_builder *b, ir_value x, scaled *parts)
{
    return x->type.dtype == IR_F32 && search_scaled(b, x, parts, REACH);
}

typedef struct range {
    double lo, hi;
} range;

static range range_of_dtype(ir_dtype dtype)
{
    if (!ir_is_integer(dtype))
        return (range){-INFINITY, INFINITY};
    return (range){ir_bits_to_double(dtype, ir_identity(IR_MAX, dtype)),
                   ir_bits_to_double(dtype, ir_identity(IR_MIN, dtype))};
}

static range united(range x, range y)
{
    return (range){fmin(x.lo, y.lo), fmax(x.hi, y.hi)};
}

static range range_of(ir_value x, int reach);

/* As if nothing wrapped. */
static range range_of_node(const ir_node *node, int reach)
{
    range r = {INFINITY, -INFINITY};
    if (node->op == IR_CONST) {
        const ir_tensor *t = &node->attrs.tensor;
        for (int64_t i = 0, count = ir_tensor_count(t); i < count; i++) {
            double value = ir_tensor_number(t, i);
            r = united(r, (range){value, value});
        }
    } else if (node->op == IR_ADD || node->op == IR_SUB) {
        range x = range_of(node->operands[0], reach), y = range_of(node->operands[1], reach);
        r = node->op == IR_ADD ? (range){x.lo + y.lo, x.hi + y.hi}
                               : (range){x.lo - y.hi, x.hi - y.lo};
    } else if (is_view(node->results) || node->op == IR_PAD || node->op == IR_CONVERT) {
        for (int i = 0; i < node->n_operands; i++)
            r = united(r, range_of(node->operands[i], reach));
    }
    return r;
}

static range range_of(ir_value x, int reach)
{
    range all = range_of_dtype(x->type.dtype);
    if (!reach || !ir_is_integer(x->type.dtype) || ir_dtypes[x->type.dtype].size == 1)
        return all;
    range r = range_of_node(x->node, reach - 1);
    return all.lo <= r.lo && r.lo <= r.hi && r.hi <= all.hi ? r : all;
}

double magnitude(ir_value x)
{
    range r = range_of(x, REACH);
    return fmax(-r.lo, r.hi);
}

static ir_dtype other_sign(ir_dtype bytes)
{
    return bytes == IR_U8 ? IR_I8 : IR_U8;
}

/* What flip_sign made x of, or NULL. */
static ir_value before_flip(ir_value x)
{
    const ir_node *flip = x->node->op == IR_BITCAST ? x->node->operands[0]->node : NULL;
    const ir_tensor *mask = flip && flip->op == IR_XOR ? viewed_constant(flip->operands[1]) : NULL;
    return mask && ir_tensor_count(mask) == 1 && ir_tensor_get(mask, 0) == SIGN_BIT
               ? flip->operands[0]
               : NULL;
}

ir_value flip_sign(ir_builder *b, ir_value bytes)
{
    ir_value flipped = ir_binary(b, IR_XOR, bytes, ir_scalar_bits(b, bytes->type.dtype, SIGN_BIT));
    return ir_bitcast(b, flipped, other_sign(bytes->type.dtype));
}

static centered flipped_to(ir_builder *b, centered parts, ir_value bytes)
{
    ir_value shift = ir_scalar(b, IR_I32, bytes->type.dtype == IR_U8 ? SIGN_BIT : -SIGN_BIT);
    return (centered){bytes, ir_add(b, parts.zero, shift)};
}

centered centered_as(ir_builder *b, centered parts, ir_dtype dtype)
{
    return parts.bytes->type.dtype == dtype ? parts
                                            : flipped_to(b, parts, flip_sign(b, parts.bytes));
}

static bool fits_in(ir_value x, ir_dtype dtype)
{
    range own = range_of(x, REACH), all = range_of_dtype(dtype);
    return all.lo <= own.lo && own.hi <= all.hi;
}

static bool search_centered(ir_builder *b, ir_value x, centered *c, int reach)
{
    const ir_node *node = x->node;
    ir_value inner = node->n_operands ? node->operands[0] : x;
    if (node->op == IR_CONVERT && (inner->type.dtype == IR_I8 || inner->type.dtype == IR_U8)) {
        *c = (centered){inner, filled(b, x, IR_I32, 0)};
        if (before_flip(inner))
            *c = flipped_to(b, *c, before_flip(inner));
        return true;
    }
    if (!reach || !(is_view(x) || node->op == IR_SUB || node->op == IR_PAD) ||
        !search_centered(b, inner, c, reach - 1))
        return false;
    if (node->op == IR_SUB) {
        c->zero = ir_add(b, c->zero, node->operands[1]);
    } else if (node->op == IR_PAD) {
        ir_value zero = beneath_pad(b, node, c->zero);
        if (!zero || !fits_in(zero, c->bytes->type.dtype))
            return false;
        *c = (centered){pad_like(b, node, c->bytes, zero), ir_broadcast(b, zero, &x->type.shape)};
    } else {
        *c = (centered){ir_reapply(b, node, &c->bytes), ir_reapply(b, node, &c->zero)};
    }
    return true;
}

bool find_centered(ir_builder *b, ir_value x, centered *parts)
{
    return x->type.dtype == IR_I32 && search_centered(b, x, parts, REACH);
}
