/* What depends on the order of dims: proofs of inequalities, minimum, maximum and division. */
#include "ir/dim_internal.h"

#include <stdlib.h>

/* Eliminations that one proof may try. Index arithmetic needs one for each loop variable. */
enum { PROOF_STEPS = 24 };

/* Of the atoms that have bounds other than their range, the one made last is inside no other. */
static dim outermost_atom(dim d)
{
    dim found = NULL;
    for (int i = 0; i < dim_monomial_count(d); i++) {
        dim_monomial m = dim_monomial_at(d, i);
        for (int j = 0; j < m.degree; j++)
            if (m.atoms[j]->a && (!found || m.atoms[j]->id > found->id))
                found = m.atoms[j];
    }
    return found;
}

static bool nonnegative(dim d, int *steps);

/* Whether rest + scale * bound >= 0. */
static bool holds_at(dim rest, dim scale, dim bound, int *steps)
{
    return nonnegative(dim_add(rest, dim_mul(scale, bound)), steps);
}

/* Replaces one atom at a time by the bound of it that makes d least. */
static bool nonnegative(dim d, int *steps)
{
    if (d->lo >= 0 || d->hi < 0 || --*steps < 0)
        return d->lo >= 0;
    dim atom = outermost_atom(d), scale = atom ? dim_coefficient(d, atom) : NULL;
    if (!scale)
        return false;
    bool rising = nonnegative(scale, steps);
    if (!rising && !nonnegative(dim_muli(scale, -1), steps))
        return false;
    dim rest = dim_sub(d, dim_mul(scale, atom)), a = atom->a, b = atom->b;
    switch (atom->kind) {
    case DIM_INDEX:
    case DIM_DATA:
        return rising ? nonnegative(rest, steps) : holds_at(rest, scale, dim_addi(a, -1), steps);
    case DIM_MIN:
    case DIM_MAX:
        if (rising == (atom->kind == DIM_MIN))
            return holds_at(rest, scale, a, steps) && holds_at(rest, scale, b, steps);
        return holds_at(rest, scale, a, steps) || holds_at(rest, scale, b, steps);
    case DIM_DIV:
        if (rising && atom->lo >= 0 && nonnegative(rest, steps))
            return true;
        if (!dim_is_const(b))
            return false;
        /* a - (b - 1) <= b * floor(a / b) <= a, and an integer above -1 is not negative. */
        return holds_at(dim_addi(dim_mul(rest, b), b->constant - 1), scale,
                        rising ? dim_addi(a, 1 - b->constant) : a, steps);
    case DIM_SYMBOL: return rising ? nonnegative(rest, steps) : holds_at(rest, scale, a, steps);
    case DIM_SUM: break;
    }
    return false;
}

/* Whether b - a >= gap. */
static bool proves_gap(dim a, dim b, int gap)
{
    int steps = PROOF_STEPS, attempt = dim_attempt_begin(a->cx);
    bool proved = nonnegative(dim_addi(dim_sub(b, a), -gap), &steps);
    return dim_attempt_end(a->cx, attempt) && proved;
}

bool dim_proves_le(dim a, dim b)
{
    if (a == b || dim_is(b, INT64_MAX) || dim_is(a, INT64_MIN))
        return true;
    if (a->hi <= b->lo && a->hi != INT64_MAX && b->lo != INT64_MIN)
        return true;
    return a->lo <= b->hi && proves_gap(a, b, 0);
}

bool dim_proves_lt(dim a, dim b)
{
    return a->hi < b->lo || (a->lo < b->hi && proves_gap(a, b, 1));
}

static dim extreme(dim_kind kind, dim a, dim b)
{
    bool least = kind == DIM_MIN;
    if (dim_proves_le(a, b))
        return least ? a : b;
    if (dim_proves_le(b, a))
        return least ? b : a;
    return dim_intern(&(struct dim_node){
        .cx = a->cx,
        .kind = kind,
        .a = a->id < b->id ? a : b,
        .b = a->id < b->id ? b : a,
        .lo = least ? MIN(a->lo, b->lo) : MAX(a->lo, b->lo),
        .hi = least ? MIN(a->hi, b->hi) : MAX(a->hi, b->hi),
        .slots = a->slots | b->slots,
    });
}

dim dim_min(dim a, dim b)
{
    return extreme(DIM_MIN, a, b);
}

dim dim_max(dim a, dim b)
{
    return extreme(DIM_MAX, a, b);
}

