/* Dims against plain integers. A random expression carries its value at each of a few points, and
 * whatever its dim claims has to hold at them all. */
#include "tests/ir/sketch.h"
#include "tests/support/elements.h"
#include "tests/support/random_graph.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { USUAL_SEEDS = 1500, POINTS = 24, STEPS = 16, SYMBOLS = 3, INDICES = 3 };
/* Operands of products stay below these, and so far from any overflow. */
enum { MAX_VALUE = 20000, MAX_FACTOR_TERMS = 3 };

typedef struct expression {
    dim d;
    int64_t at[POINTS];
} expression;

/* The symbols come first in the pool, and then the indices. */
typedef struct world {
    ir_context cx;
    uint64_t seed, state;
    int count;
    expression pool[SYMBOLS + INDICES + STEPS];
} world;

static int64_t between(world *w, int64_t least, int64_t most)
{
    return least + (int64_t)(random_element(IR_U64, &w->state) % (uint64_t)(most - least + 1));
}

/* The ends of a range are where bounds go wrong. */
static int64_t often_an_end(world *w, int64_t least, int64_t most)
{
    int64_t choice = between(w, 0, 3);
    return choice == 0 ? least : choice == 1 ? most : between(w, least, most);
}

static expression constant(world *w, int64_t value)
{
    expression e = {dim_const(&w->cx, value), {0}};
    for (int p = 0; p < POINTS; p++)
        e.at[p] = value;
    return e;
}

static void add_variables(world *w)
{
    static const char *const names[SYMBOLS] = {"n", "m", "k"};
    for (int i = 0; i < SYMBOLS; i++) {
        int64_t least = between(w, i > 0, 3), most = least + between(w, 1, 20);
        expression *e = &w->pool[w->count++];
        e->d = dim_symbol(&w->cx, names[i], least, between(w, 0, 1) ? most : DIM_SYMBOL_LIMIT);
        for (int p = 0; p < POINTS; p++)
            e->at[p] = often_an_end(w, least, most);
    }
    for (int slot = 0; slot < INDICES; slot++) {
        expression extent =
            between(w, 0, 1) ? constant(w, between(w, 2, 16)) : w->pool[between(w, 1, SYMBOLS - 1)];
        expression *e = &w->pool[w->count++];
        e->d = dim_index(slot, extent.d);
        for (int p = 0; p < POINTS; p++)
            e->at[p] = often_an_end(w, 0, extent.at[p] - 1);
    }
}

static int64_t quotient(int64_t a, int64_t b)
{
    return (a - (a % b + b) % b) / b;
}

typedef enum operation { ADD, SUB, MUL, DIV, MOD, CEIL_DIV, LEAST, MOST } operation;

static expression apply(operation op, const expression *x, const expression *y)
{
    static dim (*const functions[])(dim, dim) = {dim_add, dim_sub,      dim_mul, dim_div,
                                                 dim_mod, dim_ceil_div, dim_min, dim_max};
    expression e = {functions[op](x->d, y->d), {0}};
    for (int p = 0; p < POINTS; p++) {
        int64_t a = x->at[p], b = y->at[p], divisor = MAX(b, 1), q = quotient(a, divisor);
        int64_t results[] = {a + b,     a - b,    a * b, q, a - q * b, -quotient(-a, divisor),
                             MIN(a, b), MAX(a, b)};
        e.at[p] = results[op];
    }
    return e;
}

static bool lies_in(const expression *e, int64_t least, int64_t most)
{
    bool inside = true;
    for (int p = 0; p < POINTS; p++)
        inside &= e->at[p] >= least && e->at[p] <= most;
    return inside;
}

static expression pick(world *w)
{
    return w->pool[between(w, between(w, 0, 1) ? 0 : w->count - 2, w->count - 1)];
}

static void add_expression(world *w)
{
    operation op = (operation)between(w, ADD, MOST);
    expression x = pick(w), y = between(w, 0, 1) ? pick(w) : constant(w, between(w, -4, 16));
    if (op >= DIV && op <= CEIL_DIV && !lies_in(&y, 1, INT64_MAX))
        y = constant(w, between(w, 1, 12));
    if ((op == MUL || op == MOD) && x.d->n_monomials + y.d->n_monomials > MAX_FACTOR_TERMS)
        op = ADD;
    expression e = apply(op, &x, &y);
    w->pool[w->count++] = lies_in(&e, -MAX_VALUE, MAX_VALUE) ? e : x;
}

typedef struct place {
    world *w;
    int point;
} place;

static dim index_value(dim atom, void *user)
{
    const place *p = user;
    return dim_const(atom->cx, p->w->pool[SYMBOLS + atom->slot].at[p->point]);
}

