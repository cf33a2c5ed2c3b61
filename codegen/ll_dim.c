/* Dimension expressions as i64 arithmetic, arranged so that the back end can hoist what a loop does
 * not change and fold the constant into an address. */
#include "codegen/ll_internal.h"

#include <stdlib.h>

typedef ll_value (*instruction)(LLVMBuilderRef, ll_value, ll_value, const char *);

/* A NULL x stands for the instruction's identity. */
static ll_value join(ll *l, instruction build, ll_value x, ll_value y)
{
    if (!x)
        return y;
    int lanes = MAX(ll_lanes(x), ll_lanes(y));
    ll_value left = ll_splat(l, x, lanes);
    return build(l->builder, left, ll_splat(l, y, lanes), "");
}

/* Inner loops make their indices later, so a later atom tends to change more often. */
static int64_t volatility(const dim_monomial *m)
{
    int64_t latest = 0;
    for (int i = 0; i < m->degree; i++)
        if (m->atoms[i]->slots)
            latest = MAX(latest, 1 + (int64_t)m->atoms[i]->id);
    return latest;
}

static int by_volatility(const void *a, const void *b)
{
    const dim_monomial *x = *(const dim_monomial *const *)a;
    const dim_monomial *y = *(const dim_monomial *const *)b;
    if (volatility(x) != volatility(y))
        return volatility(x) < volatility(y) ? -1 : 1;
    return (x > y) - (x < y);
}

static ll_value monomial(ll *l, const dim_monomial *m, const ll_dim_scope *scope)
{
    ll_value product = m->scale == 1 ? NULL : ll_int(l, m->scale);
    for (int varying = 0; varying <= 1; varying++)
        for (int i = 0; i < m->degree; i++)
            if ((m->atoms[i]->slots != 0) == varying)
                product = join(l, LLVMBuildNSWMul, product, ll_dim(l, m->atoms[i], scope));
    return product;
}

/* Scalars are added up apart from vectors, so that they are splat only once. */
static ll_value sum(ll *l, dim d, const ll_dim_scope *scope)
{
    const dim_monomial **order = NEW_ARRAY(&l->cx->arena, const dim_monomial *, d->n_monomials);
    for (int i = 0; i < d->n_monomials; i++)
        order[i] = &d->monomials[i];
    qsort((void *)order, (size_t)d->n_monomials, sizeof *order, by_volatility);
    ll_value scalars = NULL;
    ll_value vectors = NULL;
    for (int i = 0; i < d->n_monomials; i++) {
        ll_value term = monomial(l, order[i], scope);
        ll_value *total = ll_lanes(term) == 1 ? &scalars : &vectors;
        *total = join(l, LLVMBuildNSWAdd, *total, term);
    }
    if (d->constant != 0)
        scalars = join(l, LLVMBuildNSWAdd, scalars, ll_int(l, d->constant));
    return vectors ? join(l, LLVMBuildNSWAdd, scalars, vectors) : scalars;
}

/* 32-bit division is the quicker, and by a constant it is the only one that x86 can vectorize. */
static ll_value divide_narrow(ll *l, ll_value a, ll_value b)
{
    ll_value narrow_a = ll_convert(l, IR_U64, IR_U32, a);
    ll_value narrow_b = ll_convert(l, IR_U64, IR_U32, b);
    ll_value quotient = join(l, LLVMBuildUDiv, narrow_a, narrow_b);
    return ll_convert(l, IR_U32, IR_U64, quotient);
}

static ll_value floor_divide(ll *l, dim d, const ll_dim_scope *scope)
{
    ll_value a = ll_dim(l, d->a, scope);
    int64_t constant = dim_is_const(d->b) ? d->b->constant : 0;
    if (constant > 0 && (constant & (constant - 1)) == 0)
        return join(l, LLVMBuildAShr, a, ll_int(l, __builtin_ctzll((uint64_t)constant)));
    ll_value b = ll_dim(l, d->b, scope);
    /* A lane past the end of its loop lies outside the interval, and must not trap either. */
    if (d->b->lo < 1 || d->b->slots)
        b = ll_binary(l, IR_MAX, IR_I64, b, ll_int(l, 1));
    if (d->a->lo < 0) {
        /* For a negative a, floor(a / b) = ~(~a / b). */
        ll_value sign = join(l, LLVMBuildAShr, a, ll_int(l, 63));
        ll_value quotient = join(l, LLVMBuildUDiv, join(l, LLVMBuildXor, a, sign), b);
        return join(l, LLVMBuildXor, quotient, sign);
    }
    bool narrow = d->a->hi <= INT32_MAX && d->b->hi <= INT32_MAX && !d->b->slots;
    return narrow ? divide_narrow(l, a, b) : join(l, LLVMBuildUDiv, a, b);
}

static ll_value compute(ll *l, dim d, const ll_dim_scope *scope)
{
    switch (d->kind) {
    case DIM_SUM: return sum(l, d, scope);
    case DIM_DIV: return floor_divide(l, d, scope);
    case DIM_MIN:
    case DIM_MAX: {
        ll_value a = ll_dim(l, d->a, scope);
        return ll_binary(l, d->kind == DIM_MIN ? IR_MIN : IR_MAX, IR_I64, a,
                         ll_dim(l, d->b, scope));
    }
    case DIM_SYMBOL:
    case DIM_INDEX:
    case DIM_DATA: break;
    }
    return scope->atom(d, scope->user);
}

ll_value ll_dim(ll *l, dim d, const ll_dim_scope *scope)
{
    if (dim_is_const(d))
        return ll_int(l, d->constant);
    if (!scope->known)
        return compute(l, d, scope);
    void **known = map_address_slot(&l->cx->arena, scope->known, d);
    if (!*known)
        *known = compute(l, d, scope);
    return *known;
}
