/* Custom operators: what their functions get, where their tensors lie, and their derivatives. */
#include "frontend/model.h"
#include "ir/custom.h"
#include "ir/interpret.h"
#include "tests/frontend/functions.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* read f64[m, n], update f64[m], write f64[n + 1]: adds up rows, and gives the first row and m. */
static int tally(void *const *tensors, const int64_t *const *shapes)
{
    const double *x = tensors[0];
    double *sums = tensors[1], *first = tensors[2];
    int64_t m = shapes[0][0], n = shapes[0][1];
    if (shapes[1][0] != m || shapes[2][0] != n + 1 || x[0] < 0)
        return 7;
    for (int64_t i = 0; i < m * n; i++)
        sums[i / n] += x[i];
    memcpy(first, x, (size_t)n * sizeof *x);
    first[n] = (double)m;
    return 0;
}

/* read f64[n], write f64[n] */
static int cube(void *const *tensors, const int64_t *const *shapes)
{
    for (int64_t i = 0; i < shapes[0][0]; i++)
        ((double *)tensors[1])[i] = pow(((const double *)tensors[0])[i], 3);
    return 0;
}

/* read f64[n], read f64[n], write f64[n] */
static int cube_slope(void *const *tensors, const int64_t *const *shapes)
{
    const double *x = tensors[0], *w = tensors[1];
    for (int64_t i = 0; i < shapes[0][0]; i++)
        ((double *)tensors[2])[i] = 3 * x[i] * x[i] * w[i];
    return 0;
}

static const tg_custom_binding functions[] = {
    {"tally", tally}, {"cube", cube}, {"cube_slope", cube_slope}};
static const tg_compile_options with_functions = {.n_functions = COUNT_OF(functions),
                                                  .functions = functions};
static const char TALLY[] = "read f64[m, n], update f64[m], write f64[n + 1]";

static tg_value cubed(tg_builder *b, tg_value x)
{
    return tg_custom(b, "cube", "read f64[n], write f64[n]", 1, &x);
}

/* The operand is a view, what is updated is needed again, and a result lies inside a concat. */
static tg_model *awkward_places(void)
{
    tg_builder *b = tg_builder_create();
    tg_value x = tg_input(b, "x", TG_F64, "n, m"), start = tg_input(b, "start", TG_F64, "m");
    tg_value twice = tg_scale(b, start, 2);
    tg_value sums = tg_custom(b, "tally", TALLY, VALUES(tg_matrix_transpose(b, x), twice));
    tg_set_name(b, sums, "sums");
    tg_output(b, "y", tg_concat(b, VALUES(sums, twice, tg_result(b, sums, 1)), 0));
    return finished(b);
}

static void tensors_are_dense_and_inputs_unwritten(void **state)
{
    (void)state;
    tg_model *m = reloaded(awkward_places(), "m.json");
    tg_dim_range open[] = {{"m", 1, 8}, {"n", 1, 8}};
    for (int n_dims = 0; n_dims <= 2; n_dims += 2) {
        tg_compile_options options = with_functions;
        options.n_dims = n_dims;
        options.dims = open;
        tg_function *f = tg_function_create(m, &options, NULL);
        double x[3][2] = {{1, 2}, {3, 4}, {5, 6}}, start[] = {10, 20}, y[8];
        CALL(f, TG_MATRIX(x), TG_VECTOR(start), TG_VECTOR(y));
        EXPECT(y, 29, 52, 20, 40, 1, 3, 5, 2);
        EXPECT(start, 10, 20);
        x[0][0] = -1;
        expect_failure(f, TG_CALL(f, TG_MATRIX(x), TG_VECTOR(start), TG_VECTOR(y)), TG_ERROR_CUSTOM,
                       "node 'sums' (Custom): tally failed");
        tg_function_destroy(f);
    }
    tg_model_destroy(m);
}

static void the_interpreter_calls_what_it_is_given(void **state)
{
    file_set *files = *state;
    tg_model *m = awkward_places();
    const ir_graph *g = model_lower(files->cx, &m->model, &(model_options){.grad = NULL});
    double x[] = {1, 2, 3, 4, 5, 6}, start[] = {10, 20};
    const int64_t sizes[] = {3, 2};
    ir_tensor inputs[] = {{IR_F64, 2, {3, 2}, x}, {IR_F64, 1, {2}, start}}, y;
    assert_false(ir_interpret(g, IR_AS_TYPED, sizes, inputs, &y));
    expect_error(files, "there is no function 'tally'");
    ir_provide_function(files->cx, "tally", tally);
    assert_true(ir_interpret(g, IR_AS_TYPED, sizes, inputs, &y));
    EXPECT(y.data, 29, 52, 20, 40, 1, 3, 5, 2);
    x[0] = -1;
    assert_false(ir_interpret(g, IR_AS_TYPED, sizes, inputs, &y));
    expect_error(files, "tally failed with status 7");
    tg_model_destroy(m);
}

