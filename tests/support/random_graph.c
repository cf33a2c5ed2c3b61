/* The random graph generator's values: shapes, leaves, operands, ports and data. */
#include "ir/emit.h"
#include "ir/print.h"
#include "tests/support/elements.h"
#include "tests/support/random_steps.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_STEPS = 14, MAX_OUTPUTS = 6, MAX_ELEMENTS = 40000, MAX_LEAF = 12000, MAX_RANK = 5 };
/* A misplaced element is wrong by about 1, which must stand out from the tolerance. */
#define MAX_ERROR 0.02

static uint64_t next(uint64_t *state)
{
    return random_element(IR_U64, state);
}

int random_below(generator *g, int count)
{
    return (int)(next(g->state) % (uint64_t)count);
}

bool random_one_in(generator *g, int count)
{
    return random_below(g, count) == 0;
}

ir_dtype random_dtype(generator *g)
{
    return random_below(g, 5) < 3 ? IR_F32 : (ir_dtype)random_below(g, IR_DTYPE_COUNT);
}

dim random_extent(generator *g)
{
    static const int near_tiles[] = {8, 15, 16, 17, 24, 31, 32, 33, 48, 64, 65, 96};
    if (g->symbolic && random_one_in(g, 3))
        return g->cx->symbols.at[random_below(g, 2)];
    if (g->large && random_one_in(g, 2))
        return dim_const(g->cx, random_one_in(g, 2)
                                    ? near_tiles[random_below(g, COUNT_OF(near_tiles))]
                                    : 8 + random_below(g, 93));
    return dim_const(g->cx, random_one_in(g, 60) ? 0 : 1 + random_below(g, 7));
}

double random_most(const generator *g, dim extent)
{
    return (double)dim_evaluate(extent, g->graph->symbols[0]);
}

double random_size(const generator *g, const ir_shape *shape)
{
    double size = 1;
    for (int i = 0; i < shape->rank; i++)
        size *= fmax(random_most(g, shape->at[i]), 1);
    return size;
}

ir_shape random_shape(generator *g, int least_rank)
{
    static const int ranks[] = {0, 1, 1, 2, 2, 2, 2, 3, 3, 3, 4, 4, MAX_RANK};
    ir_shape shape;
    do {
        shape.rank = ranks[random_below(g, COUNT_OF(ranks))];
        for (int i = 0; i < shape.rank; i++)
            shape.at[i] = random_extent(g);
    } while (shape.rank < least_rank || random_size(g, &shape) > MAX_LEAF);
    return shape;
}

static ir_bits wild_element(ir_dtype dtype, uint64_t *state)
{
    uint64_t choice = next(state) % 3, bits = next(state);
    if (choice == 0)
        return edge_element(dtype, (int)(bits % EDGE_ELEMENTS));
    if (choice == 1)
        return ir_bits_from_double(dtype, (double)(bits % 1024) / 8 - 64);
    return bits;
}

static void fill(ir_context *cx, ir_tensor *t, bool wild, uint64_t *state)
{
    bool is_unsigned = ir_dtypes[t->dtype].kind == IR_KIND_UNSIGNED;
    ir_tensor_allocate(cx, NULL, t);
    for (int64_t i = 0, count = ir_tensor_count(t); i < count; i++) {
        int64_t small = (int64_t)(next(state) % (2 * SMALL + 1)) - (is_unsigned ? 0 : SMALL);
        if (t->dtype == IR_BOOL)
            ir_tensor_set(t, i, small > 0 ? (wild ? 2 * small : 1) : 0);
        else
            ir_tensor_set(t, i,
                          wild ? wild_element(t->dtype, state) : ir_bits_from_int(t->dtype, small));
    }
}

static ir_value new_input(generator *g, ir_type type, bool wild)
{
    /* The third symbol always equals the first, which only a guard can tell. */
    for (int i = 0; i < type.shape.rank; i++)
        if (type.shape.at[i]->kind == DIM_SYMBOL && type.shape.at[i]->slot == 0 && g->pool.count &&
            random_one_in(g, 6))
            type.shape.at[i] = g->cx->symbols.at[2];
    arena *a = &g->cx->arena;
    PUSH(a, g->graph->wild_inputs, wild);
    return ir_input(g->b, arena_printf(a, "x%d", g->graph->wild_inputs.count - 1), &type);
}

static ir_value new_constant(generator *g, const ir_type *type, bool wild)
{
    ir_tensor t = ir_tensor_of_type(type);
    fill(g->cx, &t, wild, g->state);
    return ir_constant(g->b, &t);
}

/* Makes x differ along an axis over which it was broadcast, by 0 or 1. */
static ir_value vary(generator *g, ir_value x, int axis)
{
    ir_builder *b = g->b;
    ir_dtype dtype = x->type.dtype;
    ir_value odd = ir_binary(b, IR_AND, ir_iota(b, &x->type.shape, axis), ir_scalar(b, IR_I64, 1));
    return ir_binary(b, dtype == IR_BOOL ? IR_XOR : IR_ADD, x, ir_convert(b, odd, dtype));
}

