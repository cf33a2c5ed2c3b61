/* <tgcc/function.h>: its cache, its checks of arrays, and its state. */
#include "tests/frontend/functions.h"

#include <pthread.h>
#include <stdlib.h>

/* y = factor * sum(x) */
static tg_builder *scaled_sum(double factor)
{
    tg_builder *b = tg_builder_create();
    tg_value x = tg_input(b, "x", TG_F64, "n");
    tg_output(b, "y", tg_mul(b, tg_sum(b, x), tg_constant(b, "factor", TG_F64, "", &factor)));
    return b;
}

static const double ones[] = {1, 1, 1, 1, 1, 1, 1, 1};

/* -1 if it fails. */
static double sum_of_ones(tg_function *f, int n)
{
    double y = 0;
    return TG_CALL(f, TG_ARRAY(ones, n), TG_SCALAR(y)) == TG_OK ? y : -1;
}

static void the_key_is_contents_options_and_shapes(void **state)
{
    (void)state;
    static const tg_dim_range up_to_4 = {"n", 1, 4};
    static const struct {
        double factor;
        tg_compile_options options;
        int n, compiles;
    } steps[] = {
        {2, {0}, 3, 1},
        {2, {0}, 3, 1},
        {3, {0}, 3, 2},
        {2, {0}, 4, 3},
        {2, {0}, 3, 3},
        {2, {.precision = TG_PRECISION_EXACT}, 3, 4}, /* drops the second */
        {2, {0}, 3, 4},
        {3, {0}, 3, 5},
        {2, {.n_dims = 1, .dims = &up_to_4}, 2, 6},
        {2, {.n_dims = 1, .dims = &up_to_4}, 4, 6},
    };
    tg_cache *cache = NULL;
    assert_int_equal(tg_cache_create(0, &cache), TG_ERROR_ARGUMENT);
    assert_int_equal(tg_cache_create(3, &cache), TG_OK);
    for (int i = 0; i < COUNT_OF(steps); i++) {
        tg_function *f = tg_function_build(scaled_sum(steps[i].factor), &steps[i].options, cache);
        assert_true(sum_of_ones(f, steps[i].n) == steps[i].factor * steps[i].n);
        assert_int_equal(tg_function_dim(f, "n"), steps[i].n);
        tg_function_destroy(f);
        tg_cache_stats stats = tg_cache_statistics(cache);
        assert_int_equal(stats.compiles, steps[i].compiles);
        assert_int_equal(stats.hits, i + 1 - steps[i].compiles);
        assert_int_equal(stats.programs, MIN(steps[i].compiles, 3));
    }
    tg_cache_destroy(cache);
}

static void options_are_copied_and_their_data_counts(void **state)
{
    (void)state;
    tg_cache *cache = NULL;
    tg_cache_create(2, &cache);
    for (int i = 1; i <= 2; i++) {
        double *x = malloc(sizeof *x), y = 0;
        *x = i;
        tg_binding bound = {"x", TG_F64, 1, (int64_t[]){1}, x};
        tg_function *f = tg_function_build(
            scaled_sum(2), &(tg_compile_options){.n_constants = 1, .constants = &bound}, cache);
        free(x);
        CALL(f, TG_SCALAR(y));
        EXPECT(&y, 2 * i);
        tg_function_destroy(f);
    }
    tg_cache_destroy(cache);
}

static void code_outlives_its_place_and_its_cache(void **state)
{
    (void)state;
    tg_cache *cache = NULL;
    tg_cache_create(1, &cache);
    tg_function *f = tg_function_build(scaled_sum(2), NULL, cache);
    tg_function *g = tg_function_build(scaled_sum(3), NULL, cache);
    for (int i = 0; i < 2; i++)
        assert_true(sum_of_ones(f, 2) == 4 && sum_of_ones(g, 2) == 6);
    assert_int_equal(tg_cache_statistics(cache).compiles, 2);
    tg_cache_destroy(cache);
    assert_true(sum_of_ones(f, 3) == 6);
    tg_function_destroy(f);
    assert_true(sum_of_ones(g, 2) == 6);
    tg_function_destroy(g);
}

