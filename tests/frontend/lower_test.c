/* Lowering: faults of structure, options, and the primitives that fast code depends on. */
#include "tests/frontend/model_case.h"

#include <string.h>

#include <cmocka.h>

#define X "x f32[2] 1 2"
#define SHAPED "x f32[n=4] 1 2 3 4; s i64[k=2] 2 2"

static const model_case faults[] = {
    {"nodes in any order", X, "y = Neg(t); t = Add(x, x)", "y f32[2] -2 -4"},
    {"an input as an output", X, "y = Neg(x)", "x f32[2] 1 2; y f32[2] -1 -2"},
    {"every unknown operator", X, "a = Relux(x); b = Relux(a); y = Bernoulli(b)",
     "!:2: node 'a'|'Relux' (2 nodes): did you mean 'Relu'?|'Bernoulli' (1 node): it draws random"},
    {"an unknown operator and a mismatch", X "; z f32[3] 1 2 3", "a = Nope(x); y = Add(x, z)",
     "!'Nope'|node 'y' (Add)|[2]|[3]"},
    {"a cycle", X, "y = Neg(a); a = Add(x, b); b = Neg(a)", "!cycle: 'a' needs 'b' needs 'a'"},
    {"a cycle through a body", "c bool[] 1",
     "y = If(c) {'then_branch': {<: a = Not(y) -> a>}, 'else_branch': {<: b = Not(c) -> b>}}",
     "!cycle: 'y' needs 'y'"},
    {"another framework's name", X, "y = linear(x)", "!did you mean 'Gemm'?"},
    {"an undefined name", X, "y = Add(x, q)", "!node 'y'|'q' is not defined"},
    {"an undefined output", X, "z = Neg(x)", "!'y' is not defined"},
    {"a repeated name", X, "y = Neg(x); y = Abs(x)", "!:3:|'y' is defined twice"},
    {"an unknown attribute", X, "y = Softmax(x) {'axes': 0}",
     "!unknown attribute 'axes'|are: axis"},
    {"a missing attribute", X, "y = Concat(x, x)", "!'axis' is required"},
    {"an attribute of the wrong kind", X, "y = Softmax(x) {'axis': 0.5}",
     "!'axis' must hold whole"},
    {"a mode that does not exist", X, "y = Gelu(x) {'approximate': 'fast'}", "!one of: none, tanh"},
    {"too few operands", X, "y = Add(x)", "!operand 'B' is missing"},
    {"too many operands", X, "y = Neg(x, x)", "!2 operands are too many"},
    {"too many results", X, "y, z = Neg(x)", "!2 results are too many"},
    {"an operand given twice", X, "y = Add(x, x) {'B': 1}", "!'B' is given twice"},
    {"an operand that does not fit", "x u8[1] 1", "y = Add(x) {'B': 256}", "!does not fit in u8"},
    {"a dtype that tgcc lacks", X, "y = Cast(x) {'to': 17}", "!float8e4m3fn"},
    {"an axis out of range", X, "y = Softmax(x) {'axis': 1}", "!axis 1 does not exist"},
    {"an old opset", X, "{'opset': 6} y = Neg(x)", "!opset 6"},
    {"a shape of unknown rank", SHAPED, "t = Abs(s); y = Reshape(x, t)", "!fix it with --dim"},
    {"a shape from an input", X "; s i64[1] 2", "t = Abs(s); y = Reshape(x, t)", "!--const s=FILE"},
    {"a function that calls itself", X,
     "{'functions': [{'name': 'F', <a: b = F(a) -> b>}]} y = F(x)", "!calls itself"},
};

typedef struct bench {
    ir_context cx;
    model_options values, options;
    const model *model;
} bench;

static void start(bench *t, const char *inputs, const char *nodes)
{
    memset(t, 0, sizeof *t);
    t->model = model_case_read(&t->cx, &(model_case){"", inputs, nodes, "y"}, &t->values);
}

static const ir_graph *lower(bench *t)
{
    return model_lower(&t->cx, t->model, &t->options);
}

static void finish(bench *t, const ir_graph *g, const char *want)
{
    const char *outcome = model_case_outcome(&t->cx, g, &t->values);
    if (!model_case_matches(outcome, want))
        fail_msg("got  %s\nwant %s", outcome, want);
    arena_free(&t->cx.arena);
}

