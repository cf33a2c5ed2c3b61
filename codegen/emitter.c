/* Scopes, and terms other than loads and stores. Recursion here is over one kernel's expression,
 * whose depth fusion caps. */
#include "codegen/emitter.h"

#include "codegen/access.h"
#include "codegen/kernel.h"
#include "ir/scalar.h"

#include <tgcc/runtime.h>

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
    if (d->depth == 0)
        return;
    ll_value *seen = slot_of(e, &e->searched, &d, sizeof(dim));
    if (*seen)
        return;
    *seen = e->frame;
    for (int i = 0; i < d->n_monomials; i++)
        for (int j = 0; j < d->monomials[i].degree; j++)
            emit_symbols(e, d->monomials[i].atoms[j]);
    if (d->a)
        emit_symbols(e, d->a);
    if (d->b)
        emit_symbols(e, d->b);
}

ll_value operand_pointer(emitter *e, term memory)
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

static ll_value emit_apply(emitter *e, term t)
{
    ll_value operands[IR_MAX_ARITY];
    for (int i = 0; i < t->n_operands; i++)
        operands[i] = emit_term(e, t->operands[i]);
    ll_value x =
        ll_elementwise(e->l, t->op, t->operands[t->n_operands - 1]->dtype, t->dtype, operands);
    bool fuses = t->op == IR_ADD || t->op == IR_SUB || (t->op == IR_MUL && !t->rounded);
    return fuses && !e->l->exact ? ll_allow_fusing(x) : x;
}

/* The selector is usually unrolled away; this is for when it could not be. */
static ll_value emit_choice(emitter *e, term t)
{
    ll_value selector = emit_dim(e, t->dims[0]), x = emit_term(e, t->operands[0]);
    for (int i = 1; i < t->n_operands; i++) {
        ll_value other = emit_term(e, t->operands[i]);
        x = ll_select(e->l, t->dtype, ll_binary(e->l, IR_EQ, IR_I64, selector, ll_int(e->l, i)),
                      other, x);
    }
    return x;
}

static ll_value emit_check(emitter *e, term t)
{
    ll *l = e->l;
    ll_value index = emit_term(e, t->operands[0]), extent = emit_dim(e, t->dims[0]),
             zero = ll_int(l, 0);
    ll_value from_end = ll_binary(l, IR_ADD, IR_I64, index, extent);
    index = ll_select(e->l, IR_I64, ll_binary(l, IR_LT, IR_I64, index, zero), from_end, index);
    ll_value bad = ll_binary(l, IR_LE, IR_U64, extent, index), mask = emit_mask_for(e, t->slots);
    ll_branch failing = ll_if_begin(
        l, ll_any(l, mask ? ll_binary(l, IR_AND, IR_BOOL, bad, mask) : bad), LL_RARELY, 0, NULL);
    ll_store_shared(l, ll_load_pointer(l, e->frame, FRAME_STATUS), TG_ERROR_INDEX);
    ll_if_end(l, &failing);
    return ll_select(e->l, IR_I64, bad, zero, index);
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
    ll_value x = map_address_get(&e->values, t);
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
            emit_fixed_address(e, part);
        }
    }
}
