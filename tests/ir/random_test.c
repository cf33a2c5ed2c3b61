/* Random graphs under the interpreter: the builder's rewrites change no bit, and the generator's
 * tolerances hold. */
#include "ir/builder.h"
#include "ir/interpret.h"
#include "ir/pass_only.h"
#include "tests/support/random_graph.h"

#include <stdint.h>

#include <cmocka.h>

enum { USUAL_SEEDS = 300 };

static ir_tensor *interpret(const ir_graph *g, ir_arithmetic arithmetic, const int64_t *symbols,
                            const ir_tensor *inputs)
{
    ir_tensor *outputs = g ? NEW_ARRAY(&g->cx->arena, ir_tensor, g->outputs.count) : NULL;
    return g && ir_interpret(g, arithmetic, symbols, inputs, outputs) ? outputs : NULL;
}

static bool zeros_agree(const ir_tensor *p, const ir_tensor *q)
{
    for (int64_t i = 0; ir_is_float(p->dtype) && i < ir_tensor_count(p); i++)
        if (ir_tensor_number(p, i) == 0 && ir_tensor_get(p, i) != ir_tensor_get(q, i))
            return false;
    return true;
}

/* Without tolerances, the outputs must have the same bits. */
static const char *compare(const ir_graph *g, const ir_tensor *actual, const ir_tensor *expected,
                           const double *tolerances)
{
    if (!actual || !expected)
        return "a graph was not built, or did not run";
    for (int i = 0; i < g->outputs.count; i++) {
        const char *problem =
            random_graph_mismatch(g->cx, &actual[i], &expected[i], tolerances ? tolerances[i] : 0);
        if (!problem && !tolerances && !zeros_agree(&actual[i], &expected[i]))
            problem = "a zero has the wrong sign";
        if (problem)
            return arena_printf(&g->cx->arena, "output %d: %s", i, problem);
    }
    return NULL;
}

typedef const char *check(const random_graph *r, int run, const ir_tensor *inputs,
                          const ir_tensor *outputs);

static void for_each_run(check *problem_of)
{
    uint64_t seed, end;
    int failures = 0;
    for (random_graph_seeds(USUAL_SEEDS, &seed, &end); seed < end; seed++) {
        ir_context cx = {0};
        random_graph r = random_graph_create(&cx, seed, true);
        for (int run = 0; run < (cx.symbols.count ? RANDOM_RUNS : 1); run++) {
            const ir_tensor *inputs = r.graph ? random_graph_inputs(&r, run) : NULL;
            const ir_tensor *outputs = interpret(r.graph, IR_AS_TYPED, r.symbols[run], inputs);
            const char *problem = outputs ? problem_of(&r, run, inputs, outputs) : "it did not run";
            if (problem) {
                random_graph_report(&cx, &r, run, problem);
                failures++;
                break;
            }
        }
        arena_free(&cx.arena);
    }
    assert_int_equal(failures, 0);
}

static const char *against_literal(const random_graph *r, int run, const ir_tensor *inputs,
                                   const ir_tensor *outputs)
{
    ir_context cx = {0};
    const ir_graph *literal = random_graph_create(&cx, r->seed, false).graph;
    const char *problem =
        compare(r->graph, outputs, interpret(literal, IR_AS_TYPED, r->symbols[run], inputs), NULL);
    arena_free(&cx.arena);
    return problem;
}

/* The graph inlined, with every other input that has a fixed shape made a constant. */
static const ir_graph *bind_inputs(const ir_graph *g, const ir_tensor *inputs)
{
    ir_builder *b = ir_builder_create(g->cx);
    ir_value *arguments = NEW_ARRAY(&g->cx->arena, ir_value, g->inputs.count);
    ir_value *results = NEW_ARRAY(&g->cx->arena, ir_value, g->outputs.count);
    for (int i = 0; i < g->inputs.count; i++) {
        const ir_type *type = &g->inputs.at[i].value->type;
        arguments[i] = ir_input(b, "x", type);
        if (i % 2 == 0 && ir_shape_is_static(&type->shape))
            arguments[i] = ir_constant(b, &inputs[i]);
    }
    ir_if(b, ir_scalar(b, IR_BOOL, 1), g, g, arguments, g->outputs.count, results);
    for (int i = 0; i < g->outputs.count; i++)
        ir_output(b, "y", results[i]);
    return ir_finish(b);
}

static const char *against_bound(const random_graph *r, int run, const ir_tensor *inputs,
                                 const ir_tensor *outputs)
{
    const ir_graph *g = bind_inputs(ir_rewrite(r->graph, NULL, NULL), inputs);
    return compare(r->graph, interpret(g, IR_AS_TYPED, r->symbols[run], inputs), outputs, NULL);
}

static const char *against_f64(const random_graph *r, int run, const ir_tensor *inputs,
                               const ir_tensor *outputs)
{
    if (r->wild) /* its conversions to f32 round */
        return NULL;
    return compare(r->graph, outputs, interpret(r->graph, IR_IN_F64, r->symbols[run], inputs),
                   r->tolerances.at);
}

static void simplifying_changes_no_bit(void **state)
{
    (void)state;
    for_each_run(against_literal);
}

static void rewriting_and_folding_change_no_bit(void **state)
{
    (void)state;
    for_each_run(against_bound);
}

static void tolerances_cover_rounding(void **state)
{
    (void)state;
    for_each_run(against_f64);
}

static void every_primitive_and_dtype_occurs(void **state)
{
    (void)state;
    bool ops[IR_OP_COUNT] = {0}, dtypes[IR_DTYPE_COUNT] = {0};
    for (uint64_t seed = 0; seed < 1000; seed++) {
        ir_context cx = {0};
        const ir_graph *g = random_graph_create(&cx, seed, true).graph;
        assert_non_null(g);
        for (int i = 0; i < g->nodes.count; i++)
            ops[g->nodes.at[i]->op] = dtypes[g->nodes.at[i]->results->type.dtype] = true;
        arena_free(&cx.arena);
    }
    for (int op = 0; op < IR_OP_COUNT; op++)
        /* These graphs find no extents and call no functions. */
        if (!ops[op] && !ir_is_pass_only((ir_op)op) && op != IR_MEASURE && op != IR_CUSTOM &&
            op != IR_DERIVED)
            fail_msg("no graph has a %s", ir_ops[op].name);
    for (int dtype = 0; dtype < IR_DTYPE_COUNT; dtype++)
        assert_true(dtypes[dtype]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(simplifying_changes_no_bit),
        cmocka_unit_test(rewriting_and_folding_change_no_bit),
        cmocka_unit_test(tolerances_cover_rounding),
        cmocka_unit_test(every_primitive_and_dtype_occurs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
