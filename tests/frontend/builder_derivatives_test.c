/* Each short form of <tgcc/derivatives.h>, on y = x * x * w. */
#include <tgcc/derivatives.h>

#include "tests/frontend/model_case.h"

#include <cmocka.h>

static void forms_mean_what_they_say(void **state)
{
    (void)state;
    tg_builder *b = tg_builder_create();
    tg_value x = tg_input(b, "x", TG_F32, "n"), v = tg_input(b, "v", TG_F32, "n");
    tg_value w = tg_scalar(b, TG_F32, 1), y = tg_mul(b, tg_mul(b, x, x), w), both[2];
    tg_grads(b, y, 2, (tg_value[]){w, x}, both);
    tg_output(b, "dw", both[0]);
    tg_output(b, "dx", both[1]);
    tg_output(b, "jvp", tg_jvp(b, y, w, tg_scalar(b, TG_F32, 2)));
    tg_output(b, "vjp", tg_vjp(b, y, w, v));
    tg_output(b, "hvp", tg_hvp(b, y, x, v));
    tg_output(b, "jacobian", tg_jacobian(b, y, x));
    tg_output(b, "stopped", tg_grad(b, tg_mul(b, tg_stop_gradient(b, y), x), x));
    tg_model *m = NULL;
    assert_int_equal(tg_builder_finish(b, &m), TG_OK);
    tg_builder_destroy(b);

    ir_context cx = {0};
    model_options values = {0};
    model_case_values(&cx, "x f32[n=2] 1 3; v f32[n=2] 10 100", &values);
    assert_string_equal(model_case_outcome(&cx, model_lower(&cx, &m->model, &values), &values),
                        "dw f32[] 10; dx f32[2] 2 6; jvp f32[2] 2 18; vjp f32[] 910; "
                        "hvp f32[2] 20 200; jacobian f32[2,2] 2 0 0 6; stopped f32[2] 1 9");
    arena_free(&cx.arena);
    tg_model_destroy(m);
}

static void missing_variables_are_an_error(void **state)
{
    (void)state;
    tg_builder *b = tg_builder_create();
    tg_value gradient;
    tg_grads(b, tg_input(b, "x", TG_F32, ""), 1, NULL, &gradient);
    assert_non_null(tg_builder_error(b));
    tg_builder_destroy(b);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(forms_mean_what_they_say),
                                       cmocka_unit_test(missing_variables_are_an_error)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
