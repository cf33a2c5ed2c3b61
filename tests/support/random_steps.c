/* The operations of random graphs, each with the bounds that it leaves on its result. Extents grow
 * with the symbols, and no guard or index ever fails. */
#include "tests/support/random_sample.h"

#include <math.h>

#define CHOOSE(g, array) ((array)[random_below(g, COUNT_OF(array))])
enum { MAX_PRODUCTS = 1 << 20, MAX_NESTING = 2 };

/* Elementwise. */

static sample arithmetic(generator *g)
{
    sample x = pick_number(g, 0, BOUNDED), y = operand_like(g, x, BOUNDED), z;
    switch (random_below(g, ir_is_float(dtype_of(x)) ? 7 : 5)) {
    case 0:
    case 1:
        return computed(ir_add(g->b, x.value, y.value), x.bound + y.bound, x.error + y.error, 1);
    case 2:
        return computed(ir_sub(g->b, y.value, x.value), x.bound + y.bound, x.error + y.error, 1);
    case 3:
    case 4: return summed(ir_mul(g->b, x.value, y.value), 1, x, y);
    case 5:
        z = operand_like(g, x, BOUNDED);
        return computed(ir_ternary(g->b, IR_FMA, x.value, y.value, z.value),
                        x.bound * y.bound + z.bound,
                        x.error * y.bound + y.error * x.bound + z.error, 2);
    default:
        y.value = ir_binary(g->b, IR_MAX, ir_unary(g->b, IR_ABS, y.value), number(g, y, 1));
        return rounded(ir_div(g->b, x.value, y.value), x.bound, x.error + x.bound * y.error, 1);
    }
}

static sample elementary(generator *g)
{
    static const struct function {
        ir_op op;
        double lo, hi, slope, bound; /* on [lo, hi] */
    } functions[] = {
        {IR_EXP, -16, 2, 8, 8},     {IR_EXPM1, -16, 2, 8, 8},  {IR_LOG, 0.5, 64, 2, 5},
        {IR_LOG1P, -0.5, 64, 2, 5}, {IR_TANH, -64, 64, 1, 1},  {IR_LOGISTIC, -64, 64, 1, 1},
        {IR_ERF, -64, 64, 2, 1},    {IR_SIN, -64, 64, 1, 1},   {IR_COS, -64, 64, 1, 1},
        {IR_ATAN, -64, 64, 1, 2},   {IR_SQRT, 0.25, 64, 1, 8}, {IR_POW, 0.5, 2, 16, 4},
    };
    struct function f = CHOOSE(g, functions);
    sample x = random_pick(g, 0, BOUNDED);
    x = ir_is_float(dtype_of(x)) ? x : recast(g, x, IR_F32, BOUNDED);
    x = clamp(g, scale(g, x, 0.3), f.lo, f.hi);
    if (f.op != IR_POW)
        return rounded(ir_unary(g->b, f.op, x.value), f.bound, f.slope * x.error, SLACK);
    sample y = clamp(g, operand_like(g, x, BOUNDED), -2, 2);
    return rounded(ir_binary(g->b, IR_POW, x.value, y.value), f.bound,
                   f.slope * (x.error + y.error), SLACK);
}

static sample choice(generator *g)
{
    static const ir_op ops[] = {IR_MAX, IR_MIN, IR_SELECT, IR_NEG, IR_ABS};
    sample x = random_pick(g, 0, ANYTHING);
    ir_op op = ops[random_below(g, dtype_of(x) == IR_BOOL ? 3 : COUNT_OF(ops))];
    if (ir_ops[op].arity == 1)
        return moved(ir_unary(g->b, op, x.value), x, x);
    sample y = operand_like(g, x, ANYTHING);
    if (op != IR_SELECT)
        return moved(ir_binary(g->b, op, x.value, y.value), x, y);
    sample condition = random_operand(g, IR_BOOL, shape_of(x), EXACT);
    return moved(ir_select(g->b, condition.value, x.value, y.value), x, y);
}

