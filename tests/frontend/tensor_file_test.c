/* Tensor files: every dtype survives every format, and damage is told apart. */
#include "frontend/json.h"
#include "frontend/tensor_file.h"
#include "tests/frontend/scratch.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Random bits, so every exponent is met; but JSON has one NaN, and a bool two values. */
static ir_tensor random_tensor(ir_context *cx, ir_dtype dtype)
{
    unsigned short state[3] = {1, 2, dtype};
    ir_tensor t = {dtype, 2, {3, 67}, NULL};
    assert_true(ir_tensor_allocate(cx, NULL, &t));
    for (int64_t i = 0; i < ir_tensor_count(&t); i++) {
        ir_bits bits = (ir_bits)jrand48(state) << 32;
        bits ^= (uint32_t)jrand48(state);
        ir_tensor_set(&t, i, dtype == IR_BOOL ? bits & 1 : bits);
        if (isnan(ir_bits_to_double(dtype, ir_tensor_get(&t, i))))
            ir_tensor_set(&t, i, ir_bits_from_double(dtype, NAN));
    }
    return t;
}

static tensor_list every_dtype(ir_context *cx)
{
    tensor_list tensors = {0};
    for (ir_dtype d = 0; d < IR_DTYPE_COUNT; d++)
        PUSH(&cx->arena, tensors, (model_constant){ir_dtypes[d].name, random_tensor(cx, d), {0}});
    return tensors;
}

static void expect_same(const ir_tensor *a, const ir_tensor *b)
{
    assert_true(a->dtype == b->dtype && a->rank == b->rank);
    assert_memory_equal(a->shape, b->shape, (size_t)a->rank * sizeof *a->shape);
    assert_memory_equal(a->data, b->data, ir_tensor_bytes(a));
}

static void safetensors_round_trip(void **state)
{
    file_set *files = *state;
    tensor_list written = every_dtype(files->cx);
    tensor_list read = {0};
    assert_true(tensor_file_write(files, "t.SafeTensors", &written) && file_commit(files));
    assert_true(safetensors_read(files, "t.SafeTensors", &read));
    assert_int_equal(read.count, written.count);
    for (int i = 0; i < read.count; i++) {
        const ir_tensor *t = &read.at[i].tensor;
        expect_same(t, &written.at[t->dtype].tensor);
        assert_int_equal((uintptr_t)t->data % (uintptr_t)ir_dtypes[t->dtype].size, 0);
    }
}

static void npy_round_trip(void **state)
{
    file_set *files = *state;
    tensor_list written = every_dtype(files->cx);
    assert_true(tensor_file_write(files, "out", &written) && file_commit(files));
    for (ir_dtype d = 0; d < IR_DTYPE_COUNT; d++) {
        ir_tensor t;
        const char *path = arena_printf(&files->cx->arena, "out/%s.npy", ir_dtypes[d].name);
        assert_true(npy_read(files, path, &t));
        assert_int_equal(t.dtype, d == IR_BF16 ? IR_F32 : d);
        assert_true(tensor_convert(files->cx, NULL, "t", &t, d));
        expect_same(&t, &written.at[d].tensor);
    }
}

static void json_round_trip(void **state)
{
    file_set *files = *state;
    tensor_list written = every_dtype(files->cx);
    json_document doc;
    assert_true(tensor_file_write(files, "t.json", &written) && file_commit(files));
    assert_true(json_load(&doc, files, "t.json"));
    const cJSON *item = json_get(doc.root, "outputs")->child;
    for (ir_dtype d = 0; d < IR_DTYPE_COUNT; d++, item = item->next) {
        ir_tensor t = {.dtype = d};
        assert_true(json_tensor(&doc, item, "t", &t));
        expect_same(&t, &written.at[d].tensor);
    }
}

static bool read_any(file_set *files, const char *path)
{
    return path_is(path, ".npy") ? npy_read(files, path, &(ir_tensor){0})
                                 : safetensors_read(files, path, &(tensor_list){0});
}

static void every_cut_is_told_so(void **state)
{
    static const char *const paths[] = {"t.safetensors", "t.npy"};
    file_set *files = *state;
    tensor_list one = {&(model_constant){"t", random_tensor(files->cx, IR_U8), {0}}, 1};
    for (int i = 0; i < COUNT_OF(paths); i++) {
        span whole;
        assert_true(tensor_file_write(files, paths[i], &one) && file_commit(files));
        assert_true(file_map(files, paths[i], &whole));
        for (size_t size = 1; size < whole.size; size++) {
            scratch_write(paths[i], (span){whole.data, size});
            assert_false(read_any(files, paths[i]));
            expect_error(files, "cut off");
        }
    }
}