/* Its indices are substituted, which simplifies it anew, and then its symbols evaluated. */
static int64_t value_at(world *w, dim d, int point)
{
    int64_t symbols[SYMBOLS];
    for (int i = 0; i < SYMBOLS; i++)
        symbols[i] = w->pool[i].at[point];
    return dim_evaluate(dim_rewrite(d, ~DIM_ANY_DATA, index_value, &(place){w, point}), symbols);
}

static void expect(const world *w, bool holds, const char *claim, dim a, dim b)
{
    if (!holds)
        fail_msg("TGCC_SEED=%" PRIu64 ": %s: %s; %s", w->seed, claim, dim_text(a), dim_text(b));
}

static void check_value(world *w, const expression *e)
{
    expect(w, lies_in(e, e->d->lo, e->d->hi), "its interval", e->d, e->d);
    for (int p = 0; p < POINTS; p++)
        expect(w, value_at(w, e->d, p) == e->at[p], "its value", e->d, e->d);
    for (int slot = 0; slot < INDICES; slot++) {
        dim stride = dim_stride(e->d, slot), index = w->pool[SYMBOLS + slot].d;
        if (stride)
            expect(w, !(dim_sub(e->d, dim_mul(stride, index))->slots & index->slots), "its stride",
                   e->d, stride);
    }
}

static void check_pair(world *w, const expression *a, const expression *b)
{
    bool at_most = dim_proves_le(a->d, b->d), less = dim_proves_lt(a->d, b->d);
    dim q = dim_exact_div(a->d, b->d);
    for (int p = 0; p < POINTS; p++)
        expect(w, a->at[p] + less <= b->at[p] || !(at_most || less), "their order", a->d, b->d);
    if (q)
        expect(w, value_at(w, q, 0) * b->at[0] == a->at[0], "their quotient", a->d, b->d);
}

static void dims_agree_with_integers(void **state)
{
    (void)state;
    uint64_t seed, end;
    for (random_graph_seeds(USUAL_SEEDS, &seed, &end); seed < end; seed++) {
        world w = {.seed = seed, .state = seed};
        add_variables(&w);
        while (w.count < COUNT_OF(w.pool)) {
            add_expression(&w);
            const expression *e = &w.pool[w.count - 1], other = pick(&w);
            check_value(&w, e);
            check_pair(&w, e, &other);
            check_pair(&w, &other, e);
        }
        expect(&w, w.cx.errors.count == 0, "an overflow", w.pool[w.count - 1].d, w.pool[0].d);
        arena_free(&w.cx.arena);
    }
}

/* Reads postfix words. `n` and `m` are symbols from 0; `i` counts to n, `j` to m, `t` to n / 16
 * rounded up, and `l` to 16; `<` and `>` are the minimum and maximum, and `^` divides upwards. */
static dim read_postfix(ir_context *cx, const char *text)
{
    dim n = dim_symbol(cx, "n", 0, DIM_SYMBOL_LIMIT), m = dim_symbol(cx, "m", 0, DIM_SYMBOL_LIMIT);
    dim leaves[128] = {['n'] = n, ['m'] = m, ['i'] = dim_index(0, n)}, stack[8] = {0};
    leaves['j'] = dim_index(1, m);
    leaves['t'] = dim_index(2, dim_ceil_divi(n, 16));
    leaves['l'] = dim_index(3, dim_const(cx, 16));
    static dim (*const operators[128])(dim, dim) = {
        ['+'] = dim_add, ['-'] = dim_sub,      ['*'] = dim_mul, ['/'] = dim_div,
        ['%'] = dim_mod, ['^'] = dim_ceil_div, ['<'] = dim_min, ['>'] = dim_max};
    int height = 0;
    for (char *end = NULL; *text; text = end + (*end == ' ')) {
        int first = (unsigned char)*text;
        end = (char *)text + 1;
        if (operators[first] && height >= 2) {
            height--;
            stack[height - 1] = operators[first](stack[height - 1], stack[height]);
        } else {
            stack[height++] =
                leaves[first] ? leaves[first] : dim_const(cx, strtoll(text, &end, 10));
        }
    }
    assert_int_equal(height, 1);
    return stack[0];
}

static void what_kernels_rely_on_cancels(void **state)
{
    static const char *const same[][2] = {
        /* A vector stays in its panel. */
        {"t 16 * l + 16 /", "t"},
        {"t 16 * l + 16 %", "l"},
        {"t 48 * l + 32 + 16 /", "t 3 * 2 +"},
        {"t 16 * l + 64 /", "t 4 /"},
        /* Reshapes undo each other, with symbolic extents too. */
        {"i m * j + m /", "i"},
        {"i m * j + m %", "j"},
        {"i 7 / 7 * i 7 % +", "i"},
        {"i 4 / 3 /", "i 12 /"},
        {"n m * 6 * m 2 * /", "n 3 *"},
        /* The extents of strided windows. */
        {"n 1 - 2 / 1 +", "n 2 ^"},
        {"n 2 ^ 2 ^", "n 4 ^"},
        /* Clamps that never bind. */
        {"i n <", "i"},
        {"t 16 * n <", "t 16 *"},
        {"t 16 * 16 + n < t 16 * - 1 >", "t 16 * 16 + n < t 16 * -"},
        {"n 4 ^ 4 * n >", "n 4 ^ 4 *"},
        {"i 5 % 4 <", "i 5 %"},
    };
    for (int i = 0; i < COUNT_OF(same); i++) {
        dim a = read_postfix(*state, same[i][0]), b = read_postfix(*state, same[i][1]);
        if (a != b)
            fail_msg("%s gives %s, not %s", same[i][0], dim_text(a), dim_text(b));
    }
}