static sample discontinuous(generator *g)
{
    static const ir_op ops[] = {IR_EQ,  IR_LT,  IR_LE, IR_FLOOR, IR_CEIL, IR_ROUND, IR_REM,
                                IR_DIV, IR_AND, IR_OR, IR_XOR,   IR_NOT,  IR_SHL,   IR_SHR};
    sample x = random_pick(g, 0, EXACT);
    ir_dtype dtype = dtype_of(x);
    ir_op op;
    do
        op = CHOOSE(g, ops);
    while (!(ir_ops[op].kinds >> ir_dtypes[dtype].kind & 1) ||
           (op == IR_DIV && ir_is_float(dtype)));
    if (ir_ops[op].arity == 1)
        return moved(ir_unary(g->b, op, x.value), x, x);
    sample y = operand_like(g, x, EXACT);
    x.bound = op == IR_REM ? INFINITY : x.bound; /* NaN where y is 0 */
    return moved(ir_binary(g->b, op, x.value, y.value), x, x);
}

static sample conversion(generator *g)
{
    sample x = random_pick(g, 0, ANYTHING);
    ir_dtype from = dtype_of(x), to = (ir_dtype)random_below(g, IR_DTYPE_COUNT);
    /* The bits of a computed float would show the sign of a zero and the payload of a NaN. */
    if (!ir_is_integer(from) || to == IR_BOOL || ir_dtypes[from].size != ir_dtypes[to].size ||
        (ir_is_float(to) && !g->graph->wild))
        return random_convert(g, x, to, ANYTHING);
    return (sample){.value = ir_bitcast(g->b, x.value, to), .bound = INFINITY};
}

/* Adds each element's index, or an extent. */
static sample position(generator *g)
{
    sample x = pick_number(g, 1, BOUNDED);
    int axis = random_below(g, shape_of(x)->rank);
    dim extent = shape_of(x)->at[axis];
    ir_value y = random_one_in(g, 2)
                     ? extent_value(g, extent, dtype_of(x))
                     : ir_convert(g->b, ir_iota(g->b, shape_of(x), axis), dtype_of(x));
    return computed(ir_add(g->b, x.value, y), x.bound + 1.01 * random_most(g, extent), x.error, 1);
}

/* Views. */

static ir_value reshaped(generator *g, ir_value x)
{
    const ir_shape *from = &x->type.shape;
    ir_shape to = {0};
    dim held = fixed(g, 1);
    for (int i = 0; i < from->rank; i++) {
        held = dim_mul(held, from->at[i]);
        dim factor = fixed(g, 1 + random_below(g, 4)), rest = dim_exact_div(held, factor);
        if (rest && random_one_in(g, 2) && to.rank < 4) {
            bool outer = random_one_in(g, 2);
            to.at[to.rank++] = outer ? factor : rest;
            held = outer ? rest : factor;
        }
        if (random_one_in(g, 2)) {
            to.at[to.rank++] = held;
            held = fixed(g, 1);
        }
    }
    if (!dim_is(held, 1) || random_one_in(g, 4))
        to.at[to.rank++] = held;
    return to.rank <= 6 ? ir_reshape(g->b, x, &to) : x;
}

static ir_value transposed(generator *g, ir_value x)
{
    int perm[IR_MAX_RANK] = {0};
    for (int i = 0; i < x->type.shape.rank; i++) {
        int j = random_below(g, i + 1);
        perm[i] = perm[j];
        perm[j] = i;
    }
    return ir_transpose(g->b, x, perm);
}

static ir_value sliced(generator *g, ir_value x)
{
    static const int steps[] = {1, 1, 1, 2, 3, -1, -2};
    int axis = random_below(g, x->type.shape.rank), step = CHOOSE(g, steps);
    dim extent = x->type.shape.at[axis];
    int room = (int)fmin(random_most(g, extent) / 3 + 1, 9);
    int skipped = random_below(g, room), dropped = random_below(g, room);
    dim span = dim_max(dim_addi(extent, -skipped - dropped), fixed(g, 0));
    dim start = step > 0 ? fixed(g, skipped) : dim_addi(extent, -1 - skipped);
    return ir_slice_axis(g->b, x, axis, start, step, dim_ceil_divi(span, step > 0 ? step : -step));
}

static ir_value stretched(generator *g, ir_value x)
{
    ir_shape shape = x->type.shape;
    int axis = random_below(g, shape.rank + 1);
    for (int i = shape.rank++; i > axis; i--)
        shape.at[i] = shape.at[i - 1];
    shape.at[axis] = fixed(g, 1);
    ir_value unit = ir_reshape(g->b, x, &shape);
    shape.at[axis] = random_extent(g);
    return ir_broadcast(g->b, unit, &shape);
}

