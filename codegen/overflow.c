/* Bounds as polynomials with positive coefficients. Models have few symbols, so these have few
 * terms. Symbols are never negative. */
#include "codegen/overflow.h"

#include <math.h>
#include <string.h>

static double add(double x, double y)
{
    return x + y;
}

/* Adds a term, combining its scale with that of a like one. */
static void merge_term(arena *a, bound *into, bound_term term, double (*combine)(double, double))
{
    for (int i = 0; i < into->count; i++) {
        bound_term *like = &into->at[i];
        if (like->degree == term.degree &&
            (!term.degree || !memcmp(like->symbols, term.symbols, term.degree * sizeof(dim)))) {
            like->scale = combine(like->scale, term.scale);
            return;
        }
    }
    PUSH(a, *into, term);
}

static void merge(arena *a, bound *into, bound more, double (*combine)(double, double))
{
    for (int i = 0; i < more.count; i++)
        merge_term(a, into, more.at[i], combine);
}

static bound constant_bound(arena *a, double value)
{
    bound result = {0};
    PUSH(a, result, (bound_term){.scale = fabs(value)});
    return result;
}

static bound_term term_product(arena *a, bound_term x, bound_term y)
{
    dim *symbols = NEW_ARRAY(a, dim, x.degree + y.degree);
    for (int i = 0, j = 0, at = 0; at < x.degree + y.degree; at++) {
        bool from_x = j == y.degree || (i < x.degree && x.symbols[i]->slot < y.symbols[j]->slot);
        symbols[at] = from_x ? x.symbols[i++] : y.symbols[j++];
    }
    return (bound_term){x.scale * y.scale, x.degree + y.degree, symbols};
}

static bound product(arena *a, bound x, bound y)
{
    bound result = {0};
    for (int i = 0; i < x.count; i++)
        for (int j = 0; j < y.count; j++)
            merge_term(a, &result, term_product(a, x.at[i], y.at[j]), add);
    return result;
}

static bound bound_of(overflow_bound *b, dim d);

static bound sum_bound(overflow_bound *b, dim d)
{
    arena *a = &b->cx->arena;
    bound result = constant_bound(a, (double)d->constant);
    for (int n = 0; n < d->n_monomials; n++) {
        const dim_monomial *m = &d->monomials[n];
        bound term = constant_bound(a, (double)m->scale);
        for (int i = 0; i < m->degree; i++)
            term = product(a, term, bound_of(b, m->atoms[i]));
        merge(a, &result, term, add);
    }
    return result;
}

static bound binary_bound(overflow_bound *b, dim d)
{
    arena *a = &b->cx->arena;
    bound x = bound_of(b, d->a), y = bound_of(b, d->b), result = {0};
    if (d->kind == DIM_DIV) {
        result = product(a, x, constant_bound(a, 1.0 / (double)MAX(d->b->lo, 1)));
        merge(a, &result, constant_bound(a, 1), add);
        return result;
    }
    /* Either operand bounds a minimum, but a constant one may be a limit that is never near. */
    if (d->kind == DIM_MIN && d->lo >= 0) {
        bool first = dim_is_const(d->b) || (!dim_is_const(d->a) && d->a->hi <= d->b->hi);
        return first ? x : y;
    }
    merge(a, &result, x, fmax);
    merge(a, &result, y, fmax);
    return result;
}

static bound bound_of(overflow_bound *b, dim d)
{
    arena *a = &b->cx->arena;
    void **known = map_address_slot(a, &b->known, d);
    if (*known)
        return *(bound *)*known;
    bound result = {0};
    if (d->kind == DIM_SYMBOL && d->moment != DIM_GIVEN)
        result = bound_of(b, d->a);
    else if (d->kind == DIM_SYMBOL)
        PUSH(a, result, (bound_term){1, 1, arena_copy(a, &d, sizeof d)});
    else
        result = d->kind == DIM_SUM ? sum_bound(b, d) : binary_bound(b, d);
    /* A constant cannot overflow, however large it is. */
    if (!dim_is_const(d))
        merge(a, &b->worst, result, fmax);
    *known = arena_copy(a, &result, sizeof result);
    return result;
}

void overflow_cover(overflow_bound *b, dim d)
{
    bound_of(b, d);
}

double overflow_ceiling(const overflow_bound *b)
{
    double total = 0;
    for (int i = 0; i < b->worst.count; i++) {
        double term = b->worst.at[i].scale;
        for (int j = 0; j < b->worst.at[i].degree; j++)
            term *= (double)b->worst.at[i].symbols[j]->hi + 1;
        total += term;
    }
    return total;
}