static void a_divisor_of_zero_counts_as_one(void **state)
{
    assert_int_equal(dim_evaluate(read_postfix(*state, "n m /"), (int64_t[]){5, 0}), 5);
}

static void an_earlier_error_changes_no_quotient(void **state)
{
    ir_fail(*state, NULL, "elsewhere");
    assert_ptr_equal(read_postfix(*state, "n m * m /"), read_postfix(*state, "n"));
}

static void a_sum_may_have_any_number_of_terms(void **state)
{
    dim n = read_postfix(*state, "n"), total = n;
    int64_t expected = 1000;
    for (int divisor = 2; divisor < 600; divisor++) {
        total = dim_add(total, dim_divi(n, divisor));
        expected += 1000 / divisor;
    }
    assert_int_equal(n->cx->errors.count, 0);
    assert_int_equal(dim_evaluate(total, (int64_t[]){1000, 0}), expected);
}

static void only_a_result_that_overflows_is_an_error(void **state)
{
    ir_context *cx = *state;
    /* Proving which is less would multiply the two large numbers. */
    read_postfix(cx, "n 68719476736 * m < m * 68719476736 * n <");
    read_postfix(cx, "n 1048576 / m 549755813888 * - 1000 / n m * <");
    read_postfix(cx, "m 68719476736 * m 68719476736 n * + /");
    read_postfix(cx, "j 68719476736 * j n 68719476736 * + 1 + /");
    assert_int_equal(cx->errors.count, 0);
    read_postfix(cx, "n 68719476736 * 68719476736 *");
    assert_int_equal(cx->errors.count, 1);
}

/* As a tree, each layer doubles it. */
static dim in_layers(dim d, int layers)
{
    for (int i = 0; i < layers; i++)
        d = dim_max(dim_divi(d, 2), dim_addi(dim_divi(dim_muli(d, 2), 3), -100));
    return d;
}

static dim count_atom(dim atom, void *count)
{
    assert_in_range(++*(int *)count, 1, 1);
    return atom;
}

static void walks_visit_each_part_once(void **state)
{
    enum { LAYERS = 36 };
    dim n = read_postfix(*state, "n"), found = dim_found_symbol("found", n);
    dim d = in_layers(found, LAYERS);
    assert_int_equal(n->cx->errors.count, 0);
    assert_true(d->depth > LAYERS);
    assert_ptr_equal(dim_rewrite(d, DIM_EVERY_ATOM, count_atom, &(int){0}), d);
    assert_in_range(strlen(dim_text(d)), 1, 4000);

    int64_t symbols[8] = {0}, expected = INT32_MAX;
    bool used[8] = {0};
    symbols[n->slot] = symbols[found->slot] = expected;
    for (int i = 0; i < LAYERS; i++)
        expected = MAX(expected / 2, expected * 2 / 3 - 100);
    assert_int_equal(dim_evaluate(d, symbols), expected);
    assert_true(dim_evaluate(dim_bound(d, DIM_GIVEN), symbols) >= expected);
    dim_mark_symbols(d, used);
    assert_true(used[found->slot] && !used[n->slot]);
}

static void nesting_has_a_limit(void **state)
{
    dim d = read_postfix(*state, "n"), m = read_postfix(*state, "m");
    for (int i = 0; i < DIM_MAX_DEPTH; i++) {
        d = dim_div(dim_addi(d, 1), dim_addi(m, 1));
        assert_in_range(d->depth, 0, DIM_MAX_DEPTH);
    }
    assert_int_equal(m->cx->errors.count, 1);
    assert_non_null(strstr(m->cx->errors.at[0].message, "too deeply nested"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(dims_agree_with_integers),
        CONTEXT_TEST(what_kernels_rely_on_cancels),
        CONTEXT_TEST(a_divisor_of_zero_counts_as_one),
        CONTEXT_TEST(an_earlier_error_changes_no_quotient),
        CONTEXT_TEST(a_sum_may_have_any_number_of_terms),
        CONTEXT_TEST(only_a_result_that_overflows_is_an_error),
        CONTEXT_TEST(walks_visit_each_part_once),
        CONTEXT_TEST(nesting_has_a_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
