/* Random products in integers and with narrow weights. Each tolerance is about six times the
 * root-mean-square error that the format's rounding gives such results. */
#include "tests/codegen/random_product.h"
#include "tests/codegen/trial.h"

#define LOSSY_TEST(name, tolerance, ...)                                                           \
    static random_graph name##_graph(ir_context *cx, uint64_t seed)                                \
    {                                                                                              \
        return random_large_product(cx, seed, tolerance);                                          \
    }                                                                                              \
    static void name(void **state)                                                                 \
    {                                                                                              \
        (void)state;                                                                               \
        try_seeds(name##_graph, 12, (plan_options){__VA_ARGS__});                                  \
    }

static void quantized_products_match(void **state)
{
    (void)state;
    try_seeds(random_quantized_product, 110, (plan_options){0});
}

static void exact_ones_give_the_bits(void **state)
{
    (void)state;
    try_seeds(random_quantized_product, 12, (plan_options){.precision = PLAN_EXACT});
}

LOSSY_TEST(reduced, 0.004, .precision = PLAN_REDUCED)
LOSSY_TEST(f16, 0.001, .storage = PLAN_F16)
LOSSY_TEST(bf16, 0.006, .storage = PLAN_BF16)
LOSSY_TEST(int8, 0.012, .storage = PLAN_INT8)
LOSSY_TEST(int4, 0.2, .storage = PLAN_INT4)
LOSSY_TEST(reduced_int8, 0.012, .precision = PLAN_REDUCED, .storage = PLAN_INT8)
LOSSY_TEST(reduced_int4, 0.2, .precision = PLAN_REDUCED, .storage = PLAN_INT4)

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(quantized_products_match),
        cmocka_unit_test(exact_ones_give_the_bits),
        cmocka_unit_test(reduced),
        cmocka_unit_test(f16),
        cmocka_unit_test(bf16),
        cmocka_unit_test(int8),
        cmocka_unit_test(int4),
        cmocka_unit_test(reduced_int8),
        cmocka_unit_test(reduced_int4),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
