/* Dims as polynomials: the normal form, interning, sums and products. */
#include "ir/dim_internal.h"

#include <stdlib.h>
#include <string.h>

/* What cost models take a symbol for, unless they learn better. */
enum { TYPICAL_SYMBOL = 32 };
/* Longer polynomials come only from models that square sums over and over. */
enum { MAX_MONOMIALS = 128 };

int64_t saturating_add(int64_t a, int64_t b)
{
    int64_t sum;
    return __builtin_add_overflow(a, b, &sum) ? (a < 0 ? INT64_MIN : INT64_MAX) : sum;
}

int64_t saturating_mul(int64_t a, int64_t b)
{
    int64_t product;
    if (__builtin_mul_overflow(a, b, &product))
        return (a < 0) != (b < 0) ? INT64_MIN : INT64_MAX;
    return product;
}

int64_t floor_div(int64_t a, int64_t b)
{
    return b <= 1 ? a : a / b - (a % b < 0);
}

static void inherit(struct dim_node *node, dim part)
{
    node->moment = MAX(node->moment, part->moment);
    node->depth = MAX(node->depth, part->depth + 1);
}

static struct dim_node completed(struct dim_node node)
{
    if (node.a)
        inherit(&node, node.a);
    if (node.b)
        inherit(&node, node.b);
    for (int i = 0; i < node.n_monomials; i++)
        for (int j = 0; j < node.monomials[i].degree; j++)
            inherit(&node, node.monomials[i].atoms[j]);
    return node;
}

/* A stand-in for a dim that cannot be had. */
static dim overflow(ir_context *cx, const char *fault)
{
    cx->dim_overflows++;
    if (cx->dim_attempts == 0 && cx->errors.count == 0)
        ir_fail(cx, NULL, "a size computed from the model's shapes %s", fault);
    return dim_const(cx, 1);
}

dim dim_intern(const struct dim_node *node)
{
    ir_context *cx = node->cx;
    int64_t key[5 + MAX_MONOMIALS * (2 + DIM_MAX_DEGREE)];
    size_t n = 0;
    key[n++] = node->kind + ((int64_t)node->slot << 8);
    key[n++] = node->constant;
    if (node->kind != DIM_SUM) {
        key[n++] = (intptr_t)node->a;
        key[n++] = (intptr_t)node->b;
        key[n++] = (intptr_t)node->data;
    }
    for (int i = 0; i < node->n_monomials; i++) {
        const dim_monomial *m = &node->monomials[i];
        key[n++] = m->scale;
        key[n++] = m->degree;
        for (int j = 0; j < m->degree; j++)
            key[n++] = m->atoms[j]->id;
    }
    void **slot = map_slot(&cx->arena, &cx->dims, key, n * sizeof *key);
    if (*slot)
        return *slot;
    struct dim_node made = completed(*node);
    /* A symbol has to stay one. Whatever is made from it is refused in its turn. */
    if (made.depth > DIM_MAX_DEPTH && made.kind != DIM_SYMBOL)
        return overflow(cx, "is too deeply nested; fix the dimensions with --dim");
    made.id = cx->n_dims++;
    made.mark = NEW(&cx->arena, struct dim_mark);
    made.monomials =
        arena_copy(&cx->arena, node->monomials, (size_t)node->n_monomials * sizeof(dim_monomial));
    return *slot = arena_copy(&cx->arena, &made, sizeof made);
}

dim dim_const(ir_context *cx, int64_t value)
{
    dim *recent = &cx->recent_constants[(uint64_t)value % COUNT_OF(cx->recent_constants)];
    if (!*recent || (*recent)->constant != value)
        *recent =
            dim_intern(&(struct dim_node){.cx = cx, .constant = value, .lo = value, .hi = value});
    return *recent;
}

/* The symbol of that name, which is made from `node` if there is none yet. */
static dim named(ir_context *cx, const char *name, struct dim_node node)
{
    void **slot = map_name_slot(&cx->arena, &cx->symbol_names, name);
    if (!*slot) {
        node.cx = cx;
        node.kind = DIM_SYMBOL;
        node.slot = cx->symbols.count;
        node.name = arena_strdup(&cx->arena, name);
        dim symbol = dim_intern(&node);
        PUSH(&cx->arena, cx->symbols, symbol);
        PUSH(&cx->arena, cx->typical, MIN(MAX(TYPICAL_SYMBOL, node.lo), node.hi));
        *slot = (void *)symbol;
    }
    return *slot;
}

