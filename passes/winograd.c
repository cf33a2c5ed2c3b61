/* F(m x m, 3 x 3) gives a tile of m x m outputs from n x n inputs, n = m + 2, with n * n products
 * per pair of channels where the direct way takes 9 * m * m:
 *
 *     Y = A' [ (G w G') . (B' d B) ] A
 *
 * The transforms are elementwise arithmetic on strided slices, and the products are one batched
 * matrix product, so fusion and pipelines need know nothing of them. The matrices come from
 * interpolation at infinity and the first n - 1 of 0, 1, -1 and 2; for m = 4, at 0 and two pairs.
 */
#include "passes/winograd.h"

#include "ir/builder.h"
#include "passes/view.h"

#include <math.h>
#include <string.h>

enum { TAPS = 3, MAX_POINTS = 6 };

typedef void line_transform(ir_builder *b, const ir_value *x, ir_value *y);

typedef struct variant {
    int outputs;                     /* m */
    double filter[MAX_POINTS][TAPS]; /* G */
    line_transform *input, *output;  /* B' and A' */
} variant;

/* x + scale * y */
static ir_value plus(ir_builder *b, ir_value x, double scale, ir_value y)
{
    return ir_ternary(b, IR_FMA, y, ir_scalar(b, y->type.dtype, scale), x);
}

static void input_of_2(ir_builder *b, const ir_value *d, ir_value *v)
{
    v[0] = ir_sub(b, d[0], d[2]);
    v[1] = ir_add(b, d[1], d[2]);
    v[2] = ir_sub(b, d[2], d[1]);
    v[3] = ir_sub(b, d[3], d[1]);
}

static void output_of_2(ir_builder *b, const ir_value *m, ir_value *y)
{
    y[0] = ir_add(b, m[0], ir_add(b, m[1], m[2]));
    y[1] = ir_add(b, m[3], ir_sub(b, m[1], m[2]));
}

static void input_of_3(ir_builder *b, const ir_value *d, ir_value *v)
{
    ir_value rise = ir_sub(b, d[3], d[2]);
    v[3] = ir_sub(b, d[3], d[1]);
    v[0] = plus(b, v[3], 2, ir_sub(b, d[0], d[2]));
    v[1] = plus(b, rise, -2, d[1]);
    v[2] = plus(b, rise, 2, ir_sub(b, d[1], d[2]));
    v[4] = plus(b, ir_sub(b, d[4], d[2]), -2, v[3]);
}

static void output_of_3(ir_builder *b, const ir_value *m, ir_value *y)
{
    ir_value even = ir_add(b, m[1], m[2]);
    y[0] = ir_add(b, m[0], ir_add(b, even, m[3]));
    y[1] = plus(b, ir_sub(b, m[1], m[2]), 2, m[3]);
    y[2] = ir_add(b, m[4], plus(b, even, 4, m[3]));
}

/* Points on either side of 1 give half the error of 1 and 2, and these have exact powers. */
#define NEAR 0.625
#define FAR 1.5
#define NEAR_SQUARED (NEAR * NEAR)
#define FAR_SQUARED (FAR * FAR)

/* A pair of points p and -p shares an even and an odd half. */
static void input_of_4(ir_builder *b, const ir_value *d, ir_value *v)
{
    ir_value even1 = plus(b, d[4], -FAR_SQUARED, d[2]), odd1 = plus(b, d[3], -FAR_SQUARED, d[1]);
    ir_value even2 = plus(b, d[4], -NEAR_SQUARED, d[2]), odd2 = plus(b, d[3], -NEAR_SQUARED, d[1]);
    v[0] = plus(b, even1, -NEAR_SQUARED, plus(b, d[2], -FAR_SQUARED, d[0]));
    v[1] = plus(b, even1, NEAR, odd1);
    v[2] = plus(b, even1, -NEAR, odd1);
    v[3] = plus(b, even2, FAR, odd2);
    v[4] = plus(b, even2, -FAR, odd2);
    v[5] = plus(b, plus(b, d[5], -FAR_SQUARED, d[3]), -NEAR_SQUARED, odd1);
}

static ir_value times(ir_builder *b, double scale, ir_value x)
{
    return ir_mul(b, x, ir_scalar(b, x->type.dtype, scale));
}

static void output_of_4(ir_builder *b, const ir_value *m, ir_value *y)
{
    ir_value even1 = ir_add(b, m[1], m[2]), odd1 = ir_sub(b, m[1], m[2]);
    ir_value even2 = ir_add(b, m[3], m[4]), odd2 = ir_sub(b, m[3], m[4]);
    y[0] = ir_add(b, m[0], ir_add(b, even1, even2));
    y[1] = plus(b, times(b, NEAR, odd1), FAR, odd2);
    y[2] = plus(b, times(b, NEAR_SQUARED, even1), FAR_SQUARED, even2);
    y[3] = plus(b, plus(b, m[5], NEAR * NEAR_SQUARED, odd1), FAR * FAR_SQUARED, odd2);
}