enum { THREADS = 4, SIZES = 3 };

typedef struct worker {
    const tg_model *model;
    tg_cache *cache;
    int first, wrong;
} worker;

static void *work(void *user)
{
    worker *w = user;
    tg_function *f = tg_function_create(w->model, NULL, w->cache);
    for (int i = 0; i < 400 * SIZES; i++) {
        int n = 1 + (w->first + i / 400) % SIZES;
        w->wrong += sum_of_ones(f, n) != 2 * n;
    }
    tg_function_destroy(f);
    return NULL;
}

/* With room for all, each program is compiled once; with room for one, they evict each other. */
static void threads_share_a_cache(void **state)
{
    (void)state;
    for (int capacity = 1; capacity <= SIZES; capacity += SIZES - 1) {
        tg_model *m = finished(scaled_sum(2));
        tg_cache *cache = NULL;
        tg_cache_create(capacity, &cache);
        pthread_t threads[THREADS];
        worker workers[THREADS];
        for (int i = 0; i < THREADS; i++) {
            workers[i] = (worker){m, cache, i / 2, 0};
            assert_int_equal(pthread_create(&threads[i], NULL, work, &workers[i]), 0);
        }
        for (int i = 0; i < THREADS; i++) {
            pthread_join(threads[i], NULL);
            assert_int_equal(workers[i].wrong, 0);
        }
        tg_cache_stats stats = tg_cache_statistics(cache);
        assert_int_equal(stats.programs, capacity);
        assert_int_equal(stats.hits + stats.compiles, THREADS * SIZES);
        assert_true(capacity < SIZES || stats.compiles == SIZES);
        tg_cache_destroy(cache);
        tg_model_destroy(m);
    }
}

static void arrays_are_checked(void **state)
{
    (void)state;
    tg_builder *b = tg_builder_create();
    tg_value x = tg_input(b, "x", TG_F64, "n"), i = tg_input(b, "i", TG_I64, "n");
    tg_output(b, "y", tg_gather(b, x, i, 0));
    tg_function *f = tg_function_build(
        b, &(tg_compile_options){.n_dims = 1, .dims = &(tg_dim_range){"n", 1, 4}}, NULL);
    double y[8];
    int64_t at[8] = {0, 2};
    tg_array a = TG_ARRAY(ones, 2), indices = TG_ARRAY(at, 2), out = TG_ARRAY(y, 2);
    const struct {
        int count;
        tg_array arrays[3];
        tg_status status;
        const char *words;
    } cases[] = {
        {1, {a}, TG_ERROR_ARGUMENT, "has 2 inputs, but is given 1"},
        {2, {a, indices}, TG_ERROR_ARGUMENT, "2 inputs and 1 outputs, but is given 2"},
        {3, {a, a, out}, TG_ERROR_ARGUMENT, "'i' is i64[2], but its array is f64[2]"},
        {3,
         {a, TG_ARRAY(at, 3), out},
         TG_ERROR_DIMENSION,
         "'i' is i64[2], but its array is i64[3]"},
        {3, {a, indices, TG_ARRAY(y, 1)}, TG_ERROR_DIMENSION, "'y' is f64[2], but"},
        {3, {TG_ARRAY(ones, 2, 1), indices, out}, TG_ERROR_DIMENSION, "'x' has rank 1"},
        {3, {TG_ARRAY(ones, -1), indices, out}, TG_ERROR_ARGUMENT, "at least 0"},
        {3, {a, indices, {TG_F64, 1, NULL, y}}, TG_ERROR_ARGUMENT, "array for 'y' needs"},
        {3,
         {TG_ARRAY(ones, 5), indices, out},
         TG_ERROR_DIMENSION,
         "'n' is 5, but must lie in 1..4"},
        {3, {out, indices, out}, TG_ERROR_OVERLAP, "overlap"},
        {3, {a, indices, out}, TG_ERROR_INDEX, "in node 'y'"},
    };
    for (int k = 0; k < COUNT_OF(cases); k++)
        expect_failure(f, tg_function_call(f, cases[k].count, cases[k].arrays), cases[k].status,
                       cases[k].words);
    at[1] = 1;
    CALL(f, a, indices, out);
    tg_function_destroy(f);
}