dim dim_symbol(ir_context *cx, const char *name, int64_t lo, int64_t hi)
{
    return named(cx, name, (struct dim_node){.lo = lo, .hi = hi});
}

dim dim_kept_symbol(ir_context *cx, const char *name, int64_t lo, int64_t hi)
{
    struct dim_node node = {.lo = lo, .hi = hi, .moment = DIM_KEPT, .a = dim_const(cx, hi)};
    return named(cx, name, node);
}

int dim_latest_moment(const ir_context *cx)
{
    return DIM_FOUND + cx->symbols.count - 1;
}

dim dim_found_symbol(const char *name, dim limit)
{
    ir_context *cx = limit->cx;
    const char *unique = name;
    for (int n = cx->symbols.count; map_name_get(&cx->symbol_names, unique); n++)
        unique = arena_printf(&cx->arena, "%s%d", name, n);
    struct dim_node node = {.hi = limit->hi, .moment = dim_latest_moment(cx) + 1, .a = limit};
    return named(cx, unique, node);
}

dim dim_limit(dim symbol)
{
    return symbol->a ? symbol->a : dim_const(symbol->cx, symbol->hi);
}

static dim below(dim extent, struct dim_node node)
{
    if (extent->hi <= 1)
        return dim_const(extent->cx, 0);
    node.cx = extent->cx;
    node.a = extent;
    node.hi = extent->hi == INT64_MAX ? INT64_MAX : extent->hi - 1;
    return dim_intern(&node);
}

dim dim_index(int slot, dim extent)
{
    return below(extent,
                 (struct dim_node){.kind = DIM_INDEX, .slot = slot, .slots = UINT64_C(1) << slot});
}

dim dim_data(const void *data, uint64_t slots, dim extent)
{
    return below(extent,
                 (struct dim_node){.kind = DIM_DATA, .data = data, .slots = slots | DIM_ANY_DATA});
}

bool dim_is_const(dim d)
{
    return d->kind == DIM_SUM && d->n_monomials == 0;
}

bool dim_is(dim d, int64_t value)
{
    return dim_is_const(d) && d->constant == value;
}

double dim_estimate(dim d)
{
    return (double)dim_evaluate(d, d->cx->typical.at);
}

int dim_monomial_count(dim d)
{
    return d->kind == DIM_SUM ? d->n_monomials : 1;
}

dim_monomial dim_monomial_at(dim d, int i)
{
    return d->kind == DIM_SUM ? d->monomials[i] : (dim_monomial){1, 1, {d}};
}

/* A polynomial being added up, its monomials in order. */
typedef struct sum {
    ir_context *cx;
    bool overflow;
    int64_t constant;
    int count;
    dim_monomial monomials[MAX_MONOMIALS];
} sum;

static void sum_begin(sum *s, ir_context *cx)
{
    s->cx = cx;
    s->overflow = false;
    s->constant = 0;
    s->count = 0;
}

/* By their latest atoms first, so that in a kernel the inner loops' share comes last. */
static int compare_monomials(const dim_monomial *x, const dim_monomial *y)
{
    for (int64_t i = 1; i <= x->degree && i <= y->degree; i++)
        if (x->atoms[x->degree - i] != y->atoms[y->degree - i])
            return x->atoms[x->degree - i]->id - y->atoms[y->degree - i]->id;
    return (int)(x->degree - y->degree);
}

static void sum_add(sum *s, const dim_monomial *m)
{
    if (m->degree == 0 || m->scale == 0) {
        s->overflow |= __builtin_add_overflow(s->constant, m->scale, &s->constant);
        return;
    }
    int at = s->count, order = 1;
    while (at > 0 && (order = compare_monomials(&s->monomials[at - 1], m)) > 0)
        at--;
    dim_monomial *place = &s->monomials[at];
    size_t later = (size_t)(s->count - at) * sizeof *m;
    if (order == 0) {
        s->overflow |= __builtin_add_overflow(place[-1].scale, m->scale, &place[-1].scale);
        if (place[-1].scale == 0) {
            memmove(place - 1, place, later);
            s->count--;
        }
    } else if (s->count == MAX_MONOMIALS) {
        s->overflow = true;
    } else {
        memmove(place + 1, place, later);
        *place = *m;
        s->count++;
    }
}

