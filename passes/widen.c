/* Codes lie in words so that a shift brings each to the top: of the word, for floats, and of both
 * its halves at once, for pairs. */
#include "passes/widen.h"

#include "ir/pass_only.h"
#include "passes/rounding.h"

#include <math.h>
#include <string.h>

enum { WORD_BITS = 32, HALF_BITS = 16 };
/* Between these norms, a column's scale and its product with any sum are normal numbers. */
#define LEAST_NORM 0x1p-90
#define MOST_NORM 0x1p90

static arena *arena_of(const columns *c)
{
    return &ir_builder_context(c->b)->arena;
}

static int depth_axis(const columns *c)
{
    return c->order[c->value->type.shape.rank - 1];
}

operand floats_from_halves(const columns *numbers, ir_dtype half)
{
    ir_tensor t = columns_allocate(numbers, half, 1);
    float *x = NEW_ARRAY(arena_of(numbers), float, numbers->length);
    double most = ir_bits_to_double(half, ir_bits_from_double(half, INFINITY) - 1);
    for (int64_t column = 0, at = 0; t.data && column < numbers->count; column++) {
        read_column(numbers, column, x);
        for (int64_t i = 0; i < numbers->length; i++) {
            if (fabsf(x[i]) > most && isfinite(x[i]))
                return (operand){0};
            set_number(&t, at++, x[i]);
        }
    }
    return (operand){t.data ? ir_convert(numbers->b, columns_value(numbers, &t), IR_F32) : NULL,
                     NULL};
}

/* Successive codes go to each of the word's `parts` in turn, and fill those from the top. The
 * result has one word for each such turn, with its codes on top. */
static ir_value spread_codes(const codes *c, int parts)
{
    int per_word = WORD_BITS / c->bits, part_bits = WORD_BITS / parts;
    ir_tensor t = columns_allocate(&c->layout, IR_I32, per_word);
    uint32_t *words = t.data, mask = (1U << c->bits) - 1;
    const uint8_t *values = c->values.data;
    int places[WORD_BITS] = {0};
    for (int j = 0; j < per_word; j++)
        places[j] = j % parts * part_bits + j / parts * c->bits;
    for (int64_t i = 0, count = words ? ir_tensor_count(&t) : 0; i < count; i++)
        for (int j = 0; j < per_word; j++)
            words[i] |= (*values++ & mask) << places[j];
    return words ? ir_spread(c->layout.b, columns_value(&c->layout, &t), depth_axis(&c->layout),
                             per_word / parts, c->bits)
                 : NULL;
}

/* One element of t for each `run` of an operand. */
static ir_value per_block(const codes *c, const ir_tensor *t, int64_t run)
{
    ir_value x = columns_value(&c->layout, t);
    return c->block == c->layout.length ? x
                                        : ir_spread(c->layout.b, x, depth_axis(&c->layout), run, 0);
}

operand floats_from_codes(const codes *c)
{
    ir_builder *b = c->layout.b;
    ir_value x = c->bits == 8 ? columns_value(&c->layout, &c->values) : spread_codes(c, 1);
    if (!x)
        return (operand){0};
    if (c->bits < 8)
        x = ir_binary(b, IR_SHR, x, ir_scalar(b, IR_I32, WORD_BITS - c->bits));
    if (c->zeros.data)
        x = ir_sub(b, ir_convert(b, x, IR_I32),
                   ir_convert(b, per_block(c, &c->zeros, c->block), IR_I32));
    x = ir_convert(b, x, IR_F32);
    ir_value scale = ir_convert(b, per_block(c, &c->scales, c->block), IR_F32);
    return c->block == c->layout.length ? (operand){x, scale}
                                        : (operand){ir_mul(b, x, scale), NULL};
}

/* What to multiply a column by so that its norm and its largest number are within their limits;
 * NaN if it is too large or small for that. */
