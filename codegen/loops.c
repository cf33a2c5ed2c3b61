/* A loop's variable is emitted as a counter times a unit, so that the dims made from it still know
 * what it is a multiple of. That is what lets the divisions in packed addresses cancel. */
#include "codegen/loops.h"

int stretch_units(const stretch *s, int lanes)
{
    return (s->size + lanes - 1) / lanes;
}

bool stretch_is_partial(const stretch *s, int lanes, int unit)
{
    return s->ragged || s->size - unit * lanes < lanes;
}

dim stretch_index(const stretch *s, int lanes, int unit)
{
    int slot = stretch_is_partial(s, lanes, unit) ? SLOT_SOME_LANES : SLOT_ALL_LANES;
    dim lane = dim_index(slot, dim_const(s->first->cx, MIN(lanes, s->size - unit * lanes)));
    return dim_add(dim_addi(s->first, (int64_t)unit * lanes), lane);
}

typedef struct progress {
    emitter *e;
    const loop *l;
    carried values;
    void (*body)(const stretch *s, void *user);
    void *user;
    ll_value counter;
    int64_t unit;
    int64_t done; /* turns so far, or -1 where only the counter knows */
} progress;

static void run_body(progress *p, ll_value counter, int size, bool ragged)
{
    emitter *e = p->e;
    dim first = dim_const(e->l->cx, p->done);
    if (p->done < 0) {
        first = dim_muli(dim_index(p->l->slot, dim_ceil_divi(p->l->extent, p->unit)), p->unit);
        e->indices[p->l->slot] = counter;
    }
    int scope = scope_begin(e);
    p->body(&(stretch){p->l, first, size, ragged}, p->user);
    scope_end(e, scope);
}

static void emit_step(progress *p, int size)
{
    ll *l = p->e->l;
    dim count = p->l->count;
    int64_t turns = dim_is_const(count) ? MAX(count->constant, 0) / size : -1;
    if (turns == 0 || turns == 1) {
        if (turns)
            run_body(p, NULL, size, false);
        p->done += turns * size;
        return;
    }
    int64_t unit = greatest_common_divisor(p->unit, size);
    ll_value begin = ll_binary(l, IR_MUL, IR_I64, p->counter, ll_int(l, p->unit / unit));
    ll_value end = emit_dim(p->e, dim_divi(dim_addi(count, unit - size), unit));
    p->unit = unit;
    p->done = -1;
    ll_loop turn = ll_loop_begin(l, begin, end, size / unit, p->values.count, p->values.at);
    run_body(p, turn.index, size, false);
    ll_loop_end(l, &turn);
    p->counter = turn.index;
    p->done = turns < 0 ? -1 : turns * size;
}

static void emit_rest(progress *p, int size, bool ragged)
{
    emitter *e = p->e;
    if (p->done >= 0) {
        run_body(p, NULL, size, false);
        return;
    }
    ll_value done = ll_binary(e->l, IR_MUL, IR_I64, p->counter, ll_int(e->l, p->unit));
    ll_value left = ll_binary(e->l, IR_SUB, IR_I64, emit_dim(e, p->l->count), done);
    ll_value runs =
        ll_binary(e->l, ragged ? IR_LT : IR_EQ, IR_I64, ll_int(e->l, ragged ? 0 : size), left);
    ll_branch rest = ll_if_begin(e->l, runs, LL_EITHER_WAY, p->values.count, p->values.at);
    if (ragged)
        e->lanes_on = left;
    run_body(p, p->counter, size, ragged);
    ll_if_end(e->l, &rest);
}

void emit_loop(emitter *e, const loop *l, carried values,
               void (*body)(const stretch *s, void *user), void *user)
{
    progress p = {e, l, values, body, user, ll_int(e->l, 0), l->steps[0], 0};
    for (int i = 0; i < l->n_steps; i++)
        emit_step(&p, l->steps[i]);
    for (int i = 0; i < COUNT_OF(l->rests); i++)
        if (l->rests[i])
            emit_rest(&p, l->rests[i], false);
    if (l->ragged)
        emit_rest(&p, e->lanes, true);
}