/* The header, with its size in one byte, and then 8 bytes of data. */
static void write_with_header(const char *path, const char *header)
{
    uint8_t bytes[256] = {(uint8_t)strlen(header)};
    size_t start = sizeof(uint64_t);
    if (path_is(path, ".npy")) {
        start = (size_t)sprintf((char *)bytes, "\x93NUMPY\1%c%c%c", 0, (int)strlen(header), 0);
    }
    sprintf((char *)bytes + start, "%s", header);
    scratch_write(path, (span){bytes, start + strlen(header) + 8});
}

#define ENTRY(dtype, shape, offsets)                                                               \
    "t.safetensors",                                                                               \
        "{\"t\": {\"dtype\": \"" dtype "\", \"shape\": " shape ", \"data_offsets\": " offsets "}}"
#define DICT(descr, shape)                                                                         \
    "t.npy", "{'descr': " descr ", 'fortran_order': False, 'shape': " shape "}"

static void bad_headers(void **state)
{
    static const struct {
        const char *path, *header, *words;
    } cases[] = {
        {ENTRY("F8_E4M3", "[8]", "[0, 8]"), "tensor 't' has the dtype F8_E4M3"},
        {ENTRY("F32", "[1]", "[0, 8]"), "has 8 bytes, but f32[1] takes 4"},
        {ENTRY("F32", "[1]", "[8, 4]"), "has -4 bytes"},
        {ENTRY("F32", "[1]", "[-4, 0]"), "0 or more"},
        {ENTRY("F32", "[1]", "[0]"), "two numbers"},
        {ENTRY("F32", "[-1]", "[0, 4]"), "0 or more"},
        {"t.safetensors", "plain text", "not a safetensors file"},
        {DICT("'<U8'", "(1,)"), "the dtype '<U8' is not supported"},
        {DICT("'|O'", "(1,)"), "the dtype '|O' is not supported"},
        {DICT("[('a', '<f8')]", "(1,)"), "is not supported"},
        {DICT("'<f8'", "(-1,)"), "shape is damaged"},
        {DICT("'<f8'", "(1,1,1,1,1,1,1,1,1,1,1,1,1)"), "more than 12 axes"},
        {DICT("'<f4'", "(1,)"), "more than one array"},
        {"t.npy", "{}", "header is damaged"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        write_with_header(cases[i].path, cases[i].header);
        assert_false(read_any(*state, cases[i].path));
        expect_error(*state, cases[i].words);
    }
}

static void conversions_keep_values(void **state)
{
    (void)state;
    static const struct {
        double value;
        ir_dtype from, to;
        bool fits;
    } cases[] = {
        {0.1, IR_F64, IR_F32, true},      {1e300, IR_F64, IR_F32, false},
        {INFINITY, IR_F64, IR_F16, true}, {7, IR_I64, IR_F32, true},
        {7, IR_F64, IR_I32, true},        {7.5, IR_F64, IR_I32, false},
        {NAN, IR_F32, IR_I32, false},     {0x1p63, IR_F64, IR_I64, false},
        {-1, IR_I32, IR_I64, true},       {-1, IR_I64, IR_U64, false},
        {0x1p63, IR_U64, IR_I64, false},  {0x1p32, IR_I64, IR_I32, false},
        {1, IR_I64, IR_BOOL, true},       {2, IR_I64, IR_BOOL, false},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        ir_bits bits = ir_bits_from_double(cases[i].from, cases[i].value);
        assert_int_equal(element_convert(cases[i].from, bits, cases[i].to, &bits), cases[i].fits);
        if (cases[i].fits)
            assert_int_equal(bits, ir_bits_from_double(cases[i].to, cases[i].value));
    }
}

static void a_failed_commit_restores_earlier_files(void **state)
{
    file_set *files = *state;
    scratch_write_json(files, "old", "earlier");
    fputs("later", file_create(files, "old"));
    fputs("later", file_create(files, "new"));
    fputs("later", file_create(files, "blocked"));
    assert_true(file_create_folder(files, "blocked"));
    assert_false(file_commit(files));
    expect_error(files, "blocked: cannot write");
    span bytes;
    assert_true(file_map(files, "old", &bytes) && span_starts_with(bytes, "earlier"));
    assert_false(file_map(files, "new", &bytes));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(safetensors_round_trip),
        SCRATCH_TEST(npy_round_trip),
        SCRATCH_TEST(json_round_trip),
        SCRATCH_TEST(every_cut_is_told_so),
        SCRATCH_TEST(bad_headers),
        SCRATCH_TEST(conversions_keep_values),
        SCRATCH_TEST(a_failed_commit_restores_earlier_files),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