static void a_failure_to_build_lasts(void **state)
{
    (void)state;
    tg_builder *b = tg_builder_create();
    tg_input(b, "x", TG_F64, "2 2");
    tg_function *f = tg_function_build(b, NULL, NULL);
    assert_true(sum_of_ones(f, 1) == -1);
    expect_failure(f, tg_function_reset(f), TG_ERROR_ARGUMENT, "lacks a comma");
    tg_function_destroy(f);
    f = tg_function_build(scaled_sum(1), &(tg_compile_options){.n_wrt = 1}, NULL);
    expect_failure(f, tg_function_reset(f), TG_ERROR_ARGUMENT, "options.wrt is NULL");
    tg_function_destroy(f);
    expect_failure(NULL, tg_function_reset(NULL), TG_ERROR_MEMORY, "out of memory");
}

static void state_follows_shapes_and_contexts(void **state)
{
    (void)state;
    tg_builder *b = tg_builder_create();
    tg_value total = tg_variable(b, "total", TG_F64, "", NULL);
    tg_value step = tg_variable(b, "step", TG_F64, "", &(double){2});
    tg_value next = tg_add(b, total, tg_mul(b, step, tg_sum(b, tg_input(b, "x", TG_F64, "n"))));
    tg_assign(b, total, next);
    tg_output(b, "y", next);
    tg_function *f = tg_function_build(b, NULL, NULL);
    double start = 100;
    expect_ok(f, tg_function_write(f, "total", TG_SCALAR(start)));
    assert_true(sum_of_ones(f, 1) == 102 && sum_of_ones(f, 3) == 108);
    expect_ok(f, tg_function_configure(f, &(tg_context_options){.threads = 2}));
    assert_true(sum_of_ones(f, 3) == 114);
    expect_ok(f, tg_function_reset(f));
    assert_true(sum_of_ones(f, 1) == 2);
    expect_failure(f, tg_function_read(f, "x", TG_SCALAR(start)), TG_ERROR_ARGUMENT,
                   "no state 'x'");
    expect_failure(f, tg_function_read(f, "total", TG_ARRAY(&start, 1)), TG_ERROR_DIMENSION,
                   "'total' is f64[], but its array is f64[1]");
    tg_function_destroy(f);

    b = tg_builder_create();
    tg_value sums = tg_variable(b, "sums", TG_F64, "n", NULL);
    next = tg_add(b, sums, tg_input(b, "x", TG_F64, "n"));
    tg_assign(b, sums, next);
    tg_output(b, "y", tg_sum(b, next));
    f = tg_function_build(b, NULL, NULL);
    assert_true(sum_of_ones(f, 2) == 2 && sum_of_ones(f, 3) == -1);
    expect_words(tg_function_error(f), "state 'sums' is [2], which these shapes would change");
    assert_true(sum_of_ones(f, 2) == 4);
    expect_ok(f, tg_function_reset(f));
    assert_true(sum_of_ones(f, 3) == 3);
    tg_function_destroy(f);
}

