/* <tgcc/compile.h>, on one graph that is built three ways. */
#include <tgcc/compile.h>

#include "tests/frontend/onnx_bytes.h"
#include "tests/frontend/scratch.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

static const float w[2][3] = {{0.5F, -1, 2}, {1.5F, 0.25F, -3}};
static const float x[2][2] = {{1, 2}, {-0.5F, 0.125F}};

static tg_model *load(const char *path)
{
    tg_model *loaded = NULL;
    char *error = NULL;
    if (tg_model_load(path, &loaded, &error) != TG_OK)
        fail_msg("%s", error);
    assert_null(error);
    return loaded;
}

static tg_model *from_builder(void)
{
    tg_builder *b = tg_builder_create();
    tg_value input = tg_input(b, "x", TG_F32, "batch, 2");
    tg_output(b, "y",
              tg_softmax(b, tg_matmul(b, input, tg_constant(b, "w", TG_F32, "2, 3", w)), 1));
    tg_model *built = NULL;
    assert_int_equal(tg_builder_finish(b, &built), TG_OK);
    tg_builder_destroy(b);
    return built;
}

static tg_model *from_json(file_set *files)
{
    scratch_write_json(
        files, "m.json",
        "{'format_version': 1,"
        " 'inputs': [{'name': 'x', 'dtype': 'f32', 'shape': ['batch', 2]}],"
        " 'constants': [{'name': 'w', 'dtype': 'f32', 'shape': [2, 3],"
        "                'values': [0.5, -1, 2, 1.5, 0.25, -3]}],"
        " 'nodes': [{'name': 'y', 'op': 'Softmax', 'inputs': ['h'], 'attrs': {'axis': 1}},"
        "           {'name': 'h', 'op': 'MatMul', 'inputs': ['x', 'w']}],"
        " 'outputs': ['y']}");
    return load("m.json");
}

static tg_model *from_onnx(file_set *files)
{
    scratch_write("m.onnx", onnx_classifier(&files->cx->arena, (const float *)w));
    return load("m.onnx");
}

static tg_model *saved_and_loaded(tg_model *m)
{
    assert_int_equal(tg_model_save(m, "saved.json", NULL), TG_OK);
    tg_model_destroy(m);
    return load("saved.json");
}

/* Destroys the model first, since the code must not need it. */
static void run_and_check(tg_model *m, const tg_compile_options *options, float y[2][3])
{
    tg_jit *jit = NULL;
    assert_int_equal(tg_jit_create(m, options, &jit, NULL), TG_OK);
    tg_model_destroy(m);
    const tg_model_info *info = tg_jit_info(jit);
    assert_string_equal(info->outputs[0].name, "y");
    tg_context *context = NULL;
    assert_int_equal(tg_context_create(info, 1, &context), TG_OK);
    void *tensors[] = {(void *)x, y};
    assert_int_equal(info->run(context, (int64_t[]){2}, tensors + 1 - info->n_inputs), TG_OK);
    tg_context_destroy(context);
    tg_jit_destroy(jit);

    for (int i = 0; i < 2; i++) {
        double e[3];
        for (int j = 0; j < 3; j++)
            e[j] = exp((double)x[i][0] * w[0][j] + (double)x[i][1] * w[1][j]);
        for (int j = 0; j < 3; j++)
            assert_true(fabs(y[i][j] - e[j] / (e[0] + e[1] + e[2])) < 1e-6);
    }
}

static void three_ways_give_the_same_bits(void **state)
{
    tg_model *models[] = {from_builder(), from_json(*state), from_onnx(*state),
                          saved_and_loaded(from_builder())};
    float y[COUNT_OF(models)][2][3];
    for (int i = 0; i < COUNT_OF(models); i++) {
        run_and_check(models[i], NULL, y[i]);
        assert_memory_equal(y[i], y[0], sizeof y[0]);
    }
}

