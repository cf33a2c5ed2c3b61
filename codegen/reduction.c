/* for (outer reduce loops)
 *     for (steps of the innermost one)
 *         for (each turn of the step, and each point)
 *             accumulator[point][turn, if the sums are split] += body(point, turn)
 * and then the accumulators of each point are joined, and their lanes. */
#include "codegen/reduction.h"

#include "codegen/access.h"
#include "codegen/ll_packed.h"

typedef struct reduction {
    emitter *e;
    const nest *n;
    term_list sums, prefetches;
    loop_list loops;
    int splits; /* accumulators for each sum */
    carried accumulators;
    substitution turn;
    int depth;
} reduction;

int loop_lanes(const nest *n, const loop *l)
{
    return l->slot == n->lane_slot ? n->lanes : 1;
}

void set_lanes_on(emitter *e, const nest *n, const stretch *s)
{
    if (s->loop->slot == n->lane_slot && !s->ragged)
        e->lanes_on = ll_int(e->l, s->size % n->lanes);
}

static void accumulate(reduction *r, int point, int unit, bool partial)
{
    emitter *e = r->e;
    term sum = r->sums.at[point], body = term_substitute(sum->operands[0], &r->turn);
    ll_value *total = &r->accumulators.at[point * r->splits + unit % r->splits], next;
    if (sums_products(sum)) {
        ll_value x = emit_term(e, body->operands[0]), y = emit_term(e, body->operands[1]);
        next = body->op == IR_MUL ? ll_elementwise(e->l, IR_FMA, sum->dtype, sum->dtype,
                                                   (ll_value[]){x, y, *total})
                                  : ll_add_field_products(e->l, body->op, *total, x, y);
    } else {
        next = ll_binary(e->l, sum->op, sum->dtype, *total, emit_term(e, body));
    }
    *total = partial ? ll_select(e->l, sum->dtype, emit_mask(e), next, *total) : next;
}

static void emit_turns(reduction *r, const stretch *s)
{
    int lanes = loop_lanes(r->n, s->loop), units = stretch_units(s, lanes), points = r->sums.count;
    set_lanes_on(r->e, r->n, s);
    int slide = r->n->slide;
    /* Under a sliding window, each load goes to all the points that need it at once. */
    for (int time = 0; time < units + slide * (points - 1); time++)
        for (int point = 0; point < points; point++) {
            int unit = time - slide * point;
            if (unit < 0 || unit >= units)
                continue;
            substitution_add(&r->turn, s->loop->slot, stretch_index(s, lanes, unit));
            for (int j = 0; j < r->prefetches.count && point == 0; j++)
                emit_prefetch(r->e, term_substitute(r->prefetches.at[j], &r->turn));
            accumulate(r, point, unit, stretch_is_partial(s, lanes, unit));
        }
}

/* Loads and widens what the loops further in do not change, such as the scale of a block. */
static void hoist_scales(reduction *r)
{
    uint64_t inner = 0;
    for (int i = r->depth + 1; i < r->loops.count; i++)
        inner |= r->loops.at[i].count->lo > 0 ? SLOT_BIT(r->loops.at[i].slot) : REDUCE_SLOTS;
    for (int point = 0; point < r->sums.count; point++) {
        term_list parts = term_parts(r->sums.at[point]->operands[0]);
        for (int i = 0; i < parts.count; i++)
            if (parts.at[i]->slots & REDUCE_SLOTS && !(parts.at[i]->slots & inner))
                emit_term(r->e, term_substitute(parts.at[i], &r->turn));
    }
}

static void emit_level(const stretch *s, void *user)
{
    reduction *r = user;
    if (r->depth == r->loops.count - 1) {
        emit_turns(r, s);
        return;
    }
    substitution_add(&r->turn, s->loop->slot, s->first);
    hoist_scales(r);
    emit_loop(r->e, &r->loops.at[++r->depth], r->accumulators, emit_level, r);
    r->depth--;
}

static ll_value join_lanes(ll *l, term sum, ll_value x)
{
    for (int half = ll_lanes(x) / 2; half >= 1; half /= 2) {
        int picks[MAX_LANES];
        for (int i = 0; i < 2 * half; i++)
            picks[i] = i;
        ll_value low = ll_shuffle(l, x, NULL, half, picks);
        ll_value high = ll_shuffle(l, x, NULL, half, picks + half);
        x = ll_binary(l, sum->op, sum->dtype, low, high);
    }
    return x;
}

static ll_value join_splits(ll *l, term sum, ll_value *parts, int count)
{
    for (; count > 1; count = (count + 1) / 2)
        for (int i = 0; i < count / 2; i++)
            parts[i] = ll_binary(l, sum->op, sum->dtype, parts[i], parts[i + (count + 1) / 2]);
    return parts[0];
}

/* What is hoisted out of loops that never run may not be there to load. */
static void emit_loops(reduction *r)
{
    emitter *e = r->e;
    const loop_list *loops = &r->loops;
    dim least = dim_const(e->l->cx, 1);
    for (int i = 0; i < loops->count; i++)
        least = dim_min(least, loops->at[i].count);
    ll_value runs = ll_binary(e->l, IR_LT, IR_I64, ll_int(e->l, 0), emit_dim(e, least));
    ll_branch branch =
        ll_if_begin(e->l, runs, LL_EITHER_WAY, r->accumulators.count, r->accumulators.at);
    int scope = scope_begin(e);
    for (int i = 0; i < r->sums.count; i++)
        emit_invariants(e, r->sums.at[i]->operands[0]);
    for (int i = 0; i < r->prefetches.count; i++)
        if (r->prefetches.at[i]->slots & REDUCE_SLOTS)
            emit_invariants(e, r->prefetches.at[i]);
    emit_loop(e, &loops->at[0], r->accumulators, emit_level, r);
    scope_end(e, scope);
    ll_if_end(e->l, &branch);
}

void emit_reduction(emitter *e, const nest *n, term_list sums, term_list prefetches)
{
    reduction r = {
        .e = e, .n = n, .sums = sums, .prefetches = prefetches, .loops = n->reduce_loops};
    loop *inner = &r.loops.at[r.loops.count - 1];
    bool across_lanes = inner->slot == n->lane_slot, few = sums.count <= n->few_sums;
    if (few) {
        *inner = n->split_loop;
        r.prefetches.count = 0;
    }
    r.splits = n->split_sums || few
                   ? stretch_units(&(stretch){.size = inner->steps[0]}, loop_lanes(n, inner))
                   : 1;
    if (!across_lanes)
        r.splits = MIN(r.splits, MAX(CHAINS / sums.count, 1));
    r.accumulators.count = sums.count * r.splits;
    r.accumulators.at = NEW_ARRAY(&e->l->cx->arena, ll_value, r.accumulators.count);
    for (int i = 0; i < r.accumulators.count; i++) {
        term sum = sums.at[i / r.splits];
        ll_value identity = ll_constant(e->l, sum->dtype, ir_identity(sum->op, sum->dtype));
        r.accumulators.at[i] =
            ll_splat(e->l, identity, across_lanes || sum->slots & LANE_SLOTS ? n->lanes : 1);
    }
    emit_loops(&r);
    for (int i = 0; i < sums.count; i++) {
        ll_value total =
            join_splits(e->l, sums.at[i], &r.accumulators.at[(ptrdiff_t)i * r.splits], r.splits);
        emitter_remember(e, sums.at[i], across_lanes ? join_lanes(e->l, sums.at[i], total) : total);
    }
}
