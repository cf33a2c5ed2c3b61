/* A network is a chain of random blocks, each of which may branch and join again. Every tensor is
 * [batch, channels, places..]; blocks that work on rows transpose it, as exported models do. */
#include "tests/support/random_network.h"

#include "tests/support/elements.h"
#include "tests/support/layers.h"

#include <math.h>

/* In the largest run. These keep the interpreter quick. */
enum { MAX_PRODUCTS = 1500000, MAX_ELEMENTS = 60000, MAX_PLACES = 700, MAX_BLOCKS = 4 };
enum { LARGEST_RUN, LEAST_RUN };
#define TOLERANCE 0.004

typedef struct grower {
    network n;
    random_graph *graph;
    int depth;     /* of blocks within blocks */
    bool in_place; /* only the channels of a result may differ from the operand's */
    bool in_loop;
} grower;

static ir_value any_block(grower *g, ir_value x);

static int between(grower *g, int least, int most)
{
    return least + (int)(random_element(IR_U64, &g->n.state) % (uint64_t)(most - least + 1));
}

static bool one_in(grower *g, int count)
{
    return between(g, 1, count) == 1;
}

static dim fixed(grower *g, int64_t value)
{
    return dim_const(g->n.cx, value);
}

static int64_t size_in(const grower *g, int run, dim d)
{
    return dim_evaluate(d, g->graph->symbols[run]);
}

static int64_t elements(const grower *g, ir_value x)
{
    return size_in(g, LARGEST_RUN, ir_shape_count(g->n.cx, &x->type.shape));
}

static int64_t channels(ir_value x)
{
    return x->type.shape.at[1]->constant;
}

static int last_axis(ir_value x)
{
    return x->type.shape.rank - 1;
}

static unsigned place_axes(ir_value x)
{
    return (1U << x->type.shape.rank) - 4;
}

static int64_t any_width(grower *g, int64_t most)
{
    int64_t width = one_in(g, 2) ? 8 * between(g, 1, 8) : between(g, 1, 70);
    int64_t fitted = most - between(g, 0, 2);
    return width <= most ? width : MAX(fitted, 1);
}

/* A number of channels that x can afford, where each reads `taps` times all of x. */
static int64_t width_for(grower *g, ir_value x, double taps)
{
    double size = (double)elements(g, x);
    return any_width(
        g, (int64_t)fmin(MAX_PRODUCTS / taps / size, MAX_ELEMENTS / size * (double)channels(x)));
}

static window_layer fit_window(grower *g, ir_value x, window_layer w)
{
    w.stride = g->in_place ? 1 : w.stride;
    w.padded = g->in_place || !one_in(g, 3);
    for (int axis = 2; axis <= last_axis(x); axis++)
        w.padded |= size_in(g, LEAST_RUN, x->type.shape.at[axis]) <= (w.size - 1) * w.dilation;
    return w;
}

static window_layer any_window(grower *g, ir_value x)
{
    static const int sizes[] = {2, 3, 3, 3, 1, 4, 5, 5, 7};
    window_layer w = {.size = sizes[between(g, 0, last_axis(x) > 3 ? 4 : COUNT_OF(sizes) - 1)]};
    w.stride = one_in(g, 3) ? between(g, 2, 3) : 1;
    w.dilation = one_in(g, 5) ? 2 : 1;
    return fit_window(g, x, w);
}

static int64_t any_divisor(grower *g, int64_t number)
{
    int64_t divisor = between(g, 2, 8);
    while (number % divisor)
        divisor--;
    return one_in(g, 3) ? number / divisor : divisor;
}

static ir_value activate(grower *g, ir_value x)
{
    network *n = &g->n;
    switch (between(g, 0, 6)) {
    case 0: return layer_relu(n, x);
    case 1: return layer_relu(n, layer_batch_norm(n, x));
    case 2: return layer_gelu(n, x);
    case 3: return ir_add(n->b, x, layer_vector(n, x, 1));
    default: return x;
    }
}