static void options_bind_dimensions_and_inputs(void **state)
{
    (void)state;
    float y[2][2][3];
    tg_dim_range batch = {"batch", 2, 2};
    run_and_check(from_builder(), &(tg_compile_options){.n_dims = 1, .dims = &batch}, y[0]);
    tg_binding input = {"x", TG_F32, 2, (int64_t[]){2, 2}, x};
    run_and_check(from_builder(), &(tg_compile_options){.n_constants = 1, .constants = &input},
                  y[1]);
}

static void a_model_never_replaces_its_own_file(void **state)
{
    tg_model *m = from_json(*state);
    char *error = NULL;
    assert_int_equal(tg_model_save(m, "./m.json", &error), TG_ERROR_ARGUMENT);
    expect_words(error, "it is also an input");
    free(error);
    assert_int_equal(tg_compile(m, NULL, "m.json", NULL), TG_ERROR_ARGUMENT);
    assert_int_equal(tg_model_save(m, "other.json", NULL), TG_OK);
    tg_model_destroy(m);
}

static void compiles_to_files(void **state)
{
    (void)state;
    tg_model *m = from_builder();
    assert_int_equal(tg_model_check(m, NULL, NULL), TG_OK);
    assert_int_equal(tg_compile(m, NULL, "net.o", NULL), TG_OK);
    assert_true(access("net.o", R_OK) == 0 && access("net.h", R_OK) == 0);
    tg_model_destroy(m);
}

static void expect_refusal(tg_status status, char **error, const char *words)
{
    assert_int_equal(status, TG_ERROR_ARGUMENT);
    expect_words(*error, words);
    free(*error);
}

static void refuses_bad_options(void **state)
{
    (void)state;
    const int64_t shape[] = {2, 3};
    const struct {
        tg_compile_options options;
        const char *words;
    } cases[] = {
        {{.name = "a b"}, "the name 'a b'"},
        {{.cpus = "z80"}, "unknown CPU"},
        {{.n_dims = -1}, "negative"},
        {{.n_dims = 1}, "options.dims is NULL"},
        {{.n_dims = 1, .dims = &(tg_dim_range){"seq", 1, 1}}, "'seq'"},
        {{.n_dims = 1, .dims = &(tg_dim_range){"batch", 2, 1}}, "lower bound first"},
        {{.n_constants = 1, .constants = &(tg_binding){"x", TG_F32, 2, NULL, w}}, "a shape"},
        {{.n_constants = 1, .constants = &(tg_binding){"x", TG_F32, 2, shape, NULL}}, "no data"},
        {{.n_constants = 1, .constants = &(tg_binding){"x", TG_F32, 2, shape, w}}, "f32[2, 3]"},
    };
    tg_model *m = from_builder();
    char *error = NULL;
    for (int i = 0; i < COUNT_OF(cases); i++) {
        expect_refusal(tg_model_check(m, &cases[i].options, &error), &error, cases[i].words);
        expect_refusal(tg_compile(m, &cases[i].options, "net.o", &error), &error, cases[i].words);
    }
    assert_int_not_equal(access("net.o", F_OK), 0);
    expect_refusal(tg_compile(m, NULL, "net.exe", &error), &error, "must end in");
    expect_refusal(tg_model_save(m, NULL, &error), &error, "the path is NULL");
    tg_model_destroy(m);

    tg_jit *jit = NULL;
    expect_refusal(tg_model_load("absent.onnx", &m, &error), &error, "absent.onnx: cannot read");
    expect_refusal(tg_jit_create(m, NULL, &jit, &error), &error, "the model is NULL");
    assert_null(jit);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(three_ways_give_the_same_bits),
        SCRATCH_TEST(options_bind_dimensions_and_inputs),
        SCRATCH_TEST(a_model_never_replaces_its_own_file),
        SCRATCH_TEST(compiles_to_files),
        SCRATCH_TEST(refuses_bad_options),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
