/* Random networks, which are large enough for Winograd, pipelines, packing and blocking. */
#include "tests/codegen/trial.h"
#include "tests/support/random_network.h"

static void networks_match_the_interpreter(void **state)
{
    (void)state;
    try_seeds(random_network_create, 50, (plan_options){0});
}

static void exact_networks_give_its_bits(void **state)
{
    (void)state;
    try_seeds(random_network_create, 16, (plan_options){.precision = PLAN_EXACT});
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(networks_match_the_interpreter),
                                       cmocka_unit_test(exact_networks_give_its_bits)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
