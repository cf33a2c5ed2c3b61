/* for (each task)
 *     for (each stage)
 *         for (the stage's loops, a stretch of each at a time)
 *             the register tile: its reduction, then its epilogue and stores, point by point */
#include "codegen/kernel.h"

#include "codegen/access.h"
#include "codegen/ll_module.h"
#include "codegen/reduction.h"
#include "codegen/sort.h"
#include "passes/kernel.h"

typedef struct stage_emitter {
    emitter *e;
    const nest *n;
    term reduction, rescue;
    int depth;
    stretch stretches[MAX_LOOPS];
} stage_emitter;

static int units_of(const stage_emitter *s, int i)
{
    return stretch_units(&s->stretches[i], loop_lanes(s->n, s->stretches[i].loop));
}

/* The loop variables at one point. What the first few points load stays in registers for the rest,
 * so the schedule says whether vectors or rows count fastest. */
static substitution point_at(const stage_emitter *s, int point)
{
    substitution at = {0};
    for (int pass = 0; pass < 2; pass++)
        for (int i = s->n->loops.count - 1; i >= 0; i--) {
            const stretch *own = &s->stretches[i];
            if (((own->loop->slot == s->n->lane_slot) == s->n->lanes_first) != (pass == 0))
                continue;
            substitution_add(
                &at, own->loop->slot,
                stretch_index(own, loop_lanes(s->n, own->loop), point % units_of(s, i)));
            point /= units_of(s, i);
        }
    return at;
}

/* The term at each point of the tile. */
static term_list instances(const stage_emitter *s, term t)
{
    int points = 1;
    for (int i = 0; i < s->n->loops.count; i++)
        points *= units_of(s, i);
    term_list list = {NEW_ARRAY(&s->e->l->cx->arena, term, points), points};
    for (int point = 0; point < points; point++) {
        substitution at = point_at(s, point);
        list.at[point] = term_substitute(t, &at);
    }
    return list;
}

static term_list prefetches(const stage_emitter *s)
{
    substitution first = {0};
    for (int i = 0; i < s->n->loops.count; i++)
        substitution_add(&first, s->stretches[i].loop->slot, s->stretches[i].first);
    term_list list = {0};
    for (int i = 0; i < s->n->prefetches.count; i++)
        PUSH(&s->e->l->cx->arena, list, term_substitute(s->n->prefetches.at[i], &first));
    return list;
}

/* The whole tile is redone the second way if any of it is not finite, which shows in its sum. */
static void emit_rescue(const stage_emitter *s)
{
    emitter *e = s->e;
    ir_dtype dtype = s->rescue->dtype;
    term_list choices = instances(s, s->rescue), sums = instances(s, s->reduction);
    ll_value *values = NEW_ARRAY(&e->l->cx->arena, ll_value, choices.count), sum = NULL;
    for (int i = 0; i < choices.count; i++) {
        values[i] = emit_term(e, choices.at[i]->operands[0]);
        sum = sum ? ll_binary(e->l, IR_ADD, dtype, sum, values[i]) : values[i];
    }
    ll_value zero_or_nan = ll_binary(e->l, IR_SUB, dtype, sum, sum);
    ll_value finite = ll_binary(e->l, IR_EQ, dtype, zero_or_nan, zero_or_nan);
    ll_value failed = ll_any(e->l, ll_not(e->l, finite));
    ll_branch redo = ll_if_begin(e->l, failed, LL_RARELY, choices.count, values);
    int scope = scope_begin(e);
    emit_reduction(e, s->n, sums, (term_list){0});
    for (int i = 0; i < choices.count; i++)
        values[i] = emit_term(e, sums.at[i]);
    scope_end(e, scope);
    ll_if_end(e->l, &redo);
    for (int i = 0; i < choices.count; i++)
        emitter_remember(e, choices.at[i], values[i]);
}

/* Only whole vectors are transposed; the tiles at the edges gather. */
static void emit_transposes(const stage_emitter *s)
{
    term_list parts = term_parts(s->n->root);
    for (int i = 0; i < parts.count; i++) {
        if (!is_transposable(parts.at[i], s->n->transposing_slot, s->n->lane_slot))
            continue;
        term_list loads = instances(s, parts.at[i]);
        if (loads.count > 1 && !(loads.count & (loads.count - 1)) &&
            loads.at[0]->slots & SLOT_BIT(SLOT_ALL_LANES))
            emit_transposed(s->e, loads.at, loads.count);
    }
}

