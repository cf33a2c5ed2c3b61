/* Interning, simplifying and rewriting terms. Recursion here is over one kernel's expression, whose
 * depth fusion caps. */
#include "passes/term.h"

/* What the latest walk made of a term. */
struct term_mark {
    int walk;
    term result;
    term_list parts; /* kept once term_parts has listed them */
};

static term intern(term_pool *pool, const term_node *node)
{
    arena *a = &pool->cx->arena;
    enum { FIELDS = 4, USUAL = 32 };
    size_t size = (size_t)FIELDS + (size_t)node->n_operands + (size_t)node->n_dims, n = 0;
    uint64_t usual[USUAL], *key = size <= USUAL ? usual : NEW_ARRAY(a, uint64_t, size);
    key[n++] = node->kind | node->op << 8 | node->dtype << 16 | node->rounded << 24 |
               (uint64_t)node->panel << 32;
    key[n++] = node->bits;
    key[n++] = (uintptr_t)node->array;
    key[n++] = (uint64_t)node->operand;
    uint64_t slots = 0;
    for (int i = 0; i < node->n_operands; i++) {
        key[n++] = (uintptr_t)node->operands[i];
        slots |= node->operands[i]->slots;
    }
    for (int i = 0; i < node->n_dims; i++) {
        key[n++] = (uintptr_t)node->dims[i];
        slots |= node->dims[i]->slots;
    }
    void **slot = map_slot(a, &pool->interned, key, n * sizeof *key);
    if (!*slot) {
        term_node *made = arena_copy(a, node, sizeof *node);
        made->pool = pool;
        made->operands = arena_copy(a, node->operands, (size_t)node->n_operands * sizeof(term));
        made->dims = arena_copy(a, node->dims, (size_t)node->n_dims * sizeof(dim));
        made->slots = node->kind == TERM_REDUCE ? slots & ~REDUCE_SLOTS : slots;
        made->mark = NEW(a, struct term_mark);
        *slot = made;
    }
    return *slot;
}

static bool is_valid_index(term t, dim extent)
{
    return t->kind == TERM_DIM && t->dims[0]->lo >= 0 && dim_proves_lt(t->dims[0], extent);
}

term term_make(term_pool *pool, term_node node)
{
    if (node.kind == TERM_CHOOSE && dim_is_const(node.dims[0]))
        return node.operands[MIN(MAX(node.dims[0]->constant, 0), node.n_operands - 1)];
    if (node.kind == TERM_CHECK && is_valid_index(node.operands[0], node.dims[0]))
        return node.operands[0];
    return intern(pool, &node);
}

term term_const(term_pool *pool, ir_dtype dtype, ir_bits bits)
{
    return term_make(pool, (term_node){.kind = TERM_CONST, .dtype = dtype, .bits = bits});
}

term term_dim(term_pool *pool, dim d)
{
    return term_make(pool, (term_node){.kind = TERM_DIM, .dtype = IR_I64, .n_dims = 1, .dims = &d});
}

term term_apply(ir_op op, ir_dtype dtype, int count, const term *operands)
{
    term_node node = {.kind = TERM_APPLY, .op = op, .dtype = dtype};
    node.n_operands = count;
    node.operands = operands;
    return term_make(operands[0]->pool, node);
}

dim term_as_index(term t, dim extent)
{
    return t->kind == TERM_DIM ? t->dims[0] : dim_data(t, t->slots, extent);
}

bool term_is_memory(term t)
{
    return t->kind == TERM_LOAD || t->kind == TERM_STORE;
}

dim term_offset(term memory)
{
    const dim *at = memory->dims;
    if (!memory->panel)
        return at[ADDRESS_OFFSET];
    dim panel = dim_divi(at[ADDRESS_COLUMN], memory->panel);
    dim skipped = dim_mul(panel, dim_addi(at[ADDRESS_PANEL_STRIDE], -memory->panel));
    return dim_add(dim_add(at[ADDRESS_OFFSET], at[ADDRESS_COLUMN]), skipped);
}

dim term_stride(term memory, int slot)
{
    dim stride = dim_stride(memory->dims[ADDRESS_OFFSET], slot);
    dim column = memory->panel ? dim_stride(memory->dims[ADDRESS_COLUMN], slot) : stride;
    return !stride || !column ? NULL : memory->panel ? dim_add(stride, column) : stride;
}

