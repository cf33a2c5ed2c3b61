/* tg_call: one model inside another. */
#include "frontend/model.h"
#include "tests/frontend/functions.h"

#include <sys/stat.h>

enum { WIDTH = 32 };

/* y = x w, for w = factor * identity. */
static tg_model *layer(double factor)
{
    static double w[WIDTH][WIDTH];
    for (int i = 0; i < WIDTH; i++)
        w[i][i] = factor;
    tg_builder *b = tg_builder_create();
    tg_value x = tg_input(b, "x", TG_F64, "batch, 32");
    tg_output(b, "y", tg_matmul(b, x, tg_constant(b, "w", TG_F64, "32, 32", w)));
    return finished(b);
}

/* Calls m so many times in a row, and destroys it before the new model is finished. */
static tg_model *repeated(tg_model *m, int times, const char *shape)
{
    tg_builder *b = tg_builder_create();
    tg_value x = tg_input(b, "x", TG_F64, shape);
    for (int i = 0; i < times; i++)
        x = tg_call(b, m, 1, &x);
    tg_model_destroy(m);
    tg_output(b, "y", tg_relu(b, tg_shift(b, x, 1)));
    return finished(b);
}

static void names_collide_and_shapes_differ(void **state)
{
    (void)state;
    tg_model *twice = layer(2), *nested = repeated(layer(3), 2, "batch, 32");
    tg_builder *b = tg_builder_create();
    tg_value x = tg_input(b, "w", TG_F64, "rows, 32"), y = tg_input(b, "x", TG_F64, "batch, 32");
    tg_output(b, "y", tg_call(b, nested, VALUES(tg_call(b, twice, 1, &x))));
    tg_output(b, "z", tg_call_output(b, tg_call(b, twice, 1, &y), "y"));
    tg_model_destroy(twice);
    tg_model_destroy(nested);
    tg_model *m = reloaded(finished(b), "m.json");
    tg_dim_range open[] = {{"rows", 1, 4}, {"batch", 1, 4}};
    tg_function *f = tg_function_create(m, &(tg_compile_options){.n_dims = 2, .dims = open}, NULL);
    double one[1][WIDTH] = {{1, -1}}, two[2][WIDTH] = {{0}, {5, 6}}, first[1][WIDTH],
           second[2][WIDTH];
    CALL(f, TG_MATRIX(one), TG_MATRIX(two), TG_MATRIX(first), TG_MATRIX(second));
    EXPECT(first[0], 19, 0, 1);
    EXPECT(second[1], 10, 12, 0);
    tg_function_destroy(f);
    tg_model_destroy(m);
}

static int64_t weight_bytes(const plan *p)
{
    int64_t end = 0;
    for (int i = 0; i < p->buffers.count; i++)
        if (p->buffers.at[i]->place == PLAN_WEIGHTS)
            end = MAX(end, p->buffers.at[i]->offset->constant + p->buffers.at[i]->bytes->constant);
    return end;
}

static void weights_are_held_once_and_work_fuses_across(void **state)
{
    ir_context *cx = ((file_set *)*state)->cx;
    const int64_t size = sizeof(double[WIDTH][WIDTH]);
    tg_model *once = repeated(layer(2), 1, "4, 32");
    const plan *p = plan_of(cx, once);
    assert_int_equal(p->kernel_steps.count, 1);
    assert_true(dim_is(p->workspace_bytes, 0) && dim_is(p->scratch_bytes, 0));

    tg_model *many = reloaded(repeated(layer(2), 20, "4, 32"), "m.json");
    assert_int_equal(weight_bytes(plan_of(cx, many)), size);
    struct stat saved;
    assert_int_equal(stat("m.safetensors", &saved), 0);
    assert_in_range(saved.st_size, size, 2 * size - 1);

    tg_builder *b = tg_builder_create();
    tg_value x = tg_input(b, "x", TG_F64, "4, 32");
    tg_output(b, "y", tg_call(b, once, VALUES(tg_call(b, many, 1, &x))));
    tg_model *both = finished(b);
    assert_int_equal(weight_bytes(plan_of(cx, both)), size);
    tg_model_destroy(both);
    tg_model_destroy(many);
    tg_model_destroy(once);
}

static tg_model *from_json(file_set *files, const char *text)
{
    tg_model *m = NULL;
    scratch_write_json(files, "callee.json", text);
    assert_int_equal(tg_model_load("callee.json", &m, NULL), TG_OK);
    return m;
}

/* Until opset 13, Softmax took all axes from the second on. Each model has its own Relu too. */
static void opsets_and_functions_stay_apart(void **state)
{
    static const char format[] =
        "{'format_version': 1, 'opset': %d, 'outputs': ['y'],"
        " 'inputs': [{'name': 'x', 'dtype': 'f64', 'shape': [1, 2, 2]}, "
        "            {'name': 'k', 'dtype': 'f64', 'shape': []}],"
        " 'constants': [{'name': 'k', 'dtype': 'f64', 'shape': [], 'values': [8]}],"
        " 'nodes': [{'name': 'y', 'op': 'Relu', 'inputs': ['x', 'k']}],"
        " 'functions': [{'name': 'Relu', 'inputs': ['a', 'k'], 'outputs': ['c'], 'nodes': ["
        "    {'name': 'b', 'op': 'Softmax', 'inputs': ['a']},"
        "    {'name': 'c', 'op': '%s', 'inputs': ['b', 'k']}]}]}";
    file_set *files = *state;
    tg_model *old = from_json(files, arena_printf(&files->cx->arena, format, 11, "Mul"));
    tg_model *new = from_json(files, arena_printf(&files->cx->arena, format, 23, "Add"));
    tg_builder *b = tg_builder_create();
    tg_value x = tg_relu(b, tg_input(b, "x", TG_F64, "1, 2, 2"));
    tg_output(b, "old", tg_call(b, old, 1, &x));
    tg_output(b, "new", tg_call(b, new, 1, &x));
    tg_model_destroy(old);
    tg_model_destroy(new);
    tg_model *m = reloaded(finished(b), "m.json");
    tg_function *f = tg_function_create(m, NULL, NULL);
    double in[] = {-1, -2, -3, -4}, y[4], z[4];
    CALL(f, TG_ARRAY(in, 1, 2, 2), TG_ARRAY(y, 1, 2, 2), TG_ARRAY(z, 1, 2, 2));
    EXPECT(y, 2, 2, 2, 2);
    EXPECT(z, 8.5, 8.5, 8.5, 8.5);
    tg_function_destroy(f);
    tg_model_destroy(m);
}