/* The row of G for the point p, where the other pair is q and -q. */
#define DIVISOR(p, q) (2 * (p) * (p) * ((p) * (p) - (q) * (q)))
#define FILTER_ROW(p, q) {1 / DIVISOR(p, q), (p) / DIVISOR(p, q), (p) * (p) / DIVISOR(p, q)}

static const variant variants[] = {
    {2, {{1, 0, 0}, {.5, .5, .5}, {.5, -.5, .5}, {0, 0, 1}}, input_of_2, output_of_2},
    {3,
     {{.5, 0, 0}, {-.5, -.5, -.5}, {-1. / 6, 1. / 6, -1. / 6}, {1. / 6, 1. / 3, 2. / 3}, {0, 0, 1}},
     input_of_3,
     output_of_3},
    {4,
     {{1 / (NEAR_SQUARED * FAR_SQUARED), 0, 0},
      FILTER_ROW(NEAR, FAR),
      FILTER_ROW(-NEAR, FAR),
      FILTER_ROW(FAR, NEAR),
      FILTER_ROW(-FAR, NEAR),
      {0, 0, 1}},
     input_of_4,
     output_of_4},
};

/* The share of the lesser of arithmetic and weight traffic that does not hide behind the other. */
#define EXPOSED 0.2
/* Of the direct way's time. A near tie does not repay the larger weights. */
#define TIME_TO_BEAT 0.9

/* The likely sizes of a convolution. */
typedef struct problem {
    double batch, channels, filters, height, width; /* of the result */
} problem;

/* Weights come from memory while the products run, so the slower of the two sets the pace. */
static double cycles(const problem *p, const variant *v, const ir_cpu *cpu)
{
    enum { FMAS_PER_CYCLE = 2, MEMORY_BYTES_PER_CYCLE = 6, CYCLES_PER_TRANSFORMED_VECTOR = 6 };
    double lanes = cpu->vector_bytes / (double)sizeof(float), pairs = p->channels * p->filters;
    double products = v ? (v->outputs + 2) * (v->outputs + 2) : TAPS * TAPS;
    double side = v ? v->outputs : 1,
           tiles = p->batch * ceil(p->height / side) * ceil(p->width / side);
    double arithmetic = tiles * products * pairs / lanes / FMAS_PER_CYCLE;
    double memory = products * pairs * sizeof(float) / MEMORY_BYTES_PER_CYCLE;
    double vectors = ceil(p->channels / lanes) + ceil(p->filters / lanes);
    return fmax(arithmetic, memory) + EXPOSED * fmin(arithmetic, memory) +
           (v ? tiles * products * vectors * CYCLES_PER_TRANSFORMED_VECTOR : 0);
}

/* NULL where the direct way is as good. */
static const variant *choose_variant(const problem *p, const ir_cpu *cpu)
{
    const variant *best = NULL;
    double least = TIME_TO_BEAT * cycles(p, NULL, cpu);
    for (const variant *v = variants; v < variants + COUNT_OF(variants); v++)
        if (cycles(p, v, cpu) < least) {
            least = cycles(p, v, cpu);
            best = v;
        }
    return best;
}

/* G w G' for one filter and channel; false if a result is not finite. */
static bool transform_filter(const variant *v, const float *w, float *u, int64_t stride)
{
    int n = v->outputs + 2;
    float checksum = 0;
    for (int i = 0; i < n; i++) {
        const double *g = v->filter[i];
        double row[TAPS];
        for (int k = 0; k < TAPS; k++)
            row[k] = g[0] * w[k] + g[1] * w[TAPS + k] + g[2] * w[2 * TAPS + k];
        for (int j = 0; j < n; j++) {
            g = v->filter[j];
            checksum += u[(i * n + j) * stride] =
                (float)(g[0] * row[0] + g[1] * row[1] + g[2] * row[2]);
        }
    }
    return isfinite(checksum);
}

/* As [n * n, 1, 1, channels, filters]; NULL if they are not finite. */
static ir_value transform_filters(ir_builder *b, const variant *v, const ir_tensor *w)
{
    int64_t filters = w->shape[0], channels = w->shape[1], n = v->outputs + 2;
    ir_tensor u = {IR_F32, 5, {filters, 1, 1, n * n, channels}, NULL};
    if (!ir_tensor_allocate(ir_builder_context(b), ir_get_origin(b), &u))
        return NULL;
    for (int64_t o = 0; o < filters; o++)
        for (int64_t c = 0; c < channels; c++) {
            float taps[TAPS * TAPS];
            memcpy(taps, (const char *)w->data + (size_t)(o * channels + c) * sizeof taps,
                   sizeof taps);
            if (!transform_filter(v, taps, (float *)u.data + o * n * n * channels + c, channels))
                return NULL;
        }
    return ir_transpose(b, ir_constant(b, &u), (int[]){3, 1, 2, 4, 0});
}