static ir_value convolve(grower *g, ir_value x, window_layer w)
{
    int64_t groups = MAX(w.groups, 1);
    double taps = pow(w.size, last_axis(x) - 1) / (double)groups;
    w.filters = (width_for(g, x, taps) + groups - 1) / groups * groups;
    return activate(g, layer_conv(&g->n, x, w));
}

static ir_value with_channels(grower *g, ir_value x, int64_t count)
{
    return channels(x) == count ? x : layer_conv(&g->n, x, (window_layer){1, .filters = count});
}

static ir_value conv_3x3(grower *g, ir_value x)
{
    return convolve(g, x, fit_window(g, x, (window_layer){3, .dilation = 1}));
}

static ir_value any_conv(grower *g, ir_value x)
{
    window_layer w = any_window(g, x);
    w.groups = one_in(g, 2) ? any_divisor(g, channels(x)) : one_in(g, 2) ? channels(x) : 1;
    return convolve(g, x, w);
}

static ir_value inverted(grower *g, ir_value x)
{
    int64_t hidden = width_for(g, x, 2);
    return layer_inverted(&g->n, x, hidden, any_window(g, x));
}

static ir_value pool(grower *g, ir_value x)
{
    ir_op combine = one_in(g, 2) ? IR_MAX : IR_ADD;
    return layer_pool(&g->n, x, combine, any_window(g, x));
}

static ir_value normalize(grower *g, ir_value x)
{
    unsigned axes = one_in(g, 2) ? 2 : place_axes(x) | (one_in(g, 2) ? 2 : 0);
    if (one_in(g, 3))
        return layer_softmax(&g->n, x, between(g, 1, last_axis(x)));
    return activate(g, layer_norm(&g->n, x, axes));
}

static ir_value excite(grower *g, ir_value x)
{
    ir_value squeezed = convolve(g, layer_mean(&g->n, x, place_axes(x)), (window_layer){.size = 1});
    ir_value gate = ir_unary(g->n.b, IR_LOGISTIC, with_channels(g, squeezed, channels(x)));
    return ir_mul(g->n.b, x, gate);
}

static ir_value feed_forward(grower *g, ir_value x)
{
    ir_value rows = layer_swap(&g->n, x, 1, last_axis(x));
    rows = layer_gelu(&g->n, layer_dense(&g->n, rows, width_for(g, x, 2)));
    return layer_swap(&g->n, layer_dense(&g->n, rows, channels(x)), 1, last_axis(x));
}

/* [batch, length, width] to [batch, heads, length, depth]. */
static ir_value project(grower *g, ir_value rows, int64_t heads, int64_t depth)
{
    const dim *at = rows->type.shape.at;
    ir_shape split = {4, {at[0], at[1], fixed(g, heads), fixed(g, depth)}};
    ir_value y = ir_reshape(g->n.b, layer_dense(&g->n, rows, heads * depth), &split);
    return layer_swap(&g->n, y, 1, 2);
}

static ir_value attend(grower *g, ir_value x)
{
    network *n = &g->n;
    ir_shape shape = x->type.shape;
    dim batch = shape.at[0], length = dim_product(n->cx, shape.rank - 2, &shape.at[2]);
    int64_t pairs = size_in(g, LARGEST_RUN, dim_mul(batch, dim_mul(length, length)));
    if (pairs > MAX_PRODUCTS / 16)
        return feed_forward(g, x);
    int64_t heads = between(g, 1, pairs > MAX_ELEMENTS / 2 ? 1 : 4);
    int64_t width = width_for(g, x, 1);
    int64_t depth = any_width(g, MIN(width, MAX_PRODUCTS / pairs) / heads);
    ir_value rows = ir_reshape(n->b, x, &(ir_shape){3, {batch, shape.at[1], length}});
    rows = layer_norm(n, layer_swap(n, rows, 1, 2), 4);
    ir_value memory = rows;
    if (one_in(g, 3))
        memory = ir_slice_axis(n->b, rows, 1, fixed(g, 0), 2, dim_ceil_divi(length, 2));
    int64_t shared_heads = one_in(g, 4) ? 1 : heads;
    ir_value q = project(g, rows, heads, depth), k = project(g, memory, shared_heads, depth);
    ir_value v = project(g, memory, shared_heads, depth);
    ir_value y = layer_swap(n, layer_attention(n, q, k, v, one_in(g, 2)), 2, 3);
    shape.at[1] = fixed(g, heads * depth);
    return ir_reshape(n->b, y, &shape);
}