static sample views(generator *g)
{
    static ir_value (*const makers[])(generator *, ir_value) = {
        reshaped, reshaped, transposed, transposed, sliced, sliced, stretched};
    sample x = random_pick(g, 0, ANYTHING);
    for (int count = 1 + random_below(g, 3); count > 0; count--)
        x.value = (shape_of(x)->rank ? CHOOSE(g, makers) : stretched)(g, x.value);
    return x;
}

/* Movement. */

/* Pads the axes from `first` on at random, and each to at least least[axis], if that is given. */
static sample padded(generator *g, sample x, int first, const int64_t *least)
{
    const ir_shape *shape = shape_of(x);
    dim before[IR_MAX_RANK], after[IR_MAX_RANK];
    for (int i = 0; i < shape->rank; i++) {
        bool pads = i >= first && random_one_in(g, 2);
        int ahead = pads ? random_below(g, 3) : 0, behind = pads ? random_below(g, 3) : 0;
        before[i] = fixed(g, ahead);
        after[i] = fixed(g, MAX(behind, (least ? least[i] : 0) - shape->at[i]->lo - ahead));
        if (!least && pads && g->symbolic && random_one_in(g, 6))
            before[i] = g->cx->symbols.at[0];
    }
    sample fill = {.value = number(g, x, 0)};
    if (random_one_in(g, least ? 6 : 2))
        fill = random_leaf(g, dtype_of(x), &(ir_shape){0}, isinf(x.bound) ? ANYTHING : BOUNDED);
    return moved(ir_pad(g->b, x.value, fill.value, before, after), x, fill);
}

static sample pad(generator *g)
{
    return padded(g, random_pick(g, 1, ANYTHING), 0, NULL);
}

static sample concat(generator *g)
{
    sample x = random_pick(g, 1, ANYTHING), all = x;
    int axis = random_below(g, shape_of(x)->rank), count = 2 + random_below(g, 3);
    int own = random_below(g, count);
    ir_value parts[4];
    for (int i = 0; i < count; i++) {
        ir_shape shape = *shape_of(x);
        dim other = random_extent(g);
        if (random_one_in(g, 2) && random_most(g, other) <= 4 * random_most(g, shape.at[axis]))
            shape.at[axis] = other;
        sample part = i == own ? x : random_operand(g, dtype_of(x), &shape, ANYTHING);
        parts[i] = part.value;
        all = moved(NULL, all, part);
    }
    return moved(ir_concat(g->b, count, parts, axis), all, all);
}

static const ir_op combines[] = {IR_MAX, IR_MIN, IR_ADD, IR_ADD, IR_ADD, IR_MUL};

/* Picks a way to combine, and an operand that it is safe on. */
static sample pick_combined(generator *g, int least_rank, ir_op *combine)
{
    *combine = CHOOSE(g, combines);
    if (*combine == IR_MAX || *combine == IR_MIN)
        return random_pick(g, least_rank, ANYTHING);
    sample x = pick_number(g, least_rank, *combine == IR_MUL ? WHOLE : BOUNDED);
    if (*combine == IR_ADD || !ir_is_float(dtype_of(x)))
        return x;
    ir_value negative = ir_binary(g->b, IR_LT, x.value, number(g, x, 0));
    return (sample){.value = ir_select(g->b, negative, number(g, x, -1), number(g, x, 1)),
                    .bound = 1};
}

static sample combined(ir_value y, ir_op combine, sample x, double terms)
{
    if (combine == IR_MUL && ir_is_float(y->type.dtype))
        return computed(y, pow(fmax(x.bound, 1), terms), 0, terms);
    return combine == IR_ADD ? summed(y, terms, x, (sample){.bound = 1}) : moved(y, x, x);
}

