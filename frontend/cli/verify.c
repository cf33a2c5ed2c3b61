/* tgcc verify: compiled code against the interpreter.
 *
 * Reordered sums make the two differ, and neither is the truth, so each is measured against the
 * interpreter's f64 mode. Compiled code passes if it is within the tolerance, or not much worse
 * than the interpreter on a model that is itself ill-conditioned. */
#include "frontend/cli/call.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum {
    DEFAULT_SIZE = 3, /* 1 would hide a wrong stride, and an even size a wrong tail */
    SLACK = 4,        /* times the interpreter's own error */
};

typedef struct comparison {
    double scale;                       /* the largest finite true magnitude */
    double compiled, interpreted;       /* the largest error of each */
    int64_t worst;                      /* where the compiled one is */
    int64_t mismatches, first_mismatch; /* among integers, NaNs and infinities */
} comparison;

/* One output, computed each way. */
typedef struct results {
    const ir_tensor *compiled, *interpreted, *precise;
} results;

static double value_at(const ir_tensor *t, int64_t i)
{
    return ir_bits_to_double(t->dtype, ir_tensor_get(t, i));
}

static bool same_at(const ir_tensor *a, const ir_tensor *b, int64_t i)
{
    double x = value_at(a, i);
    double y = value_at(b, i);
    if (ir_is_float(a->dtype) || a->dtype == IR_BOOL)
        return x == y || (isnan(x) && isnan(y));
    return ir_tensor_get(a, i) == ir_tensor_get(b, i);
}

static void compare_at(const results *r, int64_t i, comparison *c)
{
    double compiled = value_at(r->compiled, i);
    double interpreted = value_at(r->interpreted, i);
    if (!ir_is_float(r->compiled->dtype) || !isfinite(compiled) || !isfinite(interpreted)) {
        bool agrees =
            same_at(r->compiled, r->interpreted, i) || same_at(r->compiled, r->precise, i);
        if (!agrees && c->mismatches++ == 0)
            c->first_mismatch = i;
        return;
    }
    double truth = isfinite(value_at(r->precise, i)) ? value_at(r->precise, i) : interpreted;
    c->scale = fmax(c->scale, fabs(truth));
    c->interpreted = fmax(c->interpreted, fabs(interpreted - truth));
    if (fabs(compiled - truth) > c->compiled) {
        c->compiled = fabs(compiled - truth);
        c->worst = i;
    }
}

/* One rounding of the result may fall either way. */
static double spacing(ir_dtype dtype)
{
    return ir_bits_to_double(dtype, ir_bits_from_double(dtype, 1) + 1) - 1;
}

static bool same_shape(const ir_tensor *a, const ir_tensor *b)
{
    return memcmp(a->shape, b->shape, sizeof *a->shape * (size_t)a->rank) == 0;
}

/* Rounding can change an extent that depends on the data; then only like shapes are compared. */
static bool judge(cli *c, const char *name, results *r)
{
    if (!same_shape(r->compiled, r->precise))
        r->precise = r->interpreted;
    if (!same_shape(r->compiled, r->interpreted))
        r->interpreted = r->precise;
    if (!same_shape(r->compiled, r->interpreted))
        return ir_fail(&c->cx, NULL, "output '%s' differs: it is %s compiled, but %s interpreted",
                       name, tensor_type_text(&c->cx, r->compiled),
                       tensor_type_text(&c->cx, r->interpreted));
    comparison found = {0};
    ir_dtype dtype = r->compiled->dtype;
    for (int64_t i = 0, count = ir_tensor_count(r->compiled); i < count; i++)
        compare_at(r, i, &found);
    double scale = found.scale > 0 ? found.scale : 1;
    double tolerance = ir_is_half(dtype) ? fmax(c->tolerance, spacing(dtype)) : c->tolerance;
    bool ok =
        !found.mismatches && found.compiled <= fmax(tolerance * scale, SLACK * found.interpreted);

    printf("%-4s %s: %s", ok ? "ok" : "FAIL", cli_printable(c, name),
           tensor_type_text(&c->cx, r->compiled));
    if (ir_is_float(dtype))
        printf("  error %.2g (interpreter %.2g)", found.compiled / scale,
               found.interpreted / scale);
    if (found.mismatches)
        printf("  %" PRId64 " values differ outright", found.mismatches);
    putchar('\n');
    int64_t i = found.mismatches ? found.first_mismatch : found.worst;
    return ok || ir_fail(&c->cx, NULL,
                         "output '%s' differs: value %" PRId64
                         " is %.9g compiled, %.9g interpreted and %.9g in f64",
                         name, i, value_at(r->compiled, i), value_at(r->interpreted, i),
                         value_at(r->precise, i));
}

bool cli_verify(cli *c)
{
    call k;
    if (!call_prepare(&k, c, DEFAULT_SIZE) || !call_compile(&k, false) || !call_run(&k) ||
        !call_collect(&k))
        return false;
    const ir_tensor *interpreted = call_interpret(&k, IR_AS_TYPED);
    const ir_tensor *precise = interpreted ? call_interpret(&k, IR_IN_F64) : NULL;
    if (!precise)
        return false;
    if (*call_sizes_text(&k))
        printf("at %s\n", call_sizes_text(&k));
    bool ok = true;
    for (int i = 0; i < k.graph->outputs.count; i++)
        ok &= judge(c, k.graph->outputs.at[i].name,
                    &(results){&k.outputs[i], &interpreted[i], &precise[i]});
    return ok;
}
