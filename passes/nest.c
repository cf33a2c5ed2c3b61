/* Questions about one nest. */
#include "passes/nest.h"

#include "ir/pass_only.h"

dim loop_index(const loop *l)
{
    return dim_index(l->slot, l->extent);
}

loop *find_loop(const loop_list *loops, int slot)
{
    for (int i = 0; i < loops->count; i++)
        if (loops->at[i].slot == slot)
            return (loop *)&loops->at[i];
    return NULL;
}

double likely_turns(const loop_list *loops, uint64_t slots)
{
    double product = 1;
    for (int i = 0; i < loops->count; i++)
        if (slots & SLOT_BIT(loops->at[i].slot))
            product *= MAX(dim_estimate(loops->at[i].extent), 1);
    return product;
}

void nest_narrow(nest *n, loop *l, dim begin, dim count, dim extent)
{
    l->extent = extent;
    l->count = count;
    substitution s = {0};
    substitution_add(&s, l->slot, dim_add(begin, loop_index(l)));
    n->root = term_substitute(n->root, &s);
}

static term find_part(const nest *n, term_kind kind, ir_op op)
{
    term_list parts = term_parts(n->root);
    for (int i = 0; i < parts.count; i++)
        if (parts.at[i]->kind == kind && (kind != TERM_APPLY || parts.at[i]->op == op))
            return parts.at[i];
    return NULL;
}

term nest_reduction(const nest *n)
{
    return n->reduce_loops.count ? find_part(n, TERM_REDUCE, IR_ADD) : NULL;
}

term nest_rescue(const nest *n)
{
    term t = n->reduce_loops.count ? find_part(n, TERM_APPLY, IR_FINITE_OR) : NULL;
    return t && t->operands[1]->kind == TERM_REDUCE ? t : NULL;
}

term nest_usual_reduction(const nest *n)
{
    return nest_rescue(n) ? NULL : nest_reduction(n);
}

term_list nest_usual_parts(const nest *n)
{
    term_list parts = term_parts(n->root), usual = {0};
    if (!nest_rescue(n))
        return parts;
    for (int i = 0; i < parts.count; i++)
        if (parts.at[i]->kind != TERM_REDUCE && !(parts.at[i]->slots & REDUCE_SLOTS))
            PUSH(&n->root->pool->cx->arena, usual, parts.at[i]);
    return usual;
}

bool sums_products(term reduction)
{
    term body = reduction->operands[0];
    return reduction->op == IR_ADD && body->kind == TERM_APPLY && !body->rounded &&
           (body->op == IR_MUL || ir_multiplies_fields(body->op));
}

term factor_load(term factor)
{
    term_list parts = term_parts(factor);
    for (int i = 0; i < parts.count; i++) {
        term t = parts.at[i];
        if (t->kind == TERM_LOAD && (t->array ? t->array->layout.panel : t->panel))
            return t;
    }
    return factor->kind == TERM_LOAD ? factor : NULL;
}

bool is_contraction(term reduction)
{
    const term *factors = reduction->operands[0]->operands;
    return sums_products(reduction) && factor_load(factors[0]) && factor_load(factors[1]);
}

bool is_transposable(term t, int slot, int lane_slot)
{
    if (t->kind != TERM_LOAD || t->panel || t->slots & REDUCE_SLOTS)
        return false;
    dim along = term_stride(t, slot), across = term_stride(t, lane_slot);
    return along && dim_is(along, 1) && across && !dim_is(across, 0) && !dim_is(across, 1);
}

static int selector_period(dim selector, const loop *l)
{
    enum { MAX_PERIOD = 8, MAX_UNROLLED = 64 };
    if (!(selector->slots & SLOT_BIT(l->slot)))
        return 1;
    for (int period = 2; period <= MAX_PERIOD; period++) {
        substitution s = {0};
        substitution_add(&s, l->slot, dim_muli(loop_index(l), period));
        if (!(dim_substitute(selector, &s)->slots & SLOT_BIT(l->slot)))
            return period;
    }
    return dim_is_const(l->extent) && l->extent->constant <= MAX_UNROLLED ? (int)l->extent->constant
                                                                          : 1;
}

int nest_period(const nest *n, const loop *l)
{
    int period = 1;
    term_list parts = term_parts(n->root);
    for (int i = 0; i < parts.count; i++)
        if (parts.at[i]->kind == TERM_CHOOSE) {
            int own = selector_period(parts.at[i]->dims[0], l);
            period = MAX(period, own);
        }
    return period;
}

/* Indices and masks are often i64 beside f32 data, and should not halve its lanes. */
int nest_lanes(const nest *n, const ir_cpu *cpu)
{
    int widest = 1, widest_float = 0;
    term_list parts = term_parts(n->root);
    for (int i = 0; i < parts.count; i++) {
        int size = ir_dtypes[parts.at[i]->dtype].size;
        if (parts.at[i]->kind != TERM_DIM && parts.at[i]->kind != TERM_CHECK)
            widest = MAX(widest, size);
        if (ir_is_float(parts.at[i]->dtype))
            widest_float = MAX(widest_float, size);
    }
    return MAX(cpu->vector_bytes / (widest_float >= ir_dtypes[IR_F32].size ? widest_float : widest),
               1);
}

static dim turns(ir_context *cx, const loop_list *loops, uint64_t slots)
{
    dim product = dim_const(cx, 1);
    for (int i = 0; i < loops->count; i++)
        if (slots & SLOT_BIT(loops->at[i].slot))
            product = dim_mul(product, loops->at[i].extent);
    return product;
}

/* The sum over the nest's terms of weight(term) times the number of values that the term takes. */
static dim total(const nest *n, int (*weight)(term t, term product))
{
    ir_context *cx = n->root->pool->cx;
    term reduction = nest_reduction(n);
    term product = reduction && is_contraction(reduction) ? reduction->operands[0] : NULL;
    term_list parts = nest_usual_parts(n);
    dim sum = dim_const(cx, 0);
    for (int i = 0; i < parts.count; i++) {
        term t = parts.at[i];
        uint64_t slots = t->kind == TERM_REDUCE ? UINT64_MAX : t->slots;
        dim values = dim_mul(turns(cx, &n->loops, slots), turns(cx, &n->reduce_loops, slots));
        sum = dim_add(sum, dim_muli(values, weight(t, product)));
    }
    return sum;
}

/* Each field of a word is one product and one sum, of which the TERM_REDUCE counts the last. */
static int operations(term t, term product)
{
    if (t == product && t->op != IR_MUL)
        return 2 * (t->op == IR_MUL_PAIRS ? 2 : 4) - 1;
    return t->kind == TERM_APPLY || t->kind == TERM_REDUCE;
}

/* A contraction's product is part of its FMA. */
static int instructions(term t, term product)
{
    if (t->kind == TERM_APPLY)
        return t == product ? 0 : ir_ops[t->op].cost;
    return t->kind == TERM_REDUCE ? 1 : term_is_memory(t) ? 2 : 0;
}

dim nest_flops(const nest *n)
{
    return total(n, operations);
}

dim nest_cycles(const nest *n, const ir_cpu *cpu)
{
    return dim_divi(total(n, instructions), (int64_t)nest_lanes(n, cpu) * OPERATIONS_PER_CYCLE);
}
