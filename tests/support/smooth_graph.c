/* The steps, their chains, and the derivatives of whole graphs. */
#include "tests/support/smooth_graph.h"

#include "passes/differentiate_internal.h"
#include "tests/support/elements.h"

enum { RANK = 4, CHANNELS = 4, WIDTH = 5, CHAIN_STEPS = 4 };

typedef struct maker {
    ir_builder *b;
    ir_context *cx;
    uint64_t *state;
    ir_op op; /* the row's */
} maker;

static int below(const maker *m, int count)
{
    return (int)(random_element(IR_U64, m->state) % (uint64_t)count);
}

static dim fixed(const maker *m, int64_t value)
{
    return dim_const(m->cx, value);
}

static dim extent(ir_value x, int axis)
{
    return x->type.shape.at[axis];
}

static ir_value with(const maker *m, ir_op op, ir_value x, double value)
{
    return ir_binary(m->b, op, x, ir_scalar(m->b, x->type.dtype, value));
}

static ir_value first(const maker *m, ir_value x, int axis, int64_t count)
{
    return ir_slice_axis(m->b, x, axis, fixed(m, 0), 1, fixed(m, count));
}

static ir_value corner(const maker *m, ir_value x)
{
    for (int axis = 0; axis < x->type.shape.rank; axis++)
        x = first(m, x, axis, 1);
    return ir_reshape(m->b, x, &(ir_shape){0});
}

static ir_value positive(const maker *m, ir_value x)
{
    return with(m, IR_ADD, ir_mul(m->b, x, x), 0.5);
}

/* Places below `limit` along an axis of that shape, some of them equal. */
static ir_value places(const maker *m, const ir_shape *shape, int axis, dim limit)
{
    ir_value i = ir_iota(m->b, shape, axis);
    return ir_binary(m->b, IR_REM, ir_mul(m->b, i, i), ir_dim_value(m->b, limit));
}

static ir_value elementwise(const maker *m, ir_value x, ir_value y)
{
    bool restricted = m->op == IR_SQRT || m->op == IR_LOG || m->op == IR_LOG1P || m->op == IR_POW;
    x = restricted ? positive(m, x) : x;
    y = m->op == IR_DIV || m->op == IR_REM ? positive(m, y) : y;
    if (m->op == IR_SELECT)
        return ir_select(m->b, with(m, IR_LT, x, 0.1), ir_mul(m->b, x, y),
                         ir_unary(m->b, IR_SIN, y));
    if (m->op == IR_FMA)
        return ir_ternary(m->b, IR_FMA, x, y, x);
    return ir_ops[m->op].arity == 1 ? ir_mul(m->b, ir_unary(m->b, m->op, x), y)
                                    : ir_binary(m->b, m->op, x, y);
}

static ir_value views(const maker *m, ir_value x, ir_value y)
{
    x = ir_mul(m->b, x, first(m, y, below(m, RANK), 1));
    x = ir_copy(m->b, x, (int[]){0, 2, 3, 1}, 0, 0);
    return ir_merge_axes(m->b, ir_move_axis(m->b, x, below(m, RANK), 0), below(m, RANK - 1), 2);
}

static ir_value slices(const maker *m, ir_value x, ir_value y)
{
    x = ir_mul(m->b, x, y);
    for (int axis = 0; axis < RANK; axis++) {
        int64_t step = 1 + below(m, 2), start = below(m, 2);
        dim count = dim_ceil_divi(dim_addi(extent(x, axis), -start), step);
        x = below(m, 2) ? ir_slice_axis(m->b, x, axis, fixed(m, start), step, count)
                        : ir_slice_axis(m->b, x, axis, dim_addi(extent(x, axis), -1), -step, count);
    }
    return x;
}

static ir_value splits(const maker *m, ir_value x, ir_value y)
{
    int axis = below(m, RANK);
    ir_value product = first(m, y, axis, 2);
    for (int i = 0; i < 3; i++)
        product =
            ir_mul(m->b, product,
                   ir_slice_axis(m->b, x, axis, fixed(m, below(m, 2)), 1, fixed(m, 1 + i % 2)));
    return ir_concat(m->b, 3, (ir_value[]){product, x, product}, axis);
}

static ir_value pads(const maker *m, ir_value x, ir_value y)
{
    return ir_pad_axis(m->b, x, corner(m, y), below(m, RANK), fixed(m, 2), fixed(m, below(m, 2)));
}

