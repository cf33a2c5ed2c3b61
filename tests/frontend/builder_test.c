/* The public builder: the models that it makes, and how it takes being misused. */
#include <tgcc/builder.h>

#include "tests/frontend/model_case.h"

#include <string.h>

#include <cmocka.h>

static void dense_layer(tg_builder *b)
{
    tg_value x = tg_input(b, "x", TG_F32, "batch, 2");
    tg_value w = tg_constant(b, "w", TG_F32, "2,2", (float[]){1, -1, 10, -10});
    tg_value y = tg_relu(b, tg_add(b, tg_matmul(b, x, w), tg_scalar(b, TG_F32, 0.5)));
    tg_output(b, "y", tg_reshape(b, y, 1, (int64_t[]){-1}));
}

static void names_and_results(tg_builder *b)
{
    tg_value x = tg_input(b, "x", TG_I32, "3");
    tg_value parts = tg_set_ints(b, tg_unary(b, "Split", x), "split", 3, (int64_t[]){1, 1, 1});
    tg_value last = tg_result(b, parts, 2);
    tg_output(b, "sum", tg_add(b, parts, last));
    tg_set_name(b, last, "Split_1"); /* the name that `parts` would have been given */
    tg_output(b, "last", last);
    tg_output(b, "x", x);
}

/* The number of Collatz steps from n down to 1. */
static void branch_in_loop(tg_builder *b)
{
    tg_value n = tg_input(b, "n", TG_I32, "");
    tg_value one = tg_scalar(b, TG_I32, 1), two = tg_scalar(b, TG_I32, 2);
    tg_body_begin(b);
    tg_body_parameter(b);
    tg_body_parameter(b);
    tg_value v = tg_body_parameter(b), steps = tg_body_parameter(b);
    tg_body_begin(b);
    tg_value up = tg_add(b, tg_mul(b, v, tg_scalar(b, TG_I32, 3)), one);
    tg_body odd = tg_body_end(b, 1, &up);
    tg_body_begin(b);
    tg_value down = tg_div(b, v, two);
    tg_body even = tg_body_end(b, 1, &down);
    tg_value next = tg_if(b, tg_cast(b, tg_binary(b, "Mod", v, two), TG_BOOL), odd, even);
    tg_body body =
        tg_body_end(b, 3, (tg_value[]){tg_less(b, one, next), next, tg_add(b, steps, one)});
    tg_value loop =
        tg_loop(b, NULL, tg_less(b, one, n), 2, (tg_value[]){n, tg_scalar(b, TG_I32, 0)}, body);
    tg_output(b, "steps", tg_result(b, loop, 1));
}

static void waits_for_an_input(tg_builder *b)
{
    tg_value x = tg_input(b, "x", TG_F32, "2");
    tg_output(b, "y", tg_binary(b, "Reshape", x, tg_input(b, "s", TG_I64, "2")));
}

static void keep_a_sum(tg_builder *b, tg_dtype initial)
{
    tg_value sum = tg_input(b, "sum", TG_F32, ""), x = tg_input(b, "x", TG_F32, "");
    tg_value next = tg_add(b, sum, x);
    tg_state(b, sum, "next", next, tg_scalar(b, initial, 1));
    tg_output(b, "y", next);
}

static void state_comes_last(tg_builder *b)
{
    keep_a_sum(b, TG_F32);
}

static void state_of_two_types(tg_builder *b)
{
    keep_a_sum(b, TG_I32);
}

static void shapes_that_differ(tg_builder *b)
{
    tg_value x = tg_input(b, "x", TG_F32, "2"), y = tg_input(b, "y", TG_F32, "3");
    tg_output(b, "z", tg_exp(b, tg_set_name(b, tg_add(b, x, y), "sum")));
}

static void first_error_is_kept(tg_builder *b)
{
    tg_value x = tg_input(b, "x", TG_F32, "2, -1");
    tg_output(b, NULL, tg_softmax(b, tg_result(b, x, -1), 0));
}

static void value_leaves_its_body(tg_builder *b)
{
    tg_body_begin(b);
    tg_value inside = tg_exp(b, tg_scalar(b, TG_F32, 1));
    tg_body_end(b, 1, &inside);
    tg_output(b, "y", inside);
}

static void body_never_ends(tg_builder *b)
{
    tg_body_begin(b);
}

static void value_of_another_builder(tg_builder *b)
{
    tg_builder *other = tg_builder_create();
    tg_exp(b, tg_scalar(other, TG_F32, 1));
    tg_builder_destroy(other);
}

static void name_used_twice(tg_builder *b)
{
    tg_output(b, "x", tg_exp(b, tg_input(b, "x", TG_F32, "")));
}

static void attribute_on_an_input(tg_builder *b)
{
    tg_set_int(b, tg_input(b, "x", TG_F32, ""), "axis", 0);
}

static void numbers_take_a_dtype(tg_builder *b)
{
    tg_value x = tg_input(b, "x", TG_I32, "3"), two = tg_number(b, 2);
    tg_value half = tg_cast(b, x, TG_F16);
    tg_output(b, "left", tg_sub(b, two, x));
    tg_output(b, "max", tg_max(b, two, x));
    tg_output(b, "where", tg_where(b, tg_greater(b, x, two), tg_number(b, 0.5), half));
    tg_output(b, "index", tg_gather(b, half, two, 0));
    tg_output(b, "alone", tg_neg(b, two));
}

