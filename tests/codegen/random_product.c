/* Quantization is spelt as the operators expand it. */
#include "tests/codegen/random_product.h"

#include "tests/support/elements.h"
#include "tests/support/layers.h"

#include <math.h>

#define ROUNDING 1e-4

typedef struct maker {
    network n;
    random_graph r;
    bool large, integers;
} maker;

static int between(maker *m, int least, int most)
{
    return least + (int)(random_element(IR_U64, &m->n.state) % (uint64_t)(most - least + 1));
}

static bool one_in(maker *m, int count)
{
    return between(m, 1, count) == 1;
}

static dim fixed(maker *m, int64_t value)
{
    return dim_const(m->n.cx, value);
}

static dim maybe_free(maker *m, int least, int most)
{
    int sizes[RANDOM_RUNS] = {most, least, between(m, least, most)};
    if (m->n.cx->symbols.count || !one_in(m, 3))
        return fixed(m, most);
    for (int run = 0; run < RANDOM_RUNS; run++)
        m->r.symbols[run][0] = sizes[run];
    return dim_symbol(m->n.cx, "n", least, DIM_SYMBOL_LIMIT);
}

static ir_value constant(maker *m, ir_dtype dtype, const ir_shape *shape, double low, double high)
{
    ir_tensor t = ir_tensor_of_type(&(ir_type){dtype, *shape});
    ir_tensor_allocate(m->n.cx, NULL, &t);
    for (int64_t i = 0, count = ir_tensor_count(&t); i < count; i++)
        ir_tensor_set(&t, i, random_element_in(dtype, low, high, &m->n.state));
    return ir_constant(m->n.b, &t);
}

static ir_value dequantize(maker *m, ir_value codes, ir_value zero, ir_value scale)
{
    ir_builder *b = m->n.b;
    ir_value steps = ir_sub(b, ir_convert(b, codes, IR_I32), ir_convert(b, zero, IR_I32));
    return m->integers ? steps : ir_mul(b, ir_convert(b, steps, IR_F32), scale);
}

/* Through bytes and back, with ends that saturate. */
static ir_value requantize(maker *m, ir_value x, double step)
{
    ir_builder *b = m->n.b;
    ir_dtype dtype = one_in(m, 2) ? IR_U8 : IR_I8;
    ir_value scale = layer_number(&m->n, step);
    ir_value zero = ir_scalar(b, dtype, one_in(m, 3) ? 0 : between(m, -128, 255));
    ir_value steps = ir_unary(b, IR_ROUND, ir_div(b, x, scale));
    return dequantize(m, ir_convert(b, ir_add(b, steps, ir_convert(b, zero, IR_F32)), dtype), zero,
                      scale);
}

/* Between -1 and 1, and sometimes stored with its axes in another order. */
static ir_value activations(maker *m, const ir_shape *shape, int axis)
{
    ir_shape stored = *shape;
    int other = one_in(m, 2) ? axis : between(m, 0, shape->rank - 1);
    stored.at[axis] = shape->at[other];
    stored.at[other] = shape->at[axis];
    PUSH(&m->n.cx->arena, m->r.wild_inputs, false);
    if (!m->large && one_in(m, 4)) {
        ir_value bytes = ir_input(m->n.b, arena_printf(&m->n.cx->arena, "q%d", m->n.n_inputs++),
                                  &(ir_type){one_in(m, 2) ? IR_U8 : IR_I8, stored});
        ir_value zero = ir_scalar(m->n.b, bytes->type.dtype, between(m, 0, 100));
        return layer_swap(&m->n, dequantize(m, bytes, zero, layer_number(&m->n, 1.0 / 256)), axis,
                          other);
    }

    ir_value x = ir_mul(m->n.b, layer_input(&m->n, &stored), layer_number(&m->n, M_PI / 10));
    x = ir_binary(m->n.b, IR_REM, x, layer_number(&m->n, 1));
    bool floats = !m->integers && (m->large || one_in(m, 4));
    return layer_swap(&m->n, floats ? x : requantize(m, x, 1.0 / 200), axis, other);
}

