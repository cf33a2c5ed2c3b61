/* What `tgcc verify` lets pass under each promise, and the figures that it gives. */
#include "frontend/comparison.h"

#include <math.h>

#include <cmocka.h>

enum { BITS = 1 << PROMISE_BITS, CLOSE = 1 << PROMISE_CLOSE, LOSSY = 1 << PROMISE_LOSSY };

static const struct verdict_case {
    const char *name;
    ir_dtype dtype;
    double compiled[2], interpreted[2], precise[2];
    double tolerance;
    int passes; /* the promises that it keeps */
} CASES[] = {
    {"equal", IR_F32, {1, NAN}, {1, -NAN}, {1, NAN}, NAN, BITS | CLOSE | LOSSY},
    {"last bit", IR_F32, {1, 1 + 0x1p-23}, {1, 1}, {1, 1}, NAN, CLOSE | LOSSY},
    {"sign of zero", IR_F32, {1, -0.0}, {1, 0}, {1, 0}, NAN, CLOSE | LOSSY},
    {"far", IR_F32, {1, 1.01}, {1, 1}, {1, 1}, NAN, LOSSY},
    {"far, allowed", IR_F32, {1, 1.01}, {1, 1}, {1, 1}, 0.02, CLOSE | LOSSY},
    {"far, not allowed", IR_F32, {1, 1.01}, {1, 1}, {1, 1}, 0.005, 0},
    {"ill-conditioned", IR_F32, {1, 1.03}, {1, 0.99}, {1, 1}, 0, CLOSE | LOSSY},
    {"one rounding", IR_F16, {1, 1 + 0x1p-10}, {1, 1}, {1, 1}, 0, CLOSE | LOSSY},
    {"lost NaN", IR_F32, {1, 0}, {1, NAN}, {1, NAN}, NAN, 0},
    {"lost infinity", IR_F32, {1, 3e38}, {1, INFINITY}, {1, INFINITY}, 1, 0},
    {"new infinity", IR_F32, {1, INFINITY}, {1, 1e5}, {1, 1e5}, NAN, 0},
    {"NaN for infinity", IR_F32, {1, NAN}, {1, INFINITY}, {1, INFINITY}, NAN, LOSSY},
    {"overflow avoided", IR_F32, {1, 2}, {1, INFINITY}, {1, 2}, NAN, CLOSE | LOSSY},
    {"another integer", IR_I64, {3, 4}, {3, 5}, {3, 5}, NAN, LOSSY},
    {"half the integers, allowed", IR_I64, {3, 4}, {3, 5}, {3, 5}, 0.5, LOSSY},
    {"half the integers, not allowed", IR_I64, {3, 4}, {3, 5}, {3, 5}, 0.4, 0},
};

static ir_tensor pair(ir_dtype dtype, const double values[2], ir_bits storage[2])
{
    ir_tensor t = {dtype, 1, {2}, storage};
    for (int i = 0; i < 2; i++)
        ir_tensor_set(&t, i, ir_bits_from_double(dtype, values[i]));
    return t;
}

static comparison of_case(const struct verdict_case *k, ir_bits storage[6])
{
    return (comparison){.compiled = pair(k->dtype, k->compiled, storage),
                        .interpreted = pair(k->dtype, k->interpreted, storage + 2),
                        .precise = pair(k->dtype, k->precise, storage + 4)};
}

static void each_promise_has_its_own_rule(void **state)
{
    (void)state;
    for (const struct verdict_case *k = CASES; k < CASES + COUNT_OF(CASES); k++) {
        for (promise p = PROMISE_BITS; p <= PROMISE_LOSSY; p++) {
            ir_bits storage[6];
            comparison c = of_case(k, storage);
            compare(&c, p, k->tolerance);
            if (c.passes != (k->passes >> p & 1) || (!c.passes && c.worst != 1))
                fail_msg("%s, under promise %d", k->name, p);
        }
    }
}

static void the_figures_are_relative(void **state)
{
    (void)state;
    static const struct verdict_case turned = {"", IR_F64, {40, 30}, {30, 40}, {30, 40}, NAN, 0};
    ir_bits storage[6];
    comparison c = of_case(&turned, storage);
    compare(&c, PROMISE_LOSSY, NAN);
    assert_float_equal(c.error, 0.25, 1e-6);
    assert_float_equal(c.rms_error, sqrt(200) / 50, 1e-6);
    assert_float_equal(c.cosine, 0.96, 1e-6);
}

static void only_a_lossy_choice_may_change_an_extent(void **state)
{
    (void)state;
    for (promise p = PROMISE_BITS; p <= PROMISE_LOSSY; p++) {
        ir_bits storage[6];
        comparison c = of_case(&CASES[0], storage);
        c.compiled.shape[0] = 1;
        compare(&c, p, NAN);
        assert_false(c.same_shape);
        assert_int_equal(c.passes, p == PROMISE_LOSSY);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_promise_has_its_own_rule),
        cmocka_unit_test(the_figures_are_relative),
        cmocka_unit_test(only_a_lossy_choice_may_change_an_extent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