static ir_value indexing(const maker *m, ir_value x, ir_value y)
{
    int count = 1 + below(m, 2);
    ir_shape shape = y->type.shape;
    shape.rank = count;
    ir_value indices[] = {places(m, &shape, 0, fixed(m, 3)),
                          with(m, IR_SUB, places(m, &shape, count - 1, fixed(m, CHANNELS)), 1)};
    return m->op == IR_GATHER ? ir_mul(m->b, ir_gather(m->b, x, count, indices), y)
                              : ir_scatter(m->b, m->op, x, y, count, indices);
}

static ir_value reduction(const maker *m, ir_value x, ir_value y)
{
    unsigned axes = 1U << below(m, RANK);
    return ir_reduce(m->b, m->op, ir_add(m->b, x, y), axes | 1U << below(m, RANK));
}

static ir_value scan(const maker *m, ir_value x, ir_value y)
{
    return ir_scan(m->b, m->op, ir_add(m->b, x, y), below(m, RANK));
}

static ir_window some_window(const maker *m)
{
    ir_window w;
    for (int axis = 0; axis < IR_MAX_RANK; axis++) {
        bool spatial = axis == 2 || axis == 3;
        w.size[axis] = spatial ? 1 + below(m, 3) : 1;
        w.stride[axis] = spatial ? 1 + below(m, 3) : 1;
        w.dilation[axis] = spatial && w.size[axis] < 3 ? 1 + below(m, 2) : 1;
    }
    return w;
}

static ir_value pooling(const maker *m, ir_value x, ir_value y)
{
    ir_window window = some_window(m);
    return ir_reduce_window(m->b, m->op, ir_add(m->b, x, y), &window);
}

static ir_value convolution(const maker *m, ir_value x, ir_value y)
{
    ir_window window = some_window(m);
    int groups = 1 << below(m, 3);
    ir_value w = ir_concat(m->b, 2, (ir_value[]){first(m, y, 0, 3), first(m, x, 0, 1)}, 0);
    w = first(m, w, 1, CHANNELS / groups);
    for (int axis = 2; axis < RANK; axis++) {
        w = first(m, w, axis, window.size[axis]);
        x = ir_pad_axis(m->b, x, ir_scalar(m->b, x->type.dtype, 0), axis, fixed(m, below(m, 3)),
                        fixed(m, below(m, 2)));
    }
    return ir_conv(m->b, x, w, &window, groups);
}

static ir_value product(const maker *m, ir_value x, ir_value y)
{
    for (int axis = 0; axis < 2; axis++) {
        int shared = below(m, 3);
        x = shared == 1 ? first(m, x, axis, 1) : x;
        y = shared == 2 ? first(m, y, axis, 1) : y;
    }
    return below(m, 2) ? ir_dot(m->b, x, ir_move_axis(m->b, y, 3, 2))
                       : ir_dot(m->b, ir_move_axis(m->b, x, 3, 2), y);
}

static ir_value branch(const maker *m, ir_value x, ir_value y)
{
    const ir_graph *bodies[2];
    for (int i = 0; i < 2; i++) {
        closure c = closure_open(m->b);
        ir_value p = closure_parameter(&c, x), q = closure_parameter(&c, y);
        ir_value results[] = {i ? ir_unary(c.b, IR_SIN, p) : ir_mul(c.b, p, q),
                              i ? p : ir_zeros(c.b, &p->type)};
        bodies[i] = closure_close(&c, 2, results);
    }
    ir_value results[2];
    ir_if(m->b, with(m, IR_LT, corner(m, x), 0), bodies[0], bodies[1], (ir_value[]){x, y}, 2,
          results);
    return ir_add(m->b, results[0], results[1]);
}

/* A recurrence over the rows of x, with two states that feed each other, and a stack of outputs. */
static void recurrence_step(closure *body, ir_value trip, ir_value *carried, const void *user)
{
    ir_builder *b = body->b;
    const ir_value *outside = user;
    ir_value rows = ir_move_axis(b, closure_import(body, outside[0]), 2, 0);
    ir_value w = ir_move_axis(b, closure_import(body, outside[1]), 1, 0);
    ir_value sum = ir_add(b, ir_dot(b, carried[1], w), ir_gather(b, rows, 1, &trip));
    carried[1] = carried[0];
    carried[0] = ir_mul(b, ir_unary(b, IR_TANH, sum), ir_unary(b, IR_COS, carried[0]));
    carried[2] = ir_scatter(b, IR_REPLACE, carried[2], carried[0], 1, &trip);
}