/* A constant that varies along the columns unless `columns` is -1, and in blocks along the depth.
 */
static ir_value in_blocks(maker *m, ir_dtype dtype, const ir_shape *whole, const int axes[2],
                          int block, const double range[2])
{
    ir_builder *b = m->n.b;
    int columns = axes[0], depth = axes[1];
    ir_shape small = {.rank = whole->rank + 1}, grown = small;
    for (int axis = 0; axis < whole->rank; axis++) {
        grown.at[axis + (axis > depth)] = whole->at[axis];
        small.at[axis + (axis > depth)] = axis == columns ? whole->at[axis] : fixed(m, 1);
    }
    grown.at[depth] = small.at[depth] = block ? dim_divi(whole->at[depth], block) : fixed(m, 1);
    grown.at[depth + 1] = block ? fixed(m, block) : whole->at[depth];
    small.at[depth + 1] = fixed(m, 1);
    return ir_reshape(b, ir_broadcast(b, constant(m, dtype, &small, range[0], range[1]), &grown),
                      whole);
}

static ir_value coded_weights(maker *m, const ir_shape *shape, int columns, int depth, double size)
{
    static const int blocks[] = {0, 0, 0, 4, 8, 16, 32};
    ir_dtype dtype = one_in(m, 2) ? IR_U8 : IR_I8;
    double count = one_in(m, 2) ? 16 : 256, low = dtype == IR_U8 ? 0 : -count / 2,
           middle = low + count / 2;
    int block = blocks[between(m, 0, COUNT_OF(blocks) - 1)],
        axes[] = {one_in(m, 4) ? -1 : columns, depth};
    block = block && shape->at[depth]->constant % block == 0 ? block : 0;
    double spread = one_in(m, 2) ? 0 : count / 8;
    ir_value zero =
        in_blocks(m, dtype, shape, axes, block, (double[]){middle - spread, middle + spread});
    ir_value scale =
        in_blocks(m, IR_F32, shape, axes, block, (double[]){size / count, 2 * size / count});
    return dequantize(m, constant(m, dtype, shape, low, low + count - 1), zero, scale);
}

static ir_value weights(maker *m, const ir_shape *shape, int columns, int depth, double length)
{
    static const ir_dtype floats[] = {IR_F32, IR_F32, IR_F32, IR_F16, IR_BF16};
    double size = 1 / sqrt(length);
    if (m->integers || one_in(m, 4) == m->large)
        return coded_weights(m, shape, columns, depth, size);
    ir_dtype dtype = floats[between(m, 0, COUNT_OF(floats) - 1)];
    return ir_convert(m->n.b, constant(m, dtype, shape, -size, size), IR_F32);
}

static int any_depth(maker *m, int most)
{
    return one_in(m, 4) ? between(m, m->large ? most / 2 : 1, most)
                        : 32 * between(m, 1 + m->large, most / 32);
}

static ir_value dot(maker *m)
{
    dim depth = fixed(m, any_depth(m, 224)),
        rows = maybe_free(m, 0, one_in(m, 3) ? 1 : between(m, 2, 30));
    dim columns = fixed(m, m->large ? between(m, 90, 200) : between(m, 1, 70));
    ir_value x = activations(m, &(ir_shape){3, {fixed(m, between(m, 1, 2)), rows, depth}}, 2), w;
    if (!m->large && one_in(m, 4))
        w = activations(m, &(ir_shape){3, {x->type.shape.at[0], depth, columns}}, 2);
    else if (one_in(m, 2))
        w = weights(m, &(ir_shape){2, {depth, columns}}, 1, 0, (double)depth->constant);
    else
        w = layer_swap(&m->n,
                       weights(m, &(ir_shape){2, {columns, depth}}, 0, 1, (double)depth->constant),
                       0, 1);
    if (!one_in(m, 5))
        return ir_dot(m->n.b, x, w);
    int rank = w->type.shape.rank;
    return ir_dot(m->n.b, layer_swap(&m->n, w, rank - 1, rank - 2), layer_swap(&m->n, x, 1, 2));
}

