/* Recursion here is over one kernel's expression, whose depth fusion caps. */
#include "codegen/emitter.h"

#include "codegen/kernel.h"
#include "passes/nest.h"

#include <stdlib.h>
#include <tgcc/runtime.h>

enum { MAX_LANES = 64 };

static ll_value *slot_of(emitter *e, map *m, const void *key, size_t size)
{
    return (ll_value *)map_slot(&e->l->cx->arena, m, key, size);
}

static ll_value frame_pointer(emitter *e, int index)
{
    ll_value *known = slot_of(e, &e->from_frame, &index, sizeof index);
    if (!*known)
        *known = ll_load_pointer(e->l, e->frame, index);
    return *known;
}

static ll_value symbol_value(emitter *e, dim symbol)
{
    ll_value *known = slot_of(e, &e->from_frame, &symbol, sizeof(dim));
    if (!*known) {
        ll_value address =
            ll_offset(e->l, frame_pointer(e, FRAME_SYMBOLS), IR_I64, ll_int(e->l, symbol->slot));
        *known = ll_load(e->l, address, IR_I64, 1, NULL);
    }
    return *known;
}

void emit_symbols(emitter *e, dim d)
{
    if (d->kind == DIM_SYMBOL)
        symbol_value(e, d);
    for (int i = 0; i < d->n_monomials; i++)
        for (int j = 0; j < d->monomials[i].degree; j++)
            emit_symbols(e, d->monomials[i].atoms[j]);
    if (d->a)
        emit_symbols(e, d->a);
    if (d->b)
        emit_symbols(e, d->b);
}

static ll_value operand_pointer(emitter *e, term memory)
{
    return memory->operand == SCRATCH_OPERAND ? e->scratch
                                              : frame_pointer(e, FRAME_OPERANDS + memory->operand);
}

void emit_frame_loads(emitter *e, term t)
{
    term_list parts = term_parts(t);
    for (int i = 0; i < parts.count; i++) {
        if (term_is_memory(parts.at[i]))
            operand_pointer(e, parts.at[i]);
        for (int j = 0; j < parts.at[i]->n_dims; j++)
            emit_symbols(e, parts.at[i]->dims[j]);
    }
}

int scope_begin(const emitter *e)
{
    return e->remembered.count;
}

void scope_end(emitter *e, int scope)
{
    while (e->remembered.count > scope)
        *e->remembered.at[--e->remembered.count] = NULL;
    e->addresses = (map){0};
}

void emitter_remember(emitter *e, term t, ll_value value)
{
    ll_value *known = slot_of(e, &e->values, &t, sizeof(term));
    *known = value;
    PUSH(&e->l->cx->arena, e->remembered, known);
}

static ll_value atom_value(dim atom, void *user)
{
    emitter *e = user;
    if (atom->kind == DIM_SYMBOL)
        return symbol_value(e, atom);
    if (atom->kind == DIM_DATA)
        return emit_term(e, atom->data);
    return atom->slots & LANE_SLOTS ? ll_lane_numbers(e->l, IR_I64, e->lanes)
                                    : e->indices[atom->slot];
}

ll_value emit_dim(emitter *e, dim d)
{
    return ll_dim(e->l, d, &(ll_dim_scope){atom_value, e, &e->addresses});
}

static ll_value lanes_below(emitter *e, int lanes, ll_value count)
{
    count = ll_elementwise(e->l, IR_CONVERT, IR_I64, IR_I32, &count);
    return ll_binary(e->l, IR_LT, IR_I32, ll_lane_numbers(e->l, IR_I32, lanes), count);
}

ll_value emit_mask(emitter *e)
{
    return lanes_below(e, e->lanes, e->lanes_on);
}

static ll_value mask_of(emitter *e, uint64_t slots)
{
    return slots & SLOT_BIT(SLOT_SOME_LANES) ? emit_mask(e) : NULL;
}

/* In three steps, so that the points of a tile share the first two and the last is a displacement:
 * what the reduce loops leave alone, what they move, and a constant. */