static ir_value loop(const maker *m, ir_value x, ir_value y)
{
    ir_builder *b = m->b;
    ir_value stack = ir_move_axis(b, y, 2, 0), zero = ir_scalar(b, IR_I64, 0);
    ir_value outside[] = {x, first(m, ir_merge_axes(b, y, 0, 3), 0, WIDTH)};
    ir_value start = ir_gather(b, stack, 1, &zero);
    ir_value carried[] = {start, ir_zeros(b, &start->type), stack};
    ir_value early = with(m, IR_ADD, ir_convert(b, with(m, IR_LT, corner(m, x), 0), IR_I64), 2);
    diff_run_loop(
        b, &(counted_loop){extent(x, 2), below(m, 2) ? early : NULL, 3, recurrence_step, outside},
        carried);
    return ir_add(b, carried[2], carried[1]);
}

static void outer_step(closure *body, ir_value trip, ir_value *carried, const void *user)
{
    maker m = *(const maker *)user;
    m.b = body->b;
    (void)trip;
    ir_value inner = ir_move_axis(m.b, loop(&m, carried[0], carried[1]), 0, 2);
    carried[0] = ir_unary(m.b, IR_SIN, branch(&m, inner, carried[0]));
}

static ir_value nested_loops(const maker *m, ir_value x, ir_value y)
{
    ir_value carried[] = {x, y};
    diff_run_loop(m->b, &(counted_loop){fixed(m, 2), NULL, 2, outer_step, m}, carried);
    return carried[0];
}

/* The cotangent of x * x, for a rule that has no forward map. */
static void square_backward(ir_builder *b, const ir_node *node, const ir_value *given,
                            ir_value *found)
{
    *found = ir_mul(b, *given, ir_add(b, node->operands[1], node->operands[1]));
}

static ir_value own_rule(const maker *m, ir_value x, ir_value y)
{
    static const ir_derivative rule = {.backward = square_backward};
    ir_value square = ir_mul(m->b, x, x);
    diff_define(m->b, &rule, 1, &x, 1, &square);
    return ir_mul(m->b, square, y);
}

#define STEP(build, op) {#build " " #op, build, op}
#define COMBINING(build)                                                                           \
    STEP(build, IR_ADD), STEP(build, IR_MUL), STEP(build, IR_MAX), STEP(build, IR_MIN)
#define EACH(a, b, c, d)                                                                           \
    STEP(elementwise, a), STEP(elementwise, b), STEP(elementwise, c), STEP(elementwise, d)

static const struct {
    const char *name;
    ir_value (*build)(const maker *m, ir_value x, ir_value y);
    ir_op op;
} steps[] = {
    COMBINING(elementwise),
    EACH(IR_SUB, IR_DIV, IR_REM, IR_NEG),
    EACH(IR_ABS, IR_FMA, IR_SQRT, IR_FLOOR),
    EACH(IR_CEIL, IR_ROUND, IR_SELECT, IR_EXP),
    EACH(IR_EXPM1, IR_LOG, IR_LOG1P, IR_TANH),
    EACH(IR_LOGISTIC, IR_ERF, IR_SIN, IR_COS),
    STEP(elementwise, IR_ATAN),
    STEP(elementwise, IR_POW),
    STEP(views, IR_RESHAPE),
    STEP(slices, IR_SLICE),
    STEP(splits, IR_CONCAT),
    STEP(pads, IR_PAD),
    STEP(indexing, IR_GATHER),
    STEP(indexing, IR_REPLACE),
    COMBINING(indexing),
    COMBINING(reduction),
    COMBINING(scan),
    COMBINING(pooling),
    STEP(convolution, IR_CONV),
    STEP(product, IR_DOT),
    STEP(branch, IR_IF),
    STEP(loop, IR_WHILE),
    STEP(nested_loops, IR_WHILE),
    STEP(own_rule, IR_DERIVED),
};

const int smooth_step_count = COUNT_OF(steps);

const char *smooth_step_name(int step)
{
    return steps[step].name;
}

