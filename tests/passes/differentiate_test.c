/* Every rule against finite differences and against its own transpose, at first and second order;
 * and that derivatives do no needless work. TGCC_SEED and TGCC_SEEDS choose the seeds. */
#include "ir/interpret.h"
#include "passes/differentiate.h"
#include "tests/support/elements.h"
#include "tests/support/random_graph.h"
#include "tests/support/smooth_graph.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include <cmocka.h>

/* The error of a central difference goes with the step squared, and with rounding over the step. */
static const double STEP = 1e-6, DIFFERENCE_TOLERANCE = 1e-6, TRANSPOSE_TOLERANCE = 1e-11;

typedef LIST(ir_tensor) tensors;

typedef struct trial {
    ir_context cx;
    const char *name;
    uint64_t seed, state;
    int64_t symbols[RANDOM_SYMBOLS];
} trial;

static void require(trial *t, bool condition, const char *what)
{
    if (!condition)
        fail_msg("%s, seed %" PRIu64 ": %s; %s", t->name, t->seed, what,
                 t->cx.errors.count ? ir_error_text(&t->cx, t->cx.errors.at) : "no error");
}

static double element(const ir_tensor *x, int64_t i)
{
    return ir_tensor_number(x, i);
}

/* Fractions between -1 and 1, for the inputs of g from `first` on. */
static tensors arbitrary(trial *t, const ir_graph *g, int first)
{
    tensors all = {0};
    for (int k = first; k < g->inputs.count; k++) {
        const ir_type *type = &g->inputs.at[k].value->type;
        ir_tensor x = {.dtype = type->dtype, .rank = type->shape.rank};
        for (int axis = 0; axis < x.rank; axis++)
            x.shape[axis] = dim_evaluate(type->shape.at[axis], t->symbols);
        ir_tensor_allocate(&t->cx, NULL, &x);
        for (int64_t i = 0; i < ir_tensor_count(&x); i++)
            ir_tensor_set(&x, i, random_element_in(x.dtype, -1, 1, &t->state));
        PUSH(&t->cx.arena, all, x);
    }
    return all;
}

static tensors run(trial *t, const ir_graph *g, tensors first, tensors rest)
{
    tensors inputs = {0},
            outputs = {NEW_ARRAY(&t->cx.arena, ir_tensor, g->outputs.count), g->outputs.count};
    for (int i = 0; i < first.count + rest.count; i++)
        PUSH(&t->cx.arena, inputs, i < first.count ? first.at[i] : rest.at[i - first.count]);
    g = diff_finish(g);
    require(t, g && ir_interpret(g, IR_IN_F64, t->symbols, inputs.at, outputs.at),
            "it did not run");
    return outputs;
}

/* (x + factor * v) * scale */
static tensors combine(trial *t, tensors x, double factor, tensors v, double scale)
{
    tensors all = {0};
    for (int k = 0; k < x.count; k++) {
        ir_tensor y = x.at[k];
        ir_tensor_allocate(&t->cx, NULL, &y);
        for (int64_t i = 0; i < ir_tensor_count(&y); i++) {
            double value = (element(&x.at[k], i) + factor * element(&v.at[k], i)) * scale;
            ir_tensor_set(&y, i, ir_bits_from_double(y.dtype, value));
        }
        PUSH(&t->cx.arena, all, y);
    }
    return all;
}

static double inner(tensors x, tensors y)
{
    double sum = 0;
    for (int k = 0; k < x.count; k++)
        for (int64_t i = 0; i < ir_tensor_count(&x.at[k]); i++)
            sum += element(&x.at[k], i) * element(&y.at[k], i);
    return sum;
}

static double length(tensors x)
{
    return sqrt(inner(x, x));
}

/* <jvp(v), w> - <v, vjp(w)>, relative to the size that either could have. */
static double asymmetry(tensors pushed, tensors w, tensors v, tensors pulled)
{
    return fabs(inner(pushed, w) - inner(v, pulled)) /
           (1 + length(pushed) * length(w) + length(v) * length(pulled));
}

static bool matches_differences(trial *t, const ir_graph *g, tensors x, tensors v, tensors pushed,
                                double step)
{
    tensors ahead = run(t, g, combine(t, x, step, v, 1), (tensors){0});
    tensors behind = run(t, g, combine(t, x, -step, v, 1), (tensors){0});
    tensors error = combine(t, combine(t, ahead, -1, behind, 0.5 / step), -1, pushed, 1);
    return length(error) <= DIFFERENCE_TOLERANCE * (1 + length(pushed));
}

static void check(trial *t, const ir_graph *g)
{
    require(t, g, "it was not built");
    const ir_graph *jvp = jvp_graph(g), *vjp = vjp_graph(g);
    require(t, jvp && vjp, "it has no derivative");
    tensors x = arbitrary(t, g, 0), v = arbitrary(t, jvp, x.count), w = arbitrary(t, vjp, x.count);
    tensors pushed = run(t, jvp, x, v), pulled = run(t, vjp, x, w);
    /* Now and then a kink lies within one step, but hardly within the shorter one too. */
    require(t,
            matches_differences(t, g, x, v, pushed, STEP) ||
                matches_differences(t, g, x, v, pushed, STEP / 64),
            "jvp differs from finite differences");
    require(t, asymmetry(pushed, w, v, pulled) <= TRANSPOSE_TOLERANCE,
            "vjp is not jvp's transpose");
}