static ll_value address_of(emitter *e, term memory, dim offset)
{
    dim moving = dim_part(offset, REDUCE_SLOTS);
    dim parts[] = {dim_addi(dim_sub(offset, moving), -offset->constant), moving};
    intptr_t key[] = {(intptr_t)memory->operand * IR_DTYPE_COUNT + memory->dtype, 0, 0};
    ll_value address = operand_pointer(e, memory);
    for (int i = 0; i < COUNT_OF(parts); i++) {
        key[1 + i] = (intptr_t)parts[i];
        ll_value *known = slot_of(e, &e->addresses, key, sizeof key);
        if (!*known)
            *known = ll_offset(e->l, address, memory->dtype, emit_dim(e, parts[i]));
        address = *known;
    }
    return ll_offset(e->l, address, memory->dtype, ll_int(e->l, offset->constant));
}

/* An address as that of lane 0 and the distance between lanes. The distance is 0 where there is
 * only one lane, or where `offset` has to be a whole vector of them. */
typedef struct access {
    dim offset;
    int64_t stride;
} access;

static access access_of(term memory)
{
    dim offset = term_offset(memory);
    if (!(offset->slots & LANE_SLOTS))
        return (access){offset, 0};
    dim stride = dim_stride(offset, offset->slots & SLOT_BIT(SLOT_ALL_LANES) ? SLOT_ALL_LANES
                                                                             : SLOT_SOME_LANES);
    int64_t limit = memory->kind == TERM_LOAD ? MAX_SHUFFLED_STRIDE : 1;
    if (!stride || !dim_is_const(stride) || stride->constant > limit || stride->constant <= -limit)
        return (access){offset, 0};
    return (access){dim_sub(offset, dim_part(offset, LANE_SLOTS)), stride->constant};
}

/* Loads from the lowest lane's element to the highest's, and picks them out. */
static ll_value load_strided(emitter *e, term t, access a)
{
    ll *l = e->l;
    int step = (int)llabs(a.stride), span = (e->lanes - 1) * step + 1, wide = e->lanes,
        picks[MAX_LANES];
    while (wide < span)
        wide *= 2;
    ll_value on = t->slots & SLOT_BIT(SLOT_SOME_LANES) ? e->lanes_on : ll_int(l, e->lanes);
    ll_value off = ll_binary(
        l, IR_MUL, IR_I64, ll_binary(l, IR_SUB, IR_I64, ll_int(l, e->lanes), on), ll_int(l, step));
    ll_value mask = a.stride > 0
                        ? lanes_below(e, wide, ll_binary(l, IR_SUB, IR_I64, ll_int(l, span), off))
                        : ll_binary(l, IR_XOR, IR_BOOL, lanes_below(e, wide, ll_int(l, span)),
                                    lanes_below(e, wide, off));
    for (int i = 0; i < e->lanes; i++)
        picks[i] = (a.stride > 0 ? i : e->lanes - 1 - i) * step;
    ll_value address = address_of(e, t, dim_addi(a.offset, a.stride > 0 ? 0 : 1 - span));
    return ll_shuffle(l, ll_load(l, address, t->dtype, wide, mask), NULL, e->lanes, picks);
}

/* A panel is padded to its full width, so a vector that starts on a boundary within one needs no
 * mask. */
static bool stays_in_panel(emitter *e, term t)
{
    if (!t->panel || t->panel % e->lanes)
        return false;
    dim column = t->dims[ADDRESS_COLUMN];
    return column->slots & LANE_SLOTS &&
           dim_exact_div(dim_sub(column, dim_part(column, LANE_SLOTS)),
                         dim_const(e->l->cx, e->lanes));
}

static ll_value emit_load(emitter *e, term t)
{
    access a = access_of(t);
    if (a.stride != 0 && a.stride != 1)
        return load_strided(e, t, a);
    ll_value address = address_of(e, t, a.offset);
    int lanes = a.stride ? e->lanes : ll_lanes(address);
    bool masked = lanes > 1 && !(a.stride && stays_in_panel(e, t));
    return ll_load(e->l, address, t->dtype, lanes, masked ? mask_of(e, t->slots) : NULL);
}