static void emit_interleaves(const stage_emitter *s, term_list stores)
{
    int count = (int)find_loop(&s->n->loops, s->n->interleaved_slot)->count->constant;
    for (int i = 0; i < stores.count; i++) {
        substitution at = point_at(s, i);
        if (!dim_is(at.with[s->n->interleaved_slot], 0) ||
            !(term_offset(stores.at[i])->slots & LANE_SLOTS))
            continue;
        term group[MAX_SHUFFLED_STRIDE];
        for (int turn = 0; turn < count; turn++) {
            substitution_add(&at, s->n->interleaved_slot, dim_const(s->e->l->cx, turn));
            group[turn] = term_substitute(s->n->root, &at);
        }
        emit_interleaved(s->e, group, count);
    }
}

static void emit_tile(const stage_emitter *s)
{
    if (s->n->transposing_slot != NO_SLOT)
        emit_transposes(s);
    if (s->rescue)
        emit_rescue(s);
    else if (s->reduction)
        emit_reduction(s->e, s->n, instances(s, s->reduction), prefetches(s));
    term_list stores = instances(s, s->n->root);
    if (s->n->interleaved_slot != NO_SLOT)
        emit_interleaves(s, stores);
    for (int i = 0; i < stores.count; i++)
        emit_term(s->e, stores.at[i]);
}

static void emit_level(const stretch *outer, void *user)
{
    stage_emitter *s = user;
    if (outer) {
        s->stretches[s->depth - 1] = *outer;
        set_lanes_on(s->e, s->n, outer);
    }
    if (s->depth == s->n->loops.count) {
        emit_tile(s);
        return;
    }
    emit_loop(s->e, &s->n->loops.at[s->depth++], (carried){0}, emit_level, s);
    s->depth--;
}

static void emit_stage(emitter *e, const nest *n)
{
    e->lanes = n->lanes;
    int scope = scope_begin(e);
    emit_level(NULL, &(stage_emitter){
                         .e = e, .n = n, .reduction = nest_reduction(n), .rescue = nest_rescue(n)});
    scope_end(e, scope);
}

static void emit_loop_symbols(emitter *e, const loop_list *loops)
{
    for (int i = 0; i < loops->count; i++)
        emit_symbols(e, loops->at[i].count);
}

static void emit_prologue(emitter *e, const kernel *k)
{
    emit_loop_symbols(e, &k->grid);
    for (const nest *n = k->stages; n < k->stages + k->n_stages; n++) {
        emit_loop_symbols(e, &n->loops);
        emit_loop_symbols(e, &n->reduce_loops);
        emit_frame_loads(e, n->root);
        for (int i = 0; i < n->prefetches.count; i++)
            emit_frame_loads(e, n->prefetches.at[i]);
    }
}

static void emit_coordinates(emitter *e, const loop_list *grid, ll_value task)
{
    for (int i = grid->count - 1; i >= 0; i--) {
        ll_value count = emit_dim(e, grid->at[i].count);
        ll_value outer = i ? ll_binary(e->l, IR_DIV, IR_U64, task, count) : ll_int(e->l, 0);
        ll_value before = ll_binary(e->l, IR_MUL, IR_I64, outer, count);
        e->indices[grid->at[i].slot] = ll_binary(e->l, IR_SUB, IR_I64, task, before);
        task = outer;
    }
}

LLVMTypeRef kernel_function_type(ll *l)
{
    return ll_signature(l, "vpllp");
}

ll_value emit_kernel(ll *l, const char *name, const kernel *k, const ir_cpu *cpu)
{
    enum { FRAME, FIRST, LAST, SCRATCH };
    ll_value function = ll_function(l, name, kernel_function_type(l), cpu);
    emitter e = {.l = l, .frame = ll_parameter(l, FRAME), .scratch = ll_parameter(l, SCRATCH)};
    emit_prologue(&e, k);
    ll_loop tasks = ll_loop_begin(l, ll_parameter(l, FIRST), ll_parameter(l, LAST), 1, 0, NULL);
    emit_coordinates(&e, &k->grid, tasks.index);
    if (k->sort)
        emit_sort(&e, k->sort, tasks.index);
    for (int i = 0; i < k->n_stages; i++)
        emit_stage(&e, &k->stages[i]);
    ll_loop_end(l, &tasks);
    ll_return(l, NULL);
    return function;
}