/* A running sum that starts at 100. */
static tg_model *accumulator(const char *shape)
{
    tg_builder *b = tg_builder_create();
    tg_value sum = tg_variable(b, "sum", TG_F64, shape, *shape ? NULL : &(double){100});
    tg_value next = tg_add(b, sum, tg_input(b, "x", TG_F64, ""));
    tg_assign(b, sum, next);
    tg_output(b, "y", next);
    return finished(b);
}

static void each_call_has_its_own_state(void **state)
{
    (void)state;
    tg_model *inner = accumulator("");
    tg_builder *b = tg_builder_create();
    tg_output(b, "y", tg_call(b, inner, VALUES(tg_input(b, "x", TG_F64, ""))));
    tg_output(b, "z", tg_call(b, inner, VALUES(tg_number(b, 1))));
    tg_model *m = reloaded(finished(b), "m.json");
    tg_function *f = tg_function_create(m, NULL, NULL);
    double x = 5, y[3];
    for (int i = 0; i < 2; i++)
        CALL(f, TG_SCALAR(x), TG_SCALAR(y[0]), TG_SCALAR(y[1]));
    expect_ok(f, tg_function_read(f, "sum", TG_SCALAR(y[2])));
    EXPECT(y, 110, 102, 110);
    tg_function_destroy(f);
    tg_model_destroy(m);

    b = tg_builder_create();
    tg_body_begin(b);
    tg_call(b, inner, VALUES(tg_number(b, 1)));
    expect_refusal(b, "state 'sum' is called inside a body");
    tg_model_destroy(inner);

    inner = accumulator("n");
    b = tg_builder_create();
    tg_call(b, inner, VALUES(tg_number(b, 1)));
    expect_refusal(b, "state 'sum' of a called model has no fixed shape");
    tg_model_destroy(inner);
}

/* (a, b) -> the partial derivative of sum(a * a * b) by a. */
static tg_model *partial(void)
{
    tg_builder *b = tg_builder_create();
    tg_value x = tg_input(b, "a", TG_F64, "n"), y = tg_input(b, "b", TG_F64, "n");
    tg_output(b, "slope", tg_grad(b, tg_dot(b, tg_square(b, x), y), x));
    return finished(b);
}

static void derivatives_inside_and_across(void **state)
{
    (void)state;
    tg_model *inner = partial();
    tg_builder *b = tg_builder_create();
    tg_value x = tg_input(b, "x", TG_F64, "2"), slope = tg_call(b, inner, VALUES(x, x));
    tg_output(b, "inside", slope);
    tg_output(b, "across", tg_grad(b, slope, x));
    tg_function *f = tg_function_build(b, NULL, NULL);
    double at[] = {3, -1}, inside[2], across[2];
    CALL(f, TG_VECTOR(at), TG_VECTOR(inside), TG_VECTOR(across));
    EXPECT(inside, 18, 2);
    EXPECT(across, 12, -4);
    tg_function_destroy(f);
    tg_model_destroy(inner);
}

static void arguments_are_held_to_the_inputs(void **state)
{
    (void)state;
    static const struct {
        tg_dtype dtype;
        const char *shape;
        int count, result;
        const char *words;
    } cases[] = {
        {TG_F32, "3", 2, 0, "input 'b' takes f64, but is given f32[3]"},
        {TG_F64, "", 2, 0, "input 'b' has rank 1, but is given f64[]"},
        {TG_F64, "1", 2, 0, "input 'b' takes shape [3], but is given f64[1]"},
        {TG_F64, "3", 1, 0, "takes 2 arguments, but is given 1"},
        {TG_F64, "3", 2, 1, "has no result 1"},
    };
    tg_model *inner = partial();
    for (int i = 0; i < COUNT_OF(cases); i++) {
        tg_builder *b = tg_builder_create();
        tg_value arguments[] = {tg_input(b, "x", TG_F64, "3"),
                                tg_input(b, "y", cases[i].dtype, cases[i].shape)};
        tg_output(b, "z",
                  tg_result(b, tg_call(b, inner, cases[i].count, arguments), cases[i].result));
        expect_refusal(b, cases[i].words);
    }
    tg_model_destroy(inner);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(names_collide_and_shapes_differ),
        SCRATCH_TEST(weights_are_held_once_and_work_fuses_across),
        SCRATCH_TEST(opsets_and_functions_stay_apart),
        SCRATCH_TEST(each_call_has_its_own_state),
        SCRATCH_TEST(derivatives_inside_and_across),
        SCRATCH_TEST(arguments_are_held_to_the_inputs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