sample random_leaf(generator *g, ir_dtype dtype, const ir_shape *shape, demand asked)
{
    bool input = g->nesting == 0 && (g->pool.count == 0 || random_one_in(g, 2));
    bool wild = g->graph->wild && !(ir_is_float(dtype) && asked & BOUNDED) && random_one_in(g, 2);
    ir_type type = {dtype, *shape};
    int stretched = -1;
    for (int i = 0; i < shape->rank; i++) {
        if (!dim_is_const(shape->at[i]) && !(input && shape->at[i]->kind == DIM_SYMBOL)) {
            type.shape.at[i] = dim_const(g->cx, 1);
            stretched = i;
        }
    }
    ir_value x = input ? new_input(g, type, wild) : new_constant(g, &type, wild);
    x = ir_broadcast(g->b, x, shape);
    if (stretched >= 0 && !wild && random_one_in(g, 2))
        return (sample){.value = vary(g, x, stretched), .bound = SMALL + 1};
    return (sample){.value = x, .bound = wild && ir_is_float(dtype) ? INFINITY : SMALL};
}

static bool meets(sample x, demand asked)
{
    return !(asked & BOUNDED && isinf(x.bound)) && !(asked & EXACT && x.error > 0);
}

static sample use(sample *x)
{
    sample copy = *x;
    x->used = true;
    copy.used = false;
    return copy;
}

sample random_pick(generator *g, int least_rank, demand asked)
{
    int from =
        random_below(g, 4) || !g->pool.count ? g->pool.count : 1 + random_below(g, g->pool.count);
    for (int i = from - 1; i >= 0; i--)
        if (g->pool.at[i].value->type.shape.rank >= least_rank && meets(g->pool.at[i], asked))
            return use(&g->pool.at[i]);
    ir_shape shape = random_shape(g, least_rank);
    return random_leaf(g, random_dtype(g), &shape, asked);
}

static bool broadcasts_to(const ir_shape *from, const ir_shape *to)
{
    for (int i = 1; i <= from->rank; i++)
        if (i > to->rank || (from->at[from->rank - i] != to->at[to->rank - i] &&
                             !dim_is(from->at[from->rank - i], 1)))
            return false;
    return true;
}

static sample transposed_leaf(generator *g, ir_dtype dtype, const ir_shape *shape, demand asked)
{
    int perm[IR_MAX_RANK], p = shape->rank - 1, q = random_below(g, shape->rank - 1);
    ir_shape stored = *shape;
    for (int i = 0; i < shape->rank; i++) {
        perm[i] = i == p ? q : i == q ? p : i;
        stored.at[i] = shape->at[perm[i]];
    }
    sample x = random_leaf(g, dtype, &stored, asked);
    x.value = ir_transpose(g->b, x.value, perm);
    return x;
}

sample random_operand(generator *g, ir_dtype dtype, const ir_shape *shape, demand asked)
{
    for (int i = g->pool.count - 1; i >= 0; i--) {
        sample *old = &g->pool.at[i];
        if (!broadcasts_to(&old->value->type.shape, shape) || !meets(*old, asked) ||
            !random_one_in(g, old->used ? 3 : 1))
            continue;
        sample x = random_convert(g, use(old), dtype, asked);
        if (x.value) {
            x.value = ir_broadcast(g->b, x.value, shape);
            return x;
        }
    }
    if (shape->rank >= 2 && random_one_in(g, 4))
        return transposed_leaf(g, dtype, shape, asked);
    ir_shape part = *shape;
    for (int i = 0, shrink = random_one_in(g, 3); shrink && i < part.rank; i++)
        part.at[i] = random_below(g, 3) ? dim_const(g->cx, 1) : part.at[i];
    sample x = random_leaf(g, dtype, &part, asked);
    x.value = ir_broadcast(g->b, x.value, shape);
    return x;
}

void random_keep(generator *g, sample x)
{
    if (!x.value || x.error > MAX_ERROR || x.value->type.shape.rank > MAX_RANK + 1 ||
        random_size(g, &x.value->type.shape) > MAX_ELEMENTS)
        return;
    if (!ir_is_float(x.value->type.dtype))
        x.bound = x.error = 0;
    x.used = false;
    PUSH(&g->cx->arena, g->pool, x);
}

static ir_builder *new_builder(ir_context *cx, bool simplify)
{
    ir_builder *b = ir_builder_create(cx);
    b->depth = simplify ? 0 : IR_SIMPLIFY_DEPTH;
    return b;
}

generator random_body(const generator *outer)
{
    generator g = *outer;
    g.b = new_builder(g.cx, g.simplify);
    g.nesting++;
    memset(&g.pool, 0, sizeof g.pool);
    return g;
}

static void declare_symbols(generator *g)
{
    static const char *const names[RANDOM_SYMBOLS] = {"n", "m", "also_n"};
    for (int i = 0; i < RANDOM_SYMBOLS; i++) {
        int least = i == 1, most = least + 2 + random_below(g, g->large ? 38 : 6);
        int values[RANDOM_RUNS] = {most, least, 1 + random_below(g, most)};
        for (int run = 0; run < RANDOM_RUNS; run++)
            g->graph->symbols[run][i] = i == 2 ? g->graph->symbols[run][0] : values[run];
        dim_symbol(g->cx, names[i], least, i == 1 && random_one_in(g, 2) ? most : DIM_SYMBOL_LIMIT);
    }
}