static void check_two_orders(trial *t, const ir_graph *g)
{
    for (int i = 0; i < SMOOTH_SYMBOLS; i++)
        t->symbols[i] = SMOOTH_LEAST + (int64_t)(random_element(IR_U64, &t->state) % 3);
    check(t, g);
    check(t, jvp_graph(g));
    check(t, vjp_graph(g));
    arena_free(&t->cx.arena);
}

static void each_rule(void **state)
{
    (void)state;
    uint64_t first, end;
    random_graph_seeds(8, &first, &end);
    for (int step = 0; step < smooth_step_count; step++) {
        for (uint64_t seed = first; seed < end; seed++) {
            trial t = {.name = smooth_step_name(step), .seed = seed, .state = seed};
            check_two_orders(&t, smooth_step(&t.cx, step, seed));
        }
    }
}

static void chains_of_rules(void **state)
{
    (void)state;
    uint64_t seed, end;
    for (random_graph_seeds(40, &seed, &end); seed < end; seed++) {
        trial t = {.name = "a chain", .seed = seed, .state = seed};
        check_two_orders(&t, smooth_chain(&t.cx, IR_F64, seed));
    }
}

static bool any_node(const ir_graph *g, bool (*test)(const ir_node *))
{
    bool found = false;
    for (int i = 0; i < g->nodes.count; i++) {
        found |= test(g->nodes.at[i]);
        for (int k = 0; k < ir_body_count(g->nodes.at[i]); k++)
            found |= any_node(g->nodes.at[i]->attrs.bodies[k], test);
    }
    return found;
}

static bool rounds_to_half(const ir_node *node)
{
    return ir_is_half(node->results->type.dtype);
}

/* Ties abound in these, so there are no differences to take; but a subgradient has a transpose too.
 * Their f32 constants are folded in f32. */
static void graphs_of_any_primitives(void **state)
{
    (void)state;
    uint64_t seed, end, n_seeds = 0, checked = 0;
    for (random_graph_seeds(600, &seed, &end); seed < end; seed++, n_seeds++) {
        trial t = {.name = "a random graph", .seed = seed, .state = seed};
        random_graph r = random_graph_create(&t.cx, seed, true);
        const ir_graph *jvp = jvp_graph(r.graph), *vjp = vjp_graph(r.graph);
        for (int i = 0; i < t.cx.errors.count; i++)
            require(&t,
                    strstr(t.cx.errors.at[i].message, "no known bound") ||
                        strstr(t.cx.errors.at[i].message, "bitcast has no"),
                    "it was refused");
        if (jvp && vjp && !r.wild && !r.specked && !any_node(r.graph, rounds_to_half) &&
            t.cx.symbols.count <= RANDOM_SYMBOLS) {
            int which = (int)(seed % RANDOM_RUNS);
            memcpy(t.symbols, r.symbols[which], sizeof t.symbols);
            tensors x = {random_graph_inputs(&r, which), r.graph->inputs.count};
            tensors v = arbitrary(&t, jvp, x.count), w = arbitrary(&t, vjp, x.count);
            double error = asymmetry(run(&t, jvp, x, v), w, v, run(&t, vjp, x, w));
            require(&t, !(error > 1e-6), "vjp is not jvp's transpose");
            checked += !isnan(error);
        }
        arena_free(&t.cx.arena);
    }
    assert_true(checked >= n_seeds / 5);
}

static int count_nodes(const ir_graph *g, ir_op op)
{
    int count = 0;
    for (int i = 0; i < g->nodes.count; i++)
        count += g->nodes.at[i]->op == op;
    return count;
}

/* The loss with the gradients of x and of an input that only feeds another result. */
static const ir_graph *with_idle_input(const ir_graph *g, bool asks_for_it)
{
    ir_builder *b = ir_builder_create(g->cx);
    const ir_type *type = &g->inputs.at[0].value->type;
    ir_value xs[] = {ir_input(b, "x", type), ir_input(b, "idle", type)}, found[2] = {0};
    ir_value loss = *ir_inline(b, g, (ir_value[]){xs[0], xs[0]});
    ir_value ones = ir_broadcast(b, ir_scalar(b, IR_F64, 1), &loss->type.shape);
    ir_output(b, "other", ir_mul(b, xs[0], xs[1]));
    diff_vjp(b, (diff_values){1, &loss}, &ones, (diff_values){1 + asks_for_it, xs}, found);
    assert_null(found[1]);
    ir_output(b, "loss", loss);
    ir_output(b, "gradient", found[0]);
    return diff_finish(ir_finish(b));
}

static void no_needless_work(void **state)
{
    (void)state;
    for (int step = 0; step < smooth_step_count; step++) {
        ir_context cx = {0};
        const ir_graph *g = smooth_step(&cx, step, 1), *asked = with_idle_input(g, true);
        assert_int_equal(asked->nodes.count, with_idle_input(g, false)->nodes.count);
        /* A loop runs once forwards, for its results and its tapes together, and once backwards. */
        if (count_nodes(g, IR_WHILE))
            assert_int_equal(count_nodes(asked, IR_WHILE), 2);
        arena_free(&cx.arena);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_rule),
        cmocka_unit_test(chains_of_rules),
        cmocka_unit_test(graphs_of_any_primitives),
        cmocka_unit_test(no_needless_work),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
