/* Weights are read where they lie, so that narrowing them takes no memory but the result's. */
#include "passes/columns.h"

#include <math.h>
#include <string.h>

columns columns_of(ir_builder *b, ir_value x, unsigned axes, int depth_axis)
{
    const ir_shape *shape = &x->type.shape;
    columns c = {b, x, .count = 1, .length = 1, .depth = shape->at[depth_axis]->constant};
    int n = 0;
    for (unsigned within = 0; within < 2; within++)
        for (int axis = 0; axis < shape->rank; axis++) {
            if ((axes >> axis & 1) != within)
                continue;
            *(within ? &c.length : &c.count) *= shape->at[axis]->constant;
            c.n_outer += !within;
            if (axis != depth_axis)
                c.order[n++] = axis;
        }
    c.order[n] = depth_axis;
    return c;
}

bool find_source(columns *c)
{
    const ir_node *base = under_views(c->value)->node;
    bool widened = base->op == IR_CONVERT && ir_is_half(base->operands[0]->type.dtype);
    ir_value x = widened ? with_views_of(c->b, c->value, base->operands[0]) : c->value;
    return find_constant_view(ir_builder_context(c->b), x, &c->source) &&
           varying_axes(x) == long_axes(x);
}

/* In elements: where item i lies, counting through the axes [first, end) of the order. */
static int64_t offset_of(const columns *c, int64_t i, int first, int end)
{
    int64_t offset = 0;
    for (int place = end - 1; place >= first; place--) {
        int64_t extent = c->value->type.shape.at[c->order[place]]->constant;
        offset += i % extent * c->source.strides[c->order[place]];
        i /= extent;
    }
    return offset;
}

/* The interpreter's conversions take a hundred times as long as the C compiler's. */
__extension__ typedef _Float16 f16;
enum { HALF_BITS = 16 };

float number_at(const ir_tensor *t, int64_t i)
{
    union {
        uint32_t bits;
        float single;
        f16 half;
    } x = {(uint32_t)ir_tensor_get(t, i) << (t->dtype == IR_BF16 ? HALF_BITS : 0)};
    return t->dtype == IR_F16 ? (float)x.half : x.single;
}

void set_number(ir_tensor *t, int64_t i, float number)
{
    union {
        float single;
        uint32_t bits;
        f16 half;
    } x = {isnan(number) ? NAN : number};
    if (t->dtype == IR_F16)
        x.half = (f16)number;
    else if (t->dtype == IR_BF16) /* to nearest, with ties to even */
        x.bits = (x.bits + INT16_MAX + (x.bits >> HALF_BITS & 1)) >> HALF_BITS;
    ir_tensor_set(t, i, x.bits);
}

/* The two commonest dtypes have loops of their own, with no call in them. */
static void read_line(const ir_tensor *t, int64_t at, int64_t stride, int64_t count, float *numbers)
{
    const char *data = t->data;
    if (t->dtype == IR_F32)
        for (int64_t i = 0; i < count; i++, at += stride)
            memcpy(&numbers[i], data + at * (int64_t)sizeof(float), sizeof(float));
    else if (t->dtype == IR_BF16)
        for (int64_t i = 0; i < count; i++, at += stride) {
            uint16_t top;
            memcpy(&top, data + at * (int64_t)sizeof top, sizeof top);
            memcpy(&numbers[i], &(uint32_t){(uint32_t)top << HALF_BITS}, sizeof(float));
        }
    else
        for (int64_t i = 0; i < count; i++, at += stride)
            numbers[i] = number_at(t, at);
}

void read_column(const columns *c, int64_t column, float *numbers)
{
    int last = c->value->type.shape.rank - 1;
    int64_t start = c->source.offset + offset_of(c, column, 0, c->n_outer);
    int64_t stride = c->source.strides[c->order[last]];
    for (int64_t line = 0; line * c->depth < c->length; line++)
        read_line(c->source.tensor, start + offset_of(c, line, c->n_outer, last), stride, c->depth,
                  numbers + line * c->depth);
}

ir_tensor columns_shape(const columns *c, ir_dtype dtype, int64_t run)
{
    ir_tensor t = {dtype, c->value->type.shape.rank, {0}, NULL};
    for (int place = 0; place < t.rank; place++) {
        bool whole = run == c->length && place >= c->n_outer;
        t.shape[place] = whole ? 1 : c->value->type.shape.at[c->order[place]]->constant;
    }
    t.shape[t.rank - 1] = run == c->length ? 1 : c->depth / run;
    return t;
}

ir_tensor columns_allocate(const columns *c, ir_dtype dtype, int64_t run)
{
    ir_tensor t = columns_shape(c, dtype, run);
    ir_tensor_allocate(ir_builder_context(c->b), ir_get_origin(c->b), &t);
    return t;
}

ir_value columns_value(const columns *c, const ir_tensor *t)
{
    int places[IR_MAX_RANK];
    for (int place = 0; place < t->rank; place++)
        places[c->order[place]] = place;
    return ir_transpose(c->b, ir_constant(c->b, t), places);
}
