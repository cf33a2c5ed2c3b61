/* Derivatives through random operators, against finite differences and against each other. */
#include "tests/differential/random_model.h"

#include <math.h>

enum { VALUE, FORWARD, REVERSE };
#define STEP 1e-6
#define TOLERANCE 1e-4

/* A small step does not show in a narrower float. */
static bool narrows(const ir_graph *g)
{
    bool found = false;
    for (int i = 0; i < g->nodes.count; i++) {
        const ir_node *node = g->nodes.at[i];
        found |= node->op == IR_CONVERT && node->operands[0]->type.dtype == IR_F64 &&
                 ir_is_float(node->results->type.dtype);
        for (int k = 0; k < ir_body_count(node); k++)
            found |= narrows(node->attrs.bodies[k]);
    }
    return found;
}

/* NaNs where the interpreter refuses. */
static const double *results_at(trial t, double step)
{
    static const double none[] = {NAN, NAN, NAN};
    arena *a = &t.graph->cx->arena;
    ir_tensor *in = t.calls[0].inputs =
        arena_copy(a, t.calls[0].inputs, sizeof *in * (size_t)t.graph->inputs.count);
    double *point = NEW_ARRAY(a, double, ir_tensor_count(in) + 1);
    for (int64_t i = 0; i < ir_tensor_count(in); i++)
        point[i] = ((double *)in[0].data)[i] + step * ((double *)in[1].data)[i];
    in[0].data = point;
    const ir_tensor *outputs = trial_interpret(&t, 0);
    return outputs ? outputs->data : none;
}

static bool differ(double x, double y, double tolerance)
{
    return fabs(x - y) > tolerance * (1 + fabs(y));
}

/* NaN at a kink, a step or a pole, where the differences disagree among themselves. */
static double measured_slope(const trial *t, double here)
{
    double ahead = (results_at(*t, STEP)[VALUE] - here) / STEP;
    double behind = (here - results_at(*t, -STEP)[VALUE]) / STEP;
    return differ(ahead, behind, TOLERANCE) ? NAN : (ahead + behind) / 2;
}

static const char *check_slopes(ir_context *cx, uint64_t seed, const ir_cpu *cpu, const void *count)
{
    (void)cpu;
    random_model r = random_model_of_slopes(cx, seed);
    ir_context *own = new_context(&cx->arena);
    trial t;
    if (!random_model_trial(own, &r, &t))
        return ir_error_text(own, own->errors.at);
    if (t.graph->states.count || model_uses(&r.model.graph, "StopGradient") || narrows(t.graph))
        return NULL;
    const double *found = results_at(t, 0), slope = measured_slope(&t, found[VALUE]);
    *(int *)count += isfinite(slope + found[FORWARD] + found[REVERSE]) && slope != 0;
    if (differ(found[FORWARD], slope, TOLERANCE) || differ(found[REVERSE], slope, TOLERANCE))
        return arena_printf(&cx->arena, "the slope is %.9g, but %.9g forwards and %.9g in reverse",
                            slope, found[FORWARD], found[REVERSE]);
    return NULL;
}

static void write_model(ir_context *cx, uint64_t seed, const ir_cpu *cpu, const void *user)
{
    (void)cpu;
    (void)user;
    random_model r = random_model_of_slopes(cx, seed);
    if (random_model_write(cx, &r, 0, random_model_stem(cx, seed)))
        fprintf(stderr, "see %s.json\n", random_model_stem(cx, seed));
}

static void derivatives_match_finite_differences(void **state)
{
    (void)state;
    int *compared = shared_memory(sizeof *compared);
    check_seeds((seed_test){check_slopes, write_model, compared}, 1000);
    printf("%d slopes were finite, smooth and not 0\n", *compared);
    assert_true(*compared > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(derivatives_match_finite_differences)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
