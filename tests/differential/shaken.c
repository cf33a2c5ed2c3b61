/* Rewrites a graph to have noise, and interprets it until every difference is explained. */
#include "tests/differential/shaken.h"

#include "ir/axes.h"
#include "ir/interpret.h"
#include "tests/support/elements.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum {
    SHAKES = 64, /* a tie falls the same way in all of them once in 2^64 */
    ULPS = 4,
    WINOGRAD_ULPS = 32, /* of the largest operand */
    CLOSE_ULPS = 64,    /* of the largest result; one for a result of 16 bits */
    MARGIN = 3,
    LEAST_NARROWED = 2048,
};

/* The most that each moves an operand of a product, as a share of the largest one. */
static const double STORAGE_LOSS[] = {
    [PLAN_F16] = 0x1p-11, [PLAN_BF16] = 0x1p-8, [PLAN_INT8] = 0.5 / 127, [PLAN_INT4] = 0.5 / 7};
static const double REDUCED_LOSS = 0x1p-10;

typedef struct shaker {
    plan_options options;
    uint64_t state;
} shaker;

static double epsilon(ir_dtype dtype)
{
    return ir_bits_to_double(dtype, ir_bits_from_double(dtype, 1) + 1) - 1;
}

/* Even over [-size, size]. */
static ir_value noise(ir_builder *b, shaker *s, ir_value like, double size)
{
    ir_shape flat = {1, {ir_shape_count(ir_builder_context(b), &like->type.shape)}};
    ir_value h = ir_add(b, ir_iota(b, &flat, 0),
                        ir_scalar_bits(b, IR_I64, random_element(IR_I64, &s->state)));
    for (int round = 0; round < 2; round++) {
        h = ir_binary(b, IR_XOR, h, ir_binary(b, IR_SHR, h, ir_scalar(b, IR_I64, 32)));
        h = ir_mul(b, h, ir_scalar_bits(b, IR_I64, random_element(IR_I64, &s->state) | 1));
    }
    h = ir_mul(b, ir_convert(b, h, IR_F64), ir_scalar(b, IR_F64, size * 0x1p-63));
    return ir_reshape(b, ir_convert(b, h, like->type.dtype), &like->type.shape);
}

static ir_value shake(ir_builder *b, shaker *s, ir_value x)
{
    if (!ir_is_float(x->type.dtype))
        return x;
    ir_value factor = noise(b, s, x, ULPS * epsilon(x->type.dtype));
    return ir_mul(b, x, ir_add(b, factor, ir_scalar(b, x->type.dtype, 1)));
}

static ir_value blur(ir_builder *b, shaker *s, ir_value x, double share)
{
    if (!ir_is_float(x->type.dtype) || share == 0)
        return x;
    ir_value size = ir_unary(b, IR_ABS, x), zero = ir_scalar(b, x->type.dtype, 0);
    size =
        ir_select(b, ir_binary(b, IR_LT, size, ir_scalar(b, x->type.dtype, INFINITY)), size, zero);
    size = ir_reduce(b, IR_MAX, size, (1U << x->type.shape.rank) - 1);
    x = ir_add(b, x, ir_mul(b, size, noise(b, s, x, share)));
    /* A small weight may round to 0, which turns an infinity into NaN. */
    ir_value least = ir_mul(b, size, ir_scalar(b, x->type.dtype, share / 2));
    return ir_select(b, ir_binary(b, IR_LT, ir_unary(b, IR_ABS, x), least), zero, x);
}

static double loss_in(const shaker *s, const ir_node *node, ir_value x)
{
    bool is_product = node->op == IR_DOT || node->op == IR_CONV;
    dim count = ir_shape_count(x->type.shape.at[0]->cx, &x->type.shape);
    double loss = count->hi >= LEAST_NARROWED ? STORAGE_LOSS[s->options.storage] : 0;
    loss += is_product && s->options.precision == PLAN_REDUCED ? REDUCED_LOSS : 0;
    return loss +
           (node->op == IR_CONV ? WINOGRAD_ULPS * FLT_EPSILON * (x->type.dtype == IR_F32) : 0);
}

