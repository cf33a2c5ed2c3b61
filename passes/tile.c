/* Picks a nest's lanes by counting the instructions that it would run, unrolls the loops that have
 * to be, and tiles a nest without a reduction. */
#include "passes/tile_internal.h"

#include <stdlib.h>

/* In instructions. */
enum {
    ACROSS_LANES = 12,     /* to join the lanes of a vector */
    INTERLEAVED_STORE = 3, /* two shuffles and the store */
    PER_CHOICE = 2,        /* a comparison and a select */
    INDEX_CHECK = 4,
    PER_SHUFFLED_VECTOR = 2, /* a load and a shuffle, for each vector that a strided load spans */
    PLAIN_BUDGET = 64,       /* that a step of an elementwise loop is unrolled to */
};
#define PER_GATHERED_LANE 1.5

enum {
    MAX_POINTS = 64,       /* in any tile */
    MAX_PLAIN_VECTORS = 4, /* by then the loop's own instructions no longer show */
    MIN_TRANSPOSED = 4,    /* shorter rows are as quickly gathered */
    MAX_TRANSPOSED = 16,   /* more rows would not fit the registers */
};

double term_instructions(term t, const loop *lane, int lanes)
{
    if (t->kind == TERM_APPLY)
        return ir_ops[t->op].cost;
    if (t->kind == TERM_CHOOSE)
        return lane && t->dims[0]->slots & SLOT_BIT(lane->slot) ? PER_CHOICE * t->n_operands : 0;
    if (!term_is_memory(t))
        return t->kind == TERM_CHECK ? INDEX_CHECK : 0;
    dim stride = lane ? term_stride(t, lane->slot) : NULL;
    if (!lane || (stride && (dim_is(stride, 0) || dim_is(stride, 1))))
        return 1;
    bool shuffled = t->kind == TERM_LOAD && stride && dim_is_const(stride) &&
                    llabs(stride->constant) <= MAX_SHUFFLED_STRIDE;
    return shuffled ? PER_SHUFFLED_VECTOR * (double)llabs(stride->constant)
                    : PER_GATHERED_LANE * lanes;
}

/* The short loop that the result's last axis is, if `lane` is the axis before it. */
static const loop *find_interleaved_loop(const tiling *s, const loop *lane)
{
    term root = s->n->root;
    const loop *inner = s->n->loops.count ? &s->n->loops.at[s->n->loops.count - 1] : NULL;
    if (!lane || !inner || inner == lane || inner->serial || root->panel ||
        !is_short(inner, MAX_SHUFFLED_STRIDE))
        return NULL;
    dim along = term_stride(root, inner->slot);
    return along && dim_is(along, 1) && term_stride(root, lane->slot) == inner->count ? inner
                                                                                      : NULL;
}

/* The lanes that a loop can fill. */
static int lanes_for(const tiling *s, const loop *l)
{
    int lanes = nest_lanes(s->n, s->cpu);
    while (lanes > 1 && l->extent->hi <= lanes / 2)
        lanes /= 2;
    return lanes;
}

/* Instructions for one result of the nest. */
static double cost_with_lane(const tiling *s, const loop *lane)
{
    int lanes = lane ? lanes_for(s, lane) : 1;
    double share = lane ? ceil(length(lane) / lanes) / length(lane) : 1;
    double inside = s->reduction ? 1 : 0, outside = 0;
    for (int i = 0; i < s->parts.count; i++) {
        term t = s->parts.at[i];
        bool repeated = t->slots & REDUCE_SLOTS;
        double cost = term_instructions(t, repeated || !is_reduce_loop(lane) ? lane : NULL, lanes);
        if (t == s->n->root && find_interleaved_loop(s, lane))
            cost = INTERLEAVED_STORE;
        for (int j = 0; j < s->n->loops.count; j++) {
            const loop *l = &s->n->loops.at[j];
            cost /= l != lane && !depends(t, l) ? s->tile.size[l->slot] : 1;
        }
        *(repeated ? &inside : &outside) += cost;
    }
    inside *= likely_turns(&s->n->reduce_loops, UINT64_MAX);
    return is_reduce_loop(lane) ? inside * share + outside + ACROSS_LANES
                                : (inside + outside) * share;
}

static void choose_lane(tiling *s)
{
    /* Even with one lane, that loop is what gives the tile of a product its second side. */
    bool needs_side = s->cpu->vector_bytes == IR_NO_VECTORS && s->reduction;
    double least = needs_side ? INFINITY : cost_with_lane(s, NULL);
    loop_list *lists[] = {&s->n->loops, &s->n->reduce_loops};
    for (int i = 0; i < (s->reduction && !needs_side ? 2 : 1); i++)
        for (int j = lists[i]->count - 1; j >= 0; j--) {
            loop *l = &lists[i]->at[j];
            double cost = l->serial ? INFINITY : cost_with_lane(s, l);
            if (cost < least) {
                least = cost;
                s->lane = l;
            }
        }
    s->n->lane_slot = s->lane ? s->lane->slot : NO_SLOT;
    s->n->lanes = s->lane ? lanes_for(s, s->lane) : 1;
}