static ir_value conv(maker *m)
{
    int groups = one_in(m, 4) ? between(m, 2, 3) : 1, size = between(m, 1, 3);
    int depth = one_in(m, 4) && !m->large ? between(m, 1, 8) : any_depth(m, 96);
    int filters = m->large ? between(m, 60, 110) : between(m, 1, 40), rank = between(m, 3, 4);
    ir_shape shape = {rank, {fixed(m, between(m, 1, 2)), fixed(m, (int64_t)depth * groups)}};
    ir_shape kernel = {rank, {fixed(m, (int64_t)filters * groups), fixed(m, depth)}};
    ir_window window = {0};
    dim margin[IR_MAX_RANK] = {fixed(m, 0), fixed(m, 0)};
    for (int axis = 2; axis < rank; axis++) {
        shape.at[axis] = maybe_free(m, 3, between(m, 3, rank == 3 ? 24 : 6));
        kernel.at[axis] = fixed(m, size);
        margin[axis] = fixed(m, between(m, 0, 1));
        window.stride[axis] = between(m, 1, 2);
        window.dilation[axis] = 1;
    }
    ir_value x = activations(m, &shape, 1);
    x = ir_pad(m->n.b, x, ir_scalar(m->n.b, x->type.dtype, 0), margin, margin);
    return ir_conv(m->n.b, x, weights(m, &kernel, 0, 1, depth * pow(size, rank - 2)), &window,
                   groups);
}

static ir_value look_up(maker *m)
{
    enum { ROWS = 64 };
    ir_builder *b = m->n.b;
    ir_value table =
        weights(m, &(ir_shape){2, {fixed(m, ROWS), fixed(m, any_depth(m, 96))}}, 0, 1, 1);
    ir_value x = activations(m, &(ir_shape){1, {maybe_free(m, 0, between(m, 1, 100))}}, 0);
    ir_value row = ir_convert(b, ir_mul(b, x, layer_number(&m->n, ROWS / 2.0)), IR_I64);
    return ir_gather(b, table, 1, &row);
}

static maker begin(ir_context *cx, uint64_t seed, bool large)
{
    maker m = {.n = {cx, ir_builder_create(cx), 0, 0}, .r.seed = seed, .large = large};
    m.n.state = random_element(IR_U64, &seed);
    return m;
}

static void add_output(maker *m, ir_value y, double tolerance)
{
    ir_output(m->n.b, arena_printf(&m->n.cx->arena, "y%d", m->r.tolerances.count), y);
    PUSH(&m->n.cx->arena, m->r.tolerances, tolerance);
}

random_graph random_quantized_product(ir_context *cx, uint64_t seed)
{
    const double step = 1.0 / 100;
    maker m = begin(cx, seed, false);
    m.integers = one_in(&m, 4);
    ir_value y = one_in(&m, 2) ? dot(&m) : conv(&m);
    bool in_bytes = !m.integers && one_in(&m, 2);
    if (in_bytes)
        y = requantize(&m, ir_add(m.n.b, y, layer_number(&m.n, 0.1)), step);
    add_output(&m, y, m.integers ? 0 : in_bytes ? step + ROUNDING : ROUNDING);
    m.r.graph = ir_finish(m.n.b);
    return m.r;
}

random_graph random_large_product(ir_context *cx, uint64_t seed, double tolerance)
{
    maker m = begin(cx, seed, true);
    add_output(&m, one_in(&m, 8) ? look_up(&m) : one_in(&m, 2) ? dot(&m) : conv(&m), tolerance);
    m.r.graph = ir_finish(m.n.b);
    return m.r;
}