/* A product with a matrix that is computed, and large enough to be copied into panels. */
static ir_value product_of_values(grower *g, ir_value x)
{
    enum { SIDE = 184 };
    network *n = &g->n;
    if (g->in_loop || elements(g, x) / channels(x) > 60)
        return feed_forward(g, x);
    ir_shape shape = {2, {fixed(g, SIDE + between(g, 0, 9))}};
    shape.at[1] = fixed(g, SIDE + between(g, 0, 9));
    ir_value matrix = ir_div(n->b, layer_input(n, &shape), layer_number(n, 40));
    matrix = one_in(g, 2) ? layer_swap(n, matrix, 0, 1) : matrix;
    ir_value rows = layer_swap(n, x, 1, last_axis(x));
    rows = ir_dot(n->b, layer_dense(n, rows, matrix->type.shape.at[0]->constant), matrix);
    return layer_swap(n, layer_dense(n, rows, channels(x)), 1, last_axis(x));
}

/* Moves channels into the last axis, or takes every few places along it, perhaps backwards. */
static ir_value resample(grower *g, ir_value x)
{
    ir_builder *b = g->n.b;
    int last = last_axis(x), factor = between(g, 2, 4);
    ir_shape shape = x->type.shape;
    dim length = shape.at[last];
    if (g->in_place)
        return ir_slice_axis(b, x, last, dim_addi(length, -1), -1, length);
    if (one_in(g, 2) || elements(g, x) * factor > MAX_ELEMENTS) {
        bool backwards = one_in(g, 2);
        return ir_slice_axis(b, x, last, backwards ? dim_addi(length, -1) : fixed(g, 0),
                             backwards ? -factor : factor, dim_ceil_divi(length, factor));
    }
    ir_shape split = shape;
    split.at[split.rank++] = fixed(g, 1);
    ir_value parts[4];
    for (int i = 0; i < factor; i++)
        parts[i] = ir_reshape(b, activate(g, x), &split);
    shape.at[last] = dim_muli(length, factor);
    return ir_reshape(b, ir_concat(b, factor, parts, last + 1), &shape);
}

static ir_value shuffle_channels(grower *g, ir_value x)
{
    const ir_shape *shape = &x->type.shape;
    int64_t groups = any_divisor(g, channels(x));
    ir_shape split = {4,
                      {shape->at[0], fixed(g, groups), fixed(g, channels(x) / groups),
                       dim_product(g->n.cx, shape->rank - 2, &shape->at[2])}};
    return ir_reshape(g->n.b, layer_swap(&g->n, ir_reshape(g->n.b, x, &split), 1, 2), shape);
}

/* Reads, or adds to, the elements along one axis in a scrambled order. */
static ir_value scramble(grower *g, ir_value x)
{
    ir_builder *b = g->n.b;
    int axis = between(g, 1, last_axis(x));
    x = layer_swap(&g->n, x, 0, axis);
    dim length = x->type.shape.at[0];
    ir_value index = ir_iota(b, &(ir_shape){1, {length}}, 0);
    index = ir_binary(b, IR_REM, ir_mul(b, index, ir_scalar(b, IR_I64, between(g, -3, 3) | 1)),
                      ir_dims(b, &(ir_type){.dtype = IR_I64}, &length));
    x = one_in(g, 3) ? ir_scatter(b, IR_ADD, x, layer_relu(&g->n, x), 1, &index)
                     : ir_gather(b, x, 1, &index);
    return layer_swap(&g->n, x, 0, axis);
}

static ir_value running_maximum(grower *g, ir_value x)
{
    return ir_scan(g->n.b, IR_MAX, x, between(g, 1, last_axis(x)));
}