static maker begin(ir_context *cx, ir_dtype dtype, uint64_t *state, ir_value *inputs)
{
    maker m = {ir_builder_create(cx), cx, state, IR_PARAM};
    dim n = dim_symbol(cx, "n", SMOOTH_LEAST, SMOOTH_MOST);
    dim k = dim_symbol(cx, "m", SMOOTH_LEAST, SMOOTH_MOST);
    bool symbolic = *state % 2;
    ir_type type = {dtype,
                    {RANK,
                     {symbolic ? n : fixed(&m, 3), fixed(&m, CHANNELS), symbolic ? k : fixed(&m, 4),
                      fixed(&m, WIDTH)}}};
    inputs[0] = ir_input(m.b, "x", &type);
    inputs[1] = ir_input(m.b, "y", &type);
    return m;
}

const ir_graph *smooth_step(ir_context *cx, int step, uint64_t seed)
{
    ir_value inputs[2];
    maker m = begin(cx, IR_F64, &seed, inputs);
    m.op = steps[step].op;
    ir_output(m.b, "z", steps[step].build(&m, inputs[0], inputs[1]));
    return ir_finish(m.b);
}

/* Repeats x's elements to fill a shape, shifts each by its own amount, and brings it into [-1, 1].
 */
static ir_value settle(const maker *m, ir_value x, const ir_shape *shape)
{
    ir_builder *b = m->b;
    ir_shape flat = {1, {ir_shape_count(m->cx, shape)}};
    ir_value i = ir_reshape(b, ir_iota(b, &flat, 0), shape);
    if (!ir_shape_equal(&x->type.shape, shape)) {
        x = ir_merge_axes(b, x, 0, x->type.shape.rank);
        ir_value place = ir_binary(b, IR_REM, i, ir_dim_value(b, extent(x, 0)));
        x = ir_gather(b, x, 1, &place);
    }
    ir_value shift = with(m, IR_MUL, ir_convert(b, i, x->type.dtype), 0.0137 * (1 + below(m, 9)));
    return ir_unary(b, IR_SIN, ir_add(b, with(m, IR_ADD, ir_unary(b, IR_ATAN, x), 0.3), shift));
}

const ir_graph *smooth_chain(ir_context *cx, ir_dtype dtype, uint64_t seed)
{
    enum { ELEMENTWISE_STEPS = 26 }; /* they come first, and get a smaller share */
    ir_value pool[2 + CHAIN_STEPS];
    maker m = begin(cx, dtype, &seed, pool);
    ir_shape shape = pool[0]->type.shape;
    for (int i = 0; i < COUNT_OF(pool); i++) {
        int skipped = below(&m, 2) * ELEMENTWISE_STEPS;
        int step = skipped + below(&m, COUNT_OF(steps) - skipped);
        m.op = steps[step].op;
        ir_value x = i < 2 ? pool[i] : steps[step].build(&m, pool[i - 1], pool[below(&m, i - 1)]);
        pool[i] = settle(&m, x, &shape);
    }
    ir_output(m.b, "z", pool[COUNT_OF(pool) - 1]);
    return ir_finish(m.b);
}

typedef LIST(ir_value) value_list;

static diff_values floats_among(ir_context *cx, int count, const ir_value *values)
{
    value_list list = {0};
    for (int i = 0; i < count; i++)
        if (ir_is_float(values[i]->type.dtype))
            PUSH(&cx->arena, list, values[i]);
    return (diff_values){list.count, list.at};
}

static const ir_graph *derivative_graph(const ir_graph *g, bool forward)
{
    closure c = {.b = ir_builder_create(g->cx)};
    ir_value *inputs = diff_new_values(c.b, g->inputs.count);
    for (int i = 0; i < g->inputs.count; i++)
        inputs[i] = closure_parameter(&c, g->inputs.at[i].value);
    diff_values xs = floats_among(g->cx, g->inputs.count, inputs);
    diff_values ys = floats_among(g->cx, g->outputs.count, ir_inline(c.b, g, inputs));
    diff_values from = forward ? xs : ys, to = forward ? ys : xs;
    ir_value *given = closure_parameters(&c, from.count, from.at);
    ir_value *found = diff_new_values(c.b, to.count);
    (forward ? diff_jvp : diff_vjp)(c.b, from, given, to, found);
    for (int i = 0; i < to.count; i++)
        found[i] = diff_or_zeros(c.b, found[i], &to.at[i]->type);
    return closure_close(&c, to.count, found);
}

const ir_graph *jvp_graph(const ir_graph *g)
{
    return derivative_graph(g, true);
}

const ir_graph *vjp_graph(const ir_graph *g)
{
    return derivative_graph(g, false);
}
