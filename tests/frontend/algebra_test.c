/* Complex values, transforms and solutions, from the public builder to a call. */
#include <tgcc/compile.h>

#include <complex.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

/* Destroys the builder, whose model has no free dimension. */
static void run(tg_builder *b, void **tensors)
{
    tg_model *m = NULL;
    if (tg_builder_finish(b, &m) != TG_OK)
        fail_msg("%s", tg_builder_error(b));
    tg_builder_destroy(b);
    tg_jit *jit = NULL;
    tg_context *context = NULL;
    assert_int_equal(tg_jit_create(m, NULL, &jit, NULL), TG_OK);
    assert_int_equal(tg_context_create(tg_jit_info(jit), 1, &context), TG_OK);
    assert_int_equal(tg_jit_info(jit)->run(context, NULL, tensors), TG_OK);
    tg_context_destroy(context);
    tg_jit_destroy(jit);
    tg_model_destroy(m);
}

static void a_filter_shifts_a_signal(void **state)
{
    (void)state;
    static const tg_c64 delay[] = {{1, 0}, {0, -1}, {-1, 0}};
    tg_builder *b = tg_builder_create();
    tg_value bins = tg_rfft(b, tg_input(b, "x", TG_F32, "4"));
    bins = tg_mul(b, bins, tg_constant(b, "delay", TG_C64, "3", delay));
    tg_output(b, "y", tg_irfft(b, tg_mul(b, bins, tg_scalar(b, TG_C64, 2))));
    float x[] = {1, 2, 3, 4}, y[4] = {0};
    run(b, (void *[]){x, y});
    assert_memory_equal(y, ((float[]){8, 2, 4, 6}), sizeof y);
}

static void a_hermitian_system_is_solved_both_ways(void **state)
{
    (void)state;
    tg_builder *b = tg_builder_create();
    tg_value a = tg_input(b, "a", TG_C128, "2, 2"), y = tg_input(b, "y", TG_C128, "2");
    tg_value l = tg_cholesky(b, a);
    tg_output(b, "by_factor", tg_triangular_solve(b, l, tg_triangular_solve(b, l, y, 0), 1));
    tg_output(b, "by_pivots", tg_solve(b, a, y));
    double complex matrix[] = {4, -2 * I, 2 * I, 5}, side[] = {6, 7 * I}, found[2][2] = {{0}};
    run(b, (void *[]){matrix, side, found[0], found[1]});
    for (int way = 0; way < 2; way++)
        assert_true(cabs(found[way][0] - 1) + cabs(found[way][1] - I) < 1e-15);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_filter_shifts_a_signal),
        cmocka_unit_test(a_hermitian_system_is_solved_both_ways),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
