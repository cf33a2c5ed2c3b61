/* A dim as a number and as text. */
#include "ir/dim_internal.h"

#include <inttypes.h>
#include <stdio.h>

/* Characters, after which the parts that are left are not spelt out. Nobody reads further. */
enum { LONG_TEXT = 1000 };

static int64_t evaluate(dim d, const int64_t *symbols, uint64_t walk);

static int64_t evaluate_parts(dim d, const int64_t *symbols, uint64_t walk)
{
    if (d->kind != DIM_SUM) {
        int64_t a = evaluate(d->a, symbols, walk), b = evaluate(d->b, symbols, walk);
        return d->kind == DIM_DIV ? floor_div(a, b) : d->kind == DIM_MIN ? MIN(a, b) : MAX(a, b);
    }
    int64_t sum = d->constant;
    for (int i = 0; i < d->n_monomials; i++) {
        int64_t product = d->monomials[i].scale;
        for (int j = 0; j < d->monomials[i].degree; j++)
            product = saturating_mul(product, evaluate(d->monomials[i].atoms[j], symbols, walk));
        sum = saturating_add(sum, product);
    }
    return sum;
}

static int64_t evaluate(dim d, const int64_t *symbols, uint64_t walk)
{
    if (d->kind == DIM_SYMBOL)
        return symbols[d->slot];
    if (d->kind == DIM_INDEX || d->kind == DIM_DATA)
        return 0;
    if (d->mark->walk != walk)
        *d->mark = (struct dim_mark){walk, .value = evaluate_parts(d, symbols, walk)};
    return d->mark->value;
}

int64_t dim_evaluate(dim d, const int64_t *symbols)
{
    return dim_is_const(d) ? d->constant : evaluate(d, symbols, ++d->cx->dim_walks);
}

static void mark_symbols(dim d, bool *used, uint64_t walk)
{
    if (d->mark->walk == walk)
        return;
    d->mark->walk = walk;
    if (d->kind == DIM_SYMBOL) {
        used[d->slot] = true;
    } else if (d->b) {
        mark_symbols(d->a, used, walk);
        mark_symbols(d->b, used, walk);
    }
    for (int i = 0; i < d->n_monomials; i++)
        for (int j = 0; j < d->monomials[i].degree; j++)
            mark_symbols(d->monomials[i].atoms[j], used, walk);
}

void dim_mark_symbols(dim d, bool *used)
{
    mark_symbols(d, used, ++d->cx->dim_walks);
}

typedef struct text {
    arena *arena;
    LIST(char) letters;
} text;

static void put(text *t, const char *words)
{
    for (; *words; words++)
        PUSH(t->arena, t->letters, *words);
}

static void put_number(text *t, uint64_t number)
{
    char digits[sizeof "18446744073709551615"];
    snprintf(digits, sizeof digits, "%" PRIu64, number);
    put(t, digits);
}

static void put_dim(text *t, dim d);

static void put_operand(text *t, dim d, bool of_quotient)
{
    bool compound = of_quotient && d->kind == DIM_SUM && d->n_monomials > 0;
    put(t, compound ? "(" : "");
    put_dim(t, d);
    put(t, compound ? ")" : "");
}

static void put_pair(text *t, const char *opening, dim d)
{
    put(t, opening);
    put_operand(t, d->a, d->kind == DIM_DIV);
    put(t, d->kind == DIM_DIV ? "/" : ", ");
    put_operand(t, d->b, d->kind == DIM_DIV);
    put(t, ")");
}

static void put_monomial(text *t, const dim_monomial *m, bool first)
{
    uint64_t size = m->scale < 0 ? -(uint64_t)m->scale : (uint64_t)m->scale;
    bool bare = size == 1 && m->degree > 0;
    put(t, m->scale < 0 ? (first ? "-" : " - ") : (first ? "" : " + "));
    if (!bare)
        put_number(t, size);
    for (int i = 0; i < m->degree; i++) {
        put(t, bare && i == 0 ? "" : "*");
        put_dim(t, m->atoms[i]);
    }
}

static void put_sum(text *t, dim d)
{
    for (int i = 0; i < d->n_monomials; i++) {
        if (t->letters.count > LONG_TEXT) {
            put(t, " + ...");
            return;
        }
        put_monomial(t, &d->monomials[i], i == 0);
    }
    if (d->constant || d->n_monomials == 0)
        put_monomial(t, &(dim_monomial){.scale = d->constant}, d->n_monomials == 0);
}

static void put_dim(text *t, dim d)
{
    if (t->letters.count > LONG_TEXT && !dim_is_const(d)) {
        put(t, "...");
        return;
    }
    switch (d->kind) {
    case DIM_SYMBOL: put(t, d->name); break;
    case DIM_INDEX:
        put(t, "i");
        put_number(t, (uint64_t)d->slot);
        break;
    case DIM_DATA: put(t, "index"); break;
    case DIM_DIV: put_pair(t, "floor(", d); break;
    case DIM_MIN: put_pair(t, "min(", d); break;
    case DIM_MAX: put_pair(t, "max(", d); break;
    case DIM_SUM: put_sum(t, d); break;
    }
}

const char *dim_text(dim d)
{
    if (d->kind == DIM_SYMBOL)
        return d->name;
    text t = {&d->cx->arena, {0}};
    put_dim(&t, d);
    PUSH(t.arena, t.letters, '\0');
    return t.letters.at;
}
