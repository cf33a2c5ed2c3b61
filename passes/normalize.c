/* A nest's loops start as the axes of its result. Here they become the loops that its addresses are
 * linear in, as few as can be, ordered from the largest stride to the smallest. */
#include "passes/nest.h"

#include <math.h>

static dim_sequence dims_of(const nest *n)
{
    dim_sequence dims = {0};
    term_list parts = term_parts(n->root);
    for (int i = 0; i < parts.count; i++)
        for (int j = 0; j < parts.at[i]->n_dims; j++)
            if (parts.at[i]->dims[j]->slots)
                PUSH(&n->root->pool->cx->arena, dims, parts.at[i]->dims[j]);
    return dims;
}

static void remove_loop(loop_list *loops, int at)
{
    loops->count--;
    for (int i = at; i < loops->count; i++)
        loops->at[i] = loops->at[i + 1];
}

static bool is_whole(const loop *l)
{
    return l->count == l->extent;
}

/* The number of turns of l after which some quotient in d moves on, if that divides the loop. */
static dim find_factor(dim d, const loop *l)
{
    if (!(d->slots & SLOT_BIT(l->slot)))
        return NULL;
    dim factor = NULL;
    if (d->kind == DIM_DIV) {
        dim stride = dim_stride(d->a, l->slot);
        if (!stride)
            return find_factor(d->a, l);
        factor = dim_exact_div(d->b, stride);
        bool divides =
            factor && factor->hi > 1 && factor != l->extent && dim_exact_div(l->extent, factor);
        return divides ? factor : NULL;
    }
    for (int i = 0; i < d->n_monomials && !factor; i++)
        for (int j = 0; j < d->monomials[i].degree && !factor; j++)
            factor = find_factor(d->monomials[i].atoms[j], l);
    return factor;
}

static bool split_one(nest *n, loop_list *loops, int first_slot)
{
    dim_sequence dims = dims_of(n);
    int free_slot = first_slot;
    while (find_loop(loops, free_slot))
        free_slot++;
    for (int i = 0; i < loops->count && loops->count < MAX_LOOPS; i++) {
        loop *outer = &loops->at[i];
        for (int j = 0; j < dims.count && is_whole(outer); j++) {
            dim factor = find_factor(dims.at[j], outer);
            if (!factor)
                continue;
            loop inner = {
                .slot = free_slot, .extent = factor, .count = factor, .serial = outer->serial};
            outer->extent = outer->count = dim_exact_div(outer->extent, factor);
            substitution s = {0};
            substitution_add(&s, outer->slot,
                             dim_add(dim_mul(loop_index(outer), factor), loop_index(&inner)));
            n->root = term_substitute(n->root, &s);
            for (int k = loops->count++; k > i + 1; k--)
                loops->at[k] = loops->at[k - 1];
            loops->at[i + 1] = inner;
            return true;
        }
    }
    return false;
}

static bool move_together(const dim_sequence *dims, const loop *outer, const loop *inner)
{
    bool keeps_order = outer->serial ? inner->serial && inner == outer + 1 : !inner->serial;
    if (!keeps_order || !is_whole(inner) || inner->extent->lo < 0 || dim_is(outer->extent, 1))
        return false;
    for (int i = 0; i < dims->count; i++) {
        dim far = dim_stride(dims->at[i], outer->slot), near = dim_stride(dims->at[i], inner->slot);
        if (!far || !near || far != dim_mul(near, inner->extent))
            return false;
    }
    return true;
}

static bool merge_one(nest *n, loop_list *loops)
{
    dim_sequence dims = dims_of(n);
    for (int i = 0; i < loops->count; i++)
        for (int j = 0; j < loops->count; j++) {
            loop *outer = &loops->at[i], *inner = &loops->at[j];
            if (i == j || !move_together(&dims, outer, inner))
                continue;
            inner->last_count =
                dim_is_const(inner->extent) ? outer->last_count * inner->extent->constant : 0;
            inner->count = dim_mul(outer->count, inner->extent);
            inner->extent = dim_mul(outer->extent, inner->extent);
            substitution s = {0};
            substitution_add(&s, outer->slot, dim_const(outer->extent->cx, 0));
            substitution_add(&s, inner->slot, loop_index(inner));
            n->root = term_substitute(n->root, &s);
            remove_loop(loops, i);
            return true;
        }
    return false;
}

static double distance(term memory, const loop *l)
{
    dim stride = term_stride(memory, l->slot);
    return stride && !l->serial ? fabs(dim_estimate(stride)) : INFINITY;
}

/* Serial loops keep their order, outside the others. */
static void sort_by_stride(loop_list *loops, term memory)
{
    for (int i = 1; i < loops->count; i++)
        for (int j = i;
             j > 0 && distance(memory, &loops->at[j - 1]) < distance(memory, &loops->at[j]); j--) {
            loop inner = loops->at[j - 1];
            loops->at[j - 1] = loops->at[j];
            loops->at[j] = inner;
        }
}

/* Packed weights, or else the first load, set the order of a reduction. */
static term leading_load(const nest *n)
{
    term found = NULL;
    term_list parts = term_parts(n->root);
    for (int i = 0; i < parts.count; i++)
        if (parts.at[i]->kind == TERM_LOAD && parts.at[i]->slots & REDUCE_SLOTS &&
            (!found || parts.at[i]->panel))
            found = parts.at[i];
    return found;
}

static void simplify_loops(nest *n, loop_list *loops, int first_slot, int least)
{
    for (int i = loops->count - 1; i >= 0 && loops->count > least; i--)
        if (dim_is(loops->at[i].count, 1) && is_whole(&loops->at[i]))
            remove_loop(loops, i);
    while (split_one(n, loops, first_slot))
        continue;
    while (merge_one(n, loops))
        continue;
}

void nest_normalize(nest *n)
{
    simplify_loops(n, &n->loops, FIRST_PARALLEL_SLOT, 0);
    simplify_loops(n, &n->reduce_loops, FIRST_REDUCE_SLOT, 1);
    if (!nest_reduction(n))
        n->reduce_loops.count = 0;
    sort_by_stride(&n->loops, n->root);
    term leader = leading_load(n);
    if (leader)
        sort_by_stride(&n->reduce_loops, leader);
}