static bool shares_work(const tiling *s, const loop *l)
{
    for (int i = 0; i < s->parts.count; i++)
        if (s->parts.at[i]->kind == TERM_APPLY && !depends(s->parts.at[i], l))
            return true;
    return false;
}

/* Those whose turns choose among terms, and short ones whose turns share work. A reduction's sums
 * may take half of the registers this way. */
static void fix_unrolled_loops(tiling *s)
{
    for (int i = 0; i < s->n->loops.count; i++) {
        const loop *l = &s->n->loops.at[i];
        int size = nest_period(s->n, l);
        if (size == 1 && dim_is_const(l->extent) && l->extent->constant <= SHORT_LOOP &&
            shares_work(s, l))
            size = (int)MAX(l->extent->constant, 1);
        if (!l->serial &&
            s->fixed_points * size <= (s->reduction ? s->cpu->registers / 2 : MAX_POINTS)) {
            s->tile.size[l->slot] = size;
            s->fixed_points *= size;
        }
    }
}

/* A loop along which a load that would be a gather is contiguous. Unrolled, it lets the tile load
 * whole rows and transpose them in registers. */
static const loop *find_transposing_loop(const tiling *s)
{
    for (int i = 0; i < s->parts.count && s->lane && s->fixed_points == 1; i++) {
        term t = s->parts.at[i];
        if (t->kind != TERM_LOAD ||
            term_instructions(t, s->lane, s->n->lanes) <= PER_SHUFFLED_VECTOR * MAX_SHUFFLED_STRIDE)
            continue;
        for (const loop *l = s->n->loops.at; l < s->n->loops.at + s->n->loops.count; l++)
            if (!l->serial && l->extent->hi >= MIN_TRANSPOSED &&
                is_transposable(t, l->slot, s->lane->slot))
                return l;
    }
    return NULL;
}

static void tile_plain(tiling *s)
{
    const loop *across = find_transposing_loop(s);
    if (across) {
        s->n->transposing_slot = across->slot;
        s->tile.size[across->slot] = MIN(s->n->lanes, MAX_TRANSPOSED);
        while (s->tile.size[across->slot] > across->extent->hi)
            s->tile.size[across->slot] /= 2;
        s->tile.size[s->lane->slot] = s->n->lanes;
        return;
    }
    double cost = 0;
    for (int i = 0; i < s->parts.count; i++)
        cost += term_instructions(s->parts.at[i], s->lane, s->n->lanes);
    int vectors = most_vectors(s, MAX_PLAIN_VECTORS);
    while (vectors > 1 && vectors * cost * s->fixed_points > PLAIN_BUDGET)
        vectors /= 2;
    if (s->lane)
        s->tile.size[s->lane->slot] = vectors * s->n->lanes;
}

tile choose_tile(nest *n, const ir_cpu *cpu)
{
    tiling s = {.n = n, .cpu = cpu, .parts = nest_usual_parts(n), .fixed_points = 1};
    s.reduction = nest_usual_reduction(n);
    for (int slot = 0; slot < DIM_SLOTS; slot++)
        s.tile.size[slot] = 1;
    n->transposing_slot = NO_SLOT;
    fix_unrolled_loops(&s);
    choose_lane(&s);
    if (s.lane) {
        s.fixed_points /= s.tile.size[s.lane->slot];
        s.tile.size[s.lane->slot] = 1;
    }
    const loop *interleaved = find_interleaved_loop(&s, s.lane);
    n->interleaved_slot = interleaved ? interleaved->slot : NO_SLOT;
    if (interleaved) {
        s.fixed_points /= s.tile.size[interleaved->slot];
        s.fixed_points *= s.tile.size[interleaved->slot] = (int)interleaved->count->constant;
    }
    (s.reduction ? tile_reduction : tile_plain)(&s);
    return s.tile;
}

void set_steps(loop *l, int size, int lanes)
{
    l->n_steps = 1;
    l->steps[0] = size;
    if (dim_is_const(l->count)) {
        l->steps[0] = (int)MAX(MIN(size, l->count->constant), 1);
        l->rests[0] = (int)MAX(l->count->constant % l->steps[0], 0);
    } else if (l->last_count) {
        l->rests[0] = (int)(l->extent->constant % size);
        l->rests[1] = l->last_count % size == l->rests[0] ? 0 : (int)(l->last_count % size);
    } else if (lanes > 1) {
        for (int step = 2 * lanes; step >= lanes; step -= lanes)
            if (step < size)
                l->steps[l->n_steps++] = step;
        l->ragged = true;
    } else {
        for (int step = size > SHORT_LOOP ? SHORT_LOOP : 1; step >= 1; step /= 2)
            if (step < size)
                l->steps[l->n_steps++] = step;
    }
}
