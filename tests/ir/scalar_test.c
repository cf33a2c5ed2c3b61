/* The edge cases that docs/numerics.md promises. */
#include "ir/scalar.h"
#include "tests/support/elements.h"

#include <inttypes.h>
#include <math.h>

#include <cmocka.h>

static void operations_follow_the_rules(void **state)
{
    (void)state;
    static const struct {
        ir_op op;
        ir_dtype dtype;
        double x[IR_MAX_ARITY], want;
    } cases[] = {
        {IR_ADD, IR_I8, {127, 1}, -128},
        {IR_MUL, IR_U16, {256, 257}, 256},
        {IR_NEG, IR_U8, {1}, 255},
        {IR_ABS, IR_I32, {INT32_MIN}, INT32_MIN},
        {IR_DIV, IR_I32, {-7, 2}, -3},
        {IR_DIV, IR_I32, {7, 0}, 0},
        {IR_DIV, IR_I64, {-0x1p63, -1}, -0x1p63},
        {IR_DIV, IR_U8, {254, 255}, 0},
        {IR_REM, IR_I32, {-7, 2}, -1},
        {IR_REM, IR_I32, {7, 0}, 7},
        {IR_REM, IR_I64, {-0x1p63, -1}, 0},
        {IR_REM, IR_F32, {-4, 2}, -0.0},
        {IR_SHL, IR_U8, {1, 8}, 0},
        {IR_SHL, IR_I32, {1, -1}, 0},
        {IR_SHR, IR_I16, {-8, 2}, -2},
        {IR_SHR, IR_I16, {-8, 99}, -1},
        {IR_SHR, IR_U64, {0x1p63, 64}, 0},
        {IR_MAX, IR_U32, {1, UINT32_MAX}, UINT32_MAX},
        {IR_MAX, IR_F32, {NAN, 1}, NAN},
        {IR_MIN, IR_F32, {1, NAN}, NAN},
        {IR_MAX, IR_F32, {-0.0, 0}, -0.0},
        {IR_MIN, IR_F64, {0, -0.0}, 0},
        {IR_ROUND, IR_F32, {2.5}, 2},
        {IR_ROUND, IR_F32, {-0.5}, -0.0},
        {IR_CEIL, IR_F64, {-0.75}, -0.0},
        {IR_FMA, IR_F32, {1 + 0x1p-15, 1 + 0x1p-15, -1}, 0x1p-14 + 0x1p-30},
        {IR_ADD, IR_F16, {2048, 1}, 2048},
        {IR_NOT, IR_BOOL, {1}, 0},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        ir_dtype dtype = cases[i].dtype;
        ir_bits x[IR_MAX_ARITY];
        for (int k = 0; k < IR_MAX_ARITY; k++)
            x[k] = ir_bits_from_double(dtype, cases[i].x[k]);
        ir_bits got = ir_compute(cases[i].op, dtype, dtype, x);
        if (!same_element(dtype, got, ir_bits_from_double(dtype, cases[i].want)))
            fail_msg("case %d gives %#" PRIx64, i, got);
    }
}

static void conversions_follow_the_rules(void **state)
{
    (void)state;
    static const struct {
        ir_dtype from, to;
        double x;
        ir_bits want;
    } cases[] = {
        {IR_F32, IR_I8, -1.9, 0xff},
        {IR_F32, IR_I8, 300, 0x7f},
        {IR_F32, IR_I8, -INFINITY, 0x80},
        {IR_F32, IR_U8, -1, 0},
        {IR_F32, IR_I32, NAN, 0},
        {IR_F32, IR_I32, 0x1p31, INT32_MAX},
        {IR_F64, IR_I64, 0x1p63, INT64_MAX},
        {IR_F64, IR_U64, 0x1p63, 1ULL << 63},
        {IR_F64, IR_U64, 0x1p64, UINT64_MAX},
        {IR_F32, IR_BOOL, NAN, 1},
        {IR_F32, IR_BOOL, -0.0, 0},
        {IR_I32, IR_BOOL, 256, 1},
        {IR_I32, IR_U8, 257, 1},
        {IR_I8, IR_U32, -1, UINT32_MAX},
        {IR_U8, IR_I32, 255, 255},
        {IR_I32, IR_F32, 0x1000001, 0x4b800000},
        {IR_I32, IR_BF16, 0x1010001, 0x4b81}, /* by way of f32 it would be a tie */
        {IR_F32, IR_F16, 65520, 0x7c00},
        {IR_F16, IR_BF16, 1.5, 0x3fc0},
        {IR_BOOL, IR_F16, 1, 0x3c00},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        ir_bits x = ir_bits_from_double(cases[i].from, cases[i].x);
        ir_bits got = ir_compute(IR_CONVERT, cases[i].from, cases[i].to, &x);
        if (got != cases[i].want)
            fail_msg("case %d gives %#" PRIx64, i, got);
    }
    assert_int_equal(ir_bits_to_int(IR_I16, 0x8000), INT16_MIN);
    assert_int_equal(ir_bits_from_int(IR_I16, -1), 0xffff);
    assert_int_equal(ir_compute(IR_EQ, IR_BOOL, IR_BOOL, (ir_bits[]){1, 2}), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(operations_follow_the_rules),
        cmocka_unit_test(conversions_follow_the_rules),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