static void dims_are_fixed_or_bounded(void **state)
{
    (void)state;
    bench t;
    start(&t, "x f32[n=1,m=2] 1 2", "y = Neg(x)");
    PUSH(&t.cx.arena, t.options.dims, (model_dim_range){"n", 1, 1});
    PUSH(&t.cx.arena, t.options.dims, (model_dim_range){"m", 2, 8});
    const ir_graph *g = lower(&t);
    assert_string_equal(ir_type_text(&t.cx, &g->inputs.at[0].value->type), "f32[1, m]");
    assert_true(t.cx.symbols.count == 1 && t.cx.symbols.at[0]->lo == 2 &&
                t.cx.symbols.at[0]->hi == 8);
    finish(&t, g, "y f32[1,2] -1 -2");
}

static void bad_options_are_all_reported(void **state)
{
    (void)state;
    bench t;
    start(&t, SHAPED, "y = Reshape(x, s)");
    PUSH(&t.cx.arena, t.options.dims, (model_dim_range){"batch", 1, 1});
    PUSH(&t.cx.arena, t.options.constants, (model_binding){"q", t.values.available.at[0].tensor});
    PUSH(&t.cx.arena, t.options.constants, (model_binding){"s", t.values.available.at[0].tensor});
    finish(&t, lower(&t), "!--dim names 'batch'|--const names 'q'|input 's' is i64[k]|f32[4]");
}

static void only_deciding_inputs_are_bound(void **state)
{
    (void)state;
    bench t;
    start(&t, SHAPED "; c bool[] 1",
          "y = If(c) {'then_branch': {<: a = Reshape(x, s) -> a>}, 'else_branch': {<: b = "
          "Reshape(t, s) -> b>}}; t = Neg(x)");
    const ir_graph *g = model_lower(&t.cx, t.model, &t.values);
    assert_non_null(g);
    assert_int_equal(g->inputs.count, 2);
    assert_string_equal(g->inputs.at[0].name, "x");
    assert_string_equal(g->inputs.at[1].name, "c");
    assert_int_equal(t.cx.errors.count, 0);
    finish(&t, g, "y f32[2,2] 1 2 3 4");
}

static void a_deep_chain_in_reverse_order(void **state)
{
    (void)state;
    enum { DEPTH = 30000 };
    bench t;
    start(&t, "x i32[] 1", "y = Identity(v0)");
    arena *a = &t.cx.arena;
    for (int i = 0; i < DEPTH; i++) {
        model_node node = {.op = "Add"};
        PUSH(a, node.outputs, arena_printf(a, "v%d", i));
        PUSH(a, node.inputs, i + 1 < DEPTH ? arena_printf(a, "v%d", i + 1) : "x");
        PUSH(a, node.inputs, "x");
        PUSH(a, ((model *)t.model)->graph.nodes, node);
    }
    finish(&t, lower(&t), "y i32[] 30001");
}

static void slow_primitives_are_avoided(void **state)
{
    (void)state;
    static const struct {
        const char *inputs, *nodes;
        ir_op absent;
    } cases[] = {
        {X, "y = Pow(x) {'Y': -1.5}", IR_POW},
        {X, "y = Gather(x) {'indices': [1, 0]}", IR_GATHER},
        {"x f32[n=2] 1 2", "y = Resize(x) {'scales': [3]}", IR_GATHER},
        {X, "y = Pad(x) {'pads': [1, 1], 'mode': 'reflect'}", IR_GATHER},
        {"x f32[1,n=1,1] 1; w f32[1,1,1] 1", "y = RNN(x, w, w)", IR_WHILE},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        bench t;
        start(&t, cases[i].inputs, cases[i].nodes);
        const ir_graph *g = lower(&t);
        assert_non_null(g);
        for (int k = 0; k < g->nodes.count; k++)
            assert_int_not_equal(g->nodes.at[k]->op, cases[i].absent);
        arena_free(&t.cx.arena);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(dims_are_fixed_or_bounded),
        cmocka_unit_test(bad_options_are_all_reported),
        cmocka_unit_test(only_deciding_inputs_are_bound),
        cmocka_unit_test(a_deep_chain_in_reverse_order),
        cmocka_unit_test(slow_primitives_are_avoided),
    };
    return model_cases_run("faults", COUNT_OF(faults), faults) +
           cmocka_run_group_tests(tests, NULL, NULL);
}
