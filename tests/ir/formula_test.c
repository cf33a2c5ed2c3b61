/* The formulas against libm in long double, with and without FMA, to the bounds that
 * docs/numerics.md states. Given a number of samples, it also prints the worst errors found. */
#include "ir/scalar.h"
#include "tests/support/elements.h"

#include <float.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#include <cmocka.h>

static long samples = 4000;
static bool verbose;

static long double logisticl(long double x)
{
    return 1 / (1 + expl(-x));
}

/* glibc's powl on x86 is wrong for y = -2^63, and there pow is exact. */
static long double power(long double x, long double y)
{
    return y == -0x1p63 ? pow((double)x, (double)y) : powl(x, y);
}

typedef struct function {
    ir_op op;
    long double (*unary)(long double);
    long double (*binary)(long double, long double);
    double low, high; /* where most of its interest lies */
    double f32_ulp, f64_ulp;
} function;

static const function functions[] = {
    {IR_EXP, expl, NULL, -750, 750, 2.5, 1.5}, {IR_EXPM1, expm1l, NULL, -50, 750, 2, 2},
    {IR_LOG, logl, NULL, 0, 16, 1.5, 1.5},     {IR_LOG1P, log1pl, NULL, -1, 16, 1.5, 1.5},
    {IR_TANH, tanhl, NULL, -25, 25, 3, 3.5},   {IR_LOGISTIC, logisticl, NULL, -750, 100, 3, 3},
    {IR_ERF, erfl, NULL, -7, 7, 4, 2},         {IR_SIN, sinl, NULL, -1000, 1000, 2, 3},
    {IR_COS, cosl, NULL, -1000, 1000, 2, 3},   {IR_ATAN, atanl, NULL, -16, 16, 2.5, 2},
    {IR_POW, NULL, power, 0, 16, 0.51, 2},     {IR_REM, NULL, fmodl, -1000, 1000, 0, 0},
};

/* In units of the last place. A NaN, an infinity and the sign of a zero must be just right. */
static double error_in_ulp(ir_dtype dtype, double got, long double exact)
{
    bool single = dtype == IR_F32;
    double nearest = single ? (float)exact : (double)exact;
    if (isnan(nearest) || isnan(got))
        return isnan(nearest) && isnan(got) ? 0 : INFINITY;
    if (!signbit(got) != !signbit(nearest))
        return INFINITY;
    if (isinf(nearest) || exact == 0)
        return got == nearest ? 0 : INFINITY;
    int exponent = ilogbl(fmaxl(fabsl(exact), single ? FLT_MIN : DBL_MIN));
    return (double)ldexpl(fabsl(got - exact), (single ? 23 : 52) - exponent);
}

typedef struct trial {
    const function *f;
    ir_dtype dtype;
    double worst[2]; /* with FMA, and without */
} trial;

static void try(trial *t, ir_bits x, ir_bits y)
{
    const function *f = t->f;
    double a = ir_bits_to_double(t->dtype, x);
    double b = ir_bits_to_double(t->dtype, y);
    /* libm lets a signalling NaN outrank the rule that pow(1, y) and pow(x, 0) are 1. */
    long double exact = f->unary ? f->unary(a) : f->binary(isnan(a) ? NAN : a, isnan(b) ? NAN : b);
    ir_bits operands[] = {x, y};
    ir_bits results[] = {ir_compute(f->op, t->dtype, t->dtype, operands),
                         ir_compute_without_fma(f->op, t->dtype, t->dtype, operands)};
    for (int i = 0; i < COUNT_OF(results); i++) {
        double got = ir_bits_to_double(t->dtype, results[i]);
        double error = error_in_ulp(t->dtype, got, exact);
        t->worst[i] = fmax(t->worst[i], error);
        if (!verbose && error > (t->dtype == IR_F32 ? f->f32_ulp : f->f64_ulp))
            fail_msg("%s %s(%a, %a) %s FMA is %a, not %La: %g ulp", ir_dtypes[t->dtype].name,
                     ir_ops[f->op].name, a, b, i ? "without" : "with", got, exact, error);
    }
}

/* An exponent that takes x anywhere in the range of the dtype, and a little beyond. */
static ir_bits exponent_for(ir_dtype dtype, ir_bits x, uint64_t *seed)
{
    double limit = (dtype == IR_F32 ? 110 : 750) / log(ir_bits_to_double(dtype, x));
    return random_element_in(dtype, -limit, limit, seed);
}

