/* Measures the difference between two results, and holds it to a promise. */
#include "frontend/comparison.h"

#include <math.h>
#include <string.h>

#define DEFAULT_TOLERANCE 1e-4
/* A model may itself be ill-conditioned, so this many times the interpreter's error passes too. */
enum { SLACK = 4 };

/* Over the finite floats. The sums are long, since the square of an f64 may overflow one. */
typedef struct totals {
    double largest, error, interpreter_error;
    long double truth_squared, found_squared, error_squared, product;
} totals;

static bool same_at(const ir_tensor *a, const ir_tensor *b, int64_t i)
{
    double x = ir_tensor_number(a, i), y = ir_tensor_number(b, i);
    if (ir_is_float(a->dtype) || a->dtype == IR_BOOL)
        return (x == y && !signbit(x) == !signbit(y)) || (isnan(x) && isnan(y));
    return ir_tensor_get(a, i) == ir_tensor_get(b, i);
}

static bool agrees_at(const comparison *c, int64_t i)
{
    return same_at(&c->compiled, &c->interpreted, i) || same_at(&c->compiled, &c->precise, i);
}

static bool keeps_promise_at(const comparison *c, promise promised, int64_t i)
{
    bool finite = isfinite(ir_tensor_number(&c->compiled, i));
    bool alike = finite == (bool)isfinite(ir_tensor_number(&c->interpreted, i));
    switch (promised) {
    case PROMISE_BITS: return same_at(&c->compiled, &c->interpreted, i);
    case PROMISE_CLOSE:
        return (ir_is_float(c->compiled.dtype) && finite && alike) || agrees_at(c, i);
    case PROMISE_LOSSY: return alike || finite == (bool)isfinite(ir_tensor_number(&c->precise, i));
    }
    return false;
}

/* Returns whether this is the largest error so far. */
static bool add_float(totals *t, double found, double interpreted, double precise)
{
    if (!isfinite(found) || !isfinite(interpreted))
        return false;
    double truth = isfinite(precise) ? precise : interpreted, error = fabs(found - truth);
    bool is_worst = error > t->error;
    t->largest = fmax(t->largest, fabs(truth));
    t->error = fmax(t->error, error);
    t->interpreter_error = fmax(t->interpreter_error, fabs(interpreted - truth));
    t->truth_squared += (long double)truth * truth;
    t->found_squared += (long double)found * found;
    t->error_squared += (long double)error * error;
    t->product += (long double)found * truth;
    return is_worst;
}

/* Errors are absolute where the truth is all zeros. */
static void summarize(comparison *c, const totals *t)
{
    double scale = t->largest > 0 ? t->largest : 1;
    long double power = t->largest > 0 ? t->truth_squared : MAX(ir_tensor_count(&c->compiled), 1);
    long double lengths = sqrtl(t->truth_squared * t->found_squared);
    c->error = t->error / scale;
    c->interpreter_error = t->interpreter_error / scale;
    c->rms_error = (double)sqrtl(t->error_squared / power);
    c->cosine = lengths > 0 ? (double)(t->product / lengths) : t->error == 0;
}

static void measure(comparison *c, promise promised)
{
    totals t = {0};
    for (int64_t i = 0, count = ir_tensor_count(&c->compiled); i < count; i++) {
        if (!keeps_promise_at(c, promised, i) && c->broken++ == 0)
            c->worst = i;
        bool is_worst =
            ir_is_float(c->compiled.dtype)
                ? add_float(&t, ir_tensor_number(&c->compiled, i),
                            ir_tensor_number(&c->interpreted, i), ir_tensor_number(&c->precise, i))
                : promised == PROMISE_LOSSY && !agrees_at(c, i) && c->changed++ == 0;
        if (is_worst && !c->broken)
            c->worst = i;
    }
    summarize(c, &t);
}

static bool same_shape(const ir_tensor *a, const ir_tensor *b)
{
    return memcmp(a->shape, b->shape, sizeof *a->shape * (size_t)a->rank) == 0;
}

/* Rounding can change an extent that depends on the data; then only like shapes are compared. */
static bool match_shapes(comparison *c, promise promised)
{
    if (!same_shape(&c->compiled, &c->precise))
        c->precise = c->interpreted;
    if (!same_shape(&c->compiled, &c->interpreted) && promised != PROMISE_BITS)
        c->interpreted = c->precise;
    return same_shape(&c->compiled, &c->interpreted);
}

/* One rounding of the result may fall either way. */
static double spacing(ir_dtype dtype)
{
    return ir_bits_to_double(dtype, ir_bits_from_double(dtype, 1) + 1) - 1;
}

static bool is_within(const comparison *c, double tolerance)
{
    ir_dtype dtype = c->compiled.dtype;
    if (c->changed)
        return (double)c->changed <= tolerance * (double)ir_tensor_count(&c->compiled);
    tolerance = ir_is_half(dtype) ? fmax(tolerance, spacing(dtype)) : tolerance;
    return c->error <= fmax(tolerance, SLACK * c->interpreter_error);
}

void compare(comparison *c, promise promised, double tolerance)
{
    bool unbounded = promised == PROMISE_LOSSY && isnan(tolerance);
    c->same_shape = match_shapes(c, promised);
    if (c->same_shape)
        measure(c, promised);
    tolerance = isnan(tolerance) ? DEFAULT_TOLERANCE : tolerance;
    c->passes = !c->broken && (unbounded || (c->same_shape && is_within(c, tolerance)));
}