static void arguments_and_state_are_passed_where_they_lie(void **state)
{
    tg_builder *b = tg_builder_create();
    tg_value sums = tg_variable(b, "sums", TG_F64, "2", NULL);
    tg_value next = tg_custom(b, "tally", TALLY, VALUES(tg_input(b, "x", TG_F64, "2, 1"), sums));
    tg_assign(b, sums, next);
    tg_output(b, "first", tg_result(b, next, 1));
    tg_model *m = finished(b);
    const plan *p = plan_of(((file_set *)*state)->cx, m);
    assert_int_equal(p->body.count, 1);
    assert_int_equal(p->body.at[0]->kind, PLAN_CALL);

    tg_function *f = tg_function_create(m, &with_functions, NULL);
    double x[2][1] = {{1}, {2}}, first[2], kept[2];
    for (int i = 0; i < 3; i++)
        CALL(f, TG_MATRIX(x), TG_VECTOR(first));
    expect_ok(f, tg_function_read(f, "sums", TG_VECTOR(kept)));
    EXPECT(kept, 3, 6);
    tg_function_destroy(f);
    tg_model_destroy(m);
}

static void constants_are_operands_in_a_loop(void **state)
{
    (void)state;
    tg_builder *b = tg_builder_create();
    tg_value rows = tg_constant(b, "rows", TG_F64, "2, 2", (double[]){1, 2, 3, 4});
    tg_value start = tg_constant(b, "start", TG_F64, "2", (double[]){100, 200});
    tg_body_begin(b);
    tg_body_parameter(b);
    tg_value go = tg_body_parameter(b), sums = tg_body_parameter(b);
    tg_body body = tg_body_end(b, VALUES(go, tg_custom(b, "tally", TALLY, VALUES(rows, sums))));
    tg_output(b, "y", tg_loop(b, tg_input(b, "trips", TG_I64, ""), NULL, 1, &start, body));
    tg_output(b, "z", tg_custom(b, "tally", TALLY, VALUES(rows, start)));
    tg_function *f = tg_function_build(b, &with_functions, NULL);
    for (int64_t trips = 3; trips >= 0; trips -= 3) {
        double y[2], z[2];
        CALL(f, TG_SCALAR(trips), TG_VECTOR(y), TG_VECTOR(z));
        EXPECT(y, 100 + 3.0 * trips, 200 + 7.0 * trips);
        EXPECT(z, 103, 207);
    }
    tg_function_destroy(f);
}

static tg_value cubed_with(tg_builder *b, tg_value x, const char *rule, bool in_c)
{
    tg_value three = tg_scalar(b, TG_F64, 3);
    tg_body_begin(b);
    tg_value at = tg_body_parameter(b);
    tg_body_parameter(b);
    tg_value v = tg_body_parameter(b);
    tg_value slope =
        in_c ? tg_custom(b, "cube_slope", "read f64[n], read f64[n], write f64[n]", VALUES(at, v))
             : tg_mul(b, tg_mul(b, three, tg_square(b, at)), v);
    tg_body body = tg_body_end(b, 1, &slope);
    return tg_set_body(b, cubed(b, x), rule, body);
}