static ll_value emit_store(emitter *e, term t)
{
    ll_value x = emit_term(e, t->operands[0]);
    access a = access_of(t);
    ll_value address = address_of(e, t, a.offset);
    int lanes = a.stride ? e->lanes : ll_lanes(address);
    ll_store(e->l, address, t->dtype, ll_splat(e->l, x, lanes),
             lanes > 1 ? mask_of(e, t->slots) : NULL);
    return x;
}

static ll_value emit_apply(emitter *e, term t)
{
    ll_value operands[3];
    for (int i = 0; i < t->n_operands; i++)
        operands[i] = emit_term(e, t->operands[i]);
    ll_value x =
        ll_elementwise(e->l, t->op, t->operands[t->n_operands - 1]->dtype, t->dtype, operands);
    return t->op == IR_ADD || t->op == IR_SUB || t->op == IR_MUL ? ll_allow_fusing(x) : x;
}

static ll_value choose(emitter *e, ir_dtype dtype, ll_value condition, ll_value x, ll_value y)
{
    return ll_elementwise(e->l, IR_SELECT, dtype, dtype, (ll_value[]){condition, x, y});
}

/* The selector is usually unrolled away; this is for when it could not be. */
static ll_value emit_choice(emitter *e, term t)
{
    ll_value selector = emit_dim(e, t->dims[0]), x = emit_term(e, t->operands[0]);
    for (int i = 1; i < t->n_operands; i++) {
        ll_value other = emit_term(e, t->operands[i]);
        x = choose(e, t->dtype, ll_binary(e->l, IR_EQ, IR_I64, selector, ll_int(e->l, i)), other,
                   x);
    }
    return x;
}

static ll_value emit_check(emitter *e, term t)
{
    ll *l = e->l;
    ll_value index = emit_term(e, t->operands[0]), extent = emit_dim(e, t->dims[0]),
             zero = ll_int(l, 0);
    ll_value from_end = ll_binary(l, IR_ADD, IR_I64, index, extent);
    index = choose(e, IR_I64, ll_binary(l, IR_LT, IR_I64, index, zero), from_end, index);
    ll_value bad = ll_binary(l, IR_LE, IR_U64, extent, index), mask = mask_of(e, t->slots);
    ll_branch failing = ll_if_begin(
        l, ll_any(l, mask ? ll_binary(l, IR_AND, IR_BOOL, bad, mask) : bad), LL_RARELY, 0, NULL);
    ll_store_shared(l, ll_load_pointer(l, e->frame, FRAME_STATUS), TG_ERROR_INDEX);
    ll_if_end(l, &failing);
    return choose(e, IR_I64, bad, zero, index);
}

static ll_value compute(emitter *e, term t)
{
    switch (t->kind) {
    case TERM_CONST: return ll_constant(e->l, t->dtype, t->bits);
    case TERM_DIM: return emit_dim(e, t->dims[0]);
    case TERM_LOAD: return emit_load(e, t);
    case TERM_STORE: return emit_store(e, t);
    case TERM_APPLY: return emit_apply(e, t);
    case TERM_CHOOSE: return emit_choice(e, t);
    case TERM_CHECK: return emit_check(e, t);
    case TERM_AFTER:
        for (int i = 1; i < t->n_operands; i++)
            emit_term(e, t->operands[i]);
        return emit_term(e, t->operands[0]);
    case TERM_REDUCE: break;
    }
    ir_bug(e->l->cx, NULL, "a reduction was read before its loop");
    return ll_constant(e->l, t->dtype, 0);
}

ll_value emit_term(emitter *e, term t)
{
    ll_value x = map_get(&e->values, &t, sizeof(term));
    if (!x)
        emitter_remember(e, t, x = compute(e, t));
    return x;
}

