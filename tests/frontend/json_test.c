/* JSON models: what is read, and where and how the rest is refused. */
#include "frontend/json.h"
#include "frontend/model_file.h"
#include "tests/frontend/scratch.h"

#include <math.h>
#include <string.h>

#define START "{'format_version': 1, 'outputs': [],\n"
#define NODE(text) START "'nodes': [{'name': 'y', 'op': 'Op',\n" text "}]}"
#define INPUT(text) START "'nodes': [], 'inputs': [\n{'name': 'x', " text "}]}"
#define CONSTANT(dtype, shape, values)                                                             \
    START "'nodes': [], 'constants': [{'name': 'c', 'dtype': '" dtype "', 'shape': " shape         \
          ",\n'values': " values "}]}"

static bool read_text(file_set *files, const char *text, model *m)
{
    *m = (model){0};
    scratch_write_json(files, "m.json", text);
    return json_read_model(files, "m.json", m);
}

static void refuses_with_the_line(void **state)
{
    static const struct {
        const char *text, *words;
    } cases[] = {
        {"", "m.json: the file is empty"},
        {" \n", "holds no JSON value"},
        {"json\n{}", ":1: invalid JSON at 'json'; it must start with '{'"},
        {"[]", "a model must be an object, not a list"},
        {"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"},
        {"{'format_version': 2, 'new': 0}", "format_version is 2"},
        {"{'nodes': [], 'outputs': []}", "lacks the key 'format_version'"},
        {START "'nodes': [],\n}", ":3: invalid JSON at '}'; remove the comma"},
        {NODE("'inputs': ['a',]"), ":3: invalid JSON at ']'; remove the comma"},
        {START "// none\n'nodes': []}", ":2: invalid JSON at '//'; JSON has no comments"},
        {START "`nodes`: []}", ":2: invalid JSON at ''nodes''; keys and strings take"},
        {START "nodes: []}", ":2: invalid JSON at 'nodes'; keys and strings take"},
        {NODE("'inputs': ['a' 'b']"), ":3: invalid JSON at '\"b\"'; check the commas"},
        {NODE("'inputs': [] 'attrs': {}"), "put a comma before it"},
        {NODE("'attrs': {'a': True}"), "write true, false or null"},
        {NODE("'attrs': {'a': .5}"), "as in 0.5"},
        {NODE("'attrs': {'a': NaN}"), "write \"nan\""},
        {START "'nodes': []}\n}", ":3: invalid JSON: '}' follows the end"},
        {START "'node': []}", ":2: unknown key 'node' in a model; did you mean 'nodes'?"},
        {START "'Nodes': []}", "did you mean 'nodes'?"},
        {START "'nodes': [],\r\n'nodes': []}", ":3: the key 'nodes' is repeated"},
        {START "'nodes': {}}", ":2: 'nodes' must be a list, not an object"},
        {START "'nodes': [{'op': 'Op'}]}", "lacks the key 'name'"},
        {START "'nodes': [], 'weights': '../w.safetensors'}", ":2: the weights path"},
        {NODE("'attributes': {}"), ":3: unknown key 'attributes'"},
        {NODE("'inputs': [1]"), ":3: a number cannot be listed here; name it in 'constants'"},
        {NODE("'inputs': [null]"), ":3: a tensor's name must be a string, not null"},
        {NODE("'inputs': ['a\\u0000b']"), ":3: a string holds the character U+0000"},
        {NODE("'attrs': {'a': 1, 'a': 2}"), ":3: the key 'a' is repeated"},
        {NODE("'attrs': {'a': [1, 'b']}"), ":3: attribute 'a' mixes strings"},
        {NODE("'attrs': {'a': [[1]]}"), "a flat list"},
        {NODE("'attrs': {'a': null}"), "attribute 'a' must be"},
        {INPUT("'dtype': 'f32'"), ":3: an input lacks the key 'shape'"},
        {INPUT("'dtype': 'float', 'shape': []"), ":3: the dtype 'float' is not supported"},
        {INPUT("'dtype': 'float32', 'shape': []"), "not supported; did you mean 'f32'?"},
        {INPUT("'dtype': 'uint8', 'shape': []"), "not supported; did you mean 'u8'?"},
        {INPUT("'dtype': 'bfloat16', 'shape': []"), "not supported; did you mean 'bf16'?"},
        {INPUT("'dtype': 'f32', 'shape': [-1]"), "give a name"},
        {INPUT("'dtype': 'f32', 'shape': [1.5]"), "not 1.5"},
        {INPUT("'dtype': 'f32', 'shape': [1,1,1,1,1,1,1,1,1,1,1,1,1]"), "limited to 12 axes"},
        {CONSTANT("f32", "[3]", "[1, 2]"), ":3: 'c' has 2 values, but f32[3] takes 3"},
        {CONSTANT("f32", "[1, 1]", "[[1]]"), "one flat list"},
        {CONSTANT("f32", "[4294967296, 4294967296]", "[]"), "m.json:2:"},
        {CONSTANT("f32", "[2]", "[1,\n1e39]"), ":4: value 1 of 'c' must be a number that f32"},
        {CONSTANT("f64", "[]", "[1e999]"), "not 1e999"},
        {CONSTANT("f32", "[]", "['0.5']"), "without quotes, not \"0.5\""},
        {CONSTANT("u8", "[]", "[256]"), "not 256"},
        {CONSTANT("u64", "[]", "[-1]"), "not -1"},
        {CONSTANT("i32", "[]", "[0.5]"), "not 0.5"},
        {CONSTANT("i32", "[]", "['nan']"), "not \"nan\""},
        {CONSTANT("i64", "[]", "['9223372036854775808']"), "that i64 can hold"},
        {CONSTANT("bool", "[]", "[2]"), "not 2"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        model m;
        assert_false(read_text(*state, cases[i].text, &m));
        expect_error(*state, cases[i].words);
    }
}

static void every_cut_is_told_so(void **state)
{
    file_set *files = *state;
    const char *text = NODE("'attrs': {'a': [-1.5e3, true], 'b': 'c\\n}'}");
    for (int length = 1; length < (int)strlen(text); length++) {
        model m;
        assert_false(read_text(files, arena_printf(&files->cx->arena, "%.*s", length, text), &m));
        expect_error(files, "cut off");
    }
}

static void reads_values_exactly(void **state)
{
    static const struct {
        const char *text;
        ir_bits bits;
    } cases[] = {
        {CONSTANT("i64", "[]", "[9007199254740993]"), 9007199254740993},
        {CONSTANT("i64", "[]", "['-9223372036854775808']"), (ir_bits)INT64_MIN},
        {CONSTANT("u64", "[]", "['18446744073709551615']"), UINT64_MAX},
        {CONSTANT("i8", "[]", "[-2.0]"), 0xfe},
        {CONSTANT("bool", "[]", "[true]"), 1},
        {CONSTANT("f32", "[]", "[-0]"), 0x80000000},
        {CONSTANT("f32", "[]", "[3.4028235e38]"), 0x7f7fffff},
        {CONSTANT("f16", "[]", "['-inf']"), 0xfc00},
        {"\xef\xbb\xbf" CONSTANT("bf16", "[1]", "\r\n[1]"), 0x3f80},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        model m;
        assert_true(read_text(*state, cases[i].text, &m));
        assert_int_equal(ir_tensor_get(&m.graph.constants.at[0].tensor, 0), cases[i].bits);
    }
}

static void check_attributes(const model *m)
{
    const model_attr *at = m->graph.nodes.at[0].attrs.at;
    assert_true(at[0].kind == ATTR_INTS && !at[0].is_list && at[0].ints[0] == 1);
    assert_true(at[1].kind == ATTR_INTS && at[1].count == 2 && at[1].ints[1] == INT64_MAX);
    assert_true(at[2].kind == ATTR_FLOATS && at[2].floats[0] == 2);
    assert_true(at[3].kind == ATTR_FLOATS && at[3].floats[0] == 1 && at[3].floats[1] == -INFINITY);
    assert_true(at[4].kind == ATTR_STRINGS && strcmp(at[4].strings[0], "a\"\\\n") == 0);
    assert_true(at[5].is_list && at[5].count == 0);
    assert_true(at[6].kind == ATTR_TENSOR && ir_tensor_get(at[6].tensor, 0) == 7);
    assert_true(at[7].kind == ATTR_GRAPH && at[7].graph->inputs.count == 1);
}

static void attributes_survive_writing(void **state)
{
    model m;
    assert_true(read_text(*state,
                          NODE("'attrs': {'a': 1, 'b': [0, '9223372036854775807'], 'c': 2.0,"
                               "'d': [1, '-inf'], 'e': 'a\\'\\\\\\n', 'f': [],"
                               "'g': {'dtype': 'u8', 'shape': [], 'values': [7]},"
                               "'h': {'inputs': ['i'], 'nodes': [], 'outputs': ['i']}}"),
                          &m));
    assert_int_equal(m.graph.nodes.at[0].origin.line, 2);
    check_attributes(&m);
    model again = {0};
    assert_true(json_write_model(*state, "again.json", &m) && file_commit(*state));
    assert_true(json_read_model(*state, "again.json", &again));
    check_attributes(&again);
}

static void nesting_is_limited(void **state)
{
    file_set *files = *state;
    const char *nodes = "[]";
    for (int depth = 1; depth <= MODEL_MAX_NESTING + 1; depth++) {
        nodes = arena_printf(
            &files->cx->arena,
            "[{'name': 'y', 'op': 'If', 'attrs': {'b': {'outputs': [], 'nodes': %s}}}]", nodes);
        model m;
        bool ok =
            read_text(files, arena_printf(&files->cx->arena, START "'nodes': %s}", nodes), &m);
        assert_int_equal(ok, depth <= MODEL_MAX_NESTING);
    }
    expect_error(files, "nested more than");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(refuses_with_the_line), SCRATCH_TEST(every_cut_is_told_so),
        SCRATCH_TEST(reads_values_exactly),  SCRATCH_TEST(attributes_survive_writing),
        SCRATCH_TEST(nesting_is_limited),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
