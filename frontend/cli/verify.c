/* tgcc verify: compiled code against the interpreter. The model is compiled first without the
 * options that give up accuracy, and then with each of them, to show what each costs. */
#include "frontend/cli/call.h"
#include "frontend/comparison.h"

#include <inttypes.h>
#include <math.h>

enum {
    DEFAULT_SIZE = 3, /* 1 would hide a wrong stride, and an even size a wrong tail */
    MAX_TRIALS = 4,
};

typedef struct trial {
    plan_precision precision;
    plan_storage storage;
    const ir_tensor *outputs;
} trial;

typedef struct verification {
    cli *cli;
    call call; /* never compiled itself */
    int n_trials;
    trial trials[MAX_TRIALS];
    const ir_tensor *interpreted, *precise;
} verification;

static void choose_trials(verification *v, plan_precision precision, plan_storage storage)
{
    plan_precision base = precision == PLAN_REDUCED ? PLAN_STANDARD : precision;
    v->trials[v->n_trials++] = (trial){base, PLAN_AS_GIVEN, NULL};
    if (precision != base)
        v->trials[v->n_trials++] = (trial){precision, PLAN_AS_GIVEN, NULL};
    for (int i = 0, so_far = v->n_trials; storage != PLAN_AS_GIVEN && i < so_far; i++)
        v->trials[v->n_trials++] = (trial){v->trials[i].precision, storage, NULL};
}

static promise promise_of(const trial *t)
{
    if (t->precision == PLAN_REDUCED || t->storage != PLAN_AS_GIVEN)
        return PROMISE_LOSSY;
    return t->precision == PLAN_EXACT ? PROMISE_BITS : PROMISE_CLOSE;
}

static const char *trial_name(cli *c, const trial *t)
{
    static const char *const precisions[] = {
        [PLAN_STANDARD] = "standard", [PLAN_EXACT] = "exact", [PLAN_REDUCED] = "reduced"};
    static const char *const weights[] = {
        [PLAN_F16] = "f16", [PLAN_BF16] = "bf16", [PLAN_INT8] = "int8", [PLAN_INT4] = "int4"};
    if (t->storage == PLAN_AS_GIVEN)
        return precisions[t->precision];
    return arena_printf(&c->cx.arena, "%s, %s weights", precisions[t->precision],
                        weights[t->storage]);
}

/* A call writes the extents that it finds into its symbols, so each has a copy. */
static bool run_trial(const verification *v, trial *t)
{
    cli *c = v->cli;
    call k = v->call;
    k.symbols =
        arena_copy(&c->cx.arena, k.symbols, sizeof *k.symbols * (size_t)c->cx.symbols.count);
    c->options.planning.precision = t->precision;
    c->options.planning.storage = t->storage;
    bool ok = call_compile(&k, false) && call_run(&k) && call_collect(&k);
    t->outputs = k.outputs;
    return ok;
}

static const char *verdict(const comparison *found)
{
    return found->passes ? "ok" : "FAIL";
}

static void end_line(cli *c, const comparison *found, promise promised)
{
    static const char *const breaches[] = {
        [PROMISE_BITS] = "have other bits",
        [PROMISE_CLOSE] = "differ outright",
        [PROMISE_LOSSY] = "gained or lost a NaN or an infinity",
    };
    if (!found->same_shape)
        printf("  %s interpreted", tensor_type_text(&c->cx, &found->interpreted));
    if (found->broken)
        printf("  %" PRId64 " values %s", found->broken, breaches[promised]);
    putchar('\n');
}

static void print_output(cli *c, const char *name, const comparison *found, promise promised)
{
    printf("%-4s %s: %s", verdict(found), cli_printable(c, name),
           tensor_type_text(&c->cx, &found->compiled));
    if (found->same_shape && ir_is_float(found->compiled.dtype))
        printf("  error %.2g (interpreter %.2g)", found->error, found->interpreter_error);
    if (promised == PROMISE_BITS && found->passes)
        fputs("  the same bits", stdout);
    end_line(c, found, promised);
}

static void print_cost(cli *c, const trial *t, const comparison *found)
{
    printf("%-4s   %-22s", verdict(found), trial_name(c, t));
    if (!found->same_shape)
        printf("  %s, but", tensor_type_text(&c->cx, &found->compiled));
    else if (ir_is_float(found->compiled.dtype))
        printf("  largest %.1e  rms %.1e  cosine %.7f", found->error, found->rms_error,
               found->cosine);
    else
        printf("  %" PRId64 " of %" PRId64 " values changed", found->changed + found->broken,
               ir_tensor_count(&found->compiled));
    end_line(c, found, promise_of(t));
}

static double worst_value(const comparison *found, const ir_tensor *t)
{
    return ir_tensor_number(t, found->worst);
}

static bool explain(cli *c, const char *name, const trial *t, const comparison *found)
{
    ir_context *cx = &c->cx;
    if (!found->same_shape)
        return ir_fail(cx, NULL, "output '%s' differs (%s): it is %s compiled, but %s interpreted",
                       name, trial_name(c, t), tensor_type_text(cx, &found->compiled),
                       tensor_type_text(cx, &found->interpreted));
    return ir_fail(cx, NULL,
                   "output '%s' differs (%s): value %" PRId64
                   " is %.9g compiled, %.9g interpreted and %.9g in f64",
                   name, trial_name(c, t), found->worst, worst_value(found, &found->compiled),
                   worst_value(found, &found->interpreted), worst_value(found, &found->precise));
}

static bool judge(const verification *v, int output)
{
    cli *c = v->cli;
    const char *name = v->call.graph->outputs.at[output].name;
    bool ok = true;
    for (const trial *t = v->trials; t < v->trials + v->n_trials; t++) {
        comparison found = {.compiled = t->outputs[output],
                            .interpreted = v->interpreted[output],
                            .precise = v->precise[output]};
        compare(&found, promise_of(t), c->tolerance);
        if (t == v->trials)
            print_output(c, name, &found, promise_of(t));
        if (v->n_trials > 1)
            print_cost(c, t, &found);
        ok &= found.passes || explain(c, name, t, &found);
    }
    return ok;
}

bool cli_verify(cli *c)
{
    verification v = {.cli = c};
    choose_trials(&v, c->options.planning.precision, c->options.planning.storage);
    bool ok = call_prepare(&v.call, c, DEFAULT_SIZE);
    for (int i = 0; ok && i < v.n_trials; i++)
        ok = run_trial(&v, &v.trials[i]);
    v.interpreted = ok ? call_interpret(&v.call, IR_AS_TYPED) : NULL;
    v.precise = v.interpreted ? call_interpret(&v.call, IR_IN_F64) : NULL;
    if (!v.precise)
        return false;
    if (*call_sizes_text(&v.call))
        printf("at %s\n", cli_printable(c, call_sizes_text(&v.call)));
    for (int i = 0; i < v.call.graph->outputs.count; i++)
        ok &= judge(&v, i);
    return ok;
}