static void try_function(const function *f, ir_dtype dtype)
{
    trial t = {.f = f, .dtype = dtype};
    uint64_t seed = f->op;
    for (int i = 0; i < EDGE_ELEMENTS; i++)
        for (int j = 0; j < (f->binary ? EDGE_ELEMENTS : 1); j++)
            try(&t, edge_element(dtype, i), edge_element(dtype, j));
    for (long i = 0; i < samples; i++) {
        ir_bits anywhere = random_element(dtype, &seed);
        try(&t, anywhere, random_element(dtype, &seed));
        double scale = ldexp(1, -(int)(i % 12));
        ir_bits x = random_element_in(dtype, f->low * scale, f->high * scale, &seed);
        try(&t, x, exponent_for(dtype, x, &seed));
    }
    if (verbose)
        print_message("%-8s %s %5.2f ulp, %5.2f without FMA\n", ir_ops[f->op].name,
                      ir_dtypes[dtype].name, t.worst[0], t.worst[1]);
}

static void functions_keep_their_bounds(void **state)
{
    (void)state;
    for (int i = 0; i < COUNT_OF(functions); i++) {
        try_function(&functions[i], IR_F32);
        try_function(&functions[i], IR_F64);
    }
}

/* Next to a multiple of pi/2, nearly every bit of the argument cancels. */
static void angles_survive_cancellation(void **state)
{
    (void)state;
    for (const function *f = functions; f < functions + COUNT_OF(functions); f++) {
        if (f->op != IR_SIN && f->op != IR_COS)
            continue;
        for (ir_dtype dtype = IR_F32; dtype <= IR_F64; dtype++) {
            trial t = {.f = f, .dtype = dtype};
            for (int64_t k = 1; k < INT32_MAX; k += 1 + k / 64)
                try(&t, ir_bits_from_double(dtype, (double)k * M_PI_2), 0);
            try(&t, ir_bits_from_double(dtype, 0x1.6ac5b262ca1ffp849), 0); /* the closest f64 */
        }
    }
}

static double evaluate(ir_op op, ir_dtype dtype, double x)
{
    ir_bits bits = ir_bits_from_double(dtype, x);
    return ir_bits_to_double(dtype, ir_compute(op, dtype, dtype, &bits));
}

static void activations_saturate_exactly(void **state)
{
    (void)state;
    static const ir_op ops[] = {IR_TANH, IR_LOGISTIC, IR_ERF};
    for (ir_dtype dtype = IR_F32; dtype <= IR_F64; dtype++) {
        for (int i = 0; i < COUNT_OF(ops); i++) {
            for (int k = 0; k < 4000; k++)
                assert_true(evaluate(ops[i], dtype, k * 0.01) <= 1);
            assert_true(evaluate(ops[i], dtype, 40) == 1);
            assert_true(evaluate(ops[i], dtype, -INFINITY) == (ops[i] == IR_LOGISTIC ? 0 : -1));
        }
        assert_true(evaluate(IR_EXP, dtype, 0) == 1);
        assert_true(evaluate(IR_COS, dtype, 0) == 1);
        assert_true(evaluate(IR_LOGISTIC, dtype, 0) == 0.5);
    }
}

/* Every finite value of a half type, and the points about midway to the next. */
static void check_half(ir_dtype dtype, int fraction_bits, int bias)
{
    ir_bits infinity = (ir_bits)(2 * bias + 1) << fraction_bits;
    double value = 0;
    for (ir_bits bits = 0; bits < infinity; bits++) {
        double step = ldexp(1, MAX((int)(bits >> fraction_bits), 1) - bias - fraction_bits);
        double midway = value + step / 2;
        assert_true(ir_bits_to_double(dtype, bits | 0x8000) == -value);
        assert_int_equal(ir_bits_from_double(dtype, -value), bits | 0x8000);
        assert_int_equal(ir_bits_from_double(dtype, nextafter(midway, 0)), bits);
        assert_int_equal(ir_bits_from_double(dtype, midway), bits + (bits & 1));
        assert_int_equal(ir_bits_from_double(dtype, nextafter(midway, INFINITY)), bits + 1);
        value += step;
    }
    assert_int_equal(ir_bits_from_double(dtype, DBL_MAX), infinity);
    assert_true(ir_bits_to_double(dtype, infinity) == INFINITY);
    assert_true(isnan(ir_bits_to_double(dtype, infinity + 1)));
    ir_bits nans[] = {0x7f800001, 0x7fffffff, 0xffffffff};
    for (int i = 0; i < COUNT_OF(nans); i++)
        assert_true((ir_compute(IR_CONVERT, IR_F32, dtype, &nans[i]) & 0x7fff) > infinity);
}

static void halves_round_once_to_even(void **state)
{
    (void)state;
    check_half(IR_F16, 10, 15);
    check_half(IR_BF16, 7, 127);
}

int main(int argc, char **argv)
{
    verbose = argc > 1;
    if (verbose)
        samples = strtol(argv[1], NULL, 10);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(functions_keep_their_bounds),
        cmocka_unit_test(angles_survive_cancellation),
        cmocka_unit_test(activations_saturate_exactly),
        cmocka_unit_test(halves_round_once_to_even),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
