/* An expression that was folded with symbols has the value that folding with numbers gives. */
#include "tests/ir/sketch.h"

/* Each takes two i64 operands, both of which may be negative or 0. */
static const char *const operations[] = {
    "add",
    "sub",
    "mul",
    "min",
    "max",
    "eq",
    "lt",
    "le",
    "abs div",
    "abs rem",
    "abs neg div",
    "abs neg rem",
    "mul i64{7} div",
    "mul i64{-7} rem",
    "mul i64{0} div",
    "mul i64{0} rem",
    "mul not",
    "mul convert:bool",
    "mul convert:i8",
    "mul convert:u8",
    "mul convert:u32",
    "mul convert:i16 convert:u8",
    "convert:i8 swap convert:i8 mul",
    "convert:u8 swap convert:u8 sub",
    "sub convert:i8 neg abs",
    "dup convert:bool swap i64{5} select add",
    "convert:bool swap convert:bool xor not",
    "convert:bool swap convert:bool and",
    "convert:bool swap convert:bool or",
    "reshape[1] swap reshape[1] concat[0,2] reduce:mul[0]",
    "broadcast[2] swap pad[1,0] reshape[3,1] transpose[1,0] reduce:add[1]",
};

static const dim *fold(ir_context *cx, const char *n, const char *m, const char *operation)
{
    ir_builder *b = ir_builder_create(cx);
    const char *sketch =
        arena_printf(&cx->arena, "i64{%s} i64{20} sub i64{%s} i64{3} sub %s", n, m, operation);
    const dim *dims = ir_known_dims(b, sketch_value(b, sketch));
    if (!dims)
        fail_msg("%s does not fold", sketch);
    return dims;
}

static void symbols_fold_as_numbers_do(void **state)
{
    static const int values[] = {0, 2, 3, 4, 19, 20, 21, 148, 300, 70000};
    ir_context *cx = *state;
    for (int i = 0; i < COUNT_OF(operations); i++) {
        dim symbolic = *fold(cx, "n", "m", operations[i]);
        for (int j = 0; j < COUNT_OF(values) * COUNT_OF(values); j++) {
            int n = values[j / COUNT_OF(values)], m = values[j % COUNT_OF(values)];
            dim expected = *fold(cx, arena_printf(&cx->arena, "%d", n),
                                 arena_printf(&cx->arena, "%d", m), operations[i]);
            if (!dim_is(expected, dim_evaluate(symbolic, (int64_t[]){n, m})))
                fail_msg("%s at n = %d, m = %d: %s is not %s", operations[i], n, m,
                         dim_text(symbolic), dim_text(expected));
        }
    }
    assert_int_equal(cx->errors.count, 0);
}

static void runaway_expressions_are_left_to_run_time(void **state)
{
    static const char *const steps[] = {"dup mul", "i64{1} add dup mul", "i64{1000003} mul",
                                        "dup i64{3} div swap i64{5} rem max i64{m} sub"};
    ir_context *cx = *state;
    for (int i = 0; i < COUNT_OF(steps); i++) {
        const char *sketch = "i64{n}";
        for (int j = 0; j < 60; j++)
            sketch = arena_printf(&cx->arena, "%s %s", sketch, steps[i]);
        const ir_graph *g = sketch_graph(cx, sketch);
        assert_non_null(g);
        assert_int_not_equal(g->outputs.at[0].value->node->op, IR_DIMS);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(symbols_fold_as_numbers_do),
        CONTEXT_TEST(runaway_expressions_are_left_to_run_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