/* Transforms the rows and then the columns of a square of values, and stacks the results. */
static ir_value transform_square(ir_builder *b, line_transform *transform, int from, int to,
                                 ir_value square[MAX_POINTS][MAX_POINTS])
{
    ir_value columns[MAX_POINTS][MAX_POINTS], line[MAX_POINTS], stack[MAX_POINTS * MAX_POINTS];
    for (int i = 0; i < from; i++) {
        transform(b, square[i], line);
        for (int j = 0; j < to; j++)
            columns[j][i] = line[j];
    }
    for (int j = 0; j < to; j++) {
        transform(b, columns[j], line);
        for (int i = 0; i < to; i++)
            stack[i * to + j] = line[i];
    }
    return ir_concat(b, to * to, stack, 0);
}

/* x is [batch, channels, m * rows + 2, m * columns + 2], and the result is two less each way. */
static ir_value convolve(ir_builder *b, const variant *v, ir_value x, ir_value filters, dim rows,
                         dim columns)
{
    ir_context *cx = ir_builder_context(b);
    int m = v->outputs, n = m + 2;
    dim zero = dim_const(cx, 0), one = dim_const(cx, 1), side = dim_const(cx, m);
    const dim *in = x->type.shape.at;
    x = ir_reshape(b, ir_transpose(b, x, (int[]){0, 2, 3, 1}),
                   &(ir_shape){5, {one, in[0], in[2], in[3], in[1]}});
    ir_value square[MAX_POINTS][MAX_POINTS];
    for (int i = 0; i < n * n; i++)
        square[i / n][i % n] = ir_slice(
            b, x, (dim[]){zero, zero, dim_const(cx, i / n), dim_const(cx, i % n), zero},
            (int64_t[]){1, 1, m, m, 1}, &(ir_shape){5, {one, in[0], rows, columns, in[1]}});
    ir_value products = ir_dot(b, transform_square(b, v->input, n, n, square), filters);
    for (int i = 0; i < n * n; i++)
        square[i / n][i % n] = ir_slice_axis(b, products, 0, dim_const(cx, i), 1, one);
    dim channels = filters->type.shape.at[4];
    ir_value y = ir_reshape(b, transform_square(b, v->output, n, m, square),
                            &(ir_shape){6, {side, side, in[0], rows, columns, channels}});
    return ir_reshape(
        b, ir_transpose(b, y, (int[]){2, 5, 3, 0, 4, 1}),
        &(ir_shape){4, {in[0], channels, dim_mul(rows, side), dim_mul(columns, side)}});
}

static bool is_candidate(const ir_node *node)
{
    if (node->op != IR_CONV)
        return false;
    ir_value w = node->operands[1];
    const ir_type *type = &node->results[0].type;
    if (type->dtype != IR_F32 || type->shape.rank != 4 || node->attrs.groups != 1 ||
        !viewed_constant(w))
        return false;
    for (int axis = 2; axis < 4; axis++)
        if (!dim_is(w->type.shape.at[axis], TAPS) || node->attrs.window.stride[axis] != 1 ||
            node->attrs.window.dilation[axis] != 1)
            return false;
    return dim_is_const(w->type.shape.at[0]) && dim_is_const(w->type.shape.at[1]);
}

static ir_value crop(ir_builder *b, ir_value x, const ir_shape *shape)
{
    dim zero = dim_const(ir_builder_context(b), 0);
    return ir_slice(b, x, (dim[]){zero, zero, zero, zero}, (int64_t[]){1, 1, 1, 1}, shape);
}

static ir_value rewrite(ir_builder *b, const ir_node *node, const ir_value *operands, void *cpu)
{
    if (!is_candidate(node))
        return NULL;
    ir_context *cx = ir_builder_context(b);
    ir_value x = operands[0], w = operands[1];
    const ir_shape *shape = &node->results[0].type.shape;
    problem p = {dim_estimate(shape->at[0]), dim_estimate(x->type.shape.at[1]),
                 dim_estimate(shape->at[1]), dim_estimate(shape->at[2]),
                 dim_estimate(shape->at[3])};
    const variant *v = choose_variant(&p, cpu);
    const ir_tensor *taps = v ? ir_known_tensor(b, w) : NULL;
    ir_value filters = taps ? transform_filters(b, v, taps) : NULL;
    if (!filters)
        return NULL;

    dim zero = dim_const(cx, 0), rows = dim_ceil_divi(shape->at[2], v->outputs);
    dim columns = dim_ceil_divi(shape->at[3], v->outputs);
    dim after[] = {zero, zero, dim_sub(dim_muli(rows, v->outputs), shape->at[2]),
                   dim_sub(dim_muli(columns, v->outputs), shape->at[3])};
    ir_value padded = ir_pad(b, x, ir_scalar(b, IR_F32, 0), (dim[]){zero, zero, zero, zero}, after);
    ir_value fast = crop(b, convolve(b, v, padded, filters, rows, columns), shape);
    /* The transforms would spread one infinity over a whole tile, as NaN. */
    ir_value direct = ir_conv(b, crop(b, padded, &x->type.shape), w, &node->attrs.window, 1);
    return ir_binary(b, IR_FINITE_OR, fast, direct);
}

const ir_graph *use_winograd(const ir_graph *g, const ir_cpu *cpu)
{
    return ir_any_node(g, is_candidate) ? ir_rewrite(g, rewrite, (void *)cpu) : g;
}