/* A reduced product that is not finite may be NaN or either infinity. */
static ir_value confuse(ir_builder *b, shaker *s, ir_value y)
{
    ir_value zero = ir_scalar(b, y->type.dtype, 0);
    double size = random_element(IR_BOOL, &s->state) ? INFINITY : NAN;
    ir_value any = ir_mul(b, noise(b, s, y, 1), ir_scalar(b, y->type.dtype, size));
    return ir_select(b, ir_binary(b, IR_EQ, ir_sub(b, y, y), zero), y, any);
}

/* Where the large factors alone overflow, the product is infinite or NaN in some order. */
static ir_value overflow(ir_builder *b, const ir_node *product, ir_value x, ir_value y)
{
    ir_dtype dtype = y->type.dtype;
    ir_value large = ir_binary(b, IR_MAX, ir_unary(b, IR_ABS, x), ir_scalar(b, dtype, 1));
    ir_value most = ir_reduce(b, IR_MUL, large, product->attrs.axes);
    ir_value size = ir_reduce(b, IR_MAX, large, product->attrs.axes);
    ir_value infinity = ir_scalar(b, dtype, INFINITY);
    ir_value overflows = ir_binary(b, IR_AND, ir_binary(b, IR_EQ, most, infinity),
                                   ir_binary(b, IR_LT, size, infinity));
    ir_value other = ir_select(b, ir_binary(b, IR_EQ, y, y), ir_scalar(b, dtype, NAN), infinity);
    return ir_select(b, overflows, other, y);
}

/* A sum that is no larger than its noise may have cancelled to nothing. */
static ir_value cancel(ir_builder *b, const ir_node *sum, const ir_value *operands, ir_value y)
{
    ir_value calm;
    ir_copy_node(b, sum, operands, &calm);
    ir_value moved = ir_unary(b, IR_ABS, ir_sub(b, y, calm));
    ir_value is_noise = ir_binary(b, IR_LT, ir_unary(b, IR_ABS, calm), moved);
    return ir_select(b, is_noise, ir_scalar(b, y->type.dtype, 0), y);
}

static bool sums_or_multiplies(const ir_node *node)
{
    switch (node->op) {
    case IR_ADD:
    case IR_SUB:
    case IR_FMA:
    case IR_DOT:
    case IR_CONV: return true;
    case IR_REDUCE:
    case IR_SCAN:
    case IR_WINDOW:
    case IR_SCATTER: return node->attrs.combine == IR_ADD || node->attrs.combine == IR_MUL;
    default: return false;
    }
}

static ir_value shake_node(ir_builder *b, const ir_node *node, const ir_value *operands, void *user)
{
    shaker *s = user;
    bool has_terms = sums_or_multiplies(node);
    bool rounds = has_terms || node->op == IR_MUL || node->op == IR_DIV ||
                  (node->op >= IR_EXP && node->op <= IR_POW);
    bool reads_weights = node->op == IR_DOT || node->op == IR_CONV || node->op == IR_GATHER;
    if (!rounds && !reads_weights)
        return NULL;
    ir_value *shaken = NEW_ARRAY(&ir_builder_context(b)->arena, ir_value, node->n_operands), y;
    for (int i = 0; i < node->n_operands; i++) {
        ir_value x = has_terms ? shake(b, s, operands[i]) : operands[i];
        shaken[i] = reads_weights && x->type.shape.rank ? blur(b, s, x, loss_in(s, node, x)) : x;
    }
    ir_copy_node(b, node, shaken, &y);
    if (has_terms && ir_is_float(y->type.dtype) && random_element(IR_BOOL, &s->state))
        y = cancel(b, node, operands, y);
    if (rounds && reads_weights && s->options.precision == PLAN_REDUCED && y->type.dtype == IR_F32)
        y = confuse(b, s, y);
    if (node->op == IR_REDUCE && node->attrs.combine == IR_MUL && ir_is_float(y->type.dtype) &&
        random_element(IR_BOOL, &s->state))
        y = overflow(b, node, operands[0], y);
    return rounds ? shake(b, s, y) : y;
}

static double at(const ir_tensor *t, int64_t i)
{
    return ir_bits_to_double(t->dtype, ir_tensor_get(t, i));
}