static void add_output(generator *g, sample x)
{
    arena *a = &g->cx->arena;
    ir_output(g->b, arena_printf(a, "y%d", g->graph->tolerances.count), x.value);
    PUSH(a, g->graph->tolerances, 2 * x.error); /* both sides may be off */
}

random_graph random_graph_create(ir_context *cx, uint64_t seed, bool simplify)
{
    random_graph r = {.seed = seed};
    uint64_t state = seed;
    state = next(&state);
    generator g = {cx, new_builder(cx, simplify), &r, &state, .simplify = simplify};
    g.large = random_one_in(&g, 3);
    g.symbolic = random_one_in(&g, 3);
    r.wild = random_one_in(&g, 4);
    if (g.symbolic)
        declare_symbols(&g);
    random_keep(&g, random_pick(&g, 0, ANYTHING));
    for (int steps = 1 + random_below(&g, MAX_STEPS); steps > 0; steps--)
        random_step(&g);
    add_output(&g, g.pool.at[g.pool.count - 1]);
    for (int i = g.pool.count - 2; i >= 0 && r.tolerances.count < MAX_OUTPUTS; i--)
        if (!g.pool.at[i].used)
            add_output(&g, g.pool.at[i]);
    while (random_one_in(&g, 4))
        add_output(&g, g.pool.at[random_below(&g, g.pool.count)]);
    r.graph = ir_finish(g.b);
    return r;
}

static void add_specks(ir_tensor *t, uint64_t *state)
{
    static const double specks[] = {INFINITY, -INFINITY, NAN};
    uint64_t count = (uint64_t)ir_tensor_count(t);
    for (int i = 0; i < COUNT_OF(specks) && count; i++)
        ir_tensor_set(t, (int64_t)(next(state) % count), ir_bits_from_double(t->dtype, specks[i]));
}

ir_tensor *random_graph_inputs(const random_graph *r, int run)
{
    const ir_graph *g = r->graph;
    uint64_t state = ~r->seed * RANDOM_RUNS + (uint64_t)run;
    ir_tensor *inputs = NEW_ARRAY(&g->cx->arena, ir_tensor, g->inputs.count);
    for (int i = 0; i < g->inputs.count; i++) {
        const ir_type *type = &g->inputs.at[i].value->type;
        inputs[i] = (ir_tensor){.dtype = type->dtype, .rank = type->shape.rank};
        for (int j = 0; j < type->shape.rank; j++)
            inputs[i].shape[j] = dim_evaluate(type->shape.at[j], r->symbols[run]);
        fill(g->cx, &inputs[i], r->wild_inputs.at[i], &state);
        if (r->specked)
            add_specks(&inputs[i], &state);
    }
    return inputs;
}

const char *random_graph_mismatch(ir_context *cx, const ir_tensor *actual,
                                  const ir_tensor *expected, double tolerance)
{
    if (actual->rank != expected->rank ||
        memcmp(actual->shape, expected->shape, sizeof(int64_t) * (size_t)actual->rank) != 0)
        return "the shapes differ";
    for (int64_t i = 0, count = ir_tensor_count(actual); i < count; i++) {
        ir_bits p = ir_tensor_get(actual, i), q = ir_tensor_get(expected, i);
        double x = ir_bits_to_double(actual->dtype, p), y = ir_bits_to_double(expected->dtype, q);
        bool close = x == y || (isnan(x) && isnan(y)) || fabs(x - y) <= tolerance;
        if (ir_is_integer(actual->dtype) ? p != q : !close)
            return arena_printf(&cx->arena,
                                "element %" PRId64 " is %.9g (0x%" PRIx64 "), not %.9g (0x%" PRIx64
                                ") within %g",
                                i, x, p, y, q, tolerance);
    }
    return NULL;
}

void random_graph_seeds(int usual, uint64_t *first, uint64_t *end)
{
#ifdef __SANITIZE_ADDRESS__
    usual = (usual + 3) / 4; /* each takes about four times as long */
#endif
    const char *seed = getenv("TGCC_SEED"), *count = getenv("TGCC_SEEDS");
    *first = seed ? strtoull(seed, NULL, 10) : 0;
    *end = *first + (count ? strtoull(count, NULL, 10) : (uint64_t)usual);
}

void random_graph_report(ir_context *cx, const random_graph *r, int run, const char *problem)
{
    if (r->graph)
        ir_print(stderr, r->graph);
    for (int i = 0; i < cx->errors.count; i++)
        fprintf(stderr, "%s\n", ir_error_text(cx, &cx->errors.at[i]));
    for (int i = 0; i < cx->symbols.count; i++)
        fprintf(stderr, "%s = %" PRId64 "\n", cx->symbols.at[i]->name, r->symbols[run][i]);
    fprintf(stderr, "TGCC_SEED=%" PRIu64 " TGCC_SEEDS=1: %s\n\n", r->seed, problem);
}
