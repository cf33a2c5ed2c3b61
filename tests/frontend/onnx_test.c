/* The ONNX reader on whole, cut and damaged files. tests/cli has the files that onnx writes. */
#include "frontend/model_file.h"
#include "tests/frontend/onnx_bytes.h"
#include "tests/frontend/scratch.h"

static const float weights[6] = {1, 2, 3, 4, 5, 6};

static bool read_bytes(file_set *files, span bytes, model *m)
{
    *m = (model){0};
    scratch_write("m.onnx", bytes);
    return onnx_read_model(files, "m.onnx", m);
}

static void weights_stay_in_the_file(void **state)
{
    file_set *files = *state;
    model m;
    span file;
    assert_true(read_bytes(files, onnx_classifier(&files->cx->arena, weights), &m));
    assert_true(file_map(files, "m.onnx", &file));
    const uint8_t *data = m.graph.constants.at[0].tensor.data;
    assert_in_range((uintptr_t)data, (uintptr_t)file.data, (uintptr_t)(file.data + file.size));
    assert_memory_equal(data, weights, sizeof weights);
}

static void every_cut_is_told_so(void **state)
{
    file_set *files = *state;
    span whole = onnx_classifier(&files->cx->arena, weights);
    for (size_t size = 1; size < whole.size; size++) {
        model m;
        assert_false(read_bytes(files, (span){whole.data, size}, &m));
        expect_error(files, "cut off");
    }
}

static void damage_gives_a_model_or_an_error(void **state)
{
    static const uint8_t flips[] = {0x01, 0x02, 0x08, 0x40, 0x80, 0xff};
    file_set *files = *state;
    span whole = onnx_classifier(&files->cx->arena, weights);
    for (size_t at = 0; at < whole.size; at++) {
        for (int i = 0; i < COUNT_OF(flips); i++) {
            ir_context cx = {0};
            uint8_t *bytes = arena_copy(&cx.arena, whole.data, whole.size);
            bytes[at] ^= flips[i];
            model m;
            bool ok = read_bytes(&(file_set){.cx = &cx}, (span){bytes, whole.size}, &m) &&
                      model_lower(&cx, &m, &(model_options){0});
            assert_int_equal(ok, cx.errors.count == 0);
            assert_true(ok || !cx.errors.at[0].internal);
            arena_free(&cx.arena);
        }
    }
}

static void nesting_is_limited(void **state)
{
    file_set *files = *state;
    arena *a = &files->cx->arena;
    span graph = proto_text(a, 2, "innermost");
    for (int depth = 1; depth <= MODEL_MAX_NESTING + 1; depth++) {
        span attribute = PROTO_JOIN(a, proto_bytes(a, 6, graph), proto_number(a, 20, 5));
        graph = proto_bytes(a, 1, proto_bytes(a, 5, attribute));
        model m;
        assert_int_equal(read_bytes(files, onnx_model(a, graph), &m), depth <= MODEL_MAX_NESTING);
    }
    expect_error(files, "nested more than");
}

static void other_files_are_told_what_they_are(void **state)
{
    static const struct {
        const char *text, *words;
    } cases[] = {
        {"", "empty"},
        {"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"},
        {"\x80\x02\x8a\x0a", "PyTorch checkpoint"},
        {"<!DOCTYPE html>", "web page"},
        {"{'format_version': 1}", "this is JSON"},
        {"Entry not found", "not an ONNX model"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        scratch_write_json(*state, "m.onnx", cases[i].text);
        assert_false(onnx_read_model(*state, "m.onnx", &(model){0}));
        expect_error(*state, cases[i].words);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(weights_stay_in_the_file),           SCRATCH_TEST(every_cut_is_told_so),
        SCRATCH_TEST(damage_gives_a_model_or_an_error),   SCRATCH_TEST(nesting_is_limited),
        SCRATCH_TEST(other_files_are_told_what_they_are),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