static sample indexed(generator *g)
{
    bool scatters = random_one_in(g, 3);
    ir_op combine = IR_REPLACE;
    sample x = scatters && random_one_in(g, 2) ? pick_combined(g, 1, &combine)
                                               : random_pick(g, 1, ANYTHING);
    int rank = shape_of(x)->rank, count = random_below(g, 3) ? 1 : 1 + random_below(g, rank);
    int64_t least[IR_MAX_RANK] = {0};
    for (int i = 0; i < count; i++)
        least[i] = 1;
    x = padded(g, x, rank, least);
    ir_shape picked = {.rank = random_below(g, 3)};
    for (int i = 0; i < picked.rank; i++)
        picked.at[i] = random_extent(g);
    double updates = random_size(g, &picked);
    if (updates * random_size(g, shape_of(x)) > MAX_PRODUCTS)
        return nothing;
    ir_value indices[IR_MAX_RANK];
    for (int i = 0; i < count; i++) {
        ir_dtype dtype = random_one_in(g, 3) ? IR_I32 : IR_I64;
        ir_value any = random_operand(g, dtype, &picked, EXACT).value;
        any = ir_mul(g->b, any, ir_scalar(g->b, dtype, random_one_in(g, 2) ? 1 : 11));
        indices[i] = ir_binary(g->b, IR_REM, any, extent_value(g, shape_of(x)->at[i], dtype));
    }
    ir_value gathered = ir_gather(g->b, x.value, count, indices);
    if (!scatters)
        return moved(gathered, x, x);
    demand asked = combine == IR_MUL ? WHOLE : combine == IR_ADD ? BOUNDED : ANYTHING;
    sample y = random_operand(g, dtype_of(x), &gathered->type.shape, asked);
    ir_value z = ir_scatter(g->b, combine, x.value, y.value, count, indices);
    return combined(z, combine, moved(NULL, x, y), updates + 1);
}

static sample sorted(generator *g)
{
    sample x = random_pick(g, 1, EXACT);
    int axis = random_below(g, shape_of(x)->rank);
    dim length = shape_of(x)->at[axis];
    dim count = random_one_in(g, 3) ? length : dim_min(length, random_extent(g));
    return (sample){.value = ir_sort(g->b, x.value, axis, count, random_one_in(g, 2)),
                    .bound = random_most(g, length)};
}

/* Reductions. */

static sample reduce(generator *g)
{
    ir_op combine;
    sample x = pick_combined(g, 1, &combine);
    const ir_shape *shape = shape_of(x);
    int axis = random_one_in(g, 2) ? shape->rank - 1 : random_below(g, shape->rank);
    if (random_one_in(g, 5))
        return combined(ir_scan(g->b, combine, x.value, axis), combine, x,
                        random_most(g, shape->at[axis]));
    unsigned axes = 1U << axis | (random_one_in(g, 2) ? random_below(g, 1 << shape->rank) : 0);
    double terms = 1;
    for (int i = 0; i < shape->rank; i++) {
        terms *= axes >> i & 1 ? random_most(g, shape->at[i]) : 1;
        if (axes >> i & 1 && shape->at[i]->lo < 1 && (combine == IR_MAX || combine == IR_MIN))
            x.bound = INFINITY;
    }
    return combined(ir_reduce(g->b, combine, x.value, axes), combine, x, terms);
}

/* A window on the axes from `first` on, and x padded to hold it. */
static sample windowed(generator *g, sample x, int first, ir_window *window, double *terms)
{
    static const int sizes[] = {1, 1, 2, 3, 3, 3, 5};
    int64_t least[IR_MAX_RANK];
    *terms = 1;
    for (int i = 0; i < shape_of(x)->rank; i++) {
        bool slides = i >= first && *terms < 20;
        window->size[i] = slides ? CHOOSE(g, sizes) : 1;
        window->stride[i] = slides && random_one_in(g, 3) ? 2 + random_below(g, 2) : 1;
        window->dilation[i] = slides && random_one_in(g, 5) ? 2 : 1;
        least[i] = (window->size[i] - 1) * window->dilation[i] + (slides && random_below(g, 4));
        *terms *= (double)window->size[i];
    }
    return padded(g, x, first, least);
}

static sample pool(generator *g)
{
    ir_op combine;
    ir_window window;
    double terms;
    sample x = pick_combined(g, 1, &combine);
    int rank = shape_of(x)->rank;
    x = windowed(g, x, rank > 2 && random_below(g, 4) ? 2 : random_below(g, rank), &window, &terms);
    return combined(ir_reduce_window(g->b, combine, x.value, &window), combine, x, terms);
}

static sample weights(generator *g, sample x, const ir_shape *shape)
{
    return (random_one_in(g, 3) ? random_operand : random_leaf)(g, dtype_of(x), shape, BOUNDED);
}

