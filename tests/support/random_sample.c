/* Bounds on the magnitude and the rounding error of random values. */
#include "tests/support/random_sample.h"

#include <float.h>
#include <math.h>

/* Integers up to here add and multiply exactly in f32. */
#define EXACT_BOUND 0x1p24

ir_dtype dtype_of(sample x)
{
    return x.value->type.dtype;
}

const ir_shape *shape_of(sample x)
{
    return &x.value->type.shape;
}

ir_value number(generator *g, sample like, double value)
{
    return ir_scalar(g->b, dtype_of(like), value);
}

dim fixed(generator *g, int64_t value)
{
    return dim_const(g->cx, value);
}

ir_value extent_value(generator *g, dim extent, ir_dtype dtype)
{
    return ir_convert(g->b, ir_dims(g->b, &(ir_type){.dtype = IR_I64}, &extent), dtype);
}

sample operand_like(generator *g, sample x, demand asked)
{
    return random_operand(g, dtype_of(x), shape_of(x), asked);
}

sample moved(ir_value y, sample p, sample q)
{
    return (sample){.value = y, .bound = fmax(p.bound, q.bound), .error = fmax(p.error, q.error)};
}

sample computed(ir_value y, double bound, double error, double roundings)
{
    ir_dtype dtype = y->type.dtype;
    if (!ir_is_float(dtype))
        return (sample){.value = y};
    double narrowing = dtype == IR_F16 ? 0x1p-11 : dtype == IR_BF16 ? 0x1p-8 : 0;
    double ulp = dtype == IR_F64 ? DBL_EPSILON : FLT_EPSILON;
    if (error > 0 || bound > EXACT_BOUND)
        error += bound * ((roundings + SLACK) * ulp + narrowing);
    if (dtype == IR_F16 && bound > 60000)
        error = INFINITY;
    return (sample){.value = y, .bound = bound * (1 + narrowing) + error, .error = error};
}

sample rounded(ir_value y, double bound, double error, double roundings)
{
    return computed(y, bound, error + DBL_MIN, roundings);
}

sample summed(ir_value y, double terms, sample p, sample q)
{
    double error = p.error * q.bound + q.error * p.bound;
    return computed(y, terms * p.bound * q.bound, terms * error, terms);
}

sample random_convert(generator *g, sample x, ir_dtype dtype, demand asked)
{
    ir_dtype from = dtype_of(x);
    if (from == dtype)
        return x;
    if (ir_is_float(from) && x.error > 0 && (!ir_is_float(dtype) || isinf(x.bound)))
        return nothing;
    if (ir_is_float(dtype) && !ir_is_float(from)) {
        bool whole_range = g->graph->wild && !(asked & BOUNDED) && random_one_in(g, 2);
        if (from != IR_BOOL && !whole_range)
            x.value = ir_binary(g->b, IR_REM, x.value, number(g, x, SMALL + 1));
        x.bound = whole_range ? INFINITY : SMALL;
    }
    ir_value y = ir_convert(g->b, x.value, dtype);
    if (isinf(x.bound) && ir_is_float(dtype))
        return moved(y, x, x);
    sample converted = computed(y, x.bound, x.error, 0);
    return isinf(converted.error) || (asked & EXACT && converted.error > 0) ? nothing : converted;
}

sample recast(generator *g, sample x, ir_dtype dtype, demand asked)
{
    sample y = random_convert(g, x, dtype, asked);
    return y.value ? y : random_leaf(g, dtype, shape_of(x), asked);
}

sample pick_number(generator *g, int least_rank, demand asked)
{
    sample x = random_pick(g, least_rank, asked);
    return dtype_of(x) == IR_BOOL ? recast(g, x, IR_F32, asked) : x;
}

sample pick_real(generator *g, int least_rank)
{
    sample x = random_pick(g, least_rank, BOUNDED);
    return recast(g, x, dtype_of(x) == IR_F64 ? IR_F64 : IR_F32, BOUNDED);
}

sample clamp(generator *g, sample x, double lo, double hi)
{
    x.value = ir_binary(g->b, IR_MAX, x.value, number(g, x, lo));
    x.value = ir_binary(g->b, IR_MIN, x.value, number(g, x, hi));
    x.bound = fmax(fabs(lo), fabs(hi));
    return x;
}

sample scale(generator *g, sample x, double factor)
{
    return rounded(ir_mul(g->b, x.value, number(g, x, factor)), x.bound * factor, x.error * factor,
                   1);
}