/* Mixes the channels by a product whose weights are on the left. */
static ir_value mix(grower *g, ir_value x)
{
    ir_builder *b = g->n.b;
    ir_shape shape = x->type.shape;
    dim places = dim_product(g->n.cx, shape.rank - 2, &shape.at[2]), depth = shape.at[1];
    shape.at[1] = fixed(g, width_for(g, x, 1));
    ir_value w =
        layer_weights(&g->n, &(ir_shape){2, {shape.at[1], depth}}, sqrt(3.0 / (double)channels(x)));
    ir_value y = ir_dot(b, w, ir_reshape(b, x, &(ir_shape){3, {shape.at[0], depth, places}}));
    return activate(g, ir_reshape(b, y, &shape));
}

/* One or two blocks that keep x's places. */
static ir_value branch(grower *g, ir_value x)
{
    bool was_in_place = g->in_place;
    g->in_place = true;
    g->depth++;
    for (int blocks = between(g, 1, 2); blocks > 0; blocks--)
        x = any_block(g, x);
    g->depth--;
    g->in_place = was_in_place;
    return x;
}

static ir_value residual(grower *g, ir_value x)
{
    ir_value y = branch(g, x);
    return activate(g, ir_add(g->n.b, with_channels(g, x, channels(y)), y));
}

static ir_value join(grower *g, ir_value x)
{
    ir_value parts[3] = {one_in(g, 2) ? x : activate(g, x), branch(g, x)};
    int count = between(g, 2, 3),
        axis = g->in_place || !one_in(g, 3) ? 1 : between(g, 2, last_axis(x));
    if (count == 3)
        parts[2] = branch(g, parts[between(g, 0, 1)]);
    for (int i = 0; i < count && axis != 1; i++)
        parts[i] = with_channels(g, parts[i], channels(x));
    ir_value y = ir_concat(g->n.b, count, parts, axis);
    return elements(g, y) > MAX_ELEMENTS ? parts[1] : y;
}

/* while (--turns) (x, before) = (tanh(branch(x) + before), x) */
static ir_value repeat(grower *g, ir_value x)
{
    ir_builder *outer = g->n.b, *b = g->n.b = ir_builder_create(g->n.cx);
    ir_value turns = ir_input(b, "turns", &(ir_type){.dtype = IR_I64});
    ir_value now = ir_input(b, "now", &x->type), before = ir_input(b, "before", &x->type);
    g->in_loop = true;
    ir_value next = ir_add(b, with_channels(g, branch(g, now), channels(x)), before);
    g->in_loop = false;
    turns = ir_sub(b, turns, ir_scalar(b, IR_I64, 1));
    ir_output(b, "go", ir_convert(b, turns, IR_BOOL));
    ir_output(b, "turns", turns);
    ir_output(b, "now", ir_unary(b, IR_TANH, next));
    ir_output(b, "before", now);
    g->n.b = outer;
    ir_value operands[] = {ir_scalar(outer, IR_I64, 2), x, activate(g, x)}, results[3];
    ir_while(outer, ir_scalar(outer, IR_BOOL, 1), ir_finish(b), operands, 3, results);
    return one_in(g, 2) ? results[1] : ir_add(outer, results[1], x);
}

static ir_value any_block(grower *g, ir_value x)
{
    enum { NESTING = 5 }; /* the last ones hold other blocks */
    static ir_value (*const blocks[])(grower *, ir_value) = {conv_3x3,     conv_3x3,
                                                             conv_3x3,     any_conv,
                                                             any_conv,     inverted,
                                                             inverted,     pool,
                                                             normalize,    excite,
                                                             feed_forward, product_of_values,
                                                             attend,       attend,
                                                             resample,     shuffle_channels,
                                                             scramble,     running_maximum,
                                                             mix,          residual,
                                                             residual,     join,
                                                             join,         repeat};
    return blocks[between(g, 0, COUNT_OF(blocks) - 1 - (g->depth ? NESTING : 0))](g, x);
}