static sample dot(generator *g)
{
    sample x = pick_number(g, 2, BOUNDED);
    ir_shape shape = *shape_of(x);
    dim depth = shape.at[shape.rank - 1], columns = random_extent(g);
    if (random_size(g, &shape) * random_most(g, columns) > MAX_PRODUCTS)
        return nothing;
    bool on_the_left = random_one_in(g, 5);
    depth = on_the_left ? shape.at[shape.rank - 2] : depth;
    shape.rank = random_one_in(g, 2) ? 2 : shape.rank;
    shape.at[shape.rank - 2] = on_the_left ? columns : depth;
    shape.at[shape.rank - 1] = on_the_left ? depth : columns;
    sample w = weights(g, x, &shape);
    ir_value y = on_the_left ? ir_dot(g->b, w.value, x.value) : ir_dot(g->b, x.value, w.value);
    return summed(y, random_most(g, depth), x, w);
}

static sample conv(generator *g)
{
    ir_window window;
    double terms;
    sample x = pick_number(g, 3, BOUNDED);
    dim channels = shape_of(x)->at[1], filters = random_extent(g);
    if (shape_of(x)->rank > 5 || !dim_is_const(filters))
        return nothing;
    int64_t groups = random_one_in(g, 4) ? channels->constant : 1 + random_below(g, 3);
    groups = dim_is_const(channels) && groups && channels->constant % groups == 0 ? groups : 1;
    if (groups > 1 && groups == channels->constant)
        filters = fixed(g, 1 + random_one_in(g, 4));
    x = windowed(g, x, 2, &window, &terms);
    ir_shape shape = {shape_of(x)->rank, {dim_muli(filters, groups), dim_divi(channels, groups)}};
    for (int i = 2; i < shape.rank; i++)
        shape.at[i] = fixed(g, window.size[i]);
    if (random_size(g, shape_of(x)) * terms * random_most(g, filters) > 2 * MAX_PRODUCTS)
        return nothing;
    sample w = weights(g, x, &shape);
    return summed(ir_conv(g->b, x.value, w.value, &window, groups),
                  terms * random_most(g, shape.at[1]), x, w);
}

/* Motifs that fusion looks for. */

/* Its error is relative to each element, as well as to 1. */
static sample softmax_of(generator *g, sample x, int axis)
{
    ir_builder *b = g->b;
    x = scale(g, x, 0.125);
    ir_value e = ir_unary(b, IR_EXP, ir_sub(b, x.value, ir_reduce(b, IR_MAX, x.value, 1U << axis)));
    return rounded(ir_div(b, e, ir_reduce(b, IR_ADD, e, 1U << axis)), 1, 4 * x.error,
                   random_most(g, shape_of(x)->at[axis]) + 4 * SLACK);
}

static int random_axis(generator *g, sample x)
{
    return random_below(g, 3) ? shape_of(x)->rank - 1 : random_below(g, shape_of(x)->rank);
}

static sample softmax(generator *g)
{
    sample x = pick_real(g, 1);
    return softmax_of(g, x, random_axis(g, x));
}

static sample norm(generator *g)
{
    ir_builder *b = g->b;
    sample x = pick_real(g, 1);
    int axis = random_axis(g, x);
    double terms = random_most(g, shape_of(x)->at[axis]);
    ir_value count = extent_value(g, shape_of(x)->at[axis], dtype_of(x));
    ir_value mean = ir_div(b, ir_reduce(b, IR_ADD, x.value, 1U << axis), count);
    sample d = rounded(ir_sub(b, x.value, mean), 2 * x.bound, 2 * x.error, x.error > 0 ? terms : 2);
    ir_value squares = ir_reduce(b, IR_ADD, ir_mul(b, d.value, d.value), 1U << axis);
    ir_value spread = ir_unary(b, IR_SQRT, ir_add(b, ir_div(b, squares, count), number(g, x, 1)));
    return rounded(ir_div(b, d.value, spread), sqrt(terms), d.error * (1 + sqrt(terms)), terms);
}

static sample attention(generator *g)
{
    sample q = pick_real(g, 2);
    ir_shape shape = *shape_of(q);
    int last = shape.rank - 1, perm[IR_MAX_RANK];
    double depth = random_most(g, shape.at[last]);
    shape.at[last - 1] = random_extent(g);
    double keys = random_most(g, shape.at[last - 1]);
    if (random_size(g, shape_of(q)) * keys > MAX_PRODUCTS / 4.0)
        return nothing;
    for (int i = 0; i <= last; i++)
        perm[i] = i < last - 1 ? i : 2 * last - 1 - i;
    sample k = weights(g, q, &shape), v = weights(g, q, &shape);
    ir_value scores = ir_dot(g->b, q.value, ir_transpose(g->b, k.value, perm));
    sample p = softmax_of(g, summed(scores, depth, q, k), last);
    return rounded(ir_dot(g->b, p.value, v.value), v.bound, p.error * v.bound + v.error, keys);
}