/* A rule made of operators serves both directions and every order; one in C, its own direction. */
static void derivatives_follow_the_rule(void **state)
{
    (void)state;
    for (int i = 0; i < 4; i++) {
        bool forward = i & 1, in_c = i & 2;
        tg_builder *b = tg_builder_create();
        tg_value x = tg_input(b, "x", TG_F64, "n"), one = tg_scalar(b, TG_F64, 1);
        tg_value y = cubed_with(b, tg_scale(b, x, 2), forward ? "jvp" : "vjp", in_c);
        tg_value first = forward == in_c ? tg_jvp(b, y, x, one) : tg_grad(b, y, x);
        tg_output(b, "first", first);
        tg_output(b, "second", in_c ? tg_scale(b, x, 48) : tg_grad(b, first, x));
        tg_model *m = reloaded(finished(b), "m.json");
        tg_function *f = tg_function_create(m, &with_functions, NULL);
        double at[] = {1, -2}, slopes[2], bends[2];
        CALL(f, TG_VECTOR(at), TG_VECTOR(slopes), TG_VECTOR(bends));
        EXPECT(slopes, 24, 96);
        EXPECT(bends, 48, -96);
        tg_function_destroy(f);
        tg_model_destroy(m);
    }
    tg_builder *b = tg_builder_create();
    tg_value x = tg_input(b, "x", TG_F64, "2");
    tg_output(b, "g", tg_grad(b, cubed(b, x), x));
    expect_refusal(b, "'cube' has no derivative");
}

static void bad_declarations_are_refused(void **state)
{
    (void)state;
    static const char FINE[] = "read f32[n, 3], write f32[n]";
    static const struct {
        const char *function, *signature, *words;
    } cases[] = {
        {"f(void); int g", FINE, "must begin with a letter"},
        {"llvm.trap", FINE, "must begin with a letter"},
        {"_start", FINE, "must begin with a letter"},
        {"class", FINE, "may use it for a keyword"},
        {"memcpy", FINE, "may use it for a keyword"},
        {"tg_state_reset", FINE, "may use it for a keyword"},
        {"f", "read f32[n, 3]", "updates or writes 0 tensors"},
        {"f", "write f32[1]", "the node has 1 operands, but the signature 0"},
        {"f", "read f32[n, 3], read f32[], write f32[]", "more operands than the node's 1"},
        {"f", "write f32[], read f32[n, 3]", "only written last"},
        {"f", "read f64[n, 3], write f32[n]", "is f32[2, 3], but the signature says f64[2, 3]"},
        {"f", "read f32[n, n], write f32[n]", "the signature says f32[2, 2]"},
        {"f", "read f32[n], write f32[n]", "the signature says f32[2]"},
        {"f", "read f32[2*k, 3], write f32[]", "'k' in the signature has no value"},
        {"f", "read f32[n, 3], write f32[m]", "'m' in the signature has no value"},
        {"f", "read f32[n, 3], write f32[n - 5]", "negative extent"},
        {"f", "read f32[n, 3], write f32[99999999999999999999]", "past the limit"},
        {"f", "read f32[n, 3], write c64[n]", "needs a real dtype"},
        {"f", "take f32[n, 3]", "needs read, update or write after \"\""},
        {"f", "read f32[n 3]", "needs ',' or ']' after \"read f32[n \""},
        {"f", "read f32[n,", "needs a size or a name"},
        {"f", "read f32[n, 3] write f32[]", "needs ','"},
        {"f", "read f32[n, 3], write f32[1,1,1,1,1,1,1,1,1,1,1,1,1]", "12"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        tg_builder *b = tg_builder_create();
        tg_value x = tg_input(b, "x", TG_F32, "2, 3");
        tg_output(b, "y", tg_custom(b, cases[i].function, cases[i].signature, 1, &x));
        expect_refusal(b, cases[i].words);
    }
}

/* Not even one that the process happens to have. */
static void the_jit_calls_only_what_it_is_given(void **state)
{
    (void)state;
    tg_builder *b = tg_builder_create();
    tg_output(b, "y", tg_custom(b, "rand", "write f64[]", 0, NULL));
    tg_model *m = finished(b);
    tg_function *f = tg_function_create(m, &with_functions, NULL);
    double y = 0;
    expect_failure(f, TG_CALL(f, TG_SCALAR(y)), TG_ERROR_ARGUMENT, "there is no function 'rand'");
    char *error = NULL;
    assert_int_equal(tg_compile(m, &with_functions, "m.o", &error), TG_ERROR_ARGUMENT);
    expect_words(error, "options.functions");
    free(error);
    tg_function_destroy(f);
    tg_model_destroy(m);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(tensors_are_dense_and_inputs_unwritten),
        SCRATCH_TEST(the_interpreter_calls_what_it_is_given),
        SCRATCH_TEST(arguments_and_state_are_passed_where_they_lie),
        SCRATCH_TEST(constants_are_operands_in_a_loop),
        SCRATCH_TEST(derivatives_follow_the_rule),
        SCRATCH_TEST(bad_declarations_are_refused),
        SCRATCH_TEST(the_jit_calls_only_what_it_is_given),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