static bool same_shape(const ir_tensor *x, const ir_tensor *y)
{
    return x->rank == y->rank &&
           memcmp(x->shape, y->shape, sizeof *x->shape * (size_t)x->rank) == 0;
}

/* Infinite where they differ outright. */
static double distance(const ir_tensor *x, const ir_tensor *y, int64_t i)
{
    double p = at(x, i), q = at(y, i);
    if (ir_is_integer(x->dtype))
        return ir_tensor_get(x, i) == ir_tensor_get(y, i) ? 0 : INFINITY;
    if (p == q || (isnan(p) && isnan(q)))
        return 0;
    return isfinite(p) && isfinite(q) ? fabs(p - q) : INFINITY;
}

/* How far each element of an output may be from the interpreter's. */
typedef struct leeway {
    double *each;
    bool any_shape;
} leeway;

static leeway first_leeway(arena *a, const ir_tensor *expected)
{
    int64_t count = ir_tensor_count(expected);
    leeway l = {NEW_ARRAY(a, double, count + 1), false};
    if (!ir_is_float(expected->dtype))
        return l;
    double largest = 0,
           share = (ir_is_half(expected->dtype) ? 1 : CLOSE_ULPS) * epsilon(expected->dtype);
    for (int64_t i = 0; i < count; i++)
        largest = isfinite(at(expected, i)) ? fmax(largest, fabs(at(expected, i))) : largest;
    for (int64_t i = 0; i < count; i++)
        l.each[i] = fmax(share * largest, ir_bits_to_double(expected->dtype, ULPS));
    return l;
}

static void widen_leeway(leeway *l, const ir_tensor *expected, const ir_tensor *shaken)
{
    l->any_shape |= !same_shape(expected, shaken);
    for (int64_t i = 0, count = ir_tensor_count(expected); !l->any_shape && i < count; i++)
        l->each[i] = fmax(l->each[i], MARGIN * distance(expected, shaken, i));
}

static const char *first_beyond(const ir_graph *g, const leeway *leeways, const ir_tensor *actual,
                                const ir_tensor *expected)
{
    for (int k = 0; k < g->outputs.count; k++) {
        const char *name = g->outputs.at[k].name;
        if (leeways[k].any_shape)
            continue;
        if (!same_shape(&actual[k], &expected[k]))
            return arena_printf(&g->cx->arena, "output %s has another shape", name);
        for (int64_t i = 0, count = ir_tensor_count(&actual[k]); i < count; i++)
            if (distance(&actual[k], &expected[k], i) > leeways[k].each[i])
                return arena_printf(
                    &g->cx->arena, "output %s: element %d is %.9g, not %.9g within %.2g", name,
                    (int)i, at(&actual[k], i), at(&expected[k], i), leeways[k].each[i]);
    }
    return NULL;
}

const char *beyond_rounding(const trial *t, const trial_call *call, const ir_tensor *actual,
                            const ir_tensor *expected)
{
    const ir_graph *g = t->graph;
    ir_context *cx = g->cx;
    leeway *leeways = NEW_ARRAY(&cx->arena, leeway, g->outputs.count);
    for (int k = 0; k < g->outputs.count; k++)
        leeways[k] = first_leeway(&cx->arena, &expected[k]);
    const char *problem = first_beyond(g, leeways, actual, expected);
    shaker s = {t->options, t->seed};
    for (int i = 0; problem && i < SHAKES; i++) {
        const ir_graph *noisy = ir_rewrite(g, shake_node, &s);
        ir_tensor *shaken = NEW_ARRAY(&cx->arena, ir_tensor, g->outputs.count);
        if (!noisy)
            return ir_error_text(cx, cx->errors.at);
        /* Noise may take an index out of its range. */
        if (ir_interpret(noisy, IR_AS_TYPED, call->symbols, call->inputs, shaken))
            for (int k = 0; k < g->outputs.count; k++)
                widen_leeway(&leeways[k], &expected[k], &shaken[k]);
        cx->errors.count = 0;
        problem = first_beyond(g, leeways, actual, expected);
    }
    return problem;
}