static double gain_of(double squares, double largest, double limit)
{
    double norm = sqrt(squares);
    if (norm == 0)
        return largest > 0 ? INT16_MAX / largest : 1;
    return norm > LEAST_NORM && norm < MOST_NORM ? fmin(limit / norm, INT16_MAX / largest) : NAN;
}

operand pairs_from_numbers(const columns *numbers, double limit)
{
    ir_tensor words = columns_allocate(numbers, IR_I32, 2),
              scales = columns_allocate(numbers, IR_F32, numbers->length);
    float *x = NEW_ARRAY(arena_of(numbers), float, numbers->length);
    int16_t *halves = words.data;
    if (!words.data || !scales.data)
        return (operand){0};
    for (int64_t column = 0; column < numbers->count; column++) {
        read_column(numbers, column, x);
        double squares = 0, largest = 0;
        for (int64_t i = 0; i < numbers->length; i++) {
            squares += (double)x[i] * x[i];
            largest = MAX(largest, fabsf(x[i]));
        }
        float gain = (float)gain_of(squares, largest, limit);
        if (isnan(gain))
            return (operand){0};
        for (int64_t i = 0; i < numbers->length; i++)
            *halves++ = (int16_t)((x[i] * gain + ROUNDER) - ROUNDER);
        set_number(&scales, column, 1 / gain);
    }
    return (operand){columns_value(numbers, &words), columns_value(numbers, &scales)};
}

/* Turns each block's scale into an i16 multiplier and a share of the column's own scale. */
static bool split_scales(const codes *c, double limit, ir_tensor *multipliers, ir_tensor *scales)
{
    int64_t blocks = c->layout.length / c->block;
    const int8_t *values = c->values.data;
    double unit = 1 << c->bits; /* the multiplier that leaves a code as it is */
    for (int64_t column = 0, first = 0; column < c->layout.count; column++, first += blocks) {
        double squares = 0, largest = 0;
        for (int64_t block = first; block < first + blocks; block++) {
            double scale = number_at(&c->scales, block);
            int64_t sum = 0;
            for (int64_t i = 0; i < c->block; i++, values++)
                sum += (int64_t)*values * *values;
            squares += (double)sum * scale * scale;
            largest = fmax(largest, fabs(scale) * unit);
        }
        double gain = gain_of(squares, largest, limit);
        if (isnan(gain))
            return false;
        /* A whole multiple of the unit rounds no code. */
        double whole = floor(largest * gain / unit) * unit;
        gain = blocks == 1 && whole > 0 ? whole / largest : gain;
        for (int64_t block = first; block < first + blocks; block++)
            ((int16_t *)multipliers->data)[block] =
                (int16_t)lround(number_at(&c->scales, block) * unit * gain);
        set_number(scales, column, (float)(1 / gain));
    }
    return true;
}

operand pairs_from_codes(const codes *c, double limit)
{
    const columns *layout = &c->layout;
    ir_builder *b = layout->b;
    if (c->zeros.data || layout->depth % (WORD_BITS / c->bits))
        return (operand){0};
    ir_tensor multipliers = columns_allocate(layout, IR_U16, c->block),
              scales = columns_allocate(layout, IR_F32, layout->length);
    ir_value x = multipliers.data && scales.data && split_scales(c, limit, &multipliers, &scales)
                     ? spread_codes(c, 2)
                     : NULL;
    if (!x)
        return (operand){0};
    uint32_t top = ((1U << c->bits) - 1) << (HALF_BITS - c->bits);
    x = ir_binary(b, IR_AND, x, ir_scalar_bits(b, IR_I32, top | top << HALF_BITS));
    ir_value low = ir_convert(b, per_block(c, &multipliers, c->block / 2), IR_I32);
    ir_value both =
        ir_binary(b, IR_OR, low, ir_binary(b, IR_SHL, low, ir_scalar(b, IR_I32, HALF_BITS)));
    return (operand){ir_binary(b, IR_SCALE_PAIRS, x, both), columns_value(layout, &scales)};
}
