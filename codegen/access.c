/* How far apart an access's lanes lie picks its form: one element, one vector, a wide load and a
 * shuffle, or at worst a gather. */
#include "codegen/access.h"

#include "passes/nest.h"

#include <stdlib.h>

static ll_value lanes_below(emitter *e, int lanes, ll_value count)
{
    count = ll_convert(e->l, IR_I64, IR_I32, count);
    return ll_binary(e->l, IR_LT, IR_I32, ll_lane_numbers(e->l, IR_I32, lanes), count);
}

ll_value emit_mask(emitter *e)
{
    return lanes_below(e, e->lanes, e->lanes_on);
}

ll_value emit_mask_for(emitter *e, uint64_t slots)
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
        ll_value *known = (ll_value *)map_slot(&e->l->cx->arena, &e->addresses, key, sizeof key);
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

ll_value emit_load(emitter *e, term t)
{
    access a = access_of(t);
    if (a.stride != 0 && a.stride != 1)
        return load_strided(e, t, a);
    ll_value address = address_of(e, t, a.offset);
    int lanes = a.stride ? e->lanes : ll_lanes(address);
    bool masked = lanes > 1 && !(a.stride && stays_in_panel(e, t));
    return ll_load(e->l, address, t->dtype, lanes, masked ? emit_mask_for(e, t->slots) : NULL);
}

ll_value emit_store(emitter *e, term t)
{
    ll_value x = emit_term(e, t->operands[0]);
    access a = access_of(t);
    ll_value address = address_of(e, t, a.offset);
    int lanes = a.stride ? e->lanes : ll_lanes(address);
    ll_store(e->l, address, t->dtype, ll_splat(e->l, x, lanes),
             lanes > 1 ? emit_mask_for(e, t->slots) : NULL);
    return x;
}

void emit_fixed_address(emitter *e, term memory)
{
    dim offset = access_of(memory).offset, moving = dim_part(offset, REDUCE_SLOTS);
    address_of(e, memory, dim_addi(dim_sub(offset, moving), -offset->constant));
    for (int m = 0; m < moving->n_monomials; m++)
        for (int j = 0; j < moving->monomials[m].degree; j++)
            if (!(moving->monomials[m].atoms[j]->slots & REDUCE_SLOTS))
                emit_dim(e, moving->monomials[m].atoms[j]);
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
    ll_prefetch(e->l, address_of(e, load, access_of(load).offset));
}