static void a_number_is_never_truncated(tg_builder *b)
{
    tg_output(b, "y", tg_min(b, tg_input(b, "x", TG_I32, ""), tg_number(b, 0.5)));
}

static void matrix_forms(tg_builder *b)
{
    tg_value x = tg_input(b, "x", TG_F32, tg_format(b, "%d, n", 2));
    tg_value t = tg_matrix_transpose(b, tg_unsqueeze(b, x, 0));
    tg_output(b, "t", tg_slice(b, t, 1, -2, TG_END));
    tg_output(b, "row", tg_index(b, x, 0, -1));
    tg_output(b, "dot", tg_dot(b, x, tg_matmul(b, tg_eye(b, TG_F32, 2), x)));
    tg_output(b, "mean", tg_mean(b, tg_add(b, x, tg_full(b, TG_F32, "2, 1", 0.5))));
}

static void assigned_twice(tg_builder *b)
{
    tg_value x = tg_variable(b, "x", TG_F32, "", NULL);
    tg_assign(b, x, x);
    tg_assign(b, x, x);
}

static const struct {
    void (*build)(tg_builder *b);
    const char *inputs, *want;
} cases[] = {
    {dense_layer, "x f32[2,2] 1 2 3 4", "y f32[4] 21.5 0 43.5 0"},
    {names_and_results, "x i32[3] 1 2 3", "sum i32[1] 4; last i32[1] 3; x i32[3] 1 2 3"},
    {branch_in_loop, "n i32[] 27", "steps i32[] 111"},
    {waits_for_an_input, "x f32[2] 1 2; s i64[2] 2 1", "y f32[2,1] 1 2"},
    {state_comes_last, "sum f32[] 2; x f32[] 3", "y f32[] 5; next f32[] 5"},
    {numbers_take_a_dtype, "x i32[3] 1 2 3",
     "left i32[3] 1 0 -1; max i32[3] 2 2 3; where f16[3] 1 2 0.5; index f16[] 3; alone f64[] -2"},
    {matrix_forms, "x f32[2,3] 1 2 3 4 5 6",
     "t f32[1,2,2] 2 5 3 6; row f32[3] 4 5 6; dot f32[] 91; mean f32[] 4"},
    {a_number_is_never_truncated, "", "!whole numbers, not 0.5"},
    {assigned_twice, "", "!'x' is assigned twice"},
    {state_of_two_types, "", "!its initial value is i32[]"},
    {shapes_that_differ, "", "!node 'sum' (Add)"},
    {first_error_is_kept, "", "!'-1' in a shape"},
    {value_leaves_its_body, "", "!after its body has ended"},
    {body_never_ends, "", "!call tg_body_end"},
    {value_of_another_builder, "", "!another builder"},
    {name_used_twice, "", "!two values are named 'x'"},
    {attribute_on_an_input, "", "!has no attributes"},
};

static const char *outcome_of(ir_context *cx, void (*build)(tg_builder *), const char *inputs)
{
    tg_builder *b = tg_builder_create();
    build(b);
    tg_model *m = NULL;
    tg_status status = tg_builder_finish(b, &m);
    assert_int_equal(status, m ? TG_OK : TG_ERROR_ARGUMENT);
    const char *outcome = m ? NULL : arena_printf(&cx->arena, "!%s", tg_builder_error(b));
    tg_builder_destroy(b);
    if (m) {
        model_options values = {.dims = {0}};
        model_case_values(cx, inputs, &values);
        outcome = model_case_outcome(cx, model_lower(cx, &m->model, &values), &values);
    }
    tg_model_destroy(m);
    return outcome;
}

static void builds_and_refuses(void **state)
{
    (void)state;
    for (int i = 0; i < COUNT_OF(cases); i++) {
        ir_context cx = {0};
        const char *outcome = outcome_of(&cx, cases[i].build, cases[i].inputs);
        if (!model_case_matches(outcome, cases[i].want))
            fail_msg("got  %s\nwant %s", outcome, cases[i].want);
        arena_free(&cx.arena);
    }
}

static void a_null_or_finished_builder_takes_calls(void **state)
{
    (void)state;
    tg_model *m = NULL, *again = NULL;
    branch_in_loop(NULL);
    assert_int_equal(tg_builder_finish(NULL, &m), TG_ERROR_MEMORY);

    tg_builder *b = tg_builder_create();
    dense_layer(b);
    assert_int_equal(tg_builder_finish(b, &m), TG_OK);
    assert_null(tg_builder_error(b));
    tg_model_destroy(m);
    dense_layer(b);
    assert_int_equal(tg_builder_finish(b, &again), TG_ERROR_ARGUMENT);
    assert_non_null(strstr(tg_builder_error(b), "has finished"));
    tg_builder_destroy(b);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(builds_and_refuses),
        cmocka_unit_test(a_null_or_finished_builder_takes_calls),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
