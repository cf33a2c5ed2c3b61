/* What the files that implement passes/tile.h share. */
#ifndef PASSES_TILE_INTERNAL_H
#define PASSES_TILE_INTERNAL_H

#include "passes/tile.h"

#include <math.h>

enum { SHORT_LOOP = 4 }; /* is unrolled when its turns share work */

typedef struct tiling {
    nest *n;
    const ir_cpu *cpu;
    term_list parts;
    term reduction; /* NULL unless it usually runs */
    tile tile;
    int fixed_points; /* of the loops that are unrolled in any case */
    loop *lane;

    /* The rest is for a reduction. */
    loop *inner;  /* its innermost loop */
    loop *window; /* the same, if it is short enough to unroll */
    int held;     /* see count_held */
    int epilogue_registers;
} tiling;

static inline bool depends(term t, const loop *l)
{
    return l && t->slots & SLOT_BIT(l->slot);
}

static inline bool is_reduce_loop(const loop *l)
{
    return l && SLOT_BIT(l->slot) & REDUCE_SLOTS;
}

static inline double length(const loop *l)
{
    return fmax(dim_estimate(l->extent), 1);
}

/* Whether it always runs the same few turns. */
static inline bool is_short(const loop *l, int most)
{
    return dim_is_const(l->count) && l->count == l->extent && l->count->constant <= most;
}

static inline int most_vectors(const tiling *s, int limit)
{
    return s->lane ? (int)MIN(limit, (s->lane->extent->hi - 1) / s->n->lanes + 1) : 1;
}

/* For one vector of the term, with `lane` in its lanes. */
double term_instructions(term t, const loop *lane, int lanes);
/* Once the lanes are chosen. */
void tile_reduction(tiling *s);

#endif