void emit_invariants(emitter *e, term t)
{
    term_list parts = term_parts(t);
    for (int i = 0; i < parts.count; i++) {
        term part = parts.at[i];
        if (!(part->slots & REDUCE_SLOTS)) {
            emit_term(e, part);
        } else if (term_is_memory(part)) {
            dim offset = access_of(part).offset, moving = dim_part(offset, REDUCE_SLOTS);
            address_of(e, part, dim_addi(dim_sub(offset, moving), -offset->constant));
            for (int m = 0; m < moving->n_monomials; m++)
                for (int j = 0; j < moving->monomials[m].degree; j++)
                    if (!(moving->monomials[m].atoms[j]->slots & REDUCE_SLOTS))
                        emit_dim(e, moving->monomials[m].atoms[j]);
        }
    }
}

static ll_value every_other(emitter *e, ll_value x, ll_value y, int first)
{
    int picks[MAX_LANES];
    for (int i = 0; i < e->lanes; i++)
        picks[i] = first + 2 * i;
    return ll_shuffle(e->l, x, y, e->lanes, picks);
}

/* Each lane's row is loaded whole. Laid end to end, the rows become columns once the even and odd
 * elements have been parted log2(count) times. */
void emit_transposed(emitter *e, const term *loads, int count)
{
    ll_value rows[MAX_LANES] = {0}, parted[MAX_LANES];
    int in_order[MAX_LANES];
    for (int lane = 0; lane < e->lanes; lane++) {
        substitution one = {0};
        substitution_add(&one, SLOT_ALL_LANES, dim_const(e->l->cx, in_order[lane] = lane));
        ll_value address = address_of(e, loads[0], dim_substitute(term_offset(loads[0]), &one));
        rows[lane] = ll_load(e->l, address, loads[0]->dtype, count, NULL);
    }
    for (int width = count, n = e->lanes; width < e->lanes; width *= 2, n /= 2)
        for (int i = 0; i < n; i += 2)
            rows[i / 2] = ll_shuffle(e->l, rows[i], rows[i + 1], 2 * width, in_order);
    for (int done = 1; done < count; done *= 2) {
        for (int i = 0; i < count; i++)
            parted[i / 2 + i % 2 * count / 2] = every_other(e, rows[i & ~1], rows[i | 1], i % 2);
        for (int i = 0; i < count; i++)
            rows[i] = parted[i];
    }
    for (int i = 0; i < count; i++)
        emitter_remember(e, loads[i], rows[i]);
}

void emit_interleaved(emitter *e, const term *stores, int count)
{
    int picks[2 * MAX_LANES];
    for (int i = 0; i < 2 * e->lanes; i++)
        picks[i] = i;
    ll_value x[MAX_SHUFFLED_STRIDE];
    for (int i = 0; i < MAX_SHUFFLED_STRIDE; i++)
        x[i] = ll_splat(e->l, emit_term(e, stores[MIN(i, count - 1)]->operands[0]), e->lanes);
    ll_value first = ll_shuffle(e->l, x[0], x[1], 2 * e->lanes, picks);
    ll_value second = ll_shuffle(e->l, x[2], x[3], 2 * e->lanes, picks);
    dim offset = term_offset(stores[0]);
    offset = dim_sub(offset, dim_part(offset, LANE_SLOTS));
    for (int i = 0; i < count; i++) {
        for (int lane = 0, at = i * e->lanes; lane < e->lanes; lane++, at++)
            picks[lane] = at % count * e->lanes + at / count;
        ll_value address = address_of(e, stores[0], dim_addi(offset, (int64_t)i * e->lanes)),
                 mask = NULL;
        if (stores[0]->slots & SLOT_BIT(SLOT_SOME_LANES)) {
            ll_value all = ll_binary(e->l, IR_MUL, IR_I64, e->lanes_on, ll_int(e->l, count));
            mask = lanes_below(
                e, e->lanes,
                ll_binary(e->l, IR_SUB, IR_I64, all, ll_int(e->l, (int64_t)i * e->lanes)));
        }
        ll_store(e->l, address, stores[0]->dtype, ll_shuffle(e->l, first, second, e->lanes, picks),
                 mask);
        emitter_remember(e, stores[i], x[i]);
    }
}

void emit_prefetch(emitter *e, term load)
{
    ll_prefetch(e->l, address_of(e, load, access_of(load).offset), 2);
}
