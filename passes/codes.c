/* Choosing codes for numbers, and finding those that a model has already. */
#include "passes/codes.h"

#include "ir/pass_only.h"
#include "passes/dequantized.h"
#include "passes/rounding.h"

#include <math.h>
#include <string.h>

enum {
    BLOCK = 32, /* weights that share a scale at 4 bits, which then take 4.5 each */
    LEAST_BLOCK = 8,
    PARTS = 8, /* independent sums, which the C compiler can keep in a vector */
};

static float nearest_code(float steps, float least, float most)
{
    steps = steps > least ? steps : least;
    return ((steps < most ? steps : most) + ROUNDER) - ROUNDER;
}

/* As nearest_code(steps, -8, 7) for steps that are not vast, but with no choice in it, which would
 * keep the C compiler from using vectors. */
static float nearest_nibble(float steps)
{
    float whole = (steps + ROUNDER) - ROUNDER;
    return (fabsf(whole + 8) - fabsf(whole - 7) - 1) / 2;
}

/* The first number of the greatest magnitude, or NaN if any is not finite. */
static float extreme_of(const float *x, int64_t count)
{
    float extreme = 0, poison = 0;
    for (int64_t i = 0; i < count; i++) {
        extreme = fabsf(x[i]) > fabsf(extreme) ? x[i] : extreme;
        poison += x[i] * 0;
    }
    return extreme + poison;
}

/* Tries the block's extreme at several places near -8, fits a scale to the codes that result by
 * least squares, and keeps the best. Large weights count for more, since a model leans on them. */
static float fit_scale(const float *x, float extreme)
{
    static const float places[] = {-8, -7, -7.4F, -7.7F, -8.3F, -8.6F, -8.9F, 7};
    float unit[BLOCK], weight[BLOCK], best = 0, most_explained = 0;
    for (int i = 0; i < BLOCK; i++) {
        unit[i] = x[i] / extreme;
        weight[i] = unit[i] * unit[i];
    }
    for (int p = 0; p < COUNT_OF(places); p++) {
        float products[PARTS] = {0}, squares[PARTS] = {0}, product = 0, square = 0;
        for (int i = 0; i < BLOCK; i += PARTS)
            for (int j = 0; j < PARTS; j++) {
                float code = nearest_nibble(unit[i + j] * places[p]);
                products[j] += code * weight[i + j] * unit[i + j];
                squares[j] += code * weight[i + j] * code;
            }
        for (int j = 0; j < PARTS; j++) {
            product += products[j];
            square += squares[j];
        }
        if (product * product > most_explained * square) {
            most_explained = product * product / square;
            best = product / square;
        }
    }
    return best * extreme;
}

static bool encode_block(codes *c, const float *x, int64_t block)
{
    float extreme = extreme_of(x, c->block), most = (float)((1 << (c->bits - 1)) - 1);
    if (isnan(extreme))
        return false;
    float scale = c->bits == 8 ? fabsf(extreme) / most : extreme != 0 ? fit_scale(x, extreme) : 0;
    set_number(&c->scales, block, scale);
    scale = number_at(&c->scales, block);
    int8_t *values = (int8_t *)c->values.data + block * c->block;
    for (int64_t i = 0; scale != 0 && i < c->block; i++)
        values[i] = (int8_t)nearest_code(x[i] / scale, -most - 1, most);
    return true;
}

static float *column_room(const columns *c)
{
    return NEW_ARRAY(&ir_builder_context(c->b)->arena, float, c->length);
}

bool encode(const columns *numbers, int bits, codes *result)
{
    bool nibbles = bits == 4 && numbers->depth % BLOCK == 0;
    int64_t block = nibbles ? BLOCK : numbers->length;
    *result = (codes){*numbers,
                      nibbles ? 4 : 8,
                      block,
                      columns_allocate(numbers, IR_I8, 1),
                      columns_allocate(numbers, nibbles ? IR_BF16 : IR_F32, block),
                      {0}};
    float *x = column_room(numbers);
    bool ok = result->values.data && result->scales.data;
    for (int64_t column = 0; ok && column < numbers->count; column++) {
        read_column(numbers, column, x);
        for (int64_t at = 0; ok && at < numbers->length; at += block)
            ok = encode_block(result, x + at, (column * numbers->length + at) / block);
    }
    return ok;
}

