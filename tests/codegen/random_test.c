/* Small random graphs of every primitive and dtype. */
#include "tests/codegen/trial.h"

static random_graph simplified_graph(ir_context *cx, uint64_t seed)
{
    return random_graph_create(cx, seed, true);
}

static void graphs_match_the_interpreter(void **state)
{
    (void)state;
    try_seeds(simplified_graph, 180, (plan_options){0});
}

static void exact_graphs_give_its_bits(void **state)
{
    (void)state;
    try_seeds(simplified_graph, 100, (plan_options){.precision = PLAN_EXACT});
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(graphs_match_the_interpreter),
                                       cmocka_unit_test(exact_graphs_give_its_bits)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