static void sum_add_product(sum *s, const dim_monomial *x, const dim_monomial *y)
{
    dim_monomial m = {.degree = x->degree + y->degree};
    if (m.degree > DIM_MAX_DEGREE || __builtin_mul_overflow(x->scale, y->scale, &m.scale)) {
        s->overflow = true;
        return;
    }
    for (int i = 0, j = 0; i + j < m.degree;) {
        bool from_x = j == y->degree || (i < x->degree && x->atoms[i]->id < y->atoms[j]->id);
        m.atoms[i + j] = from_x ? x->atoms[i] : y->atoms[j];
        from_x ? i++ : j++;
    }
    sum_add(s, &m);
}

static void sum_add_times(sum *s, dim d, const dim_monomial *factor)
{
    if (d->kind != DIM_SUM)
        sum_add_product(s, &(dim_monomial){1, 1, {d}}, factor);
    if (d->constant) {
        dim_monomial m = *factor;
        s->overflow |= __builtin_mul_overflow(m.scale, d->constant, &m.scale);
        sum_add(s, &m);
    }
    for (int i = 0; i < d->n_monomials; i++)
        sum_add_product(s, &d->monomials[i], factor);
}

static void include_monomial(struct dim_node *node, const dim_monomial *m)
{
    int64_t lo = m->scale, hi = m->scale;
    for (int i = 0; i < m->degree; i++) {
        dim atom = m->atoms[i];
        /* An open end stays open when its sign flips. */
        int64_t corners[] = {saturating_mul(lo, atom->lo), saturating_mul(lo, atom->hi),
                             saturating_mul(hi, atom->lo), saturating_mul(hi, atom->hi)};
        lo = MIN(MIN(corners[0], corners[1]), MIN(corners[2], corners[3]));
        hi = MAX(MAX(corners[0], corners[1]), MAX(corners[2], corners[3]));
        lo = lo == -INT64_MAX ? INT64_MIN : lo;
        node->slots |= atom->slots;
    }
    node->lo = lo == INT64_MIN || node->lo == INT64_MIN ? INT64_MIN : saturating_add(node->lo, lo);
    node->hi = hi == INT64_MAX || node->hi == INT64_MAX ? INT64_MAX : saturating_add(node->hi, hi);
}

int dim_attempt_begin(ir_context *cx)
{
    cx->dim_attempts++;
    return cx->dim_overflows;
}

bool dim_attempt_end(ir_context *cx, int attempt)
{
    bool sound = cx->dim_overflows == attempt;
    cx->dim_attempts--;
    cx->dim_overflows = attempt;
    return sound;
}

static dim sum_end(const sum *s)
{
    if (s->overflow)
        return overflow(s->cx, "is too large");
    if (s->count == 0)
        return dim_const(s->cx, s->constant);
    const dim_monomial *first = s->monomials;
    if (s->count == 1 && s->constant == 0 && first->scale == 1 && first->degree == 1)
        return first->atoms[0];
    struct dim_node node = {.cx = s->cx, .n_monomials = s->count, .monomials = first};
    node.constant = node.lo = node.hi = s->constant;
    for (int i = 0; i < s->count; i++)
        include_monomial(&node, &first[i]);
    return dim_intern(&node);
}

dim dim_from_monomial(ir_context *cx, const dim_monomial *m)
{
    sum s;
    sum_begin(&s, cx);
    sum_add(&s, m);
    return sum_end(&s);
}

/* x * a + y * b + z, where b may be absent. */
static dim linear(int64_t x, dim a, int64_t y, dim b, int64_t z)
{
    sum s;
    sum_begin(&s, a->cx);
    s.constant = z;
    sum_add_times(&s, a, &(dim_monomial){.scale = x});
    if (b)
        sum_add_times(&s, b, &(dim_monomial){.scale = y});
    return sum_end(&s);
}

dim dim_add(dim a, dim b)
{
    /* A workspace may be the sum of any number of unlike sizes. Dividing by 1 brackets them. */
    while (dim_monomial_count(a) + dim_monomial_count(b) > MAX_MONOMIALS && !a->cx->dim_attempts) {
        dim *longer = a->n_monomials > b->n_monomials ? &a : &b;
        *longer = dim_quotient_atom(*longer, dim_const(a->cx, 1));
    }
    return dim_is(a, 0) ? b : dim_is(b, 0) ? a : linear(1, a, 1, b, 0);
}

dim dim_sub(dim a, dim b)
{
    return linear(1, a, -1, b, 0);
}

dim dim_addi(dim a, int64_t b)
{
    return b == 0 ? a : linear(1, a, 0, NULL, b);
}

dim dim_muli(dim a, int64_t b)
{
    return b == 1 ? a : linear(b, a, 0, NULL, 0);
}