typedef struct rewrite {
    int walk;
    const substitution *substitution;
    const bool *ones; /* by symbol */
    void (*change)(term_node *memory, void *user);
    void *user;
} rewrite;

static term rewrite_term(term t, rewrite *r);

static dim rewrite_dim(dim d, rewrite *r);

static dim rewrite_atom(dim atom, void *user)
{
    rewrite *r = user;
    if (atom->kind == DIM_SYMBOL)
        return r->ones[atom->slot] ? dim_const(atom->cx, 1) : atom;
    dim extent = r->ones ? rewrite_dim(atom->a, r) : atom->a;
    if (atom->kind == DIM_DATA)
        return term_as_index(rewrite_term(atom->data, r), extent);
    if (r->ones)
        return dim_index(atom->slot, extent);
    return r->substitution ? r->substitution->with[atom->slot] : atom;
}

static dim rewrite_dim(dim d, rewrite *r)
{
    uint64_t slots = r->substitution ? r->substitution->slots : DIM_ANY_DATA;
    return dim_rewrite(d, r->ones ? DIM_EVERY_ATOM : slots, rewrite_atom, r);
}

static term rewrite_term(term t, rewrite *r)
{
    /* A reduction hides its own variables. */
    if (r->substitution && !((t->slots | REDUCE_SLOTS) & r->substitution->slots))
        return t;
    if (t->mark->walk == r->walk)
        return t->mark->result;
    enum { USUAL = 4 };
    term usual[USUAL], *operands = usual;
    if (t->n_operands > USUAL)
        operands = NEW_ARRAY(&t->pool->cx->arena, term, t->n_operands);
    dim dims[IR_MAX_RANK];
    term_node node = *t;
    node.operands = operands;
    node.dims = dims;
    for (int i = 0; i < t->n_dims; i++)
        dims[i] = rewrite_dim(t->dims[i], r);
    term result;
    if (t->kind == TERM_CHOOSE && dim_is_const(dims[0])) {
        node.operands = t->operands;
        result = rewrite_term(term_make(t->pool, node), r);
    } else {
        for (int i = 0; i < t->n_operands; i++)
            operands[i] = rewrite_term(t->operands[i], r);
        if (r->change && term_is_memory(t))
            r->change(&node, r->user);
        result = term_make(t->pool, node);
    }
    t->mark->walk = r->walk;
    t->mark->result = result;
    return result;
}

void substitution_add(substitution *s, int slot, dim with)
{
    s->slots |= SLOT_BIT(slot);
    s->with[slot] = with;
}

static dim substitute_index(dim atom, void *user)
{
    const substitution *s = user;
    return atom->kind == DIM_DATA ? term_as_index(term_substitute(atom->data, s), atom->a)
                                  : s->with[atom->slot];
}

dim dim_substitute(dim d, const substitution *s)
{
    return dim_rewrite(d, s->slots, substitute_index, (void *)s);
}

term term_substitute(term t, const substitution *s)
{
    return rewrite_term(t, &(rewrite){.walk = ++t->pool->walks, .substitution = s});
}

dim dim_at_ones(dim d, const bool *ones)
{
    return rewrite_dim(d, &(rewrite){.ones = ones});
}

term term_at_ones(term t, const bool *ones)
{
    return rewrite_term(t, &(rewrite){.walk = ++t->pool->walks, .ones = ones});
}

term term_map_memory(term t, void (*change)(term_node *memory, void *user), void *user)
{
    return rewrite_term(t, &(rewrite){.walk = ++t->pool->walks, .change = change, .user = user});
}

typedef struct collection {
    int walk;
    term_list parts;
} collection;

static void collect(term t, collection *c);

static dim collect_atom(dim atom, void *user)
{
    if (atom->kind == DIM_DATA)
        collect(atom->data, user);
    return atom;
}

static void collect(term t, collection *c)
{
    if (t->mark->walk == c->walk)
        return;
    t->mark->walk = c->walk;
    for (int i = 0; i < t->n_dims; i++)
        dim_rewrite(t->dims[i], DIM_ANY_DATA, collect_atom, c);
    for (int i = 0; i < t->n_operands; i++)
        collect(t->operands[i], c);
    PUSH(&t->pool->cx->arena, c->parts, t);
}

term_list term_parts(term t)
{
    if (!t->mark->parts.count) {
        collection c = {.walk = ++t->pool->walks};
        collect(t, &c);
        t->mark->parts = c.parts;
    }
    return t->mark->parts;
}