/* Control flow. */

static void enter(generator *body, int count, const sample *arguments)
{
    for (int i = 0; i < count; i++)
        random_keep(body, moved(ir_input(body->b, "argument", &arguments[i].value->type),
                                arguments[i], arguments[i]));
    for (int steps = random_below(body, 4); steps > 0; steps--)
        random_step(body);
}

/* Keeps the first of two results, and gives the second. */
static sample keep_both(generator *g, const ir_value *results, const sample *bounds)
{
    random_keep(g, moved(results[0], bounds[0], bounds[0]));
    return moved(results[1], bounds[1], bounds[1]);
}

static sample branch(generator *g)
{
    if (g->nesting == MAX_NESTING)
        return nothing;
    sample x[2], bounds[2] = {0};
    for (int i = 0; i < 2; i++)
        x[i] = random_pick(g, 0, ANYTHING);
    const ir_graph *bodies[2];
    for (int i = 0; i < 2; i++) {
        generator body = random_body(g);
        enter(&body, 2, x);
        for (int j = 0; j < 2; j++) {
            sample y = operand_like(&body, x[j], ANYTHING);
            ir_output(body.b, "result", y.value);
            bounds[j] = moved(NULL, bounds[j], y);
        }
        bodies[i] = ir_finish(body.b);
    }
    ir_value condition = random_operand(g, IR_BOOL, &(ir_shape){0}, EXACT).value, results[2];
    ir_if(g->b, condition, bodies[0], bodies[1], (ir_value[]){x[0].value, x[1].value}, 2, results);
    return keep_both(g, results, bounds);
}

/* Carries a count of up to 3 and two values, which change places if they can; one more is fixed. */
static sample loop(generator *g)
{
    if (g->nesting == MAX_NESTING)
        return nothing;
    sample x[3];
    for (int i = 0; i < 3; i++) {
        x[i] = random_pick(g, 0, i < 2 ? WHOLE : ANYTHING);
        x[i].bound = fmax(x[i].bound, 4 * SMALL);
    }
    generator body = random_body(g);
    ir_value left = ir_input(body.b, "left", &(ir_type){.dtype = IR_I32});
    left = ir_sub(body.b, left, ir_scalar(body.b, IR_I32, 1));
    ir_output(body.b, "go", ir_binary(body.b, IR_LT, ir_scalar(body.b, IR_I32, 0), left));
    ir_output(body.b, "left", left);
    enter(&body, 3, x);
    for (int i = 0; i < 2; i++) {
        sample y = operand_like(&body, x[i], WHOLE);
        if (ir_is_float(dtype_of(y)) && y.bound > x[i].bound)
            y = clamp(&body, y, -4 * SMALL, 4 * SMALL);
        ir_output(body.b, "carried", y.value);
    }
    ir_value any = random_operand(g, IR_I32, &(ir_shape){0}, EXACT).value, results[3];
    ir_value trips = ir_binary(g->b, IR_AND, any, ir_scalar(g->b, IR_I32, 3));
    ir_while(g->b, ir_convert(g->b, trips, IR_BOOL), ir_finish(body.b),
             (ir_value[]){trips, x[0].value, x[1].value, x[2].value}, 3, results);
    return keep_both(g, results + 1, x);
}

void random_step(generator *g)
{
    static const struct {
        sample (*make)(generator *);
        int weight;
    } steps[] = {
        {arithmetic, 14}, {elementary, 3}, {choice, 8}, {discontinuous, 6}, {conversion, 4},
        {position, 2},    {views, 14},     {pad, 3},    {concat, 4},        {indexed, 5},
        {reduce, 9},      {pool, 4},       {dot, 8},    {conv, 8},          {softmax, 2},
        {norm, 2},        {attention, 2},  {branch, 1}, {loop, 1},          {sorted, 2},
    };
    int total = 0, i = 0;
    for (int j = 0; j < COUNT_OF(steps); j++)
        total += steps[j].weight;
    for (int left = random_below(g, total); left >= steps[i].weight; i++)
        left -= steps[i].weight;
    random_keep(g, steps[i].make(g));
}
