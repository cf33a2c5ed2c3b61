/* Cached values: when they are computed, and what a later call costs. */
#include "tests/frontend/functions.h"

static int n_calls;

/* read f64[2], write f64[2]; fails on a negative number. */
static int counted_double(void *const *tensors, const int64_t *const *shapes)
{
    const double *x = tensors[0];
    n_calls++;
    for (int64_t i = 0; i < shapes[0][0]; i++)
        ((double *)tensors[1])[i] = 2 * x[i];
    return x[0] < 0;
}

static const tg_compile_options counting = {
    .n_functions = 1, .functions = &(const tg_custom_binding){"counted_double", counted_double}};

/* y = cached(cached(2 a) + 1) * sum(x) */
static tg_model *two_in_a_row(void)
{
    tg_builder *b = tg_builder_create();
    tg_value a = tg_input(b, "a", TG_F64, "2"), x = tg_input(b, "x", TG_F64, "n");
    tg_value slow = tg_custom(b, "counted_double", "read f64[2], write f64[2]", 1, &a);
    tg_value kept = tg_cached(b, tg_shift(b, tg_cached(b, slow), 1));
    tg_output(b, "y", tg_mul(b, kept, tg_sum(b, x)));
    tg_output(b, "again", tg_cached(b, slow));
    return finished(b);
}

static void computed_once_for_each_context_and_reset(void **state)
{
    (void)state;
    tg_model *m = reloaded(two_in_a_row(), "m.json");
    tg_function *f = tg_function_create(m, &counting, NULL);
    double a[] = {-1, 0}, x[] = {1, 9}, y[2], again[2];
    n_calls = 0;
    assert_int_equal(TG_CALL(f, TG_VECTOR(a), TG_ARRAY(x, 1), TG_VECTOR(y), TG_VECTOR(again)),
                     TG_ERROR_CUSTOM);
    static const struct {
        double a;
        int n;
        bool resets;
        double y, again;
        int calls;
    } steps[] = {{1, 1, false, 3, 2, 2},
                 {5, 1, false, 3, 2, 2},
                 {5, 2, false, 30, 2, 2},
                 {5, 2, true, 110, 10, 3},
                 {7, 1, false, 11, 10, 3}};
    for (int i = 0; i < COUNT_OF(steps); i++) {
        a[0] = steps[i].a;
        if (steps[i].resets)
            expect_ok(f, tg_function_reset(f));
        CALL(f, TG_VECTOR(a), TG_ARRAY(x, steps[i].n), TG_VECTOR(y), TG_VECTOR(again));
        EXPECT(y, steps[i].y);
        EXPECT(again, steps[i].again);
        assert_int_equal(n_calls, steps[i].calls);
    }
    tg_function *other = tg_function_create(m, &counting, NULL);
    CALL(other, TG_VECTOR(a), TG_ARRAY(x, 1), TG_VECTOR(y), TG_VECTOR(again));
    EXPECT(y, 15);
    tg_function_destroy(other);
    tg_function_destroy(f);
    tg_model_destroy(m);
}

/* What a later call moves does not grow with the table. */
static void a_later_call_copies_nothing(void **state)
{
    tg_builder *b = tg_builder_create();
    tg_value table = tg_cached(b, tg_sin(b, tg_input(b, "angles", TG_F32, "4096")));
    tg_output(b, "y", tg_gather(b, table, tg_input(b, "i", TG_I64, "4"), 0));
    tg_model *m = finished(b);
    const plan *p = plan_of(((file_set *)*state)->cx, m);
    int branches = 0;
    for (int i = 0; i < p->body.count; i++) {
        const plan_step *step = p->body.at[i];
        branches += step->kind == PLAN_BRANCH;
        assert_int_equal(step->blocks[0].count, 0);
        for (int k = 0; k < step->operands.count; k++)
            if (step->operands.at[k].access & PLAN_WRITE)
                assert_true(step->operands.at[k].buffer->bytes->constant <= 16);
    }
    assert_int_equal(branches, 1);
    tg_model_destroy(m);
}

static void derivatives_take_it_for_a_constant_and_it_may_hold_one(void **state)
{
    (void)state;
    tg_builder *b = tg_builder_create();
    tg_value x = tg_input(b, "x", TG_F64, ""), sum = tg_variable(b, "sum", TG_F64, "", NULL);
    tg_output(b, "through", tg_grad(b, tg_mul(b, tg_cached(b, tg_square(b, x)), x), x));
    tg_output(b, "inside", tg_cached(b, tg_grad(b, tg_mul(b, x, tg_sigmoid(b, sum)), x)));
    tg_output(b, "part", tg_imag(b, tg_cached(b, tg_complex(b, sum, x))));
    tg_assign(b, sum, tg_add(b, sum, x));
    tg_function *f = tg_function_build(b, NULL, NULL);
    for (int call = 0; call < 2; call++) {
        double at = 3 + call, y[3];
        CALL(f, TG_SCALAR(at), TG_SCALAR(y[0]), TG_SCALAR(y[1]), TG_SCALAR(y[2]));
        EXPECT(y, 9, 0.5, 3);
    }
    tg_function_destroy(f);
}

static void it_needs_a_fixed_shape_and_the_main_graph(void **state)
{
    (void)state;
    tg_builder *b = tg_builder_create();
    tg_output(b, "y", tg_cached(b, tg_exp(b, tg_input(b, "x", TG_F64, "n"))));
    tg_function *f = tg_function_build(
        b, &(tg_compile_options){.n_dims = 1, .dims = &(tg_dim_range){"n", 1, 4}}, NULL);
    double x[2] = {0}, y[2];
    expect_failure(f, TG_CALL(f, TG_VECTOR(x), TG_VECTOR(y)), TG_ERROR_ARGUMENT,
                   "must have a fixed shape, and not [n]");
    tg_function_destroy(f);

    b = tg_builder_create();
    tg_value input = tg_input(b, "x", TG_F64, "");
    tg_body_begin(b);
    tg_body body = tg_body_end(b, VALUES(tg_cached(b, tg_exp(b, input))));
    tg_output(b, "y", tg_if(b, tg_input(b, "c", TG_BOOL, ""), body, body));
    expect_refusal(b, "inside a branch or a loop cannot be cached");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(computed_once_for_each_context_and_reset),
        SCRATCH_TEST(a_later_call_copies_nothing),
        SCRATCH_TEST(derivatives_take_it_for_a_constant_and_it_may_hold_one),
        SCRATCH_TEST(it_needs_a_fixed_shape_and_the_main_graph),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
