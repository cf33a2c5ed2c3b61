/* Compiled derivatives of random smooth functions, in f64 and f32, at first and second order. */
#include "passes/differentiate.h"
#include "tests/codegen/trial.h"
#include "tests/support/smooth_graph.h"

/* The derivatives are of order 1, and sum some thousands of rounded terms. */
static const double F64_TOLERANCE = 1e-9, F32_TOLERANCE = 2e-3;

static random_graph derivative(ir_context *cx, uint64_t seed)
{
    bool narrow = seed / 2 % 2;
    const ir_graph *g = vjp_graph(smooth_chain(cx, narrow ? IR_F32 : IR_F64, seed));
    g = diff_finish(!narrow && seed % 3 == 0 ? jvp_graph(g) : g);
    random_graph r = {
        g, seed, .symbols = {{SMOOTH_MOST, SMOOTH_MOST}, {SMOOTH_LEAST, SMOOTH_LEAST}, {4, 5}}};
    for (int i = 0; i < g->inputs.count; i++)
        PUSH(&cx->arena, r.wild_inputs, false);
    for (int i = 0; i < g->outputs.count; i++)
        PUSH(&cx->arena, r.tolerances, narrow ? F32_TOLERANCE : F64_TOLERANCE);
    return r;
}

static void derivatives_match_the_interpreter(void **state)
{
    (void)state;
    try_seeds(derivative, 12, (plan_options){0});
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(derivatives_match_the_interpreter)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