dim dim_mul(dim a, dim b)
{
    if (dim_is_const(a) || dim_is_const(b))
        return dim_is_const(b) ? dim_muli(a, b->constant) : dim_muli(b, a->constant);
    sum s;
    sum_begin(&s, a->cx);
    sum_add_times(&s, a, &(dim_monomial){.scale = b->constant});
    for (int i = 0; i < dim_monomial_count(b); i++) {
        dim_monomial m = dim_monomial_at(b, i);
        sum_add_times(&s, a, &m);
    }
    return sum_end(&s);
}

dim dim_product(ir_context *cx, int count, const dim *factors)
{
    for (int i = 0; i < count; i++)
        if (dim_is(factors[i], 0))
            return factors[i];
    dim product = dim_const(cx, 1);
    for (int i = 0; i < count; i++)
        product = dim_mul(product, factors[i]);
    return product;
}

dim dim_coefficient(dim d, dim atom)
{
    sum s;
    sum_begin(&s, d->cx);
    for (int i = 0; i < dim_monomial_count(d); i++) {
        dim_monomial m = dim_monomial_at(d, i), rest = {.scale = m.scale};
        for (int j = 0; j < m.degree; j++)
            if (m.atoms[j] != atom)
                rest.atoms[rest.degree++] = m.atoms[j];
        if (rest.degree < m.degree - 1)
            return NULL;
        if (rest.degree < m.degree)
            sum_add(&s, &rest);
    }
    return sum_end(&s);
}

dim dim_part(dim d, uint64_t slots)
{
    sum s;
    sum_begin(&s, d->cx);
    for (int i = 0; i < dim_monomial_count(d) && d->slots & slots; i++) {
        dim_monomial m = dim_monomial_at(d, i);
        uint64_t own = 0;
        for (int j = 0; j < m.degree; j++)
            own |= m.atoms[j]->slots;
        if (own & slots)
            sum_add(&s, &m);
    }
    return sum_end(&s);
}

dim dim_stride(dim d, int slot)
{
    dim index = NULL;
    for (int i = 0; i < dim_monomial_count(d); i++) {
        dim_monomial m = dim_monomial_at(d, i);
        for (int j = 0; j < m.degree; j++) {
            if (!(m.atoms[j]->slots >> slot & 1))
                continue;
            if (m.atoms[j]->kind != DIM_INDEX)
                return NULL;
            index = m.atoms[j];
        }
    }
    return index ? dim_coefficient(d, index) : dim_const(d->cx, 0);
}

/* Not inlined, so that a recursive caller does not keep a whole sum on the stack at each level. */
__attribute__((noinline)) static dim with_products(dim d, const dim *products)
{
    sum s;
    sum_begin(&s, d->cx);
    s.constant = d->constant;
    for (int i = 0; i < d->n_monomials; i++)
        sum_add_times(&s, products[i], &(dim_monomial){.scale = d->monomials[i].scale});
    return sum_end(&s);
}

typedef struct rewriting {
    uint64_t walk, slots;
    dim (*replace)(dim atom, void *user);
    void *user;
} rewriting;

static dim rewrite(dim d, const rewriting *r);

static dim rewrite_sum(dim d, const rewriting *r)
{
    dim products[MAX_MONOMIALS];
    for (int i = 0; i < d->n_monomials; i++) {
        const dim_monomial *m = &d->monomials[i];
        products[i] = rewrite(m->atoms[0], r);
        for (int j = 1; j < m->degree; j++)
            products[i] = dim_mul(products[i], rewrite(m->atoms[j], r));
    }
    return with_products(d, products);
}

static dim rewrite_pair(dim d, const rewriting *r)
{
    dim a = rewrite(d->a, r), b = rewrite(d->b, r);
    return d->kind == DIM_DIV ? dim_div(a, b) : d->kind == DIM_MIN ? dim_min(a, b) : dim_max(a, b);
}

static dim rewrite(dim d, const rewriting *r)
{
    if (dim_is_const(d) || (r->slots != DIM_EVERY_ATOM && !(d->slots & r->slots)))
        return d;
    if (d->mark->walk == r->walk)
        return d->mark->rewritten;
    dim result = d->kind == DIM_SUM ? rewrite_sum(d, r)
                 : d->b             ? rewrite_pair(d, r)
                                    : r->replace(d, r->user);
    *d->mark = (struct dim_mark){r->walk, .rewritten = result};
    return result;
}

dim dim_rewrite(dim d, uint64_t slots, dim (*replace)(dim atom, void *user), void *user)
{
    return rewrite(d, &(rewriting){++d->cx->dim_walks, slots, replace, user});
}