static void extents_may_grow_or_be_found(void **state)
{
    (void)state;
    tg_builder *b = tg_builder_create();
    tg_value log = tg_variable(b, "log", TG_F64, "past", NULL);
    tg_value all = tg_concat(b, VALUES(log, tg_input(b, "x", TG_F64, "n")), 0);
    tg_assign(b, log, all);
    tg_output(b, "all", all);
    tg_function *f = tg_function_build(
        b, &(tg_compile_options){.n_dims = 1, .dims = &(tg_dim_range){"past", 0, 8}}, NULL);
    double x[] = {0, 5, 7}, y[3];
    CALL(f, TG_ARRAY(&x[2], 1), TG_ARRAY(y, 1));
    CALL(f, TG_ARRAY(x, 2), TG_VECTOR(y));
    EXPECT(y, 7, 0, 5);
    assert_int_equal(tg_function_dim(f, "past"), 3);
    tg_function_destroy(f);

    b = tg_builder_create();
    tg_output(b, "at", tg_unary(b, "NonZero", tg_input(b, "x", TG_F64, "n")));
    f = tg_function_build(b, NULL, NULL);
    int64_t at[3];
    expect_failure(f, TG_CALL(f, TG_VECTOR(x), TG_ARRAY(at, 1, 2)), TG_ERROR_DIMENSION,
                   "needs room for 3 elements");
    CALL(f, TG_VECTOR(x), TG_ARRAY(at, 1, 3));
    assert_true(tg_function_dim(f, "at_count") == 2 && at[0] == 1 && at[1] == 2);
    tg_function_destroy(f);
}

/* Options that add inputs and outputs, beside a cached value and a state, which add their own. */
static void weights_may_be_inputs_and_have_gradients(void **state)
{
    (void)state;
    tg_builder *b = tg_builder_create();
    tg_value x = tg_input(b, "x", TG_F64, "n"), gain = tg_variable(b, "gain", TG_F64, "", NULL);
    tg_value w = tg_constant(b, "w", TG_F64, "", &(double){0});
    tg_assign(b, gain, tg_number(b, 10));
    tg_output(b, "y", tg_mul(b, tg_add(b, gain, tg_cached(b, tg_sum(b, x))), tg_square(b, w)));
    const char *const names[] = {"w"};
    tg_compile_options options = {
        .grad = "y", .n_wrt = 1, .wrt = names, .n_unfreeze = 1, .unfreeze = names};
    tg_function *f = tg_function_build(b, &options, NULL);
    double weight = 3, y[2];
    CALL(f, TG_ARRAY(ones, 2), TG_SCALAR(weight), TG_SCALAR(y[0]), TG_SCALAR(y[1]));
    EXPECT(y, 18, 12);
    CALL(f, TG_ARRAY(ones, 5), TG_SCALAR(weight), TG_SCALAR(y[0]), TG_SCALAR(y[1]));
    EXPECT(y, 108, 72);
    tg_function_destroy(f);
}

static void complex_arrays_pass_through_calls_and_state(void **state)
{
    (void)state;
    tg_builder *b = tg_builder_create();
    tg_value z = tg_input(b, "z", TG_C128, "n");
    tg_output(b, "y", tg_shift(b, tg_scale(b, tg_square(b, z), 2), 1));
    tg_model *inner = finished(b);
    b = tg_builder_create();
    tg_value next = tg_call(b, inner, VALUES(tg_input(b, "z", TG_C128, "n")));
    tg_assign(b, tg_variable(b, "last", TG_C128, "", NULL), tg_sum(b, next));
    tg_output(b, "y", next);
    tg_model_destroy(inner);
    tg_function *f = tg_function_build(b, &(tg_compile_options){.external_weights = 1}, NULL);
    tg_c128 in[] = {{1, 2}, {0, 1}}, out[2], last;
    CALL(f, TG_VECTOR(in), TG_VECTOR(out));
    expect_ok(f, tg_function_read(f, "last", TG_SCALAR(last)));
    EXPECT(((double[]){out[0].real, out[0].imag, last.real, last.imag}), -5, 8, -6, 8);
    tg_function_destroy(f);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_key_is_contents_options_and_shapes),
        cmocka_unit_test(options_are_copied_and_their_data_counts),
        cmocka_unit_test(code_outlives_its_place_and_its_cache),
        cmocka_unit_test(threads_share_a_cache),
        cmocka_unit_test(arrays_are_checked),
        cmocka_unit_test(a_failure_to_build_lasts),
        cmocka_unit_test(state_follows_shapes_and_contexts),
        cmocka_unit_test(extents_may_grow_or_be_found),
        cmocka_unit_test(weights_may_be_inputs_and_have_gradients),
        cmocka_unit_test(complex_arrays_pass_through_calls_and_state),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
