/* The builder's constants from safetensors files. */
#include <tgcc/compile.h>

#include "frontend/tensor_file.h"
#include "tests/frontend/scratch.h"

#include <unistd.h>

static float pair[] = {1, 2};

static void write_weights(file_set *files, const char *path, const char *name)
{
    tensor_list tensors = {0};
    PUSH(&files->cx->arena, tensors,
         (model_constant){.name = name, .tensor = {IR_F32, 1, {2}, pair}});
    assert_true(safetensors_write(files, path, &tensors) && file_commit(files));
}

static void only_the_weights_in_use_join_the_model_and_each_once(void **state)
{
    write_weights(*state, "a.safetensors", "unused");
    write_weights(*state, "b.safetensors", "w");
    tg_builder *b = tg_builder_create();
    tg_open_weights(b, "a.safetensors");
    tg_open_weights(b, "b.safetensors");
    tg_output(b, "y", tg_add(b, tg_weight(b, "w"), tg_weight(b, "w")));
    tg_model *m;
    assert_int_equal(tg_builder_finish(b, &m), TG_OK);
    tg_builder_destroy(b);

    const model_graph *g = &m->model.graph;
    assert_int_equal(g->constants.count, 1);
    assert_string_equal(g->constants.at[0].name, "w");
    assert_memory_equal(g->constants.at[0].tensor.data, pair, sizeof pair);
    assert_int_equal(symlink("a.safetensors", "link.json"), 0);
    assert_int_equal(tg_model_save(m, "link.json", NULL), TG_ERROR_ARGUMENT);
    tg_model_destroy(m);
}

static void faults_are_named(void **state)
{
    static const struct {
        const char *second_file, *name, *words;
    } cases[] = {
        {"b.safetensors", "x", "no weights file has a tensor 'x'"},
        {"b.safetensors", NULL, "name is NULL"},
        {"a.safetensors", "a", "tensor 'a' is in an earlier file too"},
        {"missing.safetensors", "a", "missing.safetensors: cannot read"},
        {NULL, "a", "path of a weights file is NULL"},
    };
    write_weights(*state, "a.safetensors", "a");
    write_weights(*state, "b.safetensors", "b");
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        tg_builder *b = tg_builder_create();
        tg_open_weights(b, "a.safetensors");
        tg_open_weights(b, cases[i].second_file);
        tg_weight(b, cases[i].name);
        expect_words(tg_builder_error(b), cases[i].words);
        tg_builder_destroy(b);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(only_the_weights_in_use_join_the_model_and_each_once),
        SCRATCH_TEST(faults_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