dim dim_quotient_atom(dim a, dim b)
{
    int64_t lo = a->lo == INT64_MIN ? INT64_MIN : floor_div(a->lo, a->lo < 0 ? b->lo : b->hi);
    int64_t hi = a->hi == INT64_MAX ? INT64_MAX : floor_div(a->hi, a->hi < 0 ? b->hi : b->lo);
    if (lo == hi)
        return dim_const(a->cx, lo);
    return dim_intern(&(struct dim_node){
        .cx = a->cx,
        .kind = DIM_DIV,
        .a = a,
        .b = b,
        .lo = lo,
        .hi = hi,
        .slots = a->slots | b->slots,
    });
}

/* Divides m by `divisor` if that leaves nothing over. */
static bool divide_monomial(dim_monomial *m, const dim_monomial *divisor)
{
    if (divisor->scale == 0 || m->scale == INT64_MIN || m->scale % divisor->scale)
        return false;
    dim_monomial rest = {.scale = m->scale / divisor->scale};
    int matched = 0;
    for (int i = 0; i < m->degree; i++)
        if (matched < divisor->degree && m->atoms[i] == divisor->atoms[matched])
            matched++;
        else
            rest.atoms[rest.degree++] = m->atoms[i];
    *m = rest;
    return matched == divisor->degree;
}

/* Long division: the q that takes every multiple of b's leading monomial out of a - q * b. */
static dim whole_part(dim a, dim b)
{
    int n = dim_monomial_count(b), overflows = a->cx->dim_overflows;
    dim_monomial lead = n ? dim_monomial_at(b, n - 1) : (dim_monomial){.scale = b->constant};
    dim q = dim_const(a->cx, n ? 0 : floor_div(a->constant, b->constant));
    dim rest = dim_sub(a, dim_mul(q, b));
    for (int i = dim_monomial_count(rest) - 1; i >= 0 && a->cx->dim_overflows == overflows; i--) {
        dim_monomial m = dim_monomial_at(rest, i);
        if (divide_monomial(&m, &lead)) {
            q = dim_add(q, dim_from_monomial(a->cx, &m));
            rest = dim_sub(a, dim_mul(q, b));
            i = dim_monomial_count(rest);
        }
    }
    return q;
}

dim dim_exact_div(dim a, dim b)
{
    if (dim_is_const(b) && b->constant <= 0)
        return NULL;
    int attempt = dim_attempt_begin(a->cx);
    dim q = whole_part(a, b), product = dim_mul(q, b);
    return dim_attempt_end(a->cx, attempt) && product == a ? q : NULL;
}

int64_t greatest_common_divisor(int64_t a, int64_t b)
{
    return b == 0 ? llabs(a) : greatest_common_divisor(b, a % b);
}

static bool is_remainder(dim r, dim b)
{
    return dim_proves_le(dim_const(r->cx, 0), r) && dim_proves_lt(r, b);
}

/* floor(r / b) for a constant b that divides no monomial of r. */
static dim divide_rest(dim r, dim b)
{
    /* (g x + y) / (g c) = x / c where 0 <= y < g */
    for (int i = 0; i < r->n_monomials; i++) {
        int64_t g = greatest_common_divisor(r->monomials[i].scale, b->constant);
        if (g == 1)
            continue;
        dim unit = dim_const(r->cx, g), x = whole_part(r, unit);
        if (is_remainder(dim_sub(r, dim_muli(x, g)), unit))
            return dim_divi(x, b->constant / g);
    }
    /* (x / c + k) / b = (x + k c) / (c b) */
    dim inner = dim_addi(r, -r->constant);
    if (inner->kind == DIM_DIV && dim_is_const(inner->b))
        return dim_div(dim_add(inner->a, dim_muli(inner->b, r->constant)), dim_mul(inner->b, b));
    return dim_quotient_atom(r, b);
}

static dim simplify_quotient(dim a, dim b)
{
    dim q = whole_part(a, b), r = dim_sub(a, dim_mul(q, b));
    if (dim_is(r, 0) || is_remainder(r, b))
        return q;
    return dim_is_const(b) ? dim_add(q, divide_rest(r, b)) : dim_quotient_atom(a, b);
}

dim dim_div(dim a, dim b)
{
    if (b->hi <= 1)
        return a;
    if (dim_is_const(a) && dim_is_const(b))
        return dim_const(a->cx, floor_div(a->constant, b->constant));
    int attempt = dim_attempt_begin(a->cx);
    dim q = simplify_quotient(a, b);
    return dim_attempt_end(a->cx, attempt) ? q : dim_quotient_atom(a, b);
}

dim dim_divi(dim a, int64_t b)
{
    return dim_div(a, dim_const(a->cx, b));
}

dim dim_mod(dim a, dim b)
{
    return dim_sub(a, dim_mul(dim_div(a, b), b));
}

dim dim_ceil_div(dim a, dim b)
{
    return dim_div(dim_addi(dim_add(a, b), -1), b);
}

dim dim_ceil_divi(dim a, int64_t b)
{
    return dim_divi(dim_addi(a, b - 1), b);
}