/* Fixed at `most`, or a symbol that runs from `least` up to it. */
static dim any_extent(grower *g, bool symbolic, int least, int most)
{
    static const char *const names[RANDOM_SYMBOLS] = {"n", "m", "k"};
    int slot = g->n.cx->symbols.count;
    if (!symbolic || slot == RANDOM_SYMBOLS || one_in(g, 3))
        return fixed(g, most);
    int sizes[RANDOM_RUNS] = {most, least, between(g, MAX(least, 1), most)};
    for (int run = 0; run < RANDOM_RUNS; run++)
        g->graph->symbols[run][slot] = sizes[run];
    return dim_symbol(g->n.cx, names[slot], one_in(g, 2) ? 0 : least,
                      one_in(g, 4) ? most : DIM_SYMBOL_LIMIT);
}

static ir_value any_input(grower *g)
{
    static const int ranks[] = {3, 3, 4, 4, 4, 4, 4, 4, 5};
    bool symbolic = one_in(g, 2);
    int batch = one_in(g, 2) ? 1 : between(g, 2, 3);
    int room = (one_in(g, 2) ? MAX_PLACES : MAX_PLACES / 8) / batch;
    ir_shape shape = {.rank = ranks[between(g, 0, COUNT_OF(ranks) - 1)]};
    shape.at[0] = any_extent(g, symbolic, between(g, 0, 1), batch);
    for (int axis = 2; axis < shape.rank; axis++) {
        int even = (int)pow(room, 1.0 / (shape.rank - axis));
        int most = one_in(g, 5) ? between(g, 1, room) : between(g, (even + 1) / 2, even);
        shape.at[axis] = any_extent(g, symbolic, between(g, 1, MIN(most, 4)), most);
        room /= most;
    }
    shape.at[1] = fixed(g, any_width(g, 48));
    return layer_input(&g->n, &shape);
}

static void add_output(grower *g, ir_value x)
{
    arena *a = &g->n.cx->arena;
    ir_output(g->n.b, arena_printf(a, "y%d", g->graph->tolerances.count), x);
    PUSH(a, g->graph->tolerances, TOLERANCE);
}

static void add_blocks(grower *g)
{
    g->graph->specked = one_in(g, 5);
    ir_value x = any_input(g);
    for (int blocks = between(g, 1, MAX_BLOCKS); blocks > 0; blocks--) {
        x = any_block(g, x);
        if (blocks == 1 || one_in(g, 4))
            add_output(g, x);
    }
}

/* Small images of many channels, whose sizes decide among Winograd's variants. */
static void add_wide_convolutions(grower *g)
{
    g->graph->specked = one_in(g, 2);
    bool symbolic = one_in(g, 3);
    int side = between(g, 4, 13), batch = side < 8 ? between(g, 1, 2) : 1;
    ir_shape shape = {4, {any_extent(g, symbolic, 0, batch)}};
    shape.at[1] = fixed(g, between(g, 16, 40));
    for (int axis = 2; axis < 4; axis++)
        shape.at[axis] = any_extent(g, symbolic, 3, side + between(g, 0, 2));
    ir_value x = layer_input(&g->n, &shape);
    for (int layers = between(g, 1, 2); layers > 0; layers--) {
        window_layer w = fit_window(g, x, (window_layer){3, .dilation = 1});
        w.filters = one_in(g, 2) ? channels(x) : between(g, 16, 40);
        ir_value y = layer_conv(&g->n, x, w);
        x = activate(g, ir_shape_equal(&x->type.shape, &y->type.shape) ? ir_add(g->n.b, x, y) : y);
    }
    add_output(g, one_in(g, 3) ? any_block(g, x) : x);
}

random_graph random_network_create(ir_context *cx, uint64_t seed)
{
    random_graph r = {.seed = seed};
    grower g = {.n = {cx, ir_builder_create(cx), .state = random_element(IR_U64, &seed)},
                .graph = &r};
    (one_in(&g, 4) ? add_wide_convolutions : add_blocks)(&g);
    for (int i = 0; i < g.n.n_inputs; i++)
        PUSH(&cx->arena, r.wild_inputs, false);
    r.graph = ir_finish(g.n.b);
    return r;
}
