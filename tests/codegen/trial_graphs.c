/* Trials of random graphs of primitives, which know their own tolerances. */
#include "tests/codegen/trial.h"

typedef struct graph_test {
    graph_maker *make;
    plan_options options;
} graph_test;

/* Fractions in place of small whole numbers, so that the order of every sum shows. */
static ir_tensor *roughened(const random_graph *r, ir_tensor *inputs)
{
    enum { PERIOD = 97 };
    for (ir_tensor *t = inputs; t < inputs + r->graph->inputs.count; t++)
        for (int64_t i = 0; ir_is_float(t->dtype) && i < ir_tensor_count(t); i++) {
            double x = ir_tensor_number(t, i);
            double factor = 1 + (double)((i * i + (int64_t)r->seed) % PERIOD) / (4.0 * PERIOD);
            ir_tensor_set(t, i, ir_bits_from_double(t->dtype, x * factor));
        }
    return inputs;
}

static const char *beyond_tolerance(const trial *t, const trial_call *call, const ir_tensor *actual,
                                    const ir_tensor *expected)
{
    (void)call;
    const random_graph *r = t->user;
    ir_context *cx = t->graph->cx;
    for (int i = 0; i < t->graph->outputs.count; i++) {
        const char *problem =
            random_graph_mismatch(cx, &actual[i], &expected[i], r->tolerances.at[i]);
        if (problem)
            return arena_printf(&cx->arena, "output %d: %s", i, problem);
    }
    return NULL;
}

static const char *check_graph(ir_context *cx, uint64_t seed, const ir_cpu *cpu, const void *user)
{
    const graph_test *test = user;
    random_graph r = test->make(cx, seed);
    if (!r.graph)
        return "the graph was not built";
    trial t = {r.graph, seed, cpu, test->options, .judge = beyond_tolerance, .user = &r};
    /* The largest run comes last, so that the workspace has to grow. */
    for (int run = cx->symbols.count ? RANDOM_RUNS - 1 : 0; run >= 0; run--) {
        ir_tensor *inputs = random_graph_inputs(&r, run);
        bool rough = t.options.precision == PLAN_EXACT && seed % 2;
        t.calls[t.n_calls++] = (trial_call){r.symbols[run], rough ? roughened(&r, inputs) : inputs};
    }
    const char *problem = trial_run(&t);
    return problem || !cx->errors.count ? problem : ir_error_text(cx, cx->errors.at);
}

static void print_graph(ir_context *cx, uint64_t seed, const ir_cpu *cpu, const void *user)
{
    random_graph r = ((const graph_test *)user)->make(cx, seed);
    random_graph_report(cx, &r, 0, cpu->name);
}

void try_seeds(graph_maker *make, int usual_seeds, plan_options options)
{
    check_seeds((seed_test){check_graph, print_graph, &(graph_test){make, options}}, usual_seeds);
}