/* The longest block along which a scale or zero point stays the same, or 0. */
static int64_t block_of(const columns *layout, ir_value x, unsigned axes, int depth_axis)
{
    if (!(varying_axes(x) & axes))
        return layout->length;
    for (int64_t block = layout->depth / LEAST_BLOCK * LEAST_BLOCK; block > 0; block -= LEAST_BLOCK)
        if (layout->depth % block == 0 && repeats_in_blocks(x, depth_axis, block))
            return block;
    return 0;
}

/* A copy that may be changed; with no data if x is no constant. */
static ir_tensor evaluate_now(ir_builder *b, ir_value x)
{
    const ir_tensor *known = ir_known_tensor(b, x);
    ir_tensor t = known ? *known : (ir_tensor){0};
    if (known && ir_tensor_allocate(ir_builder_context(b), ir_get_origin(b), &t))
        memcpy(t.data, known->data, ir_tensor_bytes(&t));
    return t;
}

/* One element of x for each block. */
static ir_tensor one_per_block(const codes *c, ir_value x, ir_dtype dtype)
{
    const columns *layout = &c->layout;
    ir_builder *b = layout->b;
    dim zero = dim_const(ir_builder_context(b), 0);
    ir_tensor t = columns_shape(layout, dtype, c->block);
    x = ir_transpose(b, x, layout->order);
    for (int axis = layout->n_outer; axis < t.rank; axis++)
        x = ir_slice_axis(b, x, axis, zero, axis == t.rank - 1 ? c->block : 1,
                          dim_const(zero->cx, t.shape[axis]));
    return evaluate_now(b, ir_convert(b, x, dtype));
}

/* Moves the codes and their zero points together, so that codes with 16 values fit 4 bits, and if
 * they can, so that the zero points are 0. */
static void narrow_codes(codes *c)
{
    int8_t *values = c->values.data;
    int16_t *zeros = c->zeros.data;
    int64_t count = ir_tensor_count(&c->values), blocks = ir_tensor_count(&c->zeros);
    int least = INT8_MAX, most = INT8_MIN;
    for (int64_t i = 0; i < count; i++) {
        least = MIN(least, values[i]);
        most = MAX(most, values[i]);
    }
    c->bits = most - least < 16 && c->layout.depth % LEAST_BLOCK == 0 ? 4 : 8;
    int half = 1 << (c->bits - 1), shift = MIN(MAX(zeros[0], most - half + 1), least + half);
    bool symmetric = true;
    for (int64_t i = 0; i < count; i++)
        values[i] = (int8_t)(values[i] - shift);
    for (int64_t i = 0; i < blocks; i++)
        symmetric &= (zeros[i] = (int16_t)(zeros[i] - shift)) == 0;
    c->zeros.data = symmetric ? NULL : zeros;
}

bool find_codes(ir_builder *b, ir_value w, unsigned axes, int depth_axis, codes *result)
{
    scaled real;
    centered whole;
    *result = (codes){0};
    if (!ir_is_constant(w) || !find_scaled(b, w, &real) || !find_centered(b, real.steps, &whole) ||
        varying_axes(whole.bytes) != long_axes(w))
        return false;
    result->layout = columns_of(b, w, axes, depth_axis);
    const columns *layout = &result->layout;
    int64_t scales = block_of(layout, real.scale, axes, depth_axis),
            zeros = block_of(layout, whole.zero, axes, depth_axis);
    result->block = scales && zeros ? greatest_common_divisor(scales, zeros) : 0;
    if (!result->block || magnitude(whole.zero) > INT16_MAX / 2)
        return false;
    whole = centered_as(b, whole, IR_I8);
    result->values = evaluate_now(b, ir_transpose(b, whole.bytes, layout->order));
    result->scales = one_per_block(result, real.scale, IR_F32);
    result->zeros = one_per_block(result, whole.zero, IR_I16);
    if (!result->values.data || !result->scales.data || !result->zeros.data)
        return false;
    narrow_codes(result);
    return true;
}
