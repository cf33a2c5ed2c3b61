/* Bounds on dims, by interval arithmetic whose ends are dims themselves. */
#include "ir/dim_internal.h"

typedef struct dim_interval interval;

typedef struct bounding {
    uint64_t walk;
    int moment;
} bounding;

/* For an operation that is monotonic in each operand, though not always in the same direction. */
static interval corners(dim (*op)(dim, dim), interval x, interval y)
{
    dim a = op(x.lo, y.lo), b = op(x.lo, y.hi), c = op(x.hi, y.lo), d = op(x.hi, y.hi);
    return (interval){dim_min(dim_min(a, b), dim_min(c, d)), dim_max(dim_max(a, b), dim_max(c, d))};
}

static interval product(interval x, interval y)
{
    if (x.lo->lo < 0 || y.lo->lo < 0)
        return corners(dim_mul, x, y);
    return (interval){dim_mul(x.lo, y.lo), dim_mul(x.hi, y.hi)};
}

static interval interval_of(dim d, bounding b);

static interval sum_interval(dim d, bounding b)
{
    dim constant = dim_const(d->cx, d->constant), one = dim_const(d->cx, 1);
    interval sum = {constant, constant};
    for (const dim_monomial *m = d->monomials; m < d->monomials + d->n_monomials; m++) {
        interval term = {one, one};
        for (int i = 0; i < m->degree; i++)
            term = product(term, interval_of(m->atoms[i], b));
        sum.lo = dim_add(sum.lo, dim_muli(m->scale > 0 ? term.lo : term.hi, m->scale));
        sum.hi = dim_add(sum.hi, dim_muli(m->scale > 0 ? term.hi : term.lo, m->scale));
    }
    return sum;
}

static interval atom_interval(dim d, bounding b)
{
    interval x = interval_of(d->a, b);
    if (d->kind == DIM_SYMBOL)
        return (interval){dim_const(d->cx, d->lo), x.hi};
    interval y = interval_of(d->b, b);
    if (d->kind == DIM_DIV && y.lo != y.hi)
        return corners(dim_div, x, y);
    dim (*op)(dim, dim) = d->kind == DIM_DIV ? dim_div : d->kind == DIM_MIN ? dim_min : dim_max;
    return (interval){op(x.lo, y.lo), op(x.hi, y.hi)};
}

static interval interval_of(dim d, bounding b)
{
    if (d->moment <= b.moment)
        return (interval){d, d};
    if (d->mark->walk != b.walk) {
        interval own = d->kind == DIM_SUM ? sum_interval(d, b) : atom_interval(d, b);
        *d->mark = (struct dim_mark){b.walk, .interval = own};
    }
    return d->mark->interval;
}

dim dim_bound(dim d, int moment)
{
    return interval_of(d, (bounding){++d->cx->dim_walks, moment}).hi;
}
